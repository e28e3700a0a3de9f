"""Answers on mixed networks, against enumeration and quadrature."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import answers
from mixed_oracle import MixedOracle, model_of, random_nodes
from pgmpy.base import DAG
from scipy import special, stats

from pgmpy_superstructure import InputError, fit_network


def named(values):
    return {f"x{v}": value for v, value in values.items()}


def random_question(rng, model, nodes, with_action):
    """The target, and values from one row of the network, of which the last measurement's is always given."""
    row = model.sample(1, random_state=rng).to_dict("records")[0]
    sharp = max(v for v, node in enumerate(nodes) if "states" not in node)
    target, *others = rng.permutation([v for v in range(len(nodes)) if v != sharp]).tolist()
    do = {others.pop(): None} if with_action else {}
    seen = [sharp, *(v for v in others if rng.random() < 0.4)]
    return target, {v: row[f"x{v}"] for v in seen}, {v: row[f"x{v}"] for v in do}


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([1, 1e-3]), st.booleans())
@pytest.mark.notices("absent_columns")
def test_gaussian_parts_are_exact(tmp_path_factory, seed, noise, with_action):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, has_logistic=False, noise=noise)
    model, oracle = model_of(nodes, tmp_path_factory.mktemp("model")), MixedOracle(nodes)
    target, seen, do = random_question(rng, model, nodes, with_action)
    answer, expected = model.query(f"x{target}", named(seen), named(do)), oracle.ask(target, seen, do)
    assert answer.attrs["standard_error"] == 0
    assert answer.to_numpy()[: len(expected)] == pytest.approx(expected, rel=1e-5, abs=1e-7)
    assert model.log_likelihood(pd.DataFrame([named(seen)]))[0] == pytest.approx(oracle.log_likelihood(seen))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
@pytest.mark.notices("no_path")
@pytest.mark.notices("absent_columns")
def test_logistic_parts_are_sampled_within_their_error(tmp_path_factory, seed, with_action):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng)
    model, oracle = model_of(nodes, tmp_path_factory.mktemp("model")), MixedOracle(nodes)
    target, seen, do = random_question(rng, model, nodes, with_action)
    answer, expected = model.query(f"x{target}", named(seen), named(do)), oracle.ask(target, seen, do)
    error = answer.attrs["standard_error"]
    assert error < 0.02 and answer.to_numpy()[: len(expected)] == pytest.approx(expected, abs=4 * error + 1e-6)
    logs = model.log_likelihood(pd.DataFrame([named(seen)]))
    assert logs[0] == pytest.approx(oracle.log_likelihood(seen), abs=4 * logs.attrs["standard_error"] + 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("can_enumerate", [True, False])
@pytest.mark.notices("sample_failed")
@pytest.mark.notices("absent_columns")
def test_stated_errors_cover_the_truth_under_sharp_evidence(can_enumerate, tmp_path, monkeypatch):
    if not can_enumerate:
        monkeypatch.setattr(answers, "MOST_CELLS", 1)
    rng, outcomes = np.random.default_rng(0), []
    while len(outcomes) < 200:
        nodes = random_nodes(rng, n_categories=2, noise=10 ** rng.uniform(-4, -1))
        model = model_of(nodes, tmp_path)
        target, seen, _ = random_question(rng, model, nodes, with_action=False)
        ask = model.predict_proba if "states" in nodes[target] else model.predict
        answer = ask(pd.DataFrame([named(seen)]), f"x{target}", random_state=rng)
        if error := answer.attrs["standard_error"]:
            distance = abs(answer.to_numpy().flat[0] - MixedOracle(nodes).ask(target, seen)[0])
            outcomes.append("failed" if np.isinf(error) else "covered" if distance <= 2 * error else "missed")
    assert outcomes.count("missed") <= 20 and outcomes.count("failed") <= (0 if can_enumerate else 40)


def chain(length, noise):
    """x0 -> x1 -> ..., each nearly a copy of the last; a logistic child of x0; and an unrelated category."""
    copies = [{"name": f"x{v}", "parents": [v - 1], "beta": [0, 1], "std": noise} for v in range(1, length)]
    return [
        {"name": "x0", "parents": [], "beta": [0], "std": 1},
        *copies,
        {"name": "ill", "parents": [0], "states": [0, 1], "logistic": [[0, 0], [-5, 1]]},
        {"name": "ward", "parents": [], "states": [0, 1], "table": [[0.5], [0.5]]},
    ]


@pytest.mark.parametrize("noise", [1e-2, 1e-8])
def test_sharp_evidence_far_out_is_exact(noise, tmp_path):
    answer = model_of(chain(3, noise), tmp_path).query("x0", {"x2": 5.0})
    variance = 2 * noise**2 / (1 + 2 * noise**2)
    assert answer.attrs["standard_error"] == 0
    assert answer["mean"] == pytest.approx(5 * (1 - variance), abs=1e-9)
    assert answer["std"] == pytest.approx(variance**0.5, rel=1e-5)


def test_a_near_copy_does_not_spoil_a_network_of_measurements():
    x = np.random.default_rng(0).normal(size=(3, 500))
    data = pd.DataFrame({"a": x[0], "b": x[0] + 1e-8 * x[1], "c": x[0] + x[2]})
    through, direct = (fit_network(DAG(arcs), data) for arcs in ([("a", "b"), ("b", "c")], [("a", "c")]))
    assert through.query("a", {"c": 1.0}).tolist() == pytest.approx(direct.query("a", {"c": 1.0}).tolist(), rel=1e-5)


def test_a_failed_sample_gives_no_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "MOST_CELLS", 1)
    with pytest.raises(InputError, match="no answer, because the sample failed"):
        model_of(chain(3, 1e-3), tmp_path).query("ill", {"x2": 5.0})


