"""Give a table's hidden causes a value in each row, drawn given the rest of that row.

A search or a fit can then take them for columns. The draws come from a linear Gaussian model of the table's likeness,
and stochastic EM then suits them to the network's own forms.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.constants import padded
from ..._core.messages import listed
from ..._core.notices import InputError
from ..._regression.factors import Scores, fit_factors, roots_of, with_factors
from ..._regression.standardising import standardise
from ..._table.likeness import Likeness
from ..._table.table import Table
from ..inference.causes import CausePosterior
from ..inference.relevance import Part
from ..nodes.choice import fit_node
from ..nodes.family import AtRows, Family
from .classes import fit_classes
from .completion import Completion

_SMOOTHING = 1.0
_LEAST_GAIN = 1e-3  # of a cycle of EM, in log-likelihood
_ROUNDS = 5  # of stochastic EM; the likeness gives a close start
_ROUNDS_IF_ALL_BLANK = 40  # beyond those
_ROUNDS_AN_IMPUTATION = 4  # so that it owes little to the last one
_ROWS_A_TERM = 2  # with fewer, noise cannot be kept apart from all terms
_STRONG_SHARE = 0.5  # of a cause's greatest correlation with a column


class Drawn(NamedTuple):
    table: Table
    log_densities: np.ndarray  # row: of its draws, in the distribution that they came from


def with_drawn_causes(table: Table, families: list[Family], is_mixed: np.ndarray, rng: np.random.Generator) -> Drawn:
    """From the graph alone. The table has its bases, and `families` has parents first."""
    if table.columns[table.causes[0]].is_discrete:
        _require_states(table, families)
        return _drawn_classes(table, families, rng)
    likeness = Likeness.of(table.without_causes())
    roots = roots_of(likeness.terms * np.sqrt(table.row_weights))
    scores = _fitted_scores(roots, likeness, families, table)
    drawn = drawn_from(scores, likeness, table, rng)
    return drawn if is_own_likeness(table) else redrawn(drawn.table, families, is_mixed, rng)


def is_own_likeness(table: Table) -> bool:
    """Whether it has only measurements with straight effects, all of them known and none of them set."""
    return table.kind == "continuous" and not table.has_shapes and table.blank is None and table.fixed is None


def drawn_from(scores: Scores, likeness: Likeness, table: Table, rng: np.random.Generator) -> Drawn:
    """The table's causes are the factors of this model of its likeness."""
    normals = _balanced_normals(scores.n_factors, likeness, table.row_weights, rng)
    causes = scores.weights @ likeness.terms + scores.noise @ normals
    log_densities = -np.square(normals).sum(axis=0) / 2 - np.linalg.slogdet(np.sqrt(2 * np.pi) * scores.noise)[1]
    return _standardised(Drawn(table, log_densities), causes, likeness)


def redrawn(table: Table, families: list[Family], is_mixed: np.ndarray, rng: np.random.Generator) -> Drawn:
    """By stochastic EM, from the draws that the table has. Its causes are measurements."""
    likeness = Likeness.of(table.without_causes())
    chain = _Chain(table, families, is_mixed, rng)
    for _ in range(_ROUNDS + round(_ROUNDS_IF_ALL_BLANK * table.gaps().mean())):
        chain.refit(np.ones(table.n_rows))
        log_densities = chain.draw_measurements(_balanced_normals(len(table.causes), likeness, table.row_weights, rng))
    return _standardised(Drawn(table, log_densities), np.array(chain.causes), likeness)


