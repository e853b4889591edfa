import numpy as np
import pytest

import arrayns as xp
from helpers import A, close, counting, same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def written(x, key, values):
    x = x.copy()
    x[key] = values
    return x


# Each stays bounded, so one recording serves every count.
WITHOUT_READING_THE_COUNT = {
    "elementwise": lambda xp, x, v: xp.sqrt(v) * v + 1,
    "sum": lambda xp, x, v: xp.sum(v),
    "prod": lambda xp, x, v: xp.prod(v),
    "mean": lambda xp, x, v: xp.mean(v),
    "std": lambda xp, x, v: xp.std(v),
    "all": lambda xp, x, v: xp.all(v > 0),
    "sort": lambda xp, x, v: xp.sort(-v),
    "argsort": lambda xp, x, v: v[xp.argsort(v)],
    "scan": lambda xp, x, v: xp.cumulative_sum(v),
    "mask again": lambda xp, x, v: v[v < 4],
    "nonzero": lambda xp, x, v: xp.nonzero(v < 4)[0],
    "gather": lambda xp, x, v: x[xp.nonzero(x > 0)[0]],
    "scatter": lambda xp, x, v: written(x, xp.nonzero(x > 0)[0], v * 2),
    "write back": lambda xp, x, v: written(x, x > 0, xp.log(v)),
    "write sorted": lambda xp, x, v: written(x, x > 0, xp.sort(v)),
    "write into": lambda xp, x, v: written(v, v < 4, 0),
    "rows": lambda xp, x, v: xp.sum(xp.stack([x, -x], axis=1)[x > 0] * xp.asarray([1, 2]), axis=1),
    "searchsorted": lambda xp, x, v: xp.searchsorted(xp.sort(v), x),
    "isin": lambda xp, x, v: xp.isin(x, v),
    "unique": lambda xp, x, v: xp.unique_counts(v).counts,
    "repeat": lambda xp, x, v: xp.repeat(x, xp.astype(x > 0, xp.int64) * 2),
    "like": lambda xp, x, v: xp.where(v > 2, xp.zeros_like(v), v),
    "two masks": lambda xp, x, v: v + (x + 1)[x > 0],
}
INPUTS = [[3.0, -1, 5, 1, 3], [-1.0, -2, np.nan, 0, 2], [-1.0] * 5, [5.0, 4, 3, 2, 1]]


@pytest.mark.parametrize("name", WITHOUT_READING_THE_COUNT)
def test_padding_never_shows_and_a_new_count_is_no_new_recording(name):
    function, runs = WITHOUT_READING_THE_COUNT[name], []

    def program(x):
        runs.append(1)
        return function(xp, x, x[x > 0])

    compiled = xp.jit(program, fullgraph=True)
    for data in map(np.array, INPUTS):
        expected = function(np, data, data[data > 0])
        close(compiled(A(data)), expected)
        close(function(xp, A(data), A(data)[A(data) > 0]), expected)
    assert len(runs) == 1


def test_the_mean_of_a_selection_is_one_launch():
    x = A(np.linspace(-1, 1, 10_001))
    with counting() as counts:
        assert float(xp.mean(x[x > 0])) == pytest.approx(0.5001)
    assert counts.launches == 1


def test_errors_follow_the_count_and_not_the_padding(run):
    same(run(lambda x: 2 ** x[x >= 0], A([3, -1])), [8])
    same(run(lambda x, i: x[i[i < 2]], A([5, 6]), A([1, 99])), [6])
    for function in (
        xp.max,
        xp.argmin,
        lambda v: v[0],
        lambda v: v + xp.ones(2, dtype=xp.int64)[:, None].T,
    ):
        with pytest.raises((ValueError, IndexError)):
            run(lambda x, f=function: f(x[x > 9]), A([1, 2, 3]))
    with pytest.raises(ValueError, match="negative"):
        run(xp.repeat, A([1, 2]), A([1, -1]))


def test_a_selection_is_an_ordinary_array():
    x = xp.arange(100_000)
    v = x[x % 20_000 == 7]
    first = v[:2]
    v += 1
    first[0] = -1
    assert v.shape == (5,) and type(v.shape[0]) is int and len(v) == 5
    same(xp.concat([v, v[-1:]]), [-1, 20_008, 40_008, 60_008, 80_008, 80_008])
    assert (x[:, None] == xp.unique_values(x % 3)).shape == (100_000, 3)


@pytest.mark.parametrize("size", [1000, 300_000])
@pytest.mark.parametrize(
    "select", [lambda x: x[x > 0], lambda x: xp.nonzero(x)[0], lambda x: xp.repeat(x, x)]
)
def test_200_result_sizes_take_few_compiles(select, size):
    with counting() as counts:
        for count in np.unique(
            np.r_[np.geomspace(1, size, 100), np.linspace(1, size, 150)].astype(int)
        ):
            result = select(A((np.arange(size) < count).astype("i8")))
            assert np.asarray(result).shape == (count,)
            assert int(xp.sum(result)) in (count, count * (count - 1) // 2)
    assert counts.compiles <= 10
