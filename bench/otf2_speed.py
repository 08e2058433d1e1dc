"""Times reading OTF2 archives against libotf2's bare loop: otf2_speed.py NAME.otf2...

The time is that of the CPU, children included, on one thread.
"""

import resource
import subprocess
import sys
from pathlib import Path

from timing import BUILD, Command, print_table, time_once

ROUNDS = 9
COMMANDS = ("info", "tally", "matrix", "breakdown")


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    time_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(anchor: Path) -> list[str]:
    bare: Command = [BUILD / "bench_otf2_bare", anchor]
    ours: list[Command] = [
        [BUILD / "rankscope", name, anchor.parent, "-j", "1"] for name in COMMANDS
    ]
    turns = [[cpu_seconds(command) for command in (bare, *ours)] for _ in range(ROUNDS)]
    floor, *best = map(min, zip(*turns, strict=True))
    events = int(subprocess.check_output(bare))
    return [
        anchor.parent.name,
        f"{events:,}",
        f"{floor:.3f} s",
        *(f"{one / floor:.1f}x" for one in best),
    ]


if __name__ == "__main__":
    print_table(
        ["archive", "events", "bare loop", *COMMANDS],
        [measure(Path(name)) for name in sys.argv[1:]],
    )
