"""Runs a setup, and measures it as the job's time is defined: from last rank to last rank."""

import random
from collections.abc import Collection
from dataclasses import dataclass

from .engine import Engine, Transfer
from .jobs import KINDS, Workload
from .program import Moment, Program
from .setup import Setup


def true_time(program: Program, moment: Moment) -> float:
    return moment[0] + program.host.blocked[moment[1]]


@dataclass(frozen=True)
class Run:
    setup: Setup
    programs: list[Program]

    def first_work(self, program: Program) -> int:
        return program.marks[-1][2] if self.setup.capture.earlier_steps else 0

    @property
    def time_ns(self) -> float:
        starts, ends = [], []
        for program in self.programs:
            starts.append(true_time(program, program.marks[0][0]))
            starts += [work.end for work in program.work[: self.first_work(program)]]
            ends.append(true_time(program, program.marks[self.setup.steps - 1][1]))
            ends += [work.end for stream in program.streams.values() for work in stream.queue[-1:]]
        return max(ends) - max(starts)

    @property
    def computing_ns(self) -> float:
        """On the first rank."""
        program = self.programs[0]
        work = program.work[self.first_work(program) :]
        return sum(one.end - one.start for one in work if one.stream.computes and not one.transfer)

    @property
    def host_step_ns(self) -> float:
        """The first rank's own time on the host in a step."""
        start, end, _ = self.programs[0].marks[0]
        return end[0] - start[0]


def simulate(setup: Setup, traced: Collection[int] = ()) -> Run:
    transfers: dict[object, Transfer] = {}
    workload = Workload(setup)
    draw = random.Random(f"{setup.seed} starts")
    programs = []
    for rank in range(setup.ranks):
        program = Program(setup, rank, transfers, rank in traced)
        job = KINDS[setup.kind](program, workload)
        for step in setup.all_steps:
            if step == first_recorded_step(setup, rank):
                program.now += draw.random() * setup.capture.start_skew_ns  # the profiler starts
            with program.marked_step(step):
                job.step()
        program.sync_device()
        programs.append(program)
    Engine().run([program.host for program in programs])
    return Run(setup, programs)


def first_recorded_step(setup: Setup, rank: int) -> int:
    return -1 if rank in setup.capture.early_ranks else 0
