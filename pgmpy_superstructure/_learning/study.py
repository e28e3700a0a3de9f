"""A table that has been read for an analysis, and the procedure that turns it into a model."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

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
from .._graphs.origin import origin_of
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
        """With the bins and states of these rows alone, but for the target's, which say what is to be predicted."""
        whole = self.given.table
        table = whole.with_rows(rows)
        columns, states, limits = list(table.columns), list(table.states), dict(self.limits)
        for v, name in enumerate(table.names):
            own_states = table.states[v]
            if name == target or own_states is None:
                continue
            if name in limits:
                values = self.numbers(name)[rows]
                limits[name] = limits_of(values, self.n_bins or 2)
                columns[v], states[v] = _binned_codes(values, limits[name], MISSING_STATE in own_states)
            else:
                is_elsewhere = np.isin(np.arange(len(own_states)), np.setdiff1d(whole.observed(v), table.observed(v)))
                columns[v], states[v] = _without_states(columns[v], own_states, is_elsewhere)
        table = replace(table, states=states).with_columns(columns)
        return Study(self.raw.iloc[rows], self.given._replace(table=table), limits, self.n_bins)

    def fit(
        self, found: Result | Confidence, smoothing: float = SMOOTHING, keeps_constants: bool = False
    ) -> FittedNetwork:
        table, dag = self.given.table, found.dag if isinstance(found, Result) else found.consensus
        if not (keeps_constants or table.constant.all()):
            table = table.reordered(np.flatnonzero(~table.constant))
        rng = generator_of(self.given.options.random_state)
        bins = {name: Bins(limits, Span.of(self.numbers(name))) for name, limits in self.limits.items()}
        return FittedNetwork(
            fit_parameters(dag, origin_of(dag), open_arcs(found._network), table, bins, smoothing, rng)
        )

    def numbers(self, name: Hashable) -> np.ndarray:
        """Of a column that was binned, with NaN in its gaps."""
        return with_plain_numbers(self.raw[name]).to_numpy(dtype=float, na_value=np.nan)


def _binned_codes(values: np.ndarray, limits: list[float], is_blank_a_state: bool) -> tuple[np.ndarray, list[Any]]:
    bins = cut_at(values, limits)
    codes, states = bins.codes.astype(np.uint8), list(bins.categories)
    codes[bins.isna()] = len(states) if is_blank_a_state else 0
    if is_blank_a_state and bins.isna().any():
        states.append(MISSING_STATE)
    return codes, states


def _without_states(codes: np.ndarray, states: list[Any], is_dropped: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    new_codes = (np.cumsum(~is_dropped) - 1).clip(min=0).astype(codes.dtype)  # a gap's stand-in stays 0
    return new_codes[codes], [state for state, dropped in zip(states, is_dropped, strict=True) if not dropped]
