"""`memory`, on traces, snapshots and the vendors' files."""

import gzip
import json
import os
import pickle
import random

import harness
import nvidia_files
import pytest
from ascend_files import Capture, stamp
from harness import pick
from model_traces import Snapshot, Trace, training_snapshot, transformer
from nvidia_files import on_gpu, on_host

PEAK = "peak_allocated_bytes"


def holders(*args):
    return pick(harness.tables("memory", *args)["holders"], "where", "bytes", "count")


@pytest.fixture
def traced(tmp_path):
    trace = Trace()
    trace.allocated = 1000
    with trace.step(7), trace.function("train.py(10): step"):
        trace.allocate(9, -300)
        with (
            trace.module("Linear_0"),
            trace.function("net.py(30): forward"),
            trace.inside("aten::linear"),
            trace.inside("aten::empty"),
        ):
            trace.allocate(1, 400)
            trace.allocate(2, 500)
            trace.allocate(3, 50)
            trace.allocate(3, -50)
        with trace.inside("aten::cat"):
            trace.allocate(3, 200)
            trace.allocate(0, 10**12, "[OutOfMemory]")
        trace.allocate(1, -400)
    return trace.write(tmp_path / "t.json")


def test_the_peak_and_who_holds_it(traced):
    found = harness.tables("memory", traced)
    columns = PEAK, "peak_reserved_bytes", "capacity_bytes", "peak_at_ns", "peak_step"
    assert pick(found["memory"], *columns) == [(1800, 10**9, 80 * 10**9, 16_000, 7)]
    assert pick(found["memory"], "growth_bytes", "is_leaking") == [(None, None)]
    assert pick(found["usage"], "allocated_bytes") == [700, 1100, 1600, 1650, 1600, 1800, 1400]
    assert pick(found["refusals"], "bytes", "where") == [(10**12, "train.py:10")]
    older = (None, 700, None)
    assert holders(traced) == [("net.py:30", 900, 2), older, ("train.py:10", 200, 1)]
    assert holders(traced, "--by", "op") == [("aten::linear", 900, 2), older, ("aten::cat", 200, 1)]
    assert holders(traced, "--by", "module") == [("Linear", 900, 2), older, (None, 200, 1)]


def test_a_real_leak_on_the_cpu():
    found = harness.tables("memory", harness.ROOT / "tests/cli/models/leak.json.gz")
    (row,) = found["memory"]
    assert pick([row], PEAK, "growth_bytes", "is_leaking", "is_host") == [
        (420_000, 4000, True, True)
    ]
    assert row["growth_where"].startswith("record.py:")
    assert sum(pick(found["holders"], "bytes")) == 420_000


