"""nvprof's CSV in each of its modes, Snoopie's logs and ComScribe's files."""

import gzip

import pytest
from harness import pick, rows, run, warnings
from nvidia_files import GPU_TRACE, Rank, cells, chatter, save, totals

TRACE = [
    *chatter(),
    GPU_TRACE,
    "ms,us,,KB,,,,,,MB,,",
    '1.000000,10.000000,,195.312500,"T (X) (0)","1","7",,,,"[CUDA memcpy HtoA]",1',
    '1.010000,5.000000,,4.000000,"T (X) (0)","1","7","T (1)","T (0)",,"[CUDA memcpy PtoP]",2',
    '1.020000,2.000500,8,,"T (X) (0)","1","7",,,,"void f<int, 2>(int*, int) [1168]",',
    '1.021000,4.000000,8,,"T (X) (0)","1","9",,,,"ncclKernel_AllReduce_RING_LL_Sum_float()",4',
    '1.030000,1.000000,,1.000000,"T (1)","1","7",,,,"[CUDA memcpy DtoD]",5',
    '1.040000,1.000000,,1.000000,"T (1)","1","7",,,,"[CUDA memset]",6',
    '1.050000,,,,,,,,,"PC 0x400a10","[Unified Memory CPU page faults]",',
    '1.050000,90.000000,,,"T (1)",,,,,3,"[Unified Memory GPU page faults]",',
    '1.060000,1.000000,,,"T (1)",,,,,2.000000,"[Unified Memory Memcpy HtoD]",',
    '1.070000,1.000000,,,"T (1),T (0)",,,,,1.000000,"[Unified Memory Memcpy DtoD]",',
    '1.080000,1.000000,,,"T (1)","T (0)",,,,,0.500000,"[Unified Memory Memcpy DtoD]",',
]
TRACE_CELLS = {
    ("explicit", "host", "gpu0"): (200000, 1),
    ("explicit", "gpu1", "gpu0"): (4096, 1),
    ("explicit", "gpu1", "gpu1"): (1024, 1),
    ("unified", "host", "gpu1"): (2 << 20, 1),
    ("unified", "gpu1", "gpu0"): (3 << 19, 2),
}
SUMMARY = '"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"'


def copies(path):
    return {key: value for key, value in cells(path).items() if key[0] != "collective"}


def test_trace(tmp_path):
    path = save(tmp_path / "t.csv", TRACE)
    assert copies(path) == TRACE_CELLS
    assert totals(path)["kernel", "void f<int, 2>(int*, int)"] == (1, 2001)
    first = pick(rows("breakdown", path), "span_ns", "compute_ns", "comm_ns", "overlap_ns")[0]
    assert first == (25000, 2001, 4000, 1001)
    assert warnings("matrix", path) == ""


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(GPU_TRACE, GPU_TRACE.upper()),
        lambda text: 'loss, "unclosed\n' * 300 + text + "done, at last\n",
        lambda text: text.split("\n", 2)[2],
        lambda text: text.replace(",", ";").replace(");T", "),T").replace(".", ","),
    ],
)
def test_trace_as_users_save_it(tmp_path, change):
    path = tmp_path / "t.csv"
    path.write_bytes(change("\n".join(TRACE) + "\n").encode())
    assert copies(path) == TRACE_CELLS


@pytest.mark.parametrize("lost", [1, 12, 40, 70])
def test_cut_trace_keeps_whole_rows(tmp_path, lost):
    path = tmp_path / "t.csv"
    path.write_text("\n".join([*TRACE, TRACE[4][: -lost - 2]]))
    assert copies(path) == TRACE_CELLS
    assert "line 16 is cut off" in warnings("tally", path)


def test_faults_name_their_place_and_quote_nothing(tmp_path):
    bad = 'TOKEN=hunter2,1.0,,,"T (0)","1","7",,,,"f()",1'
    path = save(tmp_path / "t.csv", [*chatter(command="env TOKEN=hunter2"), *TRACE[2:], bad])
    done = run("tally", path)
    assert "line 16: Start is no time" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert "row of units" in run("tally", save(path, TRACE[:3] + TRACE[4:]), status=1).stderr
    nameless = [line.replace('"Name"', '"Label"') for line in TRACE]
    assert "no column Name" in run("tally", save(path, nameless), status=1).stderr
    assert "--csv" in run("tally", save(path, [*chatter(), "Type  Time"]), status=1).stderr
    assert totals(save(path, [*chatter(), "No kernels were profiled."])) == {}


