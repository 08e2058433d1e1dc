"""A small data-parallel training with one planted fault, for the guide "My training is slow".

It needs no GPU: torchrun --standalone --nproc-per-node 4 examples/torch/train.py
"""

import time

import rankscope.torch
import torch
import torch.distributed as dist

STEPS, BATCH = 12, 32


class Samples:
    def __len__(self) -> int:
        return STEPS * BATCH

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        if dist.get_rank() == 2:
            time.sleep(0.004)  # this rank's storage is slow
        return torch.ones(256), index % 10


dist.init_process_group("gloo")
layers = [torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)]
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

with rankscope.torch.profile("traces") as profiler:
    for features, labels in torch.utils.data.DataLoader(Samples(), BATCH):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(features), labels).backward()
        optimizer.step()
        profiler.step()

dist.destroy_process_group()
