"""Views that more than one chapter of the namespace makes."""

from __future__ import annotations

import functools
import math
from typing import Any

from .._engine.state import lock
from .._engine.types import Shape
from .._kernels import movement
from . import apply, bounded
from .array import Array
from .dtypes import BOOL, as_dtype
from .storage import from_view, layout_of, lazy_copy, reshaped, stored, value, view_of, wrap


def alias(x: Array, *, writable: bool = True) -> Array:
    """Return a view of all of `x`, without reading a length that depends on data."""
    if not bounded.extent_of(x):
        return view_of(x, layout_of(x), writable=writable)
    with lock:
        stored(x)
        return from_view(x._view._replace(writable=writable and x._view.writable))


def with_axes(x: Array, axes: Any) -> Array:
    """Return a view with the listed axes of `x`. None adds one of length 1."""
    return view_of(x, layout_of(x).take_axes(axes))


@functools.lru_cache(1024)
def _completed(shape: Shape, old: Shape) -> Shape:
    size, known, unknown = math.prod(old), math.prod(n for n in shape if n != -1), shape.count(-1)
    if unknown > 1 or min(shape, default=0) < -1:
        raise ValueError(f"a shape may have one -1 and no other negative length, not {shape}")
    if (not known or size % known) if unknown else known != size:
        raise ValueError(f"cannot reshape an array of shape {old} into {shape}")
    return tuple(size // known if n == -1 else n for n in shape)


def with_shape(x: Array, shape: Shape, copy: bool | None = None) -> Array:
    """Return the elements of `x` in `shape`, where one length may be -1."""
    if shape == (-1,) and x.ndim == 1:
        return lazy_copy(x) if copy else alias(x)
    shape = _completed(shape, x.shape)
    if copy:
        x = lazy_copy(x)
    layout = layout_of(x).reshape(shape)
    if layout is not None:
        return view_of(x, layout)
    if copy is False:
        raise ValueError(f"copy=False, but this view's strides cannot give shape {shape}")
    with lock:
        return wrap(reshaped(value(x), shape))


def flat(x: Array) -> Array:
    return x if x.ndim == 1 else with_shape(x, (x.size,))


def part_of(x: Array, part: Any) -> Array:
    return view_of(x, layout_of(x), part=part)


def reinterpreted(x: Array, dtype: Any) -> Array:
    """Return the bytes of `x` as elements of `dtype`."""
    dtype = as_dtype(dtype)
    if dtype == x.dtype:
        return alias(x)
    if dtype.itemsize == x.dtype.itemsize:
        return part_of(x, dtype)
    if not x.ndim or x.shape[-1] * x.dtype.itemsize % dtype.itemsize or BOOL in (dtype, x.dtype):
        raise ValueError(f"view: rows of shape {x.shape} and {x.dtype} do not divide into {dtype}")
    return alias(apply.apply(movement.reinterpret, x, dtype=dtype), writable=False)
