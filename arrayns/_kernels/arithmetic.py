"""Real and integer arithmetic where XLA's own operation differs from NumPy's."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .._engine.ops import Kernel, lowering, rounded
from .ordering import const, is_complex, is_float, less, truth


def multiply(a: Array, b: Array) -> Array:
    return rounded(a * b) if is_float(a) else jnp.multiply(a, b)


def in_double(kernel: Kernel) -> Kernel:
    """Round a narrow quotient or root correctly, where the hardware's own is approximate."""

    def widened(*xs: Array) -> Array:
        if not is_float(xs[0]) or xs[0].dtype == np.float64 or lowering.get().one is None:
            return kernel(*xs)
        *others, last = (x.astype(np.float64) for x in xs)
        return kernel(*others, rounded(last)).astype(xs[0].dtype)  # or LLVM narrows it again

    return widened


def _float_divmod(a: Array, b: Array) -> tuple[Array, Array]:
    rest = lax.rem(a, b)
    wrong_side = truth(rest) & (jnp.signbit(b) != jnp.signbit(rest))
    quotient = (a - rest) / b - wrong_side
    floor = jnp.floor(quotient)
    quotient = jnp.where(quotient == 0, jnp.copysign(0, a / b), floor + (quotient - floor > 0.5))
    rest = jnp.where(~truth(rest), jnp.copysign(0, b), jnp.where(wrong_side, rest + b, rest))
    return quotient.astype(a.dtype), rest.astype(a.dtype)


def floor_divide(a: Array, b: Array) -> Array:
    if is_float(a):
        # With an infinity the standard wants the plain quotient, where Python gives NaN or -1.
        plain = jnp.isinf(a) | jnp.isinf(b) | (b == 0)
        return lax.stop_gradient(jnp.where(plain, a / b, _float_divmod(a, b)[0]))
    quotient = lax.div(a, b) - ((lax.rem(a, b) != 0) & ((a < 0) != (b < 0)))
    return jnp.where(b == 0, const(0, a), quotient)


def remainder(a: Array, b: Array) -> Array:
    if is_float(a):
        return _float_divmod(a, b)[1]
    rest = lax.rem(a, b)
    rest = jnp.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)
    return jnp.where(b == 0, const(0, a), rest)


def power(base: Array, exponent: Array) -> Array:
    if is_float(base):
        return lax.pow(base, exponent)
    # jax.numpy looks at six bits of the exponent only, which is wrong once the result wraps.
    result = jnp.ones_like(base)
    for bit in range(8 * base.dtype.itemsize):
        result = lax.select((exponent >> bit) & 1 == 1, result * base, result)
        base = base * base
    return result


def half_power(x: Array) -> Array:
    """Return `x ** 0.5`, which differs from a square root at -0 and -inf."""
    return jnp.where(x == -np.inf, const(np.inf, x), abs(jnp.sqrt(x)))


def maximum(a: Array, b: Array) -> Array:
    if is_complex(a):
        return lax.select(less(a, b) | jnp.isnan(b), b, a)
    return jnp.maximum(a, b)


def minimum(a: Array, b: Array) -> Array:
    if is_complex(a):
        return lax.select(less(b, a) | jnp.isnan(b), b, a)
    return jnp.minimum(a, b)


def sign(x: Array) -> Array:
    if not is_float(x):
        return lax.sign(x)
    zero = jnp.zeros_like(x)
    return jnp.where(jnp.isnan(x), x, less(zero, x).astype(x.dtype) - less(x, zero))
