"""From the input files to everything that a run finds."""

import sys
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from .._core.messages import listed, require_columns, warn
from .._data.binning import binned, is_measurement
from .._data.table import IDENTIFIER_STATE, Table
from .._graphs.result import Result
from .._learning import pipeline as _pipeline
from .._learning.bootstrap import Confidence, resample
from .._learning.options import Options
from .._models.fitting import fit_model, warn_if_mixed
from .._models.pgmpy_models import Model
from .._statistics.selection import data_kind
from .console import concerning, print_section
from .constraints_file import Constraints, read_constraints, read_edges
from .counts import expanded
from .data_file import read_table
from .delimited import tidy_name
from .settings import Settings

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
    learner, options = settings.learner.value, _options(settings)
    _pipeline.check(learner, options)
    ignored, continuous = _tidy(settings.ignore), _tidy(settings.continuous)
    with concerning(settings.file):
        frame = _read(settings)
    constraints = None
    if settings.constraints:
        with concerning(settings.constraints):
            constraints = read_constraints(settings.constraints, settings.encoding, frame.columns, ignored)
        options.expert_knowledge = constraints.as_expert_knowledge()
    if settings.edge_file:
        with concerning(f"--super-structure takes adaptive, mmpc, complete or a file. {settings.edge_file}"):
            options.super_structure = read_edges(settings.edge_file, settings.encoding, frame.columns, ignored)
    measurements = _bin_measurements(frame, settings.bins, continuous) if settings.bins else {}
    given = _pipeline.read_input(frame, None, options, [] if settings.bins else continuous)
    readings = _readings(frame, given.table, measurements) | dict.fromkeys(ignored, "ignored")
    if settings.counts:
        readings[tidy_name(settings.counts)] = "how often each row occurred"
    print_section("Columns", readings)
    warn_if_mixed(given.table)

    with _pipeline.runtime_for(options) as runtime:
        result = _pipeline.learn_from(learner, given, runtime)
    model = fit_model(result.dag, given.table)
    confidence = resample(learner, given, frame, settings.bootstrap) if settings.bootstrap else None
    return Analysis(settings, len(frame), given.table, readings, constraints, result, confidence, model)


def _options(settings: Settings) -> Options:
    """The constraints and a file's edges join once the columns are known."""
    if settings.continuous and not settings.bins and data_kind(settings.score, None) == "discrete":
        raise ValueError(f"--score {settings.score} is for categories, so --continuous needs --bins or another score.")
    level = settings.significance_level
    return Options(
        settings.score,
        super_structure=[] if settings.edge_file else (settings.super_structure or "adaptive").lower(),
        significance_level=Options.significance_level if level is None else level,
        max_indegree=settings.max_indegree,
        missing=settings.missing.value,
        random_state=settings.seed,
        time_limit=settings.time_limit,
        n_jobs=-1 if settings.n_jobs is None else settings.n_jobs,
        show_progress=sys.stderr.isatty(),
    )


def _tidy(names: list[str] | None) -> list[str]:
    return list(map(tidy_name, names or ()))


def _read(settings: Settings) -> pd.DataFrame:
    roles = {
        "--ignore": _tidy(settings.ignore),
        "--categorical": _tidy(settings.categorical),
        "--continuous": _tidy(settings.continuous),
        "--counts": _tidy([settings.counts] if settings.counts else None),
    }
    for first, second in combinations(roles, 2):
        if both := [name for name in roles[first] if name in roles[second]]:
            raise ValueError(f"{first} and {second} both name {listed(both)}. Choose one.")
    frame = read_table(
        settings.file,
        encoding=settings.encoding,
        na=settings.na or ["NA"],
        decimal=settings.decimal.value if settings.decimal else None,
        header_line=settings.header_line,
        no_header=settings.no_header,
        separator=settings.separator,
        sheet=settings.sheet,
        ignore=roles["--ignore"],
        categorical=roles["--categorical"],
    )
    require_columns("--continuous", roles["--continuous"], frame.columns)
    for name in roles["--continuous"]:
        cells = frame[name].dropna()
        if len(words := cells[pd.to_numeric(cells.astype(object), errors="coerce").isna()]):
            raise ValueError(
                f"{frame.index.name} {words.index[0]} has {words.iloc[0][:40]!r} in column {name!r}, and --continuous "
                "takes numbers. Correct it or, if it means missing, name it with --na."
            )
    return expanded(frame, *roles["--counts"]) if roles["--counts"] else frame


def _bin_measurements(frame: pd.DataFrame, n_bins: int, continuous: list[str]) -> dict[str, str]:
    """Returns the range of each, which shows up a code such as -999."""
    measurements = {
        name: f"from {column.min():g} to {column.max():g}"
        for name, column in frame.items()
        if is_measurement(column, name in continuous)
    }
    if not measurements:
        warn("--bins has no effect, because no column holds measurements.")
    for name in measurements:
        frame[name] = binned(frame[name], n_bins)
    return measurements


def _readings(frame: pd.DataFrame, table: Table, measurements: dict[str, str]) -> dict[str, str]:
    readings = {}
    for name, column, states, is_constant in zip(frame, table.columns, table.states, table.constant, strict=True):
        if states == [IDENTIFIER_STATE]:
            reading = "an identifier, so it takes no edge"
        elif is_constant:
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
