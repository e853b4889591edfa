"""What the whole process shares: the lock, the running totals, the fork guard and JAX itself."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

import jax

# Held from reading an array's node until the node built on it is registered, and from deciding
# who owns a buffer until the launch. So every live reference is visible to that decision.
lock = threading.RLock()


class Stats(NamedTuple):
    """Running totals for this process."""

    compiles: int
    """Programs made ready to run, whether by XLA or from the cache on disk."""
    launches: int
    """Programs run."""
    disk_hits: int
    """Compiles that the cache on disk answered."""
    waits: int
    """Times that Python read the result of a program, and so had to wait for it."""


class _Process:
    compiles = 0
    launches = 0
    disk_hits = 0
    waits = 0
    user_kernels = 0
    last_was_brief = False
    in_staged_kernel = False
    started = False
    forked = False


process = _Process()


def stats() -> Stats:
    """Return how many programs this process has compiled and launched so far."""
    return Stats(process.compiles, process.launches, process.disk_hits, process.waits)


@contextlib.contextmanager
def apart_from_caller() -> Iterator[None]:
    """Allow 64 bits, and leave the trace, mesh and `disable_jit` of this thread's JAX code."""
    with jax.enable_x64(True), jax.core.eval_context(), jax.set_mesh(None), jax.disable_jit(False):
        yield


def refuse_if_forked() -> None:
    """Raise in a forked child, where XLA's threads are gone and any wait would hang."""
    if process.forked:
        raise RuntimeError(
            "arrayns cannot compute in a process that was forked after its parent used it. "
            "Use the 'spawn' start method: multiprocessing.get_context('spawn')."
        )


def _in_child() -> None:
    process.forked = process.started
    lock.release()


if os.name == "posix":
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=_in_child)
