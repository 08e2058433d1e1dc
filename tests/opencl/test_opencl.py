"""The OpenCL back end, on PoCL."""

import re
import signal
import struct
import sys
from pathlib import Path

import pytest
import rsrec
from pocl import (
    FOLDER,
    environment,
    record_command,
    record_on_double,
    record_scenario,
    scenario,
)
from recording import LIBRARIES, RANKSCOPE, analyze, cells, column, mpiexec, need, run, traffic


def tally(value, *domains):
    rows = [row for row in analyze("tally")["tally"] if row["domain"] in domains]
    return column(rows, value, "name")


def warnings():
    return "\n".join(analyze("tally")["warnings"])


def events():
    """Each line of the trace as (ns since midnight, what it says)."""
    lines = run(RANKSCOPE, "compat", "iprof", "-t", "-r", "out", env={"TZ": "UTC"}).stdout
    pattern = r"^(\d\d):(\d\d):(\d\d)\.(\d{9}) .* - lttng\w*:(.*)$"
    found = [
        (((int(h) * 60 + int(m)) * 60 + int(s)) * 10**9 + int(ns), text)
        for h, m, s, ns, text in re.findall(pattern, lines, re.MULTILINE)
    ]
    return [((time - found[0][0]) % (86400 * 10**9), text) for time, text in found]


# ---- Bytes ----


def test_bytes_by_direction_and_device():
    record_scenario("two_devices")
    assert cells("explicit") == {
        ("host", "gpu0"): (4096, 1),
        ("gpu1", "gpu1"): (2048, 1),
        ("gpu0", "gpu1"): (1024, 1),
        ("gpu1", "gpu0"): (512, 1),
        ("gpu1", "host"): (3584, 1),
    }
    assert cells("unified") == {("gpu0", "gpu1"): (4096, 1)}
    assert tally("calls", "kernel") == {"add_one": 1, "twice": 1}
    assert tally("bytes", "copy") == {
        "clEnqueueWriteBuffer": 4096,
        "clEnqueueFillBuffer": 4096,
        "clEnqueueMigrateMemObjects": 4096,
        "clEnqueueCopyBuffer": 3584,
        "clEnqueueReadBuffer": 3584,
    }
    assert warnings() == ""


def test_rectangles_images_maps_and_initial_contents():
    record_scenario("shapes")
    assert traffic("name", "direction") == {
        ("clEnqueueWriteBufferRect", "host to gpu1"): 32,
        ("clEnqueueCopyBufferRect", "gpu1 to gpu1"): 32,
        ("clEnqueueReadBufferRect", "gpu1 to host"): 32,
        ("clEnqueueWriteImage", "host to gpu1"): 128,
        ("clEnqueueFillImage", "filled on gpu1"): 128,
        ("clEnqueueCopyImage", "gpu1 to gpu1"): 128,
        ("clEnqueueCopyImageToBuffer", "gpu1 to gpu1"): 128,
        ("clEnqueueCopyBufferToImage", "gpu1 to gpu1"): 128,
        ("clEnqueueReadImage", "gpu1 to host"): 128,
        ("clEnqueueMapImage", "mapped gpu1 to host"): 128,
        ("clEnqueueMapBuffer", "mapped gpu1 to host"): 1 + 20,
        ("clEnqueueUnmapMemObject", "mapped host to gpu1"): 20 + 300,
        ("clEnqueueMigrateMemObjects", "migrated gpu1 to host"): 4096,
        ("clCreateBuffer", "host to gpu1"): 1000,
        ("clCreateBuffer", "host to unknown"): 2000,
    }


def test_shared_virtual_memory():
    record_scenario("shared_memory")
    assert cells("explicit") == {
        ("host", "gpu0"): (4096, 1),
        ("gpu1", "gpu0"): (40, 1),
        ("gpu0", "host"): (8, 1),
    }
    assert cells("zero-copy") == {("gpu0", "host"): (100, 1), ("host", "gpu0"): (100, 1)}
    assert cells("unified") == {("gpu1", "gpu0"): (4096, 1)}


def test_unified_memory_of_the_vendor_double():
    record_on_double("unified_memory")
    assert cells("explicit") == {
        ("host", "gpu0"): (4, 1),
        ("gpu0", "gpu1"): (400, 1),
        ("gpu1", "host"): (40, 1),
    }
    assert tally("calls", "copy") == {"clEnqueueMemcpyINTEL": 3, "clEnqueueMemFillINTEL": 1}
    assert tally("calls", "api")["clMemFreeINTEL"] == 2


# ---- Device time ----


