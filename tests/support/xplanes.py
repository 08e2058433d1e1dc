"""Writes .xplane.pb profiles of GPUs and TPUs, as XLA lays them out. Times are microseconds."""

TYPES = {"f32": 11, "bf16": 16}


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def message(*fields):
    """Of (number, value) pairs. A list is packed numbers; 0 is left out, as protobuf does."""
    out = []
    for number, value in fields:
        if isinstance(value, int):
            out += [varint(number << 3), varint(value)] if value else []
            continue
        if isinstance(value, list):
            value = b"".join(map(varint, value))
        value = value.encode() if isinstance(value, str) else value
        out += [varint(number << 3 | 2), varint(len(value)), value]
    return b"".join(out)


class Plane:
    def __init__(self, name, **stats):
        self.name, self.stats = name, stats
        self.lines, self.types, self.names = {}, {}, {}

    def stat(self, name, value):
        def number(text):
            return self.names.setdefault(text, len(self.names) + 1)

        head = message((1, number(name)))
        if isinstance(value, int):
            return head + varint(4 << 3) + varint(value)
        return head + message((7, number(value)) if isinstance(value, str) else (6, value))

    def type(self, name, display="", **stats):
        if name not in self.types:
            encoded = [(5, self.stat(*stat)) for stat in stats.items()]
            self.types[name] = len(self.types) + 1, message((2, name), (4, display), *encoded)
        return self.types[name][0]

    def add(self, line, name, start, duration, **stats):
        times = (2, round(start * 10**6)), (3, round(duration * 10**6))
        encoded = [(4, self.stat(*stat)) for stat in stats.items()]
        event = message((4, message((1, self.type(name)), *times, *encoded)))
        self.lines.setdefault(line, []).append(event)

    def encode(self):
        stats = [(6, self.stat(*stat)) for stat in self.stats.items()]
        lines = [
            (3, message((1, i + 1), (2, name)) + b"".join(events))
            for i, (name, events) in enumerate(self.lines.items())
        ]
        types = [(4, message((1, i), (2, body))) for i, body in self.types.values()]
        names = [(5, message((1, i), (2, message((2, name))))) for name, i in self.names.items()]
        return message((2, self.name), *lines, *types, *names, *stats)


def space(*planes, host="node", start_ns=1_750_000_000_000_000_000):
    planes = (*planes, Plane("Task Environment", profile_start_time=start_ns))
    return message(*((1, plane.encode()) for plane in planes), (4, host))


def instruction(number, name, opcode, shape, operands=(), *more):
    dtype, *sizes = shape
    described = (1, name), (2, opcode), (3, message((2, TYPES[dtype]), (3, sizes)))
    return message(*described, (35, number), (36, list(operands)), *more)


def programs(instructions, devices, program=7):
    """The plane that holds one program, with a partition on each of `devices`."""
    partitions = [(3, message((1, [device]))) for device in devices]
    assignment = message((1, 1), (2, len(partitions)), *partitions)
    computation = message(*((2, each) for each in instructions), (5, 1))
    plane = Plane("/host:metadata")
    proto = message((1, message((3, computation), (15, assignment))))
    plane.type(f"jit_step({program})", **{"Hlo Proto": proto})
    return plane


def listed(*groups):
    return 87, message(*((1, message((1, list(group)))) for group in groups))


