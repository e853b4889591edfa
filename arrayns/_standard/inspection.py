"""What this namespace and its devices can do."""

from typing import Any

from arrayns_devices import Device, DeviceLike, current_device, has_dtype, narrow, present_devices

from .._array.dtypes import COMPLEX128, FLOAT64, INT64, STANDARD
from .._engine.types import MAX_RANK, DType
from .data_types import isdtype


def _device(device: DeviceLike | None) -> Device:
    return current_device() if device is None else Device(device)


class Info:
    """The object that `__array_namespace_info__` returns."""

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard work."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Return where new arrays go in this thread or task."""
        return current_device()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """Return the dtypes that `device` uses when none is given."""
        return {
            "real floating": narrow(FLOAT64, _device(device)),
            "complex floating": narrow(COMPLEX128, _device(device)),
            "integral": INT64,
            "indexing": INT64,
        }

    def devices(self) -> tuple[Device, ...]:
        """Return the devices of this process, and the default one if that is a mesh."""
        return tuple(dict.fromkeys([*present_devices(), current_device()]))

    def dtypes(self, *, device: DeviceLike | None = None, kind: Any = None) -> dict[str, DType]:
        """Return the standard's dtypes that `device` can hold, by name, optionally of a kind."""
        return {
            name: dtype
            for name, dtype in STANDARD.items()
            if has_dtype(_device(device), dtype) and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """Return an object that describes the devices, dtypes and capabilities."""
    return Info()
