"""Reductions that skip NaN, with NumPy's meaning."""

import math
from typing import Any

from .._array import Array
from .._array.apply import cast, require
from .._array.convert import as_array
from .._array.dtypes import inexact, kind
from .._array.errors import public
from .._standard import statistics
from .._standard.elementwise import abs, isnan, sqrt
from .._standard.searching import argmax, argmin, count_nonzero, where
from .._standard.statistics import Axes
from .._standard.utility import all


def _replaced(x: Array, fill: float) -> Array:
    x = as_array(x)
    return where(isnan(x), fill, x) if kind(x.dtype) in "fc" else x


@public
def nansum(x: Array, /, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """Return `sum`, with each NaN as 0."""
    return statistics.sum(_replaced(x, 0), axis=axis, dtype=dtype, keepdims=keepdims)


@public
def nanprod(x: Array, /, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """Return `prod`, with each NaN as 1."""
    return statistics.prod(_replaced(x, 1), axis=axis, dtype=dtype, keepdims=keepdims)


def _extreme(reduce: Any, x: Array, fill: float, axis: Axes, keepdims: bool) -> Array:
    found: Array = reduce(_replaced(x, fill), axis=axis, keepdims=keepdims)
    if kind(found.dtype) not in "fc":
        return found
    return where(all(isnan(x), axis=axis, keepdims=keepdims), math.nan, found)


@public
def nanmax(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return the greatest element that is not NaN, or NaN if all are."""
    return _extreme(statistics.max, x, -math.inf, axis, keepdims)


@public
def nanmin(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return the least element that is not NaN, or NaN if all are."""
    return _extreme(statistics.min, x, math.inf, axis, keepdims)


def _position(find: Any, x: Array, fill: float, axis: int | None, keepdims: bool) -> Array:
    found: Array = find(_replaced(x, fill), axis=axis, keepdims=keepdims)
    require(all(isnan(x), axis=axis), ValueError("a slice holds nothing but NaN"))
    return found


@public
def nanargmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Return `argmax` of the elements that are not NaN. Raises `ValueError` if all are."""
    return _position(argmax, x, -math.inf, axis, keepdims)


@public
def nanargmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Return `argmin` of the elements that are not NaN. Raises `ValueError` if all are."""
    return _position(argmin, x, math.inf, axis, keepdims)


def _per_element(terms: Array, x: Array, axis: Axes, keepdims: bool, ddof: float = 0) -> Array:
    """Return the sum of `terms` where `x` is not NaN, over how many those are less `ddof`."""
    count = count_nonzero(~isnan(x), axis=axis, keepdims=keepdims) - ddof
    total = statistics.sum(where(isnan(x), 0, terms), axis=axis, keepdims=keepdims)
    return cast(where(count > 0, total / where(count > 0, count, 1), math.nan), terms.dtype)


def _floating(x: Array, dtype: Any) -> Array:
    x = as_array(x)
    return x.astype(inexact(x.dtype, x.device) if dtype is None else dtype, copy=False)


@public
def nanmean(x: Array, /, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """Return the mean of the elements that are not NaN."""
    x = _floating(x, dtype)
    return _per_element(x, x, axis, keepdims)


@public
def nanvar(
    x: Array, /, axis: Axes = None, *, dtype: Any = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Return the variance of the elements that are not NaN, dividing by their count less `ddof`."""
    x = _floating(x, dtype)
    return _per_element(
        abs(_replaced(x, 0) - _per_element(x, x, axis, True)) ** 2, x, axis, keepdims, ddof
    )


@public
def nanstd(
    x: Array, /, axis: Axes = None, *, dtype: Any = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Return the square root of `nanvar`."""
    return sqrt(nanvar(x, axis, dtype=dtype, ddof=ddof, keepdims=keepdims))
