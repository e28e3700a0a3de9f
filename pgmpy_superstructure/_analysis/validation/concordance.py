"""How well predictions of a time to an event did: Harrell's C, and curves for thirds of the predicted risk."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._regression.hazards import reverse_cumsum
from ..._table.follow_up import FollowUp
from ..._table.spells import Spells

_N_RISK_BANDS = 3
_MOST_ROWS = 10_000  # of a fold that are compared in pairs. C is then known to about 0.005
_BLOCK_ROWS = 500


def concordance(spells: Spells, weights: np.ndarray, predicted_times: np.ndarray) -> float:
    """Of the pairs in which one row is known to have had the event first, the share that the predictions have in that
    order. Equal predictions count as half. NaN with no such pair.

    The other row must have entered by then. If it had a competing event, it never has this one (Wolbers et al. 2009).
    """
    rows = np.linspace(0, len(weights) - 1, min(len(weights), _MOST_ROWS)).astype(int)
    entries, times, is_event, is_competing = spells.at(rows)
    weights, predicted_times = weights[rows], predicted_times[rows]
    events = np.flatnonzero(is_event)
    n_pairs = agreement = 0.0
    for first in range(0, len(events), _BLOCK_ROWS):
        block = events[first : first + _BLOCK_ROWS, None]
        outlasts = (times > times[block]) | ((times == times[block]) & ~is_event) | is_competing  # event x row
        pairs = (outlasts & (entries < times[block])) * weights * weights[block]
        n_pairs += pairs.sum()
        agreement += (np.sign(predicted_times - predicted_times[block]) * pairs).sum()
    return (1 + agreement / n_pairs) / 2 if n_pairs else np.nan


class RiskBand(NamedTuple):
    """Held-out rows with a like predicted risk."""

    rows: np.ndarray  # of the table
    summed_curves: np.ndarray  # step: the weighted sum of their predicted shares that are free of the event after it


def risk_bands(follow_up: FollowUp, rows: np.ndarray, weights: np.ndarray, probabilities: np.ndarray) -> list[RiskBand]:
    """From the lowest risk to the highest. `probabilities` is row x state."""
    by_risk = np.argsort(-probabilities @ follow_up.means(), kind="stable")
    bands = np.array_split(by_risk, _N_RISK_BANDS)
    return [RiskBand(rows[band], reverse_cumsum(weights[band] @ probabilities[band])[1:]) for band in bands]


def joined(by_fold: list[Sequence[RiskBand]]) -> list[RiskBand]:
    return [
        RiskBand(np.concatenate([band.rows for band in bands]), np.sum([band.summed_curves for band in bands], axis=0))
        for bands in zip(*by_fold, strict=True)
    ]
