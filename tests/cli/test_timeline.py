"""timeline: the protobuf through Perfetto's own classes, and the JSON through our reader."""

import gzip
import json
import subprocess
from collections import defaultdict
from types import SimpleNamespace

import pytest
from google.protobuf.unknown_fields import UnknownFieldSet
from harness import ROOT, pick, rows, run, tables
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from schedules import LOG_HEADER, annotated, launched, log_rows, simulate, unannotated, write_ranks
from traces import SEND_RECV, annotation, copy, event, kernel, launch, op, shapes, step, write


def decode(data):
    """Checks what the viewer relies on, and gives tracks, slices, flows and samples."""
    tracks, names, open_slices, latest = {}, {}, defaultdict(list), defaultdict(int)
    slices, samples, starts, ends = [], [], {}, {}
    for packet in Trace.FromString(data).packet:
        sequence, happening = packet.trusted_packet_sequence_id, packet.track_event
        assert sequence and not any(
            map(UnknownFieldSet, (packet, happening, packet.track_descriptor))
        )
        if packet.sequence_flags & 1:
            names[sequence] = {}
        for table in ("event_names", "event_categories", "debug_annotation_names"):
            for entry in getattr(packet.interned_data, table):
                assert entry.iid and (table, entry.iid) not in names[sequence]
                names[sequence][table, entry.iid] = entry.name
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid and track.uuid not in tracks
            assert not track.parent_uuid or tracks[track.parent_uuid].child_ordering == 3
            tracks[track.uuid] = track
        if not packet.HasField("track_event"):
            continue
        track, stack = tracks[happening.track_uuid], open_slices[happening.track_uuid]
        assert packet.timestamp >= latest[track.uuid]
        latest[track.uuid] = packet.timestamp
        if happening.type == TrackEvent.TYPE_COUNTER:
            assert track.HasField("counter")
            samples.append((track.name, happening.double_counter_value))
            continue
        if happening.type != TrackEvent.TYPE_SLICE_END:
            known = names[sequence]
            assert packet.sequence_flags & 2
            slices.append(
                {
                    "name": known["event_names", happening.name_iid],
                    "category": known["event_categories", happening.category_iids[0]],
                    "parent": tracks[track.parent_uuid].name,
                    "track": track.name,
                    "row": track.uuid,
                    "start": packet.timestamp,
                    "args": {
                        known["debug_annotation_names", a.name_iid]: a.string_value or a.int_value
                        for a in happening.debug_annotations
                    },
                }
            )
            stack.append(slices[-1])
        for side, ids in ((starts, happening.flow_ids), (ends, happening.terminating_flow_ids)):
            for flow in ids:
                assert flow not in side
                side[flow] = (packet.timestamp, stack[-1])
        if happening.type != TrackEvent.TYPE_SLICE_BEGIN:
            stack.pop()["end"] = packet.timestamp
    assert not any(open_slices.values()) and starts.keys() == ends.keys()
    assert all(starts[flow][0] <= ends[flow][0] for flow in starts)
    flows = [(starts[flow][1], ends[flow][1]) for flow in starts]
    return SimpleNamespace(
        tracks=list(tracks.values()), slices=slices, flows=flows, samples=samples
    )


@pytest.fixture
def timeline(tmp_path):
    def make(*args):
        run("timeline", *args, "-o", tmp_path / "out.pftrace")
        return decode((tmp_path / "out.pftrace").read_bytes())

    return make


@pytest.fixture
def job(tmp_path):
    for rank, peer in ((10, 2), (2, 10)):
        call = {
            "Collective name": "send" if rank == 2 else "recv",
            "Dst Rank": peer,
            "In msg nelems": 4,
            "dtype": "Float",
        }
        events = [
            step(1, 100, 100),
            step(2, 200, 100),
            op("aten::mm", 110, 20, args=shapes([2, 3])),
            event("python_function", "main \udcff" + "x" * 20000, 100, 200),
            launch(115, 1, "cudaGraphLaunch"),
            kernel("a", 120, 30, correlation=1),
            kernel("b", 140, 30, correlation=1),
            launch(210, 2),
            kernel(
                SEND_RECV,
                260 if rank == 2 else 220,
                10 if rank == 2 else 50,
                20,
                correlation=2,
                args=call,
            ),
            copy("Memcpy HtoD", 280, 0, 64),
            {"ph": "i", "name": "mark", "pid": 500, "tid": 500, "ts": 150},
            {"ph": "C", "name": "watts", "ts": 150, "args": {"value": 2.5}},
        ]
        write(
            tmp_path / f"job/{peer}.json",
            events,
            rank=rank,
            host_name=f"n{rank}",
            baseTimeNanoseconds=17 * 10**17,
        )
    return tmp_path / "job"


