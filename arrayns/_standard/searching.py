"""Finding elements."""

from typing import Literal

from arrayns_devices import narrow

from .._array import Array, bounded, masks
from .._array.apply import along_rows, apply, binary, cast, fits, reduce, select
from .._array.arguments import as_axes, as_axis, as_choice
from .._array.convert import as_array, as_arrays, as_operands, common_dtype, to_array
from .._array.dtypes import BOOL, INT64, promote, type_for_promotion
from .._array.errors import public
from .._array.indexing import gather
from .._array.views import flat, with_shape
from .._engine.types import Shape
from .._kernels import elementwise, reductions, searching
from .._kernels.ordering import sorts_last
from .statistics import require_elements


def _arg_extreme(x: Array, axis: int | None, keepdims: bool, greatest: bool) -> Array:
    x = as_array(x)
    if axis is None:
        found = _arg_extreme(flat(x), 0, False, greatest)
        return with_shape(found, (1,) * x.ndim) if keepdims else found
    axis = as_axis(axis, x.ndim)
    require_elements(x, (axis,))
    params = {"axis": axis, "keepdims": bool(keepdims), "greatest": greatest}
    found = along_rows(reductions.arg_extreme, x, params, keeps_rows=axis > 0, packed=axis == 0)
    if axis or not bounded.extent_of(x):
        bounded.declare_range(found, 0, bounded.outline(x)[axis] - 1)
    return found


@public
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first greatest element. A NaN counts as the greatest."""
    return _arg_extreme(x, axis, keepdims, greatest=True)


@public
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first least element. A NaN counts as the least."""
    return _arg_extreme(x, axis, keepdims, greatest=False)


@public
def count_nonzero(x: Array, /, *, axis: int | Shape | None = None, keepdims: bool = False) -> Array:
    """Return how many elements are nonzero."""
    x = cast(as_array(x), BOOL)
    return reduce(reductions.total, x, as_axes(axis, x.ndim), keepdims, INT64)


@public
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Return the indices of the nonzero elements, one array for each axis, in row-major order."""
    x = as_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array has no indices. Reshape it to one dimension first.")
    return tuple(masks.nonzero(cast(x, BOOL)))


@public
def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Return where each of `x2` belongs in the sorted vector `x1`, before or after its equals.

    `sorter` holds the indices that sort `x1`, if it is not sorted itself.
    """
    right = as_choice(side, "side", "left", "right") == "right"
    ordered, wanted = comparable(x1, x2)
    if ordered.ndim != 1:
        raise ValueError(f"x1 must have one dimension, not {ordered.ndim}")
    if sorter is not None:
        sorter = as_array(sorter, ordered.device)
        if sorter.shape != ordered.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, but x1 has {ordered.shape}")
        ordered = gather(ordered, [sorter], (0,))
    haystack = bounded.at_capacity(ordered, sorts_last(ordered.dtype))
    found = apply(searching.searchsorted, haystack, bounded.at_capacity(wanted, 0), right=right)
    if bounded.extent_of(ordered):
        found = binary(elementwise.minimum, found, bounded.count_of(ordered))
    else:
        bounded.declare_range(found, 0, ordered.size)
    return bounded.with_extent(found, bounded.extent_of(wanted))


def comparable(x1: object, x2: object) -> list[Array]:
    """Return two operands as arrays of one dtype, which holds a Python integer among them too."""
    operands = as_operands([x1, x2])
    dtype = common_dtype(operands)
    if dtype.kind in "iu" and any(type(x) is int and not fits(x, dtype) for x in operands):
        dtype = common_dtype(as_arrays(*operands))
    device = next(x.device for x in operands if type(x) is Array)
    return [to_array(x, dtype, None, None, device) for x in operands]


@public
def where(condition: Array, x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1` where `condition` is true, and `x2` elsewhere."""
    condition, x1, x2 = as_operands([condition, x1, x2])
    if type(condition) is not Array:
        condition = as_arrays(condition, x1, x2)[0]
    dtype = promote(*map(type_for_promotion, (x1, x2)))
    return select(condition, x1, x2, narrow(dtype, condition.device))
