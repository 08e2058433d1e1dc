"""PyTorch's traces and our recordings of PyTorch, on a real NVIDIA GPU."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from recording import analyze, calls, record, run, traffic
from test_nvidia import MIB, need_gpus

STEPS = [sys.executable, Path(__file__).with_name("torch_steps.py")]
LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_RAS_ENABLE": "0"}

pytestmark = pytest.mark.parametrize("mode", ["eager", "graph"])


@pytest.fixture(autouse=True)
def with_pytorch(in_empty_folder):
    need_gpus(1)
    if not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    Path("traces").mkdir()


def sines(counts):
    return sum(count for name, count in counts.items() if "sin_kernel" in name)


def assert_the_trace_agrees_with(output):
    (totals,) = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    rows = analyze("tally", "--domain", "kernel", path="traces")["tally"]
    assert {row["name"]: [row["calls"], row["total_ns"]] for row in rows} == {
        name: pytest.approx(total, abs=0.5) for name, total in totals.items()
    }
    assert sines({row["name"]: row["calls"] for row in rows}) == 30
    steps = analyze("breakdown", "--per-step", path="traces")["breakdown"]
    assert [(row["step"], row["compute_ns"] > 0) for row in steps] == [(n, True) for n in (7, 8, 9)]


def test_a_trace_has_the_profilers_own_totals(mode):
    assert_the_trace_agrees_with(run(*STEPS, mode, "traces", env=LOOPBACK).stdout)


def test_a_recording_has_every_kernel_and_collective(mode):
    record("-o", "out", "--no-tally", "--trace", "--", *STEPS, mode, env=LOOPBACK)
    assert analyze("tally")["warnings"] == []
    assert sines(calls()) == 110
    assert traffic("name")["ncclAllReduce"] == 11 * 4 * MIB
    assert not {"cudaGetDevice", "cudaGetLastError", "cuCtxGetDevice"} & set(calls())


def test_the_programs_profiler_works_under_the_recorder(mode):
    done = record("-o", "out", "--no-tally", "--", *STEPS, mode, "traces", env=LOOPBACK)
    assert_the_trace_agrees_with(done.stdout)
    assert sines(calls()) >= 10