def growth(tmp_path, ends):
    trace = Trace()
    for number, end in enumerate(ends):
        with trace.step(number):
            trace.allocate(1, 10**6)
            trace.allocate(100 + number, end - 10**6 - (trace.allocated - 10**6))
    (row,) = harness.rows("memory", trace.write(tmp_path / "t.json"))
    return row["growth_bytes"], row["is_leaking"]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ([100, 110, 120], (10, True)),
        ([100, 900, 900, 900], (0, False)),  # the optimizer makes its state late
        ([100, 100, 100, 100, 900, 900, 900, 900], (0, False)),
        ([100, 200, 300, 100] * 3, (0, False)),  # gradients pile up for four steps
        ([100 + 40 * (n // 4) for n in range(12)], (10, True)),  # every fourth step keeps 40
        ([100 + 10 * n + 500 * (n % 3) for n in range(18)], (10, True)),
        ([300, 200, 100], (-100, False)),
    ],
)
def test_only_steady_growth_is_a_leak(tmp_path, ends, expected):
    assert growth(tmp_path, ends) == expected


def test_batches_of_random_size_are_no_leak(tmp_path):
    draw = random.Random(1)
    runs = [[draw.randrange(1000, 9000) for _ in range(draw.randrange(3, 20))] for _ in range(40)]
    assert not any(growth(tmp_path, ends)[1] for ends in runs)


def test_when_a_leak_fills_the_device(tmp_path):
    path = transformer(fused=True, steps=4, leak_bytes=10**8).write(tmp_path / "t.json")
    found = harness.tables("memory", path)
    # The last step peaks at 0.8 GB of 80.
    assert pick(found["memory"], "growth_bytes", "growth_where", "steps_left") == [
        (10**8, "train.py:10", 793)
    ]
    assert pick(found["steps"], "step", "growth_bytes") == [(0, None)] + [
        (n, 10**8) for n in (1, 2, 3)
    ]
    assert pick(harness.rows("memory", path, "--steps", "1"), PEAK) == [6 * 10**8]
    harness.run("memory", path, "--plot", tmp_path / "m.svg")
    assert "<svg" in (tmp_path / "m.svg").read_text()


def growth_findings(*paths):
    return [row for row in harness.rows("summary", *paths) if row["kind"] == "memory-growth"]


def test_the_summary_names_the_rank_that_runs_out_first(tmp_path):
    # The last would last for 79 million steps.
    for rank, leak_bytes in enumerate((10**7, 0, 10**8, 1000)):
        trace = transformer(fused=True, steps=4, leak_bytes=leak_bytes)
        trace.write(tmp_path / f"{rank}.json", rank=rank)
    (finding,) = growth_findings(tmp_path)
    assert pick([finding], "rank", "ranks", "where", "cost_ns") == [(2, "0,2", "train.py:10", None)]
    assert "100 MB" in finding["message"] and "within 793 steps" in finding["message"]
    assert growth_findings(tmp_path, "--ranks", "1,3") == []


def test_a_snapshot_s_only_finding_is_its_growth(tmp_path):
    (finding,) = harness.rows("summary", training_snapshot().write(tmp_path / "s.pickle"))
    assert pick([finding], "kind", "where") == [("memory-growth", "train.py:20")]
    assert "doubles within 22 steps" in finding["message"]


def test_a_block_counts_only_in_its_own_capture(tmp_path):
    for number, size in enumerate((100, 300)):
        trace = Trace(start=1000 + 10**6 * number)
        with trace.step(number), trace.inside(f"op{number}"):
            trace.allocate(number, size)
        trace.write(tmp_path / f"{number}.json", rank=0)
    assert holders(tmp_path) == [("op1", 300, 1)]


def test_what_is_missing_is_named(tmp_path, traced):
    trace = Trace()
    trace.op("aten::mm")
    path = trace.write(tmp_path / "none.json")
    assert "profile_memory=True" in str(harness.result("memory", path)["notes"])
    done = harness.run("memory", path, "--plot", tmp_path / "m.png", status=1)
    assert "no allocated memory" in done.stderr
    assert "module" in harness.run("memory", traced, "--by", "shape", status=2).stderr


AT_THE_PEAK = {("train.py:5", 8192, 1), ("train.py:30", 8192, 2), ("train.py:20", 6144, 6)}


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("marks", ["profiler", "optimizer", "none"])
def test_a_snapshot(tmp_path, marks, protocol):
    path = training_snapshot(marks).write(tmp_path / "s.pickle", protocol=protocol)
    found = harness.result("memory", path)
    columns = PEAK, "peak_reserved_bytes", "growth_bytes", "growth_where"
    assert pick(found["tables"]["memory"], *columns) == [(22_528, 45_056, 1024, "train.py:20")]
    assert set(holders(path)) == AT_THE_PEAK
    assert ("No step marks" in str(found["notes"])) == (marks == "none")


def test_a_history_that_is_cut_short_is_counted_back_from_the_end(tmp_path):
    snapshot = training_snapshot()
    assert set(holders(snapshot.write(tmp_path / "s.pickle", kept=14))) == AT_THE_PEAK
    # One of the two large blocks is older than this history, and gone at its end.
    assert (None, 4096, None) in holders(snapshot.write(tmp_path / "s.pickle", kept=8))
    found = harness.rows("memory", snapshot.write(tmp_path / "s.pickle", kept=0))
    assert pick(found, PEAK, "peak_at_ns") == [(14_336, None)]


def test_sizes_are_rounded_and_a_refusal_is_told(tmp_path):
    snapshot = Snapshot()
    snapshot.allocate(1, 4, 5)
    snapshot.act("oom", 0, 3 * 10**9, 42)
    text = harness.run("memory", snapshot.write(tmp_path / "s.pickle")).stdout
    assert "ran out of memory when it asked for 3.00 GB, at train.py:42" in text
    assert "peaks at 512 B" in text


def test_a_snapshot_beside_a_trace_changes_only_memory(tmp_path):
    transformer(fused=True).write(tmp_path / "t.json", rank=3)
    before = [harness.tables(command, tmp_path) for command in ("breakdown", "efficiency")]
    training_snapshot().write(tmp_path / "snapshot.pickle")
    assert [harness.tables(command, tmp_path) for command in ("breakdown", "efficiency")] == before
    assert pick(harness.rows("memory", tmp_path), "rank", PEAK, "capacity_bytes") == [
        (3, 22_528, 80 * 10**9)
    ]
    assert holders(tmp_path, "--by", "module") == [("Block", 5 * 10**8, 1)]


def test_each_rank_s_latest_snapshot_counts(tmp_path):
    for rank in range(2):
        for steps in (4, 10):
            training_snapshot(steps=steps + rank).write(tmp_path / f"rank{rank}_at{steps}.pickle")
    found = harness.rows("memory", tmp_path)
    assert pick(found, "rank", PEAK) == [(0, 16_384 + 10 * 1024), (1, 16_384 + 11 * 1024)]
    assert "rank0_at10.pickle is a later snapshot" in harness.warnings("memory", tmp_path)


def counter_in_timeline(path):
    harness.run("timeline", path, "-o", path.parent / "timeline.json")
    events = json.loads((path.parent / "timeline.json").read_text())["traceEvents"]
    return [e["args"]["value"] for e in events if e["ph"] == "C" and "allocated" in e["name"]]


def test_a_trace_s_memory_is_a_counter_of_the_timeline(traced):
    assert counter_in_timeline(traced) == [700, 1100, 1600, 1650, 1600, 1800, 1400]


def test_so_is_a_snapshot_s(tmp_path):
    assert max(counter_in_timeline(training_snapshot().write(tmp_path / "s.pickle"))) == 22_528


def test_a_snapshot_is_never_run(tmp_path):
    class Mischief:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "s.pickle").write_bytes(
        pickle.dumps(training_snapshot().data() | {"x": Mischief()})
    )
    assert "nothing was run" in harness.run("memory", tmp_path / "s.pickle", status=1).stderr
    assert not (tmp_path / "ran").exists()


