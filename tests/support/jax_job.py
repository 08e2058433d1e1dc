"""A real JAX job on four CPU devices, of which device 2 does four times the others' work.

Usage: python jax_job.py FOLDER [STEPS [MODE]]

In the mode `ahead` the loop does not wait for its steps. `alone` is that on one device, where
step N does N + 1 products.
"""

import sys

import jax
import jax.numpy as jnp
import numpy
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_num_cpu_devices", 4)
# Transposed, so that a device's position in the program is not its number.
mesh = Mesh(numpy.array(jax.devices()).reshape(2, 2).T, ("rows", "columns"))
both = ("rows", "columns")
layout = PartitionSpec(both)


def shard_step(x):
    rounds = jnp.where(jax.lax.axis_index(both) == 1, 12, 3)
    x = jax.lax.fori_loop(0, rounds, lambda _, y: jnp.tanh(y @ y), x)
    x = jax.lax.psum(x, both)
    x = jax.lax.all_gather(x[:128], "rows", tiled=True)
    return jax.lax.ppermute(x, both, [(i, (i + 1) % 4) for i in range(4)])


step = jax.jit(
    jax.shard_map(shard_step, mesh=mesh, in_specs=layout, out_specs=layout, check_vma=False)
)
data = jax.device_put(numpy.ones((4 * 256, 256), "float32"), NamedSharding(mesh, layout))
mode = sys.argv[3] if len(sys.argv) > 3 else "waiting"
alone = jax.jit(lambda x, n: jax.lax.fori_loop(0, n + 1, lambda _, y: jnp.tanh(y @ y), x))
square = jnp.ones((384, 384))


def call(number):
    return alone(square, number) if mode == "alone" else step(data)


call(0).block_until_ready()
results = []
with jax.profiler.trace(sys.argv[1]):
    for number in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            results.append(call(number))
            if mode == "waiting":
                results.pop().block_until_ready()
    jax.block_until_ready(results)
