import array
import base64
import ctypes
import pickle

import array_api_compat
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.layout import Format, Layout

import arrayns as xp
from helpers import DTYPES, A, aligned, computed, same

SIZES = pytest.mark.parametrize("size", [4, 300_000])


def test_array_api_compat_recognises_ours():
    x = xp.ones(2, device="cpu:1")
    assert array_api_compat.array_namespace(x, 1.0) is xp and array_api_compat.device(x) == x.device
    assert x.__array_namespace__(api_version="2021.12") is xp
    with pytest.raises(ValueError, match="api_version"):
        x.__array_namespace__(api_version="2026.12")


@SIZES
@pytest.mark.parametrize("load", [A, xp.from_dlpack, lambda data: xp.zeros(len(data)) + data])
def test_an_import_is_a_snapshot(load, size):
    data = aligned(np.zeros(size))
    x = load(data)
    data[0] = 99
    assert float(x[0]) == 0


@SIZES
@pytest.mark.parametrize("load", [A, xp.from_dlpack])
def test_borrowed_memory_is_live_read_only_and_read_at_once(load, size):
    data = aligned(np.zeros(size))
    x = load(data, copy=False, device="cpu")
    target = xp.ones(size, device="cpu")
    target[...] = x
    results = [
        x + 0,
        x.copy(),
        x[::2].copy(),
        x[0],
        xp.sort(x),
        x[x == 0],
        target,
        xp.jit(xp.sum)(x),
        x.to_jax(),
    ]
    data[...] = 5
    assert float(xp.sum(x)) == 5 * size and not any(np.asarray(r).any() for r in results)
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


