"""Times the Python package beside the command, on a job of about ten million events.

Usage, after `make test`: PYTHONPATH=build/python .venv/bin/python bench/python_speed.py TRACE

The trace is enlarged to 100 MB and copied for many ranks, under zstd to spare the disk. Figures
are CPU time, the best of three turns.
"""

import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import pyarrow
import rankscope
from enlarge import enlarge, with_rank
from rankscope._program import PROGRAM

EVENTS, ROUNDS = 10_000_000, 3


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    warnings.simplefilter("ignore", rankscope.TraceWarning)
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.json")
        enlarge(Path(sys.argv[1]), plain, 100_000_000)
        text, ranks = plain.read_bytes(), -(-EVENTS // len(rankscope.open(plain).events()))
        plain.unlink()
        for rank in range(ranks):
            packing = ["zstd", "-q", "-1", "-o", f"{folder}/rank{rank}.json.zst"]
            subprocess.run(packing, input=with_rank(text, rank, ranks), check=True)
        print(f"{len(rankscope.open(folder, keep_mb=0).events()):,} events")
        command = [str(PROGRAM), "breakdown", folder]
        contenders: dict[str, Callable[[], object]] = {
            "rankscope breakdown": lambda: subprocess.run(command, capture_output=True, check=True),
            "open().breakdown()": lambda: rankscope.open(folder).breakdown(),
            "open().events() to pyarrow": lambda: pyarrow.table(rankscope.open(folder).events()),
            "the same with keep_mb=0": lambda: pyarrow.table(
                rankscope.open(folder, keep_mb=0).events()
            ),
        }
        best = dict.fromkeys(contenders, float("inf"))
        for _ in range(ROUNDS):
            for name, contender in contenders.items():
                start = cpu_seconds()
                contender()
                best[name] = min(best[name], cpu_seconds() - start)
        kept = rankscope.open(folder)
        kept.info()
        start = cpu_seconds()
        kept.breakdown()
        best["breakdown() as a second question"] = cpu_seconds() - start
        for name, seconds in best.items():
            print(f"{name:34} {seconds:6.2f} s  {seconds / best['rankscope breakdown']:.2f}x")


if __name__ == "__main__":
    main()
