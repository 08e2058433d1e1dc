"""`compat pipeviz` beside the same job with json.load, and the timeline writer alone.

Usage, after `make bench`: .venv/bin/python bench/timeline_speed.py TRACE
TRACE is a real Kineto trace with annotations, which are renamed to SCH-... for the first part.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from read_speed import MB, PEERS, enlarged
from timing import BUILD, Command, best_seconds, peak_bytes, print_table


def pipeviz(trace: Path, work: Path, size_mb: int, rounds: int) -> list[str]:
    text = enlarged(trace, work, size_mb).read_bytes()
    text = re.sub(rb'("cat": "user_annotation",\s*"name": ")', rb"\1SCH-RECV_FORWARD-1-", text)
    prefix = work / f"pipeviz-{size_mb}"
    for rank in range(0, 512, 64):
        (prefix / f"rank_{rank}").mkdir(parents=True, exist_ok=True)
        (prefix / f"rank_{rank}/w.pt.trace.json").write_bytes(text)
    ours: Command = [BUILD / "rankscope", "compat", "pipeviz", prefix]
    best = best_seconds(
        {"ours": (ours, False), "peer": ([*PEERS, "pipeviz", prefix], True)}, rounds
    )
    results = [
        json.loads((prefix / name).read_text()) for name in ("pipeviz_0-512-64.json", "peer.json")
    ]
    assert results[0] == results[1] and results[0]["traceEvents"]
    return [
        f"8 of {len(text) / MB:.0f} MB",
        f"{best['ours'] * 1000:.0f} ms",
        f"{best['peer'] / best['ours']:.1f}x",
        f"{peak_bytes(ours) / MB:.0f} MB",
    ]


def writer(trace: Path, work: Path, extension: str, rounds: int) -> list[str]:
    command: Command = [
        BUILD / "bench_writer",
        enlarged(trace, work, 200),
        work / f"out.{extension}",
    ]
    runs = [
        [float(word) for word in subprocess.check_output(command).split()] for _ in range(rounds)
    ]
    slices, size, seconds = min(runs, key=lambda run: run[2])
    return [
        extension,
        f"{slices:,.0f}",
        f"{slices / seconds / 1e6:.1f} million",
        f"{size / slices:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace, work, rounds = options.trace, Path(folder), options.rounds
        print_table(
            ["files", "time", "json.load", "memory"],
            [pipeviz(trace, work, size, rounds) for size in (10, 50)],
        )
        print_table(
            ["format", "slices", "a second", "bytes each"],
            [writer(trace, work, form, rounds) for form in ("pftrace", "json")],
        )


if __name__ == "__main__":
    main()
