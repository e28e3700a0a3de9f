"""Find the factors behind a table's likeness, and the arcs around them, by structural EM on the correlations.

Variables are numbered as in `_regression/factors.py`: the terms, and then the factors.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import special

from ..._core.constants import NONE, padded
from ..._core.runtime import Runtime
from ..._regression.factors import FactorFit, Scores, fit_factors, sheared, with_factors
from ..._scores.gaussian.correlations import MOST_FOR_MATRIX
from ..._scores.gaussian.scores import RootScore
from ..._scores.priors import FEWEST_CHOICES
from ..._search.ordering.gaussian.search import GaussianSearch
from ..._search.problem import Problem
from ..._table.causes import FEWEST_CHILDREN
from .starts import dense_sets, traces

MOST_CAUSES = 12
_LEAST_GAIN = 0.05  # of a cycle of EM, in log-likelihood
_MOST_ROUNDS = 8  # of structural EM, from one start
_PATIENCE = 3  # a start is given up once so many more gains like its last would not beat the best
_SURCHARGE = 8.0  # on each arc from a term, for one search. The arcs that stand in for a factor then give way to it
_GAIN_OF_A_STRONG_ARC = 0.05  # in log-likelihood a row; its partial correlation is 0.3
_LUCK_OF_A_SEARCH = 8.0  # about what further rounds gain for each factor, where a table has many weak arcs
_USUAL_CROSS_LOADING = 0.2  # the deviation of its prior, as in Muthén and Asparouhov (2012)
_MOST_CROSS_LOADING_CHARGE = 4.0  # since a column may well have two strong causes
# For having any factor at all. A few arcs of one sign look much like a factor, so with less, small dense networks often
# get one. With more, a factor behind five columns is often missed.
_CHARGE_OF_ANY = 10.0
_MOST_TRACES = 4  # that are tried in vain, before the search ends
_MOST_DENSE_SETS = 2  # likewise
_ROWS_A_TERM = 2  # with fewer, partial correlations show no trace

Start = tuple[Scores, np.ndarray]
"""With the parents of each variable, padded."""


class Charges(NamedTuple):
    """What the score takes from the log-likelihood."""

    n_rows: float  # the effective ones
    of_parameter: float
    of_choice: float  # of one parent among all columns


class Model(NamedTuple):
    fit: FactorFit
    score: float

    @property
    def n_factors(self) -> int:
        return self.fit.scores.n_factors


class FactorSearch:
    """A factor pays once for the set of its children, and not for the choice of each. So may a term, or else a factor
    that merely copied a column with many effects would seem to gain.

    `owners` has each term's column. A term that `is_earlier` may be a parent of factors, and never a child. One that
    `is_past` is the child only of its like.
    """

    def __init__(
        self,
        roots: np.ndarray,
        owners: np.ndarray,
        is_earlier: np.ndarray,
        is_past: np.ndarray,
        charges: Charges,
        rng: np.random.Generator,
        runtime: Runtime,
    ) -> None:
        self._roots = roots
        self._owners = owners
        self._is_earlier = is_earlier
        self._is_past = is_past
        self._charges = charges
        self._rng = rng
        self._runtime = runtime
        self._n_terms = len(roots)
        self._n_columns = len(np.unique(owners))
        self._tried: set[frozenset[int]] = set()

    def run(self) -> Model:
        none = Scores.of_none(self._n_terms)
        best = self._fitted(none, self._searched(none, None))
        while best.n_factors < MOST_CAUSES and (better := self._improved(best)):
            best = better
        return best

    def rival(self, model: Model, factor: int) -> Model:
        """The best model without this factor that is found from there."""
        scores, parents = self._without(model.fit.scores, model.fit.parents, factor)
        return self._settled(scores, self._searched(scores, parents), model.score)

    def _merged(self, model: Model, factor: int) -> Model:
        """With the term that is closest to the factor in its place. That column may be the cause itself."""
        return self._fitted(*self._without(model.fit.scores, self._with_stand_in(model.fit, factor), factor))

    def _with_stand_in(self, fit: FactorFit, factor: int) -> np.ndarray:
        variable = self._n_terms + factor
        stand_in = int(np.abs(self._roots @ (fit.scores.weights[factor] @ self._roots)).argmax())
        graph = nx.empty_graph(len(fit.parents), nx.DiGraph)
        graph.add_edges_from((parent, child) for child, own in enumerate(fit.parents.tolist()) for parent in own)
        graph.remove_nodes_from([NONE])
        after_factor = nx.descendants(graph, variable)
        graph.remove_edges_from([(parent, stand_in) for parent in after_factor])
        graph.add_edges_from([(stand_in, child) for child in graph.succ[variable] if child != stand_in])
        is_free = stand_in in after_factor  # else it may lie before the factor's parents
        graph.add_edges_from([(parent, stand_in) for parent in graph.pred[variable] if is_free])
        return padded([sorted(graph.pred[child]) for child in range(len(fit.parents))])

    def n_children(self, parents: np.ndarray) -> np.ndarray:
        """Factor: the columns that it has arcs to."""
        of_terms = parents[: self._n_terms]
        factors = range(self._n_terms, len(parents))
        return np.array([len(set(self._owners[(of_terms == factor).any(axis=1)])) for factor in factors], int)

    def _improved(self, best: Model) -> Model | None:
        to_beat = best.score + self._charges.of_parameter
        for scores, parents in self._starts(best.fit):
            if self._runtime.is_late():
                break
            trial = self._settled(scores, parents, best.score)
            n_new = trial.n_factors - best.n_factors
            if n_new > 1:  # then most arcs are new too, and the score is still far from its best
                trial = self._relaxed(trial)
            if trial.n_factors and trial.score > best.score - _LUCK_OF_A_SEARCH * n_new:
                trial = self._pruned(trial if n_new > 1 else self._relaxed(trial))
                if trial.n_factors and trial.score > to_beat:
                    return trial
        return None

    def _starts(self, fit: FactorFit) -> Iterator[Start]:
        if not fit.scores.n_factors:
            yield from self._from_components()
        yield from islice(self._from_traces(fit), _MOST_TRACES)
        yield from islice(self._from_dense_sets(fit), _MOST_DENSE_SETS)

    def _from_components(self) -> Iterator[Start]:
        """All the leading components that chance would not give (Marchenko and Pastur 1967).

        Only the strongest arcs are there from the start. Without them, a factor would shrink to two close terms.
        """
        variances = np.square(np.linalg.svd(self._roots, compute_uv=False))
        n_beyond_chance = np.count_nonzero(variances > (1 + math.sqrt(self._n_terms / self._charges.n_rows)) ** 2)
        count = min(int(n_beyond_chance), MOST_CAUSES, self._n_columns // FEWEST_CHILDREN)
        if count:
            no_arcs = np.empty((self._n_terms, 0), np.int32)
            fit = fit_factors(self._roots, no_arcs, Scores.of_none(self._n_terms), np.inf)
            terms = np.arange(self._n_terms)
            scores = with_factors(self._roots, fit, terms, count)
            surcharge = _GAIN_OF_A_STRONG_ARC * self._charges.n_rows
            strong = self._searched(scores, self._with_children(no_arcs, terms, count), surcharge)[: self._n_terms]
            yield scores, self._with_children(np.where(strong < self._n_terms, strong, NONE), terms, count)

    def _from_traces(self, fit: FactorFit) -> Iterator[Start]:
        if self._n_terms > MOST_FOR_MATRIX or self._charges.n_rows < _ROWS_A_TERM * self._n_terms:
            return
        for members, weights in traces(fit.scores.completed(self._roots), self._n_terms, self._charges.n_rows):
            if self._is_untried(members):
                scores = fit.scores.with_sum(np.bincount(members, weights, len(fit.parents)), self._roots)
                parents = self._with_children(_without_arcs_among(fit.parents, members), members, 1)
                yield scores, self._searched(scores, parents, _SURCHARGE)

    def _from_dense_sets(self, fit: FactorFit) -> Iterator[Start]:
        children, places = np.nonzero(fit.parents[: self._n_terms] != NONE)
        arcs = zip(children.tolist(), fit.parents[children, places].tolist(), strict=True)
        owners = self._owners
        graph = nx.Graph((u, v) for u, v in arcs if v < self._n_terms and owners[u] != owners[v])
        for members in (np.array(sorted(own)) for own in dense_sets(graph)):
            if len(members) > FEWEST_CHILDREN and self._is_untried(members):  # a triangle fits as well as its factor
                parents = _without_arcs_among(fit.parents, members)
                scores = with_factors(self._roots, fit_factors(self._roots, parents, fit.scores, np.inf), members, 1)
                yield scores, self._with_children(parents, members, 1)

    def _is_untried(self, members: np.ndarray) -> bool:
        """They count as tried from then on."""
        key = frozenset(members.tolist())
        is_untried = key not in self._tried
        self._tried.add(key)
        return is_untried

    def _with_children(self, parents: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
        """With so many more factors, each a parent of the terms among these variables."""
        terms = members[members < self._n_terms]
        factors = np.full((len(parents), count), NONE)
        factors[terms[~self._is_earlier[terms]]] = len(parents) + np.arange(count)
        return _compact(np.pad(np.hstack([parents, factors]), ((0, count), (0, 0)), constant_values=NONE))

    def _settled(self, scores: Scores, parents: np.ndarray, to_beat: float) -> Model:
        """Take turns at fitting the factors and at searching for the arcs."""
        model = self._fitted(scores, parents)._replace(score=-np.inf)
        for _ in range(_MOST_ROUNDS):
            scores = sheared(self._roots, model.fit, self._charges.of_parameter / self._charges.n_rows)
            following = self._fitted(*self._without_idle(scores, self._searched(scores, model.fit.parents)))
            gain = following.score - model.score
            model = following if gain > 0 else model
            if gain < 1 or model.score + _PATIENCE * gain < to_beat or not model.n_factors:
                break
        return model

    def _relaxed(self, model: Model) -> Model:
        """Arcs among a factor's children hold its loadings in a local optimum, so they are made to earn their place."""
        while not self._runtime.is_late():
            scores, parents = model.fit.scores, model.fit.parents
            trial = self._settled(scores, self._searched(scores, parents, _SURCHARGE), model.score)
            if trial.score < model.score + 1:
                break
            model = trial
        return model

    def _pruned(self, model: Model) -> Model:
        factor = model.n_factors - 1
        while factor >= 0 and not self._runtime.is_late():
            model = self._with_or_without(model, factor)
            factor = min(factor, model.n_factors) - 1
        return model

    def _with_or_without(self, model: Model, factor: int) -> Model:
        merged = self._merged(model, factor)
        if merged.score > model.score:
            return merged
        rival = self.rival(model, factor)
        if rival.score > model.score + _LUCK_OF_A_SEARCH:
            restored = self._restored(rival, model, factor)
            return rival if rival.score > restored.score + _LUCK_OF_A_SEARCH else restored
        return model

    def _restored(self, rival: Model, model: Model, factor: int) -> Model:
        """The rival with the model's factor put back, since it may only have gained by its further rounds elsewhere."""
        children = np.flatnonzero((model.fit.parents[: self._n_terms] == self._n_terms + factor).any(axis=1))
        own = model.fit.scores.mixed(np.eye(model.n_factors)[[factor]], self._roots)
        parents = self._with_children(_without_arcs_among(rival.fit.parents, children), children, 1)
        return self._settled(rival.fit.scores.joined(own), parents, rival.score)

    def _without_idle(self, scores: Scores, parents: np.ndarray) -> Start:
        for factor in np.flatnonzero(self.n_children(parents) < FEWEST_CHILDREN)[::-1].tolist():
            scores, parents = self._without(scores, parents, factor)
        return scores, parents

    def _without(self, scores: Scores, parents: np.ndarray, factor: int) -> Start:
        variable = self._n_terms + factor
        parents = np.delete(parents, variable, axis=0)
        parents = np.where(parents == variable, NONE, parents - (parents > variable))
        return scores.mixed(np.delete(np.eye(scores.n_factors), factor, axis=0), self._roots), _compact(parents)

    def _searched(self, scores: Scores, parents: np.ndarray | None, surcharge: float = 0.0) -> np.ndarray:
        """One round of PERM from these parents or, with none, a whole search."""
        n_terms = self._n_terms
        n_variables = n_terms + scores.n_factors
        allowed = ~np.eye(n_variables, dtype=bool)
        allowed[:n_terms, :n_terms] &= ~np.outer(self._is_past, ~self._is_past)
        allowed[n_terms:, :n_terms] = self._is_earlier
        allowed[:n_terms, n_terms:] = ~self._is_earlier[:, None]
        n_children = np.empty(0) if parents is None else self.n_children(parents)
        odds_of_loadings = (self._n_columns - n_children + 1) / n_children.clip(min=FEWEST_CHILDREN)
        charges = self._arc_charges(np.log(odds_of_loadings).clip(min=0), surcharge)
        score = RootScore(scores.completed(self._roots), self._charges.n_rows, charges)
        problem = Problem(score, allowed, n_variables, self._rng, self._runtime, np.empty((n_variables, 0), np.int32))
        if parents is not None:
            problem = problem._replace(first_graph=parents[:, : problem.most_heuristic_parents].copy(), most_rounds=1)
        search = GaussianSearch(problem, score.regressions)
        search.run()
        return search.graph.parents

    def _arc_charges(self, of_loadings: np.ndarray, surcharge: float) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """`of_loadings` is each factor's charge for the choice of a child. Arcs within one column are free."""
        n_terms = self._n_terms
        of_parents = np.concatenate([np.full(n_terms, self._charges.of_choice + surcharge), of_loadings])
        owners = np.concatenate([self._owners, -1 - np.arange(len(of_loadings))])

        def charges(children: np.ndarray, parents: np.ndarray) -> np.ndarray:
            of_choice = np.where((children >= n_terms) & (parents >= n_terms), 0, of_parents[parents])
            return (owners[children] != owners[parents]) * (self._charges.of_parameter + of_choice)

        return charges

    def _fitted(self, scores: Scores, parents: np.ndarray) -> Model:
        n_rows, of_parameter, of_choice = self._charges
        fit = fit_factors(self._roots, parents, scores, _LEAST_GAIN / n_rows)
        children, places = np.nonzero(parents != NONE)
        tails = parents[children, places]
        owners = np.concatenate([self._owners, -1 - np.arange(scores.n_factors)])
        is_charged = owners[children] != owners[tails]
        n_children = np.bincount(tails[is_charged & (children < self._n_terms)], minlength=len(parents))
        of_sets = of_parameter + of_choice + _log_combinations(max(self._n_terms, FEWEST_CHOICES), n_children)
        of_terms = np.minimum(of_sets, of_choice * n_children)[: self._n_terms].sum()
        of_factors = of_sets[self._n_terms :].sum() + _CHARGE_OF_ANY * (scores.n_factors > 0)
        of_earlier = of_choice * np.count_nonzero((children >= self._n_terms) & (tails < self._n_terms))
        penalty = of_parameter * is_charged.sum() + of_terms + of_factors + of_earlier
        return Model(fit, n_rows * fit.log_likelihood - penalty - _cross_loading_charge(fit))


def _cross_loading_charge(fit: FactorFit) -> float:
    """Many mixtures of the factors fit about equally well. This prefers one in which a term has one large loading."""
    squares = np.sort(np.square(fit.loadings()[: fit.scores.weights.shape[1]]), axis=1)[:, :-1]
    return float(np.minimum(squares / (2 * _USUAL_CROSS_LOADING**2), _MOST_CROSS_LOADING_CHARGE).sum())


def _log_combinations(n_terms: int, counts: np.ndarray) -> np.ndarray:
    return special.gammaln(n_terms + 1) - special.gammaln(counts + 1) - special.gammaln(n_terms - counts + 1)


def _without_arcs_among(parents: np.ndarray, members: np.ndarray) -> np.ndarray:
    is_member = np.isin(np.arange(len(parents)), members)
    return np.where(is_member[:, None] & np.isin(parents, members), NONE, parents)


def _compact(parents: np.ndarray) -> np.ndarray:
    """With the padding last, and no more of it than is needed."""
    parents = -np.sort(-parents, axis=1)
    return np.ascontiguousarray(parents[:, : (parents != NONE).sum(axis=1).max()], np.int32)
