"""Compiled scores for categorical data."""

import math
from collections.abc import Callable

import numpy as np
from pgmpy import structure_score

from ..._core.constants import NONE, padded
from ..._core.runtime import Runtime
from ..._data.table import Table
from ..entry import ScoreEntry
from ..protocols import Bounds, Extensions, LocalScore
from . import summaries
from .counter import Counter
from .penalties import Penalty
from .summaries import Dirichlet

_FEWEST_PREVIEW_ROWS, _MOST_PREVIEW_ROWS = 1_024, 16_384
_MOST_CELLS_A_ROW, _ROWS_A_FILLED_CELL, _FEWEST_FILLED = 4.0, 3, 12.0
_REGRET_SEAM = 0.01  # qNML's penalty may fall by less than this where one approximation takes over from another


class DiscreteScore(LocalScore):
    def __init__(self, table: Table, name: str, summary: Penalty | Dirichlet) -> None:
        self.name, self.constant = name, table.constant
        self._counter, self._summary = Counter(table), summary
        self._table, self.heeds_floors = table, isinstance(summary, Penalty)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, details = self._counter.summarise(batch, self._summary, runtime, floors)
        return scores, details

    def preview(self) -> LocalScore | None:
        """On a sample of the rows, with penalties in proportion."""
        n_rows, summary = self._table.n_rows, self._summary
        size = min(_MOST_PREVIEW_ROWS, n_rows // 4) // _FEWEST_PREVIEW_ROWS * _FEWEST_PREVIEW_ROWS
        if not size:
            return None
        if isinstance(summary, Penalty):
            summary = summary._replace(share=size / n_rows)
        rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
        return DiscreteScore(self._table.with_rows(rows), self.name, summary)

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        variables = np.arange(len(allowed))
        everyone = padded([np.flatnonzero(row).tolist() for row in allowed])
        batch = Extensions.of(variables, everyone, variables, np.full(len(allowed), NONE))
        best_fit = self._counter.summarise(batch, Penalty(0.0), runtime)[0]
        if isinstance(self._summary, Dirichlet):
            return _DirichletBounds(best_fit, self._counter.codes.n_states)
        return _PenaltyBounds(best_fit, self._counter, self._summary)


class _PenaltyBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, counter: Counter, charge: Penalty) -> None:
        self._best_fit = best_fit + (_REGRET_SEAM if len(charge.regrets) else 0)
        self._n_states, self._n_rows, self._charge = counter.codes.n_states.astype(float), counter.n_rows, charge

    def _penalty(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        return self._charge.of_tables(self._n_rows, self._n_states[parents].prod(axis=1), self._n_states[children])

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """No set fits better than all neighbours together, and the penalty only grows (de Campos and Ji 2011)."""
        return self._best_fit[children] - self._penalty(children, parents)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A parent adds no more fit than its own entropy given the others (de Campos et al. 2018)."""
        if len(self._charge.regrets):  # qNML charges less and less for one more parent
            return np.zeros(len(children), bool)
        entropy = detail_without - detail[:, None]
        share_of_penalty = 1 - 1 / self._n_states[parents[:, -detail_without.shape[1] :]]
        return (entropy <= self._penalty(children, parents)[:, None] * share_of_penalty).any(axis=1)


class _DirichletBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, n_states: np.ndarray) -> None:
        self._best_fit, self._log_states = best_fit, np.log(n_states)

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """A likelihood averaged over a prior is at most the greatest likelihood."""
        return self._best_fit[children]

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A cell's first row has probability at most 1 / states, and more parents only split cells."""
        return -detail * self._log_states[children] <= best


def _penalised(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    def build(table: Table, _: float) -> LocalScore:
        return DiscreteScore(table, name, Penalty(float(penalty(table.n_rows))))

    return ScoreEntry(name, "discrete", build, cls)


def _dirichlet(name: str, kind: int) -> ScoreEntry:
    return ScoreEntry(name, "discrete", lambda table, size: DiscreteScore(table, name, Dirichlet(kind, float(size))))


ENTRIES = (
    _penalised("bic-d", structure_score.BIC, lambda n_rows: math.log(n_rows) / 2),
    _penalised("aic-d", structure_score.AIC, lambda _: 1),
    _penalised("ll-d", structure_score.LogLikelihood, lambda _: 0),
    _dirichlet("bdeu", summaries.BDEU)._replace(pgmpy_class=structure_score.BDeu, takes_sample_size=True),
    _dirichlet("bds", summaries.BDS)._replace(differing_class=structure_score.BDs, takes_sample_size=True),
    _dirichlet("k2", summaries.K2)._replace(differing_class=structure_score.K2),
    ScoreEntry("qnml", "discrete", lambda table, _: DiscreteScore(table, "qnml", Penalty.of_qnml(table.n_rows))),
)


def _bounded_qnml(table: Table, _: float) -> LocalScore:
    """With few rows in a cell, qNML charges less than evenly spread noise gains. So such tables are ruled out."""
    most_filled = max(_FEWEST_FILLED, table.n_rows / _ROWS_A_FILLED_CELL)
    penalty = Penalty.of_qnml(table.n_rows)._replace(
        most_cells=_MOST_CELLS_A_ROW * table.n_rows,
        most_filled=most_filled,
        regret_weight=float(table.share_of_penalty),
    )
    return DiscreteScore(table, "qnml", penalty)


BOUNDED_QNML = ScoreEntry("qnml", "discrete", _bounded_qnml)
