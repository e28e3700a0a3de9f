"""A linear Gaussian network in which some variables, the *factors*, are never seen. It is fitted by EM.

Only correlations count, so the rows are replaced by *roots*: a few made-up rows with the same products. The seen
variables, or *terms*, come first, and then the factors. Every variable has a variance of 1.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._core.constants import NONE

_LEAST_VARIANCE = 1e-6  # of a variable's noise; a factor could otherwise become an exact copy of a term
_RIDGE = 1e-9
_MOST_CYCLES = 30
_LONGEST_STEP = 16  # of an extrapolation, in steps of EM
_FIRST_RELIABILITY = 0.8  # of a new factor: the share of its variance that the terms explain
_VARIMAX_STEPS = 30
_MOST_SHEARS = 50  # that are tried for a pair of factors


def roots_of(terms: np.ndarray) -> np.ndarray:
    """Term x root, from centred terms as term x row. Their products are the correlations."""
    scaled = terms / np.linalg.norm(terms, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    if len(terms) >= terms.shape[1]:
        return scaled
    variances, directions = np.linalg.eigh(scaled @ scaled.T)
    return directions * np.sqrt(variances.clip(min=0))


class Scores(NamedTuple):
    """The factors given a row: `weights @ terms`, with normal noise. This is all that EM carries from step to step."""

    weights: np.ndarray  # factor x term
    noise: np.ndarray  # factor x factor: a square root of its covariance

    @classmethod
    def of_none(cls, n_terms: int) -> "Scores":
        return cls(np.empty((0, n_terms)), np.empty((0, 0)))

    @classmethod
    def along(cls, weights: np.ndarray, roots: np.ndarray, reliability: float) -> "Scores":
        """Of factors that these sums of terms measure, with this squared correlation."""
        deviations = np.linalg.norm(weights @ roots, axis=1, keepdims=True)
        return cls(weights / deviations * np.sqrt(reliability), np.sqrt(1 - reliability) * np.eye(len(weights)))

    @property
    def n_factors(self) -> int:
        return len(self.weights)

    def of_only(self, factors: np.ndarray) -> "Scores":
        noise = self.noise[factors]
        return Scores(self.weights[factors], np.linalg.cholesky(noise @ noise.T))

    def joined(self, other: "Scores") -> "Scores":
        return Scores(np.vstack([self.weights, other.weights]), linalg.block_diag(self.noise, other.noise))

    def with_sum(self, weights: np.ndarray, roots: np.ndarray) -> "Scores":
        """With one more factor: this sum of the terms and the factors, plus noise of variance 1."""
        of_terms, of_factors = np.split(weights, [len(roots)])
        joined = self.joined(Scores(of_terms[None], np.ones((1, 1))))
        mixing = np.eye(joined.n_factors)
        mixing[-1, :-1] = of_factors
        return joined.mixed(mixing, roots)

    def mixed(self, mixing: np.ndarray, roots: np.ndarray, of_terms: np.ndarray | float = 0) -> "Scores":
        """Of new factors, which are sums of these and of terms. `mixing` is new factor x old."""
        weights, noise = mixing @ self.weights + of_terms, mixing @ self.noise
        deviations = np.linalg.norm(np.hstack([weights @ roots, noise]), axis=1, keepdims=True)
        noise = noise / deviations
        return Scores(weights / deviations, np.linalg.cholesky(noise @ noise.T))

    def completed(self, roots: np.ndarray) -> np.ndarray:
        """Variable x root: the factors too, with a further root for each one's noise."""
        return np.block([[roots, np.zeros((len(roots), self.n_factors))], [self.weights @ roots, self.noise]])


