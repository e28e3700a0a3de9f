"""The tests' one door to private modules, for what the public API does not show. Names in, names out."""

import contextlib
import math
from unittest import mock

import networkx as nx
import numpy as np
from superstructure_compare._calls import Call, split_list
from superstructure_compare._methods.learners import Sample, boss_fci
from superstructure_compare._metrics.scorer import Scorer, SeriesScorer
from superstructure_compare._report.curves import means_with_intervals
from superstructure_compare._report.paired import compare, holm, ranks
from superstructure_compare._report.ranking import critical_difference
from superstructure_compare._report.signed_rank import APPROXIMATE, signed_rank
from superstructure_compare._sources.networks import RandomNetworks
from superstructure_compare._sources.sources import source_of
from superstructure_compare._sources.tables import table_of
from superstructure_compare._sources.wheel import named_file
from superstructure_compare._study.design import fewest_pairs

from pgmpy_superstructure import analyze
from pgmpy_superstructure._analysis import findings
from pgmpy_superstructure._analysis.edges.arrows import Arrows, arrows_of, best_questions
from pgmpy_superstructure._analysis.edges.partial_correlations import effect_of
from pgmpy_superstructure._analysis.edges.triples import Rule, Triples
from pgmpy_superstructure._analysis.effects import estimation
from pgmpy_superstructure._analysis.effects.adjustment import EffectOptions
from pgmpy_superstructure._analysis.effects.pooling import _by_rubins_rules
from pgmpy_superstructure._analysis.effects.study import EffectStudy
from pgmpy_superstructure._analysis.predictor import design
from pgmpy_superstructure._analysis.predictor.training_rows import predictor_for
from pgmpy_superstructure._analysis.study import Study
from pgmpy_superstructure._analysis.usable import UsableColumns
from pgmpy_superstructure._analysis.validation import cross_validation as validation
from pgmpy_superstructure._analysis.validation.concordance import concordance
from pgmpy_superstructure._command.constraints_file import ConstraintRows, read_constraints, read_edges
from pgmpy_superstructure._command.explore import Exploration
from pgmpy_superstructure._core import jit, progress
from pgmpy_superstructure._core.blas import one_blas_thread
from pgmpy_superstructure._core.constants import NONE, padded
from pgmpy_superstructure._core.options import Options
from pgmpy_superstructure._core.runtime import OutOfTime, Runtime
from pgmpy_superstructure._io.atomic import write_files
from pgmpy_superstructure._io.folder import publish
from pgmpy_superstructure._io.reading import limits
from pgmpy_superstructure._io.stored.predictor import predictor_text, read_predictor
from pgmpy_superstructure._learn import gap_cautions, pipeline, replicates
from pgmpy_superstructure._learn import observed_arcs as observed
from pgmpy_superstructure._learn.drawn import with_network
from pgmpy_superstructure._learn.input import read_input
from pgmpy_superstructure._learn.preparation import in_own_order, on_own_scales
from pgmpy_superstructure._learn.recipe import Recipe
from pgmpy_superstructure._network.fitting import em, expectation
from pgmpy_superstructure._network.fitting import families as model_families
from pgmpy_superstructure._network.graphs.consensus import Tally, estimated_threshold
from pgmpy_superstructure._network.graphs.sources import as_given_graph
from pgmpy_superstructure._network.inference import answers
from pgmpy_superstructure._network.nodes.choice import FORMS, fit_node
from pgmpy_superstructure._network.nodes.family import Family
from pgmpy_superstructure._network.nodes.node import MeasurementNode
from pgmpy_superstructure._regression.dependence import dependence
from pgmpy_superstructure._regression.factors import Scores, fit_factors, roots_of, sheared, with_factors
from pgmpy_superstructure._regression.hazards import INSTANT, Exposures, FreeBaseline, KnownBaseline
from pgmpy_superstructure._regression.held_out import held_out_loss
from pgmpy_superstructure._regression.likelihood import Normal
from pgmpy_superstructure._regression.logit import CumulativeLogit, Logistic, MultinomialLogit
from pgmpy_superstructure._regression.newton import Regression
from pgmpy_superstructure._regression.probit import OrderedProbit
from pgmpy_superstructure._report.contributions import contributions_of
from pgmpy_superstructure._scores.protocols import Extensions, Policy
from pgmpy_superstructure._scores.selection import data_kind, make_score, make_test
from pgmpy_superstructure._search import learners
from pgmpy_superstructure._search.candidates.best_parents import BestParents
from pgmpy_superstructure._search.candidates.parent_sets import ParentSets
from pgmpy_superstructure._search.exact import connected_subsets
from pgmpy_superstructure._search.exact import proof as exact
from pgmpy_superstructure._search.exact.cuts import cutting_planes
from pgmpy_superstructure._search.exact.proof import exact_search
from pgmpy_superstructure._search.ordering import widening
from pgmpy_superstructure._search.ordering.kicks import Walker, kick_around
from pgmpy_superstructure._search.ordering.positions import Ordering, passing_gains
from pgmpy_superstructure._search.ordering.rounds import rounds
from pgmpy_superstructure._search.ordering.swap import swap_search
from pgmpy_superstructure._search.problem import Problem
from pgmpy_superstructure._table.basis import ModelColumns
from pgmpy_superstructure._table.causes import Support
from pgmpy_superstructure._table.clusters import intraclass_correlation
from pgmpy_superstructure._table.column import Column
from pgmpy_superstructure._table.disclosure import pooled_at, rounded_range
from pgmpy_superstructure._table.inference.binning import cut_at, limits_of
from pgmpy_superstructure._table.inference.encoding import Reading, encode
from pgmpy_superstructure._table.inference.sentinels import find_sentinels
from pgmpy_superstructure._table.normal_scores import NormalScores
from pgmpy_superstructure._table.schema import Schema
from pgmpy_superstructure._table.spells import Incidence, Spells


