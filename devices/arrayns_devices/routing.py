"""Which device new arrays go to."""

import contextlib
import functools
from collections.abc import Iterator
from contextvars import ContextVar

import jax

from .device import Device, DeviceLike

_chosen: ContextVar[Device | None] = ContextVar("arrayns_default_device", default=None)


@functools.cache
def _first_device() -> Device:
    return Device(jax.local_devices()[0])


def current_device() -> Device:
    """Return the innermost `default_device`, or else the first device of JAX's best backend."""
    return _chosen.get() or _first_device()


def resolve(device: DeviceLike | None) -> Device:
    """Return the device that a `device=` argument means, which must be present."""
    if device is None:
        return current_device()
    return _present(Device(device))


@functools.lru_cache(256)
def _present(device: Device) -> Device:
    _ = device.jax_devices
    return device


@contextlib.contextmanager
def default_device(device: DeviceLike) -> Iterator[Device]:
    """Put new arrays on `device` within the block, in this thread or asyncio task only."""
    resolved = resolve(device)
    token = _chosen.set(resolved)
    try:
        yield resolved
    finally:
        _chosen.reset(token)
