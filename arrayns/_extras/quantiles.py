"""Medians and quantiles, with NumPy's meaning."""

import math
from typing import Any

from arrayns_devices import narrow

from .._array import Array, bounded
from .._array.apply import apply, cast, require
from .._array.arguments import as_axes, as_choice
from .._array.convert import as_arrays
from .._array.dtypes import FLOAT64, INT64, inexact, promote
from .._array.errors import public
from .._array.views import with_axes, with_shape
from .._kernels.sorting import permute
from .._standard import elementwise as ew
from .._standard.creation import full
from .._standard.manipulation import moveaxis
from .._standard.searching import count_nonzero, where
from .._standard.sorting import sort
from .._standard.statistics import Axes
from .._standard.utility import any

_ROUNDINGS = {"lower": ew.floor, "higher": ew.ceil, "nearest": ew.round}


def _quantile(x: Array, q: Any, axis: Axes, method: str, keepdims: bool, skip_nan: bool) -> Array:
    as_choice(method, "method", "linear", "midpoint", *_ROUNDINGS)
    weak, outside = type(q) in (int, float), ValueError("quantiles must be between 0 and 1")
    if weak and not 0 <= q <= 1:
        raise outside
    x, q = as_arrays(x, q)
    if "c" in (x.dtype.kind, q.dtype.kind):
        raise TypeError("complex numbers have no quantiles")
    if not weak:
        require(~((q >= 0) & (q <= 1)), outside)
    axes = as_axes(axis, x.ndim)
    kept = [a for a in range(x.ndim) if a not in axes]
    outer = tuple(x.shape[a] for a in kept) if kept else ()
    if x.ndim != 1 or kept:
        x = with_shape(with_axes(x, [*kept, *axes]), (*outer, math.prod(x.shape[a] for a in axes)))
    dtype = x.dtype if method in _ROUNDINGS else inexact(x.dtype, x.device)
    dtype = dtype if weak or method in _ROUNDINGS else promote(dtype, q.dtype)

    count = count_nonzero(~ew.isnan(x), axis=-1, keepdims=True)
    ordered = bounded.at_capacity(sort(x), 0)
    place = (count - 1) * cast(with_shape(q, (q.size,)), narrow(FLOAT64, x.device))

    def at(index: Array) -> Array:
        if not ordered.shape[-1]:
            return full(index.shape, 0, dtype=dtype, device=x.device)
        return cast(apply(permute, ordered, cast(index, INT64)), dtype)

    if method in _ROUNDINGS:
        result = at(_ROUNDINGS[method](place))
    else:
        low, high = at(ew.floor(place)), at(ew.ceil(place))
        share = cast(place - ew.floor(place), dtype) if method == "linear" else 0.5
        # Working from the nearer end keeps the result monotonic and exact at both.
        nearer: Any = share < 0.5
        between = where(nearer, low + (high - low) * share, high - (high - low) * (1 - share))
        result = where(low == high, low, (low + high) / 2 if method == "midpoint" else between)
    if dtype.kind not in "biu":
        enough = count > 0 if skip_nan else (count > 0) & ~any(ew.isnan(x), axis=-1, keepdims=True)
        result = where(enough, result, math.nan)
    else:
        require(count == 0, IndexError("an empty array of integers has no quantile"))
    supply = iter(outer)
    shape = (
        [1 if a in axes else next(supply) for a in range(len(kept) + len(axes))]
        if keepdims
        else outer
    )
    return with_shape(moveaxis(result, -1, 0), (*q.shape, *shape), copy=True)


@public
def quantile(
    x: Array, /, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """Return the values below which the shares `q` of the data lie, with the axes of `q` first.

    Between two elements, `method` is "linear", "midpoint", "lower", "higher" or "nearest".
    """
    return _quantile(x, q, axis, method, keepdims, skip_nan=False)


@public
def nanquantile(
    x: Array, /, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """Return `quantile` of the elements that are not NaN."""
    return _quantile(x, q, axis, method, keepdims, skip_nan=True)


@public
def median(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return the middle element in sorted order, or the mean of the middle two."""
    return _quantile(x, 0.5, axis, "midpoint", keepdims, skip_nan=False)


@public
def nanmedian(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return `median` of the elements that are not NaN."""
    return _quantile(x, 0.5, axis, "midpoint", keepdims, skip_nan=True)
