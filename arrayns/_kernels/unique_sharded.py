"""Distinct values on a mesh: each device finds its own, and only those travel."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.bind import bind, host
from .._engine.graph import Node
from .._engine.ops import Kind, define, lowering
from .._engine.schedule import compute
from .._engine.spread import with_rows
from .blocks import each_block, on_one_device, replicated, row_numbers
from .loops import lookup
from .ordering import sorts_last
from .unique import Wanted, unique

FEW = 1024  # distinct values on one device; with more, the array is gathered
_INT64 = np.dtype(np.int64)


@define(Kind.OPAQUE)
def _unique_by_blocks(x: Array, *, wanted: Wanted) -> list[Array]:
    """Like `unique`, but the count is -1 if a device has too many values."""
    if not lowering.get().keys.has(DispatchKey.Sharded):
        return unique.portable(x, wanted=wanted)

    def summarise(block: Array) -> tuple[Array, ...]:
        count, values, firsts, groups = unique(block, wanted=("indices", "inverse"))
        rows = row_numbers(block)
        weights = jnp.zeros(FEW, _INT64).at[groups].add(rows < len(x), mode="drop")
        return (
            groups,
            count[None],
            with_rows(values, FEW),
            with_rows(firsts, FEW) + rows[0],
            weights,
        )

    groups, *summaries = each_block(summarise, x)
    counts, values, firsts, weights = map(replicated, summaries)
    with on_one_device():
        # Entries without weight go last, where they join the last group or follow it.
        order = lax.sort((weights == 0, lax.iota(_INT64, len(weights))), num_keys=1)[1]
        entries = jnp.where(weights > 0, values, sorts_last(x.dtype))[order]
        _, values, leaders, merged = unique(entries, wanted=("indices", "inverse"))
    totals = jnp.zeros_like(weights).at[merged].add(weights[order])

    def at_capacity(short: Array) -> Array:
        padded = each_block(lambda b, s: lookup(s, row_numbers(b)), x, shared=(short,))
        return padded[: len(x)]

    fields = {
        "counts": lambda: at_capacity(totals),
        "indices": lambda: at_capacity(lookup(firsts[order], leaders)),
        "inverse": lambda: each_block(lookup, jnp.zeros_like(order).at[order].set(merged), groups),
    }
    count = jnp.where((counts <= FEW).all(), (totals > 0).sum(dtype=_INT64), -1)
    return [count, at_capacity(values), *(fields[name]()[: len(x)] for name in wanted)]


@define(Kind.OPAQUE)
def _unique_gathered(x: Array, *, wanted: Wanted) -> list[Array]:
    return unique.portable(x, wanted=wanted)


@unique.register(DispatchKey.AnySharded, staged_from=0)
def _unique_on_a_mesh(x: Node, *, wanted: Wanted) -> Sequence[Node]:
    results = bind(_unique_by_blocks, x, wanted=wanted)
    compute(results)
    return results if host(results[0]) >= 0 else bind(_unique_gathered, x, wanted=wanted)
