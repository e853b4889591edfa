"""Handing arrays to NumPy, JAX, DLPack and pickle."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from arrayns_devices import Device, DeviceLike, DeviceMesh, resolve

from .._engine.bind import bind, buffer_of, host, jax_value, on_device, snapshot
from .._engine.buffers import Buffer, place
from .._engine.executable import finish_launches
from .._engine.graph import Node, downstream, leaf
from .._engine.observe import export
from .._engine.schedule import compute
from .._engine.state import lock
from .._engine.steps import input_step
from .._engine.types import LARGE, DType, Mode, Shape
from .._kernels import movement
from . import convert
from .array import Array
from .dtypes import BFLOAT16, as_dtype
from .storage import from_view, hold, host_view, layout_of, owner_of, shareable, stored, value

PICKLE_FORMAT = 1


def to_numpy(x: Array, *, harmless: bool = False) -> np.ndarray:
    """Return the value of `x` as a read-only ndarray that no later write changes."""
    with lock:
        if x._view is not None and not x._view.parts:
            layout, whole = layout_of(x), stored(x)
            on_cpu = whole.type.device.is_host
            most = x._view.extent or whole.type.nbytes < LARGE or 4 * layout.size >= whole.type.size
            if most or (on_cpu and whole.buffer):
                export(whole, harmless=harmless)
                return host_view(whole, layout)
        node = value(x)
        export(node, harmless=harmless)
        return host(node).view()


def _exclusive(x: Array) -> Node:
    """Return a computed node of `x` that no other storage or pending node reads."""
    layout = layout_of(x)
    node = value(x)
    export(node)
    buffer_of(node)
    if node is not owner_of(x)._node:
        return node if not node.is_held() else _copied(node)
    assert layout.shape == node.type.shape
    others = any((h := link()) is not None and h is not owner_of(x) for link in node.holders)
    if others or node.pending_readers():
        hold(owner_of(x), node := _copied(node))
    return node


def _copied(node: Node) -> Node:
    type_ = node.type
    data = place(on_device(node), type_.device, copy=True).block_until_ready()
    return leaf(input_step(type_.shape, type_.dtype, type_.device), Buffer(data, True))


def to_jax(x: Array) -> jax.Array:
    """Return the value of `x` as a `jax.Array` that JAX code may keep or donate."""
    with lock:
        type_ = stored(x).type
        if type_.mode is Mode.TRACED or isinstance(type_.device, DeviceMesh):
            node = shareable(value(x)) if type_.mode is Mode.BORROWED else value(x)
            export(node)
            if type_.mode is not Mode.TRACED:
                buffer_of(node)
            return jax_value(node)
        node = _exclusive(x)
        if node.type.mode is Mode.BORROWED:
            return on_device(_copied(node))
        on_device(node)
        assert node.buffer is not None
        node.buffer.exposed, node.buffer.host = True, None
        return node.buffer.share()


def dlpack_device(x: Array) -> tuple[int, int]:
    device = x.device
    if device.is_host or isinstance(device, DeviceMesh):
        return 1, 0  # all CPU devices share the host's memory, and a mesh exports a copy there
    with lock:
        kind, index = on_device(snapshot(np.zeros(1), as_dtype("f4"), device)).__dlpack_device__()
    return int(kind), index


def to_dlpack(x: Array, stream: Any, max_version: Any, dl_device: Any, copy: bool | None) -> Any:
    """Return a capsule. Its consumer may write, so the array is borrowed until its next write."""
    if dl_device is not None and tuple(dl_device) != dlpack_device(x):
        if copy is False or tuple(dl_device) != (1, 0):
            raise BufferError(f"cannot export an array on {x.device} to DLPack device {dl_device}")
        return to_numpy(x).__dlpack__(max_version=max_version, copy=True)
    if isinstance(mesh := x.device, DeviceMesh):
        if copy is not False:
            return to_dlpack(convert.moved(x, Device("cpu")), stream, max_version, None, True)
        apart = mesh.platform != "cpu" or mesh.spans_processes or mesh.splits(owner_of(x).shape)
        if apart or x.dtype == BFLOAT16:
            raise BufferError(f"copy=False, but no one block of memory holds this array on {mesh}")
    with lock:
        owner, layout = owner_of(x), layout_of(x)
        on_cpu = x.device.platform == "cpu"
        if on_cpu and stream is not None:
            raise ValueError("__dlpack__: stream must be None for an array on a CPU")
        whole = layout.shape == owner.shape and layout.covers(owner.size)
        plain = x._view is None or not x._view.parts
        as_ndarray = on_cpu and x.dtype != BFLOAT16
        writable = x._view is None or x._view.writable
        versioned = max_version is not None and max_version[0] >= 1
        # PyTorch aborts the process on negative strides.
        shares = plain and (whole or (as_ndarray and min(layout.strides, default=0) >= 0))
        if copy or not shares or not (writable or (as_ndarray and versioned)):
            if copy is False:
                raise BufferError("copy=False, but this view can be exported only as a copy")
            if as_ndarray:
                return to_numpy(x).__dlpack__(max_version=max_version, copy=True)
            node = bind(movement.duplicate, value(x))
            export(node)
            return _capsule(buffer_of(node).share())
        node = _lend(owner)
        if not as_ndarray:
            return _capsule(on_device(node))
        shown = host_view(node, layout)
        if writable and layout.size:
            shown = np.asarray(_Writable(shown))
        elif writable:
            shown = np.array(shown)
        return shown.__dlpack__(max_version=max_version)


def _capsule(data: jax.Array) -> Any:
    # Finished work is safe on every stream. JAX would take -1, for "no stream", as an address.
    return data.block_until_ready().__dlpack__()


class _Writable:
    """The memory of a read-only ndarray, offered as writable."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}


