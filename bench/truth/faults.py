"""The faults that are planted in simulated jobs, each with the verdict that it deserves."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from .simulator.run import Run
from .simulator.setup import RANKS_PER_HOST, Effect, Fault, host_name
from .truth import Planted

Ranges = tuple[tuple[str, str], ...]
COLLECTION: tuple[Ranges, ...] = (
    (("user_annotation", "Python GC"),),
    (
        ("python_function", "train.py(212): housekeeping"),
        ("python_function", "<built-in function collect>"),
    ),
)
CHECKPOINT: tuple[Ranges, ...] = (
    (("user_annotation", "save_checkpoint"),),
    (
        ("python_function", "train.py(240): finish_step"),
        ("python_function", "torch/serialization.py(916): save"),
    ),
)
COMPILATION: tuple[Ranges, ...] = (
    (
        ("cpu_op", "dynamo"),
        ("cpu_op", "entire_frame_compile"),
        ("cpu_op", "_compile.compile_inner (dynamo_timed)"),
    ),
    (
        ("python_function", "triton/runtime/jit.py(563): run"),
        ("python_function", "triton/compiler/compiler.py(222): compile"),
    ),
)
UNTELLING: tuple[Ranges, ...] = ((), (("user_annotation", "log_metrics"),))

Plant = tuple[Fault, Planted]


@dataclass
class Planter:
    """`size` is roughly the share by which a fault should lengthen a step of the healthy run."""

    healthy: Run
    step_ns: float
    draw: random.Random
    size: float

    def __post_init__(self) -> None:
        self.setup = self.healthy.setup
        self.everyone = list(range(self.setup.ranks))

    def one_rank(self) -> list[int]:
        return [self.draw.choice(self.everyone)]

    def one_host(self) -> list[int]:
        host = host_name(self.draw.choice(self.everyone))
        return [rank for rank in self.everyone if host_name(rank) == host]

    def rank_or_host(self) -> list[int]:
        """A whole host only where it has at most half of any stage, so that it has peers."""
        has_peers = self.setup.ranks // self.setup.stages >= 2 * RANKS_PER_HOST
        return self.one_host() if has_peers and self.draw.random() < 0.4 else self.one_rank()

    def always(self, effect: Effect, ranks: Iterable[int], factor: float) -> Fault:
        return Fault(effect, {(r, step): factor for r in ranks for step in self.setup.all_steps})

    def stalls(self, hits: list[tuple[int, int]], ranges: tuple[Ranges, ...], place: str) -> Fault:
        """Long enough to cost `size` in all, even where the host is ahead of its device."""
        struck_steps = len({step for _, step in hits})
        ns = self.size * self.step_ns * self.setup.steps / struck_steps
        if place == "middle" or not self.setup.reads_loss:
            ns += 0.6 * self.step_ns
        amounts = {hit: ns * self.draw.uniform(0.9, 1.1) for hit in hits}
        return Fault("stall", amounts, self.draw.choice(ranges), place)

    def every_step(self, ranks: list[int]) -> list[tuple[int, int]]:
        return [(rank, step) for rank in ranks for step in self.setup.all_steps]

    def one_step(self, ranks: list[int]) -> list[tuple[int, int]]:
        step = self.draw.randrange(1, self.setup.steps)
        return [(rank, step) for rank in ranks]

    def some_steps(self, ranks: list[int]) -> list[tuple[int, int]]:
        steps = range(1, self.setup.steps, self.draw.choice((1, 2, 3)))
        return [(rank, step) for rank in ranks for step in steps]

    def stall_verdict(self, fault: Fault, cause: str, host_is_bad: bool = False) -> Plant:
        ranks = sorted({rank for rank, _ in fault.amounts})
        shared = ranks == self.everyone
        kinds = ["shared-stall" if shared else "slow-rank"]
        if 2 * len({step for _, step in fault.amounts}) <= self.setup.steps:
            kinds.append("slow-step")
        hosts = hosts_of(ranks) if host_is_bad and not shared else []
        return fault, Planted("", "job" if shared else "ranks", ranks, kinds, [cause], [], hosts)


def hosts_of(ranks: list[int]) -> list[str]:
    return sorted({host_name(rank) for rank in ranks})


def slow_ranks(ranks: list[int], cause: str) -> Planted:
    hosts = [] if cause == "more work" else hosts_of(ranks)
    return Planted("", "ranks", ranks, ["slow-rank"], [cause], bad_hosts=hosts)


def device_factor(planter: Planter) -> float:
    computing = planter.healthy.computing_ns / planter.setup.steps
    return 1 + planter.size * min(planter.step_ns / computing, 2)


def slow_device(planter: Planter) -> Plant:
    ranks = planter.rank_or_host()
    fault = planter.always("device", ranks, device_factor(planter))
    return fault, slow_ranks(ranks, "slower kernels")


def most_slow(planter: Planter) -> Plant:
    """Three quarters of the replicas, or of the ranks if there is one replica."""
    setup = planter.setup
    unit = setup.replica_of if setup.replicas >= 4 else lambda rank: rank
    units = sorted({unit(rank) for rank in planter.everyone})
    sound = planter.draw.sample(units, len(units) // 4)
    ranks = [rank for rank in planter.everyone if unit(rank) not in sound]
    fault = planter.always("device", ranks, device_factor(planter))
    return fault, slow_ranks(ranks, "slower kernels")


def slow_host(planter: Planter) -> Plant:
    ranks = planter.rank_or_host()
    # A decoding host takes turns with its device. Any other must first use up its lead.
    lead = planter.step_ns / planter.healthy.host_step_ns
    factor = (
        1 + planter.size * lead if planter.setup.kind == "decode" else (1 + planter.size) * lead
    )
    planted = slow_ranks(ranks, "host gap")
    planted.kinds.append("host-late")
    return planter.always("host", ranks, factor), planted


def host_stall(planter: Planter) -> Plant:
    place = planter.draw.choice(("start", "middle"))
    fault = planter.stalls(planter.every_step(planter.one_rank()), UNTELLING, place)
    return planter.stall_verdict(fault, "host gap", host_is_bad=True)


def more_work(planter: Planter) -> Plant:
    setup = planter.setup
    replica = planter.draw.randrange(setup.replicas)
    ranks = [rank for rank in planter.everyone if setup.replica_of(rank) == replica]
    return planter.always("tokens", ranks, 1 + 1.5 * planter.size), slow_ranks(ranks, "more work")


def moving_work(planter: Planter) -> Plant:
    """Every step has the same tokens in all, and its longest batch is on another replica."""
    setup, draw = planter.setup, planter.draw
    turns = draw.sample(range(setup.replicas), setup.replicas)
    amounts: dict[tuple[int, int], float] = {}
    for step in setup.all_steps:
        factors = sorted(draw.lognormvariate(0, min(planter.size, 0.8) * 0.6) for _ in turns)
        longest, mean = factors[-1], fmean(factors)
        factors = draw.sample(factors[:-1], len(factors) - 1)
        factors.insert(turns[step % len(turns)], longest)
        amounts |= {(r, step): factors[setup.replica_of(r)] / mean for r in planter.everyone}
    ripple = draw.choice((0, 0.1)) if setup.stages > 1 else 0
    planted = Planted("", "moving", planter.everyone, ["moving-straggler"], ["more work"])
    return Fault("tokens", amounts, ripple=ripple), planted


def hot_expert(planter: Planter) -> Plant:
    shard = planter.setup.shard
    ranks = planter.everyone[planter.draw.randrange(shard) :: shard]
    return planter.always("expert", ranks, 1 + 2 * planter.size), slow_ranks(ranks, "more work")


def heavy_stage(planter: Planter) -> Plant:
    setup = planter.setup
    stage = planter.draw.choice((setup.stages - 1, planter.draw.randrange(setup.stages)))
    ranks = [rank for rank in planter.everyone if setup.stage_of(rank) == stage]
    planted = Planted("", "ranks", ranks, ["unbalanced-stage"], ["unbalanced stage", "more work"])
    return planter.always("stage", ranks, 1 + 3 * planter.size), planted


def loader(planter: Planter) -> Plant:
    fault = planter.stalls(planter.every_step(planter.rank_or_host()), ((),), "loader")
    return planter.stall_verdict(fault, "data loader", host_is_bad=True)


def shared_loader(planter: Planter) -> Plant:
    fault = planter.stalls(planter.every_step(planter.everyone), ((),), "loader")
    return planter.stall_verdict(fault, "data loader")


def collection(planter: Planter) -> Plant:
    place = planter.draw.choice(("start", "middle"))
    fault = planter.stalls(planter.some_steps(planter.one_rank()), COLLECTION, place)
    return planter.stall_verdict(fault, "garbage collection")


def moving_collection(planter: Planter) -> Plant:
    turns = planter.draw.sample(planter.everyone, planter.setup.ranks)
    hits = [(turns[step % len(turns)], step) for step in range(planter.setup.steps)]
    fault = planter.stalls(hits, COLLECTION, planter.draw.choice(("start", "middle")))
    ranks = sorted({rank for rank, _ in hits})
    return fault, Planted("", "moving", ranks, ["moving-straggler"], ["garbage collection"])


def checkpoint(planter: Planter) -> Plant:
    ranks = planter.draw.choice(([0], planter.everyone))
    fault = planter.stalls(planter.one_step(ranks), CHECKPOINT, "end")
    return planter.stall_verdict(fault, "checkpoint")


def compilation(planter: Planter) -> Plant:
    ranks = planter.draw.choice((planter.one_rank(), planter.everyone))
    fault = planter.stalls(planter.some_steps(ranks), COMPILATION, "middle")
    return planter.stall_verdict(fault, "compilation")


def slow_step(planter: Planter) -> Plant:
    """All hosts pause, all devices are throttled, or the network is busy."""
    hits = planter.one_step(planter.everyone)
    excess = planter.size * planter.setup.steps
    fault = planter.draw.choice(
        (
            planter.stalls(hits, ((),), "start"),
            Fault("device", dict.fromkeys(hits, 1 + excess)),
            Fault("link", dict.fromkeys(hits, 1 + 4 * excess)),
        )
    )
    return fault, Planted("", "job", planter.everyone, ["slow-step"], [])


def slow_link(planter: Planter) -> Plant:
    """One rank's links, or the fabric inside one host if that carries groups of its own."""
    setup = planter.setup
    inner = setup.tensor * setup.shard
    if setup.ranks > RANKS_PER_HOST >= inner > 1 == setup.stages and planter.draw.random() < 0.4:
        ranks = suspects = planter.one_host()
        fault = planter.always("fabric", ranks, 1 + 10 * planter.size)
    else:
        ranks = planter.one_rank()
        groups = planter.healthy.programs[ranks[0]].groups[1:]
        suspects = sorted({rank for group in groups for rank in group.ranks})
        fault = planter.always("link", ranks, 1 + 10 * planter.size)
    kinds = ["slow-link", "slow-rank"]
    return fault, Planted("", "link", ranks, kinds, ["slow link"], suspects, hosts_of(ranks))


