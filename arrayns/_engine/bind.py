"""The one way into the engine: every operation becomes a node here."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from arrayns_devices import Device, DeviceMesh

from .buffers import Buffer, aligned_empty, from_host, place, poll, require_alive, to_host
from .graph import Node, leaf, pending, scalar
from .ops import Kind, Op, pick
from .schedule import admit, audit, compute
from .spread import without_padding
from .state import lock
from .steps import Step, input_step, op_step, pick_step
from .tape import my_tapes, tapes
from .types import LARGE, DType, Mode, Type
from .wide import call_wide, needs_care


def bind(op: Op, *args: Node, **params: Any) -> Any:
    """Return the node of `op(*args, **params)`, or a tuple of them if it has several results."""
    step = op_step(op, tuple([arg.step.type for arg in args]), tuple(params.items()))
    return bind_step(step, args) if step.parts else record(step, args)


def bind_bounded(op: Op, valid: Node, *args: Node, **params: Any) -> Any:
    """Like `bind`, for operands whose rows count only where `valid` is true."""
    args = (valid, *args)
    step = op_step(op, tuple([arg.step.type for arg in args]), tuple(params.items()), True)
    return bind_step(step, args)


def bind_step(step: Step, args: tuple[Node, ...]) -> Any:
    node = record(step, args)
    if not step.parts:
        return node
    parts = tuple(record(pick_step(step, i), (node,)) for i in range(len(step.parts)))
    if step.mode is Mode.BORROWED:
        wait(parts)
    elif step.type.device.spans_processes and not step.mode:
        compute(parts)  # later, the garbage collector would decide which of them are left
    return parts


def record(step: Step, args: tuple[Node, ...]) -> Node:
    """Return a node for `step`. The caller holds the lock."""
    node = pending(step, args)
    if tapes:
        for tape in my_tapes():
            tape.note(node)
    if step.mode:
        if step.mode is Mode.TRACED:
            node.buffer = Buffer(_lower_on_the_spot(step, args))
            node.weight = node.unclaimed = 0
        elif step.mode is Mode.BORROWED and not step.parts and step.op is not pick:
            wait([node])
    return node


def _lower_on_the_spot(step: Step, args: tuple[Node, ...]) -> Any:
    values = [jax_value(arg) for arg in args]
    types = (*(step.parts or [step.type]), *(arg.type for arg in args))
    if step.op is pick or not needs_care([type_.dtype for type_ in types]):
        return step.lower(values, None, True)
    if step.parts:
        return call_wide(lambda *values: step.lower(values, None, True), *values)
    return call_wide(lambda *values: [step.lower(values, None, True)], *values)[0]


def jax_value(node: Node) -> Any:
    """Return `node` as something that a JAX trace can keep."""
    if node.buffer is None:
        if node.step.op and node.step.op.kind is Kind.FREE and node.type.nbytes >= LARGE:
            # Spares the caller's program a large constant.
            return _lower_on_the_spot(node.step, node.args)
        compute([node])
    assert node.buffer is not None
    buffer, type_ = node.buffer, node.type
    if isinstance(buffer.data, np.ndarray | np.generic):
        return place(buffer.data, type_.device)
    if isinstance(type_.device, DeviceMesh) and not (buffer.exposed or type_.mode):
        return without_padding(buffer.data, type_)
    return buffer.share()


def number(value: Any, dtype: DType, device: Device) -> Node:
    """Return a Python or NumPy number as a run-time operand."""
    return scalar(input_step((), dtype, device, Mode.DEFERRED, True), dtype.type(value))


def adopt(data: np.ndarray, device: Device) -> Node:
    """Return a node of row-major host memory that the caller gives up."""
    step = input_step(data.shape, data.dtype, device, Mode.DEFERRED, data.ndim == 0)
    node = leaf(step, from_host(data, device))
    if data.nbytes >= 1024:
        with lock:
            audit()
            admit(node)
    return node


def element(number: np.generic, source: Type) -> Node:
    """Return a 0-d value that was read from an array of type `source`. This is `adopt`, faster."""
    data: Any = np.array(number)
    data.setflags(False)  # three times as fast as with the keyword
    return leaf(_element_step(source), Buffer(data, False, data))


@functools.lru_cache(256)
def _element_step(source: Type) -> Step:
    return input_step((), source.dtype, source.device, Mode.DEFERRED, True)


def snapshot(data: np.ndarray, dtype: DType, device: Device) -> Node:
    """Return a node of a private copy of `data`."""
    if data.size * dtype.itemsize < 1024:
        return adopt(np.array(data, dtype, order="C"), device)
    private = aligned_empty(data.shape, dtype)
    np.copyto(private, data, casting="unsafe")
    return adopt(private, device)


def foreign(data: Any, device: Device, mode: Mode = Mode.DEFERRED) -> Node:
    """Return a node of a `jax.Array` or tracer that others hold too."""
    buffer = Buffer(data)
    if isinstance(data, jax.core.Tracer):
        mode = Mode.TRACED
    else:
        buffer.exposed = mode is Mode.DEFERRED
    return leaf(input_step(data.shape, data.dtype, device, mode), buffer)


def buffer_of(node: Node) -> Buffer:
    """Compute `node` if need be, and return its buffer."""
    if node.step.type.mode >= Mode.TRACED:
        raise TypeError(
            "the value of this array is not known here, because it is being traced. Under "
            "jax.jit, use xp.jit instead, which allows masks and `if`. In xp.vmap, xp.cond, "
            "xp.while_loop and xp.scan, use xp.where or xp.cond."
        )
    if node.buffer is None:
        compute([node])
    assert node.buffer is not None
    return node.buffer


def host(node: Node) -> np.ndarray:
    """Return the value of `node` as a read-only ndarray."""
    with lock:
        return to_host(buffer_of(node), node.step.type)


def on_device(node: Node) -> Any:
    """Return the value of `node` as the `jax.Array` that it keeps from now on."""
    buffer, type_ = buffer_of(node), node.type
    if not isinstance(buffer.data, jax.Array):
        memory = aligned_empty(type_.shape, type_.dtype)
        memory[...] = buffer.data
        node.resolve(buffer := Buffer(place(memory, type_.device)))
    require_alive(buffer)
    return buffer.data


def wait(nodes: Sequence[Node]) -> None:
    """Compute `nodes`, and return when their devices are done."""
    with lock:
        concrete = [node for node in nodes if node.step.type.mode < Mode.TRACED]
        if not all([node.buffer for node in concrete]):
            compute(concrete)
        for node in concrete:
            assert node.buffer is not None
            if node.buffer.exposed:
                require_alive(node.buffer)
            if node.buffer.host is None:
                poll(node.buffer.data).block_until_ready()
