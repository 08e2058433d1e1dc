"""Matching, clocks, and the collectives command."""

import json
import random

import large_job
import pytest
from harness import pick, result, rows, run, tables
from simulator import Job, Run, simulate
from traces import kernel, write


def call(op, start, end, elements=1000, stream=20, **args):
    named = {"Collective name": op, "In msg nelems": elements, "dtype": "Float"}
    return kernel("ncclDevKernel_Generic", start, end - start, stream, args=named | args)


def write_job(folder, calls_by_rank, world=None, **options):
    for rank, calls in enumerate(calls_by_rank):
        write(
            folder / f"{rank}.json", calls, rank=rank, world=world or len(calls_by_rank), **options
        )
    return folder


@pytest.mark.parametrize(
    ("op", "algbw", "busbw"),
    [
        ("allreduce", 4, 6),
        ("allgather", 16, 12),
        ("reduce_scatter", 4, 3),
        ("all_to_all", 4, 3),
        ("broadcast", 4, 4),
    ],
)
def test_waiting_transfer_and_bandwidth(tmp_path, op, algbw, busbw):
    found = tables(
        "collectives",
        write_job(tmp_path, [[call(op, s, 500, 100_000)] for s in (100, 400, 250, 300)]),
    )
    assert pick(found["collectives"], "wait_ns", "transfer_ns", "bytes") == [
        (wait_us * 1000, 100_000, 400_000) for wait_us in (300, 0, 150, 100)
    ]
    assert pick(found["operations"], "algbw_gbps", "busbw_gbps", "max_skew_ns") == [
        (algbw, busbw, 300_000)
    ]
    assert pick(found["instances"], "last_rank", "wait_ns") == [(1, 550_000)]


def test_sizes_are_told_apart(tmp_path):
    calls = [call("allreduce", 100, 110, 250), call("allreduce", 200, 300, 250_000)]
    sizes = tables("collectives", write_job(tmp_path, [calls, calls]))["sizes"]
    assert pick(sizes, "min_bytes", "calls", "busbw_gbps") == [(1000, 2, 0.1), (1_000_000, 2, 10)]


def test_one_rank_has_no_waiting_only_a_bound(tmp_path):
    found = rows(
        "collectives", write_job(tmp_path, [[call("allreduce", 0, 100, 100_000)]], world=4)
    )
    assert pick(found, "wait_ns", "transfer_ns", "busbw_gbps", "least_busbw_gbps") == [
        (None, None, None, 6)
    ]


def irregular(count, late_us=30):
    """Two ranks' (start, end) of all-reduces, to each of which rank 1 comes late."""
    ends, draw = [1000], random.Random(1)
    while len(ends) < count:
        ends.append(ends[-1] + draw.randrange(500, 1500))
    return [[(end - 20 - late, end) for end in ends] for late in (late_us, 0)]


def shifted(times, offset_us):
    return [call("allreduce", start + offset_us, end + offset_us) for start, end in times]


@pytest.mark.parametrize("offset_us", [0, 40_000])
def test_captures_that_begin_at_different_calls(tmp_path, offset_us):
    first, second = irregular(30)
    found = tables(
        "collectives", write_job(tmp_path, [shifted(first[:25], 0), shifted(second[5:], offset_us)])
    )
    assert pick(found["collectives"], "calls", "matched", "wait_ns") == [
        (25, 20, 600_000),
        (25, 20, 0),
    ]
    assert pick(found["clocks"], "offset_ns") == [0, offset_us * 1000]


def test_a_lost_record_is_counted_and_shifts_nothing(tmp_path):
    first, second = irregular(100)
    found = result(
        "collectives",
        write_job(tmp_path, [shifted(first, 0), shifted(second[:70] + second[71:], 7000)]),
    )
    assert pick(found["tables"]["collectives"], "matched", "wait_ns") == [
        (99, 99 * 30_000),
        (99, 0),
    ]
    assert "1 of 199 communications are not matched" in json.dumps(found["notes"])


def test_calls_that_cannot_be_the_same_are_not_matched(tmp_path):
    job = write_job(tmp_path, [[call("allreduce", 0, 100, size)] for size in (10, 20)])
    assert pick(rows("collectives", job), "matched", "wait_ns") == [(0, None)] * 2


def test_a_call_of_no_stated_group_is_not_matched_among_several(tmp_path):
    groups = [{"pg_name": "1", "pg_size": 2, "ranks": [0, 1]}]
    job = write_job(tmp_path, [[call("allreduce", 0, 100)]] * 4, groups=groups)
    assert pick(rows("collectives", job), "matched") == [0] * 4


