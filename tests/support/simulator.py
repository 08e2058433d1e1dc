"""Simulates a training job with tensor, pipeline and data groups, and writes Kineto traces of it.

Each rank runs 1F1B. Tensor all-reduces and receives block; sends and the gradient all-reduces run
beside the computation. Times are microseconds.
"""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, field

FIRST_US = 1_000_000
COMPUTE, TENSOR, DATA, RECEIVE, SEND = 7, 20, 24, 28, 32


@dataclass
class Job:
    tp: int = 1
    pp: int = 1
    dp: int = 4
    steps: int = 20
    microbatches: int = 2
    layers: int = 2
    layer_us: float = 2000
    transfer_us: float = 200
    seed: int = 0

    noise: float = 0  # of a rank's speed in a step, and again of each kernel
    jitter_us: float = 0  # on the recorded ends of communication
    offset_us: float = 0  # the largest of a clock
    drift: float = 0
    ranks_a_host: int = 0  # with none, no host is named and each rank has a clock of its own

    slow: dict = field(default_factory=dict)  # rank: factor
    extra_kernels: dict = field(default_factory=dict)  # rank: in each pass
    slow_link: dict = field(default_factory=dict)  # rank: factor of its groups' transfers
    stall: object = None  # (rank, step) -> None, or (annotation or None, microseconds)

    sized: bool = True  # kernels have grids, which show that their work is the same
    numbered: bool = True
    described: bool = True
    marks_steps: bool = True
    begins_us: dict = field(default_factory=dict)  # rank: what its capture leaves out

    @property
    def size(self):
        return self.tp * self.pp * self.dp

    def stage(self, rank):
        return rank // (self.tp * self.dp)

    def members(self, rank, stride, size):
        first = rank - rank // stride % size * stride
        return tuple(range(first, first + size * stride, stride))


