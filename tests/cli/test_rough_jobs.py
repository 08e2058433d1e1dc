"""Verdicts on jobs as they really come: full queues, sizes that waver, and parts not traced."""

import random

import pytest
from harness import pick, rows, tables
from launch_traces import call
from rounds import gemm, pause, write_rounds
from simulator import simulate
from traces import SEND_RECV, annotation, kernel, step, write


def queued_kernels(count, depth, first_us=10):
    """Kernels of 1 ms. A launch returns when the kernel that many before it has ended."""
    events, now = [], 1
    for number in range(count):
        end = max(now + 4, first_us + 1000 * (number - depth + 1) + 2 if number >= depth else 0)
        events += [
            call("cudaLaunchKernel", now, end - now, number + 1),
            kernel("gemm", first_us + 1000 * number, 1000, correlation=number + 1),
        ]
        now = end + 2
    return [*events, step(1, 1, now)]


@pytest.mark.parametrize("depth", [16, 64, 300])
def test_a_launch_that_waits_in_a_full_queue_is_not_the_hosts_time(tmp_path, depth):
    path = write(tmp_path / "t.json", queued_kernels(1000, depth))
    (row, *_) = rows("predict", path, "--faster", "kernel:gemm=2")
    assert row["gain_ratio"] == pytest.approx(0.5, abs=0.01)


def test_a_step_begins_after_earlier_work_that_the_trace_lacks(tmp_path):
    found = tables("summary", write(tmp_path / "t.json", queued_kernels(50, 300, first_us=30_000)))
    assert found["summary"] == [] and found["job"][0]["time_ns"] == 50 * 10**6


def routed(seed, slowness):
    """Experts whose tokens waver by a percent."""
    draw = random.Random(seed)

    def deeds(rank, number):
        tokens = [round(draw.gauss(5000, 50)) for _ in range(4)]
        return [gemm(count * slowness(rank, number), count) for count in tokens]

    return deeds


@pytest.mark.parametrize("seed", range(3))
def test_wavering_sizes_hide_neither_a_slow_host_nor_a_slow_step(tmp_path, seed):
    job = write_rounds(tmp_path, 16, 5, routed(seed, lambda rank, _: 1.5 if rank >= 8 else 1))
    (finding,) = rows("summary", job)
    assert pick([finding], "ranks", "cause") == [("8-15", "slower kernels")]
    assert finding["gain_ratio"] == pytest.approx(1 / 3, abs=0.01)

    job = write_rounds(tmp_path, 16, 5, routed(seed, lambda _, number: 2 if number == 3 else 1))
    (finding,) = rows("summary", job)
    assert (finding["kind"], finding["gain_ratio"]) == ("slow-step", pytest.approx(1 / 6, abs=0.01))


def test_a_hot_expert_does_not_make_other_groups_heavy(tmp_path):
    tokens = [17_000] + [9000] * 7 + [10_000 + 10 * rank for rank in range(8)]
    job = write_rounds(tmp_path, 16, 4, lambda rank, _: [gemm(tokens[rank], tokens[rank])])
    assert pick(rows("summary", job), "ranks", "cause") == [("0", "more work")]


def test_a_device_without_work_is_one_loss(tmp_path):
    job = write_rounds(
        tmp_path, 4, 4, lambda rank, n: [gemm(10_000)] if rank else [gemm(10, 2)] * (n == 0)
    )
    assert pick(rows("summary", job), "ranks", "gain_ratio") == [
        ("1-3", pytest.approx(0.25, abs=0.01))
    ]


@pytest.mark.parametrize(("loading_us", "causes"), [(2000, 1), (20_000, 2)])
def test_a_slow_host_is_slow_in_its_loader_too(tmp_path, loading_us, causes):
    def deeds(rank, _):
        loading = loading_us if rank == 2 else 200
        return [
            lambda start: annotation("enumerate(DataLoader)#_Iter.__next__", start, loading),
            pause(10_000 if rank == 2 else 1000),
            gemm(10_000),
        ]

    found = [row for row in rows("summary", write_rounds(tmp_path, 4, 4, deeds)) if row["ranks"]]
    assert len(found) == causes
    assert sum(pick(found, "cost_ns")) == pytest.approx(4000 * (loading_us + 8800), rel=0.03)


