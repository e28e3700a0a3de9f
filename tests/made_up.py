"""The report of a study whose results are made up, in format 3 of docs/reference/formats.md."""

import json
from html.parser import HTMLParser
from itertools import product

import pandas as pd
from superstructure_compare import build_report

METRICS = ["bdeu", "bic", "heldout_loglik", "shd", "ser", "precision", "recall", "super_structure_recall", "n_arcs"]
METRICS += ["false_arcs"]
COLUMNS = ["network", "n_samples", "replicate", "method", "status", *METRICS, "seconds", "reason"]
FAILURE = {"status": "crash", "reason": "R died"} | dict.fromkeys([*METRICS, "seconds"])


def as_spreadsheet_text(cell):
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@'")) else cell


class Report(HTMLParser):
    def __init__(self, folder, kind, networks, methods, replicates, result, fewer=None, **others):
        """`result(method, replicate)` gives what sets a run apart, or None if it has not been made."""
        super().__init__()
        settings = {"kind": kind, "seed": 0, "score": "bic" if kind == "synthetic" else "bdeu", "n_samples": [1000]}
        settings |= {
            "replicates": replicates,
            "methods": methods,
            "networks": networks,
            "fewer_replicates": fewer or {},
            "shuffle": False,
        }
        settings |= others
        stored = {"format_version": 3, "settings": settings, "versions": [{"R": "4.5"}, {"R": "4.6"}]}
        (folder / "study.json").write_text(json.dumps(stored))
        rows = [
            {"network": network, "n_samples": n_rows, "replicate": replicate, "method": method, "status": "ok"}
            | dict.fromkeys([*METRICS, "seconds"], 1.0)
            | run
            for network, n_rows, method, replicate in product(
                networks, settings["n_samples"], methods, range(replicates)
            )
            if (run := result(method, replicate)) is not None
        ]
        pd.DataFrame(rows, columns=COLUMNS).map(as_spreadsheet_text).to_csv(folder / "results.csv", index=False)
        self.folder, self.tags, self.addresses, self.text = folder, set(), [], ""
        self.feed(build_report(folder).read_text(encoding="utf-8"))
        self.findings = self.text.partition("Findings")[2]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv")
