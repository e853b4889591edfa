import contextlib
import os

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import arrayns as xp
from arrayns._engine import ops

jax.config.update("jax_num_cpu_devices", 8)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", help="the default device while testing, such as gpu")


def pytest_configure(config):
    os.environ.setdefault("ARRAYNS_CACHE_DIR", str(config.rootpath / ".programs_cache"))
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share one GPU


@pytest.fixture(autouse=True)
def device(request):
    chosen = request.config.getoption("--device") or xp.__array_namespace_info__().default_device()
    with xp.default_device(chosen) as device:
        yield device


@pytest.fixture(autouse=True)
def fresh_rng(request):
    """Give each test the same numbers from its module's `rng`, whatever ran before it."""
    request.module.rng = np.random.default_rng(0)


@pytest.fixture(params=["plain", "jit"])
def run(request):
    """Call a function as it is, or replay it after recording it on copies of the arguments."""

    def replayed(function, *args):
        compiled = xp.jit(function, fullgraph=True)
        compiled(*(x.copy() if isinstance(x, xp.Array) else x for x in args))
        return compiled(*args)

    return replayed if request.param == "jit" else lambda function, *args: function(*args)


@pytest.fixture
def portable_kernels():
    """Make a CPU run the pure-XLA kernels that every other backend gets."""
    cpu = xp.dispatch.DispatchKey.DenseCPU
    with contextlib.ExitStack() as stack:
        for name in xp.dispatch.op_names():
            if cpu in xp.dispatch.kernels(name) and name != "transfer":
                stack.enter_context(xp.dispatch.register(name, cpu, ops.table[name].portable))
        yield
