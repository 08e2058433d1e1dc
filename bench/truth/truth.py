"""What is known of a job from running it again. It is kept as `truth.json` beside `traces/`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

# How a finding must name the culprit:
#   ranks     exactly `ranks`
#   link      all of `ranks`, and none but `suspects`, who share their transfers
#   job       no rank, or every rank
#   moving    no rank, or only some of `ranks`
#   untraced  not at all: the right answer is `cannot-tell`
Culprit = Literal["ranks", "link", "job", "moving", "untraced"]


@dataclass
class Planted:
    name: str
    culprit: Culprit
    ranks: list[int]
    kinds: list[str]
    causes: list[str]  # empty if the input cannot show one
    suspects: list[int] = field(default_factory=list)
    bad_hosts: list[str] = field(default_factory=list)  # another host would do better
    gain: float = 0.0  # from mending it alone
    cost: float = 0.0  # from mending it after those that gain more, as a share of the job's time
    spread: float = 0.0  # of `gain`, between real reruns


@dataclass
class Rerun:
    """A change as `predict` takes it, and what making it gained."""

    name: str
    arguments: list[str]
    gain: float
    spread: float = 0.0
    bound: bool = False  # the prediction is an upper bound, and need only not be below


@dataclass
class Truth:
    description: str
    traced: list[int]
    time_ns: float
    planted: list[Planted] = field(default_factory=list)
    reruns: list[Rerun] = field(default_factory=list)
    # With every fault mended, as shares of `time_ns`: what noise costs, and all but computation.
    noise: float = 0.0
    overhead: float = 1.0
    sampled: bool = False
    has_verdict: bool = True  # false where only `reruns` were measured

    @property
    def subject(self) -> str:
        """Its row in the scorecard."""
        if len(self.planted) != 1:
            return "two faults" if self.planted else "healthy"
        if self.planted[0].culprit == "untraced":
            return "culprit not traced"
        return "sampled ranks" if self.sampled else self.planted[0].name

    def judges(self, command: str) -> bool:
        return bool(self.reruns) if command == "predict" else self.has_verdict

    def save(self, folder: Path) -> None:
        fields = (f' "{name}": {json.dumps(value)}' for name, value in asdict(self).items())
        (folder / "truth.json").write_text("{\n" + ",\n".join(fields) + "\n}\n")

    @staticmethod
    def load(folder: Path) -> "Truth":
        fields = json.loads((folder / "truth.json").read_text())
        fields["planted"] = [Planted(**planted) for planted in fields["planted"]]
        fields["reruns"] = [Rerun(**rerun) for rerun in fields["reruns"]]
        return Truth(**fields)


def rank_list(ranks: list[int]) -> str:
    runs: list[list[int]] = []
    for rank in sorted(ranks):
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def parse_ranks(text: str) -> set[int]:
    ranks: set[int] = set()
    for item in text.split(","):
        span, _, stride = item.partition(":")
        first, _, last = span.partition("-")
        ranks.update(range(int(first), int(last or first) + 1, int(stride or 1)))
    return ranks
