"""The README, the docs and the examples run, and the source keeps to its layers."""

import ast
import re
from pathlib import Path

import pytest

import arrayns as xp
from helpers import run_python

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = ["_engine", "_kernels", "_array", "_standard", "_extras", "_transforms"]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda p: p.name)
def test_the_code_of_each_page_runs(page):
    run_python(code_of(page))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_each_example_runs(path):
    assert run_python(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")


def test_the_self_check():
    assert "The results agree" in run_python(
        "import runpy; runpy.run_module('arrayns', {}, '__main__')"
    )


@pytest.mark.parametrize(
    "case", ["ordering -k sort.int32.few", "sweep -k ^add", "consumers -k ^sem"]
)
def test_the_benchmarks_run(case):
    script = f"""
        import runpy, sys
        sys.argv[1:] = "{case} --sizes 3000 --rounds 1".split()
        runpy.run_module("benchmarks", run_name="__main__")
    """
    assert "x the fastest peer" in run_python(script, PYTHONPATH=str(ROOT))


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_reference_names_everything_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/reference.md").read_text()))
    for module in (xp, xp.linalg, xp.fft, xp.special, xp.random, xp.dispatch):
        assert not set(module.__all__) - words


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    for path in (ROOT / "arrayns" / layer).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                assert node.module.split(".")[0] in LAYERS[: LAYERS.index(layer)], path
