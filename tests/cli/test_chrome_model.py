"""What the Chrome and Kineto reader puts into the model."""

import json

import pytest
from harness import pick, rows, warnings
from traces import (
    ALL_REDUCE,
    SEND_RECV,
    annotation,
    copy,
    event,
    kernel,
    launch,
    model,
    op,
    shapes,
    step,
    times_us,
    write,
)


@pytest.fixture
def read(tmp_path):
    return lambda events, **options: model(write(tmp_path / "t.json", events, **options))[0]


def named(kind, pid, name, tid=0):
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def params(name, ts, **more):
    args = {"Collective name": name, "In msg nelems": 8, "Out msg nelems": 8, "dtype": "Float"}
    return op("record_param_comms", ts, 5, args=args | {"Process Group Name": "pp"} | more)


@pytest.mark.parametrize(
    ("cat", "name", "domain"),
    [
        ("Operator", "aten::mm", "op"),
        ("Operator", "ProfilerStep#2", "annotation"),
        ("Operator", "Optimizer.step#SGD.step", "annotation"),
        ("Runtime", "cudaMalloc", "api"),
        ("cuda_driver", "cuLaunchKernel", "api"),
        ("xpu_runtime", "urEnqueueKernelLaunch", "api"),
        ("privateuse1_driver", "launch", "api"),
        ("Kernel", "gemm", "kernel"),
        ("Memset", "Memset (Device)", "copy"),
        ("mtia_ccp_events", "pe_exe", "kernel"),
        ("mtia_ccp_events", "dma_request", "copy"),
        ("mtia_ccp_events", "event_wait", None),
        ("cuda_sync", "Context Sync", None),
        ("python_function", "train.py(3): main", "python"),
        ("anything", "work", "op"),
    ],
)
def test_categories_of_every_era(read, cat, name, domain):
    assert pick(read([event(cat, name, 5, 5, 0, "stream 7")])["events"], "domain") == [domain]


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("ncclAllReduceRingLLKernel_sum_f32(ncclColl)", "all_reduce"),
        ("_Z37ncclKernel_ReduceScatter_RING_LL_Sum", "reduce_scatter"),
        ("ncclSymDevKernel_AllGather_ST(ncclSymDevArgs)", "all_gather"),
        ("mscclKernel_Sum_half_LL", None),
        (SEND_RECV, "send_recv"),
        ("void deep_ep::internode_ll::combine<7168>(void*)", "all_to_all"),
        ("_ZN7deep_ep9intranode8dispatchILi8EEEv", "all_to_all"),
        ("void dpsk::ep::internode::dispatch<8>()", "all_to_all"),
        ("nvshmemi_proxy_rma_entrypoint", "other"),
        ("void (anonymous namespace)::multimem_all_reduce_kernel<16>()", "all_reduce"),
        ("void vllm::cross_device_reduce_2stage<half, 8>()", "all_reduce"),
        ("two_shot_all_reduce_kernel", "all_reduce"),
        ("c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", "barrier"),
        ("_ZN4c10d16symmetric_memory14barrier_kernelEPPjiiim", "barrier"),
        ("c10d::symmetric_memory::wait_signal_kernel(unsigned int**, int)", "other"),
        ("c10d::nccl_extension::lsa_get_kernel(void**, int)", "other"),
        ("void c10d::nccl_extension::all_to_all_lsa_kernel<8>(ncclWindow*)", "all_to_all"),
    ],
)
def test_communication_kernels(read, name, operation):
    assert pick(read([kernel(name, 5, 5)])["comms"], "op") == [operation]


@pytest.mark.parametrize(
    "name",
    ["reduce_kernel<512>", "deep_ep::internode::get_dispatch_layout<256>", "pack(ncclDataType_t)"],
)
def test_computing_kernels(read, name):
    assert read([kernel(name, 5, 5)])["comms"] == []


