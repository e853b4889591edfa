"""Ops that move elements: joining, rolling, gathering and scattering."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrayns_devices import Device, DeviceMesh, DispatchKey

from .._engine.bind import host, on_device, snapshot
from .._engine.buffers import Buffer, place
from .._engine.graph import Node, leaf
from .._engine.ops import Kind, define
from .._engine.steps import input_step
from .._engine.types import DType, Shape, Type
from .elementwise import broadcast_shapes, per_row
from .loops import exactly, index_dtype


@define(Kind.MOVE, lambda x: (x.shape, x.dtype))
def duplicate(x: Array) -> Array:
    """Return `x` in a buffer of its own."""
    return x


def _concat_rule(*types: Type, axis: int) -> tuple[Shape, DType]:
    shape = list(types[0].shape)
    shape[axis] = sum(t.shape[axis] for t in types)
    return tuple(shape), types[0].dtype


@define(Kind.MOVE, _concat_rule)
def concat(*xs: Array, axis: int) -> Array:
    return lax.concatenate(xs, axis)


@define(Kind.MOVE, lambda x, start, *, axis: (x.shape, x.dtype))
def roll(x: Array, start: Array, *, axis: int) -> Array:
    twice = lax.concatenate([x, x], axis)
    return lax.dynamic_slice_in_dim(twice, start, x.shape[axis], axis, allow_negative_indices=False)


@roll.register(DispatchKey.DenseCPU)
def _roll_on_cpu(x: Array, start: Array, *, axis: int) -> Array:
    if not axis:
        return roll.portable(x, start, axis=axis)
    # Along an inner axis, XLA would store the joined pair.
    sources = lax.iota(np.int64, x.shape[axis]) + start
    return gather(x, sources - (sources >= x.shape[axis]) * x.shape[axis], axes=(axis,))


def gathered_shape(shape: Shape, index_shape: Shape, axes: Shape) -> tuple[Shape, int]:
    """Return the shape that indexing `axes` gives, and where the index dimensions begin in it."""
    at = axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0
    rest = tuple(n for axis, n in enumerate(shape) if axis not in axes)
    return rest[:at] + index_shape + rest[at:], at


def _gather_rule(x: Type, *indices: Type, axes: Shape) -> tuple[Shape, DType]:
    index_shape = broadcast_shapes(*(index.shape for index in indices))
    return gathered_shape(x.shape, index_shape, axes)[0], x.dtype


def _key(ndim: int, indices: Any, axes: Shape) -> tuple[Any, ...]:
    by_axis = dict(zip(axes, indices))
    return tuple(by_axis.get(axis, slice(None)) for axis in range(ndim))


@define(Kind.MOVE, _gather_rule)
def gather(x: Array, *indices: Array, axes: Shape) -> Array:
    """Index `axes` by int64 arrays. Negative indices count from the end."""
    if not x.size:
        return jnp.zeros(*_gather_rule(x, *indices, axes=axes))  # type: ignore[arg-type]
    return exactly(lambda x: x.at[_key(x.ndim, indices, axes)].get(mode="clip"), x)


@gather.register(DispatchKey.Traced)
def _gather_unchecked(x: Array, *indices: Array, axes: Shape) -> Array:
    # No check has stopped a bad index here, and a clamped read would look like a right answer.
    if not x.size:
        return gather.portable(x, *indices, axes=axes)
    return exactly(lambda x: x.at[_key(x.ndim, indices, axes)].get(mode="fill"), x)


@gather.register(DispatchKey.AnyBounded)
def _gather_bounded(valid: Array, x: Array, index: Array, *, axes: Shape) -> Array:
    return gather(x, jnp.where(per_row(valid, index.ndim), index, 0), axes=axes)


@define(Kind.MOVE)
def take_along_axis(x: Array, indices: Array, *, axis: int) -> Array:
    """Negative indices count from the end, and those out of range read as NaN."""
    if not x.shape[axis]:
        x = jnp.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype)
    return exactly(lambda x: jnp.take_along_axis(x, indices, axis, mode="fill"), x)


def _scatter(x: Array, value: Array, *indices: Array, axes: Shape, mode: str) -> Array:
    if x.dtype == np.bool_:
        mode = {"add": "max", "multiply": "min"}.get(mode, mode)
    return getattr(x.at[_key(x.ndim, indices, axes)], mode)(value, mode="drop")


@define(Kind.WRITE, lambda x, *operands, axes, mode: (x.shape, x.dtype))
def scatter(x: Array, value: Array, *indices: Array, axes: Shape, mode: str) -> Array:
    """Set or accumulate where `gather` would read. Of repeated indices, the last is set."""
    if mode == "set" and value.size > 1:
        # Parallel hardware writes in any order, so drop each write that a later one covers.
        indices = tuple(jnp.broadcast_arrays(*indices))
        size = indices[0].size
        turn = lax.iota(index_dtype(size), size).reshape(indices[0].shape)
        turns = jnp.zeros([x.shape[axis] for axis in axes], turn.dtype)
        last = turns.at[indices].max(turn, mode="drop").at[indices].get(mode="clip")
        indices = (jnp.where(last == turn, indices[0], x.shape[axes[0]]), *indices[1:])
    return _scatter(x, value, *indices, axes=axes, mode=mode)


scatter.register(DispatchKey.DenseCPU)(_scatter)  # XLA writes in order on a CPU


@scatter.register(DispatchKey.AnyBounded)
def _scatter_bounded(
    valid: Array, x: Array, value: Array, index: Array, *, axes: Shape, mode: str
) -> Array:
    index = jnp.where(per_row(valid, index.ndim), index, x.shape[axes[0]])
    return scatter(x, value, index, axes=axes, mode=mode)


@define(Kind.MOVE)
def reinterpret(x: Array, *, dtype: DType) -> Array:
    """Return the bytes of each row as elements of another size."""
    length = x.shape[-1] * x.dtype.itemsize // dtype.itemsize
    return x.view(dtype) if math.prod(x.shape) else jnp.zeros((*x.shape[:-1], length), dtype)


@define(Kind.OPAQUE, lambda x, *, device: (x.shape, x.dtype))
def transfer(x: Array, *, device: Device) -> Array:
    """Move `x` to `device`. Inside one program there is only one, and JAX decides which."""
    return x


def _transfer_between_programs(x: Node, *, device: Device) -> Node:
    if any(end.is_host or isinstance(end, DeviceMesh) for end in (device, x.type.device)):
        return snapshot(host(x), x.type.dtype, device)
    data = place(on_device(x), device, copy=True)
    return leaf(input_step(data.shape, data.dtype, device), Buffer(data, owned=True))


for _dense in DispatchKey.AnyDense.expand():
    transfer.register(_dense, staged_from=0)(_transfer_between_programs)
