"""The HIP back end: on a test double of the runtime, and on the real one's error paths."""

import ctypes.util
import re
import shutil
import signal
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from recording import RANKSCOPE, cells, run, traffic
from runtimes import (
    HIP_DOUBLE,
    built,
    details,
    iprof,
    iprof_rows,
    record_command,
    tally,
    times,
    warnings,
)


def record_scenario(name, *flags, **options):
    return record_command([built("hip_scenarios"), name], *flags, **options)


def python(script):
    return [sys.executable, "-S", "-c", "from ctypes import *\n" + script]


def other_warnings():
    return [text for text in warnings() if "upper bounds" not in text]


def test_copies_by_direction():
    record_scenario("copies")
    assert traffic("name", "direction") == {
        ("hipMemcpy(M2D)", "host to gpu0"): 4096,
        ("hipMemcpy(D2D)", "gpu0 to gpu1"): 1,
        ("hipMemcpyAsync(D2H)", "gpu1 to host"): 512,
        ("hipMemcpy(S2D)", "host to gpu0"): 256,
        ("hipMemcpy(D2M)", "unknown to host"): 9,
        ("hipMemcpy(M2M)", "host to host"): 2,
        ("hipMemcpyPeer(D2D)", "gpu1 to gpu0"): 2000,
        ("hipMemcpy2D(D2M)", "gpu0 to host"): 40,
        ("hipMemcpy3D(M2D)", "host to gpu1"): 30,
        ("hipMemcpyToSymbol(M2D)", "host to gpu1"): 8,
        ("hipMemsetD32(D)", "filled on gpu1"): 128,
        ("hipMemPrefetchAsync(S)", "migrated unknown to host"): 64,
    }
    assert tally("total_ns", "copy")["hipMemsetD32(D)"] == 15_000
    assert tally("calls", "api")["hipMalloc"] == 2
    assert ["upper bounds" in text for text in warnings()] == [True]


def test_mapped_memory_is_on_the_device_that_it_was_made_for():
    record_scenario("mapped_memory")
    assert traffic("direction") == {"host to gpu1": 10, "host to unknown": 20}


def test_four_threads():
    record_scenario("threads")
    assert cells("explicit") == {
        ("host", "gpu0"): (500 * (100 + 102), 1000),
        ("host", "gpu1"): (500 * (101 + 103), 1000),
    }
    assert tally("total_ns", "kernel", "copy") == {
        "_Z4stepPf": 10**7,
        "own stream": 12_000,
        "hipMemcpyAsync(M2D)": 2 * 10**7,
    }
    calls = tally("calls", "api")
    assert (calls["hipLaunchKernel"], calls["hipLaunchKernel_spt"]) == (2000, 4)
    assert not [name for name in calls if "Event" in name]
    assert other_warnings() == []


def test_what_all_ranks_say_takes_one_line():
    ranks = 'for rank in 0 1 2 3 4 5; do PMI_SIZE=6 PMI_RANK=$rank "$0" modules; done'
    record_command(["sh", "-c", ranks, built("hip_scenarios")])
    (line,) = run(RANKSCOPE, "tally", "out").stderr.splitlines()
    assert ".rsrec and 5 more: HIP's device times are upper bounds" in line
    assert len(warnings()) == 6


def test_kernels_of_modules_and_their_geometry():
    record_scenario("modules", "-k")
    assert details("total_ns") == {
        ("one", "{20,2,1}, {8,8,1}"): 20_000,
        ("two", "{10,3,1}, {256,2,1}"): 10_000,
    }


def test_starts_are_on_the_hosts_clock():
    record_scenario("back_to_back", "--trace")
    starts, waits = times("name: long"), times("hipStreamSynchronize_exit")
    gaps = [b - a for a, b in pairwise(starts)]
    assert min(gaps) >= 2 * 10**6
    assert sorted(gaps)[9] <= 2 * 10**6 + 10
    assert starts[9] + 2 * 10**6 <= waits[0] + 10**5
    assert starts[10] >= waits[0] + 10**7 - 10**5


@pytest.mark.parametrize("errors", ["replace", "stay"])
def test_the_last_error_is_the_programs_own(errors):
    record_scenario("last_error", HIP_DOUBLE_ERRORS=errors)
    assert tally("calls", "kernel") == {"slow": 100}
    assert tally("errors", "api")["hipLaunchKernel"] == 1
    assert other_warnings() == []


