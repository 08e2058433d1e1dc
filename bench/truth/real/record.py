"""Records the real jobs, and runs each again with its faults mended and its changes made.

python -m bench.truth.real.record build/rankscope real-jobs/ --python VENV/bin/python

Each job gets a folder with its `traces/`, its `truth.json`, and `runs.json`, which has the settings
and the times of every run. On a busy machine, start this with `chrt --rr 1`: the ranks mostly
sleep, and must wake on time.
"""

import argparse
import gzip
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import median_low

from ..truth import Planted, Rerun, Truth
from . import hosts, runners
from .experiments import EXPERIMENTS, Experiment
from .runners import Runner, Settings

# Other load only ever adds time, so the fastest runs of a variant are the ones that count.
COUNTED_RUNS = 3
# A variant is run again until those lie this close together.
SETTLED = 0.015


class Reruns:
    """Runs the variants of a job in turns, so that a change in the machine's load meets all."""

    def __init__(self, base: Settings, variants: list[Settings]) -> None:
        self.base = base
        self.times: dict[str, list[float]] = {self.key(one): [] for one in [{}, *variants]}

    def key(self, variant: Settings) -> str:
        return json.dumps(self.base | variant)

    def run(self, runner: Runner, most_rounds: int, scratch: Path, traces: Path) -> None:
        """Keeps the traces of the unchanged job's run whose time stands for it."""
        for number in range(most_rounds):
            for index, (key, times) in enumerate(self.times.items()):
                settings = json.loads(key)
                if not self.is_settled(settings):
                    hosts.throttle(settings.get("mbits", ()))
                    times.append(runner(settings, scratch / f"run-{index}-{number}"))
        kept = self.times[self.key({})].index(self.time_ns({}))
        shutil.rmtree(traces, ignore_errors=True)
        shutil.copytree(scratch / f"run-0-{kept}", traces)
        for folder in scratch.glob("run-*"):
            shutil.rmtree(folder)

    def save(self, folder: Path) -> None:
        runs = [
            {
                "changed": dict(
                    item for item in json.loads(key).items() if item not in self.base.items()
                ),
                "times_ms": [round(time / 1e6, 1) for time in times],
            }
            for key, times in self.times.items()
        ]
        lines = ",\n  ".join(map(json.dumps, runs))
        text = f'{{\n "settings": {json.dumps(self.base)},\n "runs": [\n  {lines}\n ]\n}}\n'
        (folder / "runs.json").write_text(text)

    def counted(self, variant: Settings) -> list[float]:
        return sorted(self.times[self.key(variant)])[:COUNTED_RUNS]

    def is_settled(self, variant: Settings) -> bool:
        times = self.counted(variant)
        return len(times) == COUNTED_RUNS and times[-1] <= times[0] * (1 + SETTLED)

    def time_ns(self, variant: Settings) -> float:
        return median_low(self.counted(variant))

    def gain(self, variant: Settings) -> tuple[float, float]:
        """By time a microbatch; and half the range of gains that the counted runs allow."""
        counts = [settings.get("microbatches", 1) for settings in (self.base, self.base | variant)]
        scale = counts[0] / counts[1]
        ratios = [after / before for before in self.counted({}) for after in self.counted(variant)]
        gain = 1 - scale * self.time_ns(variant) / self.time_ns({})
        return round(gain, 4), round(scale * (max(ratios) - min(ratios)) / 2, 4)


def pack(traces: Path) -> None:
    """Makes them small enough for fixtures. PyTorch names its temporary file, which is left out."""
    shutil.rmtree(traces / ".rankscope", ignore_errors=True)
    for path in traces.glob("*.json.gz"):
        text = re.sub(rb'("traceName": ")[^"]*/', rb"\1", gzip.decompress(path.read_bytes()))
        path.with_suffix("").write_bytes(text)
        path.unlink()
    subprocess.run(["zstd", "-19", "--quiet", "--rm", *traces.iterdir()], check=True)


def measure(
    experiment: Experiment, runner: Runner, rounds: int, scratch: Path, folder: Path
) -> Truth:
    sound = {key: value for mend in experiment.mends for key, value in mend.settings.items()}
    variants = [mend.settings for mend in experiment.mends]
    variants += [sound, *(change.settings for change in experiment.changes)]
    reruns = Reruns(experiment.settings, variants)
    reruns.run(runner, rounds, scratch, folder / "traces")
    reruns.save(folder)
    pack(folder / "traces")

    ranks, time_ns = list(range(experiment.settings["ranks"])), round(reruns.time_ns({}))
    truth = Truth(experiment.description, ranks, time_ns, has_verdict=experiment.has_verdict)
    for planted, settings in experiment.mends:
        gain, spread = reruns.gain(settings)
        truth.planted.append(replace(planted, gain=gain, cost=gain, spread=spread))
    truth.planted.sort(key=lambda planted: -planted.gain)
    if len(truth.planted) == 2:
        truth.planted[1].cost = round(reruns.gain(sound)[0] - truth.planted[0].gain, 4)
    for name, arguments, settings in experiment.changes:
        truth.reruns.append(Rerun(name, shlex.split(arguments), *reruns.gain(settings)))
    # The fastest run stands for one without noise.
    truth.noise = round(1 - reruns.counted({})[0] / time_ns, 4)
    truth.overhead = round(1 - reruns.gain(sound)[0], 4)
    return truth


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recorder", type=Path, help="rankscope, to record MPI")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", type=Path, default=Path("python3"), help="one with PyTorch")
    parser.add_argument("--only", default="", metavar="REGEX", help="jobs with such a name")
    parser.add_argument("--rounds", type=int, default=15, help="at most")
    options = parser.parse_args()
    chosen = [one for one in EXPERIMENTS if re.search(options.only, one.name)]
    python = Path(shutil.which(options.python) or options.python).absolute()

    def place(experiment: Experiment) -> tuple[str, bool]:
        return experiment.name.partition("-")[0], "mbits" in experiment.settings

    for (program, on_hosts), experiments in groupby(sorted(chosen, key=place), place):
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if on_hosts:
                stack.enter_context(hosts.cluster())
            runner = stack.enter_context(
                runners.pytorch(python, scratch, on_hosts)
                if program == "torch"
                else getattr(runners, program)(options.recorder.resolve(), scratch)
            )
            for experiment in experiments:
                folder = options.folder / experiment.name
                truth = measure(experiment, runner, options.rounds, scratch, folder)
                truth.save(folder)
                print(f"{experiment.name}: {truth.time_ns / 1e6:.0f} ms")
                measured: list[Planted | Rerun] = [*truth.planted, *truth.reruns]
                for one in measured:
                    print(f"  {one.name}: {one.gain:.1%}, spread {one.spread:.1%}", flush=True)


if __name__ == "__main__":
    main()
