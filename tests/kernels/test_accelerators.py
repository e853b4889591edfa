"""Every op lowers for CUDA and for a TPU, which needs no such hardware."""

import contextlib
import itertools

import jax
import numpy as np
import pytest

import arrayns as xp
from arrayns._engine import compiler, ops, steps
from arrayns._engine.types import type_of
from calls import CALLS, DATA, arguments, evaluate
from helpers import A

UNSTORED = [
    jax.export.DisabledSafetyCheck.custom_call(target)
    for target in ("cuhybrid_eig_real", "cuhybrid_eig_comp", "cusolver_geev_ffi")
]


def exercise():
    """Use every op, also those that only the staged kernels of a CPU or a mesh record."""
    for name in CALLS:
        evaluate(name, [x.astype("f4") if x.dtype == "f8" else x for x in arguments(name)])
    m, k, rng = A(DATA["m"], dtype="f4"), A(DATA["k"]), xp.random.default_rng(0)
    z, chosen = m * 1j, m[m > 0.5]
    m[m > 0.5], z.imag[0], m[k], m[xp.nonzero(m[:, 0])] = xp.flip(chosen), 1, m, 0.5
    for name in set(xp.special.__all__) & set(ops.table):
        getattr(xp.special, name)(*[m] * (2 if name in ("xlogy", "xlog1py", "rel_entr") else 1))
    _ = (
        m**3,
        m**4,
        m**0.5,
        xp.acosh(m),
        -z.real,
        +z,
        m.view("u1"),
        m.to_device("cpu:1"),
        xp.eye(2, dtype="f4"),
    )
    _ = xp.linalg.eig(m[:, :3]), xp.linalg.eigh(m[:, :3]), xp.linalg.svd(m), rng.random(2, "f4")
    _ = xp.unique_counts(chosen), xp.argmax(chosen), xp.cumulative_sum(chosen), m[xp.nonzero(k)]
    _ = xp.grad(xp.sum)(m), xp.vmap(xp.sum)(m), xp.scan(lambda c, v: (c + v, v), m[0], m)
    _ = xp.cond(m[0, 0] > 0, xp.sin, xp.cos, m), xp.while_loop(xp.any, xp.zeros_like, m)
    xp.jit(lambda x: x + 1 if xp.any(x) else x)(m)
    numbers = np.random.default_rng(0).integers(0, 2**62, 140_000)
    for data in (numbers, numbers % 9, np.sort(numbers), numbers >> 52 << 40, numbers % 2**31 * 1j):
        x = A(data.astype("c8" if data.dtype.kind == "c" else "i8"))
        x[7] = 12345
        xp.block_until_ready([xp.unique_all(x), xp.argsort(x), xp.isin(x, x[:50]), xp.isin(x, k)])
    for data in (numbers % 9 * -0.5, numbers % 99 + (numbers >> 61 << 61)):
        x = A(data.astype("f4" if data.dtype.kind == "f" else "i8"))
        xp.block_until_ready([xp.sort(x, descending=True), xp.argsort(x), xp.isin(k, x[:9] % 2)])
    xp.block_until_ready([xp.sort(xp.arange(5000)), -xp.ones((300, 200), dtype="f4").T])
    xp.unique_values(xp.arange(5000, device=xp.DeviceMesh(["cpu:0", "cpu:1"])))


@pytest.fixture(scope="session")  # a second run would find every step made already
def recorded():
    """One step for each op, with bounded operands and without, that fits a TPU's dtypes."""
    found, intern = {}, steps._intern

    def note(key, **fields):
        if isinstance(key[0], ops.Op):
            found.setdefault((key[0].name, key[3]), []).append(key)
        return intern(key, **fields)

    with pytest.MonkeyPatch.context() as patch, xp.default_device("cpu:7"):
        patch.setattr(steps, "_intern", note)
        exercise()
    return found


def retargeted(key, device):
    op, types, params, bounded = key
    types = tuple(type_of(t.shape, t.dtype, device) for t in types)
    return steps.op_step(op, types, params, bounded), types


def lowered_text(step, types, platform):
    function = jax.jit(lambda one, *values: step.lower(values, one, False))
    with jax.enable_x64(True):
        export = jax.export.export(function, platforms=[platform], disabled_checks=UNSTORED)
        return export(np.float32(1), *(t.struct() for t in types)).mlir_module()


# The two left out emit no XLA operation. `xp.linalg.eig` refuses a TPU, for which JAX has none.
CASES = set(itertools.product(set(ops.table) - {"pick", "transfer"}, ["cuda", "tpu"]))


@pytest.mark.parametrize(("name", "platform"), sorted(CASES - {("eig", "tpu")}))
def test_each_op_lowers(recorded, name, platform):
    lowered = 0
    for keys in (recorded.get((name, bounded), ()) for bounded in (False, True)):
        for key in keys:
            with contextlib.suppress(ValueError):  # a dtype that a TPU lacks
                step, types = retargeted(key, xp.Device(platform))
                break
        else:
            continue
        assert step.staged is None
        text = lowered_text(step, types, platform)
        assert "lapack" not in text and "callback" not in text
        lowered += 1
    assert lowered


@pytest.mark.parametrize("name", ["sort", "argsort"])
@pytest.mark.parametrize("length", [1, 2])
def test_a_gpu_is_never_asked_to_sort_one_element(name, length):
    types = (type_of((3, length), xp.int32, xp.Device("cuda")),)
    step = steps.op_step(ops.table[name], types, (("descending", False),), False)
    assert ("stablehlo.sort" in lowered_text(step, types, "cuda")) == (length > 1)


def test_no_cpu_option_reaches_an_accelerator():
    for platform in ("gpu", "tpu"):
        for effort in compiler.Effort:
            assert not [name for name in compiler.options_for(platform, effort) if "cpu" in name]
