"""Special functions of real arguments, with SciPy's names and meanings."""

from ._array import Array
from ._array.apply import combine
from ._array.convert import as_operands, common_dtype
from ._array.dtypes import inexact
from ._array.errors import public
from ._kernels.special import OPS as OPS

__all__ = [
    "entr",
    "erf",
    "erfc",
    "expit",
    "gamma",
    "gammaln",
    "gammasgn",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log_ndtr",
    "logit",
    "ndtr",
    "ndtri",
    "rel_entr",
    "xlog1py",
    "xlogy",
]


def _evaluate(name: str, *arguments: Array | float) -> Array:
    operands = as_operands(arguments)
    device = next(x.device for x in operands if type(x) is Array)
    dtype = inexact(common_dtype(operands), device)
    if dtype.kind == "c":
        raise TypeError(f"not defined for {dtype}")
    return combine(OPS[name], operands, (dtype,) * (len(operands) + 1))


@public
def entr(x: Array | float, /) -> Array:
    """Return `-x * log(x)`, which is 0 at 0 and -inf below."""
    return _evaluate("entr", x)


@public
def erf(x: Array | float, /) -> Array:
    """Return the error function."""
    return _evaluate("erf", x)


@public
def erfc(x: Array | float, /) -> Array:
    """Return `1 - erf(x)`, accurately in the tail."""
    return _evaluate("erfc", x)


@public
def expit(x: Array | float, /) -> Array:
    """Return the logistic function, `1 / (1 + exp(-x))`."""
    return _evaluate("expit", x)


@public
def gamma(x: Array | float, /) -> Array:
    """Return the gamma function."""
    return _evaluate("gamma", x)


@public
def gammaln(x: Array | float, /) -> Array:
    """Return `log(abs(gamma(x)))`."""
    return _evaluate("gammaln", x)


@public
def gammasgn(x: Array | float, /) -> Array:
    """Return the sign of `gamma(x)`."""
    return _evaluate("gammasgn", x)


@public
def i0(x: Array | float, /) -> Array:
    """Return the modified Bessel function of the first kind and order 0."""
    return _evaluate("i0", x)


@public
def i0e(x: Array | float, /) -> Array:
    """Return `exp(-abs(x)) * i0(x)`."""
    return _evaluate("i0e", x)


@public
def i1(x: Array | float, /) -> Array:
    """Return the modified Bessel function of the first kind and order 1."""
    return _evaluate("i1", x)


@public
def i1e(x: Array | float, /) -> Array:
    """Return `exp(-abs(x)) * i1(x)`."""
    return _evaluate("i1e", x)


@public
def log_ndtr(x: Array | float, /) -> Array:
    """Return `log(ndtr(x))`, accurately in both tails."""
    return _evaluate("log_ndtr", x)


@public
def logit(x: Array | float, /) -> Array:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""
    return _evaluate("logit", x)


@public
def ndtr(x: Array | float, /) -> Array:
    """Return the standard normal distribution function."""
    return _evaluate("ndtr", x)


@public
def ndtri(x: Array | float, /) -> Array:
    """Return the inverse of `ndtr`."""
    return _evaluate("ndtri", x)


@public
def rel_entr(x: Array | float, y: Array | float, /) -> Array:
    """Return `x * log(x / y)`, which is 0 where `x` is 0."""
    return _evaluate("rel_entr", x, y)


@public
def xlog1py(x: Array | float, y: Array | float, /) -> Array:
    """Return `x * log1p(y)`, which is 0 where `x` is 0."""
    return _evaluate("xlog1py", x, y)


@public
def xlogy(x: Array | float, y: Array | float, /) -> Array:
    """Return `x * log(y)`, which is 0 where `x` is 0."""
    return _evaluate("xlogy", x, y)
