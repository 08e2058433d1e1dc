"""JAX's and TensorFlow's .xplane.pb: real JAX on CPU devices, and generated GPUs and TPUs."""

import gzip
import json
import subprocess
import sys

import pytest
from harness import ROOT, pick, rows, run, tables, warnings
from xplanes import Plane, gpu_job, listed, message, space, tpu_core, tpu_host


def write(folder, *planes, host="node"):
    folder.mkdir(exist_ok=True, parents=True)
    path = folder / f"{host}.xplane.pb"
    path.write_bytes(space(*planes, host=host))
    return path


def ask(path, query):
    return [tuple(row.values()) for row in rows("sql", path, "-e", query)]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    subprocess.run([sys.executable, ROOT / "tests/support/jax_job.py", folder], check=True)
    return folder


def test_each_real_cpu_device_is_a_rank_with_every_step(real):
    found = tables("info", real)
    assert pick(found["ranks"], "rank", "world_size", "steps") == [(i, 4, 8) for i in range(4)]
    assert pick(found["info"], "format", "status") == [
        ("chrome", "passed over"),
        ("xplane", "used"),
    ]
    assert warnings("breakdown", real) == ""


def test_real_collectives_have_their_sizes_and_members(real):
    found = pick(tables("collectives", real)["operations"], "op", "group", "calls", "bytes")
    assert sorted(found, key=str) == [
        ("all_gather", "ranks 0-1", 16, 16 * 128 * 256 * 4),
        ("all_gather", "ranks 2-3", 16, 16 * 128 * 256 * 4),
        ("all_reduce", "ranks 0,2,1,3", 32, 32 * 256 * 256 * 4),
        ("recv", None, 32, 32 * 256 * 256 * 4),
        ("send", None, 32, 32 * 256 * 256 * 4),
    ]
    sent = [row for row in rows("matrix", real) if row["kind"] == "p2p"]
    ring = {("rank0", "rank2"), ("rank2", "rank1"), ("rank1", "rank3"), ("rank3", "rank0")}
    assert set(pick(sent, "src", "dst")) == ring


def test_real_work_belongs_to_its_device_and_step(real):
    counts = "SELECT rank, step, count(*) FROM events WHERE name LIKE '%tanh%' GROUP BY 1, 2"
    expected = [(rank, step, 12 if rank == 2 else 3) for rank in range(4) for step in range(8)]
    assert ask(real, counts) == expected
    # The program is one chain, so nothing runs beside a collective.
    assert pick(rows("breakdown", real), "overlap_ns") == [0] * 4


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("ahead", [(r, step, 12 if r == 2 else 3) for r in range(4) for step in range(8)]),
        ("alone", [(0, step, step + 1) for step in range(8)]),
    ],
)
def test_real_work_has_its_step_when_the_host_runs_ahead(tmp_path, mode, expected):
    job = ROOT / "tests/support/jax_job.py"
    subprocess.run([sys.executable, job, tmp_path, "8", mode], check=True)
    counts = "SELECT rank, step, count(*) FROM events WHERE name LIKE '%tanh%' GROUP BY 1, 2"
    assert ask(tmp_path, counts) == expected
    flops = sum(row["flops"] for row in rows("efficiency", tmp_path))
    assert flops == sum(n for *_, n in expected) * 2 * (384 if mode == "alone" else 256) ** 3


def queued_runs(folder, *runs):
    """Three steps with one call each. A run is its thread, start and device."""
    host = Plane("/host:CPU")
    for step in range(3):
        host.add("python", "train", 100 + 100 * step, 90, step_num=step)
        host.add("python", "Executable::ExecuteHelperOnSingleDevice", 110 + 100 * step, 50)
    for number, (thread, start, device) in enumerate(runs):
        host.add(thread, "add", start, 10, hlo_op="add", run_id=90 - number, device_ordinal=device)
    return write(folder, host)


def test_runs_from_before_the_capture_and_inside_a_call_do_not_shift_the_others(tmp_path):
    runs = ("pool", 150, 0), ("python", 220, 0), ("pool", 400, 0), ("pool", 500, 0)
    path = queued_runs(tmp_path, *runs)
    steps = ask(path, "SELECT step FROM events WHERE name = 'add' ORDER BY start_ns")
    assert steps == [(None,), (1,), (0,), (2,)]
    assert warnings("breakdown", path) == ""


def test_queues_of_several_devices_are_not_told_apart_in_silence(tmp_path):
    path = queued_runs(tmp_path, ("pool", 400, 0), ("pool", 500, 1), ("pool", 600, 0))
    assert "may have the wrong step" in warnings("breakdown", path)
    advice = run("efficiency", path).stdout
    assert ".xplane.pb" in advice and "PyTorch" not in advice


def test_real_products_have_their_flops(real):
    product = 2 * 256**3
    flops = pick(rows("efficiency", real), "flops")
    assert flops == [8 * rounds * product for rounds in (3, 3, 12, 3)]


