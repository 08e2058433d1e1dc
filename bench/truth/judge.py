"""Holds what the program says of a job against its truth."""

import json
import math
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .truth import Planted, Truth, parse_ranks, rank_list

Row = dict[str, Any]

# `summary` shows what costs 3%. A fault must be found only if it is clear of that.
CLEAR_COST = 0.045
GAIN_TOLERANCE = 0.05
CLOSE, FAR = 0.03, 0.06  # errors of a prediction
# Two losses that are this close may come in either order.
TIE = 0.03
# Noise that costs this much may itself be reported as a moving straggler or a slow step.
TELLING_NOISE = 0.02

NAMES_RANKS = ("slow-rank", "slow-link", "unbalanced-stage")
CLAIMS_A_FAULT = (*NAMES_RANKS, "moving-straggler", "slow-step", "shared-stall", "serialised")


class Mark(NamedTuple):
    subject: str  # the fault or the change
    measure: str
    met: bool
    miss: str  # what was expected, and what was said


@dataclass
class Score:
    marks: list[Mark] = field(default_factory=list)
    errors: list[tuple[str, float]] = field(default_factory=list)  # of gains, by subject

    def mark(self, subject: str, measure: str, met: object, miss: str) -> None:
        self.marks.append(Mark(subject, measure, bool(met), miss))


class Refused(Exception):
    pass


