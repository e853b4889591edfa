"""Drawing random numbers. A state is a key's two words and a count of the draws made."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._engine.ops import Kind, define
from .._engine.types import DType, Shape


def _key(state: Array) -> Array:
    key = jax.random.wrap_key_data(state[:2].astype(np.uint32), impl="threefry2x32")
    for word in (state[2] >> 32, state[2]):
        key = jax.random.fold_in(key, word.astype(np.uint32))
    return key


@define(Kind.OPAQUE, lambda state, *parameters, name, shape, dtype: (shape, dtype))
def draw(state: Array, *parameters: Array, name: str, shape: Shape, dtype: DType) -> Array:
    """Sample from the distribution `name` of `jax.random`."""
    with jax.threefry_partitionable(True):  # so that the numbers do not depend on a setting
        if name == "integers":
            return _integers(_key(state), *parameters, shape=shape).astype(dtype)
        if name == "binomial":
            trials, chance = parameters
            return jax.random.binomial(_key(state), trials, chance, shape).astype(dtype)
        return getattr(jax.random, name)(_key(state), *parameters, shape=shape, dtype=dtype)


def _integers(key: Array, low: Array, last: Array, *, shape: Shape) -> Array:
    """Scale 128 random bits to the range, which leaves a bias under 2**-64."""
    span = last.astype(np.uint64) - low.astype(np.uint64) + 1  # 0 for all 64 bits
    first, second = jax.random.bits(key, (2, *shape), np.uint64)
    fraction = first * span
    offset = _high_word(first, span) + (fraction + _high_word(second, span) < fraction)
    return low.astype(np.uint64) + jnp.where(span == 0, first, offset)


def _high_word(a: Array, b: Array) -> Array:
    """Return the upper half of a 128-bit product."""
    half = np.uint64(0xFFFFFFFF)
    middle = (a >> 32) * (b & half) + ((a & half) * (b & half) >> 32)
    return (a >> 32) * (b >> 32) + (middle >> 32) + ((a & half) * (b >> 32) + (middle & half) >> 32)
