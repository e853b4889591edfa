"""`python -m arrayns`: list the devices, and check and time one pipeline beside NumPy."""

import timeit
from typing import Any

import jax
import numpy as np

import arrayns


def summarise(xp: Any, readings: Any) -> Any:
    """Fill in the missing readings, standardise them, and average a score of the high ones."""
    x = xp.asarray(readings, copy=True)
    missing = xp.isnan(x)
    x[missing] = xp.mean(x[~missing])
    z = (x - xp.mean(x)) / xp.std(x)
    return float(xp.mean(xp.log1p(xp.exp(z[z > 1]))))


def main() -> None:
    info = arrayns.__array_namespace_info__()
    print(f"arrayns {arrayns.__version__} on jax {jax.__version__}")
    print(f"devices: {', '.join(map(str, info.devices()))} (default {info.default_device()})")

    data = np.random.default_rng(0).normal(20, 5, 4_000_000)
    data[::97] = np.nan
    readings = arrayns.asarray(data)
    calls = {"NumPy": lambda: summarise(np, data), "arrayns": lambda: summarise(arrayns, readings)}
    results = []
    for name, call in calls.items():
        first = timeit.timeit(lambda: results.append(call()), number=1)  # noqa: B023
        warm = min(timeit.repeat(call, number=1, repeat=5))
        print(
            f"{name:8} {results[-1]:.12f} in {warm * 1e3:5.1f} ms (first call {first * 1e3:.0f} ms)"
        )
    np.testing.assert_allclose(results[1], results[0], rtol=1e3 * np.finfo(readings.dtype).eps)
    print("The results agree.")


if __name__ == "__main__":
    main()
