"""What one rank's host does, call by call, as PyTorch drives CUDA and NCCL.

A program is written down in the host's own time, without waiting; the engine adds that.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from .engine import Device, Host, Stream, Transfer, Work
from .setup import RANKS_PER_HOST, Effect, Setup

QUEUE_DEPTH = 1024
NOISE_SIZE = 1 << 15
MAIN_THREAD, BACKWARD_THREAD = 0, 37
COMPUTE_STREAM, COPY_STREAM = 7, 13

# The host's own time, and how many calls it has made by then.
Moment = tuple[float, int]
Dims = Sequence[Sequence[float]]


class Range(NamedTuple):
    category: str
    name: str
    thread: int  # for a `cuda_sync` record, its stream
    start: Moment
    end: Moment
    arguments: str


class Event(NamedTuple):
    work: tuple[Work, ...]
    stream: int
    correlation: int


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    description: str
    kind: str
    ranks: range


class Operation(NamedTuple):
    operator: str
    annotation: str
    collective: str
    kernel: str
    passes: int  # how often the data goes round the ring


ALL_REDUCE = Operation("allreduce_", "all_reduce", "allreduce", "AllReduce_Sum_bf16_RING_LL", 2)
ALL_GATHER = Operation(
    "_allgather_base_", "_all_gather_base", "_allgather_base", "AllGather_RING_LL", 1
)
REDUCE_SCATTER = Operation(
    "_reduce_scatter_base_",
    "_reduce_scatter_base",
    "_reduce_scatter_base",
    "ReduceScatter_Sum_bf16_RING_LL",
    1,
)
ALL_TO_ALL = Operation("alltoall_base_", "all_to_all", "all_to_allv", "SendRecv", 1)
SEND = Operation("send", "send", "send", "SendRecv", 2)
RECEIVE = Operation("recv_", "recv", "recv", "SendRecv", 2)


@cache
def noise_table(spread: float, tail: float) -> list[float]:
    """Factors near 1, of which one in 300 has a Pareto tail of scale `tail`."""
    draw = random.Random(1)
    return [
        draw.lognormvariate(0, spread) + (draw.random() < 1 / 300) * tail * draw.paretovariate(2.5)
        for _ in range(NOISE_SIZE)
    ]


@cache
def time_scale(faster: tuple[tuple[str, float], ...], subject: str) -> float:
    scale = 1.0
    for selector, factor in faster:
        if fnmatchcase(subject, selector):
            scale /= factor
    return scale


def shortened(values: Sequence[int]) -> str:
    """A list as PyTorch writes it into a collective's arguments."""
    shown = [*values[:29], "...", values[-1]] if len(values) > 30 else values
    return f"[{', '.join(map(str, shown))}]"


