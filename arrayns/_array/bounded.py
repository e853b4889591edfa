"""Arrays whose first length depends on data: a padded buffer, and a count of its valid rows."""

from __future__ import annotations

import collections
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from arrayns_devices import Device

from .._engine.bind import bind, host, number
from .._engine.graph import Node
from .._engine.state import lock
from .._engine.tape import tapes
from .._engine.types import Mode, Shape
from .._kernels import compaction, creation, reductions
from .array import Array
from .dtypes import INT64
from .storage import (
    Extent,
    View,
    from_view,
    is_on_host,
    owner_of,
    require_within,
    reshaped,
    shareable,
    stored,
    trimmed,
    value,
    wrap,
)

# Reading a selection where it lies saves packing it, but each such pass is over all the rows.
_UNPACKED_PASSES = 8

# The latest masks: what each was made from, its form as a vector, and its extent.
_masks: collections.deque[list[Callable[[], Any]]] = collections.deque(maxlen=8)
# Processes that share a mesh must remember the same ones, so they keep theirs alive.
_shared_masks: dict[Device, collections.deque[list[Callable[[], Any]]]] = collections.defaultdict(
    lambda: collections.deque(maxlen=2)
)


def extent_of(x: Any) -> Extent | None:
    return x._view.extent if type(x) is Array and x._view is not None else None


def wrap_bounded(node: Node, extent: Extent) -> Array:
    return from_view(View(wrap(node), None, extent=extent))


def padded(x: Array) -> Node:
    """Return the buffer of a bounded array, or the value of any other."""
    extent = extent_of(x)
    if extent is None:
        return value(x)
    if extent.known is None and is_on_host(extent.count):
        extent.fit()
    return trimmed(x._view.owner, stored(x), extent)


def outline(x: Array) -> Shape:
    """Return the shape of `x`, with the capacity in place of a length that depends on data."""
    extent = extent_of(x)
    return x.shape if extent is None else (extent.capacity, *x._view.owner.shape[1:])


def valid_rows(extent: Extent) -> Node:
    return bind(creation.prefix, extent.count, capacity=extent.capacity)


def _same_value(a: Node, b: Node, depth: int = 6) -> bool:
    """Whether two nodes are sure to be equal, as those of `x > 0` written twice are."""
    if a is b:
        return True
    if a.step is not b.step or not depth:
        return False
    if a.step.op is None:
        # An array could hold another value when a recording is replayed; a Python number cannot.
        numbers = [
            n.buffer.data for n in (a, b) if n.buffer and isinstance(n.buffer.data, np.generic)
        ]
        return len(numbers) == 2 and numbers[0].tobytes() == numbers[1].tobytes()
    return all(_same_value(x, y, depth - 1) for x, y in zip(a.args, b.args))


def measure(mask: Node) -> tuple[Extent, Node]:
    """Return the extent of `mask`, and the mask as a vector.

    One mask has one extent, so that the arrays it selects from combine without a check.
    """
    if mask.type.mode is Mode.BORROWED:  # its count could change
        mask = shareable(mask)
    device = mask.type.device
    latest = _shared_masks[device] if device.spans_processes else _masks
    for links in latest:
        earlier, flags, extent = (link() for link in links)
        if extent and earlier and _same_value(mask, earlier):
            return extent, flags or reshaped(mask, (mask.type.size,))
    flags = reshaped(mask, (mask.type.size,))
    extent = Extent(
        bind(reductions.total, flags, axes=(0,), keepdims=False, dtype=INT64), mask.type.size
    )
    link_to: Any = weakref.ref if latest is _masks else lambda kept: lambda: kept
    latest.appendleft([link_to(part) for part in (mask, flags, extent)])
    return extent, flags


def share_extent(arrays: Sequence[Array]) -> Extent | None:
    """Return an extent that fits all the bounded `arrays`, reading their counts if they differ."""
    first, *others = [x._view.extent for x in arrays]
    for other in others:
        if other is not first and (other.length(), other.capacity) != (
            first.length(),
            first.capacity,
        ):
            return None
    return first if all(o.capacity == first.capacity for o in others) else None


class Rows(NamedTuple):
    """Bounded operands lined up row by row."""

    extent: Extent
    valid: Node
    nodes: list[Node]
    unpacked: bool  # the rows still lie where the mask found them

    def result(self, node: Node) -> Array:
        """Return the bounded array whose rows are the valid ones of `node`."""
        if self.unpacked:
            node = bind(compaction.compact, node, self.valid, self.extent.count)
        return wrap_bounded(node, self.extent)


def line_up(arrays: Sequence[Array], extent: Extent, *, packed: bool = False) -> Rows:
    """Return the rows of `arrays`, unpacked if all of them still wait for the same mask."""
    nodes = [padded(x) for x in arrays]
    if not packed and all(
        node.step.op is compaction.compact
        and node.args[1] is nodes[0].args[1]
        and node.runs < _UNPACKED_PASSES
        for node in nodes
    ):
        for node in nodes:
            node.runs += not tapes and node.type.mode is Mode.DEFERRED
        return Rows(extent, nodes[0].args[1], [node.args[0] for node in nodes], True)
    return Rows(extent, valid_rows(extent), nodes, False)


def at_capacity(x: Array, fill: Any) -> Array:
    """Return the buffer of a bounded array as an ordinary one, with `fill` as its padding."""
    if not extent_of(x):
        return x
    with lock:
        node = padded(x)
        filler = number(fill, node.type.dtype, node.type.device)
        return wrap(bind(compaction.fill_padding, node, valid_rows(x._view.extent), filler))


def with_extent(x: Array, extent: Extent | None) -> Array:
    """Return the first rows of the fresh array `x`, as many as `extent` says."""
    with lock:
        return x if extent is None else wrap_bounded(value(x), extent)


def count_of(x: Array) -> Array | int:
    """Return the length of `x` without waiting for it."""
    if (extent := extent_of(x)) is None:
        return x.shape[0]
    with lock:
        return wrap(extent.count)


def fit_now(extent: Extent) -> None:
    """Shrink the capacity to suit the count, where the count can be read."""
    if extent.count.type.mode < Mode.TRACED:
        extent.fit()


def rounded_up(count: Node, least: int) -> Extent:
    """Read `count`, and return an extent whose capacity is `least` times a power of four."""
    found, capacity = int(host(count)), max(least, 256)
    while capacity < found:
        capacity *= 4
    require_within(count, capacity)
    return Extent(count, capacity)


def declare_range(x: Array, least: int, greatest: int) -> None:
    """Note the range of a fresh array of indices, so that indexing with it needs no check."""
    owner_of(x)._node.bounds = (least, greatest)
