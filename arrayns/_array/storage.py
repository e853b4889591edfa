"""Arrays as handles: an owner holds a node, and a view looks into an owner.

The functions that take or return nodes expect the caller to hold the engine's lock.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple
from weakref import ref

import numpy as np
from jax.extend.core import find_top_trace

from arrayns_devices import Device

from .._engine.bind import bind, host, number, snapshot, wait
from .._engine.cuts import SOFT_LIMIT, consider_cut
from .._engine.graph import Node
from .._engine.observe import decide
from .._engine.schedule import compute
from .._engine.state import lock
from .._engine.tape import my_tapes, tapes
from .._engine.types import DType, Mode, Shape, check_limits
from .._kernels import creation, movement, windows
from .._kernels import elementwise as ew
from . import transposes
from .array import Array
from .dtypes import BOOL, INT64
from .layout import Layout, locate

_new, _new_tuple = object.__new__, tuple.__new__  # twice as fast as the constructors
_HOST_READ_BYTES = 16 << 10
_LEAST_CAPACITY = 4096


class Extent:
    """The number of valid rows, shared by all arrays that are known to have that many."""

    __slots__ = ("count", "capacity", "known", "__weakref__")

    def __init__(self, count: Node, capacity: int) -> None:
        self.count = count
        count.holders.append(ref(self))  # or a write could destroy what it is computed from
        self.capacity = capacity
        self.known: int | None = None

    def length(self) -> int:
        if self.known is None:
            with lock:
                self.known = decide(self.count)
                self.fit()
        return self.known

    def fit(self) -> None:
        """Lower the capacity towards the count, in steps large enough that few programs result."""
        count, capacity = int(host(self.count)), self.capacity
        while capacity // 16 >= max(count, _LEAST_CAPACITY // 4):
            capacity //= 16
        if capacity < self.capacity and self.known is None:
            require_within(self.count, capacity)
        self.capacity = capacity


def require_within(count: Node, capacity: int) -> None:
    """Tell any recording that it holds only while `count` is at most `capacity`."""
    if tapes:
        limit = number(capacity, INT64, count.type.device)
        decide(bind(ew.less_equal, count, limit, dtypes=(INT64, INT64, BOOL)))


class View(NamedTuple):
    """A bounded array is a view with an extent, of the first rows of a hidden owner."""

    owner: Array
    layout: Layout | None
    writable: bool = True
    parts: tuple[str | DType, ...] = ()  # "real", "imag", or a dtype to read the bits as
    extent: Extent | None = None

    @property
    def shape(self) -> Shape:
        if self.layout is not None:
            return self.layout.shape
        assert self.extent is not None
        length = self.extent.length()
        if not tapes:
            with lock:
                trimmed(self.owner, self.owner._node, self.extent)
        return (length, *self.owner._node.step.type.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.owner._node.step.type.shape if self.layout is None else self.layout.shape)

    @property
    def device(self) -> Device:
        return self.owner._node.step.type.device

    @property
    def dtype(self) -> DType:
        dtype = self.owner._node.step.type.dtype
        for part in self.parts:
            dtype = windows.part_dtype(dtype, part)
        return dtype


def wrap(node: Node) -> Array:
    """Return a new array that owns `node`. This runs once per operation."""
    x = _new(Array)
    x._node = node
    x._view = None
    x._cow = False
    x._trace = find_top_trace(())
    node.holders.append(ref(x))
    if tapes:
        for tape in my_tapes():
            tape.on_create(x)
    if node.weight > SOFT_LIMIT:
        consider_cut(node)
    return x


def from_view(view: Any) -> Array:
    x = _new(Array)
    x._view = view
    if tapes:
        for tape in my_tapes():
            tape.on_create(x)
    return x


def owner_of(x: Array) -> Array:
    return x if x._view is None else x._view.owner


def layout_of(x: Array) -> Layout:
    view = x._view
    if view is None:
        return Layout.whole(x._node.step.type.shape)
    return view.layout or Layout.whole(x.shape)


def is_writable(x: Array) -> bool:
    return x._view is None or x._view.writable


def view_of(x: Array, layout: Layout, *, writable: bool = True, part: Any = None) -> Array:
    """Return another view of the storage of `x`."""
    if len(layout.shape) > 32 or not writable:
        check_limits(layout.shape, x.dtype)
    if tapes:
        with lock:
            stored(x)
    owner, _, may_write, parts, _ = x._view or (x, None, True, (), None)
    parts = parts if part is None else (*parts, part)
    return from_view(_new_tuple(View, (owner, layout, writable and may_write, parts, None)))


def stored(x: Array) -> Node:
    """Return the node of the whole storage of `x`."""
    owner = x if x._view is None else x._view.owner
    node = owner._node
    for tape in tapes:
        node = tape.on_access(x, owner, node)
    return node


def value(x: Array) -> Node:
    """Return the node of the elements of `x`, in its shape."""
    view = x._view
    if view is None:
        return stored(x) if tapes else x._node
    layout = view.layout or layout_of(x)
    node = read(stored(x), layout)
    return _read_parts(node, view.parts) if view.parts else node


def _read_parts(node: Node, parts: tuple[str | DType, ...]) -> Node:
    for part in parts:
        node = bind(windows.read_part, node, part=part)
    return node


def is_on_host(node: Node) -> bool:
    """Whether Python can look at `node` directly: no launch, no transfer, and no tape to tell."""
    type_ = node.step.type
    return (
        node.buffer is not None
        and type_.mode < Mode.TRACED
        and (type_.device.is_host or node.buffer.host is not None)
        and not (tapes and my_tapes())
    )


def at_hand(x: Array) -> np.ndarray | None:
    """Return the value of the owner `x`, if Python can look at it directly."""
    buffer = x._node.buffer
    if buffer is not None and (data := buffer.host) is not None and not tapes:
        return data  # this needs no lock, since XLA overwrites nothing that an ndarray shows
    with lock:
        return host(x._node) if is_on_host(x._node) else None


def host_view(node: Node, layout: Layout) -> np.ndarray:
    """Return the elements of `layout` as a read-only ndarray, without copying them."""
    whole, size = host(node), node.step.type.dtype.itemsize
    if 0 in layout.shape:
        return np.broadcast_to(np.empty((), whole.dtype), layout.shape)
    strides = [stride * size for stride in layout.strides]
    memory = whole if whole.dtype.kind != "V" else whole.view(np.uint16)  # bfloat16 has no buffer
    return np.ndarray(layout.shape, whole.dtype, memory, layout.offset * size, strides)


def read(node: Node, layout: Layout) -> Node:
    """Return the elements of `layout`, which describes part of `node`."""
    type_ = node.step.type
    size = math.prod(layout.shape)
    if size == type_.size and layout.is_contiguous:
        return reshaped(node, layout.shape)
    if not size:
        return snapshot(np.empty(layout.shape, type_.dtype), type_.dtype, type_.device)
    if size * type_.dtype.itemsize < _HOST_READ_BYTES and is_on_host(node):
        result = snapshot(host_view(node, layout), type_.dtype, type_.device)
    elif size >= transposes.FROM and (order := layout.memory_order()):
        return transposes.transposed(read(node, layout.take_axes(order)), transposes.inverse(order))
    else:
        result = _windowed(windows.read, (node,), layout)
    result.bounds = node.bounds
    return result


def _windowed(op: Any, operands: tuple[Node, ...], layout: Layout) -> Node:
    type_ = operands[0].step.type
    window, starts = locate(type_.shape, layout)
    places = [number(start, INT64, type_.device) for start in starts]
    if tapes:
        for tape in my_tapes():
            tape.on_window(operands[0], layout, window, places)
    return bind(op, *operands, *places, window=window)


def reshaped(node: Node, shape: Shape) -> Node:
    if node.step.type.shape == shape:
        return node
    result: Node = bind(windows.reshape, node, shape=shape)
    result.bounds = node.bounds
    return result


def trimmed(owner: Array, node: Node, extent: Extent) -> Node:
    """Return `node`, the value of `owner`, at the extent's capacity; and free the rest."""
    type_ = node.step.type
    if type_.shape[0] <= extent.capacity:
        return node
    layout = Layout.whole((extent.capacity, *type_.shape[1:]))
    if is_on_host(node):
        smaller = snapshot(host_view(node, layout), type_.dtype, type_.device)
        smaller.bounds = node.bounds
    else:
        smaller = read(node, layout)
    if not tapes:
        hold(owner, smaller)
    return smaller


