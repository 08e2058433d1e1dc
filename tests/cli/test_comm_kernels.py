"""Which device work counts as communication: by its arguments, its range, or its own name."""

import random
import shlex

import pytest
from harness import pick, result, rows, tables
from nvidia_files import nsys, on_gpu, on_host
from traces import ALL_REDUCE, annotation, copy, kernel, launch, op, write

GATHER = {
    "Collective name": "_allgather_base",
    "In msg nelems": 1000,
    "Out msg nelems": 2000,
    "Group size": 2,
    "dtype": "Float",
    "Process Group Name": "0",
    "Process Group Ranks": "[0, 1]",
}
PEER_COPY = "Memcpy PtoP (Device -> Device)"


def judged(path):
    """Microseconds of computation, communication and copies; and (op, calls) of the collectives."""
    [times] = pick(rows("breakdown", path), "compute_ns", "comm_ns", "memory_ns")
    return [ns // 1000 for ns in times], pick(rows("collectives", path), "op", "calls")


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("void flashinfer::fusion::allreduce_fusion_kernel_oneshot<1, half>(P)", "all_reduce"),
        ("void (anonymous namespace)::all_reduce_one_shot_push_kernel<half>(P)", "all_reduce"),
        ("void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8>(Params)", "all_reduce"),
        ("_ZN4vllm26cross_device_reduce_1stageI6__halfLi8EEEvPNS_8RankDataE", "all_reduce"),
        ("_Z17all_gather_kernelIfEvPT_", "all_gather"),
        ("void aiter::reduce_scatter_cross_device_store<half, 8>(RankData*)", "reduce_scatter"),
        ("void userbuffers_fp16_sum_inplace_gpu_mc_ag<8>(int, int)", "all_gather"),
        ("void kernels::moe_comm::moeA2ADispatchKernel<Policy, 8>(int)", "all_to_all"),
        ("void mori::moe::EpCombineInterNodeKernel<half>(Args)", "all_to_all"),
        ("_ZN7deep_ep12internode_ll8dispatchILb1ELi7168EEEvPv", "all_to_all"),
        ("c10d::symmetric_memory::multimem_barrier_kernel(unsigned int*)", "barrier"),
        ("c10d::symmetric_memory::wait_signal_kernel(unsigned int**)", "other"),
        ("void cutlass::device_kernel<Gemm<AllReduceEpilogue>>(Params)", None),
        ("void scale<float>(float*, nvshmem_team_t, ncclKernelArgs)", None),
        ("_Z5scale15ncclKernelStatef", None),
        ("void block_all_reduce_sum_f32_kernel<256>(float*)", None),
        ("triton_red_fused_add_all_reduce_mean_3", None),
        ("void small_gather_kernel<int>(int*)", None),
        ("void scatter_reduce_kernel(float*)", None),
        ("void deep_ep::layout::get_dispatch_layout<256>(long const*)", None),
    ],
)
def test_a_kernel_is_judged_by_its_own_name(tmp_path, name, operation):
    trace = write(tmp_path / "t.json", [kernel(name, 10, 5)])
    assert judged(trace) == (([0, 5, 0], [(operation, 1)]) if operation else ([5, 0, 0], []))


def test_all_work_with_a_collectives_arguments_is_one_call_of_it(tmp_path):
    events = []
    for call in range(2):
        at, args = 100 * call, GATHER | {"Seq": call}
        events += [
            kernel("signal", at + 10, 1, args=args),
            copy(PEER_COPY, at + 11, 20, 4000, args=args),
            kernel("signal", at + 31, 2, args=args),
            copy(PEER_COPY, at + 50, 7, 64),
        ]
    trace = write(tmp_path / "t.json", events, rank=0, world=2)
    assert judged(trace) == ([0, 46, 14], [("all_gather", 2)])
    assert pick(tables("collectives", trace)["operations"], "bytes") == [8000]


def in_range(name, *work, category=op):
    """A range that launches each piece of work, which lasts 1, 2, 4... microseconds."""
    events = [category(name, 0, 50)]
    for i, (make, called) in enumerate(work):
        events += [launch(5 + 5 * i, i + 1), make(called, 100 + 10 * i, 2**i, correlation=i + 1)]
    return events


@pytest.mark.parametrize(
    ("events", "times", "calls"),
    [
        (in_range("_C_custom_ar::all_reduce", (kernel, "k1"), (kernel, "k2")), [0, 3, 0], 1),
        (in_range("tp allreduce", (kernel, "k"), category=annotation), [0, 1, 0], 1),
        (in_range("vllm::all_reduce", (copy, "Memcpy DtoD"), (kernel, "k")), [0, 2, 1], 1),
        (in_range("c10d::allreduce_", (kernel, "k"), (kernel, ALL_REDUCE)), [1, 2, 0], 1),
        (in_range("c10d::allreduce_", (copy, PEER_COPY), (copy, PEER_COPY)), [0, 3, 0], 1),
        (in_range("c10d::allreduce_", (copy, PEER_COPY), (kernel, ALL_REDUCE)), [0, 2, 1], 1),
        (in_range("c10d::allreduce_", (copy, "Memcpy DtoH (Device -> Pinned)")), [0, 0, 1], 0),
        (in_range("vllm::all_reduce", (kernel, "rms_norm_kernel")), [1, 0, 0], 0),
        ([*in_range("vllm::all_reduce", (kernel, "k")), op("aten::clone", 4, 3)], [1, 0, 0], 0),
        (in_range("allreduce_and_update", (kernel, "k"), category=annotation), [1, 0, 0], 0),
    ],
)
def test_a_collectives_range_decides_for_what_it_launched(tmp_path, events, times, calls):
    assert judged(write(tmp_path / "t.json", events)) == (times, [("all_reduce", 1)] * calls)


