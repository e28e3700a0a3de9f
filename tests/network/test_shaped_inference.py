"""Answers on a stored network with ordered columns and curves, against a sum over a grid."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pgmpy_superstructure import FittedNetwork

STORED = Path(__file__).parents[1] / "stored/model-3/shaped"
GRID = np.linspace(-7, 7, 281)
PAIN_TREND = np.array([-1.2, 0.0, 0.5, 1.4])
COST_STEP_MEANS = np.array([0, 17.5, 100])


def bend(dose):
    """The natural cubic spline with knots at -2, 0 and 2, on a scale where the outer two are 0 and 1."""
    position = (dose + 2) / 4
    return sum(weight * (position - knot).clip(min=0) ** 3 for knot, weight in ((0, 1), (0.5, -2), (1, 1)))


def probit(cuts, states, means):
    limits = np.array([-np.inf, *cuts, np.inf])
    return special.ndtr(limits[states + 1] - means) - special.ndtr(limits[states] - means)


def joint(given, do):
    """The grid, and each point's weight. Pain and cost are given by their codes."""
    axes = {"dose": GRID, "pain": np.arange(4), "level": GRID, "cost": np.arange(3)}
    axes |= {name: np.array([value]) for name, value in (given | do).items()}
    at = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    trend = PAIN_TREND[at["pain"]]
    factors = {
        "dose": stats.norm.pdf(at["dose"]),
        "pain": probit([-1, 0.2, 1], at["pain"], 0.9 * at["dose"]),
        "level": stats.norm.pdf(at["level"], -0.5 - at["dose"] + 3 * bend(at["dose"]) + 0.4 * trend, 0.7),
        "cost": probit([0.5, 1.5], at["cost"], 0.8 * at["level"] + 0.5 * trend - 0.3 * trend**2),
    }
    return at, np.prod([factor for name, factor in factors.items() if name not in do], axis=0)


def labelled(values):
    labels = {"pain": ["none", "mild", "bad", "worst"], "cost": [0, 20, 100]}
    return {name: labels[name][value] if name in labels else value for name, value in values.items()}


@pytest.fixture(scope="module")
def model():
    return FittedNetwork.load(STORED)


@pytest.mark.parametrize(
    ("target", "given", "do"),
    [
        ("pain", {"dose": 0.5, "level": 1.0, "cost": 1}, {}),
        ("pain", {"dose": -1.0, "cost": 2}, {}),
        ("pain", {"level": 1.5}, {}),
        ("dose", {"level": 1.5, "pain": 3}, {}),
        ("dose", {"cost": 2}, {"pain": 0}),
        ("level", {"dose": 2.5, "cost": 0}, {}),
        ("level", {}, {"pain": 3}),
        ("cost", {"pain": 2}, {}),
        ("cost", {"level": 0.3}, {"dose": -2.5}),
    ],
)
def test_a_query_equals_the_grid(model, target, given, do):
    at, weights = joint(given, do)
    weights = weights / weights.sum()
    answer = model.query(target, labelled(given), labelled(do))
    tolerance = 1e-6 + 4 * answer.attrs["standard_error"]
    if target == "pain":
        assert answer.to_numpy() == pytest.approx(np.bincount(at["pain"].ravel(), weights.ravel()), abs=tolerance)
    else:
        values = COST_STEP_MEANS[at["cost"]] if target == "cost" else at[target]
        assert answer["mean"] == pytest.approx((weights * values).sum(), abs=tolerance)
        assert tolerance < 0.06 * answer["std"]


@pytest.mark.parametrize(
    "given", [{"dose": 0.5, "pain": 1, "level": -0.2, "cost": 0}, {"dose": 0.5, "cost": 2}, {"pain": 3, "level": 1.0}]
)
@pytest.mark.notices("absent_columns")
def test_the_likelihood_of_a_row_with_gaps_equals_the_grid(model, given):
    n_integrated = len({"dose", "level"} - set(given))
    expected = np.log(joint(given, {})[1].sum() * (GRID[1] - GRID[0]) ** n_integrated)
    found = model.log_likelihood(pd.DataFrame([labelled(given)]))
    assert found[0] == pytest.approx(expected, abs=1e-6 + 4 * found.attrs["standard_error"])


def test_samples_equal_the_grid(model):
    drawn = model.sample(40_000)
    at, weights = joint({}, {})
    shares = np.bincount(at["cost"].ravel(), weights.ravel()) / weights.sum()
    expected = {0: shares[0], 10: shares[1] / 4, 20: shares[1] * 3 / 4, 100: shares[2]}
    assert drawn["cost"].value_counts(normalize=True).to_dict() == pytest.approx(expected, abs=0.01)
    assert drawn["level"].mean() == pytest.approx(np.average(at["level"], weights=weights), abs=0.02)
