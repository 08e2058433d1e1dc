"""What the MPI back end counts, on both ABIs."""

import re
from pathlib import Path

import pytest
import rsrec
from recording import (
    LIBRARIES,
    PROGRAMS,
    analyze,
    built,
    calls,
    cells,
    column,
    mpiexec,
    need,
    record,
    record_scenario,
    run,
    traffic,
)

PYTHON = "/usr/bin/python3"  # Debian's mpi4py belongs to this one


def test_peers_are_world_ranks_on_any_communicator(abi):
    record_scenario(abi, "split", 2)
    assert cells("p2p") == {("rank0", "rank1"): (1230, 3)}
    receiver = rsrec.read_folder("out")[1]
    assert [(link.op, link.peer, link.bytes) for link in receiver.links] == [(rsrec.RECV, 0, 1230)]
    assert [(total.root, total.bytes) for total in receiver.collectives] == [(1, 64)]
    groups = analyze("info")["groups"]
    assert sorted(group["ranks"] for group in groups if group["size"] == 2) == [
        *["0-1"] * 3,  # the world, the second split and the intercommunicator
        "1,0",
    ]


def test_wildcard_receives_take_source_tag_and_length_from_the_status(abi):
    record_scenario(abi, "wildcards", 2, "--trace")
    receiver = rsrec.read_folder("out")[1]
    arrived = [
        m for m in rsrec.messages(receiver) if m.op == rsrec.RECV and m.phase != rsrec.POSTED
    ]
    assert [(m.peer, m.tag, m.bytes) for m in arrived] == [(0, 7, 100)] * 12
    assert traffic("name") == {
        "MPI_Send": 1200,
        "MPI_Recv": 200,
        "MPI_Irecv": 800,
        "MPI_Mrecv": 100,
        "MPI_Imrecv": 100,
    }
    assert receiver.requests == []


def test_persistent_derived_null_and_cancelled_transfers(abi):
    record_scenario(abi, "oddities", 2, "-k")
    assert traffic("name", "direction") == {
        ("MPI_Start", "sent"): 5000,
        ("MPI_Start", "received"): 5000,
        ("MPI_Ssend", "sent"): 240 + 480,
        ("MPI_Recv", "received"): 240 + 480,
    }
    assert cells("p2p") == {("rank0", "rank1"): (5720, 7)}
    details = column(analyze("tally")["details"], "bytes", "name", "detail")
    assert details["MPI_Ssend", "derived(80B), 3"] == 240
    assert details["MPI_Start", "MPI_BYTE, 1000"] == 5000


def test_many_requests_in_one_wait_and_their_trace(abi):
    record_scenario(abi, "many-requests", 2, "--trace")
    assert cells("p2p") == {("rank0", "rank1"): (2400, 600), ("rank1", "rank0"): (3000, 600)}
    first = rsrec.read_folder("out")[0]
    receives = [m for m in rsrec.messages(first) if m.op == rsrec.RECV]
    posted = {m.request: m.tag for m in receives if m.phase == rsrec.POSTED}
    completed = {m.request: m.tag for m in receives if m.phase == rsrec.COMPLETED}
    assert posted == completed and sorted(posted.values()) == list(range(600))
    assert first.requests == []


def test_failed_calls_are_counted_and_nothing_is_asked_about_them(abi):
    record_scenario(abi, "errors", 1)
    tally = analyze("tally")["tally"]
    errors = column(tally, "errors", "name")
    assert (calls()["MPI_Send"], errors["MPI_Send"], errors["MPI_Bcast"]) == (3, 2, 1)
    assert column(tally, "min_ns", "name")["MPI_Bcast"] is None
    assert traffic("name") == {}


def test_threads_lose_no_call_and_may_finish_each_others_requests(abi):
    record_scenario(abi, "threads", 2)
    assert (calls()["MPI_Send"], calls()["MPI_Recv"]) == (2000, 2000)
    assert traffic("name") == {
        "MPI_Send": 2000,
        "MPI_Recv": 2000,
        "MPI_Isend": 500,
        "MPI_Irecv": 500,
    }


def test_one_sided_calls(abi):
    record_scenario(abi, "one-sided", 2)
    assert cells("p2p") == {("rank0", "rank1"): (800 + 20 + 3, 3), ("rank1", "rank0"): (40 + 4, 2)}


def test_file_access_counts_its_bytes_and_hides_the_calls_inside(abi):
    record_scenario(abi, "files", 1)
    assert traffic("direction") == {"file write": 40, "file read": 24}
    assert {name for name in calls() if not name.startswith("MPI_File_")} == {
        "MPI_Init_thread",
        "MPI_Comm_rank",
        "MPI_Comm_size",
        "MPI_Finalize",
    }


