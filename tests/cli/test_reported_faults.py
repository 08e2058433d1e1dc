"""Faults that users met in other tools, each on a small trace of our own."""

from harness import pick, result, rows, warnings
from traces import (
    ALL_REDUCE,
    SEND_RECV,
    annotation,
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


def raw_event(name, ts="10", dur="5", cat="kernel", args=""):
    return (
        f'{{"ph": "X", "cat": "{cat}", "name": "{name}", "pid": 0, "tid": 7, '
        f'"ts": {ts}, "dur": {dur}, "args": {{{args}}}}}'
    )


def test_both_nccl_spellings_communicate_and_a_fused_kernel_does_not(tmp_path):
    broadcast = {"Collective name": "broadcast", "In msg nelems": 100, "dtype": "BFloat16"}
    trace = write(
        tmp_path / "t.json",
        [
            kernel("gemm", 1000, 100),
            kernel("ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)", 1050, 100, 20),
            kernel(ALL_REDUCE, 1200, 50, 20),
            kernel("ncclDevKernel_Generic(ncclDevKernelArgsStorage)", 1250, 30, 20, args=broadcast),
            kernel("triton_poi_fused_all_reduce_mul_0", 1300, 20),
            kernel("nccl:all_reduce", 1100, 400, 20, cat="gpu_user_annotation"),
        ],
    )
    assert times_us(trace) == [(320, 120, 180, 50, 130, 0, 70)]
    assert pick(model(trace)[0]["comms"], "op", "in_bytes") == [
        ("all_reduce", None),
        ("all_reduce", None),
        ("broadcast", 200),
    ]


def test_kernels_shorter_than_a_microsecond(tmp_path):
    spelt = [
        ("4000000000100.700", "0.200"),
        ("4000000000101.100", "0.850"),
        ("4000000000102.999", "0.002"),
    ]
    events = [raw_event("tiny", ts, dur) for ts, dur in spelt]
    trace = write(tmp_path / "t.json", events, baseTimeNanoseconds=1711964646000000000)
    assert pick(rows("tally", trace), "calls", "total_ns", "min_ns", "max_ns") == [
        (3, 1052, 2, 850)
    ]
    assert pick(rows("breakdown", trace), "span_ns", "idle_ns") == [(2301, 1249)]


def test_a_bare_inf(tmp_path):
    args = '"bytes": 512, "memory bandwidth (GB/s)": inf'
    trace = write(tmp_path / "t.json", [raw_event("Memcpy HtoD", dur="0", cat="Memcpy", args=args)])
    assert pick(rows("tally", trace), "domain", "calls", "total_ns", "bytes") == [
        ("copy", 1, 0, 512)
    ]


def test_lost_timestamps_are_left_out_and_counted(tmp_path):
    events = [kernel("gemm", 5000000, 40), kernel("gemm", 0, 0), kernel("gemm", 5000050, 30)]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace) == [(80, 70, 0, 0, 0, 0, 10)]
    assert pick(rows("tally", trace), "calls", "min_ns") == [(2, 30000)]
    assert "left out 1 event whose timestamp was lost" in warnings("tally", trace)


def test_unescaped_names_are_recovered(tmp_path):
    names = [
        '{"mode": "fast"}(3): run',
        "pkg\\new\\_init.py(9)",
        "two\nlines",
        'load "a"',
        "C:\\dir\\",
        'x"}',
    ]
    events = [raw_event(name, cat="python_function") for name in [*names, "cfg: \udcff"]]
    trace = write(tmp_path / "t.json", [*events, kernel("gemm", 10, 25)])
    found = result("tally", trace, "--domain", "python,kernel")
    assert sorted(pick(found["tables"]["tally"], "name")) == sorted([*names, "cfg: \ufffd", "gemm"])
    assert "repaired 4 events with an unescaped quote" in str(found["warnings"])
    assert "skipped" not in str(found["warnings"])


def test_a_key_without_a_value(tmp_path):
    args = (
        '"Collective name": "_allgather_base", "In msg nelems": 256, "dtype": "Half", '
        '"Process Group Name": "1", "Process Group Description": , "Process Group Ranks": "[0, 1]"'
    )
    rank = model(write(tmp_path / "t.json", [raw_event("ncclDevKernel_AllGather", args=args)]))[0]
    assert pick(rank["comms"], "op", "in_bytes") == [("all_gather", 512)]
    assert pick(rank["groups"], "description", "members") == [(None, "0-1")]


def test_kernels_that_overlap_on_one_stream(tmp_path):
    events = [kernel("first", 1000, 100), kernel("second", 1080, 70), kernel("third", 1200, 10)]
    trace = write(tmp_path / "t.json", events)
    assert times_us(trace) == [(210, 160, 0, 0, 0, 0, 50)]
    assert pick(rows("tally", trace), "total_ns") == [100000, 70000, 10000]
    for command in ("tally", "breakdown"):
        assert "1 kernel overlaps an earlier one of the same stream, by 20.0 us" in warnings(
            command, trace
        )


def test_ranks_with_different_ids_and_base_times(tmp_path):
    period_us = 7889238 * 10**6
    for rank, (offset, late) in enumerate([(period_us, 0), (0, 300)]):
        start = offset + 1000 + late
        events = [
            annotation("nccl:all_to_all", start - 20, 15, args=shapes([16, 32], "c10::BFloat16")),
            launch(start - 15, 500 + 70 * rank),
            kernel(SEND_RECV, start, 400 - late, 20, correlation=500 + 70 * rank),
        ]
        base = 1711964646000000000 + rank * period_us * 1000
        write(tmp_path / f"{rank}.json", events, rank=rank, late={"baseTimeNanoseconds": base})
    ranks = model(tmp_path)
    assert [pick(rank["comms"], "op", "in_bytes") for rank in ranks] == [[("all_to_all", 1024)]] * 2
    assert ranks[1]["events"][2]["start_ns"] - ranks[0]["events"][2]["start_ns"] == 300000


def test_quoted_timestamps_keep_all_digits(tmp_path):
    events = [
        kernel("matmul", "1747000000000000.125", 1.25),
        kernel("add", "1747000000000001.400", 0.075),
    ]
    trace = write(tmp_path / "t.json", events)
    assert pick(rows("breakdown", trace), "span_ns", "idle_ns") == [(1350, 25)]
    assert model(trace)[0]["events"][0]["start_ns"] == 1747000000000000125


def test_no_rank_and_no_device(tmp_path):
    trace = write(tmp_path / "t.json", [step(1, 1000, 100), op("aten::mm", 1010, 60)])
    found = result("breakdown", trace)
    assert pick(found["tables"]["breakdown"], "rank", "device", "compute_ns") == [(0, None, 60000)]
    assert "No device events on rank 0" in found["notes"][0]
    assert found["warnings"] == []


def test_what_only_looks_like_device_work(tmp_path):
    events = [
        kernel("gemm", 100, 10),
        op("triton_red_0", 50, 20, args={"stream": 7}),
        kernel("Stream Sync", 0.5, 900, 4294967295, cat="cuda_sync"),
        event("overhead", "Activity Buffer Request", 10, 500, -1, 0),
    ]
    assert times_us(write(tmp_path / "t.json", events)) == [(10, 10, 0, 0, 0, 0, 0)]
