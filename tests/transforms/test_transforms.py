import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.experimental import checkify

import arrayns as xp
from helpers import A, close, counting, same

X = np.array([4.0, -1, 9, 0.25])


def through_writes(x):
    y = x * x
    y[1:][0] = y[0] * 3
    y[y > 50] = 0
    return xp.sum(y)


def piecewise(x):
    y = xp.zeros_like(x)
    y[x > 0] = xp.log(x[x > 0])
    return xp.sum(y)


GRADIENTS = [
    (through_writes, [32, 0, 0, 0.5]),
    (piecewise, [0.25, 0, 1 / 9, 4]),
    (lambda x: xp.sum(xp.sqrt(x[x > 0])), [0.25, 0, 1 / 6, 1]),
    (lambda x: xp.sum(xp.log(x[x > 0]) * x[0]), [np.log(9) + 1, 0, 4 / 9, 16]),
    (
        lambda x: xp.sum(xp.sqrt(xp.cumulative_sum(xp.sort(x[x > 1])))),
        [0.25 + 0.5 / 13**0.5, 0, 0.5 / 13**0.5, 0],
    ),
    (lambda x: xp.sum(xp.sort(x) * xp.arange(4)), [2, 0, 3, 1]),
    (lambda x: xp.sum(xp.unique_values(x) ** 2), 2 * X),
    (lambda x: xp.max(x) * xp.mean(x[xp.argsort(x)[:2]]), [0, 4.5, -0.375, 4.5]),
    (lambda x: xp.cond(x[0] > 0, lambda v: v[1] ** 3, lambda v: v[2], x), [0, 3, 0, 0]),
    (lambda x: xp.scan(lambda c, v: (c * v, None), 1.0, x)[0], X.prod() / X),
    (lambda x: xp.sum(xp.vmap(lambda v: v * x[0])(x)), [X.sum() + 4, 4, 4, 4]),
]


@pytest.mark.parametrize(("function", "expected"), GRADIENTS)
def test_gradients(run, function, expected):
    expected = np.array(expected, "f8")
    close(run(xp.grad(function), A(X)), expected)
    close(run(xp.vmap(xp.grad(function)), A([X, X]))[1], expected)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(("function", "expected"), GRADIENTS)
def test_jaxs_own_gradient_agrees(function, expected, x64):
    with jax.enable_x64(x64):
        close(jax.jit(jax.grad(lambda x: function(x).to_jax()))(A(X)), np.array(expected, "f8"))


def test_grad_branches_loops_and_nests(run):
    assert run(xp.grad(lambda x: x * x if x > 0 else -x), A(3.0)) == 6
    assert run(xp.grad(xp.grad(lambda x: x**3)), A(2.0)) == 12
    assert run(xp.grad(lambda x: xp.while_loop(lambda v: v < 10, lambda v: v * x, x)), A(2.0)) == 32
    assert run(xp.grad(xp.jit(lambda x: x * x)), A(3.0)) == 6


def test_value_and_grad_of_pytrees_with_aux(run):
    def loss(params, x):
        params["w"] *= 2  # a copy
        return xp.sum(params["w"] * x), x[x > 1]

    params = {"w": xp.ones(4), "unused": A(1.0)}
    (value, aux), (by_params, by_x) = run(
        xp.value_and_grad(loss, (0, 1), has_aux=True), params, A(X)
    )
    assert value == 2 * X.sum() and aux.tolist() == [4, 9] and by_params["unused"] == 0
    same(by_params["w"], 2 * X)
    same(by_x, [2.0] * 4)


def test_grad_compiles_once_for_changing_scalars():
    def at(k):
        return float(xp.grad(lambda x: x * x * k)(A(k)))

    at(1.0)
    with counting() as counts:
        assert at(3.0) == 18
    assert counts.compiles == 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: A(float(x)),
        lambda x: A(jnp.sin(x.to_jax())),
        lambda x: xp.stack([x, x]),
        lambda x: x > 0,
    ],
)
def test_grad_refuses_what_it_cannot_follow(function):
    with pytest.raises(TypeError, match="^grad: "):
        xp.grad(function)(A(1.0))


def test_vmap(run):
    m = np.arange(6.0).reshape(2, 3) - 2

    def lane(row, scale, *, shift):
        row[row < 0] = 0
        return {"sum": xp.sum(row[row > 1]) * scale + shift, "row": xp.sort(-row)}

    x = A(m)
    result = run(
        lambda x: xp.vmap(lane, (1, None), {"sum": 0, "row": 1})(x, 2, shift=xp.arange(3)), x
    )
    same(result["sum"], [0.0, 5, 8])
    same(result["row"], np.sort(-np.maximum(m, 0), axis=0))
    same(x, m)
    with pytest.raises(ValueError, match="one length"):
        xp.vmap(xp.add)(xp.ones(2), xp.ones(3))


