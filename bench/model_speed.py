"""What the job's model, its graph and its replays cost, and whether they grow linearly.

Usage, after `make bench`: .venv/bin/python bench/model_speed.py [--against PROGRAM] FOLDER...

Each folder of Kineto traces is enlarged. PROGRAM is another build, such as an earlier release.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from enlarge import enlarge
from timing import BUILD, Command, peak_bytes, print_table

PROGRAM = BUILD / "rankscope"
ROUNDS = 5
TWENTY_CHANGES = [
    word
    for factor in (0.5, 1.5, 2, 4, 8)
    for what in ("network", "host", "rank:0", "op:aten::*")
    for word in ("--faster", f"{what}={factor}")
]


def cpu_seconds(commands: list[Command]) -> list[float]:
    """The best of each, run in turns on one thread."""
    best = [float("inf")] * len(commands)
    for _ in range(ROUNDS):
        for index, command in enumerate(commands):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*command, "-j1"], capture_output=True, check=True)
            after = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            best[index] = min(best[index], after - before)
    return best


def measure_job(job: Path, other: Path | None) -> list[str]:
    own: list[Command] = [[PROGRAM, "breakdown", job], [PROGRAM, "summary", job]]
    others: list[Command] = [[other, *command[1:]] for command in own] if other else []
    times = cpu_seconds([*own, [PROGRAM, "predict", job, *TWENTY_CHANGES], *others])
    ratios = [times[1] / times[0], times[2] / times[1]]
    for index, command in enumerate(others):
        ratios.append(times[index] / times[3 + index])
        ratios.append(peak_bytes([*own[index], "-j1"]) / peak_bytes([*command, "-j1"]))
    return [job.name, *(f"{ratio:.2f}" for ratio in ratios)]


def launches(start: int, thread: int, first: int) -> list[dict[str, Any]]:
    """Twenty operators that each launch a kernel."""
    events = []
    for number in range(first, first + 20):
        at, linked = start + 10 * (number - first), {"correlation": number + 1}
        host = {"ph": "X", "pid": 1, "tid": thread}
        events += [
            host | {"cat": "cpu_op", "name": "aten::mm", "ts": at, "dur": 6},
            host
            | {
                "cat": "cuda_runtime",
                "name": "cudaLaunchKernel",
                "ts": at + 1,
                "dur": 2,
                "args": linked,
            },
            {
                "ph": "X",
                "pid": 0,
                "tid": 7,
                "cat": "kernel",
                "name": "gemm",
                "ts": at + 5,
                "dur": 4,
                "args": linked | {"stream": 7, "device": 0},
            },
        ]
    return events


def write_threads(folder: Path, count: int) -> None:
    events = [event for i in range(count) for event in launches(1 + 300 * i, 100 + i, 20 * i)]
    (folder / "0.json").write_text(json.dumps({"traceEvents": events}))


def write_windows(folder: Path, count: int) -> None:
    for i in range(count):
        trace = {"distributedInfo": {"rank": 0}, "traceEvents": launches(1 + 10**6 * i, 1, 20 * i)}
        (folder / f"{i}.json").write_text(json.dumps(trace))


def measure_growth(scratch: Path) -> None:
    commands = [
        ["summary"],
        ["critical-path"],
        ["tally", "--by", "op"],
        ["report", "-o", str(scratch / "report.html")],
        ["timeline", "-o", str(scratch / "timeline.pftrace")],
    ]
    rows = []
    for name, write in ("threads", write_threads), ("profiling windows", write_windows):
        times = []
        for count in 400, 4000:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            write(folder, count)
            times.append(cpu_seconds([[PROGRAM, *command, folder] for command in commands]))
        rows.append([name, *(f"{many / few:.1f}" for few, many in zip(*times, strict=True))])
    print_table(["4,000 against 400", *(command[0] for command in commands)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    headings = ["Job", "summary / breakdown", "20 changes / summary"]
    if options.against:
        headings += ["breakdown's time", "memory", "summary's time", "memory"]
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for folder in options.folders:
            job, files = Path(scratch) / folder.name, sorted(folder.glob("*.json*"))
            job.mkdir()
            for index, file in enumerate(files):
                enlarge(file, job / f"rank{index}.json", options.megabytes * 10**6 // len(files))
            rows.append(measure_job(job, options.against))
        print_table(headings, rows)
        measure_growth(Path(scratch))


if __name__ == "__main__":
    main()
