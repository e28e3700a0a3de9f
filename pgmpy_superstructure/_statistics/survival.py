"""A score for a table with a time to an event. That variable has no children, so any score can serve the others."""

from collections.abc import Callable

import numpy as np

from .._data.table import Table
from .mixed.hazards import HazardBIC
from .protocols import LocalScore
from .routing import ByChild

_OTHERS, _SURVIVAL = range(2)


class WithSurvival(ByChild):
    def __init__(self, table: Table, build: Callable[[Table], LocalScore]) -> None:
        others = build(table.without_survival())
        regimes = np.full(len(table.names), _OTHERS)
        regimes[table.schema.survival] = _SURVIVAL
        super().__init__(others, regimes, {_OTHERS: others, _SURVIVAL: HazardBIC(table)})
        self.constant = table.constant
        if self.regressions is not None:  # they know nothing of the time
            self.regressions = self.regressions._replace(is_sketch=True)

    def preview(self) -> LocalScore | None:
        others = self._scores[_OTHERS].preview()
        survival = self._scores[_SURVIVAL].preview()
        if others is None or survival is None:
            return None
        return ByChild(others, self._regimes, {_OTHERS: others, _SURVIVAL: survival})
