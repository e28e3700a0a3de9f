"""Neither the order of the columns and the rows nor their names decide anything."""

import numpy as np
import pytest
from oracles import discrete_data, gaussian_data, skeleton

from pgmpy_superstructure import COS, PERM, bootstrap


@pytest.mark.parametrize("cls", [PERM, pytest.param(COS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("draw", [discrete_data, gaussian_data])
def test_shuffled_and_renamed_columns_give_the_same_result(draw, cls):
    data = draw(0, 30, 150, density=0.15)
    shuffled = data.iloc[:, np.random.default_rng(0).permutation(30)]
    first, second = cls(data), cls(shuffled.set_axis(range(30), axis=1))
    first.estimate("auto")
    second.estimate("auto")
    assert first.result_.score == pytest.approx(second.result_.score, rel=1e-12)
    assert set(first.result_.pdag.edges) == {tuple(shuffled.columns[[u, v]]) for u, v in second.result_.pdag.edges}
    assert list(first.result_.dag) == list(first.result_.super_structure) == list(data)


@pytest.mark.parametrize("draw", [discrete_data, gaussian_data])
def test_shuffled_rows_with_gaps_give_the_same_result(draw):
    data = draw(0, 12, 200, density=0.3)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.15)
    shuffled = data.sample(frac=1, random_state=1, ignore_index=True)
    first, second = PERM(data), PERM(shuffled)
    assert set(first.estimate().edges) == set(second.estimate().edges)
    assert first.result_.score == pytest.approx(second.result_.score, rel=1e-9)
    assert bootstrap(PERM, data, 4, n_jobs=1).strengths.equals(bootstrap(PERM, shuffled, 4, n_jobs=1).strengths)


@pytest.mark.parametrize("n", [2, 8, 40])
def test_perm_proves_what_takes_no_time_to_prove(n):
    data = discrete_data(0, n, density=0.3)
    chain = list(zip(data.columns[:-1], data.columns[1:], strict=True))
    options = {"super_structure": chain} if n > 8 else {}
    perm, cos = PERM(data), COS(data)
    assert skeleton(perm.estimate(**options)) == skeleton(cos.estimate(method="dp", **options))
    assert perm.result_.is_optimal and perm.result_.upper_bound == pytest.approx(cos.result_.score)