class Run:
    def __init__(self, job):
        self.job, self.random = job, random.Random(job.seed)
        self.events = [[] for _ in range(job.size)]  # (start, end, JSON without the times)
        self.arrivals, self.posted = defaultdict(dict), {}
        self.calls, self.sent_until = defaultdict(int), defaultdict(float)
        self.end_us = 0
        clocks = {}
        self.clocks = [
            clocks.setdefault(
                rank // (job.ranks_a_host or 1),
                (
                    self.random.uniform(-1, 1) * job.offset_us,
                    self.random.uniform(-1, 1) * job.drift,
                ),
            )
            for rank in range(job.size)
        ]
        ranks = [self.program(rank) for rank in range(job.size)]
        while ranks:
            ranks = [rank for rank in ranks if next(rank, False)]

    @property
    def step_us(self):
        return (self.end_us - FIRST_US) / self.job.steps

    def reading(self, rank, time):
        offset, drift = self.clocks[rank]
        return time + offset + (time - FIRST_US) * drift

    def kernel(self, rank, name, start, end, stream=COMPUTE, args=""):
        args += ',"grid":[1024,1,1]' if self.job.sized else ""
        text = f'"cat":"kernel","name":"{name}","pid":0,"tid":{stream},'
        self.events[rank].append(
            (start, end, f'{text}"args":{{"device":0,"stream":{stream}{args}}}')
        )

    def annotate(self, rank, name, start, end):
        text = f'"cat":"user_annotation","name":"{name}","pid":500,"tid":500'
        self.events[rank].append((start, end, text))

    def comm(self, rank, op, kind, members, start, end, stream, more=""):
        description = kind if self.job.described else "undefined"
        args = (
            f',"Collective name":"{op}","In msg nelems":{1000 * len(kind)},"dtype":"Float",'
            f'"Group size":{len(members)},"Process Group Name":"{len(kind)}0{members[0]}",'
            f'"Process Group Description":"{description}","Process Group Ranks":"{list(members)}"'
        )
        end = max(end + self.random.gauss(0, self.job.jitter_us), start)
        name = "ncclDevKernel_AllReduce" if op == "allreduce" else "ncclDevKernel_SendRecv"
        self.kernel(rank, name, start, end, stream, args + more)

    def transfer_us(self, members):
        return self.job.transfer_us * max(self.job.slow_link.get(rank, 1) for rank in members)

    def all_reduce(self, rank, kind, members, start, stream):
        self.calls[rank, members] += 1
        number = self.calls[rank, members]
        arrivals = self.arrivals[members, number]
        arrivals[rank] = start
        while len(arrivals) < len(members):
            yield True
        end = max(arrivals.values()) + self.transfer_us(members)
        sequence = f',"Seq":{number}' if self.job.numbered else ""
        self.comm(rank, "allreduce", kind, members, start, end, stream, sequence)
        return end

    def receive(self, rank, source, key, start):
        job = self.job
        while (source, rank, key) not in self.posted:
            yield True
        sent = max(self.posted.pop((source, rank, key)), self.sent_until[source, rank])
        self.sent_until[source, rank] = end = max(sent, start) + self.transfer_us((source, rank))
        group = "PIPELINE_MODEL_PARALLEL_GROUP", job.members(rank, job.tp * job.dp, job.pp)
        self.comm(rank, "recv", *group, start, end, RECEIVE, f',"Src Rank":{source}')
        stream = SEND + (rank > source)
        self.comm(source, "send", *group, sent, end, stream, f',"Dst Rank":{rank}')
        return end

    def run_pass(self, rank, name, speed, now, gradients):
        job = self.job
        for _ in range(job.layers):
            for _ in range(1 + job.extra_kernels.get(rank, 0)):
                length = job.layer_us * (2 if name == "backward" else 1) * speed
                length *= self.random.gauss(1, job.noise)
                self.kernel(rank, f"gemm_{name}", now, now := now + length)
            if job.tp > 1:
                members = job.members(rank, 1, job.tp)
                now = yield from self.all_reduce(
                    rank, "TENSOR_MODEL_PARALLEL_GROUP", members, now, TENSOR
                )
            gradients.append(now)
        return now

    def run_step(self, rank, step, now):
        job, stride = self.job, self.job.tp * self.job.dp
        speed = job.slow.get(rank, 1) * self.random.gauss(1, job.noise)
        ahead = min(job.pp - job.stage(rank), job.microbatches)
        order = [("forward", m) for m in range(ahead)]
        for m in range(job.microbatches):
            order += [("backward", m)] + [("forward", m + ahead)] * (m + ahead < job.microbatches)
        for name, microbatch in order:
            towards, gradients = stride if name == "forward" else -stride, []
            if 0 <= rank - towards < job.size:
                now = yield from self.receive(rank, rank - towards, (step, microbatch), now)
            now = yield from self.run_pass(rank, name, speed, now, gradients)
            if 0 <= rank + towards < job.size:
                self.posted[rank, rank + towards, (step, microbatch)] = now
        reduced = 0
        for ready in gradients * (job.dp > 1):
            members = job.members(rank, job.tp, job.dp)
            reduced = yield from self.all_reduce(
                rank, "DATA_PARALLEL_GROUP", members, max(ready, reduced), DATA
            )
        now = max(now, reduced)
        self.kernel(rank, "adam", now, now := now + job.layer_us / 2 * speed)
        return now

    def program(self, rank):
        now = FIRST_US
        for step in range(self.job.steps):
            begun = now
            if stall := self.job.stall and self.job.stall(rank, step):
                now += stall[1]
                if stall[0]:
                    self.annotate(rank, stall[0], begun, now)
            now = yield from self.run_step(rank, step, now)
            if self.job.marks_steps:
                self.annotate(rank, f"ProfilerStep#{step}", begun, now)
        self.end_us = max(self.end_us, now)

    def write(self, folder, ranks=None):
        job = self.job
        folder.mkdir(parents=True, exist_ok=True)
        for rank in ranks or range(job.size):
            lines = []
            for start, end, text in self.events[rank]:
                if start >= FIRST_US + job.begins_us.get(rank, 0):
                    start, end = self.reading(rank, start), self.reading(rank, end)
                    lines.append(f'{{"ph":"X","ts":{start:.3f},"dur":{end - start:.3f},{text}}}')
            head = {"distributedInfo": {"rank": rank, "world_size": job.size}}
            if job.ranks_a_host:
                head["host_name"] = f"node{rank // job.ranks_a_host}.cluster"
            events = ",\n".join(lines)
            (folder / f"{rank}.json").write_text(
                f'{json.dumps(head)[:-1]},"traceEvents":[\n{events}]}}'
            )
        return folder


def simulate(folder, **options):
    return Run(Job(**options)).write(folder)
