"""Stable sorting along the last axis."""

import bisect

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import DispatchKey

from .._engine.bind import bind, host, number
from .._engine.graph import Node
from .._engine.ops import Kind, Op, define
from .._engine.types import DType, Shape
from .compaction import positions
from .host_sort import can_sort, sorted_rows
from .loops import exactly, index_dtype, lookup
from .movement import duplicate
from .ordering import is_float, keys_before, sort_keys, truth
from .reductions import amax, amin, any_true, total

STAGED_FROM = 2048
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


def _keys(x: Array, descending: bool) -> list[Array]:
    return [~key if descending else key for key in sort_keys(x)]


def _columns(x: Array, dtype: object) -> Array:
    return lax.broadcasted_iota(dtype, x.shape, x.ndim - 1)  # type: ignore[arg-type]


@define(Kind.MOVE, lambda x, order: (order.shape, x.dtype))
def permute(x: Array, order: Array) -> Array:
    if x.ndim == 1:
        return lookup(x, order)
    return exactly(lambda x: jnp.take_along_axis(x, order, -1, mode="clip"), x)


@define(Kind.OPAQUE, lambda x, *, descending: (x.shape, _INT64))
def argsort(x: Array, *, descending: bool) -> Array:
    if x.shape[-1] <= 1:  # compiling such a sort for a GPU aborts the process
        return _columns(x, _INT64)
    keys = _keys(x, descending)
    columns = _columns(x, index_dtype(x.shape[-1]))
    return lax.sort((*keys, columns), num_keys=len(keys))[-1].astype(_INT64)


@define(Kind.OPAQUE, lambda x, *, descending: (x.shape, x.dtype))
def sort(x: Array, *, descending: bool) -> Array:
    if x.dtype.kind in "iu" and x.shape[-1] > 1:
        return ~lax.sort(~x, is_stable=False) if descending else lax.sort(x, is_stable=False)
    return permute(x, argsort(x, descending=descending))


for _op in (sort, argsort):
    _op.register(DispatchKey.Traced)(_op.portable)


def _over_all(reduction: Op, key: Array) -> Array:
    return reduction(key, axes=tuple(range(key.ndim)), keepdims=False, dtype=key.dtype)


@define(Kind.REDUCE)
def spread(x: Array) -> Array:
    """Return the least and the greatest sort key."""
    return jnp.stack([_over_all(end, sort_keys(x)[0]) for end in (amin, amax)])


@define(Kind.REDUCE)
def _out_of_order(x: Array, *, descending: bool) -> Array:
    keys = _keys(x[..., 1:], descending), _keys(x[..., :-1], descending)
    return _over_all(any_true, keys_before(*keys, or_equal=False))


