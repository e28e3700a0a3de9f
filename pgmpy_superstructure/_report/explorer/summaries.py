"""The picture of an edge: its head in a few groups of rows, which go by its tail. No figure is any one row's."""

import math
from collections.abc import Hashable
from typing import Any, cast

import numpy as np

from ..._analysis.study import Study
from ..._core.text import printable
from ..._regression.bases import commonest_first
from ..._table.column import Column
from ..._table.disclosure import FEWEST_POOLED_ROWS
from ..._table.follow_up import FollowUp
from ..._table.spells import Incidence
from ..comparisons import state_text

_MOST_GROUPS = 8
_ROWS_A_BIN = 25
_FEWEST_ROWS = 2 * FEWEST_POOLED_ROWS
_MOST_STATES = 6  # of a head; more colours could not be told apart
_DIGITS = 3  # of a column's deviation


class Summaries:
    def __init__(self, study: Study) -> None:
        self._study = study.for_regressions()
        self._table = self._study.given.table
        self._is_known = ~self._table.gaps()
        self._people = self._table.clusters if study.given.has_groups else None

    def picture(self, tail: Hashable, head: Hashable) -> dict[str, Any] | None:
        """None unless two groups are large enough."""
        table = self._table
        u, v = table.schema.variables[tail], table.schema.variables[head]
        if table.columns[u].follow_up:
            u, v = v, u
        is_used = self._is_known[u] & self._is_known[v]
        if table.fixed is not None:
            is_used &= ~table.fixed[v]
        groups = [(label, rows) for label, rows in self._groups(u, np.flatnonzero(is_used)) if self._is_pooled(rows)]
        if len(groups) < 2:
            return None
        shown = [{"label": label, "rows": len(rows)} for label, rows in groups]
        picture = {"across": _title(table.columns[u]), "up": _title(table.columns[v]), "groups": shown}
        return picture | self._figures(v, [rows for _, rows in groups])

    def _is_pooled(self, rows: np.ndarray) -> bool:
        n_people = len(rows if self._people is None else np.unique(self._people[rows]))
        return len(rows) >= _FEWEST_ROWS and n_people >= FEWEST_POOLED_ROWS

    def _groups(self, u: int, rows: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """The commonest states, or else bins of equal counts, each labelled by its mean."""
        column, values = self._table.columns[u], self._table.values[u][rows]
        if column.is_category or (column.is_discrete and len(np.unique(values)) <= _MOST_GROUPS):
            codes = np.sort(commonest_first(values)[:_MOST_GROUPS])
            return [(printable(state_text(column, code)), rows[values == code]) for code in codes]
        if not len(rows):
            return []
        n_bins = int(np.clip(len(rows) // _ROWS_A_BIN, 2, _MOST_GROUPS))
        bins = np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins, method="lower"), values)
        parts = [rows[bins == own] for own in np.unique(bins)]
        if column.is_discrete:
            return [(_range_of_states(column, self._table.values[u][own]), own) for own in parts]
        return [(f"{self._moments(u, own)[0]:,.10g}", own) for own in parts]

    def _figures(self, v: int, groups: list[np.ndarray]) -> dict[str, Any]:
        column, values, weights = self._table.columns[v], self._table.values[v], self._table.row_weights
        if column.is_measurement:
            return {"moments": [self._moments(v, rows) for rows in groups]}
        if column.follow_up:
            return self._risks(column.follow_up, groups)
        used = np.concatenate(groups)
        common = [code for code in commonest_first(values[used]) if self._is_pooled(used[values[used] == code])]
        parts = [[code] for code in sorted(common[: _MOST_STATES - (len(common) > _MOST_STATES)])]
        if column.has_order and len(common) > _MOST_STATES:
            parts = [own.tolist() for own in np.array_split(sorted(common), _MOST_STATES)]
        states = [_range_of_states(column, np.array(own)) for own in parts]
        if others := np.setdiff1d(values[used], [code for own in parts for code in own]).tolist():
            parts, states = [*parts, others], [*states, "(other)"]
        shares = [[np.average(np.isin(values[rows], own), weights=weights[rows]) for own in parts] for rows in groups]
        return {"states": states, "shares": list(map(_in_fives, shares, groups))}

    def _risks(self, follow_up: FollowUp, groups: list[np.ndarray]) -> dict[str, Any]:
        """By the horizon, or by the time at which a group's follow-up ends, if that is sooner."""
        spells, weights = self._study.spells(), self._table.row_weights
        ends = [np.sort(spells.times[rows])[-FEWEST_POOLED_ROWS] for rows in groups]
        time = float(f"{min(follow_up.horizon, *ends):.2g}")
        risks = [Incidence(spells.at(rows), weights[rows]).at(np.array([time]))[0] for rows in groups]
        shares = [_in_fives([risk, 1 - risk], rows) for risk, rows in zip(risks, groups, strict=True)]
        return {"states": [f"event by {time:,g}", "none"], "shares": shares}

    def _moments(self, v: int, rows: np.ndarray) -> tuple[float, float]:
        """The mean and the deviation, without any row that makes up most of the variance. They would tell its value."""
        values, weights = self._table.values[v][rows], self._table.row_weights[rows].copy()
        while True:
            mean = np.average(values, weights=weights)
            squares = weights * np.square(values - mean)
            if 2 * squares.max() <= squares.sum() or np.count_nonzero(weights) <= FEWEST_POOLED_ROWS:
                break
            weights[squares.argmax()] = 0
        deviation = math.sqrt(squares.sum() / weights.sum())
        decimals = _DIGITS - 1 - math.floor(math.log10(self._table.observed(v).std() or 1))
        return round(float(mean), decimals), round(deviation, decimals)


def _in_fives(shares: list[float], rows: np.ndarray) -> list[float]:
    """With the limits between them moved to whole fives of rows, so that no one row's state shows."""
    n_fives = len(rows) // FEWEST_POOLED_ROWS
    limits = np.round(np.cumsum(shares) * n_fives) / n_fives
    return np.diff(limits, prepend=0).round(_DIGITS).tolist()


def _title(column: Column) -> str:
    days = " (in days)" if column.is_date else ""
    return printable(f"{column.source}, {column.lag} earlier{days}" if column.lag else f"{column.name}{days}")


def _range_of_states(column: Column, codes: np.ndarray) -> str:
    ends = dict.fromkeys(state_text(column, cast(int, code)) for code in (codes.min(), codes.max()))
    return printable(" to ".join(ends))
