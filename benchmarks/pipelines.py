"""Programs with masks, unique values, writes and branches, most of which `jax.jit` refuses."""

from typing import Any

import numpy as np

from .harness import Case
from .libraries import write


def clean_and_summarise(xp: Any, x: Any) -> Any:
    x = x[~xp.isnan(x)]
    inliers = x[xp.abs(x - xp.mean(x)) < 3 * xp.std(x)]
    return xp.mean(inliers), xp.max(inliers)


def frequency_encode(xp: Any, keys: Any) -> Any:
    counts = xp.unique_counts(keys).counts
    return xp.take(counts, xp.unique_inverse(keys).inverse_indices)


def impute_and_clip(xp: Any, raw: Any) -> Any:
    x = xp.asarray(raw, copy=True)
    missing = xp.isnan(x)
    if xp.any(missing):
        x = write(x, missing, xp.mean(x[~missing]))
    x = write(x, x > 2, 2.0)
    return write(x, x < -2, -2.0)


def piecewise(xp: Any, x: Any) -> Any:
    y = xp.zeros_like(x)
    low = x < 0
    y = write(y, low, xp.exp(x[low]) - 1)
    return write(y, ~low, xp.log1p(x[~low]))


def newton_roots(xp: Any, a: Any) -> Any:
    x = xp.ones_like(a)
    while xp.max(xp.abs(x * x - a)) > 1e-9:
        x = 0.5 * (x + a / x)
    return x


def big_orders(xp: Any, customers: Any, amounts: Any) -> Any:
    found = xp.unique_counts(customers[amounts > 0.7])
    return found.values[found.counts > 60]


def peaks(xp: Any, x: Any) -> Any:
    middle = x[1:-1]
    (places,) = xp.nonzero((middle > x[:-2]) & (middle > x[2:]) & (middle > 1))
    return places + 1, xp.mean(xp.take(middle, places))


def log_or_shift(xp: Any, x: Any) -> Any:
    x = xp.log(x) if xp.all(x > 0) else xp.log1p(x - xp.min(x))
    return (x - xp.mean(x)) / xp.std(x)


def _with_gaps(r: np.random.Generator) -> list[np.ndarray]:
    return [np.where(r.random(4_000_000) < 0.05, np.nan, r.normal(size=4_000_000))]


CASES = [
    Case("clean and summarise 4M", clean_and_summarise, _with_gaps),
    Case("frequency encode 2M", frequency_encode, lambda r: [r.integers(0, 5000, 2_000_000)]),
    Case("impute and clip 4M", impute_and_clip, _with_gaps),
    Case("piecewise 3M", piecewise, lambda r: [r.normal(size=3_000_000)]),
    Case("newton roots 1M", newton_roots, lambda r: [r.uniform(0.5, 100, 1_000_000)]),
    Case(
        "big orders 4M",
        big_orders,
        lambda r: [r.integers(0, 20_000, 4_000_000), r.random(4_000_000)],
    ),
    Case("peaks 5M", peaks, lambda r: [r.normal(size=5_000_000)]),
    Case("log or shift 5M", log_or_shift, lambda r: [r.normal(size=5_000_000)]),
]