def test_products_on_gpus_and_tpus_are_rated(tmp_path):
    gpus = tables("efficiency", write(tmp_path / "gpu", *gpu_job(devices=2)))
    assert pick(gpus["efficiency"], "flops") == [12 * 2 * 128 * 512 * 256] * 2
    assert pick(gpus["roofline"], "class", "shapes", "dtype") == [
        ("gemm", "[[128,512],[512,256]]", "bf16")
    ]
    [tpu] = rows("efficiency", write(tmp_path / "tpu", tpu_core(0)))
    assert (tpu["flops"], tpu["peak_tflops"]) == (12 * 10**9, 100)
    assert tpu["mfu"] == pytest.approx(0.04)


def test_every_tpu_has_its_peak_and_the_bytes_of_its_loops(tmp_path):
    cores = [tpu_core(i, steps=1) for i in range(2)]
    for core in cores:
        text = "%add_fusion = f32[1000] fusion(f32[1000] %a), kind=kLoop"
        core.type(text, hlo_category="loop fusion", flops=1000, bytes_accessed=8000)
        core.add("XLA Ops", text, 9999, 1)
    found = tables("efficiency", write(tmp_path, *cores))
    assert pick(found["efficiency"], "peak_tflops", "modelled_share") == [(100, 1)] * 2
    assert ("elementwise", 2000, 16_000) in pick(found["roofline"], "class", "flops", "bytes")


def test_a_host_that_asks_for_whole_programs_does_not_set_the_pace(tmp_path):
    host = Plane("/host:CPU")
    for step in range(12):
        host.add("python", "train", 8900 + 1000 * step, 1000, step_num=step)
        host.add("python", "Execute", 8905 + 1000 * step, 50, _pt=12, _p=100 * step)
    path = write(tmp_path, tpu_core(0, steps=12), host)
    gains = dict(pick(rows("summary", path), "kind", "gain_ratio"))
    assert gains["exposed-comm"] == pytest.approx(0.3, abs=0.02) and "host-late" not in gains


