import re

import jax
import numpy as np
import pytest

import arrayns as xp
from arrayns._engine import executable
from helpers import DTYPES, A, close, same

rng = np.random.default_rng(0)


@pytest.fixture(params=["tuned", "portable"])
def kernels(request):
    if request.param == "portable":
        request.getfixturevalue("portable_kernels")


def sample(dtype, shape):
    if dtype.kind in "biu":
        return (
            rng.integers(0, 2**63, shape).astype(dtype)
            if dtype.kind != "b"
            else rng.random(shape) > 0.5
        )
    values = np.round(rng.normal(size=shape), 2)
    values = np.where(
        rng.random(shape) < 0.02, rng.choice([np.nan, np.inf, -np.inf], shape), values
    )
    return (values + 1j * rng.integers(0, 3, shape) if dtype.kind == "c" else values).astype(dtype)


def check_sorting(data, axis=-1):
    order = np.argsort(data, axis, stable=True)
    same(xp.argsort(A(data), axis=axis), order)
    same(xp.sort(A(data), axis=axis), np.take_along_axis(data, order, axis))
    order = data.shape[axis] - 1 - np.flip(np.argsort(np.flip(data, axis), axis, stable=True), axis)
    same(xp.argsort(A(data), axis=axis, descending=True), order)
    same(xp.sort(A(data), axis=axis, descending=True), np.take_along_axis(data, order, axis))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sorting_is_stable_for_every_dtype(kernels, dtype):
    check_sorting(sample(dtype, (3001,)))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((700, 5), 0), ((700, 5), 1), ((2, 0), 1), ((3, 100_000), 1), ((300_001,), 0)],
)
def test_sorting_along_axes_and_on_several_threads(shape, axis):
    check_sorting(rng.normal(size=shape), axis)


@pytest.mark.parametrize("close_share", [0.002, 0.9])
@pytest.mark.parametrize("exact_ties", [False, True])
def test_argsort_separates_keys_that_differ_only_in_their_last_bits(close_share, exact_ties):
    data = rng.normal(size=(2, 10_000)) * 1e100
    close_ = rng.random(data.shape) < close_share
    data[close_] = 1 + rng.integers(0, 1 if exact_ties else 50, close_.sum()) * 2.0**-52
    check_sorting(data)
    check_sorting(np.sort(data[0]))


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32", "complex128"])
@pytest.mark.parametrize("length", [0, 1, 6, 3000])
def test_searchsorted_and_isin(kernels, dtype, length):
    members = sample(np.dtype(dtype), (length,))
    wanted = np.r_[members[::2], sample(np.dtype(dtype), (2500,))]
    for side in ("left", "right"):
        same(
            xp.searchsorted(A(np.sort(members)), A(wanted), side=side),
            np.searchsorted(np.sort(members), wanted, side),
        )
    same(xp.isin(A(wanted), A(members)), (wanted[:, None] == members).any(1))


@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
def test_searching_for_many_values(run, dtype):
    members, wanted = np.sort(sample(np.dtype(dtype), (77,))), sample(np.dtype(dtype), (2, 40_000))
    for side in ("left", "right"):
        found = run(lambda a, b, side=side: xp.searchsorted(a, b, side=side), A(members), A(wanted))
        same(found, np.searchsorted(members, wanted, side))


def test_isin_compares_integers_exactly():
    big = 2**63 + 1
    same(
        xp.isin(A([big, 5, 2**53 + 1], dtype=xp.uint64), A([-(2**63) + 1, 5, 2**53])),
        [False, True, False],
    )
    same(xp.isin(A([44], dtype=xp.uint8), 300), [False])


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 4099])
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_compaction(kernels, length, share):
    data, mask = rng.normal(size=(length, 2)), rng.random(length) < share
    same(xp.nonzero(A(mask))[0], np.nonzero(mask)[0])
    same(A(data[:, 0])[A(mask)], data[mask, 0])
    same(A(data)[A(mask)], data[mask])