def imputations(
    table: Table, families: list[Family], is_mixed: np.ndarray, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    """Endless draws of the causes, which differ by the doubt about the parameters too (Tanner and Wong 1987).

    Those are refitted under random weights, one for each cluster.
    """
    chain = _Chain(with_drawn_causes(table, families, is_mixed, rng).table, families, is_mixed, rng)
    clusters = np.arange(table.n_rows) if table.clusters is None else table.clusters
    while True:
        for _ in range(_ROUNDS_AN_IMPUTATION):
            chain.refit(rng.exponential(size=clusters.max() + 1)[clusters])
            if table.columns[table.causes[0]].is_discrete:
                chain.draw_states()
            else:
                chain.draw_measurements(rng.normal(size=(len(table.causes), table.n_rows)))
        yield chain.causes


class _Chain:
    """Takes turns at fitting the families that have a cause or a gap, and at drawing those."""

    def __init__(self, table: Table, families: list[Family], is_mixed: np.ndarray, rng: np.random.Generator) -> None:
        self._causes = table.causes.tolist()
        self._completion = Completion(table, rng)
        for cause in self._causes:
            self._completion.values[cause] = table.values[cause].copy()
        self._gaps = gaps = self._completion.gaps
        self._used = Part.for_likelihood(families, ~gaps, None if table.fixed is None else table.fixed & ~gaps).used
        self._weights = table.weights_by_variable()
        is_drawn = gaps.any(axis=1)
        is_drawn[self._causes] = True
        self._nodes = [
            fit_node(family, *self._rows_of(family, np.ones(table.n_rows)), _SMOOTHING, is_mixed[family.child])
            for family in families
            if is_drawn[list(family.members)].any()
        ]

    @property
    def causes(self) -> list[np.ndarray]:
        return [self._completion.values[cause].copy() for cause in self._causes]

    def _rows_of(self, family: Family, multiples: np.ndarray) -> tuple[AtRows, np.ndarray]:
        """With their weights. A column that was always set is fitted to its known cells."""
        is_used = self._used[family.child]
        rows = np.flatnonzero(is_used if is_used.any() else ~self._gaps[family.child])
        return AtRows(self._completion.values, rows), (self._weights[family.child] * multiples)[rows]

    def refit(self, multiples: np.ndarray) -> None:
        """With each row's weight multiplied by these. The gaps are then drawn anew."""
        self._nodes = [node.refit(*self._rows_of(node.family, multiples), _SMOOTHING) for node in self._nodes]
        self._completion.redraw(self._nodes, self._used, self._gaps)

    def draw_states(self) -> None:
        cells = np.zeros_like(self._gaps)
        cells[self._causes] = True
        self._completion.redraw(self._nodes, self._used, cells)

    def draw_measurements(self, normals: np.ndarray) -> np.ndarray:
        """All at once, from this noise. Returns each row's log-density."""
        touched = [node for node in self._nodes if not set(self._causes).isdisjoint(node.family.members)]
        draws, log_densities = CausePosterior.of(touched, self._causes, self._completion.values, self._used).at(normals)
        for cause, own in zip(self._causes, draws, strict=True):
            self._completion.values[cause] = own
        return log_densities


def _balanced_normals(count: int, likeness: Likeness, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Count x row, and exactly uncorrelated with one another and with the terms.

    One such draw has the products that EM expects of all draws, so it adds next to no noise to a regression.
    """
    normals = rng.normal(size=(len(weights), count))
    if len(weights) < _ROWS_A_TERM * (len(likeness.terms) + count + 1):
        return normals.T
    known = np.vstack([np.ones(len(weights)), likeness.terms])
    shares = weights / weights.sum()
    normals -= known.T @ np.linalg.lstsq((known * shares) @ known.T, (known * shares) @ normals)[0]
    return np.linalg.solve(np.linalg.cholesky((normals.T * shares) @ normals), normals.T)


def _standardised(drawn: Drawn, causes: np.ndarray, likeness: Likeness) -> Drawn:
    """With these values, as cause x row. A cause has no scale or sign of its own, so they are settled here."""
    table = drawn.table
    standard = standardise(causes, table.row_weights)
    values = {
        cause: own * _sign(likeness.terms @ (own * table.row_weights), likeness, table)
        for cause, own in zip(table.causes.tolist(), standard.values, strict=True)
    }
    return Drawn(table.with_values(values), drawn.log_densities + np.log(standard.deviations).sum())


def _sign(products: np.ndarray, likeness: Likeness, table: Table) -> float:
    """So that most of the columns that are close to a cause rise with it; in a tie, the first by name."""
    close = np.flatnonzero(np.abs(products) >= _STRONG_SHARE * np.abs(products).max())
    first = min(close, key=lambda term: str(table.names[likeness.owners[term]]))
    return np.sign(np.sign(products[close]).sum()) or np.sign(products[first]) or 1.0


def _fitted_scores(roots: np.ndarray, likeness: Likeness, families: list[Family], table: Table) -> Scores:
    """Each cause starts from what its children share, beyond their other parents and the earlier causes."""
    n_terms = len(roots)
    causes = table.causes.tolist()
    places = {v: likeness.of_variable(v).tolist() for v in range(len(table.names))}
    places |= {cause: [n_terms + number] for number, cause in enumerate(causes)}
    parents: list[list[int]] = [[] for _ in range(n_terms + len(causes))]
    for family in families:
        own = places[family.child]
        for number, place in enumerate(own):
            parents[place] = [*(term for parent in family.parents for term in places[parent]), *own[:number]]

    least_gain = _LEAST_GAIN / table.n_rows
    scores = Scores.of_none(n_terms)
    for factor in range(n_terms, len(parents)):
        so_far = padded([[parent for parent in own if parent < factor] for own in parents[:factor]])
        children = [term for term in range(n_terms) if factor in parents[term]] or list(range(n_terms))
        scores = with_factors(roots, fit_factors(roots, so_far, scores, np.inf), np.array(children), count=1)
    return fit_factors(roots, padded(parents), scores, least_gain).scores


def _require_states(table: Table, families: list[Family]) -> None:
    tables = [family for family in families if family.child != table.schema.survival]
    members = {v for family in tables if np.isin(family.members, table.causes).any() for v in family.members}
    if measurements := [table.names[v] for v in sorted(members) if table.columns[v].is_measurement]:
        raise InputError(
            f"The network's hidden causes have classes, and so their columns need states. But {listed(measurements)} "
            'are read as measurements here. Keep the kinds that it was learned with; to score it, pass "auto".'
        )


def _drawn_classes(table: Table, families: list[Family], rng: np.random.Generator) -> Drawn:
    """One cause after another, without the later ones. Then each again, with all."""
    causes = table.causes.tolist()
    log_densities = np.zeros(table.n_rows)
    for cause in causes:
        so_far = [
            family.with_only(parent for parent in family.parents if parent <= cause)
            for family in families
            if family.child <= cause
        ]
        table = table.with_values({cause: fit_classes(table, so_far, cause, rng).drawn(rng)[0]})
    for cause in causes:
        states, own_densities = fit_classes(table, families, cause, rng, has_start=True).drawn(rng)
        table = table.with_values({cause: states})
        log_densities += own_densities
    return Drawn(table, log_densities)
