"""The checks, verdicts and derived metrics of the counters command."""

import subprocess
import xml.etree.ElementTree as ET

import pytest
from harness import PROGRAM, pick, rows, run, tables
from rocm_files import long_rows, write_agents, write_long, write_wide

CLEAN = {"SQ_WAVES": 1000, "SQ_INSTS_VALU": 5_000_000}


def row_of(counter, device, *args):
    (row,) = [
        r for r in rows("counters", *args) if (r["counter"], r["device"]) == (counter, device)
    ]
    return row


def derived(*args):
    return dict(pick(tables("counters", *args)["derived"], "metric", "value"))


@pytest.mark.parametrize(
    "waves, extra_instructions, restored, verdict, words",
    [
        (1000, 0, 0, "exact", "launch geometry"),
        (1012, 12 * 90, 12, "explained", "as many were restored"),
        (1400, 0, 400, "explained", "as many were restored"),
        (1012, 12 * 90, "", "explained", "only 90 SQ_INSTS_VALU; corrected, a wave runs 5,000"),
        (1012, 12 * 90, 5, "anomalous", "but 5 were restored"),
        (1012, 12 * 5000, "", "anomalous", "did full work"),
        (1012, 12 * 90 + 1, "", "anomalous", "do not fit"),
        (1012, 0, "", "anomalous", "nothing explains"),
        (1400, 400 * 90, "", "anomalous", "too many"),
        (988, 0, 12, "anomalous", "cannot lose waves"),
        (0, 0, 0, "anomalous", "did not run"),
    ],
)
def test_verdicts_need_evidence(tmp_path, waves, extra_instructions, restored, verdict, words):
    other = {"SQ_WAVES": waves, "SQ_INSTS_VALU": 5_000_000 + extra_instructions}
    path = write_wide(
        tmp_path / "results.csv",
        (0, CLEAN | {"SQ_WAVES_RESTORED": 0}),
        (1, other | {"SQ_WAVES_RESTORED": restored}),
    )
    row = row_of("SQ_WAVES", 1, path)
    assert (row["value"], row["expected"], row["verdict"]) == (waves, 1000, verdict)
    assert words in row["reason"]
    assert row_of("SQ_WAVES", 0, path)["verdict"] == "exact"
    run("counters", path, "--check", status=3 if verdict == "anomalous" else 0)
    run("counters", path)


def test_papi_lines_are_compared_with_their_twin(tmp_path):
    counts = {1: (262292, 82892574368, 17258050404), 0: (262144, 82892554240, 17257988096)}
    path = tmp_path / "papi.txt"
    path.write_text(
        "".join(
            f"[tid:9] rocm:::{name}:device={device} : {value}\n"
            for device, values in counts.items()
            for name, value in zip(
                ["SQ_WAVES", "SQ_INSTS_VALU", "SQ_INSTS_SALU"], values, strict=True
            )
        )
    )
    row = row_of("SQ_WAVES", 1, path)
    assert (row["expected"], row["verdict"]) == (None, "explained")
    assert "consistent with" in row["reason"]
    assert "421 SQ_INSTS_SALU and 136 SQ_INSTS_VALU" in row["reason"]
    metric = tables("counters", path, "--counter", "VALUInsts")["derived"][1]
    assert (round(metric["value"], 1), metric["corrected"]) == (316031.7, 316210)
    run("counters", path, "--check", "--expect", "SQ_WAVES=262144")


def test_errors_that_cancel_are_seen(tmp_path):
    write_agents(tmp_path, ("gfx1151", 32))
    counts = enumerate([2, 0, 2, 4, 2], 1)
    write_long(tmp_path, [long_rows(i, {"SQ_WAVES_sum": n}, grid=64)[0] for i, n in counts])
    assert pick(rows("counters", tmp_path), "value", "expected", "verdict", "deviating") == [
        (10, 10, "anomalous", 2)
    ]
    each = rows("counters", tmp_path, "--per-dispatch")
    assert pick(each, "dispatch", "value", "verdict")[:3] == [
        (2, 0, "anomalous"),
        (4, 4, "anomalous"),
        (1, 2, "exact"),
    ]


