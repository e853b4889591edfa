"""Run array-api-tests from a checkout, and print the results by chapter.

Arguments that are not listed here go to pytest, for example `-k unique` or `-n 2`.
"""

import argparse
import os
import sys
from pathlib import Path

from .runner import print_table, run_pytest

DEFAULT_SUITE = os.environ.get("ARRAY_API_TESTS_DIR", "~/.cache/array-api-tests")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.array_api", description=__doc__)
    parser.add_argument(
        "--suite", default=DEFAULT_SUITE, help="the checkout (default: %(default)s)"
    )
    parser.add_argument("--namespace", default="arrayns", help="the module to test")
    parser.add_argument("--device", help="the default device while testing, such as cpu:1 or gpu")
    parser.add_argument("--mesh", type=int, help="test on a mesh of this many CPU devices")
    parser.add_argument("--min-split", default="1024", help="that mesh's min_split")
    parser.add_argument("--max-examples", default="100", help="Hypothesis examples for each test")
    parser.add_argument("--seed", help="a Hypothesis seed; without one, each run draws its own")
    parser.add_argument("--jit", action="store_true", help="send each function through xp.jit")
    parser.add_argument("--uncorrected", action="store_true", help="keep a bug in test_can_cast")
    options, rest = parser.parse_known_args()

    suite = Path(options.suite).expanduser().absolute()
    if not (suite / "array-api" / "src").is_dir():
        parser.error(f"{suite} is not a checkout of array-api-tests with its array-api submodule")
    environment = {
        "ARRAY_API_TESTS_MODULE": "conformance.jitted" if options.jit else options.namespace,
        "CONFORMANCE_UNCORRECTED": "1" * options.uncorrected,
        "ARRAY_API_TESTS_VERSION": "2025.12",
        "CONFORMANCE_DEVICE": options.device or "",
    }
    if options.mesh:
        environment["JAX_NUM_CPU_DEVICES"] = str(options.mesh)
        environment["CONFORMANCE_MIN_SPLIT"] = options.min_split
    arguments = [str(suite / "array_api_tests"), "--rootdir", str(suite), "--disable-deadline"]
    arguments += ["--max-examples", options.max_examples, "-p", "conformance.array_api_plugin"]
    arguments += ["--hypothesis-seed", options.seed] if options.seed else []
    status, outcomes = run_pytest([*arguments, *rest], environment)
    print_table(outcomes, lambda test: Path(test.split("::")[0]).stem.removeprefix("test_"))
    if not options.uncorrected:
        print("test_can_cast ran with its table lookup corrected; see docs/conformance.md.")
    return status


if __name__ == "__main__":
    sys.exit(main())
