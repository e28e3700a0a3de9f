"""A column's *baseline* is what the time and the patient alone say of it: its trend, its seasons and her level."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._regression.bases import commonest_first
from ..._regression.standardising import standardise
from ..content_order import order_by_content
from ..table import Table
from .autoregression import chosen_lag, inflation_of_chance
from .calendar import Calendar, find_calendar
from .clock import Clock
from .grid import Grid
from .levels import Levels, draw_levels, have_levels
from .timeline import Level, Term

ROUNDING = 1e-7
"""Of a standardised value."""
_MOST_INDICATORS = 4  # of a category; its rarer states have no baseline of their own


class Baseline(NamedTuple):
    """Of one column. The arrays have a value about 0 for each row, in its unit or its logarithms, or of one state."""

    n_trend_terms: int  # 0 for no trend, and 1 for a straight one
    periods: list[float]  # of its seasons, in steps
    levels: list[Level]  # if the patients clearly differ in it. A category has one for each state but one
    of_calendar: np.ndarray
    of_patient: np.ndarray
    share_of_calendar: float  # of its variance
    removed_variance: float  # see `Column`

    @property
    def follows_calendar(self) -> bool:
        return bool(self.n_trend_terms or self.periods)


class Baselines(NamedTuple):
    """Of a table, with what the search for them showed of the rest."""

    by_variable: dict[int, Baseline]  # for all that have a past
    calendar: Calendar
    trait_terms: dict[Term, float]  # see `Timeline`
    context: dict[str, np.ndarray]  # by name, for each row: the calendar's terms, and the drawn levels
    max_lag: int  # as given, or as the rows chose it
    n_removed: int  # the degrees of freedom that they take from a measurement
    inflation: float  # of what a link gains by chance, by which a search raises its penalties


def find_baselines(
    table: Table,
    traits: Collection[Hashable],
    in_logs: Collection[int],
    grid: Grid,
    clock: Clock,
    max_lag: int | None,
    rng: np.random.Generator,
) -> Baselines:
    """The table's rows are in the order of the grid, and some column that is no trait varies."""
    in_order = [v for v in order_by_content(table).tolist() if np.ptp(table.observed(v))]
    varying = _Terms.of(table, [v for v in in_order if table.names[v] not in traits], in_logs)
    lasting = _Terms.of(table, [v for v in in_order if table.names[v] in traits])
    filled = grid.interpolated(varying.values)
    calendar, followers = find_calendar(filled, grid, clock.natural_periods.values())
    of_calendar = _calendar_parts(varying.values, calendar, grid)
    has_level = have_levels(filled - of_calendar, grid)
    left = varying._replace(values=varying.values - of_calendar)
    if has_level.any():
        levels, max_lag = _levels_and_lag(left, lasting, grid, max_lag, rng)
    else:
        levels = Levels.of_none(grid.n_series, len(varying.terms))
        max_lag = max_lag or chosen_lag(filled - of_calendar, varying.is_discrete, grid)

    context = calendar.terms(grid.steps)
    n_removed = len(context) + (grid.n_series if has_level.any() else 0)
    inflation = inflation_of_chance(filled - of_calendar - levels.drawn[grid.series], varying.is_discrete, grid)
    inflation *= len(grid) / max(1, len(grid) - n_removed)

    usual = np.column_stack([np.ones(len(grid)), *context.values(), lasting.in_own_units()])
    of_patient = levels.drawn[grid.series] * varying.deviations
    without_level = varying.in_own_units() - of_patient
    own_levels = {}
    for at in np.flatnonzero(has_level).tolist():
        term, known = varying.terms[at], ~np.isnan(varying.values[:, at])
        coefficients = np.linalg.lstsq(usual[known], without_level[known, at])[0]
        own_levels[at] = Level(_level_name(table, term), term, coefficients, float(levels.prior_steps[at]))
        context[own_levels[at].name] = of_patient[:, at]

    by_variable = {}
    for v in np.unique(varying.owners).tolist():
        own = np.flatnonzero(varying.owners == v).tolist()
        by_variable[v] = Baseline(
            n_trend_terms=int(followers.n_trend_terms[own].max()),
            periods=sorted(set().union(*(followers.periods[at] for at in own))),
            levels=[own_levels[at] for at in own if at in own_levels],
            of_calendar=of_calendar[:, own[0]] * varying.deviations[own[0]],
            of_patient=of_patient[:, own[0]],
            share_of_calendar=float(of_calendar[:, own[0]].var()),
            removed_variance=float(levels.noise_ratios[own].max()),
        )
    trait_terms = dict(zip(lasting.terms, lasting.means.tolist(), strict=True))
    return Baselines(by_variable, calendar, trait_terms, context, max_lag, n_removed, inflation)


