"""Draws simulated jobs with faults, and finds their truths by running them again."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from .faults import ANY, RECIPES, Plant, Planter
from .simulator.draw import describe, draw_setup
from .simulator.kineto import write_traces
from .simulator.run import Run, simulate
from .simulator.setup import Fault, Setup
from .truth import Planted, Truth

# A fault that gains less is made larger, twice at most.
WANTED_GAIN = 0.06
PAIRS = (
    ("slow-device", "loader"),
    ("slow-device", "collection"),
    ("slow-device", "shared-loader"),
    ("slow-device", "slow-link"),
    ("slow-device", "more-work"),
    ("moving-work", "heavy-stage"),
    ("moving-work", "checkpoint"),
    ("heavy-stage", "slow-device"),
    ("hot-expert", "loader"),
    ("hot-expert", "moving-collection"),
    ("more-work", "compilation"),
    ("slow-link", "shared-loader"),
)
SAMPLED = ("slow-device", "loader", "more-work")
ROUND = (*RECIPES, "healthy", "two", "sampled", "healthy", "two", "untraced", "healthy", "two")


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    faults: tuple[str, ...]
    tracing: str = "all"  # or `sampled`, or `untraced`, which leaves the culprit out of the sample

    def build(self, folder: Path) -> None:
        draw = random.Random(self.name)
        healthy = simulate(draw_fitting_setup(self.kind, self.faults, self.tracing, draw))
        plants = plant_faults(healthy, self.faults, draw)
        traced = self.draw_traced(healthy.setup, [planted for _, planted in plants], draw)
        run = simulate(replace(healthy.setup, faults=tuple(fault for fault, _ in plants)), traced)
        write_traces(run, folder / "traces")
        find_truth(run, healthy, plants, traced).save(folder)

    def draw_traced(self, setup: Setup, planted: list[Planted], draw: random.Random) -> list[int]:
        everyone = range(setup.ranks)
        if self.tracing == "all":
            return list(everyone)
        culprits = planted[0].ranks
        others = [rank for rank in everyone if rank not in culprits]
        traced = draw.sample(others, min(max(4, setup.ranks // 4), len(others)))
        if self.tracing == "sampled":
            return sorted(traced + culprits)
        planted[0].culprit, planted[0].kinds, planted[0].causes = "untraced", ["cannot-tell"], []
        return sorted(traced)


def draw_fitting_setup(
    kind: str, faults: Sequence[str], tracing: str, draw: random.Random
) -> Setup:
    least_steps = max((RECIPES[name].least_steps for name in faults), default=1)
    while True:
        setup = draw_setup(kind, draw, least_steps)
        one_group = setup.shard == setup.ranks
        if not (one_group and "slow-link" in faults) and (tracing == "all" or setup.ranks >= 16):
            return setup


def mended(setup: Setup, faults: Sequence[Fault]) -> Setup:
    kept = [fault for fault in setup.faults if fault not in faults]
    shared = [replace(fault, shared_evenly=True) for fault in faults if fault.is_work]
    return replace(setup, faults=(*kept, *shared))


def plant_faults(healthy: Run, names: Sequence[str], draw: random.Random) -> list[Plant]:
    """Two faults never have a culprit in common, unless one is the whole job's or a stage's."""
    setup, healthy_ns = healthy.setup, healthy.time_ns
    plants: list[Plant] = []
    for name in names:
        taken = {rank for _, one in plants if one.kinds[0] == "slow-rank" for rank in one.ranks}
        size, enlarged = draw.uniform(0.1, 0.6), 0
        while True:
            planter = Planter(healthy, healthy_ns / setup.steps, draw, size)
            fault, planted = RECIPES[name].plant(planter)
            if planted.culprit in ("ranks", "link") and taken & set(planted.ranks):
                continue
            if enlarged == 2:
                break
            if 1 - healthy_ns / simulate(replace(setup, faults=(fault,))).time_ns >= WANTED_GAIN:
                break
            size, enlarged = 2 * size, enlarged + 1
        plants.append((fault, replace(planted, name=name)))
    return plants


def find_truth(run: Run, healthy: Run, plants: list[Plant], traced: list[int]) -> Truth:
    setup, time_ns = run.setup, run.time_ns
    sound_setup = mended(setup, setup.faults)
    sound = simulate(sound_setup) if sound_setup.faults else healthy
    sound_ns = sound.time_ns
    for fault, planted in plants:
        alone_ns = simulate(mended(setup, [fault])).time_ns if len(plants) > 1 else sound_ns
        planted.gain = planted.cost = round(1 - alone_ns / time_ns, 4)
    ordered = sorted((planted for _, planted in plants), key=lambda planted: -planted.gain)
    if len(ordered) == 2:
        ordered[1].cost = round(1 - sound_ns / time_ns - ordered[0].gain, 4)
    quiet_ns = simulate(replace(sound_setup, noise=0)).time_ns
    return Truth(
        describe(setup),
        traced,
        round(time_ns),
        ordered,
        noise=round((sound_ns - quiet_ns) / time_ns, 4),
        overhead=round((sound_ns - sound.computing_ns) / time_ns, 4),
        sampled=len(traced) < setup.ranks,
    )


def cases(seed: int) -> Iterator[Case]:
    """Without end, in rounds that each have every fault."""
    for number in count():
        draw = random.Random(f"{seed} {number}")
        theme = ROUND[number % len(ROUND)]
        faults: tuple[str, ...] = (theme,)
        kinds, tracing, label = set(ANY), "all", theme
        if theme == "healthy":
            faults = ()
        elif theme == "two":
            faults = draw.choice(PAIRS)
            label = f"two-{'+'.join(faults)}"
        elif theme in ("sampled", "untraced"):
            faults, tracing = (draw.choice(SAMPLED),), theme
            kinds, label = {"ddp", "fsdp", "tensor"}, f"{theme}-{faults[0]}"
        kind = draw.choice(sorted(kinds.intersection(*(RECIPES[name].jobs for name in faults))))
        yield Case(f"{seed}-{number:03}-{kind}-{label}", kind, faults, tracing)