def gpu_job(devices=4, slow=None, steps=12, groups=None, total=None, repeats=1):
    """Each step is a product and an all-reduce. The host runs a step ahead of the devices."""
    gemm = '{"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"]}}}'
    instructions = [
        instruction(1, "x", "parameter", ("bf16", 128, 512)),
        instruction(2, "w", "parameter", ("bf16", 512, 256)),
        instruction(
            3, "gemm", "custom-call", ("bf16", 128, 256), [1, 2], (28, "__cublas$gemm"), (43, gemm)
        ),
        instruction(4, "sum", "all-reduce-start", ("bf16", 128, 256), [3], *filter(None, [groups])),
    ]
    host = Plane("/host:CPU")
    planes = [Plane(f"/device:GPU:{i}", gpu_device_name="H100") for i in range(devices)]
    length = 1600 if slow is not None else 1100
    for step in range(steps):
        start = 5000 + step * length
        host.add("python", "train", start - length, length, step_num=step)
        for device, plane in enumerate(planes):
            work = 1500 if device == slow else 1000
            kernels = [
                ("nvjet_gemm", "gemm", start + i * work / repeats, work / repeats)
                for i in range(repeats)
            ] + [("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", "sum", start + work, length - work)]
            for i, (name, op, at, duration) in enumerate(kernels):
                call = 1 + (step * devices + device) * len(kernels) + i
                asked = start - length + 10 + i
                host.add(
                    f"execute/{device}",
                    "cuLaunchKernel",
                    asked,
                    0.5,
                    device_id=device,
                    correlation_id=call,
                )
                plane.add(
                    "Stream #13(Compute)",
                    name,
                    at,
                    duration,
                    correlation_id=call,
                    occupancy_min_grid_size=264,
                    occupancy_suggested_block_size=384,
                    tf_op="XlaModule:",
                    kernel_details="regs:168 static_shared:0 grid:132,1,1 block:384,1,1",
                    hlo_op=op,
                    hlo_module="jit_step",
                    program_id=7,
                )
    return [programs(instructions, range(total or devices)), *planes, host]


def tpu_core(device, steps=3, first_id=0, repeats=1):
    """Each step: a loop around a product, an all-gather in two halves, and a copy from the host."""
    array = "bf16[8,128]{1,0:T(8,128)}"
    hosted = "bf16[8,128]{1,0:T(8,128)S(5)}"
    pair = f"({array}, bf16[16,128]{{1,0}})"
    operations = [
        (f"%while.1 = {array} while({array} %a), body=%b", "while", 0, 1000, 0),
        (
            f"%fusion.2 = {array} fusion({array} %a), kind=kOutput",
            "convolution fusion",
            0,
            400,
            4e9,
        ),
        (f"%all-gather-start = {pair} all-gather-start({array} %a)", "all-gather", 400, 1, 0),
        (f"%all-gather-done = bf16[16,128] all-gather-done({pair} %s)", "all-gather", 401, 299, 0),
        (f"%copy-start = ({array}, {hosted}) copy-start({hosted} %p)", "copy-start", 700, 1, 0),
        (f"%copy-done = {array} copy-done(({array}, {hosted}) %c)", "copy-done", 701, 299, 0),
    ]
    core = message((6, first_id + device))
    facts = {"device_type_string": "TPU v5", "core_details": core, "peak_teraflops_per_second": 100}
    plane = Plane(f"/device:TPU:{device}", **facts)
    for step in range(steps):
        start = 9000 + 1000 * step
        plane.add("XLA Modules", "jit_step(7)", start, 1000, _ct=12, _c=100 * step + device)
        plane.add("Steps", str(step), start, 1000)
        for text, category, offset, duration, flops in operations:
            plane.type(text, hlo_category=category, flops=int(flops))
            pieces = repeats if flops else 1
            for at in (start + offset + i * duration / pieces for i in range(pieces)):
                own = {"device_offset_ps": round(at * 1e6), "device_duration_ps": duration * 10**6}
                plane.add("XLA Ops", text, at, duration / pieces, **own)
    return plane


def tpu_host(devices, steps=3):
    """Steps 10 on are asked for at once, and another thread passes each on much later."""
    host = Plane("/host:CPU")
    for step in range(steps):
        host.add("python", "train", 100 * step, 100, step_num=10 + step)
        host.add("python", "Execute", 100 * step + 5, 50, _pt=5, _p=step)
        host.add("worker", "Scheduled", 8000 + 1000 * step, 90, _ct=5, _c=step)
        for device in range(devices):
            at = 8010 + 1000 * step + 10 * device
            host.add("worker", "DoEnqueueProgram", at, 5, _pt=12, _p=100 * step + device)
    return host
