"""The reader, on the stored version-1 recordings and on damaged or newer copies of them."""

import gzip
import json
import random
import struct
from pathlib import Path

import pytest
import rsrec
from recording import (
    BUILD,
    FIXTURE,
    RANKSCOPE,
    analyze,
    calls,
    cells,
    column,
    record_double,
    record_scenario,
    run,
    traffic,
)

MIN_VERSION_AT, FILE_BYTES_AT, LOST_ITEMS_AT, CLOCK_COUNT_AT, CLOCK_AT = 12, 24, 216, 336, 344


def unpack(name):
    """Puts plain copies of a stored recording into out/, and returns them by rank."""
    Path("out").mkdir()
    for path in (FIXTURE / name).glob("*.gz"):
        Path("out", path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return [process.path for process in rsrec.read_folder("out")]


def patch(path, offset, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)


def first_record(path, kind):
    return next(at for at, found, _ in rsrec.walk(path.read_bytes()) if found == kind)


def model(path="out"):
    return [json.loads(line) for line in run(BUILD / "dump_model", path).stdout.splitlines()]


def test_version_1_messages():
    stored = FIXTURE / "wildcards"
    assert cells("p2p", stored) == {("rank0", "rank1"): (1200, 12)}
    assert traffic("name", path=stored)["MPI_Irecv"] == 800
    tally = analyze("tally", path=stored)
    assert column(tally["details"], "calls", "name", "detail")["MPI_Send", "MPI_BYTE, 100"] == 12
    assert tally["warnings"] == []

    sender, receiver = model(stored)
    sends = [comm for comm in sender["comms"] if comm["op"] == "send"]
    receives = [comm for comm in receiver["comms"] if comm["op"] == "recv"]
    assert [(comm["peer"], comm["in_bytes"]) for comm in sends] == [(1, 100)] * 12
    assert [(comm["peer"], comm["out_bytes"]) for comm in receives] == [(0, 100)] * 12
    assert {comm["group"] for comm in sends + receives} == {sender["groups"][0]["name"]}
    for send, receive in zip(sends, receives, strict=True):
        ending = receiver["events"][receive["event"]]
        assert send["called_ns"] < ending["start_ns"] + ending["dur_ns"]
    posts = [event["start_ns"] for event in receiver["events"] if event["name"] == "MPI_Irecv"]
    assert [comm["called_ns"] for comm in receives[2:10]] == posts
    ways = "Wait Waitany Waitall Waitsome Test Testany Testall Testsome"
    waits = [receiver["events"][comm["event"]]["name"] for comm in receives[2:10]]
    assert waits == [f"MPI_{way}" for way in ways.split()]


def test_version_1_times_follow_from_ticks_and_clock_samples():
    sender = unpack("wildcards")[0]
    data, process = sender.read_bytes(), rsrec.read(sender)
    (count,) = struct.unpack_from("<Q", data, CLOCK_COUNT_AT)
    first, *_, last = struct.iter_unpack("<Qqq", data[CLOCK_AT:][: 24 * count])
    ns_per_tick = (last[1] - first[1]) / (last[0] - first[0])
    timed = [row for row in process.totals if row.measure == 1 and row.name and not row.detail]
    assert column(analyze("tally", path=sender)["tally"], "total_ns", "name") == {
        process.names[row.name]: round(row.total * ns_per_tick) for row in timed
    }


def test_version_1_killed_job():
    stored = FIXTURE / "hang"
    assert calls(stored)["MPI_Allreduce"] == 150
    warnings = " ".join(analyze("tally", path=stored)["warnings"])
    assert all(f"inside MPI_{name}:" in warnings for name in ("Recv", "Waitall", "Barrier"))
    for rank in model(stored):
        reductions = [(c["op"], c["sequence"], c["group_size"]) for c in rank["comms"]]
        assert reductions == [("all_reduce", number, 3) for number in range(1, 51)]


def test_version_1_device():
    (rank,) = model(FIXTURE / "device")
    launch, copy, kernel = rank["events"]
    assert [(e["name"], e["device"], e["launch"], e["bytes"]) for e in (copy, kernel)] == [
        ("upload", 1, 0, 4096),
        ("saxpy", 1, 0, None),
    ]
    assert launch["start_ns"] < copy["start_ns"] == kernel["start_ns"] - 3_000_000
    assert [(one["source"], one["target"]) for one in rank["copies"]] == [("host", 1)]


def test_version_1_nccl():
    stored = FIXTURE / "nccl"
    ring = {(f"gpu{rank}", f"gpu{(rank + 1) % 4}"): (5 * 256, 5) for rank in range(4)}
    assert cells("p2p", stored) == ring | {("gpu2", "gpu0"): (35, 5), ("gpu3", "gpu1"): (35, 5)}
    rows = analyze("collectives", path=stored)["operations"]
    (row,) = [row for row in rows if row["op"] == "all_reduce"]
    assert (row["group_size"], row["matched"], row["bytes"]) == (4, 20, 20 * 4000)
    assert row["total_ns"] == 20 * 5000


def test_plain_and_compressed_files_read_alike():
    unpack("wildcards")
    assert model() == model(FIXTURE / "wildcards")


def test_every_traced_call_becomes_an_event():
    record_double("calls=70000", "sleep=1", "threads=1000", flags=["--trace"])
    events = model()[0]["events"]
    assert len(events) == 74001 and len({event["track"] for event in events}) == 5
    own = [event for event in events if event["track"] == events[0]["track"]]
    assert all(
        a["start_ns"] + a["dur_ns"] <= b["start_ns"] for a, b in zip(own, own[1:], strict=False)
    )
    assert own[-1]["name"] == "pause" and own[-1]["dur_ns"] >= 999_000


def test_repeated_messages_keep_their_calls_and_sizes():
    record_scenario("openmpi", "repeats", 2, "--trace")
    for own, rank in enumerate(model()):
        first = rank["comms"][0]["event"]
        assert [(c["event"] - first, c["op"], c["in_bytes"]) for c in rank["comms"][:6000]] == [
            (i, op, 1 + i % 3 + sender)
            for i in range(3000)
            for op, sender in (("send", own), ("recv", 1 - own))
        ]
        posts = [event["start_ns"] for event in rank["events"] if event["name"] == "MPI_Irecv"]
        arrived = [
            (c["called_ns"], c["out_bytes"]) for c in rank["comms"][6000:] if c["op"] == "recv"
        ]
        assert arrived == list(zip(posts, [4, 5] * 100, strict=True))


def test_a_non_blocking_collective_lies_on_the_call_that_waited():
    record_scenario("openmpi", "volumes", 3, "--trace")
    for rank in model():
        (comm,) = [comm for comm in rank["comms"] if comm["op"] == "all_reduce"]
        posted, waited = rank["events"][comm["event"] - 1], rank["events"][comm["event"]]
        assert (posted["name"], waited["name"]) == ("MPI_Iallreduce", "MPI_Wait")
        assert (comm["called_ns"], comm["in_bytes"], comm["sequence"]) == (
            posted["start_ns"],
            28,
            4,
        )


def test_starting_and_ending_mpi_is_left_out_of_the_breakdown():
    receiver = unpack("wildcards")[1]
    (rank,) = model(receiver)
    first, *between, last = rank["events"]
    assert (first["name"], last["name"]) == ("MPI_Init_thread", "MPI_Finalize")
    span_ns = last["start_ns"] - first["start_ns"] - first["dur_ns"]
    comm_ns = sum(event["dur_ns"] for event in between)
    blocked_ns = sum(
        rank["events"][c["event"]]["dur_ns"] for c in rank["comms"] if c["op"] == "recv"
    )
    (row,) = analyze("breakdown", path=receiver)["breakdown"]
    assert (row["span_ns"], row["comm_ns"]) == (span_ns, comm_ns)
    assert (row["compute_ns"], row["stage_ns"]) == (span_ns - comm_ns, span_ns - blocked_ns)

    # With a lost item the sums are used. Their span starts as the recorder sets the thread up.
    patch(receiver, LOST_ITEMS_AT, "<Q", 1)
    (row,) = analyze("breakdown", path=receiver)["breakdown"]
    assert row["comm_ns"] == pytest.approx(comm_ns, abs=len(between))
    assert row["span_ns"] == pytest.approx(span_ns, abs=20_000) and first["dur_ns"] > 20_000_000


@pytest.mark.parametrize("flags", [[], ["--trace"]], ids=["sums", "trace"])
def test_a_forked_child_adds_nothing_to_the_breakdown_of_its_rank(flags):
    record_scenario("openmpi", "fork", 1, *flags)
    (parent,) = [path for path in Path("out").glob("*.rsrec") if "MPI_Sendrecv" in calls(path)]
    assert calls()["MPI_Wtime"] == 1
    assert analyze("breakdown")["breakdown"] == analyze("breakdown", path=parent)["breakdown"]


def test_a_capped_trace_does_not_shorten_the_breakdown():
    record_double("calls=5000", "sleep=20", flags=["--trace-limit", "4KiB"])
    assert analyze("breakdown")["breakdown"][0]["span_ns"] >= 19_900_000


def test_what_a_newer_writer_adds_is_passed_over():
    sender = unpack("wildcards")[0]
    expected = analyze("tally")["tally"]
    data = sender.read_bytes()
    sender.write_bytes(data + struct.pack("<2I56x", 999, 64))
    patch(sender, FILE_BYTES_AT, "<Q", len(data) + 64)
    patch(sender, 8, "<I", 7)
    found = analyze("tally")
    assert found["tally"] == expected
    assert found["warnings"] == ["passed over 1 record that a newer rankscope wrote"]


@pytest.mark.parametrize(
    ("offset", "layout", "value", "message"),
    [
        (MIN_VERSION_AT, "<I", 3, "it needs version 3 of the recording format"),
        (16, "<I", 100, "records cannot start at byte 100"),
        (CLOCK_COUNT_AT, "<Q", 41, "41 clock samples"),
        (CLOCK_AT, "<Q", 2**64 - 1, "the clock runs backwards"),
        (0, "<Q", 0, "it does not start as a recording does"),
    ],
)
def test_a_bad_header_costs_that_rank_alone(offset, layout, value, message):
    sender = unpack("wildcards")[0]
    patch(sender, offset, layout, value)
    error = run(RANKSCOPE, "tally", sender, status=1).stderr
    assert str(sender) in error and message in error
    found = analyze("tally")
    assert any(message in warning for warning in found["warnings"])
    assert column(found["tally"], "calls", "name")["MPI_Finalize"] == 1


@pytest.mark.parametrize(("size", "message"), [(0, "empty"), (100, "ends at byte 100")])
def test_a_file_without_a_whole_header(size, message):
    sender = unpack("wildcards")[0]
    sender.write_bytes(sender.read_bytes()[:size])
    assert message in run(RANKSCOPE, "tally", sender, status=1).stderr


def test_a_cut_off_file_gives_what_came_before_the_cut():
    sender = unpack("wildcards")[0]
    cut = first_record(sender, rsrec.TRACE) + 64
    sender.write_bytes(sender.read_bytes()[:cut])
    found = analyze("tally")
    assert column(found["tally"], "calls", "name")["MPI_Send"] == 12
    assert found["warnings"] == [f"the file is cut off at byte {cut}, so calls may be missing"]
    assert model()[0]["events"][0]["name"] == "MPI_Init_thread"


def test_a_record_of_impossible_size_is_located():
    sender = unpack("wildcards")[0]
    at = first_record(sender, rsrec.GROUP)
    patch(sender, at + 4, "<I", 0)
    assert f"impossible size at byte {at}" in analyze("tally")["warnings"][0]


def test_a_writer_killed_in_mid_change_costs_nothing():
    sender = unpack("wildcards")[0]
    expected = analyze("tally")
    for at, _, _ in rsrec.walk(sender.read_bytes()):
        patch(sender, at + 8, "<I", 7)
    assert analyze("tally") == expected


def test_random_damage_never_crashes_a_command():
    generator = random.Random(4)
    originals = [gzip.decompress(path.read_bytes()) for path in sorted(FIXTURE.glob("*/*.gz"))]
    extremes = [
        b"\xff" * 8,
        b"\xff" * 7 + b"\x7f",
        bytes(7) + b"\x80",
        b"\xff\xff\xff\x7f",
        bytes(4),
    ]
    Path("out").mkdir()
    for number in range(400):
        data = bytearray(generator.choice(originals))
        struct.pack_into("<ii", data, 40, number, 400)  # its rank, and the world size
        used = [at for at in range(48, len(data) - 8, 4) if any(data[at - 8 : at + 8])]
        for at in generator.sample(used, generator.choice([1, 3, 20])):
            damage = generator.choice([*extremes, generator.randbytes(1), generator.randbytes(4)])
            data[at : at + len(damage)] = damage
        Path("out", f"{number}.rsrec").write_bytes(data)
    for command in "summary", "tally", "breakdown", "matrix", "info":
        assert analyze(command)["warnings"]
    assert len(model()) > 300
