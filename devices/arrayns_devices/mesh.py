"""Several devices used as one."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

import jax

from .device import Device, DeviceLike, hardware_of, interned

_MIN_SPLIT = 1024
_Member: TypeAlias = tuple[int | None, Device]  # a process, or None for whichever is asking


@jax.tree_util.register_static
class DeviceMesh(Device):
    """Devices of one platform that share each array's rows. It goes wherever a `Device` does.

    `devices` holds names, `Device`s or `jax.Device`s, the last also of other processes. An array
    with fewer than `min_split` elements, or fewer rows than devices, is copied to each instead.
    """

    __slots__ = ("members", "min_split")
    members: tuple[_Member, ...]
    min_split: int

    def __new__(cls, devices: Iterable[DeviceLike], /, min_split: int = _MIN_SPLIT) -> DeviceMesh:
        if isinstance(devices, str) or not isinstance(devices, Iterable):
            raise TypeError(f"DeviceMesh: expected a sequence of devices, not {devices!r}")
        members = tuple(map(_member, devices))
        if len({device.platform for _, device in members}) != 1:
            raise ValueError("DeviceMesh: expected at least one device, and all of one platform")
        spans = any(process is not None for process, _ in members)
        if spans:
            members = tuple((jax.process_index() if p is None else p, d) for p, d in members)
        if len(set(members)) < len(members):
            raise ValueError("DeviceMesh: a device is listed twice")
        return _mesh(members, max(operator.index(min_split), 1))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def jax_device(self) -> Any:
        raise ValueError(f"{self} is several devices. See its jax_devices or jax_mesh.")

    @property
    def jax_devices(self) -> tuple[Any, ...]:
        """The `jax.Device`s, in the order of the rows. Raises `ValueError` if one is absent."""
        return tuple(self.jax_mesh.devices)

    @property
    def jax_mesh(self) -> jax.sharding.Mesh:
        """The devices as a `jax.sharding.Mesh` with the one axis `"rows"`."""
        return _jax_mesh(self.members)

    def splits(self, shape: tuple[int, ...]) -> bool:
        return bool(shape) and shape[0] >= len(self) > 1 and math.prod(shape) >= self.min_split

    def _order(self) -> tuple[Any, ...]:
        members = [(-1 if process is None else process, d.index) for process, d in self.members]
        return self.platform, math.inf, members, self.min_split

    def __reduce__(self) -> tuple[Any, ...]:
        return _mesh, (self.members, self.min_split)

    def __str__(self) -> str:
        names = (f"{d}" if p is None else f"{d} of process {p}" for p, d in self.members)
        setting = f"; min_split={self.min_split}" * (self.min_split != _MIN_SPLIT)
        return f"mesh({', '.join(names)}{setting})"

    def __repr__(self) -> str:
        return "DeviceMesh" + str(self).removeprefix("mesh")


def _mesh(members: tuple[_Member, ...], min_split: int) -> DeviceMesh:
    process, first = members[0]
    fields = {"platform": first.platform, "is_host": False, "spans_processes": process is not None}
    return interned(DeviceMesh, members=members, min_split=min_split, **fields)


# Pickles name the public paths, so that they outlive a move of this module.
DeviceMesh.__module__ = _mesh.__module__ = "arrayns_devices"


def _member(device: Any) -> _Member:
    if isinstance(device, DeviceMesh):
        raise TypeError("DeviceMesh: a mesh cannot be part of another")
    if isinstance(device, jax.Device) and device.process_index != device.client.process_index():
        name = Device(device.platform).platform
        index = hardware_of(name, device.process_index).index(device)
        return device.process_index, Device(f"{name}:{index}")
    return None, Device(device)


@functools.lru_cache(64)
def _jax_mesh(members: tuple[_Member, ...]) -> jax.sharding.Mesh:
    found = []
    for process, device in members:
        present = hardware_of(device.platform, process)
        if process is not None and device.index >= len(present):
            raise ValueError(f"device {device} of process {process} is not present")
        found.append(device.jax_device if process is None else present[device.index])
    if all(d.process_index != d.client.process_index() for d in found):
        raise ValueError("this process has none of the mesh's devices")
    return jax.sharding.Mesh(found, ("rows",), axis_types=(jax.sharding.AxisType.Auto,))
