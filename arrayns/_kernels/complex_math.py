"""Complex functions with the standard's values at zeros, infinities and NaN.

XLA's versions serve the finite plane. Each function works on the upper half and mirrors it, which
also puts signed zeros on the right side of a branch cut.
"""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.numpy import inf, isfinite, isinf, isnan, nan, where

from . import real_math


def _join(real: Any, imag: Any, like: Array) -> Array:
    return lax.complex(*(jnp.full(like.shape, part, like.real.dtype) for part in (real, imag)))


def _flip(x: Array, by: Array) -> Array:
    return where(jnp.signbit(by), -x, x)


def _mirrored(upper: Callable[[Array, Array], tuple[Array, Array]], z: Array) -> Array:
    real, imag = upper(z.real, _flip(z.imag, z.imag))
    return _join(real, _flip(imag, z.imag), z)


def _odd(quadrant: Callable[[Array, Array], tuple[Array, Array]], z: Array) -> Array:
    real, imag = quadrant(_flip(z.real, z.real), _flip(z.imag, z.imag))
    return _join(_flip(real, z.real), _flip(imag, z.imag), z)


def _finite(
    function: Callable[[Array], Array], a: Array, b: Array, real: Any, imag: Any
) -> tuple[Array, Array]:
    """Return `function(a + bj)` where that is finite, and the given parts elsewhere."""
    ordinary = isfinite(a) & isfinite(b)
    w = function(lax.complex(a, b))
    return where(ordinary, w.real, real), where(ordinary, w.imag, imag)


def _inf_or_nan(a: Array, b: Array) -> Array:
    return where(isinf(a) | isinf(b), inf, nan)


def _grown(function: Callable[[Array], Array], a: Array, factor: Array, weight: float) -> Array:
    """Return `function(a) * factor`, where a large `function(a)` is `weight * exp(a)`."""
    half = jnp.exp(a / 2)
    large = a > math.log(jnp.finfo(a.dtype).max) - 1
    product = where(large, factor * weight * half * half, function(a) * factor)
    return where((factor == 0) & isnan(product), factor, product)


def _through_axis(function: Callable[[Array], Array], z: Array) -> Array:
    """Return `-i * function(i * z)`, which makes a circular function of a hyperbolic one."""
    w = function(lax.complex(-z.imag, z.real))
    return lax.complex(w.imag, -w.real)


def exp(z: Array) -> Array:
    a, b = z.real, z.imag
    lost = isinf(a) & ~isfinite(b)
    real = where(lost, where(a > 0, inf, 0), _grown(jnp.exp, a, jnp.cos(b), 1))
    imag = where(lost & (a < 0), 0, _grown(jnp.exp, a, jnp.sin(b), 1))
    return _join(real, imag, z)


def expm1(z: Array) -> Array:
    a, b, far = z.real, z.imag, exp(z)
    near = jnp.expm1(a) * jnp.cos(b) - 2 * jnp.sin(b / 2) ** 2
    near = where(near == 0, near - lax.stop_gradient(near), near)  # never -0
    return _join(where(abs(a) < 1, near, far.real - 1), far.imag, z)


def _logarithm(z: Array, shifted: Array) -> Array:
    """Return `log(z)`, given also the real part of `z` less 1."""
    size = absolute(z)
    near_one = real_math.log1p(shifted * (z.real + 1) + z.imag * z.imag) / 2
    real = where(isinf(size) & isfinite(z), jnp.log(absolute(z / 2)) + math.log(2), jnp.log(size))
    return _join(where(abs(size - 1) < 0.4, near_one, real), jnp.arctan2(z.imag, z.real), z)


def log(z: Array) -> Array:
    return _logarithm(z, z.real - 1)


def log1p(z: Array) -> Array:
    return _logarithm(lax.complex(z.real + 1, z.imag), z.real)


def log_base(z: Array, base: int) -> Array:
    w = log(z)
    return lax.complex(w.real / math.log(base), w.imag / math.log(base))


def sqrt(z: Array) -> Array:
    def upper(a: Array, b: Array) -> tuple[Array, Array]:
        vanishing = where(isinf(a), b * 0, nan)
        real = where(isinf(b) | (a == inf), inf, vanishing)
        return _finite(jnp.sqrt, a, b, real, where(isinf(b) | (a == -inf), inf, vanishing))

    return _mirrored(upper, z)


