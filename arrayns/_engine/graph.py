"""The pending graph: nodes, and who can still see each of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import ref

from .buffers import Buffer
from .steps import Step, input_step
from .types import Type

_new = object.__new__
_UNTRACKED: Any = deque(maxlen=0)


class Node:
    """An immutable value: a step and its operands at first, a buffer once it is computed."""

    __slots__ = (
        "step",
        "args",
        "buffer",
        "readers",
        "holders",
        "prune_at",
        "weight",
        "unclaimed",
        "runs",
        "bounds",
        "__weakref__",
    )
    step: Step
    args: tuple[Node, ...]
    buffer: Buffer | None
    readers: list[ref[Node]]  # nodes that have or had this one as an operand
    holders: list[ref[Any]]  # arrays whose value this is, and all else that will use it later
    prune_at: int
    weight: int  # about how many pending nodes this one needs, itself included
    unclaimed: int  # how many of those no reader has counted yet
    runs: int  # how often it was evaluated without being stored
    bounds: tuple[int, int] | None  # known least and greatest element

    @property
    def type(self) -> Type:
        return self.step.type

    def is_held(self) -> bool:
        for link in self.holders:
            if link() is not None:
                return True
        return False

    def pending_readers(self) -> list[Node]:
        """Return the nodes that still need this one, and forget the others."""
        live = [(link, r) for link in self.readers if (r := link()) and r.buffer is None]
        self.readers = [link for link, _ in live]
        self.prune_at = 2 * len(live) + 32
        return [reader for _, reader in live]

    def resolve(self, buffer: Buffer) -> None:
        """Store the computed value, and let go of the operands."""
        type_ = self.step.type
        step = input_step(type_.shape, type_.dtype, type_.device)
        # No call separates these stores, so no interrupt can.
        self.buffer, self.step, self.args = buffer, step, ()
        self.weight = self.unclaimed = 0


def pending(step: Step, args: tuple[Node, ...]) -> Node:
    """Return a new node. This runs once per operation, so it is written for speed."""
    node = _new(Node)
    node.step = step
    node.args = args
    node.buffer = node.bounds = None
    node.readers = []
    node.holders = []
    node.prune_at = 32
    node.runs = 0
    link = ref(node)
    unclaimed, weight = 1, 0
    for arg in args:
        readers = arg.readers
        readers.append(link)
        if arg.weight:
            unclaimed += arg.unclaimed
            arg.unclaimed = 0
            if arg.weight > weight:
                weight = arg.weight
        if len(readers) > arg.prune_at:
            arg.pending_readers()
    node.unclaimed = unclaimed
    node.weight = unclaimed if unclaimed > weight else weight + 1
    return node


def leaf(step: Step, buffer: Buffer | None) -> Node:
    """Return a node whose value is there already, or is abstract."""
    node = _new(Node)
    node.step = step
    node.args = ()
    node.buffer = buffer
    node.bounds = None
    node.readers = []
    node.holders = []
    node.prune_at = 32
    node.runs = node.weight = node.unclaimed = 0
    return node


def scalar(step: Step, number: Any) -> Node:
    """Return a leaf for a NumPy scalar that is only ever an operand, never an array's value."""
    node = _new(Node)
    node.step = step
    node.args = ()
    node.buffer = buffer = _new(Buffer)
    buffer.data = buffer.host = number
    buffer.owned = buffer.exposed = False
    node.readers = _UNTRACKED
    node.bounds = None
    node.prune_at = node.weight = 0
    return node


def walk(targets: Sequence[Any]) -> tuple[dict[Any, int], tuple[Any, ...]]:
    """Number the nodes that `targets` need, and spell out their structure as a cache key.

    The key is the targets' numbers, then each node's step followed by its operands' numbers.
    """
    numbers: dict[Any, int] = {}
    code: list[Any] = [tuple([numbers.setdefault(t, len(numbers)) for t in targets])]
    queue = list(numbers)
    emit = code.append
    for node in queue:
        emit(node.step)
        for arg in node.args:
            if arg in numbers:
                emit(numbers[arg])
            else:
                numbers[arg] = number = len(queue)
                emit(number)
                queue.append(arg)
    return numbers, tuple(code)


def downstream(roots: Iterable[Node], stop: Any) -> Iterator[Node]:
    """Yield the first node that satisfies `stop` on each path of pending readers."""
    queue = list(roots)
    seen = set(queue)
    for node in queue:
        if stop(node):
            yield node
        else:
            fresh = [r for r in dict.fromkeys(node.pending_readers()) if r not in seen]
            seen.update(fresh)
            queue.extend(fresh)
