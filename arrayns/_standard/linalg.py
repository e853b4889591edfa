"""The linear algebra extension. Every function takes stacks of matrices."""

import math
from typing import Any, Literal, NamedTuple

from numpy.linalg import LinAlgError

from .._array import Array
from .._array.apply import apply, cast, require
from .._array.arguments import as_axes, as_choice, as_int
from .._array.convert import as_array
from .._array.dtypes import inexact
from .._array.errors import public
from .._array.layout import Layout
from .._array.storage import layout_of, view_of
from .._engine.ops import Op
from .._engine.types import Shape
from .._kernels import linalg as kernels
from . import elementwise as ew
from . import statistics
from .creation import eye
from .data_types import finfo
from .linear_algebra import promoted, vectors_last
from .manipulation import broadcast_shapes, broadcast_to, stack
from .searching import count_nonzero, where


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _floating(x: Array) -> Array:
    x = as_array(x)
    return cast(x, inexact(x.dtype, x.device))


def _matrices(x: Array, *, square: bool = False) -> Array:
    x = as_array(x)
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        raise LinAlgError(f"expected {'square ' * square}matrices, but the shape is {x.shape}")
    return x


def _factorable(x: Array, *, square: bool = False) -> Array:
    x = _floating(_matrices(x, square=square))
    if x.dtype.itemsize == 2:
        raise TypeError(f"{x.dtype} is too narrow to factorise. Convert it to float32.")
    return x


def _checked(op: Op, failure: str, *operands: Array, **params: Any) -> list[Array]:
    *results, failed = apply(op, *operands, **params)
    require(failed, LinAlgError(failure))
    return results


@public
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the triangular `L` with `L @ Lᴴ = x`, or `Lᴴ` if `upper`."""
    failure = "the matrix is not positive definite"
    return _checked(kernels.cholesky, failure, _factorable(x, square=True), upper=bool(upper))[0]


@public
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the cross products of the 3-vectors along `axis`."""
    a, b = vectors_last(x1, x2, axis)
    if a.shape[-1] != 3:
        raise ValueError(f"the vectors must have 3 elements, not {a.shape[-1]}")
    pairs = ((1, 2), (2, 0), (0, 1))
    return stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs], axis=axis)


@public
def det(x: Array, /) -> Array:
    """Return the determinant."""
    return apply(kernels.det, _factorable(x, square=True))


@public
def slogdet(x: Array, /) -> SlogdetResult:
    """Return the determinant as its sign and the logarithm of its magnitude."""
    return SlogdetResult(*apply(kernels.slogdet, _factorable(x, square=True)))


@public
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a read-only view of the diagonal that is `offset` above the main one."""
    x, offset = _matrices(x), as_int(offset, "offset")
    start, (*batch, rows, columns), (*strides, down, across) = layout_of(x)
    length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    start += (offset * across if offset > 0 else -offset * down) if length else 0
    return view_of(x, Layout(start, (*batch, length), (*strides, down + across)), writable=False)


@public
def trace(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """Return the sum of the diagonal that is `offset` above the main one."""
    return statistics.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


_NOT_FINITE = "the matrix must not hold infinities or NaNs"


def _eig(x: Array, *, vectors: bool) -> list[Array]:
    x = _factorable(x, square=True)
    if x.device.platform == "tpu":
        raise ValueError("JAX cannot do this on a TPU. Use x.to_device('cpu'), or eigh.")
    return _checked(kernels.eig, _NOT_FINITE, x, vectors=vectors)


@public
def eig(x: Array, /) -> EigResult:
    """Return the eigenvalues and, as columns, the right eigenvectors. Both are complex."""
    return EigResult(*_eig(x, vectors=True))


@public
def eigvals(x: Array, /) -> Array:
    """Return the eigenvalues, as complex numbers in no particular order."""
    return _eig(x, vectors=False)[0]


@public
def eigh(x: Array, /) -> EigResult:
    """Return the rising eigenvalues and the eigenvectors of a Hermitian matrix's lower triangle."""
    return EigResult(*apply(kernels.eigh, _factorable(x, square=True)))


@public
def eigvalsh(x: Array, /) -> Array:
    """Return the eigenvalues that `eigh` gives."""
    return eigh(x).eigenvalues


@public
def solve(x1: Array, x2: Array, /) -> Array:
    """Return `y` with `x1 @ y = x2`, where `x2` is one vector or a stack of matrices."""
    a, b = promoted(_factorable(x1, square=True), _floating(x2))
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0].copy()
    if b.ndim == 0 or b.shape[-2] != a.shape[-1]:
        raise ValueError(f"shapes {a.shape} and {b.shape} do not form a system of equations")
    b = broadcast_to(b, broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:])
    return _checked(kernels.solve, "Singular matrix", a, b)[0]


