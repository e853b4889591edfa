"""Large transposed views, whose ops run in the order of their memory."""

import itertools

import numpy as np
import pytest

import arrayns as xp
from helpers import A, close, same

DATA = np.random.default_rng(0).integers(-9, 9, (31, 37, 41)) * 1.0


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
def test_ops_on_a_transpose_match_numpy(run, order):
    def work(xp, x):
        t = xp.permute_dims(x[:, ::-1, 1:], order)
        y = xp.where(t > t[0], t * 2 - xp.max(t, axis=1, keepdims=True), -t)
        mixed = y + xp.reshape(xp.reshape(t, (-1,)), t.shape) + t[0, 0]
        y[0] += 1
        sums = (xp.sum(abs(t), axis=axes) for axes in (0, 1, 2, (0, 2), (), None))
        return y, y.T - 1, mixed, t + xp.stack([t, t]), xp.argmax(t, axis=1), *sums

    for ours, theirs in zip(run(lambda x: work(xp, x), A(DATA)), work(np, DATA), strict=True):
        same(ours, theirs)
        assert xp.is_contiguous(ours)


def test_a_reduction_leaves_no_large_transpose():
    x = A(DATA.reshape(-1, 41)).T
    program = xp.explain(xp.sum(xp.exp(x) * 2, axis=1))
    assert "exp" in program and "float64[41,1147]" not in program


@pytest.mark.parametrize("transform", [lambda f: f, xp.jit])
def test_an_array_as_the_exponent_is_still_an_operand(transform):
    base = np.linspace(1, 2, 5000)
    total = transform(lambda x, p: xp.sum(x**p))
    for p in (2.0, 3.0, 2.5):
        close(total(A(base), A(p)), np.sum(base**p))
        close(xp.grad(total, 1)(A(base), A(p)), np.sum(base**p * np.log(base)))
    with pytest.raises(ValueError, match="negative"):
        xp.arange(5000) ** A(-1)
    same(A(base, dtype="f4") ** A([2.0]), base.astype("f4").astype("f8") ** 2)