def test_numbers_decide_even_where_times_would_mislead(tmp_path):
    def numbered(first, late):
        return [call("allreduce", 1000 * i + late, 1000 * i + 500, Seq=first + i) for i in range(4)]

    found = tables("collectives", write_job(tmp_path, [numbered(7, 0), numbered(8, 100)]))
    assert pick(found["collectives"], "matched", "wait_ns") == [(3, 300_000), (3, 0)]
    assert pick(found["clocks"], "offset_ns") == [0, -1_000_000]


def test_a_missing_rank_is_said(tmp_path):
    Run(Job(dp=4, steps=2)).write(tmp_path, ranks=[0, 1, 3])
    output = run("collectives", tmp_path).stdout
    assert "12 matched calls lack members of the group" in output


def test_a_root_that_leaves_early_did_not_wait(tmp_path):
    times = [(100, 110), (20, 115), (900, 905)]
    job = write_job(tmp_path, [[call("broadcast", *span)] for span in times], host_name="one")
    assert pick(rows("collectives", job), "wait_ns") == [0, 80_000, 0]


def test_clocks_are_tied_through_groups_that_only_overlap(tmp_path):
    simulated = Run(Job(2, 2, 2, offset_us=50_000, drift=20e-6, noise=0.02))
    clocks = tables("collectives", simulated.write(tmp_path))["clocks"]
    (first_us, first_drift), *_ = simulated.clocks
    for clock, (offset_us, drift) in zip(clocks, simulated.clocks, strict=True):
        assert clock["offset_ns"] == pytest.approx(1000 * (offset_us - first_us), abs=50)
        assert clock["drift_ppm"] == pytest.approx(1e6 * (drift - first_drift), abs=0.1)


def test_ranks_of_one_host_keep_their_clock(tmp_path):
    job = simulate(tmp_path, dp=4, ranks_a_host=2, jitter_us=5, offset_us=9000)
    offsets = pick(tables("collectives", job)["clocks"], "offset_ns")
    assert offsets[0] == offsets[1] == 0 and offsets[2] == offsets[3] != 0


def test_a_clock_that_nothing_ties_is_unknown(tmp_path):
    job = write_job(tmp_path, [[kernel("gemm", 0, 10)], [kernel("gemm", 5, 10)]])
    assert pick(tables("collectives", job)["clocks"], "offset_ns", "uncertainty_ns") == [
        (0, 0),
        (None, None),
    ]
    assert "No communication between ranks" in run("collectives", job).stdout


def collective_ends_us(job, target, *options):
    run("timeline", job, "-o", target, *options)
    ends = {}
    for event in json.loads(target.read_text())["traceEvents"]:
        if event["ph"] == "X" and event["name"].startswith("nccl"):
            ends.setdefault(event["pid"], []).append(event["ts"] + event["dur"])
    return [max(together) - min(together) for together in zip(*ends.values(), strict=True)]


def test_the_timeline_is_on_one_clock_unless_told_not_to(tmp_path):
    job = simulate(tmp_path / "job", dp=3, noise=0.02, offset_us=50_000, drift=100e-6)
    aligned = collective_ends_us(job, tmp_path / "a.json")
    assert len(aligned) == 40 and max(aligned) < 0.1
    assert min(collective_ends_us(job, tmp_path / "b.json", "--no-align")) > 1000


def test_every_message_of_a_logged_pipeline_is_matched(tmp_path):
    found = tables("collectives", large_job.write(tmp_path / "log.csv", 4, 2, 8, 3, 5))
    assert all(row["matched"] == row["calls"] for row in found["collectives"])
    # The log's sends are buffered, and 16 MB take 400 us to arrive.
    assert {row["algbw_gbps"] for row in found["operations"] if row["op"] == "recv"} == {40}


def test_unnamed_groups_that_keep_their_own_time_are_told_apart(tmp_path):
    first, second = irregular(30)
    others = [[(7 * start // 3, 7 * start // 3 + end - start) for start, end in first[:20]]] * 2
    job = write_job(tmp_path, [shifted(times, 0) for times in (first, second, *others)])
    found = tables("collectives", job)
    assert pick(found["collectives"], "matched", "wait_ns") == [
        (30, 900_000),
        (30, 0),
        (20, 0),
        (20, 0),
    ]
    assert pick(found["operations"], "group_size", "busbw_gbps") == [(None, None)]
