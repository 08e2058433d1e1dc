"""Measures what recording adds to a training step on a real NVIDIA GPU. It needs PyTorch.

The model has GPT-2's shape (12 layers of 768), in BF16 under DDP on one rank. Each contender is a
process that stays alive, and they train in turns. Build with -DRANKSCOPE_BENCH=ON first.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 10
# Large batches keep the GPU busy. With tiny ones it waits for the host, which is the worst case.
BATCHES = {"16 x 1024 tokens": (16, 1024), "1 x 128 tokens": (1, 128)}


def train() -> None:
    """Answers each line `SEQUENCES TOKENS` with the milliseconds of a step."""
    import torch
    import torch.distributed as dist
    from torch import nn

    gpu = torch.device("cuda", 0)
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1, device_id=gpu)
    with gpu:
        layers = [
            nn.TransformerEncoderLayer(768, 12, 3072, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(12)
        ]
        model = nn.Sequential(nn.Embedding(50304, 768), *layers, nn.Linear(768, 50304)).bfloat16()
    parallel = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    for line in sys.stdin:
        tokens = torch.randint(50304, tuple(map(int, line.split())), device=gpu)
        for step in range(STEPS + 1):
            if step == 1:
                torch.cuda.synchronize()
                start = time.perf_counter()
            nn.functional.cross_entropy(parallel(tokens).flatten(0, 1), tokens.flatten()).backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.cuda.synchronize()
        took = time.perf_counter() - start
        torch.cuda.empty_cache()  # the contenders share the GPU's memory
        print("step", took / STEPS * 1000, flush=True)
    dist.destroy_process_group()


def step_ms(trainer: "subprocess.Popen[str]", batch: tuple[int, int]) -> float:
    assert trainer.stdin and trainer.stdout
    print(*batch, file=trainer.stdin, flush=True)
    return float(next(line for line in trainer.stdout if line.startswith("step ")).split()[1])


def recorders(build: Path, folder: str) -> dict[str, list[str]]:
    """What goes before each contender's command."""
    record = [f"{build}/rankscope", "record", "--no-tally", "-o"]
    return {
        "not recorded": [],
        "not recorded, again": [],
        "bare tool": ["env", f"CUDA_INJECTION64_PATH={build}/bench/nvidia/libnvidia_bare.so"],
        "rankscope": [*record, f"{folder}/sums", "--"],
        "rankscope --trace": [*record, f"{folder}/trace", "--trace", "--"],
        "rankscope --no-device-time": [*record, f"{folder}/calls", "--no-device-time", "--"],
        "rankscope --cuda-getters": [*record, f"{folder}/getters", "--cuda-getters", "--"],
        "rankscope -b nccl": [*record, f"{folder}/nccl", "-b", "nccl", "--"],
    }


def compare(contenders: dict[str, list[str]], rounds: int) -> None:
    trainers = {
        name: subprocess.Popen(
            [*prefix, sys.executable, __file__, "--train"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "NCCL_SOCKET_IFNAME": "lo", "NCCL_RAS_ENABLE": "0"},
            text=True,
        )
        for name, prefix in contenders.items()
    }
    for title, batch in BATCHES.items():
        turns = [{name: step_ms(t, batch) for name, t in trainers.items()} for _ in range(rounds)]
        print(f"\n| {title} | median ms | least ms | added to the median |\n" + "| --- " * 4 + "|")
        times = {name: [turn[name] for turn in turns[1:]] for name in trainers}
        alone = statistics.median(times["not recorded"] + times["not recorded, again"])
        for name, each in times.items():
            median = statistics.median(each)
            print(f"| {name} | {median:.2f} | {min(each):.2f} | {median / alone - 1:+.1%} |")
    for trainer in trainers.values():
        trainer.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--rounds", type=int, default=10, help="the first warms up")
    parser.add_argument("--train", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.train:
        train()
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(recorders(arguments.build.resolve(), folder), arguments.rounds)


if __name__ == "__main__":
    main()
