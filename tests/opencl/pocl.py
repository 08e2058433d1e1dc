"""Runs the OpenCL scenarios on two of PoCL's CPU devices."""

from pathlib import Path

import pytest
from recording import BUILD, record

FOLDER = BUILD / "tests" / "opencl"
DRIVER = Path("/etc/OpenCL/vendors/pocl.icd")


def environment(**more):
    if not DRIVER.exists() or not (FOLDER / "opencl_scenarios").exists():
        pytest.skip("PoCL or the OpenCL loader is not installed")
    return {
        "OCL_ICD_VENDORS": str(DRIVER),
        "POCL_DEVICES": "pthread pthread",
        "POCL_CACHE_DIR": str(FOLDER / "kernel-cache"),
        **more,
    }


def scenario(name):
    return [FOLDER / "opencl_scenarios", name]


def record_command(command, *flags, status=0, **variables):
    flags = ["-o", "out", "--no-tally", *flags]
    return record(*flags, "--", *command, status=status, env=environment(**variables))


def record_scenario(name, *flags, **options):
    return record_command(scenario(name), *flags, **options)


def record_on_double(name, *flags, **variables):
    """The loader puts the first layer of its list nearest to the runtime."""
    script = 'OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@"'
    command = ["sh", "-c", script, FOLDER / "libopencl_vendor_double.so", *scenario(name)]
    return record_command(command, *flags, **variables)
