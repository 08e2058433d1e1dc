"""Runs, replicas, merged traces, devices as ranks, stray events, and safe outputs."""

import gzip
import json
import sqlite3

import pytest
from harness import pick, result, rows, run, tables, warnings
from traces import ALL_REDUCE, event, kernel, launch, op, text, write

HOUR = 3600 * 10**6


def work(start, pid=500, device=0, length=100):
    """Four rounds of a kernel and an all-reduce, the last of which ends 800 us after `start`."""
    events = [op("aten::mm", start, 800, pid=pid)]
    for at in range(start, start + 800, 200):
        events.append(kernel("gemm", at, length, device=device))
        events.append(kernel(ALL_REDUCE, at + length, 200 - length, device=device))
    return events


def launch_job(folder, start, pid, world=2, ranks=None, host=lambda rank: "node"):
    for rank in ranks or range(world):
        events = work(start, pid + rank, rank)
        write(folder / f"r{rank}.json", events, rank=rank, world=world, host_name=host(rank))
    return folder


def pids(*args):
    return pick(tables("info", *args)["ranks"], "pid")


def test_the_newest_of_two_runs_is_chosen(tmp_path):
    launch_job(tmp_path / "z-old", 1000, 10)
    launch_job(tmp_path / "a-new", HOUR, 20)
    assert pids(tmp_path) == [20, 21] and pids(tmp_path, "--run", 1) == [10, 11]
    assert pick(
        tables("info", tmp_path)["runs"], "run", "ranks", "files", "start_ns", "chosen"
    ) == [
        (1, 2, 2, 10**6, False),
        (2, 2, 2, HOUR * 1000, True),
    ]
    assert pick(rows("info", tmp_path), "status") == ["used", "used", "other run", "other run"]
    assert "left out: run 1 (2 ranks" in warnings("tally", tmp_path)
    assert warnings("tally", tmp_path, "--run", 2) == ""
    assert pids(tmp_path, "--ranks", 1) == [21]
    assert "there are 2 runs" in run("tally", tmp_path, "--run", 3, status=2).stderr


def test_a_stale_rank_and_a_small_run_over_a_large_one(tmp_path):
    launch_job(tmp_path / "stale", 1000, 10, world=4)
    assert pids(launch_job(tmp_path / "stale", HOUR, 20, world=4, ranks=[0, 2, 3])) == [20, 22, 23]
    launch_job(tmp_path / "small", 1000, 10, world=4, host=lambda rank: f"n{rank}")
    assert pids(launch_job(tmp_path / "small", HOUR, 20, host=lambda rank: f"n{rank}")) == [20, 21]


def test_an_offset_between_hosts_splits_nothing(tmp_path):
    for name, start, pid in ("old", 1000, 10), ("new", HOUR, 20):
        launch_job(tmp_path / name, start, pid, ranks=[0], host=lambda rank: "a")
        launch_job(tmp_path / name, start + 5 * HOUR, pid, ranks=[1], host=lambda rank: "b")
    assert pids(tmp_path / "new") == pids(tmp_path) == [20, 21]
    assert "taken as one run with clocks that differ" in warnings("tally", tmp_path / "new")


def test_later_captures_of_one_process_are_one_run(tmp_path):
    launch_job(tmp_path / "first", 1000, 10)
    launch_job(tmp_path / "second", HOUR, 10)
    assert pick(tables("info", tmp_path)["ranks"], "captures") == [2, 2]


def test_replicas_that_count_from_zero_meet_only_their_own_ranks(tmp_path):
    for device, length in enumerate([100, 100, 100, 160]):
        events = work(1000, 50 + device, device, length)
        write(tmp_path / f"{9 - device}.json", events, rank=device % 2, world=2)
    found = result("collectives", tmp_path)
    assert pick(found["tables"]["collectives"], "rank", "wait_ns") == [
        (0, 0),
        (1, 0),
        (2, 240_000),
        (3, 0),
    ]
    assert any("renumbered" in note for note in found["notes"]) and not found["warnings"]
    assert pids(tmp_path, "--ranks", "2-3") == [52, 53]


@pytest.mark.parametrize("label", ["[TP{:02}] {}", "[TP{:02}-PP00] {}", "rank {}: {}"])
def test_a_merged_trace_holds_each_rank_once(tmp_path, label):
    ranks = [work(1000, 500 + rank, rank, 100 + 50 * rank) for rank in (0, 1)]
    merged = [e | {"pid": label.format(r, e["pid"])} for r in (1, 0) for e in ranks[r]]
    write(tmp_path / "merged.json", merged)
    alone = rows("breakdown", tmp_path)
    assert pick(alone, "rank", "compute_ns") == [(0, 400_000), (1, 600_000)]
    for rank, events in enumerate(ranks):
        write(tmp_path / f"own{rank}.json", events, rank=rank, world=2)
    assert rows("breakdown", tmp_path) == alone


def test_each_device_of_one_process_is_a_rank(tmp_path):
    write(tmp_path / "t.json", work(1000) + work(1000, device=1, length=160)[1:])
    assert pick(rows("collectives", tmp_path), "rank", "wait_ns") == [(0, 240_000), (1, 0)]


def test_a_start_up_capture_is_not_the_run(tmp_path):
    write(tmp_path / "run.json", [launch(HOUR, 1, "cudaGraphLaunch"), *work(HOUR)], rank=0)
    write(tmp_path / "start.json", [launch(5, 1, "cudaStreamBeginCapture"), *work(9)], rank=0)
    assert pick(rows("tally", tmp_path, "--name", "gemm"), "calls") == [4]


@pytest.mark.parametrize(
    "stray", [kernel("gemm", 9 * HOUR, 100), kernel("gemm", 5, 100), kernel("gemm", 2 * HOUR, HOUR)]
)
def test_an_event_that_cannot_be_true_is_left_out(tmp_path, stray):
    trace = write(tmp_path / "t.json", [*work(2 * HOUR), stray])
    assert pick(rows("breakdown", trace), "span_ns") == [800_000]
    assert "left out 1 event that cannot be true" in warnings("breakdown", trace)


def test_a_kernel_that_really_hangs_stays(tmp_path):
    hang = [
        kernel(ALL_REDUCE, 1800, HOUR),
        event("cuda_runtime", "cudaStreamSynchronize", 1800, HOUR),
    ]
    assert warnings("breakdown", write(tmp_path / "t.json", work(1000) + hang)) == ""


@pytest.mark.parametrize(
    "command", [["tally", "-o"], ["report", "-o"], ["timeline", "-o"], ["sql", "--export"]]
)
def test_no_output_replaces_what_cannot_be_made_again(tmp_path, command):
    job = launch_job(tmp_path / "job", 1000, 10)
    (tmp_path / "trace.json.gz").write_bytes(gzip.compress(text(work(5)).encode()))
    (tmp_path / "log.json").write_text("rank,op,start_s,duration_s\n0,F,1,1\n")
    (tmp_path / "long.json").write_text(json.dumps({"a": "x" * 99_000, "traceEvents": work(5)}))
    sqlite3.connect(tmp_path / "own.json").execute("create table mine(a)")
    for name in "trace.json.gz", "log.json", "long.json", "own.json":
        before = (tmp_path / name).read_bytes()
        assert "is not replaced" in run(*command, tmp_path / name, job, status=2).stderr
        assert (tmp_path / name).read_bytes() == before
    for _ in range(2):
        run(*command, tmp_path / "output.json", job)
