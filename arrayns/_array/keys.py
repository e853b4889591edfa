"""Taking an index key apart into a view and the arrays that index it."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import jax
import numpy as np

from .._engine.types import Shape
from . import convert, masks
from .array import Array
from .dtypes import BOOL, INT64
from .layout import Layout
from .storage import layout_of, view_of


class Target(NamedTuple):
    """A key, split into the view that its basic part makes and the arrays that index that."""

    view: Array
    arrays: list[Array]  # integers of any shape, or one mask
    axes: Shape  # of the view, which the arrays index
    at: int  # where the index dimensions go in the result
    is_element: bool = False


def out_of_bounds(index: object, axis: int, length: object) -> IndexError:
    return IndexError(f"{index} is out of bounds for axis {axis} with size {length}")


def position(index: int, axis: int, length: int) -> int:
    if not -length <= index < length:
        raise out_of_bounds(f"index {index}", axis, length)
    return index % length


def as_index(item: Any, x: Array) -> Array:
    """Return an array or a sequence as an array of integers or booleans beside `x`."""
    is_empty_list = isinstance(item, list | tuple | range) and not len(item)
    index = convert.to_array(item, INT64 if is_empty_list else None, None, None, x.device)
    if index.dtype.kind not in "biu":
        raise IndexError(f"an index array must be of integers or booleans, not {index.dtype}")
    return index


def _as_item(item: Any, x: Array) -> Any:
    if isinstance(item, (Array, np.ndarray, jax.Array, list, tuple, range, bool, np.bool_)):
        return as_index(item, x)
    if hasattr(item, "__index__"):
        return operator.index(item)
    raise IndexError(
        "only integers, slices, ..., None, and integer or boolean arrays are valid indices, "
        f"not {type(item).__name__}"
    )


def is_mask(item: Any) -> bool:
    return type(item) is Array and item.dtype == BOOL


def _selects_all(item: Any) -> bool:
    return item is Ellipsis or (
        type(item) is slice and item.start is None and item.stop is None and item.step is None
    )


def split_key(x: Array, key: Any) -> Target:
    items, ndim, used, ellipses = [], x.ndim, 0, 0
    for item in key if isinstance(key, tuple) else (key,):
        if type(item) is slice or type(item) is int:
            used += 1
        elif item is Ellipsis:
            ellipses += 1
        elif item is not None:
            item = _as_item(item, x)
            used += item.ndim if is_mask(item) else 1
        items.append(item)
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > ndim:
        raise IndexError(f"too many indices: the array has {ndim} dimensions, but {used} were used")
    if items and type(items[0]) is Array and used and all(map(_selects_all, items[1:])):
        if items[0].ndim or not is_mask(items[0]):  # so that a bounded `x` stays bounded
            return Target(
                x, items[:1], tuple(range(items[0].ndim)) if is_mask(items[0]) else (0,), 0
            )

    offset, lengths, pitches = layout_of(x)
    shape: list[int] = []
    strides: list[int] = []
    arrays: list[tuple[Array, range]] = []
    advanced: list[int] = []  # places in the key; beside an array, an integer is advanced too
    axis = at = 0
    for place, item in enumerate(items):
        if type(item) in (int, Array):
            at = at if advanced else len(shape)
            advanced.append(place)
        if type(item) is int:
            offset += position(item, axis, lengths[axis]) * pitches[axis]
            axis += 1
        elif type(item) is slice:
            chosen = range(*item.indices(lengths[axis]))
            offset += chosen.start * pitches[axis] if chosen else 0
            shape.append(len(chosen))
            strides.append(pitches[axis] * chosen.step if len(chosen) > 1 else pitches[axis])
            axis += 1
        elif item is None or (is_mask(item) and not item.ndim):
            if item is not None:
                arrays.append((masks.as_vector(item), range(len(shape), len(shape) + 1)))
            shape.append(1)
            strides.append(0)
        else:
            count = ndim - used if item is Ellipsis else item.ndim if is_mask(item) else 1
            if item is not Ellipsis:
                arrays.append((item, range(len(shape), len(shape) + count)))
            shape += lengths[axis : axis + count]
            strides += pitches[axis : axis + count]
            axis += count
    view = view_of(x, Layout(offset, (*shape, *lengths[axis:]), (*strides, *pitches[axis:])))
    if not arrays:
        return Target(view, [], (), 0, len(advanced) == len(items) == ndim)

    indices = [index for index, _ in arrays]
    if len(arrays) > 1:
        indices = []
        for index, span in arrays:
            if is_mask(index):
                masks.require_fit(view, index, span[0])
            indices += masks.nonzero(index) if is_mask(index) else [index]
    together = advanced[-1] - advanced[0] + 1 == len(advanced)
    return Target(view, indices, tuple(a for _, span in arrays for a in span), at * together)


def element_offset(shape: Shape, key: Any) -> int | None:
    """Return the row-major position that `key` names, if it is an integer for each axis."""
    if type(key) is int:
        return position(key, 0, shape[0]) if len(shape) == 1 else None
    if type(key) is not tuple or len(key) != len(shape):
        return None
    offset = 0
    for axis, index in enumerate(key):
        if type(index) is not int:
            return None
        offset = offset * shape[axis] + position(index, axis, shape[axis])
    return offset
