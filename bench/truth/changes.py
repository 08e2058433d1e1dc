"""Draws simulated jobs with changes for `predict`, and makes each change to learn its gain."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from .cases import draw_fitting_setup, mended, plant_faults
from .faults import ANY, RECIPES
from .simulator.draw import describe
from .simulator.kineto import write_traces
from .simulator.run import simulate
from .simulator.setup import Setup
from .truth import Planted, Rerun, Truth, rank_list

GENERAL_CHANGES_A_JOB = 6
FACTORS = (0.5, 1.25, 1.5, 2, 2, 4)
ROUND = (
    *((kind, ()) for kind in ANY),
    *((None, (fault,)) for fault in ("slow-device", "more-work", "heavy-stage", "shared-loader")),
    ("pipeline", ()),
    *((None, (fault,)) for fault in ("hot-expert", "moving-work", "slow-host", "collection")),
)


class Change(NamedTuple):
    name: str
    arguments: list[str]
    after: Setup


def with_speed(setup: Setup, selectors: list[str], factor: float) -> Setup:
    faster = setup.changes.faster + tuple((selector, factor) for selector in selectors)
    return replace(setup, changes=replace(setup.changes, faster=faster))


def faster(setup: Setup, selector: str, factor: float) -> Change:
    name = f"faster {selector.partition(':')[0]}"
    return Change(name, ["--faster", f"{selector}={factor}"], with_speed(setup, [selector], factor))


def without(setup: Setup, selector: str) -> Change:
    name = f"without {selector.partition(':')[0]}"
    return Change(name, ["--without", selector], with_speed(setup, [selector], math.inf))


def faster_ranks(setup: Setup, ranks: list[int], factor: float) -> Change:
    after = with_speed(setup, [f"rank:{rank}" for rank in ranks], factor)
    return Change("faster rank", ["--faster", f"rank:{rank_list(ranks)}={factor}"], after)


def group_kinds(setup: Setup) -> list[str]:
    if setup.kind == "decode":
        return []  # A graph's kernels do not name their group.
    present = {
        "tensor": setup.tensor > 1,
        "pipeline": setup.stages > 1,
        "expert": setup.kind == "experts",
        "data": 1 < setup.replicas < setup.ranks,
    }
    return [kind for kind in present if present[kind]]


def general_changes(setup: Setup, draw: random.Random) -> list[Change]:
    selectors = ["network", "host", "copies", draw.choice(("kernel:*gemm*", "kernel:*flash*"))]
    selectors += [f"group:{kind}" for kind in group_kinds(setup)]
    operator = draw.choice(("op:aten::mm", "op:aten::_flash_attention_*"))
    selectors.append("op:aten::argmax" if setup.kind == "decode" else operator)
    ranges = {"ddp": "DistributedDataParallel.forward", "experts": "experts", "decode": "schedule"}
    selectors.append(f"range:{ranges.get(setup.kind, 'Optimizer.step*')}")
    changes = [faster(setup, selector, draw.choice(FACTORS)) for selector in selectors]
    changes += [without(setup, selector) for selector in draw.sample(selectors, 2)]
    changes.append(faster_ranks(setup, [draw.randrange(setup.ranks)], draw.choice((0.7, 2))))

    first = faster(setup, "network", 2)
    second = faster(first.after, "kernel:*gemm*", 2)
    changes.append(Change("two changes", first.arguments + second.arguments, second.after))
    switched = {}
    if setup.reads_loss or not setup.pinned or setup.kind in ("experts", "decode"):
        switched["without syncs"] = replace(setup.changes, syncs=False)
    if setup.kind != "decode":
        switched["without launches"] = replace(setup.changes, launches=False)
        switched["overlap comm"] = replace(setup.changes, overlap=True)
    for name, switches in switched.items():
        changes.append(Change(name, f"--{name}".split(), replace(setup, changes=switches)))
    return draw.sample(changes, GENERAL_CHANGES_A_JOB)


def pipeline_changes(setup: Setup, draw: random.Random) -> list[Change]:
    if setup.stages == 1 or any(fault.ripple for fault in setup.faults):
        return []
    number = draw.choice((setup.microbatches // 2, 2 * setup.microbatches))
    more = replace(setup, microbatches=number)
    return [Change("microbatches", ["--microbatches", str(number)], more)] + [
        Change(f"schedule {name}", ["--schedule", name], replace(setup, schedule=name))
        for name in ("gpipe", "1f1b", "zero-bubble")
        if name != setup.schedule
    ]


def remedies(setup: Setup, planted: Planted, draw: random.Random) -> list[Change]:
    fault = setup.faults[0]
    if fault.is_work:
        among = {"tokens": "replicas", "expert": "ranks", "stage": "stages"}[fault.effect]
        return [Change(f"balance {among}", ["--balance", among], mended(setup, [fault]))]
    if fault.place == "loader":
        loader = "range:enumerate(DataLoader)*"
        return [without(setup, loader), faster(setup, loader, 2)]
    if fault.effect == "stall":
        category, name = fault.ranges[0]
        return [without(setup, f"range:{name}")] if category == "user_annotation" else []
    return [faster_ranks(setup, planted.ranks, draw.choice((1.2, 2))), faster(setup, "host", 2)]


@dataclass(frozen=True)
class ChangedCase:
    name: str
    kind: str
    faults: tuple[str, ...]

    def build(self, folder: Path) -> None:
        draw = random.Random(self.name)
        setup = draw_fitting_setup(self.kind, self.faults, "all", draw)
        if setup.stages > 1:
            setup = replace(setup, schedule=draw.choice(("1f1b", "1f1b", "gpipe", "zero-bubble")))
            if setup.schedule == "zero-bubble":
                setup = replace(setup, capture=replace(setup.capture, pass_names="codes"))
        plants = plant_faults(simulate(setup), self.faults, draw) if self.faults else []
        setup = replace(setup, faults=tuple(fault for fault, _ in plants))
        changes = [change for _, planted in plants for change in remedies(setup, planted, draw)]
        changes += pipeline_changes(setup, draw) + general_changes(setup, draw)

        run = simulate(setup, range(setup.ranks))
        write_traces(run, folder / "traces")
        truth = Truth(describe(setup), list(range(setup.ranks)), round(run.time_ns))
        truth.has_verdict = False
        for name, arguments, after in changes:
            microbatch_ns = simulate(after).time_ns / after.microbatches
            gain = round(1 - microbatch_ns * setup.microbatches / truth.time_ns, 4)
            truth.reruns.append(Rerun(name, arguments, gain, bound=after.changes.overlap))
        truth.save(folder)


def changed_cases(seed: int) -> Iterator[ChangedCase]:
    for number in count():
        kind, faults = ROUND[number % len(ROUND)]
        kind = kind or random.Random(f"{seed} {number}").choice(RECIPES[faults[0]].jobs)
        name = f"{seed}-{number:03}-{kind}-changes-{faults[0] if faults else 'healthy'}"
        yield ChangedCase(name, kind, faults)
