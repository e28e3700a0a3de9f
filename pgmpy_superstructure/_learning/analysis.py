"""Everything that one run finds: a network, the strength of its edges, a model, and how well that predicts."""

import math
from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import joblib

from .._core.messages import listed, noting_warnings, warn
from .._graphs.confidence import Confidence
from .._graphs.result import Result
from .._models.families import TooManyProbabilities
from .._models.fitted import FittedNetwork
from .._statistics.selection import is_auto
from .cautions import about_total_time
from .folds import N_FOLDS
from .options import Options
from .pipeline import learn_from
from .preparation import runtime_for
from .resampling import resample
from .study import SMOOTHING, Study
from .validation import MOST_REPLICATES, Validation, validate


class Source(NamedTuple):
    """What the run was given, in words for its report."""

    name: str
    n_rows: int
    readings: dict[Hashable, str]
    constraints: list[tuple[str, str]]
    settings: dict[str, list[object]]


@dataclass(frozen=True)
class Findings:
    source: Source
    learner: str
    study: Study
    result: Result
    confidence: Confidence | None
    shown: Result | Confidence  # what the network's files hold
    model: FittedNetwork | None  # of that
    reported_model: FittedNetwork | None  # of the consensus if there is one, and smoothed
    validation: Validation | None = None


def plain_findings(learner: str, study: Study, n_replicates: int | None, source: Source) -> Findings:
    """The files hold the single network, with maximum likelihood parameters if pgmpy can hold them."""
    findings = _learned(learner, study, n_replicates, source, is_silent=True)
    model = None if study.given.table.kind == "mixed" else _model(study, findings.result, 0.0, keeps_constants=True)
    return replace(findings, shown=findings.result, model=model)


def full_findings(learner: str, study: Study, n_replicates: int | None, source: Source, target: Hashable) -> Findings:
    study = study if target is None else study.aimed_at(target)
    _warn_of_total_time(study.given.options, n_replicates or 0, is_validated=target is not None)
    findings = _learned(learner, study, n_replicates, source, is_silent=False)
    if target is None or findings.model is None:
        return findings
    try:
        return replace(findings, validation=validate(learner, study, target, n_replicates or 0))
    except ValueError as error:  # the rest is still worth having
        warn(f"The prediction of {target!r} was not validated. In one of the folds: {error}")
        return findings


def _warn_of_total_time(options: Options, n_replicates: int, is_validated: bool) -> None:
    def n_searches(n_resamples: int) -> int:
        """With the one that settles the consensus."""
        return n_resamples + int(n_resamples > 0 and is_auto(options.scoring_method))

    total = 1 + n_searches(n_replicates)
    if is_validated:
        total += N_FOLDS * max(1, n_searches(min(n_replicates, MOST_REPLICATES)))
    if total > 1 and options.time_limit is not None and options.time_limit < math.inf:
        warn(about_total_time(options, total, joblib.effective_n_jobs(options.n_jobs)))


def warn_if_mixed(study: Study) -> None:
    if (table := study.given.table).kind == "mixed":
        continuous = [name for name, states in zip(table.names, table.states, strict=True) if states is None]
        warn(
            "No model will be written: pgmpy cannot fit categories together with continuous columns "
            f"({listed(continuous)}). To get one, use `superstructure analyze`, or bin those, as in --bins 3."
        )


def _learned(learner: str, study: Study, n_replicates: int | None, source: Source, is_silent: bool) -> Findings:
    with runtime_for(study.given.options) as runtime:
        result = learn_from(learner, study.given, runtime)
    confidence = resample(learner, study.given, study.raw, n_replicates) if n_replicates else None
    with noting_warnings(silently=True) if is_silent else nullcontext():
        model = _model(study, confidence or result, SMOOTHING, keeps_constants=False)
    return Findings(source, learner, study, result, confidence, confidence or result, model, model)


def _model(study: Study, found: Result | Confidence, smoothing: float, keeps_constants: bool) -> FittedNetwork | None:
    try:
        return study.fit(found, smoothing, keeps_constants)
    except TooManyProbabilities as error:
        warn(f"No model is written. {error}")
        return None
