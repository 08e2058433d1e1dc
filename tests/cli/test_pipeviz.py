"""compat pipeviz, against the same job done with Python's parser."""

import gzip
import json
from decimal import Decimal

import pytest
from harness import pick, rows, run, tables
from schedules import annotated, simulate, write_ranks
from traces import annotation, kernel, op, text, write

RENAMED = {
    "RECV_FORWARD": "recv_F",
    "RECV_BACKWARD": "recv_B",
    "SEND_FORWARD": "send_F",
    "SEND_BACKWARD": "send_B",
}


def parse(data):
    return json.loads(data, parse_float=Decimal)


def trace_of(rank):
    names = [
        *(f"SCH-{name}-{rank}-SEND_FORWARD" for name in RENAMED),
        "SCH-F-0",
        "SCH-POST_VALIDATION",
        "SCH-RECV_FORWARD",
        'SCH-F-1-"é"',
    ]
    events = [
        annotation(name, 5 + i, 1, args={"name": "SCH-x", "pid": [1, {"a": 2}]})
        for i, name in enumerate(names)
    ]
    events += [
        '{"tid": "t", "ts": 1712195495519689.047, "cat": "user_annotation", '
        '"name": "SCH-B-1", "ph": "X", "dur": 1}',
        annotation("not SCH-F-0", 5, 1),
        op("SCH-F-0", 5, 1),
        kernel("SCH-F-0", 5, 1, cat="gpu_user_annotation"),
    ]
    return text(events, rank=rank, deviceProperties=[{"id": rank}], late={"traceName": f"r{rank}"})


def expected(ranks):
    traces = [parse(trace_of(rank)) for rank in ranks]
    events = []
    for rank, trace in zip(ranks, traces, strict=True):
        for event in trace["traceEvents"]:
            if event["cat"] == "user_annotation" and event["name"].startswith("SCH-"):
                _, name, *rest = event["name"].split("-")
                events.append(
                    event
                    | {"pid": 0, "tid": rank, "name": "-".join([RENAMED.get(name, name), *rest])}
                )
    return traces[0] | {"traceEvents": events}


@pytest.fixture
def prefix(tmp_path):
    for rank in range(0, 512, 64):
        (tmp_path / f"rank_{rank}").mkdir()
        data = trace_of(rank).encode()
        name, data = (
            ("w.pt.trace.json.gz", gzip.compress(data))
            if rank == 128
            else ("w.pt.trace.json", data)
        )
        (tmp_path / f"rank_{rank}" / name).write_bytes(data)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "name", "ranks"),
    [
        ([], "0-512-64", range(0, 512, 64)),
        ([64, 321, 128], "64-321-128", [64, 192, 320]),
        ([448], "448-512-64", [448]),
    ],
)
def test_output(prefix, arguments, name, ranks):
    *per_file, last = run("compat", "pipeviz", prefix, *arguments).stdout.splitlines()
    assert last == str(prefix / f"pipeviz_{name}.json")
    assert [
        f"/rank_{rank}/w.pt.trace.json" in line for rank, line in zip(ranks, per_file, strict=True)
    ] == [True] * len(ranks)
    assert parse((prefix / f"pipeviz_{name}.json").read_text()) == expected(ranks)


def test_a_missing_rank_or_two_files_name_the_folder(prefix):
    assert "rank_32: cannot open" in run("compat", "pipeviz", prefix, 0, 64, 32, status=1).stderr
    write(prefix / "rank_64/second.pt.trace.json", [])
    assert "rank_64: it holds 2 traces" in run("compat", "pipeviz", prefix, status=1).stderr
    (prefix / "rank_0/w.pt.trace.json").write_text("")
    assert "w.pt.trace.json: it is empty" in run("compat", "pipeviz", prefix, 0, 1, status=1).stderr
    (prefix / "rank_0/w.pt.trace.json").unlink()
    assert (
        "rank_0: it holds no *.pt.trace.json" in run("compat", "pipeviz", prefix, status=1).stderr
    )
    assert "STEP must be" in run("compat", "pipeviz", prefix, 0, 8, 0, status=2).stderr
    assert not list(prefix.glob("pipeviz*"))


def test_a_cut_trace_gives_its_whole_events(prefix):
    data = trace_of(0)
    (prefix / "rank_0/w.pt.trace.json").write_text(data[: data.index("SCH-F-0")])
    assert "cut off" in run("compat", "pipeviz", prefix, 0, 1).stderr
    assert len(parse((prefix / "pipeviz_0-1-64.json").read_text())["traceEvents"]) == 4


def test_its_output_is_passed_over_in_a_folder_and_read_by_name(tmp_path):
    write_ranks(tmp_path, map(annotated, simulate("1f1b")), 64)
    before = tables("pipeline", tmp_path)
    run("compat", "pipeviz", tmp_path, 0, 256)
    assert tables("pipeline", tmp_path, "--strict") == before
    assert tables("pipeline", tmp_path / "pipeviz_0-256-64.json") == before
    assert pick(rows("info", tmp_path), "status")[0] == "passed over"
