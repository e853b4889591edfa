"""Pieces for CPU kernels that walk an array in order.

XLA compiles a `while` to a native loop only if one turn touches under 1 KiB, counting every
scalar. Any other loop is interpreted, over a hundred times slower, so keep their bodies small.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import lowering
from .ordering import truth

IN_RANGE: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def get(x: Array, i: Any) -> Array:
    return lax.dynamic_index_in_dim(x, i, keepdims=False, allow_negative_indices=False)


def put(x: Array, i: Any, values: Any) -> Array:
    """Write one element, or a run of them, at `i`."""
    return lax.dynamic_update_slice(x, values.reshape(-1), (i,), allow_negative_indices=False)


def lookup(x: Array, indices: Array) -> Array:
    """Return the rows of `x` at `indices`. Those out of range, as in padding, read some row."""
    return exactly(lambda x: x.at[indices].get(mode="clip", wrap_negative_indices=False), x)


def exactly(move: Callable[..., Array], *xs: Array) -> Array:
    """Return `move(*xs)`. Across a mesh, XLA may move elements by adding zeros, which loses -0."""
    keys, dtype = lowering.get().keys, xs[0].dtype
    if not keys.has(DispatchKey.Sharded) or not jnp.issubdtype(dtype, jnp.inexact):
        return move(*xs)
    if dtype.kind == "c":
        return lax.complex(*(exactly(move, *map(part, xs)) for part in (jnp.real, jnp.imag)))
    if not keys.has(DispatchKey.Traced):
        return move(*(x.view(f"u{dtype.itemsize}") for x in xs)).view(dtype)
    moved = move(*xs)  # bits have no derivative
    return jnp.where(move(*map(jnp.signbit, xs)) & ~truth(moved), -(0 - moved), moved)


def index_dtype(length: int) -> str:
    """Return the narrowest fast dtype for positions up to `length`."""
    return "int32" if length < 2**31 - 1 else "int64"
