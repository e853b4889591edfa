"""Making arrays of Python values and of other libraries' arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import array_api_compat
import jax
import numpy as np

from arrayns_devices import Device, DeviceMesh, current_device, narrow

from .._engine.bind import adopt, bind, foreign, snapshot, wait
from .._engine.buffers import ALIGNMENT, place
from .._engine.state import apart_from_caller, lock
from .._engine.steps import common_device
from .._engine.tape import my_tapes, tapes
from .._engine.types import MAX_RANK, DType, Mode, check_limits
from .._kernels import movement
from . import apply
from .array import Array
from .dtypes import PYTHON_SCALARS, as_dtype, promote, require_castable, type_for_promotion
from .layout import Layout
from .storage import View, from_view, lazy_copy, reshaped, value, wrap

_SEQUENCES = (list, tuple, range)
_READY = {Array, *PYTHON_SCALARS}
_OPERANDS = (Array, np.ndarray, np.generic, jax.Array, *PYTHON_SCALARS, *_SEQUENCES)


def is_operand(x: object) -> bool:
    """Whether operators accept `x`. Other libraries' arrays get their own turn."""
    return isinstance(x, _OPERANDS)


def as_array(x: Any, beside: Device | None = None) -> Array:
    """Return `x` as an array. Data that has no device yet goes to `beside`."""
    if type(x) is Array:
        return x
    return to_array(x, None, None, None, beside)


def as_arrays(*operands: Any) -> list[Array]:
    """Return the operands as arrays. Those without a device join the first that has one."""
    device = next((x.device for x in operands if type(x) is Array), None)
    arrays = [x if type(x) is Array else as_array(x, device) for x in operands]
    if len(arrays) > 1:
        common_device(arrays)
    return arrays


def as_operands(operands: Sequence[Any]) -> list[Any]:
    """Like `as_arrays`, but Python numbers stay as they are if there is an array among them."""
    kinds = set(map(type, operands))
    if Array in kinds and kinds <= _READY:
        return list(operands)
    arrays = as_arrays(*(x for x in operands if type(x) not in PYTHON_SCALARS))
    if not arrays:
        return as_arrays(*operands)
    supply = iter(arrays)
    return [x if type(x) in PYTHON_SCALARS else next(supply) for x in operands]


def common_dtype(operands: Sequence[Any]) -> DType:
    """Return the dtype that arrays and Python numbers promote to on their device."""
    dtype = promote(*dict.fromkeys(map(type_for_promotion, operands)))
    return narrow(dtype, next(x.device for x in operands if type(x) is Array))


def to_array(
    obj: Any,
    dtype: DType | None,
    device: Device | None,
    copy: bool | None,
    beside: Device | None = None,
) -> Array:
    """Do the work of `asarray`."""
    if type(obj) in PYTHON_SCALARS and copy is not False:
        return _from_values(obj, dtype, device or beside or current_device())
    if type(obj) is Array:
        pass
    elif isinstance(obj, jax.Array):
        obj = from_jax(obj, device or beside)
    elif isinstance(obj, _SEQUENCES) and copy is not False and _holds_arrays(obj, MAX_RANK):
        obj, copy = _stacked(obj, dtype, device or beside), None
    if type(obj) is Array:
        x = apply.cast(obj, obj.dtype if dtype is None else dtype)
        x = x if device is None else moved(x, device)
        if copy is False and x is not obj:
            raise ValueError("copy=False, but changing the dtype or the device needs a copy")
        return lazy_copy(x) if copy and x is obj else x

    if isinstance(obj, (*PYTHON_SCALARS, np.generic, *_SEQUENCES)):
        if copy is False:
            raise ValueError(f"copy=False, but a {type(obj).__name__} has no memory to share")
        return _from_values(obj, dtype, device or beside or current_device())
    if not isinstance(obj, np.ndarray) and array_api_compat.is_array_api_obj(obj):
        if hasattr(obj, "__dlpack__"):
            return to_array(from_capsule_owner(obj, copy is False), dtype, device, copy, beside)
    data = _as_ndarray(obj)
    device = device or beside or current_device()
    source = as_dtype(data.dtype)
    target = narrow(source, device) if dtype is None else dtype
    if copy is False:
        return borrow(data, target, device)
    require_castable(source, target)
    check_limits(data.shape, target)
    with lock:
        for tape in my_tapes() if tapes else ():
            tape.on_import(data)
        return wrap(snapshot(data, target, device))


def _as_ndarray(obj: Any) -> np.ndarray:
    if isinstance(obj, np.ma.MaskedArray) and np.ma.is_masked(obj):
        raise TypeError("a masked array would lose its mask. Pass x.filled(...) or x.data.")
    if any(hasattr(obj, name) for name in ("__array__", "__array_interface__")):
        return np.asarray(obj)
    try:
        return np.asarray(memoryview(obj))
    except TypeError:
        if isinstance(obj, Sequence) and not isinstance(obj, str):
            return np.asarray(obj)
        raise TypeError(f"cannot make an array of a {type(obj).__name__}") from None


def _holds_arrays(items: Any, depth: int) -> bool:
    """Whether a nested sequence holds device arrays. Refuses what is not numeric."""
    if depth < 0:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions")
    found = False
    for kind in () if isinstance(items, range) else set(map(type, items)):
        if issubclass(kind, _SEQUENCES):
            found |= any(_holds_arrays(x, depth - 1) for x in items if type(x) is kind)
        elif issubclass(kind, str | bytes | None):
            raise TypeError(f"cannot make an array of a sequence that holds {kind.__name__}")
        elif issubclass(kind, np.ndarray) and tapes:
            found = True  # so that a tape hears of each
        else:
            found |= issubclass(kind, Array | jax.Array)
    return found


