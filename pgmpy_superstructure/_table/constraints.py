"""What the caller knows of the arcs, and the roots, checked and turned into matrices."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from .._core.messages import listed, listed_arcs, option, require_columns, setting
from .._core.notices import InputError, InputTypeError
from .._core.pgmpy_api import Knowledge
from .edge_matrices import numbered_pairs, pair_matrix
from .interventions import FEWEST_FREE_ROWS

ROOT_TIER = 0


class OneWay(NamedTuple):
    """Tells the arcs that cannot turn round: the constraints forbid it, or experiments tell the two ways apart."""

    number: Mapping[Hashable, int] = {}
    allowed: np.ndarray = np.empty((0, 0), bool)  # [child, parent]
    by_experiment: frozenset[tuple[Hashable, Hashable]] = frozenset()

    def among(self, dag: nx.DiGraph) -> list[tuple[Hashable, Hashable]]:
        return [arc for arc in dag.edges() if arc in self.by_experiment or self._is_barred_in_reverse(*arc)]

    def _is_barred_in_reverse(self, tail: Hashable, head: Hashable) -> bool:
        if tail not in self.number or head not in self.number:
            return False
        parent, child = self.number[tail], self.number[head]
        return bool(self.allowed[child, parent] > self.allowed[parent, child])


class Constraints(NamedTuple):
    allowed: np.ndarray  # [child, parent]
    required: np.ndarray = np.empty((0, 2), np.int64)  # a row (child, parent) for each arc
    is_free: bool = True  # all arcs are allowed. Among thousands of variables, each pass over them takes long

    def one_way(self, names: list[Hashable]) -> OneWay:
        return OneWay() if self.is_free else OneWay({name: v for v, name in enumerate(names)}, self.allowed)

    def with_variables(self, variables: np.ndarray) -> "Constraints":
        """Among only these variables, in this order. They include the ends of every required arc."""
        if self.is_free and len(variables) == len(self.allowed):
            return self
        new_numbers = np.empty(len(self.allowed), np.int64)
        new_numbers[variables] = np.arange(len(variables))
        return Constraints(self.allowed[variables][:, variables], new_numbers[self.required], self.is_free)

    def with_roots(self, roots: Collection[Hashable], names: list[Hashable]) -> "Constraints":
        """A root has no parents but other roots. Such an arc says only that the two are related."""
        if not roots:
            return self
        require_columns(option("roots"), roots, names)
        is_root = np.array([name in roots for name in names])
        clashes = self.required[is_root[self.required[:, 0]]]
        if len(clashes):
            raise InputError(
                f"The required edges {_listed_rows(clashes, names)} lead into a column that {option('roots')} names, "
                "and nothing causes a root. Remove one of the two."
            )
        return Constraints(self.allowed & ~np.outer(is_root, ~is_root), self.required, is_free=False)

    def without_arcs(self, is_barred: np.ndarray, names: list[Hashable], reason: str) -> "Constraints":
        """`is_barred` is [child, parent]. `reason` ends the sentence that refuses a required arc among them."""
        clashes = self.required[is_barred[*self.required.T]]
        if len(clashes):
            raise InputError(f"The required edges {_listed_rows(clashes, names)} {reason}. Remove them.")
        return Constraints(self.allowed & ~is_barred, self.required, is_free=False)

    def requiring(self, parent: int, child: int) -> "Constraints":
        allowed = self.allowed.copy()
        allowed[child, parent] = True
        return Constraints(allowed, np.vstack([self.required, [child, parent]]), is_free=False)

    def under_experiments(self, fixed: np.ndarray, names: list[Hashable]) -> "Constraints":
        """What was set in all rows has no parents."""
        n_free_rows = (~fixed).sum(axis=1)
        is_always_set = n_free_rows < min(FEWEST_FREE_ROWS, fixed.shape[1])
        clashes = self.required[is_always_set[self.required[:, 0]]]
        if len(clashes):
            raise InputError(
                f"The required edges {_listed_rows(clashes, names)} lead into a column that an experiment set in all "
                "rows. Remove one of the two."
            )
        return Constraints(self.allowed & ~is_always_set[:, None], self.required, is_free=False)


def read_roots(roots: Any) -> list[Hashable]:
    """Each once, in an order that does not follow the hash seed."""
    if roots is None:
        return []
    is_list = isinstance(roots, Collection) and not isinstance(roots, str | bytes | Mapping | pd.DataFrame)
    if not is_list or not all(map(is_hashable, roots)):
        raise InputTypeError(f'roots must be a list of column names, such as ["age", "sex"], not {roots!r}.')
    return sorted(set(roots), key=str)


def read_constraints(knowledge: Knowledge | None, names: list[Hashable], max_indegree: int | None) -> Constraints:
    allowed = np.ones((len(names), len(names)), bool)
    np.fill_diagonal(allowed, False)
    if knowledge is None:
        return Constraints(allowed)
    required = np.unique(numbered_pairs("required_edges", knowledge.required, names), axis=0)[:, ::-1]
    children, parents = required.T

    def refuse_clashes(fault: str) -> None:
        clashes = required[~allowed[children, parents]]
        if len(clashes):
            shown = _listed_rows(clashes, names)
            raise InputError(f"The required edges {shown} {fault}. Remove one of the two constraints.")

    tails, heads = numbered_pairs("forbidden_edges", knowledge.forbidden, names).T
    allowed[heads, tails] = False
    refuse_clashes("are also forbidden")
    allowed &= ~_backwards(knowledge.tiers, names)
    refuse_clashes("run from a later tier to an earlier one")
    if knowledge.search_space:
        allowed &= pair_matrix("search_space", knowledge.search_space, names).T
        refuse_clashes("are not in search_space")
    _require_a_graph(nx.DiGraph((names[parent], names[child]) for child, parent in required), max_indegree)
    allowed[parents, children] = False  # a required arc cannot turn round
    return Constraints(allowed, required, is_free=False)


def constraints_in_words(knowledge: Knowledge | None, roots: list[Hashable]) -> list[tuple[str, str]]:
    """A label and a text for each constraint."""
    lines = [("Roots", " | ".join(map(str, roots)))] if roots else []
    if knowledge is None:
        return lines
    arcs_by_label = {
        "Required": knowledge.required,
        "Forbidden": knowledge.forbidden,
        "Allowed": knowledge.search_space,
    }
    for label, arcs in arcs_by_label.items():
        lines += [(label, text) for text in sorted(f"{tail} → {head}" for tail, head in arcs)]
    for number, tier in enumerate(knowledge.tiers, 1):
        if tier:
            lines.append((f"Tier {number}", " | ".join(map(str, tier))))
    return lines


def tier_numbers(knowledge: Knowledge | None, roots: list[Hashable]) -> dict[Hashable, int]:
    """For the columns that are in a tier, from 1. A root has `ROOT_TIER`."""
    tiers = [] if knowledge is None else knowledge.tiers
    numbers = {name: number for number, tier in enumerate(tiers, ROOT_TIER + 1) for name in tier}
    return numbers | dict.fromkeys(roots, ROOT_TIER)


def comes_before(name: Hashable, other: Hashable, tiers: Mapping[Hashable, int]) -> bool:
    """As a root, or by its tier."""
    return tiers.get(name) == ROOT_TIER or tiers.get(name, math.inf) < tiers.get(other, -math.inf)


def between_roots(arcs: Iterable[tuple[Any, Any]], tiers: Mapping[Any, int]) -> set[tuple[Any, Any]]:
    """The arcs that only relate two roots, neither of which causes the other."""
    return {(tail, head) for tail, head in arcs if tiers.get(tail) == tiers.get(head) == ROOT_TIER}


def _listed_rows(arcs: np.ndarray, names: list[Hashable]) -> str:
    return listed_arcs((names[parent], names[child]) for child, parent in arcs)


def _backwards(tiers: Sequence[Sequence[Hashable]], names: list[Hashable]) -> np.ndarray:
    """[child, parent]: the parent is in a later tier. A variable in no tier is free."""
    counts = Counter(name for tier in tiers for name in tier)
    require_columns("temporal_order", counts, names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"temporal_order lists {listed(repeated)} more than once. Give each one tier.")
    tier_of = {name: number for number, tier in enumerate(tiers) for name in tier}
    times = np.array([tier_of.get(name, np.nan) for name in names])
    return times[:, None] < times


def _require_a_graph(required: nx.DiGraph, max_indegree: int | None) -> None:
    if not nx.is_directed_acyclic_graph(required):
        raise InputError(f"The required edges {listed_arcs(nx.find_cycle(required))} form a cycle. Remove one.")
    for child, count in required.in_degree:
        if max_indegree is not None and count > max_indegree:
            raise InputError(
                f"The required edges {listed_arcs(required.in_edges(child))} give {child!r} more parents than "
                f"{setting('max_indegree', max_indegree)} allows. Raise the limit or remove an edge."
            )
