"""The examples in docstrings and in the manual run, and print what they say."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import pgmpy_superstructure

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# The harness's example stands for the reader's own model and function.
WITH_EXAMPLES = [page for page in PAGES if "```python" in page.read_text("utf-8") and page.name != "harness.md"]
MODULES = [it.name for it in pkgutil.walk_packages(pgmpy_superstructure.__path__, "pgmpy_superstructure.")]
DOCSTRINGS = [
    test for name in MODULES for test in doctest.DocTestFinder().find(importlib.import_module(name)) if test.examples
]


@pytest.mark.parametrize("test", DOCSTRINGS, ids=lambda test: test.name.partition(".")[2])
def test_docstring(test):
    assert not doctest.DocTestRunner().run(test).failed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_page(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    exec(code, {})
    promised = re.findall(r"^print\(.*\)  # (?!the )(.*)", code, re.MULTILINE)
    assert promised and capsys.readouterr().out.splitlines()[: len(promised)] == promised


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
