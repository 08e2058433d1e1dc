"""Writes a run as PyTorch's profiler would: a file for each rank, on its own host's clock."""

import gzip
import json
import random
from pathlib import Path

from .program import Program
from .run import Run, first_recorded_step, true_time
from .setup import RANKS_PER_HOST, host_name

BASE_NS = 1759300074000000000
UPTIME_NS = 4_000_000_000_000
MOST_DRIFT = 20e-6


def header(program: Program) -> str:
    groups = [
        {
            "pg_name": group.name,
            "pg_desc": group.description,
            "backend_config": "cuda:nccl",
            "pg_size": len(group.ranks),
            "ranks": list(group.ranks),
        }
        for group in program.groups
    ]
    device = {"name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
    facts = {
        "schemaVersion": 1,
        "deviceProperties": [{"id": number, **device} for number in range(RANKS_PER_HOST)],
        "distributedInfo": {
            "backend": "nccl",
            "rank": program.rank,
            "world_size": program.setup.ranks,
            "pg_count": len(groups),
            "pg_config": groups,
            "nccl_version": "2.27.3",
        },
        "host_name": host_name(program.rank),
        "displayTimeUnit": "ms",
        "baseTimeNanoseconds": BASE_NS,
    }
    return json.dumps(facts)[:-1]


def events(program: Program) -> list[str]:
    setup, rank = program.setup, program.rank
    draw = random.Random(f"{setup.seed} {host_name(rank)}")
    offset = UPTIME_NS + round(draw.uniform(-1, 1) * setup.capture.clock_skew_ns)
    rate = 1 + draw.uniform(-1, 1) * MOST_DRIFT * bool(setup.capture.clock_skew_ns)
    process, device = 41000 + 100 * rank, rank % RANKS_PER_HOST
    begins = true_time(program, program.marks[first_recorded_step(setup, rank)][0])
    lines = []

    def add(category: str, name: str, row: str, start: float, end: float, arguments: str) -> None:
        if start >= begins:
            first, last = round(start * rate), round(end * rate)
            lines.append(
                f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {row},\n'
                f'    "ts": {(first + offset) / 1000:.3f}, "dur": {(last - first) / 1000:.3f},\n'
                f'    "args": {{\n      {arguments}\n    }}\n  }}'
            )

    on_device = f'"device": {device}, "context": 1'
    for category, name, thread, start, end, arguments in program.ranges:
        row = f'"pid": {process}, "tid": {process + thread}'
        if category == "cuda_sync":
            row, arguments = f'"pid": {device}, "tid": {thread}', f"{arguments}, {on_device}"
        add(category, name, row, true_time(program, start), true_time(program, end), arguments)
    for work in program.work:
        category, name, arguments = work.label
        stream = work.stream.number
        arguments = f'{on_device}, "stream": {stream}, {arguments}'
        add(category, name, f'"pid": {device}, "tid": {stream}', work.start, work.end, arguments)
    return lines


def write_traces(run: Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for program in run.programs:
        if program.traced:
            body = ",\n".join(events(program))
            text = f'{header(program)},\n  "traceEvents": [\n{body}\n  ]\n}}\n'
            packed = gzip.compress(text.encode(), compresslevel=1, mtime=0)
            (folder / f"rank{program.rank}.json.gz").write_bytes(packed)
