"""`efficiency`: FLOPs, bytes, peaks and remedies. Times in the traces are microseconds."""

import json

import harness
import pytest
import traces
from ascend_files import Capture, Task, stamp
from harness import pick
from model_traces import FP8, H100, Trace, arguments, transformer

MODELS = harness.ROOT / "tests/cli/models"
COUNTED = json.loads((MODELS / "flops.json").read_text())
Q, KV = [2, 8, 64, 32], [2, 2, 64, 32]
INNER_Q, INNER_KV = [2, 64, 8, 32], [2, 64, 2, 32]
SCORES = 4 * 2 * 8 * 64 * 64 * 32
QKVO = 2 * (2 * 2 * 8 + 2 * 2 * 2) * 64 * 32
IMAGE, FILTERS, OUTPUT = [2, 3, 16, 16], [8, 3, 3, 3], [2, 8, 8, 8]
CONVOLVED, CONVOLUTION_BYTES = 2 * 1024 * 27, 2 * (1536 + 216 + 1024)


def tables(tmp_path, trace, *options, **members):
    return harness.tables("efficiency", trace.write(tmp_path / "t.json", **members), *options)


def one(name, *inputs, **options):
    trace = Trace()
    trace.op(name, *inputs, **options)
    return trace


@pytest.mark.parametrize("model", COUNTED)
def test_flops_equal_pytorch_s_own_count(model):
    assert pick(harness.rows("efficiency", MODELS / f"{model}.json.gz"), "flops") == [
        COUNTED[model]
    ]


def backward_convolution(mask):
    settings = "[0]", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"
    return OUTPUT, IMAGE, FILTERS, *settings, mask


@pytest.mark.parametrize(
    ("name", "inputs", "kind", "flops", "size"),
    [
        ("addmm", ([30], [10, 20], [20, 30]), "gemm", 12_000, 2 * (200 + 600 + 300)),
        ("bmm", ([4, 10, 20], [4, 20, 30]), "gemm", 48_000, 8 * (200 + 600 + 300)),
        ("_scaled_mm", (([16, 32], FP8), ([32, 64], FP8)), "gemm", 65_536, 512 + 2048 + 2048),
        ("_grouped_mm", ([100, 20], [4, 20, 30], ([4], "int")), "moe", 120_000, 2 * 7400),
        (
            "_scaled_dot_product_flash_attention",
            (Q, KV, KV, "0.", "False"),
            "attention",
            SCORES,
            QKVO,
        ),
        (
            "_scaled_dot_product_flash_attention",
            (Q, KV, KV, "0.", "True"),
            "attention",
            SCORES / 2,
            QKVO,
        ),
        (
            "_flash_attention_forward",
            (INNER_Q, INNER_KV, INNER_KV, None, None, "64", "64", "0.", "True"),
            "attention",
            SCORES / 2,
            QKVO,
        ),
        (
            "_scaled_dot_product_flash_attention_backward",
            (Q, Q, KV, KV, Q, [2, 8, 64], None, None, "64", "64", "0.", "False"),
            "attention",
            SCORES * 2.5,
            2 * QKVO,
        ),
        (
            "cudnn_convolution",
            (IMAGE, FILTERS, "[1, 1]", "[2, 2]", "[1, 1]", "1"),
            "convolution",
            CONVOLVED,
            CONVOLUTION_BYTES,
        ),
        (
            "convolution_backward",
            backward_convolution("[False, True, True]"),
            "convolution",
            CONVOLVED,
            CONVOLUTION_BYTES,
        ),
        (
            "convolution_backward",
            backward_convolution("[True, True, False]"),
            "convolution",
            2 * CONVOLVED,
            2 * CONVOLUTION_BYTES,
        ),
        ("add_", ([10, 20], [20], "1"), "elementwise", 200, 2 * (200 + 20 + 200)),
        ("_softmax", ([10, 20], "-1", "False"), "softmax", 1000, 800),
        ("native_layer_norm", ([10, 20], "[20]", [20], [20]), "norm", 1000, 880),
        ("copy_", ([10, 20], ([10, 20], "float")), "copy", 0, 1200),
        ("cumsum", ([10, 20], "1"), "reduction", 200, 800),
        ("flip", ([10, 20], "[1]"), "copy", 0, 800),
        (
            "_embedding_bag",
            ([1000, 16], ([50], "long int"), ([5], "long int")),
            "copy",
            0,
            55 * (2 * 16 + 8),
        ),
        ("fbgemm::FloatToHFP8Quantized", (([200], "float"), "4"), "elementwise", 200, 1000),
        ("fbgemm::HFP8QuantizedToFloat", (([200], "unsigned char"),), "elementwise", 200, 1000),
        ("fbgemm::bounds_check_indices", ([3], ([50], "long int"), [5]), "reduction", 50, 400),
        # What is not understood is not guessed.
        ("mm", ([10, 20], [21, 30]), "gemm", None, None),
        ("mm", ([2**40, 2**40], [2**40, 2**40]), "gemm", None, None),
        ("my_own", ([10, 20], [20, 30]), "other", None, None),
    ],
)
def test_an_operator_s_work(tmp_path, name, inputs, kind, flops, size):
    found = tables(tmp_path, one(name if "::" in name else f"aten::{name}", *inputs))
    assert pick(found["roofline"], "class", "flops", "bytes") == [(kind, flops, size)]
    assert pick(found["efficiency"], "modelled_share") == [flops is not None]


