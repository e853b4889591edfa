"""Distinct values on a CPU. A sample decides between a histogram, a hash table and sorting."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.bind import adopt, bind, host, number
from .._engine.graph import Node
from .._engine.ops import Kind, define, scratch
from .._engine.schedule import compute
from .compaction import positions, ranks
from .host_sort import sorted_sample
from .loops import get, index_dtype, lookup, put
from .movement import duplicate
from .ordering import is_float, sorts_last, truth
from .searching import searchsorted, table_size
from .sorting import STAGED_FROM, argsort, is_sorted, permute, sort
from .unique import (
    Wanted,
    count_true,
    first_true,
    from_runs,
    invert,
    needs_order,
    run_starts,
    unique,
)

_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
_TUNED_FROM = 1 << 17  # elements; with fewer, another program to compile costs more than it saves
_HASH_BITS = 17
_CANDIDATES = 1 << 14
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xBF58476D1CE4E5B9], np.uint64)


@define(Kind.OPAQUE, lambda x, *, size: ((size,), x.dtype))
def _widen(x: Array, *, size: int) -> Array:
    return put(scratch((size,), x.dtype), 0, x)


def _padded(results: Sequence[Node], size: int) -> list[Node]:
    """Return a count and its vectors at the op's capacity. The padding is never touched."""
    count, *vectors = results
    return [count, *(x if x.type.size == size else bind(_widen, x, size=size) for x in vectors)]


def _tally(x: Array, slot_of: Any, bins: int) -> tuple[Array, Array]:
    """Return the count and the first position for each slot. XLA drops whichever is not used."""
    size, dtype = np.int64(len(x)), np.dtype(index_dtype(len(x)))

    def count(i: Array, counts: Array) -> Array:
        slot = slot_of(get(x, i))
        return put(counts, slot, get(counts, slot) + 1)

    def note(i: Array, firsts: Array) -> Array:
        return put(firsts, slot_of(get(x, size - 1 - i)), (size - 1 - i).astype(dtype))

    # A scatter would need all the slots and all the ones in memory first.
    counts = lax.fori_loop(np.int64(0), size, count, jnp.zeros(bins, dtype))
    return counts, lax.fori_loop(np.int64(0), size, note, jnp.full(bins, size, dtype))


@define(Kind.OPAQUE)
def _by_histogram(x: Array, least: Array, *, bins: int, wanted: Wanted) -> list[Array]:
    """Count `bins` integers from `least` on. The count is -1 if `x` has any other."""

    def slot_of(values: Array) -> Array:
        return jnp.minimum(values.astype(_UINT64) - least, bins).astype(_INT64)

    counts, firsts = _tally(x, slot_of, bins + 1)
    used = counts > 0 if "counts" in wanted else firsts < len(x)
    found = positions(used, capacity=min(bins, len(x)))
    fields = {
        "counts": lambda: lookup(counts, found),
        "indices": lambda: lookup(firsts, found),
        "inverse": lambda: lookup(ranks(used).astype(_INT64), slot_of(x)),
    }
    values = (found.astype(_UINT64) + least).astype(x.dtype)
    count = jnp.where(used[bins], -1, count_true(used))
    return [count, values, *(fields[name]().astype(_INT64) for name in wanted)]


