"""Writes small Kineto traces. Times are microseconds, as in the files."""

import json

import harness

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"
TIMES = (
    "span_ns",
    "compute_ns",
    "comm_ns",
    "overlap_ns",
    "exposed_comm_ns",
    "memory_ns",
    "idle_ns",
)


def event(cat, name, ts, dur, pid=500, tid=500, args=None):
    fields = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur}
    return {key: value for key, value in fields.items() if value is not None} | {"args": args or {}}


def kernel(name, ts, dur, stream=7, device=0, correlation=None, cat="kernel", args=None):
    linked = {"correlation": correlation} if correlation else {}
    placed = {"device": device, "stream": stream}
    return event(cat, name, ts, dur, device, stream, placed | linked | (args or {}))


def copy(name, ts, dur, size=None, cat="gpu_memcpy", args=None, **placement):
    sized = {} if size is None else {"bytes": size}
    return kernel(name, ts, dur, cat=cat, args=sized | (args or {}), **placement)


def launch(ts, correlation, name="cudaLaunchKernel", tid=500, args=None):
    return event(
        "cuda_runtime", name, ts, 1, tid=tid, args={"correlation": correlation} | (args or {})
    )


def op(name, ts, dur, tid=500, args=None, pid=500):
    return event("cpu_op", name, ts, dur, pid, tid, args)


def annotation(name, ts, dur, tid=500, args=None):
    return event("user_annotation", name, ts, dur, tid=tid, args=args)


def step(number, ts, dur):
    return annotation(f"ProfilerStep#{number}", ts, dur)


def shapes(dims, kind="float"):
    return {"Input Dims": [dims], "Input type": [kind]}


def text(events, rank=None, world=None, groups=None, late=None, **members):
    """A trace with an event a line. `late` members follow the events."""
    info = {"rank": rank, "world_size": world, "pg_config": groups}
    if info := {key: value for key, value in info.items() if value is not None}:
        members["distributedInfo"] = info
    before = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in members.items())
    after = "".join(f',\n "{key}": {json.dumps(value)}' for key, value in (late or {}).items())
    lines = ",\n".join("  " + (e if isinstance(e, str) else json.dumps(e)) for e in events)
    return f'{{"schemaVersion": 1,\n{before} "traceEvents": [\n{lines}\n ]{after}\n}}\n'


def write(path, events, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text(events, **options).encode("utf-8", "surrogateescape"))
    return path


def times_us(*args):
    """Each breakdown row's TIMES, in microseconds."""
    table = harness.pick(harness.rows("breakdown", *args), *TIMES)
    return [tuple(None if ns is None else ns / 1000 for ns in row) for row in table]


def model(*paths):
    """Every facet of every rank, as the reader gave it."""
    output = harness.run(*paths, program=harness.BUILD / "dump_model").stdout
    return [json.loads(line) for line in output.splitlines()]
