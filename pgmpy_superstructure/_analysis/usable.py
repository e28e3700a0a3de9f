"""The study of those columns of a table that can be used. `analyze` sets the others aside, and says so."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from .._core.notices import InputError, collecting_notices, notify
from .._core.runtime import Runtime
from .._learn.options import Options
from .._learn.roles import Roles, indispensable_columns, tiers_in, with_constants_for
from .._scores.gaussian.collinearity import Redundant
from .._scores.gaussian.copies import copied_pairs, refuse_collinear
from .._scores.objects import OBJECT_OPTIONS
from .._table.checks.frames import check_frame
from .._table.checks.unusable import equal_categories, unusable_as
from .._table.table import StateNames, Table
from .study import Copies, Study


class UsableColumns:
    """`study` holds the columns that are left so far.

    The target and the treatment are never set aside, nor is an end of a required edge or a column that an experiment
    set. Of columns that fix one another, the one that is declared to come first is the last to go.
    A target may be named by its column of events.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        state_names: StateNames | None,
        options: Options,
        n_bins: int | None,
        continuous: Collection[Hashable],
        target: Hashable,
        treatment: Hashable = None,
    ) -> None:
        check_frame(data)
        self._data = data
        self._state_names = state_names
        self._options = options
        self._n_bins = n_bins
        self._continuous = continuous
        self._roles = Roles.found_in(data, state_names, options, continuous, asked=[target, treatment])
        survival = self._roles.survival
        self.target = survival.time if survival and target == survival.event else target
        self.treatment = treatment
        self._needed = {target, treatment, *self._roles.names, *indispensable_columns(options)}
        self._tiers = tiers_in(options)
        self._reasons = self._unusable_columns()  # by column that is set aside
        self._unusable = list(self._reasons)
        self._originals: dict[Hashable, Hashable] = {}  # by copy of a category; the model still reads these

        # Copies are sought before any row is dropped, since their gaps are not to cost rows.
        are_names = all(isinstance(getattr(options, name), str | None) for name in OBJECT_OPTIONS)
        survey_options = replace(options, missing="keep") if options.missing == "drop" and are_names else options
        with collecting_notices(silently=True):
            table = self._read(survey_options).given.table
        self._find_copied_measurements(table)
        self._find_totals(table)
        self._find_copied_categories(table)
        self._announce(self._reasons)
        self.study = self._read(options)

    def do_without(self, redundant: Redundant) -> None:
        """Set aside one of the columns that a search found to fix one another."""
        name = self._spare_column(redundant)
        self._reasons[name] = redundant.reasons[name]
        self._announce({name: redundant.reasons[name]})
        with collecting_notices(silently=True):  # the first reading gave them all
            self.study = self._read(self._options)

    def _standing(self, name: Hashable) -> tuple[bool, float]:
        """Of columns that fix one another, the one with the highest stays."""
        return name in self._needed, -self._tiers.get(name, math.inf)

    def _spare_column(self, redundant: Redundant) -> Hashable:
        """If all are needed, their error stands."""
        for name in sorted(redundant.reasons, key=self._standing):
            if name not in self._needed and name not in self._reasons:
                return name
        raise redundant

    def _unusable_columns(self) -> dict[Hashable, str]:
        declared = {*(self._state_names if isinstance(self._state_names, Mapping) else ()), *self._roles.dates}
        reasons = {}
        for name, cells in self._data.items():
            reason = unusable_as(cells)
            if reason and name not in self._needed and (name not in declared or cells.isna().all()):
                reasons[name] = reason
        if len(reasons) == self._data.shape[1]:
            found = "; ".join(f"{name!r} is {reason}" for name, reason in list(reasons.items())[:5])
            raise InputError(f"No column can be used: {found}. Convert some to numbers or categories.")
        return reasons

    def _find_copied_measurements(self, table: Table) -> None:
        for variables in nx.connected_components(nx.Graph(map(tuple, copied_pairs(table, Runtime())))):
            fullest_first = sorted(variables, key=lambda v: (-len(table.observed(v)), v))
            self._set_copies_aside(table, fullest_first)

    def _find_totals(self, table: Table) -> None:
        """In the columns' own units. The search would miss a total of skewed columns, whose scales it changes."""
        while True:
            try:
                refuse_collinear(table, [v for v in table.measurements if table.names[v] not in self._reasons])
                return
            except Redundant as redundant:
                if self._needed.issuperset(redundant.reasons):
                    return
                name = self._spare_column(redundant)
                self._reasons[name] = redundant.reasons[name]
            except InputError:  # shared outliers, which are for the search to judge
                return

    def _find_copied_categories(self, table: Table) -> None:
        """Two copies would share their edges between them, and each edge would look half as strong as it is."""
        for variables in equal_categories(table):
            for copy, original in self._set_copies_aside(table, variables).items():
                would_cost_rows = self._options.missing == "drop" and self._data[copy].hasnans
                if not would_cost_rows and original != self.target:  # a copy would give the target away
                    self._originals[copy] = original

    def _set_copies_aside(self, table: Table, variables: list[int]) -> dict[Hashable, Hashable]:
        """Of these equal columns, the first of the highest standing stays. Returns it for each that goes."""
        kept = max(variables, key=lambda v: self._standing(table.names[v]))
        original = table.names[kept]
        originals = {}
        for v in variables:
            name = table.names[v]
            if v == kept or name in self._needed:
                continue
            is_blank, is_original_blank = table.gaps(np.array([v, kept]))
            n_own_values = np.count_nonzero(is_original_blank & ~is_blank)
            self._reasons[name] = f"a copy of {original!r}"
            if n_own_values:
                self._reasons[name] += f", but for {n_own_values:,} values that only it has: merge the two"
            originals[name] = original
        return originals

    def _announce(self, reasons: Mapping[Hashable, str]) -> None:
        if not reasons:
            return
        names_by_reason = defaultdict(list)
        for name, reason in reasons.items():
            names_by_reason[reason].append(name)
        found = "; ".join(f"{', '.join(map(repr, names))} ({reason})" for reason, names in names_by_reason.items())
        remedy = ""
        if not isinstance(self._options.super_structure, str) or isinstance(self._options.structure_prior, Mapping):
            remedy = "Any edge that you gave for one of them goes too: give it for a column that stays."
        notify("set_aside", f"These columns cannot be used as they are, and are set aside: {found}.", remedy, reasons)

    def _read(self, options: Options) -> Study:
        """The options may name a column that is set aside, so a constant stands in for it while they are checked."""
        copies = {copy: original for copy, original in self._originals.items() if original not in self._reasons}
        unread = {name: reason for name, reason in self._reasons.items() if name not in copies}
        frame = with_constants_for(self._data, unread)
        roles = self._roles._replace(dates=[name for name in self._roles.dates if name not in unread])
        state_names = self._state_names
        if isinstance(state_names, Mapping):
            state_names = {name: states for name, states in state_names.items() if name not in unread}
        if options.kinds:
            options = replace(options, kinds={name: kind for name, kind in options.kinds.items() if name not in unread})
        study = _without(Study.of(frame, state_names, options, self._n_bins, self._continuous, roles), unread)
        is_kept = roles.is_kept(frame, options.missing)
        study = study._replace(unusable={name: self._data[name][is_kept] for name in self._unusable})
        if not copies:
            return study
        without_copies = _without(study, {copy: self._reasons[copy] for copy in copies})
        return without_copies._replace(copies=Copies(copies, study.given.table))


def _without(study: Study, reasons: Mapping[Hashable, str]) -> Study:
    if not reasons:
        return study
    kept = np.flatnonzero([name not in reasons for name in study.given.table.names])
    raw = study.raw.loc[:, [name not in reasons for name in study.raw]]
    return study._replace(raw=raw, given=study.given.restricted(kept), set_aside={**study.set_aside, **reasons})
