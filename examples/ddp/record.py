"""Records the traces beside this script: data-parallel training on four CPU ranks over gloo.

Rank 2 reads its samples from slow storage, and the others wait for it in every all-reduce.
Usage, with PyTorch installed: python examples/ddp/record.py
"""

import os
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.profiler import ProfilerActivity, profile, schedule

RANKS, SLOW_RANK = 4, 2
WARM_UP_STEPS, STEPS, BATCH = 3, 4, 32


class Samples:
    def __init__(self, seconds_each: float) -> None:
        self.seconds_each = seconds_each

    def __len__(self) -> int:
        return (WARM_UP_STEPS + STEPS) * BATCH

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        if index % BATCH == 0:
            time.sleep(self.seconds_each * BATCH)
        return self.features, index % 10

    features = torch.randn(256)


def train(rank: int, rendezvous: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous}", world_size=RANKS, rank=rank)
    layers = [torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = torch.utils.data.DataLoader(Samples(0.0008 if rank == SLOW_RANK else 0), BATCH)
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=WARM_UP_STEPS, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(f"rank{rank}.pt.trace.json.gz"),
        record_shapes=True,
    ) as profiler:
        for features, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(features), labels).backward()
            optimizer.step()
            profiler.step()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    os.chdir(Path(__file__).resolve().with_name("traces"))
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, args=(f"{folder}/rendezvous",), nprocs=RANKS)
