"""Kernels for arrays that are split over a mesh.

XLA partitions any other op by itself: elementwise ones perfectly, and some by gathering an operand.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kernel, Op, lowering
from .._engine.spread import with_rows
from .._engine.types import DType, Shape
from . import compaction, creation, linalg, movement, reductions, sampling, scans, windows
from .blocks import (
    are_few,
    each_block,
    from_every_block,
    is_tall,
    mesh,
    on_one_device,
    replicated,
    row_numbers,
    split,
    take_rows,
)
from .elementwise import per_row
from .loops import exactly
from .ordering import const, convert
from .searching import isin
from .sorting import argsort, sort
from .windows import Strides, Window

_INT64 = np.dtype(np.int64)


def _is_traced() -> bool:
    return lowering.get().keys.has(DispatchKey.Traced)


def _partitioned(op: Op) -> Kernel:
    """Return the kernel that is left to XLA to partition, which it cannot do to a CPU's loops."""
    kernel: Any = op.kernels.get(DispatchKey.Traced) if _is_traced() else None
    return kernel or op.portable


def _moving(kernel: Kernel, moves: int | None, *operands: Array, **params: Any) -> Array:
    moved = operands[:moves]
    if not moved:
        return kernel(*operands, **params)

    def move(*xs: Array) -> Array:
        result = kernel(*xs, *operands[len(xs) :], **params)
        # XLA would leave so few elements on one device, and fetch them later by adding.
        return replicated(result) if max(result.shape, default=0) < len(mesh()) else result

    return exactly(move, *moved)


def _for_tall(op: Op, moves: int = 0) -> Callable[[Kernel], Kernel]:
    """Register a kernel for a tall first operand. It may return None to leave a case to XLA.

    `moves` counts the first operands whose elements the op only moves.
    """

    def decorate(kernel: Kernel) -> Kernel:
        def choose(x: Array, *others: Array, **params: Any) -> Any:
            result = kernel(x, *others, **params) if is_tall(x) else None
            return _partitioned(op)(x, *others, **params) if result is None else result

        op.register(DispatchKey.AnySharded)(functools.partial(_moving, choose, moves))
        return kernel

    return decorate


def _generate(op: Op, *operands: Array, **params: Any) -> Array:
    # Otherwise each device would make all of an array that is only reduced.
    result = op.portable(*operands, **params)
    return split(result) if is_tall(result) else result


def _reduce(op: Op, x: Array, *, axes: Shape, keepdims: bool, dtype: DType) -> Array:
    if not is_tall(x):
        found = op.portable(x, axes=axes, keepdims=keepdims, dtype=dtype)
        if op not in (reductions.amax, reductions.amin) or dtype.kind in "biu":
            return found
        # The collective that XLA would use skips NaN.
        return jnp.where(jnp.isnan(x).any(axes, keepdims=keepdims), const(np.nan, x), found)
    work = np.dtype("f4") if jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize == 2 else dtype
    masked: Any = op.kernels[DispatchKey.AnyBounded]

    def local(block: Array) -> Array:
        block = block if work == dtype else convert(block, dtype)
        return masked(row_numbers(block) < len(x), block, axes=axes, keepdims=True, dtype=work)

    found = each_block(local, x)
    if 0 in axes:
        with on_one_device():
            found = replicated(op(replicated(found), axes=(0,), keepdims=True, dtype=work))
    return found[: len(x)].astype(dtype).reshape(reductions.reduced_shape(x.shape, axes, keepdims))


for _op in (creation.broadcast, creation.ramp, creation.eye, creation.prefix, sampling.draw):
    _op.register(DispatchKey.AnySharded)(functools.partial(_generate, _op))
for _op in reductions.REDUCTIONS:
    _op.register(DispatchKey.AnySharded)(functools.partial(_reduce, _op))
for _op, _moves in ((movement.concat, None), (movement.roll, 1), (windows.reshape, 1)):
    _op.register(DispatchKey.AnySharded)(functools.partial(_moving, _op.portable, _moves))
for _op in (sort, argsort, isin, reductions.arg_extreme):
    _op.register(DispatchKey.AnySharded)(_op.portable)


@movement.scatter.register(DispatchKey.AnySharded)
def _scatter(x: Array, *operands: Array, axes: Shape, mode: str) -> Array:
    # Split updates would be merged by a collective, which is exact only for sums.
    updates = operands if mode == "add" else map(replicated, operands)
    return movement.scatter.portable(x, *updates, axes=axes, mode=mode)


