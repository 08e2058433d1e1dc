"""`launches`: why a device idles. Times in the traces are microseconds."""

import random

import harness
import pytest
import traces
from launch_traces import call, launched, tangle, us
from traces import annotation, copy, kernel, op, step

CAUSES = ("host_late_ns", "slow_call_ns", "stream_wait_ns", "short_gaps_ns", "unknown_ns")
PAGEABLE = "Memcpy HtoD (Pageable -> Device)"


def tables(tmp_path, events, *options):
    return harness.tables("launches", traces.write(tmp_path / "t.json", events), *options)


EVERY_CAUSE = [
    *launched(1, 1, 10, 90),
    *launched(2, 3, 105, 95),  # queued, and 5 behind
    *launched(3, 5, 300, 100),  # queued, and 100 behind
    *launched(4, 590, 600, 100),  # launched late
    call("cudaGraphLaunch", 650, 440, 5),
    kernel("k", 1100, 100, correlation=5),
    kernel("k", 1250, 50),
]


def test_each_gap_has_one_cause(tmp_path):
    found = tables(tmp_path, EVERY_CAUSE)
    assert us(found["launches"], "idle_ns", *CAUSES) == [(755, 200, 400, 100, 5, 50)]
    assert us(found["gaps"], "idle_ns", "cause")[:2] == [(400, "slow call"), (200, "host late")]
    wider = tables(tmp_path, EVERY_CAUSE, "--short-gap", "0.2ms")
    assert us(wider["launches"], *CAUSES) == [(200, 400, 0, 105, 50)]
    done = harness.run("launches", tmp_path / "t.json", "--short-gap", "30", status=2)
    assert "with its unit" in done.stderr


def test_delay_and_queue(tmp_path):
    row = tables(tmp_path, EVERY_CAUSE)["launches"]
    assert us(row, "events", "launches", "call_ns", "queue_max") == [(6, 5, 444, 3)]
    assert us(row, "delay_ns", "delay_p50_ns", "delay_p99_ns") == [
        (8 + 101 + 294 + 9 + 10, 10, 294)
    ]
    assert row[0]["queue_mean"] == pytest.approx((1 + 2 + 3 + 1 + 1) / 5)


def test_a_stream_waits_while_the_device_works(tmp_path):
    events = [*launched(1, 1, 10, 10), *launched(2, 3, 20, 500, 9), *launched(3, 5, 520, 10)]
    found = tables(tmp_path, events)
    assert us(found["launches"], "idle_ns") == [(0,)]
    assert us(found["streams"], "stream", "stream_wait_ns") == [(7, 500), (9, 0)]
    assert found["findings"] == []


def test_the_hosts_time_in_a_gap_is_split_by_place(tmp_path):
    events = [
        step(1, 0, 1100),
        *launched(1, 1, 10, 90),
        annotation("load", 50, 850),
        op("aten::stack", 200, 600),
        op("aten::cat", 210, 500),
        op("aten::mm", 950, 100),
        *launched(2, 990, 1000, 100),
    ]
    found = tables(tmp_path, events)
    assert us(found["holdups"], "idle_ns", "op", "annotation") == [
        (600, "aten::stack", "load"),
        (200, None, "load"),
        (50, "aten::mm", None),
        (50, None, None),
    ]
    assert us(found["gaps"], "step", "op", "annotation", "ended_by") == [
        (1, "aten::stack", "load", "aten::mm")
    ]
    (finding,) = found["findings"]
    assert (finding["kind"], finding["cost_ns"]) == ("host-late", 910_000)
    harness.run(*finding["next"].split()[1:])


def test_a_long_pause_of_the_host_is_named(tmp_path):
    events = [
        *launched(1, 1, 10, 90),
        annotation("prepare", 50, 8500),
        op("aten::stack", 200, 6000),
        *launched(2, 9990, 10_000, 100),
    ]
    assert harness.pick(tables(tmp_path, events)["findings"], "kind", "where") == [
        ("host-late", "aten::stack")
    ]


def test_a_backward_thread_is_inside_the_main_threads_annotation(tmp_path):
    events = [
        *launched(1, 1, 10, 90),
        op("loss", 100, 200),
        annotation("backward", 300, 700),
        op("MmBackward", 300, 500, tid=501),
        *launched(2, 700, 710, 10, tid=501),
    ]
    assert us(tables(tmp_path, events)["holdups"], "idle_ns", "op", "annotation") == [
        (410, "MmBackward", "backward"),
        (200, "loss", None),
    ]