def test_damaged_snapshots(tmp_path):
    def failure(data):
        (tmp_path / "s.pickle").write_bytes(data)
        return harness.run("memory", tmp_path / "s.pickle", status=1).stderr

    data = training_snapshot().data()
    assert "cut off" in failure(pickle.dumps(data)[:-50])
    assert "s.pickle" in failure(gzip.compress(pickle.dumps(data))[:-50])
    assert "no list of segments" in failure(pickle.dumps({"device_traces": []}))
    repeated = [[data["device_traces"][0][0]] * 20_000] * 1000
    assert "repeats its lists" in failure(pickle.dumps(data | {"device_traces": repeated}))
    data["device_traces"][0][3]["size"] = "large"
    (tmp_path / "s.pickle").write_bytes(pickle.dumps(data))
    assert "left out 1 of its" in harness.warnings("memory", tmp_path / "s.pickle")


def test_nsight_s_allocations(tmp_path):
    def change(start, address, size, kind=2, frees=0, **more):
        block = {"address": address, "bytes": size, "memKind": kind, "memoryOperationType": frees}
        return on_gpu(start, start, **block, **more)

    path = nvidia_files.nsys(
        tmp_path / "r.sqlite",
        ["k", "cudaMalloc_v3020"],
        cupti_KERNEL=[on_gpu(500, 600, demangledName=1)],
        cupti_RUNTIME=[on_host(n * 100, n * 100 + 20, nameId=2, correlationId=n) for n in (1, 2)],
        NVTX_EVENTS=[on_host(90, 150, eventType=59, text="mesh")],
        CUDA_GPU_MEMORY_USAGE_EVENTS=[
            change(10, 9, 64, kind=5, name="table"),
            change(110, 1, 4000, correlationId=1),
            change(210, 2, 1000, correlationId=2),
            change(220, 3, 777, kind=1),
            change(700, 1, 4000, frees=1),
        ],
    )
    assert holders(path) == [("mesh", 4000, 1), ("cudaMalloc", 1000, 1), ("table", 64, 1)]
    assert pick(harness.rows("memory", path), "device", PEAK) == [(0, 5064)]
    assert pick(harness.rows("memory", path, "--host"), "device", PEAK) == [(None, 777)]


@pytest.mark.parametrize("components", [["PTA"], ["GE", "PTA", "PTA+GE"]])
def test_ascend_s_tables(tmp_path, components):
    output = Capture().write(tmp_path, "trace_view.json")
    (output / "memory_record.csv").write_text(
        "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type\n"
        f"APP,{stamp(500)}\t,,9.0,NPU:3\n"
        + "".join(
            f"{name},{stamp(ns)}\t,{mb if name == components[-1] else 0.1},4.0,NPU:3\n"
            for ns, mb in ((1000, 2.5), (2000, 3.0), (3000, 1.5))
            for name in components
        )
    )
    (output / "operator_memory.csv").write_text(
        "Name,Size(KB),Allocation Time(us),Release Time(us),Device Type\n"
        f"aten::mm,1536.0,{stamp(1000)}\t,{stamp(3000)}\t,NPU:3\n"
        f"aten::add,512.0,{stamp(2000)}\t,,NPU:3\n"
        f",-8.0,,{stamp(4000)}\t,NPU:3\n"
    )
    found = harness.rows("memory", tmp_path, "--strict")
    assert pick(found, "device", PEAK, "peak_reserved_bytes", "peak_process_bytes") == [
        (3, 3 << 20, 4 << 20, 9 << 20)
    ]
    assert holders(tmp_path) == [
        ("aten::mm", 3 << 19, 1),
        (None, 1 << 20, None),
        ("aten::add", 1 << 19, 1),
    ]