@pytest.mark.parametrize("options", [[], ["--per-dispatch"]])
def test_a_device_is_its_own_witness(tmp_path, options):
    disturbed = {"SQ_WAVES": 1004, "SQ_INSTS_VALU": 5_000_400}
    path = write_wide(tmp_path / "results.csv", (0, CLEAN), (0, disturbed), (0, CLEAN))
    worst = rows("counters", path, "--check", *options)[0]
    assert worst["verdict"] == "explained" and "dispatch 1 counts 1,004" in worst["reason"]


def test_full_work_shows_without_a_clean_dispatch(tmp_path):
    path = write_wide(tmp_path / "results.csv", (0, {"SQ_WAVES": 1014, "SQ_INSTS_VALU": 8112}))
    assert "every counted wave ran exactly 8" in row_of("SQ_WAVES", 0, path)["reason"]


def test_an_unknown_wave_size_is_not_guessed(tmp_path):
    row = row_of("SQ_WAVES", 1, write_long(tmp_path, long_rows(1, {"SQ_WAVES": 100})))
    assert (row["expected"], row["verdict"]) == (None, "unchecked")
    assert "agent_info.csv" in row["reason"]


def test_instructions_must_agree_and_events_be_no_outliers(tmp_path):
    dispatches = [
        (device, CLEAN | {"TCC_MISS_sum": misses})
        for device, misses in enumerate([50_000, 52_000, 47_000, 400_000, 61_000])
    ]
    dispatches[2][1]["SQ_INSTS_VALU"] -= 1
    path = write_wide(tmp_path / "results.csv", *dispatches)
    wrong = [row for row in rows("counters", path) if row["verdict"] == "anomalous"]
    assert pick(wrong, "device", "counter") == [(2, "SQ_INSTS_VALU"), (3, "TCC_MISS_sum")]
    run("counters", path, "--check", "--counter", "SQ_*", "--tolerance", "1")


def test_work_that_varies_alike_is_no_fault(tmp_path):
    dispatches = [(d, CLEAN | {"SQ_INSTS_VALU": n}) for d in (0, 1) for n in (1000, 9000)]
    path = write_wide(tmp_path / "results.csv", *dispatches)
    assert set(pick(rows("counters", path), "verdict")) == {"exact"}


def test_ranks_are_peers_whatever_the_threads(tmp_path):
    for rank in range(6):
        write_wide(tmp_path / f"rank{rank}.csv", (0, CLEAN | {"SQ_INSTS_VALU": 70 + (rank == 4)}))
    assert pick(rows("counters", tmp_path)[:2], "rank", "verdict") == [
        (4, "anomalous"),
        (0, "exact"),
    ]
    assert len({run("counters", tmp_path, "--top", "0", "-j", j).stdout for j in (1, 4)}) == 1


def test_expectations_hold_for_each_dispatch(tmp_path):
    path = write_wide(tmp_path / "results.csv", (0, {"TCC_HIT_sum": 90}), (0, {"TCC_HIT_sum": 110}))
    expect = ["--expect", "TCC_HIT=100", "--check"]
    assert pick(rows("counters", path, *expect, status=3), "value", "expected") == [(200, 200)]
    run("counters", path, *expect, "--counter", "other", status=3)
    run("counters", path, *expect, "--tolerance", "9", status=3)
    assert pick(rows("counters", path, *expect, "--tolerance", "10%"), "verdict") == ["explained"]
    assert "mean TCC_HIT_sum" in run("counters", path, "--expect", "TCC_HOT_sum=1", status=1).stderr
    assert "nothing to check" in run("counters", path, "--check", "--kernel", "x", status=1).stderr
    run("counters", path, "--expect", "TCC_HIT", status=2)
    run("counters", path, "--tolerance", "much", status=2)


def test_ratios_are_averaged(tmp_path):
    path = write_wide(tmp_path / "results.csv", (0, {"VALUBusy": 10.5}), (0, {"VALUBusy": 20}))
    assert pick(rows("counters", path), "value", "unit") == [(15.25, "%")]


def test_fetch_size_is_in_kibibytes(tmp_path):
    path = write_long(tmp_path, long_rows(1, {"FETCH_SIZE": 1048576.0}, ns=5_000_000))
    assert pick(rows("counters", path), "unit") == ["KiB"]
    assert derived(path) == {"fetch_bytes": 2**30, "fetch_gbps": pytest.approx(214.748, abs=0.001)}


