"""Writes Kineto traces of a model's operators, and snapshots of its memory. Times are
microseconds."""

import pickle
from contextlib import contextmanager

import traces

BF16, FP8 = "c10::BFloat16", "c10::Float8_e4m3fn"
H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 80 * 10**9, "numSms": 132}


def arguments(*inputs, dtype=BF16):
    """A list is a tensor's shape, a pair its shape and type, and a string a scalar's value."""
    dims, types, values = [], [], []
    for item in inputs:
        shape, kind = item if isinstance(item, tuple) else (item, dtype)
        is_tensor = isinstance(shape, list)
        dims.append(shape if is_tensor else [])
        types.append(kind if is_tensor else "Scalar" if shape else "")
        values.append("" if is_tensor else shape or "")
    return {"Input Dims": dims, "Input type": types, "Concrete Inputs": values}


class Trace:
    """A host that waits for each kernel before it launches the next."""

    def __init__(self, start=1000):
        self.events, self.now, self.tid, self.links = [], start, 500, 0
        self.allocated = 0

    @contextmanager
    def range(self, category, name, args=None):
        start = self.now
        self.now += 1
        yield
        self.now += 1
        event = traces.event(category, name, start, self.now - start, tid=self.tid, args=args)
        self.events.append(event)

    def step(self, number):
        return self.range("user_annotation", f"ProfilerStep#{number}")

    def mark(self, name):
        return self.range("user_annotation", name)

    def module(self, name):
        return self.range("python_function", f"nn.Module: {name}")

    def function(self, name):
        return self.range("python_function", name)

    def inside(self, name, *inputs, **types):
        return self.range("cpu_op", name, arguments(*inputs, **types) if inputs else None)

    def call(self, name="cudaLaunchKernel", args=None):
        self.links += 1
        self.events.append(traces.launch(self.now, self.links, name, self.tid, args))
        self.now += 2

    def ran(self, name, dur, blocks=10_000):
        grid = {"grid": [blocks, 1, 1]}
        self.events.append(traces.kernel(name, self.now, dur, correlation=self.links, args=grid))
        self.now += dur

    def op(self, name, *inputs, dur=100, kernel="k", blocks=10_000, **types):
        with self.inside(name, *inputs, **types):
            self.call()
            self.ran(kernel, dur, blocks)

    def link(self, phase, number):
        """An end of the flow from the operator that begins now to its backward pass."""
        flow = {"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": number}
        self.events.append(flow | {"pid": 500, "tid": self.tid, "ts": self.now})

    def allocate(self, address, size, name="[memory]"):
        """A negative size frees."""
        self.allocated += size if name == "[memory]" else 0
        totals = {"Total Allocated": self.allocated, "Total Reserved": 10**9}
        block = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": size}
        place = {"pid": 500, "tid": self.tid, "ts": self.now}
        self.events.append({"ph": "i", "name": name, "args": totals | block} | place)
        self.now += 1

    def write(self, path, device=H100, **options):
        return traces.write(path, self.events, deviceProperties=[device], **options)


def attention(trace, fused):
    """Eight times sixteen heads of 2,048 tokens."""
    heads, scores = [128, 2048, 64], [128, 2048, 2048]
    if fused:
        split = [8, 16, 2048, 64]
        name = "aten::_scaled_dot_product_flash_attention"
        trace.op(name, split, split, split, "0.", "False", dur=400, kernel="flash_fwd_kernel")
    else:
        trace.op("aten::bmm", heads, [128, 64, 2048], dur=900)
        trace.op("aten::mul", scores, "0.125", dur=800)
        trace.op("aten::_softmax", scores, "-1", "False", dur=2500)
        trace.op("aten::bmm", scores, heads, dur=800)


def transformer(fused, steps=3, leak_bytes=0):
    trace = Trace()
    for number in range(steps):
        with trace.step(number), trace.function("train.py(10): step"), trace.module("Block_0"):
            with trace.module("Attention_0"), trace.function("model/layers.py(40): forward"):
                attention(trace, fused)
            with trace.module("Linear_0"):
                trace.op("aten::mm", [16384, 4096], [4096, 4096], dur=800)
            trace.allocate(1, 5 * 10**8)
            trace.allocate(1, -5 * 10**8)
            if leak_bytes:
                trace.allocate(100 + number, leak_bytes)
    return trace


class Snapshot:
    """An allocator with one segment for each block."""

    def __init__(self, start_us=1_700_000_000_000_000):
        self.now, self.history, self.live, self.marks = start_us, [], {}, []

    def act(self, action, address, size, *lines):
        library = "/env/lib/python3.12/site-packages/torch/nn/modules/linear.py"
        frames = [
            {"filename": "??", "line": 0, "name": "c10::cuda::malloc"},
            {"filename": library, "line": 125, "name": "forward"},
            *({"filename": "train.py", "line": line, "name": "f"} for line in lines),
        ]
        self.now += 10
        entry = {"action": action, "addr": address, "size": size, "time_us": self.now}
        self.history.append(entry | {"frames": frames})
        return frames

    def allocate(self, address, size, *lines):
        self.act("segment_alloc", address, 2 * size, *lines)
        self.live[address] = size, self.act("alloc", address, size, *lines)

    def free(self, address):
        size, _ = self.live.pop(address)
        self.act("free_requested", address, size, 99)
        self.act("free_completed", address, size, 99)
        self.act("segment_free", address, 2 * size, 99)

    def mark(self, name, stage):
        self.now += 10
        self.marks.append({"name": name, "stage": stage, "device": 0, "time_us": self.now})

    def data(self, kept=None):
        """`kept` is how many of the latest actions the history holds."""
        segments = [
            {"device": 0, "address": address, "total_size": 2 * size, "segment_type": "large"}
            | {
                "blocks": [
                    {"size": size, "requested_size": size, "state": "active_allocated"}
                    | {"frames": frames},
                    {"size": size, "requested_size": 0, "state": "inactive", "frames": []},
                ]
            }
            for address, (size, frames) in self.live.items()
        ]
        history = self.history if kept is None else self.history[len(self.history) - kept :]
        return {
            "segments": segments,
            "device_traces": [history],
            "external_annotations": self.marks,
        }

    def write(self, path, kept=None, protocol=4):
        path.write_bytes(pickle.dumps(self.data(kept), protocol))
        return path


def training_snapshot(marks="profiler", steps=6, **options):
    """Weights of 8,192 bytes at line 5. Each step keeps 1,024 at line 20, and for a moment needs
    twice 4,096 at line 30."""
    snapshot = Snapshot(**options)
    snapshot.allocate(1, 8192, 5)
    for step in range(steps):
        if marks == "profiler":
            snapshot.mark(f"ProfilerStep#{step}", "START")
        snapshot.allocate(100 + step, 1024, 20, 1)
        for address in (2, 3):
            snapshot.allocate(address, 4096, 30, 2)
        for address in (2, 3):
            snapshot.free(address)
        if marks == "profiler":
            snapshot.mark(f"ProfilerStep#{step}", "END")
        elif marks == "optimizer":
            snapshot.mark("Optimizer.step#Adam.step", "END")
    return snapshot
