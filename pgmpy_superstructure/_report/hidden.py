"""The hidden causes, for the report and the console."""

from collections.abc import Hashable
from typing import NamedTuple

from .._analysis.findings import Findings
from .._core.messages import listed

_MOST_COLUMNS = 30  # that are listed for one cause; hidden.csv has all


class Loading(NamedTuple):
    column: Hashable
    size: float
    has_sign: bool
    strength: float  # NaN with no replicates


class HiddenCause(NamedTuple):
    name: Hashable
    n_classes: int  # 0 for a measurement
    stability: float  # the strength of its surest loading
    loadings: list[Loading]  # the greatest
    n_further_columns: int
    follows: list[Hashable]  # the columns that are its parents
    related: list[Hashable]  # the other hidden causes that it is joined to


def hidden_causes_of(findings: Findings) -> list[HiddenCause]:
    edges = findings.edges
    frame = edges.hidden_frame()
    causes = []
    for name in edges.hidden:
        own = frame[frame["cause"] == name]
        column = edges.terms.column(name)
        loadings = [
            Loading(child, size, column.is_measurement and edges.terms.column(child).has_direction, strength)
            for _, child, size, strength in own.head(_MOST_COLUMNS).itertuples(index=False)
        ]
        follows = [parent for parent in edges.dag.pred[name] if parent not in edges.hidden]
        related = [other for other in edges.hidden if other in {*edges.dag.pred[name], *edges.dag.succ[name]}]
        n_further = len(own) - len(loadings)
        causes.append(HiddenCause(name, column.n_states, own["strength"].max(), loadings, n_further, follows, related))
    return causes


def hidden_in_words(findings: Findings) -> str:
    frame = findings.edges.hidden_frame()
    by_cause = frame.groupby("cause", sort=False)["column"]
    return "; ".join(f"{name}, behind {listed(columns.tolist())}" for name, columns in by_cause) or "none found"
