"""The array class. Its methods hand their work to the other modules of this layer."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeAlias

import jax
import numpy as np

from arrayns_devices import Device, DeviceLike, resolve

from .._engine.graph import Node
from .._engine.types import DType, Shape
from .._kernels import elementwise as ew
from .errors import public
from .methods import NumPyMethods

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_Operator: TypeAlias = "Callable[[Array, Any], Array]"


def _operator(op: ew.Elementwise) -> _Operator:
    def method(self: Array, other: Any, /) -> Array:
        if type(other) is Array or type(other) is float or convert.is_operand(other):
            return apply.binary(op, self, other)
        return NotImplemented

    method.__doc__ = f"Return `{op.name}(self, other)`."
    return method


def _arithmetic(op: ew.Elementwise) -> tuple[_Operator, _Operator, _Operator]:
    """Return an operator's plain, reflected and in-place methods."""
    plain = _operator(op)

    def reflected(self: Array, other: Any, /) -> Array:
        if type(other) is float or convert.is_operand(other):
            return apply.binary(op, other, self)
        return NotImplemented

    def in_place(self: Array, other: Any, /) -> Array:
        return apply.in_place(self, plain, other) if convert.is_operand(other) else NotImplemented

    reflected.__doc__ = f"Return `{op.name}(other, self)`."
    in_place.__doc__ = f"Write `{op.name}(self, other)` into this array."
    return plain, reflected, in_place


_REFLECTIONS = {
    getattr(np, ufunc): f"__{method}__"
    for ufunc, method in (
        pair.split(":")
        for pair in """add:radd subtract:rsub multiply:rmul divide:rtruediv floor_divide:rfloordiv
        remainder:rmod power:rpow matmul:rmatmul bitwise_and:rand bitwise_or:ror bitwise_xor:rxor
        left_shift:rlshift right_shift:rrshift equal:eq not_equal:ne less:gt less_equal:ge
        greater:lt greater_equal:le""".split()
    )
}


@functools.cache
def _namespace() -> ModuleType:
    return importlib.import_module("arrayns")


