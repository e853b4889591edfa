import gc
import weakref

import numpy as np
import pytest

import arrayns as xp
from arrayns._engine import cuts, graph, schedule
from helpers import A, close, computed, counting, same

rng = np.random.default_rng(0)


def test_a_chain_is_one_launch():
    x = computed(rng.random(1000))
    with counting() as counts:
        y = xp.sum(xp.exp(x * 2 - 1) / (x + 1))
        assert xp.is_pending(y) and "exp" in xp.explain(y)
        float(y)
    assert counts.launches == 1 and "is computed" in xp.explain(y)


def test_scalars_indices_and_offsets_never_recompile():
    x = computed(np.arange(50_000.0))

    def work(i):
        y = x * (i / 3) + i
        y[i] = 1.0 - i
        return float(xp.sum(y[i : i + 5000] ** (i + 4.5)))

    work(0)
    with counting() as counts:
        [work(i) for i in range(1, 20)]
    assert counts.compiles == 0


def one_variable(x, v, step):
    return x * 0.999 + step * 1e-4, v


def two_variables(x, v, step):
    v = v - (1e-3 + step * 1e-9) * xp.sin(x) - 1e-4 * v * abs(v)
    return x + 1e-3 * v, v


def with_a_write(x, v, step):
    x[step % 8] = x[(step + 3) % 8] * 0.5 + step
    return x, v


@pytest.mark.parametrize("body", [one_variable, two_variables, with_a_write])
def test_a_long_loop_compiles_few_programs_and_stays_bounded(body, monkeypatch):
    x, v = xp.ones(8), xp.zeros(8)
    with counting() as counts:
        for step in range(10_000):
            x, v = body(x, v, step)
            if step % 997 == 0:
                assert len(graph.walk([x._node])[0]) < 4 * cuts.HARD_LIMIT
        xp.block_until_ready((x, v))
    assert counts.compiles <= 10
    expected = np.ones(8), np.zeros(8)
    monkeypatch.setitem(body.__globals__, "xp", np)
    for step in range(10_000):
        expected = body(*expected, step)
    np.testing.assert_allclose(np.asarray(x), expected[0], rtol=1e-9)


def test_a_wide_graph_is_split():
    parts = [xp.full(2, float(i)) * 2 for i in range(400)]
    same(xp.stack(parts), np.repeat(np.arange(400.0) * 2, 2).reshape(-1, 2))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("size", [7, 100_003])
def test_fused_arithmetic_gives_numpys_bits(run, dtype, size):
    def formula(xp, a, b, c):
        return a * b - c, (a * b + c * a) / 41, xp.sqrt(a / b) * c - a, (a + 1e3) - 1e3, a**2 - c

    a, b = (rng.random((2, size)) + 0.5).astype(dtype)
    results = run(lambda *arrays: formula(xp, *arrays), A(a), A(b), A(a * b))
    for found, expected in zip(results, formula(np, a, b, a * b)):
        same(found, expected)


def test_division_is_not_rewritten(run):
    same(run(lambda x: xp.floor(x / 41), A([41.0, 82.0])), [1.0, 2.0])
    whole = np.arange(1, 3000, dtype="f4")
    for found in run(lambda x: (x * x / x, xp.sqrt(x * x), (x * x) ** 0.5), A(whole)):
        same(found, whole)
    same(run(xp.reciprocal, A(whole)), 1 / whole)
    same(run(xp.mean, xp.ones(41)), 1.0)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3_000_017,), None), ((1_000_003, 3), 0), ((3, 1_000_000), 1)]
)
def test_sums_are_as_accurate_as_pairwise_ones(shape, axis):
    data = np.full(shape, 0.1, "f4")
    close(xp.sum(A(data), axis=axis), data.sum(axis, "f8").astype("f4"), rtol=2e-6)


def test_cheap_large_intermediates_wait_but_are_not_recomputed_for_ever():
    x = computed(rng.random(100_000))
    cheap, dear, mean = x + 1, xp.exp(x), xp.mean(x)
    float(xp.sum(cheap * dear - mean))
    assert xp.is_pending(cheap) and not xp.is_pending(dear) and not xp.is_pending(mean)
    for _ in range(5):
        float(xp.max(cheap))
    assert not xp.is_pending(cheap)


def test_writes_reuse_the_buffer():
    x = computed(np.zeros(1_000_000))
    address = xp.const_data_ptr(x)
    for i in range(100):
        x[i], x[-1 - i] = x[-1 - i] + i, x[i]
    held = x[50]
    x[50] = -1.0
    assert xp.const_data_ptr(x) == address and float(held) == 50 and float(x[99]) == 99


def test_in_place_operators_reuse_a_large_buffer():
    x = computed(np.zeros(1_000_000))
    address = xp.const_data_ptr(x)
    for _ in range(3):
        x += 1
        assert xp.const_data_ptr(x) == address
    assert float(xp.sum(x)) == 3e6


@pytest.mark.parametrize(
    "observer", [lambda x: x.copy(), lambda x: x + 0, np.asarray, xp.Array.to_jax]
)
def test_a_buffer_that_others_see_is_never_overwritten_or_recycled(observer):
    x = computed(np.zeros(300_000))
    seen = observer(x)
    x[:10] = 1
    xp.block_until_ready(x)
    del x
    for _ in range(3):
        xp.block_until_ready(xp.full(300_000, 5.0) + 1)
    assert not np.asarray(seen).any()


@pytest.mark.parametrize(
    "select", [lambda x: x[x == 2], lambda x: x[xp.nonzero(x == 2)], xp.unique_values]
)
def test_a_length_survives_a_write_to_what_it_counts(select):
    x = computed(np.arange(140_000) % 3)
    chosen = select(x) + 1
    x[0] = 2
    xp.block_until_ready([x, chosen])
    assert len(chosen) == (3 if select is xp.unique_values else 46_666)


def test_dead_buffers_are_recycled():
    x = computed(np.zeros(400_003), device="cpu")
    assert len({xp.const_data_ptr(x + i) for i in range(20)}) <= 2


def test_pending_work_pins_a_bounded_amount_of_memory(monkeypatch):
    monkeypatch.setattr(schedule, "PINNED_BUDGET", 8 << 20)
    total, chunks = xp.zeros(()), []
    for _ in range(40):
        chunk = A(np.ones(250_000))
        chunks.append(weakref.ref(chunk._node))
        total += xp.sum(chunk)
        assert sum(link() is not None for link in chunks) <= 8
    assert float(total) == 1e7


def test_a_small_result_lets_go_of_a_large_buffer():
    x = computed(np.arange(1_000_000.0))
    whole = weakref.ref(x._node)
    part, picked = x[:100_000].copy(), x[x < 5]
    assert picked.shape == (5,) and picked.tolist() == [0, 1, 2, 3, 4]
    del x
    gc.collect()
    assert whole() is None and part.shape == (100_000,)
    assert picked._view.owner.size < 10_000
