import copy

import numpy as np
import pytest

import arrayns as xp
from helpers import A, computed, same

VIEWS = {
    "row": lambda xp, x: x[1],
    "stepped": lambda xp, x: x[::-1, 1::2],
    "element": lambda xp, x: x[1, 2, ...],
    "iteration": lambda xp, x: next(iter(x)),
    "T": lambda xp, x: x.T[1:],
    "flip": lambda xp, x: xp.flip(x, axis=1)[:, 0],
    "squeeze": lambda xp, x: xp.squeeze(x[:1], axis=0),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=1)[2],
    "real": lambda xp, x: xp.real(x)[0],
    "imag": lambda xp, x: xp.imag(x.T)[1],
    "diagonal by reshape": lambda xp, x: xp.reshape(x, (-1,))[::5],
    "reshape of T": lambda xp, x: xp.reshape(x.T, (2, 2, 3))[1],
    "reshaped run": lambda xp, x: xp.reshape(xp.reshape(x, (-1,))[1:11], (2, 5))[:, 1:4],
    "unstack": lambda xp, x: xp.unstack(x, axis=1)[2],
    "bits": lambda xp, x: x.real.view(xp.int64)[0],
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_writes_through_and_shows_later_writes(run, name):
    def program(xp, x):
        view = VIEWS[name](xp, x)
        view[...] = view + 7
        x += 1
        return view

    data = (np.arange(12) * (1 + 2j)).reshape(3, 4)
    x = A(data)
    view, expected = run(lambda x: program(xp, x), x), program(np, data)
    x[...], data[...] = x * 2, data * 2
    same(x, data)
    same(view, expected)


def test_in_place_operators_reach_every_name(run):
    def bump(b):
        b += 1
        b **= 2
        b @= xp.eye(2)

    a = xp.ones(2)
    run(bump, a)
    same(a, [4.0, 4.0])


def test_a_refused_in_place_operator_changes_nothing():
    a = xp.ones(2, dtype=xp.int32)
    with pytest.raises(ValueError, match="shape"):
        a += xp.ones((3, 2), dtype=xp.int32)
    with pytest.raises(TypeError, match="float64"):
        a /= 2
    same(a, np.ones(2, "i4"))


def test_elements_are_copies_so_a_swap_swaps(run):
    def swap(a):
        a[0], a[2] = a[2], a[0]

    a = A([1, 2, 3])
    run(swap, a)
    same(a, [3, 2, 1])


@pytest.mark.parametrize(
    "make",
    [
        xp.Array.copy,
        copy.copy,
        copy.deepcopy,
        lambda x: A(x, copy=True),
        lambda x: xp.astype(x, x.dtype),
    ],
)
def test_copies_share_memory_until_one_is_written(make):
    x = computed(np.arange(4.0))
    y = make(x)
    assert xp.is_cow(x) and xp.is_cow(y) and xp.const_data_ptr(x) == xp.const_data_ptr(y)
    y[0] = 9
    x[1] = 8
    assert not xp.is_cow(x) and not xp.is_cow(y)
    same(x, [0.0, 8, 2, 3])
    same(y, [9.0, 1, 2, 3])


def test_broadcast_views_are_read_only():
    x = xp.ones(2)
    for view in (xp.broadcast_to(x, (3, 2)), xp.broadcast_to(x, (3, 2))[0], xp.read_only(x)):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 0
        with pytest.raises(ValueError, match="read-only"):
            view += 1


def test_copy_false_shares_or_raises():
    m = xp.ones((2, 3))
    assert A(m, copy=False) is m
    for attempt in (
        lambda: xp.reshape(m.T, (-1,), copy=False),
        lambda: A(m, dtype=xp.int8, copy=False),
        lambda: A([1], copy=False),
    ):
        with pytest.raises(ValueError, match="copy=False"):
            attempt()


def test_overlapping_writes_read_the_old_values(run):
    def program(x):
        x[1:] = x[:-1]
        x += x.T

    data = np.arange(160_000.0).reshape(400, 400)
    x = computed(data)
    run(program, x)
    program(data)
    same(x, data)
