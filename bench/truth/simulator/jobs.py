"""One step of each kind of job, as a rank's host issues it."""

import random
from statistics import fmean

from . import model
from .model import Batch, Gradients
from .program import (
    ALL_GATHER,
    ALL_REDUCE,
    ALL_TO_ALL,
    RECEIVE,
    REDUCE_SCATTER,
    SEND,
    Event,
    Group,
    Program,
)
from .setup import Effect, Fault, Setup

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


class Workload:
    """Who has how much to do. Sharing a fault's work evenly keeps each step's sum of it."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.even_batches: dict[int, Batch] = {}
        self.routes: dict[tuple[int, int, int], list[list[int]]] = {}

    def fault(self, effect: Effect) -> Fault | None:
        return next((fault for fault in self.setup.faults if fault.effect == effect), None)

    def uneven_batch(self, fault: Fault, replica: int, step: int, microbatch: int) -> Batch:
        setup = self.setup
        factor = fault.amounts.get((replica * setup.tensor, step), 1.0)
        if fault.ripple:
            draw = random.Random(f"{setup.seed} {replica} {step} {microbatch}")
            factor *= draw.lognormvariate(0, fault.ripple)
        if setup.long_sequences:
            sequence = round(model.SEQUENCE * factor / 8) * 8
            return Batch(setup.tokens // model.SEQUENCE * sequence, sequence)
        return Batch(round(setup.tokens * factor / 256) * 256, 256)

    def batch(self, rank: int, step: int, microbatch: int) -> Batch:
        setup, fault = self.setup, self.fault("tokens")
        if not fault:
            return Batch(setup.tokens, model.SEQUENCE if setup.long_sequences else 256)
        if not fault.shared_evenly:
            return self.uneven_batch(fault, setup.replica_of(rank), step, microbatch)
        if step not in self.even_batches:
            batches = [
                self.uneven_batch(fault, replica, step, index)
                for replica in range(setup.replicas)
                for index in range(setup.microbatches)
            ]
            tokens = fmean(batch.tokens for batch in batches)
            attention = fmean(batch.tokens * batch.sequence for batch in batches)
            self.even_batches[step] = Batch(tokens, attention / tokens)
        return self.even_batches[step]

    def vocabulary(self, rank: int, step: int) -> float:
        """Columns of the output layer on this rank; a layer's matrices have 12 for each hidden."""
        setup, fault = self.setup, self.fault("stage")
        if not fault:
            return 0
        extra = fault.amounts.get((rank, step), 1.0) - 1
        if fault.shared_evenly:
            extra = (max(fault.amounts.values()) - 1) / setup.stages
        return extra * 12 * setup.layers * setup.hidden / setup.tensor

    def routing(self, group: Group, step: int, layer: int) -> list[list[int]]:
        """Tokens from each member of an expert group to each."""
        key = group.ranks[0], step, layer
        if key not in self.routes:
            fault = self.fault("expert")
            hot = fault.amounts if fault and not fault.shared_evenly else {}
            draw = random.Random(f"{self.setup.seed} {key}")
            self.routes[key] = []
            for source in group.ranks:
                liking = [
                    hot.get((target, step), 1.0) * draw.gauss(1, self.setup.noise)
                    for target in group.ranks
                ]
                unit = 2 * self.batch(source, step, 0).tokens / sum(liking)
                self.routes[key].append([round(unit * share) for share in liking])
        return self.routes[key]


