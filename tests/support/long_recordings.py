"""Writes the recording of a made-up MPI job of any length, by the rules of the format's page.

The job alternates work and an all-reduce. It goes through phases, in each of which every rank's
work is the same from call to call. A phase may also pass a message round a ring of the ranks."""

import struct
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

TICK_NS = 100
START_NS = 1_700_000_000 * 10**9
CHUNK_CALLS = 30_000
POINTS = 1024
TRACE, CYCLE_CLOCK, EXITED, FINALIZED, RUNTIME_RANK, GAPS = 1, 4, 16, 32, 64, 1 << 16
MPI, ALLREDUCE, WORLD, GEMM, NCCL, SEND, RECV = 1, 2, 3, 4, 5, 6, 7
SEND_NS = 1000
HOST, TALLY = -3, 21


@dataclass(frozen=True)
class Phase:
    """Times are multiples of TICK_NS, and below 26 ms."""

    calls: int
    work_ns: int
    transfer_ns: int = 10_000
    slow_ranks: Sequence[int] = ()
    slow_work_ns: int = 0
    size: int = 8
    message_ns: int = 0
    slow_message_ns: int = 0  # of those to and from rank 1

    def work_of(self, rank: int) -> int:
        return self.slow_work_ns if rank in self.slow_ranks else self.work_ns

    @property
    def call_ns(self) -> int:
        messages = self.message_ns and SEND_NS + max(self.message_ns, self.slow_message_ns)
        return max(self.work_ns, self.slow_work_ns) + messages + self.transfer_ns

    def received_ns(self, rank: int, ranks: int) -> int:
        sent = max(self.work_of(rank), self.work_of((rank - 1) % ranks)) + SEND_NS
        return sent + (self.slow_message_ns * (rank in (1, 2)) or self.message_ns)