def test_each_process_is_a_rank(tmp_path):
    path = save(tmp_path / "t.csv", [*chatter(8), *TRACE[2:4], TRACE[8], *TRACE[:5]])
    assert pick(rows("breakdown", path), "rank", "device") == [(0, 0), (1, 1)]
    save(tmp_path / "u.csv", TRACE[:5])
    assert pick(rows("breakdown", tmp_path), "rank", "device") == [(0, 0), (0, 1), (1, 0)]
    assert "2 processes count as one rank" in warnings("breakdown", tmp_path)


def test_api_trace_and_ranges(tmp_path):
    lines = ['"Start","Duration","Name","Correlation_ID"', "us,us,,", '1.0,,"[Range start] load",']
    lines += ['2.0,3.0,"cudaMalloc",1', '6.0,,"[Marker] here",', '9.0,,"[Range end] load",']
    assert totals(save(tmp_path / "t.csv", chatter() + lines)) == {
        ("api", "cudaMalloc"): (1, 3000),
        ("annotation", "load"): (1, 8000),
    }


def test_summary(tmp_path):
    lines = [
        *chatter(),
        SUMMARY,
        ",%,ms,,us,us,us,",
        '"GPU activities",75.0,1.5,3,500.0,400.0,600.0,"step(float*, int)"',
        '"GPU activities",25.0,0.5,2,250.0,200.0,300.0,"[CUDA memcpy HtoD]"',
        '"API calls",100.0,0.06,3,20.0,10.0,30.0,"cudaLaunchKernel"',
        "==7== NVTX result:",
        SUMMARY,
        ",%,s,,s,s,s,",
        '"Range:",100.0,2.0,1,2.0,2.0,2.0,"epoch"',
        '"GPU activities",100.0,0.0015,3,0.0005,0.0004,0.0006,"step(float*, int)"',
        "==7== Unified Memory profiling result:",
        '"Device","Count","Avg Size","Min Size","Max Size","Total Size","Total Time",""',
        '"T (0)",4,512.0KB,64.0KB,1.0MB,2.000000MB,1.5ms,"Host To Device"',
        '"T (0)",2,32.0KB,4.0KB,60.0KB,64.000000KB,0.000000,"Device To Host"',
        '"T (0)",9,,,,,1.0ms,"Gpu page fault groups"',
        "Total CPU Page faults: 3",
    ]
    path = save(tmp_path / "s.csv", lines)
    assert totals(path) == {
        ("kernel", "step(float*, int)"): (3, 1500000),
        ("copy", "[CUDA memcpy HtoD]"): (2, 500000),
        ("api", "cudaLaunchKernel"): (3, 60000),
        ("annotation", "epoch"): (1, 2000000000),
    }
    assert cells(path) == {
        ("explicit", "host", None): (None, 2),
        ("unified", "host", "gpu0"): (2097152, 4),
        ("unified", "gpu0", "host"): (65536, 2),
    }
    assert copies(save(path, lines[:6] + TRACE[1:])) == TRACE_CELLS


def test_summary_without_a_type_column(tmp_path):
    table = ['"Time(%)","Time","Calls","Avg","Min","Max","Name"', "%,us,,us,us,us,"]
    lines = [*chatter(), *table, '100.0,2.0,1,2.0,2.0,2.0,"f()"', "==7== API calls:", *table]
    path = save(tmp_path / "s.csv", [*lines, '100.0,3.0,1,3.0,3.0,3.0,"cudaFree"'])
    assert totals(path) == {("kernel", "f()"): (1, 2000), ("api", "cudaFree"): (1, 3000)}


LAUNCH_METRICS = [
    '"Device","Context","Stream","Kernel","Correlation_ID","nvlink_user_data_received",'
    '"sysmem_read_bytes","sysmem_write_bytes"',
    ",,,,,,,",
    '"T (0)","1","7","none(float*)",1,0,1000,160',
    '"T (0)","1","7","one(float*, int)",2,4096,2000,0',
    '"T (0)","1","7","two(float*, float*, int)",3,0,4000,160',
]
METRIC_SUMMARY = [
    '"Device","Kernel","Invocations","Event Name","Min","Max","Avg","Total"',
    '"T (1)","f()",2,"warps_launched",10,15,12,25',
    "==7== Metric result:",
    '"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"',
    '"T (1)","f()",2,"sysmem_read_bytes","Read",100,300,200',
    '"T (1)","f()",2,"sm_efficiency","Activity",80.5%,90.5%,85.5%',
    '"T (1)","f()",2,"dram_read_throughput","Rate",1.0KB/s,3.0KB/s,2.0KB/s',
    '"T (1)","f()",2,"dram_utilization","Use","Low (1)","Low (3)","Low (2)"',
]


