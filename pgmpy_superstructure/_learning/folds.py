"""Split rows for cross-validation."""

import numpy as np

N_FOLDS = 5


def dealt(strata: np.ndarray, rng: np.random.Generator, units: np.ndarray | None = None) -> list[np.ndarray]:
    """Each fold's places in `strata`. Every stratum is spread evenly, however rare; scikit-learn refuses rare ones.

    The rows of one of the `units` stay together, and go by their mean stratum.
    """
    if units is not None:
        numbers = np.unique(units, return_inverse=True)[1]
        unit_strata = np.bincount(numbers, strata) / np.bincount(numbers)
        return [np.flatnonzero(np.isin(numbers, fold)) for fold in dealt(unit_strata, rng)]
    shuffled = rng.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return [np.sort(by_stratum[fold::N_FOLDS]) for fold in range(N_FOLDS)]
