"""Which dtypes a device can hold."""

from typing import Any

import numpy as np

from .device import Device

# TPUs emulate 64-bit integers exactly, but have no IEEE double precision.
_SUBSTITUTES: dict[str, dict[np.dtype[Any], np.dtype[Any]]] = {
    "cpu": {},
    "gpu": {},
    "tpu": {
        np.dtype("float64"): np.dtype("float32"),
        np.dtype("complex128"): np.dtype("complex64"),
    },
}


def narrow(dtype: np.dtype[Any], device: Device) -> np.dtype[Any]:
    """Return `dtype`, or its 32-bit counterpart if `device` lacks it."""
    return _SUBSTITUTES[device.platform].get(dtype, dtype)


def has_dtype(device: Device, dtype: np.dtype[Any]) -> bool:
    """Return whether `device` can hold arrays of `dtype`."""
    return dtype not in _SUBSTITUTES[device.platform]
