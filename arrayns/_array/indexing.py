"""NumPy's indexing: basic keys make views, and arrays gather, scatter or select."""

from __future__ import annotations

from typing import Any

from .._engine.bind import bind, bind_bounded, element, host, number
from .._engine.graph import Node
from .._engine.state import lock
from .._engine.types import Shape
from .._kernels import elementwise as ew
from .._kernels import movement
from . import apply, bounded, convert, masks
from .array import Array
from .dtypes import INT64
from .keys import element_offset, is_mask, out_of_bounds, position, split_key
from .layout import Layout
from .storage import (
    assign,
    at_hand,
    is_on_host,
    layout_of,
    lazy_copy,
    owner_of,
    require_writable,
    reshaped,
    shareable,
    stored,
    value,
    view_of,
    wrap,
    write_window,
)

_COMBINERS = {"add": ew.add, "multiply": ew.multiply, "min": ew.minimum, "max": ew.maximum}


def _move_axes(x: Array, count: int, source: int, destination: int) -> Array:
    """Return a view of `x` with `count` neighbouring axes moved."""
    if source == destination or not count:
        return x
    moving = list(range(source, source + count))
    order = [axis for axis in range(x.ndim) if axis not in moving]
    order[destination:destination] = moving
    return view_of(x, layout_of(x).take_axes(order))


def checked_index(index: Array, x: Array, axis: int) -> Array:
    """Return `index` as int64, once it is known to be within `axis` of `x`."""
    if index.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {index.dtype}")
    extent = bounded.extent_of(x) if axis == 0 else None
    if extent is not None and extent.known is None:
        count = bounded.count_of(x)
        failed = (index >= count) | (index < -count)
        apply.require(failed, out_of_bounds("an index", axis, "that depends on the data"))
    else:
        length = x.shape[axis] if axis == 0 else bounded.outline(x)[axis]
        _check_range(index, axis, length)
    index = apply.cast(index, INT64)
    if extent is not None:  # a negative index counts from the last valid row
        index = apply.select(index < 0, index + bounded.count_of(x), index, INT64)
    return index


def _check_range(index: Array, axis: int, length: int) -> None:
    node = bounded.padded(index)
    if not node.type.size or (node.bounds and -length <= node.bounds[0] <= node.bounds[1] < length):
        return
    if is_on_host(node) and not bounded.extent_of(index):
        found = host(node)
        bounds = (int(found.min()), int(found.max()))
        for end in bounds:
            position(end, axis, length)
    elif apply.require(
        (index >= length) | (index < -length), out_of_bounds("an index", axis, length)
    ):
        bounds = (-length, length - 1)
    else:
        return
    if not node.type.mode:  # borrowed memory can change
        node.bounds = bounds


def _index_nodes(x: Array, arrays: list[Array], axes: Shape) -> list[Node]:
    indices = [checked_index(index, x, axis) for index, axis in zip(arrays, axes)]
    try:
        ew.broadcast_shapes(*(index.shape for index in indices))
    except ValueError:
        shapes = " ".join(str(index.shape) for index in indices)
        raise IndexError(f"index arrays of shapes {shapes} cannot be broadcast together") from None
    return [value(index) for index in indices]


def _bounded_index(x: Array, arrays: list[Array], axes: Shape) -> bounded.Rows | None:
    """Return the rows of a lone bounded index, if working at its capacity is cheap enough."""
    extent = bounded.extent_of(arrays[0])
    if extent is None or axes != (0,) or not extent.capacity or not bounded.outline(x)[0]:
        return None
    if x.ndim > 1 and extent.capacity > bounded.outline(x)[0]:
        return None
    return bounded.line_up([checked_index(arrays[0], x, 0)], extent)


def gather(x: Array, arrays: list[Array], axes: Shape) -> Array:
    """Return `x` indexed along `axes` by integer arrays."""
    with lock:
        if rows := _bounded_index(x, arrays, axes):
            source = bounded.padded(x)
            return rows.result(
                bind_bounded(movement.gather, rows.valid, source, *rows.nodes, axes=axes)
            )
        indices = _index_nodes(x, arrays, axes)
        source = bounded.padded(x) if axes[0] == 0 else value(x)
        result = bind(movement.gather, source, *indices, axes=axes)
        result.bounds = source.bounds
        return wrap(result)