def sinh(z: Array) -> Array:
    def quadrant(a: Array, b: Array) -> tuple[Array, Array]:
        real = _grown(real_math.sinh, a, jnp.cos(b), 0.5)
        real = where(~isfinite(b) & (isinf(a) | (a == 0)), a, real)
        return real, _grown(real_math.cosh, a, jnp.sin(b), 0.5)

    return _odd(quadrant, z)


def cosh(z: Array) -> Array:
    a, b = _flip(z.real, z.real), _flip(z.imag, z.real)
    real = where(isinf(a) & ~isfinite(b), inf, _grown(real_math.cosh, a, jnp.cos(b), 0.5))
    imag = _grown(real_math.sinh, a, jnp.sin(b), 0.5)
    return _join(real, where((a == 0) & ~isfinite(b), 0, imag), z)


def tanh(z: Array) -> Array:
    def quadrant(a: Array, b: Array) -> tuple[Array, Array]:
        # Kahan's form, which has no cancellation. Far out, its terms would overflow.
        t, s = jnp.tan(b), real_math.sinh(a)
        beta = 1 + t * t
        scale = 1 + beta * s * s
        far = a > 20
        real = where(far & (isfinite(b) | isinf(a)), 1, beta * jnp.sqrt(1 + s * s) * s / scale)
        imag = where(far, 4 * jnp.sin(b) * jnp.cos(b) * jnp.exp(-2 * a), t / scale)
        on_axis = isinf(a) | (isnan(a) & (b == 0))
        return where((a == 0) & ~isfinite(b), 0, real), where(on_axis, 0, imag)

    return _odd(quadrant, z)


def asinh(z: Array) -> Array:
    def quadrant(a: Array, b: Array) -> tuple[Array, Array]:
        return _finite(jnp.arcsinh, a, b, _inf_or_nan(a, b), where(b == 0, 0, jnp.arctan2(b, a)))

    return _odd(quadrant, z)


def acosh(z: Array) -> Array:
    def upper(a: Array, b: Array) -> tuple[Array, Array]:
        angle = where(a == 0, math.pi / 2, jnp.arctan2(b, a))
        real, imag = _finite(jnp.arccosh, a, b, _inf_or_nan(a, b), angle)
        return abs(real), abs(imag)

    return _mirrored(upper, z)


def atanh(z: Array) -> Array:
    def quadrant(a: Array, b: Array) -> tuple[Array, Array]:
        real = where(isinf(a) | isinf(b) | (a == 0), 0, nan)
        imag = where(isnan(b) | ~(isinf(a) | isinf(b)), nan, math.pi / 2)
        real, imag = _finite(jnp.arctanh, a, b, real, imag)
        pole = (a == 1) & (b == 0)
        return where(pole, inf, real), where(pole, 0, abs(imag))

    return _odd(quadrant, z)


def acos(z: Array) -> Array:
    w = acosh(z)
    return lax.complex(abs(w.imag), -_flip(w.real, z.imag))


def cos(z: Array) -> Array:
    return cosh(lax.complex(-z.imag, z.real))


def sin(z: Array) -> Array:
    return _through_axis(sinh, z)


def tan(z: Array) -> Array:
    return _through_axis(tanh, z)


def asin(z: Array) -> Array:
    return _through_axis(asinh, z)


def atan(z: Array) -> Array:
    return _through_axis(atanh, z)


def absolute(z: Array) -> Array:
    return where(isinf(z.real) | isinf(z.imag), inf, lax.abs(z))


def sign(z: Array) -> Array:
    a, b, size = z.real, z.imag, absolute(z)
    real, imag = (where(isinf(p) & ~isinf(q), jnp.sign(p), p / size) for p, q in ((a, b), (b, a)))
    return where(isnan(z), complex(nan, nan), where(size == 0, 0, _join(real, imag, z)))


def power(z: Array, w: Array) -> Array:
    return where(w == 0, 1, where((z == 0) & (w.real > 0), 0, lax.pow(z, w)))
