"""rankscope diff."""

import json
import math
import statistics

import pytest
import traces
from ascend_files import Capture
from harness import ROOT, pick, result, rows, run, tables
from model_traces import transformer
from traces import kernel, launch, op, step


def write_run(folder, kernels, ranks=1, first_step=1, marks=True, host_us=None, with_ops=True):
    """`kernels` has each name's time in each step; they run back to back."""
    for rank in range(ranks):
        events, now = [], 0
        for i, times in enumerate(zip(*kernels.values(), strict=True)):
            length = host_us or sum(times) + 10
            events += [step(first_step + i, now, length)] if marks else []
            events += [op("aten::mm", now + 1, 5)] if with_ops else []
            start = now + 10
            for name, time in zip(kernels, times, strict=True):
                if time:
                    number = len(events) + 1
                    events += [
                        launch(now + 2, number),
                        kernel(name, start, time, correlation=number),
                    ]
                start += time
            now += sum(times) + 10
        traces.write(folder / f"rank{rank}.json", events, rank=rank, world=ranks)
    return folder


def by(table, key):
    return {row[key]: row for row in table}


def test_names_come_in_order_of_effect_whatever_the_ranks_and_steps(tmp_path):
    before = {"gemm": [100] * 3, "old": [30] * 3, "norm": [50] * 3, "k10": [5] * 3, "k9": [5] * 3}
    after = {"gemm": [160] * 5, "new": [20] * 5, "norm": [10] * 5, "k10": [5] * 5}
    a = write_run(tmp_path / "a", before, ranks=2)
    b = write_run(tmp_path / "b", after, ranks=3, first_step=40)
    found = tables("diff", a, b)
    kernels = [row for row in found["names"] if row["domain"] == "kernel"]
    assert pick(kernels, "name", "change_ns", "verdict", "a_calls", "b_calls") == [
        ("gemm", 60_000, "slower", 1, 1),
        ("norm", -40_000, "faster", 1, 1),
        ("old", -30_000, "gone", 1, 0),
        ("new", 20_000, "added", 0, 1),
        ("k9", -5000, "gone", 1, 0),
        ("k10", 0, "same", 1, 1),
    ]
    assert not any("ProfilerStep" in row["name"] for row in found["names"])
    assert pick(found["diff"][:3], "measure", "a_ns", "b_ns", "verdict") == [
        ("step", 200_000, 205_000, "slower"),
        ("span", 190_000, 195_000, "more"),
        ("compute", 190_000, 195_000, "more"),
    ]
    assert result("diff", a, b, "-j", 1) == result("diff", a, b, "-j", 3)


@pytest.mark.parametrize(
    ("before", "after", "t"),
    [
        ([100, 120], [105, 125], 4.3027),
        ([100, 110, 120], [105, 115, 125], 2.7764),
        ([100, 120] * 3, [105, 125] * 3, 2.2281),
        ([100, 120] * 8, [150, 170] * 8, 2.0423),
        ([100, 0, 100], [200, 200, 200], 4.3027),
    ],
)
def test_noise_is_welchs_interval(tmp_path, before, after, t):
    a = write_run(tmp_path / "a", {"k": before, "other": [1] * len(before)})
    b = write_run(tmp_path / "b", {"k": after, "other": [1] * len(after)})
    row = by(tables("diff", a, b)["names"], "name")["k"]
    error = math.sqrt(sum(statistics.variance(side) / len(side) for side in (before, after)))
    assert row["noise_ns"] == pytest.approx(1000 * t * error, rel=1e-3)
    assert row["verdict"] == ("slower" if after[0] == 150 else "noise")


def test_single_steps_have_no_noise_of_their_own(tmp_path):
    one = write_run(tmp_path / "one", {"k": [100]})
    other = write_run(tmp_path / "other", {"k": [101]})
    many = write_run(tmp_path / "many", {"k": [90, 110, 103]})
    assert pick(rows("diff", one, other), "noise_ns", "verdict")[0] == (None, "slower")
    assert "Noise is unknown" in run("diff", one, other).stdout
    assert rows("diff", one, many)[0]["verdict"] == "noise"


