"""Keeping the structure of a computation while it also runs."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Self

from .graph import Node, walk
from .plan import Plan, plan_for
from .state import lock
from .steps import Step, input_step
from .types import LARGE, Mode

tapes: list[Any] = []  # of all threads, innermost last; one test of it is all that plain code pays


class Shadow:
    """A node's twin on a tape, which keeps its operands after the node is computed."""

    __slots__ = ("step", "args", "constant", "varies", "__weakref__")

    def __init__(
        self, step: Step, args: tuple[Shadow, ...], constant: Node | None, varies: bool
    ) -> None:
        self.step = step
        self.args = args
        self.constant = constant  # the value of an input that is not an argument
        self.varies = varies  # it depends on an argument


def _keep(node: Node, shadow: Shadow) -> None:
    """Stop a write from overwriting an input, or its operands, while its twin can be replayed."""
    if (shadow.constant and node.buffer is None) or node.step.type.nbytes >= LARGE:
        node.holders = [*(link for link in node.holders if link() is not None), weakref.ref(shadow)]


class Tape:
    """The nodes that one thread makes while this tape is running.

    Each transform subclasses it, and overrides the `on_` methods for the events it cares about.
    """

    checks: list[tuple[Node, Exception]] | None = None  # a list where errors travel as values

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self._shadows: weakref.WeakKeyDictionary[Node, Shadow] = weakref.WeakKeyDictionary()

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        try:
            with lock:
                tapes.append(self)
            yield self
        finally:
            with lock:
                tapes[:] = [tape for tape in tapes if tape is not self]

    def declare(self, node: Node) -> Shadow:
        """Make `node` an argument: the tape knows its type and nothing else."""
        type_ = node.type
        mode = Mode.DEFERRED if type_.mode is Mode.BORROWED else type_.mode
        step = input_step(type_.shape, type_.dtype, type_.device, mode)
        shadow = self._shadows[node] = Shadow(step, (), None, True)
        _keep(node, shadow)
        return shadow

    def note(self, node: Node) -> None:
        args = tuple(map(self.shadow, node.args))
        self._shadows[node] = Shadow(node.step, args, None, any(arg.varies for arg in args))

    def shadow(self, node: Node) -> Shadow:
        """Return the twin of `node`. A node that the tape has not seen made is a constant."""
        found = self._shadows.get(node)
        if found is None:
            type_ = node.type
            step = input_step(type_.shape, type_.dtype, type_.device, type_.mode, node.step.packed)
            found = self._shadows[node] = Shadow(step, (), node, False)
            _keep(node, found)
        return found

    def on_decide(self, node: Node, found: Any) -> None:
        """Python read the boolean or integer `node`, and may branch on it."""

    def on_export(self, node: Node, harmless: bool) -> None:
        """The data of `node` left arrayns; `harmless` if it left as text."""

    def on_import(self, source: Any) -> None:
        """Data came in: an ndarray, or something that cannot be watched, which text describes."""

    def on_create(self, array: Any) -> None:
        """An array or a view was made."""

    def on_access(self, array: Any, owner: Any, node: Node) -> Node:
        """Any thread used `array`, whose storage `owner` holds `node`. Return the node to use."""
        return node

    def on_write(self, owner: Any) -> None:
        """Any thread is about to write the storage `owner`."""

    def on_window(self, node: Node, layout: Any, window: Any, starts: list[Node]) -> None:
        """Part of `node` was read or written, at the run-time positions `starts`."""

    def close(self) -> None:
        """Let go of the constants, which the table would keep alive through their twins."""
        self._shadows.clear()


def extract(outputs: Sequence[Shadow]) -> tuple[Plan, tuple[Shadow, ...]]:
    """Return the plan that computes `outputs`, and the shadow in each of its slots."""
    numbers, code = walk(outputs)
    plan = plan_for(code)
    return plan, plan.arrange(list(numbers))[:-1] if outputs else ()


def my_tapes() -> list[Any]:
    """Return the tapes that this thread is recording, innermost last."""
    thread = threading.get_ident()
    return [tape for tape in tapes if tape.thread == thread]


@contextlib.contextmanager
def tapes_paused() -> Iterator[None]:
    """Keep this thread's nodes off its tapes."""
    mine = my_tapes()
    try:
        for tape in mine:
            tape.thread = 0
        yield
    finally:
        for tape in mine:
            tape.thread = threading.get_ident()
