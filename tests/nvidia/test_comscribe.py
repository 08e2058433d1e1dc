"""`compat comscribe -i` and `record --ncu` on the recorder, with a test double of ncu."""

import os
from pathlib import Path

import pytest
from doubles import CUDA_PROGRAM, DOUBLES, NCCL_PROGRAM, needs_doubles, record_cuda
from recording import RANKSCOPE, analyze, calls, cells, record, run

pytestmark = needs_doubles

NCU_LOG = """==PROF== Connected to process 77 (app)
"ID","Process ID","Kernel Name","Device","Section Name","Metric Name","Metric Unit","Metric Value"
""" + "".join(
    f'"{launch}","77","pull","0","Command line profiler metrics",'
    f'"lts__t_sectors_aperture_sysmem_op_{way}.sum","sector","{sectors}"\n'
    for launch, way, sectors in [
        (0, "read", "1,000"),
        (0, "write", 0),
        (1, "read", 24),
        (1, "write", 2),
    ]
)


def with_ncu(log):
    Path("bin").mkdir()
    Path("log").write_text(log)
    script = 'while [ "$1" != --log-file ]; do shift; done; cp log "$2"; shift 2; "$@" >/dev/null'
    Path("bin/ncu").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/ncu").chmod(0o755)
    return {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}


def comscribe(*arguments, status=0, **env):
    return run(RANKSCOPE, "compat", "comscribe", *arguments, env={**DOUBLES, **env}, status=status)


def test_one_run_gives_copies_migrations_and_zero_copy():
    Path("gpu_trace.csv").write_text("left by an earlier run\n")
    comscribe("-g", 2, "-i", f"{CUDA_PROGRAM} threads")
    done = comscribe("-g", 2, "-i", f"{CUDA_PROGRAM} nvlink round_trip transfers")
    assert done.stdout.count("done\n") == 1
    lists = done.stdout.replace(".0", "")
    assert "Explicit Transfers Bytes: \n [[0, 512, 0], [1024, 256, 0], [0, 8192, 0]]" in lists
    assert "Unified Memory Bytes: \n [[0, 1024, 0], [0, 0, 2048], [4096, 0, 0]]" in lists
    assert "[100352, 299008, None, None]" in done.stdout and "are estimates" in done.stderr
    assert comscribe("-g", 2, "--from", ".").stdout == done.stdout.replace("done\n", "")


def test_ncu_adds_system_memory():
    done = comscribe("-g", 1, "--ncu", "-i", f"{CUDA_PROGRAM} nvlink", **with_ncu(NCU_LOG))
    assert "[102400, 307200, 32768, 64]" in done.stdout and "warning" not in done.stderr


def test_nccls_matrix_comes_from_the_recording_where_there_is_no_log():
    done = comscribe("-g", 4, "-n", "-c", "allreduce", "-i", f"{NCCL_PROGRAM} grouped -1")
    ring = [[6000 * (source == (target + 1) % 4) for source in range(4)] for target in range(4)]
    assert done.stdout.startswith(f"Nccl Memory Bytes: \n {ring}")


def test_a_command_without_cuda_is_an_error():
    assert "made no call to CUDA" in comscribe("-g", 1, "-i", "true", status=1).stderr


def test_record_with_ncu_counts_the_run_once():
    record_cuda("round_trip", flags=["--ncu"], **with_ncu(NCU_LOG))
    assert cells("zero-copy") == {("host", "gpu0"): (32768, 2), ("gpu0", "host"): (64, 1)}
    assert calls()["cudaLaunchKernel"] == 1
    assert analyze("matrix")["warnings"] == analyze("tally")["warnings"] == []


@pytest.mark.parametrize("cause", ["it is not on PATH", "ERR_NVGPUCTRPERM - no permission"])
def test_without_ncus_figures_system_memory_is_unknown(cause):
    env = with_ncu(f"==ERROR== {cause}\n") if "ERR" in cause else {"PATH": "/absent"}
    assert f"stay unknown; ncu: {cause}" in record_cuda("round_trip", flags=["--ncu"], **env).stderr
    assert cells("zero-copy") == {} and cells("explicit")


def test_ncu_is_refused_inside_a_launcher():
    env = {"PMI_RANK": "0", "PMI_SIZE": "2"}
    assert "outside the launcher" in record("--ncu", "true", env=env, status=2).stderr
