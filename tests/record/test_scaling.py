"""Wait states, causes on the host, steps, parallel efficiency and scaling, on programs whose sleeps
say what the answer is. A busy machine adds to every sleep, hence the wide margins."""

import json
import os
from pathlib import Path

import pytest
from places import build, record_places, site
from recording import RANKSCOPE, analyze, column, run
from sanitizers import large

MS = 10**6


def finding_of(cause):
    [finding] = [row for row in analyze("summary")["summary"] if row["cause"] == cause]
    return finding


def test_each_wait_has_its_state_and_the_call_that_caused_it(abi):
    record_places("waits", "--trace", abi=abi)
    rows = analyze("collectives")["waits"][:3]
    assert [(row["state"], row["name"], row["site"], row["late_site"]) for row in rows] == [
        ("late sender", "MPI_Wait", site("waits", "WAITS"), site("waits", "POSTS")),
        ("late receiver", "MPI_Ssend", site("waits", "SENDS"), site("waits", "RECEIVES")),
        ("collective", "MPI_Barrier", site("waits", "MEETS"), site("waits", "MEETS")),
    ]
    assert {(row["ranks"], row["late_rank"]) for row in rows} == {("0", 1)}
    waits = [row["wait_ns"] for row in rows]
    assert waits == pytest.approx([600 * MS, 400 * MS, 200 * MS], rel=0.3)


def test_a_wait_in_a_probe_is_the_probes():
    record_places("probes")
    found = analyze("collectives")
    assert {(row["name"], row["site"]) for row in found["waits"] if row["late_rank"] == 1} >= {
        ("MPI_Mprobe", site("probes", "PROBES")),
        ("MPI_Iprobe", site("probes", "POLLS")),
        ("MPI_Recv", site("probes", "GIVES_UP")),
    }
    assert found["instances"][0]["description"] == "MPI_COMM_WORLD"


@large
def test_a_recording_that_has_outgrown_its_calls_still_has_places():
    record_places("outgrows")
    expected = f"the code that others wait for at MPI_Allreduce in {site('outgrows', 'LOST')}"
    assert expected in [row["where"] for row in analyze("summary")["summary"]]
    found = analyze("collectives")
    assert site("outgrows", "KEPT") in [row["site"] for row in found["waits"]]
    assert sum(row["calls"] for row in found["operations"]) > 1_200_000
    assert "calls that were kept, between" in run(RANKSCOPE, "collectives", "out").stdout


def test_without_samples_a_finding_names_the_call_that_is_late():
    record_places("waits", "--trace")
    expected = f"the code before MPI_Isend in {site('waits', 'POSTS')}"
    assert finding_of("time between calls")["where"] == expected


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_with_samples_it_names_the_function(flags):
    record_places("uneven", "--sample", *flags)
    finding = finding_of("time between calls")
    assert (finding["ranks"], finding["where"]) == ("1", site("forces", "FORCES"))


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_ranks_bound_to_one_core_are_oversubscribed(flags):
    if os.cpu_count() < 2:
        pytest.skip("one core cannot be a binding")
    core = min(os.sched_getaffinity(0))
    record_places("even", *flags, turns=30, before=["taskset", "-c", core])
    first, *others = analyze("summary")["summary"]
    assert first["cause"] == "oversubscribed" and first["gain_ratio"] > 0.35
    assert f"The binding puts ranks 0 and 1 on core {core} of the" in first["message"]
    assert "slow link" not in [row["cause"] for row in others]
    for row in analyze("breakdown")["cpu"]:
        assert row["cores"] == str(core) and row["involuntary_switches"] > 0
        assert 300 * MS <= row["cpu_ns"] < 0.7 * row["span_ns"]
        assert row["preempted_ns"] > 0.3 * row["span_ns"]


def test_steps_are_the_turns_of_the_loop():
    record_places("amdahl", "--trace", turns=5)
    rows = analyze("breakdown", "--per-step", "--ranks", "0")["breakdown"]
    spans = column(rows, "span_ns", "step")
    assert [spans[step] for step in range(5)] == pytest.approx([150 * MS] * 5, rel=0.3)
    assert set(spans) == {None, *range(5)}
    assert sum(spans.values()) == analyze("breakdown")["breakdown"][0]["span_ns"]
    assert analyze("summary", "--steps", "1-3")["job"][0]["steps"] == 3
    chosen = analyze("tally", "--by", "site", "--steps", "1-3", "--name", "Bcast")["tally"]
    assert column(chosen, "calls", "site") == {site("amdahl", "SERIAL"): 6}


