"""A score that hands each child to a score of its own. Children that share one share a *regime*."""

from collections.abc import Iterator

import numpy as np

from .._core.runtime import Runtime
from .._table.table import Table
from .mixed.hazards import survival_score
from .protocols import Bounds, Extensions, LocalScore, Policy, ScoreEntry, ScoreWrapper

_OTHERS, _SURVIVAL = range(2)


class ByChild(ScoreWrapper):
    """`regimes` has a number for each variable. A child whose regime has no score scores 0. `usual` lends its name."""

    def __init__(self, usual: LocalScore, regimes: np.ndarray, scores: dict[int, LocalScore]) -> None:
        super().__init__(usual)
        self._regimes = regimes
        self._scores = scores

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = np.zeros(len(batch.extra))
        detail = np.zeros(len(batch.extra))
        regimes = self._regimes[batch.children]  # base
        n_extensions = np.diff(batch.start)  # base
        for regime in self._scores.keys() & set(regimes.tolist()):
            bases = regimes == regime
            extensions = np.repeat(bases, n_extensions)
            start = np.append(0, n_extensions[bases].cumsum())
            part = Extensions(batch.children[bases], batch.parents[bases], start, batch.extra[extensions])
            own_floors = None if floors is None else floors[bases]
            scores[extensions], detail[extensions] = self._scores[regime].evaluate(part, runtime, own_floors)
        return scores, detail

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        parts = {
            regime: score.bounds(allowed & (self._regimes == regime)[:, None], runtime)
            for regime, score in self._scores.items()
        }
        return Bounds() if all(type(part) is Bounds for part in parts.values()) else _ByRegime(self._regimes, parts)


class _ByRegime(Bounds):
    def __init__(self, regimes: np.ndarray, parts: dict[int, Bounds]) -> None:
        self._regimes = regimes
        self._parts = parts

    def _each(self, children: np.ndarray) -> Iterator[tuple[Bounds, np.ndarray]]:
        """Each regime's bounds, and which of these children belong to it."""
        regimes = self._regimes[children]
        return ((self._parts[regime], regimes == regime) for regime in self._parts.keys() & set(regimes.tolist()))

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        ceilings = np.zeros(len(children))
        for part, sets in self._each(children):
            ceilings[sets] = part.ceiling(children[sets], parents[sets])
        return ceilings

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        found = np.zeros(len(children), bool)
        for part, sets in self._each(children):
            found[sets] = part.hopeless(children[sets], parents[sets], detail[sets], detail_without[sets], best[sets])
        return found


class WithSurvival(ByChild):
    """For a table with a time to an event. That variable has no children, so any score can serve the others."""

    def __init__(self, table: Table, policy: Policy, entry: ScoreEntry) -> None:
        others = entry.build(table.without_survival(), policy)
        regimes = np.full(len(table.names), _OTHERS)
        regimes[table.schema.survival] = _SURVIVAL
        super().__init__(others, regimes, {_OTHERS: others, _SURVIVAL: survival_score(table, policy)})
        self.constant = table.constant
        if self.regressions is not None:  # they know nothing of the time
            self.regressions = self.regressions._replace(is_sketch=True)

    def preview(self) -> LocalScore | None:
        others = self._scores[_OTHERS].preview()
        survival = self._scores[_SURVIVAL].preview()
        if others is None or survival is None:
            return None
        return ByChild(others, self._regimes, {_OTHERS: others, _SURVIVAL: survival})
