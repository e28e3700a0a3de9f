"""A table that has been read for an analysis, and the procedure that turns it into a model."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd

from .._core.pgmpy_api import Arc
from .._core.seeds import generator_of
from .._learn.input import Input, read_input
from .._learn.recipe import Recipe
from .._learn.series import in_time, with_unrolled
from .._network.fitted import FittedNetwork
from .._network.fitting.fit import fit_parameters
from .._network.fitting.series import fit_series
from .._network.graphs.learned import origin_of
from .._table.checks.frames import without_columns
from .._table.clusters import FEWEST_CLUSTERS
from .._table.column import MISSING_STATE, NO_STATE, Column, Encoded, Span, numbers_among
from .._table.inference.binning import cut_at, limits_of
from .._table.schema import Roles
from .._table.spells import Spells
from .._table.table import Table
from .._table.time.autoregression import longest_lag
from .._table.time.series import Series

SMOOTHING = 1.0


class Copies(NamedTuple):
    """Categories that the search did without. The model has each as a child of its original, so it still reads it."""

    originals: dict[Hashable, Hashable]  # by copy
    table: Table  # the study's, with the copies


class Study(NamedTuple):
    raw: pd.DataFrame  # the rows and columns that `given` was read from, as the caller gave or declared them
    given: Input
    set_aside: Mapping[Hashable, str] = {}  # the other columns, each with the reason
    unusable: Mapping[Hashable, pd.Series] = {}  # those of them that no model can take, in the same rows as `raw`
    copies: Copies | None = None
    steps: "Study | None" = None  # of series: the study as it was read. This one is unrolled

    @classmethod
    def of(cls, data: pd.DataFrame, recipe: Recipe, roles: Roles | None = None) -> "Study":
        """As it is read. A search needs it `in_time`."""
        given = read_input(data, recipe, roles)
        is_kept = given.roles.is_kept(data, recipe.missing)
        data = without_columns(given.roles.without_placeholders(data), given.roles.set_aside)
        data = given.table.schema.in_own_terms(data)
        labelled = [name for name, kind in recipe.kinds.items() if kind == "category" and name in data]
        if labelled:  # what reads the raw cells, such as the predictor, must not take these numbers for amounts
            data = data.astype(dict.fromkeys(labelled, "category"))
        return cls(data.loc[is_kept], given, given.roles.set_aside)

    @property
    def roles(self) -> Roles:
        return self.given.roles

    @property
    def as_read(self) -> "Study":
        return self.steps or self

    @property
    def series(self) -> Series | None:
        return None if self.given.unrolled is None else self.given.unrolled.series

    @property
    def context(self) -> Collection[Hashable]:
        """Of series: the names of the terms of their trends, seasons and levels."""
        return () if self.series is None else self.series.baselines.context.keys()

    def in_time(self, all_columns: pd.DataFrame | None = None) -> "Study":
        """With what the order of its rows says. Of series, `raw` then has the earlier values and all the context."""
        given = in_time(self.given, self.raw, all_columns)
        if given.unrolled is None:
            return self._replace(given=given)
        series, rows = given.unrolled.series, given.unrolled.rows
        raw = series.frame(self.raw, series.as_given(series.all_lags, rows))
        unusable = {name: cells.iloc[series.order[rows]] for name, cells in self.unusable.items()}
        return Study(raw, given, self.set_aside, unusable, steps=self)

    def for_regressions(self) -> "Study":
        """Of series: with the values as they were given, and with the context as columns. Blocks are its clusters."""
        if self.steps is None or self.given.unrolled is None:
            return self
        series, rows = self.given.unrolled.series, self.given.unrolled.rows
        unrolled = series.as_given(series.all_lags, rows)
        unrolled = unrolled._replace(table=replace(unrolled.table, clusters=unrolled.table.blocks))
        return self._replace(given=with_unrolled(self.steps.given, unrolled))

    def with_rows(self, rows: np.ndarray, target: Hashable) -> "Study":
        """With the bins and states of these rows alone, but for the target's, which say what is to be predicted."""
        whole = self.given.table
        table = whole.with_rows(rows)
        changes = {}
        for v, column in enumerate(table.schema.columns):
            if column.name == target or column.is_measurement or column.follow_up:
                continue
            if column.is_binned:
                changes[v] = _binned_afresh(column, self.numbers(column.name)[rows], self.given.recipe.n_bins or 2)
            else:
                only_elsewhere = np.setdiff1d(whole.observed(v), table.observed(v))
                changes[v] = _without_states(column, table.values[v], only_elsewhere)
        return Study(self.raw.iloc[rows], self.given.on_part(table.replacing(changes)))

    def fit(self, learned: nx.DiGraph, undecided: Collection[Arc], deadline: float = math.inf) -> FittedNetwork:
        """The `undecided` arcs are those whose direction is open."""
        rng = generator_of(self.given.recipe.random_state)
        if self.series is not None:
            options: dict[str, Any] = {"deadline": deadline, "own_lags": self._own_lags(self.series)}
            parameters = fit_series(learned, origin_of(learned), undecided, self.series, SMOOTHING, rng, **options)
            return FittedNetwork(parameters, origin_of(learned), self.given.experiment)
        dag = learned
        table = self.given.table
        if self.copies is not None:
            arcs_to_copies = [(original, copy) for copy, original in self.copies.originals.items()]
            dag = nx.compose(nx.DiGraph(learned), nx.DiGraph(arcs_to_copies))
            undecided = [*undecided, *arcs_to_copies]
            table = self.copies.table
        if not table.constant.all():
            table = table.with_variables(np.flatnonzero(~table.constant))
        parameters = fit_parameters(dag, origin_of(learned), undecided, table, SMOOTHING, rng, deadline=deadline)
        return FittedNetwork(parameters, origin_of(learned), self.given.experiment)

    def _own_lags(self, series: Series) -> int:
        """That a model may add for the sake of its forecasts. Many patients tell a trend well, and have few steps.

        Nor is anything added to a graph that the caller bounded or chose the score of.
        """
        recipe = self.given.recipe
        is_bounded = recipe.max_lag is not None or recipe.max_indegree is not None or recipe.lagged_knowledge.forbidden
        if is_bounded or not recipe.is_auto or series.grid.n_series >= FEWEST_CLUSTERS:
            return 0
        return longest_lag(series.grid, len(series.all_lags))

    def spells(self) -> Spells:
        """Of the time to an event."""
        table = self.given.table
        return table.columns[cast(int, table.schema.survival)].spells(self.raw)

    def numbers(self, name: Hashable) -> np.ndarray:
        """Of a column that the table holds in bins, or as a curve's steps, with NaN in its gaps."""
        return numbers_among(self.raw[name])


def _binned_afresh(column: Column, numbers: np.ndarray, n_bins: int) -> Encoded:
    limits = limits_of(numbers, n_bins)
    bins = cut_at(numbers, limits)
    codes = bins.codes.astype(np.uint8)
    states = tuple(bins.categories)
    codes[bins.isna()] = 0  # the stand-in of a gap
    if column.blank_code != NO_STATE and bins.isna().any():
        codes[bins.isna()] = len(states)
        states = (*states, MISSING_STATE)
    span = None if bins.isna().all() else Span.of(numbers)
    return Encoded(replace(column, states=states, limits=limits, span=span), codes)


def _without_states(column: Column, codes: np.ndarray, dropped_codes: np.ndarray) -> Encoded:
    is_kept = ~np.isin(np.arange(column.n_states), dropped_codes)
    new_codes = (np.cumsum(is_kept) - 1).clip(min=0).astype(codes.dtype)  # a gap's stand-in stays 0
    states = tuple(state for state, kept in zip(column.states, is_kept, strict=True) if kept)
    return Encoded(replace(column, states=states), new_codes[codes])
