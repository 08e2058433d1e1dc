"""THAPI's CTF traces, generated, through the real libbabeltrace2."""

import json
import random

import pytest
from harness import pick, rows, run, tables, warnings
from thapi_traces import MPI, ZE, aggregate, write

COPY = "zeCommandListAppendMemoryCopy(M2D)"
START_NS = 1_750_000_000_000_000_000


def process(host, pid):
    device = {"kind": "device", "did": 0x55AA00, "sdid": 0x55AB00}
    events = [
        {"kind": "host", "name": "zeInit", "ts": 0, "dur": 100},
        {"kind": "host", "name": "zeInit", "ts": 100, "dur": 300},
        {"kind": "host", "name": "zeEventQueryStatus", "ts": 400, "dur": 50, "err": 1},
        {"kind": "host", "name": "MPI_Send", "ts": 500, "dur": 70, "backend": MPI},
        {"kind": "traffic", "name": "MPI_Send", "ts": 500, "size": 8, "backend": MPI},
        {"kind": "traffic", "name": COPY, "ts": 600, "size": 4096},
        {"kind": "traffic", "name": "zeMemAllocDevice", "ts": 600, "size": 1 << 20},
        device | {"name": COPY, "ts": 1000, "dur": 500},
        device | {"name": "_Z4gemmv", "ts": 2000, "dur": 1000, "metadata": "SIMD32"},
        device | {"name": "_Z4gemmv", "ts": 3000, "dur": 2000, "metadata": "SIMD16"},
    ]
    common = {"hostname": host, "vpid": pid, "vtid": pid, "backend": ZE}
    return [common | event | {"ts": START_NS + event["ts"]} for event in events]


def write_job(root, model):
    for host, pids in (("node10", [7]), ("node9", [31, 30])):
        events = [event for pid in pids for event in process(host, pid)]
        write(root / host / "trace", model, aggregate(events) if model == "aggreg" else events)
    (root / "thapi_metadata.yaml").write_text(f"---\n:type: {model}\n")
    return root


def replay(*arguments, **options):
    return run("compat", "iprof", "-r", *arguments, **options).stdout


@pytest.mark.parametrize("model", ["lttng", "aggreg"])
def test_tally_ranks_and_copies(tmp_path, model):
    write_job(tmp_path, model)
    tally = pick(rows("tally", tmp_path), "domain", "name", "calls", "min_ns", "errors", "bytes")
    assert sorted(tally) == [
        ("api", "MPI_Send", 3, 70, 0, 24),
        ("api", "zeEventQueryStatus", 3, None, 3, None),
        ("api", "zeInit", 6, 100, 0, None),
        ("copy", COPY, 3, 500, 0, 3 * 4096),
        ("kernel", "_Z4gemmv", 6, 1000, 0, None),
    ]
    assert pick(tables("info", tmp_path)["ranks"], "rank", "host", "pid") == [
        (0, "node9", 30),
        (1, "node9", 31),
        (2, "node10", 7),
    ]
    assert "numbered by host and pid" in warnings("tally", tmp_path)
    matrix = rows("matrix", tmp_path)
    assert set(pick(matrix, "kind", "src", "dst")) == {("explicit", "host", None)}
    assert sum(pick(matrix, "bytes")) == 3 * 4096


def test_intervals_give_a_breakdown_and_a_timeline(tmp_path):
    job = write_job(tmp_path / "job", "lttng")
    assert pick(rows("breakdown", job), "device", "span_ns", "compute_ns", "memory_ns") == 3 * [
        (0, 4000, 3000, 500)
    ]
    replay(job, "-l", tmp_path / "out.pftrace")
    assert b"zeInit" in (tmp_path / "out.pftrace").read_bytes()
    assert "node10 - vpid: 7" in replay(job, "-t")


def test_both_models_replay_to_the_same_tally(tmp_path):
    intervals, sums = (write_job(tmp_path / model, model) for model in ("lttng", "aggreg"))
    for flags in ([], ["-k"], ["-e"], ["-j", "-k"]):
        assert replay(intervals, *flags) == replay(sums, *flags)
    assert "BACKEND_ZE | 2 Hostnames | 3 Processes | 3 Threads |" in replay(sums)
    tally = json.loads(replay(sums, "-j", "-k"))
    assert tally["host"]["1"]["data"]["zeInit"] == {"call": 6, "max": 300, "min": 100, "time": 1200}
    assert tally["host"]["1"]["data"]["zeEventQueryStatus"]["error"] == 3
    assert tally["device"]["data"]["gemm()[SIMD16]"]["time"] == 6000
    assert tally["traffic"]["3"]["data"]["MPI_Send"]["time"] == 24
    assert list(json.loads(replay(sums, "-j", "-b", "mpi"))["host"]) == ["3"]
    # The two views of one run are not counted twice.
    assert rows("tally", tmp_path) == rows("tally", intervals)


def test_an_empty_text_does_not_take_that_of_an_earlier_event(tmp_path):
    write(tmp_path, "lttng", process("node", 1) * 40)
    assert set(json.loads(replay(tmp_path, "-j", "-k"))["device"]["data"]) == {
        COPY,
        "gemm()[SIMD16]",
        "gemm()[SIMD32]",
        "Total",
    }


def test_replay_finds_the_newest_trace_in_thapi_home(tmp_path):
    write_job(tmp_path / "a.b" / "thapi-traces" / "thapi_aggreg--2026-01-01", "aggreg")
    assert "zeInit" in replay(env={"THAPI_HOME": str(tmp_path / "a.b")}, cwd=tmp_path)


def test_a_damaged_trace_costs_only_itself(tmp_path):
    stream = write_job(tmp_path, "lttng") / "node9" / "trace" / "stream"
    stream.write_bytes(stream.read_bytes()[:-9])
    assert "node9/trace/metadata: the CTF trace is damaged or cut off" in warnings("info", tmp_path)
    assert "node10" in pick(tables("info", tmp_path)["ranks"], "host")
    assert "damaged or cut off" in run("compat", "iprof", "-r", tmp_path).stderr


@pytest.mark.parametrize("name", ["stream", "metadata"])
def test_random_damage_never_ends_the_program(tmp_path, name):
    path = write_job(tmp_path, "lttng") / "node9" / "trace" / name
    whole, chance = path.read_bytes(), random.Random(name)
    for _ in range(5):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        path.write_bytes(damaged)
        assert "node10" in pick(tables("info", tmp_path)["ranks"], "host")


def test_a_raw_trace_is_refused_with_the_remedy(tmp_path):
    write(tmp_path, "lttng", [])
    metadata = tmp_path / "metadata"
    metadata.write_text(metadata.read_text().replace("lttng:", "lttng_ust_ze:"))
    assert "run iprof again without -t" in run("tally", tmp_path, status=1).stderr