def test_device_time_is_the_runtimes_own():
    own_ns = list(map(int, record_scenario("own_timing").stdout.split()))
    (kernel,) = (row for row in analyze("tally")["tally"] if row["domain"] == "kernel")
    found = [kernel[key] for key in ("calls", "total_ns", "min_ns", "max_ns")]
    assert found == [100, sum(own_ns), min(own_ns), max(own_ns)]
    assert column(analyze("breakdown")["breakdown"], "compute_ns", "device") == {1: sum(own_ns)}


@pytest.mark.parametrize(
    ("offset_ns", "drift_ppm"), [(0, 0), (17 * 10**17, 200), (-(10**9), -200), (225 * 10**6, 0)]
)
def test_each_kernel_lies_between_its_launch_and_its_wait(offset_ns, drift_ppm):
    skew = {"DOUBLE_CLOCK_OFFSET_NS": str(offset_ns), "DOUBLE_CLOCK_PPM": str(drift_ppm)}
    record_on_double("own_timing", "--trace", **skew)
    trace = events()
    launches = [time for time, text in trace if text.startswith("clEnqueueNDRangeKernel_entry")]
    waits = [time for time, text in trace if text.startswith("clWaitForEvents_exit")]
    kernels = [(time, re.search(r"dur: (\d+)", text)) for time, text in trace if "add_one" in text]
    assert len(kernels) == 100
    # Calls are timed by the cycle counter, whose conversion is not exact.
    slack_ns = 20_000
    for launch, (start, duration), wait in zip(launches, kernels, waits, strict=True):
        assert launch - slack_ns <= start <= wait + slack_ns - int(duration[1])


def test_geometry():
    record_scenario("geometry", "-k")
    assert column(analyze("tally")["details"], "calls", "detail") == {
        "{1024,1,1}, {16,1,1}": 2,
        "{32,1,1}, {16,1,1}": 1,
        "{16,1,1}, {auto}": 1,
        "{1,1,1}, {1,1,1}": 1,
    }


def test_a_sub_device_has_a_number_and_a_parent():
    record_scenario("sub_device")
    assert traffic("direction") == {"filled on gpu2": 16}
    data = next(Path("out").glob("*.rsrec")).read_bytes()
    devices = [struct.unpack_from("<2i", data, at + 20) for at, k, _ in rsrec.walk(data) if k == 4]
    assert devices == [(0, -1), (1, -1), (2, 1)]


def test_reused_handles_start_afresh():
    record_scenario("reuse_handles", "--trace")
    kernels = [re.sub(r" dur: \d+,", "", text) for _, text in events() if text.startswith("device")]
    assert kernels == ["device: { name: add_one, did: 0 }", "device: { name: twice, did: 1 }"] * 30


def test_without_device_time_bytes_are_still_counted():
    record_scenario("two_devices", "--no-device-time")
    assert tally("calls", "kernel", "copy") == {}
    assert cells("explicit")["host", "gpu0"] == (4096, 1)
    assert warnings() == ""


def test_a_runtime_that_refuses_profiling():
    record_on_double("geometry", DOUBLE_REFUSES_PROFILING="1")
    assert tally("calls", "kernel", "copy") == {}
    assert tally("errors", "api")["clCreateCommandQueue"] == 0
    assert "profiling could not be turned on" in warnings()
    assert "6 device commands" in warnings()


def test_command_buffers_are_said_to_be_missing():
    record_scenario("command_buffer")
    assert tally("calls", "api")["clEnqueueCommandBufferKHR"] == 1
    assert "inside OpenCL command buffers have no device time" in warnings()


# ---- The program is not changed ----


def test_forced_profiling_is_hidden():
    alone = run(*scenario("ask_queues"), env=environment()).stdout
    assert alone.startswith("flags 0, time -7 and -7, list\n")
    assert record_scenario("ask_queues").stdout == alone
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 6}


def test_nothing_waits_for_a_user_event():
    record_scenario("user_event")
    assert tally("calls", "kernel") == {"add_one": 200, "twice": 201}
    assert warnings() == ""


def test_a_released_context_is_not_kept_alive():
    record_scenario("release_early")
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 5}


def test_failures_pass_through_and_move_no_bytes():
    record_scenario("failures")
    failed = {name: count for name, count in tally("errors", "api").items() if count}
    assert failed == {
        "clCreateBuffer": 2,
        "clCreateCommandQueue": 1,
        "clEnqueueReadBuffer": 1,
        "clWaitForEvents": 1,
    }
    assert tally("errors", "copy") == {"clEnqueueReadBuffer": 0, "clEnqueueFillBuffer": 1}
    assert cells("explicit") == {("gpu0", "host"): (16, 1)}


def test_an_unwritable_folder_does_no_harm():
    command = ["env", "RANKSCOPE_OUTPUT=/dev/null/out", *scenario("two_devices")]
    assert "/dev/null/out" in record_command(command).stderr


def test_a_back_end_that_is_not_chosen_stays_out():
    command = ["env", "RANKSCOPE_BACKENDS=mpi", *scenario("two_devices")]
    assert "no call was recorded" in record_command(command).stderr


