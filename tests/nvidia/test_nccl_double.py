"""The NCCL back end under a test double of NCCL, for what the rig cannot show: old releases, RCCL
and faulty channel events. Plugin version 0 is NCCL before 2.23, or RCCL."""

import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import rsrec
from doubles import (
    NCCL_PROGRAM,
    PROGRAMS,
    STEPS,
    assert_mixed_matrix,
    job,
    model,
    needs_doubles,
    operations,
    record_nccl,
)
from recording import analyze, calls, cells, column, traffic

pytestmark = needs_doubles

STATIC = PROGRAMS / "nccl_static"


@pytest.mark.parametrize(
    "plugin, flags", [(v, []) for v in range(7)] + [(v, ["--nccl-channels"]) for v in (3, 4, 5)]
)
def test_each_version_gives_the_same_matrix_and_operations(plugin, flags):
    record_nccl(job("mixed"), plugin, "--trace", "-k", *flags)
    assert_mixed_matrix()
    found = analyze("tally")
    assert found["warnings"] == []
    assert column(found["tally"], "errors", "name")["ncclSend"] == 4
    assert calls()["ncclBcast"] == 20 and "ncclBroadcast" not in calls()
    assert "cuCtxGetDevice" not in calls()
    assert traffic("name")["ncclReduceScatter"] == 4 * STEPS * 400
    detail = "ncclFloat32, 1000" + (", RING, LL" if plugin else "")
    assert (detail, 4 * STEPS * 4000) in [(row["detail"], row["bytes"]) for row in found["details"]]

    comms = operations(3)
    assert len(comms) == 7 * STEPS
    assert [
        (c["op"], c["members"], c["sequence"], c["peer"], c["in_bytes"], c["event"]["name"][14:22])
        for c in comms[7:14]
    ] == [
        ("all_reduce", "0-3", 4, None, 4000, "AllReduc"),
        ("all_gather", "0-3", 5, None, 400, "AllGathe"),
        ("reduce_scatter", "0-3", 6, None, 400, "ReduceSc"),
        ("broadcast", "3,1", 2, 3, 64, "Broadcas"),
        ("send", "0-3", None, 0, 256, "SendRecv"),
        ("recv", "0-3", None, 2, 256, "SendRecv"),
        ("send", "3,1", None, 1, 7, "SendRecv"),
    ]
    assert {(c["event"]["device"], c["event"]["dur_ns"]) for c in comms} == {(3, 5000)}
    assert len({c["event"]["index"] for c in comms}) == 6 * STEPS
    assert {c["group"] for c in comms} == {c["group"] for c in operations(1)}


@pytest.mark.parametrize("plugin", [0, 5])
def test_one_group_over_all_gpus_finds_each_kernel(plugin):
    record_nccl([NCCL_PROGRAM, "grouped", -1], plugin, "--trace")
    assert [[c["event"]["device"] for c in operations(r)] for r in range(4)] == [[3], [2], [1], [0]]


