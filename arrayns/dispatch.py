"""Dispatch keys, and registering kernels for them."""

import math

from arrayns_devices import Backend, DispatchKey, DispatchKeySet

from ._array import Array, bounded
from ._array.convert import as_array
from ._array.storage import owner_of
from ._engine import ops, steps
from ._engine.executable import forget_compiled
from ._engine.ops import Kernel
from ._engine.plan import plan_for
from ._engine.state import lock, process

__all__ = [
    "Backend",
    "DispatchKey",
    "DispatchKeySet",
    "Registration",
    "kernels",
    "keys_of",
    "op_names",
    "register",
]


def keys_of(x: Array, /) -> DispatchKeySet:
    """Return the keys that `x` contributes to the choice of a kernel."""
    x = as_array(x)
    mode, size = owner_of(x)._node.type.mode, math.prod(bounded.outline(x))
    return steps.keys_of(x.device, mode, size, bounded.extent_of(x) is not None)


def op_names() -> list[str]:
    """Return the names of the ops that kernels can be registered for."""
    return sorted(name for name in ops.table if not name.startswith("_"))


def _op(name: str) -> ops.Op:
    if name not in op_names():
        raise ValueError(f"there is no op {name!r}. See dispatch.op_names().")
    return ops.table[name]


def kernels(op: str, /) -> tuple[DispatchKey, ...]:
    """Return the keys for which `op` has a kernel."""
    return tuple(_op(op).kernels)


class Registration:
    """A registered kernel. `remove()`, or the end of a `with` block, restores the one before."""

    def __init__(self, op: ops.Op, key: DispatchKey, kernel: Kernel) -> None:
        self._op, self._key, self._kernel = op, key, kernel
        self._previous = op.kernels.get(key)
        self._install(kernel, +1)

    def _install(self, kernel: Kernel | ops.Staged | None, change: int) -> None:
        with lock:
            process.user_kernels += change  # the cache on disk knows only the built-in ones
            if kernel is None:
                del self._op.kernels[self._key]
            else:
                self._op.kernels[self._key] = kernel
            plan_for.cache_clear()
            forget_compiled()

    def remove(self) -> None:
        """Undo the registration, unless another kernel has replaced this one."""
        if self._op.kernels.get(self._key) is self._kernel:
            self._install(self._previous, -1)

    def __enter__(self) -> "Registration":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def register(op: str, key: DispatchKey, kernel: Kernel, /) -> Registration:
    """Make `kernel` compute `op` for a runtime or alias `key`, in all programs compiled from now.

    A kernel takes JAX values by position and the op's parameters by keyword, as `xp.explain` shows
    them. Elementwise kernels get no parameters, and operands of one shape and dtype.
    """
    if not isinstance(key, DispatchKey) or not (key.is_runtime or key.is_alias):
        raise ValueError(f"register: {key!r} is not a runtime key or an alias")
    if not callable(kernel):
        raise TypeError(f"register: a kernel must be callable, not {kernel!r}")
    return Registration(_op(op), key, kernel)
