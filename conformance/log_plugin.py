"""A pytest plugin that logs each outcome as it comes, and leaves out the tests already logged."""

import json
import os
from pathlib import Path

import pytest

from .runner import read_outcomes

_LOG = Path(os.environ["CONFORMANCE_LOG"])


def pytest_configure(config: pytest.Config) -> None:
    # Read once, before any worker starts, so that all workers collect the same tests.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        Path("done.json").write_text(json.dumps(list(read_outcomes(_LOG))))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    done = set(json.loads(Path("done.json").read_text()))
    items[:] = [item for item in items if item.nodeid not in done]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if "PYTEST_XDIST_WORKER" not in os.environ and (report.when == "call" or not report.passed):
        crash = getattr(report.longrepr, "reprcrash", None)
        entry = {"test": report.nodeid, "outcome": report.outcome}
        entry["cause"] = crash.message[:400] if crash and report.failed else ""
        with _LOG.open("a") as file:
            print(json.dumps(entry), file=file)