def getitem(x: Array, key: Any) -> Array:
    if x._view is None and type(key) is not slice:
        type_ = x._node.step.type
        if element_offset(type_.shape, key) is not None and (data := at_hand(x)) is not None:
            return wrap(element(data[key], type_))
    view, arrays, axes, at, is_element = split_key(x, key)
    if not arrays:
        if not is_element:
            return view
        with lock:
            return wrap(shareable(value(view)))
    if is_mask(arrays[0]):
        result = masks.select(_move_axes(view, len(axes), axes[0], 0), arrays[0])
        count, found_at = 1, 0
    else:
        result = gather(view, arrays, axes)
        count = result.ndim - view.ndim + len(axes)
        found_at = movement.gathered_shape((), (), axes)[1]
    return result if at == found_at else lazy_copy(_move_axes(result, count, found_at, at))


def as_written(new: Any, x: Array) -> Array:
    """Return `new` in the dtype of `x`, on which it must already be if it has a device."""
    new = convert.to_array(new, x.dtype, None, None, x.device)
    if new.device is not x.device:
        raise ValueError(
            f"cannot write an array on {new.device} into one on {x.device}. "
            "Move it with x.to_device(...)."
        )
    return new


def fitted(new: Array, shape: Shape) -> Array:
    """Return `new` with the rank of `shape`, once it is known to broadcast to that."""
    own = new.shape
    excess = max(len(own) - len(shape), 0)
    aligned = (1,) * (len(shape) - len(own)) + own[excess:]
    if any(n != 1 for n in own[:excess]) or any(n not in (1, m) for n, m in zip(aligned, shape)):
        raise ValueError(f"cannot broadcast a value of shape {own} into shape {shape}")
    return new if own == aligned or not own else wrap(reshaped(value(new), aligned))


def _is_same_view(a: Array, b: Array) -> bool:
    if a._view is None or b._view is None or owner_of(a) is not owner_of(b):
        return False
    return bool(a._view.parts == b._view.parts and layout_of(a) == layout_of(b))


def update(x: Array, key: Any, new: Any, mode: str = "set") -> None:
    """Do `x[key] = new`, or combine `new` with what is there, once for each index."""
    require_writable(x)
    with lock:
        if x._view is None and type(new) in (int, float) and mode == "set":
            whole = stored(x)
            type_ = whole.step.type
            if type_.size > 1 and (offset := element_offset(type_.shape, key)) is not None:
                write_window(
                    x, whole, number(new, type_.dtype, type_.device), Layout(offset, (), ())
                )
                return
        view, arrays, axes, at, _ = split_key(x, key)
        new = as_written(new, x)
        if not arrays:
            if mode != "set":
                new = apply.binary(_COMBINERS[mode], view, fitted(new, view.shape))
            elif _is_same_view(view, new):  # the second half of `x[key] += y`
                return
            assign(view, value(fitted(new, view.shape)))
        elif is_mask(arrays[0]):
            view = _move_axes(view, len(axes), axes[0], 0)
            if at and new.ndim:
                rank = view.ndim - len(axes) + 1
                new = _move_axes(_with_rank(new, rank), 1, at, 0)
            if mode != "set":
                new = apply.binary(_COMBINERS[mode], masks.select(view, arrays[0]), new)
            masks.write(view, arrays[0], new)
        else:
            _scatter(view, arrays, axes, at, new, mode)


def _with_rank(new: Array, rank: int) -> Array:
    kept = new.shape[max(new.ndim - rank, 0) :]
    return fitted(new, (1,) * (rank - len(kept)) + kept)


def _scatter(view: Array, arrays: list[Array], axes: Shape, at: int, new: Array, mode: str) -> None:
    rank = view.ndim - 1 + arrays[0].ndim
    same_rows = bounded.extent_of(new) is bounded.extent_of(arrays[0]) and new.ndim == rank
    if same_rows or (not at and new.ndim < rank and not bounded.extent_of(new)):
        if bounded.extent_of(arrays[0]) and not at and _bounded_index(view, arrays, axes):
            index = checked_index(arrays[0], view, 0)
            rows = bounded.line_up([index, new][: 1 + same_rows], index._view.extent)
            operand = wrap(rows.nodes[1]) if same_rows else new
            operand = fitted(operand, (*rows.nodes[0].type.shape, *view.shape[1:]))
            operands = (value(view), value(operand), rows.nodes[0])
            assign(
                view, bind_bounded(movement.scatter, rows.valid, *operands, axes=axes, mode=mode)
            )
            return
    indices = _index_nodes(view, arrays, axes)
    index_shape = ew.broadcast_shapes(*(index.type.shape for index in indices))
    shape, found_at = movement.gathered_shape(view.shape, index_shape, axes)
    rest = shape[:found_at] + shape[found_at + len(index_shape) :]
    new = fitted(new, rest[:at] + index_shape + rest[at:])
    if new.ndim:
        new = _move_axes(new, len(index_shape), at, found_at)
    if all(shape):
        assign(
            view, bind(movement.scatter, value(view), value(new), *indices, axes=axes, mode=mode)
        )
