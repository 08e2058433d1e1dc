"""Ascend's files: every view gives the same answers, and no fact is counted twice."""

import gzip
import json

import pytest
from ascend_files import (
    MATRIX_FIELDS,
    TIME_COLUMNS,
    TIME_FIELDS,
    Capture,
    Task,
    database,
    group_id,
    step_trace_database,
)
from harness import pick, result, rows, run, tables, warnings

TRACE, EXPORT, KERNELS = "trace_view.json", "export.db", "kernel_details.csv"
CALLS, MATRIX, TIMES = "communication.json", "communication_matrix.json", "step_trace_time.csv"
EVERYTHING = TRACE, EXPORT, KERNELS, CALLS, MATRIX, TIMES, "analysis.db"
SHARED = "compute_ns", "comm_ns", "overlap_ns", "exposed_comm_ns"
REST = "span_ns", "memory_ns", "idle_ns", "free_ns", "stage_ns"
WITH_COPIES, WITHOUT = (55000, 2000, 7997, 9997, 55000), (47002, None, None, 1999, 47002)


def kernels(path):
    table = [row for row in rows("tally", path) if row["domain"] == "kernel"]
    return sorted(pick(table, "name", "calls", "total_ns"))


def links(*args):
    return sorted(pick(rows("matrix", *args), "src", "dst", "bytes"), key=str)


@pytest.mark.parametrize(
    ("views", "rest"),
    [
        ([TRACE], WITH_COPIES),
        ([EXPORT], WITH_COPIES),
        (EVERYTHING, WITH_COPIES),
        ([KERNELS], WITHOUT),
        ([TIMES], WITHOUT),
        ([TIMES, CALLS], WITHOUT),
        (["analysis.db"], WITHOUT),
    ],
)
def test_each_view_gives_the_same_breakdown(tmp_path, views, rest):
    Capture(rank=5).write(tmp_path, *views)
    table = rows("breakdown", tmp_path, "--per-step", "--strict")
    assert pick(table, "rank", "device", "step") == [(5, 3, 1)]
    assert pick(table, *SHARED) == [(30003, 25000, 10000, 15000)]
    assert pick(table, *REST) == [rest]


def test_collectives_alone_leave_the_rest_unknown(tmp_path):
    Capture().write(tmp_path, CALLS)
    table = rows("breakdown", tmp_path)
    assert pick(table, *SHARED, *REST) == [(None, 25000, *[None] * 7)]


@pytest.mark.parametrize("views", [[TRACE], [EXPORT], [KERNELS], EVERYTHING])
def test_tally_has_collectives_by_type_and_no_control_tasks(tmp_path, views):
    capture = Capture()
    capture.tasks.append(Task("hcom_allReduce_", 70_000, 1000, group="world"))
    capture.write(tmp_path, *views)
    assert kernels(tmp_path) == [
        ("Add", 1, 10002),
        ("MatMul", 1, 20001),
        ("hcom_allReduce_", 2, 26000),
    ]
    if views != [KERNELS]:
        table = pick(rows("tally", tmp_path), "domain", "name", "calls", "bytes")
        assert {("api", "launch", 6, None), ("kernel", "hcom_allReduce_", 2, 4000)} <= set(table)


def test_info_says_which_file_gave_what(tmp_path):
    Capture().write(tmp_path, *EVERYTHING)
    found = tables("info", tmp_path)
    files = {row["file"].split("/")[-1]: row["role"] or row["reason"] for row in found["info"]}
    assert files[TRACE] == "host calls, kernels, collectives, step times"
    assert (files[MATRIX], files[CALLS]) == ("links", "groups")
    assert files[TIMES] == "trace_view.json has the same facts"
    assert files[KERNELS] == "shapes"
    assert pick(found["groups"], "group", "description", "ranks") == [
        (str(group_id("world")), "world", "0-1")
    ]


