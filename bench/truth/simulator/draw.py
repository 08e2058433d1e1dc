"""Draws a healthy job of a given kind: its size, its habits, and how it is captured."""

import random
from dataclasses import replace

from .setup import Capture, Setup

SIZES = {8: 9, 16: 8, 32: 4, 64: 2, 128: 0.6, 256: 0.6}
STEPS = (1, 2, 3, 3, 4, 5, 6, 8, 12, 20)
# Of ranks, steps, layers and microbatches multiplied. Larger jobs get fewer steps, to stay quick.
MOST_LAYER_PASSES = 900


def layout(setup: Setup, draw: random.Random) -> Setup:
    ranks = setup.ranks
    if setup.kind == "tensor":
        return replace(setup, tensor=draw.choice([size for size in (2, 4, 8) if size < ranks]))
    if setup.kind == "fsdp":
        hybrid = ranks > 8 and draw.random() < 0.6
        return replace(setup, shard=8 if hybrid else ranks, limits_gathers=draw.random() < 0.5)
    if setup.kind == "experts":
        return replace(setup, shard=min(ranks, draw.choice((4, 8, 8, 16))), layers=2)
    if setup.kind == "pipeline":
        stages = draw.choice([count for count in (2, 4, 4, 8) if count < ranks])
        tensor = draw.choice((1, 1, 2)) if 4 * stages <= ranks <= 64 else 1
        microbatches = draw.choice((4, 6, 8, 12)) if ranks <= 32 else 4
        return replace(setup, stages=stages, tensor=tensor, microbatches=microbatches, layers=1)
    if setup.kind == "decode":
        ranks = min(ranks, 16)
        return replace(setup, ranks=ranks, tensor=ranks, layers=6, hidden=16384, tokens=64)
    return setup


def capture(setup: Setup, draw: random.Random) -> Capture:
    earlier_steps = draw.choice((0, 1, 1, 2)) if setup.ranks <= 32 else 0
    early = draw.sample(range(setup.ranks), setup.ranks // 3) if earlier_steps == 2 else []
    return Capture(
        shapes=draw.random() < 0.75,
        sync_records=draw.random() < 0.5,
        sequence_numbers=draw.random() < 0.3,
        pass_names=draw.choice(("none", "words", "codes")),
        start_skew_ns=draw.choice((0.2e6, 2e6, 150e6)) if setup.steps >= 4 else 0.2e6,
        clock_skew_ns=draw.choice((0, 1e6, 50e6)),
        earlier_steps=earlier_steps,
        early_ranks=frozenset(early),
    )


def draw_setup(kind: str, draw: random.Random, least_steps: int = 1) -> Setup:
    setup = Setup(
        kind=kind,
        seed=draw.getrandbits(32),
        ranks=draw.choices(list(SIZES), list(SIZES.values()))[0],
        steps=draw.choice(STEPS),
        layers=draw.choice((2, 3, 4)),
        hidden=draw.choice((1024, 2048, 2048)),
        tokens=draw.choice((8192, 16384)),
        long_sequences=draw.random() < 0.6,
        dispatch_ns=draw.uniform(15e3, 70e3),
        loader_ns=draw.uniform(30e3, 150e3),
        reads_loss=draw.random() < 0.7,
        pinned=draw.random() < 0.75,
        fabric_gbps=draw.uniform(150, 400),
        network_gbps=draw.uniform(40, 180),
        interference=draw.uniform(0.03, 0.2),
        noise=draw.choice((0.01, 0.02, 0.03)),
    )
    setup = layout(setup, draw)
    if setup.ranks > 64:
        setup = replace(setup, layers=min(setup.layers, 2))
    most_steps = MOST_LAYER_PASSES // (setup.ranks * setup.layers * setup.microbatches)
    setup = replace(setup, steps=max(min(setup.steps, most_steps), least_steps))
    return replace(setup, capture=capture(setup, draw))


def describe(setup: Setup) -> str:
    capture = setup.capture
    words = [f"{setup.ranks} ranks", f"{setup.steps} steps"]
    words += [
        f"{name} {size}" for name in ("tensor", "shard") if (size := getattr(setup, name)) > 1
    ]
    if setup.stages > 1:
        words.append(f"{setup.schedule} {setup.stages}x{setup.microbatches} {capture.pass_names}")
    habits = {
        "no shapes": not capture.shapes,
        "sync records": capture.sync_records,
        "no loss read": not setup.reads_loss and setup.kind != "decode",
        "late starts": capture.start_skew_ns > 10e6,
        "uneven windows": bool(capture.early_ranks),
    }
    return ", ".join(words + [habit for habit, present in habits.items() if present])
