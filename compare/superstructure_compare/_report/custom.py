"""A user's own study: every method against every other."""

import re
from functools import partial
from itertools import combinations, product
from typing import Any

import pandas as pd

from .columns import COLUMNS
from .document import Chart, Finding, Section, Table, counted, frame_of, listed
from .figures import overview
from .head_to_head import OVERVIEW_NOTE, measures
from .paired import BETTER, FEWEST_PAIRS, HIGHER_IS_BETTER, PAIR_COLUMNS, PAIR_NOTE, TOO_FEW, WORSE, compare, ranks
from .runs import Runs


def custom_sections(runs: Runs) -> list[Section]:
    rows, findings, charts = [], [], []
    for place, (network, n_samples) in enumerate(product(runs.networks, runs.settings["n_samples"]), 1):
        label = f"{network}, {n_samples:,} rows"
        values = {metric: runs.values(metric, network, n_samples) for metric in measures(runs)}
        sentences = []
        for metric, measure in measures(runs).items():
            compared = compare(values[metric], combinations(runs.methods, 2), metric)
            rows += [row | {"network": network, "n_samples": n_samples, "measure": measure} for row in compared]
            sentences.append(_leader(values[metric], compared, metric, measure))
        findings.append(Finding(label, " ".join(dict.fromkeys(sentences))))
        stem = "-".join(["overview", str(place), *re.findall("[a-z0-9]+", network.lower()[:40])])
        charts.append(Chart(stem, f"Every method on {label}", partial(overview, values, label, []), OVERVIEW_NOTE))
    paired = frame_of((row for row in rows if row["pairs"]), f"network n_samples measure method other {PAIR_COLUMNS}")
    table = Table(
        "paired", "Every paired comparison", paired, "Holm's adjustment covers one network, size and measure."
    )
    return [Section("Comparison", f"Outcomes are by Holm-adjusted p. {PAIR_NOTE}", findings, [table], charts)]


def _leader(values: pd.DataFrame, compared: list[dict[str, Any]], metric: str, measure: str) -> str:
    shared = values.dropna(axis=1, how="all").dropna()
    if values.empty:
        return "No run succeeded."
    if shared.empty:
        return "No sample has a result from every method, so see the paired comparisons."
    means = shared.mean()
    places = ranks(means.to_frame().T, highest_first=HIGHER_IS_BETTER[metric], ties="min").iloc[0]
    leaders = list(places.index[places == 1])
    mean = COLUMNS[metric].show(means[leaders[0]]) + (" s" if metric == "seconds" else "")
    text = f"Best mean {measure}: {listed(leaders)} ({mean} over {counted(len(shared), 'sample')})"
    if len(leaders) == len(means):
        return f"{text}."
    if all(row["outcome"] == TOO_FEW for row in compared):
        return f"{text}, untested below {FEWEST_PAIRS} samples."
    beaten = {row["other"] for row in compared if row["method"] in leaders and row["outcome"] == BETTER}
    beaten |= {row["method"] for row in compared if row["other"] in leaders and row["outcome"] == WORSE}
    return f"{text}, clearly ahead of {listed(name for name in means.index if name in beaten) or 'no other'}."
