"""One representative call of each public function, which several tests sweep over."""

import inspect

import jax
import numpy as np

import arrayns as xp

FUNCTIONS = {
    prefix + name: getattr(module, name)
    for prefix, module in [("", xp), ("linalg.", xp.linalg), ("fft.", xp.fft)]
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}
_rng = np.random.default_rng(0)
_square = _rng.random((3, 3))
DATA = {
    "m": _rng.uniform(0.1, 0.9, (3, 4)),
    "n": _rng.uniform(0.1, 0.9, (3, 4)),
    "h": np.where(np.eye(3, 4, 2), np.nan, _rng.random((3, 4))),
    "p": _square @ _square.T + np.eye(3),
    "v": np.array([0.25, 0.5, 0.75]),
    "i": np.array([[2, 0, 1, 1], [0, 0, 2, 1], [1, 2, 2, 0]]),
    "k": np.array([2, 0, 2]),
    "b": _rng.random((3, 4)) > 0.5,
}

# Each call is its arguments, with letters for the arrays above.
_TABLE = {
    "m": """abs acos asin asinh atan atanh ceil conj cos cosh exp expm1 floor imag isfinite isinf
        isnan log log1p log2 log10 negative positive real reciprocal round sign signbit sin sinh
        square sqrt tan tanh trunc ones_like zeros_like tril triu flip matrix_transpose unstack
        argmax argmin count_nonzero max min mean prod sum std var all any diff sort argsort
        nonzero linalg.svdvals linalg.pinv linalg.matrix_rank linalg.matrix_norm linalg.trace
        linalg.vector_norm linalg.diagonal fft.fft fft.ifft fft.fftn fft.ifftn fft.rfft fft.irfft
        fft.rfftn fft.irfftn fft.hfft fft.ihfft fft.fftshift fft.ifftshift""",
    "h": "nansum nanprod nanmax nanmin nanmean nanvar nanstd nanargmax nanargmin nanmedian",
    "h, v, axis=1": "quantile nanquantile",
    "m, axis=0": "median",
    "m, (1, 2)": "pad",
    "v, -1": "diag",
    "k, v": "bincount",
    "'ij,kj->ki', m, n": "einsum",
    "m, n": """add atan2 copysign divide equal floor_divide greater greater_equal hypot less
        less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder subtract
        vecdot tensordot broadcast_arrays""",
    "i, i": "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
    "b, i": "logical_and logical_or logical_xor",
    "b": "logical_not bitwise_invert",
    "i": "unique_all unique_counts unique_inverse unique",
    "i, k": "isin",
    "p": "linalg.cholesky linalg.det linalg.slogdet linalg.inv linalg.eigvalsh linalg.qr",
    "p, m": "matmul linalg.solve",
    "p, 3": "linalg.matrix_power",
    "p, v": "linalg.cross",
    "v, k": "linalg.outer meshgrid repeat",
    "v, m": "searchsorted",
    "m, axis=1": "cumulative_sum cumulative_prod expand_dims",
    "m, 2.0": "full_like",
    "m, 0.3, 0.6": "clip",
    "m, (2, 6)": "reshape",
    "m, (2, 3, 4)": "broadcast_to",
    "m, (1, 0)": "permute_dims",
    "m, (2, 1)": "tile",
    "m, 0, 1": "moveaxis",
    "m, 1": "roll",
    "m, np.float32": "astype",
    "[m, n]": "concat stack",
    "m, k, axis=1": "take",
    "m, i, axis=0": "take_along_axis",
    "b, m, n": "where",
}
CALLS = {name: call for call, names in _TABLE.items() for name in names.split()}
DATA_DEPENDENT = {
    "bincount",
    "nonzero",
    "repeat",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
}


def _letters(name):
    return [
        word for word in CALLS[name].replace("[", "").replace("]", "").split(", ") if word in DATA
    ]


def arguments(name, device=None):
    return [xp.asarray(DATA[letter], device=device) for letter in dict.fromkeys(_letters(name))]


def evaluate(name, arrays, function=None, **extra):
    scope = dict(zip(dict.fromkeys(_letters(name)), arrays), np=np, pack=lambda *a, **k: (a, k))
    args, kwargs = eval(f"pack({CALLS[name]})", scope)
    return (function or FUNCTIONS[name])(*args, **(kwargs | extra))


def expected(name):
    return evaluate(
        name, [DATA[letter] for letter in dict.fromkeys(_letters(name))], eval(f"np.{name}")
    )


def leaves(tree):
    return jax.tree.leaves(tree, is_leaf=lambda x: isinstance(x, xp.Array))


def assert_matches(found, name):
    for ours, theirs in zip(leaves(found), leaves(expected(name)), strict=True):
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-9, atol=1e-12, strict=True)
