"""Records the programs that run on the test doubles of NVIDIA's libraries."""

import json

import pytest
from recording import BUILD, RANKSCOPE, cells, record, run

PROGRAMS = BUILD / "tests" / "nvidia"
CUDA_PROGRAM = PROGRAMS / "cuda_program"
NCCL_PROGRAM = PROGRAMS / "nccl_program"

# The loader then finds the doubles in place of CUPTI, NVML and NCCL.
DOUBLES = {"LD_LIBRARY_PATH": str(PROGRAMS)}

needs_doubles = pytest.mark.skipif(not CUDA_PROGRAM.exists(), reason="built without CUPTI or NCCL")


def record_cuda(*scenarios, flags=(), **env):
    env = {**DOUBLES, **env}
    done = record("-o", "out", "--no-tally", *flags, "--", CUDA_PROGRAM, *scenarios, env=env)
    assert done.stdout == "done\n"
    return done


def job(scenario, *more, launcher=True, prefix="", ranks="0 1 2 3", program=NCCL_PROGRAM):
    """A command that starts each rank as a process, numbered as by torchrun or not at all."""
    numbers = "RANK=$r WORLD_SIZE=4 MASTER_ADDR=none" if launcher else ""
    words = " ".join(map(str, more))
    each = f'{numbers} {prefix} "$0" {scenario} $r {words}'
    return ["sh", "-c", f"for r in {ranks}; do {each} & done; wait", program]


def record_nccl(command, plugin, *flags, **env):
    env = {**DOUBLES, **env, "DOUBLE_NCCL_PLUGIN": str(plugin)}
    return record("-o", "out", "--no-tally", *flags, "--", *command, env=env)


def model(rank):
    """Everything that the reader makes of one rank."""
    return json.loads(run(BUILD / "dump_model", "out").stdout.splitlines()[rank])


def text(*arguments, **options):
    return run(RANKSCOPE, *arguments, **options).stdout


STEPS = 5
# What a rank sends to the next in one step's all-reduce, all-gather and reduce-scatter.
RING_BYTES = 2 * 4000 * 3 // 4 + 400 * 3 + 100 * 3


def assert_mixed_matrix(gpu=lambda rank: rank):
    def between(ranks, size, count):
        return {(f"gpu{gpu(a)}", f"gpu{gpu(b)}"): (size * STEPS, count * STEPS) for a, b in ranks}

    ring, halves = [(r, (r + 1) % 4) for r in range(4)], [(2, 0), (3, 1)]
    assert cells("p2p") == between(ring, 256, 1) | between(halves, 7, 1)
    assert cells("collective") == between(ring, RING_BYTES, 3) | between(halves, 64, 1)


def operations(rank):
    """Each comm of the model, with its event and its group's members."""
    found = model(rank)
    members = {group["name"]: group["members"] for group in found["groups"]}
    return [
        {**comm, "members": members[comm["group"]], "event": found["events"][comm["event"]]}
        for comm in found["comms"]
    ]
