"""The databases of Nsight Systems and nvprof, and Nsight's reports."""

import json
import struct

import pytest
from harness import pick, rows, run, tables, warnings
from nvidia_files import cells, database, nsys, on_gpu, on_host, totals

NAMES = ["step(float *)", "ncclDevKernel_AllReduce_Sum_f32_RING_LL()", "ncclKernel_AllReduce()"]
NAMES += ["cudaLaunchKernel_v7000", "cuMemAlloc_v2", "ncclDevKernel_SendRecv()", "MPI_Waitall"]
STEP, NEW_NCCL, OLD_NCCL, LAUNCH, ALLOCATE, SEND_RECV, WAIT = range(1, 8)
KERNEL = on_gpu(1000, 1400, demangledName=STEP)


def test_export_without_annotations(tmp_path):
    path = nsys(
        tmp_path / "r.sqlite",
        NAMES,
        cupti_KERNEL=[
            KERNEL,
            on_gpu(1300, 1500, stream=8, demangledName=NEW_NCCL),
            on_gpu(1500, 1600, stream=8, demangledName=OLD_NCCL),
        ],
        cupti_RUNTIME=[
            on_host(100, 150, nameId=LAUNCH, eventClass=0),
            on_host(100, 150, nameId=LAUNCH, eventClass=67),
            on_host(200, 210, nameId=ALLOCATE, eventClass=1),
        ],
        cupti_MEMCPY_V2=[
            on_gpu(1700, 1710, bytes=5_000_000_000, copyKind=10, srcDeviceId=1, dstDeviceId=0),
            on_gpu(1710, 1720, bytes=64, copyKind=11),
            on_gpu(1720, 1730, bytes=32, copyKind=13, srcDeviceId=1, dstDeviceId=0),
        ],
    )
    tally = totals(path)
    assert tally["api", "cudaLaunchKernel"] == (1, 50) and tally["api", "cuMemAlloc_v2"] == (1, 10)
    columns = ("compute_ns", "comm_ns", "overlap_ns", "memory_ns", "idle_ns")
    assert pick(rows("breakdown", path), *columns) == [(400, 300, 100, 30, 100)]
    assert {key: value for key, value in cells(path).items() if key[0] != "collective"} == {
        ("explicit", "gpu1", "gpu0"): (5_000_000_000, 1),
        ("unified", "host", "gpu0"): (64, 1),
        ("unified", "gpu1", "gpu0"): (32, 1),
    }


def test_missing_column_fails_only_where_needed(tmp_path):
    path = nsys(tmp_path / "r.sqlite", NAMES, cupti_MEMCPY=[on_gpu(1, 5, copyKind=1)])
    assert totals(path) == {("copy", "[CUDA memcpy HtoD]"): (1, 4)}
    assert "KIND_MEMCPY has no column bytes" in run("matrix", path, status=1).stderr
    assert "no rows in CUPTI" in run("tally", nsys(tmp_path / "e.sqlite", NAMES), status=1).stderr


def test_cut_database(tmp_path):
    path = nsys(tmp_path / "r.sqlite", NAMES, cupti_KERNEL=[KERNEL] * 2000)
    path.write_bytes(path.read_bytes()[:20000])
    assert "damaged or cut off" in run("tally", path, status=1).stderr


def two_processes(path, host):
    """Each sees its own GPU as device 0."""
    return nsys(
        path,
        NAMES,
        cupti_KERNEL=[on_gpu(10, 10 + pid, pid, demangledName=STEP) for pid in (5, 6)],
        TARGET_INFO_CUDA_DEVICE=[{"pid": pid, "cudaId": 0, "gpuId": 6 - pid} for pid in (5, 6)],
        TARGET_INFO_CUDA_STREAM=[{"processId": 5}, {"processId": 6}],
        TARGET_INFO_SYSTEM_ENV=[{"name": "Hostname", "value": host}],
    )


def test_processes_of_several_hosts_are_numbered_in_turn(tmp_path):
    for host in "ab":
        two_processes(tmp_path / f"{host}.sqlite", host)
    assert pick(rows("breakdown", tmp_path), "rank", "host", "device", "compute_ns") == [
        (0, "a", 0, 6),
        (1, "a", 1, 5),
        (2, "b", 0, 6),
        (3, "b", 1, 5),
    ]
    assert "numbered from 2" in warnings("breakdown", tmp_path)


