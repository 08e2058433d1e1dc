"""The real Nsight Systems traces real MPI and NCCL jobs, and exports its reports for us."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from doubles import PROGRAMS, STEPS
from nsys_profile import NSYS
from on_rig import NCCL_JOB, SETTINGS, needs_rig
from recording import RANKSCOPE, analyze, cells, column, mpiexec, run

PIECE = 400
RING = [(rank, (rank + 1) % 4) for rank in range(4)]


@pytest.fixture(autouse=True)
def nsys(in_empty_folder, monkeypatch):
    """Puts it on the PATH of `run`."""
    found = NSYS or pytest.skip("nsys is not installed")
    Path("tmp").mkdir()
    settings = {"PATH": f"{Path(found).parent}:{os.environ['PATH']}", "TMPDIR": f"{Path.cwd()}/tmp"}
    for name, value in settings.items():
        monkeypatch.setitem(sys.modules["recording"].ENVIRONMENT, name, value)


def profile(what, output):
    return ["nsys", "profile", "-t", what, "-s", "none", "--cpuctxsw", "none", "-o", output]


def mpi_job():
    program = PROGRAMS / "mpi_job-openmpi"
    return program if program.exists() else pytest.skip("it needs Open MPI")


def bytes_of_rank(rank, path):
    """{(op, members): bytes}"""
    found = analyze("collectives", path=path)
    sizes = {row["group"]: row["group_size"] for row in found["operations"]}
    sums = {}
    for row in found["collectives"]:
        if row["rank"] == rank and row["op"] not in ("send", "recv", "other"):
            key = row["op"], sizes[row["group"]]
            sums[key] = sums.get(key, 0) + row["bytes"]
    return sums


def test_mpis_sizes_groups_and_peers():
    run(*profile("mpi", "job"), *mpiexec("openmpi", 4), mpi_job())
    report = Path("job.nsys-rep").rename("-it's $(x).nsys-rep").absolute()
    assert bytes_of_rank(1, report) == {
        # Nsight gives a call in place as three pieces for four members.
        ("all_reduce", 4): 2 * PIECE + 3 * PIECE // 4,
        ("all_gather", 4): (1 + 2) * PIECE + 3 * PIECE // 4,
        ("all_reduce", 2): (2 + 3) * PIECE,
        ("broadcast", 4): PIECE,
        ("reduce", 4): PIECE,
        ("gather", 4): (1 + 2) * PIECE,
        ("scatter", 4): (4 + 10) * PIECE,
        ("all_to_all", 4): (4 + 10) * PIECE,
        ("reduce_scatter", 4): (4 + 10) * PIECE,
        ("barrier", 4): 0,
    }
    assert "were in place" in "".join(analyze("collectives", path=report)["warnings"])
    assert cells("p2p", report) == {
        **{(f"rank{a}", f"rank{b}"): (4 * PIECE, 4) for a, b in RING},
        **{(f"rank{a}", f"rank{a - 2}"): (28, 1) for a in (2, 3)},
    }
    calls = column(analyze("tally", path=report)["tally"], "calls", "name")
    assert (calls["MPI_Sendrecv"], calls["MPI_Waitall"], calls["MPI_Startall"]) == (4, 12, 8)
    assert not list(Path("tmp").glob("rankscope*"))


def test_a_damaged_report_and_one_beside_its_export():
    run(*profile("mpi", "job"), *mpiexec("openmpi", 4), mpi_job())
    Path("cut.nsys-rep").write_bytes(Path("job.nsys-rep").read_bytes()[:2000])
    assert "nsys could not export it" in run(RANKSCOPE, "tally", "cut.nsys-rep", status=1).stderr
    assert not list(Path("tmp").glob("rankscope*"))

    Path("out").mkdir()
    shutil.move("job.nsys-rep", "out")
    run("nsys", "export", "--type", "sqlite", "-o", "out/job.sqlite", "out/job.nsys-rep")
    assert [row["status"] for row in analyze("info")["info"]] == ["passed over", "used"]


@needs_rig
@pytest.mark.parametrize("tracing", ["nvtx", "nccl"])
def test_nccls_payloads(tracing):
    job = f"for r in 0 1; do RANK=$r WORLD_SIZE=2 {NCCL_JOB} ring & done; wait"
    settings = [f"{name}={value}" for name, value in SETTINGS.items()]
    run(*profile(tracing, "job"), "env", *settings, "RIG_CHANNELS=1", "sh", "-c", job)
    totals = column(analyze("matrix", path="job.nsys-rep")["totals"], "bytes", "kind")
    assert (totals["collective"], totals["p2p"]) == (2 * STEPS * (4000 + 100), 2 * STEPS * 256)
    # Without kernels the calls have no time, and still count.
    rows = analyze("collectives", path="job.nsys-rep")["operations"]
    reduced = [(r["calls"], r["bytes"], r["total_ns"]) for r in rows if r["op"] == "all_reduce"]
    assert reduced == [(2 * STEPS, 2 * STEPS * 4000, None)]
    # Nsight's own plugin does not hear of peers.
    peers = {pair[1] for pair in cells("p2p", "job.nsys-rep")}
    assert peers == {"rank0", "rank1"} or tracing == "nccl"

    run("nsys", "export", "--type", "sqlite", "job.nsys-rep")
    assert "--include-json true" in "".join(analyze("collectives", path="job.sqlite")["warnings"])