class _Terms(NamedTuple):
    """Of some variables. Each array but `values` has an entry for each term."""

    terms: list[Term]
    owners: np.ndarray  # its variable
    values: np.ndarray  # row x term, standardised, with NaN in the gaps
    means: np.ndarray
    deviations: np.ndarray
    is_discrete: np.ndarray

    @classmethod
    def of(cls, table: Table, variables: list[int], in_logs: Collection[int] = ()) -> "_Terms":
        pairs = []
        for v in variables:
            is_category = table.columns[v].is_category
            states = commonest_first(table.observed(v))[:-1][:_MOST_INDICATORS].tolist() if is_category else [NONE]
            pairs += [(v, Term(table.names[v], state, v in in_logs)) for state in states]
        owners = np.array([v for v, _ in pairs], np.intp)
        is_known = ~table.gaps(owners)
        raw = np.array([term.of_values(table.values[v]) for v, term in pairs]).reshape(len(pairs), table.n_rows)
        values, means, deviations = standardise(raw, is_known * 1.0)
        is_discrete = ~table.columns.is_measurement[owners]
        return cls(
            [term for _, term in pairs], owners, np.where(is_known, values, np.nan).T, means, deviations, is_discrete
        )

    def in_own_units(self) -> np.ndarray:
        """With the mean in the gaps."""
        return np.nan_to_num(self.values) * self.deviations + self.means


def _calendar_parts(values: np.ndarray, calendar: Calendar, grid: Grid) -> np.ndarray:
    """Row x term, about 0: by least squares within each series, so that it does not matter who was seen when."""
    terms = np.column_stack([np.zeros(len(grid)), *calendar.terms(grid.steps).values()])
    terms -= terms.mean(axis=0)
    has_gaps = np.isnan(values).any(axis=0)
    parts = np.empty_like(values)
    for alike in [np.flatnonzero(~has_gaps), *np.flatnonzero(has_gaps)[:, None]]:
        is_known = ~np.isnan(values[:, alike]).any(axis=1)
        within = grid.centred(np.where(is_known[:, None], terms, np.nan))[is_known]
        parts[:, alike] = terms @ np.linalg.lstsq(within, grid.centred(values[:, alike])[is_known], rcond=ROUNDING)[0]
    return parts


def _levels_and_lag(
    terms: _Terms, traits: _Terms, grid: Grid, max_lag: int | None, rng: np.random.Generator
) -> tuple[Levels, int]:
    """A level looks like a long lag, and a lag that is left out like a level. So they are found in turns."""
    of_series = grid.means(traits.values)
    levels = draw_levels(terms.values, of_series, grid, max_lag or 1, rng)
    if max_lag is None:
        max_lag = chosen_lag(grid.interpolated(terms.values - levels.drawn[grid.series]), terms.is_discrete, grid)
        if max_lag > 1:
            levels = draw_levels(terms.values, of_series, grid, max_lag, rng)
    return levels, max_lag


def _level_name(table: Table, term: Term) -> str:
    column = table.schema[table.schema.variables[term.column]]
    return f"(level of {term.column}{'' if term.state == NONE else f' = {column.states[term.state]}'})"
