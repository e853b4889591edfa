"""Ops that generate elements from a few numbers."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .._engine.ops import Kind, define
from .._engine.types import DType, Shape
from .arithmetic import multiply
from .ordering import const


@define(Kind.FREE, lambda x, *, shape: (shape, x.dtype))
def broadcast(x: Array, *, shape: Shape) -> Array:
    return jnp.broadcast_to(x, shape)


@define(Kind.FREE, lambda start, step, *, length, dtype: ((length,), dtype))
def ramp(start: Array, step: Array, *, length: int, dtype: DType) -> Array:
    """Return `start + i * step`."""
    return (multiply(lax.iota(np.int64, length).astype(step.dtype), step) + start).astype(dtype)


def _diagonals(shape: Shape) -> Array:
    rows, columns = (lax.broadcasted_iota(np.int64, shape, len(shape) - back) for back in (2, 1))
    return columns - rows


@define(Kind.FREE, lambda k, *, shape, dtype: (shape, dtype))
def eye(k: Array, *, shape: Shape, dtype: DType) -> Array:
    return (_diagonals(shape) == k).astype(dtype)


@define(Kind.CHEAP, lambda x, k, *, upper: (x.shape, x.dtype))
def triangle(x: Array, k: Array, *, upper: bool) -> Array:
    diagonals = _diagonals(x.shape)
    return jnp.where(diagonals >= k if upper else diagonals <= k, x, const(0, x))


@define(Kind.FREE, lambda count, *, capacity: ((capacity,), np.dtype(bool)))
def prefix(count: Array, *, capacity: int) -> Array:
    """Return a mask of the first `count` rows."""
    return lax.iota(np.int64, capacity) < count
