"""The tape that watches one call of an `xp.jit` function."""

from __future__ import annotations

import os
import threading
import traceback
import weakref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from .._array import Array
from .._array.layout import Layout
from .._engine.bind import bind
from .._engine.graph import Node
from .._engine.ops import identity
from .._engine.tape import Shadow, Tape
from .._engine.types import Shape
from .watches import Watches

_LIBRARIES = tuple(
    os.path.dirname(path) + os.sep for path in (os.path.dirname(__file__), jax.__file__)
)


def user_line() -> str:
    """Return the innermost place on the stack that is not in arrayns or JAX."""
    places = ((f.f_code.co_filename, line) for f, line in traceback.walk_stack(None))
    return next((f"{name}:{line}" for name, line in places if not name.startswith(_LIBRARIES)), "?")


def not_replayable(reason: str) -> RuntimeError:
    return RuntimeError(f"xp.jit(fullgraph=True): this call cannot be replayed, because {reason}")


@dataclass(eq=False)
class Input:
    """A storage from outside the call."""

    owner: Array
    node: Node  # its value when the call began
    alias: Node  # the same value, with nothing known of it
    shadow: Shadow
    written: bool = False
    handles: dict[int, Array] = field(default_factory=dict)  # closed-over arrays that reach it


class Guard(NamedTuple):
    node: Node
    expected: Any
    line: str


class Window(NamedTuple):
    """A view into an argument's storage, which moves if the argument's offset does."""

    input: int
    storage: Shape
    layout: Layout
    window: Any
    starts: list[Shadow]


class Recorder(Tape):
    def __init__(self, fullgraph: bool) -> None:
        super().__init__()
        self.fullgraph = fullgraph
        self.inputs: dict[int, Input] = {}  # by the owner's id, arguments first
        self.made: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self.origins: dict[int, str] = {}
        self.guards: list[Guard] = []
        self.windows: list[Window] = []
        self.watches = Watches()
        self.obstacle: str | None = None  # why no call like this can be replayed
        self.disturbed = False  # another thread took part in this one
        self._versions: weakref.WeakKeyDictionary[Node, int] = weakref.WeakKeyDictionary()

    def capture(self, owner: Array) -> Input:
        alias = bind(identity, owner._node)
        self.inputs[id(owner)] = entry = Input(owner, owner._node, alias, self.declare(alias))
        return entry

    def close(self) -> None:
        super().close()
        self.inputs.clear()
        self.guards.clear()

    def _obstruct(self, reason: str) -> None:
        self.obstacle = self.obstacle or f"{user_line()} {reason}"
        if self.fullgraph:
            raise not_replayable(self.obstacle)

    def on_create(self, array: Array) -> None:
        self.made[id(array)] = array
        if self.fullgraph:
            self.origins[id(array)] = user_line()

    def on_access(self, array: Array, owner: Array, node: Node) -> Node:
        entry = self.inputs.get(id(owner))
        if threading.get_ident() != self.thread:
            self.disturbed |= id(array) in self.made or (entry is not None and entry.written)
            return node
        if id(owner) in self.made:
            return node
        entry = entry or self.capture(owner)
        if id(array) not in self.made:
            entry.handles[id(array)] = array
        node = node if entry.written or self.disturbed else entry.alias
        self._versions[node] = list(self.inputs).index(id(owner))
        return node

    def on_write(self, owner: Array) -> None:
        if entry := self.inputs.get(id(owner)):
            entry.written = True
            self.disturbed |= threading.get_ident() != self.thread

    def on_window(self, node: Node, layout: Layout, window: Any, starts: list[Node]) -> None:
        if node in self._versions:
            shadows = [self.shadow(start) for start in starts]
            self.windows.append(
                Window(self._versions[node], node.type.shape, layout, window, shadows)
            )

    def on_decide(self, node: Node, found: Any) -> None:
        if self.shadow(node).varies and not any(guard.node is node for guard in self.guards[-8:]):
            self.guards.append(Guard(node, found, user_line()))

    def on_export(self, node: Node, harmless: bool) -> None:
        if self.shadow(node).varies:
            self._obstruct("takes data out of an array")

    def on_import(self, source: Any) -> None:
        if isinstance(source, np.ndarray):
            self.watches.add_import(source)
        else:
            self._obstruct(source)
