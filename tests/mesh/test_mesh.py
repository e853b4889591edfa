import pickle

import jax
import numpy as np
import pytest
from jax.sharding import NamedSharding, PartitionSpec

import arrayns as xp
import programs
from arrayns.dispatch import DispatchKey, keys_of
from calls import CALLS, arguments, assert_matches, evaluate, leaves
from helpers import DTYPES, A, close, run_python, same

NAMES = ["cpu:0", "cpu:1", "cpu:2", "cpu:3"]
MESH = xp.DeviceMesh(NAMES)
EAGER = xp.DeviceMesh(NAMES[:2], min_split=1)  # splits the three rows of `calls`, with padding
rng = np.random.default_rng(0)


def test_a_mesh_is_a_value():
    assert MESH == xp.DeviceMesh(jax.devices("cpu")[:4]) == pickle.loads(pickle.dumps(MESH))
    assert (
        len({MESH, EAGER, xp.DeviceMesh(NAMES[::-1]), xp.DeviceMesh(NAMES), xp.Device("cpu")}) == 4
    )
    assert sorted([MESH, xp.Device("cpu:3"), EAGER]) == [xp.Device("cpu:3"), EAGER, MESH]
    absent = xp.DeviceMesh(["tpu:0", "tpu:99"])
    with pytest.raises(ValueError, match="not present"):
        xp.ones(3, device=absent)
    with pytest.raises(ValueError, match=r"mesh\(cpu:0, .* and cpu:0"):
        xp.ones(3, device=MESH) + xp.ones(3, device="cpu")


@pytest.mark.parametrize("bad", [[], ["cpu:0", "cpu"], ["cpu:0", "gpu:0"], "cpu", [MESH], [1]])
def test_a_bad_mesh_is_refused(bad):
    with pytest.raises((TypeError, ValueError)):
        xp.DeviceMesh(bad)


def test_large_arrays_are_split_and_small_ones_replicated():
    large, small = xp.ones((4000, 2), device=MESH), xp.ones(8, device=MESH)
    assert [s.data.shape for s in large.to_jax().addressable_shards] == [(1000, 2)] * 4
    assert small.to_jax().is_fully_replicated and large.device is MESH
    assert keys_of(large).highest_priority() is DispatchKey.ShardedCPU
    assert keys_of(small).highest_priority() is DispatchKey.DenseCPU


@pytest.mark.parametrize("spec", [("a",), (None, "a"), ()])
def test_a_sharded_jax_array_is_wrapped_as_it_is(spec):
    data = rng.random((1003 + (spec == ("a",)), 8), np.float32)
    layout = NamedSharding(
        jax.make_mesh((4,), ("a",), devices=MESH.jax_devices), PartitionSpec(*spec)
    )
    theirs = jax.device_put(data, layout)
    x = A(theirs)
    assert x.device == MESH and x.to_jax() is theirs
    x += 1
    same(x, data + 1)
    np.testing.assert_array_equal(theirs, data)


@pytest.mark.parametrize("dtype", [*DTYPES, xp.bfloat16], ids=str)
def test_padding_never_shows(dtype):
    data = (rng.integers(1, 3, 1027) * (1 if dtype.kind == "u" else -1)).astype(dtype)
    x = A(data, device=MESH).astype(dtype)[::-1].copy()[::-1]
    for back in (x, pickle.loads(pickle.dumps(x)), A(x.to_jax()), x.to_device("cpu:1")):
        same(back, data)
    same(xp.max(x), data.max())
    same(xp.min(x), data.min())
    assert xp.all(x) and xp.count_nonzero(x) == len(x) == 1027
    assert (
        xp.unique_counts(x).counts.tolist() == np.unique_counts(data.astype("c16")).counts.tolist()
    )
    with pytest.raises(IndexError):
        x[A([1027], device=MESH)]


def test_exports_are_copies():
    x = xp.arange(2001.0, device=MESH)
    exports = [np.asarray(x), np.from_dlpack(x), x.to_jax()]
    x[5] = -1
    assert [float(np.asarray(export)[5]) for export in exports] == [5, 5, 5]
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)
    with pytest.raises(ValueError, match="no one address"):
        xp.const_data_ptr(x)
    same(xp.from_parts(exports[0], device=MESH), exports[0])


def test_a_replicated_array_lends_its_memory():
    x, large = xp.zeros(3, device=MESH), xp.ones((2000, 3), device=MESH)
    copy, pending = x.copy(), x + 1
    lent = np.from_dlpack(x, copy=False)
    exported = x.to_jax()
    lent[0] = 2
    assert xp.sum(large * x) == 4000 and x.tolist() == [2, 0, 0]
    assert copy.tolist() == exported.tolist() == [0] * 3 and pending.tolist() == [1] * 3
    x[1] = 5
    assert lent.tolist() == [2, 0, 0]


def test_fusion_stays_invisible():
    a, b = rng.random((2, 2001))
    x, y, product = (A(data, device=MESH) for data in (a, b, a * b))
    assert not xp.any(x * y - product) and not xp.any((x + 1e16) - 1e16)
    assert xp.all(xp.isinf(xp.log(xp.exp(x + 1000))))
    same(x / y / 41, a / b / 41)


