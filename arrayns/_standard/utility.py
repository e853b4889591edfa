"""Truth over axes, and differences."""

from typing import Any

from .._array import Array
from .._array.apply import reduce
from .._array.arguments import as_axes, as_axis, as_int
from .._array.convert import as_array
from .._array.dtypes import BOOL
from .._array.errors import public
from .._engine.types import Shape
from .._kernels import reductions
from .manipulation import broadcast_to, concat


@public
def all(x: Array, /, *, axis: int | Shape | None = None, keepdims: bool = False) -> Array:
    """Return whether every element is nonzero, which holds for no elements."""
    x = as_array(x)
    return reduce(reductions.all_true, x, as_axes(axis, x.ndim), keepdims, BOOL)


@public
def any(x: Array, /, *, axis: int | Shape | None = None, keepdims: bool = False) -> Array:
    """Return whether some element is nonzero."""
    x = as_array(x)
    return reduce(reductions.any_true, x, as_axes(axis, x.ndim), keepdims, BOOL)


@public
def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Subtract each element from the next along `axis`, `n` times, after extending both ends."""
    x = as_array(x)
    axis = as_axis(axis, x.ndim)
    if as_int(n, "n") < 0:
        raise ValueError(f"n must not be negative, but is {n}")

    def as_end(end: Any) -> Array:
        end = as_array(end, x.device)
        return end if end.ndim else broadcast_to(end, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))

    parts = [as_end(part) for part in (prepend, x, append) if part is not None]
    x = concat(parts, axis=axis) if len(parts) > 1 else x.copy()
    for _ in range(min(n, x.shape[axis])):
        later, earlier = (x[(slice(None),) * axis + (s,)] for s in (slice(1, None), slice(-1)))
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x
