"""The readers of AMD's profilers, PAPI and Nsight Compute."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest
from harness import pick, rows, run, tables, warnings
from rocm_files import (
    KERNEL,
    LONG_HEADER,
    V1_HEADER,
    long_rows,
    write_agents,
    write_csv,
    write_database,
    write_long,
    write_rocpd,
    write_sdk_json,
    write_wide,
)

TIMES = ["DispatchNs", "BeginNs", "EndNs", "CompleteNs"]
STATS = ["Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage"]


def tally(*paths):
    return sorted(pick(rows("tally", *paths), "domain", "name", "calls", "total_ns"))


def values(*paths):
    return dict(pick(rows("counters", *paths), "counter", "value"))


def write_v1_views(folder):
    kernel = {"BeginNs": 2001, "EndNs": 7003, "dev-id": 2, "queue-id": 0, "Name": KERNEL}
    copy = kernel | {"BeginNs": 10, "EndNs": 70, "Name": "CopyHostToDevice"}
    call = {"BeginNs": 1000, "EndNs": 1500, "pid": 7, "tid": 7, "Name": "hipLaunchKernel"}
    write_database(folder / "results.db", {"OPS": [kernel], "COPY": [copy], "HIP": [call]})
    events = [{}]
    for pid, (name, args) in enumerate([("GPU2", kernel), ("COPY", copy), ("CPU HIP API", call)]):
        events.append({"args": {"name": name}, "ph": "M", "pid": pid, "name": "process_name"})
        texts = {key: str(value) for key, value in args.items()}
        events.append({"ph": "X", "name": args["Name"], "pid": str(pid), "dur": "5", "args": texts})
    (folder / "results.json").write_text(json.dumps({"traceEvents": events}))
    write_csv(folder / "results.stats.csv", STATS, [[KERNEL, 1, 5002, 5002, 100]])
    write_csv(folder / "results.copy_stats.csv", STATS, [["CopyHostToDevice", 1, 60, 60, 100]])
    write_csv(folder / "results.hip_stats.csv", STATS, [["hipLaunchKernel", 1, 500, 500, 100]])


@pytest.mark.parametrize("pattern", ["*", "*.db", "*.json", "*stats.csv"])
def test_v1_views_agree_and_count_once(tmp_path, pattern):
    write_v1_views(tmp_path)
    assert tally(*tmp_path.glob(pattern)) == [
        ("api", "hipLaunchKernel", 1, 500),
        ("copy", "CopyHostToDevice", 1, 60),
        ("kernel", KERNEL, 1, 5002),
    ]


def test_rows_without_sig_and_obj_are_recognised_and_other_short_rows_named(tmp_path):
    start = [KERNEL, 2, 1, 7, 7, 4096, 256, 64]
    body = [[], [0, *start, 0, 2000, 7000, 0], [], [1, *start, 0, 8000, 12500, 0], [2, *start, 5]]
    path = write_csv(tmp_path / "results_0.csv", V1_HEADER + TIMES, body)
    assert tally(path) == [("kernel", KERNEL, 2, 9500)]
    assert "line 6: it has 10 fields where the header has 15" in warnings("tally", path)


@pytest.mark.parametrize("write, name", [(write_rocpd, "7.db"), (write_sdk_json, "7.json")])
def test_rocprofv3_database_and_json(tmp_path, write, name):
    path = write(tmp_path / name)
    assert tally(path) == [
        ("annotation", "solve", 1, 900),
        ("api", "hipLaunchKernel", 1, 50),
        ("copy", "MEMORY_COPY_HOST_TO_DEVICE", 1, 60),
        ("kernel", KERNEL, 1, 500),
    ]
    assert pick(rows("counters", path), "device", "counter", "value", "expected") == [
        (1, "SQ_WAVES", 256, 256),
        (1, "GRBM_COUNT", 901, None),
    ]
    assert pick(rows("matrix", path), "src", "dst", "bytes") == [("host", "gpu1", 4096)]
    assert pick(rows("breakdown", path), "compute_ns", "memory_ns") == [(500, 60)]


def test_json_larger_than_a_window_and_cut_off(tmp_path):
    path = write_sdk_json(tmp_path / "7_results.json", launches=2000)
    assert values(path)["SQ_WAVES"] == 256 * 2000
    path.write_bytes(path.read_bytes()[:-100_000])
    assert values(path)["SQ_WAVES"] == 256 * 2000
    assert "cut off at byte" in warnings("counters", path)


def test_rocprofv3_traces(tmp_path):
    times = ["Correlation_Id", "Start_Timestamp", "End_Timestamp"]
    write_csv(
        tmp_path / "7_kernel_trace.csv",
        ["Kind", "Agent_Id", "Queue_Id", "Kernel_Name", *times],
        [
            ["KERNEL_DISPATCH", 1, 1, KERNEL, 1, 100, 400],
            ["KERNEL_DISPATCH", 1, 2, "ncclDevKernel_Generic_1", 2, 300, 900],
        ],
    )
    write_csv(
        tmp_path / "7_memory_copy_trace.csv",
        ["Kind", "Direction", "Source_Agent_Id", "Destination_Agent_Id", *times],
        [["MEMORY_COPY", "MEMORY_COPY_DEVICE_TO_HOST", "Agent 1", "Agent 0", 3, 900, 950]],
    )
    write_long(tmp_path, long_rows(1, {"SQ_WAVES": 100}, ns=77_777))
    assert pick(rows("breakdown", tmp_path), "compute_ns", "comm_ns", "overlap_ns") == [
        (300, 600, 100)
    ]
    copies = [row for row in rows("matrix", tmp_path) if row["kind"] == "explicit"]
    assert pick(copies, "src", "dst", "bytes", "count") == [("gpu1", "host", None, 1)]


@pytest.mark.parametrize("agents", [("Agent 1", "Agent 2"), (1, 2), ("GPU 0", "GPU 1")])
def test_agents_give_the_wave_size(tmp_path, agents):
    write_agents(tmp_path, ("gfx90a", 64), ("gfx1100", 32))
    first = long_rows(1, {"SQ_WAVES": 20.0}, agents[0], grid=960, group=96)
    write_long(tmp_path, first + long_rows(2, {"SQ_WAVES": 30.0}, agents[1], grid=960, group=96))
    assert pick(rows("counters", tmp_path), "device", "expected", "verdict") == [
        (1, 20, "exact"),
        (2, 30, "exact"),
    ]


def test_passes_are_joined_and_processes_kept_apart(tmp_path):
    for number, counter in [(1, "TCC_HIT_sum"), (2, "TCC_MISS_sum")]:
        for process in (0, 1):
            pid = 100 * number + process
            body = long_rows(1, {"SQ_WAVES": 100, counter: 10 * number + process}, pid=pid)
            write_long(tmp_path / f"pmc_{number}" / "node", body, prefix=pid)
    assert sorted(pick(rows("counters", tmp_path), "rank", "counter", "value")) == [
        (rank, name, value + rank * (name != "SQ_WAVES"))
        for rank in (0, 1)
        for name, value in [("SQ_WAVES", 100), ("TCC_HIT_sum", 10), ("TCC_MISS_sum", 20)]
    ]
    assert tally(tmp_path) == [("kernel", KERNEL, 2, 200)]


def test_passes_within_one_file_count_once(tmp_path):
    first = [row for i in (1, 5, 3) for row in long_rows(i, {"SQ_WAVES": 100, "A": 1})]
    again = [row for i in (1, 3, 5) for row in long_rows(i, {"SQ_WAVES": 100, "B": 2}, ns=900)]
    path = write_long(tmp_path, first + again)
    assert values(path) == {"SQ_WAVES": 300, "A": 3, "B": 6}
    assert tally(path) == [("kernel", KERNEL, 3, 300)]


def test_leftovers_of_joined_passes_are_no_counters(tmp_path):
    counters = {"SQ_WAVES": 1000, "wave_size_1": 64, "SQ_WAVES_12": 1000, "SQ_WAVES_LT_64": 0}
    path = write_wide(tmp_path / "pmc_perf.csv", (0, counters))
    assert values(path) == {"SQ_WAVES": 1000, "SQ_WAVES_LT_64": 0}


def test_ruined_timestamps_give_null_and_a_warning(tmp_path):
    row = [*long_rows(1, {"SQ_WAVES": 100})[0][:-2], "8.1097E+14", "8.1097E+14"]
    path = write_long(tmp_path, [row])
    assert tally(path) == [("kernel", KERNEL, 1, None)]
    assert values(path) == {"SQ_WAVES": 100}
    assert "line 2: '8.1097E+14' was rounded" in warnings("tally", path)


def test_values_are_exact_and_never_made_up(tmp_path):
    big = 2**62 + 1
    counters = {"BIG": f"{big}.000000", "NONE": "n/a", "BAD": "12x", "CUT": "8.28926E+10"}
    path = write_long(tmp_path, long_rows(1, counters) + long_rows(2, {"BIG": 2}))
    assert values(path) == {"BIG": big + 2, "NONE": None, "BAD": None, "CUT": 82892600000}
    assert f",{big + 2}," in run("counters", path, "--format", "csv").stdout
    assert "line 4: '12x' is no number" in warnings("counters", path)
    assert "a spreadsheet rounded 1 counter value" in warnings("counters", path)


@pytest.mark.parametrize(
    "dialect, spelling",
    [
        ({"quoting": csv.QUOTE_ALL}, "1234567.5"),
        ({"quoting": csv.QUOTE_MINIMAL, "lineterminator": "\r\n"}, "1,234,567.50"),
        ({"quoting": csv.QUOTE_MINIMAL, "delimiter": ";"}, "1234567,5"),
        ({"delimiter": "\t", "lineterminator": "\r"}, "1.234.567,5"),
    ],
)
def test_spreadsheets_and_the_short_cut_for_repeated_rows_change_nothing(
    tmp_path, dialect, spelling
):
    counters = {"SQ_WAVES": 100, "FETCH_SIZE": spelling, "A B": 1, "C": 2}
    body = [row for i in range(1, 2001) for row in long_rows(i, counters)]
    expected = {"SQ_WAVES": 200_000, "FETCH_SIZE": 2_469_135_000, "A B": 2000, "C": 4000}
    assert values(write_long(tmp_path, body, **dialect)) == expected
    body.sort(key=lambda row: row[LONG_HEADER.index("Counter_Name")])
    assert values(write_long(tmp_path, body, **dialect)) == expected
    assert tally(tmp_path) == [("kernel", KERNEL, 2000, 200_000)]


def test_cut_and_empty_files_are_named(tmp_path):
    path = write_long(tmp_path, long_rows(1, {"A": 1, "B": 2, "C": 3}))
    path.write_bytes(path.read_bytes()[:-12])
    assert values(path) == {"A": 1, "B": 2}
    assert "line 4: the file is cut off" in warnings("counters", path)
    assert "recorded no kernel" in run("counters", write_long(tmp_path, []), status=1).stderr


def test_papi_json(tmp_path):
    region = {
        "name": "matmul",
        "parent_region_id": "-1",
        "rocm:::SQ_WAVES:device=1": {"region_value": "4100", "read_1": "7"},
        "rocp_sdk:::SQ_WAVES:device=0": "4096",
    }
    path = tmp_path / "rank_000003.json"
    path.write_text(json.dumps({"papi_version": "7", "threads": {"0": {"regions": {"0": region}}}}))
    assert sorted(pick(rows("counters", path), "rank", "device", "kernel", "value")) == [
        (3, 0, "matmul", 4096),
        (3, 1, "matmul", 4100),
    ]


NCU = ["ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "Device"]


def ncu_launch(number):
    return [number, 7, KERNEL, "(48, 1, 1)", "(8, 2, 1)", 1]


def test_nsight_compute_details(tmp_path):
    metrics = [
        (0, "S", "dram__bytes_read.sum", "Kbyte", "1,000.00"),
        (0, "S", "smsp__warps_launched.sum", "warp", "32"),
        (0, "Light", "Throughput", "%", "20"),
        (0, "Memory", "Throughput", "Gbyte/second", "1.5"),
        (1, "S", "dram__bytes_read.sum", "Mbyte", "3.00"),
        (1, "S", "sm__missing.sum", "", "n/a"),
        (1, "Light", "Throughput", "%", "30"),
    ]
    header = [*NCU, "Section Name", "Metric Name", "Metric Unit", "Metric Value"]
    path = write_csv(tmp_path / "ncu.csv", header, [[*ncu_launch(m[0]), *m[1:]] for m in metrics])
    path.write_text("==PROF== Connected\nthe program's output\n" + path.read_text())
    assert sorted(pick(rows("counters", path), "counter", "value", "unit", "expected")) == [
        ("Throughput (Light)", 25, "%", None),
        ("Throughput (Memory)", 1_500_000_000, "bytes/s", None),
        ("dram__bytes_read.sum", 4_000_000, "bytes", None),
        ("sm__missing.sum", None, None, None),
        ("smsp__warps_launched.sum", 32, "warps", 32),
    ]


def test_nsight_compute_raw_and_transposed(tmp_path):
    names = ["gpu__time_duration.sum", "launch__grid_size"]
    body = [[""] * 6 + ["usecond", ""], [*ncu_launch(0), "1,200.50", "2,048"]]
    raw = write_csv(tmp_path / "raw.csv", NCU + names, [*body, [*ncu_launch(1), "799.5", "2,048"]])
    turned = write_csv(
        tmp_path / "turned.csv",
        ["ID", 0, 1],
        [
            ["Function Name", KERNEL, KERNEL],
            [f"{names[0]} [us]", "1,200.50", "799.5"],
            [names[1], "2048 {4}", "2048"],
        ],
    )
    for path in (raw, turned):
        assert pick(tables("counters", path)["counters"], "counter", "value", "dispatches") == [
            (names[0], 2_000_000, 2),
            (names[1], 2048, 2),
        ]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_nsight_compute_headers_in_any_case(tmp_path, case):
    name = "smsp__warps_launched.sum"
    header = [case(h) for h in (*NCU, "Metric Name", "Metric Unit", "Metric Value")]
    details = write_csv(tmp_path / "details.csv", header, [[*ncu_launch(0), name, "warp", 32]])
    sizes = [[case("Grid Size"), "8, 1, 1"], [case("Block Size"), "128, 1, 1"]]
    body = [[case("Function Name"), KERNEL], *sizes, [name, 32]]
    for path in (details, write_csv(tmp_path / "turned.csv", [case("ID"), 0], body)):
        assert pick(rows("counters", path), "kernel", "value", "expected") == [(KERNEL, 32, 32)]


def test_dispatches_of_one_row_and_of_several_may_alternate(tmp_path):
    sizes = [1, 1, 3, 3, 1, 2, 1, 1, 1, 3]
    body = [
        row
        for number, size in enumerate(sizes, 1)
        for row in long_rows(number, {f"C{i}": 2**55 + number for i in range(size)})
    ]
    values = [[2**55 + n for n, size in enumerate(sizes, 1) if size > i] for i in range(3)]
    assert pick(rows("counters", write_long(tmp_path, body)), "value", "total_ns") == [
        (sum(each), 100 * len(each)) for each in values
    ]


def test_a_queue_and_a_stream_of_one_number_are_two_lanes(tmp_path):
    path = write_rocpd(tmp_path / "r_results.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TEMP TABLE twin AS SELECT * FROM rocpd_kernel_dispatch_00ab;"
            "UPDATE twin SET id = 2, dispatch_id = 2, queue_id = 2, stream_id = 1, event_id = 10;"
            "INSERT INTO rocpd_kernel_dispatch_00ab SELECT * FROM twin"
        )
    lanes = rows("sql", "-e", "SELECT track, track_id FROM events WHERE domain = 'kernel'", path)
    assert pick(lanes, "track", "track_id") == [("queue 1", -1), ("stream 1", 1)]