def _try_histogram(x: Node, sample: np.ndarray, wanted: Wanted) -> Sequence[Node] | None:
    low, high = int(sample[0]), int(sample[-1])
    bins = table_size((high - low) * 9 // 8, x.type.size)
    if bins is None:
        return None
    # Centre the sample in the table, but keep that from wrapping around the ends of 64 bits.
    limits = np.iinfo(_UINT64 if sample.dtype == _UINT64 else _INT64)
    least = min(max(low - (bins - high + low) // 2, limits.min), limits.max - bins + 1)
    start = number(least % 2**64, _UINT64, x.type.device)
    results = _padded(bind(_by_histogram, x, start, bins=bins, wanted=wanted), x.type.size)
    compute(results)
    return results if host(results[0]) >= 0 else None


def _raw(x: Any) -> Any:
    """Return the bits of a NumPy or JAX array, with both zeros alike."""
    bits = x.view(f"u{x.dtype.itemsize}")
    return bits * (bits << 1 != 0) if x.dtype.kind == "f" else bits


def _hash(raw: Any, multiplier: Any) -> Any:
    return (raw.astype(_UINT64) * multiplier >> np.uint64(64 - _HASH_BITS)).astype(np.int32)


@define(Kind.REDUCE)
def _look_up(x: Array, table: Array, multiplier: Array) -> tuple[Array, Array]:
    """Return each element's slot, or one past the last if the table lacks it; and how many do."""
    slots = _hash(_raw(x), multiplier)
    slots = lax.optimization_barrier(jnp.where(lookup(table, slots) == _raw(x), slots, len(table)))
    return slots, count_true(slots == len(table))


@define(Kind.OPAQUE)
def _with_misses(x: Array, slots: Array, misses: Array, known: Array, *, room: int) -> list[Array]:
    """Return the table's values followed by the elements it lacks, and where those are."""
    places = positions(slots == 1 << _HASH_BITS, capacity=room)
    real = lax.iota(_INT64, room) < misses
    rest = jnp.where(real, lookup(x, places), known[0])
    return [jnp.concatenate([known, rest]), jnp.where(real, places, len(x))]


@define(Kind.OPAQUE)
def _merge(
    x: Array, slots: Array, homes: Array, known: Array, *inner: Array, wanted: Wanted
) -> list[Array]:
    """Return the result for all of `x`, given the slots `homes` of the values `known`.

    If the table lacked elements, `inner` is their places and the result for `_with_misses`.
    """
    missing = 1 << _HASH_BITS
    real = homes < missing
    if inner:
        places, count, values, *fields = inner
        found = dict(zip(wanted, fields))
        valid = lax.iota(_INT64, len(values)) < count
        groups = searchsorted(jnp.where(valid, values, sorts_last(x.dtype)), known, right=False)
    else:
        places, count, values = jnp.zeros(0, _INT64), count_true(real), known
        groups = lax.iota(_INT64, len(known))
        plain = {"indices": groups, "inverse": groups, "counts": jnp.ones_like(groups)}
        found = {name: plain[name] for name in wanted}

    counts, firsts = _tally(slots, lambda slot: slot, missing + 1)
    if "counts" in found:
        tally = found["counts"].at[groups[0]].subtract(count_true(places == len(x)))
        found["counts"] = tally.at[groups].add(jnp.where(real, lookup(counts, homes), 0) - 1)
    if "indices" in found:
        origins = jnp.concatenate([jnp.where(real, lookup(firsts, homes), len(x)), places])
        found["indices"] = lookup(origins, found["indices"])
    if "inverse" in found:
        inverse = lookup(jnp.zeros(missing + 1, _INT64).at[homes].set(groups), slots)
        found["inverse"] = inverse.at[places].set(found["inverse"][len(known) :], mode="drop")
    if is_float(x):
        values = jnp.where(truth(values), values, lookup(x, first_true(~truth(x))))
    return [count, values, *found.values()]


def _try_hashing(x: Node, sample: np.ndarray, wanted: Wanted) -> Sequence[Node] | None:
    """Put the sample's values in a table, and sort only the elements that it lacks."""
    starts = np.concatenate([[True], sample[1:] != sample[:-1], [True]])
    # The share of the sample seen only once estimates the share of `x` that was not seen.
    unseen = np.count_nonzero(starts[1:] & starts[:-1]) / len(sample)
    seen = np.count_nonzero(starts) - 1
    # Sorting without positions is so fast that it mostly takes a complete table to beat it.
    tolerated = 0.115 if needs_order(wanted) or (sample.itemsize == 8 and not wanted) else 0.002
    if seen >= _CANDIDATES or unseen + seen / (2 << _HASH_BITS) > tolerated:
        return None
    known = sample[starts[:-1]]
    known = known[known == known]
    table = np.empty(1 << _HASH_BITS, _raw(known).dtype)
    for multiplier in _MULTIPLIERS[: 1 if seen > 512 else None]:
        homes = _hash(_raw(known), multiplier)
        table[:] = _raw(known)[0]
        table[homes] = _raw(known)
        placed = table[homes] == _raw(known)
        if placed.all():
            break
    spare = _CANDIDATES - np.count_nonzero(placed)
    known = np.concatenate([known[placed], np.repeat(known[placed][:1], spare)])
    homes = np.concatenate([homes[placed], np.full(spare, len(table), homes.dtype)])

    size, device = x.type.size, x.type.device
    slots, misses = bind(_look_up, x, adopt(table, device), number(multiplier, _UINT64, device))
    if host(misses) > size // 8:
        return None
    values, inner = adopt(known, device), []
    if host(misses):
        room = size // 8 if host(misses) > size // 64 else size // 64
        entries, places = bind(_with_misses, x, slots, misses, values, room=room)
        inner = [places, *_by_sorting(entries, wanted, tuned=False)]
    return bind(_merge, x, slots, adopt(homes, device), values, *inner, wanted=wanted)


@define(Kind.OPAQUE)
def _all_distinct(count: Array, *order: Array, size: int, wanted: Wanted) -> list[Array]:
    places = lax.iota(index_dtype(size), size)
    fields = {
        "counts": lambda: jnp.ones(size, _INT64),
        "indices": lambda: order[0] if order else places,
        "inverse": lambda: invert(order[0], places) if order else places,
    }
    return [fields[name]().astype(_INT64) for name in wanted]


def _by_sorting(x: Node, wanted: Wanted, *, tuned: bool, in_order: bool = False) -> Sequence[Node]:
    size, ordered, order = x.type.size, x, []
    if not in_order:
        order = [bind(argsort, x, descending=False)] if needs_order(wanted) else []
        ordered = bind(permute, x, *order) if order else bind(sort, x, descending=False)
    flags, count = bind(run_starts, ordered)
    capacity = size
    if tuned:
        compute([count, flags, ordered])
        if host(count) == size:
            fields = bind(_all_distinct, count, *order, size=size, wanted=wanted) if wanted else ()
            return [count, bind(duplicate, x) if in_order else ordered, *fields]
        capacity = size // 8 if host(count) <= size // 8 else size
    return [
        count,
        *bind(from_runs, ordered, flags, count, *order, capacity=capacity, wanted=wanted),
    ]


@unique.register(DispatchKey.DenseCPU, staged_from=STAGED_FROM)
def _unique_by_data(x: Node, *, wanted: Wanted) -> Sequence[Node]:
    kind, tuned = x.type.dtype.kind, x.type.size >= _TUNED_FROM
    sample = sorted_sample(x) if kind in "biu" or (kind == "f" and tuned) else None
    results = _try_histogram(x, sample, wanted) if sample is not None and kind != "f" else None
    if results is None:
        in_order = tuned and is_sorted(x, descending=False)
        if sample is not None and tuned and not in_order:
            results = _try_hashing(x, sample, wanted)
        results = results or _by_sorting(x, wanted, tuned=tuned, in_order=in_order)
    return _padded(results, x.type.size)
