"""File I/O as a time of its own."""

from pathlib import Path

import pytest
from places import record_places, site
from recording import analyze, column


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_each_file_has_its_bytes_and_the_time_is_not_communication(abi, flags):
    record_places("files", *flags, abi=abi)
    found = analyze("tally")
    moved = {
        (Path(row["path"]).name, row["interface"]): (row["read_bytes"], row["written_bytes"])
        for row in found["io"]
    }
    assert moved == {
        ("plain.0", "POSIX"): (300, 10_000),
        ("plain.1", "POSIX"): (300, 10_000),
        ("stream.0", "POSIX"): (0, 50_000),
        ("stream.1", "POSIX"): (0, 50_000),
        ("shared", "MPI-IO"): (0, 8192),
    }
    rows = analyze("breakdown")["breakdown"]
    io_ns = sum(row["total_ns"] for row in found["io"])
    assert sum(row["io_ns"] for row in rows) == pytest.approx(io_ns, abs=1000)
    queries = [row for row in found["tally"] if row["name"].startswith("MPI_Comm_")]
    assert sum(row["comm_ns"] for row in rows) <= sum(row["total_ns"] for row in queries) + 10
    for row in rows:
        assert row["span_ns"] == row["compute_ns"] + row["exposed_comm_ns"] + row["io_ns"]


def test_bytes_go_to_the_file_that_a_descriptor_stands_for_now():
    record_places("reuses", ranks=1)
    rows = {int(Path(row["path"]).name): row for row in analyze("tally")["io"]}
    written = {name: row["written_bytes"] for name, row in rows.items()}
    assert written == {size: size for size in (5, 6, 10, 20, 30, 40, 50)}
    assert rows[50]["read_bytes"] == 5 + 6


def test_a_write_has_its_line():
    record_places("files")
    rows = analyze("tally", "--by", "site", "--name", "write")["tally"]
    assert column(rows, "bytes", "name", "site")["write", site("files", "WRITES")] == 20_000


def test_without_the_back_end_posix_is_unknown_and_not_zero():
    record_places("sites", "-b", "mpi", out="unwatched")
    record_places("sites")
    assert {row["io_ns"] for row in analyze("breakdown", path="unwatched")["breakdown"]} == {None}
    assert {row["io_ns"] for row in analyze("breakdown")["breakdown"]} == {0}


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_a_rank_that_writes_for_all_is_the_straggler(flags):
    record_places("dumps", *flags, turns=20)
    [finding] = [row for row in analyze("summary")["summary"] if row["cause"] == "file I/O"]
    assert (finding["kind"], finding["ranks"]) == ("slow-rank", "0")
    assert finding["where"] == f"write at {site('dumps', 'DUMPS')}"
