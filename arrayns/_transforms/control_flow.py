"""Branches and loops that stay inside one program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from arrayns_devices import Device, current_device

from .._array import Array
from .._array.apply import cast
from .._array.arguments import as_shape
from .._array.convert import as_array, to_array
from .._array.dtypes import BOOL, PYTHON_SCALARS, promote, type_for_promotion
from .._array.errors import public
from .._array.storage import owner_of, value
from .._array.views import with_shape
from .._engine.bind import bind, number
from .._engine.graph import Node
from .._engine.ops import Kind, define
from .._engine.state import lock
from .._engine.tape import my_tapes
from .._engine.types import Mode
from .bodies import INT32, Body, Spec, Traced, finish, flatten, trace
from .gradients import GradientTape
from .recorder import Recorder
from .replay import first_miss


def _device_of(*trees: Any) -> Device:
    return next((x.device for x in flatten(trees)[0] if type(x) is Array), None) or current_device()


def _specs(arrays: list[Array]) -> list[Spec]:
    return [Spec(x.shape, x.dtype) for x in arrays]


def _as_flag(x: Any, device: Device) -> Array:
    flag = as_array(x, device)
    if flag.size != 1:
        raise ValueError(f"a condition must have one element, but has shape {flag.shape}")
    return with_shape(cast(flag, BOOL), ())


def _shifted(code: Any, by: int) -> Any:
    return jnp.where(code > 0, code + by, code)


@define(Kind.OPAQUE)
def _cond(flag: Any, *operands: Any, bodies: tuple[Body, Body], errors: int) -> list[Any]:
    end = len(operands) - bodies[1].constants
    count = end - bodies[0].constants

    def otherwise() -> list[Any]:
        *results, code = bodies[1](operands[:count], operands[end:])
        return [*results, _shifted(code, errors)]

    return lax.cond(flag, lambda: bodies[0](operands[:count], operands[count:end]), otherwise)


@public
def cond(
    pred: Array | bool, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
) -> Any:
    """Return `true_fun(*operands)` if `pred`, else `false_fun(*operands)`, without reading `pred`.

    Both are recorded, and must return pytrees of the same structure, shapes and dtypes.
    """
    device = _device_of(pred, operands)
    flag = _as_flag(pred, device)
    leaves, structure = flatten(operands)
    arrays = [as_array(x, device) for x in leaves]
    structures = []

    def branch(function: Callable[..., Any]) -> Traced:
        def run(arguments: list[Array]) -> list[Any]:
            results, found = flatten(function(*structure.unflatten(arguments)))
            structures.append(found)
            return results

        return trace("cond", run, _specs(arrays), device)

    yes, no = branch(true_fun), branch(false_fun)
    if (structures[0], yes.specs) != (structures[1], no.specs):
        raise TypeError(
            f"the branches return different things: {structures[0]} of {yes.specs}, "
            f"and {structures[1]} of {no.specs}"
        )
    with lock:
        nodes = (value(flag), *map(value, arrays), *yes.constants, *no.constants)
        outputs = bind(_cond, *nodes, bodies=(yes.body, no.body), errors=len(yes.errors))
        return structures[0].unflatten(finish(outputs, yes.errors + no.errors))


def _trace_step(
    transform: str,
    step: Callable[[Any, list[Array]], tuple[Any, list[Any]]],
    init: Any,
    extra: list[Spec],
    device: Device,
) -> tuple[Traced, list[Array]]:
    """Record a loop's `step`, from a carry and more arguments to a carry and more results."""
    leaves, structure = flatten(init)
    carry = [as_array(x, device) for x in leaves]

    def run(arguments: list[Array]) -> list[Any]:
        new, more = step(structure.unflatten(arguments[: len(carry)]), arguments[len(carry) :])
        results, found = flatten(new)
        if found != structure:
            raise TypeError(f"the carry changed its structure from {structure} to {found}")
        return [
            to_array(x, promote(old.dtype, type_for_promotion(x)), device, None)
            if type(x) in PYTHON_SCALARS
            else x
            for x, old in zip(results, carry)
        ] + more

    traced = trace(transform, run, _specs(carry) + extra, device)
    # A Python number in the first carry takes the dtype that the loop gives it.
    settled = [
        to_array(x, promote(spec.dtype, type_for_promotion(x)), device, None)
        if type(x) in PYTHON_SCALARS
        else old
        for x, old, spec in zip(leaves, carry, traced.specs)
    ]
    if _specs(settled) != _specs(carry):
        carry = settled
        traced = trace(transform, run, _specs(carry) + extra, device)
    if traced.specs[: len(carry)] != _specs(carry):
        raise TypeError(f"the carry changed from {_specs(carry)} to {traced.specs[: len(carry)]}")
    return traced, carry