@public
def inv(x: Array, /) -> Array:
    """Return the inverse. Raises `LinAlgError` if there is none."""
    x = _factorable(x, square=True)
    return solve(x, eye(x.shape[-1], dtype=x.dtype, device=x.device))


@public
def matrix_power(x: Array, n: int, /) -> Array:
    """Return `x` multiplied by itself `n` times, or its inverse `-n` times."""
    x, n = _matrices(x, square=True), as_int(n, "n")
    if n == 0:
        return broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape).copy()
    result = x = inv(x) if n < 0 else x.copy()
    for bit in bin(abs(n))[3:]:
        result = result @ result @ x if bit == "1" else result @ result
    return result


@public
def outer(x1: Array, x2: Array, /) -> Array:
    """Return the matrix of all products of an element of `x1` and one of `x2`."""
    a, b = promoted(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"expected two vectors, but the shapes are {a.shape} and {b.shape}")
    return a[:, None] * b


@public
def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return orthonormal `Q` and upper triangular `R` with `Q @ R = x`."""
    complete = as_choice(mode, "mode", "reduced", "complete") == "complete"
    return QRResult(*apply(kernels.qr, _factorable(x), complete=complete))


@public
def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Return `U`, falling `S` and `Vh` with `U @ diag(S) @ Vh = x`."""
    x = _factorable(x)
    return SVDResult(*_checked(kernels.svd, _NOT_FINITE, x, full=bool(full_matrices), vectors=True))


@public
def svdvals(x: Array, /) -> Array:
    """Return the singular values, largest first."""
    return _checked(kernels.svd, _NOT_FINITE, _factorable(x), full=False, vectors=False)[0]


def _significant(values: Array, shape: Shape, rtol: float | Array | None) -> Array:
    """Return which singular values are above `rtol` times the largest."""
    if rtol is None:
        rtol = max(shape[-2:]) * finfo(values.dtype).eps
    elif not isinstance(rtol, int | float):
        rtol = as_array(rtol, values.device)[..., None]
    return values > values[..., :1] * rtol


@public
def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Count the singular values above `rtol` times the largest; by default `max(M, N) * eps`."""
    return count_nonzero(_significant(svdvals(x), _matrices(x).shape, rtol), axis=-1)


@public
def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return the pseudo-inverse, ignoring the singular values that `matrix_rank` does."""
    u, s, vh = svd(x, full_matrices=False)
    keep = _significant(s, _matrices(x).shape, rtol)
    inverse = where(keep, 1 / where(keep, s, 1), 0)
    return ew.conj(vh).mT @ (inverse[..., None] * ew.conj(u).mT)


def _greatest(x: Array, axis: Any, keepdims: bool) -> Array:
    """Return the maximum of non-negative numbers, which is 0 for none."""
    has_elements = all(x.shape[a] for a in as_axes(axis, x.ndim))
    return (statistics.max if has_elements else statistics.sum)(x, axis=axis, keepdims=keepdims)


@public
def vector_norm(
    x: Array, /, *, axis: int | Shape | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """Return `sum(abs(x) ** ord) ** (1 / ord)`, or its limit for infinite `ord`.

    An `ord` of 0 counts the nonzero elements.
    """
    if isinstance(ord, str) or ord is None:
        raise ValueError(f"ord must be a number, not {ord!r}")
    size, ord = ew.abs(_floating(x)), float(ord)
    if ord == math.inf:
        return _greatest(size, axis, keepdims)
    if ord == -math.inf:
        return statistics.min(size, axis=axis, keepdims=keepdims)
    if ord == 0:
        return cast(count_nonzero(size, axis=axis, keepdims=keepdims), size.dtype)
    return statistics.sum(size**ord, axis=axis, keepdims=keepdims) ** (1 / ord)


@public
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """Return a norm of each matrix.

    `ord` is "fro", "nuc", or the greatest (least, if negative) column sum for 1, singular value
    for 2, or row sum for infinity.
    """
    x = _floating(_matrices(x))
    if ord == "fro":
        norm = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norm = statistics.sum(svdvals(x), axis=-1)
    elif isinstance(ord, str) or ord is None or abs(ord) not in (1, 2, math.inf):
        raise ValueError(f"ord must be 'fro', 'nuc', ±1, ±2 or ±inf, not {ord!r}")
    else:
        axis = -2 if abs(ord) == 1 else -1
        sizes = svdvals(x) if abs(ord) == 2 else statistics.sum(ew.abs(x), axis=axis)
        norm = _greatest(sizes, -1, False) if ord > 0 else statistics.min(sizes, axis=-1)
    return norm[..., None, None] if keepdims else norm
