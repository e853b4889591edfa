import dataclasses
import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arrayns as xp
from helpers import A, aligned, computed, counting, same

SIZES = pytest.mark.parametrize("size", [4, 200_000])


def counted(function, **options):
    """Return `function` under xp.jit, with a list that grows whenever its Python runs."""
    runs = []

    @functools.wraps(function)
    def noting(*args, **kwargs):
        runs.append(1)
        return function(*args, **kwargs)

    compiled = xp.jit(noting, **options)
    compiled.runs = runs
    return compiled


@SIZES
def test_new_data_runs_no_python_and_compiles_nothing(size):
    def pipeline(v):
        v[v < 0] = 0
        return xp.sum(v[v > 0]), xp.sort(v), v * 2 if xp.any(v > 0) else -v

    compiled = counted(pipeline, fullgraph=True)
    inputs = [computed(np.resize([-1.0, k, 3 - k, 1], size)) for k in (2, 5, 7)]
    xp.block_until_ready([compiled(inputs[0]), inputs])
    with counting() as counts:
        results = xp.block_until_ready([[compiled(v) for v in inputs[1:]], inputs])[0]
    assert len(compiled.runs) == 1 and counts.compiles == 0
    assert float(results[1][0]) == 2 * size
    same(inputs[2], np.resize([0.0, 7, 0, 1], size))


def test_each_branch_is_recorded_once():
    compiled = counted(lambda v: v * 2 if xp.all(v > 0) else -v)
    for _ in range(3):
        same(compiled(A([1, 2])), [2, 4])
        same(compiled(A([-1, 2])), [1, -2])
    assert len(compiled.runs) == 2
    text = xp.explain(compiled)
    assert "2 recordings" in text and f"{__file__}:" in text and "is no longer True" in text


@pytest.mark.parametrize("length", [1, 100])
def test_while_on_values_and_too_many_recordings(length):
    def halvings(x):
        count = 0
        while xp.max(x) > 1:
            for _ in range(length):
                x = x + 0
            x, count = x / 2, count + 1
        return x, count

    compiled = xp.jit(halvings)
    for power in [3, 3, 2, 3, *range(12 if length == 1 else 0)]:
        assert compiled(A([2.0**power]))[1] == power
    assert length > 1 or "did not suffice" in xp.explain(compiled)


def test_other_arguments_are_told_apart_by_type_and_bits():
    compiled = xp.jit(lambda x, k: x * k)
    for k in (1, 1.0, True, 0.0, -0.0, np.float32(2), 1j):
        same(compiled(A([1], dtype=xp.int8), k), np.int8([1]) * k)
    with counting() as counts:
        same(compiled(A([1], dtype=xp.int8), 2.5), [2.5])
    assert counts.compiles == 0


def test_pytrees_keep_their_order_and_identity():
    compiled = counted(
        lambda tree, *, k: {"z": list(tree.values()), "a": (tree["b"] * k, None, "text")}
    )
    for _ in range(2):
        a, b = A(1), A(2)
        result = compiled({"b": b, "a": a}, k=3)
        assert list(result) == ["z", "a"] and result["z"][0] is b and result["z"][1] is a
        assert result["a"] == (6, None, "text")
    assert len(compiled.runs) == 1


@SIZES
def test_arguments_that_alias_each_other(size):
    def program(a, b):
        a += 1
        return a + b

    compiled = xp.jit(program, fullgraph=True)
    for _ in range(2):
        for pick in (
            lambda x, y: (x, y),
            lambda x, y: (x, x),
            lambda x, y: (x, x.copy()),
            lambda x, y: (x[1:], x[:-1]),
            lambda x, y: (x[:-1], x[1:]),
            lambda x, y: (x, x[::-1]),
        ):
            data = np.arange(2.0 * size).reshape(2, size)
            x, y = map(computed, data)
            same(compiled(*pick(x, y)), program(*pick(*data)))
            same(x, data[0])


