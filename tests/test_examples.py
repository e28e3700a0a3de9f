"""The examples in docstrings and in the README run, and print what they say."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import pgmpy_superstructure

MODULES = [it.name for it in pkgutil.walk_packages(pgmpy_superstructure.__path__, "pgmpy_superstructure.")]
DOCSTRINGS = [
    test for name in MODULES for test in doctest.DocTestFinder().find(importlib.import_module(name)) if test.examples
]


@pytest.mark.parametrize("test", DOCSTRINGS, ids=lambda test: test.name.partition(".")[2])
def test_docstring(test):
    assert not doctest.DocTestRunner().run(test).failed


def test_readme(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL))
    exec(code, {})
    promised = re.findall(r"print\(.*\)  # ([\[(\d].*)", code)
    assert promised and set(promised) <= set(capsys.readouterr().out.splitlines())
