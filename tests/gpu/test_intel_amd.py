"""The Level Zero and HIP back ends on real GPUs."""

from pathlib import Path

import pytest
from recording import LIBRARIES, analyze, calls, cells, need, record, run

MIB = 1 << 20
NO_DEVICE = 77
HERE = Path(__file__).parent


def record_built(backend, compiler, *arguments):
    if not (LIBRARIES / f"{backend}.backend").exists():
        pytest.skip(f"the back end {backend} was not built")
    run(need(compiler), *arguments, "-pthread", "-o", "program")
    done = record("-o", "out", "--trace", "-k", "--", "./program", status=None)
    if done.returncode == NO_DEVICE:
        pytest.skip(f"{backend} finds no GPU")
    assert done.returncode == 0, done.stderr


def check_rounds(kernel, geometry):
    assert cells("explicit") == {("host", "gpu0"): (40 * MIB, 40), ("gpu0", "host"): (20 * MIB, 40)}
    (row,) = [row for row in analyze("tally")["details"] if row["name"] == kernel]
    assert row["calls"] == 40
    assert geometry in row["detail"]
    # The clocks agree if the device's work lies within the run.
    (row,) = analyze("breakdown")["breakdown"]
    assert 0 < row["compute_ns"] < row["span_ns"] < 60 * 10**9


def test_level_zero():
    record_built("ze", "cc", HERE / "level_zero.c", "-lze_loader")
    check_rounds("nothing", "{8,1,1}, {32,1,1}, {ordinal: 0, index: 0}")
    assert calls()["zeCommandListAppendMemoryCopy(H2D)"] == 40
    assert analyze("tally")["warnings"] == []


def test_hip():
    if not Path("/dev/kfd").exists():
        pytest.skip("there is no AMD GPU")
    record_built("hip", "hipcc", HERE / "rounds.hip")
    check_rounds("add_one", "{1024,1,1}, {256,1,1}")
    assert calls()["hipMemcpyAsync(M2D)"] == 40
    assert not [text for text in analyze("tally")["warnings"] if "no time" in text]