class Training:
    """Data parallelism as DDP does it, with Megatron's tensor parallelism if `tensor` is over 1."""

    def __init__(self, program: Program, workload: Workload) -> None:
        self.program, self.workload, self.setup = program, workload, program.setup
        setup = self.setup
        self.unfinished: list[Event] = []
        self.world = self.data = Group("0", "default_pg", "world", range(setup.ranks))
        program.groups.append(self.world)
        if setup.tensor > 1:
            self.tensor = self.group("TENSOR_MODEL_PARALLEL_GROUP", "tensor", 1, setup.tensor)
        if setup.replicas < setup.ranks and setup.replicas > 1:
            self.data = self.group("DATA_PARALLEL_GROUP", "data", setup.tensor, setup.replicas)

    def group(self, description: str, kind: str, stride: int, size: int) -> Group:
        rank = self.program.rank
        first = rank - rank // stride % size * stride
        name = str(len(self.program.groups) * self.setup.ranks + first)
        group = Group(name, description, kind, range(first, first + stride * size, stride))
        self.program.groups.append(group)
        return group

    def batch(self, microbatch: int = 0) -> Batch:
        return self.workload.batch(self.program.rank, self.program.step, microbatch)

    def need(self, event: Event) -> None:
        """The next kernel uses a collective's result, unless all communication is overlapped."""
        if self.setup.changes.overlap:
            self.unfinished.append(event)
        else:
            self.program.wait(self.program.compute, event)

    def reduce_tensor(self, batch: Batch) -> None:
        if self.setup.tensor > 1:
            elements = batch.tokens * self.setup.hidden
            self.need(self.program.communicate(self.tensor, ALL_REDUCE, (elements, elements)))

    def reduce_gradients(self, parameters: float) -> None:
        if self.setup.replicas > 1:
            sizes = parameters, parameters
            self.unfinished.append(self.program.communicate(self.data, ALL_REDUCE, sizes))

    def layer_forward(self, layer: int, batch: Batch) -> None:
        model.attention_forward(self.program, batch)
        self.reduce_tensor(batch)
        model.mlp_forward(self.program, batch.tokens)
        self.reduce_tensor(batch)

    def layer_backward(self, layer: int, batch: Batch, wanted: Gradients) -> None:
        model.mlp_backward(self.program, batch.tokens, wanted)
        if wanted.inputs:
            self.reduce_tensor(batch)
        model.attention_backward(self.program, batch, wanted)
        if wanted.inputs:
            self.reduce_tensor(batch)

    def passes(self) -> None:
        program, layers, batch = self.program, range(self.setup.layers), self.batch()
        with program.inside("DistributedDataParallel.forward"):
            for layer in layers:
                self.layer_forward(layer, batch)
        program.stall("middle")
        with model.autograd(program):
            for layer in reversed(layers):
                self.layer_backward(layer, batch, Gradients())
                with model.node(program, "torch::autograd::AccumulateGrad"):
                    self.reduce_gradients(model.layer_parameters(program))

    def load(self) -> None:
        program, size_bytes = self.program, 512 * self.setup.tokens
        with program.inside(LOADER):
            program.spend(self.setup.loader_ns)
            program.stall("loader")
        with program.inside("aten::to", "cpu_op"), program.inside("aten::copy_", "cpu_op"):
            if self.setup.pinned:
                program.copy(program.copies, "HtoD (Pinned -> Device)", size_bytes)
                program.wait(program.compute, program.record(program.copies))
            else:
                program.copy(program.compute, "HtoD (Pageable -> Device)", size_bytes)
                program.sync_stream()

    def read_back(self) -> None:
        program = self.program
        with (
            program.inside("aten::item", "cpu_op"),
            program.inside("aten::_local_scalar_dense", "cpu_op"),
        ):
            program.copy(program.compute, "DtoH (Device -> Pinned)", 4)
            program.sync_stream()

    def own_parameters(self) -> float:
        return self.setup.layers * model.layer_parameters(self.program)

    def step(self) -> None:
        program = self.program
        program.stall("start")
        self.load()
        self.passes()
        for event in self.unfinished:
            program.wait(program.compute, event)
        self.unfinished.clear()
        program.seed_noise(1)
        model.optimize(program, self.own_parameters())
        if self.setup.reads_loss:
            self.read_back()
        program.stall("end")


