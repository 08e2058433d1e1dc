"""`matrix` on PyTorch traces: copies, sends, modelled collectives, options and pictures."""

import os
import pty
import random
import re
import struct
import subprocess
from xml.etree import ElementTree

import pytest
from harness import PROGRAM, pick, result, rows, run, tables, warnings
from matrix_traces import FLOAT_BYTES, LSAN_OPTIONS, call, cells, write_job
from traces import annotation, copy, launch, step, write

TO_DEVICE, TO_HOST = "Memcpy HtoD (Pinned -> Device)", "Memcpy DtoH (Device -> Pinned)"


@pytest.fixture(autouse=True)
def overlook_fontconfig(monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", LSAN_OPTIONS)


def ring(size, each):
    return {(f"rank{a}", f"rank{(a + 1) % size}"): each for a in range(size)}


@pytest.fixture
def job(tmp_path):
    """Four ranks on two hosts. Rank 3's copies are slow."""

    def events(rank):
        upload = copy(TO_DEVICE, 0, 1000 if rank == 3 else 100, 1_000_000, device=rank % 2)
        sends = [call("send", 1, peer=0)] * 5 if rank == 3 else []
        return [upload, call("allreduce", 1000), *sends]

    return write_job(tmp_path / "job", 4, events, lambda rank: f"node{rank // 2}")


def test_copies_have_a_direction_and_a_bandwidth(tmp_path):
    peers = {"fromDevice": 1, "toDevice": 0}
    events = [
        copy(TO_DEVICE, 0, 2, 4000),
        copy(TO_HOST, 10, 1, 500, device=1),
        copy(TO_DEVICE, 20, 3, 6000),
        copy(TO_DEVICE, 30, 50),
        copy(TO_DEVICE, 90, 0, 7),
        copy("Memcpy PtoP (Device -> Device)", 100, 1, 64, args=peers),
        copy("Memset (Device)", 110, 1, 999, cat="gpu_memset"),
    ]
    trace = write(tmp_path / "t.json", events)
    assert pick(rows("matrix", trace), "src", "dst", "bytes", "count", "bandwidth_gbps") == [
        ("host", "gpu0", 10007, 4, 2),
        ("gpu1", "host", 500, 1, 0.5),
        ("gpu1", "gpu0", 64, 1, 0.064),
    ]
    assert "without a size" in run("matrix", trace).stdout


def test_gpus_of_different_hosts_stay_apart(job):
    table = rows("matrix", job, "--kind", "explicit")
    assert pick(table, "dst_host", "dst", "bytes") == [
        (f"node{host}", f"gpu{gpu}", 1_000_000) for host in (0, 1) for gpu in (0, 1)
    ]


@pytest.mark.parametrize(
    "devices, hosts", [((0, 1), [None, None]), ((0, 0), ["host of rank0", "host of rank1"])]
)
def test_without_hosts_a_shared_device_number_means_two_devices(tmp_path, devices, hosts):
    write_job(tmp_path, 2, lambda rank: [copy(TO_DEVICE, 0, 1, 8, device=devices[rank])])
    assert pick(rows("matrix", tmp_path), "dst_host") == hosts


@pytest.mark.parametrize(
    "hosts, devices, is_shared",
    [("aa", (0, 0), True), ("aa", (0, 1), False), ("ab", (0, 0), False)],
)
def test_ranks_summed_under_one_device_number_get_a_note(tmp_path, hosts, devices, is_shared):
    write_job(
        tmp_path,
        2,
        lambda rank: [copy(TO_DEVICE, 0, 1, 8, device=devices[rank])],
        lambda rank: hosts[rank],
    )
    assert pick(rows("matrix", tmp_path), "bytes") == ([16] if is_shared else [8, 8])
    assert ("same device number" in run("matrix", tmp_path).stdout) == is_shared
    assert "same device number" not in run("matrix", tmp_path, "--ranks", 1).stdout


def test_counted_and_modelled_cells_are_told_apart(job):
    assert set(pick(rows("matrix", job), "kind", "estimated")) == {
        ("explicit", False),
        ("p2p", False),
        ("collective", True),
    }
    assert cells(job, "--kind", "collective") == ring(4, (6000, 1))
    assert "assumed ring" in run("matrix", job).stdout


def test_a_ring_follows_the_groups_global_ranks(tmp_path):
    write_job(tmp_path, 6, lambda r: [call("allreduce", 3, "g", [5, 1, 3])] * (r % 2))
    pairs = [("rank5", "rank1"), ("rank1", "rank3"), ("rank3", "rank5")]
    assert cells(tmp_path) == dict.fromkeys(pairs, (16, 1))


@pytest.mark.parametrize("seed", range(6))
def test_links_add_up_to_each_collectives_total(tmp_path, seed):
    chance = random.Random(seed)
    members = chance.sample(range(12), chance.randint(2, 12))
    n, piece = len(members), chance.randint(1, 10**9)
    inputs_and_totals = {
        "all_reduce": (piece, 2 * (n - 1)),
        "all_gather": (piece, n * (n - 1)),
        "reduce_scatter": (piece * n, n * (n - 1)),
        "all_to_all": (piece * n, n * (n - 1)),
        "broadcast": (piece, n - 1),
        "reduce": (piece, n - 1),
        "gather": (piece, n - 1),
    }
    events = [call(op, size, "g", members) for op, (size, _) in inputs_and_totals.items()]
    write_job(tmp_path, 12, lambda rank: events, lambda rank: f"n{rank % 3}", ranks=members)
    for op, (_, pieces) in inputs_and_totals.items():
        for fold in [], ["--by", "host"]:
            table = rows("matrix", tmp_path, "--op", op, *fold)
            assert sum(pick(table, "bytes")) == pieces * piece * FLOAT_BYTES


def test_what_is_unknown_is_null(tmp_path):
    events = [
        call("send", 2),
        call("allreduce", None),
        call("allgather", 5, group="unlisted"),
        call("barrier", 1),
    ]
    write_job(tmp_path, 4, lambda rank: events, ranks=[1])
    assert set(pick(rows("matrix", tmp_path), "kind", "dst", "bytes", "count")) == {
        ("p2p", None, 8, 1),
        ("collective", "rank2", None, 1),
        ("collective", None, None, 1),
    }
    assert "?" in run("matrix", tmp_path, "--plot", tmp_path / "m.svg").stdout


def test_a_send_in_a_group_of_two_goes_to_the_other(tmp_path):
    write_job(tmp_path, 8, lambda rank: [call("send", 2, "pair", [2, 6])], ranks=[6])
    assert cells(tmp_path) == {("rank6", "rank2"): (8, 1)}


def test_by_host_folds_ranks_and_devices(job):
    assert set(pick(rows("matrix", job, "--by", "host"), "kind", "src", "dst", "bytes")) == {
        ("explicit", "node0", "node0", 2_000_000),
        ("explicit", "node1", "node1", 2_000_000),
        ("p2p", "node1", "node0", 20),
    } | {("collective", f"node{a}", f"node{b}", 6000) for a in (0, 1) for b in (0, 1)}
    assert warnings("matrix", job, "--by", "host") == ""


def test_by_host_says_when_hosts_are_unknown(tmp_path):
    write_job(tmp_path, 2, lambda rank: [call("allreduce", 2)])
    assert cells(tmp_path, "--by", "host") == ring(2, (8, 1))
    assert "does not name every host" in warnings("matrix", tmp_path, "--by", "host")


def test_totals_busiest_and_slowest(job):
    found = tables("matrix", job)
    assert pick(found["totals"], "kind", "bytes", "count") == [
        ("explicit", 4_000_000, 4),
        ("p2p", 20, 5),
        ("collective", 24000, 4),
        ("all", 4_024_020, 13),
    ]
    assert pick(found["slowest"], "dst_host", "dst", "bandwidth_gbps", "median_gbps")[0] == (
        "node1",
        "gpu1",
        1,
        10,
    )
    busiest = tables("matrix", job, "--counts")["busiest"][0]
    assert pick([busiest], "src", "dst", "bytes", "count") == [("rank3", "rank0", 6020, 6)]
    assert busiest["share"] == pytest.approx(6 / 13, abs=1e-4)


def test_steps_and_ranks_choose(tmp_path, job):
    events = [step(1, 0, 50), step(2, 50, 50), launch(10, 1), launch(60, 2), annotation("x", 0, 1)]
    events += [copy(TO_DEVICE, 20, 1, 10, correlation=1), copy(TO_DEVICE, 70, 1, 7, correlation=2)]
    assert cells(write(tmp_path / "t.json", events), "--steps", "2") == {("host", "gpu0"): (7, 1)}
    assert cells(job, "--ranks", "1", "--op", "all_reduce") == {("rank1", "rank2"): (6000, 1)}


@pytest.mark.parametrize(
    "option, value, hint",
    [
        ("--kind", "p2p,nccl", "zero-copy"),
        ("--kind", "", "zero-copy"),
        ("--op", "allreduce", "all_reduce"),
        ("--by", "rack", "host"),
        ("--scale", "sqrt", "linear"),
        ("--plot", "m.jpg", ".png"),
    ],
)
def test_a_wrong_value_gets_the_right_ones(job, option, value, hint):
    assert hint in run("matrix", job, option, value, status=2).stderr


def test_nothing_to_draw_writes_no_file(job, tmp_path):
    done = run("matrix", job, "--kind", "unified", "--plot", tmp_path / "m.png", status=1)
    assert "no traffic of the chosen kind" in done.stdout and "no traffic to draw" in done.stderr
    assert not (tmp_path / "m.png").exists()


def test_threads_do_not_change_the_output(job):
    assert result("matrix", job, "-j", "1") == result("matrix", job, "-j", "4")


def test_a_huge_all_to_all_stays_sparse_and_keeps_its_bytes(tmp_path):
    world, present = 10_000, range(0, 10_000, 40)
    write_job(tmp_path, world, lambda rank: [call("all_to_all", world)], ranks=present)
    assert cells(tmp_path) == {(f"rank{r}", None): (4 * 9999, 9999) for r in present}
    assert "too many cells" in run("matrix", tmp_path).stdout
    assert cells(tmp_path, "--ranks", "40") == {
        ("rank40", f"rank{r}"): (4, 1) for r in range(world) if r != 40
    }


@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        ("[1, 0, 5]", {("rank0", "rank2"): (200, 1)}),
        ("[]", {("rank0", "rank1"): (80, 1), ("rank0", "rank2"): (80, 1)}),
        ("[1, ..., 5]", {("rank0", "rank1"): (80, 1), ("rank0", "rank2"): (80, 1)}),
    ],
)
def test_split_sizes_say_where_an_all_to_all_goes(tmp_path, splits, expected):
    """The tensor has 6 rows of 10 floats."""
    event = call("all_to_allv", 60)
    event["args"]["In split size"] = splits
    write_job(tmp_path, 3, lambda rank: [event], ranks=[0])
    assert cells(tmp_path) == expected