class FactorFit(NamedTuple):
    parents: np.ndarray  # variable x place, padded
    coefficients: np.ndarray  # likewise
    variances: np.ndarray  # variable: of its noise
    scores: Scores
    log_likelihood: float  # a row, beyond that of independent terms

    def to_noise(self) -> sparse.csr_array:
        """Variable x variable: its standardised noise is this sum."""
        variables = np.arange(len(self.parents))
        members = np.column_stack([self.parents, variables])
        multiples = np.column_stack([-self.coefficients, np.ones(len(variables))]) / np.sqrt(self.variances)[:, None]
        lines, places = np.nonzero(members != NONE)
        return sparse.csr_array((multiples[lines, places], (lines, members[lines, places])), (len(variables),) * 2)

    def log_likelihoods(self, terms: np.ndarray) -> np.ndarray:
        """Row, from standardised terms as term x row, and up to a constant."""
        noise = self.to_noise() @ np.vstack([terms, self.scores.weights @ terms])
        return self.log_likelihood - np.square(noise).sum(axis=0) / 2

    def standardised_slopes(self, sources: list[int]) -> np.ndarray:
        """Variable x source: the coefficient of that parent, in deviations of the variable's noise, or 0."""
        slopes = -self.to_noise()[:, sources].toarray()
        slopes[sources, np.arange(len(sources))] = 0
        return slopes

    def loadings(self) -> np.ndarray:
        """Variable x factor: the coefficient of that factor, or 0."""
        n_terms = self.scores.weights.shape[1]
        loadings = np.zeros((len(self.parents), self.scores.n_factors))
        children, places = np.nonzero(self.parents >= n_terms)
        loadings[children, self.parents[children, places] - n_terms] = self.coefficients[children, places]
        return loadings


def fit_factors(roots: np.ndarray, parents: np.ndarray, start: Scores, least_gain: float) -> FactorFit:
    """By SQUAREM (Varadhan and Roland 2008), until a cycle gains less than this in log-likelihood a row."""
    em = _EM(roots, parents)
    fit = em.maximised(start)
    for _ in range(_MOST_CYCLES if start.n_factors else 0):
        second = em.maximised(em.expected(fit))
        third = em.expected(second)
        ahead = em.maximised(_extrapolated(fit.scores, second.scores, third))
        best = em.maximised(em.expected(ahead) if ahead.log_likelihood > second.log_likelihood else third)
        gain = best.log_likelihood - fit.log_likelihood
        fit = best
        if gain < least_gain:
            break
    return fit


def with_factors(roots: np.ndarray, fit: FactorFit, members: np.ndarray, count: int) -> Scores:
    """With so many more, from the leading components of what the fit leaves unexplained in these terms."""
    to_noise = fit.to_noise()[members]
    directions, sizes, _ = np.linalg.svd(to_noise @ fit.scores.completed(roots), full_matrices=False)
    loadings = directions[:, :count] * sizes[:count]
    sums = np.linalg.pinv(_promax(loadings) if count > 1 else loadings) @ to_noise  # factor x variable
    of_terms, of_factors = np.hsplit(sums, [len(roots)])
    return fit.scores.joined(Scores.along(of_terms + of_factors @ fit.scores.weights, roots, _FIRST_RELIABILITY))


def _promax(loadings: np.ndarray) -> np.ndarray:
    """Rotated so that each term has few large ones: by varimax, and then obliquely (Hendrickson and White 1964)."""
    rotated = loadings
    for _ in range(_VARIMAX_STEPS):
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * np.square(rotated).mean(axis=0)))
        rotated = loadings @ left @ right
    return rotated @ np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** 3)[0]


def sheared(roots: np.ndarray, fit: FactorFit, charge: float) -> Scores:
    """With a multiple of a factor or a term added to a factor, wherever that frees terms from an arc from the former.

    The fit stays the same along such a ridge, so EM would never follow it. `charge` is an arc's, for each row.
    """
    n_terms, n_variables = len(roots), len(fit.parents)
    factors = range(n_terms, n_variables)
    sources = [*factors, *_rivals_of_factors(fit.parents, n_terms)]
    slopes = dict(zip(sources, fit.standardised_slopes(sources)[:n_terms].T, strict=True))

    def cost(own: np.ndarray) -> np.ndarray:
        """Of the arcs along the last axis, each of which is either dropped or paid for."""
        return np.minimum(np.square(own) / 4, charge).sum(axis=-1)

    sums = {source: np.bincount([source], minlength=n_variables) * 1.0 for source in sources}  # of the old variables
    for source, factor in product(sources, factors):
        shared = np.flatnonzero(slopes[source] * slopes[factor])[:_MOST_SHEARS]
        if source != factor and len(shared) > 1:
            shears = slopes[source][shared] / slopes[factor][shared]
            trials = (slopes[source] - shears[:, None] * slopes[factor]) * (np.arange(n_terms) != source)
            best = cost(trials).argmin()
            if cost(trials[best]) + charge < cost(slopes[source]):
                slopes[source] = trials[best]
                sums[factor] += shears[best] * sums[source]
    of_terms, of_factors = np.hsplit(np.reshape([sums[own] for own in factors], (-1, n_variables)), [n_terms])
    return fit.scores.mixed(of_factors, roots, of_terms)