def test_a_graph_launch_owns_all_its_kernels_and_gives_them_its_step(read):
    events = read(
        [
            kernel("a", 130, 5, correlation=9),
            kernel("b", 140, 5, correlation=9),
            kernel("early", 20, 5, correlation=3),
            launch(50, 9, "cudaGraphLaunch"),
            step(4, 10, 90),
            step(5, 100, 90),
        ]
    )["events"]
    assert pick(events[:3], "launch", "step") == [(3, 4), (3, 4), (None, None)]


def test_a_reused_correlation_id_goes_to_the_latest_launch(read):
    events = [
        launch(10, 1),
        launch(50, 1),
        kernel("a", 60, 5, correlation=1),
        kernel("b", 20, 5, correlation=1),
    ]
    assert pick(read(events)["events"][2:], "launch") == [1, 0]


def test_copies(read):
    rank = read(
        [
            copy("Memcpy HtoD (Pinned -> Device)", 10, 1, 64, device=2),
            copy("Memcpy DtoH (Device -> Pageable)", 12, 1, 32, device=2),
            copy(
                "Memcpy PtoP (Device -> Device)", 14, 1, 16, args={"fromDevice": 2, "toDevice": 5}
            ),
            copy("Memcpy M2D (MEMORY(Unknown) -> DEVICE)", 16, 1, 8),
            copy("CopyDeviceToDevice", 18, 1, correlation=7, device=1),
            event(
                "mtia_ccp_events",
                "dma_request",
                20,
                1,
                17,
                1,
                {"direction": "DEVICE_TO_HOST", "size": 4},
            ),
            copy("Memset (Device)", 22, 1, cat="gpu_memset"),
            launch(5, 7, "hipMemcpyAsync", args={"size": "2560"}),
        ]
    )
    ends = [("host", 2), (2, "host"), (2, 5), ("host", 0), (1, 1), (17, "host")]
    assert pick(rank["copies"], "source", "target") == ends
    assert pick(rank["events"], "bytes") == [64, 32, 16, 8, 2560, 4, None, None]


def test_shapes_hosts_and_track_names(read):
    events = [
        op("aten::mm", 5, 5, args=shapes([2, 3], "long int")),
        named("thread", 500, "main ", 500),
    ]
    rank = read([*events, kernel("gemm", 9, 1)], late={"host_name": "node7"})
    assert pick(rank["events"], "shapes", "types", "track") == [
        ("[[2,3]]", '["long int"]', "main"),
        (None, None, "stream 7"),
    ]
    assert rank["host"] == "node7"


def test_one_collective_seen_as_five_events_is_one_row(read):
    rank = read(
        [
            op("c10d::allreduce_", 10, 20),
            params("allreduce", 11, **{"Group size": 4, "Seq": 12, "Out msg nelems": 2}),
            annotation("nccl:all_reduce", 12, 3, args=shapes([999])),
            launch(13, 1),
            kernel(ALL_REDUCE, 40, 9, correlation=1),
            params("wait", 60),
        ]
    )
    columns = (
        "event",
        "op",
        "group",
        "group_size",
        "in_bytes",
        "out_bytes",
        "sequence",
        "called_ns",
    )
    assert pick(rank["comms"], *columns) == [(4, "all_reduce", "pp", 4, 32, 8, 12, 10000)]


def test_a_batch_of_sends_and_receives_shares_one_kernel(read):
    groups = [{"pg_name": "pp", "pg_size": 3, "ranks": [1, 5, 9]}]
    events = [
        params("send", 10, Rank=2),
        params("recv", 20, Rank=0),
        annotation("nccl:coalesced", 30, 5),
    ]
    rank = read(
        [*events, launch(31, 1), kernel(SEND_RECV, 40, 9, correlation=1)], rank=5, groups=groups
    )
    assert pick(rank["comms"], "event", "op", "peer", "in_bytes") == [
        (4, "send", 9, 32),
        (4, "recv", 1, 32),
    ]


