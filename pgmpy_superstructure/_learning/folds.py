"""Split rows for cross-validation."""

import numpy as np

N_FOLDS = 5


def dealt(strata: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Each fold's places in `strata`. Every stratum is spread evenly, however rare; scikit-learn refuses rare ones."""
    shuffled = rng.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return [np.sort(by_stratum[fold::N_FOLDS]) for fold in range(N_FOLDS)]
