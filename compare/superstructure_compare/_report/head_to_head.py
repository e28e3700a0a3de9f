"""Chosen methods against all the others of a study, on score, distance and time."""

from collections import Counter
from functools import partial
from typing import Any

import pandas as pd

from .document import Chart, Finding, Section, Table, counted, frame_of, listed
from .figures import overview
from .measures import name_of
from .paired import BETTER, IDENTICAL, PAIR_COLUMNS, TOO_FEW, UNCLEAR, WORSE, compare, pair_note
from .runs import Runs

OVERVIEW_NOTE = "Means, with bars of one standard error. A number in brackets counts a method's runs, if it has fewer."
_METRICS = ("bdeu", "shd", "seconds")


def against_the_rest(runs: Runs, contenders: dict[str, str], network_labels: dict[str, str]) -> Section:
    """Both dicts lead from a name to its label."""
    present = {method: label for method, label in contenders.items() if method in runs.methods}
    rows: list[dict[str, Any]] = []
    charts = []
    for network in runs.networks:
        label = network_labels[network]
        values = {metric: runs.values(metric, network) for metric in _METRICS}
        draw = partial(overview, values, label, list(present))
        charts.append(Chart(f"overview-{network}", f"Every method on {label}", draw, OVERVIEW_NOTE))
        for method in present:
            pairs = [(method, other) for other in runs.methods if other != method]
            for metric in _METRICS:
                compared = compare(values[metric], pairs, metric)
                rows += [row | {"network": label, "measure": name_of(metric)} for row in compared if row["pairs"]]
    paired = frame_of(rows, f"network measure method other {PAIR_COLUMNS}")
    findings = [_finding(label, paired[paired["method"] == method]) for method, label in present.items()]
    tables = [
        Table("standings", "How many other methods each does better and worse than", _standings(paired)),
        Table("paired", "Every paired comparison", paired, "Holm's adjustment covers one network, measure and method."),
    ]
    introduction = f"This part is not in the paper. Outcomes are by Holm-adjusted p. {pair_note()}"
    return Section("COS and PERM against the others", introduction, findings, tables, charts)


def _standings(paired: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (network, method, measure), its in paired.groupby(["network", "method", "measure"], sort=False):
        count = Counter(its["outcome"])
        rows.append(
            {"network": network, "method": method, "measure": measure, "better": count[BETTER], "worse": count[WORSE]}
            | {"level": count[UNCLEAR] + count[IDENTICAL], "untested": count[TOO_FEW]}
        )
    return frame_of(rows, "network method measure better level worse untested")


def _finding(label: str, paired: pd.DataFrame) -> Finding:
    tested = paired[paired["outcome"] != TOO_FEW]
    if tested.empty:
        return Finding(label, "It cannot be judged: it shares too few samples with the other methods.")
    sentences = []
    for measure, its in tested.groupby("measure", sort=False):
        losses = its[its["outcome"] == WORSE]
        text = f"By {measure} it is better in {(its['outcome'] == BETTER).sum()} of {counted(len(its), 'comparison')}"
        text += f" and worse in {len(losses) or 'none'}"
        if len(losses):
            by_network = losses.groupby("network", sort=False)["other"]
            text += f" ({'; '.join(_rivals(network, list(others)) for network, others in by_network)})"
        sentences.append(f"{text}.")
    if len(untested := paired[paired["outcome"] == TOO_FEW]):
        sentences.append(f"Too few samples to judge: some pairs on {listed(untested['network'].unique())}.")
    return Finding(label, " ".join(sentences))


def _rivals(network: str, methods: list[str]) -> str:
    return f"{network}: {listed(methods) if len(methods) <= 4 else counted(len(methods), 'method')}"
