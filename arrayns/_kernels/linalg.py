"""Products and factorisations. Those that can fail also return whether they did."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kind, define
from .._engine.types import Shape
from .reductions import total


@define(Kind.OPAQUE)
def matmul(a: Array, b: Array, *, transposed: tuple[bool, bool]) -> Array:
    """Multiply `a` and `b`, of which those marked are given with their last two axes swapped."""
    left = "k" if a.ndim == 1 else "...ki" if transposed[0] else "...ik"
    right = "k" if b.ndim == 1 else "...jk" if transposed[1] else "...kj"
    result = "..." + "i" * (a.ndim > 1) + "j" * (b.ndim > 1)
    if a.ndim > 2 or b.ndim > 2:
        return jnp.einsum(f"{left},{right}->{result}", a, b, preferred_element_type=a.dtype)
    return lax.dot_general(
        a, b, (((left.lstrip(".").index("k"),), (right.lstrip(".").index("k"),)), ((), ()))
    )


matmul.register(DispatchKey.Traced)(matmul.portable)


@matmul.register(DispatchKey.DenseCPU)
def _matmul_on_cpu(a: Array, b: Array, *, transposed: tuple[bool, bool]) -> Array:
    if a.ndim == b.ndim == 2 and b.shape[not transposed[1]] == 1:
        return matmul(a, b.reshape(-1), transposed=(transposed[0], False))[:, None]
    plain = a.dtype.itemsize >= 4 and a.dtype.kind != "c"
    if plain and a.ndim == b.ndim == 2 and transposed == (True, False):
        # The library divides work by the result's tiles, of which `X.T @ X` has too few.
        least, most = max(256, 8 * a.shape[1], 8 * b.shape[1]), min(len(a) // 4, 8192)
        if rows := next((n for n in range(most, least, -1) if len(a) % n == 0), None):
            stacks = (x.reshape(len(x) // rows, rows, x.shape[1]) for x in (a, b))
            parts = matmul.portable(*stacks, transposed=transposed)
            return total(parts, axes=(0,), keepdims=False, dtype=a.dtype)
    if not plain or a.ndim + b.ndim != 3:
        return matmul.portable(a, b, transposed=transposed)
    # XLA fuses a product with a vector into its neighbours and then runs it one element at a
    # time. As a sum it stays vectorised.
    matrix, vector = (a, b) if b.ndim == 1 else (b, a)
    vector = lax.optimization_barrier(vector)
    down = transposed[0] if matrix is a else not transposed[1]
    products = matrix * (vector[:, None] if down else vector)
    return total(products, axes=(0 if down else 1,), keepdims=False, dtype=a.dtype)


@define(Kind.OPAQUE)
def einsum(*operands: Array, subscripts: str) -> Array:
    return jnp.einsum(subscripts, *operands).astype(operands[0].dtype)


def _adjoint(x: Array) -> Array:
    return jnp.conj(x.mT)


def _finite(x: Array) -> tuple[Array, Array]:
    """Return `x` without the infinities and NaNs that LAPACK can loop on, and if it had any."""
    finite = jnp.isfinite(x)
    return jnp.where(finite, x, 0), ~finite.all()


@define(Kind.OPAQUE)
def cholesky(x: Array, *, upper: bool) -> tuple[Array, Array]:
    lower = lax.linalg.cholesky(_adjoint(x) if upper else x, symmetrize_input=False)
    failed = jnp.isnan(lower).any((-2, -1)) & ~jnp.isnan(x).any((-2, -1))
    return _adjoint(lower) if upper else lower, failed.any()


@define(Kind.OPAQUE)
def solve(a: Array, b: Array) -> tuple[Array, Array]:
    """Solve for stacks of matrices `a` and `b` with the same batch shape."""
    if not b.size:
        return b, jnp.zeros((), bool)
    lu, pivots = jsp.linalg.lu_factor(a)
    singular = (jnp.diagonal(lu, axis1=-2, axis2=-1) == 0).any()
    return jnp.vectorize(_lu_solve, signature="(n,n),(n),(n,k)->(n,k)")(lu, pivots, b), singular


def _lu_solve(lu: Array, pivots: Array, b: Array) -> Array:
    return jsp.linalg.lu_solve((lu, pivots), b)


@define(Kind.OPAQUE)
def det(x: Array) -> Array:
    return jnp.linalg.det(x)


@define(Kind.OPAQUE)
def slogdet(x: Array) -> tuple[Array, Array]:
    return tuple(jnp.linalg.slogdet(x))


@define(Kind.OPAQUE)
def eigh(x: Array) -> tuple[Array, Array]:
    vectors, values = lax.linalg.eigh(x, symmetrize_input=False)
    return values, vectors


@define(Kind.OPAQUE)
def eig(x: Array, *, vectors: bool) -> list[Array]:
    x, failed = _finite(x)
    found = lax.linalg.eig(x, compute_left_eigenvectors=False, compute_right_eigenvectors=vectors)
    return [*found, failed]


@define(Kind.OPAQUE)
def qr(x: Array, *, complete: bool) -> tuple[Array, Array]:
    return tuple(lax.linalg.qr(x, full_matrices=complete))  # type: ignore[return-value]


@define(Kind.OPAQUE)
def svd(x: Array, *, full: bool, vectors: bool) -> list[Any]:
    x, failed = _finite(x)
    if vectors:
        return [*lax.linalg.svd(x, full_matrices=full), failed]
    return [lax.linalg.svd(x, full_matrices=False, compute_uv=False), failed]


def _shortened(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Return a short matrix with the same R, and what turns its left factor into that of `x`.

    Each block of a tall matrix is factorised within the cache. The first rows stay as they are,
    since they decide the signs that LAPACK gives.
    """
    width = x.shape[-1]
    rows = max(1024, 8 * width)
    if x.ndim > 2 or not width or len(x) < 16 * rows:
        return x, lambda left: left
    kept = width + (len(x) - width) % rows
    q, r = lax.linalg.qr(x[kept:].reshape(-1, rows, width), full_matrices=False)

    def lengthened(left: Array) -> Array:
        return jnp.concatenate([left[:kept], (q @ left[kept:].reshape(r.shape)).reshape(-1, width)])

    return jnp.concatenate([x[:kept], r.reshape(-1, width)]), lengthened


@qr.register(DispatchKey.DenseCPU)
def _qr_by_blocks(x: Array, *, complete: bool) -> tuple[Array, Array]:
    if complete:
        return qr.portable(x, complete=True)
    short, lengthened = _shortened(x)
    q, r = qr.portable(short, complete=False)
    return lengthened(q), r


@svd.register(DispatchKey.DenseCPU)
def _svd_by_blocks(x: Array, *, full: bool, vectors: bool) -> list[Any]:
    if full and vectors:
        return svd.portable(x, full=True, vectors=True)
    short, lengthened = _shortened(x)  # which has a NaN if `x` is not finite
    first, *rest = svd.portable(short, full=False, vectors=vectors)
    return [lengthened(first) if vectors else first, *rest]


for _op in (qr, svd):  # a block may lack the rank that a derivative needs
    _op.register(DispatchKey.Traced)(_op.portable)


@define(Kind.OPAQUE)
def fft(x: Array, *, name: str, lengths: Shape, axes: Shape, norm: str) -> Array:
    """Apply one of `jax.numpy.fft`'s n-dimensional transforms along at most three axes."""
    result = getattr(jnp.fft, name)(x, lengths, axes, norm)
    precision = np.finfo(x.dtype).dtype
    return result.astype(precision if name == "irfftn" else np.result_type(precision, 1j))