def test_zero_copy_from_metrics(tmp_path):
    assert cells(save(tmp_path / "m.csv", chatter() + LAUNCH_METRICS)) == {
        ("zero-copy", "host", "gpu0"): (7000, 3),
        ("zero-copy", "gpu0", "host"): (320, 2),
    }
    path = save(tmp_path / "m.csv", chatter() + METRIC_SUMMARY)
    assert cells(path) == {("zero-copy", "host", "gpu1"): (400, 2)}


def test_metrics_with_thousands_separators_are_refused(tmp_path):
    lines = [*chatter(), *LAUNCH_METRICS, '"T (0)","1","7","f()",4,0,"1,000",160']
    assert "line 8: a value has a thousands" in warnings("matrix", save(tmp_path / "m.csv", lines))


def test_counters_from_metrics_and_events(tmp_path):
    table = rows("counters", save(tmp_path / "m.csv", chatter() + METRIC_SUMMARY))
    assert dict(pick(table, "counter", "value")) == {
        "warps_launched": 25,
        "sysmem_read_bytes": 400,
        "sm_efficiency": 85.5,
        "dram_read_throughput": 2048,
        "dram_utilization": 2,
    }
    table = rows("counters", save(tmp_path / "m.csv", chatter() + LAUNCH_METRICS))
    assert sum(row["value"] for row in table if row["counter"] == "sysmem_read_bytes") == 7000


def test_snoopie(tmp_path):
    lines = ["op_code, addr, running_dev_id, mem_dev_id, mem_range", "STG.E,0x10,1,0,4"]
    lines += ["STG.E.128,0x10,1,0,4", "LDG.E.64.SYS,0x10,1,0,4", "LDG.E.U8,0x10,1,0,4", "STG.E,0x1"]
    path = tmp_path / "snoopie_log_5.gz"
    path.write_bytes(gzip.compress("\n".join(lines).encode()))
    assert cells(path) == {
        ("zero-copy", "gpu1", "gpu0"): (20, 2),
        ("zero-copy", "gpu0", "gpu1"): (9, 2),
    }
    assert "line 6 is cut off" in warnings("matrix", path)


def test_comscribe_rows_of_six_and_seven_fields(tmp_path):
    ring = ["node,9f3c,0,0,1,1500,Ring"] * 2
    save(tmp_path / "comscribe_allreduce_0.csv", [*ring, "node,9f3c,0,0,2,1000,Tree"])
    save(tmp_path / "comscribe_reduce_1.csv", ["My run", "node;9f3c;1;1;2;1000"])
    assert cells(tmp_path) == {
        ("collective", "gpu0", "gpu1"): (3000, 2),
        ("collective", "gpu0", "gpu2"): (1000, 1),
        ("collective", "gpu1", "gpu2"): (1000, 1),
    }


def test_comscribe_communicators_stay_apart(tmp_path):
    world = [f"node,aa,{r},{r},{(r + 1) % 4},10,Ring" for r in range(4)]
    pair = ["node,bb,1,0,1,7,Ring", "node,bb,3,1,0,7,Ring"]
    found = cells(save(tmp_path / "comscribe_allreduce_0.csv", world + pair))
    assert found["collective", "gpu1", "gpu3"] == (7, 1)
    assert found["collective", "gpu0", "gpu1"] == (10, 1)


def test_nccl_calls_in_the_same_file_are_not_lost_in_silence(tmp_path):
    call = Rank(0).call("AllReduce", 300, 2)
    path = save(tmp_path / "job.out", [TRACE[0], call, *TRACE[1:]])
    assert cells(path) == cells(save(tmp_path / "plain.csv", TRACE))
    assert "NCCL's calls in it are not read" in warnings("matrix", path)
    save(path, [*chatter(), call])
    assert "NCCL's calls in it are not read" in run("matrix", path, status=1).stderr


def test_a_migration_scrambled_by_moving_columns_is_no_kernel(tmp_path):
    (path := tmp_path / "moved.csv").write_text(
        "==7== Profiling result:\n"
        '"Name","Start","Duration","Device","Stream","Context","Unified Memory"\n'
        ",s,us,,,,KB\n"
        '"gemm",1.0,2.0,"T (0)","7","1",\n'
        '"0x7f0000001000",1.3,3.0,"T (1)",,"T (0)",,"[Unified Memory Memcpy DtoD]"\n'
    )
    assert pick(rows("tally", path), "name") == ["gemm"]
    assert "line 5" in warnings("tally", path) and "order of columns" in warnings("tally", path)
