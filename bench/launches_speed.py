"""CPU time of `launches`, `critical-path` and `tally --by`, beside Holistic Trace Analysis.

Usage, after `make bench`: .venv/bin/python bench/launches_speed.py TRACE...
Each TRACE is a real Kineto trace with steps and device events.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

from enlarge import enlarge
from timing import BUILD, Command, print_table, time_once

MB = 10**6
PEER = [sys.executable, str(Path(__file__).with_name("launches_peers.py"))]
COMMANDS = ("launches", "critical-path", "tally --by op", "tally --by annotation")


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    time_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(name: str, path: Path, rounds: int) -> list[list[str]]:
    def best(command: str) -> float:
        words: Command = [BUILD / "rankscope", *command.split(), "-j", "1", path]
        return min(cpu_seconds(words) for _ in range(rounds))

    rows = []
    for command in COMMANDS:
        before = best(command), best("breakdown")
        peer = time_once([*PEER, command, path], self_timed=True)
        own, breakdown = map(min, before, (best(command), best("breakdown")))
        times = [f"{own * 1000:.0f} ms", f"{peer:.1f} s", f"{peer / own:.0f}x"]
        rows.append([name, f"`{command}`", *times, f"{own / breakdown:.1f}x"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, metavar="TRACE")
    parser.add_argument("--size", type=int, default=50, help="enlarge each to so many MB")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        for trace in options.traces:
            path = Path(work) / "trace.json"
            enlarge(trace, path, options.size * MB)
            name = f"{trace.name.split('.')[0]}, {path.stat().st_size / MB:.0f} MB"
            rows += compare(name, path, options.rounds)
    print_table(["trace", "command", "rankscope", "HTA", "faster", "of `breakdown`"], rows)


if __name__ == "__main__":
    main()
