"""Indexing along one axis."""

from .._array import Array
from .._array.apply import apply
from .._array.arguments import as_axis
from .._array.convert import as_arrays
from .._array.errors import public
from .._array.indexing import checked_index, gather
from .._array.keys import as_index
from .._array.views import flat
from .._kernels import movement
from .._kernels.elementwise import broadcast_shapes


@public
def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the slices of `x` at `indices` along `axis`, or elements of the flattened `x`."""
    x, _ = as_arrays(x, indices)
    if axis is None:
        x, axis = flat(x), 0
    return gather(x, [as_index(indices, x)], (as_axis(axis, x.ndim),))


@public
def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Pick from each line of `x` along `axis` by the matching line of `indices`."""
    x, indices = as_arrays(x, indices)
    if axis is None:
        x, axis = flat(x), 0
    axis = as_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices must have {x.ndim} dimensions like x, not {indices.ndim}")
    if x.ndim == 1:
        return gather(x, [indices], (0,))
    broadcast_shapes(*((*a.shape[:axis], 1, *a.shape[axis + 1 :]) for a in (x, indices)))
    return apply(movement.take_along_axis, x, checked_index(indices, x, axis), axis=axis)
