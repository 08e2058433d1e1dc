"""The NCCL back end under the real NCCL, on the rig: the toolkit's release and the newest."""

import os
import signal
import time

import pytest
from doubles import STEPS, assert_mixed_matrix, operations
from on_rig import NCCL_JOB, RIG, nccl_wheel, needs_rig, ranks_of, recorder, run_job
from recording import analyze, calls, cells, column, traffic, wait_until

pytestmark = needs_rig


@pytest.fixture
def newest():
    return {"LD_LIBRARY_PATH": f"{RIG}:{nccl_wheel()}"}


@pytest.fixture(params=["toolkit", "newest"])
def release(request):
    return request.getfixturevalue("newest") if request.param == "newest" else {}


@pytest.mark.parametrize(
    "release, mode",
    [("toolkit", {}), ("newest", {}), ("newest", {"NONBLOCKING": "1"})],
    indirect=["release"],
)
def test_split_communicators_give_the_exact_matrix_and_each_operations_kernel(release, mode):
    run_job([*recorder("--trace", "-k"), NCCL_JOB, "mixed"], **release, **mode)
    assert_mixed_matrix()
    found = analyze("tally")
    assert found["warnings"] == []
    assert calls()["ncclBcast"] == 4 * STEPS
    assert not {"ncclBroadcast", "ncclCommCount", "cuCtxGetDevice", "cudaGetDevice"} & set(calls())
    assert any(row["detail"].startswith("ncclFloat32, 1000") for row in found["details"])

    comms = operations(3)
    assert len(comms) == 7 * STEPS
    assert [
        (c["op"], c["members"], c["sequence"], c["peer"], c["in_bytes"]) for c in comms[7:14]
    ] == [
        ("all_reduce", "0-3", 4, None, 4000),
        ("all_gather", "0-3", 5, None, 400),
        ("reduce_scatter", "0-3", 6, None, 400),
        ("broadcast", "3,1", 2, 3, 64),
        ("send", "0-3", None, 0, 256),
        ("recv", "0-3", None, 2, 256),
        ("send", "3,1", None, 1, 7),
    ]
    kernels = ["AllReduce", "AllGather", "ReduceScatter", "Broadcast"] + ["SendRecv"] * 3
    assert all(name in c["event"]["name"] for name, c in zip(kernels * STEPS, comms, strict=True))
    assert len({c["event"]["index"] for c in comms}) == 6 * STEPS


def test_one_process_with_a_thread_for_each_gpu_is_four_ranks():
    run_job([*recorder("--trace"), NCCL_JOB, "mixed"], 0)
    assert_mixed_matrix(lambda rank: 3 - rank)
    assert column(analyze("breakdown")["breakdown"], "device", "rank") == {0: 3, 1: 2, 2: 1, 3: 0}


def test_each_call_is_one_operation_of_its_own_kind(release):
    run_job([*recorder(), NCCL_JOB, "each"], **release)
    assert traffic("name") == {
        **dict.fromkeys(["ncclAllReduce", "ncclBroadcast", "ncclReduce"], 4 * 4000),
        **dict.fromkeys(["ncclGather", "ncclScatter"], 4 * 4000),
        **dict.fromkeys(["ncclSend", "ncclRecv"], 2 * 4000),
        "ncclAlltoAll": 4 * 4 * 4000,
    }
    sites = analyze("tally", "--by", "site", "--name", "nccl")["tally"]
    moved = {row["name"]: row["bytes"] for row in sites}
    assert moved.items() >= traffic("name").items()
    assert cells("p2p") == {("gpu1", "gpu0"): (4000, 1), ("gpu3", "gpu2"): (4000, 1)}
    assert analyze("tally")["warnings"] == []


def test_the_plugin_alone_has_every_byte_once(release):
    """As under a static NCCL. An all-to-all, a gather and a scatter are then their messages."""
    run_job([*recorder("-b", "nccl"), "env", "LD_PRELOAD=", NCCL_JOB, "each"], 2, **release)
    assert traffic("name") == {
        **dict.fromkeys(["ncclAllReduce", "ncclBroadcast", "ncclReduce"], 2 * 4000),
        **dict.fromkeys(["ncclSend", "ncclRecv"], (4 + 2 + 2 + 1) * 4000),
    }


def test_channel_events_time_operations_without_cuda(release):
    command = [*recorder("--nccl-channels", "-b", "nccl"), NCCL_JOB, "replay"]
    run_job(command, 2, RIG_CHANNELS="1", **release)
    (row,) = (r for r in analyze("tally", "--domain", "kernel")["tally"] if "Reduce" in r["name"])
    assert (row["name"], row["min_ns"]) == ("ncclAllReduce", 2000)
    assert "graphs count once" in "".join(analyze("matrix")["warnings"])


def test_a_graphs_operations_count_at_each_launch(release):
    run_job([*recorder("--trace"), NCCL_JOB, "replay"], 2, **release)
    assert traffic("name")["ncclAllReduce"] == 2 * (4 + 100 * 4040)
    assert cells("p2p")["gpu0", "gpu1"] == (101 * 256, 101)
    found = analyze("collectives")
    assert found["warnings"] == []
    assert column(found["operations"], "calls", "op") == {
        "all_reduce": 2 * 201,
        "send": 2 * 101,
        "recv": 2 * 101,
    }
    comms = operations(0)
    assert [c["sequence"] for c in comms if c["op"] == "all_reduce"] == list(range(1, 202))
    assert len({c["event"]["index"] for c in comms}) == 302


def test_calls_that_never_run_are_no_operations(release):
    run_job([*recorder("--trace"), NCCL_JOB, "void"], 2, **release)
    assert traffic("name") == {"ncclAllReduce": 2 * 8}
    assert [c["sequence"] for c in operations(0)] == [1, 2]


@pytest.mark.parametrize("scenario, members", [("shrink", "0-2"), ("grow", "0-3")])
def test_communicators_that_shrink_and_grow(newest, scenario, members):
    run_job([*recorder("--trace"), NCCL_JOB, scenario], **newest)
    assert [(c["members"], c["in_bytes"]) for c in operations(2)] == [(members, 4000)]
    assert calls()["ncclCommFinalize"] == 4


def test_collectives_and_stragglers_find_the_slow_rank():
    start_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    run_job([*recorder("--trace"), NCCL_JOB, "steps", start_ns])
    waits = column(analyze("collectives")["collectives"], "wait_ns", "rank")
    assert waits == pytest.approx({0: 120e6, 1: 120e6, 2: 0, 3: 120e6}, abs=1e5)
    assert [row["rank"] for row in analyze("stragglers")["stragglers"] if row["straggler"]] == [2]


def culprits(*flags):
    return [row["rank"] for row in analyze("hang", *flags)["hang"] if row["culprit"]]


@pytest.mark.parametrize("call", ["all_reduce", "bcast", "all_to_all", "recv"])
def test_hang_names_the_rank_that_left_a_call_out(newest, call):
    with ranks_of([*recorder(), NCCL_JOB, "hang", call], **newest) as processes:
        assert [process.stdout.readline() for process in processes] == ["stuck\n"] * 4
        # The last kernels are counted at the next flush.
        assert wait_until(lambda: culprits("--wait", "200ms")) == [1]
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
    assert culprits() == [1]
    [waiter] = [row for row in analyze("hang")["hang"] if row["rank"] == 0]
    sites = analyze("tally", "--by", "site", "--name", "nccl")["tally"]
    assert waiter["origin"] and waiter["origin"] in [row["site"] for row in sites]