def test_fail_over(tmp_path):
    a = write_run(tmp_path / "a", {"k": [90, 90]})
    b = write_run(tmp_path / "b", {"k": [95, 95]})
    run("diff", a, b, "--fail-over", "5%")
    run("diff", b, a, "--fail-over", "0%")
    done = run("diff", a, b, "--fail-over", "4.9 %", status=3)
    assert "5.0% longer" in done.stdout and "over the limit of 4.9%" in done.stderr


def test_a_step_lasts_until_its_kernels_end(tmp_path):
    a = write_run(tmp_path / "a", {"k": [100, 100]}, host_us=8)
    b = write_run(tmp_path / "b", {"k": [200, 200]}, host_us=8)
    assert pick(rows("diff", a, b), "a_ns", "b_ns")[0] == (110_000, 210_000)


def test_a_change_is_split_into_calls_and_time_a_call(tmp_path):
    for name, calls, length in ("a", 2, 100), ("b", 3, 110):
        traces.write(
            tmp_path / name / "0.json", [kernel("k", 200 * i, length) for i in range(calls)]
        )
    (row,) = tables("diff", tmp_path / "a", tmp_path / "b")["names"]
    assert pick([row], "change_ns", "by_calls_ns", "by_time_ns") == [(130_000, 100_000, 30_000)]


def test_what_differs_in_the_set_up_comes_before_the_times(tmp_path):
    def run_on(name, device, ranks, **stated):
        for path in write_run(tmp_path / name, {"k": [10, 10]}, ranks=ranks).iterdir():
            devices = [{"id": 0, "name": device}, {"id": 5, "name": "unused"}]
            trace = json.loads(path.read_text()) | {"deviceProperties": devices} | stated
            trace["distributedInfo"]["nccl_version"] = "2.21.5"
            path.write_text(json.dumps(trace))
        return tmp_path / name

    a = run_on("a", "A100", 2, cuda_driver_version=12040)
    b = run_on("b", "H100", 4, cuda_driver_version=13000, with_stack=1)
    assert pick(tables("diff", a, b)["setup"], "item", "a", "b", "differs") == [
        ("cuda_driver_version", "12040", "13000", True),
        ("device", "A100", "H100", True),
        ("nccl_version", "2.21.5", "2.21.5", False),
        ("with_stack", None, "1", None),
        ("world size", "2", "4", True),
    ]
    text = " ".join(run("diff", a, b).stdout.split())
    assert text.index("device A100 in A, H100 in B") < text.index("A step takes")
    assert "set-up" not in run("diff", a, a).stdout


def test_two_ranks_or_two_stretches_of_one_run(tmp_path):
    example = ROOT / "examples/ddp/traces"
    found = by(rows("diff", example, "--ranks", "0,2"), "measure")
    assert pick([found["idle"], found["exposed_comm"]], "verdict") == ["more", "less"]
    assert found == by(rows("diff", example, "--ranks-a", 0, "--ranks-b", 2), "measure")
    job = write_run(tmp_path, {"k": [10, 10, 30, 50]})
    assert rows("diff", job, "--steps", "1-2", "--steps-b", "3-")[2]["change_ns"] == 30_000


