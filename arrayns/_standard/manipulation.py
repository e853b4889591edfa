"""Changing shapes, and joining and splitting arrays."""

from collections.abc import Sequence

from .._array import Array, bounded
from .._array.apply import apply, cast, reduce, require
from .._array.arguments import as_axes, as_axis, as_choice, as_ints, as_shape
from .._array.convert import as_array, as_arrays, common_dtype
from .._array.dtypes import INT64
from .._array.errors import public
from .._array.storage import layout_of, lazy_copy, value, view_of
from .._array.views import alias, flat, with_axes, with_shape
from .._engine.state import lock
from .._engine.types import Shape
from .._kernels import compaction, elementwise, movement, reductions

_MAX_OPERANDS = 64  # XLA compiles a wider concatenation very slowly


@public
def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape that all of `shapes` broadcast to."""
    return elementwise.broadcast_shapes(*map(as_shape, shapes))


@public
def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """Return a read-only view of `x` stretched to `shape`."""
    x = as_array(x)
    return view_of(x, layout_of(x).broadcast(as_shape(shape)), writable=False)


@public
def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Return views of one shape. Those that had to be stretched are read-only."""
    operands = as_arrays(*arrays)
    if len({(bounded.extent_of(x), bounded.outline(x)) for x in operands}) == 1:
        return tuple(map(alias, operands))
    shape = elementwise.broadcast_shapes(*(x.shape for x in operands))
    return tuple(alias(x) if x.shape == shape else broadcast_to(x, shape) for x in operands)


def _joinable(arrays: Sequence[Array]) -> list[Array]:
    operands = as_arrays(*arrays)
    if not operands:
        raise ValueError("at least one array is needed")
    dtype = common_dtype(operands)
    return [cast(x, dtype) for x in operands]


def _join(operands: list[Array], axis: int) -> Array:
    if len(operands) > _MAX_OPERANDS:
        starts = range(0, len(operands), _MAX_OPERANDS)
        return _join([_join(operands[i : i + _MAX_OPERANDS], axis) for i in starts], axis)
    return apply(movement.concat, *operands, axis=axis)


@public
def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis, or flattened if `axis` is None."""
    operands = _joinable(arrays)
    if axis is None:
        return _join([flat(x) for x in operands], 0)
    axis = as_axis(axis, operands[0].ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in operands}) > 1:
        shapes = " ".join(map(str, dict.fromkeys(x.shape for x in operands)))
        raise ValueError(f"shapes may differ only along axis {axis}, but are {shapes}")
    return _join(operands, axis)


@public
def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    operands = _joinable(arrays)
    shapes = dict.fromkeys(x.shape for x in operands)
    if len(shapes) > 1:
        raise ValueError(f"all arrays must have one shape, not {' '.join(map(str, shapes))}")
    axis = as_axis(axis, operands[0].ndim + 1)
    return _join([expand_dims(x, axis) for x in operands], axis)


@public
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return the slices of `x` along `axis`, as iteration does along the first."""
    return tuple(moveaxis(x, axis, 0))


@public
def expand_dims(x: Array, /, axis: int | Shape = 0) -> Array:
    """Return a view with new axes of length 1 at the given places in the result."""
    x = as_array(x)
    ndim = x.ndim + len(as_ints(axis, "an axis"))
    new, old = as_axes(axis, ndim), iter(range(x.ndim))
    return with_axes(x, [None if place in new else next(old) for place in range(ndim)])


@public
def squeeze(x: Array, /, axis: int | Shape | None = None) -> Array:
    """Return a view without the given axes of length 1, or without all of them."""
    x = as_array(x)
    ones = [a for a, length in enumerate(x.shape) if length == 1]
    dropped = ones if axis is None else as_axes(axis, x.ndim)
    if not set(dropped) <= set(ones):
        raise ValueError(f"axis {axis} of shape {x.shape} does not have length 1")
    return with_axes(x, [a for a in range(x.ndim) if a not in dropped])


