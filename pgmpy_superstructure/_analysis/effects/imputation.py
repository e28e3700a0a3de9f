"""Multiple imputation by chained equations (van Buuren 2018).

The network cannot fill these gaps: its draws would lack every edge that was too weak to be found, and so would pull the
effect towards 0, and hide weak confounders.
"""

import numpy as np
from scipy import spatial

from ..._regression.bases import products
from ..._table.kinds import MANY_STATES
from .covariates import Covariate
from .outcomes import Risk
from .strata import means_of_others

_SWEEPS = 4  # over the columns with gaps; the draws hardly drift after the first few
_N_DONORS = 5  # the closest known rows, of which one lends its value
_NEAR_SHARE = 0.2  # of the known rows, of which one lends its residual
_MOST_PREDICTORS = 40  # terms, besides those that must be there; the most closely correlated are taken
_MOST_INTERACTIONS = 6  # of those with the treatment
_ROWS_A_PREDICTOR = 10  # with fewer, a regression would mostly fit noise
_RIDGE = 1.0  # it does little more than keep the regression unique


def filled(
    variables: list[Covariate], n_ends: int, strata: list[np.ndarray], rng: np.random.Generator
) -> list[Covariate]:
    """One completion. The first `n_ends` variables, the treatment and then the target, are in every regression.

    Each of `strata` numbers groups of rows that tell of one another.
    """
    completed = [_with_random_values(variable, rng) for variable in variables]
    with_gaps = [at for at, variable in enumerate(variables) if 0 < len(variable.known) < len(variable.values)]
    blocks = [_predicting_terms(variable) for variable in completed]
    for _ in range(_SWEEPS if len(with_gaps) > 1 else 1):
        for at in with_gaps:
            ends = [block for other, block in enumerate(blocks[:n_ends]) if other != at]
            others = [block for other, block in enumerate(blocks) if other >= n_ends and other != at]
            needed = np.hstack([np.empty((len(blocks[at]), 0)), *ends])
            optional = np.hstack([np.empty((len(needed), 0)), *others])
            of_treatment = completed[0].straight() if at > 0 else np.empty((len(needed), 0))
            completed[at] = _drawn(variables[at], needed, optional, of_treatment, strata, rng)
            blocks[at] = _predicting_terms(completed[at])
    return completed


def _with_random_values(variable: Covariate, rng: np.random.Generator) -> Covariate:
    is_blank = np.isnan(variable.values)
    values = variable.values.copy()
    values[is_blank] = rng.choice(variable.known, is_blank.sum()) if len(variable.known) else 0
    return variable._replace(values=values)


def _predicting_terms(variable: Covariate) -> np.ndarray:
    straight = variable.straight()
    return np.hstack([straight, np.square(straight)]) if variable.may_curve else straight


def _drawn(
    variable: Covariate,
    needed: np.ndarray,
    optional: np.ndarray,
    of_treatment: np.ndarray,
    strata: list[np.ndarray],
    rng: np.random.Generator,
) -> Covariate:
    """With its gaps drawn given these terms, which are row x term. Their relations may differ with the treatment."""
    is_known = ~np.isnan(variable.values)
    outcomes = variable.straight(variable.known)  # known row x term
    if not outcomes.size:
        return _with_random_values(variable, rng)

    def closest(candidates: np.ndarray, most: int) -> np.ndarray:
        most = min(most, len(outcomes) // _ROWS_A_PREDICTOR)
        of_known = candidates[is_known]
        spreads = of_known.std(axis=0)
        closeness = np.abs(outcomes.T @ of_known).max(axis=0) / np.where(spreads > 0, spreads, np.inf)
        return candidates[:, np.argsort(-closeness)[:most]]

    main = np.hstack([needed, closest(optional, _MOST_PREDICTORS)])
    interactions = closest(products(of_treatment, main), _MOST_INTERACTIONS)
    # With the predictors' means too, relations within a stratum can differ from those between strata.
    of_strata = [means_of_others(np.hstack([variable.straight(), main]), codes, is_known) for codes in strata]
    terms = np.column_stack([np.ones(len(is_known)), main, interactions, *of_strata])
    draw = _by_logistic_regression if len(np.unique(variable.known)) == 2 else _by_matching
    values = variable.values.copy()
    values[~is_known] = draw(variable, terms[is_known], terms[~is_known], rng)
    return variable._replace(values=values)


def _by_logistic_regression(
    variable: Covariate, known_terms: np.ndarray, gap_terms: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The coefficients are drawn too, so that completions differ by the doubt about them."""
    lower, higher = np.unique(variable.known)
    coefficients = (
        Risk((variable.known == higher).astype(float))
        .fit(known_terms, np.ones(len(known_terms)), _RIDGE)
        .drawn_coefficients(rng)
    )
    return np.where(gap_terms @ coefficients > rng.logistic(size=len(gap_terms)), higher, lower)


def _by_matching(
    variable: Covariate, known_terms: np.ndarray, gap_terms: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each gap takes the value of a known row with a like prediction or, in a measurement, that row's residual.

    The gaps' predictions come from a refit under random weights, so that completions differ by that doubt too.
    """
    outcomes = variable.straight(variable.known)

    def coefficients(weights: np.ndarray) -> np.ndarray:
        weighted = known_terms.T * weights
        return np.linalg.solve(weighted @ known_terms + _RIDGE * np.eye(len(weighted)), weighted @ outcomes)

    of_known = known_terms @ coefficients(np.ones(len(outcomes)))
    of_gaps = gap_terms @ coefficients(rng.exponential(size=len(outcomes)))
    if not variable.has_order or len(np.unique(variable.known)) <= MANY_STATES:
        return variable.known[_donors(of_known, of_gaps, rng)]
    residuals = (outcomes - of_known)[_neighbours(of_known[:, 0], of_gaps[:, 0], rng), 0]
    deviation = np.ptp(variable.known) / np.ptp(outcomes)
    return variable.known.min() + deviation * (of_gaps[:, 0] + residuals - outcomes.min())


def _neighbours(of_known: np.ndarray, of_gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gap: a known row among the many with a like prediction. With few, gaps beyond them would all share their luck."""
    n_near = min(len(of_known), max(_N_DONORS, round(_NEAR_SHARE * len(of_known))))
    rising = np.argsort(of_known, kind="stable")
    firsts = (np.searchsorted(of_known[rising], of_gaps) - n_near // 2).clip(0, len(of_known) - n_near)
    return rising[firsts + rng.integers(n_near, size=len(of_gaps))]


def _donors(of_known: np.ndarray, of_gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gap: its donor among the known rows. Where many have the same prediction, any of them may serve."""
    distinct, place_of_row, counts = np.unique(of_known.round(9), axis=0, return_inverse=True, return_counts=True)
    n_nearest = min(_N_DONORS, len(distinct))
    nearest = spatial.KDTree(distinct).query(of_gaps, list(range(1, n_nearest + 1)))[1]  # gap x rank
    ranks = (counts[nearest].cumsum(axis=1) <= rng.integers(_N_DONORS, size=(len(of_gaps), 1))).sum(axis=1)
    places = nearest[np.arange(len(of_gaps)), ranks.clip(max=n_nearest - 1)]
    rows_by_place = np.argsort(place_of_row.ravel(), kind="stable")
    first_rows = counts.cumsum() - counts  # place: where its rows start in that order
    return rows_by_place[first_rows[places] + rng.integers(counts[places])]
