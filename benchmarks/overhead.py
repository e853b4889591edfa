"""What Python costs: small operations, single elements and calls of compiled functions."""

from typing import Any

from .harness import Case
from .libraries import write


def chain(xp: Any, x: Any, y: Any) -> Any:
    for step in range(25):
        x = xp.tanh(x * (0.5 + step / 100) + y) - y
    return x


def one_operation(xp: Any, x: Any, y: Any) -> Any:
    return x * y + 1.0


def element_writes(xp: Any, x: Any) -> Any:
    for i in range(1000):
        x = write(x, i, float(i))
    return x


def element_reads(xp: Any, x: Any) -> Any:
    return sum(float(x[i]) for i in range(1000))


CASES = [
    Case("100 chained ops on 100", chain, lambda r: list(r.random((2, 100)))),
    Case("2 ops on 100", one_operation, lambda r: list(r.random((2, 100)))),
    Case("1000 writes to 1000", element_writes, lambda r: [r.random(1000)]),
    Case("1000 writes to 10M", element_writes, lambda r: [r.random(10_000_000)]),
    Case("1000 reads from 1000", element_reads, lambda r: [r.random(1000)]),
]
