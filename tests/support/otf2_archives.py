"""Writes OTF2 archives as Score-P does, through the format's own Python package."""

from contextlib import contextmanager

import otf2
from otf2 import GroupType, Paradigm, RegionRole

FIRST_TICKS = 7_000_000_000_000


def ticks(ns):
    return FIRST_TICKS + 2 * ns


class Row:
    """A location. Its methods are the event writer's, with times in nanoseconds."""

    def __init__(self, archive, location):
        self.archive, self.location = archive, location

    def __getattr__(self, event):
        write = getattr(self.archive.trace.event_writer_from_location(self.location), event)
        return lambda ns, *fields: write(ticks(ns), *fields)

    @contextmanager
    def inside(self, name, start_ns, end_ns, **options):
        region = self.archive.region(name, **options)
        self.enter(start_ns, region)
        yield
        self.leave(end_ns, region)

    def call(self, name, start_ns, end_ns, event=None, *fields, **options):
        with self.inside(name, start_ns, end_ns, **options):
            if event:
                getattr(self, event)(end_ns, *fields)


class Archive:
    """Two ranks to a host. Processes are defined from the last rank to the first."""

    def __init__(self, trace, ranks):
        self.trace, self.define, self.regions = trace, trace.definitions, {}
        machine = self.define.system_tree_node("cluster", class_name="machine")
        self.hosts = [
            self.define.system_tree_node(f"n{number}", class_name="node", parent=machine)
            for number in range((ranks + 1) // 2)
        ]
        self.processes = {
            rank: self.define.location_group(
                f"MPI Rank {rank}", system_tree_parent=self.hosts[rank // 2]
            )
            for rank in reversed(range(ranks))
        }
        self.ranks = [self.row(rank, "Master thread") for rank in range(ranks)]
        self.define.group(
            "",
            group_type=GroupType.COMM_LOCATIONS,
            paradigm=Paradigm.MPI,
            members=[row.location for row in self.ranks],
        )
        self.world = self.comm("MPI_COMM_WORLD", range(ranks))

    def row(self, rank, name, **options):
        options.setdefault("group", self.processes[rank])
        return Row(self, self.define.location(name, **options))

    def group(self, name, ranks):
        members = [self.ranks[rank].location for rank in ranks]
        return self.define.group(
            name, group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=members
        )

    def comm(self, name, ranks):
        return self.define.comm(name, group=self.group(name, ranks))

    def region(self, name, paradigm=None, role=RegionRole.FUNCTION):
        if paradigm is None:
            paradigm = Paradigm.MPI if name.startswith("MPI_") else Paradigm.COMPILER
        if name not in self.regions:
            self.regions[name] = self.define.region(name, paradigm=paradigm, region_role=role)
        return self.regions[name]


@contextmanager
def archive(folder, ranks):
    """Its anchor is `traces.otf2` in that folder."""
    chunk = 256 << 10
    with otf2.writer.open(
        str(folder),
        timer_resolution=2 * 10**9,
        chunk_size_events=chunk,
        chunk_size_definitions=chunk,
    ) as trace:
        yield Archive(trace, ranks)
