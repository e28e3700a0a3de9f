"""Whole calls, each in a new process, of the last commit and of the release. pip installs each apart."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from common import network, show

from . import tables

RELEASE = "87e4b02"
_ROOT = Path(__file__).parents[2]
_ROWS_TO_COMPILE = 400


def measured(site: Path | None, function: str, data: pd.DataFrame, n_calls: int = 1, **options: Any) -> dict[str, Any]:
    """With the package that is installed in `site`, or else with this checkout's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call").write_bytes(pickle.dumps((function, data, options)))
        command = [sys.executable, "-P", Path(__file__).with_name("one_call.py"), "call", str(n_calls)]
        as_users_have_it = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
        environment = as_users_have_it | {"PYTHONPATH": str(site or _ROOT)}
        return json.loads(
            subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )


def _installed(requirement: str, site: Path) -> Path:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, requirement], check=True
    )
    print(f"Installing {site.name} took {time.perf_counter() - start:.0f} s", flush=True)
    return site


def _forget_compiled(site: Path) -> None:
    for file in site.rglob("__pycache__/*.nb[ic]"):
        file.unlink()


def _first_calls(sites: dict[str, Path]) -> None:
    rows = []
    for name, site in sites.items():
        for function in ("estimate", "analyze"):
            _forget_compiled(site)
            options = {"scoring_method": "auto", "missing": "keep"} if function == "estimate" else {}
            first, second = measured(site, function, tables.penguins(), n_calls=2, **options)["seconds"]
            rows.append({"package": name, "call": function, "first": first, "second": second})
    show("Penguins after installing: seconds", rows)


def _later_calls(sites: dict[str, Path]) -> None:
    trial, questions = tables.trial()
    pathfinder = network("pathfinder").sample(5_000).sample(frac=1, axis=1, random_state=0)
    cases = {
        "a trial, no replicates": ("analyze", trial, questions | {"n_replicates": 0, "n_jobs": 1}),
        "genes": ("estimate", tables.genes(), {"scoring_method": "auto"}),
        "genes, with a root": ("estimate", tables.genes(), {"scoring_method": "auto", "roots": ["tissue"]}),
        **{
            f"pathfinder, {own}": ("estimate", pathfinder, {"scoring_method": own, "n_jobs": 1})
            for own in ("bic-d", "bdeu")
        },
    }
    rows = []
    for case, (function, data, options) in cases.items():
        for name, site in sites.items():
            figures = measured(site, function, data, n_calls=2, **options)
            rows.append({"case": case, "package": name, "seconds": figures["seconds"][1], "cpu": figures["cpu"][1]})
    show("The second call", rows)


def _analyses(sites: dict[str, Path]) -> None:
    for table in (tables.bfi, tables.credit_data, tables.nmes1988):
        data, options = table()
        rows = []
        for name, site in sites.items():
            measured(site, "analyze", data[:_ROWS_TO_COMPILE], n_replicates=3, n_jobs=1)
            figures = measured(site, "analyze", data, **options)
            rows.append({"package": name, "seconds": figures["seconds"][0], "replicates": figures["replicates"]})
        show(f"analyze on {table.__name__}", rows)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        url = f"git+{_ROOT.as_uri()}"
        sites = {
            name: _installed(own, Path(folder, name)) for name, own in (("ours", url), ("release", f"{url}@{RELEASE}"))
        }
        _first_calls(sites)
        _later_calls(sites)
        _analyses(sites)