def test_an_allocator_is_a_counter_of_the_timeline(tmp_path):
    host = Plane("/host:CPU")
    for at, size in [(9000, 4096), (9500, 1024)]:
        host.add("python", "MemoryAllocation", at, 0, index_on_host=0, bytes_allocated=size)
    run("timeline", write(tmp_path / "in", tpu_core(0), host), "-o", tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert [event["args"]["value"] for event in events if event["ph"] == "C"] == [4096, 1024]


def test_a_slow_gpu_of_one_process_is_found(tmp_path):
    path = write(tmp_path, *gpu_job(slow=2))
    assert pick(rows("breakdown", path), "rank", "device", "compute_ns", "comm_ns") == [
        (i, i, 18_000_000, 1_200_000) if i == 2 else (i, i, 12_000_000, 7_200_000) for i in range(4)
    ]
    assert pick(rows("stragglers", path), "rank", "straggler")[0] == (2, True)
    [row] = tables("collectives", path)["operations"]
    assert pick([row], "op", "calls", "bytes", "wait_ns") == [
        ("all_reduce", 48, 48 * 128 * 256 * 2, 36 * 500_000)
    ]


def test_and_also_when_the_host_s_lead_is_small_beside_a_long_profile(tmp_path):
    [finding, *_] = rows("summary", write(tmp_path, *gpu_job(slow=2, steps=60)))
    assert pick([finding], "kind", "ranks") == [("slow-rank", "2")]
    assert finding["gain_ratio"] == pytest.approx(375 / 1600, abs=0.01)


def test_a_kernel_has_the_step_of_its_launch_and_its_device_the_launching_thread(tmp_path):
    path = write(tmp_path, *gpu_job(devices=2, steps=3))
    query = """SELECT k.rank, k.step, c.track, k.start_ns - 1750000000000000000 FROM events k
               JOIN events c ON c.id = k.launch_id WHERE k.name = 'nvjet_gemm' ORDER BY 1, 2"""
    assert ask(path, query) == [
        (rank, step, f"execute/{rank}", 5_000_000 + 1_100_000 * step)
        for rank in range(2)
        for step in range(3)
    ]


def axis(size):
    return 1, message((2, size))


GROUPINGS = {
    "listed": listed([0, 2], [1, 3]),
    "in the instruction": (49, message((1, [0, 2]))),
    "iota": (92, message((1, 2), (2, 2), (3, [2, 2]), (4, [1, 0]))),
    "iota, as first written": (87, message((2, message((2, 2), (3, [2, 2]), (4, [1, 0]))))),
    "mesh": (93, message((1, message(axis(2), axis(2))), (2, message((1, 0))))),
    "part of a mesh's axis": (
        93,
        message((1, message(axis(4))), (2, message((2, message((1, 1), (2, 2)))))),
    ),
}


@pytest.mark.parametrize("way", GROUPINGS)
def test_every_way_to_list_replica_groups(tmp_path, way):
    path = write(tmp_path, *gpu_job(groups=GROUPINGS[way]))
    groups = dict(pick(rows("collectives", path), "rank", "group"))
    assert groups[0] == groups[2] == "ranks 0,2"
    assert groups[1] == groups[3] == (None if way == "in the instruction" else "ranks 1,3")


def test_hosts_count_on_and_a_later_capture_does_not(tmp_path):
    for host in "node2", "node10":
        write(tmp_path / "plugins/profile/1", *gpu_job(devices=2, total=4), host=host)
    later = tmp_path / "plugins/profile/2/node10.xplane.pb"
    later.parent.mkdir()
    start_ns = 1_750_000_001_000_000_000
    later.write_bytes(space(*gpu_job(devices=2, total=4), host="node10", start_ns=start_ns))
    assert pick(tables("info", tmp_path)["ranks"], "rank", "host", "captures") == [
        (0, "node2", 1),
        (1, "node2", 1),
        (2, "node10", 2),
        (3, "node10", 2),
    ]


def test_a_process_with_one_gpu_takes_its_rank_from_its_path(tmp_path):
    path = write(tmp_path / "rank3", *gpu_job(devices=1, total=4))
    assert pick(rows("collectives", path), "rank", "group") == [(3, "ranks 0-3")]


def test_copies_on_a_gpu(tmp_path):
    gpu = Plane("/device:GPU:0")
    details = "kind_src:pageable kind_dst:device size:{} dest:{} async:1"
    gpu.add("Stream #1(MemcpyH2D)", "MemcpyH2D", 0, 5, memcpy_details=details.format(100, 0))
    gpu.add("Stream #2(MemcpyP2P)", "MemcpyP2P", 5, 5, memcpy_details=details.format(200, 3))
    gpu.add("Stream #3(Other)", "CopyDeviceToHost", 10, 5, memcpy_details="kind:Unknown size:300")
    gpu.add("XLA Ops", "a view of the same work", 0, 15)
    path = write(tmp_path, gpu)
    assert pick(rows("breakdown", path), "compute_ns", "memory_ns") == [(0, 15000)]
    assert sorted(pick(rows("matrix", path), "bytes", "src", "dst")) == [
        (100, "host", "gpu0"),
        (200, "gpu0", "gpu3"),
        (300, "gpu0", "host"),
    ]


def test_on_a_tpu_a_loop_is_no_work_and_a_second_half_is_waiting(tmp_path):
    path = write(tmp_path, tpu_core(0, first_id=4), tpu_core(1, first_id=4), tpu_host(2))
    assert pick(rows("breakdown", path), "rank", "compute_ns", "exposed_comm_ns", "memory_ns") == [
        (rank, 1_200_000, 900_000, 900_000) for rank in (4, 5)
    ]
    assert pick(rows("collectives", path), "op", "calls", "bytes") == [("all_gather", 3, 6144)] * 2
    copies = [row for row in rows("matrix", path) if row["kind"] == "explicit"]
    assert pick(copies, "src", "bytes") == [("host", 6144)] * 2


@pytest.mark.parametrize("host, first", [([tpu_host(2)], 10), ([], 0)])
def test_a_tpu_has_the_steps_that_asked_for_its_programs_or_else_its_own(tmp_path, host, first):
    path = write(tmp_path, tpu_core(0), tpu_core(1), *host)
    assert pick(rows("breakdown", path, "--per-step"), "rank", "step", "compute_ns") == [
        (rank, first + step, 400_000) for rank in range(2) for step in range(3)
    ]


def test_tensorflow_on_a_cpu_has_operators(tmp_path):
    host = Plane("/host:CPU")
    host.type("dense/MatMul:MatMul", "MatMul")
    host.add("tf_Compute", "ExecutorState::Process", 0, 50)
    host.add("tf_Compute", "dense/MatMul:MatMul", 10, 30)
    host.add("python", "$train.py:9 main", 0, 50)
    found = pick(rows("tally", write(tmp_path, host)), "domain", "name")
    assert ("op", "MatMul") in found and ("annotation", "ExecutorState::Process") in found


def test_a_cut_off_profile_keeps_its_whole_planes(tmp_path):
    planes = gpu_job()
    whole = space(*planes)
    cut = whole[: whole.index(b"/device:GPU:2") + 200]
    for name, data in ("a.xplane.pb", cut), ("b.pb.gz", gzip.compress(cut)):
        (tmp_path / name).write_bytes(data)
        assert pick(tables("info", tmp_path / name)["ranks"], "rank", "cut_off") == [
            (0, True),
            (1, True),
        ]
        assert "/device:GPU:2 and what follows it are lost" in warnings("tally", tmp_path / name)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"not a profile", "no XPlane profile"),
        (space(Plane("/host:CPU")), "holds no events"),
        (space(*gpu_job())[:100], "cut off at byte 100"),
    ],
    ids=["text", "empty", "cut"],
)
def test_nonsense_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "x.xplane.pb").write_bytes(data)
    assert cause in run("tally", tmp_path / "x.xplane.pb", status=1).stderr


def test_a_broken_event_costs_only_itself(tmp_path):
    gpu = Plane("/device:GPU:0")
    gpu.add("Stream #1", "fine", 0, 5)
    gpu.add("Stream #1", "negative", 10, -5)
    path = write(tmp_path, gpu)
    assert pick(rows("tally", path), "name") == ["fine"]
    assert "left out 1 event" in warnings("tally", path)
