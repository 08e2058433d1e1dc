"""CPU time and memory of `efficiency`, `memory` and `tally --by module`, beside `breakdown`.

Usage, after `make bench`: .venv/bin/python bench/efficiency_speed.py TRACE...
Each TRACE is a real Kineto trace with shapes and stacks.
"""

import argparse
import tempfile
from pathlib import Path

from enlarge import enlarge
from launches_speed import cpu_seconds
from timing import BUILD, Command, peak_bytes, print_table

MB = 10**6
COMMANDS = ("breakdown", "efficiency", "tally --by module", "memory")


def compare(path: Path, rounds: int) -> list[str]:
    lines: list[Command] = [
        [BUILD / "rankscope", *command.split(), "-j", "1", path] for command in COMMANDS
    ]
    turns = [[cpu_seconds(line) for line in lines] for _ in range(rounds)]
    best = [min(times) for times in zip(*turns, strict=True)]
    return [f"{best[0] * 1000:.0f} ms"] + [
        f"{seconds / best[0]:.2f}x, {peak_bytes(line) / path.stat().st_size:.0%}"
        for seconds, line in zip(best[1:], lines[1:], strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, metavar="TRACE")
    parser.add_argument("--size", type=int, default=200, help="enlarge each to so many MB")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        for trace in options.traces:
            path = Path(work) / "trace.json"
            enlarge(trace, path, options.size * MB)
            name = f"{trace.name.split('.')[0]}, {path.stat().st_size / MB:.0f} MB"
            rows.append([name, *compare(path, options.rounds)])
    print_table(["trace", *(f"`{command}`" for command in COMMANDS)], rows)


if __name__ == "__main__":
    main()
