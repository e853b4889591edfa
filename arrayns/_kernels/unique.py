"""Distinct values by sorting, on any device. `unique_cpu` has the faster ways.

Every kernel returns the count, the values, and then the fields named in `wanted`, in that order.
A value is its first occurrence, so all kernels agree on the sign of zero.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kind, define
from .compaction import positions, ranks
from .loops import IN_RANGE, index_dtype, lookup
from .ordering import equal, has_nan, sorts_last
from .reductions import amin, total
from .sorting import argsort, permute, sort

Wanted = tuple[str, ...]  # any of "indices", "inverse" and "counts"
_INT64 = np.dtype(np.int64)


def count_true(flags: Array) -> Array:
    return total(flags, axes=(0,), keepdims=False, dtype=_INT64)


def first_true(flags: Array) -> Array:
    """Return the position of the first true element, or the length."""
    places = jnp.where(flags, lax.iota(index_dtype(len(flags)), len(flags)), len(flags))
    return amin(places, axes=(0,), keepdims=False, dtype=places.dtype)


def needs_order(wanted: Wanted) -> bool:
    return "indices" in wanted or "inverse" in wanted


def invert(order: Array, groups: Array) -> Array:
    inverse = jnp.zeros(len(order), groups.dtype).at[order]
    return inverse.set(groups, unique_indices=True, **IN_RANGE).astype(_INT64)


@define(Kind.MOVE)
def run_starts(ordered: Array) -> tuple[Array, Array]:
    """Return where each run of equal values starts, and how many there are."""
    flags = jnp.pad(~equal(ordered[1:], ordered[:-1]), (1, 0), constant_values=True)
    return flags, count_true(flags)


@define(Kind.OPAQUE)
def from_runs(
    ordered: Array, flags: Array, count: Array, *order: Array, capacity: int, wanted: Wanted
) -> list[Array]:
    """Summarise sorted values. `order` is what sorted them, unless they came that way."""
    starts = positions(flags, capacity=capacity)
    last = lax.iota(_INT64, capacity) + 1 >= count
    fields = {
        "counts": lambda: jnp.where(last, len(ordered), jnp.pad(starts[1:], (0, 1))) - starts,
        "indices": lambda: lookup(order[0], starts) if order else starts,
        "inverse": lambda: invert(order[0], ranks(flags)) if order else ranks(flags),
    }
    return [lookup(ordered, starts), *(fields[name]().astype(_INT64) for name in wanted)]


@define(Kind.OPAQUE)
def unique(x: Array, *, wanted: Wanted) -> list[Array]:
    """Return the distinct values of a vector, padded to its length."""
    if not len(x):
        return [jnp.zeros((), _INT64), x, *(jnp.zeros(0, _INT64) for _ in wanted)]
    order = [argsort(x, descending=False)] if needs_order(wanted) else []
    ordered = permute(x, *order) if order else sort(x, descending=False)
    flags, count = run_starts(ordered)
    return [count, *from_runs(ordered, flags, count, *order, capacity=len(x), wanted=wanted)]


unique.register(DispatchKey.Traced)(unique.portable)


@define(Kind.MOVE, lambda x, valid: ((), x.dtype))
def filler(x: Array, valid: Array) -> Array:
    """Return a value for the padding that adds no group, or else only groups at the very end."""
    first = lookup(x, first_true(valid))
    return jnp.where(has_nan(first), sorts_last(x.dtype), first)


@define(Kind.CHEAP, lambda count, fill, length, *, size: ((), _INT64))
def count_without_padding(count: Array, fill: Array, length: Array, *, size: int) -> Array:
    return jnp.where(length == 0, 0, count - jnp.where(has_nan(fill), size - length, 0))
