"""Reverse-mode derivatives. The function runs on real values, so it may branch and mask."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from .._array.arguments import as_ints
from .._array.convert import as_array
from .._array.dtypes import kind
from .._array.storage import value, wrap
from .._engine.bind import bind
from .._engine.graph import Node
from .._engine.ops import Kind, define, identity
from .._engine.state import lock
from .bodies import Body, BodyTape, flatten


class GradientTape(BodyTape):
    def note(self, node: Node) -> None:
        # Masks and indices have no derivative, so they keep their fast kernels outside the body.
        if any(kind(t.dtype) in "fc" for t in node.step.parts or [node.type]):
            super().note(node)

    def on_export(self, node: Node, harmless: bool) -> None:
        if self.shadow(node).varies and not harmless:
            raise TypeError(
                "grad: the derivative cannot follow data that leaves arrayns, as in float(x), "
                "np.asarray(x) or x.to_jax(). Keep the value an Array, or return it with has_aux."
            )


@define(Kind.OPAQUE)
def _value_and_grad(*operands: Any, body: Body) -> list[Any]:
    count = len(operands) - body.constants
    differentiate = jax.value_and_grad(lambda arguments: body(arguments, operands[count:])[0])
    result, gradients = differentiate(operands[:count])
    return [result, *gradients]


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return a function that gives the real 0-d result of `function` and its gradient.

    `argnums` picks the arguments, pytrees of floating arrays, to differentiate by; `function` gets
    copies of them. With `has_aux`, it returns a pair, whose second item is passed along.
    """
    numbers = as_ints(argnums, "argnums")

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        if not all(-len(args) <= number < len(args) for number in numbers):
            raise TypeError(f"grad: argnums is {argnums}, but there are {len(args)} arguments")
        leaves, structure = flatten([args[number] for number in numbers])
        arrays = [as_array(x) for x in leaves]
        for x in arrays:
            if kind(x.dtype) not in "fc":
                raise TypeError(f"grad: cannot differentiate by an array of {x.dtype}")
        tape = GradientTape()
        with lock:
            inputs = [bind(identity, value(x)) for x in arrays]
            shadows = [tape.declare(node) for node in inputs]
            replaced = list(args)
            for number, tree in zip(numbers, structure.unflatten(map(wrap, inputs))):
                replaced[number] = tree
        try:
            with tape.running():
                result = function(*replaced, **kwargs)
                if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                    raise TypeError("grad: with has_aux, the function must return a pair")
                result, aux = result if has_aux else (result, None)
                result = as_array(result)
                if result.ndim or kind(result.dtype) != "f":
                    found = f"shape {result.shape} and {result.dtype}"
                    raise TypeError(f"grad: the result must be one real float, but has {found}")
                with lock:
                    body, constants = tape.body(shadows, [value(result)])
        finally:
            tape.close()
        with lock:
            result, *gradients = map(wrap, bind(_value_and_grad, *inputs, *constants, body=body))
        trees = structure.unflatten(gradients)
        return (result, aux) if has_aux else result, trees[0] if isinstance(
            argnums, int
        ) else tuple(trees)

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `value_and_grad`, without the value: gives the gradient, or that and the extra item."""
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        result, gradients = both(*args, **kwargs)
        return (gradients, result[1]) if has_aux else gradients

    return gradient
