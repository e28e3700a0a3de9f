"""One column of a stored model, with its basis. docs/reference/formats.md describes the fields."""

from collections.abc import Hashable
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from ..._table.basis import N_KNOTS, Basis, ModelColumn
from ..._table.bins import AmountBins
from ..._table.column import Column, Span
from ..._table.follow_up import FollowUp, Status
from ..._table.scales import Scale
from ..._table.time.timeline import Earlier, source_of
from .codec import Document, Place, require, rises
from .labels import label_from_json, stored_label

Labels = Annotated[list[Any], msgspec.Meta(min_length=1)]


class _StoredBins(Document):
    limits: np.ndarray
    values: np.ndarray
    shares: np.ndarray

    def restored(self) -> AmountBins:
        require(rises(self.limits) and rises(self.values), "an amount's limits or values do not rise")
        bins = AmountBins(self.limits, self.values, self.shares)
        totals = np.bincount(bins.bin_of(bins.values), bins.shares, bins.n_bins)
        require((bins.shares >= 0).all() and np.allclose(totals, 1), "the shares in an amount's bin do not sum to 1")
        return bins


class _StoredFollowUp(Document):
    event: Any
    labels: Labels
    times: np.ndarray
    limits: np.ndarray
    horizon: float
    expected: np.ndarray
    competing: Labels | None = None
    entry: Any = None

    @classmethod
    def of(cls, name: Hashable, follow_up: FollowUp) -> Self:
        labels, competing = ([stored_label(name, label) for label in own] for own in follow_up.status)
        event, entry = (stored_label(name, column) for column in (follow_up.event, follow_up.entry))
        times, limits = follow_up.event_times, follow_up.limits
        return cls(event, labels, times, limits, follow_up.horizon, follow_up.expected, competing or None, entry)

    def restored(self) -> FollowUp:
        times, limits = self.times, self.limits
        require(rises(times) and rises(limits, len(times)), "the times or the limits of a follow-up do not rise")
        are_in_order = times[0] >= 0 and (times <= limits).all() and 0 < self.horizon <= limits[-1]
        require(are_in_order, "the times, limits and horizon of a follow-up do not fit one another")
        require(self.expected.shape == (len(times) + 1,), "the expected events of a follow-up do not fit its times")
        status = Status(_distinct(self.labels), _distinct(self.competing))
        require(set(status.competing) <= set(status.labels[1:]), "a competing event is not among the labels")
        event, entry = map(label_from_json, (self.event, self.entry))
        return FollowUp(event, status, entry, times, limits, self.horizon, self.expected)


class StoredColumn(Document):
    name: Any
    states: Labels | None = None
    levels: Labels | None = None
    bins: np.ndarray | None = None  # the `limits` of a column that the caller had binned
    whole: bool = False
    date: bool = False
    hidden: bool = False
    lag: Place = 0
    context: bool = False
    follow_up: _StoredFollowUp | None = None
    span: np.ndarray | None = None
    steps: _StoredBins | None = None  # the `bins` of an amount's basis
    scale: np.ndarray | None = None
    trend: np.ndarray | None = None
    knots: np.ndarray | None = None

    @classmethod
    def of(cls, column: ModelColumn) -> Self:
        basis = column.basis
        name, *states = (stored_label(column.name, label) for label in (column.name, *column.states))
        if column.follow_up:
            return cls(name, follow_up=_StoredFollowUp.of(column.name, column.follow_up))
        return cls(
            name,
            states=None if column.is_quantity else states,
            levels=[stored_label(column.name, level) for level in column.levels] or None,
            bins=_array_or_none(column.limits),
            whole=column.is_whole,
            date=column.is_date,
            hidden=column.is_hidden,
            lag=column.lag,
            context=column.is_context,
            span=_array_or_none(column.span),
            steps=_StoredBins(*basis.bins) if basis.bins else None,
            scale=_array_or_none(basis.scale),
            trend=_array_or_none(basis.trend),
            knots=_array_or_none(basis.knots),
        )

    def restored(self) -> tuple[Column, Basis]:
        name = label_from_json(self.name)
        if self.lag:
            require(source_of(name)[1] == self.lag, f"{name!r} is no name for a value at the lag {self.lag}")
            name = Earlier(source_of(name)[0], -self.lag)
        if self.follow_up:
            return Column.of_survival(name, self.follow_up.restored()), Basis()
        require(self.bins is None or rises(self.bins), f"the bins of {name!r} do not rise")
        column = Column(
            name,
            "measurement" if self.states is None else "category" if self.trend is None else "ordered",
            _distinct(self.states),
            _distinct(self.levels),
            limits=None if self.bins is None else self.bins.tolist(),
            span=None if self.states is None else self._span(name),
            is_amount=self.steps is not None,
            is_whole=self.whole,
            is_date=self.date,
            is_hidden=self.hidden,
            lag=self.lag,
            is_context=self.context,
        )
        return column, self._basis(column)

    def _basis(self, column: Column) -> Basis:
        basis = Basis(bins=self.steps.restored() if self.steps else None, span=self._span(column.name))
        if self.scale is not None:
            are_knots = self.scale.ndim == len(self.scale) == 2 and self.scale.shape[1] > 1
            require(are_knots and all(map(rises, self.scale)), f"the scale of {column.name!r} is not two rising rows")
            basis = basis._replace(scale=Scale(*self.scale))
        if self.trend is not None or basis.bins:
            n_states = basis.bins.n_bins if basis.bins else column.n_states
            require(rises(self.trend, n_states), f"{column.name!r} should have {n_states} rising numbers as its trend")
            return basis._replace(trend=tuple(np.asarray(self.trend).tolist()))
        if self.knots is not None:
            require(
                column.is_measurement and rises(self.knots, N_KNOTS), f"the knots of {column.name!r} do not suit it"
            )
            return basis._replace(knots=tuple(self.knots.tolist()))
        return basis

    def _span(self, name: Hashable) -> Span | None:
        if self.span is None:
            return None
        require(self.span.shape == (3,) and (np.diff(self.span) >= 0).all(), f"the span of {name!r} does not rise")
        return Span(*self.span.tolist())


def _array_or_none(numbers: Any) -> np.ndarray | None:
    return np.array(numbers, float) if numbers else None


def _distinct(stored: list[Any] | None) -> tuple[Any, ...]:
    labels = tuple(map(label_from_json, stored or ()))
    require(len(set(labels)) == len(labels), "a state is listed twice")
    return labels
