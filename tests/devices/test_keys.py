import itertools

import jax
import jax.numpy as jnp
import pytest

import arrayns as xp
from arrayns.dispatch import Backend, DispatchKey, DispatchKeySet, keys_of, register
from helpers import A, same

# A model in plain sets: each key's functionality and backends, spelled out from its name.
FUNCTIONALITIES = ["Dense", "Traced", "Sharded", "Bounded"]


def model(*keys):
    names = [key.name for key in keys]
    backends = {b for b in Backend for name in names if name.endswith(b.name) or "Any" in name}
    return {f for f in FUNCTIONALITIES if any(f in name for name in names)}, backends


def runtime_keys(functionalities, backends):
    names = [
        f + suffix
        for f in FUNCTIONALITIES
        if f in functionalities
        for suffix in ([""] if f == "Traced" else [b.name for b in Backend if b in backends])
    ]
    return [DispatchKey[name] for name in names]


def test_the_empty_and_the_full_set():
    empty, full = DispatchKeySet(), DispatchKeySet.FULL
    assert empty.empty and empty.raw == 0 and list(empty) == []
    assert empty.highest_priority() is None and empty.highest_priority_backend() is None
    assert list(full) == [key for key in DispatchKey if key.is_runtime]
    assert all(map(full.has, [*DispatchKey, *Backend]))
    assert len(DispatchKey.__members__) == len({key.value for key in DispatchKey})


@pytest.mark.parametrize("key", [*DispatchKey, *Backend])
def test_each_single_key(key):
    keys = DispatchKeySet(key)
    assert keys.has(key) and not keys.empty and list(keys) == runtime_keys(*model(key))
    assert keys == DispatchKeySet([key]) == DispatchKeySet().add(key)
    assert hash(keys) == hash(DispatchKeySet(keys))
    assert not keys.remove(key).has(key)


def test_all_pairs():
    for a, b in itertools.product([*DispatchKey, *Backend], repeat=2):
        (fa, ba), (fb, bb) = model(a), model(b)
        left, right = DispatchKeySet(a), DispatchKeySet(b)
        both, expected = left | right, runtime_keys(fa | fb, ba | bb)
        assert both == DispatchKeySet([a, b]) == left.add(b) and list(both) == expected
        assert both.highest_priority() == (expected[-1] if expected else None)
        assert both.highest_priority_backend() == max(ba | bb, key=lambda x: x.value, default=None)
        assert list(left & right) == runtime_keys(fa & fb, ba & bb)
        assert list(both - right) == runtime_keys(fa - fb, ba | bb)
        assert left.has(b) == (fb <= fa and bb <= ba)
        if isinstance(b, DispatchKey):
            assert {x for x in Backend if both.remove(b).has_backend(x)} == ba | bb


def test_sets_are_immutable_and_typed():
    with pytest.raises(AttributeError):
        DispatchKeySet().raw = 1
    with pytest.raises(TypeError):
        DispatchKeySet(["DenseCPU"])


def test_arrays_carry_their_keys():
    x = xp.ones(3, device="cpu")
    assert list(keys_of(x)) == [DispatchKey.DenseCPU]
    assert keys_of(x[x > 0]).highest_priority() == DispatchKey.BoundedCPU
    seen = []
    jax.jit(lambda x: seen.append(keys_of(x).highest_priority()))(x)
    assert seen == [DispatchKey.Traced]


def test_the_highest_key_with_a_kernel_is_used():
    x = A([1.0, 2.0], device="cpu")

    def constant(value):
        return lambda *operands: jnp.full_like(operands[-1], value)

    def results():
        return [xp.exp(x)[0], xp.exp(x[x > 0])[0], jax.jit(lambda x: xp.exp(x))(x)[0]]

    with (
        register("exp", DispatchKey.AnyDense, constant(1)),
        register("exp", DispatchKey.DenseGPU, constant(9)),
    ):
        assert results() == [1, 1, 1]
        with register("exp", DispatchKey.DenseCPU, constant(2)):
            assert results() == [2, 2, 2]
            with (
                register("exp", DispatchKey.Traced, constant(3)),
                register("exp", DispatchKey.BoundedCPU, constant(4)),
            ):
                assert results() == [2, 4, 3]
    same(xp.exp(x * 0), [1.0, 1.0])


def test_a_kernel_of_the_wrong_type_is_refused():
    with (
        register("exp", DispatchKey.AnyDense, lambda x: x[:1]),
        pytest.raises(TypeError, match="kernel of exp"),
    ):
        xp.block_until_ready(xp.exp(xp.ones(3)))
    with pytest.raises(ValueError, match="runtime key"):
        register("exp", DispatchKey.Dense, jnp.exp)