@define(Kind.OPAQUE)
def _while_loop(miss: Any, *operands: Any, test: Body, step: Body, errors: int) -> list[Any]:
    end = len(operands) - test.constants
    count = end - step.constants

    def tested(carry: list[Any], code: Any) -> tuple[list[Any], Any, Any]:
        going, later = test(carry, operands[end:])
        code = jnp.where(code > 0, code, _shifted(later, errors))
        return carry, going & (code == 0) & (miss < 0), code

    def advance(state: tuple[list[Any], Any, Any]) -> tuple[list[Any], Any, Any]:
        *carry, code = step(state[0], operands[count:end])
        return tested(carry, code)

    start = tested(list(operands[:count]), np.int32(0))
    carry, _, code = lax.while_loop(lambda state: state[1], advance, start)
    return [*carry, code]


def _missed_guard(device: Device) -> Node:
    """A replay runs on past a failed guard, with data on which a loop might never end."""
    guards = [g for tape in my_tapes() if isinstance(tape, Recorder) for g in tape.guards]
    guards = [guard for guard in guards if guard.node.type.device is device]
    return first_miss(guards) if guards else number(-1, INT32, device)


@public
def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
) -> Any:
    """Apply `body_fun` to a pytree for as long as `cond_fun` of it holds, and return the last.

    The pytree must keep its structure, shapes and dtypes.
    """
    device, structure = _device_of(init_val), flatten(init_val)[1]
    step, carry = _trace_step("while_loop", lambda x, _: (body_fun(x), []), init_val, [], device)
    test = trace(
        "while_loop",
        lambda xs: [_as_flag(cond_fun(structure.unflatten(xs)), device)],
        _specs(carry),
        device,
    )
    modes = [
        n.type.mode for n in (*(owner_of(x)._node for x in carry), *step.constants, *test.constants)
    ]
    if max(modes) < Mode.TRACED and any(isinstance(tape, GradientTape) for tape in my_tapes()):
        # XLA's loop keeps no history to differentiate, but the values are at hand.
        state = structure.unflatten(x.copy() for x in carry)
        while cond_fun(state):
            state = structure.unflatten(
                as_array(x, device).copy() for x in flatten(body_fun(state))[0]
            )
        return state
    with lock:
        nodes = (_missed_guard(device), *map(value, carry), *step.constants, *test.constants)
        outputs = bind(_while_loop, *nodes, test=test.body, step=step.body, errors=len(step.errors))
        return structure.unflatten(finish(outputs, step.errors + test.errors))


@define(Kind.OPAQUE)
def _scan(*operands: Any, step: Body, carried: int, length: int, reverse: bool) -> list[Any]:
    end = len(operands) - step.constants

    def advance(state: tuple[list[Any], Any], items: Any) -> Any:
        *results, code = step([*state[0], *items], operands[end:])
        return (results[:carried], jnp.where(state[1] > 0, state[1], code)), results[carried:]

    start = (list(operands[:carried]), np.int32(0))
    (carry, code), stacked = lax.scan(advance, start, operands[carried:end], length, reverse)
    return [*carry, *stacked, code]


@public
def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` for each `x` along the first axis of the pytree `xs`.

    Returns the last carry and all the `y` stacked. Without `xs`, `length` is the number of steps.
    """
    device = _device_of(init, xs)
    leaves, structure = flatten(xs)
    items = [as_array(x, device) for x in leaves]
    lengths = sorted({*map(len, items), *(() if length is None else as_shape(length))})
    if len(lengths) != 1:
        raise ValueError(f"xs and length must give one number of steps, but give {lengths}")
    structures = []

    def step(carry: Any, slices: list[Array]) -> tuple[Any, list[Any]]:
        carry, y = f(carry, structure.unflatten(slices))
        results, found = flatten(y)
        structures.append(found)
        return carry, results

    traced, carry = _trace_step(
        "scan", step, init, [Spec(x.shape[1:], x.dtype) for x in items], device
    )
    with lock:
        nodes = (*map(value, carry + items), *traced.constants)
        params = {"carried": len(carry), "length": lengths[0], "reverse": bool(reverse)}
        results = finish(bind(_scan, *nodes, step=traced.body, **params), traced.errors)
    return flatten(init)[1].unflatten(results[: len(carry)]), structures[-1].unflatten(
        results[len(carry) :]
    )
