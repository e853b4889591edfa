"""The long runs that are too slow for CI: `PYTHONPATH=. python tests/soak.py [JOB ...]`."""

import argparse
import itertools
import os
import re
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import jax
import numpy as np

import arrayns as xp
import programs
from benchmarks import pipelines
from benchmarks import programs as workloads

jax.config.update("jax_num_cpu_devices", 2)
BENCHMARKS = [*workloads.CASES, *pipelines.CASES]
BUDGET_MIB = 256 + 896  # what pending work may pin, and the pool of dead buffers


def footprint():
    """Return the resident memory in MiB and the number of memory maps, on Linux."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") >> 20, Path("/proc/self/maps").read_text().count("\n")


def assert_levels_off(step, count):
    """Call `step` `count` times; the second half of the run may not outgrow the first."""
    marks = []
    for i in range(count):
        step(i)
        if (i + 1) % (count // 20) == 0:
            marks.append(footprint())
    first, second = np.max(marks[:10], 0), np.max(marks[10:], 0)
    assert (second <= first * 1.1 + 30).all(), marks
    return f"MiB and maps: at most {first} in the first half, {second} in the second"


def check_program(seed):
    """Return whether one program passes, and print it if not."""
    try:
        (programs.check_plain if seed % 5 else programs.check_jitted)(seed)
    except Exception:
        traceback.print_exc()
        return False
    return True


def random_programs(count=20_000, first=1000):
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        passed = sum(pool.map(check_program, range(first, first + count), chunksize=100))
    assert passed == count, f"{count - passed} programs failed"
    return f"{count} programs gave NumPy's results"


def operations(count=500_000):
    state = [xp.zeros(100)]

    def step(i):
        state[0] = state[0] * 1.0 + 1

    report = assert_levels_off(step, count)
    assert state[0][0] == count
    return report


def shapes(count=20_000):
    def step(i):
        assert xp.sum(xp.ones(i + 1)) == i + 1

    return assert_levels_off(step, count)


def chunks(count=1000):
    total, data = xp.zeros(()), np.ones(2_000_000)
    report = assert_levels_off(lambda i: total.__iadd__(xp.sum(xp.asarray(data))), count)
    assert total == count * data.size
    return report


def peak_growth(library, number, scale):
    """Return by how many MiB two runs of one benchmark raise this process's peak memory."""
    case, namespace = BENCHMARKS[number], {"numpy": np, "arrayns": xp}[library]
    float(xp.sum(xp.ones(2)))  # both processes load XLA
    data = case.data(np.random.default_rng(0))
    if case.name.startswith("gravity"):  # its work grows with the square of its rows
        scale = round(scale**0.5)
    rows = len(data[0])
    arrays = [namespace.asarray(np.concatenate([x] * scale) if len(x) == rows else x) for x in data]
    del data
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = footprint()[0]
    for _ in range(2):
        xp.block_until_ready(case.function(namespace, *arrays))
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10
    ) - before


def peak_memory():
    excesses = []
    with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
        for number, scale in itertools.product(range(len(BENCHMARKS)), (1, 10)):
            theirs, ours = pool.map(peak_growth, ("numpy", "arrayns"), [number] * 2, [scale] * 2)
            print(
                f"  {BENCHMARKS[number].name} x{scale}: NumPy {theirs} MiB, arrayns {ours} MiB",
                flush=True,
            )
            excesses.append(ours - theirs)
    assert max(excesses) <= BUDGET_MIB
    return f"at most {max(excesses)} MiB above NumPy"


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (operations, chunks, shapes, peak_memory, random_programs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    for name in parser.parse_args().jobs:
        print(f"{name}: {jobs[name]()}", flush=True)
