"""Checking axes, shapes and other plain arguments."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._engine.types import Shape


def as_int(value: Any, what: str) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}")
    return operator.index(value)


def as_ints(values: Any, what: str) -> Shape:
    """Return one integer, or a sequence of them, as a tuple."""
    if type(values) is int:
        return (values,)
    if type(values) is tuple or (
        isinstance(values, Iterable)
        and not isinstance(values, str)
        and getattr(values, "ndim", True)
    ):
        return tuple([as_int(value, what) for value in values])
    return (as_int(values, what),)


def as_shape(shape: Any) -> Shape:
    lengths = as_ints(shape, "a length")
    if min(lengths, default=0) < 0:
        raise ValueError(f"negative dimensions are not allowed, got {lengths}")
    return lengths


def as_axis(axis: Any, ndim: int) -> int:
    if type(axis) is not int:
        axis = as_int(axis, "an axis")
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis % ndim)


def as_axes(axes: Any, ndim: int) -> Shape:
    """Return distinct non-negative axes in the order given. None means all."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (as_axis(axes, ndim),)
    found = tuple([as_axis(axis, ndim) for axis in as_ints(axes, "an axis")])
    if len(set(found)) < len(found):
        raise ValueError(f"repeated axis in {axes}")
    return found


def as_choice(value: Any, what: str, *choices: Any) -> Any:
    if not (value is None or isinstance(value, (str, bool))) or value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
