"""Timing one case on every library, interleaved, after checking that they agree."""

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

import arrayns

from .libraries import Library

PEERS = ("numpy", "torch", "jax.numpy")
Times = dict[str, dict[str, float]]  # seconds, by case and library
_SETTLE = 0.02  # seconds; idle threads of one library spin for a while, and would slow the next


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable[..., Any]  # of a namespace and the arrays
    data: Callable[[np.random.Generator], Sequence[np.ndarray]]
    canonical: Any = np.asarray  # for results in no set order


def size_label(size: int) -> str:
    return f"{size // 10**6}M" if size >= 10**6 else str(size)


def _leaves(result: Any) -> list[np.ndarray]:
    leaves = jax.tree.leaves(result, is_leaf=lambda x: isinstance(x, arrayns.Array))
    return [np.asarray(leaf.cpu() if hasattr(leaf, "cpu") else leaf) for leaf in leaves]


def _agree(case: Case, name: str, result: Any, expected: list[np.ndarray]) -> None:
    for found, wanted in zip(_leaves(result), expected, strict=True):
        found, wanted = case.canonical(found), case.canonical(wanted)
        if np.array_equal(found, wanted):
            continue
        tolerance = math.sqrt(np.finfo(wanted.dtype).eps) * 4 if wanted.dtype.kind in "fc" else 0
        scale = tolerance and tolerance * np.abs(np.nan_to_num(wanted, posinf=0, neginf=0)).max()
        np.testing.assert_allclose(found, wanted, tolerance, scale, err_msg=f"{name}, {case.name}")


def _timed(library: Library, call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    # Only JAX's own arrays need its flag; arrayns must show that it does not.
    with jax.enable_x64(library.name.startswith("jax")):
        start = time.perf_counter()
        for _ in range(repeats):
            result = None  # so that a library may reuse the memory, as it could in a loop
            result = library.force(call())
        return (time.perf_counter() - start) / repeats, result


def measure(
    case: Case, libraries: Iterable[Library], rounds: int
) -> tuple[dict[str, float], tuple[int, int]]:
    """Return the median time of each library that can run `case`, and our compiles and waits."""
    data = case.data(np.random.default_rng(0))
    expected = _leaves(case.function(np, *map(np.array, data)))
    calls, counts = {}, (0, 0)
    for library in libraries:
        with jax.enable_x64(library.name.startswith("jax")):
            arrays = [library.load(x) for x in data]
        call = functools.partial(
            library.wrap(functools.partial(case.function, library.xp)), *arrays
        )
        before = arrayns.stats()
        try:
            _agree(case, library.name, _timed(library, call)[1], expected)
        except Exception:
            if library.xp is arrayns or library.xp is np:
                raise
            continue  # the peer lacks a function, cannot compile it, or gives another answer
        between = arrayns.stats()
        once = _timed(library, call)[0]
        if library.name == "arrayns":
            counts = (between.compiles - before.compiles, arrayns.stats().waits - between.waits)
        # A second call may still compile or allocate, so a third decides how often to repeat.
        calls[library] = (call, min(once, _timed(library, call)[0]) if once < 0.1 else once)

    best = min(once for _, once in calls.values())
    times: dict[str, list[float]] = {library.name: [] for library in calls}
    for turn in range(rounds):
        for library, (call, once) in calls.items():
            if turn and once > max(10 * best, 0.05):  # too far behind for noise to matter
                continue
            time.sleep(_SETTLE if once > 1e-3 else 0)
            times[library.name].append(_timed(library, call, max(1, min(200, int(0.02 / once))))[0])
    return {name: statistics.median(found) for name, found in times.items()}, counts


def milliseconds(seconds: float | None) -> str:
    return f"{'-':>10}" if seconds is None else f"{seconds * 1e3:10.{3 if seconds < 1e-2 else 1}f}"


def report(cases: Sequence[Case], libraries: Sequence[Library], rounds: int) -> Times:
    """Print warm times in ms as they come, and then a summary with the worst cases first."""
    names = [library.name for library in libraries]
    ours: list[str] = [name for name in ("arrayns", "xp.jit") if name in names]
    width = max(len(case.name) for case in cases)
    columns = [*names, *(f"{n} x" for n in ours), "compiles", "waits"]
    print(" " * width + "".join(f"{column:>10}" for column in columns))
    times = {}
    for case in cases:
        found, counts = measure(case, libraries, rounds)
        times[case.name] = found
        found["the fastest peer"] = best = min(found[name] for name in PEERS if name in found)
        cells = [milliseconds(found.get(name)) for name in names]
        cells += [f"{best / found[name]:10.2f}" for name in ours] + [f"{n:10}" for n in counts]
        print(f"{case.name:{width}}" + "".join(cells), flush=True)
    for name, peer in itertools.product(ours, ("the fastest peer", "numpy", "jax.numpy")):
        ratios = sorted((t[peer] / t[name], case) for case, t in times.items() if peer in t)
        if ratios:
            mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
            worst = ", ".join(f"{case} {r:.2f}x" for r, case in ratios[: 3 + len(ratios) // 20])
            print(f"{name}: {mean:.2f}x {peer} (geometric mean of {len(ratios)}). Worst: {worst}")
    return times
