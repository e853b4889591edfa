"""arrayns with every function sent through `xp.jit`, as a namespace for array-api-tests.

Each function is called twice, and the suite sees the second result, which is a replay.
"""

import functools
import inspect
import sys
import types
from typing import Any

import arrayns


def _replayed(function: Any) -> Any:
    compiled = arrayns.jit(function)

    @functools.wraps(function)
    def twice(*args: Any, **kwargs: Any) -> Any:
        compiled(*args, **kwargs)
        return compiled(*args, **kwargs)

    return twice


def _fill(target: types.ModuleType, source: types.ModuleType) -> types.ModuleType:
    for name in source.__all__:
        member = getattr(source, name)
        if inspect.isfunction(member) and name != "default_device":
            member = _replayed(member)
        elif name in ("fft", "linalg") and source is arrayns:
            member = _fill(types.ModuleType(name), member)
        setattr(target, name, member)
    return target


_fill(sys.modules[__name__], arrayns)
