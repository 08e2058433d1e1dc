"""Records the traces beside this script, and what PyTorch itself counts for the same steps.

Usage, with PyTorch installed: python tests/cli/models/record.py
"""

import gzip
import json
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile, schedule
from torch.utils import flop_counter
from torch.utils.checkpoint import checkpoint

HERE = Path(__file__).parent


class Attention(nn.Module):
    """Four heads of queries share two of keys and values."""

    def __init__(self, fused):
        super().__init__()
        self.fused, self.query, self.pair = fused, nn.Linear(32, 32), nn.Linear(32, 32, bias=False)

    def forward(self, x):
        query = self.query(x).unflatten(-1, (4, 8)).transpose(1, 2)
        key, value = self.pair(x[:, :7]).unflatten(-1, (2, 2, 8)).permute(2, 0, 3, 1, 4)
        key, value = key.repeat_interleave(2, 1), value.repeat_interleave(2, 1)
        if self.fused:
            mixed = functional.scaled_dot_product_attention(query, key, value)
        else:
            mixed = (query @ key.transpose(-1, -2)).softmax(-1) @ value
        return mixed.transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, fused):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(32), Attention(fused)
        self.mlp = nn.Sequential(nn.Linear(32, 80), nn.GELU(), nn.Linear(80, 32))

    def forward(self, x):
        x = x + self.attention(self.norm(x))
        return x + checkpoint(self.mlp, x, use_reentrant=True)


class Products(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(5, 11, 13))

    def forward(self, x):
        broadcast = x[:, None] @ self.weight
        summed = torch.einsum("bhsd,hkd->bsk", broadcast, self.weight)
        return torch.baddbmm(summed[:, :, :1], summed, x.transpose(1, 2))


def convolutions():
    return nn.Sequential(
        nn.Conv2d(3, 8, 5, stride=2, padding=1),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 12, (3, 1), dilation=2, bias=False),
        nn.ConvTranspose2d(12, 6, 3, stride=2),
        nn.Flatten(2),
        nn.Conv1d(6, 4, 7, stride=3, padding=2),
        nn.Unflatten(1, (1, 2, 2)),
        nn.Conv3d(1, 3, 2),
    )


MODELS = {
    "unfused": (lambda: Block(fused=False), (3, 10, 32), True),
    "fused": (lambda: Block(fused=True), (3, 10, 32), True),
    "products": (Products, (3, 9, 11), True),
    "convolutions": (convolutions, (2, 3, 30, 26), True),
    # flop_counter counts a grouped weight's gradient once for each group, so only forward.
    "depthwise": (lambda: nn.Conv2d(8, 16, 3, groups=8), (2, 8, 9, 9), False),
}


def counted(step):
    """flop_counter has formulas for fused attention, but does not apply them to the CPU's."""
    aten = torch.ops.aten
    known = flop_counter.flop_registry
    formulas = {
        aten._scaled_dot_product_flash_attention_for_cpu: known[
            aten._scaled_dot_product_flash_attention
        ],
        aten._scaled_dot_product_flash_attention_for_cpu_backward: known[
            aten._scaled_dot_product_flash_attention_backward
        ],
    }
    for formula in formulas.values():
        formula._get_raw = True
    with flop_counter.FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        step()
    return counter.get_total_flops()


def save(profiler, name):
    with tempfile.NamedTemporaryFile(suffix=".json") as raw:
        profiler.export_chrome_trace(raw.name)
        trace = json.loads(Path(raw.name).read_text())
    for private in ("traceName", "host_name"):
        trace.pop(private, None)
    text = json.dumps(trace, separators=(",", ":")).replace(f"{HERE.resolve()}/", "")
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def record_model(name, make, shape, trains):
    model, inputs = make(), torch.randn(shape)

    def step():
        outputs = model(inputs)
        if trains:
            outputs.sum().backward()

    with profile(
        activities=[ProfilerActivity.CPU], record_shapes=True, with_stack=name == "unfused"
    ) as profiler:
        step()
    save(profiler, name)
    return counted(step)


def remember(history):
    history.append(torch.ones(1000))


def record_leak():
    """Each of five steps keeps 4,000 bytes, and needs 400,000 for a moment."""
    history = []
    with profile(
        activities=[ProfilerActivity.CPU],
        profile_memory=True,
        with_stack=True,
        schedule=schedule(wait=0, warmup=1, active=5, repeat=1),
    ) as profiler:
        for _ in range(6):
            remember(history)
            torch.zeros(100_000)
            profiler.step()
    save(profiler, "leak")


if __name__ == "__main__":
    flops = {name: record_model(name, *model) for name, model in MODELS.items()}
    (HERE / "flops.json").write_text(json.dumps(flops, indent=2) + "\n")
    record_leak()
