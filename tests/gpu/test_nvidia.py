"""The CUDA and NCCL back ends on real GPUs. nvcc links its runtime statically, as by default."""

import ctypes
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pytest
from recording import RANKSCOPE, analyze, calls, cells, column, need, record, run, started

MIB = 1 << 20


@cache
def gpu_count():
    script = (
        "import ctypes; driver, count = ctypes.CDLL('libcuda.so.1'), ctypes.c_int();"
        "driver.cuInit(0); driver.cuDeviceGetCount(ctypes.byref(count)); print(count.value)"
    )
    return int(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout or 0)


def need_gpus(count):
    if gpu_count() < count:
        pytest.skip(f"it needs {count} NVIDIA GPU(s), and there are {gpu_count()}")


def compiled(factory, name, *libraries):
    program = factory.mktemp("programs") / name
    source = Path(__file__).with_name(f"{name}.cu")
    run(need("nvcc"), "-arch=native", source, "-o", program, "-ldl", *libraries)
    return program


@pytest.fixture(scope="module")
def transfers(tmp_path_factory):
    need_gpus(1)
    return compiled(tmp_path_factory, "transfers")


@pytest.fixture(scope="module")
def collectives(tmp_path_factory):
    need_gpus(2)
    try:
        ctypes.CDLL("libnccl.so.2")
    except OSError:
        pytest.skip("NCCL is not installed")
    return compiled(tmp_path_factory, "collectives", "-lnccl")


def test_copies_and_kernels_of_four_threads(transfers):
    record("-o", "out", "--trace", "--", transfers, "copies")
    assert analyze("tally")["warnings"] == []
    assert (calls()["add_one"], calls()["cudaMemcpyAsync"], calls()["round"]) == (40, 80, 40)
    assert cells("explicit") == {("host", "gpu0"): (40 * MIB, 40), ("gpu0", "host"): (20 * MIB, 40)}
    # The clocks agree if the device's work lies within the run.
    (row,) = analyze("breakdown")["breakdown"]
    assert 0 < row["compute_ns"] < row["span_ns"] < 60 * 10**9


def test_migrations(transfers):
    record("-o", "out", "--", transfers, "managed")
    if any("migrations" in warning for warning in analyze("tally")["warnings"]):
        pytest.skip("CUPTI counts no migrations on this machine")
    moved = {ends: size for ends, (size, _) in cells("unified").items()}
    assert moved == {("host", "gpu0"): 64 * MIB, ("gpu0", "host"): 64 * MIB}


def test_peer_copies_and_zero_copy(transfers):
    need_gpus(2)
    if "no peer access" in record("-o", "out", "--", transfers, "peers").stdout:
        pytest.skip("the first two GPUs have no peer access")
    assert cells("explicit") == {("gpu0", "gpu1"): (8 * MIB, 1)}
    for row in analyze("matrix").get("accesses", []):
        assert row["peer_read_bytes"] == pytest.approx(256 * MIB, rel=0.1)


def test_system_memory_through_ncu(transfers):
    need("ncu")
    if "stay unknown" in record("-o", "out", "--ncu", "--", transfers, "mapped").stderr:
        pytest.skip("ncu may not read the counters here")
    assert cells("zero-copy")["host", "gpu0"][0] == pytest.approx(16 * MIB, rel=0.1)


@pytest.mark.parametrize(
    "flags, env",
    [([], {}), (["--nccl-channels"], {}), ([], {"NCCL_PROFILER_PLUGIN": "none"})],
    ids=["plugin", "channels", "wrappers"],
)
def test_collectives(collectives, flags, env):
    record("-o", "out", "--trace", *flags, "--", collectives, env=env)
    assert cells("p2p") == {("gpu0", "gpu1"): (10 * MIB, 10)}
    assert cells("collective") == dict.fromkeys(
        [("gpu0", "gpu1"), ("gpu1", "gpu0")], (40 * MIB, 10)
    )
    found = analyze("collectives")
    assert found["warnings"] == []
    assert column(found["collectives"], "calls", "rank", "op") == dict.fromkeys(
        [(0, "all_reduce"), (1, "all_reduce"), (0, "send"), (1, "recv")], 10
    )


def test_a_hang(collectives):
    with started(RANKSCOPE, "record", "-o", "out", "--", collectives, "hang") as process:
        assert process.stdout.readline() == "stuck\n"
        time.sleep(2)
        rows = analyze("hang")["hang"]
    assert [row["rank"] for row in rows if row["culprit"]] == [1]
