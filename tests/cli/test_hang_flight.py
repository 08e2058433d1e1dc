"""`hang` and the other commands on generated Flight Recorder dumps."""

import gzip
import json
import pickle
import random

import pytest
from flight_dumps import job, write
from harness import pick, result, rows, run, tables, warnings


def diagnose(folder, ranks, **options):
    """The culprits, and the findings' kinds and messages."""
    found = tables("hang", write(folder, ranks, **options))
    culprits = [row["rank"] for row in found["hang"] if row["culprit"]]
    return culprits, pick(found["findings"], "kind"), " ".join(pick(found["findings"], "message"))


@pytest.mark.parametrize("protocol", [2, 4, 5, None])
@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_a_rank_that_never_arrived(tmp_path, protocol, backend):
    ranks = job(4, backend)
    frames = [
        {"name": "all_reduce", "filename": "/lib/torch/distributed/c10d.py", "line": 9},
        {"name": "step", "filename": "tr\u00e4in.py", "line": 70000},
    ]
    for rank in ranks[:2] + ranks[3:]:
        rank.call(frames=frames)
    culprits, kinds, text = diagnose(tmp_path, ranks, protocol=protocol)
    assert (culprits, kinds) == ([2], ["hang-absent"])
    assert f"Rank 2 never arrived at {backend}:all_reduce #2 of default_pg" in text
    assert "tr\u00e4in.py:70000 in step" in text
    assert pick(rows("hang", tmp_path), "state", "call", "group", "sequence", "root")[1:3] == [
        ("in-call", f"{backend}:all_reduce", "0", 2, 2),
        ("outside", None, None, None, None),
    ]


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_a_job_that_is_in_step_has_no_finding(tmp_path, backend):
    assert diagnose(tmp_path, job(3, backend)) == ([], [], "")
    assert run("hang", tmp_path).stdout.startswith("No rank was waiting for another.")


def test_empty_dumps_cannot_tell(tmp_path):
    empty = {"version": "2.10", "pg_config": {}, "pg_status": {}, "entries": []}
    for rank in range(2):
        (tmp_path / f"rank_{rank}").write_bytes(pickle.dumps(empty))
    found = tables("hang", tmp_path)
    assert pick(found["findings"], "kind") == ["cannot-tell"]
    assert not any(pick(found["hang"], "culprit"))
    assert 'backend="nccl2"' in run("hang", tmp_path).stderr


def test_a_rank_without_a_dump_is_blamed_unless_most_are_absent(tmp_path):
    ranks = [rank.call() for rank in job(4)]
    assert diagnose(tmp_path, ranks[:3])[:2] == ([3], ["hang-absent"])
    assert rows("hang", tmp_path)[3]["state"] == "missing"
    alone = tables("hang", tmp_path / "trace_0")
    assert not any(pick(alone["hang"], "culprit"))
    assert pick(alone["findings"], "kind") == ["hang-unclear"]


@pytest.mark.parametrize(
    "odd, words",
    [
        ({"name": "broadcast"}, "nccl:broadcast of 1,024 Float"),
        ({"size": 512}, "nccl:all_reduce of 512 Float"),
        ({"input_dtypes": ["Half"]}, "nccl:all_reduce of 1,024 Half"),
    ],
)
def test_the_minority_of_a_mismatch_is_blamed(tmp_path, odd, words):
    ranks = job(4)
    for rank in ranks:
        rank.call(**(odd if rank.number == 1 else {})).call("barrier")
    culprits, kinds, text = diagnose(tmp_path, ranks)
    assert (culprits, kinds) == ([1], ["hang-mismatch"])
    assert f"rank 1 called {words}, where ranks 0,2-3 called nccl:all_reduce of 1,024" in text


def test_an_even_mismatch_blames_both_sides(tmp_path):
    first, second = job(2)
    culprits, _, text = diagnose(tmp_path, [first.call(), second.call("broadcast")])
    assert culprits == [0, 1] and "no way is the usual one" in text


