"""Pieces for kernels on a mesh, where each device works on its own block of rows."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import PartitionSpec

from arrayns_devices import DeviceMesh, DispatchKey

from .._engine.ops import lowering, tracing
from .._engine.spread import even_length, sharding, with_rows
from .elementwise import per_row
from .loops import lookup


def mesh() -> DeviceMesh:
    device = lowering.get().device
    assert isinstance(device, DeviceMesh)
    return device


def is_tall(x: Array) -> bool:
    """Whether `x` is surely split by rows. A wide one may be a transpose, which XLA tracks."""
    return mesh().splits(x.shape) and len(x) == max(x.shape)


def split(x: Array) -> Array:
    return lax.with_sharding_constraint(x, sharding(mesh(), True))


def replicated(x: Array) -> Array:
    return lax.with_sharding_constraint(x, sharding(mesh(), False))


def on_one_device() -> contextlib.AbstractContextManager[None]:
    """Give ops the kernels that they would get without a mesh."""
    keys, device, one, _ = lowering.get()
    return tracing(keys.remove(DispatchKey.Sharded).remove(DispatchKey.Bounded), device, one)


def each_block(function: Callable[..., Any], *operands: Array, shared: Any = ()) -> Any:
    """Call `function` on each device's rows, and on all of `shared`; join its results by rows.

    The last blocks are filled up with zeros.
    """

    def local(blocks: list[Array], shared: Any) -> Any:
        with on_one_device():
            return function(*blocks, *shared)

    rows = PartitionSpec("rows")
    mapped = jax.shard_map(
        local,
        mesh=mesh().jax_mesh,
        in_specs=(rows, PartitionSpec()),
        out_specs=rows,
        check_vma=False,
    )
    return mapped([with_rows(x, even_length(len(x), mesh())) for x in operands], shared)


def row_numbers(block: Array) -> Array:
    """Return the place in the whole array of each row of this device's `block`."""
    return lax.axis_index("rows").astype(np.int64) * len(block) + lax.iota(np.int64, len(block))


def from_every_block(block: Array, first: Array, count: Any, wanted: Array) -> Array:
    """Return the `wanted` rows, where each device's `block` has `count` of them from `first` on.

    The blocks go round the devices, so that none ever holds more than two.
    """
    devices = len(mesh())
    ring = [(i, (i + 1) % devices) for i in range(devices)]

    def visit(found: Array, block: Array, first: Array, count: Array) -> Array:
        here = (wanted >= first) & (wanted < first + count)
        return jnp.where(per_row(here, block.ndim), lookup(block, wanted - first), found)

    def turn(_: Any, state: tuple[Array, Any]) -> tuple[Array, Any]:
        guest = lax.ppermute(state[1], "rows", ring)
        return visit(state[0], *guest), guest

    own = (block, first, jnp.asarray(count, np.int64))
    found = visit(jnp.zeros((len(wanted), *block.shape[1:]), block.dtype), *own)
    return lax.fori_loop(0, devices - 1, turn, (found, own))[0]


def are_few(count: int, x: Array) -> bool:
    """Whether `count` rows from each device are a handful, or fit in a block of `x`."""
    return count < len(mesh()) or count * len(mesh()) ** 2 <= len(x)


def take_rows(x: Array, rows: Array) -> Array:
    """Return `x[rows]` for a vector of positions, which must be in range."""
    if not are_few(len(rows), x):

        def circulate(block: Array, wanted: Array) -> Array:
            return from_every_block(block, row_numbers(block)[0], len(block), wanted)

        return each_block(circulate, x, rows)[: len(rows)]

    def offer(block: Array, rows: Array) -> Array:
        return lookup(block, rows - row_numbers(block)[0])[None]

    offers = replicated(each_block(offer, x, shared=(rows,)))
    owners = rows // (even_length(len(x), mesh()) // len(mesh()))
    return replicated(offers[owners, np.arange(len(rows))])
