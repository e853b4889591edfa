"""64-bit floats under a JAX transform whose own 64-bit flag is off.

JAX differentiates and transposes long after a kernel was traced, and would narrow what it makes
then. A kernel called through this primitive has the flag on in every such rule.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

_Function = Callable[..., Sequence[Any]]
_wide = Primitive("arrayns_64_bit")
_wide.multiple_results = True


def call_wide(function: _Function, *values: Any) -> Sequence[Any]:
    """Return `function(*values)`, a sequence of arrays."""
    with jax.enable_x64(True):
        return _wide.bind(*values, function=function)


@_wide.def_impl
def _run(*values: Any, function: _Function) -> Sequence[Any]:
    with jax.enable_x64(True):
        return function(*values)


@_wide.def_abstract_eval
def _types(*types: Any, function: _Function) -> list[Any]:
    with jax.enable_x64(True):
        return list(jax.make_jaxpr(function)(*types).out_avals)


def _lower(context: Any, *values: Any, function: _Function) -> Any:
    with jax.enable_x64(True):
        return mlir.lower_fun(function, multiple_results=True)(context, *values)


def _batch(_: Any, values: Any, axes: Any, *, function: _Function) -> tuple[Any, Any]:
    if all(axis is None for axis in axes):
        results = call_wide(function, *values)
        return results, [None] * len(results)
    results = call_wide(jax.vmap(function, tuple(axes)), *values)
    return results, [0] * len(results)


def _of_some(function: _Function, values: Sequence[Any], places: list[int]) -> _Function:
    """Return `function` of the values at `places` alone, giving only its floating results."""

    def partial(*chosen: Any) -> list[Any]:
        replaced = dict(zip(places, chosen))
        results = function(*(replaced.get(i, x) for i, x in enumerate(values)))
        return [x for x in results if _is_floating(x)]

    return partial


def _is_floating(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _jvp(values: Any, tangents: Any, *, function: _Function) -> tuple[Any, Any]:
    places = [i for i, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]

    def push(*operands: Any) -> Any:
        primals, directions = operands[: len(values)], operands[len(values) :]
        return jax.jvp(
            _of_some(function, primals, places), [primals[i] for i in places], list(directions)
        )[1]

    results = call_wide(function, *values)
    pushed = iter(call_wide(push, *values, *(tangents[i] for i in places)))
    zeros = (ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results)
    return results, [next(pushed) if _is_floating(x) else zero for x, zero in zip(results, zeros)]


def _transpose(cotangents: Any, *values: Any, function: _Function) -> list[Any]:
    places = [i for i, x in enumerate(values) if ad.is_undefined_primal(x)]
    known = [i for i in range(len(values)) if i not in places]
    shapes = [(values[i].aval.shape, values[i].aval.dtype) for i in places]

    def pull(*operands: Any) -> Any:
        given = dict(zip(known, operands))
        linear = _of_some(function, [given.get(i) for i in range(len(values))], places)
        return jax.vjp(linear, *(jnp.zeros(*shape) for shape in shapes))[1](
            list(operands[len(known) :])
        )

    with jax.enable_x64(True):
        dense = [ad.instantiate_zeros(cotangent) for cotangent in cotangents]
    pulled = dict(zip(places, call_wide(pull, *(values[i] for i in known), *dense)))
    return [pulled.get(i) for i in range(len(values))]


def needs_care(dtypes: Sequence[Any]) -> bool:
    """Whether JAX would narrow the derivatives of a kernel with these dtypes."""
    return not jax.enable_x64.value and any(d in (np.float64, np.complex128) for d in dtypes)


mlir.register_lowering(_wide, _lower)
batching.fancy_primitive_batchers[_wide] = _batch
ad.primitive_jvps[_wide] = _jvp
ad.primitive_transposes[_wide] = _transpose
