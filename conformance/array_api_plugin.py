"""The pytest plugin for array-api-tests: the default device, and one correction to the suite."""

import importlib
import os

import jax
import pytest


def pytest_configure(config: pytest.Config) -> None:
    name, min_split = map(os.environ.get, ("CONFORMANCE_DEVICE", "CONFORMANCE_MIN_SPLIT"))
    if name or min_split:
        xp = importlib.import_module(os.environ["ARRAY_API_TESTS_MODULE"])
        if not hasattr(xp, "default_device"):
            raise pytest.UsageError(f"--device needs {xp.__name__}.default_device")
        scope = xp.default_device(name or xp.DeviceMesh(jax.devices("cpu"), int(min_split or 0)))
        scope.__enter__()
        config.add_cleanup(lambda: scope.__exit__(None, None, None))


def pytest_collection_finish() -> None:
    # test_can_cast compares `promotion_table.get(pair)` with a dtype. A missing pair gives None,
    # which NumPy's float64 dtype equals, so the test demands that complex casts to float64.
    if not os.environ.get("CONFORMANCE_UNCORRECTED"):
        table = importlib.import_module("array_api_tests.dtype_helpers").promotion_table
        lookup = table.get
        table.get = lambda pair: lookup(pair, False)
