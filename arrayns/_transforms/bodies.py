"""Recording a function as a program that another op contains."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from arrayns_devices import Device

from .._array import Array
from .._array.apply import require
from .._array.convert import as_array
from .._array.storage import value, wrap
from .._engine.bind import bind, number
from .._engine.graph import Node, leaf
from .._engine.ops import lowering
from .._engine.program import Program
from .._engine.state import lock
from .._engine.steps import input_step
from .._engine.tape import Shadow, Tape, extract
from .._engine.types import DType, Mode, Shape
from .._kernels import elementwise as ew

INT32 = np.dtype(np.int32)


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """Flatten a pytree with each `Array` as a leaf."""
    return jax.tree.flatten(tree, is_leaf=lambda x: type(x) is Array)


class Body(NamedTuple):
    """A program of arguments and constants. Equal structures are equal, and so compile once."""

    program: Program
    sources: tuple[int, ...]  # for each input, its place among the arguments and then constants
    constants: int

    def __call__(self, arguments: Sequence[Any], constants: Sequence[Any]) -> list[Any]:
        supply = [*arguments, *constants]
        inputs = [supply[source] for source in self.sources]
        return self.program.evaluate(inputs, lowering.get().one, traced=True)

    def __str__(self) -> str:
        return "{\n" + str(self.program) + "}"


class BodyTape(Tape):
    """What does not depend on the arguments is computed outside the body, once."""

    def note(self, node: Node) -> None:
        if any(self.shadow(arg).varies for arg in node.args):
            super().note(node)

    def body(self, arguments: list[Shadow], outputs: list[Node]) -> tuple[Body, list[Node]]:
        """Return the body that computes `outputs`, and its constants."""
        plan, shadows = extract([self.shadow(node) for node in outputs])
        inputs = shadows[: plan.first]
        constants = [shadow for shadow in inputs if shadow.constant is not None]
        places = {shadow: place for place, shadow in enumerate([*arguments, *constants])}
        body = Body(plan.program, tuple(places[shadow] for shadow in inputs), len(constants))
        return body, [shadow.constant for shadow in constants]  # type: ignore[misc]


class _AbstractTape(BodyTape):
    def __init__(self, transform: str) -> None:
        super().__init__()
        self.checks = []
        self.transform = transform
        self.made: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()

    def on_create(self, array: Array) -> None:
        self.made[id(array)] = array

    def on_write(self, owner: Array) -> None:
        if threading.get_ident() == self.thread and id(owner) not in self.made:
            raise TypeError(
                f"{self.transform}: the function writes to an array from outside it. "
                "Pass the array in, and return its new value."
            )


class Spec(NamedTuple):
    shape: Shape
    dtype: DType


class Traced(NamedTuple):
    """A recorded function. The body's last output is 0, or numbers one of `errors` from 1."""

    body: Body
    constants: list[Node]
    errors: list[Exception]
    specs: list[Spec]


def trace(
    transform: str,
    function: Callable[[list[Array]], list[Any]],
    specs: Sequence[Spec],
    device: Device,
) -> Traced:
    """Record `function`, from and to a list of arrays, on arguments that have no values."""
    tape = _AbstractTape(transform)
    try:
        with tape.running():
            with lock:
                nodes = [leaf(input_step(*spec, device, Mode.ABSTRACT), None) for spec in specs]
                shadows = [tape.declare(node) for node in nodes]
                arguments = [wrap(node) for node in nodes]
            results = [as_array(x, device) for x in function(arguments)]
            with lock:
                outputs = [value(x) for x in results]
                assert tape.checks is not None
                code = number(0, INT32, device)
                for place, (failed, _) in reversed(list(enumerate(tape.checks, 1))):
                    dtypes = (np.dtype(bool), INT32, INT32, INT32)
                    code = bind(ew.where, failed, number(place, INT32, device), code, dtypes=dtypes)
                body, constants = tape.body(shadows, [*outputs, code])
    finally:
        tape.close()
    errors = [error for _, error in tape.checks]
    return Traced(body, constants, errors, [Spec(n.type.shape, n.type.dtype) for n in outputs])


def finish(outputs: Sequence[Node], errors: list[Exception]) -> list[Array]:
    """Raise the error that the last of an op's outputs names, if any, and return the others."""
    *results, code = map(wrap, outputs)
    for place, error in enumerate(errors, 1):
        require(code == place, error)
    return results
