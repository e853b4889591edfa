"""Applying ops to arrays: promotion, Python scalars and bounded operands."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arrayns_devices import narrow

from .._engine.bind import bind, bind_bounded, host, number, record
from .._engine.graph import Node, pending, scalar
from .._engine.observe import check
from .._engine.ops import Op
from .._engine.state import lock
from .._engine.steps import Step, input_step, op_step
from .._engine.tape import my_tapes, tapes
from .._engine.types import DType, Mode, Shape, Type
from .._kernels import elementwise as ew
from .._kernels import reductions
from .._kernels.elementwise import Elementwise
from . import bounded, convert, transposes
from .array import Array
from .dtypes import BOOL, kind, loop_dtypes, require_castable, type_for_promotion
from .errors import USER_ERRORS, blame
from .storage import assign, lazy_copy, require_writable, store, value, wrap


def apply(op: Op, *arrays: Array, **params: Any) -> Any:
    """Return `op` of arrays in their true shapes: one array, or a tuple of them."""
    with lock:
        result = bind(op, *map(value, arrays), **params)
        return tuple(map(wrap, result)) if type(result) is tuple else wrap(result)


def require(failed: Array, error: Exception) -> bool:
    """Raise `error` if any element of `failed` is true; see `observe.check`."""
    if failed.ndim:
        failed = reduce(reductions.any_true, failed, tuple(range(failed.ndim)), False, BOOL)
    with lock:
        return check(value(failed), error)


@functools.lru_cache(4096)
def _signature(op: Elementwise, *operands: Any) -> tuple[Any, ...]:
    """Return the step for operands given as types or Python classes, and how to pass scalars."""
    device = next(x.device for x in operands if isinstance(x, Type))
    loop = loop_dtypes(op.ufunc, *(x.dtype if isinstance(x, Type) else x for x in operands))
    dtypes = tuple(narrow(dtype, device) for dtype in loop)
    scalars = [
        input_step((), dtype, device, Mode.DEFERRED, True)
        for x, dtype in zip(operands, dtypes)
        if not isinstance(x, Type)
    ]
    types = tuple(x if isinstance(x, Type) else scalars[0].type for x in operands)
    step = op_step(op, types, (("dtypes", dtypes),))
    return (step, scalars[0], scalars[0].type.dtype.type) if scalars else (step, None, None)


def _result(step: Step, args: tuple[Node, ...]) -> Array:
    if step.work >= transposes.FROM and len(step.type.shape) > 1:  # an operand may be a transpose
        return wrap(transposes.elementwise(step.op, args, **step.params))  # type: ignore[arg-type]
    return wrap(record(step, args))


def unary(op: Elementwise, x: Any) -> Array:
    try:
        if type(x) is Array and x._view is None and not tapes:
            with lock:
                node = x._node
                return _result(_signature(op, node.step.type)[0], (node,))
        return _elementwise(op, [x])
    except USER_ERRORS as error:
        blame(error, op.name)
        raise


def unchanged_if_real(op: Elementwise, x: Any) -> Array:
    """Apply an op that leaves real numbers as they are, so that a lazy copy will do for them."""
    return lazy_copy(x) if type(x) is Array and x.dtype.kind in "iuf" else unary(op, x)


def binary(op: Elementwise, a: Any, b: Any) -> Array:
    """Return `op(a, b)`. Plain arrays and Python numbers take a short path."""
    try:
        with lock:
            step: Step | None = None
            if tapes:
                pass
            elif type(a) is Array:
                if a._view is None:
                    x = a._node
                    if type(b) is Array:
                        if b._view is None:
                            y = b._node
                            step = _signature(op, x.step.type, y.step.type)[0]
                    elif type(b) is float or _is_plain(b):
                        step, operand, cast = _signature(op, x.step.type, type(b))  # type: ignore[arg-type]
                        y = scalar(operand, cast(b))
            elif type(a) is float and type(b) is Array and b._view is None:
                y = b._node
                step, operand, cast = _signature(op, float, y.step.type)
                x = scalar(operand, cast(a))
            if step is not None:
                if step.mode or step.work >= transposes.FROM:
                    return _result(step, (x, y))
                return wrap(pending(step, (x, y)))
        return _elementwise(op, [a, b])
    except USER_ERRORS as error:
        blame(error, op.name)
        raise


def _is_plain(number: Any) -> bool:
    """Whether a Python number fits every dtype that it could be cast to."""
    return type(number) is float or (type(number) is int and 0 <= number < 128)


def _elementwise(op: Elementwise, operands: Sequence[Any]) -> Array:
    operands = convert.as_operands(operands)
    for x in operands:
        if not (x._view is None or x._view.extent is None if type(x) is Array else _is_plain(x)):
            break
    else:
        with lock:
            nodes = [value(x) if type(x) is Array else x for x in operands]
            kinds: Any = [x.step.type if type(x) is Node else type(x) for x in nodes]
            step, operand, cast = _signature(op, *kinds)
            args = tuple([x if type(x) is Node else scalar(operand, cast(x)) for x in nodes])
            return _result(step, args)
    device = next(x.device for x in operands if type(x) is Array)
    loop = loop_dtypes(op.ufunc, *map(type_for_promotion, operands))
    dtypes = tuple([narrow(dtype, device) for dtype in loop])
    if op.compares:
        for i, x in enumerate(operands):
            if type(x) is int and dtypes[i].kind in "iu" and not fits(x, dtypes[i]):
                # Every element is on one side of this number, as True is of 0 or 2.
                ones = binary(ew.equal, operands[1 - i], operands[1 - i])
                return binary(op, *((2 * (x > 0), ones), (ones, 2 * (x > 0)))[i])
    return combine(op, operands, dtypes)


def fits(integer: int, dtype: DType) -> bool:
    return bool(np.iinfo(dtype).min <= integer <= np.iinfo(dtype).max)


def combine(op: Elementwise, operands: Sequence[Any], dtypes: tuple[DType, ...]) -> Array:
    """Return `op` of arrays and Python numbers, computed in `dtypes`."""
    with lock:
        arrays = [x for x in operands if type(x) is Array]
        device, rows = arrays[0].device, _bounded_rows(arrays)
        supply = iter(rows.nodes if rows else ())
        nodes: list[Node] = []
        for x, dtype in zip(operands, dtypes):
            if type(x) is not Array:
                nodes.append(number(x, dtype, device))
            else:
                nodes.append(next(supply) if rows and bounded.extent_of(x) else value(x))
        if rows:
            return rows.result(bind_bounded(op, rows.valid, *nodes, dtypes=dtypes))
        return wrap(transposes.elementwise(op, nodes, dtypes=dtypes))


def _bounded_rows(arrays: list[Array]) -> bounded.Rows | None:
    """Line up the bounded operands, unless the op needs their true shapes."""
    chosen = [x for x in arrays if x._view is not None and x._view.extent is not None]
    if not chosen:
        return None
    ndim = max(x.ndim for x in arrays)
    for x in arrays:
        if x.ndim < ndim if bounded.extent_of(x) else x.ndim == ndim and x.shape[0] != 1:
            return None
    extent = bounded.share_extent(chosen)
    if extent is None:
        return None
    shapes = [bounded.outline(x) for x in arrays]
    try:
        size = math.prod(ew.broadcast_shapes(*shapes))
    except ValueError:
        return None  # the error should show the true shapes
    return bounded.line_up(chosen, extent) if size <= max(map(math.prod, shapes)) else None


def cast(x: Array, dtype: DType) -> Array:
    """Return `x` itself if it has `dtype`, and otherwise its conversion."""
    if x.dtype == dtype:
        return x
    require_castable(x.dtype, dtype)
    with lock:
        result = combine(ew.cast, [x], (dtype, dtype))
        if x._view is None and dtype.kind in "iu" and (known := value(x).bounds):
            result._node.bounds = known if all(fits(end, dtype) for end in known) else None
        return result


def select(condition: Array, a: Any, b: Any, dtype: DType) -> Array:
    return combine(ew.where, [condition, a, b], (BOOL, dtype, dtype, dtype))


def _known_exponent(base: Any, exponent: Array) -> Any:
    """Read a lone exponent of a large array, if no transform has to follow it."""
    if type(base) is not Array or math.prod(bounded.outline(base)) < 4096:
        return None
    if math.prod(bounded.outline(exponent)) != 1 or bounded.extent_of(exponent):
        return None
    with lock:
        node = value(exponent)
        fits = exponent.ndim <= base.ndim and exponent.device is base.device
        if not fits or node.type.mode or any(tape.shadow(node).varies for tape in my_tapes()):
            return None
        return host(node).item()


def power(base: Any, exponent: Any) -> Array:
    """Return `base ** exponent`."""
    if type(base) is Array and type(exponent) in (int, float) and base.dtype.kind == "f":
        if exponent in ew.powers:
            return unary(ew.powers[exponent], base)
    try:
        base, exponent = convert.as_operands([base, exponent])
        dtypes = loop_dtypes(ew.pow.ufunc, *map(type_for_promotion, (base, exponent)))
        negative = ValueError("integers to negative integer powers are not allowed")
        known = _known_exponent(base, exponent) if type(exponent) is Array else exponent
        if known is None:
            if dtypes[-1].kind == "i" and exponent.dtype.kind == "i":
                require(binary(ew.less, exponent, 0), negative)
        elif dtypes[-1].kind in "iu" and known < 0:
            raise negative
        elif known in ew.powers:
            dtype = narrow(dtypes[-1], base.device)
            return combine(ew.powers[known], [base], (dtype, dtype))
        return binary(ew.pow, base, exponent)
    except USER_ERRORS as error:
        blame(error, "pow")
        raise


def reduce(op: Op, x: Array, axes: Shape, keepdims: bool, dtype: DType) -> Array:
    params: Any = {"axes": tuple(sorted(axes)), "keepdims": bool(keepdims), "dtype": dtype}
    if x._view is not None and x._view.extent is not None:
        return along_rows(op, x, params, keeps_rows=0 not in axes)
    with lock:
        return wrap(transposes.reduction(op, value(x), params))


def along_rows(
    op: Op, x: Array, params: dict[str, Any], *, keeps_rows: bool, packed: bool = False
) -> Array:
    """Apply an op that has a kernel for bounded values, without reading their count."""
    with lock:
        extent = bounded.extent_of(x)
        if extent is None or not extent.capacity:
            return wrap(bind(op, value(x), **params))
        rows = bounded.line_up([x], extent, packed=packed)
        result = bind_bounded(op, rows.valid, *rows.nodes, **params)
        return rows.result(result) if keeps_rows else wrap(result)


_KIND_ORDER = {"b": 0, "u": 1, "i": 2, "f": 3, "c": 4}


def in_place(x: Array, operation: Any, other: Any) -> Array:
    """Do `x = operation(x, other)` through the storage of `x`."""
    require_writable(x)
    with lock:  # so that no other thread's write falls between the read and this write
        result = operation(x, other)
        if _KIND_ORDER[kind(result.dtype)] > _KIND_ORDER[kind(x.dtype)]:
            raise TypeError(f"in place, cannot cast a result of {result.dtype} to dtype {x.dtype}")
        result = cast(result, x.dtype)
        extent = bounded.extent_of(x)
        if extent and extent is bounded.extent_of(result):
            if bounded.outline(x) == bounded.outline(result):
                store(x, bounded.padded(result))
                return x
        if result.shape != x.shape:
            raise ValueError(
                f"cannot write a result of shape {result.shape} in place into shape {x.shape}"
            )
        node = value(result)
        del result  # a second holder would stop the write from reusing memory
        assign(x, node)
    return x