def _batch(data, cases):
    """Each case is (child, base, extra or None). Neighbouring cases share a base where they can, as in a search."""
    number = {name: variable for variable, name in enumerate(data)} | {None: NONE}
    bases, base_of = [], []
    for child, base, _ in cases:
        if not bases or bases[-1] != (child, base):
            bases.append((child, base))
        base_of.append(len(bases) - 1)
    children, parents = [number[child] for child, _ in bases], [[number[v] for v in base] for _, base in bases]
    return Extensions.of(np.array(children), padded(parents), np.array(base_of), [number[case[2]] for case in cases])


def _score(data, scoring_method, equivalent_sample_size=10, state_names=None):
    table = encode(data, Reading(read_as=data_kind(scoring_method, None), state_names=state_names))
    return make_score(scoring_method, table, Policy(equivalent_sample_size, refuses_exact_fits=True), "error")


def local_scores(data, scoring_method, families, **options):
    """The scores of (child, parents) pairs: as whole sets, and then as extensions by their last parent."""
    whole = [(child, tuple(parents), None) for child, parents in families]
    extended = [(child, tuple(parents[:-1]), parents[-1] if parents else None) for child, parents in families]
    score = _score(data, scoring_method, **options)
    as_whole, as_extended = (score.evaluate(_batch(data, cases), Runtime())[0] for cases in (whole, extended))
    np.testing.assert_allclose(as_extended, as_whole, rtol=1e-9, atol=1e-9)
    return as_whole.tolist()


def subsample_scores(data, families, share_of_penalty):
    """Those of "auto" where it charges only a share of its penalty."""
    score = make_score("auto", encode(data, Reading()), Policy(share_of_penalty=share_of_penalty), "error")
    return score.evaluate(_batch(data, [(child, tuple(parents), None) for child, parents in families]), Runtime())[0]


def family_in(data, child, parents):
    """What a form's methods take: the family, the values and the rows' weights."""
    return _family_in(encode(data, Reading()), child, parents)


def _family_in(table, child, parents):
    variables = table.schema.variables
    return Family.of(table.columns, variables[child], map(variables.get, parents)), table.values, np.ones(table.n_rows)


def recipe_of(n_bins=None, **options):
    return Recipe.checked("perm", Options(**options), n_bins=n_bins)


def study_of(data, n_bins=None, **options):
    return Study.of(data, recipe_of(n_bins, **options))


def columns_of(states):
    """From each name's states."""
    return ModelColumns.plain(Schema(tuple(Column(name, "category", own) for name, own in states.items())))


def _auto_table(data, **options):
    return on_own_scales(in_own_order(read_input(data, recipe_of(**options)))).table


def auto_families_in(data, families, **options):
    table = _auto_table(data, **options)
    return [_family_in(table, child, parents) for child, parents in families]


def auto_scores(data, families, **options):
    """Of (child, parents) pairs, with the columns as "auto" reads and shapes them, and with no prior."""
    table = _auto_table(data, **options)
    cases = [(child, tuple(parents), None) for child, parents in families]
    return make_score("bic-mixed", table, Policy(), "error").evaluate(_batch(table.names, cases), Runtime())[0].tolist()


def ci_tests(data, ci_test, questions):
    """The statistics and the p-values of (x, y, given) triples."""
    test = make_test(ci_test, encode(data, Reading(read_as=data_kind("auto", ci_test))), Policy(), "error")
    batch, level = _batch(data, [(x, tuple(given), y) for x, y, given in questions]), 0.999
    statistics = np.atleast_2d(test.statistics(batch, Runtime()))[0]
    return statistics.tolist(), np.exp(math.log(level) - test.association(batch, level, Runtime())).tolist()


