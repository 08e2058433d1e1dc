"""Verdicts and predictions on recordings of real jobs, against the times of their reruns."""

from pathlib import Path

import pytest
from harness import PROGRAM

from bench.truth.judge import judge_predictions, judge_summary
from bench.truth.truth import Truth

JOBS = sorted(path.parent for path in (Path(__file__).parent / "jobs").glob("*/truth.json"))


def jobs_for(command):
    chosen = [job for job in JOBS if Truth.load(job).judges(command)]
    return pytest.mark.parametrize("job", chosen, ids=lambda job: job.name)


def misses(score):
    assert score.marks
    return [(mark.measure, mark.miss) for mark in score.marks if not mark.met]


@jobs_for("summary")
def test_the_first_screen(job):
    assert misses(judge_summary(PROGRAM, job)) == []


@jobs_for("predict")
def test_no_prediction_is_far_off(job):
    assert {measure for measure, _ in misses(judge_predictions(PROGRAM, job))} <= {
        "within 3 points"
    }
