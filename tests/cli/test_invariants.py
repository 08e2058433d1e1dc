"""What must change no verdict, and what all commands must agree on. The jobs are seeded."""

import json
import random

import pytest
from harness import ROOT, pick, rows, tables
from simulator import FIRST_US, Job, Run

SEEDS = range(12)


def seeded_run(seed):
    choose = random.Random(seed).choice
    tp, pp, dp = choose([(1, 1, 4), (2, 1, 4), (1, 2, 4), (2, 2, 2), (1, 4, 2)])
    culprit = choose(range(tp * pp * dp))
    fault = [
        {"slow": {culprit: 1.5}},
        {"extra_kernels": {culprit: 1}},
        {"stall": lambda rank, _: rank == culprit and ("gc.collect", 20_000)},
        {},
    ][seed % 4]
    options = {"noise": 0.01, "jitter_us": 2, "ranks_a_host": 2, "numbered": choose([True, False])}
    return Run(Job(tp, pp, dp, steps=5, microbatches=2 * pp, seed=seed, **options, **fault))


def verdicts(*paths):
    findings = rows("summary", *paths)
    return pick(findings, "kind", "ranks", "cause"), pick(findings, "gain_ratio")


@pytest.mark.parametrize("seed", SEEDS)
def test_shifting_a_hosts_clock(tmp_path, seed):
    run = seeded_run(seed)
    findings, gains = verdicts(run.write(tmp_path / "a"))
    host, offset_us = seed % (run.job.size // 2), random.Random(seed).uniform(-1, 1) * FIRST_US / 2
    run.clocks[2 * host] = run.clocks[2 * host + 1] = (offset_us, 0)
    assert verdicts(run.write(tmp_path / "b")) == (findings, pytest.approx(gains, abs=0.002))


@pytest.mark.parametrize("seed", SEEDS)
def test_renaming_and_reordering_files(tmp_path, seed):
    folder, draw = seeded_run(seed).write(tmp_path), random.Random(seed)
    before = verdicts(folder)
    paths = [path.rename(folder / f"t{draw.random()}.json") for path in sorted(folder.iterdir())]
    draw.shuffle(paths)
    assert verdicts(*paths) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_adding_events_without_length(tmp_path, seed):
    folder, draw = seeded_run(seed).write(tmp_path), random.Random(seed)
    before = verdicts(folder)
    for path in sorted(folder.iterdir()):
        trace = json.loads(path.read_text())
        work = [event for event in trace["traceEvents"] if event["name"].startswith("gemm")]
        for event in draw.sample(work, 5):
            inside = {"ts": event["ts"] + draw.random() * event["dur"], "dur": 0}
            trace["traceEvents"].append(
                event | inside | {"name": draw.choice(["k", event["name"]])}
            )
        path.write_text(json.dumps(trace))
    assert verdicts(folder) == before


def test_a_row_without_length_in_a_log(tmp_path):
    log = ROOT / "tests/fuzz/seeds/oplog/slow-rank.csv"
    header, *lines = [line.split(",") for line in log.read_text().splitlines()]
    start, length = (
        next(i for i, n in enumerate(header) if n.startswith(w)) for w in ("start", "dur")
    )
    for line in [line for line in lines if line[header.index("op")] == "F"][::3]:
        lines.append(list(line))
        lines[-1][start], lines[-1][length] = str(float(line[start]) + float(line[length]) / 2), "0"
    (tmp_path / "log.csv").write_text("\n".join(map(",".join, [header, *lines])) + "\n")
    assert verdicts(tmp_path) == verdicts(log)


def assert_commands_agree(folder):
    summary, stragglers = tables("summary", folder), tables("stragglers", folder)
    (job,) = summary["job"]
    assert sum(pick(summary["ledger"], "time_ns")) == job["time_ns"]
    assert sum(pick(rows("critical-path", folder), "total_ns")) == job["time_ns"]
    assert rows("predict", folder)[0]["before_ns"] == job["time_ns"]
    assert stragglers["whatif"][0]["real_ns"] == job["time_ns"]
    assert rows("diff", folder, folder)[0]["a_ns"] == pytest.approx(job["step_ns"], abs=1)
    assert tables("collectives", folder)["clocks"] == stragglers["clocks"]


@pytest.mark.parametrize("seed", SEEDS)
def test_all_commands_agree_on_a_simulated_job(tmp_path, seed):
    run = seeded_run(seed)
    run.clocks[0] = run.clocks[1] = (7000, 0)
    assert_commands_agree(run.write(tmp_path))


@pytest.mark.parametrize("job", ["examples/ddp", "tests/truth/jobs/torch-1f1b-heavy-stage"])
def test_all_commands_agree_on_a_recorded_job(job):
    assert_commands_agree(ROOT / job / "traces")
