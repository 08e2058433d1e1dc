"""The Level Zero back end, on the real loader with a test double of a driver."""

import re
import signal
import sys
from itertools import pairwise

import pytest
from recording import RANKSCOPE, analyze, cells, run, traffic
from runtimes import built, details, iprof, iprof_rows, record_command, tally, times, warnings

COPY = "zeCommandListAppendMemoryCopy"


def driver():
    return {"ZE_ENABLE_ALT_DRIVERS": str(built("libze_driver_double.so"))}


def record_scenario(name, *flags, **options):
    return record_command([built("ze_scenarios"), name], *flags, **driver(), **options)


def record_python(script, *flags, **variables):
    start = "import ctypes; ze = ctypes.CDLL('libze_loader.so.1')\n"
    return record_command([sys.executable, "-S", "-c", start + script], *flags, **variables)


# ---- Bytes ----


def test_copies_are_named_by_the_kinds_of_their_memory():
    record_scenario("copies")
    assert traffic("name", "direction") == {
        (f"{COPY}(M2D)", "host to gpu0"): 4096,
        (f"{COPY}(D2D)", "gpu0 to gpu1"): 1,
        (f"{COPY}(D2H)", "gpu1 to host"): 512,
        (f"{COPY}(H2S)", "host to gpu1"): 256,
        (f"{COPY}(M2M)", "host to host"): 2,
        (f"{COPY}Region(D2M)", "gpu0 to host"): 30,
        ("zeCommandListAppendMemoryFill(D)", "filled on gpu1"): 128,
        ("zeCommandListAppendMemoryPrefetch(S)", "migrated unknown to gpu1"): 64,
        ("zeCommandListAppendImageCopyFromMemory(M2D)", "host to gpu1"): 800,
        ("zeCommandListAppendImageCopyToMemory(D2D)", "gpu1 to gpu0"): 24,
    }
    assert tally("total_ns", "copy")["zeCommandListAppendMemoryFill(D)"] == 15_000
    assert tally("calls", "api")[COPY] == 5
    assert warnings() == []


@pytest.mark.parametrize("intercept", ["0", "1"], ids=["one driver", "the loader's own handles"])
def test_four_threads(intercept):
    record_scenario("threads", ZE_ENABLE_LOADER_INTERCEPT=intercept)
    assert cells("explicit") == {
        ("host", "gpu0"): (500 * (100 + 102), 1000),
        ("host", "gpu1"): (500 * (101 + 103), 1000),
    }
    assert tally("total_ns", "kernel", "copy") == {"step": 10**7, f"{COPY}(M2D)": 2 * 10**7}
    calls = tally("calls", "api")
    assert calls["zeCommandListAppendLaunchKernel"] == 2000
    assert calls["zeEventCreate"] == 4
    assert "zeEventQueryKernelTimestamp" not in calls
    assert warnings() == []


# ---- Device time ----


@pytest.mark.parametrize("bits", ["32", "16"])
def test_durations_are_exact_across_a_wrap(bits):
    record_scenario("wraps", ZE_DOUBLE_BITS=bits)
    (row,) = [row for row in analyze("tally")["tally"] if row["domain"] == "kernel"]
    assert (row["calls"], row["min_ns"], row["max_ns"]) == (20, 2 * 10**6, 2 * 10**6)
    assert any("timestamps had wrapped" in text for text in warnings()) == (bits == "16")


def test_starts_are_on_the_hosts_clock_across_a_wrap():
    record_scenario("wraps", "--trace")
    starts = times("name: long")
    assert all(0 <= b - a - 2 * 10**6 < 100 for a, b in pairwise(starts))
    assert starts[0] >= times("zeCommandQueueExecuteCommandLists_entry")[0] - 10**5
    (row,) = analyze("breakdown")["breakdown"]
    assert (row["device"], row["compute_ns"]) == (1, 4 * 10**7)


def test_a_regular_list_counts_each_time_it_is_executed():
    record_scenario("repeats", "-k")
    first, second = "{ordinal: 0, index: 0}", "{ordinal: 1, index: 2}"
    assert details("total_ns") == {
        ("_ZTS4Step", f"SIMD32, {{20,1,1}}, {{64,1,1}}, {first}"): 300_000,
        ("_ZTS4Step", f"SIMD32, {{10,1,1}}, {{8,4,2}}, {first}"): 150_000,
        ("_ZTS4Step", f"SIMD32, {{20,1,1}}, {{64,1,1}}, {second}"): 200_000,
        ("_ZTS4Step", f"SIMD32, {{10,1,1}}, {{8,4,2}}, {second}"): 100_000,
        ("other", f"SIMD32, {{5,1,1}}, {{64,1,1}}, {first}"): 25_000,
        (f"{COPY}(M2D)", first): 30_000,
        (f"{COPY}(M2D)", second): 20_000,
    }
    assert cells("explicit") == {("host", "gpu1"): (5000, 5)}
    assert warnings() == []


def test_a_sycl_kernel_is_shown_by_the_name_of_its_class():
    record_scenario("repeats")
    assert re.search(r"(?m) 0  Step$", run(RANKSCOPE, "tally", "out").stdout)


def test_the_programs_events_work_as_before():
    record_scenario("own_events", "--trace")
    assert tally("total_ns", "kernel") == {"mine": 355_000}
    errors = {name: count for name, count in tally("errors", "api").items() if count}
    assert errors == {"zeCommandListAppendLaunchKernel": 1}
    assert times("name: mine")[0] > times("zeCommandListAppendLaunchKernel_exit")[0] + 10**7
    assert warnings() == []


