"""Making arrays."""

import math
from typing import Any, Literal

import jax
import numpy as np

from arrayns_devices import Device, DeviceLike, current_device, narrow, resolve

from .._array import Array, bounded, convert
from .._array.apply import apply, cast, select
from .._array.arguments import as_choice, as_int, as_shape
from .._array.convert import as_array, as_arrays, to_array
from .._array.dtypes import FLOAT64, INT64, PYTHON_SCALARS, as_dtype, dtype_or, inexact, promote
from .._array.errors import public
from .._array.storage import layout_of, lazy_copy, view_of
from .._array.views import flat, with_axes
from .._engine.types import DType, Shape
from .._kernels import creation as ops


@public
def asarray(
    obj: Any, /, *, dtype: Any = None, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """Return `obj` as an array: a number, a nested sequence, a buffer or any library's array.

    Foreign memory is copied, except that of a `jax.Array`. With `copy=False` it is borrowed
    read-only instead, which needs it to be contiguous and aligned to 64 bytes.
    """
    dtype = None if dtype is None else as_dtype(dtype)
    copy = None if copy is None else _as_copy(copy)
    return to_array(obj, dtype, None if device is None else resolve(device), copy)


def _as_copy(copy: Any) -> bool | None:
    return as_choice(bool(copy) if isinstance(copy, np.bool_) else copy, "copy", None, True, False)


@public
def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """Return the tensor behind `x.__dlpack__`. As in `asarray`, `copy=False` borrows it."""
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"a {type(x).__name__} does not support DLPack")
    target = None if device is None else resolve(device)
    source, copy = x, _as_copy(copy)
    if not isinstance(x, Array | jax.Array):
        source = convert.from_capsule_owner(x, copy is False)
        if isinstance(source, np.ndarray) and current_device().platform != "cpu":
            target = target or Device("cpu")  # it stays where it is
    try:
        return to_array(source, None, target, copy)
    except ValueError as error:
        raise BufferError(str(error)) if copy is False else error from None


def _number(value: Any, dtype: DType, device: Device) -> Array:
    return to_array(value, dtype, device, None)


def _python_number(value: Any, what: str) -> Any:
    if isinstance(value, np.generic | np.ndarray | Array) and not value.ndim:
        value = value.item()
    if not isinstance(value, int | float | complex):
        raise TypeError(f"{what} must be a number, not {type(value).__name__}")
    return value


