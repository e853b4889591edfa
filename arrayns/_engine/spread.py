"""Buffers on a mesh.

JAX splits only a length that divides evenly, so a buffer has spare rows at its end. They are cut
off as a program starts and added as it ends, which moves no data, so no kernel ever sees them.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from arrayns_devices import Device, DeviceMesh

from .compiler import Effort, compile_function
from .state import apart_from_caller
from .types import Shape, Type


def sharding(mesh: DeviceMesh, split: bool) -> NamedSharding:
    return NamedSharding(mesh.jax_mesh, PartitionSpec("rows") if split else PartitionSpec())


def replicate_small(values: Any, mesh: Device) -> Any:
    """Give every device all of each small value, as the kernels for one device assume."""

    def settle(x: jax.Array) -> jax.Array:
        if not isinstance(mesh, DeviceMesh) or mesh.splits((x.size,)):
            return x
        return jax.lax.with_sharding_constraint(x, sharding(mesh, False))

    return jax.tree.map(settle, values)


def with_rows(x: Any, length: int, xp: Any = jnp) -> Any:
    """Return the first `length` rows of `x`, with zeros for those it lacks."""
    if len(x) >= length:
        return x[:length]
    return xp.pad(x, [(0, length - len(x))] + [(0, 0)] * (x.ndim - 1))


def even_length(length: int, mesh: DeviceMesh) -> int:
    return length + -length % len(mesh)


@functools.lru_cache(1024)
def _buffer_of(shape: Shape, dtype: Any, mesh: DeviceMesh) -> jax.ShapeDtypeStruct:
    split = mesh.splits(shape)
    padded = (even_length(shape[0], mesh), *shape[1:]) if split else shape
    return jax.ShapeDtypeStruct(padded, dtype, sharding=sharding(mesh, split))


def _in_shape(x: Any, shape: Shape) -> Any:
    return x if x.shape == shape else with_rows(x, shape[0])


@functools.lru_cache(256)
def _resizer(shape: Shape, target: NamedSharding) -> Any:
    return jax.jit(lambda x: jnp.copy(_in_shape(x, shape)), out_shardings=target)


def _resized(data: jax.Array, shape: Shape, target: NamedSharding) -> jax.Array:
    with apart_from_caller():
        return _resizer(shape, target)(data)


def spread(data: Any, mesh: DeviceMesh) -> jax.Array:
    """Return an ndarray, or a `jax.Array` that lies in any way, as a buffer on `mesh`."""
    buffer = _buffer_of(data.shape, data.dtype, mesh)

    def block(index: Any) -> np.ndarray:
        if not mesh.splits(data.shape):
            return np.asarray(data)
        return with_rows(data[index], buffer.shape[0] // len(mesh), np)

    with apart_from_caller():
        if not isinstance(data, jax.Array):
            return jax.make_array_from_callback(buffer.shape, buffer.sharding, block)
        if data.shape == buffer.shape:
            return jax.device_put(data, buffer.sharding)
        return _resized(jax.device_put(data, sharding(mesh, False)), buffer.shape, buffer.sharding)


def without_padding(data: jax.Array, type_: Type) -> jax.Array:
    """Return a copy of a buffer in its true shape: split if JAX can, and otherwise replicated."""
    mesh, shape = type_.device, type_.shape
    assert isinstance(mesh, DeviceMesh)
    return _resized(data, shape, sharding(mesh, mesh.splits(shape) and not shape[0] % len(mesh)))


def collect(data: jax.Array, type_: Type) -> np.ndarray:
    """Return all of a buffer's value. The processes of a mesh must do this together."""
    mesh = type_.device
    assert isinstance(mesh, DeviceMesh)
    if mesh.spans_processes and not data.is_fully_replicated:
        data = _resized(spread(data, mesh), data.shape, sharding(mesh, False))
    elif not data.is_fully_replicated:  # JAX would keep the host's copy for as long as `data`
        shards = [shard.data for shard in data.addressable_shards]
        with jax.enable_x64(True):
            data = jax.make_array_from_single_device_arrays(data.shape, data.sharding, shards)
    return _in_shape(np.asarray(data), type_.shape)


class MeshProgram:
    """A function of values in their true shapes, compiled to take and give buffers."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Sequence[Any]],
        structs: Sequence[jax.ShapeDtypeStruct],
        results: Sequence[Type],
        mesh: DeviceMesh,
        *,
        donated: int,
        effort: Effort,
    ) -> None:
        self.mesh = mesh
        self.inputs = [_buffer_of(s.shape, s.dtype, mesh) for s in structs]
        outputs = [_buffer_of(t.shape, t.dtype, mesh) for t in results]

        def padded(*buffers: Any) -> list[Any]:
            values = function(*(_in_shape(x, s.shape) for x, s in zip(buffers, structs)))
            return [_in_shape(x, output.shape) for x, output in zip(values, outputs)]

        shardings = [output.sharding for output in outputs]
        self.compiled = compile_function(
            name, padded, self.inputs, mesh, donated=donated, effort=effort, shardings=shardings
        )
        self.memory_analysis, self.as_text = self.compiled.memory_analysis, self.compiled.as_text

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*map(self._conform, args, self.inputs))

    def _conform(self, data: Any, buffer: jax.ShapeDtypeStruct) -> Any:
        if isinstance(data, jax.Array):
            fits = data.shape == buffer.shape and data.sharding == buffer.sharding
        else:
            fits = buffer.sharding.is_fully_replicated
        return data if fits else spread(data, self.mesh)