def test_times_that_cannot_be_read_are_missing_and_not_wrong():
    record_scenario("wiped_events")
    assert tally("total_ns", "kernel") == {"second": 500_000}
    said = "\n".join(warnings())
    assert "2 device commands" in said
    assert "shared between processes" in said


def test_functions_that_are_newer_than_the_headers():
    record_scenario("newer_functions", "-k")
    assert details("total_ns") == {
        ("direct", "SIMD32, {2,3,4}, {5,6,7}, {ordinal: 0, index: 3}"): 10_000,
        ("replayed", "SIMD32, {3,1,1}, {64,1,1}, {ordinal: 0, index: 3}"): 30_000,
    }
    assert tally("calls", "api")["zeCommandListHostSynchronize"] == 2


def test_counter_based_events_of_the_drivers_extension():
    record_scenario("counter_based_events")
    assert tally("total_ns", "kernel") == {"kept": 40_000}
    assert [text[:17] for text in warnings()] == ["1 device commands"]


def test_without_device_time_the_driver_sees_no_event_of_ours():
    record_scenario("threads", "--no-device-time", ZE_DOUBLE_FAULT="commands")
    assert tally("calls", "kernel", "copy") == {}
    assert traffic("direction") == {"host to gpu0": 101_000, "host to gpu1": 102_000}
    assert warnings() == []


def test_commands_are_read_at_exit_and_not_by_a_forked_child():
    record_scenario("exits_without_waiting")
    assert tally("calls", "kernel") == {"late": 1}
    assert warnings() == []


def test_a_kill_keeps_what_had_ended():
    record_scenario("killed", status=-signal.SIGKILL)
    assert tally("calls", "kernel") == {"done": 1}
    assert "1 device commands had not ended" in "\n".join(warnings())


# ---- Faults ----


@pytest.mark.parametrize("fault", ["pools", "commands", "stamps", "resolution"])
def test_a_refusal_ends_timing_with_one_note(fault):
    record_scenario("threads", ZE_DOUBLE_FAULT=fault)
    assert tally("calls", "kernel") == {}
    assert not any(tally("errors", "api").values())
    assert sum(traffic("direction").values()) == 203_000
    count, note = sorted(warnings())
    assert note.endswith("so later Level Zero commands have no device time")
    assert count.startswith("4,000 device commands")


def test_an_unreadable_clock_leaves_the_durations():
    record_scenario("wraps", ZE_DOUBLE_FAULT="clock")
    assert tally("total_ns", "kernel") == {"long": 4 * 10**7}
    assert ["clock could not be read" in text for text in warnings()] == [True]


def test_without_a_driver_the_program_gets_the_loaders_answer():
    built("ze_scenarios")
    done = record_python(
        "print(hex(ze.zeInit(0)), hex(ze.zeInit(0)))", ZE_ENABLE_ALT_DRIVERS="none"
    )
    assert done.stdout == "0x78000001 0x78000001\n"
    assert tally("errors", "api") == {"zeInit": 2}
    assert ["found no driver" in text for text in warnings()] == [True]


def test_hwlocs_queries_are_left_out():
    script = f"assert ctypes.CDLL('{built('hwloc_levelzero_double.so')}').count_drivers() == 1"
    assert "no call was recorded" in record_python(script, **driver()).stderr


# ---- iprof ----


def test_iprof_has_its_three_sections():
    command = ["--trace-output", "out", "-b", "ze", "--", built("ze_scenarios"), "tiles"]
    assert re.findall(r"(?m)^.*Hostnames.*$", iprof(*command, env=driver())) == [
        "BACKEND_ZE | 1 Hostnames | 1 Processes | 1 Threads | ",
        "Device profiling | 1 Hostnames | 1 Processes | 1 Threads | 1 Devices | 2 Subdevices | ",
        "Explicit memory traffic (BACKEND_ZE) | 1 Hostnames | 1 Processes | 1 Threads | ",
    ]
    assert cells("explicit") == {("host", "gpu2"): (10, 1), ("host", "gpu3"): (11, 1)}


def test_iprof_splits_by_geometry_and_queue():
    iprof("--trace-output", "out", "-k", "--", built("ze_scenarios"), "repeats", env=driver())
    rows = iprof_rows("-k")
    step = rows["device"]["Step[SIMD32, {10,1,1}, {8,4,2}, {ordinal: 1, index: 2}]"]
    assert step == {"call": 2, "min": 50_000, "max": 50_000, "time": 100_000}
    assert rows["traffic", "1"][COPY + "(M2D)[{ordinal: 0, index: 0}]"]["time"] == 3000
    assert rows["host", "1"]["zeCommandQueueExecuteCommandLists"]["call"] == 6


def test_iprof_names_the_back_end_in_its_trace():
    record_scenario("tiles", "--trace")
    assert len(times(" lttng_ust_ze:zeInit_entry")) == 1


def test_another_choice_of_back_ends_leaves_level_zero_alone():
    command = ["env", "RANKSCOPE_BACKENDS=mpi", built("ze_scenarios"), "threads"]
    done = record_command(command, ZE_DOUBLE_FAULT="commands", **driver())
    assert "no call was recorded" in done.stderr
