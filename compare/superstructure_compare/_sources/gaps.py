"""Blank cells in a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .hidden import WithHidden
from .networks import RandomNetworks, TrueNetwork

_COMPLETE_SHARE = 0.2  # of the columns, under "mar": what the other columns' gaps depend on


@dataclass(frozen=True)
class WithGaps:
    source: TrueNetwork | RandomNetworks | WithHidden
    mechanism: str  # "mcar": completely at random. "mar": depending on another column
    share: float  # of all cells

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        return self.source._draw(rng)

    def _describe(self) -> dict[str, Any]:
        return self.source._describe() | {"gaps": self.mechanism, "blank": self.share}

    def blanked(self, data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        chances = np.full(data.shape, self.share)
        if self.mechanism == "mar":
            complete = rng.permutation(data.shape[1])[: max(1, round(_COMPLETE_SHARE * data.shape[1]))]
            drivers = data.iloc[:, rng.choice(complete, data.shape[1])]
            ranks = np.column_stack(
                [
                    (column.cat.codes if column.dtype == "category" else column).rank(pct=True)
                    for _, column in drivers.items()
                ]
            )
            chances = 2 * ranks * self.share / (1 - len(complete) / data.shape[1])
            chances[:, complete] = 0
        return data.mask(rng.random(data.shape) < chances)
