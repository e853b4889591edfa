"""Run the Array API tests that SciPy, scikit-learn or array-api-extra ships, on any namespace.

Arguments that are not listed here go to pytest, for example `-k ridge` or `-n 2`.
"""

import argparse
import importlib.util
import sys
from pathlib import Path

from .runner import print_table, run_pytest

_PACKAGES = {"scipy": "scipy", "sklearn": "sklearn", "array-api-extra": "array_api_extra"}


def _module_of(test: str) -> str:
    parts = Path(test.split("::")[0]).with_suffix("").parts
    return parts[-1] if parts[0] == "tests" else parts[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.consumers", description=__doc__)
    parser.add_argument("suite", choices=_PACKAGES)
    parser.add_argument("--namespace", default="arrayns", help="the module to test")
    parser.add_argument("--only", nargs="+", default=[""], help="folders or files of the package")
    parser.add_argument(
        "--log", type=Path, help="keep outcomes and causes here, and resume from it"
    )
    options, rest = parser.parse_known_args()

    spec = importlib.util.find_spec(_PACKAGES[options.suite])
    if spec is None or spec.origin is None:
        parser.error(f"{options.suite} is not installed")
    root = Path(spec.origin).parent
    environment = {"SCIPY_ARRAY_API": "1", "CONFORMANCE_NAMESPACE": options.namespace}
    environment["CONFORMANCE_SUITE"] = options.suite
    arguments = [*(str(root / part) for part in options.only), "--rootdir", str(root)]
    arguments += ["-p", "conformance.consumers_plugin", "--disable-warnings", "--tb=line", *rest]
    if options.suite == "array-api-extra":  # its own settings, which its wheel leaves out
        arguments += ["-W", "error::DeprecationWarning"]
        arguments += ["--ignore", str(root / "tests" / "vendoring")]  # they test only its packaging
    status, outcomes = run_pytest(arguments, environment, options.log)
    print_table(outcomes, _module_of)
    return status


if __name__ == "__main__":
    sys.exit(main())
