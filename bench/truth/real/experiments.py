"""The real jobs: the settings of each, and those that mend its faults or make a change."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..truth import Culprit, Planted
from . import hosts
from .runners import Settings

EVERYONE = [0, 1, 2, 3]
LOADER = "range:enumerate(DataLoader)*"


class Mend(NamedTuple):
    planted: Planted
    settings: Settings


class Change(NamedTuple):
    name: str
    arguments: str
    settings: Settings


@dataclass
class Experiment:
    name: str  # begins with its runner: `torch`, `mpi` or `lammps`
    description: str
    settings: Settings
    mends: list[Mend] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    has_verdict: bool = True


def fault(
    name: str, ranks: list[int], kinds: str, causes: str, mended: Settings, moving: bool = False
) -> Mend:
    """`kinds` and `causes` list the right answers, between bars."""
    culprit: Culprit = "moving" if moving else "job" if ranks == EVERYONE else "ranks"
    accepted = causes.split("|") if causes else []
    return Mend(Planted(name, culprit, ranks, kinds.split("|"), accepted), mended)


TORCH: Settings = {"ranks": 4, "slowness": [1] * 4, "forward_speed": 1, "stacks": False}
DDP = TORCH | {
    "steps": 5,
    "parameters": 4096,
    "rows": [128] * 4,
    "moves": 0,
    "loader_ms": [0] * 4,
    "pause_ms": 0,
    **dict.fromkeys(("recompiles", "collects", "saves"), []),
}
PIPELINE = TORCH | {
    "steps": 2,
    "schedule": "1f1b",
    "microbatches": 8,
    "layers": [1] * 4,
    "rows": [192] * 4,
}
MPI: Settings = {"ranks": 4, "pattern": "reduce", "steps": 20, "bytes": 4096, "moves": 0}
LAMMPS: Settings = {"ranks": 2, "filled": 24, "balanced": 0, "steps": 600}

SAME_SPEED = {"slowness": [1] * 4}
EVEN_ROWS = {"rows": [128] * 4}
NO_LOADER = {"loader_ms": [0] * 4}
EVEN_WORK = {"work_ms": [30] * 4}
UNSEEN = "time between calls|more work"
SLOW_OPERATORS = fault("slow-device", [2], "slow-rank", "slower kernels", SAME_SPEED)
SHARED_LOADER = fault("shared-loader", EVERYONE, "shared-stall", "data loader", NO_LOADER)


def faster_network(mbits: int, ranks: int = 4) -> list[Change]:
    return [
        Change("faster network", f"--faster network={factor}", {"mbits": [mbits * factor] * ranks})
        for factor in (2, 0.5)
    ]


def slow_link(host: int, mbits: int) -> Mend:
    kinds, bad_hosts = ["slow-link", "slow-rank"], [hosts.name(host)]
    planted = Planted("slow-link", "link", [host], kinds, ["slow link"], [1, 2, 3], bad_hosts)
    return Mend(planted, {"mbits": [mbits] * 4})


def other_schedules(own: str) -> list[Change]:
    return [
        Change(f"schedule {name}", f"--schedule {name}", {"schedule": name})
        for name in ("gpipe", "1f1b", "zero-bubble")
        if name != own
    ] + [Change("microbatches", f"--microbatches {n}", {"microbatches": n}) for n in (4, 16)]


def heavy_mpi_rank(pattern: str, description: str) -> Experiment:
    return Experiment(
        f"mpi-{pattern}-more-work",
        f"{description}; rank 1 works 57 ms a step and the others 21",
        MPI | {"pattern": pattern, "work_ms": [21, 57, 21, 21]},
        [fault("more-work", [1], "slow-rank", UNSEEN, EVEN_WORK)],
        [
            Change("balance ranks", "--balance ranks", EVEN_WORK),
            Change("faster rank", "--faster rank:1=2", {"work_ms": [21, 28.5, 21, 21]}),
            Change("faster rank", "--faster rank:0=2", {"work_ms": [10.5, 57, 21, 21]}),
        ],
    )


def unbalanced_lammps(filled: int) -> Experiment:
    return Experiment(
        f"lammps-slab-{filled}",
        f"LAMMPS on 2 ranks, with atoms in {filled} of 40 cells",
        LAMMPS | {"filled": filled},
        [fault("more-work", [0], "slow-rank", UNSEEN, {"balanced": 1})],
        [Change("balance ranks", "--balance ranks", {"balanced": 1})],
    )


EXPERIMENTS = [
    Experiment(
        "torch-ddp-healthy",
        "DDP",
        DDP,
        changes=[
            Change("faster op", "--faster op:job::layer=2", {"forward_speed": 2}),
            Change("faster op", "--faster op:job::layer*=2", {"slowness": [0.5] * 4}),
            Change("faster rank", "--faster rank:1=0.8", {"slowness": [1, 1.25, 1, 1]}),
        ],
    ),
    Experiment(
        "torch-ddp-slow-operators",
        "DDP; rank 2 takes 1.5 times as long over the same shapes",
        DDP | {"slowness": [1, 1, 1.5, 1]},
        [SLOW_OPERATORS],
        [
            Change("faster rank", "--faster rank:2=1.2", {"slowness": [1, 1, 1.25, 1]}),
            Change("faster rank", "--faster rank:2=3", {"slowness": [1, 1, 0.5, 1]}),
        ],
    ),
    Experiment(
        "torch-ddp-most-slow",
        "DDP; three ranks take 1.4 times as long over the same shapes",
        DDP | {"slowness": [1.4, 1, 1.4, 1.4]},
        [fault("most-slow", [0, 2, 3], "slow-rank", "slower kernels", SAME_SPEED)],
    ),
    Experiment(
        "torch-ddp-more-work",
        "DDP; rank 1 has 224 rows and the others 96",
        DDP | {"rows": [96, 224, 96, 96]},
        [fault("more-work", [1], "slow-rank", "more work", EVEN_ROWS)],
        [Change("balance replicas", "--balance replicas", EVEN_ROWS)],
    ),
    Experiment(
        "torch-ddp-moving-work",
        "DDP; batches of 80 to 200 rows pass from rank to rank",
        DDP | {"rows": [80, 200, 104, 128], "moves": 1},
        [fault("moving-work", EVERYONE, "moving-straggler", "more work", EVEN_ROWS, moving=True)],
        [Change("balance replicas", "--balance replicas", EVEN_ROWS)],
    ),
    Experiment(
        "torch-ddp-loader",
        "DDP; rank 3 loads a batch in 50 ms",
        DDP | {"loader_ms": [0, 0, 0, 50]},
        [fault("loader", [3], "slow-rank", "data loader", NO_LOADER)],
        [
            Change("without range", f"--without {LOADER}", NO_LOADER),
            Change("faster range", f"--faster {LOADER}=2", {"loader_ms": [0, 0, 0, 25]}),
        ],
    ),
    Experiment(
        "torch-ddp-two-faults",
        "DDP; all load a batch in 70 ms, and rank 2 takes 1.3 times as long over the same shapes",
        DDP | {"loader_ms": [70] * 4, "slowness": [1, 1, 1.3, 1]},
        [SHARED_LOADER, SLOW_OPERATORS],
        [Change("without range", f"--without {LOADER}", NO_LOADER)],
    ),
    Experiment(
        "torch-ddp-collection",
        "DDP with Python's frames; rank 1 calls gc.collect() in every other step",
        DDP | {"collects": [1], "stacks": True},
        [fault("collection", [1], "slow-rank|slow-step", "garbage collection", {"collects": []})],
    ),
    Experiment(
        "torch-ddp-checkpoint",
        "DDP; rank 0 saves 80 MB once",
        DDP | {"saves": [0]},
        [fault("checkpoint", [0], "slow-rank|slow-step", "checkpoint", {"saves": []})],
        [Change("without range", "--without range:save_checkpoint", {"saves": []})],
    ),
    Experiment(
        "torch-ddp-compilation",
        "DDP; on rank 2 torch.compile meets a new shape in every step",
        DDP | {"recompiles": [2]},
        [fault("compilation", [2], "slow-rank", "compilation", {"recompiles": []})],
    ),
    Experiment(
        "torch-ddp-slow-step",
        "DDP; all ranks pause once for 150 ms",
        DDP | {"pause_ms": 150},
        [fault("slow-step", EVERYONE, "slow-step", "", {"pause_ms": 0})],
    ),
    Experiment("torch-1f1b-healthy", "1F1B, 4 stages", PIPELINE, changes=other_schedules("1f1b")),
    Experiment(
        "torch-gpipe-healthy",
        "GPipe, 4 stages",
        PIPELINE | {"schedule": "gpipe"},
        changes=other_schedules("gpipe"),
    ),
    Experiment(
        "torch-1f1b-heavy-stage",
        "1F1B; the last of 4 stages has 5 of the 8 layers",
        PIPELINE | {"layers": [1, 1, 1, 5], "rows": [96] * 4},
        [fault("heavy-stage", [3], "unbalanced-stage", "", {"layers": [2] * 4})],
        [
            Change("balance stages", "--balance stages", {"layers": [2] * 4}),
            Change("microbatches", "--microbatches 4", {"microbatches": 4}),
        ],
    ),
    Experiment(
        "torch-ddp-network",
        "DDP on 4 hosts with links of 100 Mbit/s",
        DDP | {"parameters": 65536, "mbits": [100] * 4},
        changes=faster_network(100),
    ),
    Experiment(
        "mpi-reduce-healthy",
        "MPI_Allreduce",
        MPI | EVEN_WORK,
        changes=[Change("faster host", "--faster host=2", {"work_ms": [15] * 4})],
    ),
    heavy_mpi_rank("reduce", "MPI_Allreduce"),
    heavy_mpi_rank("halo", "Halos in a ring"),
    heavy_mpi_rank("poll", "Halos in a ring, polled with MPI_Testall"),
    Experiment(
        "mpi-reduce-moving-work",
        "MPI_Allreduce; work of 15 to 50 ms passes from rank to rank",
        MPI | {"work_ms": [15, 50, 25, 30], "moves": 1},
        [fault("moving-work", EVERYONE, "moving-straggler", UNSEEN, EVEN_WORK, moving=True)],
        [Change("balance ranks", "--balance ranks", EVEN_WORK)],
    ),
    Experiment(
        "mpi-token-serialised",
        "A token lets one rank work at a time",
        MPI | {"pattern": "token", "work_ms": [15] * 4},
        [fault("serialised", EVERYONE, "serialised", "", {"pattern": "reduce"})],
        [Change("faster rank", "--faster rank:2=3", {"work_ms": [15, 15, 5, 15]})],
    ),
    Experiment(
        "mpi-halo-slow-link",
        "Halos of 128 kB on 4 hosts with links of 400 Mbit/s; one has 50",
        MPI | EVEN_WORK | {"pattern": "halo", "bytes": 131072, "mbits": [400, 400, 50, 400]},
        [slow_link(2, 400)],
    ),
    Experiment(
        "mpi-halo-network",
        "Halos of 128 kB on 4 hosts with links of 80 Mbit/s",
        MPI | EVEN_WORK | {"pattern": "halo", "bytes": 131072, "mbits": [80] * 4},
        changes=faster_network(80),
    ),
    Experiment(
        "mpi-reduce-network",
        "MPI_Allreduce of 256 kB on 4 hosts with links of 100 Mbit/s",
        MPI | EVEN_WORK | {"bytes": 262144, "mbits": [100] * 4},
        changes=faster_network(100),
    ),
    unbalanced_lammps(24),
    unbalanced_lammps(30),
    Experiment(
        "lammps-network",
        "LAMMPS on 2 hosts with links of 60 Mbit/s",
        LAMMPS | {"filled": 39.5, "steps": 300, "mbits": [60] * 2},
        changes=faster_network(60, ranks=2),
        has_verdict=False,
    ),
]
