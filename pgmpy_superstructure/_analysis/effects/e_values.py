"""The E-value: how much hidden confounding an effect could bear."""

import numpy as np

_LOG_RATIO_A_DEVIATION = 0.91  # turns a standardised difference into a risk ratio (VanderWeele and Ding 2017)


def ratio_from_difference(differences: np.ndarray, deviation: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(_LOG_RATIO_A_DEVIATION * differences / deviation)


def ratio_of_time_lost(differences: np.ndarray, time_lost: float) -> np.ndarray:
    """From differences of restricted means, and the time that the first level loses to the event before the horizon.

    The time lost is the area under the risk, so this is the ratio of the risks over all of follow-up.
    """
    return (1 - differences / time_lost).clip(min=0)


def e_value(ratios: np.ndarray) -> np.ndarray:
    """The least risk ratio that a hidden cause needs with both the treatment and the target, to explain these away."""
    with np.errstate(over="ignore", divide="ignore"):
        ratios = np.maximum(ratios, 1 / ratios)
        return ratios + np.sqrt(ratios * (ratios - 1))
