"""Offset, shape and strides, counted in elements, and how XLA can read them."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._engine.types import Shape
from .._kernels.windows import Strides, Window

# XLA vectorises a slice better when its start is a constant. Only a large slice that nearly fills
# its axis gets one: it has few places to be, so a loop over offsets cannot keep compiling.
_FIXED_SLACK = 4
_FIXED_FROM = 1 << 16


@functools.lru_cache(1024)
def row_major_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@functools.lru_cache(1024)
def _is_contiguous(shape: Shape, strides: Shape) -> bool:
    pairs = zip(strides, row_major_strides(shape))
    return 0 in shape or all(n == 1 or found == wanted for n, (found, wanted) in zip(shape, pairs))


@functools.lru_cache(1024)
def _take_axes(shape: Shape, strides: Shape, axes: tuple[int | None, ...]) -> tuple[Shape, Shape]:
    return (
        tuple(1 if a is None else shape[a] for a in axes),
        tuple(0 if a is None else strides[a] for a in axes),
    )


class Layout(NamedTuple):
    offset: int
    shape: Shape
    strides: Shape

    @staticmethod
    @functools.lru_cache(1024)
    def whole(shape: Shape) -> Layout:
        return Layout(0, shape, row_major_strides(shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return _is_contiguous(self.shape, self.strides)

    def covers(self, size: int) -> bool:
        """Whether this is a whole storage of `size` elements, in its order."""
        return self.size == size and self.is_contiguous

    def take_axes(self, axes: Sequence[int | None]) -> Layout:
        """Keep and reorder axes. None adds one of length 1."""
        return Layout(self.offset, *_take_axes(self.shape, self.strides, tuple(axes)))

    def memory_order(self) -> Shape | None:
        """Return the axes from the slowest to the fastest, unless they are in that order."""
        moving = [a for a, (n, s) in enumerate(zip(self.shape, self.strides)) if n > 1 and s]
        ranked = sorted(moving, key=lambda axis: -abs(self.strides[axis]))
        places = dict(zip(moving, ranked))
        return None if ranked == moving else tuple(places.get(a, a) for a in range(len(self.shape)))

    def flip(self, axes: Shape) -> Layout:
        offset = self.offset + sum(max(self.shape[a] - 1, 0) * self.strides[a] for a in axes)
        strides = tuple(-s if a in axes else s for a, s in enumerate(self.strides))
        return Layout(offset, self.shape, strides)

    def broadcast(self, shape: Shape) -> Layout:
        extra = len(shape) - len(self.shape)
        if extra < 0 or any(n not in (1, m) for n, m in zip(self.shape, shape[extra:])):
            raise ValueError(f"cannot broadcast shape {self.shape} to {shape}")
        kept = (s if n == m else 0 for n, m, s in zip(self.shape, shape[extra:], self.strides))
        return Layout(self.offset, shape, (0,) * extra + tuple(kept))

    def reshape(self, shape: Shape) -> Layout | None:
        """Return the same elements in another shape, or None if no strides can give them."""
        if self.is_contiguous:
            return Layout(self.offset, shape, row_major_strides(shape))
        runs = _merged([(n, s) for n, s in zip(self.shape, self.strides) if n > 1])
        strides, (left, stride) = [], runs.pop()
        for length in reversed(shape):
            if left == 1 and runs:
                left, stride = runs.pop()
            if left % length:
                return None
            strides.append(stride)
            left, stride = left // length, stride * length
        return Layout(self.offset, shape, tuple(reversed(strides)))


def _merged(axes: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join each (length, stride) with the next where that continues it."""
    runs: list[tuple[int, int]] = []
    for length, stride in axes:
        if runs and runs[-1][1] == length * stride:
            length *= runs.pop()[0]
        runs.append((length, stride))
    return runs


def _boxes(storage: Shape, axes: list[tuple[int, int]]) -> Iterator[tuple[Shape, Shape, Shape]]:
    """Yield each frame, with counts and steps, in which `axes` could be a strided box."""
    size = math.prod(storage)
    for runs in (axes, _merged(axes)):
        pitches = [size, *(stride for _, stride in runs[:-1]), 1]
        frames = [storage]
        if all(outer % inner == 0 for outer, inner in zip(pitches, pitches[1:])):
            frames.append(tuple(outer // inner for outer, inner in zip(pitches, pitches[1:])))
        for frame in frames:
            counts, steps = [1] * len(frame), [1] * len(frame)
            free = iter(enumerate(row_major_strides(frame)))
            for length, stride in runs:
                axis, pitch = next(
                    ((a, p) for a, p in free if p <= stride and frame[a] > 1), (0, 0)
                )
                if not pitch or stride % pitch:
                    break
                counts[axis], steps[axis] = length, stride // pitch
            else:
                yield frame, tuple(counts), tuple(steps)


@functools.lru_cache(1024)
def _windows(storage: Shape, shape: Shape, strides: Shape) -> tuple[int, list[Window]]:
    """Return the lowest element's distance from the offset, and the windows that might fit."""
    distinct = [a for a, (n, s) in enumerate(zip(shape, strides)) if n > 1 and s]
    core = sorted(distinct, key=lambda a: -abs(strides[a]))
    rest = (
        tuple(shape[a] for a in core),
        tuple(i for i, a in enumerate(core) if strides[a] < 0),
        tuple(core.index(a) for a in distinct),
        tuple(n if a in distinct else 1 for a, n in enumerate(shape)),
        shape,
    )
    windows = []
    for frame, counts, steps in _boxes(storage, [(shape[a], abs(strides[a])) for a in core]):
        starts = tuple(0 if (c - 1) * s + 1 == n else None for n, c, s in zip(frame, counts, steps))
        windows.append(Window(frame, starts, counts, steps, *rest))
    return sum((shape[a] - 1) * strides[a] for a in core if strides[a] < 0), windows


@functools.lru_cache(1024)
def locate(storage: Shape, layout: Layout) -> tuple[Window | Strides, Sequence[int]]:
    """Return how to read a non-empty `layout` from a storage, and the run-time operands."""
    lowest, windows = _windows(storage, layout.shape, layout.strides)
    if len(storage) == 1 and not layout.shape and storage[0] > 1:  # the usual case in a loop
        return windows[0], (layout.offset,)
    for window in windows:
        rest, starts = layout.offset + lowest, []
        for pitch, length, span in zip(row_major_strides(window.frame), window.frame, window.spans):
            start, rest = divmod(rest, pitch)
            if start + span > length:
                break
            starts.append(start)
        else:
            if layout.size >= _FIXED_FROM:
                slacks = [(n - span, span) for n, span in zip(window.frame, window.spans)]
                nearly_all = [slack <= min(_FIXED_SLACK, span // 8) for slack, span in slacks]
                fixed = tuple(s if all_ else None for s, all_ in zip(starts, nearly_all))
                window = window._replace(starts=fixed)
            return window, [s for s, fixed in zip(starts, window.starts) if fixed is None]
    return Strides(layout.shape, layout.strides), [layout.offset]
