"""Times the Python package beside the command, on a job of about ten million events.

Usage, after `make test`: PYTHONPATH=build/python .venv/bin/python bench/python_speed.py TRACE

The trace is enlarged to 100 MB, and hard links to it stand for many ranks.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import pyarrow
from enlarge import enlarge

import rankscope
from rankscope._program import PROGRAM

EVENTS, ROUNDS = 10_000_000, 3


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    warnings.simplefilter("ignore", rankscope.TraceWarning)
    with tempfile.TemporaryDirectory() as folder:
        first = Path(folder, "rank0.json")
        enlarge(Path(sys.argv[1]), first, 100_000_000)
        # Each copy takes its rank from its name.
        first.write_bytes(re.sub(rb'"distributedInfo"', b'"unusedInfo"', first.read_bytes()))
        for rank in range(1, -(-EVENTS // len(rankscope.open(first).events()))):
            os.link(first, first.with_name(f"rank{rank}.json"))
        kept = rankscope.open(folder)
        print(f"{len(kept.events()):,} events")
        command = [str(PROGRAM), "breakdown", folder]
        contenders: dict[str, Callable[[], object]] = {
            "rankscope breakdown": lambda: subprocess.run(command, capture_output=True, check=True),
            "open().breakdown()": lambda: rankscope.open(folder).breakdown(),
            "open().events() to pyarrow": lambda: pyarrow.table(rankscope.open(folder).events()),
            "the same with keep_mb=0": lambda: pyarrow.table(
                rankscope.open(folder, keep_mb=0).events()
            ),
            "events() as a second question": lambda: pyarrow.table(kept.events()),
            "breakdown() as a second question": kept.breakdown,
        }
        best = dict.fromkeys(contenders, float("inf"))
        for _ in range(ROUNDS):
            for name, contender in contenders.items():
                start = cpu_seconds()
                contender()
                best[name] = min(best[name], cpu_seconds() - start)
        for name, seconds in best.items():
            print(f"{name:34} {seconds:6.2f} s  {seconds / best['rankscope breakdown']:.2f}x")


if __name__ == "__main__":
    main()
