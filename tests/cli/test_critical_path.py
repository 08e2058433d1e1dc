"""`critical-path`, and its row in a timeline. Times in the traces are microseconds."""

import json
import random

import harness
import pytest
import traces
from ascend_files import Capture
from launch_traces import call, launched, tangle, us
from traces import ALL_REDUCE, annotation, copy, kernel, op, step


def chain(tmp_path, events, *options):
    path = traces.write(tmp_path / "t.json", events)
    table = harness.tables("critical-path", path, "--table", "chain", *options)["chain"]
    return us(table, "kind", "name", "dur_ns")


THROUGH_TWO_STREAMS = [
    step(1, 0, 1000),
    op("aten::mm", 10, 20),
    *launched(1, 20, 30, 100, name="gemm"),
    *launched(2, 40, 132, 600, 9, name=ALL_REDUCE),
    *launched(3, 45, 131, 50, name="beside"),
    *launched(4, 50, 735, 65, name="update"),
    call("cudaStreamSynchronize", 60, 745),
    op("log", 810, 100),
]


def test_the_path_leads_through_launch_streams_and_sync(tmp_path):
    assert chain(tmp_path, THROUGH_TWO_STREAMS) == [
        ("host", None, 10),
        ("host", "aten::mm", 10),
        ("launch", "cudaLaunchKernel", 10),
        ("kernel", "gemm", 100),
        ("gap", None, 2),
        ("comm", ALL_REDUCE, 600),
        ("gap", None, 3),
        ("kernel", "update", 65),
        ("sync", "cudaStreamSynchronize", 5),
        ("host", None, 5),
        ("host", "log", 100),
        ("host", None, 90),
    ]
    found = harness.tables("critical-path", tmp_path / "t.json")
    assert us(found["critical-path"], "kind", "total_ns", "share")[0] == ("comm", 600, 0.6)
    assert us(found["paths"], "path_ns", "kernel_ns", "host_ns") == [(1000, 165, 215)]


def test_work_launched_later_is_no_cause(tmp_path):
    events = [
        *launched(1, 1, 10, 90),
        *launched(2, 5, 500, 100),
        *launched(3, 50, 60, 430, 9, name="later"),
    ]
    assert [name for _, name, _ in chain(tmp_path, events) if name == "later"] == []


def test_a_blocking_copy_waits_for_its_stream(tmp_path):
    events = [
        *launched(1, 1, 10, 490),
        call("cudaMemcpyAsync", 20, 590, 2),
        copy("Memcpy DtoH (Device -> Pageable)", 500, 100, correlation=2),
    ]
    kinds = [(kind, dur) for kind, _, dur in chain(tmp_path, events)]
    assert kinds == [("launch", 9), ("kernel", 490), ("copy", 100), ("host", 10)]


def test_the_path_follows_the_backward_thread_but_no_watchdog(tmp_path):
    events = [
        step(1, 0, 1000),
        op("forward", 0, 200),
        op("first", 250, 200, tid=501),
        op("second", 460, 240, tid=501),
        op("optimizer", 750, 100),
        call("cudaEventQuery", 980, 5, tid=502),
    ]
    assert [(name, dur) for _, name, dur in chain(tmp_path, events) if name] == [
        ("forward", 200),
        ("first", 200),
        ("second", 240),
        ("optimizer", 100),
    ]


def test_without_a_device_a_workers_collective_is_comm(tmp_path):
    events = [
        step(1, 0, 1000),
        op("backward", 0, 300),
        annotation("gloo:all_reduce", 200, 700, tid=501),
        op("optimizer", 900, 100),
    ]
    path = traces.write(tmp_path / "t.json", events)
    assert us(harness.tables("critical-path", path)["paths"], "comm_ns", "host_ns") == [(700, 300)]


