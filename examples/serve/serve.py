"""Records the trace beside this script: a toy language model that serves requests on a CPU.

It marks its steps as SGLang does. Usage, with PyTorch installed: python examples/serve/serve.py
"""

from pathlib import Path

import torch
from torch.nn.functional import gelu, scaled_dot_product_attention
from torch.profiler import ProfilerActivity, profile, record_function

WIDTH, HEADS, LAYERS, BATCH, PROMPT, NEW_TOKENS = 1024, 8, 2, 2, 64, 8

Cache = list[tuple[torch.Tensor, torch.Tensor]]

torch.set_num_threads(1)
shapes = [(WIDTH, 3 * WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
weights = [[torch.randn(shape) / WIDTH for shape in shapes] for _ in range(LAYERS)]


def forward(x: torch.Tensor, cache: Cache) -> torch.Tensor:
    for layer, (to_heads, up, down) in enumerate(weights):
        query, key, value = (x @ to_heads).view(BATCH, -1, 3, HEADS, WIDTH // HEADS).unbind(2)
        new = key.transpose(1, 2), value.transpose(1, 2)
        if layer == len(cache):
            cache.append(new)
        else:
            keys, values = cache[layer]
            cache[layer] = torch.cat([keys, new[0]], 2), torch.cat([values, new[1]], 2)
        seen = scaled_dot_product_attention(query.transpose(1, 2), *cache[layer])
        x = x + gelu(seen.transpose(1, 2).flatten(2) @ up) @ down
    return x[:, -1:].contiguous()


def serve() -> None:
    cache: Cache = []
    prompt = torch.randn(BATCH, PROMPT, WIDTH)
    with record_function(f"step[EXTEND bs={BATCH} toks={BATCH * PROMPT}]"):
        x = forward(prompt, cache)
    for _ in range(NEW_TOKENS):
        with record_function(f"step[DECODE bs={BATCH}]"):
            x = forward(x, cache)


serve()
with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
    serve()
    serve()
profiler.export_chrome_trace(str(Path(__file__).with_name("trace.json.gz")))
