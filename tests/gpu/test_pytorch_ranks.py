"""The checks of tests/nvidia/check_pytorch.py on a real GPU, with two ranks."""

import os
from importlib.util import find_spec

import pytest
from check_pytorch import (  # noqa: F401
    test_a_recording_has_the_exact_bytes,
    test_a_trace_has_the_exact_bytes_under_the_recorder,
    test_hang_names_the_rank_that_left_a_call_out,
)
from test_nvidia import need_gpus


@pytest.fixture
def machine():
    """NCCL lets ranks share a GPU only if it takes them for different hosts."""
    need_gpus(1)
    if not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    return {"NCCL_HOSTID": "host{rank}", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