def test_ranks_tracks_and_slices(job, timeline):
    found = timeline(job)
    ranks = [track for track in found.tracks if track.parent_uuid == found.tracks[0].uuid]
    assert [(t.name, t.sibling_order_rank) for t in ranks] == [
        ("rank 2 on n2", 2),
        ("rank 10 on n10", 10),
    ]
    of_rank = {s["name"]: s for s in found.slices if s["parent"] == "rank 2 on n2"}
    assert len(found.slices) == 22 and len(of_rank) == 11
    assert pick([of_rank["aten::mm"], of_rank["b"]], "track", "start", "end", "category") == [
        ("thread 500", 10000, 30000, "cpu_op"),
        ("device 0: stream 7", 40000, 70000, "kernel"),
    ]
    assert of_rank["a"]["row"] != of_rank["b"]["row"]  # they overlap without nesting
    assert of_rank["aten::mm"]["args"] == {"shapes": "[[2,3]]", "types": '["float"]'}
    assert of_rank[SEND_RECV]["args"] == {"bytes": 16, "op": "send", "peer": 10}
    assert found.samples == [("watts", 2.5)] * 2


def arrows(found):
    return sorted(
        (a["name"][:15], b["name"][:15], a["parent"] != b["parent"]) for a, b in found.flows
    )


def test_flows(job, timeline):
    short = SEND_RECV[:15]
    launches = [
        ("cudaGraphLaunch", "a", False),
        ("cudaGraphLaunch", "b", False),
        ("cudaLaunchKerne", short, False),
    ]
    assert arrows(timeline(job)) == sorted([*launches, *launches, (short, short, True)])
    assert arrows(timeline(job, "--domain", "kernel")) == [(short, short, True)]
    assert arrows(timeline(job, "--domain", "kernel", "--to", "130us")) == []


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--steps", "1", "--domain", "kernel,op"], ["aten::mm", "a", "b"]),
        (["--name", "step#?"], []),
        (["--name", "*step#?"], ["ProfilerStep#1", "ProfilerStep#2"]),
        (["--from", "0.06ms", "--to", "165 us", "--domain", "kernel,copy"], ["b", SEND_RECV]),
    ],
)
def test_filters(job, timeline, tmp_path, options, names):
    if names:
        assert pick(timeline(job, "--ranks", "2", *options).slices, "name") == names
    else:
        assert (
            "leave no event"
            in run("timeline", job, *options, "-o", tmp_path / "t.json", status=1).stderr
        )
        assert not (tmp_path / "t.json").exists()


def test_an_operation_log_has_flows_between_stages_of_one_replica(tmp_path, timeline):
    schedule = simulate("1f1b", 3, 4)
    lines = [*log_rows(schedule), *log_rows(schedule, replica=1, first_rank=3)]
    (tmp_path / "log.csv").write_text(LOG_HEADER + "".join(lines))
    flows = timeline(tmp_path / "log.csv").flows
    assert len(flows) == 2 * 2 * 2 * 4
    for send, receive in flows:
        distance = int(receive["parent"][5]) - int(send["parent"][5])
        assert (send["name"], receive["name"], distance) in [
            ("send_F", "recv_F", 1),
            ("send_B", "recv_B", -1),
        ]
        assert send["args"]["microbatch"] == receive["args"]["microbatch"]


def test_the_schedule_view_takes_unmarked_messages_from_their_calls(tmp_path, timeline):
    first, last = simulate("gpipe", 2, 3)
    ranks = [
        unannotated(first, None, 1) + annotated(first),
        unannotated(last, 0, None) + annotated(last),
    ]
    flows = timeline(write_ranks(tmp_path / "t", ranks), "--schedule").flows
    assert sorted((a["name"], b["name"]) for a, b in flows) == [
        (f"send_{way}-{m}", f"recv_{way}-{m}") for way in "BF" for m in range(3)
    ]


