"""Verdicts, causes and gains, and the summary's use of them."""

import json
import random
import shlex

import pytest
from harness import ROOT, pick, rows, run, tables
from rounds import gemm, pause, write_rounds
from simulator import Job, Run, simulate
from traces import annotation

MS = 1_000_000


def culprits(job, *options, columns=("rank", "cause", "pattern")):
    return pick([row for row in rows("stragglers", job, *options) if row["straggler"]], *columns)


def test_the_gain_is_what_the_simulator_gains(tmp_path):
    slow, sound = Run(Job(2, 2, 2, slow={5: 1.5})), Run(Job(2, 2, 2))
    found = tables("stragglers", slow.write(tmp_path))
    job = found["whatif"][0]
    assert job["replay_error"] < 1e-6 and job["steps"] == 20
    assert job["slowdown"] == pytest.approx(slow.step_us / sound.step_us, rel=0.01)
    assert found["findings"][0]["cost_ns"] == pytest.approx(
        1000 * (slow.end_us - sound.end_us), rel=0.02
    )
    parts = {(row["scope"], row["id"]): round(row["slowdown"], 2) for row in found["whatif"][1:]}
    slowdown = round(job["slowdown"], 2)
    assert parts == {
        ("stage", 0): 1,
        ("stage", 1): slowdown,
        ("replica", 0): slowdown,
        ("replica", 1): 1,
    }


def test_a_rank_that_only_passes_the_delay_on_is_cleared(tmp_path):
    table = {
        row["rank"]: row
        for row in rows("stragglers", simulate(tmp_path, tp=2, dp=3, slow={2: 1.5}))
    }
    assert [rank for rank, row in table.items() if row["straggler"]] == [2]
    # Rank 3 waits for rank 2 in their tensor group, and so comes last to its data group.
    assert table[3]["arrived_last"] >= 40 and table[3]["direct_wait_ns"] > 100 * MS
    assert table[3]["caused_wait_ns"] < MS and table[2]["caused_wait_ns"] > 1000 * MS
    assert {table[rank]["waits_for"] for rank in (0, 1, 3, 4, 5)} == {2}


def test_a_straggler_behind_a_slower_one_is_named_too(tmp_path):
    findings = rows("summary", simulate(tmp_path, dp=8, slow={1: 1.2, 6: 1.6}))
    assert pick(findings, "rank") == [6, 1]
    assert pick(findings, "cost_ns") == pytest.approx([20 * 10 * MS, 20 * 5 * MS], rel=0.01)
    assert findings[1]["gain_ratio"] == 0 and "with the others mended" in findings[1]["gain"]


def test_waiting_that_computation_hides_is_no_loss(tmp_path):
    """The first bucket waits for the slow rank too, but only the last one delays a step."""
    job = simulate(tmp_path, dp=2, steps=10, microbatches=1, layers=4, slow={1: 1.1})
    waited = rows("collectives", job)[0]["wait_ns"]
    caused = rows("stragglers", job)[0]["caused_wait_ns"]
    assert caused == pytest.approx(10 * 2.5 * MS, rel=0.01) and waited > 3 * caused


def every(period, name, victim=1):
    return lambda rank, step: rank == victim and step % period == period - 1 and (name, 20_000)


@pytest.mark.parametrize(
    ("fault", "cause", "pattern"),
    [
        ({"slow": {1: 1.3}}, "slower kernels", "constant"),
        ({"extra_kernels": {1: 1}}, "more work", "constant"),
        ({"stall": every(1, None)}, "host gap", "constant"),
        ({"stall": every(1, "enumerate(DataLoader)#_Iter.__next__")}, "data loader", "constant"),
        ({"stall": every(5, "gc.collect")}, "garbage collection", "periodic"),
        ({"stall": every(20, "save_checkpoint")}, "checkpoint", "once"),
        ({"stall": every(1, "CheckpointFunction")}, "host gap", "constant"),
        ({"slow_link": {1: 8}, "tp": 2}, "slow link", None),
    ],
)
def test_causes(tmp_path, fault, cause, pattern):
    assert culprits(simulate(tmp_path, noise=0.01, **fault)) == [(1, cause, pattern)]


