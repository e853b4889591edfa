"""A program is a graph's structure in the order it runs, apart from any data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jax import lax

from .steps import Step
from .types import LARGE


class Program(NamedTuple):
    """Slots number the inputs first, then the results of the body."""

    inputs: tuple[Step, ...]
    body: tuple[tuple[Step, tuple[int, ...]], ...]
    outputs: tuple[int, ...]

    @property
    def steps(self) -> list[Step]:
        """The step of each slot."""
        return [*self.inputs, *(step for step, _ in self.body)]

    def evaluate(
        self, inputs: Sequence[Any], one: Any, *, traced: bool, spares: Mapping[int, Any] = {}
    ) -> list[Any]:
        """Apply the program to JAX values. `traced` says that it is the body of a transform."""
        read = {arg for _, args in self.body for arg in args}
        values, stored = list(inputs), () if traced else read.intersection(self.outputs)
        for slot, (step, args) in enumerate(self.body, len(values)):
            result = step.lower([values[a] for a in args], one, traced, spares.get(slot))
            if slot in stored and step.type.nbytes >= LARGE:
                # Later steps should read this output. XLA would rather compute it again for them.
                result = lax.optimization_barrier(result)
            values.append(result)
        return [values[slot] for slot in self.outputs]

    def __str__(self) -> str:
        lines = [
            f"v{slot}: {step.type} = {'scalar' if step.packed else 'input'}"
            for slot, step in enumerate(self.inputs)
        ]
        for slot, (step, args) in enumerate(self.body, len(self.inputs)):
            terms = [f"v{a}" for a in args] + [f"{k}={v}" for k, v in step.params.items()]
            call = f"{step.op}({', '.join(terms)})".replace("\n", "\n    ")
            lines.append(f"v{slot}: {step.parts or step.type} = {call}")
        return "\n".join([*lines, "return " + ", ".join(f"v{slot}" for slot in self.outputs)])


def decode(code: tuple[Any, ...]) -> tuple[Program, list[int]]:
    """Turn a key from `graph.walk` into a program, and give the node number of each slot."""
    steps: list[Step] = []
    operands: list[list[int]] = []
    for item in code[1:]:
        if isinstance(item, Step):
            steps.append(item)
            operands.append([])
        else:
            operands[-1].append(item)

    order: dict[int, None] = {}
    stack = [(number, False) for number in reversed(code[0])]
    while stack:
        number, ready = stack.pop()
        if ready:
            order[number] = None
        elif number not in order:
            stack.append((number, True))
            stack.extend((operand, False) for operand in reversed(operands[number]))

    inputs = [number for number in order if steps[number].op is None]
    body = [number for number in order if steps[number].op is not None]
    slots = {number: slot for slot, number in enumerate(inputs + body)}
    program = Program(
        tuple(steps[number] for number in inputs),
        tuple((steps[number], tuple(slots[o] for o in operands[number])) for number in body),
        tuple(slots[number] for number in code[0]),
    )
    return program, inputs + body
