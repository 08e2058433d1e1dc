"""Runs `rankscope record` and the programs that it records."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("RANKSCOPE_BUILD", Path(__file__).parents[2] / "build")).resolve()
RANKSCOPE = BUILD / "rankscope"
PROGRAMS = BUILD / "tests" / "record"
LIBRARIES = BUILD / "lib" / "rankscope"
FIXTURE = Path(__file__).parent / "version-1"

# `record` selects only the back ends that it knows, and the double is not among them.
DOUBLE = ["env", "-u", "RANKSCOPE_BACKENDS", PROGRAMS / "backend_double"]

# One machine, shared memory and loopback only, more ranks than cores, and perhaps root.
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mtl": "^ofi,psm,psm2",
    "OMPI_MCA_osc": "^ucx",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def built(name):
    path = PROGRAMS / name
    return path if path.exists() else pytest.skip(f"{name} was not built")


def mpiexec(abi, ranks):
    built(f"scenarios-{abi}")
    return [need(f"mpiexec.{abi}"), "-n", ranks]


@contextmanager
def started(*command, env=None, **options):
    """A process in a group of its own, which is killed at the end."""
    process = subprocess.Popen(
        [str(word) for word in command],
        env={**ENVIRONMENT, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def finish(process, status=0):
    out, err = process.communicate(timeout=120)
    assert status is None or process.returncode == status, out + err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*command, status=0, **options):
    with started(*command, **options) as process:
        return finish(process, status)


def record(*arguments, **options):
    return run(RANKSCOPE, "record", *arguments, **options)


def record_double(*steps, flags=(), **options):
    return record("-o", "out", *flags, "--", *DOUBLE, *steps, **options)


def record_scenario(abi, name, ranks, *flags):
    program = built(f"scenarios-{abi}")
    return record("-o", "out", "--no-tally", *flags, "--", *mpiexec(abi, ranks), program, name)


def analyze(command, *arguments, path="out"):
    """The tables by name, and the warnings' texts as "warnings"."""
    found = json.loads(run(RANKSCOPE, command, "--format=json", *arguments, path).stdout)
    return {**found["tables"], "warnings": [warning["message"] for warning in found["warnings"]]}


def column(rows, value, *keys):
    """{key or keys: value} over a table."""
    keyed = {tuple(row[key] for key in keys): row[value] for row in rows}
    assert len(keyed) == len(rows)
    return keyed if len(keys) > 1 else {key[0]: cell for key, cell in keyed.items()}


def calls(path="out"):
    return column(analyze("tally", path=path)["tally"], "calls", "name")


def traffic(*keys, path="out"):
    options = ["--per-rank"] if "rank" in keys else []
    return column(analyze("tally", *options, path=path).get("traffic", []), "bytes", *keys)


def cells(kind, path="out"):
    """{(source, destination): (bytes, count)}"""
    rows = analyze("matrix", path=path)["matrix"]
    return {(r["src"], r["dst"]): (r["bytes"], r["count"]) for r in rows if r["kind"] == kind}


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
