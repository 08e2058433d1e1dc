"""What a process knows of its place in a job, and how it complains without failing."""

import contextlib
import os
import sys

# Of torchrun, Open MPI, MPICH and Slurm. The inner launcher comes first.
_VARIABLES = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]


def rank_and_size() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    for names in _VARIABLES:
        rank, size = (os.environ.get(name, "") for name in names)
        if rank.isdecimal():
            return int(rank), int(size) if size.isdecimal() else int(rank) + 1
    return 0, 1


def tell(text: str) -> None:
    """Not a warning, since a program may turn those into exceptions."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"rankscope: {text}\n")
        sys.stderr.flush()
