"""The pytest plugin that points a consumer's test fixtures at `CONFORMANCE_NAMESPACE`.

It changes which namespace the tests are given, and nothing in the library under test.
"""

import importlib
import os
from collections.abc import Iterator
from typing import Any

import jax
import pytest

NAME, SUITE = os.environ["CONFORMANCE_NAMESPACE"], os.environ["CONFORMANCE_SUITE"]


def pytest_configure() -> None:
    if SUITE == "sklearn":

        def namespaces(include_numpy_namespaces: bool = True) -> Iterator[str]:
            yield NAME

        def combinations(include_numpy_namespaces: bool = True) -> Iterator[tuple[Any, ...]]:
            return ((NAME, None, dtype) for dtype in ("float64", "float32"))

        lists: Any = importlib.import_module("sklearn.utils._array_api")
        lists.yield_namespaces = namespaces
        lists.yield_namespace_device_dtype_combinations = combinations


class _Library:
    """One more member of array-api-extra's list of backends."""

    modname = NAME

    def like(self, *others: Any) -> bool:
        return any(other.modname == NAME for other in others)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    fixtures: Any = metafunc._arg2fixturedefs
    if SUITE == "scipy" and "xp" in fixtures:
        importlib.import_module("scipy.conftest").xp_known_backends.add(NAME)
        fixtures["xp"][-1].params = [pytest.param(importlib.import_module(NAME), id=NAME)]
    if SUITE == "array-api-extra" and "library" in fixtures:
        backends = importlib.import_module("array_api_extra._lib._backends").Backend
        library = next((known for known in backends if known.value == NAME), _Library())
        fixtures["library"][-1].params = [pytest.param(library, id=NAME)]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if NAME in item.name and not item.get_closest_marker("slow")]
    # SciPy turns JAX's flag on for everyone. Only JAX's own namespace is entitled to it.
    jax.config.update("jax_enable_x64", NAME.startswith("jax"))
