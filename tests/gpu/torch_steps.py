"""Steps of PyTorch on one NVIDIA GPU: torch_steps.py eager|graph [FOLDER]

A step is ten sines and, on a communicator of one rank, an all-reduce of 4 MiB. One step warms up,
and ten follow. Given a folder, torch.profiler traces three of them into it, and its own totals of
each kernel are printed.
"""

import json
import sys

import torch
import torch.distributed as dist
from torch.profiler import ProfilerActivity, profile, schedule

STEPS = 10


def work():
    for _ in range(10):
        numbers.sin_()
    dist.all_reduce(numbers, dist.ReduceOp.AVG)


def step():
    graph.replay() if graph else work()
    torch.cuda.synchronize()


def export(done):
    done.export_chrome_trace(f"{sys.argv[2]}/rank0.json.gz")
    on_device = (e for e in done.key_averages() if e.device_type == torch.autograd.DeviceType.CUDA)
    kernels = (e for e in on_device if not e.is_user_annotation and not e.key.startswith("Mem"))
    print(json.dumps({e.key: [e.count, e.device_time_total * 1000] for e in kernels}))


device = torch.device("cuda", 0)
dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1, device_id=device)
numbers, graph = torch.ones(1 << 20, device=device), None
step()
if sys.argv[1] == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
if len(sys.argv) > 2:
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        schedule=schedule(wait=5, warmup=2, active=3, repeat=1),
        record_shapes=True,
        on_trace_ready=export,
    ) as profiler:
        for _ in range(STEPS):
            step()
            profiler.step()
else:
    for _ in range(STEPS):
        step()
graph = None  # NCCL waits for its graphs to go
dist.destroy_process_group()
