"""The rules of docs/architecture.md."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = "pgmpy_superstructure"
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
LAYERS = re.findall(r"^\| `(_\w+)` \|", PAGE.partition("## The harness")[0], re.MULTILINE)
LOADING = (f"{PACKAGE}._network.fitted", f"{PACKAGE}._io.stored.model")  # for its load and save


def imports(folder):
    """Pairs of modules, whether the import is at the top or inside a function."""
    for path in (ROOT / folder).rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                for name in (f"{source}.{alias.name}" for alias in node.names):
                    yield module, name if (ROOT / f"{name.replace('.', '/')}.py").exists() else source
            elif isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)


def layer(module):
    folder = [*module.split("."), ""][1]
    return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)


def test_imports_run_one_way():
    own = [(module, target) for module, target in imports(PACKAGE) if target.startswith(PACKAGE)]
    assert set(LAYERS) == {path.parent.name for path in (ROOT / PACKAGE).glob("*/__init__.py")}
    assert {(module, target) for module, target in own if layer(target) > layer(module)} == {LOADING}
    assert list(nx.simple_cycles(nx.DiGraph(own))) == []


def test_only_one_door_leads_to_private_modules():
    found = [*imports("tests"), *imports("compare")]
    assert {module for module, target in found if target.startswith(f"{PACKAGE}._")} == {"tests.internals"}
    of_harness = {module for module, target in imports("tests") if target.startswith("superstructure_compare._")}
    assert of_harness == {"tests.internals"}


@pytest.mark.slow
def test_loading_a_model_needs_no_compiler_or_solver():
    program = f"import sys, {PACKAGE}; {PACKAGE}.load_model('tests/stored/model-1'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert "pgmpy" in loaded and not {"numba", "highspy"} & set(loaded)


def test_only_inference_sets_a_kind():
    def sets_a_kind(node):
        is_replacing = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("replace")
        return is_replacing and any(keyword.arg == "kind" for keyword in node.keywords)

    sources = {path: ast.parse(path.read_text("utf-8")) for path in (ROOT / PACKAGE).rglob("*.py")}
    folders = {path.parent for path, tree in sources.items() if any(map(sets_a_kind, ast.walk(tree)))}
    assert folders == {ROOT / PACKAGE / "_table/inference"}


def test_the_modules_that_the_page_names_exist():
    homes = [ROOT, ROOT / PACKAGE, ROOT / "compare/superstructure_compare"]
    named = re.findall(r"`(\w+/[\w/.]+)`", PAGE)
    assert len(named) > 40 and [name for name in named if not any((home / name).exists() for home in homes)] == []
