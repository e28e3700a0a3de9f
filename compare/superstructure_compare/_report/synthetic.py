"""The COS paper's study: rank maps, and our orderings against the two it reports."""

from functools import partial
from itertools import combinations, product
from typing import Any

import pandas as pd

from .columns import COLUMNS
from .document import Chart, Finding, Section, Table, counted, frame_of, listed
from .figures import rank_map
from .measures import HIGHER_IS_BETTER
from .paired import BETTER, PAIR_COLUMNS, TOO_FEW, WORSE, compare, pair_note, ranks
from .published import ORDERINGS
from .runs import Runs

_LABELS = {f"paper-{label.lower()}": label for label in ORDERINGS["bic"]}
_CELL = ["nodes", "mean_degree", "n_samples"]
_RANKING = (
    "In each cell of the grid, methods are ranked by their mean over the models that all of them finished. Equal means "
    "share the better rank and the next is skipped, and OS is left out, both as in the paper."
)


def synthetic_sections(runs: Runs) -> list[Section]:
    return [
        _section(runs, "bic", 3, _RANKING),
        _section(runs, "ser", 4, "SER counts extra and missing edges, and wrong directions as half, per true edge."),
    ]


def _section(runs: Runs, metric: str, number: int, introduction: str) -> Section:
    measure = COLUMNS[metric].heading
    values = runs.values(metric).filter(items=_LABELS).rename(columns=_LABELS).dropna(axis=1, how="all")
    published = [label for label in ORDERINGS[metric] if label in values]
    ranked = [label for label in published if label != "OS"]
    shared = values[ranked].dropna()
    cell_ranks = _cell_ranks(runs, shared, metric)
    ordering = _ordering(cell_ranks.dropna(), shared, metric)
    pairs = frame_of(compare(values, combinations(published, 2), metric), f"method other {PAIR_COLUMNS}")
    by_cell = cell_ranks.reset_index().melt(_CELL, var_name="method", value_name="rank").dropna()
    tables = [
        Table(f"ordering-{metric}", f"Ordering by {measure}, without OS", ordering),
        Table(
            f"paired-{metric}",
            f"Every pair by {measure}, with the method that the paper places higher first",
            pairs,
            "Models of all cells are pooled, and OS meets the others only on those it ran. Holm's adjustment covers "
            f"the table. {pair_note()}",
        ),
        Table(f"ranks-{metric}", f"The ranks of Figure {number}", by_cell),
    ]
    chart = Chart(
        f"figure{number}-ranks-{metric}",
        f"Figure {number}. Ranks by {measure} in every cell",
        partial(rank_map, cell_ranks, measure),
        "Lighter is better. A blank cell has no model that every method finished.",
    )
    findings = [_ordering_finding(measure, ordering, cell_ranks.dropna()), *_pair_findings(metric, pairs)]
    return Section(f"Ordering by {measure}", introduction, findings, tables, [chart])


def _cell_ranks(runs: Runs, shared: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for every planned cell."""
    shapes = {name: (shape["nodes"], shape["mean_degree"]) for name, shape in runs.settings["networks"].items()}
    cells = list(product(sorted(shapes, key=shapes.__getitem__), sorted(runs.settings["n_samples"])))
    means = shared.groupby(["network", "n_samples"]).mean()
    found = ranks(means, highest_first=HIGHER_IS_BETTER[metric], ties="min").reindex(pd.MultiIndex.from_tuples(cells))
    return found.set_axis(pd.MultiIndex.from_tuples([(*shapes[name], size) for name, size in cells], names=_CELL))


def _ordering(cell_ranks: pd.DataFrame, shared: pd.DataFrame, metric: str) -> pd.DataFrame:
    mean_ranks = cell_ranks.mean().dropna()
    places = mean_ranks.rank(method="min")
    rows: list[dict[str, Any]] = [
        {"method": method, "place": int(places[method]), "published_place": place, "mean_rank": mean_rank}
        | {"firsts": (cell_ranks[method] == 1).sum(), metric: shared[method].mean()}
        for place, (method, mean_rank) in enumerate(mean_ranks.items(), 1)
    ]
    rows.sort(key=lambda row: row["place"])
    return frame_of(rows, f"method place published_place mean_rank firsts {metric}")


def _ordering_finding(measure: str, ordering: pd.DataFrame, cell_ranks: pd.DataFrame) -> Finding:
    topic = f"Ordering by {measure}"
    if len(ordering) < 2:
        return Finding(topic, "Fewer than two of the paper's ranked methods have results on the same models.")
    ours = ", ".join(" = ".join(tied) for _, tied in ordering.groupby("place")["method"])
    if (ordering["place"] == ordering["published_place"]).all():
        text = f"The paper's ordering reproduces. By mean rank it is {ours}."
    else:
        lead = "is not contradicted, but has ties here"
        if not ordering["published_place"].is_monotonic_increasing:
            lead = "does not reproduce in full"
        text = f"The paper's ordering {lead}. By mean rank ours is {ours}; the paper's is {', '.join(cell_ranks)}."
    n_holding = sum(row.is_monotonic_increasing for _, row in cell_ranks.iterrows())
    text += f" Allowing ties, the paper's whole ordering holds in {n_holding} of {counted(len(cell_ranks), 'cell')}."
    return Finding(topic, text)


def _pair_findings(metric: str, pairs: pd.DataFrame) -> list[Finding]:
    tested = pairs[pairs["outcome"] != TOO_FEW]
    if tested.empty:
        return []
    confirmed, reversed_ = tested["outcome"] == BETTER, tested["outcome"] == WORSE
    text = f"Paired tests confirm the paper's order in {confirmed.sum()} of {counted(len(tested), 'pair')} of methods."
    if reversed_.any():
        text += f" Reversed: {listed(f'{row.other} beats {row.method}' for row in tested[reversed_].itertuples())}."
    if len(level := tested[~confirmed & ~reversed_]):
        text += f" No clear difference: {listed(f'{row.method} against {row.other}' for row in level.itertuples())}."
    is_behind = tested["mean_difference"] * (1 if HIGHER_IS_BETTER[metric] else -1) < 0
    if len(behind := tested[confirmed & is_behind]):
        leads = listed(f"{row.other} leads {row.method}" for row in behind.itertuples())
        text += f" By the plain mean, which a few large gaps can sway, {leads}."
    if len(with_os := tested[tested["method"] == "OS"]):
        rival = with_os.loc[with_os["losses"].idxmax()]
        text += (
            f" On shared models OS is better than {(with_os['outcome'] == BETTER).sum()} of "
            f"{counted(len(with_os), 'other')}"
        )
        if rival["losses"]:
            text += f", and loses most often to {rival['other']}: on {rival['losses']:,} of {rival['pairs']:,}"
        text += "."
    return [Finding(f"Pairs by {COLUMNS[metric].heading}", text)]
