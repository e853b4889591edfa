"""Making one array of the parts that several processes hold."""

import itertools
from typing import Any

import jax
import numpy as np

from arrayns_devices import DeviceLike, DeviceMesh, resolve

from .._array import Array, bounded
from .._array.convert import from_jax
from .._array.errors import public
from .._engine.spread import sharding, with_rows
from .._engine.types import MAX_RANK
from .._standard.creation import arange, asarray
from .pending import block_until_ready


def _joined(block: np.ndarray, mesh: DeviceMesh) -> Array:
    """Return each process's `block` in turn. All have the same length for each of their devices."""
    mine = [d for d in mesh.jax_devices if d.process_index == jax.process_index()]
    shape = (len(block) // len(mine) * len(mesh), *block.shape[1:])
    with jax.enable_x64(True):
        pieces = [jax.device_put(p.copy(), d) for p, d in zip(np.split(block, len(mine)), mine)]
        data = jax.make_array_from_single_device_arrays(shape, sharding(mesh, True), pieces)
    return from_jax(data, mesh)


@public
def from_parts(part: Any, /, *, device: DeviceLike) -> Array:
    """Return the rows that each process of a mesh gives, joined in the order of its devices.

    All those processes call this together. Their parts may differ in length and in nothing else.
    """
    mesh = resolve(device)
    rows = np.asarray(asarray(part, device="cpu"))
    if not rows.ndim:
        raise ValueError("a 0-d array has no rows")
    if not isinstance(mesh, DeviceMesh) or not mesh.spans_processes:
        return asarray(rows, device=mesh)

    owners = [process for process, _ in mesh.members]
    shares = [len(list(run)) for _, run in itertools.groupby(owners)]
    if len(shares) > len(set(owners)):
        raise ValueError("the devices of each process must be next to each other in the mesh")
    mine, firsts = owners.count(jax.process_index()), np.cumsum([0, *shares[:-1]])
    outline = [len(rows), ord(rows.dtype.char), rows.ndim, *rows.shape[1:], *[0] * MAX_RANK]
    outlines = np.asarray(_joined(np.array([outline[: MAX_RANK + 2]] * mine), mesh))[firsts]
    if (outlines[:, 1:] != outlines[0, 1:]).any():
        raise ValueError("the parts differ in dtype, or in the shape of a row")

    lengths = outlines[:, 0]
    each = max(int((-(-lengths // shares)).max()), 1)
    padded = _joined(with_rows(rows, each * mine, np), mesh)
    index = places = arange(int(lengths.sum()), device=mesh)
    for end, gap in zip(np.cumsum(lengths), np.multiply(shares, each) - lengths):
        index = index + (places >= int(end)) * int(gap)
    bounded.declare_range(index, 0, len(padded) - 1)
    return block_until_ready(padded[index])