class Recipe(NamedTuple):
    plant: Callable[[Planter], Plant]
    jobs: tuple[str, ...]
    least_steps: int = 1


TRAINING = ("ddp", "fsdp", "experts", "pipeline", "tensor")
ANY = (*TRAINING, "decode")
RECIPES = {
    "slow-device": Recipe(slow_device, ANY),
    "slow-host": Recipe(slow_host, ANY),
    "host-stall": Recipe(host_stall, ANY, 2),
    "more-work": Recipe(more_work, ("ddp", "fsdp", "pipeline", "tensor")),
    "moving-work": Recipe(moving_work, ("ddp", "fsdp", "pipeline", "tensor"), 3),
    "hot-expert": Recipe(hot_expert, ("experts",)),
    "heavy-stage": Recipe(heavy_stage, ("pipeline",)),
    "loader": Recipe(loader, TRAINING),
    "shared-loader": Recipe(shared_loader, TRAINING),
    "collection": Recipe(collection, ANY, 3),
    "moving-collection": Recipe(moving_collection, ANY, 4),
    "checkpoint": Recipe(checkpoint, TRAINING, 4),
    "compilation": Recipe(compilation, ANY, 3),
    # A slow link shows only beside a faster one that carries the same, so it needs several groups.
    "slow-link": Recipe(slow_link, ("fsdp", "pipeline", "tensor")),
    "slow-step": Recipe(slow_step, ANY, 5),
    "most-slow": Recipe(most_slow, ANY),
}
