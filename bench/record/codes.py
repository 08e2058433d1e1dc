"""Checks recordings of GROMACS and LAMMPS against the programs' own timers, and against a rerun.

It needs Debian's gromacs and lammps."""

import argparse
import json
import os
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from overhead import ROOT, Command, output, scratch, show, start_table

SLAB: Command = ["lmp", "-in", ROOT / "tests/record/programs/in.slab", "-log", "none"]
TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
SOL {molecules}
"""
SETTINGS = "nsteps=600 dt=0.001 coulombtype=PME fourierspacing=0.08 gen-vel=yes"
# A row of GROMACS's log, and the function that waits there.
WAITS = {
    "PME wait for PP": "gmx_pmeonly",
    "Send X to PME": "gmx_pme_send_coordinates",
    "Comm. coord.": "dd_move_x",
    "Wait + Comm. F": "dd_move_f",
    "Wait + Recv. PME F": "gmx_pme_receive_f",
}


def tables(program: Path, folder: Path, *arguments: str) -> Any:
    return json.loads(output([program, *arguments, "--format=json", "out"], folder))["tables"]


def gromacs(program: Path, _rounds: int) -> None:
    with scratch() as folder:
        output(["gmx", "solvate", "-cs", "spc216", "-box", "3.5", "-o", "conf.gro"], folder)
        atoms = int((folder / "conf.gro").read_text().splitlines()[1])
        (folder / "topol.top").write_text(TOPOLOGY.format(molecules=atoms // 3))
        (folder / "grompp.mdp").write_text("\n".join(SETTINGS.split()) + "\n")
        output(["gmx", "grompp"], folder)
        launch = "mpiexec.openmpi -n 3 --oversubscribe gmx_mpi mdrun -npme 1 -ntomp 1 -notunepme"
        output([program, "record", "-o", "out", "--depth", "2", "--", *launch.split()], folder)
        log = (folder / "md.log").read_text()
        rows = tables(program, folder, "tally", "--by", "site", "--per-rank")["tally"]
    start_table("GROMACS's log", "seconds", "sites under", "seconds", "difference")
    for label, function in WAITS.items():
        found = re.search(rf"^ {re.escape(label)}.* (\S+) +\S+ +\S+$", log, re.MULTILINE)
        own = [row for row in rows if function in (row["site"] or "")]
        if found and own:
            ours = sum(row["total_ns"] for row in own) / len({row["rank"] for row in own}) / 1e9
            theirs = float(found[1])
            show(label, found[1], f"`{function}`", f"{ours:.3f}", f"{ours / theirs - 1:+.1%}")


def loop_seconds(printed: str) -> float:
    return float(re.findall(r"Loop time of (\S+)", printed)[0])


def lammps(program: Path, rounds: int) -> None:
    start_table("rank", "where", "gain predicted", "gain of fix balance")
    launch = ["mpiexec.openmpi", "-n", "2", *SLAB, "-var", "cells", "40", "-var", "steps", "40"]
    for _ in range(rounds):
        with scratch() as folder:
            record: Command = [program, "record", "-o", "out", "--sample", "--"]
            before = loop_seconds(output([*record, *launch], folder))
            after = loop_seconds(output([*launch, "-var", "balance", "1"], folder))
            findings = tables(program, folder, "summary")["summary"]
        for row in findings:
            if row["cause"] == "time between calls":
                gains = row["gain_ratio"], 1 - after / before
                show(row["ranks"], str(row["where"]), *(f"{gain:.1%}" for gain in gains))


def sampling(program: Path, rounds: int) -> None:
    """Two jobs of one rank run at once on one core, so that both meet the same noise."""
    core = str(min(os.sched_getaffinity(0)))
    ratios = []

    def cpu_seconds(options: list[str]) -> float:
        with scratch() as folder:
            record: Command = [program, "record", "-o", "out", *options, "--"]
            launch = ["mpiexec.openmpi", "-n", "1", "--bind-to", "none", "taskset", "-c", core]
            output([*record, *launch, *SLAB, "-var", "steps", "1500"], folder)
            return float(tables(program, folder, "breakdown")["cpu"][0]["process_cpu_ns"]) / 1e9

    with ThreadPoolExecutor() as pool:
        for _ in range(rounds):
            plain, sampled = pool.map(cpu_seconds, [[], ["--sample"]])
            ratios.append(sampled / plain - 1)
    start_table("CPU time added by --sample: least", "median", "most")
    show(*(f"{pick(ratios):+.1%}" for pick in (min, statistics.median, max)))


def main() -> None:
    parts = {"gromacs": gromacs, "lammps": lammps, "sampling": sampling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.build.resolve() / "rankscope", arguments.rounds)


if __name__ == "__main__":
    main()
