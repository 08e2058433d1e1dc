"""Measures what the CUDA and NCCL back ends add to a call. CUDA is a test double; NCCL is real.

Build with -DRANKSCOPE_TESTS=ON -DRANKSCOPE_BENCH=ON first.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

Times = dict[str, tuple[float, float]]
HOOKS = ["LD_PRELOAD", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"]
RIG_SETTINGS = Path(__file__).parents[2] / "tests/nvidia/rig/settings.env"


def run_once(command: list[str], settings: dict[str, str], times: Times) -> None:
    """Keeps the fastest batch and the lowest mean of each pattern."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **settings}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    for pattern, best, mean in re.findall(r"pattern (.+) (\S+) (\S+)", done.stdout.decode()):
        old = times.get(pattern, (float(best), float(mean)))
        times[pattern] = min(old[0], float(best)), min(old[1], float(mean))


def show(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |")


def compare(
    program: str, settings: dict[str, str], floor: list[str], record: list[str], rounds: int
) -> None:
    contenders = {
        "nothing": [],
        "bare tool": ["env", *floor],
        "rankscope": [*record, "--"],
        "rankscope --trace": [*record, "--trace", "--"],
    }
    times: dict[str, Times] = {name: {} for name in contenders}
    for _ in range(rounds):
        for name, prefix in contenders.items():
            run_once([*prefix, program], settings, times[name])

    alone = times.pop("nothing")
    for which, title in enumerate(["CPU ns, fastest batch", "CPU ns, mean of a run"]):
        print()
        show(title, *alone)
        show(*["---"] * (len(alone) + 1))
        show("the call itself", *(f"{ns[which]:.1f}" for ns in alone.values()))
        for name, patterns in times.items():
            cells = []
            for pattern, ns in alone.items():
                added = patterns[pattern][which] - ns[which]
                least = times["bare tool"][pattern][which] - ns[which]
                cells.append(f"{added:+.1f} ({added / least:.1f}x)")
            show(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    build, rounds = arguments.build.resolve(), arguments.rounds
    record = [f"{build}/rankscope", "record", "--no-tally"]
    hooks = [f"{hook}={build}/bench/nvidia/libnvidia_bare.so" for hook in HOOKS]
    doubles = {"LD_LIBRARY_PATH": f"{build}/tests/nvidia"}
    rig = dict(re.findall(r"^(\w+)=(.*)", RIG_SETTINGS.read_text(), re.MULTILINE))
    rig["LD_LIBRARY_PATH"] = f"{build}/tests/nvidia/rig"
    collectives = f"{build}/bench/nvidia/nvidia_collectives"

    print("CUDA and NVTX")
    compare(f"{build}/bench/nvidia/nvidia_calls", doubles, hooks[1:], record, rounds)
    print("\nNCCL's back end alone, against a bare wrapper")
    compare(collectives, rig, hooks[:1], [*record, "-b", "nccl"], rounds)
    print("\nAll back ends, which also see NCCL's own calls and ranges")
    compare(collectives, rig, hooks, record, rounds)


if __name__ == "__main__":
    main()
