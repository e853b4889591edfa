import numpy as np
import pytest

import arrayns as xp
from helpers import A, computed, same

pointer = xp.const_data_ptr


@pytest.fixture(
    params=[("float32", "cpu:0"), ("complex64", "cpu:1"), ("int8", None), ("float64", None)],
    ids=str,
)
def x(request):
    dtype, device = request.param
    data = np.arange(24) * (1 + 1j if dtype == "complex64" else 1)
    return computed(data.reshape(4, 6).astype(dtype), device=device)


def test_what_fits_is_returned_or_viewed(x):
    assert xp.reshape_contiguous(x, (4, 6)) is x
    flat = xp.reshape_contiguous(x, (-1,))
    assert flat.shape == (24,) and pointer(flat) == pointer(x)
    assert pointer(x[1, 1:]) - pointer(x) == 7 * x.dtype.itemsize


@pytest.mark.parametrize(
    "make",
    [lambda x: x.T, lambda x: x[:, ::2], lambda x: x.ravel()[1:], xp.negative, xp.conj, xp.real],
)
def test_anything_else_is_computed_contiguous_and_aligned(x, make):
    expected = np.array(make(x)).reshape(-1)
    result = xp.reshape_contiguous(make(x), (-1,))
    assert not xp.is_pending(result) and xp.is_contiguous(result) and pointer(result) % 16 == 0
    assert result.device == x.device
    same(result, expected)


def test_every_power_of_two_is_honoured(x):
    for power in range(13):
        result = xp.reshape_contiguous(x[1:], (3, 6), alignment=2**power)
        assert pointer(result) % 2**power == 0
        assert xp.reshape_contiguous(result, (3, 6), alignment=2**power) is result
        same(result, np.asarray(x)[1:])


@pytest.mark.parametrize("alignment", [0, -16, 24, 8192])
def test_other_alignments_are_refused(alignment):
    with pytest.raises(ValueError, match="alignment"):
        xp.reshape_contiguous(xp.ones(2), (2,), alignment=alignment)


def test_looking_at_a_lazy_copy_keeps_it_lazy(x):
    twin = x.copy()
    for look in (twin, xp.read_only(twin), xp.reshape_contiguous(twin, (24,))):
        assert pointer(look) == pointer(x) and xp.is_cow(look) and xp.is_cow(x)


def test_contiguity():
    m = xp.ones((3, 4))
    assert [xp.is_contiguous(v) for v in (m, m[1:], m[:, :1].T, m.T, m[:, 1:], (m * 1j).real)] == [
        True,
        True,
        False,
        False,
        False,
        False,
    ]
    assert not xp.is_pending(A([1])) and xp.is_pending(m[0])
