"""Whether an effect differs between the kinds of rows that one column tells apart."""

import numpy as np
from scipy import special

from ..._core.messages import option
from ..._core.notices import InputError
from ..._regression.bases import products
from ..._regression.dependence import dependence
from ..._table.disclosure import pooled_quantiles
from ..._table.kinds import MANY_STATES
from .covariates import Covariate
from .g_computation import Estimate, row_scores
from .sample import EffectSample
from .treatment import FEWEST_ROWS_AN_ARM, Treatment

_MOST_ORDERED_SUBGROUPS = 6  # a column with more values is cut at its median
_FALSE_ALARM = 0.01  # the chance that an effect seems to differ with some column when it does not
_MOST_TRIED = 100  # columns


def subgroups_of(column: Covariate) -> Covariate:
    """With a label for each. The rows with a gap are in none, and get one more code."""
    values = np.unique(column.known)
    if column.has_order and len(values) > _MOST_ORDERED_SUBGROUPS:
        codes, labels = _halves(column)
    else:
        codes = np.searchsorted(values, column.values).astype(float)
        labels = tuple(Treatment(column, values, is_dose=False).labels())
    return Covariate(column.name, np.where(np.isnan(column.values), len(labels), codes), labels, has_order=False)


def _halves(column: Covariate) -> tuple[np.ndarray, tuple[str, str]]:
    """Each row's, from 0, and their labels. The limit is pooled, so that it is no one row's value."""
    limit = float(f"{pooled_quantiles(column.known, (0.5,)).item():.6g}")
    if limit >= column.known.max():  # most rows have the greatest value
        limit = np.unique(column.known)[-2]
    shown = column.labels[int(limit)] if column.labels else f"{limit:g}"
    return (column.values > limit).astype(float), (f"<={shown}", f">{shown}")


def require_both_arms(rows: EffectSample, subgroups: Covariate) -> None:
    """`rows` have the treatment and the target."""
    if not 2 <= len(subgroups.labels) <= MANY_STATES:
        raise InputError(
            f"{option('by')} needs a column with 2 to {MANY_STATES} states, or a measurement, and {subgroups.name!r} "
            f"has {len(subgroups.labels):,}. Merge its states, or choose another."
        )
    thinnest = _rows_in_smallest_arm(rows.treatment, subgroups)
    if thinnest.min() < FEWEST_ROWS_AN_ARM:
        raise InputError(
            f"With {subgroups.name!r} = {subgroups.labels[thinnest.argmin()]!r}, an arm of "
            f"{rows.treatment.variable.name!r} has fewer than {FEWEST_ROWS_AN_ARM} rows. Merge that subgroup with "
            "another, or leave its rows out."
        )


def _rows_in_smallest_arm(treatment: Treatment, subgroups: Covariate) -> np.ndarray:
    """Subgroup."""
    counts = np.zeros((len(subgroups.labels) + 1, len(treatment.levels)), int)
    np.add.at(counts, (subgroups.values.astype(np.intp), treatment.arms()), 1)
    return counts[:-1].min(axis=1)


def p_of_difference(estimate: Estimate, n_subgroups: int) -> np.ndarray:
    """For each contrast of all rows: Cochran's test that it is the same in every subgroup."""
    values, errors, freedoms = (part.reshape(1 + n_subgroups, -1)[1:] for part in estimate)  # subgroup x contrast
    size = errors.max(axis=0).clip(min=np.finfo(float).tiny)  # keeps squares within range
    precisions = 1 / np.square(errors / size).clip(min=np.finfo(float).eps)
    deviations = (values - np.average(values, axis=0, weights=precisions)) / size
    statistics = (precisions * np.square(deviations)).sum(axis=0) / (n_subgroups - 1)
    return special.fdtrc(n_subgroups - 1, freedoms.min(axis=0).clip(max=1e9), statistics)


def clear_modifier(rows: EffectSample, adjusted: frozenset, candidates: list[Covariate]) -> Covariate | None:
    """The subgroups between which the effect differs most, if that is beyond chance. `rows` have no gap in a column.

    A risk that is twice as high gains twice as much from one ratio. So the ratio must differ as well as the difference.
    """
    given = rows.treatment.terms(rows.treatment.variable.values)
    signal = row_scores(rows.outcome(), rows.n_rows)
    known = np.hstack(
        [np.ones((rows.n_rows, 1)), given, *(own.straight() for own in rows.with_columns(adjusted).columns)]
    )
    splits = [subgroups_of(column) for column in candidates[:_MOST_TRIED]]
    splits = [own for own in splits if 2 <= len(own.labels) <= _MOST_ORDERED_SUBGROUPS]
    splits = [own for own in splits if _rows_in_smallest_arm(rows.treatment, own).min() >= FEWEST_ROWS_AN_ARM]
    evidence = [
        dependence(signal, products(given, own.straight()), np.hstack([known, own.straight()])) for own in splits
    ]
    level = _FALSE_ALARM / max(1, len(splits) * given.shape[1])
    if not splits or max(evidence) < special.chdtri(1, level):
        return None
    best = splits[int(np.argmax(evidence))]
    estimates = rows._replace(subgroups=best).estimates(adjusted)
    scales = filter(None, (estimates.difference, estimates.score_difference))
    return best if np.max([p_of_difference(own, len(best.labels)) for own in scales], axis=0).min() < level else None
