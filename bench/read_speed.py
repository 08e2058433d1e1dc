"""Reading speed and memory of `rankscope breakdown`, beside json.load, HTA and a bare read.

Usage, after `make bench`: .venv/bin/python bench/read_speed.py TRACE...
Each TRACE is a real Kineto trace with device events; the first also serves for the scaling runs.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from enlarge import enlarge, with_rank
from timing import BUILD, Command, best_seconds, peak_bytes, print_table, time_once

MB = 10**6
PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]


def breakdown(path: Path, jobs: int = 1) -> Command:
    return [BUILD / "rankscope", "breakdown", "-j", str(jobs), path]


def enlarged(trace: Path, work: Path, size_mb: int) -> Path:
    target = work / f"{trace.name.split('.')[0]}-{size_mb}mb.json"
    if not target.exists():
        enlarge(trace, target, size_mb * MB)
    return target


def against_peers(trace: Path, work: Path, rounds: int) -> list[str]:
    plain = enlarged(trace, work, 200)
    packed = plain.with_suffix(".json.gz")
    if not packed.exists():
        subprocess.run(["gzip", "--keep", plain], check=True)
    best = best_seconds(
        {
            "plain": (breakdown(plain), False),
            "gzip": (breakdown(packed), False),
            "floor": ([BUILD / "bench_floor", plain], False),
            "json.load": ([*PEERS, "json.load", plain], True),
        },
        rounds,
    )
    best |= best_seconds({"hta": ([*PEERS, "hta", plain], True)}, 1)
    size = plain.stat().st_size
    return [
        trace.name.split(".")[0],
        f"{size / MB:.0f} MB",
        f"{best['plain'] * 1000:.0f} ms, {size / best['plain'] / 1e9:.2f} GB/s",
        f"{best['json.load'] / best['plain']:.1f}x",
        f"{best['hta'] / best['plain']:.0f}x",
        f"{best['json.load'] / best['gzip']:.1f}x",
        f"{best['plain'] / best['floor']:.1f}x",
        f"{peak_bytes(breakdown(plain)) / size:.1%}",
    ]


def with_size(trace: Path, work: Path, rounds: int) -> list[list[str]]:
    files = [enlarged(trace, work, size_mb) for size_mb in (200, 2000)]
    # A short run finds a quiet moment more easily than a long one, so it is timed ten in a row.
    best = {file.name: float("inf") for file in files}
    for _ in range(rounds):
        for file, runs in zip(files, (10, 1), strict=True):
            seconds = sum(time_once(breakdown(file)) for _ in range(runs)) / runs
            best[file.name] = min(best[file.name], seconds)
    return [
        [
            f"{file.stat().st_size / MB:.0f} MB",
            f"{file.stat().st_size / files[0].stat().st_size:.1f}x",
            f"{best[file.name] * 1000:.0f} ms",
            f"{best[file.name] / best[files[0].name]:.1f}x",
            f"{peak_bytes(breakdown(file)) / MB:.0f} MB",
        ]
        for file in files
    ]


def with_ranks(trace: Path, work: Path, rounds: int) -> list[list[str]]:
    text = enlarged(trace, work, 30).read_bytes()
    rows = []
    for ranks in (8, 64):
        folder = work / f"{ranks}-ranks"
        folder.mkdir(exist_ok=True)
        for rank in range(ranks):
            if not (path := folder / f"rank{rank}.json").exists():
                path.write_bytes(with_rank(text, rank, ranks))
        best = best_seconds({str(j): (breakdown(folder, j), False) for j in (1, 2)}, rounds)
        rows.append(
            [
                f"{ranks} of {len(text) / MB:.0f} MB",
                *(f"{best[jobs] * 1000:.0f} ms" for jobs in "12"),
                f"{best['1'] / best['2']:.2f}x",
                *(f"{peak_bytes(breakdown(folder, jobs)) / MB:.0f} MB" for jobs in (1, 2)),
            ]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, metavar="TRACE")
    parser.add_argument("--work", type=Path, help="keep the enlarged files (5 GB) in this folder")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work, first, rounds = options.work or Path(temporary), options.traces[0], options.rounds
        work.mkdir(parents=True, exist_ok=True)
        print_table(
            ["trace", "size", "plain", "json.load", "HTA", "json.load, gzip", "floor", "memory"],
            [against_peers(trace, work, rounds) for trace in options.traces],
        )
        print_table(
            ["size", "ratio", "time", "ratio", "memory"], with_size(first, work, 3 * rounds)
        )
        print_table(
            ["files", "-j 1", "-j 2", "gain", "memory, -j 1", "memory, -j 2"],
            with_ranks(first, work, rounds),
        )


if __name__ == "__main__":
    main()
