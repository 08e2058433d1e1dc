"""What the scenarios of programs/torch_job.py communicate on two ranks, by op, over both ranks."""

from collections import Counter

from recording import analyze

STEPS, TRACED_STEPS = 5, 3
PIECE = 4096
HANGS = ["all_reduce", "broadcast", "all_to_all", "recv"]

# In pieces a step. A collective counts with each rank's input.
PIECES = {
    "calls": {
        "all_reduce": 2 * (1 + 1 + 2),
        "broadcast": 2,
        "reduce": 2,
        "all_gather": 2,
        "reduce_scatter": 2 * 2,
        "all_to_all": 2 * 2,
        "send": 2 + 1,
        "recv": 2 + 1,
    },
    "ddp": {"all_reduce": 2 * 4},
    "fsdp": {"all_gather": 2 * 4, "reduce_scatter": 2 * 2 * 2},
    "pipeline": {"send": 2 * 4 * 2, "recv": 2 * 4 * 2},
    "experts": {"all_to_all": 2 * (3 + 3)},
    "graphs": {"all_reduce": 2 * (1 + 2)},
}

# What pipeline stages exchange before their first step, by the release that began to.
HANDSHAKES = {
    (2, 0): {"send": 2 * 4, "recv": 2 * 4},  # a number each way
    (2, 12): {"send": 4, "recv": 4},  # a vote, whose answer the job leaves out
    (2, 16): {"send": 2 * 4, "recv": 2 * 4, "all_reduce": 2 * 2 * 4},  # and a vote and a barrier
}


def traced_bytes(scenario):
    """A graph's kernels carry no sizes."""
    pieces = PIECES[scenario].items()
    return {op: None if scenario == "graphs" else TRACED_STEPS * n * PIECE for op, n in pieces}


def recorded_bytes(scenario, release):
    """With what happens only once: DDP's order of buckets, a handshake, the warming up."""
    total = Counter({op: STEPS * count * PIECE for op, count in PIECES[scenario].items()})
    if scenario == "experts":
        # NCCL has no uneven all-to-all, so PyTorch sends and receives.
        return dict.fromkeys(["send", "recv"], total["all_to_all"])
    once = {
        "ddp": {"broadcast": 2 * (12 + 4)},
        "pipeline": HANDSHAKES[max(first for first in HANDSHAKES if first <= release)],
        "graphs": {"all_reduce": 2 * PIECE},
    }
    return dict(total + Counter(once.get(scenario, {})))


def bytes_by_op(path):
    sums = {}
    for row in analyze("collectives", path=path)["operations"]:
        sums[row["op"]] = None if row["bytes"] is None else sums.get(row["op"], 0) + row["bytes"]
    return sums


def culprits(path):
    return [row["rank"] for row in analyze("hang", path=path)["hang"] if row["culprit"]]