def test_a_moving_view_is_replayed():
    def program(rows):
        rows[0] += 100
        return rows[1], xp.sum(rows)

    compiled, data = counted(program), np.arange(40.0).reshape(10, 4)
    x = A(data)
    for i in range(8):
        view, total = compiled(x[i : i + 2])
        view[0] = -1
        data[i] += 100
        assert float(total) == data[i : i + 2].sum()
        data[i + 1, 0] = -1
    same(x, data)
    assert len(compiled.runs) == 1


def test_closed_over_arrays_are_read_and_written_afresh():
    weights, total = A([1.0, 2]), xp.zeros(())

    @counted
    def step(x):
        total[...] += xp.sum(weights * x)

    step(A(1.0)), step(A(1.0))
    weights[0] = 11
    step(A(1.0))
    assert float(total) == 19 and len(step.runs) == 1
    weights = A([0.0, 1])
    step(A(1.0))
    assert float(total) == 20 and "`weights` was rebound" in xp.explain(step)


def test_an_argument_that_is_also_closed_over():
    shared = A([1.0])

    @xp.jit
    def program(x):
        x += 1
        return x * 10 + shared

    for x, result in [(shared, 22), (A([5.0]), 62), (shared, 33), (A([5.0]), 63)]:
        same(program(x), [float(result)])


SCALE = 2


def test_globals_entries_and_numpy_memory_are_watched(monkeypatch):
    table, buffer = {"w": A(1)}, np.zeros(1)
    compiled = xp.jit(lambda x: x * SCALE + table["w"] + buffer * 2)
    kept = table["w"]
    assert compiled(A(1)) == 3
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert compiled(A(1)) == 4
    table["w"] = kept + 10
    assert compiled(A(1)) == 14
    buffer[0] = 50
    assert compiled(A(1)) == 114
    for k in (0, 1):
        table["w"] = jnp.asarray(k)
        assert compiled(A(1)) == 103 + k


def test_borrowed_memory_is_read_at_each_call():
    data = aligned(np.zeros(2))
    borrowed = A(data, copy=False, device="cpu")
    compiled = xp.jit(lambda: (borrowed + 1, borrowed.copy()))
    results = []
    for k in range(3):
        data[...] = k
        results.append(compiled())
    assert [(float(a[0]), float(b[0])) for a, b in results] == [(1, 0), (2, 1), (3, 2)]


class Plain:
    def __init__(self, w):
        self.w = w

    @xp.jit
    def step(self, g):
        self.w = self.w - g
        return self.w

    @xp.jit(fullgraph=True)
    def step_in_place(self, g):
        self.w -= g


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Tree(Plain):
    w: xp.Array


@pytest.mark.parametrize("cls", [Plain, Tree])
def test_rebinding_an_attribute_is_never_lost(cls):
    model = cls(A(10))
    closure = xp.jit(lambda g: Plain.step.__wrapped__(model, g))
    for turn, step in enumerate([model.step] * 3 + [closure] * 4, 1):
        assert step(A(1)) is model.w and model.w == 10 - turn


def test_a_method_of_a_pytree_is_replayed():
    model = Tree(A(10))
    w = model.w
    [model.step_in_place(A(1)) for _ in range(3)]
    assert model.w is w and w == 7


def test_appending_to_an_argument_is_never_lost():
    compiled, log = xp.jit(lambda items, x: items.append(x + 1)), []
    for k in range(3):
        compiled(log, A(k))
        compiled([], A(k))
    assert log == [1, 2, 3]


@SIZES
def test_results_share_what_they_should(size):
    def program(x):
        y = x + 1
        return x[1:], x.copy(), y, y[::2], y, xp.zeros(2)

    compiled = xp.jit(program, fullgraph=True)
    for _ in range(3):
        x = computed(np.zeros(size))
        view, twin, y, half, again, constant = compiled(x)
        assert again is y and not xp.any(constant)
        view[0], half[1], constant[0] = 5, 7, 1
        assert (float(x[1]), float(twin[1]), float(y[1]), float(y[2])) == (5, 0, 1, 7)