@pytest.mark.parametrize("view", [TRACE, EXPORT, KERNELS])
def test_work_belongs_to_the_step_that_asked_for_it(tmp_path, view):
    late = Task("Late", 150_000, 4000, step=1, asked_ns=99_000, launched_ns=101_000)
    tasks = [Task("A", 10_001, 1000), late, Task("B", 160_000, 2000, step=2)]
    Capture(tasks=tasks, steps={1: (0, 100_000), 2: (100_001, 200_000)}, links=[]).write(
        tmp_path, view
    )
    assert pick(rows("breakdown", tmp_path, "--per-step"), "step", "compute_ns") == [
        (1, 5000),
        (2, 2000),
    ]
    assert pick(rows("breakdown", tmp_path, "--steps", "2"), "compute_ns") == [2000]


def test_a_receive_shortens_the_stage_and_a_batch_hides_it(tmp_path):
    for rank, name in enumerate(["hcom_receive_", "hcom_batchSendRecv_"]):
        tasks = [Task(name, 1001, 7000, group="pp"), Task("A", 8001, 3000)]
        Capture(rank, tasks=tasks, links=[]).write(tmp_path, TRACE)
    assert pick(rows("breakdown", tmp_path), "span_ns", "stage_ns") == [
        (10000, 3000),
        (10000, None),
    ]


@pytest.mark.parametrize("views", [[TRACE], [EXPORT], [KERNELS], [TIMES, CALLS], ["analysis.db"]])
def test_a_batch_hides_the_stage_beside_collectives_and_summaries(tmp_path, views):
    tasks = [
        Task("hcom_batchSendRecv_", 1001, 7000, group="world"),
        Task("A", 8001, 3000),
        Task("hcom_allReduce_", 11_001, 1000, group="world"),
    ]
    Capture(tasks=tasks, links=[]).write(tmp_path, *views)
    found = result("breakdown", tmp_path)
    assert pick(found["tables"]["breakdown"], "stage_ns") == [None]
    assert "Stage time is unknown on rank 0: a batch" in "".join(found["notes"])
    assert "NCCL" not in "".join(found["notes"])


@pytest.mark.parametrize("views", [[MATRIX], ["analysis.db"], [TRACE], [EXPORT], EVERYTHING])
def test_links_get_global_ranks_from_the_metadata(tmp_path, views):
    Capture(6, links=[("world", 1, 0, "HCCS", 8_000_001)], members={"world": [2, 6]}).write(
        tmp_path, *views
    )
    for options in ([], ["--steps", "1"]) if views != [MATRIX] else ([],):
        table = rows("matrix", tmp_path, "--strict", *options)
        assert pick(table, "kind", "src", "dst", "bytes", "transport", "estimated") == [
            ("collective", "rank6", "rank2", 8_000_001, "HCCS", False)
        ]
        assert table[0]["bandwidth_gbps"] == pytest.approx(8_000_001 / 400)


@pytest.mark.parametrize("view", [MATRIX, "analysis.db", TRACE, EXPORT])
def test_without_metadata_the_ranks_tell_each_other_their_numbers(tmp_path, view):
    for rank, own in ((4, 1), (9, 0)):
        Capture(rank, links=[("world", own, 1 - own, "HCCS", rank * 1000)], members={}).write(
            tmp_path, view, CALLS
        )
    assert links(tmp_path, "--strict") == [("rank4", "rank9", 4000), ("rank9", "rank4", 9000)]
    assert links(tmp_path, "--ranks", "4") == [("rank4", "rank9", 4000)]
    if view in (MATRIX, "analysis.db"):
        assert pick(tables("info", tmp_path)["groups"], "ranks") == ["9,4"]


def test_a_peer_that_was_not_captured_is_assumed_or_unknown(tmp_path):
    Capture(1, links=[("world", 1, 5, "PCIE", 7)], members={}).write(tmp_path / "same", MATRIX)
    Capture(3, links=[("world", 1, 5, "RDMA", 7)], members={}).write(tmp_path / "other", MATRIX)
    assert pick(rows("matrix", tmp_path / "same"), "dst", "transport") == [("rank5", "PCIe")]
    assert "taken as ranks" in warnings("matrix", tmp_path / "same")
    assert links(tmp_path / "other") == [("rank3", None, 7)]
    assert "ends of some links are unknown" in warnings("matrix", tmp_path / "other")