def ask(program: Path, *arguments: str | Path) -> dict[str, list[Row]]:
    command = [program, *arguments, "--format", "json", "-j", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Refused(f"status {done.returncode}: {' '.join(done.stderr.split())[-200:]}")
    tables: dict[str, list[Row]] = json.loads(done.stdout)["tables"]
    return tables


def named(finding: Row) -> set[int]:
    return parse_ranks(finding["ranks"]) if finding.get("ranks") else set()


def percent(ratio: float | None) -> str:
    return "no gain" if ratio is None else f"{ratio:.1%}"


def said(findings: list[Row]) -> str:
    def one(row: Row) -> str:
        words = row["kind"], row.get("ranks"), row.get("cause"), percent(row.get("gain_ratio"))
        return " ".join(word for word in words if word)

    return f"[{'; '.join(map(one, findings[:4]))}]" if findings else "nothing"


def expected(planted: Planted) -> str:
    ranks = rank_list(planted.ranks) if planted.culprit in ("ranks", "link") else ""
    words = planted.kinds[0], ranks, *planted.causes[:1], percent(planted.gain)
    return f"[{' '.join(word for word in words if word)}]"


def has_culprit(finding: Row, planted: Planted, truth: Truth) -> bool:
    ranks, culprits = named(finding), set(planted.ranks)
    if planted.culprit == "ranks":
        return ranks == culprits
    if planted.culprit == "link":
        return culprits <= ranks <= set(planted.suspects)
    if planted.culprit == "moving":
        return finding["kind"] == "moving-straggler" and ranks <= culprits
    whole_job = not ranks or ranks == set(truth.traced)
    about_it = finding["kind"] in planted.kinds or finding.get("cause") in planted.causes
    return about_it and (whole_job or planted.culprit == "untraced")


def has_cause(finding: Row, planted: Planted) -> bool:
    right_cause = not planted.causes or finding.get("cause") in planted.causes
    return right_cause and finding["kind"] in planted.kinds


def finding_for(planted: Planted, findings: list[Row], truth: Truth) -> Row | None:
    def likeness(finding: Row) -> int:
        touches = not named(finding) or bool(named(finding) & set(planted.ranks))
        right_cause = touches and has_cause(finding, planted)
        return 2 * right_cause + has_culprit(finding, planted, truth)

    best = max(findings, key=likeness, default=None)
    return best if best and likeness(best) else None


def blames_falsely(finding: Row, truth: Truth) -> bool:
    """It names a sound rank, or claims a kind of fault that the job does not have."""
    kind, ranks = finding["kind"], named(finding)
    if kind.startswith("hang"):
        return True
    if kind not in CLAIMS_A_FAULT:
        return False
    if kind in NAMES_RANKS:
        guilty: set[int] = set()
        for planted in truth.planted:
            # Where a fault strikes every rank, no single one is to blame.
            if planted.ranks != truth.traced:
                guilty.update(planted.ranks, planted.suspects)
        return not ranks <= guilty or not guilty
    explained = any(
        kind in planted.kinds or finding.get("cause") in planted.causes for planted in truth.planted
    )
    noisy = truth.noise >= TELLING_NOISE and kind in ("moving-straggler", "slow-step")
    return not explained and not noisy


def comes_first(costliest: Row, findings: list[Row], found: list[Row | None], truth: Truth) -> bool:
    """Ahead of it may stand a fault that costs as much, or a general loss that can be as large."""
    gain = truth.planted[0].gain
    for finding in findings[: findings.index(costliest)]:
        if finding in found:
            rival = truth.planted[found.index(finding)].gain
        else:
            rival = truth.noise if finding["kind"] in CLAIMS_A_FAULT else truth.overhead
        if rival < gain - TIE - truth.planted[0].spread:
            return False
    return True


def judge_faults(score: Score, truth: Truth, findings: list[Row], job_ns: int | None) -> None:
    found = [finding_for(planted, findings, truth) for planted in truth.planted]
    for planted, finding in zip(truth.planted, found, strict=True):
        if planted.cost < CLEAR_COST + planted.spread:
            continue
        subject, tolerance = truth.subject, GAIN_TOLERANCE + planted.spread
        miss = f"expected {expected(planted)}, said {said(findings)}"
        score.mark(subject, "culprit", finding and has_culprit(finding, planted, truth), miss)
        if planted.culprit == "untraced":
            continue
        score.mark(subject, "cause", finding and has_cause(finding, planted), miss)
        if planted is truth.planted[0]:
            first = finding and comes_first(finding, findings, found, truth)
            score.mark(subject, "order", first, miss)
        if not finding or finding.get("gain_ratio") is None or not job_ns:
            score.mark(subject, "gain", False, miss)
            continue
        error = abs(finding["gain_ratio"] - planted.gain)
        score.errors.append((subject, error))
        score.mark(subject, "gain", error <= tolerance, miss)
        # The second fault's cost depends on which was mended first, so ties are not judged.
        if truth.planted[0].gain - planted.gain > TIE + planted.spread:
            cost = finding["cost_ns"] / job_ns
            miss = f"expected {planted.name} to cost {planted.cost:.1%}, said {cost:.1%}"
            score.mark(subject, "second cost", abs(cost - planted.cost) <= tolerance, miss)


def judge_summary(program: Path, folder: Path) -> Score:
    truth, score = Truth.load(folder), Score()
    tables = ask(program, "summary", folder / "traces")
    job_ns = tables["job"][0]["time_ns"] if tables.get("job") else None
    judge_faults(score, truth, tables["summary"], job_ns)

    planted = "planted " + (" ".join(map(expected, truth.planted)) or "nothing")
    wrong = [finding for finding in tables["summary"] if blames_falsely(finding, truth)]
    score.mark(truth.subject, "no false blame", not wrong, f"{planted}, said {said(wrong)}")
    hosts = ask(program, "stragglers", folder / "traces").get("hosts", [])
    bad_hosts = {host for one in truth.planted for host in one.bad_hosts}
    sound = sorted({row["host"] for row in hosts if row["exclude"]} - bad_hosts)
    score.mark(truth.subject, "no sound host excluded", not sound, f"{planted}, excluded {sound}")
    return score


def judge_predictions(program: Path, folder: Path) -> Score:
    score = Score()
    for rerun in Truth.load(folder).reruns:
        try:
            row = ask(program, "predict", folder / "traces", *rerun.arguments)["predict"][-1]
            gain, answer = row["gain_ratio"], percent(row["gain_ratio"])
        except Refused as refusal:
            gain, answer = None, str(refusal)
        miss = f"{shlex.join(rerun.arguments)}: expected {rerun.gain:.1%}, said {answer}"
        if rerun.bound:
            holds = gain is not None and gain >= rerun.gain - CLOSE
            score.mark(rerun.name, "bound holds", holds, miss)
            continue
        error = math.inf if gain is None else abs(gain - rerun.gain)
        if gain is not None:
            score.errors.append((rerun.name, error))
        score.mark(rerun.name, "within 3 points", error <= CLOSE + rerun.spread, miss)
        score.mark(rerun.name, "within 6 points", error <= FAR + rerun.spread, miss)
    return score
