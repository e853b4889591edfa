"""Reading and writing the part of a storage that a view shows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .._engine.ops import Kind, define
from .._engine.types import LARGE, DType, Shape
from .loops import IN_RANGE, lookup


class Window(NamedTuple):
    """A view as a strided box, which is then flipped, transposed and broadcast."""

    frame: Shape  # the storage is reshaped to this
    starts: tuple[int | None, ...]  # None where the start is a run-time operand
    counts: Shape
    steps: Shape
    core: Shape  # the box is reshaped to this: the view's distinct axes, slowest first
    flips: Shape  # axes of the core
    order: Shape  # the core axis for each distinct axis of the view
    unbroadcast: Shape  # the view's shape, with 1 for each broadcast axis
    shape: Shape

    @property
    def spans(self) -> Shape:
        return tuple((count - 1) * step + 1 for count, step in zip(self.counts, self.steps))

    def place(self, operands: Sequence[Array]) -> list[Array]:
        supply = iter(operands)
        return [next(supply) if s is None else np.int64(s) for s in self.starts]  # type: ignore[misc]

    def __str__(self) -> str:
        return f"{self.counts} of {self.frame}"


class Strides(NamedTuple):
    """A view that is no box, such as a diagonal. Its offset is a run-time operand."""

    shape: Shape
    strides: Shape

    def positions(self, offset: Array) -> Array:
        total = jnp.broadcast_to(offset, self.shape)
        for axis, stride in enumerate(self.strides):
            total += lax.broadcasted_iota(np.int64, self.shape, axis) * stride
        return total


@define(Kind.FREE, lambda x, *starts, window: (window.shape, x.dtype))
def read(x: Array, *starts: Array, window: Window | Strides) -> Array:
    if isinstance(window, Strides):
        box = lookup(x.reshape(-1), window.positions(*starts))
    else:
        box = _read_box(x.reshape(window.frame), starts, window)
    if x.size * x.dtype.itemsize >= LARGE > box.size * x.dtype.itemsize:
        # Fused into a later write, this read would make XLA keep a copy of all of the old array.
        box = lax.optimization_barrier(box)
    return box


def _read_box(x: Array, starts: Sequence[Array], window: Window) -> Array:
    spans = window.spans
    if starts:
        x = lax.dynamic_slice(x, window.place(starts), spans, allow_negative_indices=False)
    first = [0 if starts else start or 0 for start in window.starts]
    if x.shape != window.counts:
        x = lax.slice(x, first, [a + n for a, n in zip(first, spans)], window.steps)
    x = x.reshape(window.core)
    if window.flips:
        x = lax.rev(x, window.flips)
    return jnp.broadcast_to(x.transpose(window.order).reshape(window.unbroadcast), window.shape)


@define(Kind.WRITE, lambda x, value, *starts, window: (x.shape, x.dtype))
def write(x: Array, value: Array, *starts: Array, window: Window | Strides) -> Array:
    value = jnp.broadcast_to(value, window.shape)
    if isinstance(window, Strides):
        flat = x.reshape(-1).at[window.positions(*starts)]
        return flat.set(value, unique_indices=True, **IN_RANGE).reshape(x.shape)

    value = value.reshape([window.core[axis] for axis in window.order])
    value = value.transpose(np.argsort(window.order).tolist())
    value = (lax.rev(value, window.flips) if window.flips else value).reshape(window.counts)
    places = window.place(starts)
    if not any(length % step for length, step in zip(window.frame, window.steps)):
        # Folded into rows of one step, each strided axis has its elements in one column.
        axes = []
        for length, count, step, place in zip(window.frame, window.counts, window.steps, places):
            if step == 1:
                axes.append((length, count, place))
            else:
                axes += [(length // step, count, place // step), (step, 1, place % step)]
        frame, counts, corner = zip(*axes) if axes else ((), (), ())
        return lax.dynamic_update_slice(
            x.reshape(frame), value.reshape(counts), corner, allow_negative_indices=False
        ).reshape(x.shape)
    pitches = [math.prod(window.frame[axis + 1 :]) for axis in range(len(window.frame))]
    offset = sum(place * pitch for place, pitch in zip(places, pitches))
    strides = Strides(window.counts, tuple(s * p for s, p in zip(window.steps, pitches)))
    return write(x, value, offset, window=strides)


@define(Kind.FREE, lambda x, *, shape: (shape, x.dtype))
def reshape(x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


@define(Kind.FREE, lambda x, *, order: (tuple(x.shape[axis] for axis in order), x.dtype))
def transpose(x: Array, *, order: Shape) -> Array:
    return x.transpose(order)


def part_dtype(dtype: DType, part: str | DType) -> DType:
    return np.finfo(dtype).dtype if isinstance(part, str) else part


@define(Kind.FREE, lambda x, *, part: (x.shape, part_dtype(x.dtype, part)))
def read_part(x: Array, *, part: str | DType) -> Array:
    """Return the real or imaginary part, or the same bits as another dtype."""
    return getattr(x, part) if isinstance(part, str) else x.view(part)


@define(Kind.CHEAP, lambda x, value, *, part: (x.shape, x.dtype))
def with_part(x: Array, value: Array, *, part: str | DType) -> Array:
    value = jnp.broadcast_to(value, x.shape)
    if not isinstance(part, str):
        return value.view(x.dtype)
    return lax.complex(value, x.imag) if part == "real" else lax.complex(x.real, value)
