"""Code that `jax.jit` can compile too, at a million elements."""

from typing import Any

import numpy as np

from . import programs
from .harness import Case


def _vector(r: np.random.Generator) -> list[np.ndarray]:
    return [r.uniform(0.5, 2, 1_000_000)]


def _matrix(r: np.random.Generator) -> list[np.ndarray]:
    return [r.random((1000, 1000))]


def _standardise(xp: Any, x: Any) -> Any:
    return (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)


CASES = [
    Case("elementwise", lambda xp, x: xp.tanh(x) * xp.exp(-x * x) + 2 * x, _vector),
    Case("sum", lambda xp, x: xp.sum(x), _vector),
    Case("max", lambda xp, x: xp.max(x), _vector),
    Case("sum of squares", lambda xp, x: xp.sum((x - 1) ** 2), _vector),
    Case("rosenbrock", programs.rosenbrock, _vector),
    Case("cumulative sum", lambda xp, x: xp.cumulative_sum(x), _vector),
    Case("sort", lambda xp, x: xp.sort(x), _vector),
    Case("option prices", lambda xp, x: programs.option_prices(xp, x, x * 0.9, x), _vector),
    Case("softmax", programs.softmax, _matrix),
    Case("layer norm", lambda xp, x: programs.layer_norm(xp, x, x[0]), _matrix),
    Case("standardise columns", _standardise, _matrix),
    Case("heat stencil", programs.heat_stencil, _matrix),
    Case("matrix product", lambda xp, x: xp.tanh(x @ x.T), _matrix),
]