def test_members_of_a_batch_inherit_its_group_and_each_send_has_its_own_type(read):
    def message(name, ts, elements, peer):
        args = {"Input Dims": [[[elements]], [], [], []], "Concrete Inputs": ["", "", peer, "0"]}
        return op(f"c10d::{name}", ts, 2, args=args)

    types = {"Input Dims": [[6], [2]], "Input type": ["float", "long int"]}
    events = [
        message("send", 10, 6, "2"),
        message("recv_", 14, 5, "0"),
        message("send", 18, 2, "2"),
        params("batch_op_issue", 30, Seq=0),
        annotation("nccl:batch_op_issue", 31, 3, args=types),
        launch(32, 1),
        kernel(SEND_RECV, 40, 9, correlation=1),
    ]
    rank = read(events, rank=5, groups=[{"pg_name": "pp", "pg_size": 3, "ranks": [1, 5, 9]}])
    assert pick(rank["comms"], "op", "group", "peer", "in_bytes", "sequence") == [
        ("send", "pp", 9, 24, None),
        ("recv", "pp", 1, 20, None),
        ("send", "pp", 9, 16, None),
    ]


def test_coalesced_collectives_go_to_the_launch_after_them(read):
    events = [
        params("allreduce", 1, **{"Process Group Name": "alone"}),  # which needs no kernel
        params("allreduce", 10, Seq=4),
        params("allreduce", 20, Seq=4),
        annotation("nccl:coalesced", 30, 5),
        launch(31, 1),
        kernel(ALL_REDUCE, 40, 9, correlation=1),
        launch(50, 2),
        kernel(ALL_REDUCE, 60, 9, correlation=2),
    ]
    assert pick(read(events)["comms"], "op", "group", "in_bytes", "sequence") == [
        ("all_reduce", "pp", 64, 4),
        ("all_reduce", None, None, None),
    ]


def test_a_kernel_states_its_peer(read):
    args = {"Collective name": "recv", "Src Rank": 40}
    assert pick(read([kernel(SEND_RECV, 5, 5, args=args)])["comms"], "op", "peer") == [("recv", 40)]


def test_gloo_calls(read):
    rank = read(
        [
            op("c10d::allreduce_", 10, 2),
            op("c10d::allreduce_", 14, 2),
            annotation("gloo:all_reduce", 5, 2, tid=2),
            annotation("gloo:all_reduce", 20, 9, tid=2, args=shapes([10], "double")),
            annotation("gloo:all_reduce", 30, 9, tid=3, args=shapes([], "float")),
            op("c10d::send", 50, 4, args={"Concrete Inputs": ["", "", "3", "0"]}),
            annotation("gloo:send", 52, 40, args=shapes([4, 4], "c10::Half")),
        ],
        rank=2,
        world=4,
        groups=[{"pg_name": "0", "pg_size": 4, "ranks": []}],
    )
    assert pick(rank["comms"], "op", "called_ns", "in_bytes", "peer") == [
        ("all_reduce", None, None, None),
        ("all_reduce", 10000, 80, None),
        ("all_reduce", 14000, 4, None),
        ("send", 50000, 32, 3),
    ]


def test_a_gloo_peer_is_unknown_if_two_groups_could_be_meant(read):
    groups = [{"pg_name": "0", "ranks": [0, 1, 2, 3]}, {"pg_name": "1", "ranks": [0, 2]}]
    events = [
        op("c10d::send", 5, 4, args={"Concrete Inputs": ["", "", "1"]}),
        annotation("gloo:send", 6, 9),
    ]
    assert pick(read(events, rank=0, groups=groups)["comms"], "peer") == [None]
    groups[1]["pg_desc"] = "mesh_pp"
    assert pick(read(events, rank=0, groups=groups)["comms"], "peer") == [2]


def test_group_members(read):
    def group(name, ranks, size, **more):
        described = {"Process Group Name": name, "Process Group Ranks": ranks, "Group size": size}
        return params("allreduce", 5, **described, **more)

    regular = ", ".join(str(8 * i) for i in range(29))
    events = [
        group("regular", f"[{regular}, ..., 504]", 64),
        group("irregular", f"[{regular}, ..., 504]", 40),
        group("strided", "[]", 3, **{"Global rank start": 2, "Global rank stride": 4}),
    ]
    config = [{"pg_name": "text", "pg_desc": "TP", "ranks": "[3, 1, 2]"}]
    assert pick(read(events, groups=config)["groups"], "name", "members") == [
        ("text", "3,1-2"),
        ("regular", "0-504:8"),
        ("irregular", None),
        ("strided", "2-10:4"),
    ]


