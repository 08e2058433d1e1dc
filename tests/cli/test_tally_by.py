"""`tally --by`, percentiles and peak memory. Times in the traces are microseconds."""

import random

import harness
import pytest
import traces
from ascend_files import Capture
from launch_traces import call, launched, tangle, us
from traces import annotation, kernel, op, step


def inputs(*dims, dtype="c10::BFloat16"):
    return {"Input Dims": list(dims), "Input type": [dtype] * len(dims)}


JOB = [
    step(1, 0, 1000),
    annotation("forward", 5, 295),
    op("aten::linear", 10, 50),
    op("aten::addmm", 20, 30, args=inputs([3000], [1000, 2000], [2000, 3000])),
    *launched(1, 25, 30, 60),
    *launched(2, 30, 90, 40),
    annotation("decoder", 100, 100),
    annotation("decoder", 105, 50),
    call("cudaGraphLaunch", 110, 10, 3),
    kernel("a", 130, 20, correlation=3),
    kernel("b", 150, 30, correlation=3),
    annotation("backward", 300, 300),
    op("aten::bmm", 310, 50, 501, inputs([4, 100, 200], [4, 200, 50], dtype="float")),
    *launched(4, 320, 330, 8, tid=501),
    kernel("orphan", 900, 2),
]


def rows(tmp_path, events, *options):
    return harness.rows("tally", traces.write(tmp_path / "t.json", events), *options)


def test_by_op(tmp_path):
    found = rows(tmp_path, JOB, "--by", "op")
    assert us(found, "domain", "name", "total_ns", "calls", "events", "dtype", "flops") == [
        ("op", "aten::addmm", 100, 1, 2, "c10::BFloat16", 12e9),
        ("api", "cudaGraphLaunch", 50, 1, 2, None, None),
        ("op", "aten::bmm", 8, 1, 1, "float", 8e6),
        ("kernel", "orphan", 2, 1, 1, None, None),
    ]
    assert harness.pick(found, "tflops") == [pytest.approx(120), None, pytest.approx(1), None]
    assert us(rows(tmp_path, JOB, "--by", "op", "--name", "bmm"), "share") == [(0.05,)]


def test_by_annotation(tmp_path):
    assert us(rows(tmp_path, JOB, "--by", "annotation"), "name", "total_ns", "self_ns") == [
        ("forward", 150, 100),
        ("decoder", 50, 50),
        ("backward", 8, 8),
        (None, 2, 2),
    ]


def products(*calls):
    events = []
    for i, (args, dur) in enumerate(calls):
        events += [op("aten::mm", 1 + 1000 * i, 20, args=args)]
        events += launched(i + 1, 5 + 1000 * i, 10 + 1000 * i, dur)
    return events


def test_by_shape_tells_types_apart_and_rates_only_real_products(tmp_path):
    square = [100, 100], [100, 100]
    events = products(
        (inputs(*square), 4),
        (inputs(*square), 4),
        (inputs(*square, dtype="float"), 5),
        (inputs([100, 7], [9, 100]), 1),
    )
    found = rows(tmp_path, events, "--by", "shape")
    assert harness.pick(found, "shapes", "dtype", "calls", "tflops") == [
        ("[[100,100],[100,100]]", "c10::BFloat16", 2, pytest.approx(0.5)),
        ("[[100,100],[100,100]]", "float", 1, pytest.approx(0.4)),
        ("[[100,7],[9,100]]", "c10::BFloat16", 1, None),
    ]
    (row,) = rows(tmp_path, events, "--by", "op")
    assert (row["dtype"], row["tflops"]) == ("mixed", pytest.approx(6 / 13))


def test_a_size_that_one_rank_alone_works_on_is_named(tmp_path):
    layer, head = (inputs([64, 32], [32, 32]), 100), (inputs([64, 32], [32, 50257]), 300)
    for rank in range(3):
        traces.write(tmp_path / f"{rank}.json", products(layer, layer), rank=rank)
    assert "uneven" not in harness.tables("tally", tmp_path, "--by", "shape")
    traces.write(tmp_path / "3.json", products(layer, head), rank=3)
    found = harness.tables("tally", tmp_path, "--by", "shape")["uneven"]
    assert us(found, "size", "rank", "total_ns", "share", "typical_ns") == [
        (50257, 3, 300, 0.75, 0)
    ]
    assert "dimension of 50,257" in harness.run("tally", tmp_path, "--by", "shape").stdout


