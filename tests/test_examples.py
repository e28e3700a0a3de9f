"""The examples in docstrings and in the manual run and print what they say, and the manual omits nothing public."""

import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer

import pgmpy_superstructure

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# The harness's example stands for the reader's own model and function.
WITH_EXAMPLES = [page for page in PAGES if "```python" in page.read_text("utf-8") and page.name != "harness.md"]
MODULES = [it.name for it in pkgutil.walk_packages(pgmpy_superstructure.__path__, "pgmpy_superstructure.")]
DOCSTRINGS = [
    test for name in MODULES for test in doctest.DocTestFinder().find(importlib.import_module(name)) if test.examples
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("test", DOCSTRINGS, ids=lambda test: test.name.partition(".")[2])
def test_docstring(test):
    assert not doctest.DocTestRunner().run(test).failed


def with_its_notices(page):
    shown = {"docs/analysis.md": ["set_aside"], "docs/notices.md": ["set_aside"], "docs/columns.md": ["missing_codes"]}
    shown["docs/hidden-causes.md"] = ["no_path"]
    return pytest.param(page, marks=pytest.mark.notices(*shown.get(name_of(page), ())), id=name_of(page))


@pytest.mark.parametrize("page", [with_its_notices(page) for page in WITH_EXAMPLES])
def test_page(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    exec(code, {})
    promised = re.findall(r"^print\(.*\)  # (?!the )(.*)", code, re.MULTILINE)
    assert promised and capsys.readouterr().out.splitlines()[: len(promised)] == promised


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor and "." not in anchor:  # the build checks those that lead to a docstring
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_pages_that_the_source_names_exist():
    sources = [
        path for folder in ("pgmpy_superstructure", "compare", "benchmarks") for path in (ROOT / folder).rglob("*.py")
    ]
    text = "".join(path.read_text("utf-8") for path in [*sources, *ROOT.glob("notebooks/*.ipynb")])
    assert [name for name in re.findall(r"docs/[\w/-]+\.md", text) if not (ROOT / name).exists()] == []


def public_objects():
    """Each under its shortest public path."""
    found = {}
    for name in ["pgmpy_superstructure", "superstructure_compare", *(it for it in MODULES if "._" not in it)]:
        module = importlib.import_module(name)
        for member in getattr(module, "__all__", ()):
            found.setdefault(getattr(module, member), f"{name}.{member}")
    return {path: it for it, path in found.items()}


def own_methods(cls):
    """With properties, but without what comes from pgmpy or scikit-learn."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("pgmpy_superstructure.")]
    members = {name: it for base in bases for name, it in vars(base).items() if not name.startswith("_")}
    return [name for name, it in members.items() if inspect.isfunction(it) or isinstance(it, classmethod | property)]


@pytest.mark.slow
def test_the_reference_shows_every_public_name_with_its_options(tmp_path):
    pytest.importorskip("mkdocstrings")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path], cwd=ROOT, check=True)
    html = "".join(path.read_text("utf-8") for path in tmp_path.glob("reference/*.html"))
    parts = re.split(r'<h\d id="([\w.]+)" class="doc doc-heading"', html)
    entries = {path: re.sub(r"<.*?>", " ", text) for path, text in zip(parts[1::2], parts[2::2], strict=True)}

    wanted = public_objects()
    for path, cls in list(wanted.items()):
        if inspect.isclass(cls):
            wanted |= {f"{path}.{name}": getattr(cls, name) for name in own_methods(cls)}
    assert wanted.pop("pgmpy_superstructure.COS.estimate") is wanted["pgmpy_superstructure.PERM.estimate"]
    assert [path for path in wanted if path not in entries] == []

    not_called_by_users = ("Analysis", "FittedNetwork", "InputError")
    for path, it in wanted.items():
        if callable(it) and not path.endswith(not_called_by_users):
            assert set(inspect.signature(it).parameters) - {"self"} <= set(re.findall(r"\w+", entries[path])), path


def test_the_help_of_estimate_names_every_score():
    learner = pgmpy_superstructure.PERM(pd.DataFrame({"ward": [1, 2]}))
    with pytest.raises(pgmpy_superstructure.InputError) as refusal:
        learner.estimate("?")
    scores = re.findall(r"'([\w-]+)'", str(refusal.value))
    assert len(scores) > 15 and [name for name in scores if f'"{name}"' not in learner.estimate.__doc__] == []


@pytest.mark.parametrize(
    ("package", "page"),
    [("pgmpy_superstructure", "command-line.md"), ("superstructure_compare", "reference/harness-options.md")],
)
def test_the_manual_shows_every_flag(package, page):
    commands = typer.main.get_command(importlib.import_module(f"{package}.cli").app).commands.values()
    options = [option for command in commands for option in command.params]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts) if flag.startswith("--")}
    assert flags == set(re.findall(r"--[a-z][a-z-]*", (ROOT / "docs" / page).read_text("utf-8")))
