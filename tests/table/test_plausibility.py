"""Tables that are not what they seem."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from oracles import discrete_data, gaussian_data, skeleton

from pgmpy_superstructure import InputError
from pgmpy_superstructure.causal_discovery import PERM


@pytest.mark.parametrize("name", ["count", "people"])
def test_a_frequency_table_is_refused_with_the_remedy(name):
    counts = discrete_data(0, 3, 2000, n_states=[2, 2, 2]).value_counts().reset_index(name=name)
    with pytest.raises(InputError, match=re.escape(f"data.index.repeat(data['{name}'])")):
        PERM().fit(counts)


@pytest.mark.parametrize("form", [lambda m: m, lambda m: m.reset_index(), lambda m: m.where(np.tri(5, dtype=bool))])
@pytest.mark.parametrize(("method", "kind"), [("corr", "correlation"), ("cov", "covariance")])
def test_a_matrix_is_refused_as_such(form, method, kind):
    with pytest.raises(ValueError, match=f"is a {kind}"):
        PERM().fit(form(getattr(gaussian_data(0), method)()))


def test_decimals_are_numbers():
    data = gaussian_data(0).round(4)
    assert PERM().fit(data.map(lambda cell: Decimal(str(cell)))).result_.score == PERM().fit(data).result_.score


def test_numbers_as_text_are_numbers():
    data = discrete_data(0).assign(dose=np.arange(300) % 30 / 4)
    assert PERM().fit(data.astype({"dose": str})).result_.score == PERM().fit(data).result_.score


@pytest.mark.parametrize("n_rows", [10, 3000])
@pytest.mark.parametrize("make", [discrete_data, gaussian_data])
def test_an_identifier_is_no_node_at_any_length(make, n_rows):
    data = make(0, 3, n_rows)
    dag = PERM().fit(data.assign(patient=[f"P{row}" for row in range(n_rows)])).causal_graph_
    assert "patient" not in dag and skeleton(dag) == skeleton(PERM().fit(data).causal_graph_)


def test_a_row_of_outliers_is_named():
    data = gaussian_data(0)
    data.loc[17, ["x1", "x3"]] = 1234
    with pytest.warns(UserWarning, match="row 17 in 'x1', 'x3'"):
        PERM().fit(data)
    data.loc[17, ["x1", "x3"]] = 12_345_678
    with (
        pytest.warns(UserWarning, match="row 17"),
        pytest.raises(ValueError, match=r"'x1', 'x3' have nearly all .* row 17"),
    ):
        PERM("bic").fit(data)


def test_a_frame_of_another_library_is_told_how_to_convert():
    frame = type("DataFrame", (), {"__module__": "polars.dataframe.frame", "to_pandas": None})()
    with pytest.raises(TypeError, match=r"not polars\.DataFrame.*\.to_pandas\(\)"):
        PERM().fit(frame)


def test_wide_noise_raises_no_alarm():
    PERM(max_indegree=0).fit(pd.DataFrame(np.random.default_rng(0).normal(size=(8, 2000))))


def test_the_end_of_a_long_tail_is_no_outlier_but_a_slip_is():
    rng = np.random.default_rng(0)
    sizes = pd.DataFrame(rng.lognormal(0, 2, (200, 20)))
    assert (np.square(sizes - sizes.mean()).max() > 200 * sizes.var() / 2).sum() >= 5
    PERM().fit(sizes)
    sizes.loc[17, 3] = 1.5e9
    with pytest.warns(UserWarning, match="row 17 in 3"):
        PERM().fit(sizes)


@pytest.mark.notices("counts_inferred")
def test_a_frequency_table_may_have_row_numbers():
    data = discrete_data(0, 3, 2000, n_states=[3, 3, 3])
    counts = data.value_counts().reset_index(name="Freq").reset_index(names="rownames")
    assert PERM().fit(counts).result_.score == pytest.approx(PERM().fit(data).result_.score)