def test_a_heavy_stage_is_one_finding(tmp_path):
    job = simulate(
        tmp_path, pp=3, dp=2, microbatches=6, steps=5, ranks_a_host=2, extra_kernels={2: 1, 3: 1}
    )
    assert culprits(job, columns=("rank", "stage", "cause")) == [
        (r, 1, "unbalanced stage") for r in (2, 3)
    ]
    assert sorted(pick(rows("summary", job), "kind")) == ["pipeline-bubble", "unbalanced-stage"]
    assert "--exclude" not in run("stragglers", job).stdout


def test_stalls_that_move_between_ranks(tmp_path):
    job = simulate(
        tmp_path, dp=8, ranks_a_host=2, stall=lambda rank, step: rank == step % 8 and ("gc", 15_000)
    )
    (finding,) = rows("summary", job)
    assert (finding["kind"], finding["rank"]) == ("moving-straggler", None)
    assert "garbage collection" in finding["message"]
    assert finding["cost_ns"] == pytest.approx(20 * 15 * MS, rel=0.05)
    assert "--exclude" not in run("stragglers", job).stdout


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("heavy", [None, 7])
def test_ranks_that_draw_long_batches_by_chance_are_not_named(tmp_path, seed, heavy):
    draw = random.Random(seed)
    tokens = [
        [round(1000 * draw.lognormvariate(0, 0.5)) + 4000 * (rank == heavy) for _ in range(3)]
        for rank in range(128)
    ]
    job = write_rounds(tmp_path, 128, 3, lambda r, step: [gemm(tokens[r][step], tokens[r][step])])
    findings = rows("summary", job)
    if heavy is None:
        longest = sum(map(max, zip(*tokens, strict=True)))
        assert pick(findings, "kind") == ["moving-straggler"]
        assert findings[0]["gain_ratio"] == pytest.approx(
            1 - sum(map(sum, tokens)) / 128 / longest, abs=0.01
        )
    else:
        assert heavy in pick(findings, "rank")


def test_a_stall_of_all_ranks_at_once_blames_none(tmp_path):
    assert (
        culprits(simulate(tmp_path, stall=lambda rank, step: step == 7 and ("checkpoint", 90_000)))
        == []
    )


def test_a_slow_group_without_a_single_culprit(tmp_path):
    job = simulate(tmp_path, tp=2, dp=4, ranks_a_host=2, slow_link={4: 9, 5: 9})
    assert culprits(job) == []
    (finding,) = tables("stragglers", job)["findings"]
    assert finding["kind"] == "slow-link" and "Ranks 4 and 5" in finding["message"]
    assert "host node2" in finding["message"]


def test_culprits_are_grouped_by_node_for_slurm(tmp_path):
    job = simulate(tmp_path, dp=12, steps=5, ranks_a_host=2, slow={2: 1.3, 3: 1.3, 9: 1.5})
    found = tables("stragglers", job)
    assert pick(found["hosts"], "host", "stragglers") == [
        ("node1.cluster", 2),
        ("node4.cluster", 1),
    ]
    assert [row["message"][:34] for row in found["findings"]] == [
        "Rank 9 (host node4.cluster, device",
        "Ranks 2 and 3 (host node1.cluster)",
    ]
    assert "--exclude=node1,node4\n" in run("stragglers", job).stdout


@pytest.mark.parametrize("marks_steps", [True, False])
def test_a_capture_that_began_late_neither_blames_nor_hides(tmp_path, marks_steps):
    options = {"marks_steps": marks_steps, "numbered": False, "noise": 0.02, "offset_us": 9000}
    assert culprits(simulate(tmp_path / "sound", begins_us={3: 90_000}, **options)) == []
    slow = simulate(tmp_path / "slow", begins_us={3: 90_000}, slow={3: 1.2}, **options)
    assert culprits(slow, columns=("rank",)) == [3]


