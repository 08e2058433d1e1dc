"""Reading OTF2 archives that are generated as Score-P writes them."""

import random
import shutil

import pytest
from harness import pick, result, rows, run, tables, warnings
from otf2 import (
    CollectiveOp,
    LocationGroupType,
    LocationType,
    MeasurementMode,
    Paradigm,
    RegionRole,
)
from otf2.definition_writer import DefinitionWriter
from otf2_archives import archive

NO_ROOT = 2**32 - 1
MS = 1_000_000


def tally(path, *columns):
    return {row["name"]: tuple(row[name] for name in columns) for row in rows("tally", path)}


def cells(path, kind="p2p"):
    found = [row for row in rows("matrix", path) if row["kind"] == kind]
    return sorted(pick(found, "src", "dst", "bytes"))


def write_loop(folder, ranks=4, steps=6, work_ns=lambda rank: MS):
    with archive(folder, ranks) as job:
        step_ns = max(map(work_ns, range(ranks))) + 1000
        sums = CollectiveOp.ALLREDUCE, job.world, NO_ROOT, 8 * ranks, 8 * ranks
        for rank, row in enumerate(job.ranks):
            with row.inside("main", 0, 50 * MS + steps * step_ns + 100):
                row.call("MPI_Init", 0, 50 * MS)
                for start in range(50 * MS, 50 * MS + steps * step_ns, step_ns):
                    done = start + work_ns(rank)
                    row.call("solve", start, done)
                    row.call("MPI_Allreduce", done, start + step_ns, "mpi_collective_end", *sums)
    return folder


def test_ranks_hosts_times_and_waits(tmp_path):
    write_loop(tmp_path, work_ns=lambda rank: 3 * MS if rank == 1 else MS)
    assert pick(tables("info", tmp_path)["ranks"], "rank", "host") == [
        (0, "n0"), (1, "n0"), (2, "n1"), (3, "n1"),
    ]  # fmt: skip
    assert tally(tmp_path, "domain", "calls", "total_ns", "bytes") == {
        "MPI_Init": ("api", 4, 200 * MS, None),
        "MPI_Allreduce": ("api", 24, 36 * MS + 24_000, 192),
        "main": ("annotation", 4, 4 * (68 * MS + 6100), None),
        "solve": ("annotation", 24, 36 * MS, None),
    }
    waits = dict(pick(rows("collectives", tmp_path), "rank", "wait_ns"))
    assert waits == {0: 12 * MS, 1: 0, 2: 12 * MS, 3: 12 * MS}
    assert pick(rows("breakdown", tmp_path), "span_ns", "compute_ns")[:2] == [
        (18 * MS + 6100, 6 * MS + 100),
        (18 * MS + 6100, 18 * MS + 100),
    ]
    assert rows("summary", tmp_path)[0]["kind"] == "slow-rank"


def test_a_folder_its_anchor_and_its_tar_file_agree_on_any_threads(tmp_path):
    """So many ranks take several sources."""
    job = write_loop(tmp_path / "job", ranks=300, steps=1, work_ns=lambda rank: MS + rank)
    packed = shutil.make_archive(tmp_path / "job", "gztar", job)
    expected = rows("breakdown", job, "-j", 1)
    assert pick(expected, "compute_ns") == [MS + 100 + rank for rank in range(300)]
    for path in job, job / "traces.otf2", packed:
        assert rows("breakdown", path, "-j", 3) == expected


def test_peers_are_translated_from_each_communicator(tmp_path, monkeypatch):
    write_comm = DefinitionWriter.write_comm

    # The package's own class for an intercommunicator does not work.
    def write_either(writer, ref, name, group, parent, flags):
        if ref == between._ref:
            writer.write_inter_comm(ref, name, group, remote._ref, parent, flags)
        else:
            write_comm(writer, ref, name, group, parent, flags)

    monkeypatch.setattr(DefinitionWriter, "write_comm", write_either)
    with archive(tmp_path, 4) as job:
        odd = job.comm("odd", [3, 1])
        between, remote = job.comm("between", [0]), job.group("remote", [2, 1])
        job.ranks[3].call("MPI_Send", 0, 10, "mpi_send", 1, odd, 0, 100)
        job.ranks[1].call("MPI_Recv", 0, 20, "mpi_recv", 0, odd, 0, 100)
        job.ranks[0].call("MPI_Send", 0, 10, "mpi_send", 0, between, 0, 200)
        job.ranks[2].call("MPI_Send", 0, 10, "mpi_send", 0, between, 0, 300)
    assert cells(tmp_path) == [
        ("rank0", "rank2", 200), ("rank2", "rank0", 300), ("rank3", "rank1", 100),
    ]  # fmt: skip


