"""Damaged, locked and re-saved Ascend files, and the faults that users have reported."""

import json
import re
import sqlite3

import pytest
from ascend_files import Capture, Task, database
from harness import pick, rows, run, warnings

TRACE, KERNELS, TIMES = "trace_view.json", "kernel_details.csv", "step_trace_time.csv"


def computing(path):
    return pick(rows("breakdown", path), "rank", "compute_ns")


def test_string_timestamps_keep_their_nanoseconds(tmp_path):
    """Ascend/pytorch 133: as doubles, these three overlap."""
    tasks = [
        Task("Add", 130, 1200),
        Task("Mul", 1340, 1020),
        Task("hcom_allReduce_", 2370, 2000, group="world"),
    ]
    Capture(tasks=tasks).write(tmp_path, TRACE)
    table = rows("breakdown", tmp_path, "--strict")
    assert pick(table, "compute_ns", "overlap_ns", "idle_ns", "stage_ns") == [(2220, 0, 20, 4240)]


def test_an_unclosed_array_loses_no_event(tmp_path):
    """Ascend/pytorch 27."""
    trace = Capture().write(tmp_path, TRACE) / TRACE
    trace.write_text(trace.read_text()[:-1])
    assert computing(tmp_path) == [(0, 30003)]
    assert str(trace) in warnings("breakdown", tmp_path)


@pytest.mark.parametrize("other", [KERNELS, "export.db"])
def test_a_cut_trace_gives_way_to_a_whole_file(tmp_path, other):
    trace = Capture().write(tmp_path, TRACE, other) / TRACE
    trace.write_text(trace.read_text()[:700])
    table = rows("breakdown", tmp_path, "--per-step")
    assert pick(table, "step", "compute_ns", "comm_ns") == [(1, 30003, 25000)]


@pytest.mark.parametrize("has_summary", [False, True])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("locked", "locked"),
        ("cut", "cut off"),
        ("foreign", "none of the tables"),
        ("text", "damaged"),
    ],
)
def test_a_bad_database_is_named_and_the_rest_goes_on(tmp_path, fault, cause, has_summary):
    views = ["export.db", "analysis.db"] if has_summary else ["export.db"]
    Capture(0).write(tmp_path, *views)
    path = Capture(1).write(tmp_path, *views) / "ascend_pytorch_profiler_1.db"
    writer = sqlite3.connect(path)
    if fault == "locked":
        writer.execute("BEGIN EXCLUSIVE")
    elif fault == "cut":
        path.write_bytes(path.read_bytes()[:9000])
    elif fault == "text":
        path.write_text("version https://git-lfs.github.com/spec/v1\n" * 9)
    else:
        path.unlink()
        database(path, {"notes(text)": [("hello",)]})
    assert computing(tmp_path) == [(0, 30003), (1, 30003)][: 1 + has_summary]
    assert re.search(f"{path.name}.*{cause}", warnings("breakdown", tmp_path))
    writer.close()


def test_ranks_with_files_missing_are_named(tmp_path):
    Capture(0).write(tmp_path, TRACE, "communication_matrix.json")
    Capture(1).write(tmp_path, TIMES, name="thin_ascend_pt")
    Capture(2).write(tmp_path)
    assert computing(tmp_path) == [(0, 30003), (1, 30003)]
    assert re.search("thin_ascend_pt: .*kernels are unknown", warnings("tally", tmp_path))
    assert re.search("thin_ascend_pt: .*links are unknown", warnings("matrix", tmp_path))
    assert "not read (rank 2): the capture has no readable" in warnings("breakdown", tmp_path)


def test_a_read_only_folder_is_read_and_left_as_it_was(tmp_path):
    path = Capture().write(tmp_path, "export.db", "analysis.db") / "ascend_pytorch_profiler_0.db"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.close()

    def contents():
        return {entry: entry.is_file() and entry.read_bytes() for entry in tmp_path.rglob("*")}

    before = contents()
    for entry in before:
        entry.chmod(0o555)
    assert computing(tmp_path) == [(0, 30003)] and rows("matrix", tmp_path, "--strict")
    assert contents() == before


RESAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "title": lambda text: "Run 7,,\r\n\r\n" + text + ",,,\r\n",
    "semicolons": lambda text: text.replace("2,3", "2x3").replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace("\t", "").replace(",", "\t"),
    "upper case": lambda text: text.replace("Duration", "DURATION").replace("Step", "STEP"),
}


@pytest.mark.parametrize("view", [KERNELS, TIMES])
@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_table_reads_the_same(tmp_path, view, change):
    path = Capture().write(tmp_path, view) / view
    clean = rows("breakdown", tmp_path, "--per-step")
    path.write_text(RESAVED[change](path.read_text()), encoding="utf-8")
    assert rows("breakdown", tmp_path, "--per-step", "--strict") == clean


@pytest.mark.parametrize("rounded", [r"\g<1>0", "1.75E+15"])
def test_starts_rounded_by_a_spreadsheet_are_refused(tmp_path, rounded):
    output = Capture().write(tmp_path, KERNELS, TIMES)
    (output / KERNELS).write_text(
        re.sub(r"(175\d{12})\d\.\d+\t", rounded, (output / KERNELS).read_text())
    )
    assert pick(rows("breakdown", tmp_path), "overlap_ns") == [10000]
    assert "as when a spreadsheet" in warnings("breakdown", tmp_path)
    assert "as when a spreadsheet" in run("breakdown", output / KERNELS, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",10.002", "", "line 3 has 8 fields and the header 9"),
        ("10.002", "ten", "line 3 has 'ten' in place of a plain number"),
        ("10.002", "-1", "line 3 has '-1'"),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, old, new, cause):
    path = Capture().write(tmp_path, KERNELS) / KERNELS
    path.write_text(path.read_text().replace(old, new))
    assert computing(tmp_path) == [(0, 20001)]
    assert f"left out 1 row: {cause}" in warnings("breakdown", tmp_path)


def test_a_cut_matrix_keeps_its_whole_entries(tmp_path):
    path = Capture().write(tmp_path, "communication_matrix.json") / "communication_matrix.json"
    path.write_text(path.read_text()[:-60])
    assert pick(rows("matrix", tmp_path), "bytes") == [8_000_001]
    assert "cut off at byte" in warnings("matrix", tmp_path)


def test_impossible_times_are_counted(tmp_path):
    events = list(Capture().events())
    next(event for event in events if event.get("name") == "Add")["dur"] = -3
    (tmp_path / TRACE).write_text(json.dumps(events))
    assert computing(tmp_path) == [(0, 20001)]
    assert "left out 1 event with a negative duration" in warnings("breakdown", tmp_path)


def test_a_trace_that_lost_its_process_names_still_shows_the_device(tmp_path):
    events = [event for event in Capture().events() if event["ph"] != "M"]
    (tmp_path / TRACE).write_text(json.dumps(events))
    assert pick(rows("breakdown", tmp_path), "compute_ns", "comm_ns") == [(30003, 25000)]


def test_a_row_of_totals_is_no_step(tmp_path):
    path = Capture().write(tmp_path, TIMES) / TIMES
    path.write_text(path.read_text() + "Total,1,30.003,15,10,25,1.999,47.002,0\n")
    assert computing(tmp_path) == [(0, 30003)]
    assert "'Total' in place of a device" in warnings("breakdown", tmp_path)


def test_remarks_do_not_renumber_mindspores_steps(tmp_path):
    (tmp_path / "ascend_cluster_analyse_data-parallel_1_1_0.csv").write_text(
        "computation_time,communication_alone_time\nms,ms\n1,2\nNaN,4\n5,6\n3,4\nthe end\n"
    )
    table = rows("breakdown", tmp_path, "--per-step")
    assert pick(table, "step", "compute_ns") == [(1, 1_000_000), (3, 5_000_000)]