@pytest.mark.parametrize("shape", [(2,), (5,), (4, 7), (5, 2), (4, 1, 2)])
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["plain", "traced"])
def test_moving_elements_keeps_negative_zeros(shape, wrap):
    def moves(x):
        y = x.copy()
        y[1] = x[0]
        parts = [x[(1,) + (0,) * (x.ndim - 1)], x[1], x[:1], x.T[-1], x[[1]], x[::-1], y]
        return [-p for p in (*parts, xp.roll(x, 1), xp.concat([x, x]), xp.reshape(x, -1))]

    x = xp.full(shape, -0.0, device=xp.DeviceMesh(NAMES, min_split=1))
    for negated in wrap(moves)(xp.block_until_ready(x)):
        same(negated, np.zeros(negated.shape))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CALLS)
def test_each_function_matches_numpy(name):
    found = evaluate(name, arguments(name, device=EAGER))
    assert_matches(found, name)
    assert {x.device for x in leaves(found)} == {EAGER}


@pytest.mark.parametrize("batch", range(2))
def test_random_programs(batch):
    with xp.default_device(xp.DeviceMesh(NAMES[: 3 + batch], min_split=1)):
        for seed in range(15 * batch, 15 * batch + 15):
            (programs.check_plain if seed % 5 else programs.check_jitted)(seed)


@pytest.mark.parametrize(
    "expression",
    [
        "xp.max(xp.stack([v, v]), axis=1)",
        "xp.min(v)",
        "xp.max(xp.max(xp.reshape(v, (-1, 11)), axis=1))",
        "xp.min(xp.reshape(v, (-1, 3)).T, axis=1)",
        "xp.min(xp.reshape(v, (-1, 11))[:, 9])",
        "xp.argmax(v)",
        "xp.reshape(v, (-1, 3))[k, k % 3]",
        "xp.reshape(v, (-1, 3))[k[:4], k[:4] % 3]",
        "v[k]",
        "v[14:29:7]",
        "xp.concat([v, v])",
        "xp.sort(v, stable=True)",
        "xp.cumulative_sum(v * 0)",
        "v[v < 1]",
    ],
)
def test_nan_and_negative_zero_survive_the_exchange(run, expression):
    v, k = rng.normal(size=3003), rng.integers(0, 1001, 2001)
    v[::7], v[2000] = -0.0, np.nan
    found = run(lambda v, k: eval(expression), A(v, device=MESH), A(k, device=MESH))
    same(found, eval(expression, {"xp": np, "v": v, "k": k}))


@pytest.mark.parametrize("distinct", [5, 5000])
@pytest.mark.parametrize("dtype", ["i1", "u8", "f8", "c8"])
def test_unique(run, dtype, distinct):
    data = rng.integers(-2, distinct, 9001).astype(dtype)
    if dtype[0] in "fc":
        data[[1, 4000, 9000]], data[0] = np.nan, -0.0
    for ours, theirs in zip(run(xp.unique_all, A(data, device=MESH)), xp.unique_all(A(data))):
        same(ours, theirs)


def loss(w, X):
    scores = X @ w
    scores[:3] = 0
    kept = xp.cumulative_sum(xp.sqrt(scores[scores > 0]))
    return xp.mean(kept) + xp.max(scores) + xp.sum(X.T @ scores) + scores[7]


@pytest.mark.parametrize(
    "transform", [xp.grad, lambda f: jax.jit(jax.grad(lambda *a: f(*a).to_jax()))]
)
def test_gradients_match_one_devices(transform):
    data = rng.normal(size=3), rng.normal(size=(1501, 3))
    found = transform(loss)(*(A(x, device=MESH) for x in data))
    assert found.device is MESH
    close(found, np.asarray(xp.grad(loss)(*map(A, data))), rtol=1e-10)


def test_a_mesh_is_an_argument_and_a_default(run):
    def make(mesh):
        return xp.arange(2001, device=mesh) * (mesh == MESH)

    same(run(make, MESH), np.arange(2001))
    expected = xp.random.default_rng(0).normal(size=2001)
    with xp.default_device(MESH):
        drawn = xp.random.default_rng(0).normal(size=2001)
    assert drawn.device is MESH
    close(drawn, np.asarray(expected))


def test_batching_and_loops(run):
    data = rng.random((1501, 3))
    x = A(data, device=MESH)
    close(run(xp.vmap(lambda row: xp.sum(row[row > 0.5])), x), (data * (data > 0.5)).sum(1))
    halved = run(lambda x: xp.while_loop(lambda v: xp.max(v) > 0.2, lambda v: v / 2, x), x)
    same(halved, data / 8)


def test_scikit_learn():
    script = """
        import jax, numpy as np, sklearn, arrayns as xp
        from sklearn.decomposition import PCA
        from sklearn.linear_model import Ridge
        from sklearn.preprocessing import StandardScaler
        sklearn.set_config(array_api_dispatch=True)
        mesh = xp.DeviceMesh(jax.devices("cpu"))
        X = np.random.default_rng(0).normal(size=(5003, 6)) * np.arange(1, 7)
        for use in (
            lambda X: StandardScaler().fit_transform(X),
            lambda X: Ridge(solver="svd").fit(X, X[:, 0] ** 2).predict(X),
            lambda X: PCA(3, svd_solver="covariance_eigh").fit_transform(X),
            lambda X: PCA(3, svd_solver="full").fit_transform(X),
        ):
            found = use(xp.asarray(X, device=mesh))
            assert found.device == mesh
            np.testing.assert_allclose(found, use(X), atol=1e-9)
    """
    run_python(script, SCIPY_ARRAY_API="1", JAX_NUM_CPU_DEVICES="4")