@public
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return `start`, `start + step` and so on, short of `stop`. One argument is the stop."""
    if stop is None:
        start, stop = 0, start
    start, stop, step = (_python_number(n, "a bound or step") for n in (start, stop, step))
    whole = all(isinstance(n, int) for n in (start, stop, step))
    where = resolve(device)
    dtype = dtype_or(dtype, INT64 if whole else FLOAT64, where)
    if not step or not math.isfinite((stop - start) / step):
        raise ValueError(f"cannot step from {start} to {stop} by {step}")
    length = max(-((start - stop) // step) if whole else math.ceil((stop - start) / step), 0)
    if not length:
        return empty(0, dtype=dtype, device=where)
    # As in NumPy, the first two elements are rounded to the dtype, and give the step.
    first = np.array(start, dtype)
    second = np.array(start + step, dtype) if length > 1 else first
    if dtype.kind == "b" and length > 2:
        raise TypeError("a range of booleans has at most two elements")
    work = INT64 if dtype.kind in "biu" else dtype if dtype.itemsize > 2 else np.dtype("f4")
    first, delta = first.astype(work), np.subtract(second.astype(work), first.astype(work))
    result: Array = apply(
        ops.ramp,
        _number(first, work, where),
        _number(delta, work, where),
        length=length,
        dtype=dtype,
    )
    if whole and dtype == INT64:
        last = start + (length - 1) * step
        result._node.bounds = (min(start, last), max(start, last))
    return result


@public
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: Any = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` evenly spaced numbers from `start` to `stop`, with `stop` if `endpoint`."""
    (num,) = as_shape(as_int(num, "num"))
    given: list[Any] = [end for end in (start, stop) if type(end) is Array]
    where = given[0].device if given and device is None else resolve(device)
    ends = [as_array(float(e) if isinstance(e, int) else e, where) for e in (start, stop)]
    pairs = zip((start, stop), ends)
    kinds: Any = [type(end) if type(end) in PYTHON_SCALARS else x.dtype for end, x in pairs]
    work = narrow(inexact(promote(*kinds), where), where)  # as NumPy: float32 ends step in float32
    first, last = (cast(end, work) for end in ends)
    if first.ndim or last.ndim:
        raise ValueError("start and stop must be single numbers")
    dtype = dtype_or(dtype, work, where)
    steps = max(num - bool(endpoint), 1)
    index = arange(num, device=where)
    # The difference overflows where the ends are huge and of opposite signs.
    step = (last - first) / steps
    taken = cast(index, step.real.dtype)
    result = select(
        step - step == 0,
        taken * step + first,
        taken * (last / steps) + (steps - taken) * (first / steps),
        work,
    )
    result = select(index == 0, first, result, work)
    if endpoint and num > 1:
        result = select(index == num - 1, last, result, work)
    return cast(result // 1 if dtype.kind in "iu" else result, dtype)


@public
def full(
    shape: int | Shape, fill_value: complex, *, dtype: Any = None, device: DeviceLike | None = None
) -> Array:
    """Return an array with `fill_value` everywhere. The dtype defaults to the value's."""
    shape = as_shape(shape)
    fill = asarray(fill_value, dtype=dtype, device=device)
    if fill.ndim:
        return lazy_copy(view_of(fill, layout_of(fill).broadcast(shape)))
    return apply(ops.broadcast, fill, shape=shape) if shape else lazy_copy(fill)


@public
def full_like(
    x: Array, /, fill_value: complex, *, dtype: Any = None, device: DeviceLike | None = None
) -> Array:
    """Return `full` with the shape of `x`, and by default its dtype and device."""
    x = as_array(x)
    where = x.device if device is None else resolve(device)
    dtype = dtype_or(dtype, x.dtype, where)
    extent = bounded.extent_of(x)
    if extent is None or where is not x.device or np.ndim(fill_value):
        return full(x.shape, fill_value, dtype=dtype, device=where)
    padded = full(bounded.outline(x), fill_value, dtype=dtype, device=where)
    return bounded.with_extent(padded, extent)


def _constant(shape: int | Shape, fill: int, dtype: Any, device: DeviceLike | None) -> Array:
    where = resolve(device)
    return full(shape, fill, dtype=dtype_or(dtype, FLOAT64, where), device=where)


@public
def zeros(shape: int | Shape, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return an array of zeros, float64 by default."""
    return _constant(shape, 0, dtype, device)


@public
def ones(shape: int | Shape, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return an array of ones, float64 by default."""
    return _constant(shape, 1, dtype, device)


@public
def empty(shape: int | Shape, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return an array to be written later, float64 by default. Do not rely on its contents."""
    return _constant(shape, 0, dtype, device)


@public
def zeros_like(x: Array, /, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return zeros with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


@public
def ones_like(x: Array, /, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return ones with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


@public
def empty_like(x: Array, /, *, dtype: Any = None, device: DeviceLike | None = None) -> Array:
    """Return `empty` with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def _diagonal_number(k: int, shape: Shape, device: Device) -> Array:
    return _number(max(-shape[-2], min(as_int(k, "k"), shape[-1])), INT64, device)


@public
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: Any = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return a matrix of zeros with ones on the diagonal that is `k` above the main one."""
    shape, where = as_shape((n_rows, n_rows if n_cols is None else n_cols)), resolve(device)
    dtype = dtype_or(dtype, FLOAT64, where)
    return apply(ops.eye, _diagonal_number(k, shape, where), shape=shape, dtype=dtype)


def _triangle(x: Array, k: int, upper: bool) -> Array:
    x = as_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array has no triangle")
    if x.ndim == 1:
        x = view_of(x, layout_of(x).broadcast(x.shape * 2))
    shape = (x.shape[-2] + 1, x.shape[-1] + 1)
    return apply(ops.triangle, x, _diagonal_number(k, shape, x.device), upper=upper)


@public
def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros above diagonal `k`."""
    return _triangle(x, k, upper=False)


@public
def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros below diagonal `k`."""
    return _triangle(x, k, upper=True)


@public
def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Return one coordinate grid for each vector. With `"xy"`, the first two axes are swapped."""
    vectors = [flat(x) for x in as_arrays(*arrays)]
    places = list(range(len(vectors)))
    if as_choice(indexing, "indexing", "xy", "ij") == "xy":
        places[:2] = reversed(places[:2])
    shape = tuple(vectors[place].size for place in places)
    lines = (with_axes(x, [0 if p == i else None for p in places]) for i, x in enumerate(vectors))
    return tuple(lazy_copy(view_of(x, layout_of(x).broadcast(shape))) for x in lines)