def test_mpi_rank_and_calls(tmp_path):
    path = nsys(
        tmp_path / "r.sqlite",
        NAMES,
        MPI_RANKS=[{"globalTid": on_host(0, 0)["globalTid"], "rank": 12}],
        MPI_START_WAIT_EVENTS=[on_host(5, 25, textId=WAIT)] * 3,
    )
    assert totals(path) == {("api", "MPI_Waitall"): (1, 20)}
    assert pick(rows("breakdown", path), "rank", "comm_ns") == [(12, 20)]


def test_ranges(tmp_path):
    ranges = [on_host(0, None, eventType=39, text="MPI Rank 3"), on_host(1, None, eventType=34)]
    ranges += [on_host(i, i + 1, eventType=59, text=f"aten::mm, op_id = {i}") for i in (2, 4)]
    ranges += [on_host(9, 14, pid=2, eventType=60, text="load"), on_host(9, None, eventType=59)]
    path = nsys(tmp_path / "r.sqlite", NAMES, cupti_KERNEL=[KERNEL], NVTX_EVENTS=ranges)
    assert totals(path) == {
        ("kernel", "step(float *)"): (1, 400),
        ("annotation", "aten::mm"): (2, 2),
        ("annotation", "load"): (1, 5),
    }
    assert pick(rows("breakdown", path), "rank") == [3]
    assert "1 row of NVTX_EVENTS with no end" in warnings("tally", path)
    assert "1 process without GPU work" in warnings("tally", path)


def test_pipeline_follows_launches_within_each_process(tmp_path):
    kernels, calls, ranges = [], [], []
    for pid, starts in {1: (1000, 4000), 2: (2000, 3000)}.items():
        for i, name in enumerate(("Forward 0", "Backward 0"), 1):
            ranges.append(on_host(100 * i, 100 * i + 50, pid, eventType=59, text=name))
            calls.append(on_host(100 * i + 5, 100 * i + 9, pid, nameId=LAUNCH, correlationId=i))
            start = starts[i - 1]
            kernels.append(
                on_gpu(start, start + 900 + pid, pid, pid, demangledName=STEP, correlationId=i)
            )
    path = nsys(
        tmp_path / "r.sqlite", NAMES, cupti_KERNEL=kernels, cupti_RUNTIME=calls, NVTX_EVENTS=ranges
    )
    found = pick(rows("pipeline", path), "rank", "forward_ns", "backward_ns")
    assert found == [(0, 901, 901), (1, 902, 902)]


def test_nccl_ranges_tell_receives_from_sends(tmp_path):
    path = nsys(
        tmp_path / "r.sqlite",
        NAMES,
        cupti_KERNEL=[
            on_gpu(100, 130, demangledName=SEND_RECV, correlationId=1),
            on_gpu(200, 270, demangledName=SEND_RECV, correlationId=2),
        ],
        cupti_RUNTIME=[on_host(10 * i + 5, 99, nameId=LAUNCH, correlationId=i) for i in (1, 2)],
        NVTX_EVENTS=[
            on_host(1, 99, eventType=59, text="iteration 4"),
            on_host(10, 12, eventType=59, text="ncclSend"),
            on_host(20, 22, eventType=59, text="ncclRecv"),
        ],
    )
    found = pick(rows("breakdown", path, "--per-step"), "step", "span_ns", "stage_ns")
    assert found == [(4, 170, 100)]


@pytest.mark.parametrize("command", ["info", "summary", "tally", "breakdown", "matrix", "timeline"])
def test_environment_reaches_no_output(tmp_path, command):
    secret = "TOKEN=hunter2"
    path = nsys(
        tmp_path / "r.sqlite",
        [*NAMES, secret],
        cupti_KERNEL=[KERNEL],
        TARGET_INFO_SYSTEM_ENV=[{"name": "DeviceEnvironment", "value": secret}],
        META_DATA_CAPTURE=[{"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": secret}],
        ProcessStreams=[{"contentId": len(NAMES) + 1}],
    )
    output = tmp_path / "out.json"
    style = [] if command == "timeline" else ["--format", "json"]
    assert "hunter2" not in run(command, path, *style, "-o", output).stderr
    assert b"hunter2" not in output.read_bytes() and output.stat().st_size > 0
    assert {file.name for file in tmp_path.iterdir()} == {"r.sqlite", "out.json"}


def test_a_report_needs_nsys(tmp_path):
    report = tmp_path / "r.nsys-rep"
    report.write_bytes(b"NVIDIA Tegra Profiler Report\0")
    env = {"PATH": str(tmp_path)}
    assert "nsys export --type sqlite" in run("tally", report, status=1, env=env).stderr


