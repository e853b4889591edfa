"""The three ways in which Python learns of a value, each of which a tape must hear about."""

from typing import Any

import jax.numpy as jnp
from jax.experimental import checkify

from .bind import host, jax_value
from .graph import Node
from .tape import my_tapes, tapes
from .types import Mode


def decide(node: Node) -> Any:
    """Return a one-element boolean or integer as a Python number."""
    found = host(node).item()
    if tapes:
        for tape in my_tapes():
            tape.on_decide(node, found)
    return found


def export(node: Node, *, harmless: bool = False) -> None:
    """Announce that the data of `node` is about to leave arrayns."""
    if tapes:
        for tape in my_tapes():
            tape.on_export(node, harmless)


def check(failed: Node, error: Exception) -> bool:
    """Raise `error` if the 0-d `failed` is true. Return False if that can only be known later."""
    for tape in reversed(my_tapes()):
        if tape.checks is not None:
            tape.checks.append((failed, error))
            return False
    if failed.type.mode is Mode.TRACED:
        message = str(error).replace("{", "{{").replace("}", "}}")
        checkify.debug_check(jnp.logical_not(jax_value(failed)), message)
        return False
    if decide(failed):
        raise error
    return True
