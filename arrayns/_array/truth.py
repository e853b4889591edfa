"""Reading one element into Python."""

from __future__ import annotations

from typing import Any

from .._engine.bind import host
from .._engine.observe import decide, export
from .._engine.state import lock
from .._kernels.reductions import all_true, any_true
from . import apply, convert
from .array import Array
from .dtypes import BOOL
from .storage import at_hand, is_on_host, value


def is_nonzero(x: Array, /) -> bool:
    """Return whether the only element of `x` is nonzero, as `bool(x)` does.

    NaN and subnormal numbers are nonzero, and so is a complex number if either part is.
    """
    try:
        x = convert.as_array(x)
    except TypeError as error:
        raise TypeError(f"is_nonzero: {error}") from None
    size = x.size
    if size != 1:
        count = "more than one value" if size else "no values"
        raise ValueError(
            f"is_nonzero: the truth of an array with {count} is ambiguous. "
            "Use xp.any(x), xp.all(x) or x.size."
        )
    with lock:
        node = value(x)
        if node.step.op in (any_true, all_true) and node.args[-1].type.size == len(node.args) == 1:
            node = node.args[0]  # which may be known without a launch
        if is_on_host(node):
            return bool(host(node).item())
        return bool(decide(value(apply.cast(x, BOOL))))


def item(x: Array) -> Any:
    """Return the only element of `x` as a Python number."""
    if x._view is None and x._node.step.type.size == 1 and (data := at_hand(x)) is not None:
        return data.item()
    with lock:
        node = value(x)
        if node.step.type.size != 1:
            raise TypeError(f"only an array of one element is a Python number, not shape {x.shape}")
        if is_on_host(node):
            return host(node).item()
        if node.step.type.dtype.kind in "biu":
            return decide(node)
        export(node)
        return host(node).item()
