"""Run `superstructure learn` in the working folder, and read what it wrote."""

import csv
from pathlib import Path

import joblib
from typer.testing import CliRunner

from pgmpy_superstructure.cli import app


def learn(*flags, file="data.csv", out="out"):
    with joblib.parallel_config("threading"):  # worker processes take seconds to start
        return CliRunner().invoke(app, ["learn", file, "--out", out, *flags], catch_exceptions=False)


def written_arcs():
    with open("out/edges.csv", encoding="utf-8", newline="") as file:
        header, *arcs = csv.reader(file)
    assert header[:2] == ["from", "to"]
    return [tuple(arc[:2]) for arc in arcs]


def written_files():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def report():
    return Path("out/report.html").read_text("utf-8")


def written_skeleton():
    return sorted("".join(sorted(arc)) for arc in written_arcs())