def scaling(*arguments, status=0):
    done = run(RANKSCOPE, "scaling", "--format=json", *arguments, status=status)
    return done.stderr if status else json.loads(done.stdout)["tables"]


def test_scaling_follows_amdahls_law_and_names_the_serial_part():
    for ranks in (1, 2, 4):
        record_places("amdahl", "--trace", ranks=ranks, turns=5, out=f"run{ranks}")
    found = scaling("run4", "run1", "run2", "--plot", "scaling.svg")
    rows = found["scaling"]
    assert [(row["run"], row["ranks"]) for row in rows] == [("run1", 1), ("run2", 2), ("run4", 4)]
    assert [row["speedup"] for row in rows] == pytest.approx([1, 270 / 150, 270 / 90], rel=0.2)
    assert rows[2]["load_balance"] == pytest.approx(67.5 / 90, abs=0.06)
    for row in rows:
        factors = row["computation"] * row["load_balance"] * row["serialisation"] * row["transfer"]
        assert row["efficiency"] == pytest.approx(factors / rows[0]["parallel"], rel=1e-4)
    worst = found["sites"][0]
    assert worst["site"] == site("amdahl", "SERIAL")
    assert worst["lost_ns"] == pytest.approx(5 * 22.5 * MS, rel=0.3)
    assert "<svg" in Path("scaling.svg").read_text()

    assert analyze("efficiency", path="run4")["pop"][0]["parallel"] == rows[2]["parallel"]
    groups = {row["description"] for row in analyze("collectives", path="run4")["operations"]}
    assert groups == {"MPI_COMM_WORLD", "ranks 0-1", "ranks 2-3"}
    weak = scaling("run1", "run4", "--weak")["scaling"][1]
    assert weak["efficiency"] == pytest.approx(rows[2]["speedup"])
    assert "all runs have 2 ranks" in scaling("run2", "run2", status=1)
    assert "give two or more runs" in scaling("run2", status=2)
    assert "absent" in scaling("run2", "absent", status=1)


def test_one_rank_of_two_with_all_the_work_is_half_the_balance():
    record_places("waits", "--trace")
    [pop] = analyze("efficiency")["pop"]
    assert pop["load_balance"] == pytest.approx(0.5, abs=0.03) and pop["threads"] is None
    assert pop["serialisation"] > 0.95


def test_where_the_trace_is_cut_the_factors_are_those_of_the_sums():
    record_places("sites", "--trace-limit", "16KiB", turns=20000)
    [pop] = analyze("efficiency")["pop"]
    rows = analyze("breakdown")["breakdown"]
    assert pop["time_ns"] == max(row["span_ns"] for row in rows)
    assert pop["useful_ns"] == sum(row["compute_ns"] for row in rows)
    assert (pop["serialisation"], pop["transfer"]) == (None, None)


def test_threads_count_where_openmp_is_recorded():
    if run("env", "LD_PRELOAD=libomp.so.5", "true").stderr:
        pytest.skip("LLVM's OpenMP runtime is not installed")
    build("-fopenmp")
    record_places("hybrid", env={"LD_PRELOAD": "libomp.so.5", "OMP_WAIT_POLICY": "passive"})
    [pop] = analyze("efficiency")["pop"]
    assert pop["threads"] == 4 and pop["thread_efficiency"] == pytest.approx(0.76, abs=0.1)
    assert pop["hybrid"] == pytest.approx(pop["parallel"] * pop["thread_efficiency"], rel=1e-4)


def test_gccs_openmp_is_said_to_be_unrecorded():
    build("-fopenmp")
    record_places("hybrid", turns=2, env={"OMP_WAIT_POLICY": "passive"})
    assert analyze("efficiency")["pop"][0]["threads"] is None
    assert "OpenMP went unrecorded" in run(RANKSCOPE, "efficiency", "out").stdout