def _first_device(items: Any) -> Device | None:
    if isinstance(items, list | tuple):
        return next(filter(None, map(_first_device, items)), None)
    return items.device if type(items) is Array else None


def _stacked(items: Any, dtype: DType | None, device: Device | None) -> Array:
    device = _first_device(items) or device
    parts = [to_array(item, dtype, None, None, device) for item in items]
    shape = parts[0].shape
    if any(part.shape != shape for part in parts):
        raise ValueError("the nested sequence is ragged: its items have different shapes")
    dtype = common_dtype(parts)
    with lock:
        parts = [apply.cast(part, dtype) for part in parts]
        return wrap(
            bind(movement.concat, *(reshaped(value(p), (1, *shape)) for p in parts), axis=0)
        )


def _from_values(obj: Any, dtype: DType | None, device: Device) -> Array:
    if isinstance(obj, range):
        check_limits((len(obj),), PYTHON_SCALARS[int])
    try:
        data = np.array(obj, dtype)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError("the nested sequence is ragged: its items have different shapes") from None
    if data.dtype.kind == "O" and all(isinstance(x, int) for x in data.flat):
        raise OverflowError("a Python integer does not fit in 64 bits")
    target = narrow(as_dtype(data.dtype), device) if dtype is None else dtype
    with lock:
        if data.nbytes < 1024 and data.dtype is target:
            return wrap(adopt(data, device))
        return wrap(snapshot(data, target, device))


def from_jax(data: Any, beside: Device | None = None) -> Array:
    """Wrap a `jax.Array` without a copy. A tracer does not know its device, so it is told."""
    as_dtype(data.dtype)
    if isinstance(data, jax.core.Tracer):
        device = beside or current_device()
    elif data.is_deleted():
        raise ValueError("the jax.Array was deleted or donated")
    else:
        device, data = _holder(data.sharding, beside), _row_major(data)
    with lock:
        return wrap(foreign(data, device))


def _row_major(data: Any) -> jax.Array:
    """Return `data`, or a copy if compiled programs would refuse its layout or kind of memory."""
    sharding = data.sharding
    kind = next(iter(sharding.addressable_devices)).default_memory().kind
    order = data.ndim > 1 and data.format.layout and data.format.layout.major_to_minor
    if sharding.memory_kind == kind and (not order or order == tuple(range(data.ndim))):
        return data
    with apart_from_caller():
        return jax.numpy.copy(jax.device_put(data, sharding.with_memory_kind(kind)))


def _holder(sharding: Any, beside: Device | None) -> Device:
    """Return the device or mesh of a `jax.Array`, which is `beside` if that has its devices."""
    hardware = sharding.device_set
    if isinstance(beside, DeviceMesh) and hardware == set(beside.jax_devices):
        return beside
    if len(hardware) == 1:
        return Device(*hardware)
    named = isinstance(sharding, jax.sharding.NamedSharding)
    return DeviceMesh(sharding.mesh.devices.flat if named else sorted(hardware, key=lambda d: d.id))


def borrow(data: np.ndarray, dtype: DType, device: Device) -> Array:
    """Return a read-only array on the memory of `data`, which its owner may still write."""
    if data.dtype != dtype or not device.is_host:
        raise ValueError("copy=False, but changing the dtype or the device needs a copy")
    if data.size and (not data.flags.c_contiguous or data.ctypes.data % ALIGNMENT):
        raise ValueError(
            f"copy=False needs contiguous memory that is aligned to {ALIGNMENT} bytes. "
            "Leave copy=None to take a snapshot."
        )
    shared = place(data, device)
    if data.size and shared.unsafe_buffer_pointer() != data.ctypes.data:
        raise ValueError("copy=False, but XLA cannot use this memory in place")
    return _borrowed(shared, device)


def _borrowed(data: jax.Array, device: Device) -> Array:
    with lock:
        owner = wrap(foreign(data, device, Mode.BORROWED))
        for tape in my_tapes():
            tape.on_import("borrows foreign memory")
    return from_view(View(owner, Layout.whole(data.shape), writable=False))


def from_capsule_owner(obj: Any, share: bool) -> Any:
    """Return the memory behind `obj.__dlpack__`: an ndarray on the host, or else an array."""
    if getattr(obj, "is_neg", bool)():  # PyTorch would export it without the sign
        raise BufferError("the tensor has a pending negation. Call resolve_neg() on it first.")
    if obj.__dlpack_device__()[0] in (1, 3):  # the host's memory, pageable or pinned
        try:
            return np.from_dlpack(obj)
        except (RuntimeError, BufferError):  # NumPy lacks bfloat16
            pass
    try:
        with apart_from_caller():
            data = jax.dlpack.from_dlpack(obj)
    except RuntimeError as error:
        raise BufferError(f"the tensor cannot be imported: {error}") from None
    if (usable := _row_major(data)) is not data and share:
        raise BufferError("copy=False needs contiguous memory. Leave copy=None to take a snapshot.")
    x = _borrowed(usable, Device(next(iter(data.devices()))))
    return x if share else lazy_copy(x)


def moved(x: Array, device: Device) -> Array:
    """Return `x` if it is on `device`, and otherwise a copy there."""
    if x.device is device:
        return x
    result: Array = apply.apply(movement.transfer, x, device=device)
    if device.spans_processes or x.device.spans_processes:
        wait([result._node])  # so that no graph mixes shared work with one process's own
    return result
