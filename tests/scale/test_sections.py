"""Jobs with many calls: in tiles, in samples over --mpi, and matched on threads."""

import json
from functools import partial

import pytest
from harness import pick, result, rows, tables
from long_recordings import SEND_NS, START_NS, Phase, image, write
from sanitizers import large
from test_mpi_option import assert_as_alone, scatter

# 612,000 calls. In a third of the turns, rank 2 works 0.5 ms longer.
TURNS = 17_000
SOUND = Phase(TURNS, 1_000_000, message_ns=20_000)
SLOW = Phase(TURNS, 1_000_000, 10_000, [2], 1_500_000, message_ns=20_000)
PHASES = [SOUND, SLOW, SOUND]
TIME_NS = sum(phase.calls * phase.call_ns for phase in PHASES)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Its second host's clock is 3 s ahead, which is more than a tile's margin."""
    whole = tmp_path_factory.mktemp("ring") / "whole"
    whole.mkdir()

    def make(rank):
        start_ns = START_NS + rank // 2 * 3 * 10**9
        return image(rank, 4, PHASES, traced=3, ranks_a_host=2, start_ns=start_ns)

    return write(whole / "in", 4, make)


def test_tiles_count_and_match_each_call_once(ring):
    found = result("collectives", ring, "-j3")
    operations = {row["op"]: row for row in found["tables"]["operations"]}
    assert pick(operations.values(), "calls", "matched") == [(12 * TURNS, 12 * TURNS)] * 3
    # Rank 3 waits for rank 2's message, and ranks 0 and 1 in the all-reduce.
    assert operations["recv"]["wait_ns"] == pytest.approx(TURNS * (500_000 - SEND_NS), rel=0.01)
    assert operations["all_reduce"]["wait_ns"] == pytest.approx(2 * TURNS * 500_000, rel=0.01)
    late = next(row for row in found["tables"]["waits"] if row["state"] == "late sender")
    assert (late["late_rank"], late["late_rank_share"]) == (2, pytest.approx(1, abs=0.01))
    assert pick(found["tables"]["clocks"], "offset_ns") == [
        pytest.approx(seconds * 10**9, abs=30_000) for seconds in (0, 0, 3, 3)
    ]
    assert len(found["tables"]["instances"]) == 100
    assert not any("not matched" in note for note in found["notes"])


@large
def test_the_tiles_paths_add_up_to_the_job(ring):
    paths = tables("critical-path", ring)["paths"]
    assert sum(pick(paths, "path_ns")) == pytest.approx(TIME_NS - 1_000_000, abs=30_000)
    assert sum(pick(paths, "comm_ns")) == pytest.approx(3 * TURNS * 30_500, rel=0.02)


@large
def test_the_tiles_gains_add_up(ring):
    faster, hidden, _ = rows("predict", ring, "--faster", "rank:2=1.5", "--overlap", "comm")
    assert faster["before_ns"] - faster["after_ns"] == pytest.approx(TURNS * 500_000, rel=0.01)
    assert hidden["before_ns"] - hidden["after_ns"] == pytest.approx(3 * TURNS * 30_500, rel=0.02)


@pytest.mark.parametrize("command", ["summary", pytest.param("collectives", marks=large)])
def test_processes_share_the_sections(ring, command):
    nodes = scatter(ring.parent, 3)
    assert_as_alone("mpich", nodes, ring.parent, command, "in", "--format", "json", "-j1")


def test_the_tiles_of_a_breakdown_lose_no_nanosecond(tmp_path):
    phases = [Phase(330_000, 1_000_000), Phase(330_000, 1_000_000, 10_000, [0], 1_500_000)]
    (row,) = rows("breakdown", write(tmp_path, 1, partial(image, ranks=1, phases=phases, traced=2)))
    assert (row["compute_ns"], row["comm_ns"]) == (330_000 * 2_500_000 - 1_000_000, 6_600_000_000)


def test_threads_match_and_replay_as_one_does(tmp_path):
    """64 ranks in pairs. No call has a number, and rank 5 works 0.2 ms longer."""
    for rank in range(64):
        events = []
        for turn in range(400):
            now, work = 1000 * turn, 700 if rank == 5 else 500
            group, size = (f"pair{rank // 2}", 2) if turn % 2 else ("0", 64)
            facts = {
                "Collective name": "allreduce",
                "Process Group Name": group,
                "Group size": size,
            }
            kernel = {"ph": "X", "cat": "kernel", "pid": 0, "tid": 7}
            call = {"name": "ncclDevKernel_AllReduce", "ts": now + work, "dur": 1000 - work}
            events += [kernel | {"name": "gemm", "ts": now, "dur": work}]
            events += [kernel | call | {"args": facts}]
        trace = {"distributedInfo": {"rank": rank, "world_size": 64}, "traceEvents": events}
        (tmp_path / f"{rank}.json").write_text(json.dumps(trace))
    found = result("stragglers", tmp_path, "-j1")
    assert found == result("stragglers", tmp_path, "-j3")
    assert pick(found["tables"]["stragglers"], "rank", "arrived_last")[0] == (5, 400)
