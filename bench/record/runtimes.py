"""Measures what recording adds to a call of Level Zero, HIP and OpenMP.

Run `make bench CMAKE_FLAGS=-DRANKSCOPE_TESTS=ON` first: the first two run on the test doubles.
"""

import argparse
import re
from pathlib import Path

from overhead import ROOT, Command, output, scratch, show, start_table


def time_calls(build: Path, rounds: int) -> dict[str, dict[str, float]]:
    """For each pattern and contender, the nanoseconds in the fastest batch."""
    programs = sorted(build.glob("bench/record/*_calls"))
    if not programs:
        raise SystemExit(__doc__)
    driver = f"ZE_ENABLE_ALT_DRIVERS={build}/tests/runtimes/libze_driver_double.so"
    record: Command = [build / "rankscope", "record", "--no-tally"]
    contenders: dict[str, Command] = {
        "alone": [],
        "bare wrapper": [f"LD_PRELOAD={build}/bench/record/libruntime_bare.so"],
        "`--no-device-time`": [*record, "--no-device-time", "--"],
        "bare with events": [f"LD_PRELOAD={build}/bench/record/libruntime_bare_events.so"],
        "rankscope": [*record, "--"],
        "`--trace`": [*record, "--trace", "--"],
    }
    times: dict[str, dict[str, float]] = {}
    for program in programs * rounds:
        for name, prefix in contenders.items():
            with scratch() as folder:
                text = output(["env", driver, *prefix, program], folder)
            for best, pattern in re.findall(r"pattern (\S+) (.+)", text):
                row = times.setdefault(pattern, {})
                row[name] = min(row.get(name, float(best)), float(best))
    return times


def cell(added: dict[str, float], name: str, *, has_bare: bool) -> str:
    """Each factor compares with the bare wrapper that measures the same."""
    if name.startswith("bare"):
        return f"+{added[name]:.1f}" if has_bare else "-"
    bare = added["bare wrapper" if name == "`--no-device-time`" else "bare with events"]
    return f"+{added[name]:.1f}" + (f" ({added[name] / bare:.1f}x)" if has_bare else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    times = time_calls(options.build.resolve(), options.rounds)
    start_table("", *next(iter(times.values())))
    for pattern, row in times.items():
        added = {name: ns - row["alone"] for name, ns in row.items() if name != "alone"}
        cells = [cell(added, name, has_bare=not pattern.startswith("omp")) for name in added]
        show(f"`{pattern}`", f"{row['alone']:.1f}", *cells)


if __name__ == "__main__":
    main()