# ---- Threads and processes ----


def test_threads_that_share_queues():
    record_scenario("threads")
    assert tally("calls", "api")["clEnqueueFillBuffer"] == 4000
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 4000}
    assert warnings() == ""


def test_calls_from_callbacks_count():
    record_scenario("callbacks", "--trace")
    assert tally("calls", "api")["clGetPlatformIDs"] == 1 + 3 + 3
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 101}


def test_a_forked_child_has_its_own_file():
    record_scenario("forks")
    found = sorted(rsrec.calls(one)["clGetPlatformIDs"] for one in rsrec.read_folder("out"))
    assert found == [5, 20]


def test_exit_collects_what_has_ended_and_reports_the_rest():
    record_scenario("exit_without_waiting")
    assert len(rsrec.read_folder("out")) == 1
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 3}
    assert "2 device commands" in warnings()


def test_a_killed_program_reports_what_was_in_flight():
    record_scenario("killed", status=-signal.SIGKILL)
    assert tally("calls", "api")["clEnqueueFillBuffer"] == 11
    assert tally("calls", "copy") == {"clEnqueueFillBuffer": 10}
    assert "1 device command" in warnings()


def test_a_loader_that_is_opened_closed_and_opened_again():
    script = """if True:
        import _ctypes, ctypes
        for _ in range(2):
            loader = ctypes.CDLL("libOpenCL.so.1")
            assert loader.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())) == 0
            _ctypes.dlclose(loader._handle)
    """
    record_command([sys.executable, "-c", script])
    assert tally("calls", "api") == {"clGetPlatformIDs": 2}


def test_the_entry_points_of_khronos_newer_loaders():
    script = """if True:
        import ctypes, os
        from ctypes import byref
        layer = ctypes.CDLL(os.environ["OPENCL_LAYERS"])
        below, count, table = (ctypes.c_void_p * 100)(), ctypes.c_uint(), ctypes.c_void_p()
        print(layer.clInitLayerWithProperties(100, below, byref(count), byref(table), None))
        print(count.value, bool(table), layer.clDeinitLayer())
    """
    assert record_command([sys.executable, "-c", script]).stdout == "0\n100 True 0\n"


def test_a_million_calls_before_mpi_init_with_a_tiny_cap():
    """Where hwloc has its OpenCL plug-in, this also shows that its calls are left out."""
    command = [*mpiexec("openmpi", 2), FOLDER / "before-mpi-openmpi"]
    record_command(command, "--trace-limit", "4KiB")
    rows = analyze("tally", "--per-rank")["tally"]
    assert column(rows, "calls", "rank", "name") == {
        (rank, name): 1_000_000 if name == "clGetPlatformIDs" else 1
        for rank in (0, 1)
        for name in ("clGetPlatformIDs", "MPI_Init", "MPI_Barrier", "MPI_Finalize")
    }
    assert len(rsrec.read_folder("out")) == 2
    assert "dropped from the trace" in warnings()


# ---- Real programs ----


def test_every_function_of_the_loader_is_wrapped():
    header = Path("/usr/include/CL/cl_icd.h")
    if not header.exists():
        pytest.skip("the OpenCL headers are elsewhere")
    names = re.findall(r"(cl[A-Z]\w+);", header.read_text().split("struct _cl_icd_dispatch {")[1])
    # It hands the layer an empty table, and prints which entries are still empty.
    script = """if True:
        import sys
        from ctypes import *
        size, table = int(sys.argv[2]), POINTER(c_void_p)()
        empty = (c_void_p * size)()
        assert CDLL(sys.argv[1]).clInitLayer(size, empty, byref(c_uint()), byref(table)) == 0
        print(*(i for i in range(size) if not table[i]))
    """
    done = record_command(
        [sys.executable, "-c", script, LIBRARIES / "librankscope-opencl.so", len(names)]
    )
    only_on_windows = [name for name in names if re.search("D3D|DX9", name)]
    assert [names[int(i)] for i in done.stdout.split()] == only_on_windows


def test_clinfo_prints_the_same():
    def steady(text):
        return [line for line in text.splitlines() if not re.search("(?i)memory|size|max", line)]

    alone = run(need("clinfo"), env=environment()).stdout
    assert steady(record_command(["clinfo"]).stdout) == steady(alone)
    assert tally("calls", "api")["clGetDeviceInfo"] > 100


def test_clpeak():
    done = record_command([need("clpeak"), "--kernel-latency", "-p", "0", "-d", "1"])
    assert "Kernel launch latency" in done.stdout
    launches = tally("calls", "api")["clEnqueueNDRangeKernel"]
    assert list(tally("calls", "kernel").values()) == [launches]
    assert warnings() == ""
