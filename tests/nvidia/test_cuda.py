"""The CUDA back end: a test double fills the buffers, and the real CUPTI walks them."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from doubles import CUDA_PROGRAM, DOUBLES, PROGRAMS, model, needs_doubles, record_cuda, text
from recording import (
    RANKSCOPE,
    analyze,
    calls,
    cells,
    column,
    record,
    run,
    started,
    wait_until,
)

pytestmark = needs_doubles

UPLOAD = "Memcpy HtoD (Pageable -> Device)"
DOWNLOAD = "Memcpy DtoH (Device -> Pinned)"


def rows(value, *flags):
    return column(analyze("tally", *flags)["tally"], value, "domain", "name")


def test_four_threads_give_the_exact_tally_and_matrix():
    record_cuda("threads", flags=["-k"])
    found = analyze("tally")
    assert found["warnings"] == []
    assert rows("calls") == {
        ("kernel", "_Z5scalePfi"): 12000,
        ("copy", UPLOAD): 12000,
        ("copy", DOWNLOAD): 12000,
        ("api", "cudaMemcpyAsync"): 24000,
        ("api", "cudaLaunchKernel"): 12000,
        ("annotation", "round"): 12000,
    }
    assert rows("total_ns")["kernel", "_Z5scalePfi"] == 12000 * 1000
    assert rows("bytes")["copy", UPLOAD] == 12000 * 1024
    assert column(found["details"], "calls", "detail") == {"grid 64x2x1, block 128x1x1": 12000}
    assert cells("explicit") == {
        **{("host", gpu): (6000 * 1024, 6000) for gpu in ("gpu0", "gpu1")},
        **{(gpu, "host"): (6000 * 512, 6000) for gpu in ("gpu0", "gpu1")},
    }


def test_peer_copies_and_migrations():
    record_cuda("transfers")
    assert cells("explicit") == {("gpu0", "gpu1"): (8192, 1), ("gpu0", "gpu0"): (256, 1)}
    assert cells("unified") == {
        ("host", "gpu1"): (4096, 1),
        ("gpu1", "gpu0"): (2048, 1),
        ("gpu0", "host"): (1024, 1),
    }
    assert rows("bytes")["copy", "Memset"] == 64
    assert not analyze("matrix").get("accesses")


def test_getters_are_recorded_only_on_request():
    record_cuda("statuses")
    assert set(calls()) == {"cudaMalloc", "cudaStreamQuery", "cuMemAlloc_v2"}


def test_only_real_failures_are_errors():
    record_cuda("statuses", flags=["--cuda-getters"])
    errors = {name: count for (_, name), count in rows("errors").items()}
    assert errors == {
        "cudaMalloc": 1,
        "cudaGetLastError": 0,
        "cudaStreamQuery": 0,
        "cuMemAlloc_v2": 0,
    }


def test_device_work_follows_its_call_and_belongs_to_its_step():
    record_cuda("round_trip", "steps", flags=["--trace"])
    events = model(0)["events"]
    work = [event for event in events if event["device"] is not None]
    assert len(work) == 6
    for event in work:
        call = events[event["launch"]]
        assert call["name"] == ("cudaMemcpyAsync" if event["bytes"] else "cudaLaunchKernel")
        assert abs(event["start_ns"] - call["start_ns"]) < 10**9
    steps = column(analyze("breakdown", "--per-step")["breakdown"], "compute_ns", "step")
    assert steps == {0: 1000, 1: 2000, 2: 3000, None: 1000}


def test_nvtx_ranges_of_every_form():
    record_cuda("ranges")
    assert calls() == {"handed over": 1, "größe €🚀": 1, "solver:sweep": 1, "aten::add": 2}
    # The domain's range was popped first, though it was pushed first.
    assert rows("total_ns")["annotation", "größe €🚀"] > 19_000_000


def test_dropped_and_unfinished_records_are_counted():
    record_cuda("losses")
    warnings = "\n".join(analyze("tally")["warnings"])
    assert "17 records of kernels and copies were dropped" in warnings
    assert "1 device commands had not ended" in warnings


def test_zero_copy_is_nvlinks_traffic_less_the_copies():
    record_cuda("transfers", "nvlink")
    # Only GPU 0 ran a kernel.
    (row,) = analyze("matrix")["accesses"]
    assert (row["name"], row["estimated"], row["system_read_bytes"]) == ("gpu0", True, None)
    assert (row["peer_read_bytes"], row["peer_write_bytes"]) == (102400 - 2048, 307200 - 8192)
    assert "are estimates" in text("matrix", "out")


@pytest.mark.parametrize("delay_ms", [300, 60000])
def test_a_slow_nvml_gives_no_estimate_and_costs_no_kernel(delay_ms):
    record_cuda("nvlink", DOUBLE_NVML_DELAY_MS=str(delay_ms))
    assert calls()["_Z4pullPf"] == 1
    assert not analyze("matrix").get("accesses")


def test_a_stuck_flush_does_not_hold_the_program():
    start = time.monotonic()
    record_cuda("round_trip", DOUBLE_FLUSH_DELAY_MS="60000")
    assert time.monotonic() - start < 30
    (warning,) = analyze("tally")["warnings"]
    assert "CUPTI did not answer at exit" in warning


@pytest.mark.parametrize(
    "scenario, cause",
    [("fatal_error", "CUPTI_ERROR_OUT_OF_MEMORY"), ("take_over", "a CUPTI of its own")],
)
def test_records_that_stop_midway_give_one_warning(scenario, cause):
    record_cuda("round_trip", scenario, "round_trip")
    assert calls()["_Z5scalePfi"] == 1
    (warning,) = analyze("tally")["warnings"]
    assert "later kernels and copies are not recorded" in warning and cause in warning


@pytest.mark.parametrize("profiler", ["own_profiler", "sole_profiler"])
def test_the_programs_own_profiler_is_given_cupti(profiler):
    record_cuda("round_trip", profiler, "round_trip", "steps")
    assert (calls()["_Z5scalePfi"], calls()["cudaLaunchKernel"]) == (1, 1)
    assert calls()["iteration 2"] == 1
    (warning,) = analyze("tally")["warnings"]
    assert "a profiler of its own" in warning


def test_a_profiler_that_shares_cupti_costs_no_record():
    record_cuda("round_trip", "sharing_profiler", "round_trip", flags=["--trace"])
    assert (calls()["_Z5scalePfi"], calls()["cudaLaunchKernel"]) == (2, 2)
    assert analyze("tally")["warnings"] == []
    # Both kernels are on the host's clock.
    (row,) = analyze("breakdown")["breakdown"]
    assert row["span_ns"] < 60 * 10**9


@pytest.mark.parametrize("scenario", ["reset", "capture"])
def test_a_reset_or_a_last_capture_loses_nothing(scenario):
    record_cuda("round_trip", scenario)
    assert calls()["_Z5scalePfi"] == 1
    assert analyze("tally")["warnings"] == []


def test_migrations_are_asked_for_again_with_the_first_context():
    record_cuda("transfers", DOUBLE_READY_LATE="1")
    assert cells("unified")["host", "gpu1"] == (4096, 1)


def test_the_cupti_beside_the_programs_runtime_comes_first():
    runtime = Path("nvidia/cuda_runtime/lib/libcudart.so.12").absolute()
    cupti = Path("nvidia/cuda_cupti/lib/libcupti.so.12").absolute()
    for path in runtime, cupti:
        path.parent.mkdir(parents=True)
        shutil.copy(PROGRAMS / "libempty_double.so", path)
    record_cuda("round_trip", LD_PRELOAD=str(runtime), LD_LIBRARY_PATH="")
    assert "this CUPTI has no" in analyze("tally")["warnings"][0]


def test_gpus_are_told_apart_by_uuid():
    each = 'RANK=$r WORLD_SIZE=3 MASTER_ADDR=none DOUBLE_FIRST_GPU=$((r % 2 + 4)) "$0" round_trip'
    command = ["sh", "-c", f"for r in 0 1 2; do {each}; done", CUDA_PROGRAM]
    record("-o", "out", "-t", "--", *command, env={**DOUBLES, "DOUBLE_VISIBLE_GPUS": "1"})
    assert cells("explicit")["host", "gpu0"] == (2048, 2)
    assert cells("explicit")["host", "gpu1"] == (1024, 1)
    assert column(analyze("breakdown")["breakdown"], "device", "rank") == {0: 0, 1: 1, 2: 0}


def test_a_hanging_program_has_been_flushed_and_shows_its_call():
    command = [RANKSCOPE, "record", "-o", "out", "--", CUDA_PROGRAM, "round_trip", "hang"]
    with started(*command, env=DOUBLES):
        wait_until(lambda: list(Path("out").glob("*.rsrec")) and "_Z5scalePfi" in calls())
        assert "inside cudaDeviceSynchronize" in analyze("tally")["warnings"][0]


def test_a_forked_child_flushes_nothing_again():
    record_cuda("round_trip", "forks")
    assert calls()["_Z5scalePfi"] == 1
    assert len(list(Path("out").glob("*.rsrec"))) == 1


def test_no_device_time_keeps_the_calls():
    record_cuda("round_trip", flags=["--no-device-time"])
    assert calls() == {"cudaMemcpyAsync": 2, "cudaLaunchKernel": 1}


@pytest.mark.parametrize(
    "variable, value, message, domains",
    [
        ("DOUBLE_FAIL", "cuptiSubscribe:39", "another profiler or a debugger holds CUPTI", set()),
        ("DOUBLE_FAIL", "cuptiEnableDomain:15", "CUPTI_ERROR_NOT_INITIALIZED", set()),
        ("DOUBLE_FAIL", "cuptiActivityEnable:999", "kernels and copies are not recorded", {"api"}),
        (
            "DOUBLE_FAIL",
            "cuptiActivityConfigureUnifiedMemoryCounter:30",
            "migrations of managed memory are not recorded",
            {"api", "copy"},
        ),
        ("DOUBLE_FAIL", "cuptiActivityFlushAll:999", "a flush failed", {"api"}),
        ("DOUBLE_CUPTI_VERSION", "140000", "unknown version 140000", set()),
        ("DOUBLE_CUPTI_VERSION", "12", "unknown version 12", set()),
        ("RANKSCOPE_CUPTI", "/absent.so", "RANKSCOPE_CUPTI: /absent.so", set()),
        ("RANKSCOPE_CUPTI", "libm.so.6", "this CUPTI has no", set()),
    ],
)
def test_a_fault_gives_one_message_and_the_program_runs(variable, value, message, domains):
    record_cuda("transfers", **{variable: value})
    found = analyze("tally")
    (warning,) = found["warnings"]
    assert message in warning
    assert {row["domain"] for row in found["tally"]} == domains


def test_the_real_libraries_answer_as_they_do_unrecorded():
    program = PROGRAMS / "real_libraries"
    if not program.exists() or os.path.exists("/dev/nvidiactl"):
        pytest.skip("it needs NCCL, and no GPU")
    assert record("-o", "out", "--no-tally", "--", program).stdout == run(program).stdout
    errors = rows("errors")
    assert (errors["api", "ncclAllReduce"], errors["api", "ncclGroupEnd"]) == (1, 0)
    assert errors["api", "ncclCommInitAll"] == 1
    (warning,) = analyze("tally")["warnings"]
    assert warning.startswith("CUDA is not recorded: ")


@pytest.mark.parametrize(
    "env, reason",
    [
        ({}, None),
        ({"RANKSCOPE_CUPTI": "/absent.so"}, "RANKSCOPE_CUPTI names no library that loads"),
        ({"CUDA_INJECTION64_PATH": "/opt/nsys.so"}, "CUDA_INJECTION64_PATH names another tool"),
    ],
)
def test_the_list_says_whether_cuda_is_on(env, reason):
    listed = json.loads(record("--list", "--format=json", env={**DOUBLES, **env}).stdout)
    assert column(listed["tables"]["backends"], "reason", "backend")["cuda"] == reason
