"""A real JAX job on four CPU devices, of which device 2 does four times the others' work.

Usage: python jax_job.py FOLDER [STEPS]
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
data = step(data).block_until_ready()
with jax.profiler.trace(sys.argv[1]):
    for number in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            data = step(data).block_until_ready()
