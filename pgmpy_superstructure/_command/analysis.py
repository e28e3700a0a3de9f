"""From the input files to everything that a run finds."""

import sys
from itertools import combinations

import pandas as pd

from .._core.messages import listed, require_columns
from .._data.readings import readings_of
from .._learning import pipeline
from .._learning.analysis import Findings, Source, full_findings, plain_findings, warn_if_mixed
from .._learning.options import Options
from .._learning.study import Study
from .._learning.validation import check_target
from .._statistics.selection import data_kind
from .console import concerning, print_section
from .constraints_file import read_constraints, read_edges
from .counts import expanded
from .data_file import read_table
from .delimited import tidy_name
from .experiments import read_experiments
from .settings import Settings


def analyse(settings: Settings, is_full: bool) -> Findings:
    """Prints how the columns were read before the long work, so that a user who disagrees can stop it."""
    learner, options = settings.learner.value, _options(settings)
    pipeline.check(learner, options)
    ignored, continuous = _tidy(settings.ignore), _tidy(settings.continuous)
    with concerning(settings.file):
        frame = _read(settings)
    options.interventions = read_experiments(settings, frame)
    if settings.counts:
        with concerning(settings.file):
            frame = expanded(frame, tidy_name(settings.counts))
    constraints = None
    if settings.constraints:
        with concerning(settings.constraints):
            constraints = read_constraints(settings.constraints, settings.encoding, frame.columns, ignored)
        options.expert_knowledge = constraints.as_expert_knowledge()
    if settings.edge_file:
        with concerning(f"--super-structure takes adaptive, mmpc, complete or a file. {settings.edge_file}"):
            options.super_structure = read_edges(settings.edge_file, settings.encoding, frame.columns, ignored)
    study, target = (
        Study.of(frame, None, options, settings.bins, continuous),
        settings.target and tidy_name(settings.target),
    )
    if target is not None:
        check_target(study, target)
    readings = readings_of(frame, study.given.table, study.limits) | dict.fromkeys(ignored, "ignored")
    if settings.counts:
        readings[tidy_name(settings.counts)] = "how often each row occurred"
    print_section("Columns", readings)
    if not is_full:
        warn_if_mixed(study)

    source = Source(
        settings.file.name, len(frame), readings, constraints.in_words() if constraints else [], settings.flags()
    )
    if is_full:
        return full_findings(learner, study, settings.bootstrap, source, target)
    return plain_findings(learner, study, settings.bootstrap, source)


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
        settings.file, **settings.reading.options(), ignore=roles["--ignore"], categorical=roles["--categorical"]
    )
    require_columns("--continuous", roles["--continuous"], frame.columns)
    for name in roles["--continuous"]:
        cells = frame[name].dropna()
        if len(words := cells[pd.to_numeric(cells.astype(object), errors="coerce").isna()]):
            raise ValueError(
                f"{frame.index.name} {words.index[0]} has {words.iloc[0][:40]!r} in column {name!r}, and --continuous "
                "takes numbers. Correct it or, if it means missing, name it with --na."
            )
    return frame
