"""Stragglers and clocks where traces leave things out or mislead, and among several slow ranks."""

import json

import pytest
from harness import pick, rows, tables
from simulator import Job, Run, simulate

US, MS = 1000, 1_000_000


def rewrite(folder, change):
    for path in folder.glob("*.json"):
        trace = json.loads(path.read_text())
        change(trace, int(path.stem))
        path.write_text(json.dumps(trace))
    return folder


def drop_arguments(trace, _rank):
    for event in trace["traceEvents"]:
        if event["cat"] == "kernel":
            event["args"] = {"device": 0, "stream": event["tid"], "grid": event["args"]["grid"]}


def blamed(found):
    return [row["rank"] for row in found["stragglers"] if row["straggler"]]


def true_offsets_ns(job):
    return [(offset - job.clocks[0][0]) * US for offset, _ in job.clocks]


def test_ranks_of_one_host_may_have_clocks_of_their_own(tmp_path):
    """Rank 0 is alone on its host, so no two ranks of a host are compared directly."""
    job = Run(Job(dp=5, steps=8, offset_us=50_000, jitter_us=2))
    rewrite(job.write(tmp_path), lambda trace, rank: trace.update(host_name=f"n{min(rank, 1)}"))
    offsets = pick(tables("collectives", tmp_path)["clocks"], "offset_ns")
    assert offsets == pytest.approx(true_offsets_ns(job), abs=10 * US)


def test_several_slow_ranks_do_not_excuse_each_other(tmp_path):
    slow = {rank: 1 + 0.12 * rank for rank in range(7)}
    found = tables("stragglers", simulate(tmp_path, dp=7, steps=8, noise=0.01, slow=slow))
    assert {3, 4, 5, 6} <= set(blamed(found)) and 0 not in blamed(found)
    assert set(pick(found["findings"], "kind")) == {"slow-rank"}


def test_small_stalls_elsewhere_do_not_hide_a_large_one(tmp_path):
    stalls = {(1, 3): 12_000, (2, 7): 12_000, (5, 11): 900_000}
    job = simulate(
        tmp_path, dp=8, stall=lambda *at: at in stalls and ("save_checkpoint", stalls[at])
    )
    assert pick(rows("summary", job), "kind", "rank")[0] == ("slow-rank", 5)


def add_launches(trace, _rank):
    """The host runs ahead: it launches each bucket after the backward kernel that fills it."""
    kernels = [event for event in trace["traceEvents"] if event["cat"] == "kernel"]
    work = [event for event in kernels if not event["name"].startswith("nccl")]
    buckets = iter(event for event in kernels if event["name"].startswith("nccl"))
    order = []
    for event in work:
        order += [event, next(buckets)] if event["name"] == "gemm_backward" else [event]
    for number, event in enumerate(order):
        event["args"]["correlation"] = number
        launch = {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 5, "tid": 5}
        trace["traceEvents"].append(
            {**launch, "ts": 999_990 + number / 10, "dur": 0.05, "args": {"correlation": number}}
        )


@pytest.mark.parametrize("has_launches", [True, False])
def test_a_queued_bucket_still_needs_its_gradients(tmp_path, has_launches):
    """Rank 1's last bucket always begins when its stream is free, as rank 4 holds the first up."""
    options = {"dp": 6, "steps": 6, "microbatches": 1, "marks_steps": not has_launches}
    job = simulate(tmp_path, slow={1: 1.15, 4: 3}, **options)
    if has_launches:
        rewrite(job, add_launches)
    alone, sound = Run(Job(slow={1: 1.15}, **options)), Run(Job(**options))
    slowdowns = dict(pick(rows("stragglers", job), "rank", "slowdown"))
    assert slowdowns[1] == pytest.approx(alone.step_us / sound.step_us, abs=0.02)


def test_streams_tell_apart_groups_that_have_no_name(tmp_path):
    options = {"tp": 2, "dp": 2, "steps": 8, "noise": 0.02}
    slow, sound = Run(Job(slow={1: 1.3}, **options)), Run(Job(**options))
    found = tables("stragglers", rewrite(slow.write(tmp_path), drop_arguments))
    assert blamed(found) == [1]
    assert found["whatif"][0]["slowdown"] == pytest.approx(slow.step_us / sound.step_us, abs=0.04)


def test_stages_with_like_calls_are_not_taken_for_one_group(tmp_path):
    job = simulate(tmp_path, pp=3, dp=2, steps=10, noise=0.02, jitter_us=2)
    found = tables("stragglers", rewrite(job, drop_arguments))
    assert pick(found["clocks"], "offset_ns") == [0, 0, None, None, None, None]
    assert pick(found["findings"], "kind") == ["cannot-tell"]
    assert "give its stages with --layout" in found["findings"][0]["advice"]