@pytest.mark.parametrize(("pause", "cost"), [(300, 315), (5000, 980)])
def test_a_sync_costs_the_gap_after_it_up_to_the_lead_it_lost(tmp_path, pause, cost):
    events = [
        *launched(1, 1, 10, 990),
        op("aten::item", 15, 995),
        call("cudaStreamSynchronize", 20, 985),
        call("cuStreamSynchronize", 21, 983),
        call("cudaFree", 1020, 10),
        *launched(2, 1010 + pause, 1015 + pause, 100),
    ]
    found = tables(tmp_path, events)
    assert us(found["syncs"], "name", "op", "calls", "total_ns", "cost_ns") == [
        ("cudaStreamSynchronize", "aten::item", 1, 985, cost)
    ]
    # A pause longer than the lead needs a faster host, and that leaves the wait nothing to cost.
    kind = "sync" if pause == 300 else "host-late"
    assert us(found["findings"], "kind", "cost_ns") == [(kind, pytest.approx(pause + 15, abs=5))]


def test_pageable_copies(tmp_path):
    events = [
        *launched(1, 1, 10, 190, 9),
        op("aten::to", 90, 600),
        call("cudaMemcpyAsync", 95, 300, 2),
        copy(PAGEABLE, 100, 500, 4096, correlation=2),
        copy("Memcpy HtoD (Pinned -> Device)", 600, 100, 8192),
    ]
    found = tables(tmp_path, events)
    assert us(found["pageable"], "direction", "op", "bytes", "total_ns", "exposed_ns") == [
        ("to device", "aten::to", 4096, 500, 400)
    ]
    assert dict(us(found["findings"], "kind", "cost_ns"))["pageable-copy"] == pytest.approx(
        400, abs=10
    )


def healthy(late=0):
    """The host runs ahead, and waits for the device at the end."""
    events = [e for i in range(20) for e in launched(i + 1, 1 + 5 * i, 10 + 1002 * i, 1000)]
    start = 20_050 + late
    return [*events, *launched(50, start - 5 if late else 200, start, 1000)] + [
        call("cudaDeviceSynchronize", start, 1005)
    ]


def test_a_healthy_job_has_no_findings_and_a_late_rank_is_named(tmp_path):
    for rank in range(3):
        traces.write(tmp_path / f"{rank}.json", healthy(), rank=rank)
    assert harness.tables("launches", tmp_path)["findings"] == []
    traces.write(tmp_path / "3.json", healthy(late=9000), rank=3)
    (finding,) = harness.tables("launches", tmp_path)["findings"]
    assert (finding["kind"], finding["rank"]) == ("host-late", 3)
    assert harness.run("launches", tmp_path, "-j1").stdout == (
        harness.run("launches", tmp_path, "-j4").stdout
    )


def test_waiting_for_a_peer_is_not_the_hosts_fault(tmp_path):
    events = [
        *launched(1, 1, 10, 90),
        annotation("gloo:recv", 100, 890),
        *launched(2, 995, 999, 99),
    ]
    found = tables(tmp_path, events)
    assert found["holdups"][0]["op"] == "gloo:recv"
    assert found["findings"] == []


def test_inputs_that_cannot_tell(tmp_path):
    path = traces.write(tmp_path / "t.json", [kernel("k", 10, 10), kernel("k", 500, 10)])
    result = harness.result("launches", path)
    assert us(result["tables"]["launches"], *CAUSES) == [(None, None, None, None, 480)]
    assert result["tables"]["findings"] == [] and "No launch calls" in str(result["notes"])
    result = harness.result("launches", traces.write(path, [op("aten::mm", 1, 5)]))
    assert result["tables"]["launches"] == [] and "No kernels" in str(result["notes"])


@pytest.mark.parametrize("seed", range(4))
def test_idle_time_is_the_breakdowns(tmp_path, seed):
    path = traces.write(tmp_path / "t.json", tangle(random.Random(seed)))
    for options in ((), ("--steps", "0,2-3")):
        found = harness.tables("launches", path, *options)
        columns = ("device", "span_ns", "idle_ns")
        expected = harness.rows("breakdown", path, *options)
        assert harness.pick(found["launches"], *columns) == harness.pick(expected, *columns)
        late = sum(row["host_late_ns"] + row["slow_call_ns"] for row in found["launches"])
        assert sum(harness.pick(found["holdups"], "idle_ns")) == late


def test_nvprof_names_pageable_memory_in_columns(tmp_path):
    path = tmp_path / "trace.csv"
    path.write_text(
        '"Start","Duration","Grid X","Size","SrcMemType","DstMemType","Device","Stream","Name"\n'
        "us,us,,B,,,,,\n"
        '10,5,,64,"Pageable","Device","V100 (0)","7","[CUDA memcpy HtoD]"\n'
        '20,5,,32,"Device","Pinned","V100 (0)","7","[CUDA memcpy DtoH]"\n'
    )
    found = harness.tables("launches", path)["pageable"]
    assert us(found, "direction", "bytes", "total_ns") == [("to device", 64, 5)]