class Program:
    def __init__(
        self, setup: Setup, rank: int, transfers: dict[object, Transfer], traced: bool
    ) -> None:
        self.setup, self.rank, self.transfers, self.traced = setup, rank, transfers, traced
        self.host = Host()
        self.device = Device(setup.interference)
        self.streams: dict[object, Stream] = {}
        self.compute = self.streams["compute"] = Stream(self.device, COMPUTE_STREAM, True)
        self.copies = self.streams["copies"] = Stream(self.device, COPY_STREAM, False)
        self.awaited: dict[Stream, tuple[Work, ...]] = {}  # by the stream's next work
        self.groups: list[Group] = []
        self.issued: dict[object, int] = {}
        self.work: list[Work] = []
        self.ranges: list[Range] = []
        self.marks: dict[int, tuple[Moment, Moment, int]] = {}  # start, end, work queued by then
        self.now = 0.0
        self.step = 0
        self.thread = MAIN_THREAD
        self.correlation = self.external_id = 0
        self.kernel_noise = noise_table(setup.noise, 15 * setup.noise)
        self.host_noise = noise_table(6 * setup.noise, 100 * setup.noise)
        self.cursor = 0
        self.host_scale = self.device_scale = self.scope_scale = 1.0
        # No two devices are quite alike.
        self.own_scale = 1 + random.Random(f"{setup.seed} {rank}").gauss(0, setup.noise / 8)

    def scale(self, subject: str) -> float:
        faster = self.setup.changes.faster
        return time_scale(faster, subject) if faster else 1.0

    def factor(self, effect: Effect) -> float:
        factor = 1.0
        for fault in self.setup.faults:
            if fault.effect == effect:
                factor *= fault.amounts.get((self.rank, self.step), 1.0)
        return factor

    def seed_noise(self, *place: int) -> None:
        """Ties noise to a place in the job, so that a rerun meets it whatever else has changed."""
        self.cursor = hash((self.setup.seed, self.rank, 100 + self.step, *place)) % NOISE_SIZE

    # The host

    def moment(self) -> Moment:
        return self.now, len(self.host.calls)

    def spend(self, ns: float) -> None:
        self.now += ns * self.host_scale * self.scope_scale

    def dispatch_ns(self) -> float:
        self.cursor = (self.cursor + 1) % NOISE_SIZE
        return self.setup.dispatch_ns * self.host_noise[self.cursor] * self.setup.changes.launches

    def note(self, category: str, name: str, start: Moment, arguments: str = "") -> None:
        if self.traced:
            self.ranges.append(Range(category, name, self.thread, start, self.moment(), arguments))

    @contextmanager
    def inside(
        self, name: str, category: str = "user_annotation", arguments: str = ""
    ) -> Iterator[None]:
        outer_scale, outer_id, start = self.scope_scale, self.external_id, self.moment()
        self.scope_scale *= self.scale(("op:" if category == "cpu_op" else "range:") + name)
        own_id = self.external_id = self.next_correlation()
        self.spend(700)
        yield
        self.spend(500)
        self.note(category, name, start, f'"External id": {own_id}{arguments}')
        self.scope_scale, self.external_id = outer_scale, outer_id
        self.spend(200)

    @contextmanager
    def marked_step(self, step: int) -> Iterator[None]:
        self.step = step
        self.seed_noise()
        own = self.scale(f"rank:{self.rank}")
        self.host_scale = self.factor("host") * self.scale("host") * own
        self.device_scale = self.factor("device") * self.own_scale * own
        start = self.moment()
        with self.inside(f"ProfilerStep#{step + 10}"):
            yield
        self.marks[step] = start, self.moment(), len(self.work)

    def stall(self, place: str) -> None:
        for fault in self.setup.faults:
            ns = fault.amounts.get((self.rank, self.step))
            if ns and fault.effect == "stall" and fault.place == place:
                self.stall_inside(fault.ranges, ns)

    def stall_inside(self, ranges: Sequence[tuple[str, str]], ns: float) -> None:
        if ranges:
            with self.inside(ranges[0][1], ranges[0][0]):
                self.stall_inside(ranges[1:], ns)
        else:
            self.spend(ns)

    # CUDA

    def next_correlation(self) -> int:
        self.correlation += 1
        return self.correlation

    def ids(self) -> str:
        return f'"External id": {self.external_id}, "correlation": {self.correlation}'

    def call(
        self, name: str, ns: float, awaited: Sequence[Work] = (), queued: Sequence[Work] = ()
    ) -> Moment:
        start = self.moment()
        self.correlation += 1
        self.spend(ns * 0.8)
        if awaited or queued:
            self.host.calls.append((self.now, awaited, queued))
        self.spend(ns * 0.2)
        if self.traced:
            self.note("cuda_runtime", name, start, self.ids())
        return start

    def stream(self, key: object) -> Stream:
        if key not in self.streams:
            self.streams[key] = Stream(self.device, 12 + 4 * len(self.streams), False)
        return self.streams[key]

    def enqueue(self, stream: Stream, ns: float, transfer: Transfer | None = None) -> Work:
        work = Work(stream, max(ns, 1.0), self.awaited.pop(stream, ()), transfer)
        stream.queue.append(work)
        self.work.append(work)
        return work

    def launch(self, name: str, queued: Sequence[Work], ns: float = 6000) -> None:
        oldest = len(self.work) - len(queued) - QUEUE_DEPTH
        awaited = self.work[oldest : oldest + 1] if oldest >= 0 else ()
        self.call(name, ns * self.setup.changes.launches, awaited, queued)
        if self.traced:
            for work in queued:
                category, kernel, arguments = work.label
                work.label = category, kernel, f"{self.ids()}, {arguments}"

    def kernel(self, name: str, grid: tuple[float, float], ns: float) -> Work:
        self.cursor = (self.cursor + 1) % NOISE_SIZE
        scale = self.device_scale * self.scope_scale * self.scale("kernel:" + name)
        work = self.enqueue(self.compute, ns * scale * self.kernel_noise[self.cursor])
        if self.traced:
            blocks = f"{-int(-grid[0] // 1)}, {-int(-grid[1] // 1)}, 1"
            work.label = "kernel", name, f'"grid": [{blocks}], "block": [256, 1, 1]'
        return work

    def shapes(self, dims: Dims) -> str:
        if not (self.traced and self.setup.capture.shapes):
            return ""
        types = ", ".join(['"c10::BFloat16"'] * len(dims))
        sizes = [[round(size) for size in tensor] for tensor in dims]
        return f', "Input type": [{types}], "Input Dims": {sizes}'

    def operator(
        self, name: str, dims: Dims, kernel: str, grid: tuple[float, float], ns: float
    ) -> None:
        dispatch = self.dispatch_ns()
        self.spend(dispatch * 0.4)
        with self.inside(name, "cpu_op", self.shapes(dims)):
            self.spend(dispatch * 0.5)
            self.launch("cudaLaunchKernel", [self.kernel(kernel, grid, ns)])
            self.spend(dispatch * 0.1)

    def copy(self, stream: Stream, direction: str, size_bytes: int) -> None:
        gbps = 12 if "Pageable" in direction else 45
        scale = self.scale("copies") * self.scale(f"rank:{self.rank}") * self.scope_scale
        work = self.enqueue(stream, (2000 + size_bytes / gbps) * scale)
        work.label = "gpu_memcpy", f"Memcpy {direction}", f'"bytes": {size_bytes}'
        self.launch("cudaMemcpyAsync", [work], 9000)

    def sync_record(self, kind: str, stream: int, start: Moment, event: Event | None) -> None:
        if not (self.traced and self.setup.capture.sync_records):
            return
        arguments = f'{self.ids()}, "cuda_sync_kind": "{kind}", "stream": {stream % 2**32}'
        if event:
            arguments += (
                f', "wait_on_stream": {event.stream}, "wait_on_cuda_event_id": {event.correlation}'
                f', "wait_on_cuda_event_record_corr_id": {event.correlation}'
            )
        self.ranges.append(Range("cuda_sync", kind, stream, start, self.moment(), arguments))

    def tail(self, stream: Stream) -> tuple[Work, ...]:
        return (*stream.queue[-1:], *self.awaited.get(stream, ()))

    def record(self, stream: Stream) -> Event:
        self.call("cudaEventRecord", 1500 * self.setup.changes.launches)
        return Event(self.tail(stream), stream.number, self.correlation)

    def wait(self, stream: Stream, event: Event) -> None:
        self.awaited[stream] = self.awaited.get(stream, ()) + event.work
        start = self.call("cudaStreamWaitEvent", 1500 * self.setup.changes.launches)
        self.sync_record("Stream Wait Event", stream.number, start, event)

    def sync_stream(self) -> None:
        if self.setup.changes.syncs:
            start = self.call("cudaStreamSynchronize", 4000, self.tail(self.compute))
            self.sync_record("Stream Sync", COMPUTE_STREAM, start, None)

    def sync_event(self, event: Event) -> None:
        if self.setup.changes.syncs:
            start = self.call("cudaEventSynchronize", 4000, event.work)
            self.sync_record("Event Sync", -1, start, event)

    def sync_device(self) -> None:
        last = [work for stream in self.streams.values() for work in stream.queue[-1:]]
        self.sync_record("Context Sync", -1, self.call("cudaDeviceSynchronize", 9000, last), None)

    # NCCL

    def transfer(
        self, stream: Stream, group: Group, operation: Operation, elements: float, peer: int | None
    ) -> Work:
        """This rank's kernel of the group's next collective, or of its next message with `peer`."""
        members: Sequence[int] = group.ranks
        channel: object = group.name
        if peer is not None:
            channel = members = (self.rank, peer) if operation is SEND else (peer, self.rank)
        number = self.issued[channel] = self.issued.get(channel, 0) + 1
        transfer = self.transfers.setdefault((channel, number), Transfer(len(members)))
        one_host = members[0] // RANKS_PER_HOST == members[-1] // RANKS_PER_HOST
        gbps = self.setup.fabric_gbps if one_host else self.setup.network_gbps
        gbps /= self.factor("link") * (self.factor("fabric") if one_host else 1)
        sent_bytes = 2 * elements * operation.passes * (1 - 1 / len(members))
        ns = (8000 if one_host else 20000) + 300 * len(members) + sent_bytes / gbps
        ns *= self.scale("network") * self.scale("group:" + group.kind)
        ns *= self.kernel_noise[hash((self.setup.seed, members[0], number)) % NOISE_SIZE]
        work = self.enqueue(stream, ns, transfer)
        name = f"ncclDevKernel_{operation.kernel}(ncclDevKernelArgsStorage<4096ul>)"
        work.label = "kernel", name, '"grid": [16, 1, 1], "block": [544, 1, 1]'
        return work

    def communicate(
        self,
        group: Group,
        operation: Operation,
        elements: tuple[float, float],
        after: Event | None = None,
        peer: int | None = None,
        splits: tuple[Sequence[int], Sequence[int]] = ((), ()),
    ) -> Event:
        """Queues it on a stream of its own, behind `after` or else behind all computation."""
        stream = self.stream((group.name, operation, peer))
        dispatch = self.dispatch_ns()
        self.spend(dispatch * 0.5)
        facts = self.call_facts(group, operation, elements, peer, splits) if self.traced else ""
        annotation = f"nccl:{operation.annotation}"
        if peer is not None:
            arrow = "->" if operation is SEND else "<-"
            annotation += f" {group.ranks.index(self.rank)}{arrow}{group.ranks.index(peer)}"
        with (
            self.inside(f"c10d::{operation.operator}", "cpu_op"),
            self.inside("record_param_comms", "cpu_op", facts),
        ):
            self.spend(dispatch * 0.5)
            self.wait(stream, after or self.record(self.compute))
            with self.inside(annotation, arguments=self.shapes([elements[:1]])):
                work = self.transfer(stream, group, operation, max(elements), peer)
                work.label = *work.label[:2], work.label[2] + facts
                self.launch("cudaLaunchKernelExC", [work], 9000)
            return self.record(stream)

    def call_facts(
        self,
        group: Group,
        operation: Operation,
        elements: tuple[float, float],
        peer: int | None,
        splits: tuple[Sequence[int], Sequence[int]],
    ) -> str:
        facts = (
            f', "Collective name": "{operation.collective}", "dtype": "BFloat16"'
            f', "In msg nelems": {round(elements[0])}, "Out msg nelems": {round(elements[1])}'
            f', "In split size": "{shortened(splits[0])}"'
            f', "Out split size": "{shortened(splits[1])}", "Group size": {len(group.ranks)}'
            f', "Process Group Name": "{group.name}"'
            f', "Process Group Description": "{group.description}"'
            f', "Process Group Ranks": "{shortened(group.ranks)}"'
        )
        if peer is not None:
            return f'{facts}, "{"Dst" if operation is SEND else "Src"} Rank": {peer}'
        if self.setup.capture.sequence_numbers:
            return f'{facts}, "Seq": {4000 + self.issued.get(group.name, 0)}'
        return facts