def test_exposed_communication_by_kind_of_group(tmp_path):
    kinds = tables("stragglers", simulate(tmp_path, tp=2, dp=2, steps=10))["groups"]
    # The first of a step's two gradient buckets is hidden.
    assert pick(kinds, "kind", "calls", "total_ns", "exposed_ns") == [
        ("tensor", 80, 16 * MS, 16 * MS),
        ("data", 20, 4 * MS, 2 * MS),
    ]


@pytest.mark.parametrize("layout", ["tp=2,dp=3,pp=2", "tp=2,pp=2,dp=3", "tp=2,pp=2"])
def test_a_layout_names_groups_that_have_no_description(tmp_path, layout):
    job = simulate(tmp_path, tp=2, pp=2, dp=3, steps=3, described=False)
    found = tables("stragglers", job, "--layout", layout)
    assert sorted(pick(found["groups"], "kind")) == ["data", "pipeline", "tensor"]
    assert pick(found["stragglers"], "stage", "replica") == [
        (r // 6, r // 2 % 3) for r in range(12)
    ]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("tp=3", "has 3 ranks, but the job has 4"),
        ("zz=2", "takes tp, cp"),
        ("tp=0", "each size once"),
        ("tp", "each size once"),
    ],
)
def test_a_wrong_layout(tmp_path, layout, message):
    assert (
        message
        in run("stragglers", simulate(tmp_path, steps=1), "--layout", layout, status=2).stderr
    )