def test_too_many_categories_to_enumerate_leave_the_measurements_integrated(tmp_path):
    """Twenty coins add to x20, which is seen through two sharp copies. So only their sum matters."""
    nodes = [{"name": f"x{v}", "parents": [], "states": [0, 1], "table": [[0.5], [0.5]]} for v in range(20)]
    nodes.append({"name": "x20", "parents": list(range(20)), "beta": [0] + [1] * 20, "std": 2})
    nodes += [{"name": f"x{v}", "parents": [v - 1], "beta": [0, 1], "std": 1e-5} for v in (21, 22)]
    heads = np.arange(21)
    weights = special.softmax(stats.binom.logpmf(heads, 20, 0.5) + stats.norm.logpdf(14, heads, 2))
    answer = model_of(nodes, tmp_path).query("x0", {"x22": 14.0})
    assert 0 < answer.attrs["standard_error"] < 0.005
    assert answer[1] == pytest.approx(weights @ heads / 20, abs=3 * answer.attrs["standard_error"])


def test_the_quantiles_are_those_of_the_mixture(tmp_path):
    nodes = [
        {"name": "group", "parents": [], "states": [0, 1], "table": [[0.3], [0.7]]},
        {"name": "level", "parents": [0], "betas": [[0], [5]], "stds": [1, 2]},
    ]
    quantiles = model_of(nodes, tmp_path).query("level").iloc[2:].to_numpy()
    shares = 0.3 * stats.norm.cdf(quantiles, 0, 1) + 0.7 * stats.norm.cdf(quantiles, 5, 2)
    assert shares == pytest.approx([0.025, 0.25, 0.5, 0.75, 0.975])


def test_the_moments_of_a_scaled_column_are_integrals(tmp_path):
    raw, scores = [0, 1, 3, 10], [-2, -0.5, 1, 2]
    nodes = [{"name": "level", "parents": [], "beta": [0.4], "std": 0.9, "scale": [raw, scores]}]
    values = np.interp(stats.norm.ppf((np.arange(10**6) + 0.5) / 10**6, 0.4, 0.9), scores, raw)
    answer = model_of(nodes, tmp_path).query("level")
    assert answer[["mean", "std", "50%"]].tolist() == pytest.approx([values.mean(), values.std(), np.median(values)])


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_list_means_one_of_its_states(tmp_path_factory, seed):
    nodes = random_nodes(np.random.default_rng(seed), has_logistic=False)
    model, oracle = model_of(nodes, tmp_path_factory.mktemp("model")), MixedOracle(nodes)
    states = nodes[2]["states"][-2:]
    for target, seen in ((0, {2: states}), (0, {2: states, 5: 0.5}), (4, {2: states, 1: [0]})):
        expected = oracle.ask(target, seen)
        assert model.query(f"x{target}", named(seen)).to_numpy()[: len(expected)] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"given": {"x0": [1.0, 2.0]}}, "'x0' is a measurement, so given takes one number"),
        ({"given": {"ward": []}}, "holds no state of 'ward'"),
        ({"given": {"ward": [7]}}, "holds no state of 'ward'"),
        ({"do": {"ward": [0, 1]}}, "'ward' cannot be set to"),
    ],
)
def test_a_list_that_cannot_work_is_named(question, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        model_of(chain(2, 1), tmp_path).query("ill", **question)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.notices("absent_columns")
def test_hundreds_of_children_do_not_underflow(is_sorted, tmp_path):
    """One more child speaks for the second state than for the first, whichever come first."""
    nodes = [{"name": "kind", "parents": [], "states": [0, 1], "table": [[0.5], [0.5]]}]
    table = [[0.9, 0.1], [0.1, 0.9]]
    nodes += [{"name": f"x{v}", "parents": [0], "states": [0, 1], "table": table} for v in range(801)]
    states = (np.arange(801) + 1) % 2
    model, row = model_of(nodes, tmp_path), pd.DataFrame([np.sort(states) if is_sorted else states]).add_prefix("x")
    assert model.predict_proba(row, "kind").to_numpy()[0] == pytest.approx([0.1, 0.9])
    assert model.log_likelihood(row)[0] == pytest.approx(400 * np.log(0.09) + np.log(0.5))
