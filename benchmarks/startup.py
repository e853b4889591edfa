"""First calls, each in a process that has imported the libraries and computed nothing."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import jax
import numpy as np

from .harness import Case, milliseconds
from .libraries import available
from .workloads import select

_IMPORT = (
    "import jax, time; t = time.perf_counter(); import arrayns; print(time.perf_counter() - t)"
)


def _first_call(selection: tuple, number: int, name: str, cache: str) -> float | None:
    os.environ["ARRAYNS_CACHE_DIR"] = cache
    case, library = select(*selection)[number], available(torch=False)[name]
    with jax.enable_x64(name == "jax.numpy"):
        library.force(library.xp.ones(3) + 1)  # starts XLA, which both pay for alike
        arrays = library.force([library.load(x) for x in case.data(np.random.default_rng(0))])
        start = time.perf_counter()
        try:
            library.force(case.function(library.xp, *arrays))
        except (TypeError, ValueError):
            if name != "jax.numpy":
                raise
            return None
        return time.perf_counter() - start


def report(cases: Sequence[Case], selection: tuple) -> None:
    """Print first calls in ms with an empty cache on disk, with a filled one, and in jax.numpy."""
    context = get_context("forkserver")
    heavy = [name for name in sys.modules if name.split(".")[0] in ("scipy", "sklearn")]
    context.set_forkserver_preload([__name__, *(name for name in heavy if name.count(".") < 2)])
    width = max(len(case.name) for case in cases)
    print(" " * width + "     empty    filled jax.numpy")
    shares = []
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for number, case in enumerate(cases):
            with tempfile.TemporaryDirectory() as cache:
                *ours, theirs = (
                    pool.submit(_first_call, selection, number, name, cache).result()
                    for name in ("arrayns", "arrayns", "jax.numpy")
                )
            print(f"{case.name:{width}}" + "".join(map(milliseconds, (*ours, theirs))), flush=True)
            shares += [[mine / theirs for mine in ours if mine]] if theirs else []
    empty, filled = map(statistics.geometric_mean, zip(*shares))
    print(f"Of jax.numpy's time, over {len(shares)} cases: {empty:.2f} empty, {filled:.2f} filled")
    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(5)]
    print(f"import arrayns, after import jax: {statistics.median(imports) * 1e3:.0f} ms")