def test_processes_without_a_launcher_take_their_ranks_from_nccl():
    hidden = "DOUBLE_VISIBLE_GPUS=1 DOUBLE_FIRST_GPU=$r"
    record_nccl(job("mixed", launcher=False, prefix=hidden), 4)
    assert_mixed_matrix()
    assert analyze("tally")["warnings"] == []
    sent = traffic("rank", "name", "direction")
    assert [sent[r, "ncclSend", "sent"] // STEPS for r in range(4)] == [256, 256, 263, 263]


def test_a_rank_without_a_file_is_known_only_in_the_world():
    record_nccl(job("mixed", ranks="1 2 3"), 5)
    assert cells("p2p")["rank3", "rank0"] == (256 * STEPS, STEPS)
    assert cells("p2p")["rank2", None] == (7 * STEPS, STEPS)


def test_the_plugin_alone_sees_a_static_nccl_and_times_it():
    record_nccl(job("mixed", program=STATIC), 4, "--trace", "--nccl-channels", "-b", "nccl")
    assert_mixed_matrix()
    times = column(analyze("tally")["tally"], "total_ns", "domain", "name")
    assert times["kernel", "ncclAllReduce"] == 4 * STEPS * 5000
    assert "api" not in {domain for domain, _ in times}
    first = operations(0)[0]
    assert (first["event"]["name"], first["event"]["dur_ns"]) == ("ncclAllReduce", 5000)
    assert abs(first["event"]["start_ns"] - first["called_ns"]) < 10**9
    assert "only NCCL's operations were timed" in "".join(analyze("breakdown")["warnings"])


def test_wrappers_alone_claim_no_device_time():
    record_nccl(job("mixed"), 0, "--trace", "-b", "nccl")
    assert_mixed_matrix()
    assert operations(0) == []
    assert "left out 35 of NCCL's operations" in "".join(analyze("breakdown")["warnings"])


def test_graphs_copy_engines_and_operations_without_channel_events():
    record_nccl(job("oddities", ranks="0"), 6, "--trace", "--nccl-channels")
    silent, replayed = operations(0)
    assert (silent["in_bytes"], silent["event"]["dur_ns"]) == (4, 5000)
    assert (replayed["in_bytes"], replayed["event"]["dur_ns"]) == (8, 4 * 10**9)
    assert replayed["event"]["name"].startswith("ncclDevKernel")
    assert traffic("name")["ncclAllGather"] == 100
    (path,) = Path("out").glob("*.rsrec")
    assert not [request for request in rsrec.read(path).requests if request.op]


def test_channel_events_are_asked_for_only_on_request():
    record_nccl(job("mixed"), 5, DOUBLE_NCCL_CHANNELS_CRASH="1")
    assert_mixed_matrix()
    assert analyze("matrix")["warnings"] == []


def test_replays_that_an_old_static_nccl_does_not_show_give_a_warning():
    record_nccl(job("oddities", ranks="0", program=STATIC), 2)
    assert "ran 2 kernels but showed 1 operation," in "".join(analyze("matrix")["warnings"])


def test_an_operation_with_fewer_channels_than_stated_is_not_pending():
    record_nccl(job("overstated", ranks="0"), 5, "--nccl-channels")
    (path,) = Path("out").glob("*.rsrec")
    assert traffic("name")["ncclAllReduce"] == 4
    assert not rsrec.read(path).requests


def launches_and_names(rank):
    events = model(rank)["events"]
    kernels = [event for event in events if event["device"] is not None]
    assert {events[kernel["launch"]]["name"] for kernel in kernels} == {"cudaLaunchKernel"}
    return len(kernels), Counter(event["name"] for event in events)


@pytest.mark.parametrize("plugin", [0, 5])
def test_each_gpu_of_a_process_has_its_threads_calls_and_ranges(plugin):
    record_nccl([NCCL_PROGRAM, "ranges", -1], plugin, "--trace")
    for rank in range(4):
        kernels, names = launches_and_names(rank)
        assert kernels == names["cudaLaunchKernel"] == names["ncclAllReduce"] == rank + 1
        assert (names["work"], names["ncclCommDestroy"]) == (1, 1)
        assert names["ncclCommInitAll"] == names["iteration 7"] == (rank == 0)
    steps = column(analyze("breakdown", "--per-step")["breakdown"], "step", "rank")
    assert steps == dict.fromkeys(range(4), 7)


def test_one_thread_for_all_gpus_gives_each_its_launches():
    record_nccl([NCCL_PROGRAM, "grouped", -1], 0, "--trace")
    for rank in range(4):
        kernels, names = launches_and_names(rank)
        assert kernels == names["cudaLaunchKernel"] == names["ncclAllReduce"] == 1
        assert (names["iteration 7"], names["ncclGroupEnd"]) == (1, rank == 0)


@pytest.mark.parametrize("second_mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_two_nccls_in_a_process_each_keep_their_callers(second_mode):
    script = (
        "import ctypes, sys;"
        "words = (ctypes.c_char_p * 3)(b'', b'mixed', b'-1');"
        f"modules = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2], ctypes.{second_mode});"
        "[module.main(3, words) for module in modules * 2]"
    )
    modules = PROGRAMS / "libnccl_bundle.so", PROGRAMS / "libnccl_module.so"
    done = record_nccl([sys.executable, "-c", script, *modules], 0)
    assert calls()["ncclBcast"] == 2 * 4 * STEPS
    assert done.stderr.count("NCCL is loaded twice") == 1


def test_rccls_uneven_all_to_all():
    record_nccl(job("uneven"), 0)
    assert cells("p2p") == {
        (f"gpu{a}", f"gpu{b}"): (40 * b, 1) for a in range(4) for b in (1, 2, 3)
    }
    assert "ncclSend" not in calls()


def test_puts_and_signals():
    record_nccl(job("signals"), 0)
    assert cells("p2p") == {(f"gpu{r}", f"gpu{(r + 1) % 4}"): (400, 2) for r in range(4)}
    assert [calls()[name] for name in ("ncclPutSignal", "ncclSignal", "ncclWaitSignal")] == [4] * 3
    assert analyze("tally")["warnings"] == []


def test_nccl_that_python_loads_privately():
    script = (
        "import ctypes, sys;"
        "words = (ctypes.c_char_p * 3)(b'', b'grouped', b'-1');"
        "ctypes.CDLL(sys.argv[1]).main(3, words)"
    )
    record_nccl([sys.executable, "-c", script, PROGRAMS / "libnccl_module.so"], 0)
    assert calls()["ncclAllReduce"] == 4


def test_sums_do_not_guess_how_communication_overlapped():
    record_nccl(job("steps", time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)), 5)
    row = analyze("breakdown")["breakdown"][0]
    assert (row["compute_ns"], row["comm_ns"]) == (20 * 2 * 10**6, 20 * 7 * 10**6)
    assert row["overlap_ns"] is row["idle_ns"] is None
