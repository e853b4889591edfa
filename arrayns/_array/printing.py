"""Arrays as text."""

from __future__ import annotations

import numpy as np

from arrayns_devices import current_device

from .._engine.types import Mode
from . import bounded, interop
from .array import Array
from .storage import owner_of


def _without_data(x: Array) -> str | None:
    if type(x._view) is interop.Opaque:
        return f"Array({x._view.content!r})"
    node = owner_of(x)._node
    if node.type.mode >= Mode.TRACED:
        return f"Array(<traced>, shape={bounded.outline(x)}, dtype={x.dtype})"
    if node.buffer and node.buffer.exposed and node.buffer.data.is_deleted():
        return f"Array(<deleted>, shape={x.shape}, dtype={x.dtype})"
    return None


def show(x: Array) -> str:
    return _without_data(x) or str(interop.to_numpy(x, harmless=True))


def describe(x: Array) -> str:
    if text := _without_data(x):
        return text
    text = "A" + np.array_repr(interop.to_numpy(x, harmless=True))[1:]
    return text if x.device is current_device() else f"{text[:-1]}, device='{x.device}')"