def test_a_borrowed_mask_is_counted_at_once_and_each_time():
    data = aligned(np.arange(3000, dtype="i2") < 2)
    mask, x = A(data, copy=False, device="cpu"), xp.arange(3000, device="cpu")
    before = [xp.nonzero(mask)[0], x[mask], xp.sort(mask)[-3:], mask.to_device("cpu:1")[:3]]
    data[2] = True
    assert x[mask].tolist() == [0, 1, 2]
    assert [y.tolist() for y in before] == [[0, 1], [0, 1], [0, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize("data", [aligned(np.zeros(9))[1:], aligned(np.zeros(9))[::2]])
def test_memory_that_cannot_be_borrowed(data):
    with pytest.raises(ValueError, match="aligned"):
        A(data, copy=False, device="cpu")
    with pytest.raises(BufferError, match="aligned"):
        xp.from_dlpack(data, copy=False, device="cpu")


def test_ordinary_input_works_as_in_numpy(tmp_path):
    m = np.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "m.npy", m)
    inputs = [
        (1, 2.5),
        range(3),
        [],
        [[], []],
        m.astype(">f8"),
        np.asfortranarray(m),
        m[::-1, ::-2],
        np.broadcast_to(m, (2, 2, 3)),
    ]
    inputs += [
        np.load(tmp_path / "m.npy", "r"),
        array.array("h", [1, 2]),
        np.float32(2),
        [m[0], m[1]],
        jnp.ones(2),
        [True, 2],
    ]
    for data in inputs:
        same(A(data), np.asarray(data).astype(np.asarray(data).dtype.newbyteorder("=")))
    same(A([[A(1), 2.5], A([3, 4])]), [[1, 2.5], [3, 4]])
    same(xp.from_dlpack(np.arange(10)[::2]), [0, 2, 4, 6, 8])


@pytest.mark.parametrize(
    "data",
    [
        [[1], [1, 2]],
        [A([1]), A([1, 2])],
        "12",
        ["1"],
        [None],
        {1: 2},
        object(),
        np.array(["a"]),
        np.array([{}]),
        np.ma.masked_equal([1, 2], 1),
    ],
)
def test_ragged_lists_strings_and_objects_are_refused(data):
    with pytest.raises((TypeError, ValueError), match="^asarray: "):
        A(data)


@SIZES
def test_numpy_exports_never_change(size):
    x = computed(np.zeros(size), device="cpu")
    view, private = np.asarray(x), np.array(x)
    assert view.ctypes.data == xp.const_data_ptr(x) and not view.flags.writeable
    private[1] = 3
    x[0] = 1
    assert float(xp.sum(x)) == 1 and not view.any()


def test_ndarrays_as_operands():
    data = np.ones(2)
    for result in (
        data + A([1.0, 2]),
        np.float64(1) + A([1.0, 2]),
        [1, 1] + A([1.0, 2]),
        A([1.0, 2]) + jnp.ones(2),
    ):
        same(result, [2.0, 3])
    same(data < A([0, 2]), [False, True])
    alias = data
    data += A([1.0, 2])
    assert data is alias and alias.tolist() == [2, 3]
    assert np.sin(A([0.0])).tolist() == [0] and np.sum(A([1, 2])) == 3


@SIZES
def test_a_dlpack_consumer_shares_memory_with_that_array_alone(size):
    x = computed(np.zeros(size), device="cpu")
    twin, waiting = x.copy(), x + 0
    theirs = np.from_dlpack(x)
    assert theirs.ctypes.data == xp.const_data_ptr(x)
    theirs[0] = 1
    before, later_twin = x + 0, x.copy()
    theirs[1] = 1
    x[2] = 1
    theirs[3] = 1
    assert [float(xp.sum(y)) for y in (twin, waiting, before, later_twin, x)] == [0, 0, 1, 1, 3]
    assert theirs[2] == 0


def test_dlpack_of_views():
    x = xp.reshape(xp.arange(6, device="cpu"), (2, 3))
    for view in (x.T, x[:, ::-1], x[1], x[:0], xp.broadcast_to(x, (2, 2, 3)), x[x > 2]):
        np.testing.assert_array_equal(np.from_dlpack(view), np.asarray(view))
    assert not np.from_dlpack(xp.read_only(x)).flags.writeable
    assert jnp.from_dlpack(A([1.0], dtype=xp.bfloat16)).dtype == jnp.bfloat16
    with pytest.raises(BufferError):
        np.from_dlpack(x[:, ::-1], copy=False)


def test_a_capsule_says_whether_it_is_read_only_or_a_copy():
    def flags(x, **options):
        capsule = ctypes.py_object(x.__dlpack__(max_version=(1, 0), **options))
        opener = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = opener(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        return ctypes.c_uint64.from_address(address + 24).value

    x, (read_only, copied) = xp.arange(6, device="cpu"), (1, 2)
    assert (flags(x), flags(xp.read_only(x))) == (0, read_only)
    assert flags(x, copy=True) == flags(x[::-1]) == copied


def edit_and_sum(x):
    y = xp.linalg.matrix_power(x * 2, 1)
    y[0, 0] = 5
    return xp.sum(xp.reshape_contiguous(y[:, 1:], (-1,), alignment=1024)) + y[0, 0]


@pytest.mark.parametrize("column_major", [False, True])
def test_a_jax_array_may_have_any_layout_and_kind_of_memory(device, column_major):
    data = np.arange(9, dtype="f4").reshape(3, 3)
    place = jax.device_put(data, device.jax_device).sharding
    place = Format(Layout((1, 0)), place) if column_major else place.with_memory_kind("pinned_host")
    x = A(jax.device_put(data, place))
    assert float(edit_and_sum(x)) == 59
    same(x[1:, ::2], data[1:, ::2])


@pytest.mark.parametrize("side", [5, 601])
@pytest.mark.parametrize("setting", ["mesh", "no jit"])
def test_the_callers_jax_settings_do_not_reach_our_programs(setting, side):
    side += setting == "mesh"  # so that nothing is compiled already
    mesh = jax.make_mesh((2,), ("a",), devices=jax.devices("cpu")[:2])
    with jax.set_mesh(mesh) if setting == "mesh" else jax.disable_jit():
        x = xp.ones((side, side))
        assert float(edit_and_sum(x)) == float(xp.jit(edit_and_sum)(x)) == 2 * side * (side - 1) + 5
        assert float(xp.sum(x.to_device(xp.DeviceMesh(["cpu:0", "cpu:1"])) + 1)) == 2 * x.size


@SIZES
def test_jax_may_donate_what_it_was_given(size):
    consume = jax.jit(lambda x: x + 1, donate_argnums=0)
    theirs = jnp.zeros(size)
    wrapped = A(theirs)
    assert wrapped.to_jax() is theirs
    ours = computed(np.zeros(size, "f4"))
    survivors = [wrapped.copy(), wrapped[::2].copy(), wrapped[::-1].copy(), ours.copy(), ours + 0]
    handed = ours.to_jax()
    survivors.append(ours.copy())
    doomed = [wrapped, ours, ours + 0]
    consume(theirs), consume(handed)
    assert not any(np.asarray(x).any() for x in survivors)
    for x in doomed:
        with pytest.raises(RuntimeError, match="deleted or donated"):
            np.asarray(x)


def test_an_array_is_a_pytree_of_one_leaf():
    x = xp.arange(6.0, device="cpu:1")[::2]
    (leaf,), structure = jax.tree.flatten(x)
    assert leaf.tolist() == [0, 2, 4] and structure.unflatten([leaf]).device == x.device
    for odd in (None, "text", 3, jax.ShapeDtypeStruct((2,), "f4")):
        assert jax.tree.leaves(structure.unflatten([odd]), is_leaf=lambda y, odd=odd: y is odd) == [
            odd
        ]
    assert jax.eval_shape(lambda x: x[1:], x).shape == (2,)


@pytest.mark.parametrize("dtype", [*DTYPES, xp.bfloat16], ids=str)
def test_pickling(dtype):
    x = xp.reshape(xp.astype(xp.arange(6, device="cpu:1"), dtype), (2, 3))
    for original in (x, x.T, x[0, 1], x[:0], x[x != 0]):
        restored = pickle.loads(pickle.dumps(original))
        same(restored, np.asarray(original))
        assert restored.device == x.device
        restored[...] = 1


def test_namespaces_pickle():
    assert pickle.loads(pickle.dumps([xp, xp.linalg, xp.mean])) == [xp, xp.linalg, xp.mean]


def test_format_1_still_opens():
    x, device, namespace = pickle.loads(base64.b64decode(FORMAT_1))
    same(x, [[0.1, 2.0]])
    assert x.device == device == xp.Device("cpu:1") and namespace is xp


FORMAT_1 = """
gASVJAEAAAAAAACMB2FycmF5bnOUjA5fcmVzdG9yZV9hcnJheZSTlChLAYwHZmxvYXQ2NJRLAUsChpSMBWNwdToxlIwWbnVt
cHkuX2NvcmUubXVsdGlhcnJheZSMDF9yZWNvbnN0cnVjdJSTlIwFbnVtcHmUjAduZGFycmF5lJOUSwCFlEMBYpSHlFKUKEsB
SxCFlGgJjAVkdHlwZZSTlIwCdTGUiYiHlFKUKEsDjAF8lE5OTkr/////Sv////9LAHSUYolDEJqZmZmZmbk/AAAAAAAAAECU
dJRidJRSlIwPYXJyYXluc19kZXZpY2VzlIwGRGV2aWNllJOUjAVjcHU6MZSFlFKUjAlpbXBvcnRsaWKUjA1pbXBvcnRfbW9k
dWxllJOUaACFlFKUh5Qu
"""
