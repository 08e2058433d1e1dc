"""Stragglers from NCCL Inspector's durations."""

import json
import random

import pytest
from harness import pick, rows, tables
from nvidia_files import inspected

TENSOR = [[0, 1, 2, 3], [4, 5, 6, 7]]
DATA = [[0, 4], [1, 5], [2, 6], [3, 7]]


def inspect(folder, extra_us, step_us=1000, steps=20, kept=1.0):
    """Eight ranks that work, meet in their tensor group, and then in their data group."""
    noise, lines, now = random.Random(1), [], [0.0] * 8

    def meet(op, group, number):
        end = max(now[rank] for rank in group) + 50
        for position, rank in enumerate(group):
            record = json.loads(inspected(position, len(group), number, op, comm=str(group)))
            record["metadata"] |= {"pid": 10 + rank, "dump_timestamp_us": 10**15 + int(end)}
            record["coll_perf"]["coll_exec_time_us"] = round(end - now[rank])
            now[rank] = end
            if noise.random() < kept:
                lines.append(json.dumps(record, separators=(",", ":")))

    meet("Broadcast", list(range(8)), 0)
    for number in range(steps):
        for rank in range(8):
            now[rank] += step_us + extra_us(rank, number) + noise.uniform(0, 20)
        for group in TENSOR + DATA:
            meet("AllReduce", group, number)
    (folder / "job.log").write_text("\n".join(lines) + "\n")
    return folder


def stragglers(folder):
    table = rows("stragglers", folder)
    assert None not in pick(table, "straggler")
    return [row["rank"] for row in table if row["straggler"]]


@pytest.mark.parametrize("slow", [[], [2], [1, 6], [4, 5, 6, 7]])
def test_the_slow_ranks_are_named_and_not_those_that_they_delay(tmp_path, slow):
    assert stragglers(inspect(tmp_path, lambda rank, _: 300 * (rank in slow))) == slow


@pytest.mark.parametrize(("step_us", "named"), [(7_000, [2]), (13_000, [])])
def test_lateness_is_weighed_against_the_length_of_the_run(tmp_path, step_us, named):
    assert stragglers(inspect(tmp_path, lambda rank, _: 300 * (rank == 2), step_us)) == named


def test_a_rank_that_stalls_at_times_is_found_among_lost_records(tmp_path):
    job = inspect(tmp_path, lambda r, step: 2000 * (r == 5 and step % 4 == 0), steps=80, kept=0.95)
    assert stragglers(job) == [5]


def test_ranks_that_are_late_in_turn_are_not_named(tmp_path):
    assert (
        stragglers(inspect(tmp_path, lambda rank, step: 900 * (step % 8 == rank), steps=24)) == []
    )


def test_the_finding_has_its_evidence_and_no_price(tmp_path):
    found = tables("summary", inspect(tmp_path, lambda rank, _: 300 * (rank == 2)))
    assert pick(found["summary"], "kind", "rank", "cost_ns", "gain_ratio", "cause") == [
        ("slow-rank", 2, None, None, None)
    ]
    assert "last in 40 of 40" in found["summary"][0]["message"]
    assert pick(found["hosts"], "exclude") == [False]


def test_two_calls_judge_nobody(tmp_path):
    job = inspect(tmp_path, lambda rank, _: 300 * (rank == 2), steps=1)
    assert pick(rows("stragglers", job), "straggler") == [None] * 8
