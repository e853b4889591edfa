"""The products that the main namespace has."""

import math
from collections.abc import Sequence

from .._array import Array
from .._array.apply import apply, cast
from .._array.arguments import as_axes, as_axis, as_int
from .._array.convert import as_array, as_arrays, common_dtype
from .._array.errors import public
from .._array.storage import layout_of
from .._array.views import with_axes, with_shape
from .._kernels import linalg
from .._kernels.elementwise import broadcast_shapes
from .elementwise import conj
from .manipulation import moveaxis
from .statistics import sum


def promoted(x1: Array, x2: Array) -> list[Array]:
    operands = as_arrays(x1, x2)
    dtype = common_dtype(operands)
    return [cast(x, dtype) for x in operands]


def _is_transposed(x: Array) -> bool:
    return x.ndim > 1 and not layout_of(x).is_contiguous and layout_of(x.mT).is_contiguous


@public
def matmul(x1: Array, x2: Array, /) -> Array:
    """Return `x1 @ x2` for vectors, matrices or stacks of matrices, in full precision."""
    a, b = promoted(x1, x2)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"shapes {a.shape} and {b.shape} have no common inner dimension")
    if a.ndim == b.ndim == 1 and a.dtype.itemsize > 2:
        return sum(a * b, dtype=a.dtype)  # which fuses with what makes the vectors
    broadcast_shapes(a.shape[:-2], b.shape[:-2])
    transposed = (_is_transposed(a), _is_transposed(b))  # XLA would copy such a view first
    a, b = (x.mT if swap else x for x, swap in zip((a, b), transposed))
    return apply(linalg.matmul, a, b, transposed=transposed)


@public
def matrix_transpose(x: Array, /) -> Array:
    """Return a view with the last two axes swapped."""
    return as_array(x).mT


@public
def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sum products over pairs of axes: those listed, or the last of `x1` with the first of `x2`."""
    a, b = promoted(x1, x2)
    if not isinstance(axes, Sequence):
        if as_int(axes, "axes") < 0:
            raise ValueError(f"axes must not be negative, but is {axes}")
        axes = (range(-axes, 0), range(axes))
    if len(axes) != 2:
        raise ValueError(f"axes must be an integer or a pair, not {axes!r}")
    pairs = (as_axes(axes[0], a.ndim), as_axes(axes[1], b.ndim))
    if [a.shape[axis] for axis in pairs[0]] != [b.shape[axis] for axis in pairs[1]]:
        raise ValueError(f"shapes {a.shape} and {b.shape} differ along axes {pairs}")
    free = [[axis for axis in range(x.ndim) if axis not in own] for x, own in zip((a, b), pairs)]
    rows, columns = ([x.shape[axis] for axis in own] for x, own in zip((a, b), free))
    inner = math.prod(a.shape[axis] for axis in pairs[0])
    a = with_shape(with_axes(a, [*free[0], *pairs[0]]), (math.prod(rows),) * bool(rows) + (inner,))
    b = with_axes(b, [*pairs[1], *free[1]])
    b = with_shape(b, (inner,) + (math.prod(columns),) * bool(columns))
    return with_shape(matmul(a, b), (*rows, *columns))


def vectors_last(x1: Array, x2: Array, axis: int) -> list[Array]:
    a, b = (moveaxis(x, as_axis(axis, x.ndim), -1) for x in promoted(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have different lengths, {a.shape[-1]} and {b.shape[-1]}")
    return [a, b]


@public
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the inner products of the vectors along `axis`, conjugating those of `x1`."""
    a, b = vectors_last(x1, x2, axis)
    return sum((conj(a) if a.dtype.kind == "c" else a) * b, axis=-1, dtype=a.dtype)
