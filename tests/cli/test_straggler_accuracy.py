"""Verdicts, gains and clocks on seeded simulated jobs. `pytest -s` prints the figures."""

import os
import random
import shutil
from dataclasses import replace

from harness import tables
from sanitizers import large
from simulator import FIRST_US, Job, Run

JOBS = int(os.environ.get("RANKSCOPE_SIMULATED_JOBS", "200"))
LAYOUTS = [(1, 1, 2), (1, 1, 4), (1, 1, 8), (2, 1, 2), (4, 1, 2), (2, 1, 4), (1, 2, 2), (1, 2, 4)]
LAYOUTS += [(1, 4, 2), (2, 2, 2), (2, 2, 3), (4, 2, 1)]


def seeded_job(seed):
    choose = random.Random(seed).choice
    tp, pp, dp = choose(LAYOUTS)
    return Job(
        tp,
        pp,
        dp,
        seed=seed,
        microbatches=pp if pp > 1 else 1,
        layers=2 if pp < 4 else 1,
        layer_us=choose([1000, 3000, 10000]),
        transfer_us=choose([50, 200, 500]),
        noise=0.02,
        jitter_us=5,
        offset_us=50_000,
        drift=20e-6,
        ranks_a_host=choose([0, 0, tp]),
        numbered=choose([True, False]),
    )


def clock_errors_us(run, clocks):
    """Of each rank, at the start and at the end of the run."""
    for clock in clocks:
        for time in FIRST_US, run.end_us:
            lowest, own = run.reading(0, time), run.reading(clock["rank"], time)
            found = clock["offset_ns"] / 1000 + clock["drift_ppm"] / 1e6 * (time - FIRST_US)
            yield abs(found - (own - lowest))


def analyse(run, folder):
    found = tables("stragglers", run.write(folder))
    shutil.rmtree(folder)
    blamed = {row["rank"] for row in found["stragglers"] if row["straggler"]}
    return found, blamed, max(clock_errors_us(run, found["clocks"]))


@large
def test_seeded_jobs(tmp_path):
    """Every other job has one rank that is 10% to 30% slower; half of those exactly 10%. A pipeline
    may hide that, and then it need not be named."""
    missed = wrongly = 0
    clock_errors, gain_errors = [], []
    for seed in range(JOBS):
        job = seeded_job(seed)
        culprit = seed // 2 % job.size
        slow = (
            {culprit: 1.1 + seed // 2 % 2 * random.Random(seed).uniform(0, 0.2)} if seed % 2 else {}
        )
        run = Run(replace(job, slow=slow))
        found, blamed, clock_error = analyse(run, tmp_path / "job")
        clock_errors.append(clock_error)
        wrongly += bool(blamed - set(slow) or (found["findings"] and not slow))
        assert found["whatif"][0]["replay_error"] < 0.01, seed
        if slow:
            true_gain = (run.end_us - Run(job).end_us) / (run.end_us - FIRST_US)
            missed += true_gain > 0.035 and culprit not in blamed
            gain_errors.append(abs(sum(row["gain_ratio"] for row in found["findings"]) - true_gain))
    print(
        f"\nmissed: {missed} of {JOBS // 2}; sound ranks blamed: in {wrongly} of {JOBS}; "
        f"worst clock error: {max(clock_errors):.1f} us; "
        f"worst error of a cost: {max(gain_errors):.1%} of the run"
    )
    assert missed == wrongly == 0
    assert max(clock_errors) < 10 and max(gain_errors) < 0.05
