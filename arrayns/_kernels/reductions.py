"""Reductions along any axes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kind, Op, define, may_flush
from .._engine.types import DType, Shape, Type
from .elementwise import per_row
from .loops import index_dtype
from .ordering import convert, extreme, has_nan, is_complex, is_float, sort_keys

_BLOCK = 32  # XLA's CPU backend fuses a reduction with its operand only up to this length
_BLOCKED_FROM = 1 << 13
_LANES = 128  # a shorter inner loop is mostly scalar, and a far longer one outruns the prefetcher

Reducer = Callable[[Array, Shape], Array]


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes)


def _rule(x: Type, *, axes: Shape, keepdims: bool, dtype: DType) -> tuple[Shape, DType]:
    return reduced_shape(x.shape, axes, keepdims), dtype


def _tiling(length: int, inner: int) -> tuple[int, int]:
    """Return how many rows one block combines, and how many blocks are summed side by side."""
    abreast = 1 << (-(-_LANES // inner) - 1).bit_length()
    if length < 4 * _BLOCK * abreast:
        abreast = 1
    block = next((k for k in range(_BLOCK, 3, -1) if length % (k * abreast) == 0), _BLOCK)
    if abreast == inner == 1 and length >= 16 * block:
        abreast = length // block
    return block, abreast


def _in_blocks(
    reduce: Reducer, neutral: Any, x: Array, axes: Shape, first: Reducer | None = None
) -> Array:
    """Reduce short blocks first, so that the operand is read once and never stored."""
    axis = max(axes, key=lambda a: x.shape[a], default=0)
    if not axes or x.size < _BLOCKED_FROM or x.shape[axis] <= _BLOCK:
        return reduce(x, axes)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    block, abreast = _tiling(length, math.prod(after))
    tile = block * abreast
    whole = length // tile * tile
    parts = [lax.slice_in_dim(x, 0, whole, axis=axis)]
    if whole < length:
        widths = [(0, -length % tile * (a == axis), 0) for a in range(x.ndim)]
        parts += [lax.pad(lax.slice_in_dim(x, whole, length, axis=axis), neutral(x.dtype), widths)]
    row = (abreast * math.prod(after),) if abreast > 1 else after
    # Joined, the two parts share a loop. Apart, XLA would store a costly operand for them.
    partial = lax.concatenate(
        [(first or reduce)(p.reshape(*before, -1, block, *row), (axis + 1,)) for p in parts], axis
    )
    if abreast > 1:  # XLA's loop takes the shape of the last reshape that it can reach
        partial = lax.optimization_barrier(partial)
    return reduce(partial.reshape(*before, -1, *after), axes)


def _reduction(name: str, reduce: Reducer, neutral: Callable[[DType], Any]) -> Op:
    def kernel(reduce: Reducer, x: Array, *, axes: Shape, keepdims: bool, dtype: DType) -> Array:
        x = convert(x, dtype)
        if is_float(x) and dtype.itemsize == 2:
            x = x.astype(np.float32)
        return reduce(x, axes).astype(dtype).reshape(reduced_shape(x.shape, axes, keepdims))

    op = Op(name, functools.partial(kernel, reduce), Kind.REDUCE, _rule)
    blocked = functools.partial(_in_blocks, reduce, neutral)
    op.register(DispatchKey.DenseCPU)(functools.partial(kernel, blocked))
    op.register(DispatchKey.Traced)(op.portable)

    @op.register(DispatchKey.AnyBounded)
    def bounded(valid: Array, x: Array, **params: Any) -> Array:
        x = x if x.dtype == np.bool_ else convert(x, params["dtype"])
        return op(jnp.where(per_row(valid, x.ndim), x, neutral(x.dtype)), **params)

    return op


def _extremum(reduce: Callable[..., Array], greatest: bool, x: Array, axes: Shape) -> Array:
    if not is_complex(x):
        return reduce(x, axes)
    real = reduce(x.real, axes, keepdims=True)
    imag = reduce(
        jnp.where(x.real == real, x.imag, extreme(real.dtype, greatest=not greatest)), axes
    )
    return lax.complex(real.reshape(imag.shape), imag)


def _zero(dtype: DType) -> Any:
    return dtype.type(0)


total = _reduction("sum", lambda x, axes: jnp.sum(x, axes, x.dtype), _zero)
product = _reduction("prod", lambda x, axes: jnp.prod(x, axes, x.dtype), lambda d: d.type(1))
any_true = _reduction("any", jnp.any, lambda d: np.False_)
all_true = _reduction("all", jnp.all, lambda d: np.True_)
amax = _reduction(
    "max", functools.partial(_extremum, jnp.max, True), functools.partial(extreme, greatest=False)
)
amin = _reduction(
    "min", functools.partial(_extremum, jnp.min, False), functools.partial(extreme, greatest=True)
)
REDUCTIONS = (total, product, any_true, all_true, amax, amin)

_sum_in_blocks = total.kernels[DispatchKey.DenseCPU]


@total.register(DispatchKey.DenseCPU)
def _sum_or_count(x: Array, *, axes: Shape, keepdims: bool, dtype: DType) -> Array:
    if x.dtype != np.bool_ or dtype.kind not in "iu":
        return _sum_in_blocks(x, axes=axes, keepdims=keepdims, dtype=dtype)  # type: ignore[operator]
    # A block's count fits in a byte, and eight times as many bytes fit in a vector.
    found = _in_blocks(
        lambda y, a: y.sum(a, dtype), _zero, x.astype("u1"), axes, lambda y, a: y.sum(a, "u1")
    )
    return found.reshape(reduced_shape(x.shape, axes, keepdims))


def _position_rule(x: Type, *, axis: int, keepdims: bool, greatest: bool) -> tuple[Shape, DType]:
    return reduced_shape(x.shape, (axis,), keepdims), np.dtype(np.int64)


def _first_extreme(valid: Any, x: Array, *, axis: int, keepdims: bool, greatest: bool) -> Array:
    # Two vectorised passes beat XLA's one pass over value and index, which is scalar.
    length = x.shape[axis]
    keys = []
    if valid is True and is_float(x) and not may_flush():
        best = (amax if greatest else amin)(x, axes=(axis,), keepdims=True, dtype=x.dtype)
        valid = (x == best) | has_nan(x)
    else:
        keys = [key if greatest else ~key for key in sort_keys(x)]
    if is_float(x) or is_complex(x):  # a NaN wins either way
        keys = [jnp.where(has_nan(x), extreme(k.dtype, greatest=True), k) for k in keys]
    for key in keys:
        key = jnp.where(valid, key, key.dtype.type(0))
        valid &= key == amax(key, axes=(axis,), keepdims=True, dtype=key.dtype)
    positions = jnp.where(valid, lax.broadcasted_iota(index_dtype(length), x.shape, axis), length)
    return amin(positions, axes=(axis,), keepdims=keepdims, dtype=positions.dtype).astype(np.int64)


@define(Kind.REDUCE, _position_rule)
def arg_extreme(x: Array, **params: Any) -> Array:
    """Return where the first greatest, or least, element is along an axis."""
    return _first_extreme(True, x, **params)


@arg_extreme.register(DispatchKey.DenseCPU)
def _arg_extreme_by_tiles(x: Array, *, axis: int, keepdims: bool, greatest: bool) -> Array:
    """Find the first tile of a long vector that holds the extreme, and search only that again."""
    tile = _BLOCK * _LANES
    if x.ndim > 1 or x.size < 16 * tile or is_complex(x) or (is_float(x) and may_flush()):
        return _first_extreme(True, x, axis=axis, keepdims=keepdims, greatest=greatest)
    search = functools.partial(_first_extreme, True, axis=0, greatest=greatest)
    tiles = (x[: len(x) // tile * tile].reshape(-1, tile), x[None, -tile:])
    bests = [
        (amax if greatest else amin)(t, axes=(1,), keepdims=False, dtype=x.dtype) for t in tiles
    ]
    start = jnp.minimum(search(jnp.concatenate(bests), keepdims=False) * tile, len(x) - tile)
    return start + search(lax.dynamic_slice_in_dim(x, start, tile), keepdims=keepdims)


@arg_extreme.register(DispatchKey.AnyBounded)
def _arg_extreme_bounded(valid: Array, x: Array, **params: Any) -> Array:
    return _first_extreme(per_row(valid, x.ndim), x, **params)
