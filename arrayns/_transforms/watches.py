"""The Python state that a recording depends on."""

from __future__ import annotations

import functools
import types
import weakref
from collections.abc import Container, Iterator
from typing import Any

import jax
import numpy as np

_MISSING = object()
_SEARCHED_ENTRIES = 256


@functools.lru_cache(256)
def _names(code: types.CodeType) -> frozenset[str]:
    inner = (_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return frozenset(code.co_names).union(*inner)


def _cell_contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _entries(x: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yield a getter, a key and a value for each entry of a small container or object."""
    if isinstance(x, list | tuple):
        if len(x) <= _SEARCHED_ENTRIES:
            for index, item in enumerate(x):
                yield (lambda i: x[i] if i < len(x) else _MISSING), index, item
    elif not isinstance(x, types.ModuleType | types.FunctionType | type):
        table = x if isinstance(x, dict) else getattr(x, "__dict__", {})
        if len(table) <= _SEARCHED_ENTRIES:
            yield from ((table.get, key, item) for key, item in list(table.items()))


def _same_bytes(a: np.ndarray, b: np.ndarray) -> bool:
    bits = f"u{min(a.itemsize, 8)}" if a.itemsize in (1, 2, 4, 8) else f"V{a.itemsize}"
    return a.shape == b.shape and a.dtype == b.dtype and np.array_equal(a.view(bits), b.view(bits))


class Watches:
    """The variables that some functions name, and the NumPy memory that they read."""

    def __init__(self) -> None:
        self._bindings: list[tuple[Any, Any, Any, str]] = []  # getter, key, value and name
        self._memory: list[tuple[np.ndarray, np.ndarray]] = []
        self._imports: list[tuple[Any, np.ndarray]] = []
        self._functions: set[Any] = set()

    def add_function(self, function: Any) -> None:
        if not isinstance(function, types.FunctionType) or function in self._functions:
            return
        self._functions.add(function)
        scope, code = function.__globals__, function.__code__
        found: list[Any] = [(scope.get, n, scope[n], n) for n in sorted(_names(code)) if n in scope]
        for cell, name in zip(function.__closure__ or (), code.co_freevars):
            found.append((_cell_contents, cell, _cell_contents(cell), name))
        self._bindings += found
        for _, _, value, _ in found:
            if isinstance(value, np.ndarray) and not value.dtype.hasobject:
                self._memory.append((value, value.copy()))
        self.add_function(getattr(function, "__wrapped__", None))

    def add_import(self, data: np.ndarray) -> None:
        """Watch an ndarray that was copied in, if its memory outlives the call."""
        root = data.base if isinstance(data.base, np.ndarray) else data
        if not any(root is watched for watched, _ in self._memory):
            link = weakref.ref(root) if root.base is None else lambda: root
            self._imports.append((link, root.copy()))

    def finish(self, captured: Container[int]) -> None:
        """Also watch the attributes and entries in which the `captured` arrays were found."""
        self._memory += [(root, was) for link, was in self._imports if (root := link()) is not None]
        self._imports = []
        memory = {id(watched) for watched, _ in self._memory}

        budget = iter(range(_SEARCHED_ENTRIES**2))

        def search(x: Any, name: str, depth: int) -> bool:
            found = False
            for (getter, key, value), _ in zip(_entries(x) if depth else (), budget):
                path = f"{name}[{key!r}]" if isinstance(x, dict | list | tuple) else f"{name}.{key}"
                read = id(value) in captured or id(value) in memory or isinstance(value, jax.Array)
                if read or search(value, path, depth - 1):
                    self._bindings.append((getter, key, value, path))
                    found = True
            return found

        for _, _, value, name in list(self._bindings):
            search(value, name, 3)

    def change(self) -> str | None:
        """Return what has changed, if anything."""
        for getter, key, value, name in self._bindings:
            if getter(key) is not value:
                return f"`{name}` was rebound"
        for watched, was in self._memory:
            if not _same_bytes(watched, was):
                return "a NumPy array that it reads was written"
        return None