def test_packing_around_a_call_of_mpi_stays_computation(tmp_path):
    events = [*in_range("allreduce", (kernel, "pack"), category=annotation)]
    trace = write(tmp_path / "t.json", [*events, op("MPI_Allreduce", 20, 20)])
    assert pick(rows("breakdown", trace), "compute_ns") == [1000]


def test_nvtx_ranges_name_the_op_of_a_general_kernel_and_find_an_unknown_one(tmp_path):
    strings = ["cudaLaunchKernel", "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", "mystery"]
    ranges = [("ncclAllGather", 0, 50), ("ncclReduce", 100, 105), ("all_reduce", 200, 250)]
    export = nsys(
        tmp_path / "job.sqlite",
        strings,
        cupti_KERNEL=[
            on_gpu(1000 * i, 1000 * i + 1000, correlationId=i, demangledName=name)
            for i, name in enumerate([2, 2, 3], 1)
        ],
        cupti_RUNTIME=[
            on_host(100 * i + 10, 100 * i + 20, correlationId=i + 1, nameId=1) for i in range(3)
        ],
        NVTX_EVENTS=[on_host(start, end, eventType=59, text=text) for text, start, end in ranges],
    )
    times, calls = judged(export)
    assert times == [0, 3, 0]
    assert sorted(calls) == [("all_gather", 1), ("all_reduce", 1), ("reduce", 1)]


UNKNOWN = "void mesh::lamport_sync<half, 8>(Params)"


def exchanging(folder, work_us, name=UNKNOWN, group=4, offset_us=0, ranks=4):
    """Ranks that work, and then wait in `name` for the others of their group."""
    events = [[] for _ in range(ranks)]
    for first in range(0, ranks, group):
        at = 1000 + 77 * first
        for turn in range(12):
            works = {rank: work_us(rank, turn) for rank in range(first, first + group)}
            end = at + max(works.values()) + 100
            for rank, work in works.items():
                start = at + offset_us * rank
                events[rank] += [
                    kernel("gemm", start, work),
                    kernel(name, start + work, end - at - work),
                ]
            at = end
    for rank in range(ranks):
        write(folder / f"rank{rank}.json", events[rank], rank=rank, world=ranks)
    return folder


def slow_rank(rank, _):
    return 1500 if rank == 2 else 1000


def uneven(rank, turn):
    return random.Random(100 * rank + turn).randrange(1000, 1500)


def proposals(*args):
    notes = result("summary", *args)["notes"]
    return [shlex.split(note.split(", add ")[1]) for note in notes if "--comm-kernel" in note]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (UNKNOWN, "mesh::lamport_sync"),
        ("void (anonymous namespace)::swap(int)", "(anonymous namespace)::swap"),
        ("it's $HOME", "it's $HOME"),
        ("void gem<8>()", "void gem<8>()"),
    ],
)
def test_a_kernel_that_ends_together_is_proposed_and_then_shows_the_straggler(tmp_path, name, text):
    job = exchanging(tmp_path, slow_rank, name)
    assert proposals(job, "-j2") == [["--comm-kernel", text]]
    assert pick(rows("stragglers", job), "straggler") == [None] * 4
    [doubt] = rows("summary", job)
    assert doubt["kind"] == "cannot-tell"

    named = shlex.split(doubt["next"])[2:]
    assert proposals(*named) == []
    assert pick(rows("summary", *named), "kind", "rank")[0] == ("slow-rank", 2)


@pytest.mark.parametrize("options", [{"group": 2}, {"offset_us": 3000}, {"ranks": 16, "group": 8}])
def test_it_is_found_in_smaller_groups_and_between_clocks_that_differ(tmp_path, options):
    assert len(proposals(exchanging(tmp_path, uneven, **options))) == 1


@pytest.mark.parametrize("offset_us", [0, 3000])
@pytest.mark.parametrize("work_us", [slow_rank, uneven])
def test_a_kernel_that_computes_is_not_proposed(tmp_path, work_us, offset_us):
    assert proposals(exchanging(tmp_path, work_us, ALL_REDUCE, offset_us=offset_us)) == []


def test_nor_is_one_that_follows_another_ranks_at_a_fixed_distance(tmp_path):
    producer, consumer, at = [], [], 0
    for turn in range(12):
        work = 3 * uneven(0, turn)
        producer.append(kernel("gemm", at, work))
        at += work
        consumer.append(kernel("gemm", at + 200, 1000))
    for rank, events in enumerate([producer, consumer]):
        write(tmp_path / f"rank{rank}.json", events, rank=rank, world=2, host_name="node")
    assert proposals(tmp_path) == []


@pytest.mark.parametrize(("late_us", "count"), [(25, 0), (45, 1)])
def test_only_waiting_that_would_make_a_finding_counts(tmp_path, late_us, count):
    assert (
        len(proposals(exchanging(tmp_path, lambda rank, _: 1000 + late_us * (rank == 2)))) == count
    )
