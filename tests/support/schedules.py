"""Simulates pipeline schedules with instant messages, and writes them in several notations."""

from collections import namedtuple

from traces import annotation, kernel, launch, op, step, write

Pass = namedtuple("Pass", "action microbatch stage start end")
FIRST_US = 1000


def alternate(forwards, backwards, warm_up):
    order = forwards[:warm_up]
    for forward, backward in zip(forwards[warm_up:], backwards, strict=False):
        order += [forward, backward]
    return order + backwards[len(forwards) - warm_up :]


def orders(name, ranks, microbatches, chunks):
    """Each rank's passes as (action, microbatch, virtual stage)."""
    for rank in range(ranks):
        groups = [range(i, min(i + ranks, microbatches)) for i in range(0, microbatches, ranks)]
        stages = [rank + ranks * chunk for chunk in range(chunks)]
        forwards = [("F", m, stage) for group in groups for stage in stages for m in group]
        backwards = [("B", m, stage) for group in groups for stage in stages[::-1] for m in group]
        warm_up = {
            "gpipe": len(forwards),
            "interleaved": 2 * (ranks - rank - 1) + (chunks - 1) * ranks,
        }.get(name, ranks - rank - 1)
        order = alternate(forwards, backwards, min(warm_up, len(forwards)))
        if name == "zero-bubble":
            # ZB-H1: stage s lets its W passes lag s microbatches behind.
            for m in range(microbatches):
                after = ("B", m + rank, rank)
                order.insert(
                    order.index(after) + 1 if after in order else len(order), ("W", m, rank)
                )
        yield order


def simulate(name, ranks=4, microbatches=8, chunks=1, us=None, heavy=None):
    """Each rank's passes with their times. The `heavy` stage takes three times as long."""
    us = us or {"F": 100, "B": 200, "W": 100}
    pending, done = list(orders(name, ranks, microbatches, chunks)), {}
    passes = [[] for _ in range(ranks)]
    while any(pending):
        for rank, order in enumerate(pending):
            while order:
                action, m, stage = order[0]
                before = {"F": ("F", m, stage - 1), "B": ("B", m, stage + 1), "W": ("B", m, stage)}[
                    action
                ]
                if before not in done and 0 <= before[2] < ranks * chunks:
                    break
                start = max(done.get(before, FIRST_US), passes[rank][-1].end if passes[rank] else 0)
                done[order.pop(0)] = end = start + us[action] * (3 if stage == heavy else 1)
                passes[rank].append(Pass(action, m, stage, start, end))
    return passes


NOTATIONS = {
    "SCH": lambda p: f"SCH-{p.action}-{p.microbatch}-0",
    "PP": lambda p: f"PP:{p.stage}{p.action}{p.microbatch}",
}


def annotated(passes, name_of=NOTATIONS["SCH"], offset=0):
    return [annotation(name_of(p), p.start + offset, p.end - p.start) for p in passes]


def launched(passes, name_of=NOTATIONS["SCH"]):
    """The host runs far ahead of the device, and launches backward kernels from another thread."""
    events = []
    for i, p in enumerate(passes, 1):
        events += [
            annotation(name_of(p), 5 * i, 4),
            launch(5 * i + 1, i, tid=500 if p.action == "F" else 501),
            kernel("gemm", p.start, p.end - p.start, correlation=i),
        ]
    return events


def unannotated(passes, previous, following, hints=True):
    """Operators between gloo's sends and receives, as Schedule1F1B leaves them."""
    events, free_at = [], FIRST_US - 10

    def message(call, name, peer, start, end):
        inputs = {"Concrete Inputs": ["", "", str(peer), "0"]}
        if peer is not None:
            events.extend(
                [
                    op(call, start, 0.25, args=inputs),
                    annotation(name, start + 0.25, end - start - 0.25),
                ]
            )

    for p in passes:
        source, target = (previous, following) if p.action == "F" else (following, previous)
        message("c10d::recv_", "gloo:recv", source, free_at - 1, p.start)
        backward = "autograd::engine::evaluate_function: MmBackward0" if hints else "aten::mm"
        events.append(op("aten::mm" if p.action == "F" else backward, p.start, p.end - p.start - 2))
        message("c10d::send", "gloo:send", target, p.end - 2, p.end - 1.5)
        free_at = p.end
    return events


def write_ranks(folder, events_of_ranks, stride=1, **options):
    for position, events in enumerate(events_of_ranks):
        write(folder / f"rank_{position * stride}/t.pt.trace.json", events, **options)
    return folder


def in_steps(passes, count, period_us):
    events = []
    for number in range(count):
        events += [
            step(number, number * period_us + 1, period_us - 1),
            *annotated(passes, offset=number * period_us),
        ]
    return events


def log_rows(schedule, replica=0, step_number=1, first_rank=0):
    """Rows under LOG_HEADER, with the sends and receives around each pass."""
    for stage, passes in enumerate(schedule):
        for p in passes:
            is_first, is_last = stage == 0, stage == len(schedule) - 1
            receives, sends = (
                (not is_first, not is_last) if p.action == "F" else (not is_last, not is_first)
            )
            rows = [(p.action, p.start, p.end - p.start)]
            rows += [(f"recv_{p.action}", p.start - 5, 5)] * (receives and p.action != "W")
            rows += [(f"send_{p.action}", p.end, 1)] * (sends and p.action != "W")
            for action, start, duration in rows:
                place = f"{stage},{replica},{p.microbatch}"
                yield f"{first_rank + stage},{step_number},{action},{start},{duration},{place}\n"


LOG_HEADER = "rank,step,op,start_us,duration_us,stage,replica,microbatch\n"
