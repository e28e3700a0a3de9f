"""The suite's own rule: a test fails on a notice that it does not allow."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SAMPLES = """
import pytest
from typer.testing import CliRunner

from pgmpy_superstructure import Notice
from pgmpy_superstructure.cli import app
from pgmpy_superstructure.tables import read_table


@pytest.fixture
def path(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\\n" + "yes,1\\nno,2\\nYES,1\\n" * 20)
    return tmp_path / "t.csv"


def test_fails_with_no_mark(path):
    read_table(path)


@pytest.mark.notices("set_aside")
def test_fails_with_another_code(path):
    read_table(path)


def test_fails_in_a_command(path):
    CliRunner().invoke(app, ["learn", str(path), "--out", str(path.parent / "out")])


@pytest.mark.notices("merged_states")
def test_passes_with_its_code(path, notices):
    read_table(path)
    assert [notice.code for notice in notices()] == ["merged_states"]


def test_passes_if_it_is_expected(path):
    with pytest.warns(Notice, match="several ways"):
        read_table(path)
"""


@pytest.mark.slow
def test_only_a_notice_that_was_asked_for_passes(tmp_path):
    (tmp_path / "test_samples.py").write_text(SAMPLES)
    (tmp_path / "conftest.py").write_text((TESTS / "notice_checks.py").read_text("utf-8"))
    command = [sys.executable, "-m", "pytest", "-v", "--basetemp", tmp_path / "temp"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    outcomes = [
        line.split()[:2] for line in printed.splitlines() if line.startswith("test_samples.py::") and "%" in line
    ]
    assert [outcome for _, outcome in outcomes] == ["FAILED"] * 3 + ["PASSED"] * 2
    assert printed.count("\nUnexpected notices:\nmerged_states: ") >= 3
