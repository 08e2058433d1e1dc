"""`predict`. Its accuracy on real reruns is in tests/truth."""

import shlex
from itertools import product

import pytest
from harness import ROOT, pick, rows, run, tables
from launch_traces import call, launched
from rounds import gemm, write_rounds
from traces import annotation, copy, op, step, write


def gain(job, *change):
    return rows("predict", job, *change)[-1]["gain_ratio"]


@pytest.fixture
def uneven(tmp_path):
    """A step of 20 ms: 2 of softmax, 6 of gemm or on rank 1 14, and 4 of transfer."""

    def deeds(rank, _):
        return [gemm(2000, name="softmax"), gemm(14_000, 7) if rank == 1 else gemm(6000, 3)]

    return write_rounds(tmp_path / "a job", 4, 3, deeds, transfer_us=4000)


@pytest.mark.parametrize(
    ("change", "step_ms"),
    [
        ("--faster network=2", 18),
        ("--faster network=0.5", 24),
        ("--faster group:world=4", 17),
        ("--faster kernel:GEMM=2", 13),
        ("--faster kernel:*max=2x", 19),
        ("--faster rank:1=4", 12),
        ("--faster rank:0,2-3=4", 20),
        ("--without kernel:softmax", 18),
        ("--balance ranks", 14),
        ("--overlap comm", 16),
    ],
)
def test_each_change(uneven, change, step_ms):
    assert gain(uneven, *change.split()) == pytest.approx(1 - step_ms / 20, abs=1e-4)


def test_each_change_has_a_row_and_the_last_has_all(uneven):
    table = rows("predict", uneven, "--faster", "network=2", "--balance", "ranks")
    assert pick(table, "change", "before_ns", "replay_error") == [
        (change, 60_000_000, 0)
        for change in ("--faster network=2", "--balance ranks", "all together")
    ]
    assert pick(table, "after_ns") == pytest.approx([54e6, 42e6, 36e6], abs=100)
    assert table[-1]["bound"] == "kernel 83%, comm 17%"


def test_overlap_is_called_an_upper_bound(uneven):
    assert "--overlap comm: an upper bound." in run("predict", uneven, "--overlap", "comm").stdout


def test_the_levers_are_ranked_and_can_be_pasted(uneven):
    levers = rows("predict", uneven)
    assert pick(levers, "change")[:2] == ["--faster kernel:gemm=2", "--balance ranks"]
    assert pick(levers, "gain_ratio") == sorted(pick(levers, "gain_ratio"), reverse=True)
    for lever in levers:
        assert gain(uneven, *shlex.split(lever["change"])) == lever["gain_ratio"]


def test_a_stall_is_among_the_levers():
    first = rows("predict", ROOT / "examples/ddp/traces")[0]
    assert first["change"].startswith("--without 'range:enumerate(DataLoader)")


def test_a_findings_next_command_predicts_its_gain(uneven):
    finding = rows("summary", uneven)[0]
    _, command, *arguments = shlex.split(finding["next"])
    assert rows(command, *arguments)[0]["gain_ratio"] == pytest.approx(finding["gain_ratio"])


def test_a_curve_flattens_where_its_lever_stops_paying(uneven, tmp_path):
    plot = tmp_path / "gain.svg"
    curve = tables("predict", uneven, "--faster", "rank:1=2", "--plot", plot)["curves"]
    gains = dict(pick(curve, "factor", "gain_ratio"))
    assert [gains[factor] for factor in (1, 1.25, 2, 16)] == pytest.approx([0, 0.16, 0.4, 0.4])
    assert "<svg" in plot.read_text()


def test_the_predicted_timeline_takes_the_predicted_time(uneven, tmp_path):
    change = "--balance", "ranks"
    slices = tables("predict", uneven, *change, "--table", "timeline")["timeline"]
    assert {round(row["dur_ns"], -3) for row in slices if row["name"] == "softmax"} == {
        1_250_000,
        2_500_000,
    }
    assert max(row["start_ns"] + row["dur_ns"] for row in slices) == pytest.approx(42e6, abs=100)
    run("predict", uneven, *change, "-o", tmp_path / "after.pftrace")
    assert b"rank 3, predicted" in (tmp_path / "after.pftrace").read_bytes()


