"""Scores `summary` or `predict` on jobs whose truth is known from running them again.

python -m bench.truth.scorecard summary build/rankscope --jobs 200 --seed 7 --keep jobs/
python -m bench.truth.scorecard predict build/rankscope --recorded real-jobs/
"""

import argparse
import gc
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from .cases import Case, cases
from .changes import ChangedCase, changed_cases
from .judge import Mark, Refused, Score, judge_predictions, judge_summary
from .truth import Truth

DRAWN: dict[str, Callable[[int], Iterable[Case | ChangedCase]]] = {
    "summary": cases,
    "predict": changed_cases,
}
DEFAULT_JOBS = {"summary": 72, "predict": 30}
# A filter that none of so many drawn names passes is taken to be a mistake.
MOST_NAMES = 100_000


@dataclass(frozen=True)
class Task:
    command: str
    program: Path
    folder: Path
    case: Case | ChangedCase | None = None
    keep: bool = True

    def run(self) -> tuple[str, Score]:
        if self.case and not (self.folder / "truth.json").exists():
            gc.disable()  # Collecting while a run's objects pile up takes a third of the time.
            self.case.build(self.folder)
            gc.enable()
        title = f"{self.folder if self.keep else self.folder.name}"
        title += f" ({Truth.load(self.folder).description})"
        judge = judge_summary if self.command == "summary" else judge_predictions
        try:
            score = judge(self.program, self.folder)
        except Refused as refusal:
            score = Score([Mark("all jobs", "answered", False, str(refusal))])
        if not self.keep:
            shutil.rmtree(self.folder)
        return title, score


def print_misses(title: str, score: Score) -> None:
    measures: dict[str, list[str]] = defaultdict(list)
    for mark in score.marks:
        if not mark.met:
            measures[mark.miss].append(mark.measure)
    for miss, names in measures.items():
        print(f"{title}: missed {', '.join(names)}: {miss}", flush=True)


def print_table(scores: Sequence[Score]) -> None:
    marks = [mark for score in scores for mark in score.marks]
    errors = [error for score in scores for error in score.errors]
    measures = list(dict.fromkeys(mark.measure for mark in marks))

    def print_row(title: str, subjects: set[str]) -> None:
        cells = [title]
        for measure in measures:
            met = [one.met for one in marks if one.measure == measure and one.subject in subjects]
            cells.append(f"{sum(met)}/{len(met)}" if met else "")
        points = [100 * error for subject, error in errors if subject in subjects]
        cells += [f"{median(points):.1f}", f"{max(points):.1f}"] if points else ["", ""]
        print(f"| {' | '.join(cells)} |")

    print(f"\n| {len(scores)} jobs | {' | '.join(measures)} | median error | largest |")
    print("| --- " * (len(measures) + 3) + "|")
    subjects = {mark.subject for mark in marks}
    for subject in sorted(subjects):
        print_row(subject, {subject})
    print_row("all", subjects)


def tasks(options: argparse.Namespace, scratch: Path) -> list[Task]:
    command, program = options.command, options.program.resolve()
    if options.recorded:
        folders = sorted(path.parent for path in options.recorded.glob("*/truth.json"))
        return [
            Task(command, program, folder)
            for folder in folders
            if re.search(options.only, folder.name) and Truth.load(folder).judges(command)
        ][: options.jobs]
    drawn = islice(DRAWN[command](options.seed), MOST_NAMES)
    chosen = (case for case in drawn if re.search(options.only, case.name))
    return [
        Task(command, program, (options.keep or scratch) / case.name, case, bool(options.keep))
        for case in islice(chosen, options.jobs or DEFAULT_JOBS[command])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=DEFAULT_JOBS)
    parser.add_argument("program", type=Path)
    parser.add_argument("--jobs", type=int, help="how many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="REGEX", help="jobs with such a name")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse jobs there")
    parser.add_argument("--recorded", type=Path, metavar="FOLDER", help="score the jobs there")
    parser.add_argument("-j", type=int, default=2, metavar="N", help="processes")
    options = parser.parse_args()
    if not options.program.is_file():
        parser.error(f"{options.program} is not a program")

    scores = []
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.j) as pool:
        for title, score in pool.map(Task.run, tasks(options, Path(scratch))):
            print_misses(title, score)
            scores.append(score)
    if not scores:
        sys.exit("No job was chosen.")
    print_table(scores)


if __name__ == "__main__":
    main()