def hold(owner: Array, node: Node) -> None:
    """Make `node` the value of `owner`."""
    old = owner._node
    if old is not node:
        node.holders.append(ref(owner))
        owner._node = node
        old.holders = [link for link in old.holders if (h := link()) is not None and h is not owner]


def require_writable(x: Array) -> None:
    if not is_writable(x):
        raise ValueError(
            "assignment destination is read-only: it is broadcast, borrowed or from read_only. "
            "Write to x.copy() instead."
        )


def store(x: Array, node: Node) -> None:
    """Replace the whole storage of `x`. Every write ends here."""
    owner = owner_of(x)
    if node.step.type.mode is Mode.TRACED and owner._trace is not find_top_trace(()):
        raise TypeError(
            "cannot write a traced value into an array from outside the JAX transform. "
            "Pass the array in and return it, or use xp.jit, whose writes reach the caller."
        )
    if tapes:
        stored(x)
        for tape in reversed(tapes):
            tape.on_write(owner)
    hold(owner, node)
    owner._cow = False
    if node.weight > SOFT_LIMIT:
        consider_cut(node)


def assign(x: Array, node: Node) -> None:
    """Write `node`, which has the dtype and device of `x` and broadcasts to its shape."""
    require_writable(x)
    layout = layout_of(x)
    if not layout.size:
        return
    parts = x._view.parts if x._view else ()
    whole = stored(x)
    for depth in reversed(range(len(parts))):
        outer = _read_parts(read(whole, layout), parts[:depth])
        node = bind(windows.with_part, outer, node, part=parts[depth])
    if not layout.covers(whole.step.type.size):
        write_window(x, whole, node, layout)
        return
    if node.step.type.shape != layout.shape:
        node = bind(creation.broadcast, node, shape=layout.shape)
    store(x, shareable(reshaped(node, whole.step.type.shape)))


