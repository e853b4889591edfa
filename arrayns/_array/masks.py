"""Selecting and writing with a boolean mask over the leading axes."""

from __future__ import annotations

import math

from .._engine.bind import bind, number
from .._engine.graph import Node
from .._engine.state import lock
from .._kernels import compaction, creation
from .._kernels import elementwise as ew
from . import apply, bounded, indexing
from .array import Array
from .dtypes import BOOL
from .storage import Extent, assign, reshaped, store, value, wrap


def as_vector(x: Array) -> Array:
    with lock:
        return wrap(reshaped(value(x), (x.size,)))


def require_fit(x: Array, mask: Array, axis: int = 0) -> None:
    if any(n not in (length, 0) for n, length in zip(mask.shape, x.shape[axis:])):
        raise IndexError(
            f"a boolean index of shape {mask.shape} does not match the array's shape {x.shape}"
        )


def _rows(node: Node, ndim: int) -> Node:
    shape = node.type.shape
    return reshaped(node, (math.prod(shape[:ndim]), *shape[ndim:]))


def _among(rows: bounded.Rows, mask: Node) -> tuple[Extent, Node]:
    """Measure a mask that has padding."""
    return bounded.measure(
        bind(compaction.fill_padding, mask, rows.valid, number(False, BOOL, mask.type.device))
    )


def _line_up(x: Array, mask: Array, *, packed: bool) -> tuple[Extent, Node, Node]:
    """Return the extent that `mask` gives, the mask as a vector, and the rows of `x` to match."""
    if (
        bounded.extent_of(x)
        and bounded.extent_of(mask)
        and (shared := bounded.share_extent([x, mask]))
    ):
        if bounded.outline(mask) == bounded.outline(x)[: mask.ndim]:
            rows = bounded.line_up([x, mask], shared, packed=packed)
            return *_among(rows, rows.nodes[1]), rows.nodes[0]
    require_fit(x, mask)
    node = value(mask)
    if mask.shape != x.shape[: mask.ndim]:  # an empty axis of a mask fits any length
        node = bind(creation.broadcast, number(False, BOOL, x.device), shape=x.shape[: mask.ndim])
    return *bounded.measure(node), value(x)


def select(x: Array, mask: Array) -> Array:
    """Return `x[mask]` without waiting for the count."""
    with lock:
        extent, flags, node = _line_up(x, mask, packed=False)
        result = bind(compaction.compact, _rows(node, mask.ndim), flags, extent.count)
        result.bounds = node.bounds
        return bounded.wrap_bounded(result, extent)


def nonzero(mask: Array) -> list[Array]:
    """Return the indices of the true elements along each axis."""
    with lock:
        extent, flags = bounded.measure(value(bounded.at_capacity(mask, False)))
        flat = bind(compaction.positions, flags, capacity=flags.type.size)
        rest, indices = bounded.wrap_bounded(flat, extent), []
        for length in reversed(bounded.outline(mask)[1:]):
            indices.append(rest % max(length, 1))
            rest = rest // max(length, 1)
        indices = [rest, *reversed(indices)]
        for axis, length in enumerate(bounded.outline(mask)):
            if axis or not bounded.extent_of(mask):
                bounded.declare_range(indices[axis], 0, length - 1)
        return indices


def write(x: Array, mask: Array, new: Array) -> None:
    """Do `x[mask] = new`."""
    extent, flags, old = _line_up(x, mask, packed=True)
    rows = _rows(old, mask.ndim)
    shape, dtypes = rows.type.shape, (BOOL, *[x.dtype] * 3)

    def choose(node: Node) -> Node:
        node = value(indexing.fitted(wrap(node), shape))
        condition = reshaped(flags, (*flags.type.shape, *[1] * (len(shape) - 1)))
        return bind(ew.where, condition, node, rows, dtypes=dtypes)

    def spread(node: Node) -> Node:
        node = value(indexing.fitted(wrap(node), (node.type.shape[0], *shape[1:])))
        return bind(compaction.expand, rows, flags, node) if node.type.size else rows

    if new.ndim == len(shape) and bounded.extent_of(new) is extent:
        lined = bounded.line_up([new], extent)
        in_place = lined.unpacked and lined.valid is flags
        result = choose(lined.nodes[0]) if in_place else spread(bounded.padded(new))
    elif new.ndim < len(shape):
        result = choose(value(new))
    else:
        if new.ndim > len(shape):
            new = indexing.fitted(new, new.shape[new.ndim - len(shape) :])
        given = bounded.count_of(new)
        if isinstance(given, int) and given == 1:
            result = choose(value(new))
        else:
            error = ValueError("the number of values is not the number that the mask selects")
            apply.require((wrap(extent.count) != given) & (given != 1), error)
            node = bounded.padded(new)
            if not isinstance(given, int) and node.type.size:  # one row goes everywhere
                first = wrap(node)[:1]
                node = value(apply.select(given == 1, first, wrap(node), x.dtype))
            result = spread(node)
    result = reshaped(result, old.type.shape)
    if bounded.extent_of(x) and old.type.shape == bounded.outline(x):
        store(x, result)
    else:
        assign(x, result)