def _rivals_of_factors(parents: np.ndarray, n_terms: int) -> list[int]:
    """The terms that are parents of at least a third of some factor's children."""
    rivals: set[int] = set()
    for factor in range(n_terms, len(parents)):
        of_children = parents[:n_terms][(parents[:n_terms] == factor).any(axis=1)]
        counts = np.bincount(of_children[(of_children != NONE) & (of_children < n_terms)])
        rivals.update(np.flatnonzero(counts >= max(2, len(of_children) / 3)).tolist())
    return sorted(rivals)


def _extrapolated(*path: Scores) -> Scores:
    start, first, second = (np.hstack(scores) for scores in path)
    step, bend = first - start, second - 2 * first + start
    length = np.clip(np.linalg.norm(step) / max(np.linalg.norm(bend), _RIDGE), 1, _LONGEST_STEP)
    return Scores(*np.hsplit(start + 2 * length * step + length**2 * bend, [path[0].weights.shape[1]]))


class _EM:
    """For one graph. The products among the terms of each family never change, so they are made once."""

    def __init__(self, roots: np.ndarray, parents: np.ndarray) -> None:
        self._roots = roots
        self._parents = parents
        n_terms = len(roots)
        self._members = members = np.column_stack([parents, np.arange(len(parents))])  # variable x member
        is_term = (members != NONE) & (members < n_terms)
        gathered = roots[np.where(is_term, members, 0)] * is_term[..., None]
        self._products = gathered @ gathered.transpose(0, 2, 1)  # variable x member x member
        places = np.arange(parents.shape[1])
        self._products[:, places, places] += np.where(parents == NONE, 1, _RIDGE)
        self._hidden = np.nonzero(members >= n_terms)  # the variable and the place of each factor in a family

    def maximised(self, scores: Scores) -> FactorFit:
        """The factors are first given a variance of 1, which speeds EM up (Liu, Rubin and Wu 1998)."""
        means = scores.weights @ self._roots
        deviations = np.linalg.norm(np.hstack([means, scores.noise]), axis=1, keepdims=True)
        means, scores = means / deviations, Scores(scores.weights / deviations, scores.noise / deviations)
        among_factors = means @ means.T + scores.noise @ scores.noise.T + _RIDGE * np.eye(len(means))
        with_factors = np.hstack([means @ self._roots.T, among_factors, np.zeros((len(means), 1))])  # last for NONE

        products = self._products
        children, places = self._hidden
        lines = with_factors[self._members[children, places, None] - len(self._roots), self._members[children]]
        products[children, places] = lines
        products[children, :, places] = lines
        coefficients = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])[..., 0]
        unexplained = 1 - (coefficients * products[:, :-1, -1]).sum(axis=1)
        variances = unexplained.clip(min=_LEAST_VARIANCE)
        entropy = np.linalg.slogdet(scores.noise)[1]
        return FactorFit(self._parents, coefficients, variances, scores, entropy - np.log(variances).sum() / 2)

    def expected(self, fit: FactorFit) -> Scores:
        n_terms = len(self._roots)
        n_variables = len(self._members)
        # Each variable's standardised noise is the sum of these multiples of its members.
        multiples = np.column_stack([-fit.coefficients, np.ones(n_variables)]) / np.sqrt(fit.variances)[:, None]
        slopes = np.zeros((n_variables, n_variables - n_terms))  # of that noise in each factor
        slopes[self._hidden[0], self._members[self._hidden] - n_terms] = multiples[self._hidden]
        members = self._members.ravel() + 1  # NONE comes first
        precision = np.array([np.bincount(members, (own[:, None] * multiples).ravel())[1:] for own in slopes.T])
        covariance = np.linalg.inv(precision[:, n_terms:])
        return Scores(-covariance @ precision[:, :n_terms], np.linalg.cholesky(covariance))
