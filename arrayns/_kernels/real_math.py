"""Real functions that XLA computes slowly, or less accurately than a few ulp."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.compiler import MODERN
from .._engine.ops import lowering, may_flush, rounded
from .loops import lookup
from .ordering import const


def expm1(x: Array) -> Array:
    return jnp.where(x == 0, x, jnp.expm1(x))


def atan(x: Array) -> Array:
    """XLA's is one ulp off at 1, where `4 * atan(1)` should be pi."""
    whole = lax.stop_gradient(x)
    return jnp.where(abs(x) == 1, whole * const(np.pi / 4, x) + (x - whole) / 2, lax.atan(x))


# XLA computes these four one element at a time on a CPU, and their parts a vector at a time.


def asin(x: Array) -> Array:
    return lax.atan(x / lax.sqrt((1 - x) * (1 + x)))


def acos(x: Array) -> Array:
    return 2 * atan(lax.sqrt((1 - x) / (1 + x)))


def atan2(y: Array, x: Array) -> Array:
    if may_flush() or lowering.get().keys.has(DispatchKey.Traced):
        return lax.atan2(y, x)  # the form below needs subnormals, and has no derivative on the axes
    angle = atan(jnp.where(abs(y) == abs(x), (y != 0).astype(x.dtype), abs(y) / abs(x)))
    return jnp.copysign(jnp.where(jnp.signbit(x), const(np.pi, x) - angle, angle), y)


def tan(x: Array) -> Array:
    return lax.sin(x) / lax.cos(x)


# Dividing a natural logarithm would miss whole results, and `floor(log10(1000))` would be 2.


def log2(x: Array) -> Array:
    info, natural = jnp.finfo(x.dtype), rounded(lax.log(x) * const(1 / np.log(2), x))
    bits = lax.bitcast_convert_type(lax.stop_gradient(x), np.dtype(f"i{x.dtype.itemsize}"))
    return _snapped(natural, (bits & (1 << info.nmant) - 1 == 0) & jnp.isfinite(natural))


def log10(x: Array) -> Array:
    info, natural = np.finfo(x.dtype), rounded(lax.log(x) * const(1 / np.log(10), x))
    natural = lax.optimization_barrier(natural)  # fused with the lookup, it would not be vectorised
    least, greatest = (int(np.log10(end)) for end in (info.tiny, info.max))
    powers = jnp.asarray([float(f"1e{n}") for n in range(least, greatest + 1)], x.dtype)
    return _snapped(natural, lookup(powers, lax.round(natural).astype("i4") - least) == x)


def _snapped(x: Array, whole: Array) -> Array:
    """Round `x` where it should be `whole`, and keep its derivative."""
    return x + lax.stop_gradient(jnp.where(whole, lax.round(x) - x, 0))


def _needs_repair() -> bool:
    """Older versions lose up to seven bits. JAX's own rewrites would undo the forms below."""
    return not MODERN and lowering.get().one is not None


def log1p(x: Array) -> Array:
    if not _needs_repair():
        return lax.log1p(x)
    middling = (abs(x) > 0.25) & (x < 2)
    rounded_sum = 1 + x
    return jnp.where(
        middling & (x > -1),
        lax.log(rounded_sum) + (x - (rounded_sum - 1)) / rounded_sum,
        lax.log1p(x),
    )


def atanh(x: Array) -> Array:
    return (log1p(x) - log1p(-x)) / 2 if _needs_repair() else lax.atanh(x)


# XLA's own take two exponentials, and older ones lose bits. JAX's rewrites would undo these.


def _halved_exp(size: Array) -> Array:
    near_overflow = size > np.log(jnp.finfo(size.dtype).max) - 1
    factor = jnp.where(near_overflow, const(np.e / 2, size), const(0.5, size))
    return lax.exp(size - near_overflow) * factor


def cosh(x: Array) -> Array:
    if lowering.get().one is None:
        return lax.cosh(x)
    half = _halved_exp(abs(x))
    return half + 0.25 / half


def sinh(x: Array) -> Array:
    if lowering.get().one is None:
        return lax.sinh(x)
    half, square, series = _halved_exp(abs(x)), x * x, const(0, x)
    for power in range(19 if x.dtype.itemsize == 8 else 11, 1, -2):
        series = (series + 1 / math.factorial(power)) * square
    return jnp.where(abs(x) < 1, x + x * series, jnp.copysign(half - 0.25 / half, x))
