"""A table that has been read for an analysis, and the procedure that turns it into a model."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.seeds import generator_of
from .._data.binning import binned, cut_at, limits_of
from .._data.columns import MISSING_STATE, with_plain_numbers
from .._data.frames import check_frame
from .._data.schema import Span
from .._data.table import StateNames
from .._graphs.confidence import Confidence
from .._graphs.network import open_arcs
from .._graphs.result import Result
from .._models.fitted import FittedNetwork
from .._models.fitting import Bins, fit_parameters
from .._statistics.selection import is_auto
from .options import Options
from .preparation import Input, read_input

SMOOTHING = 1.0
_TARGET_ODDS = 20  # times those of the sparse prior, and at most even


class Study(NamedTuple):
    raw: pd.DataFrame  # the rows that `given` holds, before binning
    given: Input
    limits: dict[Hashable, list[float]]
    n_bins: int | None
    favours_target: bool = False

    @classmethod
    def of(
        cls,
        data: pd.DataFrame,
        state_names: StateNames | None,
        options: Options,
        n_bins: int | None,
        continuous: Collection[Hashable] = (),
    ) -> "Study":
        check_frame(data)
        frame, limits = binned(data, n_bins, continuous, is_auto(options.scoring_method)) if n_bins else (data, {})
        given = read_input(frame, state_names, options, [] if n_bins else continuous)
        return cls(data.dropna() if options.missing == "drop" else data, given, limits, n_bins)

    def aimed_at(self, target: Hashable) -> "Study":
        """A target is named because it should be related to something, and its weak edges help to predict it."""
        options, names = self.given.options, self.given.table.names
        if options.structure_prior is not None or not is_auto(options.scoring_method):
            return self
        odds = min(1, _TARGET_ODDS / len(names))
        prior = {arc: odds / (1 + odds) for name in names if name != target for arc in ((name, target), (target, name))}
        return self._replace(
            given=self.given._replace(options=replace(options, structure_prior=prior)), favours_target=True
        )

    def with_rows(self, rows: np.ndarray, target: Hashable) -> "Study":
        """Binned afresh, but for the target, whose bins say what is to be predicted."""
        raw, table, limits = self.raw.iloc[rows], self.given.table.with_rows(rows), dict(self.limits)
        columns, states = list(table.columns), list(table.states)
        for v, name in enumerate(table.names):
            if name in limits and name != target:
                values = self.numbers(name)[rows]
                limits[name] = limits_of(values, self.n_bins or 2)
                bins, has_state = cut_at(values, limits[name]), MISSING_STATE in (table.states[v] or ())
                states[v] = [*bins.categories, *[MISSING_STATE] * has_state]
                columns[v] = np.where(bins.isna(), has_state * len(bins.categories), bins.codes).astype(np.uint8)
        table = replace(table, states=states).with_columns(columns)
        return Study(raw, self.given._replace(table=table), limits, self.n_bins)

    def fit(
        self, found: Result | Confidence, smoothing: float = SMOOTHING, keeps_constants: bool = False
    ) -> FittedNetwork:
        table, dag = self.given.table, found.dag if isinstance(found, Result) else found.consensus
        if not (keeps_constants or table.constant.all()):
            table = table.reordered(np.flatnonzero(~table.constant))
        rng = generator_of(self.given.options.random_state)
        bins = {name: Bins(limits, Span.of(self.numbers(name))) for name, limits in self.limits.items()}
        return FittedNetwork(fit_parameters(dag, open_arcs(found._network), table, bins, smoothing, rng))

    def numbers(self, name: Hashable) -> np.ndarray:
        """Of a column that was binned, with NaN in its gaps."""
        return with_plain_numbers(self.raw[name]).to_numpy(dtype=float, na_value=np.nan)