@pytest.mark.parametrize("architecture, size", [("gfx942", 75), ("gfx950", None)])
def test_formulas_apply_only_where_they_are_known(tmp_path, architecture, size):
    write_agents(tmp_path, (architecture, 64))
    counters = {"TCC_EA0_RDREQ_sum": 1000, "TCC_EA0_RDREQ_32B_sum": 200, "TCC_BUBBLE_sum": 300}
    write_long(tmp_path, long_rows(1, counters | {"TCC_HIT_sum": 3, "TCC_MISS_sum": 1}))
    assert derived(tmp_path).get("FETCH_SIZE") == size
    assert derived(tmp_path)["L2CacheHit"] == 75


def test_text_leads_with_what_is_wrong(tmp_path):
    many = {f"TCC_HIT[{i}]": i for i in range(2000)}
    text = run("counters", write_wide(tmp_path / "r.csv", (0, many | {"SQ_WAVES": 7}))).stdout
    assert "1 anomalous" in text.splitlines()[0] and "SQ_WAVES of gemm" in text.splitlines()[1]
    assert len(text.splitlines()) < 30


def test_the_plot_shows_each_device(tmp_path):
    path = write_wide(tmp_path / "results.csv", (0, {"SQ_WAVES": 1000}), (1, {"SQ_WAVES": 900}))
    # fontconfig never frees its configuration.
    run("counters", path, "--plot", tmp_path / "plot.svg", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert ET.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
    drawn = tables("counters", path)["deviations"]
    assert pick(drawn, "device", "lowest", "verdict") == [(0, 0, "exact"), (1, -0.1, "anomalous")]
    other = write_wide(tmp_path / "other.csv", (0, {"TCC_HIT_sum": 5}))
    assert "give --expect" in run("counters", other, "--plot", tmp_path / "no.svg", status=1).stderr
    assert not (tmp_path / "no.svg").exists()


def test_memory_does_not_follow_rows(tmp_path):
    def peak_kib(dispatches):
        counters = {f"C{i}": i for i in range(20)}
        path = write_long(tmp_path, [r for i in range(dispatches) for r in long_rows(i, counters)])
        # The output is more than a pipe holds, so the program is still there to be asked.
        path.write_text(path.read_text().replace("gemm", "g" * 4000, 20))
        # A second thread would read the longer file ahead, into buffers of its own.
        command = [PROGRAM, "counters", path, "--format", "json", "-j", "1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
            process.stdout.read(1)
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            process.stdout.read()
        return peak

    assert peak_kib(10_000) < peak_kib(500) + 2048


def test_a_tolerance_does_not_hide_the_evidence(tmp_path):
    disturbed = {"SQ_WAVES": 1012, "SQ_INSTS_VALU": 5_000_000 + 12 * 90}
    path = write_wide(tmp_path / "results.csv", (0, CLEAN), (1, disturbed))
    assert "context save" in row_of("SQ_WAVES", 1, path, "--tolerance", "20", "--check")["reason"]


@pytest.mark.parametrize("waves, verdict", [(990, "explained"), (0, "anomalous")])
def test_no_tolerance_covers_a_dead_counter(tmp_path, waves, verdict):
    path = write_wide(tmp_path / "results.csv", (0, {"SQ_WAVES": waves}))
    assert row_of("SQ_WAVES", 0, path, "--tolerance", "1000")["verdict"] == verdict


@pytest.mark.parametrize(
    "lanes, group, waves, verdict, expected",
    [
        (64, 64, 150, "exact", 150),
        (64, 64, 75, "anomalous", 150),
        (64, 64, 0, "anomalous", 150),
        (32, 64, 150, "exact", 150),  # a kernel built for 64 lanes
        (32, 96, 200, "exact", 200),
        (32, 96, 150, "anomalous", 300),
    ],
)
def test_an_expectation_does_not_silence_the_geometry(
    tmp_path, lanes, group, waves, verdict, expected
):
    write_agents(tmp_path, ("gfx1100" if lanes == 32 else "gfx90a", lanes))
    write_long(tmp_path, long_rows(1, {"SQ_WAVES": waves}, grid=9600, group=group))
    row = row_of("SQ_WAVES", 1, tmp_path, "--expect", f"SQ_WAVES={waves}")
    assert (row["verdict"], row["expected"]) == (verdict, expected)
