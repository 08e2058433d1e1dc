"""A rank of a PyTorch job over gloo: torch_job.py RANK RANKS STORE.

It stays up for many runs. Each line of input is a run's settings as JSON, and is answered with the
times at which the profiled steps began and ended. A layer waits for a time in proportion to its
rows instead of computing, so that four ranks behave on two busy cores as on four devices.
"""

# PyTorch need not be installed where this is checked, and its classes are then of unknown type.
# mypy: allow-subclassing-any, allow-untyped-decorators

import gc
import json
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import pipelining
from torch.profiler import ProfilerActivity, profile, record_function, schedule

Settings = dict[str, Any]
WIDTH = 32
ROW_SECONDS = 5e-3 / 64
WARM_STEPS = 2
slowness = {"forward": 1.0, "backward": 1.0}


@torch.library.custom_op("job::layer", mutates_args=())
def layer(values: torch.Tensor) -> torch.Tensor:
    time.sleep(len(values) * ROW_SECONDS * slowness["forward"])
    return values.clone()


@torch.library.custom_op("job::layer_backward", mutates_args=())
def layer_backward(values: torch.Tensor) -> torch.Tensor:
    time.sleep(len(values) * ROW_SECONDS * slowness["backward"])
    return values.clone()


class Timed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: torch.Tensor, waits_forward: bool) -> torch.Tensor:
        return layer(values) if waits_forward else values.clone()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return layer_backward(gradient), None


class Layer(torch.nn.Module):
    """Its forward pass, its input's gradient and its weights' gradient take equally long."""

    def __init__(self, parameters: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(parameters))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        weights = self.weight[:WIDTH].expand(len(values), WIDTH)
        return Timed.apply(values, True) * Timed.apply(weights, False)


class Batches(torch.utils.data.Dataset):
    def __init__(self, rows: list[int], seconds: float) -> None:
        self.rows, self.seconds = rows, seconds

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, step: int) -> torch.Tensor:
        time.sleep(self.seconds)
        return torch.ones(self.rows[step], WIDTH)


def augment(values: torch.Tensor) -> torch.Tensor:
    for _ in range(8):
        values = values.sin() + 1
    return values


def data_parallel(settings: Settings, rank: int) -> Callable[[int], None]:
    layers = torch.nn.Sequential(*(Layer(settings["parameters"]) for _ in range(3)))
    bucket_mb = 4 * settings["parameters"] / 2**20
    model = torch.nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=bucket_mb)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    turns = range(-WARM_STEPS, settings["steps"])
    rows = [settings["rows"][(rank + step * settings["moves"]) % 4] for step in turns]
    dataset = Batches(rows, settings["loader_ms"][rank] / 1000)
    batches = iter(torch.utils.data.DataLoader(dataset, batch_size=None))
    if rank in settings["recompiles"]:
        torch.compiler.reset()
        compiled = torch.compile(augment, backend="eager", dynamic=False)
    state = torch.zeros(20_000_000) if rank in settings["saves"] else None

    def train(step: int) -> None:
        batch = next(batches).requires_grad_()
        if rank in settings["recompiles"]:
            compiled(torch.ones(10 + step))
        if rank in settings["collects"] and step % 2:
            gc.collect()
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if step == 2 and state is not None:
            with record_function("save_checkpoint"), tempfile.TemporaryFile() as file:
                torch.save(state, file)
        if step == 2:
            time.sleep(settings["pause_ms"] / 1000)

    return train


def pipelined(settings: Settings, rank: int) -> Callable[[int], None]:
    layers = torch.nn.Sequential(*(Layer(WIDTH) for _ in range(settings["layers"][rank])))
    stages, count = dist.get_world_size(), settings["microbatches"]
    stage = pipelining.PipelineStage(layers, rank, stages, torch.device("cpu"))
    loss = torch.nn.functional.mse_loss
    if settings["schedule"] == "zero-bubble":
        passes = pipelining.ScheduleInterleavedZeroBubble([stage], count, loss_fn=loss)
    else:
        single = {"gpipe": pipelining.ScheduleGPipe, "1f1b": pipelining.Schedule1F1B}
        passes = single[settings["schedule"]](stage, count, loss_fn=loss)
    optimizer = torch.optim.SGD(layers.parameters(), lr=1e-6)

    def train(step: int) -> None:
        batch = torch.ones(count * settings["rows"][rank], WIDTH)
        if rank == 0:
            passes.step(batch.requires_grad_())
        else:
            passes.step(target=batch if rank == stages - 1 else None)
        dist.all_reduce(layers[0].weight.grad.norm())  # as clipping does
        optimizer.step()
        optimizer.zero_grad()

    return train


def run(settings: Settings, rank: int) -> tuple[int, int]:
    slowness["backward"] = settings["slowness"][rank]
    slowness["forward"] = settings["slowness"][rank] / settings["forward_speed"]
    train = (pipelined if "schedule" in settings else data_parallel)(settings, rank)
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=WARM_STEPS, active=settings["steps"], repeat=1),
        record_shapes=True,
        with_stack=settings["stacks"],
        on_trace_ready=lambda done: done.export_chrome_trace(
            f"{settings['folder']}/rank{rank}.json.gz"
        ),
    ) as profiler:
        for step in range(-WARM_STEPS, settings["steps"]):
            if step > -WARM_STEPS:
                profiler.step()
            if step == 0:
                start = time.monotonic_ns()
            train(step)
        end = time.monotonic_ns()
    return start, end


def main() -> None:
    rank, ranks, store = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
    gc.disable()  # Only planted collections happen.
    for line in sys.stdin:
        print(*run(json.loads(line), rank), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
