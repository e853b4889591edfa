"""Unique values, and sorting, searching, masking and scans, over kinds of data."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .harness import Case, size_label

DTYPES = ("int32", "int64", "float32", "float64")
KINDS = ("few", "many", "wide", "distinct", "sorted", "skewed")


def values(kind: str, dtype: str, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """`few` is 100 values, `many` a tenth of the size, `wide` 10,000 spread over the dtype."""
    spread: np.ndarray
    if dtype.startswith("int"):
        spread = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size)
    else:
        spread = rng.normal(size=size)
    makers = {
        "few": lambda: rng.integers(-50, 50, size),
        "many": lambda: rng.integers(0, size // 10, size),
        "wide": lambda: rng.choice(spread[:10_000], size),
        "distinct": lambda: spread,
        "sorted": lambda: np.sort(rng.choice(spread[: size // 4], size)),
        "skewed": lambda: rng.zipf(1.3, size) % 2**31,
    }
    return [makers[kind]().astype(dtype)]


def _unique(name: str, xp: Any, x: Any) -> Any:
    return getattr(xp, name)(x)


def unique_cases(sizes: Sequence[int]) -> Iterator[Case]:
    names = ("unique_values", "unique_counts", "unique_inverse", "unique_all")
    for size, name, dtype, kind in itertools.product(sizes, names, DTYPES, KINDS):
        yield Case(
            f"{name} {dtype} {kind} {size_label(size)}",
            functools.partial(_unique, name),
            functools.partial(values, kind, dtype, size),
            np.sort if name == "unique_values" else np.asarray,
        )


def _sort(xp: Any, x: Any) -> Any:
    # NumPy's fastest sort gives the same values as its stable one.
    return xp.sort(x, stable=False)


_ORDERING = {
    "sort": _sort,
    "argsort": lambda xp, x: xp.argsort(x, stable=True),
    "isin": lambda xp, x: xp.isin(x, x[:1000]),
    "searchsorted": lambda xp, x: xp.searchsorted(_sort(xp, x[:100_000]), x),
    "x[mask]": lambda xp, x: x[x > x[len(x) // 2]],
    "nonzero": lambda xp, x: xp.nonzero(x > x[len(x) // 2]),
    "cumulative_sum": lambda xp, x: xp.cumulative_sum(x, dtype=x.dtype),
}


def ordering_cases(sizes: Sequence[int]) -> Iterator[Case]:
    kinds = ("few", "distinct", "sorted", "skewed")
    for size, name, dtype, kind in itertools.product(sizes, _ORDERING, DTYPES, kinds):
        data = functools.partial(values, kind, dtype, size)
        yield Case(f"{name} {dtype} {kind} {size_label(size)}", _ORDERING[name], data)
