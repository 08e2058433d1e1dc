"""Writes Kineto traces of collectives and copies, and reads the matrix back."""

import harness
import traces

FLOAT_BYTES = 4
LSAN_OPTIONS = f"suppressions={harness.ROOT}/tests/support/plot_leaks.supp:print_suppressions=0"


def call(name, elements, group="0", members=None, peer=None):
    """An NCCL kernel with the arguments that newer PyTorch gives it."""
    args = {"Collective name": name, "dtype": "Float", "Process Group Name": group}
    if elements is not None:
        args["In msg nelems"] = elements
    if members:
        args |= {"Group size": len(members), "Process Group Ranks": str(list(members))}
    if peer is not None:
        args["Dst Rank"] = peer
    return traces.kernel(traces.SEND_RECV, 100, 10, args=args)


def write_job(folder, world, events_of, host_of=lambda rank: None, ranks=None):
    """A trace for each rank, in which group "0" is the world."""
    for rank in range(world) if ranks is None else ranks:
        host = {"host_name": host_of(rank)} if host_of(rank) else {}
        groups = [{"pg_name": "0", "pg_size": world}]
        events = events_of(rank) or [traces.kernel("work", 0, 1)]
        path = folder / f"rank{rank}.json"
        traces.write(path, events, rank=rank, world=world, groups=groups, **host)
    return folder


def cells(*args):
    """{(source, destination): (bytes, count)}, for a matrix with one row a pair."""
    table = harness.rows("matrix", *args)
    found = {(row["src"], row["dst"]): (row["bytes"], row["count"]) for row in table}
    assert len(found) == len(table)
    return found
