"""Compiled scores for categorical data, and the bounds by which an exact search prunes parent sets."""

import math
from collections.abc import Callable

import numpy as np
from pgmpy import structure_score

from ..._core.constants import NONE, padded
from ..._core.runtime import Runtime
from ..._table.table import Table
from .. import plans
from ..protocols import Bounds, Extensions, LocalScore, Policy, ScoreEntry
from . import summaries
from .counter import Counter
from .penalties import Penalty
from .summaries import Dirichlet

_ROWS_PER_PREVIEW_ROW = 4  # a smaller sample ranks worse; a larger one saves less
_PREVIEW_ROW_STEP = 1_024  # a sample is a multiple of this, which fills whole vectors; a smaller one saves nothing
_MOST_PREVIEW_ROWS = 16_384  # more would hardly improve the ranking

# The tables that "auto" allows. With a tighter limit, variables of many states lose true parents. A looser one finds
# hardly more, takes longer, and can give a model that is too large to fit.
_MOST_AUTO_CELLS_PER_ROW = 50.0

# The tables that bounded qNML allows. Looser limits let noise in as parents; tighter ones lose true parents.
_MOST_CELLS_PER_ROW = 4.0
_FEWEST_ROWS_PER_FILLED_CELL = 3
_FILLED_CELLS_ALWAYS_ALLOWED = 12.0

_REGRET_SEAM = 0.01  # qNML's penalty may fall by less than this where one approximation takes over from another