def _unshared(owner: Array, node: Node) -> jax.Array:
    """Finish the work that reads `node`, and return its value in memory that only `owner` has."""
    buffer = buffer_of(node)
    readers = list(downstream(node.pending_readers(), lambda reader: not reader.step.parts))
    compute([r for r in readers if r.type.nbytes <= node.type.nbytes and not r.type.mode])
    # A jax.Array that someone else holds must stay as it is.
    node = _copied(node) if buffer.exposed else _exclusive(owner)
    data = on_device(node)
    finish_launches()
    assert node.buffer is not None
    node.buffer.disown()
    return data


def _lend(owner: Array) -> Node:
    """Give `owner` memory that others may write, and mark it borrowed."""
    node = stored(owner)
    export(node)
    if node.type.mode is Mode.BORROWED:
        return node
    type_ = node.type
    if isinstance(type_.device, DeviceMesh):  # each launch then sends this one replica to all
        memory = np.array(host(node)).view()
        memory.flags.writeable = False
        buffer = Buffer(memory, host=memory)
    else:
        buffer = Buffer(_unshared(owner, node))
    lent = leaf(input_step(type_.shape, type_.dtype, type_.device, Mode.BORROWED), buffer)
    hold(owner, lent)
    owner._cow = False
    return lent


def reduce_for_pickle(x: Array) -> tuple[Any, ...]:
    data = np.ascontiguousarray(to_numpy(x)).reshape(-1)
    little = data.byteswap() if np.little_endian is False else data
    return restore, (PICKLE_FORMAT, x.dtype.name, x.shape, x.device, little.view(np.uint8))


def restore(version: int, dtype: str, shape: Shape, device: DeviceLike, data: np.ndarray) -> Array:
    """Rebuild a pickled array, on the default device if its own is not present."""
    if version != PICKLE_FORMAT:
        raise ValueError(f"this array was pickled in format {version}. Upgrade arrayns to load it.")
    kind: DType = as_dtype(dtype)
    values = np.asarray(data).view(kind).reshape(shape)
    try:
        place_ = resolve(device)
    except ValueError:
        place_ = resolve(None)
    return convert.to_array(values if np.little_endian else values.byteswap(), kind, place_, None)


restore.__module__, restore.__qualname__ = "arrayns", "_restore_array"  # a name that never moves


class Opaque:
    """What an array holds when pytree code rebuilt it around something that is not an array."""

    layout = extent = None

    def __init__(self, content: Any, device: Device) -> None:
        self.content, self.device = content, device

    shape = property(lambda self: self.content.shape)
    ndim = property(lambda self: len(self.content.shape))
    dtype = property(lambda self: self.content.dtype)

    def __getattr__(self, name: str) -> Any:
        raise TypeError(f"this Array is a pytree placeholder around {self.content!r}")


def _flatten(x: Array) -> tuple[tuple[Any], Device]:
    if type(x._view) is Opaque:
        return (x._view.content,), x._view.device
    return (to_jax(x),), x.device


def _unflatten(device: Device, leaves: tuple[Any]) -> Array:
    (content,) = leaves
    if isinstance(content, jax.Array | np.ndarray | np.generic):
        try:
            return convert.as_array(content, device)
        except (TypeError, ValueError):
            pass
    return from_view(Opaque(content, device))


jax.tree_util.register_pytree_node(Array, _flatten, _unflatten)
