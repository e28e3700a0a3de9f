"""From the input files to everything that a run finds."""

import sys
from dataclasses import dataclass

import pandas as pd
from sklearn.base import clone

from .._bootstrap import Confidence, bootstrap
from .._data.table import Table, encode
from .._messages import warn
from .._output.models import Model
from .._result import Result
from .._statistics.selection import check_score, data_kind
from ..causal_discovery import COS, PERM
from .binning import binned, is_measurement
from .console import concerning, print_section
from .constraints_file import Constraints, read_constraints
from .data_file import read_table
from .delimited import tidy_name
from .fitting import fit_model, warn_if_mixed
from .settings import Learner, Settings

_STATES_SHOWN = 6


@dataclass(frozen=True)
class Analysis:
    settings: Settings
    n_rows_read: int
    table: Table
    readings: dict[str, str]
    constraints: Constraints | None
    result: Result
    confidence: Confidence | None
    model: Model | None


def analyse(settings: Settings) -> Analysis:
    """Prints how the columns were read before the long work, so that a user who disagrees can stop it."""
    check_score(settings.score)
    ignored = list(map(tidy_name, settings.ignore or ()))
    with concerning(settings.file):
        frame = read_table(
            settings.file,
            encoding=settings.encoding,
            na=settings.na or ["NA"],
            decimal=settings.decimal.value if settings.decimal else None,
            header_line=settings.header_line,
            ignore=ignored,
            categorical=list(map(tidy_name, settings.categorical or ())),
        )
    constraints = None
    if settings.constraints:
        with concerning(settings.constraints):
            constraints = read_constraints(settings.constraints, settings.encoding, frame.columns, ignored)
    measurements = _bin_measurements(frame, settings.bins) if settings.bins else {}
    table = encode(frame, None, settings.missing.value, data_kind(settings.score, None))
    readings = _readings(frame, table, measurements) | dict.fromkeys(ignored, "ignored")
    print_section("Columns", readings)
    warn_if_mixed(table)

    show_progress = sys.stderr.isatty()
    options = {
        "scoring_method": settings.score,
        "max_indegree": settings.max_indegree,
        "expert_knowledge": constraints.as_expert_knowledge() if constraints else None,
        "missing": settings.missing.value,
        "random_state": settings.seed,
        "time_limit": settings.time_limit,
        "show_progress": show_progress,
    }
    learner = (COS if settings.learner is Learner.COS else PERM)().set_params(**options)
    result = clone(learner).fit(frame).result_
    model = fit_model(result.dag, table)
    confidence = None
    if settings.bootstrap:
        confidence = bootstrap(
            learner, frame, settings.bootstrap, random_state=settings.seed, show_progress=show_progress
        )
    return Analysis(settings, len(frame), table, readings, constraints, result, confidence, model)


def _bin_measurements(frame: pd.DataFrame, n_bins: int) -> dict[str, str]:
    """Returns the range of each, which shows up a code such as -999."""
    measurements = {
        name: f"from {column.min():g} to {column.max():g}" for name, column in frame.items() if is_measurement(column)
    }
    if not measurements:
        warn("--bins has no effect, because no column holds measurements.")
    for name in measurements:
        frame[name] = binned(frame[name], n_bins)
    return measurements


def _readings(frame: pd.DataFrame, table: Table, measurements: dict[str, str]) -> dict[str, str]:
    readings = {}
    for name, column, states, is_constant in zip(frame, table.columns, table.states, table.constant, strict=True):
        if is_constant:
            reading = f"constant, so it takes no edge: {column[0] if states is None else states[0]}"
        elif states is None:
            reading = f"continuous, from {column.min():g} to {column.max():g}"
        else:
            shown = [str(state)[:40] for state in states[:_STATES_SHOWN]] + ["..."] * (len(states) > _STATES_SHOWN)
            reading = f"{len(states):,} states: {' | '.join(shown)}"
            reading = f"{measurements[name]}, binned into {reading}" if name in measurements else reading
        n_missing = frame[name].isna().sum()
        readings[name] = f"{reading}; {n_missing:,} missing" if n_missing else reading
    return readings
