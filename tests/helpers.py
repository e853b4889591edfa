import contextlib
import os
import subprocess
import sys
import textwrap
import types

import numpy as np

import arrayns as xp

A = xp.asarray
DTYPES = [*xp.__array_namespace_info__().dtypes(device="cpu").values(), xp.float16]


def same(actual, expected):
    """Assert NumPy's shape, dtype and values, with the signs of zeros."""
    assert isinstance(actual, xp.Array)
    found, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found, expected, strict=True)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(found[zeros]), np.signbit(expected[zeros]))


def close(actual, expected, rtol=1e-12, atol=0):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=rtol, atol=atol, strict=True)


def computed(data, **options):
    """Return an array whose buffer XLA made, as the results of real work are."""
    x = A(data, **options)
    return xp.block_until_ready(xp.where(xp.ones_like(x, dtype=xp.bool), x, x))


def aligned(values, alignment=64):
    values = np.asarray(values)
    block = np.empty(values.nbytes + alignment, np.uint8)
    start = -block.ctypes.data % alignment
    result = block[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


@contextlib.contextmanager
def counting():
    """Count the compiles and launches in a block."""
    before, counts = xp.stats(), types.SimpleNamespace()
    yield counts
    counts.compiles = xp.stats().compiles - before.compiles
    counts.launches = xp.stats().launches - before.launches


def run_python(source, **environment):
    """Run `source` in a fresh interpreter, and return what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    environment = os.environ | environment
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
