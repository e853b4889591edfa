"""What is known of a value before it is computed."""

from __future__ import annotations

import enum
import math
import weakref
from typing import Any, TypeAlias

import jax
import numpy as np

from arrayns_devices import Device, has_dtype

from .state import lock, process

Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]

MAX_RANK = 64
MAX_BYTES = 2**47  # the address space of a process
LARGE = 64 << 10  # from this many bytes, copying a buffer costs more than launching a program


class Mode(enum.IntEnum):
    """When operations on a value run. The highest among the operands decides."""

    DEFERRED = 0
    BORROWED = 1  # at once, since someone else may write the memory
    TRACED = 2  # lowered on the spot, under one of JAX's transforms
    ABSTRACT = 3  # never: it stands for an argument of a body that is being recorded


class Type:
    """Shape, dtype, device and mode. Interned, so that keys hash and compare by identity."""

    __slots__ = ("shape", "dtype", "device", "mode", "size", "nbytes", "__weakref__")

    def __init__(self, shape: Shape, dtype: DType, device: Device, mode: Mode) -> None:
        self.shape = shape
        self.dtype = dtype
        self.device = device
        self.mode = mode
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize

    def with_mode(self, mode: Mode) -> Type:
        return type_of(self.shape, self.dtype, self.device, mode)

    def struct(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(self.shape, self.dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


_interned: weakref.WeakValueDictionary[tuple[Any, ...], Type] = weakref.WeakValueDictionary()


def type_of(shape: Shape, dtype: DType, device: Device, mode: Mode = Mode.DEFERRED) -> Type:
    """Return the one `Type` with these fields."""
    key = (shape, dtype, device, mode)
    found = _interned.get(key)
    if found is not None:
        return found
    check_limits(shape, dtype)
    if not has_dtype(device, dtype):
        raise ValueError(f"device {device} cannot hold {dtype}. Ask for a 32-bit dtype.")
    process.started = True
    with lock:
        return _interned.setdefault(key, Type(shape, dtype, device, mode))


def check_limits(shape: Shape, dtype: DType) -> None:
    """Refuse an array that no machine could index."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions, not {len(shape)}")
    if math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
        raise MemoryError(f"an array of shape {shape} and dtype {dtype} is over the 128 TiB limit")
