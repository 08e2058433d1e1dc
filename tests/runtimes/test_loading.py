"""How the Level Zero and HIP back ends get into a program, and that others cannot tell."""

import shutil
import sys

import pytest
from recording import run
from runtimes import HIP_DOUBLE, built, record_command, tally


def python(script):
    return [sys.executable, "-S", "-c", "import os, _ctypes\nfrom ctypes import *\n" + script]


def same_output(script):
    alone = run(*python(script)).stdout
    assert record_command(python(script)).stdout == alone
    return alone


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_a_program_without_the_runtimes_cannot_tell(mode):
    said = same_output(f"""
CDLL("{built("libloading_prober.so")}", {mode}).probe()
print(hasattr(CDLL(None), "hipMalloc"), hasattr(CDLL(None), "zeInit"))
print([name for name in ("ze", "hip") if f"rankscope-{{name}}" in open("/proc/self/maps").read()])
""")
    assert said.startswith("weak: 0 0\n")
    assert said.endswith("False False\n[]\n")


@pytest.mark.parametrize(("mode", "weak"), [("RTLD_LOCAL", 0), ("RTLD_GLOBAL", 1)])
def test_with_a_runtime_searches_find_what_they_would_have(mode, weak):
    said = same_output(f"""
hip = CDLL("{built(HIP_DOUBLE)}", {mode})
print(hasattr(hip, "hipMalloc"), hasattr(hip, "hipMallocArray"), hasattr(CDLL(None), "hipMalloc"))
print(CDLL("{built("libloading_prober.so")}").has_weak_hip())
""")
    assert said == f"True False {bool(weak)}\n{weak}\n"


@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize("mode", ["os.RTLD_LOCAL", "os.RTLD_DEEPBIND"])
@pytest.mark.parametrize("runtime_first", [False, True])
def test_calls_from_a_constructor_are_recorded(binding, mode, runtime_first):
    first = f"CDLL('{built(HIP_DOUBLE)}')\n" if runtime_first else ""
    record_command(python(f"{first}CDLL('{built(f'libloading_user_{binding}.so')}', {mode})"))
    assert tally("calls", "api") == {"hipSetDevice": 1, "hipGetDeviceCount": 1}


def test_a_program_built_for_gprof_is_recorded():
    record_command([built("hip_scenarios_gprof"), "modules"])
    assert tally("calls", "kernel") == {"one": 1, "two": 1}


def test_pages_keep_their_protection():
    same_output(f"""
CDLL("{built("libloading_user_now.so")}")
pages = []
for line in open("/proc/self/maps"):
    if "libamdhip64" in line or "libloading" in line:
        start, end = (int(text, 16) for text in line.split()[0].split("-"))
        pages += [(line.split()[-1], line.split()[1])] * ((end - start) // 4096)
print(sorted(pages))
""")


def test_a_runtime_that_was_probed_for_unloads_and_is_recorded_when_it_returns():
    said = same_output(f"""
_ctypes.dlclose(CDLL("{built(HIP_DOUBLE)}")._handle)
print("libamdhip64" in open("/proc/self/maps").read())
CDLL("{built("libloading_prober.so")}")
hip = CDLL("{built(HIP_DOUBLE)}")
hip.hipMemcpyAsync(None, None, c_size_t(5), 1, None)
_ctypes.dlclose(hip._handle)
__import__("time").sleep(0.001)
""")
    assert said == "False\n"
    assert tally("calls", "api", "copy") == {"hipMemcpyAsync": 1, "hipMemcpyAsync(M2D)": 1}


def test_a_second_copy_keeps_its_own_calls():
    shutil.copy(built(HIP_DOUBLE), "libamdhip64.so.5")
    done = record_command(
        python(f"""
first, second, device = CDLL("{built(HIP_DOUBLE)}"), CDLL("./libamdhip64.so.5"), c_int()
second.hipSetDevice(1)
print([(hip.hipGetDevice(byref(device)), device.value)[1] for hip in (first, second)])
""")
    )
    assert done.stdout == "[0, 1]\n"
    assert done.stderr.count("HIP is loaded twice") == 1
    assert tally("calls", "api") == {"hipGetDevice": 1}
