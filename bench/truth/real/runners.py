"""Runs a real job once with given settings. Each run leaves traces, and returns its own time."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from . import hosts

HERE = Path(__file__).parent
Settings = dict[str, Any]
Runner = Callable[[Settings, Path], float]

# The ranks share their cores, so they must not be bound, and must yield while they wait.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_rtc": "^hwloc",
    "OMPI_MCA_pml": "ob1",
    "OMP_NUM_THREADS": "1",
}


@contextmanager
def pytorch(python: Path, scratch: Path, on_hosts: bool) -> Iterator[Runner]:
    device = hosts.DEVICE if on_hosts else "lo"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": device, "KINETO_LOG_LEVEL": "6"}
    with ExitStack() as stack:
        ranks = []
        for rank in range(hosts.HOSTS):
            command = [str(python), "torch_job.py", str(rank), str(hosts.HOSTS), f"{scratch}/store"]
            process = subprocess.Popen(
                [*(hosts.on(rank) if on_hosts else ()), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=HERE,
                env=environment,
                text=True,
            )
            ranks.append(stack.enter_context(process))
            stack.callback(process.terminate)

        def run(settings: Settings, folder: Path) -> float:
            folder.mkdir()
            for process in ranks:
                print(
                    json.dumps(settings | {"folder": str(folder)}), file=process.stdin, flush=True
                )
            times = [process.stdout.readline().split() for process in ranks if process.stdout]
            return max(int(end) for _, end in times) - max(int(start) for start, _ in times)

        yield run


def launcher_on_hosts(ranks: int, scratch: Path) -> list[str]:
    """The start of a command that runs a rank on each of the test hosts."""
    hosts.write_launcher(scratch / "launcher")
    options = {
        "plm_rsh_agent": str(scratch / "launcher"),
        "plm_rsh_no_tree_spawn": "1",
        "btl": "self,tcp",
        "btl_tcp_if_include": hosts.DEVICE,
        "oob_tcp_if_include": hosts.DEVICE,
    }
    launcher = [*hosts.on(0), "mpirun.openmpi", "-n", str(ranks)]
    launcher += ["-H", ",".join(map(hosts.address, range(ranks)))]
    return launcher + [word for option in options.items() for word in ("--mca", *option)]


def record_mpi(recorder: Path, job: list[str], settings: Settings, folder: Path) -> str:
    """Runs in the folder's parent, so that a recording holds no path of this machine."""
    ranks = settings["ranks"]
    launcher = ["mpirun.openmpi", "-n", str(ranks)]
    if "mbits" in settings:
        launcher = launcher_on_hosts(ranks, folder.parent)
    recording = ["env", "LD_PRELOAD=./dozing.so", str(recorder), "record"]
    recording += ["--trace", "--no-tally", "-o", folder.name, "--"]
    return subprocess.run(
        [*launcher, *recording, *job],
        cwd=folder.parent,
        env=os.environ | OPEN_MPI,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=120,
    ).stdout


def build_dozing(scratch: Path) -> None:
    command = ["cc", "-shared", "-fPIC", "-o", "dozing.so", str(HERE / "dozing.c")]
    subprocess.run(command, cwd=scratch, check=True)


@contextmanager
def mpi(recorder: Path, scratch: Path) -> Iterator[Runner]:
    build_dozing(scratch)
    source = HERE / "mpi_job.c"
    subprocess.run(["mpicc.openmpi", "-O2", "-o", scratch / "mpi_job", source], check=True)

    def run(settings: Settings, folder: Path) -> float:
        words = [settings[key] for key in ("pattern", "steps", "bytes", "moves")]
        job = ["./mpi_job", *map(str, words + settings["work_ms"])]
        return float(record_mpi(recorder, job, settings, folder))

    yield run


@contextmanager
def lammps(recorder: Path, scratch: Path) -> Iterator[Runner]:
    build_dozing(scratch)
    shutil.copy(HERE / "slab.lammps", scratch)

    def run(settings: Settings, folder: Path) -> float:
        job = ["lmp", "-in", "slab.lammps", "-log", "none"]
        for variable in ("filled", "balanced", "steps"):
            job += ["-var", variable, str(settings[variable])]
        output = record_mpi(recorder, job, settings, folder)
        return float(re.findall(r"Loop time of (\S+)", output)[0]) * 1e9

    yield run
