"""Sums, products, extremes and moments."""

import builtins
import math
from typing import Any

from .._array import Array, bounded
from .._array.apply import along_rows, binary, cast, reduce, require, select, unary
from .._array.arguments import as_axes, as_axis
from .._array.convert import as_array
from .._array.dtypes import FLOAT32, accumulator, as_dtype, inexact, require_castable
from .._array.errors import public
from .._array.views import flat
from .._engine.ops import Op
from .._engine.types import DType, Shape
from .._kernels import elementwise, reductions, scans
from .creation import full
from .manipulation import concat

Axes = int | Shape | None


def _total_dtype(x: Array, dtype: Any) -> DType:
    dtype = accumulator(x.dtype) if dtype is None else as_dtype(dtype)
    require_castable(x.dtype, dtype)
    return dtype


def _cumulative(x: Array, axis: int | None, dtype: Any, initial: bool, product: bool) -> Array:
    x = as_array(x)
    if not x.ndim:
        x = flat(x)
    if axis is None and x.ndim > 1:
        raise ValueError("axis is required for an array of more than one dimension")
    axis, dtype = as_axis(0 if axis is None else axis, x.ndim), _total_dtype(x, dtype)
    params = {"axis": axis, "product": product, "dtype": dtype}
    result = along_rows(scans.cumulate, x, params, keeps_rows=True, packed=True)
    if not initial:
        return result
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return concat([full(shape, int(product), dtype=dtype, device=x.device), result], axis=axis)


@public
def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    """Return the running sums along `axis`, starting from a 0 if `include_initial`."""
    return _cumulative(x, axis, dtype, include_initial, product=False)


@public
def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    """Return the running products along `axis`, starting from a 1 if `include_initial`."""
    return _cumulative(x, axis, dtype, include_initial, product=True)


@public
def sum(x: Array, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Array:
    """Return the sum. Booleans and integers add up in 64 bits unless `dtype` says otherwise."""
    x = as_array(x)
    return reduce(reductions.total, x, as_axes(axis, x.ndim), keepdims, _total_dtype(x, dtype))


@public
def prod(x: Array, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Array:
    """Return the product. Booleans and integers multiply in 64 bits unless `dtype` is given."""
    x = as_array(x)
    return reduce(reductions.product, x, as_axes(axis, x.ndim), keepdims, _total_dtype(x, dtype))


def element_count(x: Array, axes: Shape) -> Array | int:
    """Return how many elements a reduction over `axes` combines."""
    shape = bounded.outline(x)
    count = math.prod([shape[axis] for axis in axes if axis])
    return count if 0 not in axes else bounded.count_of(x) * count


def require_elements(x: Array, axes: Shape) -> None:
    shape = bounded.outline(x)
    error = ValueError("an empty axis has no greatest or least element")
    if 0 in shape and not all(shape[axis] for axis in axes):
        raise error
    if 0 in axes and bounded.extent_of(x):
        require(bounded.count_of(x) == 0, error)  # type: ignore[arg-type]


def _extreme(op: Op, x: Array, axis: Axes, keepdims: bool) -> Array:
    x = as_array(x)
    axes = as_axes(axis, x.ndim)
    require_elements(x, axes)
    return reduce(op, x, axes, keepdims, x.dtype)


@public
def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the greatest element, or NaN if there is one."""
    return _extreme(reductions.amax, x, axis, keepdims)


@public
def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the least element, or NaN if there is one."""
    return _extreme(reductions.amin, x, axis, keepdims)


def _average(x: Array, axes: Shape, keepdims: bool, dtype: DType, correction: Any = 0) -> Array:
    """Return the sum over the count less `correction`, in at least 32 bits."""
    work = FLOAT32 if dtype.itemsize == 2 else dtype
    total = reduce(reductions.total, x, axes, keepdims, work)
    count = element_count(x, axes) - correction
    if isinstance(count, Array):
        return total / cast(binary(elementwise.maximum, count, 0), total.real.dtype)
    return total / builtins.max(float(count), 0.0)


@public
def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False, dtype: Any = None) -> Array:
    """Return the sum over the count, which is NaN for no elements."""
    x = as_array(x)
    dtype = inexact(x.dtype, x.device) if dtype is None else _total_dtype(x, dtype)
    return cast(_average(x, as_axes(axis, x.ndim), keepdims, inexact(dtype, x.device)), dtype)


@public
def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the squared distances from the mean, summed and divided by `n - correction`."""
    x = as_array(x)
    axes, dtype = as_axes(axis, x.ndim), inexact(x.dtype, x.device)
    distance = x - _average(x, axes, True, dtype)
    if dtype.kind == "c":
        distance = unary(elementwise.abs, distance)
        dtype = distance.dtype
    variance = _average(distance * distance, axes, keepdims, dtype, correction)
    # The standard asks for NaN when no degree of freedom is left, where dividing gives infinity.
    free = element_count(x, axes) > correction
    return cast(
        variance
        if free is True
        else select(as_array(free, x.device), variance, math.nan, variance.dtype),
        dtype,
    )


@public
def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the square root of `var`."""
    return unary(elementwise.sqrt, var(x, axis=axis, correction=correction, keepdims=keepdims))
