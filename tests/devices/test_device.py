import asyncio
import copy
import pickle
import threading

import jax
import numpy as np
import pytest

import arrayns as xp
from arrayns import Device
from helpers import A, run_python, same

INFO = xp.__array_namespace_info__()
CREATORS = {
    "arange": lambda **k: xp.arange(3, **k),
    "asarray": lambda **k: A([1, 2], **k),
    "empty": lambda **k: xp.empty(2, **k),
    "empty_like": lambda **k: xp.empty_like(A([1]), **k),
    "eye": lambda **k: xp.eye(2, **k),
    "from_dlpack": lambda **k: xp.from_dlpack(np.ones(2), **k),
    "full": lambda **k: xp.full(2, 7, **k),
    "full_like": lambda **k: xp.full_like(A([1]), 7, **k),
    "linspace": lambda **k: xp.linspace(0, 1, 3, **k),
    "ones": lambda **k: xp.ones(2, **k),
    "ones_like": lambda **k: xp.ones_like(A([1]), **k),
    "zeros": lambda **k: xp.zeros(2, **k),
    "zeros_like": lambda **k: xp.zeros_like(A([1]), **k),
    "astype": lambda **k: xp.astype(A([1]), xp.float32, **k),
    "fftfreq": lambda **k: xp.fft.fftfreq(4, **k),
    "rfftfreq": lambda **k: xp.fft.rfftfreq(4, **k),
}


def test_spellings_of_one_device_are_equal():
    assert Device("cpu") == Device("cpu:0") == Device(jax.devices("cpu")[0])
    assert Device("cuda:1") == Device("gpu:1") != Device("gpu:0")
    assert (Device("cuda:1").platform, Device("cuda:1").index) == ("gpu", 1)
    assert Device("cpu:2").jax_device is jax.devices("cpu")[2]


def test_devices_are_ordered_hashable_picklable_and_immutable():
    devices = [Device(name) for name in ("cpu:0", "cpu:2", "cpu:10", "gpu:0", "tpu:0")]
    assert sorted(devices[2:] + devices[:2]) == devices and len({*devices, *devices}) == 5
    assert pickle.loads(pickle.dumps(devices)) == copy.deepcopy(devices) == devices
    with pytest.raises(AttributeError):
        devices[0].index = 1


@pytest.mark.parametrize("bad", ["", "cpu:", "cpu:-1", "npu:0", "cpu:0 ", 0, None])
def test_a_bad_name_is_refused(bad):
    with pytest.raises((ValueError, TypeError)):
        Device(bad)


def test_an_absent_device_lists_those_present():
    with pytest.raises(ValueError, match=r"tpu:99 is not present.*cpu:0, cpu:1"):
        xp.zeros(2, device="tpu:99")


@pytest.mark.parametrize("name", CREATORS)
def test_creation_honours_every_form_of_device(name):
    for target in ("cpu:1", Device("cpu:2"), jax.devices("cpu")[3]):
        x = CREATORS[name](device=target)
        assert x.device == (x + 1).device == Device(target)
        assert x.to_jax().devices() == {Device(target).jax_device}


def test_operands_on_two_devices_are_refused_by_name():
    a, b = xp.ones(2, device="cpu:0"), xp.ones(2, device="cpu:1")
    for mix in (
        xp.add,
        xp.matmul,
        lambda a, b: xp.concat([a, b]),
        lambda a, b: a[b > 0],
        lambda a, b: a.at[:].set(b),
    ):
        with pytest.raises(ValueError, match=r"cpu:[01].*cpu:[01]"):
            mix(a, b)


def test_to_device_copies_and_is_replayed(run):
    x = xp.arange(4.0, device="cpu:0")
    assert x.to_device("cpu:0") is x
    moved = run(lambda x: (x * 2).to_device("cpu:1") + 1, x)
    x[0] = 9
    assert moved.device == Device("cpu:1")
    same(moved, [1.0, 3, 5, 7])


def test_arrays_on_several_devices_are_awaited_together():
    arrays = xp.block_until_ready([xp.ones(2, device=f"cpu:{i}") * i for i in range(3)])
    assert [x.to_jax().device.id for x in arrays] == [0, 1, 2]


def test_default_device_is_scoped():
    before = INFO.default_device()
    with xp.default_device("cpu:1"):
        x = xp.ones(2)
        assert INFO.default_device() == Device("cpu:1")
    assert (x + 1).device == Device("cpu:1") and xp.ones(1).device == before


def test_default_device_stays_with_its_thread_and_task():
    found, barrier = {}, threading.Barrier(2)

    def in_thread(i):
        with xp.default_device(f"cpu:{i}"):
            barrier.wait()
            found[i] = xp.ones(1).device.index
            barrier.wait()

    async def in_task(i):
        with xp.default_device(f"cpu:{i}"):
            await asyncio.sleep(0)
            return xp.ones(1).device.index

    async def both():
        return await asyncio.gather(in_task(1), in_task(2))

    threads = [threading.Thread(target=in_thread, args=(i,)) for i in (1, 2)]
    [t.start() for t in threads], [t.join() for t in threads]
    assert found == {1: 1, 2: 2} and asyncio.run(both()) == [1, 2]


def test_info_is_true_to_each_device():
    assert {Device(f"cpu:{i}") for i in range(4)} <= set(INFO.devices())
    assert len(INFO.dtypes(device="cpu")) == 13 and "float64" not in INFO.dtypes(device="tpu")
    assert INFO.default_dtypes(device="tpu")["real floating"] == xp.float32


def test_import_starts_no_backend_and_use_changes_no_setting():
    script = """
        import jax, arrayns as xp
        jax.config.update("jax_num_cpu_devices", 3)  # refused once a backend runs
        before = dict(jax.config.values)
        assert float(xp.sum(xp.ones(3) / 3)) == 1 and dict(jax.config.values) == before
        print(jax.numpy.ones(1).dtype)
    """
    assert run_python(script) == "float32"
