"""Kineto events that tie device work to the host. Times are microseconds."""

from traces import annotation, event, kernel, launch, op, step


def call(name, ts, dur, correlation=0, tid=500):
    return event("cuda_runtime", name, ts, dur, tid=tid, args={"correlation": correlation})


def launched(number, at, start, dur, stream=7, tid=500, name="k"):
    return [launch(at, number, tid=tid), kernel(name, start, dur, stream, correlation=number)]


def us(table, *columns):
    """Rows as tuples, with times in microseconds."""
    return [
        tuple(row[c] / 1000 if c.endswith("_ns") and row[c] else row[c] for c in columns)
        for row in table
    ]


def tangle(random):
    """Four steps on two devices, in which ranges overlap and work may precede its launch."""
    events = [step(number, 1 + 1000 * number, 999) for number in range(4)]
    for number in range(1, 150):
        at, tid = random.randrange(1, 4000), random.choice((500, 501, 502))
        dur = random.choice((0, 1, 5, 40, 300))
        events += random.choice(
            (
                [op(f"op{number % 5}", at, dur, tid)],
                [annotation(random.choice(("a", "b", "gloo:recv")), at, dur, tid)],
                [call(random.choice(("cudaDeviceSynchronize", "cudaFree")), at, dur, tid=tid)],
                [],
            )
        )
        if random.random() < 0.9:
            events.append(call("cudaLaunchKernel", at, random.choice((0, 2, 90)), number, tid))
        start = max(1, at + random.choice((-3, 0, 8, 200)))
        place = random.choice((7, 8)), random.choice((0, 1))
        events.append(kernel("k", start, random.choice((0, 3, 30)), *place, number))
    random.shuffle(events)
    return events
