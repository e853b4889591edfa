"""The table of elementwise ops."""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey, DispatchKeySet

from .._engine.ops import Kernel, Kind, Op
from .._engine.types import DType, Shape, Type
from . import arithmetic, ordering, real_math
from . import complex_math as cx
from .ordering import const, is_complex


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape that all of `shapes` broadcast to."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return tuple(result)


def _rule(*types: Type, dtypes: tuple[DType, ...]) -> tuple[Shape, DType]:
    return broadcast_shapes(*(t.shape for t in types)), dtypes[-1]


def per_row(valid: Array, ndim: int) -> Array:
    """Return a mask of rows in a shape that broadcasts against `ndim` dimensions."""
    return valid.reshape(valid.shape + (1,) * (ndim - valid.ndim))


class Elementwise(Op):
    """An op whose kernels get operands of one shape, already in the dtypes it computes in.

    Those are the ones NumPy's `ufunc` would use. The parameter `dtypes` lists them, and then the
    result's.
    """

    def __init__(
        self, name: str, ufunc: Any, kernel: Kernel, kind: Kind = Kind.CHEAP, compares: bool = False
    ) -> None:
        super().__init__(name, kernel, kind, _rule)
        self.ufunc = ufunc
        self.compares = compares
        self.kernels[DispatchKey.AnyBounded] = self._bounded

    def lower(self, keys: DispatchKeySet, values: Any, params: dict[str, Any]) -> Any:
        if not params:  # from inside another kernel
            return super().lower(keys, values, params)
        *dtypes, result = params["dtypes"]
        valid, values = values[: -len(dtypes)], values[-len(dtypes) :]
        shape = broadcast_shapes(*(x.shape for x in values))
        operands = [per_row(mask, len(shape)) for mask in valid]
        operands += [ordering.convert(x, dtype) for x, dtype in zip(values, dtypes)]
        operands = [x if x.shape == shape else jnp.broadcast_to(x, shape) for x in operands]
        return ordering.convert(super().lower(keys, operands, {}), result)

    def _bounded(self, valid: Array, *operands: Array) -> Any:
        # Masking only the result would let a NaN in the padding into the gradient.
        return self(*(jnp.where(valid, x, const(1, x)) for x in operands))


def _by_kind(real: Kernel, complex_: Kernel) -> Kernel:
    return lambda *xs: (complex_ if is_complex(xs[0]) else real)(*xs)


def in_single(kernel: Kernel) -> Kernel:
    """Compute 16-bit floats in 32 bits and round once, as NumPy does."""

    def widened(*xs: Array) -> Array:
        if ordering.is_float(xs[0]) and xs[0].dtype.itemsize == 2:
            xs = tuple(x.astype(np.float32) for x in xs)
        return kernel(*xs)

    return widened


def _math(name: str, real: Kernel, complex_: Kernel | None = None, like: Any = None) -> Elementwise:
    kernel = in_single(_by_kind(real, complex_) if complex_ else real)
    return Elementwise(name, like or getattr(np, name), kernel, Kind.COSTLY)


def _cheap(name: str, kernel: Kernel, like: Any = None) -> Elementwise:
    return Elementwise(name, like or getattr(np, name), kernel)


def _comparison(name: str, kernel: Kernel) -> Elementwise:
    return Elementwise(name, getattr(np, name), kernel, compares=True)


def _logical(name: str, kernel: Kernel) -> Elementwise:
    return _cheap(name, lambda *xs: kernel(*map(ordering.truth, xs)))


def _rounding(name: str, kernel: Callable[[Array], Array], like: Any = None) -> Elementwise:
    def parts(z: Array) -> Array:
        return lax.complex(kernel(z.real), kernel(z.imag))

    return _cheap(name, _by_kind(lambda x: kernel(x) if ordering.is_float(x) else x, parts), like)


def _square(x: Array) -> Array:
    return arithmetic.multiply(x, x)


def _reciprocal(x: Array) -> Array:
    return lax.div(jnp.ones_like(x), x)


