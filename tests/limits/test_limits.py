"""Past each limit of docs/limits.md comes a quick refusal, in little memory."""

import gzip
import json
import pickle

import commands
import pytest
from confined import run, unsanitized
from harness import pick
from traces import kernel, text

MEMORY_MIB = 400
LOG_HEADER = b"rank,step,op,start_us,duration_us\n"
ROCM_HEADER = b"Name,Calls,TotalDurationNs\n"
DUMP = b'{"version": "2.4", "pg_config": {}, "pg_status": {}, "entries": '


def packed(start, filler, mebibytes):
    """A gzip file of many members, which is quick to make. Each packs about 1,020 to 1."""
    return gzip.compress(start) + gzip.compress(filler * (4 << 20)) * (mebibytes // 4)


def nested_pickle():
    dump = pickle.dumps({"version": "2.4", "pg_config": {}, "entries": "@"}, 2)
    return dump.replace(b"X\x01\0\0\0@", b"]" * 100_000 + b"a" * 99_999)


TOO_LONG = "longer than the limit of 64 MiB"
TOO_PACKED = "more than the limit of 1000 times its size"
REFUSED = {
    "long event": (lambda: packed(b'{"traceEvents": [{"name": "', b"a", 100), TOO_LONG),
    "long row": (lambda: packed(LOG_HEADER + b"0,1,", b"a", 100), TOO_LONG),
    "open quote": (lambda: packed(ROCM_HEADER + b'"', b"\n", 100), TOO_LONG),
    "long line": (
        lambda: packed(b"h:1:1 [0] NCCL INFO Bootstrap : Using x\n", b"a", 100),
        TOO_LONG,
    ),
    "wide row": (lambda: packed(LOG_HEADER + b"0,1,", b",", 60), "limit of 1,048,576 fields"),
    "large dump": (lambda: packed(DUMP + b"[", b" ", 200), TOO_LONG),
    "deep event": (lambda: b'{"traceEvents": [{"a": ' + b"[" * 10**6, "limit of 256 levels"),
    "deep dump": (lambda: DUMP + b"[" * 100 + b"]" * 100 + b"}", "limit of 32 levels"),
    "packed trace": (lambda: packed(b'{"traceEvents": [{"ph": "i"},', b" ", 8000), TOO_PACKED),
    "high rank": (lambda: LOG_HEADER + b"1073741824,1,F,0,1\n", "limit of 1,073,741,823"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_limit(tmp_path, case):
    make, cause = REFUSED[case]
    (tmp_path / "big").write_bytes(make())
    done = run("summary", tmp_path / "big", "-j1", memory_mib=MEMORY_MIB)
    assert done.returncode == 1 and "big: " in done.stderr and cause in done.stderr, done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("seed", ["ascend/export.db", "recording/device"])
def test_what_is_unpacked_into_memory_has_the_same_limit(tmp_path, seed):
    (tmp_path / "big").write_bytes(packed((commands.SEEDS / seed).read_bytes(), b"\0", 8000))
    done = run("summary", tmp_path / "big", "-j1", memory_mib=1024)
    assert done.returncode == 1 and TOO_PACKED in done.stderr, done.stderr


def test_a_pickle_of_any_depth_ends(tmp_path):
    (tmp_path / "dump").write_bytes(nested_pickle())
    assert run("hang", tmp_path / "dump", memory_mib=MEMORY_MIB).returncode in (0, 1)


def test_the_highest_rank_costs_no_memory(tmp_path):
    highest = 2**30 - 1
    (tmp_path / "in").mkdir()
    for rank in (0, highest):
        place = f"{rank},{rank},{rank},{rank}"
        (tmp_path / f"in/{rank}.csv").write_text(
            "rank,step,stage,replica,microbatch,op,start_us,duration_us\n"
            f"{place},{rank},F,0,9\n{place},{rank},all_reduce,9,9\n"
        )
    (tmp_path / "in/t.json").write_text(text([kernel("k", 1, 1)], rank=highest - 1, world=highest))
    for line in (["report", "-o", "r.html"], ["timeline", "-o", "t.pftrace"]):
        done = run(*line[:2], tmp_path / line[2], tmp_path / "in", "-j1", memory_mib=MEMORY_MIB)
        assert done.returncode == 0, done.stderr
    found = json.loads(run("info", tmp_path / "in", "--format=json").stdout)
    assert pick(found["tables"]["ranks"], "rank") == [0, highest - 1, highest]


@unsanitized
def test_a_rank_larger_than_memory(tmp_path):
    rows = gzip.compress(b"0,1,F,0,1\n0,1,B,1,1\n0,1,F,2,2\n" * 100_000, 1)
    (tmp_path / "big").write_bytes(gzip.compress(LOG_HEADER) + rows * 100)
    done = run("report", tmp_path / "big", "-o", tmp_path / "r.html", "-j1", memory_mib=100)
    assert (done.returncode, done.stderr) == (1, f"rankscope: {tmp_path}/big: out of memory\n")
    assert not (tmp_path / "r.html").exists()
