"""The study of those columns of a table that can be used. `analyze` sets the others aside, and says so."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from .._core.messages import advice, listed, noting_warnings, warn
from .._core.runtime import Runtime
from .._data.edges import pair_matrix, undirected_graph
from .._data.frames import check_frame
from .._data.table import StateNames
from .._data.unusable import equal_categories, unusable_as
from .._statistics.gaussian.collinearity import Redundant
from .._statistics.gaussian.copies import copied_pairs
from .options import Options
from .preparation import Input
from .study import Copies, Study


class UsableColumns:
    """`study` holds the columns that are left so far.

    The target is never set aside, nor is an end of a required edge or a column that an experiment set.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        state_names: StateNames | None,
        options: Options,
        n_bins: int | None,
        continuous: Collection[Hashable],
        target: Hashable,
    ) -> None:
        check_frame(data)
        self._data = data
        self._state_names = state_names
        self._options = options
        self._n_bins = n_bins
        self._continuous = continuous
        self._target = target
        self._needed = _needed_columns(options, target)
        self._reasons: dict[Hashable, str] = {}  # of the columns that are left out of the model too

        self._set_aside(self._unusable_columns())
        self.study = self._read()
        if self._set_aside(self._copied_measurements()):
            self._read_again()
        self._without_copied_categories(is_announced=False)

    def do_without(self, redundant: Redundant) -> None:
        """Set aside one of the columns that a search found to fix one another. If all are needed, raise its error."""
        names = self.study.given.table.schema.variables
        spare = [name for name in redundant.reasons if name in names and name not in self._needed]
        if not spare:
            raise redundant
        self._set_aside({spare[0]: redundant.reasons[spare[0]]})
        self._read_again()
        self._without_copied_categories(is_announced=True)

    def _unusable_columns(self) -> dict[Hashable, str]:
        declared = self._state_names if isinstance(self._state_names, Mapping) else {}
        reasons = {}
        for name, cells in self._data.items():
            reason = unusable_as(cells)
            if reason and name not in self._needed and (name not in declared or cells.isna().all()):
                reasons[name] = reason
        if len(reasons) == self._data.shape[1]:
            found = "; ".join(f"{name!r} is {reason}" for name, reason in list(reasons.items())[:5])
            raise ValueError(f"No column can be used: {found}. Convert some to numbers or categories.")
        return reasons

    def _copied_measurements(self) -> dict[Hashable, str]:
        table = self.study.given.table
        reasons: dict[Hashable, str] = {}
        for variables in nx.connected_components(nx.Graph(map(tuple, copied_pairs(table, Runtime())))):
            fullest_first = sorted(variables, key=lambda v: (-len(table.observed(v)), v))
            originals = self._originals([table.names[v] for v in fullest_first])
            reasons |= {copy: f"a copy of {original!r}" for copy, original in originals.items()}
        return reasons

    def _without_copied_categories(self, is_announced: bool) -> None:
        """Two copies would share their edges between them, and each edge would look half as strong as it is."""
        study = self.study
        originals: dict[Hashable, Hashable] = {}
        for names in equal_categories(study.given.table):
            if self._target not in names:
                originals |= self._originals(names)
            elif not is_announced:
                copies = listed(name for name in names if name != self._target)
                warn(
                    f"Columns {copies} are copies of the target {self._target!r}, so predicting it proves nothing. "
                    + advice("Drop them.", "Leave them out with --ignore.")
                )
        if not originals:
            return
        reasons = {copy: f"a copy of {original!r}" for copy, original in originals.items()}
        if not is_announced:
            _announce(reasons)
        self.study = _without(study, reasons)._replace(copies=Copies(originals, study.given.table))

    def _originals(self, names: list[Hashable]) -> dict[Hashable, Hashable]:
        """For each of these equal columns that can go, the one that stays: a needed one, or else the first."""
        original = next((name for name in names if name in self._needed), names[0])
        return {name: original for name in names if name != original and name not in self._needed}

    def _set_aside(self, reasons: dict[Hashable, str]) -> bool:
        _announce(reasons)
        self._reasons |= reasons
        return bool(reasons)

    def _read(self) -> Study:
        """The options may name a column that is set aside, so a constant stands in for it while they are checked."""
        frame = self._data.copy(deep=False)
        for name in self._reasons:
            frame[name] = 0
        state_names = self._state_names
        if isinstance(state_names, Mapping):
            state_names = {name: states for name, states in state_names.items() if name not in self._reasons}
        return _without(Study.of(frame, state_names, self._options, self._n_bins, self._continuous), self._reasons)

    def _read_again(self) -> None:
        with noting_warnings(silently=True):  # the first reading gave them all
            self.study = self._read()


def _needed_columns(options: Options, target: Hashable) -> set[Hashable]:
    """Options of the wrong type name nothing here, and are refused when the table is read."""
    required_edges = getattr(options.expert_knowledge, "required_edges", ())
    needed = {target, *(name for edge in required_edges for name in edge)}
    if isinstance(options.interventions, pd.DataFrame):
        needed.update(name for name, is_set in options.interventions.items() if is_set.eq(True).any())
    return needed


def _announce(reasons: Mapping[Hashable, str]) -> None:
    names_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        names_by_reason[reason].append(name)
    if reasons:
        found = "; ".join(f"{', '.join(map(repr, names))} ({reason})" for reason, names in names_by_reason.items())
        warn(f"These columns cannot be used, and are set aside: {found}. To use one, convert it first.")


def _without(study: Study, reasons: Mapping[Hashable, str]) -> Study:
    if not reasons:
        return study
    kept = np.flatnonzero([name not in reasons for name in study.given.table.names])
    return study._replace(
        raw=study.raw.iloc[:, kept], given=_restricted(study.given, kept), set_aside={**study.set_aside, **reasons}
    )


def _restricted(given: Input, variables: np.ndarray) -> Input:
    """The options lose their edges at the other variables."""
    table = replace(given.table.with_variables(variables), places=None)
    options = replace(given.options)
    if not isinstance(options.super_structure, str):
        edges = pair_matrix("super_structure", options.super_structure, given.table.names)
        options.super_structure = list(undirected_graph(edges[variables][:, variables], table.names).edges)
    if isinstance(options.structure_prior, Mapping):
        pair_matrix("structure_prior", options.structure_prior, given.table.names)  # refuses an unknown name
        options.structure_prior = {
            arc: probability
            for arc, probability in options.structure_prior.items()
            if all(name in table.schema.variables for name in arc)
        }
    return given._replace(table=table, constraints=given.constraints.with_variables(variables), options=options)