def test_time_that_a_log_leaves_out_is_held_against_no_rank(tmp_path):
    lines = ["rank,step,op,group,start_ms,duration_ms"]
    for step in range(6):
        for rank, work, joins in (0, 80, 80), (1, 20, 20), (2, 20, 79), (3, 20, 20):
            lines.append(f"{rank},{step},compute,,{100 * step},{work}")
            lines.append(f"{rank},{step},all_reduce,all,{100 * step + joins},{100 - joins}")
    (log := tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    assert culprits(log, columns=("rank",)) == [0]
    # The ideal gives each rank the mean of 35 ms, and the transfer its 20.
    assert tables("stragglers", log)["whatif"][0]["slowdown"] == pytest.approx(100 / 55)


def test_only_the_likeliest_ranks_are_replayed(tmp_path):
    table = rows("stragglers", simulate(tmp_path, dp=80, steps=3, microbatches=1, slow={77: 1.5}))
    assert table[0]["rank"] == 77 and sum(row["slowdown"] is not None for row in table) == 64
    assert {row["straggler"] for row in table[1:]} == {False}


def test_one_rank_cannot_be_judged(tmp_path):
    job = Run(Job(steps=2)).write(tmp_path, ranks=[1])
    assert pick(rows("stragglers", job), "straggler", "slowdown") == [(None, None)]
    assert "no two ranks" in run("stragglers", job, "--plot", tmp_path / "m.svg", status=1).stderr


def test_the_result_does_not_depend_on_threads(tmp_path):
    job = simulate(
        tmp_path, tp=2, pp=2, dp=2, noise=0.02, jitter_us=5, offset_us=9000, slow={3: 1.2}
    )
    for command in "stragglers", "collectives":
        assert len({run(command, job, "--format=json", "-j", n).stdout for n in (1, 2, 5)}) == 1


def test_the_heat_map(tmp_path):
    job = simulate(tmp_path / "job", pp=2, dp=2, steps=4, slow={2: 2})
    lines = run("stragglers", job, "--plot", tmp_path / "map.svg").stdout.splitlines()
    assert [line.split() for line in lines[-2:]] == [
        ["stage", "0", "25.0", "ms", "25.0", "ms"],
        ["stage", "1", "[50.0", "ms]", "25.0", "ms"],
    ]
    assert "<svg" in (tmp_path / "map.svg").read_text()


def test_a_sound_job(tmp_path):
    job = simulate(tmp_path, tp=2, dp=4, transfer_us=50, noise=0.02, jitter_us=5, offset_us=9000)
    assert "Nothing stands out." in run(job).stdout
    assert (
        "the summary has 0" in run("timeline", job, "--finding", 1, "-o", "t.json", status=2).stderr
    )


@pytest.mark.parametrize("marks_steps", [True, False])
def test_the_next_command_cuts_out_the_culprit(tmp_path, marks_steps):
    def stall(rank, step):
        return rank == 2 and ("get_batch", 60_000 if step == 11 else 9000)

    job = simulate(tmp_path / "job", stall=stall, offset_us=9000, marks_steps=marks_steps)
    _, *arguments = shlex.split(rows("summary", job)[0]["next"])
    run(*arguments[:-1], target := tmp_path / "cut.json")
    events = json.loads(target.read_text())["traceEvents"]
    titles = {e["args"]["name"].split()[1] for e in events if e["name"] == "process_name"}
    assert len(titles) == 2 and "2" in titles
    stalls = [round(e["dur"]) for e in events if e["name"] == "get_batch"]
    assert stalls == [60_000] if marks_steps else 60_000 in stalls


def test_the_recorded_example():
    assert culprits(ROOT / "examples/ddp/traces") == [(2, "data loader", "constant")]


def test_a_weights_gradient_has_more_work_in_the_same_grid(tmp_path):
    def deeds(rank, _):
        tokens = 150 if rank == 2 else 100
        return [
            gemm(20 * tokens, tokens, "input_gradient"),
            gemm(30 * tokens, 64, "weight_gradient"),
        ]

    job = write_rounds(tmp_path, 4, 4, deeds)
    assert pick(rows("summary", job), "ranks", "cause") == [("2", "more work")]
    assert "--exclude" not in run("stragglers", job).stdout


@pytest.mark.parametrize(("pause_us", "blamed"), [(3000, []), (8000, [(1, "host gap", "once")])])
def test_one_pause_without_a_name_must_be_long(tmp_path, pause_us, blamed):
    job = write_rounds(tmp_path, 4, 3, lambda *at: [pause(pause_us * (at == (1, 1))), gemm(10_000)])
    assert culprits(job) == blamed


def test_ranks_of_several_stages_that_each_stall_once(tmp_path):
    stalls = {(0, 1), (5, 2), (10, 3)}
    job = simulate(
        tmp_path, pp=3, dp=4, steps=5, stall=lambda *at: at in stalls and ("gc", 200_000)
    )
    assert pick(rows("summary", job), "kind", "cause")[0] == (
        "moving-straggler",
        "garbage collection",
    )


def test_no_host_is_excluded_if_all_have_slow_devices(tmp_path):
    job = simulate(tmp_path, dp=4, steps=4, ranks_a_host=2, slow={0: 1.4, 3: 1.4})
    assert pick(tables("stragglers", job)["hosts"], "stragglers", "exclude") == [(1, False)] * 2


def test_a_host_gap_is_placed_where_it_exceeds_the_peers(tmp_path):
    def within(name, us):
        return lambda start: annotation(name, start, us)

    def deeds(rank, _):
        return [
            within("prepare", 9000),
            gemm(1000),
            *[within("tokenize", 5000)] * (rank == 2),
            gemm(1000),
        ]

    findings = rows("summary", write_rounds(tmp_path, 4, 4, deeds))
    assert ("2", "tokenize") in pick(findings, "ranks", "where")


def test_ranks_that_take_turns_between_collectives(tmp_path):
    job = write_rounds(tmp_path, 4, 8, lambda rank, step: [gemm(9000 if rank == step % 4 else 10)])
    assert pick(rows("summary", job), "kind") == ["serialised"]