def test_nccls_payloads_go_to_the_kernels_that_their_groups_launched(tmp_path):
    def call(name, start, **payload):
        text = json.dumps({"NCCL communicator ID": 2**63 + 5, **payload}) if payload else None
        return on_host(start, start + 8, eventType=59, textId=names.index(name) + 1, jsonText=text)

    def sized(size, **more):
        return {"Message size [bytes]": size, **more}

    names = [*NAMES, "ncclCommInitRank", "ncclGroupStart", "ncclGroupEnd", "ncclAllReduce"]
    names += ["ncclSend", "ncclRecv"]
    launches = [(1, 102, NEW_NCCL), (2, 252, NEW_NCCL), (3, 254, SEND_RECV), (4, 400, NEW_NCCL)]
    path = nsys(
        tmp_path / "r.sqlite",
        names,
        NVTX_EVENTS=[
            call("ncclCommInitRank", 10, **{"No. of ranks": 2, "Rank": 0}),
            call("ncclAllReduce", 100, **sized(1000)),
            call("ncclGroupStart", 200),
            call("ncclSend", 210, **sized(30, **{"Peer rank": 1})),
            call("ncclRecv", 220, **sized(40, **{"Peer rank": 1})),
            call("ncclAllReduce", 230, **sized(500)),
            call("ncclGroupEnd", 250),
            call("ncclAllReduce", 300, **sized(7)),  # into a graph, which is launched at 400
        ],
        CUPTI_ACTIVITY_KIND_RUNTIME=[
            on_host(at, at + 1, nameId=LAUNCH, correlationId=id) for id, at, _ in launches
        ],
        CUPTI_ACTIVITY_KIND_KERNEL=[
            on_gpu(1000 * id, 1100 * id, demangledName=name, correlationId=id)
            for id, _, name in launches
        ],
    )
    found = tables("collectives", path)["collectives"]
    assert sorted(pick(found, "op", "calls", "bytes", "total_ns"), key=str) == [
        ("all_reduce", 1, None, 400),
        ("all_reduce", 2, 1500, 300),
        ("recv", 1, 40, 150),
        ("send", 1, 30, 150),
    ]
    assert "left out 1 of NCCL's calls" in run("collectives", path).stderr


def test_nvprof_database(tmp_path):
    epoch = 1_600_000_000_000_000_001

    def timed(start, end, **more):
        return {"start": epoch + start, "end": epoch + end} | more

    thread = struct.pack("<Ii", 5, -2)
    path = database(
        tmp_path / "p.nvvp",
        StringTable=[{"_id_": 1, "value": "_Z4stepPf"}, {"_id_": 2, "value": "phase"}],
        cupti_CONCURRENT_KERNEL=[timed(0, 103, deviceId=0, name=1)],
        cupti_KERNEL=[timed(200, 207, deviceId=0, name=1)],
        cupti_MEMCPY2=[
            timed(300, 301, deviceId=0, copyKind=10, bytes=4096, srcDeviceId=1, dstDeviceId=0)
        ],
        cupti_UNIFIED_MEMORY_COUNTER=[
            timed(400, 401, counterKind=kind, value=kind, srcId=source, dstId=target)
            for kind, source, target in ((1, 0, 1), (2, 1, 0), (8, 1, 0), (4, 0, 1))
        ],
        cupti_RUNTIME=[timed(0, 5, cbid=cbid, threadId=-2) for cbid in (20, 211, 9999)],
        cupti_DRIVER=[timed(0, 5, cbid=4, threadId=-2)],
        cupti_MARKER=[
            {"timestamp": epoch + 9, "id": 1, "flags": 4, "name": 0, "objectId": thread},
            {"timestamp": epoch, "id": 1, "flags": 2, "name": 2, "objectId": thread},
        ],
    )
    tally = totals(path)
    assert tally["kernel", "_Z4stepPf"] == (2, 110) and tally["annotation", "phase"] == (1, 9)
    assert {name for domain, name in tally if domain == "api"} == {
        "cudaMalloc",
        "cudaLaunchKernel",
        "cuDeviceGetCount",
        "CUDA runtime call 9999",
    }
    assert cells(path) == {
        ("explicit", "gpu1", "gpu0"): (4096, 1),
        ("unified", "host", "gpu1"): (1, 1),
        ("unified", "gpu1", "host"): (2, 1),
        ("unified", "gpu1", "gpu0"): (8, 1),
    }
    path.write_text('<?xml version="1.0"?>\n<Session/>\n')
    assert "Visual Profiler session" in run("tally", path, status=1).stderr
