"""Measures what the CUDA and NCCL back ends add to a call, on the tests' doubles of the libraries.

Build with -DRANKSCOPE_TESTS=ON -DRANKSCOPE_BENCH=ON first.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

Times = dict[str, tuple[float, float]]
HOOKS = ["LD_PRELOAD", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "NCCL_PROFILER_PLUGIN"]


def run_once(build: Path, prefix: list[str], times: Times) -> None:
    """Keeps the fastest batch and the lowest mean of each pattern."""
    for plugin in ("0", "5"):
        doubles = {"LD_LIBRARY_PATH": f"{build}/tests/nvidia", "DOUBLE_NCCL_PLUGIN": plugin}
        with tempfile.TemporaryDirectory() as folder:
            printed = subprocess.run(
                [*prefix, f"{build}/bench/nvidia/nvidia_calls"],
                cwd=folder,
                env={**os.environ, **doubles},
                capture_output=True,
                text=True,
                check=True,
            ).stdout
        for pattern, best, mean in re.findall(r"pattern (\S+) (\S+) (\S+)", printed):
            if pattern == "all-reduce":
                pattern += ", wrapper" if plugin == "0" else ", plugin too"
            old = times.get(pattern, (float(best), float(mean)))
            times[pattern] = min(old[0], float(best)), min(old[1], float(mean))


def show(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    record = [f"{build}/rankscope", "record", "--no-tally", "--nccl-channels"]
    contenders = {
        "nothing": [],
        "bare tool": ["env", *(f"{hook}={build}/bench/nvidia/libnvidia_bare.so" for hook in HOOKS)],
        "rankscope": [*record, "--"],
        "rankscope --trace": [*record, "--trace", "--"],
    }
    times: dict[str, Times] = {name: {} for name in contenders}
    for _ in range(arguments.rounds):
        for name, prefix in contenders.items():
            run_once(build, prefix, times[name])

    alone = times.pop("nothing")
    for which, title in enumerate(["CPU ns, fastest batch", "CPU ns, mean of a run"]):
        print()
        show(title, *alone)
        show(*["---"] * (len(alone) + 1))
        for name, patterns in times.items():
            cells = []
            for pattern, ns in alone.items():
                added = patterns[pattern][which] - ns[which]
                floor = times["bare tool"][pattern][which] - ns[which]
                cells.append(f"{added:+.1f} ({added / floor:.1f}x)")
            show(name, *cells)


if __name__ == "__main__":
    main()