def test_stalls_that_move_through_small_stages_are_one_finding(tmp_path):
    struck = [2, 0, 3, 2, 5, 7]
    job = simulate(
        tmp_path, pp=4, dp=2, steps=6, stall=lambda r, n: struck[n % 6] == r and ("gc", 200_000)
    )
    found = [row for row in rows("summary", job) if row["cause"] == "garbage collection"]
    assert pick(found, "kind") == ["moving-straggler"]


def test_a_culprit_gains_although_others_wait_for_it_through_absent_ranks(tmp_path):
    """Each of four traced ranks meets an absent partner, and two of them meet each other."""
    for rank, work in {0: 10_000, 1: 15_000, 4: 10_000, 5: 10_000}.items():
        events = []
        for number in range(4):
            start = 1 + 15_200 * number
            args = {"Collective name": "recv", "Src Rank": rank + 2, "Process Group Name": "0"}
            pair = {"Collective name": "allreduce", "Process Group Name": f"pair{rank // 2}"}
            events += [
                step(number, start, 15_200),
                gemm(work)(start),
                kernel(SEND_RECV, start + work, 15_100 - work, stream=20, args=args),
                kernel("ncclDevKernel_AllReduce", start + 15_100, 100, stream=24, args=pair),
            ]
        write(tmp_path / f"{rank}.json", events, rank=rank, world=8)
    first, *_ = rows("summary", tmp_path)
    assert (first["rank"], first["gain_ratio"]) == (1, pytest.approx(5 / 15.2, abs=0.02))


def test_the_kernel_that_holds_a_ranks_extra_work_is_named(tmp_path):
    def deeds(rank, _):
        return [gemm(10_000), gemm(3000, name="norm")] + [gemm(9000, name="sort")] * (rank == 1)

    found = rows("summary", write_rounds(tmp_path, 4, 4, deeds))
    assert pick(found, "ranks", "cause", "where") == [("1", "more work", "sort")]


@pytest.mark.parametrize(("slowness", "ranks"), [(1.3, []), (2, ["5"])])
def test_one_somewhat_slow_step_does_not_blame_a_device(tmp_path, slowness, ranks):
    job = write_rounds(tmp_path, 8, 3, lambda r, n: [gemm(10_000 * slowness ** ((r, n) == (5, 1)))])
    assert [row["ranks"] for row in rows("summary", job) if row["ranks"]] == ranks


def test_faster_kernels_gain_nothing_where_the_host_sets_the_pace(tmp_path):
    """Every 10 ms the host launches 8 ms of work, which still runs as the next step begins."""
    events = [kernel("gemm", 1, 7000)]
    for number in range(2):
        start = 1 + 10_000 * number
        events += [
            step(number, start, 10_000),
            call("cudaLaunchKernel", start + 8995, 4, number + 1),
            kernel("gemm", start + 9000, 8000, correlation=number + 1),
        ]
    (row, *_) = rows("predict", write(tmp_path / "t.json", events), "--faster", "kernel:gemm=2")
    assert (row["before_ns"], row["after_ns"]) == pytest.approx([20 * 10**6] * 2, rel=0.001)


def test_slow_steps_are_told_by_what_takes_most_of_their_time(tmp_path):
    """Three steps work 3 ms longer, and one stands still for 5 ms."""

    def deeds(_, number):
        return [pause(5000 * (number == 9)), gemm(13_000 if number in (2, 4, 6) else 10_000)]

    (finding,) = rows("summary", write_rounds(tmp_path, 2, 12, deeds))
    assert "4 steps are slow. The work itself takes longer" in finding["message"]