def is_sorted(x: Node, *, descending: bool) -> bool:
    """Whether `x` is in order already. A few elements settle it for most input."""
    probe = host(x).reshape(-1, x.type.shape[-1])[0, :: max(x.type.shape[-1] // 64, 1)]
    probe = probe[::-1] if descending else probe
    if x.type.dtype.kind not in "biuf" or (probe[1:] < probe[:-1]).any():
        return False
    return not host(bind(_out_of_order, x, descending=descending))


@define(Kind.REDUCE)
def _has_negative_zero(x: Array) -> Array:
    return _over_all(any_true, jnp.signbit(x) & ~truth(x))


@define(Kind.MOVE, lambda x: (x.shape, x.dtype))
def _reverse(x: Array) -> Array:
    return lax.rev(x, (x.ndim - 1,))


def _lacks_zero(ordered: np.ndarray) -> bool:
    place = bisect.bisect_left(ordered, 0) if ordered.ndim == 1 else None
    return place is not None and (place == len(ordered) or bool(ordered[place] != 0))


@sort.register(DispatchKey.DenseCPU, staged_from=STAGED_FROM)
def _sort_on_host(x: Node, *, descending: bool) -> Node:
    dtype = x.type.dtype
    if is_sorted(x, descending=descending):
        return bind(duplicate, x)
    if can_sort(dtype):
        ordered = sorted_rows(x)
        # The two zeros are the only ties whose order shows.
        if dtype.kind != "f" or _lacks_zero(host(ordered)) or not host(bind(_has_negative_zero, x)):
            return bind(_reverse, ordered) if descending else ordered
    return bind(permute, x, bind(argsort, x, descending=descending))


def _index_bits(shape: Shape) -> int:
    return (shape[-1] - 1).bit_length()


@define(Kind.REDUCE)
def _key_bits(x: Array, *, descending: bool) -> Array:
    """Return the least key, the greatest, and the least lowest bit in which two keys differ."""
    (key,) = _keys(x, descending)
    ends = [_over_all(amin, key), _over_all(amax, key)]
    if not is_float(x):
        return jnp.stack([*ends, key.dtype.type(0)])
    # Whole numbers and widened floats end in many zero bits.
    difference = key - key.reshape(-1)[0]
    return jnp.stack([*ends, _over_all(amin, (difference & -difference) - 1)])


@define(Kind.COSTLY, lambda x, ends, shift, *, descending, dtype: (x.shape, dtype))
def _pack(x: Array, ends: Array, shift: Array, *, descending: bool, dtype: DType) -> Array:
    """Return each key's leading bits above its position."""
    key = (_keys(x, descending)[0] - ends[0]).astype(_UINT64) >> shift
    return key.astype(dtype) << _index_bits(x.shape) | _columns(x, dtype)


@define(Kind.CHEAP, lambda packed: (packed.shape, _INT64))
def _unpack(packed: Array) -> Array:
    return (packed & (1 << _index_bits(packed.shape)) - 1).astype(_INT64)


@define(Kind.FREE, lambda x: (x.shape, _INT64))
def _in_order(x: Array) -> Array:
    return _columns(x, _INT64)


@define(Kind.OPAQUE)
def _settle_ties(packed: Array, x: Array, *, descending: bool) -> tuple[Array, Array]:
    """Finish sorting where the leading bits tie, and say whether that was possible."""
    order, prefixes = _unpack(packed).reshape(-1), packed >> _index_bits(x.shape)
    edge = [(0, 0)] * (x.ndim - 1)
    tied = prefixes[..., 1:] == prefixes[..., :-1]
    suspects = (jnp.pad(tied, [*edge, (1, 0)]) | jnp.pad(tied, [*edge, (0, 1)])).reshape(-1)
    room = max(x.size // 64, 64)
    count = total(suspects, axes=(0,), keepdims=False, dtype=_INT64)
    places = jnp.where(lax.iota(_INT64, room) < count, positions(suspects, capacity=room), x.size)
    rows, columns = places // x.shape[-1], lookup(order, places)
    (key,) = _keys(lookup(x.reshape(-1), rows * x.shape[-1] + columns), descending)
    columns = lax.sort((rows, key, columns), num_keys=2)[2]
    return order.at[places].set(columns, mode="drop").reshape(x.shape), count <= room


@define(Kind.REDUCE)
def _is_sorting(packed: Array, x: Array, *, descending: bool) -> Array:
    return ~_out_of_order(permute(x, _unpack(packed)), descending=descending)


@define(Kind.MOVE)
def _digits(x: Array, *, descending: bool) -> list[Array]:
    """Return the keys in pieces of at most 32 bits, least significant first."""
    pieces = []
    for key in reversed(_keys(x, descending)):
        pieces += [key.astype("u4"), (key >> 32).astype("u4")] if key.dtype == _UINT64 else [key]
    return pieces


@argsort.register(DispatchKey.DenseCPU, staged_from=STAGED_FROM)
def _argsort_on_host(x: Node, *, descending: bool) -> Node:
    if is_sorted(x, descending=descending):
        return bind(_in_order, x)
    if x.type.dtype.kind != "c":
        ends = bind(_key_bits, x, descending=descending)
        least, greatest, zeros = (
            end.bit_length() if i == 2 else end for i, end in enumerate(host(ends).tolist())
        )
        width = (greatest - least).bit_length() + _index_bits(x.type.shape)
        dtype = np.dtype("u4" if width - zeros <= 32 else "u8")
        shift = max(width - 8 * dtype.itemsize, 0)
        operands = (x, ends, number(shift, _UINT64, x.type.device))
        packed = sorted_rows(bind(_pack, *operands, descending=descending, dtype=dtype))
        if shift <= zeros:
            return bind(_unpack, packed)
        order, settled = bind(_settle_ties, packed, x, descending=descending)
        if host(settled):
            return order
        if host(bind(_is_sorting, packed, x, descending=descending)):  # the ties are true ones
            return bind(_unpack, packed)
    first, *rest = bind(_digits, x, descending=descending)
    order = bind(argsort, first, descending=False)
    for digit in rest:
        order = bind(permute, order, bind(argsort, bind(permute, digit, order), descending=False))
    return order
