"""The independences that a drawn graph implies, which of them the rows contradict, and what would mend that.

Each column is independent of all that does not follow from it, given its parents or, with hidden causes, its pillow.
"""

import math
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats

from ..._core.blas import one_blas_thread
from ..._core.messages import advice, option
from ..._core.notices import InputError, notify
from ..._core.runtime import Runtime
from ..._learn.input import Input
from ..._network.graphs.drawn import DrawnGraph
from ..._table.time.timeline import plain_name
from .independence import Dependence, IndependenceTest

FALSE_DISCOVERIES = 0.08
"""The share of the violations that may be chance. So it also bounds the chance that a true graph has any."""
LEAST_EFFECT = 0.1
"""Of a violation. Many rows show weaker links between almost any two columns."""
NEEDED_LEVEL = 0.05
MOST_VARIABLES = 200
_MOST_MENDS = 10
_MOST_TRIED = 30  # edges, those of the worst violations
_TYPES = {"one": object, "other": object, "given": object, "p": float, "effect": float, "is_violated": bool}


class Implication(NamedTuple):
    one: Hashable
    other: Hashable  # `one` does not follow from it, so an arc could lead this way
    given: tuple[Hashable, ...]


class Tested(NamedTuple):
    implication: Implication
    dependence: Dependence
    is_violated: bool = False


class Mend(NamedTuple):
    tail: Hashable
    head: Hashable
    effect: float
    n_mended: int  # of the violations


def require_checkable(given: Input) -> None:
    if len(given.table.names) > MOST_VARIABLES:
        raise InputError(
            f"{option('network')} has {len(given.table.names):,} variables, and can be checked with up to "
            f"{MOST_VARIABLES}. Check a part that holds all its own ancestors."
        )


class Checks:
    @one_blas_thread
    def __init__(self, given: Input, runtime: Runtime) -> None:
        self._network = cast(DrawnGraph, given.recipe.network)
        self._table = table = given.in_population().table
        self._diagram = self._network.diagram(table.schema)
        self._test = IndependenceTest(table)
        self._names = [name for name in table.names if name in self._diagram.directed]
        implied = list(self._implied())
        found = []
        for implication in runtime.progress("Checking the network", "tests", iterable=implied):
            runtime.check_time()
            found.append(self._test(*implication))
        p_values, effects = np.reshape(found, (-1, 2)).T
        is_clear = np.zeros(len(found), bool)
        is_clear[~np.isnan(p_values)] = (
            stats.false_discovery_control(p_values[~np.isnan(p_values)]) <= FALSE_DISCOVERIES
        )
        self._greatest_clear_p = p_values[is_clear].max(initial=0)
        self.n_weak = int(np.count_nonzero(is_clear & (np.abs(effects) < LEAST_EFFECT)))
        self.n_untested = int(np.isnan(p_values).sum())
        tested = map(Tested, implied, found, (is_clear & (np.abs(effects) >= LEAST_EFFECT)).tolist())
        self.tests = sorted(tested, key=_worst_first)
        self.violations = [own for own in self.tests if own.is_violated]

    def _implied(self) -> Iterator[Implication]:
        """Of a series, the graph says nothing of what came before an earlier value, or of how that bears on a trait."""
        schema = self._table.schema
        directed = self._diagram.directed
        ancestors = {name: self._diagram.with_ancestors([name]) for name in self._names}
        seen = set()
        for other in (name for name in self._names if not schema[schema.variables[name]].is_past):
            later = {other, *nx.descendants(directed, other), *schema.times}
            for one in (name for name in self._names if name not in later):
                pillow = self._diagram.pillow(other, ancestors[one] | ancestors[other])
                statement = frozenset((one, other)), frozenset(pillow)
                if one not in pillow and statement not in seen and (other not in schema.traits or one in schema.traits):
                    seen.add(statement)
                    yield Implication(one, other, self._in_order(pillow))

    def _in_order(self, names: set[Hashable]) -> tuple[Hashable, ...]:
        return tuple(name for name in self._names if name in names)

    def frame(self) -> pd.DataFrame:
        rows = [
            (plain_name(one), plain_name(other), given, *dependence, is_violated)
            for (one, other, given), dependence, is_violated in self.tests
        ]
        return pd.DataFrame(rows, columns=list(_TYPES), dtype=object).astype(_TYPES)

    @cached_property
    def mends(self) -> list[Mend]:
        """Single edges, best first. Each is credited with the violations that no better one has mended."""
        mended_by = {}
        for (one, other, given), dependence, _ in self.violations[:_MOST_TRIED]:
            mended_by[one, other, dependence.effect] = self._mended_by(one, other)
            if self._stood_for_both_ways(one, other, given):
                mended_by[other, one, dependence.effect] = self._mended_by(other, one)
        mends: list[Mend] = []
        while any(mended_by.values()) and len(mends) < _MOST_MENDS:
            best = max(mended_by, key=lambda edge: len(mended_by[edge]))
            mends.append(Mend(*best, len(mended_by[best])))
            mended_by = {edge: own - mended_by[best] for edge, own in mended_by.items()}
        return mends

    def _stood_for_both_ways(self, one: Hashable, other: Hashable, given: tuple[Hashable, ...]) -> bool:
        """The two have the same parents, and either could be the child."""
        schema = self._table.schema
        may_be_child = not schema[schema.variables[one]].is_past and other not in schema.times
        return may_be_child and set(given) == set(self._diagram.directed.pred[one])

    def _mended_by(self, tail: Hashable, head: Hashable) -> set[Implication]:
        """Those that the graph would no longer imply, or would imply with one more column given, and then pass."""
        directed = self._diagram.directed
        later = {head, *nx.descendants(directed, head)}
        earlier = self._diagram.with_ancestors([tail])
        mended = set()
        for implication in (own.implication for own in self.violations):
            one, other, given = implication
            if {one, other} == {tail, head} or (other in earlier and one in later):
                mended.add(implication)
            elif head in (one, other) and tail not in given:
                parents = self._in_order({*given, *directed.pred[head], tail} - {one, other})
                p, effect = self._test(other if one == head else one, head, parents)
                if p > self._greatest_clear_p or abs(effect) < LEAST_EFFECT:
                    mended.add(implication)
        return mended

    @cached_property
    def unneeded(self) -> list[Tested]:
        """The drawn arcs whose ends the rows do not show to be related, given the head's other parents."""
        found = []
        for tail, head in self._network.dag.subgraph(self._names).edges:
            pillow = self._diagram.pillow(head, self._diagram.with_ancestors([head]))
            implication = Implication(tail, head, self._in_order(pillow - {tail}))
            found.append(Tested(implication, self._test(*implication)))
        return sorted((own for own in found if own.dependence.p > NEEDED_LEVEL), key=lambda own: -own.dependence.p)

    def tell_of_violations(self) -> None:
        if not self.violations:
            return
        (one, other, _), (_, effect), _ = self.violations[0]
        notify(
            "network_contradicted",
            f"The rows contradict {len(self.violations):,} of the {len(self.tests):,} independences that your network "
            f"implies. Most of all, {one!r} and {other!r} stay related, with a partial correlation of {effect:.2f}. "
            "Answers that rest on the network may be wrong.",
            f"{advice('The report', 'report.html')} lists them, with the edges that would mend most.",
            [one, other],
        )


def _worst_first(tested: Tested) -> tuple[bool, float]:
    """Violations by their size, and then the others by their p-value."""
    p, effect = tested.dependence
    return not tested.is_violated, -abs(effect) if tested.is_violated else math.inf if math.isnan(p) else p