@pytest.fixture
def launching(tmp_path):
    """Of 10 ms, the host prepares for 4 and the device copies for 1, computes for 2, idles for 1
    after a synchronisation, and computes for 2 more."""
    events = [
        annotation("prepare", 1, 4000),
        op("aten::to", 4001, 2),
        call("cudaMemcpyAsync", 4001, 1, 1),
        copy("Memcpy HtoD (Pinned -> Device)", 4001, 1000, 64, correlation=1),
        op("aten::mm", 4004, 3),
        *launched(2, 4005, 5001, 2000),
        call("cudaStreamSynchronize", 4010, 2991),
        *launched(3, 8001, 8001, 2000, name="other"),
    ]
    return write(tmp_path / "t.json", events)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("--without range:prepare", 0.4),
        ("--faster host=2", 0.25),
        ("--faster copies=2", 0.05),
        ("--faster op:aten::mm=2", 0.1),
        ("--without syncs", 0.1),
    ],
)
def test_changes_to_a_host_and_its_device(launching, change, expected):
    assert gain(launching, *change.split()) == pytest.approx(expected, abs=0.002)


def test_without_launches_a_device_works_without_gaps(tmp_path):
    events = [event for i in range(100) for event in launched(i + 1, 1 + 50 * i, 3 + 50 * i, 10)]
    assert gain(write(tmp_path / "t.json", events), "--without", "launches") == pytest.approx(
        0.78, abs=0.02
    )


@pytest.fixture
def gpipe(tmp_path):
    """4 stages and 4 microbatches, with passes of 10 and 20 ms: a step takes 7 times 30 ms."""
    lines = ["rank,stage,step,op,microbatch,start_us,duration_us"]
    for turn, stage, number in product(range(2), range(4), range(4)):
        forward = 210_000 * turn + 10_000 * (stage + number)
        backward = 210_000 * turn + 70_000 + 20_000 * (3 - stage + number)
        for name, start, length, is_first, is_last in (
            ("F", forward, 10_000, stage == 0, stage == 3),
            ("B", backward, 20_000, stage == 3, stage == 0),
        ):
            passes = [(name, start + 1, length - 2)]
            posted = 210_000 * turn if (name, number) == ("F", 0) else start
            passes += [(f"recv_{name}", posted, start + 1 - posted)] * (not is_first)
            passes += [(f"send_{name}", start + length - 1, 1)] * (not is_last)
            lines += [f"{stage},{stage},{turn},{op},{number},{at},{us}" for op, at, us in passes]
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    return tmp_path


@pytest.mark.parametrize(
    ("change", "ms_a_microbatch"),
    [
        ("--microbatches 2", 5 * 30 / 2),
        ("--microbatches 32", 35 * 30 / 32),
        ("--schedule 1f1b", 7 * 30 / 4),
        ("--schedule zero-bubble", (4 * 30 + 3 * 10) / 4),
        ("--schedule zero-bubble --microbatches 8", (8 * 30 + 3 * 10) / 8),
    ],
)
def test_schedules_have_their_known_bubbles(gpipe, change, ms_a_microbatch):
    expected = 1 - ms_a_microbatch / (210 / 4)
    assert gain(gpipe, *change.split()) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("change", "lack"),
    [
        ("--without launches", "no launch calls"),
        ("--schedule gpipe", "no pipeline"),
        ("--balance stages", "no pipeline"),
    ],
)
def test_a_change_without_evidence_gets_no_number(uneven, change, lack):
    for row in rows("predict", uneven, *change.split()):
        assert (row["after_ns"], row["gain_ratio"]) == (None, None)
        assert row["note"].startswith("cannot tell") and lack in row["note"]


def test_absent_ranks_leave_the_network_unknown():
    (row, _) = rows(
        "predict", ROOT / "examples/ddp/traces", "--ranks", "0-1", "--faster", "network=2"
    )
    assert row["gain_ratio"] is None and "not in the input" in row["note"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--faster kernel:sofmax=2", "the nearest are kernel:softmax"),
        ("--faster op:gemm=2", "the nearest are kernel:gemm"),
        ("--faster rank:9=2", "the input has rank:0-3"),
        ("--faster group:tensor=2", "group:world"),
        ("--faster network", "WHAT=FACTOR"),
        ("--faster network=0", "0.001 or more"),
        ("--faster syncs=2", "network, host"),
        ("--balance hosts", "ranks, replicas or stages"),
        ("--microbatches 0", "from 1 to"),
    ],
)
def test_refusals(uneven, change, message):
    assert message in run("predict", uneven, *change.split(), status=2).stderr


@pytest.mark.parametrize(("steps", "is_bound"), [(1, True), (2, False)])
def test_one_step_gives_only_a_bound_for_its_synchronisation(tmp_path, steps, is_bound):
    events = []
    for number in range(steps):
        start = 1 + 10_000 * number
        events += [
            step(number, start, 10_000),
            *launched(number + 1, start + 2000, start + 2010, 7980),
            call("cudaDeviceSynchronize", start + 2010, 7985),
        ]
    (row, _) = rows("predict", write(tmp_path / "t.json", events), "--without", "syncs")
    assert ("a lower bound" in (row["note"] or "")) == is_bound
    assert row["gain_ratio"] == pytest.approx(0 if is_bound else 0.1, abs=0.005)
