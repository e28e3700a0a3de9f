"""The report's table of edges. No sentence has a subject that acts, since most edges have no known direction."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from .._analysis.edges.partial_correlations import (
    ARCHED,
    INTERACTING,
    TOO_FEW_ROWS,
    U_SHAPED,
    UNORDERED,
    PartialCorrelation,
)
from .._analysis.findings import Findings
from .._network.graphs.marked import (
    CAUSE,
    CAUSE_OR_CONFOUNDED,
    COLLIDER,
    CONFOUNDED,
    EXPERIMENT,
    IMPLIED,
    KNOWLEDGE,
    OPEN,
    TIME,
    Edge,
)
from .._table.normal_scores import NormalScores
from .comparisons import comparisons_of, state_text

_SUPPORTS = {
    KNOWLEDGE: "your knowledge",
    TIME: "the order in time",
    EXPERIMENT: "an experiment",
    COLLIDER: "a collider test",
    IMPLIED: "another arrow",
}
_OBSTACLES = {
    UNORDERED: "No one sign: the states of {} are read as having no order (--ordered gives them one).",
    U_SHAPED: "No one sign: the relation is U-shaped, falling and then rising along {}.",
    ARCHED: "No one sign: the relation is an inverted U, rising and then falling along {}.",
    INTERACTING: "No one sign: it depends on {}.",
    TOO_FEW_ROWS: "Too few rows vary in both columns to measure it.",
}


class Relation(NamedTuple):
    mark: str
    meaning: str  # of the edge from A to B


RELATIONS = {
    CAUSE: Relation("→", "A causes B. To change A would change B."),
    CAUSE_OR_CONFOUNDED: Relation(
        "o→", "B does not cause A. Either A causes B, or something that was not recorded causes both."
    ),
    CONFOUNDED: Relation(
        "↔", "Neither causes the other. They go together through something else, so to change one would not help."
    ),
    OPEN: Relation("—", "They are related, and the rows cannot tell why."),
}


class EdgeRow(NamedTuple):
    edge: Edge
    mark: str  # of its relation
    support: str
    estimate: str
    interval: str
    sentence: str
    comparison: str  # in the columns' own units
    allowed_for: list[Hashable]
    is_in_single: bool  # in the network that fits all rows best
    is_kept: bool  # for the sake of the treatment's effect


def edge_rows(findings: Findings) -> list[EdgeRow]:
    """Strongest first."""
    edges = findings.edges
    model = findings.model
    comparisons = {} if model is None else comparisons_of(model, findings.study.as_read.raw)
    in_single = {frozenset(arc) for arc in findings.result.dag.edges}
    rows = []
    for edge in edges.between_columns:
        arc = edge.tail, edge.head
        effect = edges.effects[arc]
        would_mislead = effect.obstacle not in ("", UNORDERED)  # one comparison cannot stand for two signs
        would_mislead |= edges.are_confounded(*arc) or edges.has_other_sign_in_model(*arc)
        row = EdgeRow(
            edge=edge,
            mark=RELATIONS[edge.relation].mark,
            support=_SUPPORTS.get(edge.support, ""),
            estimate="" if effect.obstacle else _signed(effect.estimate),
            interval="" if effect.obstacle else f"{_signed(effect.low)} to {_signed(effect.high)}",
            sentence=_sentence(edges.terms, edge, effect),
            comparison="" if would_mislead else comparisons.get(arc, ""),
            allowed_for=edges.allowed_for(*arc),
            is_in_single=edge.ends in in_single,
            is_kept=arc in edges.kept,
        )
        rows.append(row)
    return rows


def arrows_in_words(findings: Findings) -> str:
    edges = findings.edges.between_columns
    counts = Counter(edge.support for edge in edges if edge.support)
    share = f"{counts.total():,} of {len(edges):,} edges"
    sources = ", ".join(f"{counts[support]:,} from {words}" for support, words in _SUPPORTS.items() if counts[support])
    return f"{share}: {sources}" if sources else share


def high_states(findings: Findings) -> list[str]:
    """Of the columns with two states that have an effect."""
    edges = findings.edges
    measured = {name for arc, effect in edges.effects.items() if not effect.obstacle for name in arc}
    names = [name for name in edges.network.nodes if name in measured and edges.terms.column(name).n_states == 2]
    return [_side(edges.terms, name, is_high=True) for name in names]


def _signed(number: float) -> str:
    return f"{number:+.2f}".replace("-", "\N{MINUS SIGN}")


def _sentence(terms: NormalScores, edge: Edge, effect: PartialCorrelation) -> str:
    if effect.obstacle:
        return _OBSTACLES[effect.obstacle].format(effect.column)
    first = _side(terms, edge.tail, is_high=True)
    second = _side(terms, edge.head, is_high=effect.estimate > 0)
    if effect.sign == 0:
        return f"The sign is unclear. If anything, {first} goes with {second}."
    opening = first if terms.column(edge.tail).n_states == 2 else first[0].upper() + first[1:]  # a name keeps its case
    return f"{opening} goes with {second}."


def _side(terms: NormalScores, name: Hashable, is_high: bool) -> str:
    column = terms.column(name)
    if column.n_states == 2:
        return f"{name} = {state_text(column, int(is_high))}"
    if name in terms.times:
        return f"{'a later' if is_high else 'an earlier'} event"
    return f"{'higher' if is_high else 'lower'} {name}"
