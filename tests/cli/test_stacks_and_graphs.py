"""Modules and lines, inference steps, and the operators of a graph's kernels."""

import harness
import pytest
from harness import pick
from launch_traces import us
from model_traces import Trace

BACKWARD = "autograd::engine::evaluate_function: MmBackward0"


def tally(path, by, *columns):
    return us(harness.rows("tally", path, "--by", by), "name", *columns)


def training():
    trace = Trace()
    with trace.function("train.py(10): step"), trace.module("Net_0"):
        with (
            trace.module("Sequential_0"),
            trace.module("Sequential_1"),
            trace.module("Linear_7"),
            trace.function("net.py(30): forward"),
            trace.function("torch/utils/_device.py(100): __torch_function__"),
        ):
            trace.link("s", 1)
            trace.op("aten::mm", dur=100)
        trace.op("aten::relu", dur=10)
    trace.op("aten::sum", dur=1)
    trace.tid = 501
    with trace.inside(BACKWARD):
        trace.link("f", 1)
        trace.op("MmBackward0", dur=200)
    return trace


def test_a_module_has_its_children_s_time_and_its_backward_pass(tmp_path):
    path = training().write(tmp_path / "t.json")
    assert set(tally(path, "module", "total_ns", "self_ns", "calls")) == {
        ("Net", 310, 10, 1),
        ("Sequential", 300, 0, 1),
        ("Linear", 300, 300, 1),
        (None, 1, 1, 1),
    }


def test_a_line_is_the_program_s_innermost(tmp_path):
    assert tally(training().write(tmp_path / "t.json"), "line", "function", "total_ns") == [
        ("net.py:30", "forward", 300),
        ("train.py:10", "step", 10),
        (None, None, 1),
    ]


def test_a_recomputation_belongs_to_its_own_modules(tmp_path):
    trace = Trace()
    with trace.module("Block_0"):
        with trace.module("Norm_0"):
            trace.op("aten::norm", dur=10)
        with trace.module("Linear_0"):
            trace.link("s", 1)
            trace.op("aten::mm", dur=100)
    trace.tid = 501
    with trace.inside(BACKWARD):
        trace.link("f", 1)
        with trace.inside("MmBackward0"):
            with trace.module("Block_0"), trace.module("Norm_0"):
                trace.op("aten::norm", dur=10)
            trace.op("aten::mm", dur=200)
    found = tally(trace.write(tmp_path / "t.json"), "module", "total_ns")
    assert found == [("Block", 320), ("Linear", 300), ("Norm", 20)]


def test_a_real_trace_s_modules():
    found = dict(tally(harness.ROOT / "tests/cli/models/unfused.json.gz", "module", "calls"))
    # The last two linear layers and the activation run again for the checkpoint.
    assert [found[name] for name in ("Block", "Attention", "Linear", "GELU")] == [1, 1, 6, 2]


def test_a_long_path_keeps_its_line_in_text(tmp_path):
    trace = Trace()
    with trace.function(f"{'folder/' * 30}net.py(30): forward"):
        trace.op("aten::mm")
    path = trace.write(tmp_path / "t.json")
    assert "folder/net.py:30" in harness.run("tally", path, "--by", "line").stdout


def test_missing_stacks_are_named(tmp_path):
    trace = Trace()
    trace.op("aten::mm")
    found = harness.result("tally", trace.write(tmp_path / "t.json"), "--by", "module")
    assert "with_stack=True" in str(found["notes"])


def capture(trace, tokens):
    with trace.mark(f"capture_{tokens}_FULL"):
        trace.call("cudaStreamBeginCapture")
        with trace.module("Linear_0"), trace.inside("aten::mm", [tokens, 100], [100, 50]):
            trace.call()
        with trace.inside("aten::gelu", [tokens, 50]):
            trace.call()
        trace.call("cudaStreamEndCapture")


def serving(requests, kernels=("nvjet_tst", "elementwise_kernel")):
    trace = Trace(start=10**8)
    with trace.mark(f"execute_context_0(0)_generation_{requests}({requests})"):
        trace.call("cudaGraphLaunch")
        trace.ran(kernels[0], 30)
        trace.ran(kernels[1], 5)
    return trace


