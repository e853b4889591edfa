"""A step is an op applied to operand types: everything about a node but the data."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from arrayns_devices import Device, DispatchKey, DispatchKeySet

from .ops import Op, Staged, pick, tracing
from .spread import replicate_small
from .state import apart_from_caller
from .types import DType, Mode, Shape, Type, type_of

Params: TypeAlias = tuple[tuple[str, Any], ...]


class Step:
    """Interned, so that a graph's structure is a flat tuple that hashes by identity."""

    __slots__ = ("op", "params", "type", "parts", "keys", "mode", "work", "packed", "__weakref__")
    op: Op | None  # None for an input
    params: dict[str, Any]
    type: Type  # of the largest result
    parts: tuple[Type, ...]  # of each result, where there are several
    keys: DispatchKeySet
    mode: Mode  # the highest among the operands
    work: int  # elements in the largest operand
    packed: bool  # an input that is one number on the host

    @property
    def staged(self) -> Staged | None:
        """The kernel to run between programs, if dispatch picks one."""
        assert self.op is not None
        kernel = next(self.op.candidates(self.keys))
        work = self.work if self.type.size else 0
        return kernel if isinstance(kernel, Staged) and work >= kernel.min_size else None

    def __repr__(self) -> str:
        """Spell out all that decides the step's code, alike in every process."""
        keys = self.op and self.keys.raw
        return repr((self.op, self.params, self.parts or self.type, keys, self.packed))

    def lower(self, values: Sequence[Any], one: Any, traced: bool, spare: Any = None) -> Any:
        """Emit this step's XLA operations."""
        assert self.op is not None
        keys = self.keys.add(DispatchKey.Traced) if traced else self.keys
        with tracing(keys, self.type.device, one, spare):
            if not self.type.size and not self.parts:
                return jnp.zeros(self.type.shape, self.type.dtype)
            result = self.op.lower(keys, values, self.params)
            if keys.has(DispatchKey.Sharded):
                result = replicate_small(result, self.type.device)
        found = [(r.shape, r.dtype) for r in (result if self.parts else [result])]
        expected = [(t.shape, t.dtype) for t in self.parts or [self.type]]
        if found != expected:
            raise TypeError(f"the kernel of {self.op} returned {found}, not {expected}")
        return result


_interned: weakref.WeakValueDictionary[tuple[Any, ...], Step] = weakref.WeakValueDictionary()


def keys_of(device: Device, mode: Mode, size: int = 0, bounded: bool = False) -> DispatchKeySet:
    """Return the dispatch keys of a value of `size` elements."""
    keys = DispatchKeySet([DispatchKey.Dense, device.backend])
    # Inside a program a large value may be split along any axis, as a transpose is.
    if device.splits((size,)):
        keys = keys.add(DispatchKey.Sharded)
    if mode >= Mode.TRACED:
        keys = keys.add(DispatchKey.Traced)
    return keys.add(DispatchKey.Bounded) if bounded else keys


def _intern(key: tuple[Any, ...], **fields: Any) -> Step:
    step = Step()
    defaults: dict[str, Any] = {"op": None, "params": {}, "parts": (), "work": 0, "packed": False}
    for name, field in (defaults | fields).items():
        setattr(step, name, field)
    return _interned.setdefault(key, step)


@functools.lru_cache(4096)
def input_step(
    shape: Shape, dtype: DType, device: Device, mode: Mode = Mode.DEFERRED, packed: bool = False
) -> Step:
    """Return the step of a value that is there already."""
    type_ = type_of(shape, dtype, device, mode)
    return _intern((type_, packed), type=type_, mode=mode, packed=packed)


def common_device(types: Sequence[Any]) -> Device:
    """Return the one device of some types or arrays."""
    device = types[0].device
    for other in types:
        if other.device is not device:
            raise ValueError(
                f"operands are on different devices, {device} and {other.device}. "
                "Move one with x.to_device(...)."
            )
    return device


@functools.lru_cache(4096)
def op_step(op: Op, types: tuple[Type, ...], params: Params, bounded: bool = False) -> Step:
    """Return the step that applies `op`. If `bounded`, the first operand marks the valid rows."""
    key = (op, types, params, bounded)
    if (known := _interned.get(key)) is not None:
        return known
    device = common_device(types)
    mode = max(t.mode for t in types)
    keys = keys_of(device, mode, bounded=bounded)
    operands, keywords = types[bounded:], dict(params)
    if op.rule:
        results: Any = jax.ShapeDtypeStruct(*op.rule(*operands, **keywords))
    else:
        with apart_from_caller(), tracing(keys.add(DispatchKey.Traced), device, None):
            structs = [t.struct() for t in operands]
            results = jax.eval_shape(functools.partial(op.portable, **keywords), *structs)
    several = isinstance(results, tuple | list)
    device = keywords.get("device", device)  # only a transfer has this parameter
    result_mode = Mode.DEFERRED if mode is Mode.BORROWED else mode
    parts = tuple(
        type_of(r.shape, r.dtype, device, result_mode) for r in (results if several else [results])
    )
    keys = keys_of(types[0].device, mode, max(t.size for t in (*types, *parts)), bounded)
    largest = max(parts, key=lambda t: t.nbytes)
    fields = {"type": largest, "parts": parts * several, "work": max(t.size for t in types)}
    return _intern(key, op=op, params=keywords, keys=keys, mode=mode, **fields)


@functools.lru_cache(4096)
def pick_step(whole: Step, index: int) -> Step:
    """Return the step that takes one of the results of `whole`."""
    type_ = whole.parts[index]
    keys = keys_of(type_.device, type_.mode)
    return _intern(
        (whole, index), op=pick, params={"index": index}, type=type_, keys=keys, mode=whole.mode
    )
