"""Runs jobs on the rig: the real NCCL, or the real PyTorch, over a test double of CUDA."""

import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from recording import BUILD, RANKSCOPE, finish, started
from sanitizers import IS_SANITIZED

RIG = BUILD / "tests" / "nvidia" / "rig"
NCCL_JOB = RIG / "nccl_job"

needs_rig = pytest.mark.skipif(
    not NCCL_JOB.exists() or IS_SANITIZED,
    reason="it needs x86-64, CUDA 13 and NCCL, and tests the recorder, which has no sanitizers",
)

LINES = (Path(__file__).parent / "rig" / "settings.env").read_text().splitlines()[1:]
SETTINGS = {**dict(line.split("=") for line in LINES), "LD_LIBRARY_PATH": str(RIG)}


def nccl_wheel():
    """The folder of the NCCL that pip has installed."""
    folders = (Path(entry, "nvidia/nccl/lib") for entry in sys.path)
    found = next((folder for folder in folders if (folder / "libnccl.so.2").exists()), None)
    return found or pytest.skip("nvidia-nccl-cu13 is not installed")


def recorder(*flags):
    return [RANKSCOPE, "record", "-o", "out", "--no-tally", *flags, "--"]


@contextmanager
def ranks_of(command, size=4, **env):
    """The processes of a job, numbered as by torchrun; with a size of 0, one without a number.
    A `{rank}` in a variable's value becomes the number."""
    numbers = [
        {"RANK": str(rank), "WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1"}
        | {name: value.format(rank=rank) for name, value in env.items()}
        for rank in range(size)
    ]
    with ExitStack() as stack:
        yield [
            stack.enter_context(started(*command, env={**SETTINGS, **env, **own}))
            for own in numbers or [{}]
        ]


def run_job(command, size=4, **env):
    with ranks_of(command, size, **env) as processes:
        return [finish(process) for process in processes]
