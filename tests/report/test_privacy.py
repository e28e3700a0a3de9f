"""No file of a run holds an identifier, or a value that only one row has."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import pooled_at, rounded_range

from pgmpy_superstructure import PERM, InputError, analyze

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
N_PATIENTS = 50
NUMBERS = np.random.default_rng(0).choice(np.arange(40_000_000, 50_000_000), N_PATIENTS, replace=False)
LABELS = np.array([f"NH{number}" for number in NUMBERS])
IDENTIFIERS = {
    "text": ("patient", LABELS),
    "text under any name": ("key", LABELS),
    "a Categorical": ("key", pd.Categorical(LABELS)),
    "a number": ("mrn", NUMBERS),
    "a number under any name": ("k", NUMBERS),
    "a float": ("PatientID", NUMBERS.astype(float)),
}


def visits(n_visits):
    rng = np.random.default_rng(1)
    patient = np.repeat(np.arange(N_PATIENTS), n_visits)
    is_ill = (rng.random(N_PATIENTS) < 0.4)[patient]
    marker = 3 * is_ill + rng.normal(size=N_PATIENTS)[patient] + rng.normal(0, 0.5, len(patient))
    return patient, pd.DataFrame({"ill": is_ill, "marker": marker})


def saved_text(analysis, folder):
    """With the pictures that the report embeds."""
    analysis.save(folder)
    text = "".join(path.read_text("utf-8") for path in folder.iterdir())
    return text + "".join(base64.b64decode(picture).decode() for picture in re.findall('base64,([^"]*)', text))


@pytest.mark.parametrize("n_visits", [1, 6])
@pytest.mark.parametrize("form", IDENTIFIERS)
@pytest.mark.notices("groups_inferred", "identifier")
def test_an_identifier_reaches_no_file_and_one_that_repeats_names_the_groups(form, n_visits, tmp_path):
    name, values = IDENTIFIERS[form]
    patient, data = visits(n_visits)
    data[name] = values[patient]
    analysis = analyze(data, target="marker", **QUICK)
    text = saved_text(analysis, tmp_path)
    assert not [number for number in NUMBERS if str(number) in text]
    assert name not in analysis.model.dag and name not in PERM(data).estimate()
    assert ("groups of rows, and is no node" in text) == (n_visits > 1)


@pytest.mark.notices("groups_inferred")
def test_a_few_record_numbers_are_no_states():
    patient, data = visits(6)
    data["key"] = LABELS[patient]
    assert "key" not in PERM(data[patient < 12]).estimate()
    with pytest.raises(InputError, match="identifies 5 people"):
        PERM(data[patient < 5].rename(columns={"key": "patient"})).estimate()


NAMES = [f"{first}{second}son" for first in "BCDFG" for second in ("al", "en", "il", "or")]


@pytest.mark.parametrize("name", ["surname", "patient_name", "child"])
@pytest.mark.notices("groups_inferred")
def test_a_few_names_reach_no_file(name, tmp_path):
    patient, data = visits(6)
    data = data[patient < 15].assign(**{name: np.repeat(NAMES[:15], 6)}, visit=np.tile(range(6), 15))
    text = saved_text(analyze(data, **QUICK), tmp_path)
    assert not [label for label in NAMES if label in text]


@pytest.mark.parametrize(("name", "usual"), [("visit_notes", "none"), ("contact", None)])
def test_free_text_in_some_rows_reaches_no_file(name, usual, tmp_path):
    data = visits(6)[1].assign(**{name: [f"call {label}" for label in NAMES[:14]] + [usual] * 286})
    analysis = analyze(data.sample(frac=1, random_state=0), **QUICK)
    assert not analysis.notices
    text = saved_text(analysis, tmp_path)
    assert not [label for label in NAMES if label in text]


def test_ordinary_columns_are_no_identifiers():
    rng = np.random.default_rng(0)
    age, income = rng.integers(20, 90, 200), rng.integers(100_000, 500_000, 200)
    data = pd.DataFrame(
        {
            "patient_age": age,
            "age": pd.Categorical(rng.permutation(age)),
            "platelets": rng.integers(150_000, 400_000, 200) // 1_000 * 1_000,
            "ward": rng.choice(list("abcdefghijkl"), 200),
            "minutes_with_patient": rng.integers(5, 60, 200),
            "cost_per_case": rng.integers(100, 900, 200),
            "income": income,
            "insured": np.where(income + rng.normal(0, 50_000, 200) > 300_000, "yes", "no"),
        }
    )
    assert set(PERM(data).estimate()) == set(data)


def test_a_declared_kind_keeps_a_column_that_looks_like_an_identifier():
    patient, data = visits(6)
    assert "subject" in PERM(data.assign(subject=patient)).estimate(kinds={"subject": "category"})


@pytest.mark.parametrize("target", ["cost", "level"])
def test_no_file_holds_a_single_rows_measurement(target, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    data = pd.DataFrame(
        {
            "cost": np.where(x + rng.normal(size=400) < 0, 0, rng.lognormal(7, 1, 400)),
            "level": np.exp(x + rng.normal(0, 0.3, 400)),
            "bent": x**2 + rng.normal(0, 0.3, 400),
            "x": x,
        }
    ).round(6)
    text = saved_text(analyze(data, target=target, **QUICK), tmp_path)
    stored = np.array(re.findall(r"-?\d+\.\d{4,}", text), float).round(6)
    assert not set(stored) & (set(data.to_numpy().ravel()) - {0})


@given(st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 6)), min_size=1, max_size=30))
def test_pooled_values_keep_their_order_and_the_rounded_range_holds_every_row(values):
    rising = np.sort(values)
    pooled = pooled_at(rising, np.arange(len(rising)))
    expected = np.convolve(np.pad(rising, 2, "edge"), np.ones(5) / 5, "valid")
    assert pooled == pytest.approx(expected, abs=1e-5)
    least, greatest = rounded_range(rising)
    assert least <= rising[0] and rising[-1] <= greatest and greatest - least <= 1.21 * np.ptp(rising)
