"""The dtypes, and how they combine."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np

from arrayns_devices import Device, narrow

from .._engine.types import DType

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)
UINT64 = np.dtype(np.uint64)
FLOAT16 = np.dtype(np.float16)
BFLOAT16 = np.dtype(jnp.bfloat16)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX128 = np.dtype(np.complex128)

STANDARD = {
    name: np.dtype(name)
    for name in (
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
        "float32 float64 complex64 complex128"
    ).split()
}
_SUPPORTED = {dtype: dtype for dtype in (*STANDARD.values(), FLOAT16, BFLOAT16)}

# Python's numbers take the dtype of the array they meet, where their kind allows.
PYTHON_SCALARS: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}


def as_dtype(dtype: Any) -> DType:
    """Return the supported, native-order dtype that `dtype` names."""
    if isinstance(dtype, np.dtype) and dtype in _SUPPORTED:
        return _SUPPORTED[dtype]
    try:
        found = np.dtype(dtype) if isinstance(dtype, np.dtype | type | str) else None
    except TypeError:
        found = None
    if found is not None and not found.isnative:
        found = found.newbyteorder()
    if found is None or found not in _SUPPORTED:
        raise TypeError(f"{dtype!r} is not a boolean or numeric dtype of arrayns")
    return _SUPPORTED[found]


def dtype_or(dtype: Any, default: DType, device: Device) -> DType:
    """Return what a `dtype=` argument means on `device`."""
    return narrow(default, device) if dtype is None else as_dtype(dtype)


def kind(dtype: DType) -> str:
    """Return NumPy's letter for the kind of `dtype`, with bfloat16 as a float."""
    return "f" if dtype.kind == "V" and dtype == BFLOAT16 else dtype.kind


def type_for_promotion(x: Any) -> Any:
    """Return the dtype of an array, or the class of a Python number."""
    return type(x) if type(x) in PYTHON_SCALARS else x.dtype


@functools.lru_cache(1024, typed=True)
def promote(*operands: Any) -> DType:
    """Return the common dtype of some dtypes and Python scalar types."""
    stand_ins, restore = _without_bfloat16(operands)
    return restore(np.result_type(*(x() if isinstance(x, type) else x for x in stand_ins)))


@functools.lru_cache(1024, typed=True)
def loop_dtypes(ufunc: Any, *operands: Any) -> tuple[DType, ...]:
    """Return the dtypes that `ufunc` computes in for these operands, then its result's."""
    stand_ins, restore = _without_bfloat16(operands)
    try:
        loop = ufunc.resolve_dtypes((*(BOOL if x is bool else x for x in stand_ins), None))
        return tuple(restore(as_dtype(dtype)) for dtype in loop)
    except TypeError:
        names = " and ".join(getattr(x, "__name__", str(x)) for x in operands)
        raise TypeError(f"not defined for {names}") from None


def _without_bfloat16(operands: tuple[Any, ...]) -> tuple[list[Any], Any]:
    """NumPy has no rules for bfloat16, so it follows float16's, and meets float16 in float32."""
    found = [x for x in operands if isinstance(x, np.dtype) and x in (BFLOAT16, FLOAT16)]
    if BFLOAT16 not in found:
        return list(operands), as_dtype
    stand_in = FLOAT32 if FLOAT16 in found else FLOAT16
    replaced = [stand_in if isinstance(x, np.dtype) and x == BFLOAT16 else x for x in operands]
    return replaced, lambda dtype: BFLOAT16 if dtype == FLOAT16 else as_dtype(dtype)


def inexact(dtype: DType, device: Device) -> DType:
    """Return `dtype` if it is floating, and otherwise the device's default float."""
    return dtype if kind(dtype) in "fc" else narrow(FLOAT64, device)


def accumulator(dtype: DType) -> DType:
    """Return the dtype that sums and products of `dtype` have."""
    return {"b": INT64, "i": INT64, "u": UINT64}.get(dtype.kind, dtype)


def require_castable(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "cb":
        raise TypeError(f"casting {source} to {target} would drop the imaginary part. Use real(x).")