def test_the_roofline(tmp_path):
    trace = Trace()
    with trace.inside("aten::linear", [4000, 5000], [5000, 5000]):
        trace.op("aten::mm", [4000, 5000], [5000, 5000], dur=400)
    trace.op("aten::gelu", [25_000_000], dur=200)
    found = tables(tmp_path, trace, "--peak", "bf16=1000,gbps=2000")["roofline"]
    assert pick(found, "name", "tflops", "bound", "peak_ratio", "recoverable_ns") == [
        ("aten::mm", pytest.approx(500), "compute", 0.5, 200_000),
        ("aten::gelu", pytest.approx(0.125), "memory", 0.25, 150_000),
    ]


def test_mfu_and_the_waterfall(tmp_path):
    product = {"Input Dims": [[4000, 5000], [5000, 5000]], "Input type": ["c10::Half"] * 2}
    events = [
        traces.step(1, 1000, 2000),
        traces.op("aten::mm", 1010, 10, args=product),
        *(traces.launch(1011 + 20 * i, i + 1) for i in range(3)),
        traces.kernel("k", 1100, 500, correlation=1),
        traces.kernel("layer_norm", 1600, 300, correlation=2),
        traces.kernel(traces.ALL_REDUCE, 1800, 300, 8, correlation=3),
    ]
    path = traces.write(tmp_path / "t.json", events, deviceProperties=[H100])
    found = harness.tables("efficiency", path, "--peak", "H100:fp16=1000", "--peak", "A100:fp16=1")
    assert pick(found["efficiency"], "flops", "mfu", "modelled_share") == [(2e11, 0.1, 0.625)]
    assert pick(found["waterfall"], "part", "share") == [
        ("idle", 0.5),
        ("exposed communication", 0.1),
        ("other kernels", 0.15),
        ("matrix work below peak", 0.15),
        ("matrix work at peak", 0.1),
    ]
    own = harness.rows("efficiency", path, "--flops-per-step", "989.4e8")
    assert pick(own, "peak_tflops", "mfu") == [(989.4, pytest.approx(0.05))]


def test_the_waterfall_of_a_rank_without_a_device_has_its_communication(tmp_path):
    events = [
        traces.step(0, 1000, 1000),
        traces.op("aten::relu", 1000, 400),
        traces.annotation("gloo:all_reduce", 1300, 400, tid=501),
    ]
    found = harness.tables("efficiency", traces.write(tmp_path / "t.json", events))
    assert pick(found["waterfall"], "part", "time_ns") == [
        ("idle", 300_000),
        ("exposed communication", 300_000),
        ("other kernels", 400_000),
    ]


