"""The name of a device, and the hardware behind it."""

from __future__ import annotations

import functools
import re
import threading
import weakref
from typing import Any, NoReturn, TypeAlias, TypeVar

import jax

from .keys import Backend

_PLATFORMS = {"cpu": "cpu", "gpu": "gpu", "cuda": "gpu", "rocm": "gpu", "tpu": "tpu"}
_NAME = re.compile(r"([a-z]+)(?::([0-9]+))?")
_instances: weakref.WeakValueDictionary[tuple[Any, ...], Any] = weakref.WeakValueDictionary()
_instances_lock = threading.Lock()


@jax.tree_util.register_static
@functools.total_ordering
class Device:
    """A place for arrays: `"cpu"`, `"cpu:1"`, `"gpu:0"`, `"cuda:0"`, `"tpu:0"` or a `jax.Device`.

    Building and comparing devices needs no hardware. Equal devices are the same object.
    """

    __slots__ = ("platform", "index", "is_host", "spans_processes", "__weakref__")
    platform: str
    index: int
    is_host: bool  # Python can read an array's memory where it lies
    spans_processes: bool

    def __new__(cls, device: DeviceLike, /) -> Device:
        if isinstance(device, Device):
            return device
        platform, index = _parse(device)
        is_host = platform == "cpu"
        return interned(cls, platform=platform, index=index, is_host=is_host, spans_processes=False)

    @property
    def backend(self) -> Backend:
        """The dispatch backend of this device's platform."""
        return Backend[self.platform.upper()]

    @property
    def jax_device(self) -> Any:
        """The `jax.Device` of this name. Raises `ValueError` if the machine has none."""
        found = hardware_of(self.platform)
        if self.index >= len(found):
            present = ", ".join(map(str, present_devices()))
            raise ValueError(f"device {self} is not present. This machine has {present}.")
        return found[self.index]

    @property
    def jax_devices(self) -> tuple[Any, ...]:
        """The `jax.Device`s that hold an array placed here."""
        return (self.jax_device,)

    def splits(self, shape: tuple[int, ...]) -> bool:
        """Return whether an array of `shape` is divided among several devices."""
        return False

    def _order(self) -> tuple[Any, ...]:
        return self.platform, self.index

    def __lt__(self, other: Device) -> bool:
        if not isinstance(other, Device):
            return NotImplemented
        return self._order() < other._order()

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Device is immutable")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)

    def __str__(self) -> str:
        return f"{self.platform}:{self.index}"

    def __repr__(self) -> str:
        return f"Device('{self}')"


# Pickles name the public path, so that they outlive a move of this module.
Device.__module__ = "arrayns_devices"


DeviceLike: TypeAlias = Device | str | jax.Device
_D = TypeVar("_D", bound=Device)


def interned(cls: type[_D], **fields: Any) -> _D:
    """Return the one instance of `cls` with these fields."""
    key = (cls, *fields.values())
    with _instances_lock:
        self = _instances.get(key)
        if self is None:
            self = _instances[key] = object.__new__(cls)
            for name, field in fields.items():
                object.__setattr__(self, name, field)
    return self


def _parse(device: object) -> tuple[str, int]:
    if isinstance(device, jax.Device):
        platform = _PLATFORMS.get(device.platform)
        if platform is None or device not in hardware_of(platform):
            raise ValueError(f"{device!r} is not a CPU, GPU or TPU of this process")
        return platform, hardware_of(platform).index(device)
    if not isinstance(device, str):
        raise TypeError(f"a device is a Device, a string or a jax.Device, not {device!r}")
    match = _NAME.fullmatch(device)
    if match is None or match[1] not in _PLATFORMS:
        raise ValueError(f"unknown device {device!r}. Write 'cpu', 'gpu:1', 'cuda:1' or 'tpu:0'.")
    return _PLATFORMS[match[1]], int(match[2] or 0)


@functools.cache
def hardware_of(platform: str, process: int | None = None) -> tuple[Any, ...]:
    """Return the `jax.Device`s that a process, by default this one, has on `platform`."""
    try:
        devices = jax.devices(platform)
    except RuntimeError:  # JAX's way to say that the platform is absent
        return ()
    process = jax.process_index(platform) if process is None else process
    return tuple(d for d in devices if d.process_index == process)


def present_devices() -> tuple[Device, ...]:
    """Return the devices of this process, in order."""
    return tuple(Device(d) for platform in ("cpu", "gpu", "tpu") for d in hardware_of(platform))
