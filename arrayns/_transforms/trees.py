"""Taking arguments and results apart, and putting them together again.

JAX's own flattening would sort dictionaries and compute every `Array`, so only registered classes
are left to it.
"""

from __future__ import annotations

import copy
import copyreg
import dataclasses
import enum
import functools
import struct
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from arrayns_devices import Device, DeviceMesh

from .._array import Array

_PLAIN = {
    type(None),
    bool,
    int,
    str,
    bytes,
    range,
    type(...),
    Device,
    DeviceMesh,
    types.FunctionType,
}
_LEAVES = {*_PLAIN, Array, float, complex, np.ndarray}
_BY_IDENTITY = (type, enum.Enum, types.ModuleType, np.ufunc)


class Opened(NamedTuple):
    """One container: `kind` says all about it but its children."""

    kind: Any
    children: Any


def open_node(x: Any) -> Opened | None:
    """Return the parts of a container, or None for a leaf."""
    cls = type(x)
    if cls is tuple or cls is list:
        return Opened((cls, len(x)), x)
    if cls is dict:
        return Opened((dict, tuple(x), tuple(map(type, x))), list(x.values()))
    if cls in _LEAVES:
        return None
    if isinstance(x, types.ModuleType):
        return None
    if cls is slice:
        return Opened((slice,), (x.start, x.stop, x.step))
    if cls is functools.partial:
        return Opened((cls,), (x.func, x.args, x.keywords))
    if cls is types.MethodType:
        return Opened((cls,), (x.__func__, x.__self__))
    roots = [x]
    children, treedef = jax.tree.flatten(x, is_leaf=lambda _: not (roots and roots.pop() is x))
    if len(children) != 1 or children[0] is not x:
        return Opened((None, treedef), children)
    if dataclasses.is_dataclass(x) and not isinstance(x, type) and cls.__dataclass_params__.frozen:
        names = tuple(field.name for field in dataclasses.fields(x))
        return Opened((dataclasses, cls, names), [getattr(x, name) for name in names])
    return None


def open_object(x: Any) -> Opened | None:
    """Open an instance as `copy` would. Libraries return their results in such objects."""
    if not hasattr(x, "__dict__") or isinstance(x, np.ndarray) or key_of(x) is not None:
        return None
    try:
        parts: list[Any] = [*x.__reduce_ex__(4), None, None, None]
    except TypeError:
        return None
    make, args, state, items, pairs = parts[:5]
    if make not in (copyreg.__newobj__, type(x)):  # type: ignore[attr-defined]
        return None
    # An object that is still there later is one the caller has, and must come back itself.
    link = weakref.ref(x) if type(x).__weakrefoffset__ else lambda: None
    return Opened((copy, make, link), (args, state, list(items or ()), dict(pairs or ())))


def close_node(kind: Any, children: list[Any]) -> Any:
    """Undo `open_node` or `open_object`."""
    cls = kind[0]
    if cls is tuple or cls is list:
        return cls(children)
    if cls is dict:
        return dict(zip(kind[1], children))
    if cls is None:
        return kind[1].unflatten(children)
    if cls is functools.partial:
        return cls(children[0], *children[1], **children[2])
    if cls is dataclasses:
        x = object.__new__(kind[1])
        for name, child in zip(kind[2], children):
            object.__setattr__(x, name, child)
        return x
    if cls is copy:
        x = kind[2]()
        return copy.copy(_Reduced(kind[1], *children)) if x is None else x
    return cls(*children)


class _Reduced:
    """Stands in for an object, so that `copy.copy` rebuilds it from these parts."""

    def __init__(self, make: Any, args: Any, state: Any, items: Any, pairs: Any) -> None:
        self.parts = (make, args, state, iter(items), iter(pairs.items()))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.parts


def key_of(x: Any) -> Any:
    """Return what identifies an immutable value, by type and bits, or None if `x` is not one."""
    cls = type(x)
    if cls in _PLAIN or isinstance(x, np.dtype) or isinstance(x, _BY_IDENTITY):
        return cls, x
    if cls is float or cls is complex:
        return cls, struct.pack("dd", x.real, x.imag)
    if isinstance(x, np.generic) and not isinstance(x, np.void):
        return x.dtype, x.tobytes()
    if cls is frozenset:
        keys = frozenset(map(key_of, x))
        return None if None in keys else (cls, keys)
    if cls is types.BuiltinFunctionType and isinstance(x.__self__, types.ModuleType):
        return cls, x
    return None


class Tree(NamedTuple):
    """A structure without its leaves. A leaf is a `Tree` of no kind."""

    kind: Any = None
    children: tuple[Tree, ...] = ()

    def build(self, leaves: Iterator[Any]) -> Any:
        if self.kind is None:
            return next(leaves)
        return close_node(self.kind, [child.build(leaves) for child in self.children])


_LEAF = Tree()


def split(x: Any, leaves: list[Any], opener: Callable[[Any], Opened | None] = open_node) -> Tree:
    """Return the structure of `x`, and append its leaves to `leaves`."""
    opened = opener(x)
    if opened is None:
        leaves.append(x)
        return _LEAF
    return Tree(opened.kind, tuple([split(child, leaves, opener) for child in opened.children]))


class Substitution:
    """A copy of a tree with some leaves replaced, whose changes can be carried back."""

    def __init__(self, tree: Any, replace: Callable[[Any], Any]) -> None:
        self._originals: dict[int, tuple[Any, Any]] = {}  # by the id of each stand-in
        self._copies: dict[int, Any] = {}
        self._before: list[tuple[Any, dict[Any, Any]]] = []
        self.tree = self._copy(tree, replace)

    def _copy(self, x: Any, replace: Callable[[Any], Any]) -> Any:
        if id(x) in self._copies:
            return self._copies[id(x)]
        opened = open_node(x)
        if opened is None:
            twin = replace(x)
        else:
            twin = close_node(opened.kind, [self._copy(c, replace) for c in opened.children])
            self._before.append((twin, _contents(twin)))
        self._copies[id(x)] = twin
        self._originals[id(twin)] = (x, twin)
        return twin

    def original(self, x: Any) -> Any:
        return self._originals.get(id(x), (x,))[0]

    def carry_back(self) -> bool:
        """Repeat on the original containers what was done to the copies. Return if anything was."""
        changed = False
        for twin, before in self._before:
            after, target = _contents(twin), self.original(twin)
            if list(after) == list(before) and all(after[k] is before[k] for k in after):
                continue
            changed = True
            if isinstance(target, list):
                target[:] = map(self.original, twin)
                continue
            for key in before.keys() - after.keys():
                target.pop(key) if isinstance(target, dict) else object.__delattr__(target, key)
            for key, child in after.items():
                if key not in before or child is not before[key]:
                    put = target.__setitem__ if isinstance(target, dict) else target.__setattr__
                    put(key, self.original(child))
        return changed


def _contents(x: Any) -> dict[Any, Any]:
    """Return the entries of a container that code could rebind."""
    if isinstance(x, list):
        return dict(enumerate(x))
    if isinstance(x, dict):
        return dict(x)
    slots = (n for cls in type(x).__mro__ for n in getattr(cls, "__slots__", ()) if n[:2] != "__")
    return dict(getattr(x, "__dict__", {})) | {n: getattr(x, n) for n in slots if hasattr(x, n)}