def test_the_time_follows_a_device_that_runs_behind(tmp_path):
    for capture in range(2):
        start = 1000 + 10**6 * capture
        events = [traces.kernel("from before", start, 300)]
        for number in range(3):
            events += [
                traces.step(10 * capture + number, start + 100 * number, 99),
                traces.launch(start + 100 * number + 5, number + 1),
                traces.kernel("k", start + 300 + 500 * number, 500, correlation=number + 1),
            ]
        traces.write(tmp_path / f"{capture}.json", events, rank=0)
    assert pick(harness.rows("efficiency", tmp_path), "steps", "time_ns") == [(6, 3_000_000)]
    assert pick(harness.rows("efficiency", tmp_path, "--steps", "1"), "time_ns") == [500_000]


def test_work_from_before_the_capture_may_outlast_several_marks(tmp_path):
    events = [traces.kernel("from before", 1000 + 50 * i, 50) for i in range(6)]
    for number in range(3):
        events += [
            traces.step(number, 1000 + 100 * number, 100),
            traces.launch(1005 + 100 * number, number + 1),
            traces.kernel("k", 1300 + 500 * number, 500, correlation=number + 1),
        ]
    path = traces.write(tmp_path / "t.json", events)
    assert pick(harness.rows("efficiency", path), "time_ns") == [1_500_000]
    assert pick(harness.tables("summary", path)["job"], "time_ns") == [1_500_000]


def test_a_rank_that_begins_early_has_the_job_s_time(tmp_path):
    for rank, start in enumerate((1000, 9000)):
        events = [
            traces.step(1, start, 10_000 - start),
            traces.launch(start + 1, 1),
            traces.kernel("k", start + 10, 490, correlation=1),
            traces.launch(start + 5, 2),
            traces.kernel(traces.ALL_REDUCE, start + 500, 9500 - start, correlation=2),
        ]
        traces.write(tmp_path / f"{rank}.json", events, rank=rank)
    assert pick(harness.rows("efficiency", tmp_path), "time_ns") == [1_000_000] * 2


@pytest.mark.parametrize(
    ("name", "peak"),
    [("NVIDIA H100 PCIe", 756), ("AMD Instinct MI300X VF", 1307.4), ("NVIDIA H100 MIG 1g", None)],
)
def test_peaks_follow_the_device_s_name(tmp_path, name, peak):
    trace = one("aten::mm", [100, 100], [100, 100], dur=2)
    found = tables(tmp_path, trace, device=H100 | {"name": name})
    assert pick(found["efficiency"], "peak_tflops") == [peak]
    (row,) = found["roofline"]
    assert row["tflops"] == 1 and (row["peak_ratio"] is None) == (peak is None)


@pytest.mark.parametrize("option", ["--peak=bf17=1", "--peak=bf16=-1", "--flops-per-step=many"])
def test_a_wrong_option_is_named(tmp_path, option):
    path = one("aten::mm").write(tmp_path / "t.json")
    assert option.split("=")[0] in harness.run("efficiency", path, option, status=2).stderr


CLASSES = {
    "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n": "gemm",
    "Cijk_Alik_Bljk_BBS_BH_MT128x128x64": "gemm",
    "sm90_xmma_fprop_implicit_gemm_f16f16": "convolution",
    "igemm_bwd_gtcx3_nhwc_fp16": "convolution",
    "fmha_cutlassF_bf16_aligned_64x64_rf_sm80(PyTorchMemEffAttention::Params)": "attention",
    "fused_moe_kernel": "moe",
    "void at::native::vectorized_layer_norm_kernel<float, float>(int)": "norm",
    "void cunn_SoftMaxForward<4, float>(float*)": "softmax",
    "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor>()": "optimizer",
    "split_embedding_codegen_forward_unweighted_kernel": "copy",
    "triton_poi_fused_addmm_gelu_3": "elementwise",
    "aclnnMatmul_MatMulCommon_MatMulV2": "gemm",
    "advect_cells": "other",
    traces.ALL_REDUCE: "comm",
}


