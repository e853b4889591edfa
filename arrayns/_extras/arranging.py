"""Ranges, padding, diagonals, counting and contractions, with NumPy's meaning."""

from typing import Any

import numpy as np

from arrayns_devices import DeviceLike

from .._array import Array, bounded
from .._array.apply import apply, cast, require
from .._array.arguments import as_axis, as_choice, as_shape
from .._array.convert import as_array, as_arrays, common_dtype
from .._array.dtypes import INT64, dtype_or, inexact
from .._array.errors import public
from .._array.indexing import gather
from .._array.views import with_axes
from .._engine.types import Shape
from .._kernels import linalg as kernels
from .._standard import statistics
from .._standard.creation import arange, eye, full, linspace, zeros
from .._standard.elementwise import clip
from .._standard.linalg import diagonal
from .._standard.manipulation import concat
from .._standard.searching import where


@public
def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return `base` to the power of each of `linspace(start, stop, num)`."""
    powers = base ** linspace(start, stop, num, endpoint=endpoint, device=device)
    return cast(powers, dtype_or(dtype, powers.dtype, powers.device))


def _pairs(values: Any, ndim: int, what: str) -> list[list[Any]]:
    try:
        return np.broadcast_to(np.asarray(values), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(f"{what} must be a number, a pair, or a pair for each axis") from None


def _sources(index: Array, length: int, mode: str) -> Array:
    """Map positions beyond the ends of an axis to the ones whose elements they repeat."""
    if mode == "edge" or length == 1:
        return clip(index, 0, length - 1)
    if mode == "wrap":
        return index % length
    period = 2 * length - 2 * (mode == "reflect")
    index = index % period
    return where(index < length, index, period - index - (mode == "symmetric"))


@public
def pad(x: Array, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """Extend each axis by `pad_width`: one width, a (before, after) pair, or a pair for each axis.

    `mode` is "constant", "edge", "wrap", "reflect" or "symmetric".
    """
    x = as_array(x).copy()
    as_choice(mode, "mode", "constant", "edge", "wrap", "reflect", "symmetric")
    fills = _pairs(constant_values, x.ndim, "constant_values")
    for axis, widths in enumerate(map(as_shape, _pairs(pad_width, x.ndim, "pad_width"))):
        length = x.shape[axis]
        if not any(widths):
            continue
        if mode == "constant":
            shapes = [(*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in widths]
            ends = [full(s, f, dtype=x.dtype, device=x.device) for s, f in zip(shapes, fills[axis])]
            x = concat([ends[0], x, ends[1]], axis=axis)
        elif not length:
            raise ValueError(f"mode {mode!r} cannot extend the empty axis {axis}")
        else:
            index = _sources(arange(-widths[0], length + widths[1], device=x.device), length, mode)
            bounded.declare_range(index, 0, length - 1)
            x = gather(x, [index], (axis,))
    return x


@public
def diag(x: Array, /, k: int = 0) -> Array:
    """Return diagonal `k` of a matrix, or the square matrix that has a vector as that diagonal."""
    x = as_array(x)
    if x.ndim == 2:
        return diagonal(x, offset=k)
    if x.ndim != 1:
        raise ValueError(f"expected a vector or a matrix, but the shape is {x.shape}")
    columns = pad(x, (max(k, 0), max(-k, 0)))
    return where(eye(columns.size, k=k, dtype=bool, device=x.device), columns, False)


@public
def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """Return how often each integer from 0 to the greatest occurs, or the sum of its `weights`."""
    x, *given = as_arrays(x, *([] if weights is None else [weights]))
    if x.ndim != 1 or any(w.ndim != 1 for w in given):
        raise ValueError("x and weights must be vectors")
    if x.dtype.kind not in "biu" and x.size:
        raise TypeError(f"x must hold integers, not {x.dtype}")
    if given and not (bounded.extent_of(x) and bounded.extent_of(x) is bounded.extent_of(given[0])):
        if x.shape != given[0].shape:
            raise ValueError(f"x has shape {x.shape}, but weights has {given[0].shape}")
    x, (length,) = cast(x, INT64), as_shape(minlength)
    require(x < 0, ValueError("x must not be negative"))
    whole = bounded.at_capacity(x, -1)
    if whole.size and (not length or statistics.max(whole) >= length):
        length = int(statistics.max(whole)) + 1
    counts = zeros(length, dtype=inexact(INT64, x.device) if given else INT64, device=x.device)
    return counts.at[x].add(given[0] if given else 1)


@public
def put_along_axis(x: Array, /, indices: Array, values: Any, axis: int | None) -> None:
    """Write `values` into `x` where `take_along_axis` would read."""
    if type(x) is not Array:
        raise TypeError(f"can write only into an Array, not a {type(x).__name__}")
    x, indices = as_arrays(x, indices)
    if axis is None:
        x, axis = x.reshape(-1, copy=False), 0
    axis = as_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices must have {x.ndim} dimensions like x, not {indices.ndim}")
    lines = [
        with_axes(arange(length, device=x.device), [0 if b == a else None for b in range(x.ndim)])
        for a, length in enumerate(x.shape)
    ]
    x[(*lines[:axis], indices, *lines[axis + 1 :])] = values


@public
def einsum(subscripts: str, /, *operands: Array, optimize: Any = True) -> Array:
    """Multiply and sum as Einstein's notation says, such as `"ij,jk->ik"`.

    A good order of contraction is always used, whatever `optimize` is. The result is never a view.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f"subscripts must be a string, not {type(subscripts).__name__}")
    arrays = as_arrays(*operands)
    shapes: list[Shape] = [x.shape for x in arrays]
    # NumPy's planner words the errors, from stand-ins that take no memory.
    np.einsum_path(subscripts, *(np.broadcast_to(0, shape) for shape in shapes), optimize=False)
    dtype = common_dtype(arrays)
    return apply(kernels.einsum, *(cast(x, dtype) for x in arrays), subscripts=subscripts)
