"""A prior over graphs, in which each arc has its own odds. It turns any local score into a posterior."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._core.messages import listed_arcs, require_choice
from .._core.notices import InputError, InputTypeError
from .._core.runtime import Runtime
from .._table.column import design_effect, effect_of_levels
from .._table.edge_matrices import numbered_pairs
from .._table.table import Table
from .protocols import Bounds, Extensions, LocalScore, ScoreWrapper

PRIORS = ("uniform", "sparse")
FEWEST_CHOICES = 20  # a small table is not taken to be dense
_INTO_A_CATEGORY = 1.0  # such an arc from a measurement often fits about as well as its reverse, the simpler model
# A table with a time to an event was collected for its prognosis, so that has about so many times the usual parents.
# With fewer it predicts clearly worse than a Cox model. With 8, about one table in ten gives it a false parent.
_PARENTS_OF_A_TIME = 8
_CHOICES_OF_OWN_PAST = 2  # for each step of lag
_CATEGORY, _MEASUREMENT, _TIME, _NO_PARENT = range(4)


class ClusterCharges(NamedTuple):
    """Where rows come in clusters, an arc's gain overstates its evidence by the pair's design effect D.

    It should be judged by gain / D, against BIC's penalty for n / D rows and its prior odds. Multiplied through by D,
    that is the plain score with a further charge for each arc, which any score and any search can take.
    """

    correlations: np.ndarray  # variable + 1: intraclass; 0 for NONE
    removed_variances: np.ndarray  # variable + 1
    n_terms: np.ndarray  # variable + 1
    cluster_size: float
    n_rows: int
    share_of_penalty: float

    @classmethod
    def of(cls, table: Table, share_of_penalty: float) -> "ClusterCharges":
        correlations, sizes = zip(*(column.clustering for column in table.columns), strict=True)
        n_terms = np.append(table.columns.n_terms, 0)
        removed_variances = np.array([*(column.removed_variance for column in table.columns), 0])
        return cls(np.append(correlations, 0), removed_variances, n_terms, max(sizes), table.n_rows, share_of_penalty)

    def applied_to(self, odds: np.ndarray, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        design_effects = design_effect(self.cluster_size, self.correlations[children], self.correlations[parents])
        design_effects += effect_of_levels(
            self.cluster_size, self.correlations[parents], self.removed_variances[children]
        )
        weights = design_effects * np.log(np.maximum(self.n_rows / design_effects, 2)) / 2
        surcharges = self.share_of_penalty * (weights - math.log(self.n_rows) / 2).clip(min=0)  # of a parameter
        return design_effects * odds - surcharges * self.n_terms[children] * self.n_terms[parents]


class Prior(NamedTuple):
    """Log odds of arcs. The empty graph has 0, and NONE is a parent that costs nothing."""

    name: str
    kinds: np.ndarray  # variable + 1: _CATEGORY, _MEASUREMENT or _TIME, and last _NO_PARENT, for NONE
    by_kind: np.ndarray  # child's kind x parent's kind
    keys: np.ndarray  # the arcs with odds of their own, as child * (variables + 1) + parent, in rising order
    odds: np.ndarray  # of those
    shares: np.ndarray | None = None  # variable + 1: the other arcs' odds are multiplied by this at both ends
    cluster_charges: ClusterCharges | None = None  # `odds` include them

    @property
    def is_flat(self) -> bool:
        return self.name == "uniform" and self.cluster_charges is None

    def of_arcs(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        usual = self.by_kind[self.kinds[children], self.kinds[parents]]
        if self.shares is not None:
            usual = usual * self.shares[children] * self.shares[parents]
        if self.cluster_charges is not None:
            usual = self.cluster_charges.applied_to(usual, children, parents)
        if not len(self.keys):
            return usual
        wanted = children.astype(np.int64) * len(self.kinds) + parents
        at = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == wanted, self.odds[at], usual)

    @property
    def arcs(self) -> np.ndarray:
        """(child, parent) of those with odds of their own."""
        return np.column_stack(np.divmod(self.keys, len(self.kinds)))


def check_prior(structure_prior: Any) -> None:
    if isinstance(structure_prior, str):
        require_choice("structure_prior", structure_prior, PRIORS)
    elif isinstance(structure_prior, Mapping):
        for arc, probability in structure_prior.items():
            if not isinstance(probability, Real) or not 0 < float(probability) < 1:
                shown = listed_arcs([arc]) if isinstance(arc, tuple) and len(arc) == 2 else repr(arc)
                raise InputError(
                    f"structure_prior gives {shown} the probability {probability!r}. Give a number above 0 and below "
                    "1. An arc that is certain or impossible belongs in expert_knowledge."
                )
    elif structure_prior is not None:
        raise InputTypeError(
            'structure_prior must be "uniform", "sparse" or a dict such as {("age", "risk"): 0.9}, '
            f"not {structure_prior!r}."
        )


def make_prior(name: str, table: Table, given: Mapping[Any, float] = {}, share_of_penalty: float = 1.0) -> Prior:
    """`given` has the probabilities of some arcs, and the others follow the named prior."""
    kinds = np.append(np.where(table.columns.is_measurement, _MEASUREMENT, _CATEGORY), _NO_PARENT)
    kinds[list(table.schema.events.values())] = _TIME
    by_kind = np.zeros((_NO_PARENT, _NO_PARENT + 1))
    if name == "sparse":
        by_kind[:, :_NO_PARENT] = -share_of_penalty * _sparse_charges(table)
    if given:
        name += f", with probabilities for {len(given):,} {'arc' if len(given) == 1 else 'arcs'}"
    parents, children = numbered_pairs("structure_prior", given, table.names).T
    odds = np.array([math.log(probability / (1 - probability)) for probability in map(float, given.values())])
    if name.startswith("sparse"):
        own_parents, own_children, own_odds = _own_past(table, given, share_of_penalty)
        parents, children = np.append(parents, own_parents), np.append(children, own_children)
        odds = np.append(odds, own_odds)
    keys = children * len(kinds) + parents
    cluster_charges = None
    if table.clusters is not None:
        cluster_charges = ClusterCharges.of(table, share_of_penalty)
        odds = cluster_charges.applied_to(odds, children, parents)
    order = np.argsort(keys)
    return Prior(name, kinds, by_kind, keys[order], odds[order], _shares_of_charge(table), cluster_charges)


def _own_past(table: Table, given: Mapping[Any, float], share_of_penalty: float) -> tuple[np.ndarray, ...]:
    """The parents, the children and the log odds of the arcs from a series' own earlier values.

    They are no surprise, and the less so the more recent. A penalty that was raised against chance links between series
    is paid back to them.
    """
    earlier = [column for column in table.columns if column.lag and (column.name, column.source) not in given]
    variables = table.schema.variables
    ends = np.array([(variables[column.name], variables[column.source]) for column in earlier], np.int64).reshape(-1, 2)
    charges = min(1, share_of_penalty) * np.log([_CHOICES_OF_OWN_PAST * column.lag for column in earlier])
    return *ends.T, max(0, share_of_penalty - 1) * math.log(table.n_rows) / 2 - charges


def _shares_of_charge(table: Table) -> np.ndarray | None:
    """The more columns a hidden cause moves, the less of a surprise is one more. Each pays only its log odds.

    A trend, a season or a level is no surprise at all. Were it charged for, another series would stand in for it.
    """
    reaches = np.array([*(column.reach for column in table.columns), 0])
    is_context = np.append(table.columns.is_context, False)
    if not (reaches.any() or is_context.any()):
        return None
    return (-special.logit(reaches) / charge_of_choice(table)).clip(0, 1) * ~is_context


def charge_of_choice(table: Table) -> float:
    """An arc pays for the choice of its parent among all columns.

    With about as many columns as rows, or more, chance fits are better than the scores allow for, and the more so
    the more states there are.
    """
    n_columns = max(1, int((~table.constant).sum()))
    mean_terms = int(table.columns.n_terms[~table.constant].sum()) / n_columns
    return math.log(max(n_columns, FEWEST_CHOICES)) + mean_terms * math.log1p(n_columns / table.n_clusters)


def _sparse_charges(table: Table) -> np.ndarray:
    """Child's kind x parent's kind."""
    charges = np.full((_NO_PARENT, _NO_PARENT), charge_of_choice(table))
    charges[_CATEGORY, _MEASUREMENT] += _INTO_A_CATEGORY
    charges[_TIME] -= math.log(_PARENTS_OF_A_TIME)
    return charges


class WithPrior(ScoreWrapper):
    def __init__(self, score: LocalScore, prior: Prior) -> None:
        super().__init__(score)
        self._prior = prior
        self.favoured = prior.arcs[prior.odds > 0]
        self._best_odds = prior.by_kind[prior.kinds[:-1], :_NO_PARENT].max(axis=1)  # child: of any one arc into it
        if prior.shares is not None:
            self._best_odds *= prior.shares[:-1] * prior.shares.min()
        np.maximum.at(self._best_odds, prior.arcs[:, 0], prior.odds)
        inner = score.regressions
        if inner is not None:
            self.regressions = inner._replace(
                charges=lambda children, parents: inner.charges(children, parents) - prior.of_arcs(children, parents),
            )

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        base_odds = self._prior.of_arcs(batch.children[:, None], batch.parents).sum(axis=1)
        if floors is not None:
            floors = floors - base_odds - self._best_odds[batch.children]
        scores, detail = self._score.evaluate(batch, runtime, floors)
        n_extensions = np.diff(batch.start)  # base
        extra_odds = self._prior.of_arcs(np.repeat(batch.children, n_extensions), batch.extra)
        scores += np.repeat(base_odds, n_extensions) + extra_odds
        return scores, detail

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        inner = self._score.bounds(allowed, runtime)
        return inner if type(inner) is Bounds else _PriorBounds(inner, self._prior, allowed)


class _PriorBounds(Bounds):
    def __init__(self, inner: Bounds, prior: Prior, allowed: np.ndarray) -> None:
        self._inner = inner
        self._prior = prior
        children, parents = prior.arcs.T
        self._rewards = np.bincount(children, prior.odds.clip(min=0) * allowed[children, parents], len(allowed))

    def _best_case(self, children: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """A superset pays this set's charges, and may collect every reward."""
        return odds.clip(max=0).sum(axis=1) + self._rewards[children]

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        odds = self._prior.of_arcs(children[:, None], parents)
        return self._inner.ceiling(children, parents) + self._best_case(children, odds)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A parent that adds too little fit is still worth keeping for its reward."""
        odds = self._prior.of_arcs(children[:, None], parents)
        to_beat = best - self._best_case(children, odds)
        return self._inner.hopeless(children, parents, detail, detail_without, to_beat) & (odds <= 0).all(axis=1)


class WithRequiredParents(ScoreWrapper):
    """Gives minus infinity to a family that lacks a required parent, so that no heuristic needs to check.

    `required` has a (child, parent) row per arc.
    """

    def __init__(self, score: LocalScore, required: np.ndarray) -> None:
        super().__init__(score)
        n_variables = len(score.constant)
        children, parents = required.T
        self._n_required = np.bincount(children, minlength=n_variables)
        self._is_required = np.zeros((n_variables, n_variables + 1), bool)  # [child, parent]; the last column is NONE
        self._is_required[children, parents] = True

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, detail = self._score.evaluate(batch, runtime, floors)
        n_in_base = self._is_required[batch.children[:, None], batch.parents].sum(axis=1)  # (n_bases,)
        n_absent = self._n_required[batch.children] - n_in_base
        bases = batch.bases()
        extra_is_required = self._is_required[batch.children[bases], batch.extra]  # (n_extensions,)
        scores[n_absent[bases] - extra_is_required > 0] = -np.inf
        return scores, detail
