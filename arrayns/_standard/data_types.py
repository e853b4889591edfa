"""Converting between dtypes, and asking about them."""

import functools
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from arrayns_devices import DeviceLike, resolve

from .._array import Array
from .._array.convert import as_array, to_array
from .._array.dtypes import PYTHON_SCALARS, as_dtype, promote
from .._array.dtypes import kind as kind_of
from .._array.errors import public
from .._engine.types import DType

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: Any) -> DType:
    return as_dtype(x if isinstance(x, type) else getattr(x, "dtype", x))


@public
def astype(
    x: Array, dtype: Any, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """Return `x` converted to `dtype`. With `copy=False`, that is `x` if nothing changes."""
    target = None if device is None else resolve(device)
    return to_array(as_array(x), as_dtype(dtype), target, True if copy else None)


@public
def can_cast(from_: Any, to: Any, /) -> bool:
    """Return whether promotion could turn a dtype, or an array's, into `to`."""
    return promote(_dtype_of(from_), as_dtype(to)) == as_dtype(to)


@public
def finfo(type: Any, /) -> FloatInfo:
    """Return the limits of a floating dtype, or an array's, as Python numbers."""
    return _float_info(_dtype_of(type))


@functools.cache
def _float_info(dtype: DType) -> FloatInfo:
    if kind_of(dtype) not in "fc":
        raise ValueError(f"{dtype} is not a floating dtype")
    found = jnp.finfo(dtype)
    limits = map(float, (found.eps, found.max, found.min, found.smallest_normal))
    return FloatInfo(found.bits, *limits, as_dtype(found.dtype))  # type: ignore[call-arg, arg-type]


@public
def iinfo(type: Any, /) -> IntegerInfo:
    """Return the limits of an integer dtype, or an array's, as Python numbers."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"{dtype} is not an integer dtype")
    found = np.iinfo(dtype)
    return IntegerInfo(found.bits, found.max, found.min, dtype)


@public
def isdtype(dtype: Any, kind: Any) -> bool:
    """Return whether `dtype` is of `kind`: a dtype, a name such as "integral", or a tuple."""
    if not isinstance(dtype, np.dtype):
        dtype = as_dtype(dtype)
    if isinstance(kind, tuple):
        return any([isdtype(dtype, one) for one in kind])  # a list, so that each is checked
    if not isinstance(kind, str):
        return bool(dtype == as_dtype(kind))
    if kind not in _KINDS:
        raise ValueError(f"unknown kind {kind!r}. The kinds are {', '.join(_KINDS)}.")
    return kind_of(dtype) in _KINDS[kind]


@public
def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that arrays, dtypes and Python numbers promote to."""
    if not arrays_and_dtypes:
        raise ValueError("at least one array or dtype is needed")
    kinds: list[Any] = [
        type(x) if type(x) in PYTHON_SCALARS else _dtype_of(x) for x in arrays_and_dtypes
    ]
    return promote(*kinds)
