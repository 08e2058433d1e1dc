"""The real PyTorch on the rig. `scripts/check-pytorch` runs this; CI does not.

TORCH_PYTHON names an interpreter that has PyTorch for CUDA 13.
"""

import os
import shutil
import signal
import sys
from functools import cache
from pathlib import Path

import pytest
from on_rig import RIG, ranks_of, recorder, run_job
from recording import analyze, calls, run, wait_until
from torch_truth import HANGS, PIECES, bytes_by_op, culprits, recorded_bytes, traced_bytes

PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)
JOB = [PYTHON, Path(__file__).parent / "programs" / "torch_job.py"]
SIZE = 2


@pytest.fixture
def machine():
    """PyTorch's own CUDA runtime and CUPTI give way to the doubles."""
    return {"LD_PRELOAD": f"{RIG}/libcuda.so.1:{RIG}/libcupti.so.13"}


@cache
def release():
    version = run(PYTHON, "-c", "import importlib.metadata as m; print(m.version('torch'))")
    return tuple(int(number) for number in version.stdout.split(".")[:2])


def keep(folder, name):
    if os.environ.get("KEEP"):
        kept = Path(__file__).parent / "pytorch" / ".".join(map(str, release())) / name
        shutil.copytree(folder, kept, dirs_exist_ok=True)


@pytest.mark.parametrize("scenario", PIECES)
def test_a_recording_has_the_exact_bytes(machine, scenario):
    run_job([*recorder("--trace"), *JOB, scenario], SIZE, **machine)
    assert analyze("tally")["warnings"] == []
    assert bytes_by_op("out") == recorded_bytes(scenario, release())
    assert not {"cudaGetLastError", "ncclCommCount"} & set(calls())


@pytest.mark.parametrize("scenario", PIECES)
def test_a_trace_has_the_exact_bytes_under_the_recorder(machine, scenario):
    run_job([*recorder(), *JOB, scenario], SIZE, TRACES="traces", **machine)
    assert bytes_by_op("traces") == traced_bytes(scenario)
    keep("traces", scenario)


@pytest.mark.parametrize("call", HANGS)
def test_hang_names_the_rank_that_left_a_call_out(machine, call):
    with ranks_of([*recorder(), *JOB, "hang", call], SIZE, **machine) as processes:
        assert [process.stdout.readline() for process in processes] == ["stuck\n"] * SIZE
        assert wait_until(lambda: culprits("out")) == [1]
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
    assert culprits("out") == [1]
    assert culprits("dumps") == [1]
    keep("dumps", f"hang-{call}")
