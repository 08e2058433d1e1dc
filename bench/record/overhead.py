"""Measures what recording costs, and how fast large recordings are read. Run `make bench` first."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAMMPS_RUNS = 9
Command = Sequence[str | Path]
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMP_NUM_THREADS": "1",
}


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def output(command: Command, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def show(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def start_table(*headings: str) -> None:
    print()
    show(*headings)
    show(*["---"] * len(headings))


def time_calls(build: Path, rounds: int) -> dict[str, dict[str, tuple[float, float]]]:
    """For each contender and pattern: the fastest batch, and the lowest mean of a whole run."""
    record: Command = [build / "rankscope", "record", "--no-tally"]
    contenders: dict[str, Command] = {
        "nothing": [],
        "bare wrapper": ["env", f"LD_PRELOAD={build}/bench/record/bare.so"],
        "rankscope": [*record, "--"],
        "rankscope --trace": [*record, "--trace", "--"],
    }
    if shutil.which("eztrace"):
        contenders["EZTrace"] = ["eztrace", "-t", "openmpi"]
    times: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in contenders}
    for _ in range(rounds):
        for name, prefix in contenders.items():
            with scratch() as folder:
                command = ["mpiexec.openmpi", "-n", "1", *prefix, build / "bench/record/calls"]
                lines = re.findall(r"pattern (\S+) (\S+) (\S+)", output(command, folder))
            for pattern, best, mean in lines:
                old = times[name].get(pattern, (float(best), float(mean)))
                times[name][pattern] = min(old[0], float(best)), min(old[1], float(mean))
    return times


def calls(build: Path, rounds: int) -> float:
    """Returns the most nanoseconds that rankscope adds to a call, on average."""
    times = time_calls(build, rounds)
    alone = times.pop("nothing")
    for which, title in enumerate(["ns, fastest batch", "ns, mean of a run"]):
        start_table(title, *alone)
        show("the call itself", *(f"{ns[which]:.1f}" for ns in alone.values()))
        for name, patterns in times.items():
            cells = []
            for pattern, ns in alone.items():
                added = patterns[pattern][which] - ns[which]
                floor = times["bare wrapper"][pattern][which] - ns[which]
                cells.append(f"{added:+.1f} ({added / floor:.1f}x)")
            show(name, *cells)
    return max(times["rankscope"][pattern][1] - ns[1] for pattern, ns in alone.items())


def lammps(build: Path, rounds: int) -> None:
    added_ns = calls(build, rounds)
    ranks = 2
    program: list[str | Path] = [
        "lmp",
        "-in",
        ROOT / "tests/record/programs/in.melt",
        "-log",
        "none",
    ]
    program += ["-var", "cells", "6", "-var", "steps", "3000"]
    record: Command = [build / "rankscope", "record", "--format=json"]
    contenders: dict[str, Command] = {
        "nothing": [],
        "rankscope": [*record, "--"],
        "rankscope --trace": [*record, "--trace", "--"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    count = 0
    for _ in range(LAMMPS_RUNS):
        for name, prefix in contenders.items():
            command = ["mpiexec.openmpi", "-n", str(ranks), *prefix, *program, "-screen", "none"]
            with scratch() as folder:
                start = time.perf_counter()
                printed = output(command, folder)
                seconds[name].append(time.perf_counter() - start)
            if prefix:
                count = sum(row["calls"] for row in json.loads(printed)["tables"]["tally"])
    start_table(f"LAMMPS, {ranks} ranks, wall seconds", "least", "median", "most")
    for name, runs in seconds.items():
        show(name, *(f"{pick(runs):.3f}" for pick in (min, statistics.median, max)))
    share = count / ranks * added_ns / 1e9 / min(seconds["nothing"])
    print(f"\n{count // ranks:,} calls a rank x {added_ns:.0f} ns = {share:.3%} of the run")


def scale(build: Path, rounds: int) -> None:
    start_table("ranks", "distinct sizes", "on disk", "tally", "a rank", "matrix")
    for ranks in 512, 2500, 10000:
        with scratch() as folder:
            generate: Command = [build / "bench/record/generate_recording", str(ranks)]
            output(["env", "RANKSCOPE_OUTPUT=job", *generate], folder)
            size = sum(path.stat().st_size for path in (folder / "job").iterdir())
            best = {"tally": float("inf"), "matrix": float("inf")}
            for _ in range(rounds):
                for command in best:
                    start = time.perf_counter()
                    output([build / "rankscope", command, "job"], folder)
                    best[command] = min(best[command], time.perf_counter() - start)
            tally = json.loads(
                output([build / "rankscope", "tally", "--format=json", "job"], folder)
            )
        sizes = sum(row["count"] for row in tally["tables"]["traffic"])
        show(
            f"{ranks:,}",
            f"{sizes:,}",
            f"{size / 1e6:.0f} MB",
            f"{best['tally']:.3f} s",
            f"{best['tally'] / ranks * 1e6:.0f} us",
            f"{best['matrix']:.3f} s",
        )


def main() -> None:
    parts = {"calls": calls, "lammps": lammps, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, help="lammps includes calls")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.build.resolve(), arguments.rounds)


if __name__ == "__main__":
    main()
