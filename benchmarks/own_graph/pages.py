"""In a real Firefox: how soon a wide report opens and filters, and how soon evidence reaches every node."""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from common import from_r, network, show, timed

from pgmpy_superstructure import analyze, fit_network

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from browsing import Page, exploring, firefox

N_COLUMNS = 2_000
_UNTIL_PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def _wide_table() -> pd.DataFrame:
    """Each column has one or two parents, so the network is all one part, which is the slowest to lay out."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(N_COLUMNS, 500))
    for child in range(1, N_COLUMNS):
        values[child] += 0.7 * values[rng.integers(child, size=rng.integers(1, 3))].sum(axis=0)
        values[child] /= values[child].std()
    return pd.DataFrame(values[rng.permutation(N_COLUMNS)].T).add_prefix("gene")


def _wide_report(driver: Any, folder: Path) -> None:
    analyze(_wide_table(), n_replicates=10, show_progress=False).save(folder)

    def seconds(act: Any) -> float:
        return timed(lambda: (act(), driver.execute_async_script(_UNTIL_PAINTED)))[0]

    figures = {"open": seconds(lambda: Page(driver, folder / "report.html"))}
    page = Page(driver, folder / "report.html")
    title = f"A report of {page['status'].text}"
    steps = [("sign", -1), ("sign", ""), ("relation", "open"), ("relation", ""), ("strength", 90), ("strength", 0)]
    setting = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
    filters = [(page[name], value) for name, value in steps]
    figures["slowest filter"] = max(seconds(lambda own=own: driver.execute_script(setting, *own)) for own in filters)
    figures["layers"] = seconds(lambda: page.choose("layout", "layers"))
    figures["search"] = seconds(lambda: page.search("gene7"))
    show(f"{title}, in seconds", [figures])


def _evidence(driver: Any, name: str, folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Each value is added to the earlier ones. A state is given by the first in its menu."""
    row: dict[str, Any] = {"network": name}
    with exploring(folder) as address:
        for action in ("Seen", "Set"):
            page = Page(driver, address)
            page.settle()
            n_nodes = len(page.shown("node"))
            times = []
            for column, value in values.items():
                page.search(column)
                if len(page.shown("node")) < n_nodes:
                    page.press("Show the whole network")
                page.settle()
                if value is not None:
                    page.all(".condition input")[0].send_keys(str(value))
                button = next(own for own in page.all(".condition button") if own.text == action)
                times.append(timed(lambda page=page, button=button: (button.click(), page.settle()))[0])
            row |= {"nodes": n_nodes, f"{action.lower()}, slowest": max(times)}
    return row


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as name, firefox(name) as driver:
        folder = Path(name)
        _wide_report(driver, folder / "wide")
        alarm = network("alarm")
        fit_network(nx.DiGraph(alarm.dag), alarm.sample(5_000, 0)).save(folder / "alarm")
        pbc = from_r("survival::pbc[-1]")
        analyze(pbc, survival=("time", "status", 2), show_progress=False).save(folder / "pbc")
        rows = [
            _evidence(driver, "ALARM", folder / "alarm", dict.fromkeys(["BP", "HRBP", "SAO2", "CVP", "PRESS"])),
            _evidence(
                driver, "PBC", folder / "pbc", {"bili": 5, "ascites": None, "age": 60, "stage": None, "chol": 300}
            ),
        ]
        show("Seconds from a click until every node has its answer", rows)