def test_large_counts_and_persistent_collectives():
    record_scenario("mpich", "version-4", 2)
    assert cells("p2p") == {("rank0", "rank1"): (31, 2), ("rank1", "rank0"): (31, 2)}
    assert cells("collective") == {("rank0", "rank1"): (60, 3), ("rank1", "rank0"): (30, 3)}


def test_a_session_without_mpi_init():
    record_scenario("mpich", "session", 2)
    assert cells("p2p") == {("rank0", "rank1"): (5, 1), ("rank1", "rank0"): (6, 1)}


def test_ignored_arguments_are_not_inspected(abi):
    record_scenario(abi, "ignored-arguments", 2, "-k")
    expected = {
        "MPI_Allgather": (100, 100),
        "MPI_Allgatherv": (30, 50),
        "MPI_Alltoall": (12, 12),
        "MPI_Gather": (40, 40),
        "MPI_Scatterv": (80, 0),
        "MPI_Alltoallw": (9, 9),
    }
    assert traffic("name", "rank") == {
        (name, rank): both[rank] for name, both in expected.items() for rank in (0, 1)
    }
    # The counted blocks, and the modelled ones of both all-gathers and the all-to-all.
    assert cells("collective") == {
        ("rank0", "rank1"): (59 + 100 + 30 + 6, 2 + 3),
        ("rank1", "rank0"): (49 + 100 + 50 + 6, 2 + 3),
    }


def test_collectives_count_each_ranks_input(abi):
    record_scenario(abi, "volumes", 3)
    assert traffic("name") == {
        "MPI_Bcast": 3 * 80,
        "MPI_Reduce": 3 * 20,
        "MPI_Iallreduce": 3 * 28,
        "MPI_Scan": 3 * 8,
        "MPI_Reduce_scatter": 3 * 24,
        "MPI_Reduce_scatter_block": 3 * 48,
        "MPI_Alltoallv": 6 + 36 + 66,
        "MPI_Neighbor_allgather": 4000,
    }
    neighbors = {(a, b): abs(a - b) == 1 for a in range(3) for b in range(3) if a != b}
    # Around the ring: the broadcast from rank 2, the reduction to rank 1, the all-reduce, and both
    # reduce-scatters. A scan has no model.
    ring = {(0, 1): [80, 20, 36, 16, 32], (1, 2): [38, 16, 32], (2, 0): [80, 20, 38, 16, 32]}
    assert cells("collective") == {
        (f"rank{a}", f"rank{b}"): (
            10 * a + b + 1 + 1000 * near + sum(ring.get((a, b), [])),
            1 + near + len(ring.get((a, b), [])),
        )
        for (a, b), near in neighbors.items()
    }


def test_members_agree_on_each_groups_id_and_collectives(abi):
    record_scenario(abi, "groups", 4, "--trace")
    holders, members = {}, {}
    for process in rsrec.read_folder("out"):
        for group in process.groups:
            holders.setdefault(group.id, []).append(process.rank)
            listed = process.members[group.members]
            assert members.setdefault(group.id, listed) == listed
            if process.names[group.name] == "half":
                recent = {n: ("MPI_Allreduce", 4 * n, True) for n in range(3, 11)}
                assert rsrec.recent_collectives(process, group) == recent
        numbers = [m.tag for m in rsrec.messages(process) if m.op == rsrec.ALL_REDUCE]
        assert numbers == list(range(1, 11))
    assert all(sorted(members[group]) == ranks for group, ranks in holders.items())
    larger = sorted(listed for listed in members.values() if len(listed) > 1)
    assert larger == [[0, 1, 2, 3]] * 3 + [[2, 0], [3, 0], [3, 1]]


def test_short_lived_communicators_take_bounded_room():
    record_scenario("openmpi", "churn", 1)
    (process,) = rsrec.read_folder("out")
    assert len(process.groups) == 4096
    assert [total.count for total in process.collectives] == [20000]
    assert analyze("tally")["warnings"] == []


