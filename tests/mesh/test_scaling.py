"""What the compiled programs say of memory per device, and of the bytes that devices exchange."""

import math
import re

import numpy as np
import pytest

import arrayns as xp
from arrayns._engine.spread import MeshProgram
from helpers import A

COLLECTIVE = re.compile(r"= (.*?) (?:all-\w+|all-to-all|collective-permute|reduce-scatter)\(")


def masked_write(v):
    v[v > 0] = xp.sqrt(v[v > 0])
    return v


LOCAL = {
    "elementwise": lambda X, v, k: xp.exp(X) * v[:, None] + X[0],
    "reductions": lambda X, v, k: (xp.std(X, axis=0), xp.max(X, axis=1), xp.argmin(v)),
    "products": lambda X, v, k: (X.T @ X, v @ X, X @ X[1]),
    "masked mean": lambda X, v, k: xp.mean(X[v > 0] ** 2, axis=0),
    "masked write": lambda X, v, k: masked_write(v),
    "unique": lambda X, v, k: xp.unique_all(k),
    "running sum": lambda X, v, k: xp.cumulative_sum(v),
    "gradient": lambda X, v, k: xp.grad(lambda w: xp.mean((X @ w - v) ** 2))(X[0]),
}
MOVING = {"packed": lambda X, v, k: X[v > 0], "nonzero": lambda X, v, k: xp.nonzero(v > 0)}


@pytest.fixture
def measure(monkeypatch):
    launched, call = [], MeshProgram.__call__
    monkeypatch.setattr(MeshProgram, "__call__", lambda p, *a: launched.append(p) or call(p, *a))

    def measure(function, devices, rows):
        mesh, rng = xp.DeviceMesh(f"cpu:{i}" for i in range(devices)), np.random.default_rng(0)
        data = rng.normal(size=(rows, 4)), rng.normal(size=rows), rng.integers(0, 50, rows)
        launched.clear()
        xp.block_until_ready(function(*(A(x, device=mesh) for x in data)))
        memory = max(
            m.argument_size_in_bytes + m.output_size_in_bytes + m.temp_size_in_bytes
            for m in (program.memory_analysis() for program in launched)
        )
        exchanged = sum(
            max(int(bits or 8) // 8, 1) * math.prod(map(int, filter(None, shape.split(","))))
            for program in launched
            for types in COLLECTIVE.findall(program.as_text())
            for bits, shape in re.findall(r"[a-z](\d*)\[([\d,]*)\]", types)
        )
        return memory, exchanged

    return measure


@pytest.mark.parametrize("name", LOCAL)
def test_memory_per_device_falls_in_proportion(measure, name):
    two, four, eight = (measure(LOCAL[name], n, 600_001)[0] for n in (2, 4, 8))
    assert four < 0.55 * two and eight < 0.3 * two


@pytest.mark.parametrize("name", MOVING)
def test_packing_a_selection_gathers_nothing(measure, name):
    # Between two devices, the blocks go round in one turn and need one buffer less.
    two, four, eight = (measure(MOVING[name], n, 600_001)[0] for n in (2, 4, 8))
    assert four < two and eight < 0.55 * four


@pytest.mark.parametrize("name", LOCAL)
def test_the_bytes_exchanged_do_not_grow_with_the_rows(measure, name):
    assert measure(LOCAL[name], 4, 16 * 40_000 + 1)[1] <= measure(LOCAL[name], 4, 40_001)[1]


def test_the_measure_sees_a_gather(measure):
    assert measure(lambda X, v, k: xp.concat([v, v]), 4, 40_001)[1] >= 8 * 40_001
