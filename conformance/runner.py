"""Running pytest in a child process, and tabulating what happened."""

import collections
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def read_outcomes(path: Path) -> dict[str, str]:
    """Return "passed", "failed" or "skipped" for each test in a log. An xfail is a skip."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {entry["test"]: entry["outcome"] for entry in map(json.loads, lines)}


def run_pytest(
    arguments: list[str], environment: dict[str, str], log: Path | None = None
) -> tuple[int, dict[str, str]]:
    """Return an exit status and each test's outcome. Tests already in `log` are not run again."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    # A fresh folder, so that Hypothesis replays no earlier run and the checkout stays clean.
    with tempfile.TemporaryDirectory() as folder:
        log = (log or Path(folder, "outcomes.jsonl")).absolute()
        settings = {"PYTHONPATH": os.pathsep.join(paths), "CONFORMANCE_LOG": str(log)}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        command += ["-p", "conformance.log_plugin", *arguments]
        done = subprocess.run(command, cwd=folder, env=os.environ | environment | settings)
        outcomes = read_outcomes(log)
    nothing_left = done.returncode == 5 and bool(outcomes)
    return int("failed" in outcomes.values() or (not nothing_left and done.returncode)), outcomes


def print_table(outcomes: dict[str, str], group_of: Callable[[str], str]) -> None:
    groups: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for test, outcome in sorted(outcomes.items()):
        groups[group_of(test)][outcome] += 1
    groups["total"] = collections.Counter(outcomes.values())
    width = max(map(len, groups))
    print(f"\n{'':{width}}  passed  failed  skipped")
    for name, counts in groups.items():
        print(f"{name:{width}}  {counts['passed']:6}  {counts['failed']:6}  {counts['skipped']:7}")