class Array(NumPyMethods):
    """A mutable n-dimensional array on one device. Make one with `asarray` or `zeros`.

    Operations on it are recorded, and run as one fused program when Python needs a value.
    """

    __slots__ = ("_node", "_view", "_cow", "_trace", "__weakref__")
    _view: Any  # None for an owner, which has the three fields below
    _node: Node
    _cow: bool
    _trace: Any  # the JAX trace that it was made in

    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]

    def __init__(self) -> None:
        raise TypeError("make an Array with xp.asarray or another creation function")

    @property
    def shape(self) -> Shape:
        """The length of each axis. Waits for a length that depends on data."""
        return self._node.step.type.shape if self._view is None else self._view.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._node.step.type.shape) if self._view is None else self._view.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._node.step.type.size if self._view is None else math.prod(self._view.shape)

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._node.step.type.dtype if self._view is None else self._view.dtype

    @property
    def device(self) -> Device:
        """Where the data is."""
        return self._node.step.type.device if self._view is None else self._view.device

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return storage.view_of(self, storage.layout_of(self).take_axes(range(self.ndim)[::-1]))

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise ValueError(f"mT needs at least 2 dimensions, not {self.ndim}")
        order = [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2]
        return storage.view_of(self, storage.layout_of(self).take_axes(order))

    @property
    def at(self) -> updater.Updater:
        """Functional updates: `x.at[i].set(v)`, `.add`, `.multiply`, `.min` and `.max`."""
        return updater.Updater(self)

    def copy(self) -> Array:
        """Return a copy, which shares this array's memory until either is written."""
        return storage.lazy_copy(self)

    def to_jax(self) -> jax.Array:
        """Return the value as a `jax.Array`. Later writes to this array do not change it."""
        return interop.to_jax(self)

    @public
    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """Return this array if it is on `device`, and otherwise a copy there."""
        if stream is not None:
            raise ValueError("XLA manages its own streams, so stream must be None")
        return convert.moved(self, resolve(Device(device)))

    def view(self, dtype: Any = None) -> Array:
        """Return the same bytes as `dtype`. With another item size, that is a read-only copy."""
        return views.reinterpreted(self, self.dtype if dtype is None else dtype)

    def item(self) -> Any:
        """Return the only element as a Python number."""
        if self.size != 1:
            raise ValueError(f"item: the array must have one element, but has shape {self.shape}")
        return truth.item(self)

    def tolist(self) -> Any:
        """Return the elements as nested lists of Python numbers."""
        return interop.to_numpy(self).tolist() if self.ndim else truth.item(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        """Return `arrayns`, which serves every version of the standard up to 2025.12."""
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        return _namespace()

    def __getitem__(self, key: Any, /) -> Array:
        """Index as NumPy does. A basic key gives a view, unless it names one element."""
        return indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        """Write `value`, cast and broadcast, to the elements that `key` names."""
        indexing.update(self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        if not self.ndim:
            raise TypeError("cannot iterate over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, element: Any) -> bool:
        return bool(_namespace().any(self == element))

    def __bool__(self, /) -> bool:
        """Return `is_nonzero(self)`."""
        return truth.is_nonzero(self)

    def __int__(self, /) -> int:
        """Return the only element as an `int`, rounded towards zero."""
        return int(truth.item(self))

    def __float__(self, /) -> float:
        """Return the only element as a `float`."""
        return float(truth.item(self))

    def __complex__(self, /) -> complex:
        """Return the only element as a `complex`."""
        return complex(truth.item(self))

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item(), ndigits)

    def __index__(self, /) -> int:
        """Return a 0-d integer array as an `int`."""
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only a 0-d integer array can be used as a Python integer")
        return int(truth.item(self))

    __add__, __radd__, __iadd__ = _arithmetic(ew.add)
    __sub__, __rsub__, __isub__ = _arithmetic(ew.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(ew.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(ew.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(ew.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(ew.remainder)
    __and__, __rand__, __iand__ = _arithmetic(ew.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(ew.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(ew.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(ew.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(ew.bitwise_right_shift)
    __eq__: _Operator = _operator(ew.equal)  # type: ignore[assignment]
    __ne__: _Operator = _operator(ew.not_equal)  # type: ignore[assignment]
    __lt__ = _operator(ew.less)
    __le__ = _operator(ew.less_equal)
    __gt__ = _operator(ew.greater)
    __ge__ = _operator(ew.greater_equal)

    def __pow__(self, other: Any, /) -> Array:
        """Return `pow(self, other)`."""
        return apply.power(self, other) if convert.is_operand(other) else NotImplemented

    def __rpow__(self, other: Any, /) -> Array:
        """Return `pow(other, self)`."""
        return apply.power(other, self) if convert.is_operand(other) else NotImplemented

    def __ipow__(self, other: Any, /) -> Array:
        """Write `pow(self, other)` into this array."""
        return apply.in_place(self, apply.power, other)

    def __matmul__(self, other: Any, /) -> Array:
        """Return `matmul(self, other)`."""
        return _namespace().matmul(self, other) if convert.is_operand(other) else NotImplemented

    def __rmatmul__(self, other: Any, /) -> Array:
        """Return `matmul(other, self)`."""
        return _namespace().matmul(other, self) if convert.is_operand(other) else NotImplemented

    def __imatmul__(self, other: Any, /) -> Array:
        """Write `matmul(self, other)` into this array."""
        return apply.in_place(self, _namespace().matmul, other)

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        return other // self, other % self

    def __abs__(self, /) -> Array:
        """Return `abs(self)`."""
        return apply.unary(ew.abs, self)

    def __neg__(self, /) -> Array:
        """Return `negative(self)`."""
        return apply.unary(ew.negative, self)

    def __pos__(self, /) -> Array:
        """Return `positive(self)`."""
        return apply.unchanged_if_real(ew.positive, self)

    def __invert__(self, /) -> Array:
        """Return `bitwise_invert(self)`."""
        return apply.unary(ew.bitwise_invert, self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and not self.device.is_host:
            raise ValueError(f"copy=False, but the array is on {self.device}")
        return np.asarray(interop.to_numpy(self), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """Make `ndarray + Array` an `Array`. Any other use of a ufunc is NumPy's, on exports."""
        if method == "__call__" and not kwargs and ufunc in _REFLECTIONS:
            if type(inputs[0]) is not Array:
                return getattr(self, _REFLECTIONS[ufunc])(inputs[0])
        if method == "at" and type(inputs[0]) is Array:  # NumPy would ignore the read-only flag
            raise ValueError(f"{ufunc.__name__}.at cannot write to an Array. Use x.at[...].")
        inputs, kwargs = jax.tree.map(
            lambda x: interop.to_numpy(x) if type(x) is Array else x,
            (inputs, kwargs),
            is_leaf=lambda x: type(x) is Array,
        )
        return getattr(ufunc, method)(*inputs, **kwargs)

    def __jax_array__(self) -> jax.Array:
        return interop.to_jax(self)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule of this array's memory."""
        return interop.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's device type and number."""
        return interop.dlpack_device(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return interop.reduce_for_pickle(self)

    def __copy__(self) -> Array:
        return storage.lazy_copy(self)

    def __deepcopy__(self, memo: Any) -> Array:
        return storage.lazy_copy(self)

    def __repr__(self) -> str:
        return printing.describe(self)

    def __str__(self) -> str:
        return printing.show(self)

    def __format__(self, spec: str) -> str:
        return format(interop.to_numpy(self, harmless=True), spec) if spec else str(self)


Array.__module__ = "arrayns"

# These modules build arrays, so they need the class above.
from . import apply, convert, indexing, interop, printing, storage, truth, updater, views  # noqa: E402