def test_a_pipelines_kernels_that_name_no_peer_are_matched(tmp_path):
    options = {"pp": 3, "dp": 2, "steps": 8, "microbatches": 4, "noise": 0.02, "offset_us": 9000}
    slow, sound = Run(Job(slow={3: 1.4}, **options)), Run(Job(**options))
    job = rewrite(slow.write(tmp_path), drop_arguments)
    found = tables("stragglers", job, "--layout", "dp=2,pp=3")
    assert blamed(found) == [3]
    assert found["whatif"][0]["slowdown"] == pytest.approx(slow.step_us / sound.step_us, abs=0.03)
    assert pick(found["clocks"], "offset_ns") == pytest.approx(true_offsets_ns(slow), abs=10 * US)
    assert found["findings"][0]["shown_peer"] == 2  # its partner, so that their clocks are tied


def test_the_same_work_convicts_a_rank_although_its_calls_are_not_matched(tmp_path):
    job = simulate(tmp_path, pp=3, dp=2, steps=6, noise=0.02, slow={4: 1.3, 5: 1.3})
    found = tables("stragglers", rewrite(job, drop_arguments))
    assert pick(found["findings"], "kind", "ranks") == [("slow-rank", "4-5"), ("cannot-tell", None)]


def test_balancing_a_stage_loads_the_others(tmp_path):
    options = {"pp": 3, "dp": 2, "steps": 4, "microbatches": 6, "sized": False}
    uneven = Run(Job(slow={4: 1.6, 5: 1.6}, **options))
    even = Run(Job(slow=dict.fromkeys(range(6), 1.2), **options))
    gains = dict(pick(rows("summary", uneven.write(tmp_path)), "kind", "gain_ratio"))
    assert gains["unbalanced-stage"] == pytest.approx(1 - even.step_us / uneven.step_us, abs=0.02)


def test_clock_offsets_add_nothing_to_a_bubble(tmp_path):
    options = {"pp": 2, "dp": 2, "steps": 4, "microbatches": 8, "seed": 3}
    shifted = rows("summary", simulate(tmp_path / "a", offset_us=200_000, **options))
    true = rows("summary", simulate(tmp_path / "b", **options))
    assert pick(shifted, "kind") == pick(true, "kind") == ["pipeline-bubble"]
    assert shifted[0]["cost_ns"] == pytest.approx(true[0]["cost_ns"], abs=US)


def test_a_stall_of_all_ranks_is_named(tmp_path):
    job = simulate(tmp_path, steps=10, stall=lambda _, step: step == 4 and ("gc.collect", 80_000))
    (finding,) = rows("summary", job)
    assert finding["kind"] == "shared-stall" and "garbage collection" in finding["message"]
    assert finding["cost_ns"] == pytest.approx(80 * MS, rel=0.01)


def test_a_logs_collectives_without_groups_tie_no_wrong_clocks(tmp_path):
    """Each stage reduces among its own two ranks, the second stage sooner and ever less so."""
    lines = ["rank,stage,replica,step,op,start_us,duration_us"]
    for step in range(12):
        for rank in range(4):
            stage, start = rank // 2, 100_000 * step
            reduces = start + (30_000 + 700 * (step % 3) if stage == 0 else 22_000)
            place = f"{rank},{stage},{rank % 2},{step}"
            lines += [
                f"{place},F,{start + 10_200 * stage},10000",
                f"{place},{'recv_F' if stage else 'send_F'},{start + 10_000},200",
                f"{place},all_reduce,{reduces},2000",
            ]
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    assert set(pick(tables("collectives", tmp_path)["clocks"], "offset_ns")) <= {0, None}


def test_an_offset_of_one_step_on_one_host_shifts_no_calls(tmp_path):
    job = Run(Job(dp=2, microbatches=1, noise=0.0005, jitter_us=5, numbered=False))
    job.clocks[1] = (job.step_us, 0)
    rewrite(job.write(tmp_path), lambda trace, _: trace.update(host_name="one"))
    offsets = pick(tables("collectives", tmp_path)["clocks"], "offset_ns")
    assert offsets == pytest.approx(true_offsets_ns(job), abs=10 * US)


def test_a_rank_without_kernels_does_not_shorten_the_step(tmp_path):
    def drop_work(trace, rank):
        trace["traceEvents"] = [
            event
            for event in trace["traceEvents"]
            if rank == 0 or event["cat"] != "kernel" or "nccl" in event["name"]
        ]

    job = Run(Job(dp=2, steps=1))
    rewrite(job.write(tmp_path), drop_work)
    assert tables("stragglers", tmp_path)["whatif"][0]["real_ns"] == 1000 * job.step_us


def test_slow_transfers_are_told_from_slow_work(tmp_path):
    slow, sound = Run(Job(tp=2, dp=4, slow_link={4: 9, 5: 9})), Run(Job(tp=2, dp=4))
    first = rows("summary", slow.write(tmp_path))[0]
    assert (first["kind"], first["ranks"]) == ("slow-link", "4-5")
    assert first["gain_ratio"] == pytest.approx(1 - sound.step_us / slow.step_us, abs=0.05)