def write_window(x: Array, whole: Node, node: Node, layout: Layout) -> None:
    """Write `node` to `layout` of `whole`, which is the storage of `x`."""
    updated = _windowed(windows.write, (whole, node), layout)
    if updated.weight:  # each write is a loop of its own for XLA to compile
        updated.weight += 3
        updated.unclaimed += 3
    store(x, updated)


def shareable(node: Node) -> Node:
    """Return `node`, or a real copy if foreign code may write or delete its memory."""
    buffer = node.buffer
    if buffer is not None and (buffer.exposed or node.step.type.mode is Mode.BORROWED):
        node = bind(movement.duplicate, node)
        wait([node])
    elif len(node.holders) > 8 and not len(node.holders) % 8:
        node.holders = [link for link in node.holders if link() is not None]
    return node


def lazy_copy(x: Array) -> Array:
    """Return a row-major array that shares memory with `x` until one of them is written."""
    with lock:
        view, whole = x._view, stored(x)
        if view is not None and view.extent is not None:
            copy = from_view(View(wrap(shareable(whole)), None, extent=view.extent))
        elif view is None:
            copy = wrap(shareable(whole))
        elif view.layout.covers(whole.type.size) and not view.parts:
            copy = from_view(View(wrap(shareable(whole)), view.layout))
        else:
            node = value(x)
            if whole.buffer and whole.type.mode < Mode.TRACED:
                if whole.buffer.exposed or 2 * node.type.nbytes <= whole.type.nbytes:
                    compute([node])  # left pending, the part would keep the whole alive
            return wrap(node)
        if owner_of(copy)._node is whole:
            owner_of(x)._cow = owner_of(copy)._cow = True
        return copy
