"""Time a workload on arrayns and its peers, interleaved in one run.

Columns are warm times in ms; the fastest of NumPy, PyTorch and plain jax.numpy over ours; and our
compiles in the first call and waits in a later one.
"""

import argparse
from pathlib import Path

from . import chart, harness, startup
from .libraries import available
from .workloads import WORKLOADS, select


def main() -> None:
    libraries = available()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("workload", nargs="?", default="programs", choices=WORKLOADS)
    parser.add_argument("-k", default="", help="time only the cases that match this pattern")
    parser.add_argument("--sizes", nargs="+", type=int, help="elements, or a consumer's rows")
    parser.add_argument("--first", action="store_true", help="time first calls instead")
    parser.add_argument("--chart", type=Path, help="also draw the ratios; needs matplotlib")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--without", nargs="+", default=[], choices=libraries)
    options = parser.parse_args()
    selection = (options.workload, options.sizes, options.k)
    cases = select(*selection)
    if not cases:
        parser.error(f"no case matches {options.k!r}")
    chosen = [library for name, library in libraries.items() if name not in options.without]
    if options.first:
        startup.report(cases, selection)
    else:
        times = harness.report(cases, chosen, options.rounds)
        if options.chart:
            chart.draw(times, options.chart)


if __name__ == "__main__":
    main()
