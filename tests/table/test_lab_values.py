"""A measurement that is written as text is refused, and never read as a category or as groups."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmpy_superstructure import PERM, InputError, analyze, cross_validate, fit_network, score_network
from pgmpy_superstructure.tables import read_table

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}


@pytest.mark.parametrize("limit", [0.5, 5])
def test_a_limit_of_detection_among_numbers_is_refused(limit):
    values = np.random.default_rng(0).lognormal(1.7, 1, 400)
    data = pd.DataFrame({"crp": [f"<{limit}" if own < limit else f"{own:.1f}" for own in values], "y": np.log(values)})
    with pytest.raises(InputError, match=f"'crp' holds '<{limit}' among many numbers"):
        analyze(data, **QUICK)
    for call in (fit_network, partial(score_network, scoring_method="auto"), cross_validate):
        with pytest.raises(InputError, match="'crp' holds"):
            call(nx.DiGraph([("y", "crp")]), data)


@pytest.mark.notices("set_aside")
def test_words_among_numbers_pass_in_codes_and_outside_a_drawn_graph():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 2)), columns=["x", "y"])
    numbers = [f"{250 + own / 10}" for own in range(24)]
    assert "icd9" in PERM(data.assign(icd9=rng.choice([*numbers, "V45.81"], 600))).estimate(show_progress=False)
    crp = [f"{own:.1f}" if own > 2 else "<2" for own in rng.uniform(1.9, 12, 600)]
    with_it, without = (analyze(own, network=nx.DiGraph([("x", "y")]), **QUICK) for own in (data.assign(crp=crp), data))
    pd.testing.assert_frame_equal(with_it.edges, without.edges)


@pytest.mark.parametrize(
    "forms",
    [
        *[
            [own]
            for own in (
                "{} kg",
                "{} lb",
                "{}mmHg",
                "{} mm Hg",
                "{} U/L",
                "{}°C",
                "${}",
                "{} €",
                "USD {}",
                "{}KG",
                "{}g",
            )
        ],
        ["{} lb", "{} lbs"],
        ["{} kg", "{} lb"],
        ["{} kg", "{}"],
        ["{} Kg"] * 9 + ["unknown"],
        ["{} U/L"] * 9 + ["< 40 U/L"],
    ],
)
@pytest.mark.parametrize("digits", [0, 1])
def test_a_measurement_with_its_unit_is_refused(forms, digits):
    rng = np.random.default_rng(0)
    numbers = rng.normal(70, 10, 400)
    cells = [rng.choice(forms).format(f"{own:.{digits}f}") for own in numbers]
    with pytest.raises(InputError, match="'x' holds numbers with a unit, such as"):
        analyze(pd.DataFrame({"x": cells, "y": numbers}), **QUICK)


def test_a_blood_pressure_is_refused(tmp_path):
    pairs = np.random.default_rng(0).normal([130, 80], 8, (3000, 2)).astype(int)
    data = pd.DataFrame({"BP": [f"{high}/{low}" for high, low in pairs], "y": pairs[:, 0]})
    data.to_csv(tmp_path / "visits.csv", index=False)
    for rows in (data, read_table(tmp_path / "visits.csv")):
        with pytest.raises(InputError, match="'BP' holds pairs of numbers"):
            analyze(rows, **QUICK)


def test_one_remark_among_a_files_weights_does_not_make_them_states(tmp_path):
    numbers = np.random.default_rng(0).normal(160, 15, 400)
    cells = ["with shoes", *(f"{own:.0f} lb" for own in numbers[1:])]
    pd.DataFrame({"weight": cells, "y": numbers}).to_csv(tmp_path / "visits.csv", index=False)
    with pytest.raises(InputError, match="'weight'"):
        analyze(read_table(tmp_path / "visits.csv"), **QUICK)


@pytest.mark.parametrize("form", ["20{:02} Spring", "{}th", "{} pre"])
def test_other_words_after_a_number_are_no_unit(form):
    labels = [form.format(own) for own in np.random.default_rng(0).integers(24, size=600)]
    data = pd.DataFrame({"term": labels, "y": np.random.default_rng(1).normal(size=600)})
    assert set(analyze(data, **QUICK).model.query("term").index) == set(labels)


def test_the_date_of_a_blood_pressure_is_none():
    days = np.random.default_rng(0).integers(365, size=300)
    dates = pd.Timestamp("2023") + pd.to_timedelta(days, "D")
    data = pd.DataFrame({"bp_date": dates.strftime("%d/%m/%Y"), "y": np.random.default_rng(1).normal(days, 50)})
    assert len(analyze(data, **QUICK).edges) == 1


def test_the_letters_of_an_identifier_are_no_unit():
    rng = np.random.default_rng(0)
    donors = np.arange(80).repeat(5)
    data = pd.DataFrame(rng.normal(size=(80, 4))[donors] + rng.normal(size=(400, 4)) / 2)
    found = analyze(data.assign(donor=[f"{1001 + own}UK" for own in donors]), **QUICK)
    assert set(found.model.dag) == set(data)
    assert found.edges.empty