class DiscreteScore(LocalScore):
    """A penalised likelihood or a Dirichlet marginal likelihood, as `summary` says."""

    def __init__(self, table: Table, name: str, summary: Penalty | Dirichlet) -> None:
        self.name = name
        self.constant = table.constant
        self._table = table
        self._counter = Counter(table)
        self._summary = summary
        if isinstance(summary, Dirichlet):
            self.plan = plans.for_dirichlet_score(len(table.names), summary.kind == summaries.AVERAGED_BDEU)
        else:
            self.plan = plans.for_penalised_counts(len(table.names), table.n_rows)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, details = self._counter.summarise(batch, self._summary, runtime, floors)
        return scores, details

    def preview(self) -> LocalScore | None:
        """Return this score on a sample of the rows, with penalties in proportion, if there are enough rows."""
        n_rows = self._table.n_rows
        n_sampled = min(_MOST_PREVIEW_ROWS, n_rows // _ROWS_PER_PREVIEW_ROW)
        n_sampled -= n_sampled % _PREVIEW_ROW_STEP
        if n_sampled == 0:
            return None
        summary = self._summary
        if isinstance(summary, Penalty):
            summary = summary._replace(share_of_rows=n_sampled / n_rows)
        rows = np.sort(np.random.default_rng(0).choice(n_rows, n_sampled, replace=False))
        return DiscreteScore(self._table.with_rows(rows), self.name, summary)

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        variables = np.arange(len(allowed))
        all_allowed = padded([np.flatnonzero(row).tolist() for row in allowed])
        batch = Extensions.of(variables, all_allowed, variables, np.full(len(allowed), NONE))
        best_fit = self._counter.summarise(batch, Penalty(0.0), runtime)[0]
        if isinstance(self._summary, Dirichlet):
            return _DirichletBounds(best_fit, self._counter.codes.n_states)
        return _PenaltyBounds(best_fit, self._counter, self._summary)


class _PenaltyBounds(Bounds):
    """Bounds for a penalised likelihood. `best_fit` is each child's log-likelihood given all its allowed parents."""

    def __init__(self, best_fit: np.ndarray, counter: Counter, penalty: Penalty) -> None:
        self._is_qnml = len(penalty.regrets) > 0
        self._best_fit = best_fit + _REGRET_SEAM if self._is_qnml else best_fit
        self._n_states = counter.codes.n_states.astype(float)
        self._n_rows = counter.n_rows
        self._penalty = penalty

    def _penalties(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        n_configurations = self._n_states[parents].prod(axis=1)
        return self._penalty.of_tables(self._n_rows, n_configurations, self._n_states[children])

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """No set fits better than all neighbours together, and the penalty only grows (de Campos and Ji 2011)."""
        return self._best_fit[children] - self._penalties(children, parents)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A parent adds no more fit than its own entropy given the others (de Campos et al. 2018)."""
        if self._is_qnml:  # qNML charges less and less for one more parent
            return np.zeros(len(children), bool)
        optional_parents = parents[:, -detail_without.shape[1] :]
        # These are (n_sets, n_optional_parents). The entropy is summed over the rows.
        entropy = detail_without - detail[:, None]
        share_of_penalty = 1 - 1 / self._n_states[optional_parents]
        added_penalty = self._penalties(children, parents)[:, None] * share_of_penalty
        return (entropy <= added_penalty).any(axis=1)


class _DirichletBounds(Bounds):
    """Bounds for a Dirichlet score. `best_fit` is each child's log-likelihood given all its allowed parents."""

    def __init__(self, best_fit: np.ndarray, n_states: np.ndarray) -> None:
        self._best_fit = best_fit
        self._log_states = np.log(n_states)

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
        n_filled_cells = detail
        return -n_filled_cells * self._log_states[children] <= best


def _penalised(name: str, pgmpy_class: type, per_parameter: Callable[[int], float]) -> ScoreEntry:
    """Return the entry of a likelihood whose penalty for each parameter is this function of the number of rows."""

    def build(table: Table, _: Policy) -> LocalScore:
        return DiscreteScore(table, name, Penalty(float(per_parameter(table.n_rows))))

    return ScoreEntry(name, "discrete", build, pgmpy_class)


def _dirichlet(name: str, kind: int) -> ScoreEntry:
    def build(table: Table, policy: Policy) -> LocalScore:
        return DiscreteScore(table, name, Dirichlet(kind, float(policy.equivalent_sample_size)))

    return ScoreEntry(name, "discrete", build)


ENTRIES = (
    _penalised("bic-d", structure_score.BIC, lambda n_rows: math.log(n_rows) / 2),
    _penalised("aic-d", structure_score.AIC, lambda _: 1),
    _penalised("ll-d", structure_score.LogLikelihood, lambda _: 0),
    _dirichlet("bdeu", summaries.BDEU)._replace(pgmpy_class=structure_score.BDeu, takes_sample_size=True),
    _dirichlet("bds", summaries.BDS)._replace(differing_class=structure_score.BDs, takes_sample_size=True),
    _dirichlet("k2", summaries.K2)._replace(differing_class=structure_score.K2),
    ScoreEntry(
        "bdeu-averaged",
        "discrete",
        lambda table, _: DiscreteScore(table, "bdeu-averaged", Dirichlet(summaries.AVERAGED_BDEU)),
    ),
    ScoreEntry("qnml", "discrete", lambda table, _: DiscreteScore(table, "qnml", Penalty.of_qnml(table.n_rows))),
)


def _bounded_qnml(table: Table, _: Policy) -> LocalScore:
    """Return qNML without the tables that have few rows in a cell, where it charges less than noise gains."""
    penalty = Penalty.of_qnml(table.n_rows)._replace(
        most_cells=_MOST_CELLS_PER_ROW * table.n_rows,
        most_filled_cells=max(_FILLED_CELLS_ALWAYS_ALLOWED, table.n_rows / _FEWEST_ROWS_PER_FILLED_CELL),
    )
    return DiscreteScore(table, "qnml", penalty)


BOUNDED_QNML = ScoreEntry("qnml", "discrete", _bounded_qnml)


def _bounded_averaged_bdeu(table: Table, _: Policy) -> LocalScore:
    """Return averaged BDeu without the tables that are far larger than the data.

    A subsample gets no discount on it, as it does on BIC's penalty. A table with one row for each configuration fits
    even noise perfectly, so any discount would make such tables the best.
    """
    prior = Dirichlet(summaries.AVERAGED_BDEU, most_cells=_MOST_AUTO_CELLS_PER_ROW * table.n_rows)
    return DiscreteScore(table, "bdeu-averaged", prior)


BOUNDED_AVERAGED_BDEU = ScoreEntry("bdeu-averaged", "discrete", _bounded_averaged_bdeu)
