"""The one step that runs outside XLA: NumPy's vectorised sort, which is several times faster."""

import itertools
import os

import numpy as np

from .._engine.bind import adopt, host
from .._engine.buffers import aligned_empty
from .._engine.graph import Node
from .._engine.helpers import side_by_side
from .._engine.types import DType

_THREADS = min(os.cpu_count() or 1, 8)
_PER_THREAD = 1 << 17  # elements; waking a thread for fewer does not pay


def can_sort(dtype: DType) -> bool:
    # NumPy's AVX-512 sort of float16 leaves negative numbers out of order.
    return dtype.kind in "iu" or (dtype.kind == "f" and dtype.itemsize > 2)


def sorted_rows(node: Node) -> Node:
    """Return `node` sorted along its last axis. Elements that tie may come in any order."""
    source = host(node)
    work = aligned_empty(source.shape, source.dtype)
    work[...] = source
    rows = work.reshape(-1, work.shape[-1])
    threads = min(_THREADS, work.size // _PER_THREAD)
    if threads < 2:
        rows.sort()
        return adopt(work, node.type.device)
    if len(rows) >= threads:
        pieces = np.array_split(rows, threads)
    else:
        cuts = [rows.shape[1] * i // threads for i in range(threads + 1)]
        for start, cut in itertools.pairwise(cuts[:-1]):
            rows[:, start:].partition(cut - start)
        pieces = [rows[:, start:end] for start, end in itertools.pairwise(cuts)]
    side_by_side(*(piece.sort for piece in pieces))
    return adopt(work, node.type.device)


def sorted_sample(node: Node) -> np.ndarray:
    """Return some evenly spaced elements of a vector, sorted, to choose a kernel by."""
    sample = host(node)[:: max(node.type.size >> 15, 8) | 1]
    return np.sort(sample if can_sort(sample.dtype) else sample.astype(np.float32)).astype(
        sample.dtype
    )
