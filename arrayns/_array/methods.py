"""NumPy's array methods, each a spelling of a function of the namespace."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._engine.types import Shape

if TYPE_CHECKING:
    from .array import Array


def _no_out(out: Any) -> None:
    # NumPy's functions pass `out=None` on to these methods.
    if out is not None:
        raise TypeError("out= is not supported. Assign the result instead: out[...] = ...")


def _spread(values: tuple[Any, ...]) -> Any:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    return values[0] if len(values) == 1 else values


def _reduction(name: str) -> Any:
    def method(self: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Any:
        _no_out(out)
        return getattr(self.__array_namespace__(), name)(self, axis=axis, keepdims=keepdims)

    method.__name__, method.__doc__ = name, f"Return `xp.{name}(self, ...)`."
    return method


def _accumulation(name: str) -> Any:
    def method(
        self: Any,
        axis: Any = None,
        dtype: Any = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Any:
        _no_out(out)
        function = getattr(self.__array_namespace__(), name)
        return function(self, axis=axis, dtype=dtype, keepdims=keepdims)

    method.__name__, method.__doc__ = name, f"Return `xp.{name}(self, ...)`."
    return method


def _dispersion(name: str) -> Any:
    def method(
        self: Any,
        axis: Any = None,
        dtype: Any = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Any:
        _no_out(out)
        x = self if dtype is None else self.astype(dtype)
        function = getattr(self.__array_namespace__(), name)
        return function(x, axis=axis, correction=ddof, keepdims=keepdims)

    method.__name__, method.__doc__ = name, f"Return `xp.{name}(self, correction=ddof, ...)`."
    return method


def _running(name: str) -> Any:
    def method(self: Any, axis: int | None = None, dtype: Any = None, out: None = None) -> Any:
        _no_out(out)
        x = self.ravel() if axis is None else self
        return getattr(self.__array_namespace__(), name)(x, axis=axis, dtype=dtype)

    method.__doc__ = f"Return `xp.{name}`, of the flattened array if `axis` is None."
    return method


class NumPyMethods:
    __slots__ = ()

    all, any, max, min, argmax, argmin = map(
        _reduction, ("all", "any", "max", "min", "argmax", "argmin")
    )
    sum, prod, mean = map(_accumulation, ("sum", "prod", "mean"))
    std, var = map(_dispersion, ("std", "var"))
    cumsum, cumprod = map(_running, ("cumulative_sum", "cumulative_prod"))

    @property
    def itemsize(self: Any) -> int:
        """The bytes in one element."""
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        """The bytes in all elements."""
        return int(self.size * self.dtype.itemsize)

    @property
    def real(self: Any) -> Array:
        """A view of the real part."""
        return self.__array_namespace__().real(self)

    @real.setter
    def real(self: Any, values: Any) -> None:
        self.real[...] = values

    @property
    def imag(self: Any) -> Array:
        """A view of the imaginary part."""
        return self.__array_namespace__().imag(self)

    @imag.setter
    def imag(self: Any, values: Any) -> None:
        self.imag[...] = values

    def astype(self: Any, dtype: Any, *, copy: bool = True) -> Array:
        """Return `xp.astype(self, dtype)`."""
        return self.__array_namespace__().astype(self, dtype, copy=copy)

    def reshape(self: Any, *shape: int | Shape, copy: bool | None = None) -> Array:
        """Return `xp.reshape(self, shape)`."""
        return self.__array_namespace__().reshape(self, _spread(shape), copy=copy)

    def ravel(self: Any) -> Array:
        """Return the elements as a vector: a view if they are contiguous."""
        xp = self.__array_namespace__()
        return xp.reshape(self, -1, copy=None if xp.is_contiguous(self) else True)

    def flatten(self: Any) -> Array:
        """Return a copy of the elements as a vector."""
        return self.reshape(-1, copy=True)

    def transpose(self: Any, *axes: int | Shape | None) -> Array:
        """Return a view with the axes in the given order, or reversed."""
        if not axes or axes[0] is None:
            return self.T
        return self.__array_namespace__().permute_dims(self, _spread(axes))

    def swapaxes(self: Any, axis1: int, axis2: int) -> Array:
        """Return a view with two axes exchanged."""
        order = list(range(self.ndim))
        order[axis1], order[axis2] = order[axis2], order[axis1]
        return self.transpose(order)

    def squeeze(self: Any, axis: int | Shape | None = None) -> Array:
        """Return a view without the given axes of length 1, or without all of them."""
        return self.__array_namespace__().squeeze(self, axis)

    def conj(self: Any) -> Array:
        """Return `xp.conj(self)`."""
        return self.__array_namespace__().conj(self)

    conjugate = conj

    def clip(self: Any, min: Any = None, max: Any = None, out: None = None) -> Array:
        """Return `xp.clip(self, min, max)`."""
        _no_out(out)
        return self.__array_namespace__().clip(self, min, max)

    def nonzero(self: Any) -> tuple[Array, ...]:
        """Return `xp.nonzero(self)`."""
        return self.__array_namespace__().nonzero(self)

    def fill(self: Any, value: Any) -> None:
        """Set every element to `value`."""
        self[...] = value