def test_counters_and_samples(read):
    memory = {"Device Type": 1, "Device Id": 3, "Total Allocated": 512, "Total Reserved": 2048}
    rank = read(
        [
            event(
                "cuda_profiler_range",
                "gemm",
                5,
                900,
                0,
                0,
                {"inst.sum": 2**60 + 1, "hit.pct": 12.5},
            ),
            {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": 7, "args": memory},
            {"ph": "C", "name": "power", "pid": 1, "ts": 8, "args": {"watts": 1.5e2}},
        ]
    )
    assert rank["events"] == []
    assert pick(rank["counters"], "kernel", "name", "exact") == [
        ("gemm", "inst.sum", 2**60 + 1),
        ("gemm", "hit.pct", None),
    ]
    assert rank["counters"][1]["value"] == 12.5
    assert sorted(pick(rank["samples"], "name", "device", "value")) == [
        ("memory allocated", 3, 512),
        ("memory reserved", 3, 2048),
        ("power watts", None, 150),
    ]


def test_begin_and_end_events_pair_by_thread_in_any_order(tmp_path):
    def mark(phase, ts, name=None, tid=1, cat="cpu_op"):
        described = {"name": name, "cat": cat} if name else {}
        return {"ph": phase, "pid": 0, "tid": tid, "ts": ts} | described

    events = [
        mark("E", 90),
        mark("B", 10, "outer"),
        mark("B", 20, "frame", cat="python_function"),
        mark("B", 25, "gemm", tid=7, cat="kernel"),
        mark("E", 30),
        mark("E", 65, tid=7),
        mark("B", 95, "never ends"),
        mark("E", 5, tid=3),
    ]
    trace = tmp_path / "array.json"
    trace.write_text(json.dumps(events))
    assert pick(rows("tally", trace), "name", "total_ns") == [("gemm", 40000), ("outer", 80000)]
    assert "left out 2 B or E events without a partner" in warnings("tally", trace)


def test_jax_on_a_cpu(tmp_path):
    events = [
        event(None, "train", 1e1, 1.0e2, args={"step_num": "3"}),
        event(None, "fusion.1", 20, 30.00000000000001, tid=2, args={"hlo_op": "fusion.1"}),
        event(None, "psum.7", 50, 10, tid=2, args={"hlo_op": "psum.7"}),
        event(None, "Wait for holds", 12, 80),
        {},
    ]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace, "--steps", "3") == [(100, 30, 10, 0, 10, 0, 60)]
    assert warnings("tally", trace) == ""


def test_jax_on_a_gpu(tmp_path):
    details = {"memcpy_details": "kind_src:pinned kind_dst:device size:4096 dest:1"}
    events = [
        event(None, "gemm_fusion", 100, 30, 2, 13, {"correlation_id": "5", "hlo_op": "dot"}),
        event(None, ALL_REDUCE, 140, 10, 2, 13),
        event(None, "MemcpyH2D", 150, 10, 2, 14, details),
        event(None, "dot", 100, 30, 2, 99),
        event(None, "cuLaunchKernel", 90, 2, args={"correlation_id": "5"}),
        named("process", 2, "/device:GPU:1"),
        named("thread", 2, "Stream #13(Compute)", 13),
        named("thread", 2, "Stream #14(MemcpyH2D)", 14),
        named("thread", 2, "XLA Ops", 99),
    ]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace) == [(60, 30, 10, 0, 10, 10, 10)]
    assert pick(model(trace)[0]["events"][:3], "device", "launch", "bytes") == [
        (1, 4, None),
        (1, None, None),
        (1, None, 4096),
    ]
