import itertools
import operator

import numpy as np
import pytest

import arrayns as xp
from helpers import DTYPES, A, same


def test_64_bit_values_survive():
    same(A(5_000_000_000), 5_000_000_000)
    same(A([4_000_000_000], dtype=xp.uint32) + A([1], dtype=xp.int8), [4_000_000_001])
    same(A([2**63], dtype=xp.uint64) > A([2**63 - 1]), [True])


@pytest.mark.parametrize("op", [operator.add, operator.truediv, operator.lt, operator.pow])
def test_promotion_follows_numpy(op):
    scalars = [True, 3, 2.5, 1j, np.float32(2), np.int8(2)]
    for a, b in itertools.product(DTYPES, [*DTYPES, *scalars]):
        theirs = np.ones(1, b) if isinstance(b, np.dtype) else b
        ours = xp.ones(1, dtype=b) if isinstance(b, np.dtype) else b
        assert op(xp.ones(1, dtype=a), ours).dtype == op(np.ones(1, a), theirs).dtype, (a, b)
        assert op(ours, xp.ones(1, dtype=a)).dtype == op(theirs, np.ones(1, a)).dtype, (a, b)


def test_bfloat16_works_like_float16():
    x = A([1, 2.5], dtype=xp.bfloat16)
    assert (x * 2.0).dtype == xp.sum(x).dtype == xp.exp(x).dtype == xp.sort(x).dtype == xp.bfloat16
    assert (x + xp.ones(2, dtype=xp.float16)).dtype == xp.float32
    assert (
        (x * 2)[::-1].tolist() == [5, 2]
        and xp.finfo(x).bits == 16
        and xp.isdtype(x.dtype, "real floating")
    )


def test_python_integers(run):
    x = A([0, 200], dtype=xp.uint8)
    same(run(lambda x: xp.clip(x, -5, 300), x), np.uint8([0, 200]))
    same(xp.clip(x, A([-5]), A([300])), np.uint8([0, 200]))
    same(run(lambda x: (x < 300) & (x != -1) & (-(10**30) < x), x), [True, True])
    same(run(lambda x: x // 0 + x % 0, A([7])), [0])
    for attempt in (
        lambda: x + 300,
        lambda: A([2**64]),
        lambda: xp.where(x > 0, x, -1),
        lambda: xp.full(1, 300, dtype=xp.uint8),
    ):
        with pytest.raises(OverflowError):
            attempt()
    for exponent in (-1, A([-1])):
        with pytest.raises(ValueError, match="negative integer powers"):
            run(xp.pow, A([3]), exponent)


@pytest.mark.parametrize("dtype", [*DTYPES, xp.bfloat16], ids=str)
def test_truth_of_one_element_of_any_rank(dtype):
    for shape, number in itertools.product([(), (1, 1, 1)], [0, 1]):
        x = xp.full(shape, number, dtype=dtype)
        assert xp.is_nonzero(x) is bool(x) is bool(number)


@pytest.mark.parametrize("number", [2j, complex(0, 5e-324), float("nan"), np.float32(3e-41)])
def test_every_truth_function_shares_one_rule(run, number):
    x = A([number])
    assert xp.is_nonzero(x) and bool(xp.roll(x, 1))
    found = run(
        lambda x: [
            xp.any(x),
            xp.all(x),
            xp.astype(x, xp.bool),
            xp.count_nonzero(x),
            xp.nonzero(x)[0] + 1,
        ],
        x,
    )
    assert [result.item() for result in found] == [1] * 5


def test_ambiguous_truth():
    with pytest.raises(ValueError, match="no values is ambiguous"):
        bool(xp.zeros((1, 0)))
    with pytest.raises(ValueError, match="more than one value is ambiguous"):
        xp.is_nonzero(xp.zeros(2))


def test_text():
    assert repr(A([1.5, 2])) == "Array([1.5, 2. ])" and str(A([1, 2])) == "[1 2]"
    assert (
        repr(xp.ones(1, dtype=xp.int8, device="cpu:1")) == "Array([1], dtype=int8, device='cpu:1')"
    )
    assert f"{A(2 / 3):.3f} {A(4):03d}" == "0.667 004" and round(A(2 / 3), 1) == 0.7


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, np.complex64, np.int8])
def test_linspace_steps_in_the_dtype_of_its_ends(kind):
    same(xp.linspace(kind(1.1), kind(7.9), 37), np.linspace(kind(1.1), kind(7.9), 37))
    same(xp.linspace(A(kind(1.1)), 7.9, 37), np.linspace(np.asarray(kind(1.1)), 7.9, 37))
