"""Everything that one run finds: a network, the strength of its edges, a model, a predictor, and their validation."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import joblib
import pandas as pd

from .._core.blas import one_blas_thread
from .._core.messages import advice, option
from .._core.notices import InputError, collecting_notices, notify
from .._core.progress import Stages, in_stages
from .._core.runtime import OutOfTime
from .._learn.gap_cautions import warn_of_gaps
from .._learn.input import Input, runtime_for
from .._learn.pipeline import Learned, learn_from
from .._learn.recipe import Recipe
from .._learn.resampling import USUAL_REPLICATES, Resampled, resample
from .._network.fitted import FittedNetwork
from .._network.fitting.families import TooManyProbabilities
from .._network.graphs.confidence import Confidence
from .._network.graphs.result import LearnedArcs, Result
from .._scores.gaussian.collinearity import Redundant
from .._table.constraints import constraints_in_words
from .._table.missing_codes import codes_in_words
from .._table.readings import readings_of
from .budget import Budget
from .checks.implications import Checks, require_checkable
from .edges.drawn import DrawnEdges
from .edges.reported import Edges
from .effects.agreement import arcs_to_keep, held_to_effect
from .effects.estimation import TreatmentEffect
from .effects.later import later_effects
from .effects.study import EffectStudy, with_treatment_first
from .predictor.predictor import Predictor
from .predictor.training_rows import predictor_for
from .study import Study
from .usable import UsableColumns
from .validation.cross_validation import Validation, check_target, validate
from .validation.folds import N_FOLDS

# Of the time that is left, for one stage. The last long stage leaves a little for what cannot be cut short.
_SHARE = 0.5
_LAST_SHARE = 0.8

# As the progress bar names them.
_SEARCH, _CHECKS, _BOOTSTRAP = "Searching", "Checking the network", "Bootstrap"
_EFFECT, _MODEL, _VALIDATION = "Estimating the effect", "Fitting the model", "Cross-validation"
_WORK_OF_A_REPLICATE = 0.15
_WORK_OF_AN_EFFECT = 2
_WORK_OF_A_MODEL = 0.5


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
        recipe: Recipe,
        settings: dict[str, list[object]],
        other_columns: dict[Hashable, str] | None = None,
    ) -> "Source":
        n_blank = dict(zip(data.columns, data.isna().sum().tolist(), strict=True))
        constraints = constraints_in_words(recipe.expert_knowledge, recipe.roots)
        return cls(name, len(data), n_blank, other_columns or {}, constraints, settings)

    def readings(self, study: Study) -> dict[Hashable, str]:
        """How each column was read, in words."""
        series, study = study.series, study.as_read
        readings = readings_of(study.given.table, self.n_blank)
        for name, codes in study.given.table.schema.missing_codes.among(readings).by_column.items():
            readings[name] += f", with {codes_in_words(codes)} read as a gap" if codes else ""
        if study.roles.groups is not None:
            n_groups = study.given.table.n_clusters if series is None else series.grid.n_series
            readings[study.roles.groups] = f"names {n_groups:,} groups of rows, and is no node"
        if series is not None:
            readings[study.roles.time] = f"the time, in steps of {series.timeline.clock.step_in_words}, and no node"
        readings |= dict.fromkeys(study.roles.clocks, "only restates the time, so it is left out")
        readings |= dict.fromkeys(study.roles.identifiers, "an identifier or free text, so it is left out")
        readings |= {name: f"set aside: {reason}" for name, reason in study.set_aside.items()}
        return {name: readings[name] for name in self.n_blank} | self.other_columns


@dataclass(frozen=True)
class Findings:
    source: Source
    study: Study
    result: Result
    confidence: Confidence | None
    edges: Edges  # that the report and the files show
    model: FittedNetwork | None  # of those edges
    validation: Validation | None
    predictor: Predictor | None
    effect_study: EffectStudy | None
    effect: TreatmentEffect | None
    later_effects: list[pd.DataFrame]  # of series: for each lag from 1
    checks: Checks | None  # of a drawn graph

    @property
    def effect_table(self) -> pd.DataFrame | None:
        if self.effect is None:
            return None
        if self.study.series is None:
            return self.effect.table.copy()
        tables = [table.assign(lag=lag) for lag, table in enumerate([self.effect.table, *self.later_effects])]
        return pd.concat(tables, ignore_index=True)


def check_questions(usable: UsableColumns) -> None:
    """Refuse a target or a treatment that cannot be studied."""
    roles = usable.study.roles
    remedy = f"If it is a variable, {advice('give its kind in kinds', 'name it with --categorical or --continuous')}."
    for name in {usable.target, usable.treatment} - {None}:
        if name == roles.groups:
            raise InputError(f"{name!r} names the groups, so it cannot be the target or the treatment too. {remedy}")
        if name in (roles.weights, roles.survival and roles.survival.entry):
            raise InputError(
                f"{name!r} holds the weights or the entries, so it cannot be the target or the treatment too."
            )
        if name == roles.time:
            raise InputError(f"{name!r} is the time, so it cannot be the target or the treatment too.")
        if name in roles.identifiers:
            raise InputError(f"{name!r} is an identifier, so it cannot be the target or the treatment. {remedy}")
    if usable.target is not None:
        check_target(usable.study, usable.target)
    if usable.treatment is None:
        for name in (name for name, value in usable.effect_options._asdict().items() if value not in (None, {})):
            raise InputError(f"{option(name)} is for the effect of a {option('treatment')}. Name one, or leave it out.")
        return
    if usable.target is None:
        raise InputError(f"{option('treatment')} needs a {option('target')}: the column on which it has its effect.")
    with collecting_notices(silently=True):
        EffectStudy.of(usable.study, usable.treatment, usable.target, usable.effect_options)


@one_blas_thread
def find(usable: UsableColumns, n_replicates: int | None, source: Source, budget: Budget) -> Findings:
    """With no `n_replicates`, there are as many as settle the strengths."""
    with in_stages(_expected_work(usable, n_replicates), usable.study.given.recipe.shows_bars) as stages:
        return _find(usable, n_replicates, source, budget, stages)


def _expected_work(usable: UsableColumns, n_replicates: int | None) -> dict[str, float]:
    """Of each stage, in searches of the whole table. The figures are rough means over real tables."""
    recipe = usable.study.given.recipe
    n_workers = joblib.effective_n_jobs(recipe.n_jobs)
    n_expected = USUAL_REPLICATES if n_replicates is None else n_replicates
    return {
        _SEARCH: 1,
        _CHECKS: recipe.network is not None,
        _BOOTSTRAP: _WORK_OF_A_REPLICATE * n_expected / n_workers,
        _EFFECT: _WORK_OF_AN_EFFECT * (usable.treatment is not None),
        _MODEL: _WORK_OF_A_MODEL,
        _VALIDATION: (1 + _WORK_OF_A_MODEL) * math.ceil(N_FOLDS / n_workers) * (usable.target is not None),
    }


def _find(usable: UsableColumns, n_replicates: int | None, source: Source, budget: Budget, stages: Stages) -> Findings:
    """Each stage gets a share of the time that is left, so that the stages after it get some too."""
    target = usable.target
    treatment = usable.treatment
    is_only_search = n_replicates == 0 and target is None
    with stages.stage(_SEARCH), budget.timing() as search_time:
        study, (searched, result) = _single_network(usable, budget.deadline(_LAST_SHARE if is_only_search else _SHARE))
    effect_study = None if treatment is None else EffectStudy.of(study, treatment, target, usable.effect_options)

    is_drawn = study.given.recipe.network is not None
    checks = None
    if is_drawn:
        with stages.stage(_CHECKS):
            checks = _checks(study, budget)
    confidence = None
    graphs = [LearnedArcs.of(result)]
    if n_replicates != 0:
        given = _free_to_search(study) if is_drawn else searched
        given = given._replace(deadline=budget.deadline(_LAST_SHARE if target is None else _SHARE))
        with stages.stage(_BOOTSTRAP):
            resampled = resample(given, study.raw, n_replicates)
        _tell_of_replicates(resampled, n_replicates, budget)
        if resampled is not None:
            confidence, graphs, _ = resampled
    edges = (DrawnEdges if is_drawn else Edges)(searched, result, confidence)

    effect = None
    later = []
    if effect_study is not None:
        with stages.stage(_EFFECT):
            effect_study = effect_study.with_hidden_causes(study, edges)
            effect = effect_study.effect(study, edges, graphs, budget.deadline(_SHARE))
            later = later_effects(study, effect_study, usable.effect_options, edges, graphs, budget.deadline(_SHARE))
        if not is_drawn:
            edges = Edges(searched, result, confidence, arcs_to_keep(edges, effect_study, effect))
    with stages.stage(_MODEL), budget.timing() as fit_time:
        model = _model(study, edges, budget.deadline(1))
        if model is not None and effect_study is not None and effect is not None:
            model = held_to_effect(model, study, effect_study, effect)
        predictor = None
        can_read_rows = model is not None or study.series is None  # the steps of a series get their past from it
        if target is not None and can_read_rows and budget.allows("the predictor and its validation", 0):
            predictor = predictor_for(study, target, edges.dag, model)

    validation = None
    n_rounds = math.ceil(N_FOLDS / joblib.effective_n_jobs(study.given.recipe.n_jobs))
    fold_seconds = search_time.seconds + fit_time.seconds
    if predictor is not None and model is not None and budget.allows("the validation", n_rounds * fold_seconds):
        with stages.stage(_VALIDATION):
            validation = _validation(study, target, bool(searched.table.schema.causes), budget)
    return Findings(
        source, study, result, confidence, edges, model, validation, predictor, effect_study, effect, later, checks
    )


def _checks(study: Study, budget: Budget) -> Checks | None:
    """The rest is worth having without them."""
    try:
        require_checkable(study.given)
        with runtime_for(study.given.recipe, budget.deadline(_SHARE)) as runtime:
            checks = Checks(study.given, runtime)
    except OutOfTime:
        budget.tell_of_no_time("the checks of the network")
    except InputError as error:
        notify("not_checked", f"The network was not held against the rows. {error}")
    else:
        checks.tell_of_violations()
        return checks
    return None


def _free_to_search(study: Study) -> Input:
    return study.given._replace(recipe=replace(study.given.recipe, network=None)).in_population()


def _single_network(usable: UsableColumns, deadline: float) -> tuple[Study, Learned]:
    """A search that finds columns to fix one another is tried again without one of them."""
    while True:
        study = usable.study
        if usable.treatment is not None and study.given.recipe.network is None:
            study = with_treatment_first(study, usable.treatment, usable.target)
        try:
            with runtime_for(study.given.recipe, deadline) as runtime:
                learned = learn_from(study.given, runtime)
        except Redundant as redundant:
            usable.do_without(redundant)
        else:
            warn_of_gaps(study.given.table)
            return study, learned


def _tell_of_replicates(resampled: Resampled | None, n_replicates: int | None, budget: Budget) -> None:
    if resampled is None:
        budget.tell_of_no_time("the strengths of the edges")
    elif resampled.was_cut_short:
        wanted = f"{n_replicates:,} replicates" if n_replicates else "replicates that would settle the strengths"
        budget.tell_of_no_time(f"more than {len(resampled.graphs):,} of the {wanted}")


def _model(study: Study, edges: Edges, deadline: float) -> FittedNetwork | None:
    try:
        return study.fit(edges.dag, edges.without_support(), deadline)
    except TooManyProbabilities as error:
        notify("file_not_written", f"No model is written. {error}")
        return None


def _validation(study: Study, target: Hashable, has_causes: bool, budget: Budget) -> Validation | None:
    """The rest is worth having without it. The folds seek hidden causes only if the whole table showed some."""
    given = study.given._replace(may_have_causes=has_causes, deadline=budget.deadline(_LAST_SHARE))
    try:
        return validate(study._replace(given=given), target)
    except OutOfTime:
        budget.tell_of_no_time("the validation")
    except InputError as error:
        finding = f"The prediction of {target!r} was not validated. In one of the folds: {error}"
        notify("not_validated", finding, columns=[target])
    return None
