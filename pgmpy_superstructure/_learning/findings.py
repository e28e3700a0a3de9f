"""Everything that one run finds: a network, the strength of its edges, a model, a predictor, and their validation."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import pandas as pd

from .._core.messages import listed, noting_warnings, option, warn
from .._data.constraints import constraints_in_words, read_roots
from .._data.readings import readings_of
from .._effects.estimation import TreatmentEffect
from .._graphs.confidence import Confidence
from .._graphs.equivalence import Arc
from .._graphs.result import Learned, Result
from .._models.families import TooManyProbabilities
from .._models.fitted import FittedNetwork
from .._predictor.predictor import Predictor
from .._statistics.gaussian.collinearity import Redundant
from .._statistics.selection import is_auto
from .cautions import about_total_time
from .edges import Edges
from .folds import N_FOLDS
from .gap_cautions import warn_of_gaps
from .options import Options
from .pipeline import learn_from
from .predicting import predictor_for
from .preparation import runtime_for
from .resampling import resample, resample_with_graphs
from .study import SMOOTHING, Study
from .treatment import EffectStudy, with_treatment_first
from .usable import UsableColumns
from .validation import MOST_REPLICATES, Validation, check_target, validate


class Source(NamedTuple):
    """What the run was given, for its report."""

    name: str
    n_rows: int
    n_blank: dict[Hashable, int]  # by column
    other_columns: dict[Hashable, str]  # those of a file that the table lacks, with what became of each
    constraints: list[tuple[str, str]]
    settings: dict[str, list[object]]

    @classmethod
    def of(
        cls,
        name: str,
        data: pd.DataFrame,
        options: Options,
        settings: dict[str, list[object]],
        other_columns: dict[Hashable, str] | None = None,
    ) -> "Source":
        n_blank = dict(zip(data.columns, data.isna().sum().tolist(), strict=True))
        constraints = constraints_in_words(options.expert_knowledge, read_roots(options.roots))
        return cls(name, len(data), n_blank, other_columns or {}, constraints, settings)

    def readings(self, study: Study) -> dict[Hashable, str]:
        """How each column was read, in words."""
        readings = readings_of(study.given.table, self.n_blank)
        if study.roles.groups is not None:
            readings[study.roles.groups] = f"names {study.given.table.n_units:,} groups of rows, and is no node"
        readings |= {name: f"set aside: {reason}" for name, reason in study.set_aside.items()}
        return {name: readings[name] for name in self.n_blank} | self.other_columns


@dataclass(frozen=True)
class Findings:
    source: Source
    learner: str
    study: Study
    result: Result
    confidence: Confidence | None
    edges: Edges  # that the report shows
    shown: Result | Confidence  # what the network's files hold
    model: FittedNetwork | None  # of that
    reported_model: FittedNetwork | None  # of what the report shows: the consensus, if there is one
    validation: Validation | None = None
    predictor: Predictor | None = None
    effect_study: EffectStudy | None = None
    effect: TreatmentEffect | None = None
    is_analysis: bool = False  # then the network's files have the report's arrows, and not those of `shown`


def plain_findings(learner: str, study: Study, n_replicates: int | None, source: Source) -> Findings:
    """For `learn`. The files hold the single network, with maximum likelihood parameters if pgmpy can hold them."""
    result = _single_network(learner, study)
    confidence = resample(learner, study.given, study.raw, n_replicates) if n_replicates else None
    model = None
    if study.given.table.kind != "mixed":
        model = _model(study, result, smoothing=0.0, keeps_constants=True)
    reported_model = model
    if confidence is not None or study.given.table.kind == "mixed":  # the report's effects need a model of their own
        with noting_warnings(silently=True):
            reported_model = _model(study, confidence or result)
    edges = Edges(study.given, result, confidence)
    return Findings(source, learner, study, result, confidence, edges, result, model, reported_model)


def check_questions(usable: UsableColumns) -> None:
    """Refuse a target or a treatment that cannot be studied."""
    groups = usable.study.roles.groups
    if groups is not None and groups in (usable.target, usable.treatment):
        raise ValueError(f"{groups!r} names the groups, so it cannot be the target or the treatment too.")
    if usable.target is not None:
        check_target(usable.study, usable.target)
    if usable.treatment is None:
        return
    if usable.target is None:
        raise ValueError(f"{option('treatment')} needs a {option('target')}: the column on which it has its effect.")
    with noting_warnings(silently=True):
        EffectStudy.of(usable.study, usable.treatment, usable.target)


def full_findings(learner: str, usable: UsableColumns, n_replicates: int, source: Source) -> Findings:
    """For `analyze`. The files hold the consensus and its smoothed model."""
    target = usable.target
    treatment = usable.treatment
    _warn_of_total_time(usable.study.given.options, n_replicates, is_validated=target is not None)
    while True:
        study = usable.study if treatment is None else with_treatment_first(usable.study, treatment, target)
        try:
            result = _single_network(learner, study)
            break
        except Redundant as redundant:
            usable.do_without(redundant)
    effect_study = None if treatment is None else EffectStudy.of(study, treatment, target)
    confidence = None
    graphs = [Learned.of(result)]
    if n_replicates:
        confidence, graphs = resample_with_graphs(learner, study.given, study.raw, n_replicates)
    shown = confidence or result
    edges = Edges(study.given, result, confidence)
    effect = None if effect_study is None else effect_study.effect(study, edges, graphs)
    model = _model(study, shown, undecided=edges.without_support())
    predictor = None
    if target is not None:
        predictor = predictor_for(study, target, confidence.consensus if confidence else result.dag, model)
    validation = None
    if target is not None and model is not None:
        try:
            validation = validate(learner, study, target, n_replicates)
        except ValueError as error:  # the rest is still worth having
            warn(f"The prediction of {target!r} was not validated. In one of the folds: {error}")
    return Findings(
        source,
        learner,
        study,
        result,
        confidence,
        edges,
        shown,
        model,
        model,
        validation,
        predictor,
        effect_study,
        effect,
        is_analysis=True,
    )


def warn_if_mixed(study: Study) -> None:
    table = study.given.table
    if table.schema.survival is not None:
        warn("No model will be written: pgmpy has none for a time to an event. Use `superstructure analyze`.")
    elif table.kind == "mixed":
        continuous = [column.name for column in table.schema.columns if column.is_measurement]
        warn(
            "No model will be written: pgmpy cannot fit categories together with continuous columns "
            f"({listed(continuous)}). To get one, use `superstructure analyze`, or bin those, as in --bins 3."
        )


def _warn_of_total_time(options: Options, n_replicates: int, is_validated: bool) -> None:
    def n_searches(n_resamples: int) -> int:
        is_settled_by_a_search = n_resamples > 0 and is_auto(options.scoring_method)
        return n_resamples + 1 if is_settled_by_a_search else n_resamples

    total = 1 + n_searches(n_replicates)
    if is_validated:
        total += N_FOLDS * max(1, n_searches(min(n_replicates, MOST_REPLICATES)))
    if total > 1 and options.time_limit is not None and options.time_limit < math.inf:
        warn(about_total_time(options, total, joblib.effective_n_jobs(options.n_jobs)))


def _single_network(learner: str, study: Study) -> Result:
    with runtime_for(study.given.options) as runtime:
        result = learn_from(learner, study.given, runtime)
    warn_of_gaps(study.given.table)  # only now, since a refused search may be tried again on fewer columns
    return result


def _model(
    study: Study,
    found: Result | Confidence,
    smoothing: float = SMOOTHING,
    keeps_constants: bool = False,
    undecided: list[Arc] | None = None,
) -> FittedNetwork | None:
    try:
        return study.fit(found, smoothing, keeps_constants, undecided)
    except TooManyProbabilities as error:
        warn(f"No model is written. {error}")
        return None
