"""Placing a value at an address of our choice, which XLA's allocators do not offer."""

import functools
from typing import Any

import jax
import numpy as np
from jax import lax

from .bind import on_device
from .buffers import Buffer
from .compiler import compile_function
from .executable import allocate
from .graph import Node, leaf
from .state import apart_from_caller, process
from .steps import input_step
from .types import Type


@functools.lru_cache(64)
def _inserter(type_: Type, room: Type) -> Any:
    def insert(room: jax.Array, x: jax.Array, offset: jax.Array) -> jax.Array:
        return lax.dynamic_update_slice(room, x.reshape(-1), (offset,))

    structs = [room.struct(), type_.struct(), jax.ShapeDtypeStruct((), np.int32)]
    return compile_function("insert", insert, structs, type_.device, donated=1)


def aligned_copy(node: Node, alignment: int) -> tuple[Node, int]:
    """Return a vector with the elements of `node` from an aligned offset on, and that offset."""
    type_, data = node.type, on_device(node)
    length = type_.size + alignment // type_.dtype.itemsize + 1
    step = input_step((length,), type_.dtype, type_.device)
    room, insert = allocate(step.type), _inserter(type_, step.type)
    address = room.unsafe_buffer_pointer()
    offset = -address % alignment // type_.dtype.itemsize
    with apart_from_caller():
        filled = insert(room, data, np.int32(offset)).block_until_ready()
    process.launches += 2
    if filled.unsafe_buffer_pointer() != address:
        raise RuntimeError(f"XLA moved a buffer on {type_.device}, so it cannot be aligned")
    return leaf(step, Buffer(filled, owned=True)), offset
