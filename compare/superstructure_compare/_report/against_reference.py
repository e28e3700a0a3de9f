"""Each measure as a paper shows it: a compact table, curves over the sample size, and ranks over the networks."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

import pandas as pd

from .columns import COLUMNS
from .curves import curves
from .document import Chart, Finding, Section, Table, counted, frame_of, listed
from .measures import HIGHER_IS_BETTER, direction_of, main_measures, measured, name_of, title_of
from .paired import BETTER, PAIR_COLUMNS, TOO_FEW, WORSE, best_of, compare, pair_note
from .ranking import Ranking
from .runs import Runs

_CELL_COLUMNS = "network n_samples method runs mean sd is_best p holm_p outcome"


def reference_sections(runs: Runs, reference: str) -> list[Section]:
    main = {metric for network in runs.networks for metric in main_measures(runs, network)}
    sections = []
    other_tables = []
    other_charts = []
    tests = []
    for metric in measured(runs):
        cells = _cells(runs, metric, reference)
        tests += [row | {"measure": name_of(metric)} for row in cells if row.get("pairs")]
        tables = [_compact_table(cells, metric, reference)]
        charts = _curves(runs, metric, reference)
        findings = _findings(cells, metric, reference)
        if ranking := Ranking.of(runs, metric):
            tables.append(ranking.table())
            charts += [ranking.chart()] if metric in main else []
        if metric in main:
            introduction = f"{direction_of(metric).capitalize()}."
            sections.append(Section(title_of(metric), introduction, findings, tables, charts))
        else:
            other_tables += tables
            other_charts += charts
    columns = f"network n_samples measure method other {PAIR_COLUMNS}"
    note = f"Holm's adjustment covers one network, size and measure. {pair_note()}"
    other_tables.append(Table("reference", f"Every test against {reference}", frame_of(tests, columns), note))
    introduction = "The same for the other measures, and the p-values behind the marks."
    return [*sections, Section("Other measures", introduction, [], other_tables, other_charts, is_folded=True)]


def _cells(runs: Runs, metric: str, reference: str) -> list[dict[str, Any]]:
    """A row for each network, size and method, on the networks that have the measure."""
    rows = []
    pairs = [(method, reference) for method in runs.methods if method != reference]
    for network, n_samples in runs.cells:
        if metric not in measured(runs, network):
            continue
        values = runs.values(metric, network, n_samples)
        tests = {row["method"]: row for row in compare(values, pairs, metric)}
        best = best_of(values.mean(), HIGHER_IS_BETTER[metric])
        for method, own in values.items():
            figures = {"runs": own.count(), "mean": own.mean(), "sd": own.std(), "is_best": method in best}
            rows.append(
                tests.get(method, {}) | {"network": network, "n_samples": n_samples, "method": method} | figures
            )
    return rows


def _compact_table(cells: list[dict[str, Any]], metric: str, reference: str) -> Table:
    note = (
        f"Mean and standard deviation; {direction_of(metric)}, and the best mean is bold. A star marks a method "
        f"that is better than {reference}, and a dagger one that is worse, by an exact Wilcoxon signed-rank test at "
        "0.05 with Holm's adjustment for the comparisons with it at one network and size. A number in brackets "
        "counts a method's runs, if it has fewer than another."
    )
    title = f"{title_of(metric)}, tested against {reference}"
    return Table(f"measure-{metric}", title, frame_of(cells, _CELL_COLUMNS), note, compact_metric=metric)


def _findings(cells: list[dict[str, Any]], metric: str, reference: str) -> list[Finding]:
    outcomes = frame_of((row for row in cells if row.get("pairs")), "method outcome")
    tested = outcomes[outcomes["outcome"] != TOO_FEW]
    alike = defaultdict(list)  # the methods with the same tally
    for method, own in tested.groupby("method", sort=False)["outcome"]:
        count = Counter(own)
        better = f"better in {count[BETTER] or 'none'} of {counted(len(own), 'setting')}"
        alike[f"{better}, and worse in {count[WORSE] or 'none'}"].append(method)
    sentences = [f"{listed(methods)}: {tally}." for tally, methods in alike.items()]
    return [Finding(f"{title_of(metric)} against {reference}", " ".join(sentences))] if sentences else []


def _curves(runs: Runs, metric: str, reference: str) -> list[Chart]:
    """Only a network with several sizes has one."""
    label = COLUMNS[metric].heading
    note = "Means, with 95% t intervals."
    panels: dict[str, pd.DataFrame] = {}
    for network in runs.networks:
        values = runs.values(metric, network)
        if metric in ("bdeu", "bic"):  # a score grows with the rows, which would hide every difference
            sizes = values.index.get_level_values("n_samples")
            values = values.sub(values[reference], axis=0).div(sizes, axis=0)
        if values.dropna(how="all").index.get_level_values("n_samples").nunique() > 1:
            panels[network] = values
    if metric in ("bdeu", "bic"):
        label = f"{label} a row, less the reference's"
        note = f"Mean differences from {reference} on the same samples, with 95% t intervals."
    draw = partial(curves, panels, label, metric)
    return [Chart(f"curves-{metric}", f"{title_of(metric)} against the sample size", draw, note)] if panels else []
