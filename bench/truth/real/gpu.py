"""Records small PyTorch jobs on one NVIDIA GPU, and runs each again with its fault mended.

python -m bench.truth.real.gpu real-jobs/

The folders are like those of `record`. The work is real: a stack of linear layers in BF16.
"""

# PyTorch need not be installed where this is checked, and its classes are then of unknown type.
# mypy: allow-subclassing-any

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity, profile, schedule

from ..truth import Planted
from .experiments import LOADER, Change, Experiment, Mend
from .record import measure
from .runners import Settings

GPU = "cuda"
WARM_STEPS = 3
LARGE: Settings = {
    "ranks": 1,
    "steps": 4,
    "layers": 8,
    "rows": 8192,
    "width": 4096,
    "loader_ms": 0,
    "reads": "loss",  # what the host reads with .item(): nothing, the loss, or also every layer
    "graph": False,
}
TINY = LARGE | {"rows": 256, "width": 1024}
GRAPH = Change("without launches", "--without launches", {"graph": True})
NO_LOADER = Change("without range", f"--without {LOADER}", {"loader_ms": 0})
NO_READS = Change("without syncs", "--without syncs", {"reads": "nothing"})


def fault(name: str, kinds: list[str], causes: list[str], change: Change) -> list[Mend]:
    return [Mend(Planted(name, "job", [0], kinds, causes), change.settings)]


EXPERIMENTS = [
    Experiment(
        "gpu-loader",
        "One GPU; a batch loads in 15 ms",
        LARGE | {"loader_ms": 15},
        fault("shared-loader", ["shared-stall", "host-late"], ["data loader"], NO_LOADER),
        [NO_LOADER, NO_READS, Change("faster range", f"--faster {LOADER}=3", {"loader_ms": 5})],
    ),
    Experiment(
        "gpu-hidden-loader",
        "One GPU; a batch loads in 3 ms while the GPU still works",
        LARGE | {"loader_ms": 3, "reads": "nothing", "steps": 8},
        changes=[NO_LOADER],
    ),
    Experiment(
        "gpu-syncs",
        "One GPU; the host reads a number after every layer",
        LARGE | {"rows": 4096, "reads": "layers"},
        fault("syncs", ["sync"], [], NO_READS),
        [NO_READS],
    ),
    Experiment("gpu-healthy", "One GPU, kept busy", LARGE, changes=[NO_READS, GRAPH]),
    Experiment(
        "gpu-launches",
        "One GPU; kernels are shorter than their launches",
        TINY,
        fault("launches", ["host-late"], [], GRAPH),
        [GRAPH, NO_READS],
    ),
    Experiment("gpu-graph", "One GPU, kept busy by a CUDA graph", LARGE | {"graph": True}),
]


class Batches(torch.utils.data.Dataset):
    def __init__(self, settings: Settings) -> None:
        self.picks = torch.randperm(settings["rows"]).pin_memory()
        self.seconds = settings["loader_ms"] / 1000

    def __getitem__(self, step: int) -> torch.Tensor:
        # A sleep would let the core slow down, and with it the launches that follow.
        end = time.perf_counter() + self.seconds
        while time.perf_counter() < end:
            pass
        return self.picks


def training_step(settings: Settings) -> Callable[[], None]:
    rows, width = settings["rows"], settings["width"]
    with torch.device(GPU):
        layers = [torch.nn.Linear(width, width).bfloat16() for _ in range(settings["layers"])]
        samples, picks = torch.randn(rows, width).bfloat16(), torch.arange(rows)
        loss = torch.zeros(())
    optimizer = torch.optim.SGD(torch.nn.ModuleList(layers).parameters(), lr=1e-6)
    steps = range(WARM_STEPS + settings["steps"])
    batches = iter(torch.utils.data.DataLoader(Batches(settings), batch_size=None, sampler=steps))

    def work() -> None:
        values = samples.index_select(0, picks)
        for layer in layers:
            values = values + torch.nn.functional.gelu(layer(values))
            largest = values.detach()[0].max()
            if settings["reads"] == "layers":
                largest.item()
        mean = values.mean()
        mean.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.copy_(mean.detach())

    launch = captured(work) if settings["graph"] else work

    def step() -> None:
        picks.copy_(next(batches), non_blocking=True)
        launch()
        if settings["reads"] != "nothing":
            loss.item()

    return step


def captured(work: Callable[[], None]) -> Callable[[], None]:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    replay: Callable[[], None] = graph.replay
    return replay


def run(settings: Settings, folder: Path) -> float:
    folder.mkdir()
    gc.collect()
    step = training_step(settings)
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        schedule=schedule(wait=0, warmup=1, active=settings["steps"], repeat=1),
        record_shapes=True,
        on_trace_ready=lambda done: done.export_chrome_trace(f"{folder}/rank0.json.gz"),
    ) as profiler:
        for _ in range(WARM_STEPS):
            step()
        torch.cuda.synchronize()
        for number in range(settings["steps"]):
            profiler.step()
            if number == 0:
                start = time.monotonic_ns()
            step()
        torch.cuda.synchronize()
        return time.monotonic_ns() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=7, help="at most")
    options = parser.parse_args()
    gc.disable()  # A collection would be a fault that nobody planted.
    with tempfile.TemporaryDirectory() as scratch:
        for experiment in EXPERIMENTS:
            folder = options.folder / experiment.name
            truth = measure(experiment, run, options.rounds, Path(scratch), folder)
            truth.save(folder)
            gains = ", ".join(f"{rerun.name} {rerun.gain:.1%}" for rerun in truth.reruns)
            print(f"{experiment.name}: {truth.time_ns / 1e6:.0f} ms; {gains}", flush=True)


if __name__ == "__main__":
    main()