def test_messages_in_doubt_get_no_flow(tmp_path):
    schedule = simulate("gpipe", 2, 3)
    ranks = [unannotated(schedule[0], None, 1), unannotated(schedule[1], 0, None)[2:]]
    output = run("timeline", write_ranks(tmp_path, ranks), "-o", tmp_path / "t.json").stdout
    assert "3 flows" in output and "5 of the sends and receives have no flow" in output


def test_the_schedule_view_has_one_row_a_rank_in_device_time(tmp_path, timeline):
    schedule = simulate("1f1b", 3, 4)
    found = timeline(write_ranks(tmp_path / "t", map(launched, schedule), 64), "--schedule")
    assert [t.name for t in found.tracks[1:]] == [f"rank {64 * s}, stage {s}" for s in range(3)]
    assert pick(found.slices, "name", "start") == [
        (f"{p.action}-{p.microbatch}", (p.start - 5) * 1000) for passes in schedule for p in passes
    ]


@pytest.mark.parametrize("source", ["job", "example", "log", "captures"])
def test_json_reads_back_the_same(job, tmp_path, source):
    (tmp_path / "log.csv").write_text(LOG_HEADER + "".join(log_rows(simulate("1f1b"))))
    for start in (10, 9000):
        write(
            tmp_path / f"captures/{start}.json",
            [kernel("k", start, 5), annotation("x", start, 9)],
            rank=1,
        )
    path = {
        "job": job,
        "example": ROOT / "examples/ddp/traces",
        "log": tmp_path / "log.csv",
        "captures": tmp_path / "captures",
    }[source]
    run("timeline", path, "-o", tmp_path / "out.json")
    for command in (["tally", "--per-rank"], ["breakdown"], ["breakdown", "--per-step"])[
        : 2 if source == "log" else 3
    ]:
        assert tables(*command, tmp_path / "out.json") == tables(*command, path)

    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert sorted(e["id"] for e in events if e["ph"] == "s") == sorted(
        e["id"] for e in events if e["ph"] == "f"
    )


def test_compression_threads_and_our_own_outputs_change_nothing(job, tmp_path):
    before = rows("tally", job)
    run("timeline", job, "-o", job / "t.pftrace", "-j", "1")
    run("timeline", job, "-o", job / "t.json")
    run("timeline", job, "-o", job / "t.json")
    run("timeline", job, "-o", job / "t.pftrace.gz", "-j", "4")
    run("timeline", job, "-o", job / "t.json.zst")
    assert gzip.decompress((job / "t.pftrace.gz").read_bytes()) == (job / "t.pftrace").read_bytes()
    assert (
        subprocess.check_output(["zstd", "-dc", job / "t.json.zst"])
        == (job / "t.json").read_bytes()
    )
    assert rows("tally", job) == before


def test_a_pipe(job, timeline, tmp_path):
    run("timeline", "-", "-o", tmp_path / "piped.pftrace", stdin=(job / "2.json").read_bytes())
    assert (
        decode((tmp_path / "piped.pftrace").read_bytes()).slices == timeline(job / "2.json").slices
    )


def test_a_timeline_too_large_for_the_viewer(job, tmp_path):
    assert run("timeline", job, "-o", tmp_path / "t.pftrace").stderr == ""
    assert (
        "more than a browser"
        in run("timeline", job, "-o", tmp_path / "t.pftrace", "--viewer-limit", "0").stderr
    )


def test_refusals(job, tmp_path):
    assert "-o timeline.pftrace" in run("timeline", job, status=2).stderr
    assert "must end in .pftrace" in run("timeline", job, "-o", "t.txt", status=2).stderr
    assert "is one of the inputs" in run("timeline", job, "-o", job / "2.json", status=2).stderr
    out = tmp_path / "t.json"
    assert "with its unit" in run("timeline", job, "-o", out, "--from", "5", status=2).stderr
    assert (
        "no pipeline was found"
        in run(
            "timeline", job, "-o", out, "--schedule", "--ranks", "2", "--steps", "1", status=1
        ).stderr
    )


def test_a_findings_rows_are_in_view_when_the_viewer_opens(timeline):
    shown = timeline(ROOT / "examples/ddp/traces", "--finding", 1)
    assert {piece["parent"] for piece in shown.slices} == {"ranks"}
    assert {piece["track"][:7] for piece in shown.slices} == {"rank 0:", "rank 2:"}
