"""Reading speed of trace_view.json beside Kineto traces, and a 1,024-rank Ascend cluster.

Usage, after `make bench`: .venv/bin/python bench/ascend_speed.py RANK_FOLDER KINETO_TRACE...
RANK_FOLDER is as for ascend_cluster.py. All traces are enlarged by repeating their events.
"""

import argparse
import re
import tempfile
from pathlib import Path

from ascend_cluster import OUTPUT, generate
from enlarge import enlarge
from timing import BUILD, Command, best_seconds, peak_bytes, print_table

MB = 10**6
TRACE = "trace_view.json"
SHIFTED = re.compile(rb'("ts": "|"connection_id": |"ProfilerStep#)(\d+)')


def enlarge_ascend(source: Path, target: Path, size_bytes: int) -> None:
    pieces = SHIFTED.split(source.read_bytes().strip()[1:-1])
    keys, values = pieces[1::3], [int(value) for value in pieces[2::3]]
    spans = {}
    for key in set(keys):
        of_key = [value for other, value in zip(keys, values, strict=True) if other == key]
        spans[key] = max(of_key) - min(of_key) + 1
    with target.open("wb") as out:
        for copy in range(max(1, round(size_bytes / source.stat().st_size))):
            pieces[2::3] = [
                b"%d" % (value + copy * spans[key]) for key, value in zip(keys, values, strict=True)
            ]
            out.write((b", " if copy else b"[") + b"".join(pieces))
        out.write(b"]")


def rankscope(command: str, path: Path, jobs: int = 1) -> Command:
    return [BUILD / "rankscope", command, "-j", str(jobs), path]


def against_kineto(template: Path, traces: list[Path], work: Path, rounds: int) -> None:
    files = {TRACE: work / TRACE}
    enlarge_ascend(template / OUTPUT / TRACE, files[TRACE], 100 * MB)
    for number, trace in enumerate(traces):
        files[trace.name] = work / f"kineto{number}.json"
        enlarge(trace, files[trace.name], 100 * MB)
    best = best_seconds(
        {name: (rankscope("breakdown", path), False) for name, path in files.items()}, rounds
    )
    speeds = {name: path.stat().st_size / best[name] for name, path in files.items()}
    print_table(
        ["Trace", "GB/s", f"{TRACE} against it"],
        [[name, f"{s / 1e9:.2f}", f"{speeds[TRACE] / s:.2f}x"] for name, s in speeds.items()],
    )


def on_cluster(template: Path, work: Path, ranks: int, jobs: int) -> None:
    cluster = work / "cluster"
    generate(template, cluster, ranks)
    # --strict, so that a rank with a file unread cannot make it look fast.
    names = ("breakdown", "tally", "matrix")
    commands = {name: [*rankscope(name, cluster, jobs), "--strict"] for name in names}
    best = best_seconds({name: (command, False) for name, command in commands.items()}, 3)
    size = sum(path.stat().st_size for path in cluster.rglob("*") if path.is_file())
    print_table(
        [f"{ranks} ranks, {size / 1e9:.1f} GB, -j {jobs}", "Time", "Peak memory"],
        [
            [name, f"{best[name]:.2f} s", f"{peak_bytes(command) / MB:.0f} MB"]
            for name, command in commands.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("template", type=Path, metavar="RANK_FOLDER")
    parser.add_argument("traces", type=Path, nargs="*", metavar="KINETO_TRACE")
    parser.add_argument("--ranks", type=int, default=1024, help="0 leaves the cluster out")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if arguments.traces:
            against_kineto(arguments.template, arguments.traces, Path(work), arguments.rounds)
        if arguments.ranks:
            on_cluster(arguments.template, Path(work), arguments.ranks, arguments.jobs)


if __name__ == "__main__":
    main()