@SIZES
def test_a_guard_that_fails_after_a_write_writes_once(size):
    @xp.jit
    def program(x):
        x[0] += 1
        if x[0] > 2:
            x[1] += 1

    x = computed(np.zeros(size))
    [program(x) for _ in range(5)]
    same(x[:2], [5.0, 3])


def test_an_exception_half_way_leaves_what_a_plain_call_leaves():
    @xp.jit
    def program(x, i):
        x[0] += 1
        x[i] += 10
        x[0] += 100

    x = xp.zeros(2)
    for i in (7, 1, 1, 7):
        try:
            program(x, A(i))
        except IndexError:
            assert i == 7
    same(x, [204.0, 20])


def test_devices_inside(run):
    def program(x, d):
        assert x.device == d != xp.Device("cuda:0")
        return xp.zeros(2, device=x.device) + xp.ones(2, device=d), d

    result, device = run(program, xp.ones(1, device="cpu:1"), xp.Device("cpu:1"))
    assert result.device == device == xp.Device("cpu:1")


def test_the_default_device_is_part_of_the_signature():
    compiled = xp.jit(lambda: xp.ones(1) + 1)
    for name in ("cpu:1", "cpu:2"):
        with xp.default_device(name):
            assert compiled().device == xp.Device(name)


def test_nesting():
    offset = 1
    inner = xp.jit(lambda x: x + offset)
    outer = xp.jit(lambda x: inner(inner(x)), fullgraph=True)
    assert [outer(A(1)), outer(A(2)), jax.jit(outer)(A(3))] == [3, 4, 5]
    offset = 10
    assert outer(A(1)) == 21


def test_foreign_arrays_as_arguments():
    @counted
    def program(x, y):
        x[x < 0] = 0
        return x + y

    for _ in range(2):
        data = np.array([-1.0, 2])
        same(program(data, jnp.ones(2)), [1.0, 3])
        assert data.tolist() == [0, 2]
    assert len(program.runs) == 1


kept = []


@pytest.mark.parametrize("escape", [float, np.asarray, repr, lambda x: kept.append(x + 1)])
def test_fullgraph_names_the_line_and_the_default_just_runs(escape):
    def program(x):
        escape(x * 2)
        return x + 1

    compiled = counted(program)
    assert [compiled(A(k * 1.0)) for k in range(4)] == [1, 2, 3, 4] and len(compiled.runs) == 4
    line = (
        inspect.getsourcelines(escape)[1]
        if inspect.isfunction(escape)
        else inspect.getsourcelines(program)[1] + 1
    )
    with pytest.raises(RuntimeError, match=rf"test_jit\.py:{line}\b"):
        xp.jit(program, fullgraph=True)(A(1.0))


def test_fullgraph_refuses_a_mutable_argument():
    with pytest.raises(RuntimeError, match=r"test_jit\.py:\d+, an argument is a Plain"):
        Plain(A(1)).step_in_place(A(1))


def test_recording_keeps_the_inputs_that_a_write_replaces():
    def program(x):
        x[:2] = 1
        return x * 2 if x[0] > 0 else x

    x = computed(np.zeros(200_000))
    assert float(xp.sum(xp.jit(program)(x))) == 4 and float(xp.sum(x)) == 2


def test_result_objects_are_rebuilt_unless_the_caller_has_them():
    model = Plain(A(1))
    fresh, same_model = counted(lambda x: Plain(x + 1)), xp.jit(lambda: model)
    results = [fresh(A(k)) for k in range(3)]
    assert [result.w for result in results] == [1, 2, 3] and len(fresh.runs) == 1
    assert same_model() is model and same_model() is model


def test_a_read_only_ndarray_stays_read_only():
    with pytest.raises(ValueError, match="read-only"):
        xp.jit(lambda x: x.fill(1))(np.broadcast_to(0.0, 2))