def record(kind: int, body: bytes, thread: int = 0, room: int = 0) -> bytes:
    size = -(-(16 + max(len(body), room)) // 64) * 64
    return (struct.pack("<4I", kind, size, 0, thread) + body).ljust(size, b"\0")


@lru_cache(maxsize=64)
def repeats(calls: int, work_ns: int, wait_ns: int) -> bytes:
    """The calls after a chunk's first, each with a repeat of that one's message."""
    short = 5 | 1 << 8 | 1 << 16 | work_ns // TICK_NS << 28 | wait_ns // TICK_NS << 46
    words = array("Q")
    for call in range(1, calls):
        words.extend((short, 6 | 1 << 8 | (2 * call + 2) << 16 | call << 32))
    return words.tobytes()


def chunks(rank: int, phases: Sequence[Phase], traced: int) -> list[bytes]:
    found, now, number = [], 0, 1
    for phase in phases[:traced]:
        work = phase.work_of(rank)
        wait = phase.call_ns - work
        for done in range(0, phase.calls, CHUNK_CALLS):
            calls = min(phase.calls - done, CHUNK_CALLS)
            words = struct.pack("<2BHIQ", 1, 2, 1, wait // TICK_NS, 1 + (now + work) // TICK_NS)
            words += struct.pack("<4BI2iQ", 3, 3, 8, 0, 1, -1, number, phase.size)
            words += repeats(calls, work, wait)
            found.append(record(6, struct.pack("<iI", rank + 1, len(words) // 8) + words, 1))
            now, number = now + calls * phase.call_ns, number + calls
    return found


def ring_chunks(rank: int, ranks: int, phases: Sequence[Phase]) -> list[bytes]:
    """Each turn has a send, a receive and an all-reduce."""
    turn = struct.Struct("<" + "2BHIQ4BI2iQ" * 3)
    peers, found, now, number = [(rank + 1) % ranks, (rank - 1) % ranks, -1], [], 1, 0
    for phase in phases:
        work = phase.work_of(rank)
        times = work, work + SEND_NS, phase.received_ns(rank, ranks), phase.call_ns
        *starts, length = (time // TICK_NS for time in times)
        fields = []
        for i, (function, op) in enumerate([(2, 1), (3, 2), (1, 8)]):
            ticks = (times[i + 1] - times[i]) // TICK_NS // (2 if op == 1 else 1)
            fields += [1, 2, function, ticks, 0, 3, 3, op, 0, 1, peers[i], 0, phase.size]
        for done in range(0, phase.calls, 2000):
            words = [struct.pack("<3BxiQ", TALLY, 2, op, peers[op - 1], number) for op in (1, 2)]
            for _ in range(min(phase.calls - done, 2000)):
                fields[4::13] = now + starts[0], now + starts[1], now + starts[2]
                fields[37] = number = number + 1
                words.append(turn.pack(*fields))
                now += length
            body = b"".join(words)
            found.append(record(6, struct.pack("<iI", rank + 1, len(body) // 8) + body, 1))
    return found


def course(rank: int, phases: Sequence[Phase], start_ns: int, device: int) -> bytes:
    period = max(sum(phase.calls * phase.call_ns for phase in phases) // 700, 250_000_000)
    steps = [(0, 0, 0, 0)]
    for phase in phases:
        stride = max(period // phase.call_ns, 1)
        for done in range(0, phase.calls, stride):
            calls = min(phase.calls - done, stride)
            wait = phase.call_ns - phase.work_of(rank)
            steps.append((calls * phase.call_ns, calls * wait, calls, calls * phase.size))
    sums = zip(*(accumulate(column) for column in zip(*steps, strict=True)), strict=True)
    points = [
        struct.pack(
            "<7q", 1 + now, start_ns + now, comm, (device >= 0) * (now - comm), 0, calls, size
        )
        for now, comm, calls, size in sums
    ]
    head = struct.pack("<iIQq24x", device, 56, len(points), 0)
    return record(24, head + b"".join(points), room=len(head) + 56 * POINTS)


def image(
    rank: int,
    ranks: int,
    phases: Sequence[Phase],
    *,
    traced: int = 0,
    version: int = 2,
    has_ended: bool = True,
    start_ns: int = START_NS,
    pid: int = 0,
    device: int = HOST,
    more: Sequence[bytes] = (),
    ranks_a_host: int = 8,
) -> bytes:
    """One rank's file. The first `traced` phases have their single calls. With a `device`, the
    work and the waiting are kernels there."""
    calls = sum(phase.calls for phase in phases)
    end = 1 + sum(phase.calls * phase.call_ns for phase in phases) // TICK_NS
    waits = [(phase.call_ns - phase.work_of(rank)) // TICK_NS for phase in phases]
    ticks = sum(phase.calls * wait for phase, wait in zip(phases, waits, strict=True))
    size = sum(phase.calls * phase.size for phase in phases)
    first = 1 + phases[0].work_of(rank) // TICK_NS
    total = struct.pack("<6Q", calls, ticks, min(waits), max(waits), 0, 0)
    total += struct.pack("<3I2H2i2I32x", ALLREDUCE, 0, MPI, 1, 0, -1, -1, 1, 0)
    thread = (rank + 1, 0, first, end - waits[-1], end, ALLREDUCE, 1, -1, -1)
    names = {MPI: b"mpi", ALLREDUCE: b"MPI_Allreduce", WORLD: b"MPI_COMM_WORLD"}
    names |= {GEMM: b"gemm", NCCL: b"ncclDevKernel_AllReduce"}
    names |= {SEND: b"MPI_Send", RECV: b"MPI_Recv"}
    is_ring = phases[0].message_ns > 0
    others = [
        struct.pack("<6Q3I2H2i2I32x", calls, 0, 0, 0, 0, 0, name, 0, MPI, 1, 0, -1, -1, function, 0)
        for name, function in [(SEND, 2), (RECV, 3)] * is_ring
    ]
    on_device = {GEMM: (end - 1 - ticks) * TICK_NS, NCCL: ticks * TICK_NS} if device >= 0 else {}
    kernels = [
        struct.pack("<6Q", calls, ns, 1, ns, 0, 0)
        + struct.pack("<3I2H2i2I2q16x", name, 0, MPI, 2, 0, device, -1, 0, 0, 1, end * TICK_NS)
        for name, ns in on_device.items()
    ]
    records = [
        *(record(1, struct.pack("<2I", n, len(text)) + text) for n, text in names.items()),
        record(2, struct.pack("<iI3Q2I2i", *thread), 1),
        *(record(3, row, 1) for row in (total, *others, *kernels)),
        record(7, struct.pack("<2I2iI", 1, 1, 0, 1, ranks)),
        record(8, struct.pack("<Q6IQ", 1, 1, MPI, WORLD, 1, 0, 0, calls), room=40 + 8 * 32),
        record(10, struct.pack("<3Q3IiI", calls, size, ticks, MPI, 8, 1, -1, 0), 1),
        *([course(rank, phases, start_ns, device)] if version > 1 else []),
        *(ring_chunks(rank, ranks, phases[:traced]) if is_ring else chunks(rank, phases, traced)),
        *more,
    ]
    flags = CYCLE_CLOCK | RUNTIME_RANK | (TRACE if traced else 0)
    flags |= (EXITED | FINALIZED if has_ended else 0) | (version > 1 > traced) * GAPS
    lost = 2 * sum(phase.calls for phase in phases[traced:]) if traced else 0
    length = 1344 + sum(map(len, records))
    header = b"\x89RSREC\r\n" + struct.pack("<4IQ", version, 1, 1344, flags, length)
    header += struct.pack("<6iQq", pid or rank + 1, 1, rank, ranks, 0, 0, end, 0)
    header += struct.pack("<72s64s2Q112x", b"node%d" % (rank // ranks_a_host), b"job", 0, lost)
    elapsed = (end - 1) * TICK_NS
    header += struct.pack("<Q6q", 2, 1, 1, start_ns, end, 1 + elapsed, start_ns + elapsed)
    return header.ljust(1344, b"\0") + b"".join(records)


def write(folder: Path, ranks: int, make: Callable[[int], bytes]) -> Path:
    folder.mkdir(exist_ok=True)
    for rank in range(ranks):
        (folder / f"node{rank // 8}.{rank + 1}.rsrec").write_bytes(make(rank))
    return folder
