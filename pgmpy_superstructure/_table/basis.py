"""The basis of a column: what a search or a fit takes from its rows, so that it can enter a regression."""

import numpy as np

from .disclosure import pooled_quantiles

_KNOT_SHARES = (0.05, 0.275, 0.5, 0.725, 0.95)  # of the rows, below each knot of a spline (Harrell 2015)
N_KNOTS = len(_KNOT_SHARES)


def knots_of(values: np.ndarray) -> tuple[float, ...]:
    """None where ties leave too few different ones."""
    knots = pooled_quantiles(values, _KNOT_SHARES)
    return tuple(knots.tolist()) if (np.diff(knots) > 0).all() else ()
