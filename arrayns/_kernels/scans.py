"""Running sums and products."""

import itertools
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kind, define, scratch
from .._engine.types import DType
from .elementwise import per_row
from .loops import get, put
from .ordering import const, convert


@define(Kind.OPAQUE, lambda x, *, axis, product, dtype: (x.shape, dtype))
def cumulate(x: Array, *, axis: int, product: bool, dtype: DType) -> Array:
    return lax.associative_scan(jnp.multiply if product else jnp.add, convert(x, dtype), axis=axis)


cumulate.register(DispatchKey.Traced)(cumulate.portable)


@cumulate.register(DispatchKey.DenseCPU)
def _cumulate_in_order(x: Array, *, axis: int, product: bool, dtype: DType) -> Array:
    # One pass in NumPy's order gives NumPy's bits, and is faster here than a tree.
    combine = jnp.multiply if product else jnp.add
    length, width = x.shape[axis], math.prod(x.shape[axis + 1 :])
    flat = x.reshape(-1)
    block = length * width

    def element(i: Array) -> Array:
        return convert(get(flat, i), dtype)

    def along_row(row: Any, out: Array) -> Array:
        def run(start: Any, turns: int, stride: int, state: tuple[Array, Array]) -> Any:
            def step(turn: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
                at = start + turn * stride
                items = lax.dynamic_slice(flat, (at,), (stride,), allow_negative_indices=False)
                totals = list(
                    itertools.accumulate(convert(items, dtype), combine, initial=state[1])
                )
                return put(state[0], at, jnp.stack(totals[1:])), totals[-1]

            return lax.fori_loop(np.int64(0), np.int64(turns), step, state) if turns else state

        # Unrolling pays for integers, whose sums take one cycle.
        stride = 4 if x.ndim == 1 and dtype.kind in "iu" else 1
        start, first = row * block, element(row * block)
        turns, rest = divmod(block - 1, stride)
        state = run(start + 1, turns, stride, (put(out, start, first), first))
        return run(start + block - rest, rest, 1, state)[0]

    def down_columns(row: Any, out: Array) -> Array:
        def step(i: Array, out: Array) -> Array:
            return put(out, i, combine(get(out, i - width), element(i)))

        start = row * block
        out = lax.fori_loop(start, start + width, lambda i, o: put(o, i, element(i)), out)
        return lax.fori_loop(start + width, start + block, step, out)

    body = along_row if width == 1 else down_columns
    out, rows = scratch(x.shape, dtype).reshape(-1), x.size // block
    out = (
        lax.fori_loop(np.int64(0), np.int64(rows), body, out)
        if rows > 1
        else body(np.int64(0), out)
    )
    return out.reshape(x.shape)


@cumulate.register(DispatchKey.AnyBounded)
def _cumulate_bounded(valid: Array, x: Array, **params: Any) -> Array:
    return cumulate(jnp.where(per_row(valid, x.ndim), x, const(params["product"], x)), **params)
