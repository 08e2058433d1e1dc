"""Kineto traces of jobs in which the ranks work, and then meet in an all-reduce. Times are us."""

from traces import ALL_REDUCE, kernel, step, write

FIRST_US = 1_000_000


def gemm(us, size=1, name="gemm"):
    """Work of a known size, or with `size=None` of an unknown one."""
    return lambda start: kernel(name, start, us, args={"grid": [size, 1, 1]} if size else None)


def pause(us):
    return lambda start: {"dur": us}


def write_rounds(folder, ranks, steps, deeds, transfer_us=10, number_of=lambda index: index):
    """`deeds(rank, step)` lists what a rank does in turn, as functions from a start to an event."""
    events, now = [[] for _ in range(ranks)], FIRST_US
    for index in range(steps):
        arrivals = []
        for rank in range(ranks):
            arrivals.append(now)
            for deed in deeds(rank, index):
                event = deed(arrivals[rank])
                events[rank] += [event] * ("name" in event)
                arrivals[rank] += event["dur"]
        end = max(arrivals) + transfer_us
        for rank, arrival in enumerate(arrivals):
            events[rank] += [
                kernel(ALL_REDUCE, arrival, end - arrival, stream=20),
                step(number_of(index), now, end - now),
            ]
        now = end
    for rank in range(ranks):
        write(
            folder / f"{rank}.json", events[rank], rank=rank, world=ranks, host_name=f"node{rank}"
        )
    return folder
