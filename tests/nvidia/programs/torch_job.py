"""One rank of a PyTorch job with calls of known sizes: torch_job.py SCENARIO [ARGUMENT]

RANK and WORLD_SIZE say which rank; the ranks meet through a file in the working folder. It runs on
the rig, where tensors' values mean nothing, and on real GPUs. With TRACES set, torch.profiler
traces the last three of the five steps into that folder.
"""

import ctypes
import os
import signal
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.profiler import ProfilerActivity, profile, schedule

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
GPU = torch.device("cuda", RANK % torch.cuda.device_count())
FLOATS = 1024  # in 4 KiB


def floats(pieces=1):
    return torch.empty(pieces * FLOATS, device=GPU)


class Scale(nn.Module):
    """The rig has no cuBLAS, so a layer multiplies by elements."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(floats(SIZE))

    def forward(self, x):
        return x * self.weight


def training_step(model):
    return lambda: model(floats(SIZE)).sum().backward()


def ring():
    send = dist.P2POp(dist.isend, floats(), (RANK + 1) % SIZE)
    receive = dist.P2POp(dist.irecv, floats(), (RANK - 1) % SIZE)
    for work in dist.batch_isend_irecv([send, receive]):
        work.wait()


def coalesced():
    with dist._coalescing_manager(device=GPU):
        dist.all_reduce(floats())
        dist.all_reduce(floats(2))


CALLS = {
    "all_reduce": lambda: dist.all_reduce(floats()),
    "broadcast": lambda: dist.broadcast(floats(), 0),
    "reduce": lambda: dist.reduce(floats(), 1),
    "all_gather": lambda: dist.all_gather_into_tensor(floats(SIZE), floats()),
    "reduce_scatter": lambda: dist.reduce_scatter_tensor(floats(), floats(SIZE)),
    "all_to_all": lambda: dist.all_to_all_single(floats(SIZE), floats(SIZE)),
    "ring": ring,
    "recv": lambda: (dist.send if RANK % 2 else dist.recv)(floats(), RANK ^ 1),
    "coalesced": coalesced,
}


def calls():
    return lambda: [call() for call in CALLS.values()]


def ddp():
    layers = nn.Sequential(Scale(), Scale())
    return training_step(nn.parallel.DistributedDataParallel(layers, init_sync=False))


def fsdp():
    from torch.distributed.fsdp import fully_shard

    layers = nn.Sequential(Scale(), Scale())
    for module in (*layers, layers):
        fully_shard(module)
    return training_step(layers)


def pipeline():
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    example = floats(SIZE)[None].requires_grad_()
    stage = PipelineStage(Scale(), RANK, SIZE, GPU, input_args=example, output_args=example)
    # The stages vote on whether shapes are static, and the rig would lose their answer.
    stage._warmup_backward_result = lambda **_: torch.ones(1).int()
    plan = Schedule1F1B(stage, 4, loss_fn=lambda output, _: output.sum())
    batch = floats(4 * SIZE).view(4, -1)
    return lambda: plan.step(*[batch][: RANK == 0], target=batch if RANK == SIZE - 1 else None)


def experts():
    """Every rank sends r + 1 pieces to rank r, and gets them back."""
    sent, received = [(r + 1) * FLOATS for r in range(SIZE)], [(RANK + 1) * FLOATS] * SIZE
    tokens, routed = floats(sum(sent) // FLOATS), floats(sum(received) // FLOATS)

    def step():
        dist.all_to_all_single(routed, tokens, received, sent)
        routed.mul_(2)
        dist.all_to_all_single(tokens, routed, sent, received)

    return step


def graphs():
    """One all-reduce runs as it is, and then a graph of two runs in each step."""
    small, large, graph = floats(), floats(2), torch.cuda.CUDAGraph()
    dist.all_reduce(small)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        dist.all_reduce(small)
        dist.all_reduce(large.mul_(2))
    return graph.replay


def dump_flight_recorder():
    c10d = torch._C._distributed_c10d
    if hasattr(dist, "ProcessGroupNCCL2"):
        entries = c10d._dump_fr_trace(includeStackTraces=False, backend="nccl2")
    else:
        entries = c10d._dump_nccl_trace(includeStackTraces=False)
    Path("dumps").mkdir(exist_ok=True)
    Path(f"dumps/rank_{RANK}").write_bytes(entries)


def hang():
    """Rank 1 leaves out the call that the argument names. Each rank then prints "stuck"."""
    calls()()
    torch.cuda.synchronize()
    time.sleep(1)  # for the watchdog to see that those have ended
    getattr(ctypes.CDLL("libcuda.so.1"), "rig_block_kernels", bool)(True)
    if RANK != 1:
        CALLS[sys.argv[2]]()
    dump_flight_recorder()
    os.write(1, b"stuck\n")
    if RANK != 1:
        torch.cuda.synchronize()
    signal.pause()


def profiler_into(folder):
    Path(folder).mkdir(exist_ok=True)
    return profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        schedule=schedule(wait=1, warmup=1, active=3, repeat=1),
        record_shapes=True,
        on_trace_ready=lambda done: done.export_chrome_trace(f"{folder}/rank{RANK}.json.gz"),
    )


def main():
    signal.alarm(200)  # in case the test that should kill us has died
    torch.cuda.set_device(GPU)
    store = dist.FileStore("store", SIZE)
    dist.init_process_group("nccl", store=store, rank=RANK, world_size=SIZE, device_id=GPU)
    step = globals()[sys.argv[1]]()
    with profiler_into(os.environ["TRACES"]) if "TRACES" in os.environ else nullcontext() as tracer:
        for number in range(5):
            step()
            torch.cuda.synchronize()
            # The rig's kernels wait for no peer.
            store.set(f"step {number} {RANK}", "")
            store.wait([f"step {number} {rank}" for rank in range(SIZE)])
            if tracer:
                tracer.step()
    del step  # NCCL waits for its graphs to go
    dist.destroy_process_group()


main()
