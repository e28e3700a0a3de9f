"""How much work an analysis does, and what it shows meanwhile."""

import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from internals import estimation, findings, one_blas_thread, pipeline, progress
from oracles import discrete_data
from threadpoolctl import ThreadpoolController, threadpool_limits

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


@pytest.mark.parametrize(("blank_share", "do_matter"), [(0.02, False), (0.6, True)])
def test_gaps_are_filled_more_often_where_they_matter(blank_share, do_matter, monkeypatch):
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, 500))
    data = pd.DataFrame({"a": np.where(rng.random(500) < blank_share, np.nan, a), "b": b + a / 2, "c": c + b + a})
    options = QUIET | {"treatment": "b", "target": "c", "roots": ["a"], "n_replicates": 0}
    with mock.patch.object(estimation, "noise_of_completions", wraps=estimation.noise_of_completions) as judged:
        found = analyze(data, **options).effect.iloc[0]
    assert (len(judged.call_args.args[0]) > 8) == do_matter
    monkeypatch.setattr(estimation, "_COMPLETIONS_TO_JUDGE", 20)
    longest = analyze(data, **options).effect.iloc[0]
    ends = ["low", "estimate", "high"]
    assert list(found[ends]) == pytest.approx(list(longest[ends]), abs=0.05 * (longest["high"] - longest["low"]))


@pytest.mark.parametrize(("loading", "n_searches"), [(0, 1), (1, 6)])
def test_folds_seek_hidden_causes_only_where_the_table_has_some(loading, n_searches):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 8)) + loading * rng.normal(size=(400, 1))).add_prefix("x")
    data["x0"] += data["x1"]
    with mock.patch.object(pipeline, "hidden_causes", wraps=pipeline.hidden_causes) as sought:
        analysis = analyze(data, target="x0", n_replicates=0, n_jobs=1, show_progress=False)
    assert (analysis.hidden["cause"].nunique(), sought.call_count) == (loading, n_searches)


BLAS = ThreadpoolController().select(user_api="blas")  # NumPy's and SciPy's. R may load its own later


def blas_threads():
    return {library["num_threads"] for library in BLAS.info()}


def test_an_analysis_has_one_blas_thread_and_gives_the_others_back():
    def failing(*_):
        raise ZeroDivisionError(blas_threads())

    with threadpool_limits(2, "blas"):
        with mock.patch.object(findings, "_model", failing), pytest.raises(ZeroDivisionError, match=r"^\{1\}$"):
            analyze(CLEAR, n_replicates=0, **QUIET)
        assert blas_threads() == {2}


def test_the_limit_on_blas_lasts_until_the_last_call_ends():
    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            analyze(CLEAR, n_replicates=0, **QUIET)
            assert blas_threads() == {1}
        assert blas_threads() == {2}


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
            bar = stages.bar
            assert (bar.n, bar.total) == (3, 8)
        assert (bar.n, bar.total) == (6, 8)
