"""All that decides a simulated run: the job, its faults, and what a user has changed."""

from dataclasses import dataclass, field
from typing import Literal

RANKS_PER_HOST = 8

# What a fault acts on. A stall's amount is nanoseconds; every other amount is a factor.
Effect = Literal["device", "host", "stall", "tokens", "expert", "stage", "link", "fabric"]


@dataclass(frozen=True)
class Fault:
    effect: Effect
    amounts: dict[tuple[int, int], float]  # by rank and step
    ranges: tuple[tuple[str, str], ...] = ()  # around a stall: category and name, outermost first
    place: str = "start"  # of a stall in its step: `start`, `loader`, `middle` or `end`
    ripple: float = 0.0  # how much the microbatches of one step differ in tokens
    shared_evenly: bool = False

    @property
    def is_work(self) -> bool:
        return self.effect in ("tokens", "expert", "stage")


@dataclass(frozen=True)
class Changes:
    """`faster` has selectors as `predict` takes them. An infinite factor removes."""

    faster: tuple[tuple[str, float], ...] = ()
    syncs: bool = True
    launches: bool = True
    overlap: bool = False


@dataclass(frozen=True)
class Capture:
    shapes: bool = True
    sync_records: bool = False
    sequence_numbers: bool = False
    pass_names: str = "none"  # `none`, `words` as in "Forward 3", or `codes` as in "PP:1F3"
    start_skew_ns: float = 0.0
    clock_skew_ns: float = 0.0
    earlier_steps: int = 0  # run before the steps that all ranks record
    early_ranks: frozenset[int] = frozenset()  # these record the last of the earlier steps too


@dataclass(frozen=True)
class Setup:
    """Ranks are numbered with the tensor group innermost, then replicas, then stages."""

    kind: str
    seed: int
    ranks: int
    steps: int
    tensor: int = 1
    stages: int = 1
    shard: int = 1  # ranks over which FSDP shards, or over which the experts are spread
    microbatches: int = 1
    schedule: str = "1f1b"
    layers: int = 2
    hidden: int = 2048
    tokens: int = 8192
    long_sequences: bool = False  # more tokens come as longer sequences, and not as more of them
    dispatch_ns: float = 50e3  # the host's time for an operator
    loader_ns: float = 100e3
    reads_loss: bool = True
    pinned: bool = True
    limits_gathers: bool = False
    fabric_gbps: float = 300.0
    network_gbps: float = 90.0
    interference: float = 0.1
    noise: float = 0.02
    capture: Capture = field(default_factory=Capture)
    faults: tuple[Fault, ...] = ()
    changes: Changes = field(default_factory=Changes)

    @property
    def replicas(self) -> int:
        return self.ranks // (self.tensor * self.stages)

    @property
    def all_steps(self) -> range:
        return range(-self.capture.earlier_steps, self.steps)

    def stage_of(self, rank: int) -> int:
        return rank // (self.tensor * self.replicas)

    def replica_of(self, rank: int) -> int:
        return rank // self.tensor % self.replicas


def host_name(rank: int) -> str:
    return f"gpu{rank // RANKS_PER_HOST:03}"