def predictor_of(data, target, **options):
    """What `analyze` gives with no replicates, without the five further fits of its validation."""
    analysis = analyze(data, n_replicates=0, n_jobs=1, show_progress=False, **options)
    return predictor_for(analysis._findings.study, target, analysis.result.dag, analysis.model)


def contributions_in(data, target):
    """What the report says of that predictor."""
    analysis = analyze(data, n_replicates=0, n_jobs=1, show_progress=False)
    study = analysis._findings.study
    return contributions_of(predictor_for(study, target, analysis.result.dag, analysis.model), study)


def spells_of(data):
    """From the columns "time" and "status", in which 2 competes, and any "entry"."""
    entries = data["entry"].to_numpy(float) if "entry" in data else np.full(len(data), -np.inf)
    return Spells(entries, data["time"].to_numpy(float), *(data["status"].eq(code).to_numpy() for code in (1, 2)))


def with_effect(data, n_replicates=0, **options):
    """What `analyze` gives for the target "y" and the treatment "t", without the predictor and the validation."""
    options = {"target": "y", "treatment": "t", "n_jobs": 1, "show_progress": False} | options
    with mock.patch.multiple(findings, validate=lambda *_: None, predictor_for=lambda *_: None):
        return analyze(data, n_replicates=n_replicates, **options)


def adjustment_of(analysis):
    """The `frequencies`, `reasons` and `overlap`, which the report only rounds or draws."""
    return analysis._findings.effect


class _FewSwaps(Runtime):
    """Runs out of time after so many steps of the progress bar."""

    def __init__(self, steps):
        super().__init__()
        self._steps = steps

    def progress(self, *arguments, **options):
        return contextlib.nullcontext(self)

    def update(self):
        self._steps -= 1

    def check_time(self):
        if self._steps <= 0:
            raise OutOfTime


class Candidates:
    """A problem's candidate parent sets, and the searches over them."""

    def __init__(self, problem, prune=True):
        self._names = names = list(problem.data)
        options, oracle = problem.options, problem.oracle
        score = _score(problem.data, options["scoring_method"], options.get("equivalent_sample_size", 10))
        allowed = np.array([[u != v and oracle.allowed(u, v) for u in names] for v in names])
        self._problem = Problem(
            score, allowed, oracle.max_indegree, np.random.default_rng(0), Runtime(), padded([()] * len(names))
        )
        self._sets, complete = self._problem.parent_sets(prune)
        assert complete

    def families(self):
        rows = zip(self._sets.children, self._sets.as_lists(), strict=True)
        return {(self._names[child], frozenset(self._names[v] for v in parents)) for child, parents in rows}

    def exact(self):
        return self._graph(exact_search(self._problem, self._sets, "dp")[0])

    def swap(self, order, steps=math.inf):
        """The graph and the ordering after at most `steps` swaps."""
        rows, reached = swap_search(self._sets, np.array([self._names.index(v) for v in order]), _FewSwaps(steps))
        return self._graph(rows), [self._names[v] for v in reached]

    def walks(self, count):
        """The graph and the ordering after each walk of one walker, whose positions are never spaced out afresh."""
        f, variables = BestParents.of(self._sets), np.arange(len(self._names))
        walker = Walker.of(f, variables, np.random.default_rng(0))
        for _ in range(count):
            walker.n_visits[0] = 0
            kick_around(f, self._sets.parents, walker, variables)
            yield self._graph(walker.ordering.choice), [self._names[v] for v in np.argsort(walker.ordering.position)]

    def _graph(self, rows):
        dag = nx.DiGraph()
        dag.add_nodes_from(self._names)
        for child, parents in zip(self._names, self._sets[rows].as_lists(), strict=True):
            dag.add_edges_from((self._names[parent], child) for parent in parents)
        return dag


def random_probes_in_a_long_search(search):
    """The most that a round of this call makes for a variable, if a search counts as long from its second round."""
    with (
        mock.patch.object(widening, "_ROUNDS_OF_A_LONG_SEARCH", 1),
        mock.patch.object(widening, "Probe", wraps=widening.Probe) as probes,
    ):
        search()
    return max(call.kwargs["number"] for call in probes.call_args_list)


def terms_of(data, **options):
    """Of the table as `analyze` reads it."""
    return NormalScores(read_input(data, recipe_of(**options)).table)


def adjusted_for(network, data, treatment, target):
    """The columns that a drawn graph has the effect adjusted for, with no estimate made."""
    recipe = with_network(recipe_of(), as_given_graph(network), list(data), 0)
    study = UsableColumns(data, recipe, target, treatment, EffectOptions()).study
    return EffectStudy.of(study, treatment, target, EffectOptions()).question.earlier
