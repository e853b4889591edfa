import inspect
import warnings

import numpy as np
import pytest
import scipy.special

import arrayns as xp
from helpers import A, close, same

rng = np.random.default_rng(0)
HOLED = np.where(rng.random((3, 4, 5)) < 0.3, np.nan, rng.normal(size=(3, 4, 5)))
HOLED[1] = np.nan


@pytest.mark.parametrize("axis", [None, 1, (2, 0)])
@pytest.mark.parametrize(
    "name", "nansum nanprod nanmin nanmax nanmean nanvar nanmedian median".split()
)
def test_reductions_with_nans(name, axis):
    for data in (HOLED.astype("f4"), np.arange(60).reshape(3, 4, 5) % 3 + 1):
        with warnings.catch_warnings(action="ignore"):
            expected = getattr(np, name)(data, axis, keepdims=True)
        close(getattr(xp, name)(A(data), axis, keepdims=True), expected, rtol=1e-5)


@pytest.mark.parametrize("method", ["linear", "midpoint", "lower", "higher", "nearest"])
@pytest.mark.parametrize("q", [0.3, 1, [[0, 0.5], [0.625, 1]]])
def test_quantiles(run, method, q):
    data = rng.integers(0, 99, (3, 5))
    expected = np.quantile(data, np.float64(q), axis=1, method=method)
    close(run(lambda x: xp.quantile(x, q, axis=1, method=method), A(data)), expected)


def test_the_median_of_a_selection(run):
    same(run(lambda x: xp.median(x[x > 0]), A([4.0, -1, 1, 9, -3, 2])), 3.0)
    same(xp.median(xp.zeros(0)), np.nan)
    with pytest.raises(ValueError, match="between 0 and 1"):
        xp.quantile(xp.ones(2), [2])


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_pad(mode):
    data = np.arange(6).reshape(2, 1, 3)
    for widths in (2, (0, 7), [(1, 0), (2, 2), (8, 1)]):
        same(xp.pad(A(data), widths, mode), np.pad(data, widths, mode))


def test_bincount_diag_and_put_along_axis(run):
    same(run(lambda x: xp.bincount(x[x >= 0], minlength=2), A([3, -1, 0, 3])), [1, 0, 0, 2])
    same(xp.bincount(xp.zeros(0, dtype=xp.int8), minlength=2), [0, 0])
    same(xp.diag(xp.diag(A([1, 2]), 2), 2), [1, 2])
    x = xp.zeros((2, 3))
    run(lambda x: xp.put_along_axis(x, A([[2], [0]]), 7, 1), x)
    same(x, [[0.0, 0, 7], [7, 0, 0]])
    with pytest.raises(ValueError, match="negative"):
        xp.bincount(A([-1]))


@pytest.mark.parametrize("name", xp.special.__all__)
def test_special_functions_match_scipy(run, name):
    x = np.r_[rng.uniform(-30, 30, 500), rng.random(500), 0, 1, -1, np.inf, -np.inf, np.nan]
    operands = [x, np.roll(x, 250)][: getattr(scipy.special, name).nin]
    found = run(getattr(xp.special, name), *map(A, operands))
    # gammaln crosses zero, and before jax 0.12.2 subnormal results are flushed.
    floor = 2e-15 if name == "gammaln" else np.finfo(float).tiny
    close(found, getattr(scipy.special, name)(*operands), rtol=1e-12, atol=floor)


def test_logspace():
    close(xp.logspace(-2, 3, 7), np.logspace(-2, 3, 7))
    same(xp.logspace(0, 4, 4, False, 2, xp.int32), np.logspace(0, 4, 4, False, 2, np.int32))


@pytest.mark.parametrize("name", "pad diag bincount put_along_axis quantile logspace".split())
def test_later_arguments_have_numpys_keywords(name):
    ours, theirs = (list(inspect.signature(getattr(m, name)).parameters.values()) for m in (xp, np))
    assert ours[1].name == theirs[1].name
    assert all(p.kind != p.POSITIONAL_ONLY for p in ours[1:])