@public
def flip(x: Array, /, *, axis: int | Shape | None = None) -> Array:
    """Return a view that runs backwards along the given axes, or along all."""
    x = as_array(x)
    return view_of(x, layout_of(x).flip(as_axes(axis, x.ndim)))


@public
def moveaxis(x: Array, source: int | Shape, destination: int | Shape, /) -> Array:
    """Return a view with some axes at new places, and the others in their order."""
    x = as_array(x)
    sources, destinations = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError("source and destination must have the same number of axes")
    placed = dict(zip(destinations, sources))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return with_axes(x, [placed[p] if p in placed else next(others) for p in range(x.ndim)])


@public
def permute_dims(x: Array, /, axes: Shape) -> Array:
    """Return a view whose axis `i` is axis `axes[i]` of `x`."""
    x = as_array(x)
    order = as_axes(as_ints(axes, "an axis"), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes {axes} must name each of the {x.ndim} axes once")
    return with_axes(x, order)


@public
def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """Return the elements in a new shape: a view where the strides allow it."""
    copy = as_choice(copy, "copy", None, True, False)
    return with_shape(as_array(x), as_ints(shape, "a length"), copy)


@public
def roll(x: Array, /, shift: int | Shape, *, axis: int | Shape | None = None) -> Array:
    """Shift elements round in a circle along axes, or along the flattened array."""
    x = as_array(x)
    if axis is None:
        return with_shape(roll(flat(x), shift, axis=0), x.shape)
    shifts, axes = as_ints(shift, "a shift"), [as_axis(a, x.ndim) for a in as_ints(axis, "an axis")]
    (count,) = elementwise.broadcast_shapes((len(shifts),), (len(axes),))
    result = lazy_copy(x)
    for i in range(count if x.size else 0):
        along = axes[i % len(axes)]
        start = as_array(-shifts[i % len(shifts)] % x.shape[along], x.device)
        result = apply(movement.roll, result, start, axis=along)
    return result


def _stretched(x: Array, spread: Sequence[int | None], shape: Shape, merged: Shape) -> Array:
    return with_shape(broadcast_to(with_axes(x, spread), shape), merged, copy=True)


@public
def tile(x: Array, repetitions: Shape, /) -> Array:
    """Return `x` laid side by side, `repetitions[i]` times along axis `i`."""
    x, counts = as_array(x), as_shape(repetitions)
    counts = (1,) * (x.ndim - len(counts)) + counts
    x = with_shape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    spread = [axis for a in range(x.ndim) for axis in (None, a)]
    shape = tuple(n for pair in zip(counts, x.shape) for n in pair)
    return _stretched(x, spread, shape, tuple(c * n for c, n in zip(counts, x.shape)))


@public
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each slice along `axis`, or each element of the flattened array, in place."""
    x = as_array(x)
    if axis is None:
        x, axis = flat(x), 0
    axis = as_axis(axis, x.ndim)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    negative = ValueError("repeats must not be negative")
    if not hasattr(repeats, "__len__"):
        (times,) = as_ints(repeats, "repeats")
        if times < 0:
            raise negative
        spread = [*range(axis + 1), None, *range(axis + 1, x.ndim)]
        return _stretched(
            x, spread, (*before, length, times, *after), (*before, length * times, *after)
        )

    counts = as_array(repeats, x.device)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeats must be integers, not {counts.dtype}")
    counts = broadcast_to(cast(counts, INT64), (length,))
    require(counts < 0, negative)
    with lock:
        extent = bounded.rounded_up(
            value(reduce(reductions.total, counts, (0,), False, INT64)), length
        )
    sources = apply(compaction.repeat_sources, counts, capacity=extent.capacity)
    if not length:
        return lazy_copy(x[(slice(None),) * axis + (slice(0, 0),)])
    rows = apply(movement.gather, moveaxis(x, axis, 0) if axis else x, sources, axes=(0,))
    rows = bounded.with_extent(rows, extent)
    return lazy_copy(moveaxis(rows, 0, axis)) if axis else rows
