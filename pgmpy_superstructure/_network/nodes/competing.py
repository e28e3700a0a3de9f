"""A time to an event that other events compete with: a `HazardNode` for each of the two causes.

Its probabilities are the steps of the event's cumulative incidence. With no parents, that is Aalen and Johansen's.
"""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from ..._table.follow_up import FollowUp
from .family import Family, Values
from .hazard import HazardNode
from .node import LinkNode

_ROWS_AT_ONCE = 10_000  # of a sample; each has a probability for every step


@dataclass(frozen=True, eq=False)
class CompetingNode(LinkNode):
    event: HazardNode
    competing: HazardNode  # of all other events together. It reads the codes `for_competing_event`

    stored_key = "competing"
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.column.follow_up is not None and family.column.follow_up.has_competing_events

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        both = (HazardNode.shapings(*side, weights) for side in ((family, values), _other_side(family, values)))
        by_widths = {frozenset(shaped.widths.items()): shaped.widths for own in both for shaped in own}
        return [replace(family, widths=widths) for widths in by_widths.values()]

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return 2 * HazardNode.n_parameters(family)

    @classmethod
    def sample_size(cls, family: Family, values: Values, weights: np.ndarray) -> float:
        """Each cause is charged by its own events."""
        sides = ((family, values), _other_side(family, values))
        return float(np.sqrt(np.prod([HazardNode.sample_size(*side, weights) for side in sides])))

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        event, competing = (
            HazardNode.fit(family, own, weights, smoothing) for own in (values, _swapped(family, values))
        )
        return cls(family, event, competing)

    def _incidences(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of the event and of a competing one, with the steps along a last axis."""
        own, other = self.event.hazards(values), self.competing.hazards(values)
        free_before = _free_before(own + other)
        return free_before * -np.expm1(-own), free_before * np.exp(-own) * -np.expm1(-other)

    def probabilities(self, values: Values) -> np.ndarray:
        own = self.event.hazards(values)
        of_event = _free_before(own + self.competing.hazards(values)) * -np.expm1(-own)
        return np.concatenate([of_event, (1 - of_event.sum(axis=-1, keepdims=True)).clip(min=0)], axis=-1)

    def log_density(self, values: Values) -> np.ndarray:
        logs = np.array(self.event.log_density(values) + self.competing.log_density(_swapped(self.family, values)))
        is_never = np.broadcast_to(values[self.family.child] == self.family.n_states - 1, logs.shape)
        if is_never.any():  # that state takes in every competing event
            parents = {v: np.broadcast_to(values[v], logs.shape)[is_never] for v in self.family.parents}
            logs[is_never] = np.log(self.probabilities(parents)[..., -1].clip(min=np.finfo(float).tiny))
        return logs

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        """Codes, which tell a competing event from censoring at the end."""
        n_steps = self.family.n_states - 1
        codes = np.r_[0:n_steps, 2 * n_steps + 2 : 3 * n_steps + 2, 2 * n_steps + 1]
        drawn = np.empty(len(uniforms), np.intp)
        for first in range(0, len(uniforms), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            incidences = np.concatenate(self._incidences({v: values[v][rows] for v in self.family.parents}), axis=-1)
            drawn[rows] = codes[(incidences.cumsum(axis=-1) <= uniforms[rows, None]).sum(axis=-1)]
        return drawn

    def slopes(self, parent: int) -> np.ndarray:
        return np.append(self.event.slopes(parent), self.competing.slopes(parent))

    def derivatives(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        own, other = self.event.derivatives(values), self.competing.derivatives(_swapped(self.family, values))
        information = np.concatenate([own[1], other[1]], axis=-1) * np.eye(2)
        return np.concatenate([own[0], other[0]], axis=-1), information

    def coordinates(self) -> np.ndarray:
        return np.append(self.event.coordinates(), self.competing.coordinates())

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        own, other = np.split(coordinates, 2)
        return replace(self, event=self.event.at_coordinates(own), competing=self.competing.at_coordinates(other))

    def labelled(self) -> pd.DataFrame:
        frame = self.event.labelled()
        frame["(competing)"] = self.competing.labelled().to_numpy()[:, 0]
        return frame

    def stored(self) -> dict[str, Any]:
        return self.event.stored() | {"competing": self.competing.stored()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        if not isinstance(stored["competing"], dict):
            raise ValueError("a variable's competing does not hold a regression")
        return cls(family, HazardNode.restored(family, stored), HazardNode.restored(family, stored["competing"]))


def _swapped(family: Family, values: Values) -> Values:
    codes = cast(FollowUp, family.column.follow_up).for_competing_event(values[family.child])
    return {v: values[v] for v in family.parents} | {family.child: codes}


def _other_side(family: Family, values: Values) -> tuple[Family, Values]:
    """With the competing event as the event, and with its log-rank scores."""
    swapped = _swapped(family, values)
    follow_up = cast(FollowUp, family.column.follow_up).expecting(swapped[family.child])
    return replace(family, column=replace(family.column, follow_up=follow_up)), swapped


def _free_before(hazards: np.ndarray) -> np.ndarray:
    """The chance of reaching each step, which lie along the last axis."""
    return np.exp(hazards - hazards.cumsum(axis=-1))
