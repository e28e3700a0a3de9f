"""A user's own study: who leads on each network and size, and every method against every other."""

import re
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from .._study.design import is_table
from .columns import COLUMNS
from .document import Chart, Finding, Section, Table, counted, frame_of, listed
from .figures import overview
from .head_to_head import OVERVIEW_NOTE
from .measures import HIGHER_IS_BETTER, main_measures, measured, name_of, title_of
from .paired import BETTER, PAIR_COLUMNS, TOO_FEW, WORSE, best_of, compare, pair_note
from .runs import Runs


def custom_sections(runs: Runs) -> list[Section]:
    rows = []
    findings = []
    charts = []
    for place, (network, n_samples) in enumerate(runs.cells, 1):
        label = f"{network}, {n_samples:,} rows"
        values = {metric: runs.values(metric, network, n_samples) for metric in measured(runs, network)}
        compared = {metric: compare(values[metric], combinations(runs.methods, 2), metric) for metric in values}
        for metric, tests in compared.items():
            rows += [row | {"network": network, "n_samples": n_samples, "measure": name_of(metric)} for row in tests]
        main = {metric: values[metric] for metric in main_measures(runs, network) if values[metric].count().any()}
        findings.append(Finding(label, _best_means(main, compared)))
        stem = "-".join(["overview", str(place), *re.findall("[a-z0-9]+", network.lower()[:40])])
        charts.append(Chart(stem, f"Every method on {label}", partial(overview, main, label, []), OVERVIEW_NOTE))
    paired = frame_of((row for row in rows if row["pairs"]), f"network n_samples measure method other {PAIR_COLUMNS}")
    note = "Holm's adjustment covers all pairs at one network, size and measure."
    introduction = f"Outcomes are by Holm-adjusted p. {pair_note()}"
    table = Table("paired", "Every paired comparison", paired, note)
    return [Section("Every pair", introduction, [*_about_tables(runs), *findings], [table], charts)]


def _best_means(main: dict[str, pd.DataFrame], compared: dict[str, list[dict[str, Any]]]) -> str:
    """Each mean is over the method's own runs, as in every table and figure. The tests are on shared samples."""
    if not main:
        return "No run succeeded."
    n_runs = next(iter(main.values())).count().loc[lambda counts: counts > 0]
    samples = ("up to " if n_runs.min() < n_runs.max() else "") + counted(n_runs.max(), "sample")
    leaders = [_leader(values.mean().dropna(), compared[metric], metric) for metric, values in main.items()]
    return " ".join([f"Best means of {samples}.", *leaders])


def _leader(means: pd.Series, compared: list[dict[str, Any]], metric: str) -> str:
    leaders = best_of(means, HIGHER_IS_BETTER[metric])
    mean = COLUMNS[metric].show(means[leaders[0]]) + (" s" if metric == "seconds" else "")
    names = "all methods tie" if len(leaders) == len(means) > 1 else listed(leaders, most=3)
    text = f"{title_of(metric)}: {names} ({mean})"
    if len(leaders) == len(means) or all(row["outcome"] == TOO_FEW for row in compared):
        return f"{text}."
    beaten = {row["other"] for row in compared if row["method"] in leaders and row["outcome"] == BETTER}
    beaten |= {row["method"] for row in compared if row["other"] in leaders and row["outcome"] == WORSE}
    level = [name for name in means.index if name not in beaten and name not in leaders]
    if not beaten:
        return f"{text}, with no clear lead."
    if len(beaten) > max(1, len(level)):  # name the shorter list
        return f"{text}, clearly ahead of all {f'but {listed(level, most=3)}' if level else 'others'}."
    return f"{text}, clearly ahead of {listed((name for name in means.index if name in beaten), most=3)}."


def _about_tables(runs: Runs) -> list[Finding]:
    tables = {name: runs.settings["networks"][name] for name in runs.networks if is_table(runs.settings, name)}
    if not tables:
        return []
    text = (
        f"The replicates of {listed(tables)} are splits of the same rows. So tests and intervals say how steady a lead "
        "is on that table, and overstate the evidence about new data. Only more tables can give that."
    )
    for name, table in tables.items():
        if table["incomplete_rows"]:
            n_rows = table["rows"] + table["incomplete_rows"]
            text += f" Only the {table['rows']:,} complete rows of {name} were used, of {n_rows:,}."
    readings = []
    for name, table in tables.items():
        n_measurements = table["nodes"] - len(table["categories"])
        categories = listed(table["categories"], most=30) or "none"
        reading = f"Categories: {categories}. Measurements: {n_measurements:,}."
        if table.get("unconnected"):
            reading += f" The true graph gives no edge to {listed(table['unconnected'])}, so any there is false."
        readings.append(Finding(f"Columns of {name}", reading))
    return [Finding("Real tables", text, is_warning=True), *readings]