@linalg.fft.register(DispatchKey.AnySharded)
def _fft(x: Array, **params: Any) -> Array:
    local = functools.partial(linalg.fft.portable, **params)
    if 0 in params["axes"]:
        return replicated(local(replicated(x)))
    return each_block(local, x)[: len(x)]


@_for_tall(linalg.matmul)
def _matmul(a: Array, b: Array, *, transposed: tuple[bool, bool]) -> Array | None:
    local = functools.partial(linalg.matmul, transposed=transposed)
    if b.ndim > 2:
        return None
    if a.ndim > 2 or (a.ndim == 2 and not transposed[0]):
        return each_block(local, a, shared=(b,))[: len(a)] if b.size <= a.size else None
    if transposed[1]:
        return None
    return each_block(lambda *blocks: local(*blocks)[None], a, b).sum(0, a.dtype)


@_for_tall(scans.cumulate)
def _cumulate(x: Array, *, axis: int, product: bool, dtype: DType) -> Array:
    local = functools.partial(scans.cumulate, axis=axis, product=product, dtype=dtype)

    def carry_on(block: Array, ends: Array) -> Array:
        place = lax.axis_index("rows")
        carried = (jnp.multiply if product else jnp.add)(local(ends)[place - 1], block)
        return jnp.where(place > 0, carried, block)

    found = each_block(local, x)
    if not axis:
        found = each_block(carry_on, found, shared=(each_block(lambda b: b[-1:], found),))
    return found[: len(x)]


def _packed(block: Array, flags: Array) -> Array:
    """Return this device's share of the rows that all devices select."""
    counts, place = lax.all_gather(flags.sum(dtype=_INT64), "rows"), lax.axis_index("rows")
    chosen, first = compaction.compact(block, flags, None), (counts.cumsum() - counts)[place]
    return from_every_block(chosen, first, counts[place], row_numbers(block))


@_for_tall(compaction.compact)
def _compact(x: Array, mask: Array, count: Array) -> Array:
    return each_block(_packed, x, mask)[: len(x)]


@_for_tall(compaction.positions)
def _positions(mask: Array, *, capacity: int) -> Array:
    return with_rows(each_block(lambda flags: _packed(row_numbers(flags), flags), mask), capacity)


@_for_tall(compaction.expand)
def _expand(x: Array, mask: Array, rows: Array) -> Array:
    spread = take_rows(rows, jnp.clip(compaction.ranks(mask), 0, len(rows) - 1))
    return jnp.where(per_row(mask, x.ndim), spread, x)


@_for_tall(movement.gather)
def _gather(x: Array, *indices: Array, axes: Shape) -> Array | None:
    if axes != (0,) or indices[0].ndim != 1 or _is_traced():
        return None
    return take_rows(x, jnp.clip(indices[0] + len(x) * (indices[0] < 0), 0, len(x) - 1))


def _rows_of(x: Array, starts: Any, window: Window | Strides) -> tuple[Array, Any, Window] | None:
    """Return the rows that a window touches, and the starts and the window within those rows."""
    if isinstance(window, Strides) or window.frame != x.shape:
        return None
    if window.starts[0] is not None and 2 * window.counts[0] > len(x):  # XLA shifts these
        return None
    count = window.counts[0]
    rows = window.place(starts)[0] + window.steps[0] * lax.iota(_INT64, count)
    inner = window._replace(
        frame=(count, *x.shape[1:]), starts=(0, *window.starts[1:]), steps=(1, *window.steps[1:])
    )
    return rows, starts[window.starts[0] is None :], inner


@_for_tall(windows.read, moves=1)
def _read(x: Array, *starts: Array, window: Window | Strides) -> Array | None:
    if (found := _rows_of(x, starts, window)) is None:
        return None
    rows, starts, window = found
    return windows.read.portable(take_rows(x, rows), *starts, window=window)


@_for_tall(windows.write, moves=2)
def _write(x: Array, value: Array, *starts: Array, window: Window | Strides) -> Array | None:
    if (found := _rows_of(x, starts, window)) is None or not are_few(len(found[0]), x):
        return None
    rows, starts, window = found
    new = windows.write.portable(take_rows(x, rows), value, *starts, window=window)

    def local(block: Array, rows: Array, new: Array) -> Array:
        places = rows - row_numbers(block)[0]
        return block.at[places].set(new, mode="drop", wrap_negative_indices=False)

    return each_block(local, x, shared=(rows, new))[: len(x)]
