#!/usr/bin/env python3
"""Runs one rank of data-parallel training under JAX. Needs what workloads.py needs."""

import os

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import job

WIDTH: int = 512
STALL_SIDE: int = 16384
STALL_PRODUCTS: int = 100  # a sixth of a second each, on an H100 that does nothing else


def loss_of(weights: jax.Array, batch: jax.Array) -> jax.Array:
    return jnp.mean((jnp.tanh(batch @ weights) - jnp.roll(batch, 1, axis=1)) ** 2)


def step(weights: jax.Array, batch: jax.Array) -> tuple[jax.Array, jax.Array]:
    loss, gradient = jax.value_and_grad(loss_of)(weights, batch)
    return weights - 0.5 * gradient, loss


def stall(value: jax.Array) -> jax.Array:
    """JAX has no kernel that only spins. Its loops run on the host, so this one is unrolled."""
    square = product = jnp.full((STALL_SIDE, STALL_SIDE), value)
    for _ in range(STALL_PRODUCTS):
        product = jnp.matmul(product, square, precision="highest")
    return product.sum()


def main() -> None:
    # The ranks share a GPU, and tuning would pick kernels, and so losses, by chance.
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_FLAGS="--xla_gpu_autotune_level=0")
    address = f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
    jax.distributed.initialize(address, job.SIZE, job.RANK, local_device_ids=[0])
    mesh = Mesh(np.array(jax.devices()), ("data",))
    whole, rows = NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("data"))
    first = np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32) / WIDTH
    own = np.random.default_rng(1 + job.RANK).standard_normal((64, WIDTH), np.float32)
    weights = jax.make_array_from_process_local_data(whole, first, first.shape)
    batch = jax.make_array_from_process_local_data(rows, own)
    train = jax.jit(step, out_shardings=(whole, whole)).lower(weights, batch).compile()
    zero = jax.device_put(np.float32(0), jax.local_devices()[0])
    stalls = job.FAULT and job.RANK == job.FAULTY_RANK
    occupy = jax.jit(stall).lower(zero).compile() if stalls else stall
    job.await_turn()
    for number in range(job.steps(40)):
        if job.extra_gpu_seconds(number):
            occupy(zero)
        weights, loss = train(weights, batch)
        job.say_loss(number, float(loss))
    job.say_done()


if __name__ == "__main__":
    main()
