"""Applying a function to every slice of its arguments at once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax

from .._array import Array
from .._array.convert import as_arrays
from .._array.storage import value
from .._engine.bind import bind
from .._engine.ops import Kind, define
from .._engine.state import lock
from .._standard.manipulation import moveaxis
from .bodies import Body, Spec, finish, flatten, trace


@define(Kind.OPAQUE)
def _vmap(*operands: Any, body: Body) -> list[Any]:
    count = len(operands) - body.constants
    *results, codes = jax.vmap(lambda lane: body(lane, operands[count:]))(operands[:count])
    return [*results, codes.max(initial=0)]


def _axis_of_each_leaf(axes: Any, tree: Any, name: str) -> list[int | None]:
    """Spread `axes`, a pytree that is the top of `tree`, over the leaves of that."""
    structure: Any
    entries, structure = jax.tree.flatten(axes, is_leaf=lambda axis: axis is None)
    try:
        subtrees = structure.flatten_up_to(tree)
    except ValueError:
        raise ValueError(
            f"vmap: {name}={axes!r} does not have the structure of the values"
        ) from None
    return [axis for axis, subtree in zip(entries, subtrees) for _ in flatten(subtree)[0]]


def vmap(function: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Callable[..., Any]:
    """Return `function` mapped over an axis of its arguments, with the results stacked.

    `in_axes` is an axis, None for an argument that all lanes share, or a tuple of those; keyword
    arguments are mapped over axis 0. `out_axes` says where the results get the new axis.
    """

    @functools.wraps(function, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = flatten((args, kwargs))
        axes = _axis_of_each_leaf(
            tuple(in_axes) if type(in_axes) is list else in_axes, args, "in_axes"
        )
        axes += [0] * (len(leaves) - len(axes))
        places = [place for place, axis in enumerate(axes) if axis is not None]
        arrays = as_arrays(*(leaves[place] for place in places))
        arrays = [moveaxis(x, axes[place], 0) for x, place in zip(arrays, places)]  # type: ignore[arg-type]
        lengths = sorted({len(x) for x in arrays})
        if len(lengths) != 1:
            raise ValueError(f"vmap: the mapped axes must have one length, but have {lengths}")
        shapes: list[Any] = []

        def lane(slices: list[Array]) -> list[Any]:
            supply = dict(zip(places, slices))
            inner, keywords = structure.unflatten(supply.get(i, x) for i, x in enumerate(leaves))
            result = function(*inner, **keywords)
            results, result_structure = flatten(result)
            shapes.extend((result_structure, _axis_of_each_leaf(out_axes, result, "out_axes")))
            return results

        traced = trace("vmap", lane, [Spec(x.shape[1:], x.dtype) for x in arrays], arrays[0].device)
        if None in shapes[1]:
            raise ValueError("vmap: each of out_axes must be an integer")
        with lock:
            outputs = bind(_vmap, *map(value, arrays), *traced.constants, body=traced.body)
            results = finish(outputs, traced.errors)
        return shapes[0].unflatten(
            moveaxis(x, 0, axis).copy() if axis else x for x, axis in zip(results, shapes[1])
        )

    return mapped