class Sharded(Training):
    """FSDP, which gathers a layer's weights while the one before computes; hybrid if it can be."""

    def __init__(self, program: Program, workload: Workload) -> None:
        super().__init__(program, workload)
        shard, copies = self.setup.shard, self.setup.ranks // self.setup.shard
        self.shards = self.world
        if copies > 1:
            self.shards = self.group("mesh_dp_shard", "data", 1, shard)
            self.data = self.group("mesh_dp_replicate", "data", shard, copies)

    def own_parameters(self) -> float:
        return super().own_parameters() / self.setup.shard

    def gather(self) -> Event:
        """Queued behind the computation so far, which frees the buffer that it fills."""
        program, whole = self.program, model.layer_parameters(self.program)
        with program.inside("FSDP::all_gather"):
            return program.communicate(self.shards, ALL_GATHER, (whole / self.setup.shard, whole))

    def scatter(self) -> None:
        program, whole = self.program, model.layer_parameters(self.program)
        part = whole / self.setup.shard
        with program.inside("FSDP::post_backward_reduce"):
            done = program.communicate(self.shards, REDUCE_SCATTER, (whole, part))
            if self.shards is not self.world:
                done = program.communicate(self.data, ALL_REDUCE, (part, part), after=done)
        self.unfinished.append(done)

    def passes(self) -> None:
        program, layers, batch = self.program, self.setup.layers, self.batch()
        freed: list[Event] = []
        gathered = self.gather()
        for turn in range(2 * layers):
            if turn == layers:
                program.stall("middle")
            if self.setup.limits_gathers and len(freed) >= 2:
                program.sync_event(freed[-2])
            if turn < layers:
                self.need(gathered)
                gathered = self.gather()
                self.layer_forward(turn, batch)
            else:
                with model.autograd(program):
                    self.need(gathered)
                    if turn + 1 < 2 * layers:
                        gathered = self.gather()
                    self.layer_backward(2 * layers - 1 - turn, batch, Gradients())
                    self.scatter()
            freed.append(program.record(program.compute))


class Experts(Training):
    """Each layer sends every token to two experts, and the host reads the counts to do so."""

    def __init__(self, program: Program, workload: Workload) -> None:
        super().__init__(program, workload)
        self.experts = self.group("EXPERT_MODEL_PARALLEL_GROUP", "expert", 1, self.setup.shard)

    def exchange(self, layer: int, outwards: bool) -> int:
        """Returns how many tokens this rank's expert has."""
        routing = self.workload.routing(self.experts, self.program.step, layer)
        place = self.experts.ranks.index(self.program.rank)
        sent, received = routing[place], [row[place] for row in routing]
        splits = (sent, received) if outwards else (received, sent)
        elements = sum(splits[0]) * self.setup.hidden, sum(splits[1]) * self.setup.hidden
        self.need(self.program.communicate(self.experts, ALL_TO_ALL, elements, splits=splits))
        return sum(received)

    def layer_forward(self, layer: int, batch: Batch) -> None:
        model.attention_forward(self.program, batch)
        self.read_back()
        tokens = self.exchange(layer, outwards=True)
        with self.program.inside("experts"):
            model.mlp_forward(self.program, tokens)
        self.exchange(layer, outwards=False)

    def layer_backward(self, layer: int, batch: Batch, wanted: Gradients) -> None:
        model.mlp_backward(self.program, self.exchange(layer, outwards=True), wanted)
        self.exchange(layer, outwards=False)
        model.attention_backward(self.program, batch, wanted)


def schedule(name: str, stage: int, stages: int, microbatches: int) -> list[tuple[str, int]]:
    """A stage's passes. `zero-bubble` is ZB-H1: 1F1B in which stage s puts off s passes W."""
    ahead = microbatches if name == "gpipe" else min(stages - 1 - stage, microbatches)
    order = [("F", index) for index in range(ahead)]
    for index in range(microbatches):
        if index + ahead < microbatches:
            order.append(("F", index + ahead))
        order.append(("I" if name == "zero-bubble" else "B", index))
        if name == "zero-bubble" and index >= stage:
            order.append(("W", index - stage))
    if name == "zero-bubble":
        order += [("W", index) for index in range(max(microbatches - stage, 0), microbatches)]
    return order


