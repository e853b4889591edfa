import pickle

import numpy as np
import pytest
from scipy import stats

import arrayns as xp
from helpers import A, same

DISTRIBUTIONS = {
    "random": ((), stats.uniform()),
    "standard_normal": ((), stats.norm()),
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "normal": ((2, 3), stats.norm(2, 3)),
    "lognormal": ((0, 0.5), stats.lognorm(0.5)),
    "exponential": ((2,), stats.expon(scale=2)),
    "gamma": ((2.5, 2), stats.gamma(2.5, scale=2)),
    "beta": ((2, 5), stats.beta(2, 5)),
    "poisson": ((40,), stats.poisson(40)),
    "binomial": ((30, 0.2), stats.binom(30, 0.2)),
    "integers": ((-3, 8), stats.randint(-3, 8)),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_draws_follow_their_distribution(name):
    parameters, law = DISTRIBUTIONS[name]
    drawn = np.asarray(getattr(xp.random.default_rng(0), name)(*parameters, size=20_000))
    points = law.ppf(np.linspace(0.05, 0.95, 10))
    np.testing.assert_allclose((drawn[:, None] <= points).mean(0), law.cdf(points), atol=0.012)
    assert drawn.dtype == getattr(np.random.default_rng(), name)(*parameters, size=1).dtype


def test_a_seed_fixes_the_stream_and_a_pickle_continues_it():
    a, b = xp.random.default_rng(7), xp.random.default_rng(7)
    same(a.random(3), np.asarray(b.random(3)))
    same(pickle.loads(pickle.dumps(a)).random(3), np.asarray(b.random(3)))
    assert xp.random.default_rng(8).random() != xp.random.default_rng(7).random()


def test_a_compiled_function_draws_what_the_plain_one_does():
    rng, twin = xp.random.default_rng(1), xp.random.default_rng(1)
    closed, passed = (
        xp.jit(lambda: rng.normal(size=2), fullgraph=True),
        xp.jit(lambda g: g.normal(size=2), fullgraph=True),
    )
    for draw in [closed, lambda: passed(rng)] * 3:
        same(draw(), np.asarray(twin.normal(size=2)))
    unseeded = xp.jit(lambda: xp.random.default_rng().random())
    assert len({float(unseeded()) for _ in range(4)}) == 4


def test_integers_cover_whole_dtypes():
    rng = xp.random.default_rng(0)
    assert xp.unique_values(rng.integers(256, size=9000, dtype=xp.uint8)).size == 256
    wide = np.asarray(rng.integers(-(2**63), 2**63, size=9000))
    assert abs((wide > 0).mean() - 0.5) < 0.03 and abs((wide % 2).mean() - 0.5) < 0.03
    with pytest.raises(ValueError, match="^integers: "):
        rng.integers(3, 3)


def test_permutations_and_choices():
    rng, x = xp.random.default_rng(0), xp.arange(50)
    rng.shuffle(x)
    for shuffled in (x, rng.permutation(50), rng.choice(50, 50, replace=False)):
        assert sorted(shuffled.tolist()) == list(range(50)) != shuffled.tolist()
    drawn = np.asarray(rng.choice(A([5, 6, 7]), 9000, p=[0.2, 0, 0.8]))
    assert set(drawn) == {5, 7} and abs((drawn == 5).mean() - 0.2) < 0.02
    assert set(rng.choice(3, 2, replace=False, p=[0.2, 0, 0.8]).tolist()) == {0, 2}
    cov = [[2, 1], [1, 1]]
    np.testing.assert_allclose(
        np.cov(np.asarray(rng.multivariate_normal([0, 5], cov, 20_000)).T), cov, atol=0.06
    )