def test_the_heat_map_has_sources_as_rows(job):
    assert run("matrix", job, "--kind", "p2p,collective", "--counts").stdout.endswith(
        "Transfers: p2p + collective, with estimates\n"
        "from \\ to    rank0    rank1    rank2    rank3\n"
        "    rank0        .        1        .        .\n"
        "    rank1        .        .        1        .\n"
        "    rank2        .        .        .        1\n"
        "    rank3        6        .        .        .\n"
    )


def test_a_large_heat_map_fits_the_width(tmp_path):
    write_job(tmp_path, 100, lambda rank: [call("allreduce", 100)])
    text = run("matrix", tmp_path, env={"COLUMNS": "60"}).stdout
    lines = text[text.index("from \\ to") :].splitlines()
    assert "a cell sums 8 x 8 links" in text and max(map(len, lines)) <= 60
    assert lines[1].split() == ["rank0", "9", "2", *["."] * 11]


def test_a_terminal_gets_colours_and_no_control_codes_of_the_input(tmp_path):
    write_job(tmp_path, 2, lambda r: [call("send", 1 + 99 * r, peer=1 - r)], "\x1b[2J{}".format)
    ours, theirs = pty.openpty()
    command = [PROGRAM, "matrix", tmp_path, "--by", "host"]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm"}, check=True)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):
        while True:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert len(set(re.findall(rb"\x1b\[48;5;(\d+)", shown))) == 2
    assert b"\x1b[2J" not in shown and b"\\x1b[2J1" in shown


