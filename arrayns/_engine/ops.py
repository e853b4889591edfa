"""The op table: each op's shape rule, and its kernels by dispatch key."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import jax

from arrayns_devices import Backend, Device, DispatchKey, DispatchKeySet

from .compiler import MODERN
from .types import DType, Shape

Kernel: TypeAlias = Callable[..., Any]
Rule: TypeAlias = Callable[..., tuple[Shape, DType]]


class Kind(enum.Enum):
    """How an op treats memory, which is all that the scheduler knows of it."""

    FREE = enum.auto()  # only renames or generates elements
    CHEAP = enum.auto()  # elementwise, and cheaper to repeat than to store
    COSTLY = enum.auto()  # elementwise, and worth storing
    MOVE = enum.auto()  # fuses with its neighbours, but not element by element
    REDUCE = enum.auto()  # fuses with what it reads
    WRITE = enum.auto()  # updates its first operand, in place if that is donated
    OPAQUE = enum.auto()  # needs its operands and results in memory


class Staged(NamedTuple):
    """A kernel that runs between programs. It takes computed nodes, and returns nodes."""

    run: Kernel
    min_size: int  # below this many elements, one fused program is faster


class Lowering(NamedTuple):
    """What a kernel may need to know of the program around it."""

    keys: DispatchKeySet
    device: Device
    one: Any  # the number 1, hidden from XLA; None under JAX's own transforms
    spares: list[Any]  # a dead buffer that this step's result will be written to, if any


lowering: ContextVar[Lowering] = ContextVar("arrayns_lowering")
table: dict[str, Op] = {}


class Op:
    """An operation. Kernels take JAX values by position and static parameters by keyword."""

    def __init__(self, name: str, kernel: Kernel, kind: Kind, rule: Rule | None = None) -> None:
        assert name not in table, name
        self.name = name
        self.kind = kind
        self.rule = rule
        self.portable = kernel
        self.kernels: dict[DispatchKey, Kernel | Staged] = {DispatchKey.AnyDense: kernel}
        table[name] = self

    def register(
        self, key: DispatchKey, *, staged_from: int | None = None
    ) -> Callable[[Kernel], Kernel]:
        """Return a decorator that makes a function this op's kernel for `key`."""

        def decorate(kernel: Kernel) -> Kernel:
            self.kernels[key] = kernel if staged_from is None else Staged(kernel, staged_from)
            return kernel

        return decorate

    def candidates(self, keys: DispatchKeySet) -> Iterator[Kernel | Staged]:
        """Yield the kernels for `keys`, highest key first, and a key's own before an alias's."""
        aliases = [key for key in self.kernels if key.is_alias]
        for key in reversed(list(keys)):
            for candidate in (key, *(alias for alias in aliases if key in alias.expand())):
                if candidate in self.kernels:
                    yield self.kernels[candidate]

    def lower(self, keys: DispatchKeySet, values: Any, params: dict[str, Any]) -> Any:
        """Apply the best kernel that can be part of an XLA program."""
        kernel = next(k for k in self.candidates(keys) if not isinstance(k, Staged))
        return kernel(*values, **params)

    def __call__(self, *values: Any, **params: Any) -> Any:
        """Lower this op inside another kernel."""
        return self.lower(lowering.get().keys.remove(DispatchKey.Bounded), values, params)

    def __repr__(self) -> str:
        return self.name


def define(kind: Kind, rule: Rule | None = None) -> Callable[[Kernel], Op]:
    """Return a decorator that makes an op of a pure-XLA kernel.

    Without a `rule`, the result's shape and dtype come from tracing that kernel.
    """
    return lambda kernel: Op(kernel.__name__, kernel, kind, rule)


@contextlib.contextmanager
def tracing(keys: DispatchKeySet, device: Device, one: Any, spare: Any = None) -> Iterator[None]:
    """Give kernels the settings they are written for, in this thread only."""
    token = lowering.set(Lowering(keys, device, one, [] if spare is None else [spare]))
    try:
        with (
            jax.enable_x64(True),
            jax.numpy_rank_promotion("allow"),
            jax.numpy_dtype_promotion("standard"),
            jax.default_matmul_precision("highest"),
        ):
            yield
    finally:
        lowering.reset(token)


def rounded(product: jax.Array) -> jax.Array:
    """Return a real product in a form that must be rounded before it is added to anything."""
    # XLA would fuse the product into an FMA and round once where NumPy rounds twice.
    one = lowering.get().one
    return product if one is None else product * one.astype(product.dtype)


def may_flush() -> bool:
    """Whether the program being lowered might treat subnormal numbers as zero."""
    keys, _, one, _ = lowering.get()
    return one is None or not MODERN or not keys.has_backend(Backend.CPU)


def scratch(shape: Shape, dtype: DType) -> jax.Array:
    """Return an array with arbitrary contents for a loop to fill, which saves clearing one."""
    spares = lowering.get().spares
    if spares and (spares[0].shape, spares[0].dtype) == (shape, dtype):
        return spares.pop()
    return jax.lax.empty(shape, dtype)


identity = Op("identity", lambda x: x, Kind.FREE, lambda x: (x.shape, x.dtype))
pick = Op("pick", lambda results, *, index: results[index], Kind.FREE)