def test_when_all_agree_nobody_is_blamed(tmp_path):
    ranks = job(3, g1=[0, 1], g2=[0, 1])
    for rank in ranks:
        rank.call("all_to_all", size=100 + rank.number)
    # What the host queued behind it, in whatever order, is no deadlock.
    ranks[0].call(group="1")
    ranks[1].call(group="2")
    culprits, kinds, text = diagnose(tmp_path, ranks)
    assert (culprits, kinds) == ([], ["hang-stalled"]) and "Suspect the network" in text


def test_collectives_queued_in_opposite_orders_are_a_deadlock(tmp_path):
    ranks = job(4, g1=range(4))
    for rank in ranks:
        for group in "10" if rank.number == 2 else "01":
            rank.call(group=group)
    assert diagnose(tmp_path, ranks)[:2] == ([2], ["hang-deadlock"])


def test_peers_are_positions_in_their_group(tmp_path):
    ranks = job(4, g1=[1, 3])
    ranks[1].message("recv", 3, "1")
    ranks[3].message("recv", 1, "1")
    assert diagnose(tmp_path, ranks)[:2] == ([1, 3], ["hang-deadlock"])
    assert pick(rows("hang", tmp_path), "peer") == [None, 3, None, 1]


def test_a_batch_ends_with_its_last_entry(tmp_path):
    ranks = job(3)
    for rank in ranks:
        ring = [("send", (rank.number + 1) % 3), ("recv", (rank.number - 1) % 3)]
        rank.batch(ring, done=True)
    assert diagnose(tmp_path, ranks) == ([], [], "")
    ranks[0].batch([("send", 1), ("recv", 2)])
    ranks[1].batch([("send", 2), ("recv", 0)])
    assert diagnose(tmp_path, ranks)[:2] == ([2], ["hang-absent"])


def test_with_only_active_entries_the_status_tells_who_has_passed(tmp_path):
    ranks = job(3)
    ranks[0].call("broadcast", done=True)
    ranks[1].call("broadcast")
    assert diagnose(tmp_path, ranks, only_active=True)[0] == [2]


@pytest.mark.parametrize("seed", range(12))
def test_the_planted_rank_is_found_through_any_layout(tmp_path, seed):
    """Ranks run one program of collectives in rows and columns, until one stops."""
    chance = random.Random(seed)
    width, height = chance.randint(2, 4), chance.randint(2, 4)
    size = width * height
    lines = [range(r * width, (r + 1) * width) for r in range(height)]
    lines += [range(c, size, width) for c in range(width)]
    ranks = job(size, **{f"g{i + 1}": line for i, line in enumerate(lines)})
    planted, stop = chance.randrange(size), chance.randrange(5)
    queued = dict.fromkeys(range(size), 0)
    depth = {number: chance.randint(1, 3) for number in queued}
    for step in range(12):
        for i, line in enumerate(lines):
            if (i < height) != (step % 2 == 0):
                continue
            done = not any(queued[n] or (n == planted and step >= stop) for n in line)
            for number in line:
                if queued[number] < depth[number] and not (number == planted and step >= stop):
                    ranks[number].call(group=str(i + 1), done=done)
                    queued[number] += not done
    assert diagnose(tmp_path, ranks, only_active=seed % 2)[:2] == ([planted], ["hang-absent"])
    assert set(pick(rows("hang", tmp_path), "root")) == {planted, None}
    assert run("hang", tmp_path, "-j1").stdout == run("hang", tmp_path, "-j4").stdout


