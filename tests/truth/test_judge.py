"""The judge itself: its recordings, its simulator, and what it counts as right."""

from dataclasses import replace
from pathlib import Path

import pytest
from harness import pick, result

from bench.truth.cases import Case
from bench.truth.judge import Score, blames_falsely, judge_faults
from bench.truth.truth import Planted, Truth

JOBS = sorted(path.parent for path in (Path(__file__).parent / "jobs").glob("*/truth.json"))


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_recording_lasts_as_long_as_its_job_said(job):
    truth, found = Truth.load(job), result("breakdown", job / "traces")
    spans = found["tables"]["breakdown"]
    assert not found["warnings"]
    assert pick(spans, "rank") == truth.traced
    assert min(pick(spans, "span_ns")) == pytest.approx(truth.time_ns, rel=0.1)


def test_a_simulated_job_is_the_same_every_time(tmp_path):
    for name in "ab":
        Case("same", "ddp", ("slow-device",)).build(tmp_path / name)
    truth = Truth.load(tmp_path / "a")
    assert truth == Truth.load(tmp_path / "b")
    assert 0.03 < truth.planted[0].gain < 0.9


SLOW = Planted("slow-device", "ranks", [2], ["slow-rank"], ["slower kernels"], gain=0.3, cost=0.3)
TRUTH = Truth("DDP", [0, 1, 2, 3], 1000, [SLOW], overhead=0.1)
RIGHT = {"kind": "slow-rank", "ranks": "2", "cause": "slower kernels", "gain_ratio": 0.27}


@pytest.mark.parametrize(
    "findings, missed",
    [
        ([RIGHT], []),
        ([RIGHT | {"ranks": "1-2"}], ["culprit"]),
        ([RIGHT | {"cause": "more work"}], ["cause"]),
        ([RIGHT | {"gain_ratio": 0.24}], ["gain"]),
        ([{"kind": "exposed-comm"}, RIGHT], ["order"]),
        ([], ["culprit", "cause", "order", "gain"]),
    ],
)
def test_each_kind_of_miss_is_counted(findings, missed):
    score = Score()
    judge_faults(score, TRUTH, findings, 1000)
    assert [mark.measure for mark in score.marks if not mark.met] == missed


def test_false_blame():
    assert not blames_falsely(RIGHT, TRUTH)
    assert blames_falsely(RIGHT | {"ranks": "1-2"}, TRUTH)
    assert blames_falsely(RIGHT, replace(TRUTH, planted=[]))
    assert not blames_falsely({"kind": "exposed-comm"}, replace(TRUTH, planted=[]))
