"""Sorting. It is always stable, and NaN sorts as the greatest value."""

from .._array import Array, bounded
from .._array.apply import apply
from .._array.arguments import as_axis
from .._array.convert import as_array
from .._array.errors import public
from .._array.storage import lazy_copy
from .._engine.ops import Op
from .._kernels import sorting
from .._kernels.ordering import extreme, sorts_last
from .manipulation import moveaxis


def _sorted(op: Op, x: Array, axis: int, descending: bool) -> Array:
    axis = as_axis(axis, x.ndim)
    if axis < x.ndim - 1:
        return lazy_copy(moveaxis(_sorted(op, moveaxis(x, axis, -1), -1, descending), -1, axis))
    extent = bounded.extent_of(x)
    if extent:
        bounded.fit_now(extent)  # sorting costs far more than waiting for the count
    fill = extreme(x.dtype, greatest=False) if descending else sorts_last(x.dtype)
    result = apply(op, bounded.at_capacity(x, fill), descending=bool(descending))
    if op is sorting.argsort and (axis or not extent):
        bounded.declare_range(result, 0, result.shape[-1] - 1)
    return bounded.with_extent(result, extent)


@public
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort `x` along `axis`. Equal elements keep their order."""
    return _sorted(sorting.argsort, as_array(x), axis, descending)


@public
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return `x` sorted along `axis`. Equal elements keep their order."""
    return _sorted(sorting.sort, as_array(x), axis, descending)
