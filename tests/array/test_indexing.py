import numpy as np
import pytest

import arrayns as xp
from helpers import A, counting, same

S = np.s_
MASK = np.array([True, False, True])
KEYS = [
    S[()],
    S[1],
    S[-1, 2, 0],
    S[..., None, 1],
    S[5:, ::-2],
    S[[0, 0, -1]],
    S[[]],
    S[:, [2, 0]],
    S[[0, 1], [1, 2]],
    S[[0, 1], :, [1, 3]],
    S[1, :, [0, 3]],
    S[:, 1, [0, 3]],
    S[:, [0], ..., [1, 2]],
    S[[[0], [1]], [0, 2]],
    S[:, [[0, 1]], None, [2]],
    S[np.array(1)],
    S[np.int8(1), np.array([2], "u8")],
    S[np.array([True, False])],
    S[:, MASK],
    S[0, MASK],
    S[:, MASK, 1],
    S[[0, 1], MASK],
    S[..., MASK, ::2],
    S[np.arange(24).reshape(2, 3, 4) % 5 == 0],
    S[np.arange(6).reshape(2, 3) > 2, 1:],
    S[True],
    S[False],
    S[0, :, np.arange(4) > 1],
    S[:, True, 1],
    S[True, [0, 1]],
    S[None, [1]],
    S[range(2), (1, 0)],
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: " ".join(str(key).split())[:60])
def test_reading_and_writing_match_numpy(run, key):
    data = np.arange(24.0).reshape(2, 3, 4)
    values = -1 - np.arange(data[key].size).reshape(data[key].shape)

    def program(x, values):
        before, flooded = x[key].copy(), x.copy()
        flooded[key] = 7
        x[key] = values
        return before, flooded

    x = A(data)
    for found, expected in zip(run(program, x, A(values)), program(data, values)):
        same(found, expected)
    same(x, data)


@pytest.mark.parametrize(
    "key",
    [
        7,
        -4,
        (0, 0),
        [7],
        np.array([-4]),
        np.array([2**64 - 1], "u8"),
        1.0,
        [0.5],
        [True],
        (..., ...),
        "a",
        10**30,
    ],
)
def test_a_bad_index_is_an_index_error_and_changes_nothing(key):
    x = A([1, 2, 3]) + 0
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    same(x, [1, 2, 3])


@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[i],
        xp.take,
        xp.take_along_axis,
        lambda x, i: x.at[i].add(1),
        lambda x, i: x[x > 0][i],
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit], ids=["plain", "jit"])
def test_a_computed_index_is_checked(use, wrap):
    function = wrap(lambda x, i: use(x, i + 1))
    function(A([1, 2, 3]), A([1]))
    with pytest.raises(IndexError, match="out of bounds"):
        function(A([1, 2, 3]), A([6]))


def test_an_index_of_known_range_needs_no_wait():
    x = xp.arange(5.0) * 2
    with counting() as counts:
        _ = x[xp.argsort(x)], x[xp.arange(4)[::-1]], x[xp.nonzero(x)[0]], x[xp.argmax(x)]
    assert counts.launches == 0


def test_a_written_index_forgets_its_range():
    x, index = xp.ones(3), xp.arange(3)
    x[index]
    index[0] = 3
    with pytest.raises(IndexError):
        x[index]


def test_values_that_do_not_fit_are_refused():
    x = xp.zeros(3, dtype=xp.int8)
    for key, values, error in [
        (0, 300, OverflowError),
        (S[:], [1, 2], ValueError),
        (x == 0, [1, 2], ValueError),
        ([0, 1], [1, 2, 3], ValueError),
        (0, 1j, TypeError),
        (0, A([1, 2]), ValueError),
    ]:
        with pytest.raises(error):
            x[key] = values
    same(x, np.zeros(3, "i1"))


@pytest.mark.parametrize("mode", ["add", "multiply", "min", "max"])
@pytest.mark.parametrize("key", [[0, 2, 0], S[1:], MASK, 1])
def test_functional_updates_accumulate_and_leave_the_array(run, mode, key):
    data = np.array([1.0, 2, 3])
    values = np.arange(data[key].size).reshape(data[key].shape) * 2 - 0.5
    x, expected = A(data), data.copy()
    getattr(np, {"min": "minimum", "max": "maximum"}.get(mode, mode)).at(expected, key, values)
    same(run(lambda x, v: getattr(x.at[key], mode)(v), x, A(values)), expected)
    same(x, data)


def test_zero_d_arrays_serve_as_bounds_and_sizes():
    same(xp.arange(5)[A(1) : A(3)], [1, 2])
    assert xp.zeros((A(2), 1)).shape == (2, 1) and [0, 1][A(1)] == 1
