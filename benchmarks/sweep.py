"""Every public function, operator and form of indexing, found by inspection."""

import functools
import inspect
import itertools
import math
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import arrayns

from .harness import Case, size_label
from .libraries import write

# What to pass for a parameter of each name: `a` and `b` are alike, `i` indexes and `m` masks them.
_ARGUMENTS = {
    name: source
    for source, names in {
        "a": "x x1 obj",
        "b": "x2",
        "m": "condition",
        "i": "indices",
        "a.shape": "shape",
        "[a, b]": "arrays",
        "math.prod(a.shape)": "n num stop",
        "math.isqrt(math.prod(a.shape))": "n_rows",
        "0": "start source",
        "-1": "destination",
        "2": "fill_value shift repeats pad_width",
        "(2,)": "repetitions",
        "0.3": "q",
        "xp.float32": "dtype",
        "tuple(reversed(range(a.ndim)))": "axes",
    }.items()
    for name in names.split()
}
# Calls for which the names do not say enough.
_CALLS = {
    "clip": "a, 0.3, 0.6",
    "einsum": "'...i,...i', a, b",
    "linspace": "0.0, 1.0, math.prod(a.shape)",
    "logspace": "0.0, 1.0, math.prod(a.shape)",
    "meshgrid": "a[:math.isqrt(len(a))], b[:math.isqrt(len(a))]",
    "broadcast_arrays": "a, b",
    "bincount": "i",
    "isin": "a, b[:1000]",
    "searchsorted": "xp.linspace(0, 1, 1000, dtype=a.dtype), a",
    "diag": "a[:math.isqrt(math.prod(a.shape))]",
    "squeeze": "a[None], 0",
    "linalg.outer": "a[:math.isqrt(len(a))], b[:math.isqrt(len(a))]",
    "linalg.cross": "*(xp.reshape(x[:len(x) // 3 * 3], (-1, 3)) for x in (a, b))",
    "linalg.matrix_power": "a, 3",
    "linalg.cholesky": "a + xp.eye(len(a), dtype=a.dtype) * len(a)",
}
_INDEXING = """a[7] a[5:-5]+0 a[::-1]+0 a[...,3]+0 a[None]+0 a[i] a[m] write(a,7,0.5)
    write(a,slice(5,-5),b[5:-5]) write(a,slice(0,None,2),0.5) write(a,i,0.5) write(a,m,0.5)
    write(a,m,b[m])""".split()
_MATRIX_ONLY = ("tril", "triu", "unstack", "linalg.cholesky")  # a vector would take for ever
_MOST_CUBIC = 1_000_000  # elements of a matrix that is multiplied or factorised
_SIGN_FREE = ("linalg.eig", "linalg.svd", "linalg.qr")  # vectors are unique only up to a factor


def _function_calls() -> Iterator[tuple[str, str, bool]]:
    """Yield a name, the source of a call, and whether `axis` can be added to that."""
    for prefix, module in (("", arrayns), ("linalg.", arrayns.linalg), ("fft.", arrayns.fft)):
        for name in module.__all__:
            function, full = getattr(module, name), prefix + name
            if not inspect.isfunction(function) or (prefix and hasattr(arrayns, name)):
                continue
            parameters = inspect.signature(function).parameters
            needed = [n for n, p in parameters.items() if p.default is p.empty and n != "axis"]
            found = ", ".join(_ARGUMENTS.get(n, "unknown") for n in needed)
            found = "math.prod(a.shape)" if name == "arange" else _CALLS.get(full, found)
            yield full, f"xp.{full}({found}", "axis" in parameters
    for name in vars(arrayns.Array):
        if (
            name.startswith("__")
            and inspect.isbuiltin(vars(operator).get(name))
            and "item" not in name
        ):
            unary = len(inspect.signature(getattr(operator, name)).parameters) == 1
            yield name, f"operator.{name}({'a' if unary else 'a, b'}", False
    yield from ((key, f"({key}", False) for key in _INDEXING)


@functools.lru_cache(2)
def _data(dtype: str, shape: tuple[int, ...], _: Any = None) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.1, 0.9, (2, *shape))
    a, b = (a, b) if dtype == "f8" else ((a * 1000).astype(dtype), (b * 10).astype(dtype))
    return [a, b, rng.integers(0, shape[-1] // 2, shape[-1]), a > b if dtype == "f8" else a > 500]


def _compiled(source: str, strided: bool) -> tuple[Callable[..., Any], list[int]]:
    """Return the call as a function of a namespace and arrays, and which arrays it needs."""
    code = compile(source, "<sweep>", "eval")
    used = [n for n, letter in enumerate("abim") if letter in code.co_names]
    names = ", ".join("abim"[n] for n in used)
    call = eval(f"lambda xp, {names}: {source}", globals() | {"write": write})
    return (lambda xp, *arrays: call(xp, *(x[::2] for x in arrays))) if strided else call, used


def _case(name: str, source: str, form: str, size: int) -> Case | None:
    """Return the call on floats, or else on integers, if NumPy and arrayns accept either."""
    function, used = _compiled(source, form == "strided")

    if not used:
        return None

    def data(dtype: str, size: int, _: Any = None) -> list[np.ndarray]:
        side = math.isqrt(size)
        shape = {"vector": (size,), "strided": (2 * size,)}.get(form, (side, side))
        return [_data(dtype, shape)[n] for n in used]

    for dtype in ("f8", "i8"):
        try:
            with warnings.catch_warnings(action="ignore"):
                for xp in (np, arrayns):
                    function(xp, *(xp.asarray(x.copy()) for x in data(dtype, 64)))
        except (TypeError, ValueError, AttributeError, NameError, IndexError):
            continue
        canonical: Any = np.asarray
        if name.startswith(("empty", *_SIGN_FREE)):
            canonical = np.shape if "empty" in name else lambda x: np.sort(abs(x), axis=None)
        label = f"{name} {form} {size_label(size)}"
        canonical = np.sort if name == "unique_values" else canonical
        return Case(label, function, functools.partial(data, dtype, size), canonical)
    return None


def cases(sizes: Sequence[int]) -> Iterator[Case]:
    untimed = []
    for size, (name, call, has_axis) in itertools.product(sizes, _function_calls()):
        forms = {} if name in _MATRIX_ONLY else {"vector": ")", "strided": ")"}
        if has_axis:
            forms |= {"axis=0": ", axis=0)", "axis=1": ", axis=1)"}
        found = [_case(name, call + end, form, size) for form, end in forms.items()]
        if not any(found) or "matmul" in name or name.startswith("a["):
            found.append(_case(name, call + ")", "matrix", min(size, _MOST_CUBIC)))
        untimed += [name] * (not any(found))
        yield from filter(None, found)
    print("No such call in NumPy, so not timed:", *dict.fromkeys(untimed))