def test_distinct_sizes_cost_no_room():
    sizes = {}
    for name in "one-size", "many-sizes":
        record_scenario("openmpi", name, 1)
        [path] = Path("out").glob("*.rsrec")
        # The latest calls have a cap of their own.
        records = rsrec.walk(path.read_bytes())
        sizes[name] = sum(
            size for _, kind, size in records if kind not in (rsrec.FREE, rsrec.LATEST)
        )
        Path("out").rename(name)
    assert sizes["one-size"] == sizes["many-sizes"]
    assert cells("p2p", "many-sizes") == {("rank0", "rank0"): (20000 * 20001 // 2, 20000)}


def test_calls_before_init_overflow_a_small_trace_and_are_reported():
    record_scenario("openmpi", "early", 2, "--trace-limit", "8KiB")
    tally = analyze("tally", "--per-rank")
    counts = column(tally["tally"], "calls", "name", "rank")
    assert counts["MPI_Initialized", 0] == counts["MPI_Initialized", 1] == 1000000
    assert len(tally["warnings"]) == 2
    for warning in tally["warnings"]:
        dropped = re.fullmatch(r"([\d,]+) items were dropped .*--trace-limit.*", warning)
        assert 998000 <= int(dropped[1].replace(",", "")) < 1000003


def test_init_and_finalize_alone_give_a_report(abi):
    record_scenario(abi, "nothing", 2)
    assert calls() == {"MPI_Init_thread": 2, "MPI_Finalize": 2}
    found = analyze("matrix")
    assert found["matrix"] == found["warnings"] == []
    for row in analyze("breakdown")["breakdown"]:
        assert (row["comm_ns"], row["compute_ns"]) == (0, row["span_ns"])


@pytest.mark.parametrize("binding", [1, 2, 3], ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran_calls_count_once(abi, binding):
    record("-o", "out", "--", *mpiexec(abi, 2), built(f"bindings-{binding}-{abi}"))
    names = "Init Comm_rank Comm_size Allreduce Allgatherv Irecv Isend Waitall Barrier Finalize"
    assert calls() == {f"MPI_{name}": 2 for name in names.split()}
    assert traffic("name") == {
        "MPI_Allreduce": 8,
        "MPI_Allgatherv": 32,
        "MPI_Isend": 200,
        "MPI_Irecv": 200,
    }


def test_mpi4py():
    if run(need(PYTHON), "-c", "import mpi4py", status=None).returncode:
        pytest.skip("mpi4py is not installed")
    script = """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        world.Barrier()
        world.Send(bytes(300), 1) if world.rank == 0 else world.Recv(bytearray(400))
        world.send("text", 0) if world.rank == 1 else world.recv()
    """
    record("-o", "out", "--", *mpiexec("openmpi", 2), PYTHON, "-c", script)
    assert calls()["MPI_Barrier"] == 2
    assert cells("p2p")["rank0", "rank1"] == (300, 1)
    sent = traffic("name", "rank")
    assert sent["MPI_Send", 1] == sent["MPI_Mrecv", 0] > 0


def test_mpi_reached_through_dlsym_is_recorded():
    script = (
        "import ctypes; m = ctypes.CDLL('libmpi.so.40', 256); m.MPI_Init(0, 0); m.MPI_Finalize()"
    )
    record("-o", "out", "--", *mpiexec("openmpi", 1), need(PYTHON), "-c", script)
    assert calls() == {"MPI_Init": 1, "MPI_Finalize": 1}


def test_an_unknown_abi_is_left_alone():
    script = f"""if True:
        import ctypes
        call = ctypes.CDLL({str(PROGRAMS / "libunknown_mpi_double.so")!r}).MPI_Sendrecv
        print(*(call(*map(ctypes.c_long, range(1, 13))) for _ in range(2)))
    """
    done = record("--", need(PYTHON), "-c", script)
    assert done.stdout == "650 650\n"
    assert done.stderr.count("has the ABI of neither Open MPI nor MPICH") == 1


def test_a_program_that_probes_for_mpi_or_nccl_finds_neither():
    assert record("--", built("weak_symbols")).stdout == "0 0 0 0\n"


def test_another_profiling_library_still_sees_its_calls(abi):
    both = f"{LIBRARIES}/librankscope-watch.so:{built(f'other-tool-{abi}.so')}"
    program = ["env", f"LD_PRELOAD={both}", built(f"scenarios-{abi}"), "volumes"]
    done = record("-o", "out", "--", *mpiexec(abi, 3), *program)
    assert done.stdout.count("other tool: 1 barrier") == 3
    assert calls()["MPI_Barrier"] == 3


def symbols(library, *options):
    listing = run(need("nm"), *options, library).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def test_every_function_of_the_library_has_an_entry_point(abi):
    linked = run("ldd", built(f"scenarios-{abi}")).stdout
    library = re.search(r"=> (\S*/libmpi(ch)?\.so\S*)", linked)[1]
    conversions = re.compile("_c2f|_f2c|_f082|_f2f08")
    theirs = {name for name in symbols(library, "-D", "--defined-only") if name.startswith("PMPI_")}
    theirs = {name for name in theirs if not conversions.search(name)}
    ours = {name.removeprefix("rs_jump_") for name in symbols(LIBRARIES / "librankscope-mpi.so")}
    assert len(theirs) > 350
    assert (theirs | {name[1:] for name in theirs}) - ours == set()


def test_the_libraries_need_only_libc():
    for library in LIBRARIES.glob("*.so"):
        needed = re.findall(r"NEEDED.*\[(.*)\]", run(need("readelf"), "-d", library).stdout)
        allowed = r"(librankscope-(core|watch)|libc|libdl|libpthread|ld-linux.*)\.so.*"
        assert [name for name in needed if not re.fullmatch(allowed, name)] == []
