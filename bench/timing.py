"""Times whole processes. Every benchmark compares contenders that ran in turns, in one run."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
Command = Sequence[str | Path]


def time_once(command: Command, self_timed: bool = False) -> float:
    """A self-timed command prints its own seconds last, which leaves its start-up out."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode()[-2000:]}")
    return float(done.stdout.split()[-1]) if self_timed else seconds


def peak_bytes(command: Command) -> int:
    """Through GNU time, since a child of Python starts with Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        time_once(["/usr/bin/time", "-f", "%M", "-o", report.name, *command])
        return int(report.read()) * 1024


def best_seconds(contenders: dict[str, tuple[Command, bool]], rounds: int) -> dict[str, float]:
    """The best time of each (command, self-timed) over `rounds` turns."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, (command, self_timed) in contenders.items():
            best[name] = min(best[name], time_once(command, self_timed))
    return best


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for cells in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
