"""The timeline of a stored model of series. docs/reference/formats.md describes the fields."""

from typing import Annotated, Any, Self

import msgspec
import numpy as np

from ..._core.constants import NONE
from ..._table.schema import Schema
from ..._table.time.calendar import Calendar, Wave
from ..._table.time.clock import Clock, Unit
from ..._table.time.timeline import Level, Term, Timeline
from .codec import Document, Place, require
from .labels import label_from_json, stored_label

Positive = Annotated[float, msgspec.Meta(gt=0)]


class _StoredTerm(Document):
    column: Place
    state: Place | None = None
    log: bool = False

    @classmethod
    def of(cls, term: Term, schema: Schema) -> Self:
        return cls(schema.variables[term.column], None if term.state == NONE else term.state, term.is_log)

    def restored(self, schema: Schema) -> Term:
        return Term(schema.names[self.column], NONE if self.state is None else self.state, self.log)


class _StoredLevel(Document):
    name: str
    term: _StoredTerm
    coefficients: np.ndarray
    prior_steps: Positive


class StoredTimeline(Document):
    time: Any
    unit: Unit
    origin: float
    step: Positive
    span: Annotated[int, msgspec.Meta(ge=1)]
    trend_terms: Annotated[int, msgspec.Meta(ge=0, le=1_000)]
    waves: list[tuple[Positive, Place, bool]]
    traits: list[tuple[Place, float]]
    trait_terms: list[tuple[_StoredTerm, float]]
    levels: list[_StoredLevel]
    groups: Any = None

    @classmethod
    def of(cls, timeline: Timeline, schema: Schema) -> Self:
        return cls(
            stored_label(timeline.time, timeline.time),
            *timeline.clock,
            timeline.calendar.span,
            timeline.calendar.n_trend_terms,
            waves=[(wave.period, wave.harmonic, wave.grows) for wave in timeline.calendar.waves],
            traits=[(schema.variables[name], drift) for name, drift in timeline.traits.items()],
            trait_terms=[(_StoredTerm.of(term, schema), mean) for term, mean in timeline.trait_terms.items()],
            levels=[
                _StoredLevel(level.name, _StoredTerm.of(level.term, schema), level.coefficients, level.prior_steps)
                for level in timeline.levels
            ],
            groups=stored_label(timeline.groups, timeline.groups),
        )


def restored_timeline(stored: StoredTimeline | None, schema: Schema) -> Timeline | None:
    if stored is None:
        require(not any(column.is_past for column in schema.columns), "it has earlier values, and no timeline")
        return None
    timeline = Timeline(
        label_from_json(stored.time),
        label_from_json(stored.groups),
        Clock(stored.unit, stored.origin, stored.step),
        Calendar(stored.span, stored.trend_terms, tuple(Wave(*wave) for wave in stored.waves)),
        {schema.names[v]: drift for v, drift in stored.traits},
        {term.restored(schema): mean for term, mean in stored.trait_terms},
        tuple(Level(own.name, own.term.restored(schema), own.coefficients, own.prior_steps) for own in stored.levels),
    )
    of_calendar = timeline.calendar.names
    n_coefficients = 1 + len(of_calendar) + len(timeline.trait_terms)
    require(all(own.coefficients.shape == (n_coefficients,) for own in timeline.levels), "a level has other terms")
    context = {*of_calendar, *(level.name for level in timeline.levels)}
    for column in schema.columns:
        require(not column.is_context or column.name in context, f"its timeline has no {column.name!r}")
        if column.lag:
            require(column.successor in schema.variables, f"the earlier value {column.name!r} follows no other")
    return timeline