def test_two_captures_of_a_rank_add_up_and_two_copies_do_not(tmp_path):
    Capture().write(tmp_path, MATRIX, TIMES, name="a_ascend_pt")
    Capture(end_ns=900_000).write(tmp_path, MATRIX, TIMES, name="b_ascend_ms")
    Capture().write(tmp_path, MATRIX, TIMES, name="copy_ascend_pt")
    assert links(tmp_path) == [("rank0", "rank1", 16_000_002)]
    assert "left out as a duplicate" in warnings("matrix", tmp_path)


def test_a_file_from_inside_a_capture_keeps_its_rank(tmp_path):
    output = Capture(rank=7).write(tmp_path, TRACE)
    assert pick(rows("breakdown", output / TRACE), "rank") == [7]


def test_loose_and_packed_traces_are_a_rank_each(tmp_path):
    text = json.dumps(list(Capture().events())).encode()
    (tmp_path / "rank2.json").write_bytes(text)
    (tmp_path / "rank5.json.gz").write_bytes(gzip.compress(text))
    assert pick(rows("breakdown", tmp_path), "rank", "compute_ns") == [(2, 30003), (5, 30003)]


def test_msprof_folders_with_slices_and_repeated_exports(tmp_path):
    for rank in (0, 1):
        folder = tmp_path / f"PROF_00000{9 - rank}_20250101"
        output = folder / "mindstudio_profiler_output"
        output.mkdir(parents=True)
        (folder / "device_3").mkdir()
        (folder / "device_3/info.json.3").write_text(
            json.dumps({"DeviceInfo": [], "rank_id": rank})
        )
        header = "Op Name,Task Type,Task Start Time(us),Task Duration(us)"
        events = list(Capture().events())
        for export in ("20250101", "20250102"):
            (output / f"op_summary_{export}.csv").write_text(Capture().kernel_table(header))
            for n, share in enumerate([events[:12], events[12:]] if rank == 0 else []):
                (output / f"msprof_slice_{n}_{export}.json").write_text(json.dumps(share))
        (output / "step_trace_20250101.json").write_text(json.dumps(events))
    table = rows("breakdown", tmp_path)
    assert pick(table, "rank", "compute_ns", "memory_ns") == [(0, 30003, 2000), (1, 30003, None)]
    assert ("MatMul", 2, 40002) in kernels(tmp_path)


@pytest.mark.parametrize("as_database", [False, True])
def test_cluster_output_fills_in_the_ranks_without_files(tmp_path, as_database):
    output = tmp_path / "cluster_analysis_output"
    output.mkdir()
    times = [
        (1, kind, index, 5, 4, 1, 5, 3, 10, 2)
        for kind, index in [("rank", 0), ("rank", 8), ("stage", "(0, 8)")]
    ]
    hops = [("allreduce-total", "1", a, b, "RDMA", 2.5, 1, "step1") for a, b in [(0, 8), (8, 0)]]
    if as_database:
        database(
            output / "cluster_analysis.db",
            {
                f'ClusterStepTraceTime(step, type, "index", {TIME_FIELDS})': times,
                f"ClusterCommunicationMatrix({MATRIX_FIELDS})": hops,
            },
        )
    else:
        lines = [",".join(f'"{cell}"' for cell in row) for row in times]
        (output / "cluster_step_trace_time.csv").write_text(
            "\n".join([f"Step,Type,Index,{TIME_COLUMNS}", *lines])
        )
        link = {"Transport Type": "RDMA", "Transit Size(MB)": 2.5, "Transit Time(ms)": 1}
        both = {"0-8": link, "8-0": link}
        matrix = {"(0, 8)": {"step1": {"hcom_allReduce__1_0@1": both, "Total Op Info": both}}}
        (output / "cluster_communication_matrix.json").write_text(json.dumps(matrix))
    assert pick(rows("breakdown", tmp_path), "rank", "span_ns", "stage_ns", "idle_ns") == [
        (0, 12000, 10000, None),
        (8, 12000, 10000, None),
    ]
    Capture().write(tmp_path, TRACE, MATRIX)
    assert pick(rows("breakdown", tmp_path, "--strict"), "rank", "compute_ns") == [
        (0, 30003),
        (8, 5000),
    ]
    assert links(tmp_path) == [("rank0", "rank1", 8_000_001), ("rank8", "rank0", 2_500_000)]
    Capture(8, members={"world": [8, 0]}).write(tmp_path, TRACE, MATRIX)
    assert set(pick(rows("info", output.parent), "status", "reason")) >= {
        ("passed over", "the ranks' own files have the same facts")
    }