def squares_of(path):
    """The cells of a plot of three ranks, as {(row, column): lightness}."""
    found = {}
    for shape in ElementTree.parse(path).iter():
        if shape.get("width") == shape.get("height") == "96.00":
            red, green, blue = (part / 2.55 for part in bytes.fromhex(shape.get("fill")[1:]))
            place = float(shape.get("y")), float(shape.get("x"))
            found[place] = 0.2 * red + 0.7 * green + 0.1 * blue
    top, left = min(y for y, _ in found), min(x for _, x in found)
    return {((y - top) / 96, (x - left) / 96): light for (y, x), light in found.items()}


def test_plots_shade_by_the_scale_and_leave_zero_blank(tmp_path):
    sizes = [1, 1000, 1_000_000]
    job = write_job(tmp_path / "job", 3, lambda r: [call("send", sizes[r], peer=(r + 1) % 3)])
    shades = {}
    for scale in "linear", "log":
        run("matrix", job, "--scale", scale, "--plot", tmp_path / "m.svg")
        squares = squares_of(tmp_path / "m.svg")
        assert list(squares) == [(0, 1), (1, 2), (2, 0)]
        shades[scale] = list(squares.values())
    small, middle, large = shades["log"]
    assert 85 > small > middle + 15 > large + 30
    small, middle, large = shades["linear"]
    assert 85 > small == pytest.approx(middle, abs=1) and middle > large + 30


def test_plots_come_in_three_formats_of_a_bounded_size(tmp_path):
    job = write_job(tmp_path / "job", 4096, lambda r: [call("all_to_all", 4096)], ranks=[0, 4095])
    for name in "m.png", "m.pdf", "m.svg":
        run("matrix", job, "--plot", tmp_path / name)
        assert 1000 < (tmp_path / name).stat().st_size < 1_000_000
    picture = (tmp_path / "m.png").read_bytes()
    assert max(struct.unpack(">II", picture[16:24])) < 2000
    assert (tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")


def test_ranks_that_were_not_read_are_unknown_not_silent(job):
    assert "only as peers" not in str(result("matrix", job)["notes"])
    assert "only as peers" in str(result("matrix", job, "--ranks", "0-1")["notes"])
