from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_is_stored_with_its_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    stored = outputs(notebook)
    assert stored and not [output for output in stored if output.get("name") == "stderr" or "ename" in output]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": path.parent}}).execute()
    assert sum("data" in output for output in outputs(notebook)) == sum("data" in output for output in stored)
