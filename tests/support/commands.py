"""Inputs that fill every table, and every command that writes a file."""

import matrix_traces
import rocm_files
import traces
from harness import ROOT
from launch_traces import call

SEEDS = ROOT / "tests/fuzz/seeds"
LOG = SEEDS / "oplog/slow-rank.csv"


def split(seed, folder):
    """A fuzz seed that holds several ranks' files, as those files."""
    folder.mkdir()
    for rank, data in enumerate((SEEDS / seed).read_bytes().split(b"\n====\n")):
        (folder / f"rank_{rank}").write_bytes(data)
    return folder


def write_job(folder, name="gemm"):
    """Three ranks, of which one is slow. `name` is that of kernels, hosts, groups and the rest."""
    for rank in range(3):
        events, work = [], 500 if rank == 1 else 200
        reduction = matrix_traces.call("allreduce", 64, name, range(3))["args"]
        for step in range(4):
            at, link = 1000 * step + 10, 10 * step
            events += [
                traces.step(step, at, 990),
                traces.annotation(name, at + 1, 900),
                traces.annotation(f"SCH-F-{step}-0", at + 1, 10),
                traces.op(name, at + 1, 9, args=traces.shapes([8, 8], name)),
                traces.launch(at + 2, link + 1),
                traces.kernel(name, at + 20, work, correlation=link + 1),
                traces.launch(at + 12, link + 2),
                traces.kernel(
                    traces.ALL_REDUCE, at + 20 + work, 600 - work, 8, 0, link + 2, args=reduction
                ),
                traces.op(name, at + 14, 720),
                call("cudaStreamSynchronize", at + 15, 610, link + 3),
                call("cudaMemcpyAsync", at + 700, 30, link + 4),
                traces.copy(
                    "Memcpy HtoD (Pageable -> Device)", at + 705, 20, 4096, correlation=link + 4
                ),
            ]
        groups = [{"pg_name": name, "pg_desc": name, "pg_size": 3, "ranks": [0, 1, 2]}]
        path = folder / f"rank_{rank}/t.pt.trace.json"
        traces.write(path, events, rank=rank, world=3, groups=groups, host_name=f"{name}{rank}")
    return folder


def write_counters(folder, name="gemm"):
    folder.mkdir(exist_ok=True)
    rows = [
        row
        for device in (1, 2, 3)
        for row in rocm_files.long_rows(
            device, {"SQ_WAVES": 100 + 900 * (device == 2), name: 5}, f"Agent {device}", name
        )
    ]
    return rocm_files.write_long(folder, rows)


def writers(job, counters):
    """By the name of its file, each command line that writes one. The file's path comes last."""
    return {
        "table.txt": ["summary", LOG, "-o"],
        "table.csv": ["tally", job, "-o"],
        "table.json.gz": ["collectives", job, "-o"],
        "diff.txt": ["diff", job, job, "-o"],
        "query.csv": ["sql", job, "-e", "SELECT * FROM events", "-o"],
        "export.db": ["sql", job, "--export"],
        "report.html": ["report", job, "-o"],
        "timeline.pftrace": ["timeline", job, "-o"],
        "timeline.json": ["timeline", LOG, "--finding", "1", "-o"],
        "matrix.png": ["matrix", job, "--plot"],
        "pipeline.svg": ["pipeline", LOG, "--plot"],
        "stragglers.pdf": ["stragglers", LOG, "--plot"],
        "efficiency.png": ["efficiency", job, "--plot"],
        "memory.svg": ["memory", SEEDS / "chrome/model.json", "--plot"],
        "counters.svg": ["counters", counters, "--plot"],
    }