@pytest.mark.parametrize("name", CLASSES)
def test_a_kernel_without_an_operator_is_classed_by_its_name(tmp_path, name):
    path = traces.write(tmp_path / "t.json", [traces.kernel(name, 10, 5)])
    found = harness.result("efficiency", path)
    assert pick(found["tables"]["classes"], "class", "share") == [(CLASSES[name], 1)]
    assert "record_shapes=True" in str(found["notes"])


def test_unfused_attention_has_a_remedy_and_a_tuned_model_none(tmp_path):
    (remedy,) = tables(tmp_path, transformer(fused=False))["remedies"]
    assert pick([remedy], "cause", "where", "module", "count", "total_ns") == [
        ("unfused attention", "model/layers.py:40", "Attention", 3, 15_000_000)
    ]
    # Its FLOPs at 30% of the peak, and 10 us.
    assert remedy["attainable_ns"] == pytest.approx(3 * (137.44e9 / 296.8e3 + 10_000), rel=1e-3)
    assert tables(tmp_path, transformer(fused=True))["remedies"] == []


def kernel_findings(tmp_path, trace, **members):
    found = harness.rows("summary", trace.write(tmp_path / "t.json", **members))
    return [row for row in found if row["kind"] == "inefficient-kernels"]


def test_each_remedy_is_a_finding_with_its_own_price(tmp_path):
    trace = transformer(fused=False)
    with trace.step(3):
        trace.op("aten::mm", [4096, 4096], [4096, 4096], dtype="float", dur=2700)
    found = kernel_findings(tmp_path, trace)
    assert pick(found, "cause", "where", "cost_ns") == [
        ("unfused attention", "model/layers.py:40", pytest.approx(15e6 - 3 * 473e3, rel=0.01)),
        ("FP32 multiply", "aten::mm", pytest.approx(2700e3 - 565e3, rel=0.01)),
    ]
    assert "scaled_dot_product_attention" in found[0]["advice"] and "TF32" in found[1]["advice"]
    assert kernel_findings(tmp_path, transformer(fused=True)) == []


def test_kernels_that_nothing_waits_for_are_no_finding(tmp_path):
    product = arguments([4096, 4096], [4096, 4096], dtype="float")
    events = [
        traces.step(1, 1000, 5000),
        traces.op("aten::mm", 1001, 10, args=product),
        traces.launch(1002, 1),
        traces.launch(1020, 2),
        traces.kernel("sgemm", 1030, 2700, 8, correlation=1),
        traces.kernel("k", 1030, 4970, correlation=2),
    ]
    path = traces.write(tmp_path / "t.json", events, deviceProperties=[H100])
    assert pick(harness.tables("efficiency", path)["remedies"], "cause") == ["FP32 multiply"]
    assert "inefficient-kernels" not in pick(harness.rows("summary", path), "kind")


@pytest.mark.parametrize(
    ("sizes", "options", "cause"),
    [
        ((4096, 4096, 4096), {"dtype": "float", "dur": 2700}, "FP32 multiply"),
        ((4096, 4096, 4096), {"dtype": "float", "dur": 1500, "kernel": "gemm_tf32"}, None),
        ((4096, 4096, 4097), {"dur": 900}, "misaligned multiply"),
        ((4096, 4096, 4097), {"dur": 220}, None),
        ((256, 1 << 20, 256), {"dur": 5000, "blocks": 4}, "too few blocks"),
        ((8, 4096, 4096), {"dur": 14, "blocks": 64}, None),
    ],
)
def test_a_slow_product_s_cause(tmp_path, sizes, options, cause):
    trace = one("aten::mm", list(sizes[:2]), list(sizes[1:]), **options)
    assert pick(tables(tmp_path, trace)["remedies"], "cause") == [cause] * bool(cause)


@pytest.mark.parametrize(("length", "causes"), [(3, []), (12, ["unfused elementwise"])])
def test_a_chain_of_small_kernels(tmp_path, length, causes):
    trace = Trace()
    for _ in range(length):
        trace.op("aten::tanh", [1000], dur=3)
    assert pick(tables(tmp_path, trace)["remedies"], "cause") == causes


