"""Functional updates, in the style of JAX."""

from __future__ import annotations

from typing import Any

from .array import Array
from .indexing import getitem, update
from .storage import lazy_copy


class Updater:
    """`x.at[key]`: updates that return a new array and leave `x` as it is."""

    def __init__(self, x: Array, key: Any = ...) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> Updater:
        return Updater(self._x, key)

    def _updated(self, new: Any, mode: str) -> Array:
        result = lazy_copy(self._x)
        update(result, self._key, new, mode)
        return result

    def get(self) -> Array:
        """Return a copy of `x[key]`."""
        return lazy_copy(getitem(self._x, self._key))

    def set(self, values: Any, /) -> Array:
        """Return `x` with `values` at the key."""
        return self._updated(values, "set")

    def add(self, values: Any, /) -> Array:
        """Return `x` with `values` added at the key, once for each time an index occurs."""
        return self._updated(values, "add")

    def multiply(self, values: Any, /) -> Array:
        """Return `x` multiplied by `values` at the key, once for each time an index occurs."""
        return self._updated(values, "multiply")

    def min(self, values: Any, /) -> Array:
        """Return `x` with the least of its element and all `values` at each index."""
        return self._updated(values, "min")

    def max(self, values: Any, /) -> Array:
        """Return `x` with the greatest of its element and all `values` at each index."""
        return self._updated(values, "max")
