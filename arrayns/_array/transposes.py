"""Putting off the transpose of a large array, so that work on it runs in the order of its memory.

A transpose stays the last pending step: ops reach past it to its operand, and transpose their own
results instead. A reduction then often makes it needless.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._engine.bind import bind, record
from .._engine.graph import Node
from .._engine.ops import Op
from .._engine.steps import op_step
from .._engine.types import Shape
from .._kernels.elementwise import broadcast_shapes
from .._kernels.windows import reshape, transpose

FROM = 1 << 15  # elements; fewer fit in a cache, where order hardly matters


def inverse(order: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def transposed(node: Node, order: Shape) -> Node:
    """Return `node` with the listed axes, as one step on what it is a transpose of."""
    bounds = node.bounds
    if node.step.op is transpose:
        order, node = tuple(node.step.params["order"][axis] for axis in order), node.args[0]
    if order == tuple(range(len(order))):
        return node
    result: Node = bind(transpose, node, order=order)
    result.bounds = bounds
    return result


def elementwise(op: Op, nodes: Sequence[Node], **params: Any) -> Node:
    """Like `bind`, for an elementwise op."""
    for flipped in nodes:
        if flipped.step.op is transpose and flipped.type.size >= FROM:
            break
    else:
        return bind(op, *nodes, **params)
    shape, order = flipped.type.shape, flipped.step.params["order"]
    if broadcast_shapes(*(node.type.shape for node in nodes)) != shape or any(
        node.type.size == flipped.type.size and node.step.params != flipped.step.params
        for node in nodes
    ):
        return bind(op, *nodes, **params)

    def upright(node: Node) -> Node:
        own = node.type.shape
        if 0 < len(own) < len(shape):
            node = bind(reshape, node, shape=(1,) * (len(shape) - len(own)) + own)
        return transposed(node, inverse(order)) if own else node

    return transposed(bind(op, *map(upright, nodes), **params), order)


def reduction(op: Op, node: Node, params: dict[str, Any]) -> Node:
    """Like `bind`, for a reduction."""
    if node.step.op is not transpose:
        return record(op_step(op, (node.step.type,), tuple(params.items())), (node,))
    order = node.step.params["order"]
    inner = tuple(sorted(order[axis] for axis in params["axes"]))
    result = reduction(op, node.args[0], params | {"axes": inner})
    kept = [axis for axis in order if params["keepdims"] or axis not in inner]
    return transposed(result, inverse(inverse(kept)))
