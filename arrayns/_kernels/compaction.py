"""Packing the rows that a mask selects at the front of a buffer, and spreading them out again."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.ops import Kind, define, scratch
from .elementwise import per_row
from .loops import get, index_dtype, lookup, put
from .ordering import const
from .scans import cumulate

_INT64 = np.dtype(np.int64)


def ranks(mask: Array) -> Array:
    """Return, for each true element, how many come before it."""
    return cumulate(mask, axis=0, product=False, dtype=np.dtype(index_dtype(len(mask)))) - 1


@define(Kind.OPAQUE, lambda mask, *, capacity: ((capacity,), _INT64))
def positions(mask: Array, *, capacity: int) -> Array:
    """Return where `mask` is true."""
    places = jnp.where(mask, ranks(mask), capacity)
    return jnp.zeros(capacity, _INT64).at[places].set(lax.iota(_INT64, len(mask)), mode="drop")


@define(Kind.OPAQUE, lambda x, mask, count: (x.shape, x.dtype))
def compact(x: Array, mask: Array, count: Array) -> Array:
    """Return the selected rows first. `count` is an operand so that it is computed with them."""
    return lookup(x, positions(mask, capacity=len(mask)))


for _op in (positions, compact):
    _op.register(DispatchKey.Traced)(_op.portable)


# For each byte, the places of its set bits, followed by the others.
_SET_BITS = np.array([sorted(range(8), key=lambda b: ~byte >> b & 1) for byte in range(256)], "u1")


@positions.register(DispatchKey.DenseCPU)
def _positions_by_bytes(mask: Array, *, capacity: int) -> Array:
    """Write eight positions at a time, and advance past those that are selected."""
    flags = jnp.pad(mask, (0, -len(mask) % 8)).reshape(-1, 8).astype("u1")
    packed = (flags << np.arange(8, dtype="u1")).sum(1, dtype="u1")

    def step(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (out, end), byte = state, get(packed, i)
        found = get(jnp.asarray(_SET_BITS), byte.astype(_INT64)).astype(_INT64) + 8 * i
        return put(out, end, found), end + lax.population_count(byte)

    # A write near the end would be moved back, onto positions that are needed. Full capacity
    # has room for all whole bytes, and the last few flags are placed one by one.
    full = capacity == len(mask) >= 8
    turns = np.int64(len(mask) // 8 if full else len(packed))
    start = (scratch((capacity if full else capacity + 8,), _INT64), np.int64(0))
    out, end = lax.fori_loop(np.int64(0), turns, step, start)
    for i in range(8 * turns, len(mask)):
        out, end = put(out, end, np.int64(i)), end + mask[i]
    return out[:capacity]


@compact.register(DispatchKey.DenseCPU)
def _compact_in_one_pass(x: Array, mask: Array, count: Array) -> Array:
    """Write every element, but advance only past the selected: no branch to mispredict."""
    if x.ndim > 1:
        return compact.portable(x, mask, count)

    def step(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        return put(state[0], state[1], get(x, i)), state[1] + get(mask, i)

    start = (scratch(x.shape, x.dtype), np.int64(0))
    return lax.fori_loop(np.int64(0), np.int64(len(x)), step, start)[0]


@define(Kind.MOVE, lambda x, mask, rows: (x.shape, x.dtype))
def expand(x: Array, mask: Array, rows: Array) -> Array:
    """Return `x` with its selected rows replaced by the first of `rows`, in order."""
    spread = lookup(rows, ranks(mask))
    return jnp.where(per_row(mask, x.ndim), spread, x)


@define(Kind.CHEAP, lambda x, valid, fill: (x.shape, x.dtype))
def fill_padding(x: Array, valid: Array, fill: Array) -> Array:
    return jnp.where(per_row(valid, x.ndim), x, fill)


@define(Kind.OPAQUE, lambda counts, *, capacity: ((capacity,), _INT64))
def repeat_sources(counts: Array, *, capacity: int) -> Array:
    """Return each position as often as `counts` says. The padding is in range."""
    ends = cumulate(counts, axis=0, product=False, dtype=_INT64)
    steps = jnp.zeros(capacity, _INT64).at[ends[:-1]].add(const(1, ends), mode="drop")
    return cumulate(steps, axis=0, product=False, dtype=_INT64)
