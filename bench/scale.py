"""Time and memory as ranks and file size grow, with threads and with --mpi.

Usage, after `make`: .venv/bin/python bench/scale.py TRACE
TRACE is a real Kineto trace of about a megabyte that states its rank before its events. The inputs
made from it need some 13 GB in TMPDIR.
"""

import argparse
import gzip
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from enlarge import enlarge, read_plain, split_events, with_rank
from timing import BUILD, Command, print_table, time_once

MB, GB = 10**6, 10**9
PROJECTED_RANKS = 100_000


@dataclass(frozen=True, order=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: float


def measure(command: Command, rounds: int) -> Cost:
    """The fastest run. Under a launcher the peak is that of the largest process."""
    costs = []
    for _ in range(rounds):
        with tempfile.NamedTemporaryFile("r") as report:
            wall_s = time_once(["/usr/bin/time", "-f", "%U %S %M", "-o", report.name, *command])
            user_s, system_s, peak_kib = map(float, report.read().split())
        costs.append(Cost(wall_s, user_s + system_s, peak_kib * 1024))
    return min(costs)


def rankscope(name: str, path: Path, jobs: int) -> list[str | Path]:
    return [BUILD / "rankscope", name, "-j", str(jobs), path]


def write_job(trace: Path, folder: Path, ranks: int) -> None:
    """A gzip file a rank. Its events are a second member, which is packed only once."""
    head, events, tail = split_events(read_plain(trace))
    if with_rank(head, 0, 2) == with_rank(head, 1, 2):
        raise SystemExit(f"{trace} does not state its rank before its events")
    body = gzip.compress(events + tail, 6)
    folder.mkdir()
    for rank in range(ranks):
        packed_head = gzip.compress(with_rank(head, rank, ranks))
        (folder / f"rank{rank}.json.gz").write_bytes(packed_head + body)


def brief(cost: Cost) -> str:
    return f"{cost.cpu_s:.3g} s, {cost.peak_bytes / MB:,.0f} MB"


def projected(sizes: list[int], costs: list[Cost]) -> str:
    """The straight line through the last two sizes."""
    beyond = (PROJECTED_RANKS - sizes[-1]) / (sizes[-1] - sizes[-2])
    cpu_s = costs[-1].cpu_s + beyond * (costs[-1].cpu_s - costs[-2].cpu_s)
    peak = costs[-1].peak_bytes + beyond * max(costs[-1].peak_bytes - costs[-2].peak_bytes, 0)
    return f"{cpu_s / 60:.0f} min, {peak / GB:.1f} GB"


def with_ranks(work: Path, sizes: list[int], commands: list[str], jobs: int) -> None:
    rows = []
    for name in commands:
        costs = [
            measure(rankscope(name, work / str(size), jobs), 1 if size == sizes[-1] else 2)
            for size in sizes
        ]
        rows.append([f"`{name}`", *map(brief, costs), projected(sizes, costs)])
    headings = [f"{size:,} ranks" for size in sizes]
    print_table(["CPU time, memory", *headings, f"Projection: {PROJECTED_RANKS:,}"], rows)


def with_processes(folder: Path, launcher: list[str], jobs: int, rounds: int) -> None:
    alone = rankscope("tally", folder, 1)
    contenders = {
        "`-j 1`": alone,
        f"`-j {jobs}`": rankscope("tally", folder, jobs),
        f"`--mpi -j 1`, {jobs} processes": [*launcher, "-n", str(jobs), *alone, "--mpi"],
    }
    if len({subprocess.check_output(command) for command in contenders.values()}) != 1:
        raise SystemExit("the outputs differ")
    costs = {label: measure(command, rounds) for label, command in contenders.items()}
    print_table(
        [f"`tally`, {int(folder.name):,} ranks", "Wall time", "CPU time", "Gain"],
        [
            [label, f"{cost.wall_s:.2f} s", f"{cost.cpu_s:.2f} s"]
            + [f"{costs['`-j 1`'].wall_s / cost.wall_s:.2f}x"]
            for label, cost in costs.items()
        ],
    )


def one_file(label: str, path: Path, jobs: int, rounds: int) -> list[str]:
    turns = [
        [measure(rankscope("breakdown", path, count), 1) for count in (1, jobs)]
        for _ in range(rounds)
    ]
    alone, shared = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    times = [f"{alone.wall_s:.2f} s", f"{shared.wall_s:.2f} s"]
    return [
        label,
        *times,
        f"{alone.wall_s / shared.wall_s:.2f}x",
        f"{shared.peak_bytes / MB:,.0f} MB",
    ]


def with_size(trace: Path, work: Path, largest_gb: int, jobs: int, rounds: int) -> None:
    plain = work / "long.json"
    enlarge(trace, plain, GB)
    subprocess.run(["gzip", "--keep", plain], check=True)
    rows = [
        one_file("1 GB", plain, jobs, rounds),
        one_file("1 GB, gzip", work / "long.json.gz", jobs, rounds),
    ]
    if shutil.disk_usage(work).free > (largest_gb + 2) * GB:
        enlarge(trace, plain, largest_gb * GB)
        rows.append(one_file(f"{largest_gb} GB", plain, jobs, rounds))
    else:
        print(f"There is no room for {largest_gb} GB in {work}.")
    print_table(["`breakdown`, one file", "`-j 1`", f"`-j {jobs}`", "Gain", "Memory"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--commands", nargs="+", default=["tally", "breakdown", "summary"])
    parser.add_argument("--largest-gb", type=int, default=10, help="0 leaves out the long files")
    parser.add_argument("--launcher", type=shlex.split, default="mpiexec", help="'' for no MPI")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if len(args.ranks) < 2:
        parser.error("--ranks needs at least two sizes")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for size in args.ranks:
            write_job(args.trace, work / str(size), size)
        with_ranks(work, args.ranks, args.commands, args.jobs)
        if args.launcher:
            with_processes(work / str(args.ranks[-2]), args.launcher, args.jobs, args.rounds)
        if args.largest_gb > 0:
            with_size(args.trace, work, args.largest_gb, args.jobs, args.rounds)


if __name__ == "__main__":
    main()