def test_ascend_kernels_state_their_own_shapes(tmp_path):
    path = tmp_path / "kernel_details.csv"
    path.write_text(
        "Step Id,Device_id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,"
        "Input Data Types,Input Formats,Output Shapes\n"
        '1,0,mm,MatMulV3,AI_CORE,10,4,"""100,200;300,200""",DT_BF16;DT_BF16,ND;ND,"""100,300"""\n'
        '1,0,exp,Exp,AI_VECTOR_CORE,20,1,"""100,300""",FLOAT,ND,"""100,300"""\n'
    )
    found = harness.rows("tally", path, "--by", "shape")
    assert harness.pick(found, "name", "shapes", "dtype", "tflops") == [
        ("mm", "[[100,200],[300,200]]", "DT_BF16", pytest.approx(3)),
        ("exp", "[[100,300]]", "FLOAT", None),
    ]


@pytest.mark.parametrize("seed", range(2))
def test_all_device_time_is_credited_once(tmp_path, seed):
    events = tangle(random.Random(seed))
    whole_ns = sum(e["dur"] * 1000 for e in events if e["cat"] == "kernel")
    for by, column in (("op", "total_ns"), ("shape", "total_ns"), ("annotation", "self_ns")):
        assert sum(harness.pick(rows(tmp_path, events, "--by", by), column)) == whole_ns


def test_percentiles_merge_over_ranks(tmp_path):
    generator, durations = random.Random(1), []
    for rank in range(4):
        own = [round(generator.lognormvariate(3 + rank, 1), 3) for _ in range(250)]
        events = [kernel("k", 1 + 100_000 * i, dur) for i, dur in enumerate(own)]
        traces.write(tmp_path / f"{rank}.json", events, rank=rank)
        durations += own
    (row,) = harness.rows("tally", tmp_path, "--percentiles", "-j1")
    for percent in (50, 90, 99):
        exact_ns = sorted(durations)[10 * percent - 1] * 1000
        assert row[f"p{percent}_ns"] == pytest.approx(exact_ns, rel=1 / 64)
    assert harness.rows("tally", tmp_path, "--percentiles", "-j4") == [row]
    assert "p50_ns" not in harness.rows("tally", tmp_path)[0]


def memory(ts, allocated, reserved, device=0):
    args = {"Device Type": int(device >= 0), "Device Id": device}
    args |= {"Total Allocated": allocated, "Total Reserved": reserved}
    return {"ph": "i", "name": "[memory]", "pid": 500, "tid": 500, "ts": ts, "args": args}


def test_peak_memory(tmp_path):
    events = [step(1, 0, 100), step(2, 100, 100), memory(5, 900, 1000), memory(6, 9999, 0, -1)]
    path = traces.write(tmp_path / "t.json", [*events, memory(150, 400, 2000)])
    for options, peak in (((), 900), (("--steps", "2"), 400)):
        found = harness.tables("tally", path, "--memory", *options)["memory"]
        assert us(found, "device", "peak_allocated_bytes", "peak_reserved_bytes") == [
            (0, peak, 2000)
        ]


def test_what_is_missing_is_named(tmp_path):
    path = traces.write(tmp_path / "t.json", launched(1, 1, 10, 5))
    notes = str(harness.result("tally", path, "--by", "shape", "--memory")["notes"])
    assert "record_shapes=True" in notes and "profile_memory=True" in notes
    assert "annotation" in harness.run("tally", path, "--by", "kernel", status=2).stderr


@pytest.mark.parametrize("view", ["trace_view.json", "export.db"])
def test_an_ascend_task_belongs_to_the_operator_on_another_thread(tmp_path, view):
    Capture().write(tmp_path, view)
    found = harness.rows("tally", tmp_path, "--by", "op")
    assert harness.pick(found, "name", "calls", "total_ns") == [("aten::op", 4, 57_003)]
