"""Truth, order and conversion of single elements.

Where XLA may treat a subnormal as zero, floats are compared by their bits.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .._engine.ops import may_flush
from .._engine.types import DType


def is_float(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.floating))


def is_complex(x: Any) -> bool:
    return bool(x.dtype.kind == "c")


def const(value: Any, like: Any) -> Any:
    """Return `value` in the dtype of `like`."""
    return np.array(value, like.dtype)


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(lax.stop_gradient(x), np.dtype(f"i{x.dtype.itemsize}"))


def _magnitude(x: Array) -> Array:
    # Changing a NaN's payload is harmless, and stops LLVM from making this a float test again.
    bits = _bits(x) - has_nan(x) if may_flush() else _bits(x)
    return bits & const(np.iinfo(bits.dtype).max, bits)


def _rank(x: Array) -> Array:
    """Return integers that are ordered like the floats `x`, NaN aside."""
    return lax.select(_bits(x) < 0, -_magnitude(x), _magnitude(x))


def truth(x: Array) -> Array:
    """Return where `x` is nonzero. NaN is, and a complex number is if either part is."""
    if is_complex(x):
        return truth(x.real) | truth(x.imag)
    return (_magnitude(x) if is_float(x) and may_flush() else x).astype(bool)


def convert(x: Array, dtype: DType) -> Array:
    """Return `x` as `dtype`."""
    if x.dtype == dtype:
        return x
    if dtype == np.bool_:
        return truth(x)
    if is_float(x) and dtype.kind == "u" and dtype.itemsize < 8:
        x = lax.convert_element_type(x, np.int64)  # wraps like NumPy, where XLA would saturate
    if x.dtype == np.complex64 and dtype == np.complex128:
        return lax.complex(*(convert(part, np.dtype("f8")) for part in (x.real, x.imag)))
    plain = lax.convert_element_type(x, dtype)
    if x.dtype == np.float32 and dtype == np.float64 and may_flush():
        tiny = _rank(x).astype(dtype) * 2.0**-149 + (plain - lax.stop_gradient(plain))
        return jnp.where((_magnitude(x) < 1 << 23) & truth(x), tiny, plain)
    return plain


def has_nan(x: Array) -> Array:
    return jnp.isnan(x)


def _compare(relation: Callable[[Any, Any], Array], a: Array, b: Array) -> Array:
    if is_float(a) and may_flush():
        return relation(_rank(a), _rank(b)) & ~(has_nan(a) | has_nan(b))
    if a.dtype == b.dtype:
        return relation(a, b)
    # int64 with uint64: a negative number is below every unsigned one.
    if a.dtype.kind == "i":
        return jnp.where(a < 0, relation(0, 1), relation(a.astype(b.dtype), b))
    return jnp.where(b < 0, relation(1, 0), relation(a, b.astype(a.dtype)))


def equal(a: Array, b: Array) -> Array:
    if is_complex(a):
        return equal(a.real, b.real) & equal(a.imag, b.imag)
    return _compare(jnp.equal, a, b)


def less(a: Array, b: Array, relation: Callable[[Any, Any], Array] = jnp.less) -> Array:
    if is_complex(a):
        ordered = less(a.real, b.real) | (equal(a.real, b.real) & less(a.imag, b.imag, relation))
        return ordered & ~(has_nan(a) | has_nan(b))
    return _compare(relation, a, b)


def less_equal(a: Array, b: Array) -> Array:
    return less(a, b, jnp.less_equal)


def sort_keys(x: Array) -> list[Array]:
    """Return unsigned keys, most significant first, in NumPy's order: zeros tie, NaN is last."""
    if is_complex(x):
        nans = 2 * has_nan(x.real).astype(np.uint8) + has_nan(x.imag).astype(np.uint8)
        return [nans, *sort_keys(x.real), *sort_keys(x.imag)]
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    if x.dtype.kind in "bu":
        return [x.astype(unsigned)]
    if is_float(x):
        rank = _rank(x)
        x = jnp.where(has_nan(x), const(np.iinfo(rank.dtype).max, rank), rank)
    return [lax.bitcast_convert_type(x, unsigned) ^ unsigned.type(1 << (8 * unsigned.itemsize - 1))]


def keys_before(a: Sequence[Array], b: Sequence[Array], *, or_equal: bool) -> Array:
    """Return where the keys `a` sort before the keys `b`."""
    last = a[-1] <= b[-1] if or_equal else a[-1] < b[-1]
    pairs = reversed(list(zip(a[:-1], b[:-1])))
    return functools.reduce(lambda rest, p: (p[0] < p[1]) | ((p[0] == p[1]) & rest), pairs, last)


def extreme(dtype: DType, *, greatest: bool) -> Any:
    """Return the value that no other is above, or below."""
    if dtype.kind == "b":
        return np.bool_(greatest)
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).max if greatest else np.iinfo(dtype).min)
    infinity = np.inf if greatest else -np.inf
    return dtype.type(complex(infinity, infinity) if dtype.kind == "c" else infinity)


def sorts_last(dtype: DType) -> Any:
    """Return the value that sorting puts after all others."""
    if dtype.kind in "biu":
        return extreme(dtype, greatest=True)
    return dtype.type(complex(np.nan, np.nan) if dtype.kind == "c" else np.nan)
