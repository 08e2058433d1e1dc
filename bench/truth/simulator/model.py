"""A transformer's operators, with the time that each takes on a device like an H100."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from .program import BACKWARD_THREAD, MAIN_THREAD, Program

FLOPS_PER_NS = 600e3
BYTES_PER_NS = 2200
LEAST_KERNEL_NS = 3000
SEQUENCE = 2048
HEAD = 128

GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_{}_n_tilesize128x128x64_warpgroupsize1x1x1_cublas"
FLASH = "void pytorch_flash::flash_{}_kernel<Flash_kernel_traits<128, 128, 64, 4>>(Flash_params)"
NORM = "void at::native::vectorized_layer_norm_kernel<c10::BFloat16, float>(int, float)"
NORM_BACKWARD = "void at::native::layer_norm_grad_input_kernel<c10::BFloat16, float>(int)"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}>(int)"
ADAM = "void at::native::multi_tensor_apply_kernel<at::native::FusedAdamMathFunctor<float>>()"


class Batch(NamedTuple):
    tokens: float
    sequence: float  # the length over which a token attends


def matmul(program: Program, rows: float, inner: float, columns: float, layout: str) -> None:
    ns = LEAST_KERNEL_NS + 2 * rows * inner * columns / FLOPS_PER_NS
    dims = [rows, inner], [inner, columns]
    program.operator("aten::mm", dims, GEMM.format(layout), (rows / 128, columns / 128), ns)


def streamed(program: Program, name: str, kernel: str, rows: float, columns: float) -> None:
    """An operator that memory bounds."""
    ns = LEAST_KERNEL_NS + 4 * rows * columns / BYTES_PER_NS
    program.operator(name, [[rows, columns]], kernel, (rows * columns / 1024, 1), ns)


def attend(program: Program, batch: Batch, width: float, backward: bool) -> None:
    flops = (5 if backward else 2) * batch.tokens * batch.sequence * width
    sequences, heads = batch.tokens / batch.sequence, width / HEAD
    program.operator(
        f"aten::_flash_attention_{'backward' if backward else 'forward'}",
        [[sequences, batch.sequence, heads, HEAD]] * 3,
        FLASH.format("bwd" if backward else "fwd"),
        (batch.sequence / 128, sequences * heads),
        LEAST_KERNEL_NS + flops / (0.55 * FLOPS_PER_NS),
    )


def attention_forward(program: Program, batch: Batch) -> None:
    hidden = program.setup.hidden
    width = hidden / program.setup.tensor
    streamed(program, "aten::native_layer_norm", NORM, batch.tokens, hidden)
    matmul(program, batch.tokens, hidden, 4 * width, "tn")
    attend(program, batch, width, backward=False)


def mlp_forward(program: Program, tokens: float) -> None:
    hidden = program.setup.hidden
    width = 4 * hidden / program.setup.tensor
    matmul(program, tokens, hidden, width, "tn")
    streamed(program, "aten::gelu", ELEMENTWISE.format("GeluCUDAKernelImpl"), tokens, width)
    matmul(program, tokens, width, hidden, "tn")


def node(program: Program, name: str) -> AbstractContextManager[None]:
    return program.inside(f"autograd::engine::evaluate_function: {name}", "cpu_op")


@contextmanager
def autograd(program: Program) -> Iterator[None]:
    program.thread = BACKWARD_THREAD
    yield
    program.thread = MAIN_THREAD


class Gradients(NamedTuple):
    """Which a backward pass computes. A zero-bubble schedule takes them apart."""

    inputs: bool = True
    weights: bool = True


def linear_backward(
    program: Program, tokens: float, inner: float, columns: float, wanted: Gradients
) -> None:
    with node(program, "MmBackward0"):
        if wanted.inputs:
            matmul(program, tokens, columns, inner, "nn")
        if wanted.weights:
            matmul(program, columns, tokens, inner, "nt")


def mlp_backward(program: Program, tokens: float, wanted: Gradients) -> None:
    hidden = program.setup.hidden
    width = 4 * hidden / program.setup.tensor
    linear_backward(program, tokens, width, hidden, wanted)
    if wanted.inputs:
        with node(program, "GeluBackward0"):
            kernel = ELEMENTWISE.format("GeluBackwardCUDAKernelImpl")
            streamed(program, "aten::gelu_backward", kernel, tokens, width)
    linear_backward(program, tokens, hidden, width, wanted)


def attention_backward(program: Program, batch: Batch, wanted: Gradients) -> None:
    hidden = program.setup.hidden
    width = hidden / program.setup.tensor
    if wanted.inputs:
        with node(program, "ScaledDotProductFlashAttentionBackward0"):
            attend(program, batch, width, backward=True)
    linear_backward(program, batch.tokens, hidden, 4 * width, wanted)
    if wanted.inputs:
        with node(program, "NativeLayerNormBackward0"):
            name = "aten::native_layer_norm_backward"
            streamed(program, name, NORM_BACKWARD, batch.tokens, hidden)


def layer_parameters(program: Program) -> float:
    return 12 * program.setup.hidden**2 / program.setup.tensor


def optimize(program: Program, parameters: float) -> None:
    with program.inside("Optimizer.step#AdamW.step"):
        ns = LEAST_KERNEL_NS + 16 * parameters / BYTES_PER_NS
        program.operator("aten::_fused_adamw_", [[parameters]], ADAM, (320, 1), ns)
