"""Making an error name the function that the user called."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

_P = ParamSpec("_P")
_R = TypeVar("_R")
USER_ERRORS = (TypeError, ValueError, IndexError, OverflowError, BufferError, MemoryError)


def blame(error: Exception, name: str) -> None:
    """Put `name` before the message of `error`, in place of any inner function's name."""
    cause = error.__dict__.setdefault("_cause", str(error))
    if isinstance(error, np.exceptions.AxisError):
        error._msg = f"{name}: {cause}"  # type: ignore[attr-defined]
        error.axis = error.ndim = None
    elif not cause.startswith(f"{name}("):
        error.args = (f"{name}: {cause}",)


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a function of the namespace."""

    @functools.wraps(function)
    def named(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except USER_ERRORS as error:
            blame(error, function.__name__)
            raise

    return named