add = _cheap("add", jnp.add)
subtract = _cheap("subtract", lax.sub)
multiply = _cheap("multiply", arithmetic.multiply)
divide = Elementwise("divide", np.divide, lax.div, Kind.COSTLY)
floor_divide = _math("floor_divide", arithmetic.floor_divide)
remainder = _math("remainder", arithmetic.remainder)
pow = _math("pow", arithmetic.power, cx.power)
negative = _cheap("negative", lax.neg)
positive = _cheap("positive", lambda x: x)
square = _cheap("square", _square)
reciprocal = _cheap("reciprocal", _reciprocal)
abs = _cheap("abs", _by_kind(jnp.abs, cx.absolute))
sign = _cheap("sign", _by_kind(arithmetic.sign, cx.sign))
conj = _cheap("conj", jnp.conj)
maximum = _cheap("maximum", arithmetic.maximum)
minimum = _cheap("minimum", arithmetic.minimum)
copysign = _cheap("copysign", jnp.copysign)
nextafter = _cheap("nextafter", lax.nextafter)

# A run-time exponent is about 16 times slower than these.
powers = {
    2: square,
    3: _cheap("cube", in_single(lambda x: arithmetic.multiply(x * x, x)), np.square),
    4: _cheap("fourth_power", in_single(lambda x: _square(x * x)), np.square),
    1: positive,
    0.5: _math("half_power", arithmetic.half_power, cx.sqrt, np.sqrt),
    -1: reciprocal,
}

ceil = _rounding("ceil", lax.ceil)
floor = _rounding("floor", lax.floor)
trunc = _rounding("trunc", lambda x: lax.select(x < 0, lax.ceil(x), lax.floor(x)))
round = _rounding("round", lambda x: lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN), np.conj)

sqrt = _math("sqrt", lax.sqrt, cx.sqrt)
exp = _math("exp", lax.exp, cx.exp)
expm1 = _math("expm1", real_math.expm1, cx.expm1)
log = _math("log", lax.log, cx.log)
log1p = _math("log1p", real_math.log1p, cx.log1p)
log2 = _math("log2", real_math.log2, functools.partial(cx.log_base, base=2))
log10 = _math("log10", real_math.log10, functools.partial(cx.log_base, base=10))
logaddexp = _math("logaddexp", jnp.logaddexp)
hypot = _math("hypot", jnp.hypot)
sin = _math("sin", lax.sin, cx.sin)
cos = _math("cos", lax.cos, cx.cos)
tan = _math("tan", real_math.tan, cx.tan)
asin = _math("asin", real_math.asin, cx.asin)
acos = _math("acos", real_math.acos, cx.acos)
atan = _math("atan", real_math.atan, cx.atan)
atan2 = _math("atan2", real_math.atan2)
sinh = _math("sinh", real_math.sinh, cx.sinh)
cosh = _math("cosh", real_math.cosh, cx.cosh)
tanh = _math("tanh", lax.tanh, cx.tanh)
asinh = _math("asinh", lax.asinh, cx.asinh)
acosh = _math("acosh", lax.acosh, cx.acosh)
atanh = _math("atanh", real_math.atanh, cx.atanh)

for _op in (divide, reciprocal, sqrt, powers[0.5]):
    _op.register(DispatchKey.DenseGPU)(arithmetic.in_double(_op.portable))

equal = _comparison("equal", ordering.equal)
not_equal = _comparison("not_equal", lambda a, b: ~ordering.equal(a, b))
less = _comparison("less", ordering.less)
less_equal = _comparison("less_equal", ordering.less_equal)
greater = _comparison("greater", lambda a, b: ordering.less(b, a))
greater_equal = _comparison("greater_equal", lambda a, b: ordering.less_equal(b, a))

isfinite = _cheap("isfinite", jnp.isfinite)
isinf = _cheap("isinf", jnp.isinf)
isnan = _cheap("isnan", jnp.isnan)
signbit = _cheap("signbit", jnp.signbit)

logical_and = _logical("logical_and", lax.bitwise_and)
logical_or = _logical("logical_or", lax.bitwise_or)
logical_xor = _logical("logical_xor", lax.bitwise_xor)
logical_not = _logical("logical_not", lax.bitwise_not)
bitwise_and = _cheap("bitwise_and", lax.bitwise_and)
bitwise_or = _cheap("bitwise_or", lax.bitwise_or)
bitwise_xor = _cheap("bitwise_xor", lax.bitwise_xor)
bitwise_invert = _cheap("bitwise_invert", lax.bitwise_not)
bitwise_left_shift = _cheap("bitwise_left_shift", lax.shift_left)
bitwise_right_shift = _cheap("bitwise_right_shift", jnp.right_shift)

# These have no ufunc: their callers give the dtypes.
where = Elementwise("where", None, lax.select)
cast = Elementwise("cast", None, lambda x: x)
