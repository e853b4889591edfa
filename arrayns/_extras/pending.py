"""Waiting for deferred work, and looking at it."""

from typing import Any, TypeVar

import jax

from .._array import Array, bounded
from .._array.storage import owner_of, stored
from .._engine.bind import wait
from .._engine.graph import walk
from .._engine.plan import plan_for
from .._engine.state import lock
from .._engine.types import Mode

_Tree = TypeVar("_Tree")


def block_until_ready(tree: _Tree, /) -> _Tree:
    """Compute every array in a pytree as one program, wait for them, and return the pytree."""
    leaves = (
        [tree] if type(tree) is Array else jax.tree.leaves(tree, is_leaf=lambda x: type(x) is Array)
    )
    arrays = [x for x in leaves if type(x) is Array]
    with lock:
        wait([stored(x) for x in arrays])
        # With the count at hand, a short result lets go of its long buffer.
        if short := [bounded.padded(x) for x in arrays if x._view and x._view.extent]:
            wait(short)
    if len(arrays) < len(leaves):
        jax.block_until_ready([x for x in leaves if isinstance(x, jax.Array)])
    return tree


def explain(x: Any, /) -> str:
    """Describe the program that an array waits on, or the recordings of an `xp.jit` function."""
    if type(x) is not Array:
        if not hasattr(x, "explain_recordings"):
            raise TypeError(f"explain: expected an Array or a jitted function, not {x!r}")
        return str(x.explain_recordings())
    with lock:
        node = owner_of(x)._node
        if node.type.mode >= Mode.TRACED:
            return f"{node.type} is being traced"
        if node.buffer is not None:
            return f"{node.type} is computed, on {node.type.device}"
        return (
            f"{node.type} is pending, on {node.type.device}:\n{plan_for(walk([node])[1]).program}"
        )
