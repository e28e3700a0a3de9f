"""How many replicates an analysis takes, and what it shows meanwhile."""

import re

import numpy as np
import pandas as pd
import pytest
from internals import progress
from oracles import discrete_data

from pgmpy_superstructure import PERM, analyze, bootstrap

QUIET = {"n_jobs": 1, "show_progress": False, "hidden_causes": False}
CLEAR = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1), columns=list("abc"))


def test_clear_strengths_take_the_fewest_replicates_unless_a_number_is_given():
    assert analyze(CLEAR, **QUIET).confidence.n_replicates == 40
    assert analyze(CLEAR, n_replicates=45, **QUIET).confidence.n_replicates == 45


def test_doubtful_strengths_take_replicates_until_their_error_is_small():
    noise = np.random.default_rng(1).normal(size=(300, 8))
    data = pd.DataFrame(noise + 0.17 * np.roll(noise, 1, axis=1))
    confidence = analyze(data, **QUIET).confidence
    strengths = confidence.strengths["strength"].loc[lambda own: own >= 0.2]
    assert 40 < confidence.n_replicates < 200
    assert np.sqrt((strengths * (1 - strengths)).mean() / confidence.n_replicates) <= 0.04


@pytest.mark.slow
def test_where_it_stops_does_not_depend_on_the_workers():
    data = discrete_data(3, n=14, n_rows=150, density=0.2)
    alone, shared = (analyze(data, **QUIET | {"n_jobs": n_jobs}).confidence for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(alone.strengths, shared.strengths)


@pytest.fixture
def drawn_bars(monkeypatch, capsys):
    """Gives the lines that bars have drawn so far, however quick the work."""
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWN", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REDRAWS", 0.01)
    return lambda: [line for line in capsys.readouterr().err.splitlines() if line.strip() and "Compiling" not in line]


def test_one_bar_runs_through_the_whole_analysis(drawn_bars):
    analyze(CLEAR, target="c", n_jobs=1)
    lines = drawn_bars()
    shares = [int(re.search(r"(\d+)%\|.* left$", line.strip())[1]) for line in lines]
    assert shares == sorted(shares) and shares[0] < shares[-1] <= 100
    assert re.search(r"\d\d:\d\d left", lines[-1])


def test_a_bootstrap_has_a_bar_of_its_own(drawn_bars):
    bootstrap(PERM, CLEAR, 100, n_jobs=1)
    assert any(re.match(r"Bootstrap: +\d+%", line) for line in drawn_bars())


def test_the_bar_grows_with_a_stage_that_needs_more_work():
    with progress.in_stages({"first": 2, "second": 2}, is_shown=True) as stages:
        with stages.stage("first") as stage:
            stage.reach(1.5, planned=3)
            bar = progress._shown_bar.get()
            assert (bar.n, bar.total) == (3, 8)
        assert (bar.n, bar.total) == (6, 8)