@pytest.mark.parametrize("with_trace", [False, True])
def test_ascend_s_kernel_table_gives_shapes(tmp_path, with_trace):
    tasks = [Task("MatMul", 10_130, 20_000), Task("Attention", 40_000, 10_000)]
    output = Capture(tasks=tasks, links=[]).write(tmp_path, *["trace_view.json"] * with_trace)
    heads = "1,4,64,32"
    (output / "kernel_details.csv").write_text(
        "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),"
        "Input Shapes,Input Data Types,Output Shapes,Output Data Types\n"
        f'1,MatMul,MatMulV2,AI_CORE,{stamp(10_130)},20,"""10,20;30,20""",FLOAT16;FLOAT16,'
        '"""10,30""",FLOAT16\n'
        f'1,Attention,FlashAttentionScore,MIX_AIC,{stamp(40_000)},10,"""{heads};{heads};{heads}""",'
        f'DT_BF16;DT_BF16;DT_BF16,"""1,4,64,8;1,4,64,8;{heads}""",FLOAT;FLOAT;DT_BF16\n'
    )
    found = harness.tables("efficiency", tmp_path)["roofline"]
    assert pick(found, "class", "dtype", "flops") == [
        ("gemm", "fp16", 12_000),
        ("attention", "bf16", 4 * 4 * 64 * 64 * 32),
    ]


def test_the_plot_and_sql(tmp_path):
    path = transformer(fused=False).write(tmp_path / "t.json")
    harness.run("efficiency", path, "--plot", tmp_path / "e.png")
    assert (tmp_path / "e.png").read_bytes().startswith(b"\x89PNG")
    query = "SELECT sum(calls) AS calls FROM efficiency_roofline WHERE class = 'softmax'"
    assert harness.rows("sql", path, "-e", query) == [{"calls": 3}]
    empty = traces.write(tmp_path / "empty.json", [traces.step(1, 10, 10)])
    done = harness.run("efficiency", empty, "--plot", tmp_path / "no.png", status=1)
    assert "no work to draw" in done.stderr


def test_an_operator_on_the_host_keeps_the_time_that_its_children_leave(tmp_path):
    trace = Trace()
    with trace.module("Net_0"):
        with trace.inside("my::layer"):
            trace.now += 500
            with trace.inside("aten::mm", [10, 20], [20, 30]):
                trace.now += 98
        with trace.inside("aten::mkldnn_rnn_layer"):
            trace.now += 296
            with trace.inside("aten::copy_"):
                pass
    found = tables(tmp_path, trace, "--peak", "bf16=1")
    assert sorted(pick(found["roofline"], "name", "total_ns", "flops")) == [
        ("aten::mkldnn_rnn_layer", 300_000, None),
        ("aten::mm", 100_000, 12_000),
        ("my::layer", 502_000, None),
    ]
    path = tmp_path / "t.json"
    assert pick(harness.rows("tally", path, "--by", "module"), "total_ns") == [902_000]
    assert "MFU is at least" in harness.run("efficiency", path, "--peak", "bf16=1").stdout


@pytest.mark.parametrize("dtype", ["fp32", "fp64", "fp8"])
def test_an_own_count_is_set_against_the_peak_that_is_given(tmp_path, dtype):
    trace = Trace()
    with trace.step(0), trace.inside("aten::mm"):
        trace.now += 996
    options = "--flops-per-step", "4.2e6", "--peak", f"{dtype}=0.1"
    [row] = tables(tmp_path, trace, *options)["efficiency"]
    assert (row["dtype"], row["mfu"]) == (dtype, pytest.approx(0.042))
    text = harness.run("efficiency", tmp_path / "t.json", *options).stdout
    assert text.count("0.0042 ") == 2 and "give --flops-per-step" not in text


@pytest.mark.parametrize(("strides", "flops"), [([20, 1], 12_000), ([], None)])
def test_a_sparse_product_is_unmodelled(tmp_path, strides, flops):
    trace = one("aten::mm", [10, 20], [20, 30])
    trace.events[-1]["args"]["Input Strides"] = [strides, [30, 1]]
    assert pick(tables(tmp_path, trace)["roofline"], "flops") == [flops]
