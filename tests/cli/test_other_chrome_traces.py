"""The Chrome traces of JAX and of Intel's unitrace."""

import gzip
import json

import pytest
from harness import pick, rows, run, tables, warnings
from nvidia_files import cells, totals
from sanitizers import large
from traces import event


def named(what, pid, name, tid=0):
    return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def save(path, events):
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def jax_device(path, device, line, operations):
    events = [event(None, name, ts, dur, 1, 3, args) for name, ts, dur, args in operations]
    return save(path, [named("process", 1, device), named("thread", 1, line, 3), *events, {}])


def test_on_a_tpu_a_loop_is_no_work_and_a_second_half_is_waiting(tmp_path):
    operations = [
        ("while.1", 10, 100, "while"),
        ("fusion.2", 10, 30, "convolution fusion"),
        ("all-gather-start", 40, 1, "all-gather"),
        ("all-gather-done", 41, 19, "all-gather"),
        ("copy-start", 60, 1, "copy-start"),
        ("copy-done", 61, 49, "copy-done"),
    ]
    listed = [(name, ts, dur, {"hlo_category": kind}) for name, ts, dur, kind in operations]
    trace = jax_device(tmp_path / "t.json", "/device:TPU:0", "XLA Ops", listed)
    assert pick(rows("breakdown", trace), "compute_ns", "exposed_comm_ns", "memory_ns") == [
        (30_000, 20_000, 50_000)
    ]
    assert pick(rows("collectives", trace), "op", "calls") == [("all_gather", 1)]


def test_the_host_of_jax_does_not_set_the_pace(tmp_path):
    events = [named("process", 1, "/device:GPU:0"), named("thread", 1, "Stream #8", 3)]
    for i in range(60):
        link = {"correlation_id": str(i + 1)}
        events.append(event(None, "cuLaunchKernel", 1000 * i + 1, 5, 7, 1, link))
        events.append(event(None, "fusion", 1000 * i + 2000, 1000, 1, 3, link))
    table = rows("predict", save(tmp_path / "t.json", events), "--faster", "kernel:fusion=2")
    assert table[-1]["gain_ratio"] == pytest.approx(0.5, abs=0.03)


def test_copies_of_jax_on_rocm(tmp_path):
    copies = [("CopyHostToDevice", 1, 20, {"memcpy_details": "kind:Unknown size:4096 dest:0"})]
    trace = jax_device(tmp_path / "t.json", "/device:GPU:0", "Stream #8", copies)
    assert pick(rows("tally", trace), "domain", "bytes") == [("copy", 4096)]


@large
@pytest.mark.parametrize(("count", "is_cut"), [(999_999, False), (1_000_000, True)])
def test_an_export_of_jax_with_a_million_events_is_cut_off(tmp_path, count, is_cut):
    one = '{"ph":"X","pid":7,"tid":1,"ts":%d,"dur":1,"name":"f"},'
    events = "".join(one % ts for ts in range(1, 1001)) * 1000
    events = events[: events.rindex("{")] if count < 10**6 else events
    head = json.dumps(named("process", 7, "/host:CPU"))
    trace = tmp_path / "host.trace.json.gz"
    trace.write_bytes(gzip.compress(f'{{"traceEvents":[{head},{events}{{}}]}}'.encode(), 1))
    assert pick(tables("info", trace)["ranks"], "events", "cut_off") == [(count, is_cut)]
    assert (".xplane.pb" in warnings("info", trace)) == is_cut


def unitrace(rank, slow=False, steps=12):
    """Its processes are named at the end. Each step uploads, multiplies, waits and reduces."""
    host, device = 500 + rank, 2**32 - 1 - 8192 * rank
    work = 1500 if slow else 1000
    commands = [
        ("zeCommandListAppendMemoryCopy(M2D)[4096]", 0, 50),
        ("gemm[SIMD16 {24; 2; 1} {128; 4; 1}]", 50, work),
        ("zeCommandListAppendBarrier", 50, work),
        ("oneccl_allreduce_small<half, 4>[SIMD16 {1; 1; 1} {64; 1; 1}]", 50 + work, 1600 - work),
    ]
    events = []
    for step in range(steps):
        start = 1_750_000_000_000_000 + 1700 * step
        for i, (name, offset, duration) in enumerate(commands):
            number, asked = 1 + 4 * step + i, start + 2 * i
            flow = {"ph": "s", "cat": f"Flow_H2D_{number}_{rank}", "name": "dep", "id": number}
            events += [
                event("cpu_op", "zeCommandListAppendLaunchKernel", asked, 1, host, host),
                flow | {"pid": host, "tid": host, "ts": asked},
                event(
                    "gpu_op", name, start + 20 + offset, duration, device, 9, {"id": f"{number}"}
                ),
            ]
    return [
        *events,
        named("process", host, f"RANK {rank} HOST<x1001>"),
        named("process", device, f"RANK {rank} DEVICE<x1001>0:29:0:0 #{rank // 2}.{rank % 2}"),
        named("thread", device, f"Thread {host} L0 Compute Engine<0,0>", 9),
    ]


def test_unitrace_has_kernels_copies_and_calls(tmp_path):
    trace = save(tmp_path / "app.503.json", unitrace(3))
    assert totals(trace) == {
        ("kernel", "gemm"): (12, 12_000_000),
        ("kernel", "oneccl_allreduce_small<half, 4>"): (12, 7_200_000),
        ("copy", "zeCommandListAppendMemoryCopy(M2D)"): (12, 600_000),
        ("api", "zeCommandListAppendLaunchKernel"): (48, 48_000),
    }
    assert pick(rows("breakdown", trace), "rank", "device", "host") == [(3, 3, "x1001")]
    assert list(cells(trace, "--kind", "explicit").values()) == [(12 * 4096, 12)]


@pytest.mark.parametrize("is_merged", [False, True])
def test_unitrace_shows_the_slow_rank_and_each_launch(tmp_path, is_merged):
    ranks = [unitrace(rank, rank == 2) for rank in range(4)]
    for i, events in enumerate([sum(ranks, [])] if is_merged else ranks):
        save(tmp_path / f"app.{900 - i}.json", events)
    assert pick(rows("stragglers", tmp_path), "rank", "straggler").count((2, True)) == 1
    query = (
        "SELECT w.rank, count(*) AS n FROM events w JOIN events c ON c.id = w.launch_id "
        "WHERE w.name = 'gemm' AND c.rank = w.rank AND w.start_ns - c.start_ns = 68000 GROUP BY 1"
    )
    assert pick(rows("sql", tmp_path, "-e", query), "n") == [12] * 4


def test_a_killed_unitrace_keeps_its_commands(tmp_path):
    text = json.dumps({"traceEvents": unitrace(0)[:-3]})
    (tmp_path / "app.json").write_text(text[:-30])
    assert totals(tmp_path)["kernel", "gemm"] == (12, 12_000_000)
    assert "cut off" in run("tally", tmp_path).stderr
