"""Count the SciPy functions that replay under `xp.jit(fullgraph=True)`.

It takes every function in SciPy's table of Array API support for which it can guess arguments, and
that hands no array to NumPy. Each is recorded, called on new data, and compared with a plain call.
"""

import importlib
import inspect
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

import arrayns as xp

_SUBPACKAGES = """cluster.hierarchy cluster.vq constants differentiate fft integrate interpolate
    ndimage optimize signal signal.windows spatial special stats""".split()
# The guesses for an argument: shapes of arrays, and plain values.
_GUESSES: list[Any] = [(24,), (6, 4), 5, 0.3, (3,), (2, 6), (4, 4), (), "C", "K", "hann"]
_COUNTS = {"M", "N", "n", "Nx", "numtaps", "order", "up", "down", "num", "q"}


def _arguments(guesses: tuple[Any, ...], namespace: Any, seed: int) -> list[Any]:
    rng = np.random.default_rng(seed)
    return [
        namespace.asarray(rng.uniform(0.1, 0.9, g)) if isinstance(g, tuple) else g for g in guesses
    ]


def _numbers(result: Any) -> list[np.ndarray]:
    if isinstance(result, tuple | list):
        return [x for item in result for x in _numbers(item)]
    if isinstance(result, xp.Array | np.ndarray | np.generic | float | int):
        return [np.asarray(result)]
    return _numbers([v for k, v in getattr(result, "__dict__", {}).items() if k[0] != "_"])


def _calls(function: Any) -> Iterator[tuple[Callable[..., Any], tuple[Any, ...]]]:
    """Yield a function of a namespace and arguments, with each guess at those."""
    parameters = inspect.signature(function).parameters
    names = [
        name
        for name, p in parameters.items()
        if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.KEYWORD_ONLY)
        for _ in range(1 + (p.kind is p.VAR_POSITIONAL))
    ]

    def call(namespace: Any, *args: Any) -> Any:
        return function(*args, **({"xp": namespace} if "xp" in parameters else {}))

    pools = [[5, *_GUESSES] if name in _COUNTS else _GUESSES for name in names]
    for guesses in itertools.islice(itertools.product(*pools), 1500):
        if "xp" in parameters or any(isinstance(guess, tuple) for guess in guesses):
            yield call, guesses


def outcome(function: Any) -> str | None:
    """Return "replays" or why it does not, or None if `function` is not one for the sample."""
    for call, guesses in _calls(function):
        try:
            runs = [_numbers(call(np, *_arguments(guesses, np, seed))) for seed in (0, 1, 1)]
        except Exception:
            continue
        if runs[0]:
            break
    else:
        return None
    if repr(runs[1]) != repr(runs[2]):  # it draws from an unseeded generator
        return None
    try:
        with mock.patch.object(xp.Array, "__array__", autospec=True, side_effect=SystemExit):
            result = call(xp, *_arguments(guesses, xp, 1))
    except SystemExit:
        return None
    except Exception as error:
        return f"fails uncompiled: {error!r}"
    if isinstance(result, np.ndarray):
        return None
    expected, compiled = _numbers(result), xp.jit(call, fullgraph=True)
    try:
        found = [_numbers(compiled(xp, *_arguments(guesses, xp, seed))) for seed in (0, 0, 1)][2]
    except RuntimeError as error:
        return str(error).partition("because ")[2]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-7, 1e-10, err_msg=function.__name__)
    return "replays"


def main() -> int:
    os.environ["SCIPY_ARRAY_API"] = "1"
    warnings.simplefilter("ignore")
    modules = [importlib.import_module(f"scipy.{name}") for name in _SUBPACKAGES]
    table = importlib.import_module("scipy._lib._array_api").xp_capabilities_table
    members = {
        member: f"{module.__name__}.{name}"
        for module in modules
        for name, member in vars(module).items()
        if callable(member) and not inspect.isclass(member) and name[0] != "_"
    }
    outcomes = {}
    for function, name in members.items():
        support = table.get(function, {"np_only": True})
        if not support["np_only"] and (found := outcome(function)):
            outcomes[name] = found
            if found != "replays":
                print(f"{name}: {found}", flush=True)
    print(f"{list(outcomes.values()).count('replays')} of {len(outcomes)} functions replay")
    return 0


if __name__ == "__main__":
    sys.exit(main())