class Pipeline(Training):
    def __init__(self, program: Program, workload: Workload) -> None:
        super().__init__(program, workload)
        self.stage, stride = (
            self.setup.stage_of(program.rank),
            self.setup.ranks // self.setup.stages,
        )
        self.chain = self.group(
            "PIPELINE_MODEL_PARALLEL_GROUP", "pipeline", stride, self.setup.stages
        )

    def message(self, sends: bool, stage: int, batch: Batch) -> None:
        if not 0 <= stage < self.setup.stages:
            return
        program, elements = self.program, batch.tokens * self.setup.hidden / self.setup.tensor
        operation, peer = SEND if sends else RECEIVE, self.chain.ranks[stage]
        done = program.communicate(self.chain, operation, (elements, elements), peer=peer)
        if sends:
            self.unfinished.append(done)
        else:
            program.wait(program.compute, done)

    def compute(self, action: str, batch: Batch) -> None:
        program, layers, hidden = self.program, range(self.setup.layers), self.setup.hidden
        vocabulary = self.workload.vocabulary(program.rank, program.step)
        if action == "F":
            for layer in layers:
                self.layer_forward(layer, batch)
            if vocabulary:
                model.matmul(program, batch.tokens, hidden, vocabulary, "tn")
            return
        wanted = Gradients(inputs=action != "W", weights=action != "I")
        with model.autograd(program):
            if vocabulary:
                model.linear_backward(program, batch.tokens, hidden, vocabulary, wanted)
            for layer in reversed(layers):
                self.layer_backward(layer, batch, wanted)

    def passes(self) -> None:
        program, setup, names = self.program, self.setup, self.setup.capture.pass_names
        order = schedule(setup.schedule, self.stage, setup.stages, setup.microbatches)
        for action, microbatch in order:
            program.seed_noise(ord(action), microbatch)
            batch = self.batch(microbatch)
            onwards = 1 if action == "F" else -1
            if action != "W":
                self.message(False, self.stage - onwards, batch)
            if names == "none":
                self.compute(action, batch)
            else:
                word = f"{'Forward' if action == 'F' else 'Backward'} {microbatch}"
                code = f"PP:{self.stage}{action}{microbatch}"
                with program.inside(word if names == "words" else code):
                    self.compute(action, batch)
            if action != "W":
                self.message(True, self.stage + onwards, batch)
            if (action, microbatch) == ("F", setup.microbatches // 2):
                program.stall("middle")
        self.reduce_gradients(self.own_parameters())
        # The gradients' norm, for clipping, is over the whole model.
        for event in self.unfinished:
            program.wait(program.compute, event)
        self.unfinished[:] = [program.communicate(self.chain, ALL_REDUCE, (1, 1))]


class Decoding(Training):
    """An inference engine's step: one graph on one stream, whose kernels have no operators."""

    def graph(self) -> None:
        program, setup = self.program, self.setup
        first = len(program.work)
        weights_ns = 2 * model.layer_parameters(program) / model.BYTES_PER_NS
        for _ in range(setup.layers):
            for kernel, share in ((model.FLASH.format("fwd_splitkv"), 0.6), (model.NORM, 0.05)):
                program.kernel(kernel, (setup.tokens, 8), share * weights_ns)
                program.kernel(model.GEMM.format("tn"), (1, 64), weights_ns / 2)
                elements = setup.tokens * setup.hidden
                program.transfer(program.compute, self.world, ALL_REDUCE, elements, None)
        program.launch("cudaGraphLaunch", program.work[first:], 40e3)

    def step(self) -> None:
        program, setup = self.program, self.setup
        program.stall("start")
        with program.inside("schedule"):
            program.spend(setup.loader_ns + 2 * program.dispatch_ns())
        with program.inside("aten::copy_", "cpu_op"):
            program.copy(program.compute, "HtoD (Pinned -> Device)", 64 * setup.tokens)
        program.stall("middle")
        self.graph()
        with program.inside("sample"):
            kernel = "void at::native::reduce_kernel<512, 1, at::native::ArgMaxOps<float>>()"
            model.streamed(program, "aten::argmax", kernel, setup.tokens, 128000)
            self.read_back()
        program.stall("end")


KINDS: dict[str, type[Training]] = {
    "ddp": Training,
    "tensor": Training,
    "fsdp": Sharded,
    "experts": Experts,
    "pipeline": Pipeline,
    "decode": Decoding,
}
