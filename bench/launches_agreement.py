"""The figures of `launches` and `critical-path`, beside those of Holistic Trace Analysis.

Usage, after `make bench`: .venv/bin/python bench/launches_agreement.py TRACE...
Each TRACE is a Kineto trace of one rank. Times are microseconds; the path is the first step's.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import launches_peers as hta
from timing import BUILD, Command, print_table

IDLE = {
    "host_wait": ("host_late",),
    "kernel_wait": ("short_gaps",),
    "other": ("stream_wait", "slow_call"),
}
PATH = {
    "cpu_bound": ("host",),
    "gpu_compute_bound": ("kernel", "copy"),
    "gpu_communication_bound": ("comm",),
    "gpu_kernel_launch_overhead": ("launch",),
    "gpu_kernel_kernel_overhead": ("gap",),
}
Figure = tuple[str, float, float]


def table(name: str, *words: str | Path) -> Any:
    command: Command = [BUILD / "rankscope", *words, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["tables"][
        name
    ]


def sum_us(rows: Any, *columns: str) -> float:
    return float(sum(row[f"{column}_ns"] or 0 for row in rows for column in columns) / 1000)


def launch_figures(path: Path, analysis: Any) -> list[Figure]:
    streams = table("streams", "launches", path)
    idle, launches, queues = hta.launches(analysis)
    by_cause = idle.groupby("idle_category").idle_time.sum()
    return [
        *((cause, sum_us(streams, *ours), by_cause.get(cause, 0)) for cause, ours in IDLE.items()),
        ("launches", sum(row["launches"] for row in streams), len(launches)),
        ("in launch calls", sum_us(streams, "call"), launches.cpu_duration.sum()),
        ("launch delay", sum_us(streams, "delay"), launches.launch_delay.sum()),
        ("deepest queue", max(row["queue_max"] or 0 for row in streams), queues.queue_length.max()),
    ]


def path_figures(path: Path, analysis: Any) -> list[Figure]:
    first = table("paths", "critical-path", "--per-step", path)[:1]
    try:
        edges = hta.critical_path(analysis, None if first[0]["step"] is None else 0)
    except AssertionError:
        return [("path (HTA fails)", sum_us(first, "path"), float("nan"))]
    by_kind = edges.groupby("bound_by").duration.sum()
    return [
        ("path", sum_us(first, "path"), edges.duration.sum()),
        *((kind, sum_us(first, *ours), by_kind.get(kind, 0)) for kind, ours in PATH.items()),
    ]


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        analysis = hta.load(path)
        figures = launch_figures(path, analysis) + path_figures(path, analysis)
        print_table(
            [path.name, "rankscope", "HTA"],
            [[name, f"{ours:,.0f}", f"{theirs:,.0f}"] for name, ours, theirs in figures],
        )


if __name__ == "__main__":
    main()
