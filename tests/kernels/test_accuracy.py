import itertools

import jax
import numpy as np
import pytest

import arrayns as xp
from helpers import A, same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
UNARY = """sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh""".split()
BINARY = "atan2 hypot logaddexp pow remainder copysign nextafter maximum minimum".split()
SPECIALS = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, np.inf, -np.inf, np.nan]


def real_samples(dtype, seed=0):
    """Every magnitude of normal number, and the places where functions are delicate."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    sizes = np.concatenate([
        2.0 ** rng.uniform(info.minexp + 3, info.maxexp - 0.01, 3000),
        rng.uniform(0, 4, 3000),
        rng.uniform(0, np.log(info.max) + 1, 1000),
        np.log(info.max) + rng.uniform(-1, 1, 200),
        1 + rng.choice([-1, 1], 1000) * 2.0 ** rng.uniform(-info.nmant, 0, 1000),
    ])  # fmt: skip
    return np.r_[rng.permutation(sizes * rng.choice([-1, 1], len(sizes))), SPECIALS].astype(dtype)


def assert_within_ulps(found, exact, ulps):
    found = np.asarray(found)
    info, expected = np.finfo(found.dtype), exact.astype(found.dtype)
    error = np.abs(found - exact) / np.maximum(np.abs(exact) * info.eps, 4 * info.tiny)
    wrong = ~((error <= ulps) | (found == expected) | (np.isnan(found) & np.isnan(expected)))
    assert not wrong.any(), (
        np.flatnonzero(wrong)[:4],
        found[wrong][:4],
        expected[wrong][:4],
        np.nanmax(error),
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", UNARY + BINARY[:5])
def test_real_functions_are_within_a_few_ulp(name, dtype):
    operands = [real_samples(dtype, seed) for seed in range(1 + (name in BINARY))]
    if name == "logaddexp":  # where the two nearly cancel, no implementation is relatively accurate
        operands[0] = np.abs(operands[0])
    exact = getattr(np, name)(*(x.astype(np.longdouble) for x in operands))
    assert_within_ulps(getattr(xp, name)(*map(A, operands)), exact, 4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_right_angles_and_their_halves_are_exact(dtype):
    y, x = np.array(list(itertools.product([-1, 0, 1], repeat=2)), dtype).T
    same(xp.atan2(A(y), A(x)), np.atan2(y.astype("f8"), x).astype(dtype))
    for name in ("atan", "asin", "acos"):
        same(getattr(xp, name)(A(x)), getattr(np, name)(x.astype("f8")).astype(dtype))


def test_logarithms_of_exact_powers_are_whole():
    same(xp.log2(A(2.0 ** np.arange(-1000, 1000))), np.arange(-1000.0, 1000))
    same(xp.log10(A([float(f"1e{n}") for n in range(-300, 300)])), np.arange(-300.0, 300))
    same(xp.log10(A([1, 10, 1000, 1e5], dtype=xp.float32)), np.float32([0, 1, 3, 5]))


@pytest.mark.parametrize("name", [n for n in BINARY if n != "logaddexp"])
def test_binary_special_values(name):
    a, b = np.array(list(itertools.product(SPECIALS, repeat=2))).T
    found, expected = np.asarray(getattr(xp, name)(A(a), A(b))), getattr(np, name)(a, b)
    np.testing.assert_allclose(found, expected, rtol=1e-15)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", [*UNARY, "abs", "reciprocal", "sign"])
def test_complex_functions_are_accurate(name, dtype):
    rng = np.random.default_rng(0)
    parts = rng.choice([-1, 1], (2, 4000)) * 10.0 ** rng.uniform(-6, 1.8, (2, 4000))
    z = (parts[0] + 1j * parts[1]).astype(dtype)
    wide = z.astype(np.clongdouble)
    if name == "log1p":  # NumPy's own forms 1 + z first
        exact = np.log1p(2 * wide.real + abs(wide) ** 2) / 2 + 1j * np.arctan2(
            wide.imag, 1 + wide.real
        )
    else:
        exact = getattr(np, name)(wide)
    assert_within_ulps(getattr(xp, name)(A(z)), exact, 8)


@pytest.mark.parametrize("name", [n for n in UNARY if n not in ("expm1", "tan", "tanh")])
def test_complex_special_values_and_branch_cuts(name):
    z = np.array([complex(a, b) for a, b in itertools.product(SPECIALS, repeat=2)])
    found, expected = np.asarray(getattr(xp, name)(A(z))), getattr(np, name)(z)
    free_sign = np.isnan(z) | np.isnan(expected)
    for part in (np.real, np.imag):
        ours, theirs = (np.where(free_sign, abs(part(w)), part(w)) for w in (found, expected))
        np.testing.assert_allclose(ours, theirs, rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
@pytest.mark.parametrize(
    "name", ["floor_divide", "remainder", "pow", "bitwise_left_shift", "bitwise_right_shift"]
)
def test_integer_edges_match_numpy(name, dtype):
    info = np.iinfo(dtype)
    values = [n for n in (info.min, -7, -1, 0, 1, 2, 3, 63, 64, 65, 100, info.max) if n >= info.min]
    a, b = np.array(list(itertools.product(values, repeat=2)), dtype).T
    if name == "pow":
        a, b = a[b >= 0], b[b >= 0]
    same(getattr(xp, name)(A(a), A(b)), getattr(np, name)(a, b))


def test_float_floor_division_matches_numpy():
    a, b = np.array(list(itertools.product([-7.5, -1, -0.0, 0, 0.1, 1, 3, 1e20], repeat=2))).T
    same(A(a) // A(b), a // b)
    same(A(a) % A(b), a % b)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("repeats", [1, 40_000])
def test_subnormals_are_not_zero(run, dtype, repeats):
    tiny = np.finfo(dtype).smallest_subnormal
    data = np.tile(np.array([2 * tiny, 0, -tiny, tiny, -0.0], dtype), repeats)

    def observe(xp, x):
        return (
            *(
                x > 0,
                x == 0,
                x <= x[3],
                x.astype(xp.float64) > 0,
                x > xp.zeros(x.shape),
                xp.sign(x),
            ),
            *(xp.nonzero(x)[0], xp.astype(x, xp.bool), xp.count_nonzero(x), xp.any(x[2:3])),
            *(xp.sort(x, stable=True), xp.argsort(x, stable=True), xp.argmin(x)),
            *(
                xp.unique_counts(x).counts,
                xp.isin(x, x[3:4]),
                xp.logical_not(x),
            ),
        )

    for found, expected in zip(run(lambda x: observe(xp, x), A(data)), observe(np, data)):
        same(found, expected)
    assert bool(A(data)[3]) and bool(xp.roll(A(data), 1)[1])
    found = jax.jit(lambda x: (x != 0, x > 0, xp.astype(x, xp.bool)))(A(data))
    for ours, expected in zip(found, (data != 0, data > 0, data != 0)):
        same(ours, expected)