def test_an_operation_log_against_a_trace(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("rank,step,op,start_us,duration_us\n0,1,F,0,100\n0,2,F,100,100\n")
    found = result("diff", log, write_run(tmp_path / "b", {"k": [140, 140]}, with_ops=False))
    assert pick(found["tables"]["diff"], "measure", "change_ns") == [("step", 50_000)]
    assert found["tables"]["names"] == []
    assert "Only B has device events" in " ".join(found["notes"])


def test_by_operator_compares_kernels_of_different_names(tmp_path):
    a = write_run(tmp_path / "a", {"ampere_sgemm": [100, 100], "splitK": [10, 10]})
    b = write_run(tmp_path / "b", {"Cijk_Ailk": [80, 80, 80]}, ranks=2)
    assert "--by op" in " ".join(result("diff", a, b)["notes"])
    for options, change_ns in (([], -30_000), (["--whole"], 20_000)):
        names = tables("diff", a, b, "--by", "op", *options)["names"]
        assert pick(names, "name", "change_ns") == [("aten::mm", change_ns)]
    example = ROOT / "examples/ddp/traces"
    assert "needs device events" in run("diff", a, example, "--by", "op", status=1).stderr


@pytest.mark.parametrize(
    ("what", "changed", "same"),
    [("module", {"Block", "Attention"}, "Linear"), ("line", {"model/layers.py:40"}, "train.py:10")],
)
def test_by_module_and_line(tmp_path, what, changed, same):
    a, b = (transformer(fused).write(tmp_path / f"{fused}.json") for fused in (False, True))
    names = dict(pick(tables("diff", a, b, "--by", what)["names"], "name", "change_ns"))
    assert names == dict.fromkeys(changed, -4_600_000) | {same: 0}
    plain = write_run(tmp_path / "plain", {"k": [10] * 3})
    assert "with_stack=True" in run("diff", a, plain, "--by", what, status=1).stderr


def test_a_rank_without_stacks_does_not_lower_a_module_s_mean(tmp_path):
    for rank in range(2):
        trace = transformer(fused=True)
        trace.events = [e for e in trace.events if not rank or e.get("cat") != "python_function"]
        trace.write(tmp_path / f"rank{rank}.json", rank=rank)
    found = tables("diff", tmp_path, "--ranks-a", 0, "--ranks-b", "0-1", "--by", "module")
    assert pick(found["names"], "change_ns") == [0, 0, 0]


def test_runs_without_steps_are_compared_whole(tmp_path):
    a = write_run(tmp_path / "a", {"k": [10, 10]})
    b = write_run(tmp_path / "b", {"k": [20, 20]}, marks=False)
    assert "--whole" in run("diff", a, b, status=1).stderr
    assert by(tables("diff", a, b, "--whole")["names"], "name")["k"]["change_ns"] == 20_000
    recording = ROOT / "tests/record/version-1/wildcards"
    assert (
        by(tables("diff", recording, "--ranks", "0,1")["names"], "name")["MPI_Send"]["a_calls"]
        == 12
    )


def test_a_cut_run_is_warned_of(tmp_path):
    a = write_run(tmp_path / "a", {"k": [10] * 4})
    cut = tmp_path / "cut.json"
    cut.write_text((a / "rank0.json").read_text()[:-200])
    assert "B is cut off" in run("diff", a, cut, "--strict", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a"], 2, "give a second run"),
        (["a", "--ranks", "0-"], 2, "give a second run"),
        (["a", "a", "a"], 2, "give two runs"),
        (["a", "a", "--fail-over", "5"], 2, "a percentage like 5%"),
        (["a", "a", "--fail-over", "-5%"], 2, "a percentage like 5%"),
        (["a", "absent"], 1, "B: absent"),
        (["a", "empty.json"], 1, "empty.json"),
        (["a", "--ranks", "0,7"], 1, "B: "),
        (["empty.json", "a", "-o", "a/rank0.json"], 2, "write to another file"),
    ],
)
def test_refusals(tmp_path, arguments, status, message):
    write_run(tmp_path / "a", {"k": [10]})
    traces.write(tmp_path / "empty.json", [])
    assert message in run("diff", *arguments, status=status, cwd=tmp_path).stderr


@pytest.mark.parametrize("options", [[], ["--whole"], ["--by", "op"]])
@pytest.mark.parametrize("poorer", ["communication.json", "step_trace_time.csv"])
def test_kernels_that_were_not_recorded_are_neither_gone_nor_faster(tmp_path, poorer, options):
    Capture(0).write(tmp_path, "kernel_details.csv")
    Capture(1).write(tmp_path, poorer)
    both = ["diff", tmp_path, "--ranks-a", 0, "--ranks-b", "0-1", *options]
    names = pick(tables(*both)["names"], "name", "b_ns", "verdict")
    assert ("MatMul", 20_001, "same") in names
    assert {verdict for _, _, verdict in names} == {"same"}
    assert "B lacks the computing kernels of some ranks" in run(*both).stdout
    if poorer == "communication.json":
        apart = ["diff", tmp_path, "--ranks", "0,1", *options]
        assert pick(tables(*apart)["names"], "name", "verdict") == [("hcom_allReduce_", "same")]
        assert "B lacks the computing kernels, so" in run(*apart).stdout
