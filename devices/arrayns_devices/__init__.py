"""Devices, what they can hold, and dispatch keys. This package knows nothing of arrays."""

from .capabilities import has_dtype, narrow
from .device import Device, DeviceLike, present_devices
from .keys import Backend, DispatchKey, DispatchKeySet
from .mesh import DeviceMesh, _mesh  # noqa: F401 (pickles name it)
from .routing import current_device, default_device, resolve

__all__ = [
    "Backend",
    "Device",
    "DeviceLike",
    "DeviceMesh",
    "DispatchKey",
    "DispatchKeySet",
    "current_device",
    "default_device",
    "has_dtype",
    "narrow",
    "present_devices",
    "resolve",
]
