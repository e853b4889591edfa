"""The workloads by name."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from . import compiled, consumers, kernels, overhead, pipelines, programs, sweep
from .harness import Case

# How to make the cases from some sizes, and the default sizes.
WORKLOADS: dict[str, tuple[Callable[[Sequence[int]], Iterable[Case]], list[int]]] = {
    "programs": (lambda sizes: programs.CASES, []),
    "pipelines": (lambda sizes: pipelines.CASES, []),
    "compiled": (lambda sizes: compiled.CASES, []),
    "overhead": (lambda sizes: overhead.CASES, []),
    "unique": (kernels.unique_cases, [1_000_000]),
    "ordering": (kernels.ordering_cases, [1_000_000]),
    "sweep": (sweep.cases, [100, 10_000, 1_000_000, 20_000_000]),
    "consumers": (functools.partial(consumers.cases, consumers.TUNED), [200_000]),
    "consumers-untuned": (functools.partial(consumers.cases, consumers.UNTUNED), [200_000]),
}


def select(workload: str, sizes: Sequence[int] | None, pattern: str) -> list[Case]:
    make, usual = WORKLOADS[workload]
    return [case for case in make(sizes or usual) if re.search(pattern, case.name)]