def test_a_capture_is_left_alone_and_its_graph_is_one_kernel():
    record_scenario("graphs")
    assert tally("total_ns", "kernel", "copy") == {
        "before": 2 * 10**7,
        "beside": 100_000,
        "hipGraphLaunch": 77_000,
    }
    assert traffic("name") == {}
    assert ["graph counts as one kernel" in text for text in other_warnings()] == [True]


def test_without_device_time_no_event_is_made():
    record_scenario("threads", "--no-device-time", HIP_DOUBLE_FAULT="create")
    assert traffic("direction") == {"host to gpu0": 101_000, "host to gpu1": 102_000}
    assert warnings() == []


def test_commands_are_read_at_exit_and_not_by_a_forked_child():
    record_scenario("exits_without_waiting")
    assert tally("calls", "kernel") == {"late": 1}
    assert other_warnings() == []


def test_a_kill_keeps_what_had_ended():
    record_scenario("killed", status=-signal.SIGKILL)
    assert tally("calls", "kernel") == {"done": 1}
    assert "1 device commands had not ended" in "\n".join(warnings())


# ---- Faults ----


@pytest.mark.parametrize("fault", ["create", "record", "elapsed"])
def test_a_refusal_ends_timing_with_one_note(fault):
    record_scenario("threads", HIP_DOUBLE_FAULT=fault, HIP_DOUBLE_ERRORS="stay")
    assert tally("calls", "kernel") == {}
    assert sum(traffic("direction").values()) == 203_000
    count, note = sorted(other_warnings())
    assert note.startswith("HIP refused an event")
    assert count.startswith("4,004 device commands")


def test_a_time_that_is_not_ready_is_asked_for_again():
    record_scenario("back_to_back", HIP_DOUBLE_FAULT="late")
    assert tally("calls", "kernel") == {"long": 20}
    assert other_warnings() == []


def test_an_unknown_version_runs_unrecorded():
    shutil.copy(built(HIP_DOUBLE), "libamdhip64.so.99")
    script = "hip = CDLL('./libamdhip64.so.99'); print(hip.hipSetDevice(1), hip.hipSetDevice(9))"
    done = record_command(python(script))
    assert done.stdout == "0 101\n"
    assert done.stderr.count("libamdhip64.so.99 is a version that") == 1
    assert not Path("out").exists()


def test_another_implementation_has_calls_and_bytes_only():
    shutil.copy(built(HIP_DOUBLE), "libCHIP.so")
    record_command(python("CDLL('./libCHIP.so').hipMemcpy(None, None, c_size_t(5), 1)"))
    assert tally("calls", "api", "copy") == {"hipMemcpy": 1}
    assert traffic("name") == {"hipMemcpy(M2D)": 5}
    assert warnings() == []


def test_the_real_runtime_gives_the_same_errors_when_recorded():
    built("hip_scenarios")
    library = ctypes.util.find_library("amdhip64") or pytest.skip("HIP is not installed")
    script = f"""
import threading
hip, seen = CDLL("{library}"), set()
def fail():
    memory = c_void_p()
    for call in (
        lambda: hip.hipMalloc(byref(memory), c_size_t(8)),
        lambda: hip.hipMemcpy(byref(memory), byref(memory), c_size_t(8), 1),
        hip.hipDeviceSynchronize,
    ):
        seen.add((call(), hip.hipGetLastError()))
threads = [threading.Thread(target=fail) for _ in range(3)]
fail()
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(sorted(seen))
"""
    no_device = {"HIP_VISIBLE_DEVICES": "-1"}
    assert record_command(python(script), **no_device).stdout == (
        run(*python(script), env=no_device).stdout
    )
    errors = tally("errors", "api")
    assert [errors[name] for name in ("hipMalloc", "hipMemcpy", "hipDeviceSynchronize")] == [4] * 3
    assert traffic("name") == {}
    assert warnings() == []


# ---- iprof ----


def test_iprof_has_sections_for_hip():
    command = ["--trace-output", "out", "-k", "-b", "hip", "--", built("hip_scenarios"), "threads"]
    assert re.findall(r"(?m)^(.*?) \| 1 Hostnames", iprof(*command)) == [
        "BACKEND_HIP",
        "Device profiling",
        "Explicit memory traffic (BACKEND_HIP)",
    ]
    rows = iprof_rows("-k")
    assert rows["device"]["step(float*)[{5,1,1}, {64,2,1}]"]["call"] == 2000
    assert rows["traffic", "1"]["hipMemcpyAsync(M2D)"]["time"] == 203_000
