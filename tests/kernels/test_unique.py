import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import arrayns as xp
from arrayns._kernels import unique_cpu
from helpers import DTYPES, A, counting, same

FUNCTIONS = ["unique_values", "unique_counts", "unique_inverse", "unique_all"]
LARGE = 150_001


def expected_all(data):
    """NumPy's answer. Its `unique` reorders complex NaNs, so they stay out of the tests."""
    _, indices, inverse, counts = np.unique(data, True, True, True, equal_nan=False)
    return {
        "values": data.reshape(-1)[indices],
        "indices": indices,
        "inverse_indices": inverse.reshape(data.shape),
        "counts": counts,
    }


def check(result, expected):
    fields = result._asdict() if isinstance(result, tuple) else {"values": result}
    for name, field in fields.items():
        same(field, expected[name])


@given(st.data())
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_rank_matches_numpy(dtype, data):
    shape = data.draw(st.sampled_from([(), (0,), (7,), (2, 0), (2, 3, 2)]))
    elements = hnp.from_dtype(dtype, allow_nan=dtype.kind == "f")
    values = data.draw(hnp.arrays(dtype, shape, elements=elements))
    check(xp.unique_all(A(values)), expected_all(values))
    check(xp.unique_counts(A(values)), expected_all(values))


def large_input(kind):
    rng = np.random.default_rng(0)
    wide, normal = rng.integers(-(2**63), 2**63 - 1, LARGE), rng.normal(size=LARGE)
    specials = np.array([-0.0, 0.0, 5e-324, -5e-324, np.inf, -np.inf, 1.5])
    return {
        "small range": lambda: rng.integers(-50, 50, LARGE).astype("i4"),
        "whole int8": lambda: wide.astype("i1"),
        "bool": lambda: wide > 0,
        "top of uint64": lambda: 2**64 - 1 - rng.integers(0, 9, LARGE).astype("u8"),
        "bottom of int64": lambda: rng.integers(0, 9, LARGE) - 2**62 - 2**62,
        "both ends": lambda: rng.choice([-(2**63), 2**63 - 1, 0], LARGE),
        "outlier": lambda: np.r_[0, 2**40, rng.integers(0, 9, LARGE - 2)],
        "few wide": lambda: rng.choice(wide[:200], LARGE),
        "colliding": lambda: rng.choice(wide[:4000], LARGE),
        "skewed": lambda: rng.zipf(1.6, LARGE).astype("f8"),
        "specials": lambda: rng.choice(specials, LARGE),
        "some nans": lambda: np.where(normal > 2.5, np.nan, np.round(normal)),
        "mostly nans": lambda: np.where(normal > -2, np.nan, 1.0),
        "misleading sample": lambda: np.where(np.arange(LARGE) % 9, normal, 1.0),
        "distinct": lambda: normal,
        "sorted distinct": lambda: np.sort(normal),
        "sorted": lambda: np.sort(np.round(normal, 3)),
        "float16": lambda: np.round(normal, 1).astype("f2"),
        "complex": lambda: np.round(normal) + 1j * (wide % 3),
    }[kind]()


KINDS = {
    "small range": "_try_histogram",
    "whole int8": "_try_histogram",
    "bool": "_try_histogram",
    "top of uint64": "_try_histogram",
    "bottom of int64": "_try_histogram",
    "both ends": "_try_hashing",
    "outlier": "_try_hashing",
    "few wide": "_try_hashing",
    "colliding": "_try_hashing",
    "skewed": "_try_hashing",
    "specials": "_try_hashing",
    "some nans": "_try_hashing",
    "float16": "_try_hashing",
    "mostly nans": "_by_sorting",
    "misleading sample": "_by_sorting",
    "distinct": "_by_sorting",
    "sorted distinct": "_by_sorting",
    "sorted": "_by_sorting",
    "complex": "_by_sorting",
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_cpu_kernel_is_reached_and_matches_numpy(kind, monkeypatch):
    answered = []
    for name in set(KINDS.values()):

        def spy(*args, _name=name, _kernel=getattr(unique_cpu, name), **kwargs):  # noqa: B008
            result = _kernel(*args, **kwargs)
            answered.extend([_name] * (result is not None))
            return result

        monkeypatch.setattr(unique_cpu, name, spy)
    data = large_input(kind)
    expected = expected_all(data)
    for name in ("unique_values", "unique_counts", "unique_all"):
        check(getattr(xp, name)(A(data, device="cpu:1")), expected)
    assert answered[-1] == KINDS[kind]


@pytest.mark.parametrize("kind", ["small range", "specials", "some nans", "complex"])
def test_the_pure_xla_kernel_gives_the_same(kind, portable_kernels):
    data = large_input(kind)[:5000]
    check(xp.unique_all(A(data)), expected_all(data))
    check(xp.unique_counts(A(data)), expected_all(data))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("data", [[3.0, -1, 3, 0, 7], [np.nan, 2, -1, np.nan, 2], [-1.0, -2]])
def test_padding_of_a_selection_never_shows(run, name, data):
    data = np.array(data)
    result = run(lambda x: getattr(xp, name)(x[~(x < 0)]), A(data))
    check(result, expected_all(data[~(data < 0)]))


def test_numpys_call_form():
    data = np.array([[3, 1], [3, 2]])
    same(xp.unique(A(data)), [1, 2, 3])
    for flags in np.ndindex(2, 2, 2):
        if any(flags):
            for found, expected in zip(
                xp.unique(A(data), *flags), np.unique(data, *flags), strict=True
            ):
                same(found, expected)


@pytest.mark.parametrize("size", [1000, 20_011])
@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_200_result_sizes_take_few_compiles(name, dtype, size):
    rng = np.random.default_rng(0)
    with counting() as counts:
        for distinct in np.linspace(1, size, 200).astype(int):
            result = getattr(xp, name)(A((rng.permutation(size) % distinct).astype(dtype)))
            values = result if name == "unique_values" else result.values
            assert np.asarray(values).shape == (distinct,)
            assert int(xp.sum(values)) == distinct * (distinct - 1) // 2
    assert counts.compiles <= 10
