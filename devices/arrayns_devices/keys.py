"""Dispatch keys: a set of them is one integer of backend bits and functionality bits."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar


class Backend(enum.Enum):
    """A kind of hardware, in rising priority. The value is its bit in a key set."""

    CPU = 1
    GPU = 2
    TPU = 4


_BACKENDS = 7
_DENSE, _TRACED, _SHARDED, _BOUNDED = 8, 16, 32, 64  # in rising priority


class DispatchKey(enum.Enum):
    """What a kernel is registered for. The value is the key's bits in a key set."""

    # Building blocks: a functionality that still needs a backend.
    Dense = _DENSE
    Sharded = _SHARDED
    Bounded = _BOUNDED

    # Runtime keys, in rising priority.
    DenseCPU = _DENSE | Backend.CPU.value
    DenseGPU = _DENSE | Backend.GPU.value
    DenseTPU = _DENSE | Backend.TPU.value
    Traced = _TRACED
    ShardedCPU = _SHARDED | Backend.CPU.value
    ShardedGPU = _SHARDED | Backend.GPU.value
    ShardedTPU = _SHARDED | Backend.TPU.value
    BoundedCPU = _BOUNDED | Backend.CPU.value
    BoundedGPU = _BOUNDED | Backend.GPU.value
    BoundedTPU = _BOUNDED | Backend.TPU.value

    # Aliases: one functionality on every backend.
    AnyDense = _DENSE | _BACKENDS
    AnySharded = _SHARDED | _BACKENDS
    AnyBounded = _BOUNDED | _BACKENDS

    @property
    def is_alias(self) -> bool:
        """Whether this key stands for several runtime keys."""
        return self.value & _BACKENDS == _BACKENDS

    @property
    def is_runtime(self) -> bool:
        """Whether an operand can carry this key."""
        return self is DispatchKey.Traced or (self.value & _BACKENDS).bit_count() == 1

    def expand(self) -> DispatchKeySet:
        """Return the set of runtime keys that this key stands for."""
        return DispatchKeySet(self)


_RUNTIME_KEYS = tuple(key for key in DispatchKey if key.is_runtime)


@dataclass(frozen=True, slots=True, init=False, repr=False)
class DispatchKeySet:
    """An immutable set that holds every pairing of its backends with its functionalities."""

    raw: int
    FULL: ClassVar[DispatchKeySet]

    def __init__(self, keys: DispatchKey | Backend | Iterable[DispatchKey | Backend] = ()) -> None:
        if isinstance(keys, DispatchKeySet):
            raw = keys.raw
        else:
            raw = 0
            for key in keys if isinstance(keys, Iterable) else (keys,):
                raw |= _bits(key)
        object.__setattr__(self, "raw", raw)

    @property
    def empty(self) -> bool:
        """Whether no bit is set."""
        return self.raw == 0

    def has(self, key: DispatchKey | Backend) -> bool:
        """Return whether the set holds `key`; for an alias, all that it expands to."""
        return self.raw & _bits(key) == key.value

    __contains__ = has

    def has_backend(self, backend: Backend) -> bool:
        """Return whether the bit of `backend` is set."""
        return self.has(Backend(backend))

    def add(self, key: DispatchKey | Backend) -> DispatchKeySet:
        """Return the set with `key` added."""
        return self | DispatchKeySet(key)

    def remove(self, key: DispatchKey | Backend) -> DispatchKeySet:
        """Return the set without a backend, or without a key's functionality."""
        if isinstance(key, Backend):
            return _from_raw(self.raw & ~key.value)
        return self - DispatchKeySet(key)

    def highest_priority(self) -> DispatchKey | None:
        """Return the runtime key that dispatch tries first, if there is one."""
        return next(reversed(list(self)), None)

    def highest_priority_backend(self) -> Backend | None:
        """Return the highest backend in the set, if there is one."""
        return next(filter(self.has, reversed(Backend)), None)

    def __or__(self, other: DispatchKeySet) -> DispatchKeySet:
        if not isinstance(other, DispatchKeySet):
            return NotImplemented
        return _from_raw(self.raw | other.raw)

    def __and__(self, other: DispatchKeySet) -> DispatchKeySet:
        if not isinstance(other, DispatchKeySet):
            return NotImplemented
        return _from_raw(self.raw & other.raw)

    def __sub__(self, other: DispatchKeySet) -> DispatchKeySet:
        # Backends stay, since the remaining functionalities share them.
        if not isinstance(other, DispatchKeySet):
            return NotImplemented
        return _from_raw(self.raw & (_BACKENDS | ~other.raw))

    def __iter__(self) -> Iterator[DispatchKey]:
        return filter(self.has, _RUNTIME_KEYS)

    def __bool__(self) -> bool:
        return not self.empty

    def __repr__(self) -> str:
        return f"DispatchKeySet({', '.join(key.name for key in self)})"


def _bits(key: object) -> int:
    if not isinstance(key, DispatchKey | Backend):
        raise TypeError(f"expected a DispatchKey or a Backend, got {key!r}")
    return key.value


def _from_raw(raw: int) -> DispatchKeySet:
    keys = DispatchKeySet()
    object.__setattr__(keys, "raw", raw)
    return keys


DispatchKeySet.FULL = DispatchKeySet(DispatchKey)