@pytest.fixture
def server(tmp_path):
    start_up = Trace()
    for tokens in (32, 8, 1):
        capture(start_up, tokens)
    start_up.write(tmp_path / "capture_traces/start.json", rank=0)
    return tmp_path


def test_a_graph_s_kernels_take_the_shapes_of_the_padded_batch(server):
    serving(5).write(server / "run.json", rank=0)
    found = harness.result("efficiency", server)
    assert us(found["tables"]["roofline"], "name", "total_ns", "flops") == [
        ("aten::mm", 30, 2 * 8 * 100 * 50),
        ("aten::gelu", 5, 8 * 50),
    ]
    assert pick(found["tables"]["efficiency"], "steps") == [1] and not found["warnings"]
    assert tally(server, "module", "total_ns") == [("Linear", 30), (None, 5)]


def test_a_graph_that_does_not_fit_lends_nothing(server):
    serving(5, ("rms_norm_kernel", "nvjet_tst")).write(server / "run.json", rank=0)
    found = harness.result("tally", server, "--by", "op")
    assert pick(found["tables"]["tally"], "name") == ["cudaGraphLaunch"]
    assert "Graphs without a capture" in str(found["notes"])


def test_attention_over_a_cache_takes_its_keys_from_the_step_s_mark(tmp_path):
    trace = Trace()
    mark = "execute_4_context_0(sq0sk0sqsq0sqsk0)_generation_4(sq4sk1000sqsq4sqsk1000)"
    with trace.mark(mark):
        trace.op("vllm::unified_attention_with_output", [4, 16, 64], [4, 2, 64], [4, 2, 64])
    found = harness.tables("efficiency", trace.write(tmp_path / "t.json"))["roofline"]
    assert pick(found, "flops", "bytes") == [(4 * 16 * 64 * 1000, 1000 * 2 * 2 * 64 * 2)]


@pytest.mark.parametrize(
    ("marks", "batch"),
    [
        (["execute_context_2(900)_generation_0(0)"], ("prefill", 2, 900)),
        (["execute_9_context_1(sq6sk6sqsq36sqsk36)_generation_3(sq3sk90)"], ("mixed", 4, 9)),
        (["step[EXTEND bs=3 toks=70]"], ("prefill", 3, 70)),
        (["execute_context_0(0)_generation_32(32)", "step[DECODE bs=32]"], ("decode", 32, 32)),
    ],
)
def test_an_engine_s_mark_is_one_step(tmp_path, marks, batch):
    trace = Trace()
    with trace.mark(marks[0]), trace.mark(marks[-1]):
        trace.op("aten::mm")
    found = harness.tables("efficiency", trace.write(tmp_path / "t.json"))["phases"]
    assert pick(found, "phase", "batch", "tokens", "steps") == [(*batch, 1)]


def test_each_phase_has_its_percentiles_without_the_wait_for_requests(tmp_path):
    trace = Trace()
    for number in range(1, 11):
        with trace.mark("step[DECODE bs=1]"):
            trace.op("aten::mm", [1, 1000], [1000, 1000], dur=100 * number - 6)
        trace.now += 10**5
    with trace.mark("step[EXTEND bs=1 toks=1000]"):
        trace.op("aten::mm", [1000, 1000], [1000, 1000], dur=14)
    path = trace.write(tmp_path / "t.json")
    prefill, decode = harness.tables("efficiency", path, "--peak", "bf16=200,gbps=10")["phases"]
    assert us([decode], "steps", "p50_ns", "p90_ns", "p99_ns") == [(10, 500, 900, 1000)]
    assert decode["bandwidth_ratio"] == pytest.approx(2_004_000 / 550_000 / 10)
    assert prefill["mfu"] == pytest.approx(0.5)
    found = harness.tables("breakdown", path, "--per-step")
    assert pick(found["breakdown"], "phase", "batch") == [("decode", 1)] * 10 + [("prefill", 1)]
    assert us(found["phases"], "phase", "p50_ns", "p99_ns") == [
        ("prefill", 20, 20),
        ("decode", 500, 1000),
    ]