def test_waits_for_requests_are_on_the_call_that_ends_them(tmp_path):
    with archive(tmp_path, 2) as job:
        early, late = job.ranks
        sums = CollectiveOp.ALLREDUCE, job.world, NO_ROOT, 16, 16
        for row in job.ranks:
            row.call("MPI_Barrier", 0, 10, "mpi_collective_end", CollectiveOp.BARRIER, *sums[1:])
        early.call("MPI_Irecv", 100, 110, "mpi_irecv_request", 1)
        early.call("MPI_Wait", MS, 5 * MS + 50, "mpi_irecv", 1, job.world, 7, 64, 1)
        late.call("MPI_Isend", 5 * MS, 5 * MS + 10, "mpi_isend", 0, job.world, 7, 64, 1)
        late.call("MPI_Wait", 5 * MS + 10, 5 * MS + 20, "mpi_isend_complete", 1)
        for row, start in (early, 6 * MS), (late, 9 * MS):
            row.call("MPI_Iallreduce", start, start + 10, "non_blocking_collective_request", 2)
            row.call(
                "MPI_Wait", start + 10, 9 * MS + 90, "non_blocking_collective_complete", *sums, 2
            )
    found = {(row["rank"], row["op"]): row["wait_ns"] for row in rows("collectives", tmp_path)}
    assert found[0, "recv"] == pytest.approx(4 * MS, abs=100)
    assert found[0, "all_reduce"] == pytest.approx(3 * MS, abs=100)
    assert found[1, "all_reduce"] == 0


@pytest.mark.parametrize(
    "op, at_root, elsewhere, inputs",
    [
        ("ALLREDUCE", (160, 160), (160, 160), [40] * 4),
        ("ALLREDUCE", (24, 24), (24, 24), [8] * 4),  # in place
        ("ALLREDUCE", (4, 4), (4, 4), [1] * 4),
        ("ALLGATHER", (80, 80), (80, 80), [20] * 4),
        ("ALLTOALL", (96, 96), (96, 96), [96] * 4),
        ("BCAST", (320, 80), (0, 80), [80] * 4),
        ("REDUCE", (120, 480), (120, 0), [120] * 4),
        ("REDUCE", (0, 360), (120, 0), [120] * 4),  # in place
        ("GATHER", (28, 112), (28, 0), [28] * 4),
        ("SCATTER", (128, 32), (0, 32), [0, 128, 0, 0]),
        ("REDUCE_SCATTER", (144, 144), (144, 144), [144] * 4),
    ],
)
def test_a_collectives_bytes_are_the_ranks_input(tmp_path, op, at_root, elsewhere, inputs):
    root = NO_ROOT if op.startswith("ALL") or op == "REDUCE_SCATTER" else 1
    with archive(tmp_path, 4) as job:
        for rank, row in enumerate(job.ranks):
            stated = getattr(CollectiveOp, op), job.world, root, *(elsewhere, at_root)[rank == 1]
            row.call("MPI_Collective", 0, 1000, "mpi_collective_end", *stated)
    assert pick(rows("collectives", tmp_path), "bytes") == inputs


def test_one_sided_traffic_joins_the_rest(tmp_path):
    with archive(tmp_path, 2) as job:
        window = job.define.rma_win("window", job.world)
        job.ranks[0].call("MPI_Put", 0, 10, "rma_put", window, 1, 1000, 1)
        job.ranks[0].call("MPI_Get", 10, 20, "rma_get", window, 1, 30, 2)
        job.ranks[0].call("MPI_Send", 20, 30, "mpi_send", 1, job.world, 0, 5)
        for row in job.ranks:
            sums = CollectiveOp.ALLREDUCE, job.world, NO_ROOT, 16, 16
            row.call("MPI_Allreduce", 30, 40, "mpi_collective_end", *sums)
    assert cells(tmp_path) == [("rank0", "rank1", 1005), ("rank1", "rank0", 30)]
    assert cells(tmp_path, "collective") == [("rank0", "rank1", 8), ("rank1", "rank0", 8)]


