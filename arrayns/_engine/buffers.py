"""Memory that holds a value, who may reuse it, and the pool of dead buffers."""

from __future__ import annotations

import collections
import weakref
from typing import Any

import jax
import numpy as np

from arrayns_devices import Device, DeviceMesh

from .spread import collect, spread
from .state import apart_from_caller, process, refuse_if_forked
from .types import DType, Shape, Type

ALIGNMENT = 64  # XLA uses host memory in place only if it is aligned like this
HOST_LIMIT = 16 << 10  # bytes; smaller imports are cheaper to pass at each launch than to place


class _Lease(weakref.ref):
    """Outlives its buffer, and carries the memory into the pool."""

    __slots__ = ("data", "key")
    data: Any
    key: tuple[Shape, DType, Device]


# The operating system hands out fresh large blocks a page at a time, which costs several times
# more than filling them. So dead ones wait here, at most 896 MiB in all. A weak reference's
# callback appends them: a finaliser written in Python could swallow a KeyboardInterrupt.
POOL_MIN = 1 << 20
_POOLS: dict[int, collections.deque[_Lease]] = {
    4 << 20: collections.deque(maxlen=16),
    32 << 20: collections.deque(maxlen=8),
    192 << 20: collections.deque(maxlen=3),
}


class Buffer:
    """A `jax.Array`, a small ndarray that nobody writes, or a tracer."""

    __slots__ = ("data", "host", "owned", "exposed", "lease", "__weakref__")

    def __init__(self, data: Any, owned: bool = False, host: Any = None) -> None:
        self.data = data
        self.host = host  # a read-only ndarray of the same value, once one was needed
        self.owned = owned  # XLA allocated it for us, and we may overwrite it
        self.exposed = False  # JAX code holds it, and may donate it
        self.lease: _Lease | None = None

    def disown(self) -> None:
        """Never donate or recycle this memory."""
        self.owned = False
        self.lease = None

    def share(self) -> Any:
        """Return the `jax.Array` for other JAX code to keep."""
        if self.owned:
            self.disown()
            # A program loaded from disk gives its results a type that jax 0.12 finds unequal to
            # every other. Wrapping the memory anew repairs that.
            data = self.data
            with jax.enable_x64(True):
                self.data = jax.make_array_from_single_device_arrays(
                    data.shape, data.sharding, [data]
                )
        return self.data

    def recycle_when_dead(self, type_: Type) -> None:
        if (pool := pool_for(type_)) is not None:
            lease = _Lease(self, pool.append)
            lease.data, lease.key = self.data, (type_.shape, type_.dtype, type_.device)
            self.lease = lease


def pool_for(type_: Type) -> collections.deque[_Lease] | None:
    """Return the pool that buffers of this type pass through, if any."""
    if type_.nbytes < POOL_MIN or not type_.device.is_host:
        return None
    return next((pool for limit, pool in _POOLS.items() if type_.nbytes <= limit), None)


def take_recycled(type_: Type) -> jax.Array | None:
    """Remove and return a dead buffer of this type."""
    pool = pool_for(type_)
    assert pool is not None
    key = (type_.shape, type_.dtype, type_.device)
    for lease in reversed(pool.copy()):
        if lease.key == key and lease.data is not None:
            data, lease.data = lease.data, None
            if lease in pool:
                pool.remove(lease)
            return data
    if len(pool) == pool.maxlen:
        pool.popleft()
    return None


def empty_pools() -> None:
    for pool in _POOLS.values():
        pool.clear()


def aligned_empty(shape: Shape, dtype: DType) -> np.ndarray:
    """Return uninitialised host memory that XLA can use without a copy."""
    nbytes = int(np.prod(shape)) * dtype.itemsize
    block = np.empty(nbytes + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + nbytes].view(dtype).reshape(shape)


def place(data: Any, device: Device, *, copy: bool = False) -> jax.Array:
    """Return `data` as a `jax.Array` on `device`. Aligned host memory is shared, not copied."""
    refuse_if_forked()
    if isinstance(device, DeviceMesh):
        return spread(data, device)
    with apart_from_caller():
        return jax.device_put(data, device.jax_device, may_alias=False if copy else None)


def from_host(data: np.ndarray, device: Device) -> Buffer:
    """Return a buffer of `data`, which nobody may write from now on."""
    data.flags.writeable = False
    on_cpu = device.platform == "cpu"
    if data.ndim == 0 or (on_cpu and data.nbytes < HOST_LIMIT and not device.splits(data.shape)):
        return Buffer(data, host=data)
    return Buffer(place(data, device), owned=not on_cpu, host=data if device.is_host else None)


def to_host(buffer: Buffer, type_: Type) -> np.ndarray:
    """Wait for `buffer` and return it as a read-only ndarray, without a copy on a CPU."""
    if buffer.exposed:
        require_alive(buffer)
    if buffer.host is not None:
        return buffer.host
    refuse_if_forked()
    process.waits += 1
    if isinstance(type_.device, DeviceMesh):
        return collect(buffer.data, type_)
    host = np.asarray(poll(buffer.data))
    # A view blocks donation, so none is kept of a buffer that JAX code may want to donate.
    if type_.device.is_host and not buffer.exposed:
        buffer.host = host
    return host


def poll(data: Any) -> Any:
    """Watch briefly for `data` to be ready. Waking a thread takes longer than a small program."""
    for _ in range(2000 if process.last_was_brief else 0):
        if data.is_ready():
            break
    return data


def require_alive(buffer: Buffer) -> None:
    if isinstance(buffer.data, jax.Array) and buffer.data.is_deleted():
        raise RuntimeError(
            "this array needs a jax.Array that was deleted or donated by JAX code. "
            "To keep the value, call x.copy() before handing x to such code."
        )