@pytest.mark.parametrize("shape", [(10_007,), (10_000, 3), (37, 6, 64), (2, 9001)])
def test_reductions_and_scans_along_every_axis(kernels, shape):
    data = rng.integers(-9, 9, shape).astype("f8")
    holed = np.where(rng.random(shape) < 0.001, np.nan, data)
    for axis in (None, *range(len(shape))):
        names = ("sum", "max", "min", "argmax", "argmin", "count_nonzero", "all")
        results = xp.block_until_ready([getattr(xp, name)(A(holed), axis=axis) for name in names])
        for name, found in zip(names, results):
            np.testing.assert_array_equal(found, getattr(np, name)(holed, axis=axis))
        close(xp.var(A(data), axis=axis), data.var(axis))
        if axis is not None:
            same(
                xp.cumulative_sum(A(data, dtype=xp.int32), axis=axis),
                data.astype("i4").cumsum(axis),
            )
            same(
                xp.cumulative_prod(A(data % 2 * 2 - 1), axis=axis), (data % 2 * 2 - 1).cumprod(axis)
            )


@pytest.mark.parametrize("shape", [(70_001,), (3, 16_411), (2, 4099, 3), (6400, 20)], ids=str)
@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
def test_the_padding_of_a_last_tile_never_shows(shape, dtype):
    data, axis = rng.integers(1, 9, shape).astype(dtype), np.argmax(shape)

    def summarise(xp, x):
        signs, options = xp.sign(x), {"axis": int(axis)}
        extremes = [xp.min(x, **options), xp.max(-x, **options), xp.all(x, **options)]
        return [*extremes, xp.sum(x, **options), xp.prod(signs), xp.any(x - x, **options)]

    for found, expected in zip(xp.block_until_ready(summarise(xp, A(data))), summarise(np, data)):
        same(found, expected)


@pytest.mark.parametrize("length", [65_536, 70_001])
def test_the_first_extreme_of_a_long_vector_wins(length):
    for places in ([0], [4095, 4096], [4096, 9000], [length - 4097, length - 1], [length - 1]):
        for peak in (2.0, np.nan):
            data = rng.random(length)
            data[places] = peak
            assert xp.argmax(A(data)) == xp.argmin(A(-data)) == places[0]


@pytest.mark.parametrize("shape", [(12, 6), (13, 7), (600, 300)], ids=str)
def test_strided_writes_and_rolls(kernels, shape):
    data = rng.random(shape)
    x = A(data)
    for key in (np.s_[1::2], np.s_[::-3, 1::2], np.s_[5, 2::3], np.s_[3:9:2, 1:4]):
        data[key] = new = rng.random(data[key].shape)
        x[key] = A(new)
        same(x, data)
    for shift in (-1, 0, 5, 1000):
        same(xp.roll(x, shift, axis=1), np.roll(data, shift, 1))


def test_the_last_of_repeated_indices_is_set(kernels):
    x = xp.zeros(3)
    x[A([0, 2, -1, 0])] = A([1.0, 2, 3, 4])
    same(x, [4.0, 0, 3])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_cpu_loop_is_compiled_to_native_code(dtype, monkeypatch):
    """XLA interprets a loop whose body is too large, which is over a hundred times slower."""
    texts = []

    def compile_function(*args, **options):
        with monkeypatch.context() as patch:
            patch.setattr("arrayns._engine.disk_cache.entry_for", lambda *args: None)
            compiled = original(*args, **options)
        texts.append(compiled.as_text())
        return compiled

    original = executable.compile_function
    monkeypatch.setattr(executable, "compile_function", compile_function)
    x = A(rng.integers(0, 50, 140_021).astype(dtype), device="cpu")
    matrix = xp.reshape(x, (7, -1))
    scans = [
        xp.cumulative_sum(x),
        xp.cumulative_prod(x),
        *(xp.cumulative_sum(matrix, axis=a) for a in (0, 1)),
    ]
    xp.block_until_ready([scans, x[x != 0], xp.nonzero(x), xp.unique_all(x)])
    assert any(" while(" in text for text in texts), jax.__version__
    for text in texts:
        assert not re.search(r" while\(", text[text.index("\nENTRY") :])
