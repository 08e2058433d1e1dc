"""Watches real MPI jobs, does them harm, and prints each change of state and each alarm.

Usage, after `make`: .venv/bin/python bench/live/real.py slow|healthy|lammps [--keep FOLDER]
`lammps` runs on hosts in network namespaces, so it needs root.
"""

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing import BUILD  # noqa: E402
from truth.real import hosts  # noqa: E402
from truth.real.runners import HERE, OPEN_MPI, build_dozing, launcher_on_hosts  # noqa: E402

ON_ONE_HOST = shlex.split("mpirun.openmpi -n 4 --mca btl self,vader --mca oob_tcp_if_include lo")
LAMMPS = shlex.split("lmp -in slab.lammps -log none -screen none -var filled 39.9 -var balanced 0")
BEGIN = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - BEGIN:6.1f} s  {text}", flush=True)


def relay(lines: Iterator[str]) -> None:
    state, looks, alarms = None, 0, 0
    for looks, line in enumerate(lines, 1):  # noqa: B007
        tables = json.loads(line)["tables"]
        if tables["watch"][0]["state"] != state:
            say("watch: " + (state := tables["watch"][0]["state"]))
        for finding in tables["summary"]:
            if finding["new_alarm"]:
                alarms += 1
                say(f"watch: alarm, {finding['kind']}: {finding['message']}")
    say(f"watch: ended after {looks} looks and {alarms} alarms")


@contextmanager
def watched(
    program: Path, launcher: Sequence[str], job: Sequence[str], is_traced: bool = False
) -> Iterator[None]:
    recording = ["env", "LD_PRELOAD=./dozing.so", str(program), "record", "--no-tally", "-o", "run"]
    recording += ["--trace"] * is_traced
    watching = [str(program), "watch", "run", "--format", "json"]
    with (
        subprocess.Popen([*launcher, *recording, "--", *job], env=os.environ | OPEN_MPI) as mpirun,
        subprocess.Popen(watching, stdout=subprocess.PIPE, text=True) as watcher,
    ):
        reader = threading.Thread(target=relay, args=[watcher.stdout])
        reader.start()
        try:
            yield
        except BaseException:
            mpirun.terminate()
            watcher.terminate()
            raise
        reader.join()
    say("files: " + ", ".join(f"{p.stat().st_size:,}" for p in Path("run").glob("*.rsrec")))


def ranks_of(program: Path) -> list[int]:
    output = subprocess.check_output([str(program), "hang", "run", "--wait=1ms", "--format=json"])
    return [row["pid"] for row in json.loads(output)["tables"]["hang"]]


def harm_lammps(program: Path) -> None:
    fast = [10_000.0] * hosts.HOSTS
    with hosts.cluster():
        hosts.throttle(fast)
        launcher = launcher_on_hosts(hosts.HOSTS, Path.cwd())
        with watched(program, launcher, [*LAMMPS, "-var", "steps", "100000000"], is_traced=True):
            time.sleep(40)
            pids = ranks_of(program)
            say("node2's link is throttled to 5 Mbit/s")
            hosts.throttle([*fast[:2], 5, *fast[3:]])
            time.sleep(30)
            say("the link is restored")
            hosts.throttle(fast)
            time.sleep(20)
            say("rank 1 is stopped")
            os.kill(pids[1], signal.SIGSTOP)
            time.sleep(20)
            say("rank 1 goes on")
            os.kill(pids[1], signal.SIGCONT)
            time.sleep(10)
            say("the job is killed")
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["slow", "healthy", "lammps"])
    parser.add_argument("--program", type=Path, default=BUILD / "rankscope")
    parser.add_argument("--keep", type=lambda text: Path(text).resolve(), help="the recording")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        build_dozing(Path(name))
        shutil.copy(HERE / "slab.lammps", name)
        subprocess.run(["mpicc.openmpi", "-o", "job", Path(__file__).parent / "job.c"], check=True)
        if args.what == "lammps":
            harm_lammps(args.program)
        elif args.what == "slow":
            with watched(args.program, ON_ONE_HOST, shlex.split("./job 45 20000 2 20 45 1.2")):
                say("rank 2 will turn 20% slower 20 s after MPI has started")
        else:
            with watched(args.program, ON_ONE_HOST, ["./job", "600", "20000"]):
                say("ten minutes of even work")
        if args.keep:
            shutil.copytree("run", args.keep)
        subprocess.run([args.program, "summary", "run", "--table", "summary"], check=True)


if __name__ == "__main__":
    main()