def test_loops(run):
    def collatz(n):
        step = lambda s: (xp.cond(s[0] % 2 == 0, lambda: s[0] // 2, lambda: 3 * s[0] + 1), s[1] + 1)  # noqa: E731
        return xp.while_loop(lambda s: s[0] != 1, step, (n, 0))[1]

    same(run(xp.vmap(collatz), A([1, 6, 27])), [0, 8, 111])
    total, running = run(
        lambda x: xp.scan(lambda c, v: (c + v, c), 0, x, reverse=True),
        A([1, 2, 3], dtype=xp.float32),
    )
    same(total, 6.0)
    same(running, [5.0, 3, 0])
    with pytest.raises(TypeError, match="carry changed"):
        xp.scan(lambda c, _: (c[1:], None), xp.ones(3), length=2)


ONLY_WHEN_ACTIVE = {
    "cond": lambda t, i, go: xp.cond(go, lambda: t[i], lambda: t[0]),
    "other branch": lambda t, i, go: xp.cond(~go, lambda: t[i * 0], lambda: t[i]),
    "lanes": lambda t, i, go: xp.vmap(lambda j, g: xp.cond(g, lambda: t[j], lambda: t[0]))(
        xp.stack([i * 0, i]), xp.stack([~go, go])
    ),
    "while_loop": lambda t, i, go: xp.while_loop(
        lambda s: go & (s < 1), lambda s: t[i + s * 0], A(0)
    ),
    "scan": lambda t, i, go: xp.scan(
        lambda c, g: (t[i * g], None), A(0), xp.stack([go, go & False])
    )[0],
}


@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit], ids=["plain", "jit"])
@pytest.mark.parametrize("name", ONLY_WHEN_ACTIVE)
def test_errors_count_only_where_they_are_reached(name, wrap):
    function = wrap(ONLY_WHEN_ACTIVE[name])
    function(A([5, 6]), A(1), A(True))
    function(A([5, 6]), A(9), A(False))
    with pytest.raises(IndexError, match="out of bounds"):
        function(A([5, 6]), A(9), A(True))


def test_a_body_may_not_write_outside_or_read_values():
    outer = xp.zeros(2)
    with pytest.raises(TypeError, match="from outside"):
        xp.vmap(lambda v: outer.__setitem__(0, v))(xp.ones(2))
    with pytest.raises(TypeError, match="xp.cond"):
        xp.vmap(lambda v: v if v > 0 else -v)(xp.ones(2))
    same(outer, [0.0, 0])


def test_a_replay_does_not_hang_in_a_loop_behind_a_failed_guard():
    @xp.jit
    def program(step):
        return xp.while_loop(lambda v: v < 3, lambda v: v + step, A(0.0)) if step > 0 else step

    assert [program(A(1.0)), program(A(0.0))] == [3, 0]


@pytest.mark.parametrize("x64", [False, True])
def test_under_jax_jit_and_scan(x64):
    def program(v):
        v[v < 0] = 0
        out = xp.zeros(2, device=v.device)
        out[0] = xp.mean(v[v > 0])
        return out

    x = A([-1.0, 2, 3], device="cpu:1")
    with jax.enable_x64(x64):
        result = jax.jit(program)(x)
        total, _ = jax.lax.scan(lambda c, v: (c + v * 0.1, None), A(0.0), A(X))
    same(result, [2.5, 0])
    same(x, [-1.0, 2, 3])
    close(total, X.sum() / 10)
    assert result.device == x.device


@pytest.mark.parametrize(
    "function",
    [lambda v: v[v > 0], lambda v: v[v > 0].shape, xp.unique_values, lambda v: bool(v[0])],
)
def test_what_jax_cannot_do_points_to_xp_jit(function):
    with pytest.raises(TypeError, match="xp.jit"):
        jax.jit(function)(xp.ones(2))


def test_bad_indices_under_jax_are_never_clamped():
    x, bad = A([1.0, 2]), A([5])
    same(jax.jit(lambda x, i: x[i])(x, bad), [np.nan])
    same(jax.jit(lambda x, i: x.at[i].set(0))(x, bad), [1.0, 2])
    error, _ = checkify.checkify(jax.jit(lambda x, i: x[i]), checkify.user_checks)(x, bad)
    assert "out of bounds" in error.get()


def test_a_tracer_cannot_be_written_into_an_outer_array():
    outer = xp.zeros(2)
    with pytest.raises(TypeError, match="xp.jit"):
        jax.jit(lambda v: outer.__setitem__(0, v))(A(1.0))
    same(outer, [0.0, 0])


def test_an_optax_training_step():
    optimiser, params = optax.adam(0.1), {"w": xp.zeros(3, dtype=xp.float32)}

    @jax.jit
    def step(params, state):
        gradients = jax.grad(lambda p: xp.sum((p["w"] - 1) ** 2).to_jax())(params)
        updates, state = optimiser.update(gradients, state)
        return optax.apply_updates(params, updates), state

    state = optimiser.init(params)
    for _ in range(200):
        params, state = step(params, state)
    close(params["w"], np.ones(3, "f4"), rtol=1e-3)


def test_grad_keeps_a_constant_that_is_overwritten_later():
    def loss(x):
        weights = xp.block_until_ready(xp.ones(100_000) * 2)
        total = xp.block_until_ready(xp.sum(weights * x))
        weights[:10] = 0
        xp.block_until_ready(weights)
        return total

    assert xp.grad(loss)(A(1.0)) == 200_000


@pytest.mark.parametrize("name", "exp expm1 log sqrt sin cos tan sinh cosh tanh asin atan".split())
@pytest.mark.parametrize(("point", "direction"), [(0.5, 1j), (0.5j, 1)])
def test_complex_derivatives_on_the_axes(name, point, direction):
    def along(xp, t):
        w = getattr(xp, name)(point + t * complex(direction))
        return w.real + 2 * w.imag

    expected = (along(np, 1e-6) - along(np, -1e-6)) / 2e-6
    close(xp.grad(lambda t: along(xp, t))(A(0.0)), expected, rtol=1e-7)