def write_hybrid(folder):
    with archive(folder, 1) as job:
        main, worker = job.ranks[0], job.row(0, "OMP thread 1")
        device = job.define.location_group(
            "CUDA Context 1",
            location_group_type=LocationGroupType.ACCELERATOR,
            system_tree_parent=job.hosts[0],
            creating_location_group=job.processes[0],
        )
        stream = job.row(0, "CUDA[2:7]", type=LocationType.ACCELERATOR_STREAM, group=device)
        window = job.define.rma_win("CUDA", job.world)
        main.metric(0, job.define.metric("power", exponent=-3), 250_000.0)
        with main.inside("iteration 3", 0, 1000, paradigm=Paradigm.USER):
            main.call("cuLaunchKernel", 0, 10, paradigm=Paradigm.CUDA)
        context = job.define.calling_context(job.region("relax"), None, None)
        worker.calling_context_enter(100, context, 1)
        worker.calling_context_leave(400, context)
        stream.call("COMPUTE IDLE", 0, 100, paradigm=Paradigm.CUDA, role=RegionRole.ARTIFICIAL)
        stream.call("gemm", 100, 600, paradigm=Paradigm.CUDA)
        stream.rma_get(600, window, 0, 4096, 42)
        stream.rma_op_complete_blocking(700, window, 42)
    return folder


def test_threads_devices_steps_and_metrics(tmp_path):
    write_hybrid(tmp_path / "job")
    assert tally(tmp_path / "job", "domain", "total_ns", "bytes") == {
        "gemm": ("kernel", 500, None),
        "copy to the device": ("copy", 100, 4096),
        "cuLaunchKernel": ("api", 10, None),
        "iteration 3": ("annotation", 1000, None),
        "relax": ("annotation", 300, None),
    }
    per_step = rows("breakdown", tmp_path / "job", "--per-step")
    assert pick(per_step, "device", "step", "compute_ns", "memory_ns") == [(2, 3, 500, 100)]
    run("timeline", tmp_path / "job", "-o", tmp_path / "all.json")
    assert '"name":"power"' in (text := (tmp_path / "all.json").read_text())
    assert '"value":250' in text and "OMP thread 1" in text


def test_regions_that_do_not_nest(tmp_path):
    with archive(tmp_path, 1) as job:
        (row,) = job.ranks
        row.leave(0, job.region("never entered"))
        row.enter(0, job.region("never left"))
        with row.inside("catches", 10, 100):
            row.enter(20, job.region("throws"))
        row.measurement_on_off(500, MeasurementMode.OFF)
    assert tally(tmp_path, "total_ns") == {"never left": (500,), "catches": (90,), "throws": (80,)}
    assert "ends of regions never entered" in (said := warnings("tally", tmp_path))
    assert "switched off" in said


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """Each event file has two chunks and a half."""
    return write_loop(tmp_path_factory.mktemp("long"), ranks=2, steps=14_000)


@pytest.mark.parametrize("size", [0, 1, 18, 5000, 256 << 10, 300_001, 400_002, 530_003])
def test_a_cut_off_event_file_keeps_what_came_before(long_job, tmp_path, size):
    job = shutil.copytree(long_job, tmp_path / "job")
    whole = (job / "traces/0.evt").read_bytes()
    assert len(whole) > 540_000
    (job / "traces/0.evt").write_bytes(whole[:size])
    found = result("tally", job, "--per-rank", "--name", "MPI_Allreduce")
    calls = {row["rank"]: row for row in found["tables"]["tally"]}
    assert calls[1]["calls"] == 14_000
    assert any(str(warning["file"]).endswith("traces/0.evt") for warning in found["warnings"])
    if size >= 5000:
        assert calls[0]["calls"] == pytest.approx(14_000 * size / len(whole), abs=5)
        assert calls[0]["bytes"] == pytest.approx(8 * calls[0]["calls"], abs=8)
        assert calls[0]["max_ns"] == 1000


def test_missing_and_damaged_files_are_named(tmp_path):
    job = write_loop(tmp_path / "job")
    (job / "traces/2.evt").unlink()
    (job / "traces/1.def").unlink()
    assert "traces/2.evt: cannot open it" in warnings("tally", job)
    assert len(rows("breakdown", job)) == 3
    (job / "traces.def").write_bytes((job / "traces.def").read_bytes()[:300])
    assert ".def file beside it is cut off" in run("tally", job / "traces.otf2", status=1).stderr
    anchor = (job / "traces.otf2").read_bytes()
    assert "only uncompressed" in run("tally", "-", stdin=anchor, status=1).stderr
    (job / "traces.otf2").unlink()
    assert "was killed" in run("tally", job, status=1).stderr


def test_random_damage_never_crashes(tmp_path):
    draw = random.Random(1)
    job = write_loop(tmp_path / "job", ranks=2)
    files = sorted(path for path in job.rglob("*") if path.is_file())
    for _ in range(16):
        path = draw.choice(files)
        whole = path.read_bytes()
        at = draw.randrange(len(whole))
        path.write_bytes(whole[:at] + draw.randbytes(2) + whole[at + 2 :])
        try:
            run("summary", job)
        except AssertionError as failure:
            assert str(failure).startswith("rankscope: ") and "Sanitizer" not in str(failure)
        path.write_bytes(whole)
