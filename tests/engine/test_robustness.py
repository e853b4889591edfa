"""Threads, interrupts, failures, depth and processes."""

import gc
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import arrayns as xp
from arrayns._engine import executable
from helpers import A, computed, run_python, same


@pytest.fixture
def busy_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("width", [4, 5000])
def test_eight_threads_lose_no_write(busy_switching, width):
    target, shared = computed(np.zeros((8, width))), xp.arange(float(width)) * 2

    @xp.jit
    def bump(row):
        row += 1
        return xp.sum(shared)

    def work(i):
        for turn in range(30):
            target[i] += 1
            target[i, turn % 2] += 0
            assert float(bump(target[i])) == float(xp.sum(shared + 0)) == width * (width - 1)
            assert float(target[i, -1]) == 2 * turn + 2
        return (A(0.1) + i).dtype

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(8), timeout=200)) == {xp.float64}
    same(target, np.full((8, width), 60.0))


def interrupt_at(count, work):
    """Run `work`, and raise KeyboardInterrupt at its `count`th call or return."""
    events = itertools.count()

    def profile(frame, event, argument):
        # These are the places where Python checks for a signal.
        if event in ("call", "c_return") and "arrayns" in frame.f_code.co_filename:
            if next(events) == count:
                raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def plain_write(x):
    x[:3] = x[5] + 1
    xp.block_until_ready(x)


@pytest.mark.parametrize("write", [plain_write, xp.jit(plain_write)], ids=["plain", "jit"])
@pytest.mark.parametrize("size", [10, 200_000])
def test_an_interrupt_at_any_point_leaves_the_old_value_or_the_new(write, size):
    write(computed(np.zeros(size)))
    for count in itertools.count():
        x = computed(np.zeros(size))
        bystander = x[4] + 7
        interrupted = interrupt_at(count, lambda x=x: write(x))
        assert np.asarray(x)[:4].tolist() in ([0, 0, 0, 0], [1, 1, 1, 0]) and float(bystander) == 7
        write(x)
        assert float(xp.sum(x)) == 3
        if not interrupted:
            break
    assert count > 30


def test_real_signals_lose_no_array():
    script = """
        import random, signal, numpy as np, arrayns as xp
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x, interrupts = xp.block_until_ready(xp.zeros(500_000) + 0), 0
        def step():
            x[:200_000] += 1
            xp.block_until_ready(x)
        step(), step()
        random.seed(0)
        while interrupts < 300:
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    step()
            except KeyboardInterrupt:
                interrupts += 1
            found = np.array(x)
            assert (found[:200_000] == found[0]).all() and not found[200_000:].any()
        print("intact")
    """
    assert run_python(script) == "intact"


def test_a_failed_compile_changes_nothing(monkeypatch):
    x = computed(np.zeros(100_001))
    x[3] = 1
    with monkeypatch.context() as patch:
        patch.setattr(executable, "compile_function", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            xp.block_until_ready(x)
    assert float(xp.sum(x)) == 1


def test_a_failed_allocation_is_a_memory_error_and_loses_no_other_array():
    x = computed(np.ones(1_000_000))
    x[0] = 2
    huge = x[:, None] * x
    for doomed in (huge, [x, huge], xp.sum(xp.cumulative_sum(huge, axis=0))):
        with pytest.raises(MemoryError):
            xp.block_until_ready(doomed)
    del huge
    x[1] = 2
    assert float(xp.sum(x)) == 1_000_002 and xp.is_pending(doomed)


def test_limits_are_refused_at_once():
    with pytest.raises(MemoryError, match="zeros"):
        xp.zeros((10**9, 10**9))
    with pytest.raises(ValueError, match="at most 64 dimensions"):
        xp.zeros((1,) * 65)
    with pytest.raises(ValueError, match="at most 64 dimensions"):
        xp.zeros(1)[(None,) * 64]


def test_long_chains_and_nested_views_overflow_no_stack():
    view = base = xp.zeros(10_001)
    for _ in range(10_000):
        view = view[1:]
    view[...] = 1
    x = base[-2:]
    for _ in range(100_000):
        x = x + 1
    same(x, [100_000.0, 100_001.0])


def test_a_forked_child_fails_at_once_and_other_start_methods_work(tmp_path):
    (tmp_path / "job.py").write_text("def total(x): return x.sum() * 2")
    script = """
        import multiprocessing, warnings, joblib, arrayns as xp
        from job import total
        warnings.simplefilter("ignore")
        x = xp.block_until_ready(xp.arange(4.0))
        for method in ("spawn", "forkserver"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert float(pool.apply(total, (x,))) == 12
        assert joblib.Parallel(2)([joblib.delayed(total)(xp.ones(300_000))])[0] == 600_000
        def child(pipe):
            try:
                float(total(x))
            except RuntimeError as error:
                pipe.send(str(error))
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=child, args=(theirs,)).start()
        assert ours.poll(20)
        print(ours.recv())
    """
    assert "'spawn' start method" in run_python(script, PYTHONPATH=str(tmp_path))


def test_the_interpreter_exits_cleanly_with_work_pending_and_running():
    script = """
        import arrayns as xp
        x = xp.ones((1500, 1500))
        running, waiting = (x @ x).to_jax(), xp.exp(x)
    """
    assert run_python(script) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("length", [700, 300_000], ids=["fresh", "recycled"])
def test_programs_with_many_kernels_do_not_pile_up_memory_maps(monkeypatch, length):
    def maps_after(functions):
        for function in functions:
            xp.block_until_ready([function(xp.full(length + i, 1.0)) for i in range(12)])
        gc.collect()
        return Path("/proc/self/maps").read_text().count("\n")

    monkeypatch.setattr(executable, "MAX_KERNELS", 50)
    before = maps_after([xp.sin, xp.cos, xp.exp, xp.tanh])
    assert before + 100 > maps_after([xp.abs, xp.ceil, xp.floor, xp.sqrt, xp.square, xp.negative])
