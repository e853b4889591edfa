"""Functions that work element by element, with broadcasting and type promotion."""

import numpy as np

from .._array import Array, bounded
from .._array.apply import binary, cast, power, unary, unchanged_if_real
from .._array.convert import as_array
from .._array.dtypes import kind
from .._array.errors import public
from .._array.views import alias, part_of
from .._kernels import elementwise as ops
from .creation import asarray, zeros_like
from .manipulation import broadcast_to


def abs(x: Array, /) -> Array:
    """Return the magnitude of each element, which is real for complex input."""
    return unary(ops.abs, x)


def acos(x: Array, /) -> Array:
    """Return the angle in [0, π] whose cosine is `x`."""
    return unary(ops.acos, x)


def acosh(x: Array, /) -> Array:
    """Return the non-negative number whose hyperbolic cosine is `x`."""
    return unary(ops.acosh, x)


def add(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 + x2`."""
    return binary(ops.add, x1, x2)


def asin(x: Array, /) -> Array:
    """Return the angle in [-π/2, π/2] whose sine is `x`."""
    return unary(ops.asin, x)


def asinh(x: Array, /) -> Array:
    """Return the number whose hyperbolic sine is `x`."""
    return unary(ops.asinh, x)


def atan(x: Array, /) -> Array:
    """Return the angle in [-π/2, π/2] whose tangent is `x`."""
    return unary(ops.atan, x)


def atan2(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the angle in [-π, π] of the point at height `x1` and abscissa `x2`."""
    return binary(ops.atan2, x1, x2)


def atanh(x: Array, /) -> Array:
    """Return the number whose hyperbolic tangent is `x`."""
    return unary(ops.atanh, x)


def bitwise_and(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 & x2`."""
    return binary(ops.bitwise_and, x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """Return `~x`: every bit flipped."""
    return unary(ops.bitwise_invert, x)


def bitwise_left_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 << x2`. Bits that leave the dtype are lost."""
    return binary(ops.bitwise_left_shift, x1, x2)


def bitwise_or(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 | x2`."""
    return binary(ops.bitwise_or, x1, x2)


def bitwise_right_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 >> x2`, keeping the sign."""
    return binary(ops.bitwise_right_shift, x1, x2)


def bitwise_xor(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 ^ x2`."""
    return binary(ops.bitwise_xor, x1, x2)


def ceil(x: Array, /) -> Array:
    """Round towards positive infinity. Integers keep their dtype."""
    return unary(ops.ceil, x)


@public
def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Limit `x` to the range from `min` to `max`. A NaN in any of the three gives NaN.

    The result has the dtype of `x`, unless a bound is of a higher kind.
    """
    x = as_array(x)
    result = x
    for op, bound in ((ops.maximum, min), (ops.minimum, max)):
        if bound is None:
            continue
        if type(bound) is int and x.dtype.kind in "iu":
            limits = np.iinfo(x.dtype)
            bound = sorted((limits.min, bound, limits.max))[1]
        result = binary(op, result, bound)
    if result is x:
        return x.copy()
    kinds = {kind(result.dtype), kind(x.dtype)}
    return cast(result, x.dtype) if len(kinds) == 1 or kinds == {"i", "u"} else result


def conj(x: Array, /) -> Array:
    """Return `x` with the sign of its imaginary part flipped."""
    return unchanged_if_real(ops.conj, x)


def copysign(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the magnitude of `x1` with the sign bit of `x2`."""
    return binary(ops.copysign, x1, x2)


def cos(x: Array, /) -> Array:
    """Return the cosine of angles in radians."""
    return unary(ops.cos, x)


def cosh(x: Array, /) -> Array:
    """Return `(exp(x) + exp(-x)) / 2`."""
    return unary(ops.cosh, x)


def divide(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 / x2`, which is floating for integers too."""
    return binary(ops.divide, x1, x2)


def equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 == x2`. NaN equals nothing."""
    return binary(ops.equal, x1, x2)


def exp(x: Array, /) -> Array:
    """Return e to the power `x`."""
    return unary(ops.exp, x)


def expm1(x: Array, /) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""
    return unary(ops.expm1, x)


def floor(x: Array, /) -> Array:
    """Round towards negative infinity. Integers keep their dtype."""
    return unary(ops.floor, x)


def floor_divide(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 // x2`. An integer divided by zero gives 0."""
    return binary(ops.floor_divide, x1, x2)


def greater(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 > x2`."""
    return binary(ops.greater, x1, x2)


def greater_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 >= x2`."""
    return binary(ops.greater_equal, x1, x2)


def hypot(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflowing in between."""
    return binary(ops.hypot, x1, x2)


@public
def imag(x: Array, /) -> Array:
    """Return a view of the imaginary part: read-only zeros if `x` is real."""
    x = as_array(x)
    if x.dtype.kind == "c":
        return part_of(x, "imag")
    if bounded.extent_of(x):
        return alias(zeros_like(x), writable=False)
    return broadcast_to(asarray(0, dtype=x.dtype, device=x.device), x.shape)


def isfinite(x: Array, /) -> Array:
    """Return where `x` is neither infinite nor NaN."""
    return unary(ops.isfinite, x)


def isinf(x: Array, /) -> Array:
    """Return where `x`, or either of its parts, is infinite."""
    return unary(ops.isinf, x)


def isnan(x: Array, /) -> Array:
    """Return where `x`, or either of its parts, is NaN."""
    return unary(ops.isnan, x)


def less(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 < x2`."""
    return binary(ops.less, x1, x2)


def less_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 <= x2`."""
    return binary(ops.less_equal, x1, x2)


def log(x: Array, /) -> Array:
    """Return the logarithm to base e."""
    return unary(ops.log, x)


def log10(x: Array, /) -> Array:
    """Return the logarithm to base 10."""
    return unary(ops.log10, x)


def log1p(x: Array, /) -> Array:
    """Return `log(1 + x)`, accurately near zero."""
    return unary(ops.log1p, x)


def log2(x: Array, /) -> Array:
    """Return the logarithm to base 2."""
    return unary(ops.log2, x)


def logaddexp(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflowing in between."""
    return binary(ops.logaddexp, x1, x2)


def logical_and(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return where both are true."""
    return binary(ops.logical_and, x1, x2)


def logical_not(x: Array, /) -> Array:
    """Return where `x` is false."""
    return unary(ops.logical_not, x)


def logical_or(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return where either is true."""
    return binary(ops.logical_or, x1, x2)


def logical_xor(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return where exactly one is true."""
    return binary(ops.logical_xor, x1, x2)


def maximum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the greater of each pair, or NaN if either is."""
    return binary(ops.maximum, x1, x2)


def minimum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the lesser of each pair, or NaN if either is."""
    return binary(ops.minimum, x1, x2)


def multiply(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 * x2`."""
    return binary(ops.multiply, x1, x2)


def negative(x: Array, /) -> Array:
    """Return `-x`."""
    return unary(ops.negative, x)


def nextafter(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the float next to `x1` on the side of `x2`."""
    return binary(ops.nextafter, x1, x2)


def not_equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 != x2`. NaN differs from everything."""
    return binary(ops.not_equal, x1, x2)


def positive(x: Array, /) -> Array:
    """Return `+x`: the same numbers in a new array."""
    return unchanged_if_real(ops.positive, x)


def pow(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 ** x2`. An integer to a negative integer power is a `ValueError`."""
    return power(x1, x2)


@public
def real(x: Array, /) -> Array:
    """Return a view of the real part."""
    x = as_array(x)
    return part_of(x, "real") if x.dtype.kind == "c" else alias(x)


def reciprocal(x: Array, /) -> Array:
    """Return `1 / x` in the dtype of `x`."""
    return unary(ops.reciprocal, x)


def remainder(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 % x2`, with the sign of `x2`. An integer modulo zero gives 0."""
    return binary(ops.remainder, x1, x2)


def round(x: Array, /) -> Array:
    """Round to the nearest whole number, and halves to the even one."""
    return unary(ops.round, x)


def sign(x: Array, /) -> Array:
    """Return `x / abs(x)`, or 0 where `x` is 0."""
    return unary(ops.sign, x)


def signbit(x: Array, /) -> Array:
    """Return where the sign bit is set, which includes -0.0."""
    return unary(ops.signbit, x)


def sin(x: Array, /) -> Array:
    """Return the sine of angles in radians."""
    return unary(ops.sin, x)


def sinh(x: Array, /) -> Array:
    """Return `(exp(x) - exp(-x)) / 2`."""
    return unary(ops.sinh, x)


def sqrt(x: Array, /) -> Array:
    """Return the square root whose real part is not negative."""
    return unary(ops.sqrt, x)


def square(x: Array, /) -> Array:
    """Return `x * x`."""
    return unary(ops.square, x)


def subtract(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 - x2`."""
    return binary(ops.subtract, x1, x2)


def tan(x: Array, /) -> Array:
    """Return the tangent of angles in radians."""
    return unary(ops.tan, x)


def tanh(x: Array, /) -> Array:
    """Return `sinh(x) / cosh(x)`."""
    return unary(ops.tanh, x)


def trunc(x: Array, /) -> Array:
    """Round towards zero. Integers keep their dtype."""
    return unary(ops.trunc, x)