def test_steps_of_a_host_that_runs_ahead_do_not_overlap(tmp_path):
    events = [kernel("before the capture", 1, 499)]
    for n in range(3):
        events += [step(n, 10 + 100 * n, 100), *launched(n + 1, 20 + 100 * n, 500 + 1000 * n, 1000)]
    path = traces.write(tmp_path / "t.json", events)
    for options, steps in (((), (0, 1, 2)), (("--steps", "0,2"), (0, 2))):
        found = harness.tables("critical-path", path, "--per-step", *options)["paths"]
        assert us(found, "step", "path_ns", "kernel_ns") == [(n, 1000, 1000) for n in steps]


def test_time_before_work_without_a_launch_is_unknown(tmp_path):
    events = [kernel("a", 10, 10), kernel("b", 22, 10), kernel("c", 500, 10, 9)]
    assert [(kind, dur) for kind, _, dur in chain(tmp_path, events)] == [
        ("kernel", 10),
        ("gap", 2),
        ("kernel", 10),
        ("unknown", 468),
        ("kernel", 10),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_the_chain_fills_each_step_exactly(tmp_path, seed):
    path = traces.write(tmp_path / "t.json", tangle(random.Random(seed)))
    found = harness.tables("critical-path", path, "--chain", "--per-step")
    assert len(found["paths"]) == 4
    for row in found["paths"]:
        offset_ns = 0
        for link in (link for link in found["chain"] if link["step"] == row["step"]):
            assert link["offset_ns"] == offset_ns and link["dur_ns"] > 0
            offset_ns += link["dur_ns"]
        assert offset_ns == row["path_ns"]


def test_the_timeline_marks_the_path(tmp_path):
    expected = [(name, dur) for _, name, dur in chain(tmp_path, THROUGH_TWO_STREAMS) if name]
    command = ("timeline", tmp_path / "t.json", "--critical-path", "-o", tmp_path / "out.json")
    harness.run(*command, "--domain", "kernel")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    (row,) = (e["tid"] for e in events if e.get("args", {}).get("name") == "critical path")
    slices = [(e["name"], e["dur"]) for e in events if e["ph"] == "X" and e["tid"] == row]
    kinds = ("host", "launch", "kernel", "gap", "comm", "sync")
    assert [s for s in slices if s[0] not in kinds] == expected
    assert sum(dur for name, dur in slices if name in kinds) == 1000
    assert "--schedule" in harness.run(*command, "--schedule", status=2).stderr


def test_a_receive_may_be_stamped_after_the_pass_that_it_feeds(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "rank,stage,step,op,microbatch,start_ns,duration_ns\n"
        "0,0,1,F,0,0,1000000\n0,0,1,recv_B,0,1000000,5040000\n0,0,1,B,0,6000000,2000000\n"
    )
    found = harness.rows("critical-path", path)
    assert us(found, "kind", "name", "total_ns") == [
        ("comm", "recv_B", 5000),
        ("host", "B", 2000),
        ("host", "F", 1000),
    ]


def test_a_job_of_mpi_calls_alone_has_the_breakdowns_communication():
    job = harness.ROOT / "tests/record/version-1/wildcards"
    found = harness.tables("critical-path", job, "--per-rank")
    # The path also counts the polls before a receive, and not the calls that only ask.
    assert harness.pick(found["paths"], "comm_ns") == pytest.approx(
        harness.pick(harness.rows("breakdown", job), "comm_ns"), rel=0.11
    )
    for path in found["paths"]:
        assert path["comm_ns"] + path["host_ns"] + path["unknown_ns"] == path["path_ns"]
    assert "MPI_Finalize" not in harness.pick(found["critical-path"], "name")


def test_kernels_that_the_input_would_not_show_are_unknown(tmp_path):
    Capture(0).write(tmp_path, "trace_view.json")
    Capture(1).write(tmp_path, "communication.json")
    whole, blind = harness.tables("critical-path", tmp_path, "--per-rank")["paths"]
    assert whole["kernel_ns"] is not None
    assert (blind["kernel_ns"], blind["copy_ns"], blind["comm_ns"]) == (None, None, 25_000)
    assert "only the communication of rank 1" in harness.run("critical-path", tmp_path).stdout
