"""Finding values among others."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.bind import bind, host
from .._engine.graph import Node
from .._engine.ops import Kind, define
from .loops import IN_RANGE, index_dtype, lookup
from .ordering import equal, keys_before, sort_keys
from .sorting import STAGED_FROM, sort, spread

_FEW = 16  # comparing with each of this many beats any search
_PASSES_FROM = 1 << 16  # elements; with fewer, more loops to compile cost more than they save
_BOOL = np.dtype(bool)


def _bisect(settle: Callable[[Any], Any], ordered: Array, x: Array, right: bool) -> Array:
    """Search without branches. Values that several steps read go through `settle`."""
    length = len(ordered)
    low = jnp.zeros(x.shape, index_dtype(length))
    keys, wanted = settle((sort_keys(ordered), sort_keys(x)))
    while length:
        half = (length + 1) // 2
        found = [lookup(key, low + (half - 1)) for key in keys]
        low += keys_before(found, wanted, or_equal=right) * low.dtype.type(half)
        length //= 2
        low = settle(low) if length else low
    return low.astype(np.int64)


@define(Kind.OPAQUE, lambda ordered, x, *, right: (x.shape, np.dtype(np.int64)))
def searchsorted(ordered: Array, x: Array, *, right: bool) -> Array:
    return _bisect(lambda values: values, ordered, x, right)


@searchsorted.register(DispatchKey.DenseCPU)
def _search_in_passes(ordered: Array, x: Array, *, right: bool) -> Array:
    """Take each step for all elements at once. Fused, each load would wait for the last."""
    if x.size < _PASSES_FROM:
        return searchsorted.portable(ordered, x, right=right)
    return _bisect(lax.optimization_barrier, ordered, x, right)


@define(Kind.MOVE, lambda x, ordered, places: (x.shape, _BOOL))
def _is_at(x: Array, ordered: Array, places: Array) -> Array:
    return equal(lookup(ordered, places), x)


@define(Kind.OPAQUE, lambda x, members: (x.shape, _BOOL))
def isin(x: Array, members: Array) -> Array:
    if len(members) > _FEW:
        ordered = sort(members, descending=False)
        return _is_at(x, ordered, searchsorted(ordered, x, right=False))
    found = jnp.zeros(x.shape, bool)
    for member in members:
        found |= equal(x, jnp.broadcast_to(member, x.shape))
    return found


isin.register(DispatchKey.Traced)(isin.portable)


def offsets(x: Array, ends: Array) -> Array:
    """Return how far each key is above the least. One below it wraps to a large number."""
    return (sort_keys(x)[0] - ends[0]).astype(np.uint64)


def table_size(span: int, size: int) -> int | None:
    """Return the size of a table with over `span` entries, if that suits `size` elements."""
    # Few sizes, since each is a compile.
    sizes = (1 << 12, 1 << 17, 2 * size)
    return min(
        (n for n in sizes if span < n <= max(32 * size, 1 << 12) and n < 2**31), default=None
    )


@define(Kind.OPAQUE, lambda x, members, ends, *, size: (x.shape, _BOOL))
def _isin_table(x: Array, members: Array, ends: Array, *, size: int) -> Array:
    table = jnp.zeros(size + 1, bool).at[offsets(members, ends).astype("i4")].set(True, **IN_RANGE)
    return lookup(table, jnp.minimum(offsets(x, ends), size).astype("i4"))


@define(Kind.MOVE, lambda x, members: (x.shape, _BOOL))
def _isin_few(x: Array, members: Array) -> Array:
    return isin(x, members)


@isin.register(DispatchKey.DenseCPU, staged_from=STAGED_FROM)
def _isin_by_data(x: Node, members: Node) -> Node:
    if members.type.size <= _FEW:
        return bind(_isin_few, x, members)
    if x.type.dtype.kind in "biu":
        ends = bind(spread, members)
        least, greatest = host(ends).tolist()
        if size := table_size(greatest - least, 4 * (x.type.size + members.type.size)):
            return bind(_isin_table, x, members, ends, size=size)
    ordered = bind(sort, members, descending=False)
    return bind(_is_at, x, ordered, bind(searchsorted, ordered, x, right=False))