def test_other_commands_get_groups_calls_and_bytes(tmp_path):
    first, second = job(2)
    write(tmp_path, [first.message("send", 1, done=True), second.message("recv", 0, done=True)])
    assert pick(tables("info", tmp_path)["groups"], "description", "ranks") == [
        ("default_pg", "0-1")
    ]
    assert ("nccl:all_reduce", 2, 8192, None) in pick(
        rows("tally", tmp_path), "name", "calls", "bytes", "total_ns"
    )
    assert ("p2p", "rank0", "rank1", 4096) in pick(
        rows("matrix", tmp_path), "kind", "src", "dst", "bytes"
    )
    assert ("all_reduce", "0", 2, 8192, None) in pick(
        tables("collectives", tmp_path)["operations"], "op", "group", "calls", "bytes", "wait_ns"
    )
    assert not warnings("tally", tmp_path)

    first.entries = [entry | {"duration_ms": 1.5} for entry in first.entries[1:]]
    write(tmp_path, [first])
    assert "only a rank's latest operations" in warnings("tally", tmp_path)
    assert ("nccl:send", 1_500_000) in pick(rows("tally", tmp_path), "name", "total_ns")


def test_inputs_without_open_calls_say_so(tmp_path):
    event = {"ph": "X", "name": "k", "cat": "kernel", "ts": 1, "dur": 1, "pid": 0, "tid": 7}
    (tmp_path / "t.json").write_text(json.dumps({"traceEvents": [event]}))
    assert run("hang", tmp_path).stdout.startswith("These inputs do not show where a rank is.")
    found = result("hang", tmp_path)
    assert not (found["tables"]["findings"] or found["notes"] or found["warnings"])


@pytest.mark.parametrize(
    "name, rank", [("nccl_trace_rank_12", 12), ("d7.pkl.gz", 7), ("rank3_step100.json", 3)]
)
def test_the_rank_comes_from_the_name(tmp_path, name, rank):
    data = b"\xef\xbb\xbf" + json.dumps(job(1)[0].dump(), indent=1).replace("\n", "\r\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert pick(tables("info", tmp_path)["ranks"], "rank") == [rank]


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_that_would_call_something_is_refused(tmp_path, protocol):
    class Maker:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    (tmp_path / "dump_0").write_bytes(pickle.dumps({"pg_config": Maker()}, protocol))
    assert "nothing was run" in run("hang", tmp_path / "dump_0", status=1).stderr
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("protocol", [2, None])
def test_a_dump_that_is_cut_off_is_named(tmp_path, protocol):
    (path,) = write(tmp_path, job(1), protocol).iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{path}: it is cut off after" in run("hang", path, status=1).stderr


def test_a_pickle_of_endless_repeats_is_refused(tmp_path):
    dump = job(1)[0].dump()
    dump["entries"][0]["input_sizes"] = [[1] * 3000] * 3000
    dump["entries"] *= 3000
    (tmp_path / "dump_0").write_bytes(pickle.dumps(dump, 2))
    assert "repeats its own parts" in run("hang", tmp_path, status=1).stderr


@pytest.mark.parametrize("others_go_on", [True, False])
def test_a_rank_left_in_a_collective_that_its_partners_finished(tmp_path, others_go_on):
    ranks = job(4)
    for rank in ranks:
        rank.call(done=rank.number != 2)
        if others_go_on:
            rank.call()
    culprits, kinds, text = diagnose(tmp_path, ranks)
    assert (culprits, kinds) == ([2], ["hang-stalled"])
    assert "Rank 2 is still in nccl:all_reduce #2 of default_pg, which ranks 0-1,3 finished" in text


def test_one_rank_that_got_through_does_not_convict_all_the_others(tmp_path):
    ranks = [rank.call(done=rank.number == 2) for rank in job(4)]
    assert diagnose(tmp_path, ranks)[:2] == ([], ["hang-stalled"])


@pytest.mark.parametrize(("expected", "kind"), [(12, "hang-stalled"), (16, "hang-mismatch")])
def test_the_sizes_of_an_all_to_all_must_add_up(tmp_path, expected, kind):
    sizes = [(10, 20), (20, expected), (12, 10)]
    ranks = [
        rank.call("all_to_all", input_sizes=[[sent]], output_sizes=[[received]])
        for rank, (sent, received) in zip(job(3), sizes, strict=True)
    ]
    culprits, kinds, text = diagnose(tmp_path, ranks)
    assert (culprits, kinds) == ([], [kind])
    assert ("send 42 elements and expect 46" in text) == (expected == 16)
