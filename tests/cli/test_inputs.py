"""Which files are read, and which rank each is."""

import gzip

import pytest
from harness import pick, result, rows, run, tables, warnings
from traces import kernel, op, text, write


def lasting(dur, start=10):
    return [op("aten::mm", start, 1), kernel("gemm", start, dur)]


def compute_us(*args):
    return {row["rank"]: row["compute_ns"] // 1000 for row in rows("breakdown", *args)}


@pytest.mark.parametrize(
    ("path", "rank"),
    [
        ("rank12.json", 12),
        ("host_RANK-7.pt.trace.json", 7),
        ("rank_3/plugins/t.json", 3),
        ("job_rank5/t.json", 5),
        ("tp_rank1_rank9.json", 9),
        ("crank4.json", 0),
    ],
)
def test_a_rank_from_the_path(tmp_path, path, rank):
    write(tmp_path / path, lasting(5))
    assert compute_us(tmp_path) == {rank: 5}


def test_the_name_of_the_whole_folder_is_no_rank(tmp_path):
    write(tmp_path / "test_rank8/t.json", lasting(5))
    assert compute_us(tmp_path / "test_rank8") == {0: 5}


def test_metadata_wins_even_if_it_comes_last(tmp_path):
    write(tmp_path / "rank0.json", lasting(5), late={"distributedInfo": {"rank": 1}})
    write(tmp_path / "rank1.json", lasting(7), rank=0)
    assert compute_us(tmp_path) == {0: 7, 1: 5}
    assert compute_us(tmp_path, "--ranks", "1") == {1: 5}


def test_files_without_ranks_are_numbered_in_numeric_order(tmp_path):
    for number in (10, 9, 100):
        write(tmp_path / f"worker{number}.json", lasting(number))
    (tmp_path / "worker11.json").write_text("")
    (tmp_path / "a_big_config.json").write_text('{"a": "%s"}' % ("x" * 100000))
    assert compute_us(tmp_path) == {0: 9, 1: 10, 3: 100}
    assert "numbered in file order" in warnings("breakdown", tmp_path)


def test_the_cycles_of_one_worker_are_one_rank(tmp_path):
    write(tmp_path / "host_1.1700000000001.pt.trace.json", lasting(5))
    write(tmp_path / "host_1.1700000000002.pt.trace.json", lasting(6, start=900))
    assert compute_us(tmp_path, "--strict") == {0: 11}


@pytest.mark.parametrize("stated", [{"rank": 3}, {"late": {"distributedInfo": {"rank": 3}}}])
def test_successive_captures_add_up_without_the_gap_between_them(tmp_path, stated):
    write(tmp_path / "a.json", [*lasting(5), kernel("gemm", 20, 5)], **stated)
    write(tmp_path / "b.json", lasting(7, start=10**6), **stated)
    table = rows("breakdown", tmp_path, "--strict")
    assert pick(table, "rank", "span_ns", "compute_ns", "idle_ns") == [(3, 22000, 17000, 5000)]


def test_of_duplicates_the_richer_is_kept(tmp_path):
    write(tmp_path / "a.json", lasting(50), rank=0)
    (tmp_path / "b.json.gz").write_bytes(
        gzip.compress(text([*lasting(50), kernel("k", 70, 1)], rank=0).encode())
    )
    assert compute_us(tmp_path) == {0: 51}
    assert "a.json: left out as a duplicate" in warnings("tally", tmp_path)
    assert pick(rows("info", tmp_path), "status", "compression") == [
        ("duplicate", None),
        ("used", "gzip"),
    ]


def test_unreadable_and_missing_ranks_are_named(tmp_path):
    for rank in (0, 1, 4):
        write(tmp_path / f"rank{rank}.json", lasting(5), rank=rank, world=8)
    (tmp_path / "rank2.json.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "rank3.json").write_bytes(b"")
    assert list(compute_us(tmp_path)) == [0, 1, 4]
    told = warnings("breakdown", tmp_path)
    assert "rank2.json.gz: not read (rank 2): the gzip data is cut off" in told
    assert "rank3.json: not read (rank 3): the file is empty" in told
    assert "5 of the job's 8 ranks are missing: 2-3,5-7" in told
    assert warnings("breakdown", tmp_path, "--ranks", "0-1") == ""
    assert "the readable ranks are 0-1,4" in run(tmp_path, "--ranks", "9", status=1).stderr


def test_what_is_no_trace_is_passed_over_in_silence(tmp_path):
    trace = write(tmp_path / "t.json", lasting(5))
    write(tmp_path / "pipeviz_0-512-64.json", [op("F-0", 5, 9, pid=0, tid=64)])
    write(tmp_path / ".ipynb_checkpoints/t.json", lasting(9))
    (tmp_path / "config.json").write_text('{"a": 1}')
    (tmp_path / "stdout.log").write_text("[rank0]: done\n")
    (tmp_path / "stderr.log").write_text("")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "z_link.json").symlink_to(trace)
    assert compute_us(tmp_path, trace, "--strict") == {0: 5}
    assert pick(rows("info", tmp_path), "status") == ["passed over"] * 5 + ["used"]
    assert compute_us(tmp_path / "pipeviz_0-512-64.json") == {64: 9}


def test_info_lists_ranks_used_devices_and_groups(tmp_path):
    devices = [{"id": i, "name": "H100", "totalGlobalMem": 80} for i in range(8)]
    groups = [{"pg_name": "0", "pg_desc": "default_pg", "ranks": [0, 1]}]
    for rank in range(2):
        events = [op("aten::mm", 5, 20), kernel("k", 10, 5, device=rank + 4)]
        write(
            tmp_path / f"{rank}.json",
            events,
            rank=rank,
            world=2,
            groups=groups,
            deviceProperties=devices,
        )
    found = tables("info", tmp_path)
    assert pick(found["ranks"], "rank", "pid", "events", "recorded_ns") == [
        (0, 500, 2, 20000),
        (1, 500, 2, 20000),
    ]
    assert pick(found["devices"], "rank", "device", "name") == [(0, 4, "H100"), (1, 5, "H100")]
    assert pick(found["groups"], "group", "description", "size", "ranks") == [
        ("0", "default_pg", 2, "0-1")
    ]


@pytest.mark.parametrize("command", [["summary"], ["info"], ["tally", "--per-rank"], ["breakdown"]])
def test_output_does_not_depend_on_threads(tmp_path, command):
    for rank in range(40):
        events = [
            kernel(f"k{i * rank % 11}", 10 * i, 5 + rank % 9) for i in range(20 + rank * 7 % 50)
        ]
        write(tmp_path / f"t{rank}.json", [*events, "broken"], rank=rank)
    outputs = {run(*command, tmp_path, "-j", jobs, "--format", "json").stdout for jobs in (1, 2, 7)}
    assert len(outputs) == 1 and len(result(*command, tmp_path)["warnings"]) >= 40