def test_mindspore_tables_end_in_an_average(tmp_path):
    (tmp_path / "ascend_cluster_analyse_pipeline-parallel_2_4_3.csv").write_text(
        "computation_time,communication_alone_time,stage_time\n1.5,2,3\n2.5,4,5\n2,3,4\n"
    )
    call = "stream_4_0_Default/Receive-op7"
    (tmp_path / "step_trace_raw_3_detail_time.csv").write_text(
        f"step_num,start_point,end_point,total,{call},{call}_start_point,{call}_end_point\n"
        "1,100,900,800,30,200,230\n2,900,1500,600,50,950,1000\n-,500,1200,700,40,575,615\n"
    )
    table = rows("breakdown", tmp_path, "--per-step", "--strict")
    assert pick(table, "rank", "step", "compute_ns", "exposed_comm_ns", "stage_ns", "comm_ns") == [
        (3, 1, 1_500_000, 2_000_000, 3_000_000, None),
        (3, 2, 2_500_000, 4_000_000, 5_000_000, None),
    ]
    assert kernels(tmp_path) == [("Receive", 2, 800)]


@pytest.mark.parametrize("view", [TRACE, EXPORT, KERNELS])
def test_model_chooses_among_events(tmp_path, view):
    capture = Capture()
    capture.tasks[0].model, capture.tasks[1].model, capture.tasks[2].model = 0, 4, 4
    capture.write(tmp_path, view)
    assert pick(rows("breakdown", tmp_path, "--model", 0), *SHARED) == [(20001, 0, 0, 0)]
    assert pick(rows("breakdown", tmp_path, "--model", 4), *SHARED) == [
        (10002, 25000, 10000, 15000)
    ]
    assert "the models are 0, 4" in run("breakdown", tmp_path, "--model", 2, status=1).stderr
    run("breakdown", tmp_path, "--model", "x", status=2)


def test_model_chooses_among_iterations(tmp_path):
    step_trace_database(
        tmp_path,
        {0: [(1, 1, 0, 100, 0), (2, 1, 0, 50, 0)], 1: [(1, 1, 0, 90, 0)]},
        {0: [(1, 1, 10, 30), (1, 1, 20, 40), (2, 1, 200, 205)]},
    )
    columns = "rank", "span_ns", "comm_ns", "compute_ns"
    assert pick(rows("breakdown", tmp_path, "--strict"), *columns) == [
        (0, 150000, 35000, None),
        (1, 90000, None, None),
    ]
    assert "models 1, 2 together" in run("breakdown", tmp_path).stdout
    assert pick(rows("breakdown", tmp_path, "--model", 2), *columns) == [(0, 50000, 5000, None)]
    assert "did not run on rank 1" in run("breakdown", tmp_path, "--model", 2).stdout


@pytest.mark.parametrize("view", [TRACE, EXPORT])
def test_timeline_has_the_work_and_not_the_vendors_analysis(tmp_path, view):
    Capture().write(tmp_path / "in", view)
    run("timeline", tmp_path / "in", "-o", tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    names = {event["name"] for event in events if event["ph"] == "X"}
    assert {"MatMul", "hcom_allReduce_", "MEMCPY_ASYNC", "EVENT_WAIT", "launch"} <= names
    assert "Computing" not in names


def test_output_is_the_same_for_any_number_of_threads(tmp_path):
    for rank in range(12):
        hop = (f"pair{rank % 6}", rank // 6, 1 - rank // 6, "RDMA", rank + 1)
        Capture(rank, links=[hop], members={}).write(tmp_path, MATRIX, KERNELS)
    assert result("matrix", tmp_path, "-j", 1) == result("matrix", tmp_path, "-j", 5)
    assert ("rank7", "rank1", 8) in links(tmp_path)
