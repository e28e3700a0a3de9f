"""The target of an effect, and the outcome that it is regressed as."""

from typing import NamedTuple

import numpy as np

from .._data.follow_up import FollowUp
from .outcomes import Mean, Outcome, RestrictedMean, Risk
from .variables import Variable


class Target(NamedTuple):
    variable: Variable  # of a time to an event, its codes
    follow_up: FollowUp | None = None

    @property
    def is_binary(self) -> bool:
        return len(self.variable.labels) == 2

    def at(self, rows: np.ndarray) -> "Target":
        return self._replace(variable=self.variable.at(rows))

    def outcome(self) -> Outcome:
        """A row with a gap has no record. A time to an event must have none."""
        values = self.variable.values
        if self.follow_up:
            return RestrictedMean(self.follow_up, values.astype(np.intp))
        return Risk(values) if self.is_binary else Mean(values)

    def stand_ins(self) -> list[Variable]:
        """For filling other columns' gaps. Of a time, the event and the cumulative hazard (White and Royston 2009)."""
        if not self.follow_up:
            return [self.variable]
        codes = self.variable.values.astype(np.intp)
        is_event = self.follow_up.is_event(codes).astype(float)
        return [self.variable._replace(values=values) for values in (is_event, self.follow_up.scores[codes] + is_event)]
