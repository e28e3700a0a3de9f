"""Split rows for cross-validation."""

import numpy as np

from ..._core.notices import InputError
from ..._learn.recipe import Recipe

N_FOLDS = 5


def refuse_objects(recipe: Recipe) -> None:
    for name in recipe.objects:
        raise InputError(f"The {name} object holds all rows, so it cannot be cross-validated. Pass a name instead.")


def stratified_folds(
    strata: np.ndarray, rng: np.random.Generator, clusters: np.ndarray | None = None, n_folds: int = N_FOLDS
) -> list[np.ndarray]:
    """Each fold's places in `strata`. Every stratum is spread evenly, however rare; scikit-learn refuses rare ones.

    The rows of one of the `clusters` stay together, and go by their mean stratum.
    """
    if clusters is not None:
        numbers = np.unique(clusters, return_inverse=True)[1]
        cluster_strata = np.bincount(numbers, strata) / np.bincount(numbers)
        return [np.flatnonzero(np.isin(numbers, fold)) for fold in stratified_folds(cluster_strata, rng, None, n_folds)]
    shuffled = rng.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return [np.sort(by_stratum[fold::n_folds]) for fold in range(n_folds)]
