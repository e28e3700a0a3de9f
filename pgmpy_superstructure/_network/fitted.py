"""A network with parameters, which takes raw rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, cast

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DynamicBayesianNetwork

from .._core.messages import listed, option, require
from .._core.notices import InputError, notify
from .._core.options import is_number
from .._core.seeds import RandomState, generator_of
from .._io.stored.model import read_model, write_model
from .._table.checks.frames import without_columns
from .._table.follow_up import FollowUp
from .._table.headers import one_or_several
from .._table.interventions import Experiment
from . import cautions
from .asking import DRAWS_A_QUERY, answer_to, figures_of
from .dynamic import as_pgmpy
from .forecast import forecast_of
from .graphs.diagram import add_shared_causes
from .graphs.learned import Origin, remember
from .imputation import imputed
from .inference.answers import answer
from .inference.evidence import read_times
from .inference.outcomes import Answers, Query
from .inference.relevance import alike
from .nodes.choice import fit_node
from .nodes.node import Node
from .parameters import MissedEffect, Parameters
from .pgmpy_models import Model

_DRAWS_A_ROW = 2_000  # where an answer must be sampled; a probability is then good to about 0.01
_MOST_SAMPLED_CELLS = 10**9
_QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
_SUMMARY_LABELS = ["mean", "std", *(f"{100 * share:g}%" for share in _QUANTILES)]


class FittedNetwork:
    """A network with parameters, which answers questions. `fit_network` returns one, and `analysis.model` is one.

    Rows may have their columns in any order or letter case, other columns, and gaps. A state that the model never saw
    is a gap too, with a notice. A notice also names the columns where an answer rests on a combination that never
    occurred, or on a value far outside the data.

    Where an answer has to be sampled, `random_state` seeds the draws, and `attrs["standard_error"]` holds the largest
    standard error. That is 0 for an exact answer, and infinite if the sample failed. See docs/queries.md.
    """

    def __init__(
        self, parameters: Parameters, learned: Origin | None = None, experiment: Experiment | None = None
    ) -> None:
        self._learned = learned  # of the graph that it was fitted from; it is not stored
        self._experiment = experiment  # the cells that were set in the rows that it was fitted to; nor are these
        self._parameters = parameters
        self._schema = parameters.schema
        self._columns = parameters.columns

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "FittedNetwork":
        """Read the model that `save_model` or a command stored in `folder`, of any version that a release wrote."""
        return cls(read_model(Path(folder)))

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Store the model as `folder`/model.json, as `save_model` does. A name that ends in .bif gets that file."""
        write_model(self._parameters, Path(folder), overwrite)

    def __repr__(self) -> str:
        graph = self._parameters.graph
        return f"<FittedNetwork: {self._parameters.kind}, {len(graph):,} variables, {graph.number_of_edges():,} arcs>"

    @property
    def dag(self) -> DAG:
        """The network's graph. Like a learned one, it remembers its columns and which directions are open."""
        names = self._schema.names
        dag = DAG()
        columns = self._columns
        dag.add_nodes_from([column.name for column in columns if not column.is_context])
        directed, bidirected = self._parameters.diagram or (self._parameters.graph, nx.Graph())
        arcs = [(u, v) for u, v in directed.edges if not (columns[u].is_context or columns[v].is_past)]
        dag.add_edges_from([(names[u], names[v]) for u, v in arcs])
        add_shared_causes(dag, [(names[u], names[v]) for u, v in bidirected.edges])
        remember(dag, self._origin)
        return dag

    @property
    def _origin(self) -> Origin:
        """For a new fit of the same network."""
        names = self._schema.names
        normalised = [column.name for column in self._columns if column.basis.scale]
        numbered = self._parameters.tiers
        origin = self._learned or Origin(self._schema, [], normalised or None, None)
        return origin._replace(
            schema=replace(self._schema.without_causes(), roles=origin.schema.roles),
            causes=self._schema.causes,
            confounded=[(names[u], names[v]) for u, v in self._parameters.confounded],
            has_curves=any(column.basis.knots for column in self._columns),
            experiment=self._experiment,
            tiers=None if numbered is None else {names[v]: tier for v, tier in numbered.items()},
            open_arcs=[(names[u], names[v]) for u, v in self._parameters.open_arcs],
        )

    def to_pgmpy(self, *, approximate: bool = False) -> Model | DynamicBayesianNetwork:
        """A DiscreteBayesianNetwork or LinearGaussianBayesianNetwork. A mixed network has neither form.

        Discrete series whose links all have lag 0 or 1 give a DynamicBayesianNetwork.

        Ordered regressions are written out as tables. pgmpy has no curves, skewed scales or amounts, so a network with
        one is refused, unless `approximate` asks for a fit with straight lines and normal noise.
        """
        return as_pgmpy(self._parameters, approximate)

    def parameters(self, column: Hashable) -> pd.DataFrame:
        """The distribution of this column given its parents, in the columns' own units.

        A table has a row for each state, and a column for each combination of the parents' states. A regression has a
        row for each coefficient, and a column for each group or each state that has its own. docs/queries.md explains
        the labels.
        """
        v = self._schema.number("column", column)
        if self._columns[v].basis.scale:
            scores = "its normal scores" + ("" if self._schema.timeline is None else " or its logarithms")
            notify(
                "normal_scores",
                f"{column!r} is skewed, so its coefficients are in {scores}. The last rows lead from those "
                "back to its own unit, and query gives its answers in that unit.",
                columns=[column],
            )
        return self._parameters.nodes[v].labelled()

    def predict(self, rows: pd.DataFrame, target: Hashable, *, random_state: RandomState = 0) -> pd.Series:
        """The target's likeliest state, or its mean, given the rest of each row.

        Of a time to an event, the restricted mean: up to the time to which a tenth of the rows were followed.
        """
        column = self._columns[self._target(target)]
        answers = self._about(rows, target, random_state)
        best = answers.summaries[:, 0] if column.is_quantity else column.decode(answers.summaries.argmax(axis=1))
        predictions = pd.Series(best, index=rows.index, name=target)
        return cautions.with_standard_error(predictions, answers.errors)

    def predict_proba(self, rows: pd.DataFrame, target: Hashable, *, random_state: RandomState = 0) -> pd.DataFrame:
        """The probability of each of the target's states, given the rest of each row."""
        column = self._columns[self._target(target)]
        if column.follow_up:
            raise InputError(f"{target!r} is a time to an event, so it has no states. Use predict, or survival.")
        if column.is_quantity:
            raise InputError(f"{target!r} is a measurement, so it has no states. Use predict, or query for its spread.")
        answers = self._about(rows, target, random_state)
        probabilities = pd.DataFrame(answers.summaries, index=rows.index, columns=column.labels())
        return cautions.with_standard_error(probabilities, answers.errors)

    def query(
        self,
        target: Hashable | list[Hashable] = None,
        given: Mapping[Hashable, Any] | None = None,
        do: Mapping[Hashable, Any] | None = None,
        *,
        variables: list[Hashable] | None = None,
        evidence: Mapping[Hashable, Any] | None = None,
        joint: bool = True,
        show_progress: bool = False,
        random_state: RandomState = 0,
    ) -> Any:
        """A probability for each of the target's states; or its mean, std and quantiles.

        `given` holds what was observed; a list of states means one of them, and a `pandas.Interval` any number in it.
        `do` holds what is set from outside, which cuts those variables off from their parents: that answer assumes
        no unmeasured common cause beyond those that were found. If it would change with a direction that is open, an
        error gives it each way.

        A time to an event has only quantiles, and those that follow-up does not reach are NaN.

        A list of targets gives the probability of each combination of their states or, with `joint=False`, a dict of
        each one's own answer. `variables` and `evidence` are pgmpy's words for `target` and `given`. Its
        `show_progress` may be False, since there is no bar.
        """
        target = _one_of("target", target, "variables", list(variables) if isinstance(variables, tuple) else variables)
        given = _one_of("given", given, "evidence", evidence)
        require("show_progress", show_progress, not show_progress, "False, since a query has no bar")
        names = one_or_several("target", target)
        if target is None and None not in self._schema.variables:
            raise InputError(f"query needs a target. The columns are {listed(self._schema.names)}.")
        if not joint:
            return {name: self.query(name, given, do, random_state=random_state) for name in names}
        targets = [self._target(name) for name in names]
        column = self._columns[targets[0]]
        question = self._question(targets[0], DRAWS_A_QUERY, random_state)._replace(quantiles=_QUANTILES)
        answers = answer_to(self._parameters, targets, question, given, do)
        if len(targets) > 1:
            combinations = pd.MultiIndex.from_product([self._columns[v].labels() for v in targets], names=names)
            figures = pd.Series(answers.summaries[0], index=combinations, name="probability")
        else:
            labels = _SUMMARY_LABELS if column.is_quantity else column.labels()
            figures = pd.Series(answers.summaries[0], index=labels, name=names[0])
        if column.follow_up:
            figures = figures.drop(["mean", "std"])
        return cautions.with_standard_error(figures, answers.errors)

    def survival(
        self,
        times: Any,
        given: Mapping[Hashable, Any] | None = None,
        do: Mapping[Hashable, Any] | None = None,
        *,
        evidence: Mapping[Hashable, Any] | None = None,
        random_state: RandomState = 0,
    ) -> pd.Series:
        """The share still free of the event at each of these times; NaN after the end of follow-up.

        The network must have been learned with `survival`. `given`, `do` and `evidence` are as in `query`.
        """
        v = self._schema.survival
        if v is None:
            raise InputError('This model has no time to an event. Learn it with survival=("time", "status").')
        name = self._schema.names[v]
        follow_up = cast(FollowUp, self._columns[v].follow_up)
        index = pd.Index(read_times(times), name=name)
        question = self._question(v, DRAWS_A_QUERY, random_state)._replace(wants_states=True)
        answers = answer_to(self._parameters, [v], question, _one_of("given", given, "evidence", evidence), do)
        if (index > follow_up.end).any():
            notify(
                "beyond_follow_up",
                f"No row was followed beyond {name} = {follow_up.end:g}, so later shares are left blank.",
                columns=[name],
            )
        shares = follow_up.curve(answers.summaries[0], index.to_numpy(float))
        return cautions.with_standard_error(pd.Series(shares, index=index, name="survival"), answers.errors)

    def impute(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.DataFrame:
        """A copy with its gaps filled, and with any absent column added. What was given stays.

        A row's categories get their likeliest combination, and its measurements their means given that. An amount,
        such as a cost that is mostly 0, gets its median. A time to an event is left as it is.
        """
        renamed = self._schema.new_rows(rows)
        in_numbers = self._schema.in_own_terms(renamed)
        evidence = self._columns.encode(in_numbers)
        cautions.warn_of_far_values(self._columns, in_numbers, self._parameters.in_order, evidence.known, None)
        filled = imputed(self._parameters, renamed, evidence, _about_likelihood(random_state))
        if self._schema.timeline is not None:  # then the rows gained their past, and perhaps their index, on the right
            absent = {column.name for column in self._columns if not column.is_past}.difference(renamed.columns)
            filled = without_columns(filled, set(filled.columns[rows.shape[1] :]) - absent).set_axis(rows.index)
            filled.columns = rows.columns.append(filled.columns[rows.shape[1] :]) if absent else rows.columns
        elif not renamed.columns.equals(rows.columns):
            filled.columns = rows.columns.append(filled.columns[len(rows.columns) :])
        return filled

    def forecast(self, history: pd.DataFrame, steps: int, *, random_state: RandomState = 0) -> pd.DataFrame:
        """The next `steps` steps after the last row of `history`: each column's mean, or its likeliest state.

        The network must have been learned with `time`. With `groups`, each series goes on from its own last row. The
        history may have gaps, and be in any order. The forecast has a row for each step and series, with its time.
        """
        timeline = self._schema.timeline
        if timeline is None:
            raise InputError(f"This model has no time, so it cannot forecast. Learn it with {option('time')}.")
        require("steps", steps, is_number(steps, Integral) and steps >= 1, "a whole number from 1")
        needed = [column.name for column in self._columns if column.lag or column.name in timeline.traits]
        rows = self._schema.own_cells(history, needed)
        self._schema.refuse_repeated_names(rows)
        if not len(rows):
            raise InputError("The history has no rows. Give the steps so far.")
        return forecast_of(self._parameters, rows, int(steps), generator_of(random_state))

    def log_likelihood(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.Series:
        """The log of each row's probability or density, with its gaps summed out. Of a step, given its past."""
        rows = self._schema.in_own_terms(self._schema.new_rows(rows, needed=self._schema.variables))
        evidence = self._columns.encode(rows)
        question = _about_likelihood(random_state)
        answers = answer(self._parameters, self._parameters.in_order, evidence, question)
        logs = answers.log_likelihoods
        is_past = self._columns.is_past[:, None]
        if is_past.any():
            past = evidence._replace(known=evidence.known & is_past)
            logs -= answer(self._parameters, self._parameters.in_order, past, question).log_likelihoods
        for column, known in zip(self._columns, evidence.known & ~is_past, strict=True):
            if column.basis.scale and known.any():
                logs[known] += column.basis.scale.log_slope(column.numbers(rows[column.name])[known])
            if column.basis.bins and known.any():
                logs[known] += column.basis.bins.log_densities(column.numbers(rows[column.name])[known])
        return cautions.with_standard_error(pd.Series(logs, index=rows.index, name="log_likelihood"), answers.errors)

    def sample(self, n_rows: int, *, random_state: RandomState = 0) -> pd.DataFrame:
        """New rows of the table's own columns.

        A binned column holds its bins' labels. A time to an event is censored at the end of follow-up. Of series,
        each row is one step from a series of its own.
        """
        most = _MOST_SAMPLED_CELLS // len(self._schema.names)
        if not isinstance(n_rows, Integral) or not 0 <= n_rows <= most:
            raise InputError(f"n_rows must be a whole number from 0 to {most:,}, not {n_rows!r}.")
        rng = generator_of(random_state)
        values = self._parameters.draws(n_rows, rng)
        cells = {}
        for v, column in enumerate(self._columns):
            if column.follow_up:
                cells[column.name], cells[column.follow_up.event] = column.follow_up.decode(values[v])
            elif not (column.is_hidden or column.is_past):
                cells[column.name] = column.decode_draws(values[v], rng)
        return pd.DataFrame(cells)

    def _target(self, name: Hashable) -> int:
        return self._schema.number(option("target"), name)

    def _about(self, rows: pd.DataFrame, target: Hashable, random_state: RandomState) -> Answers:
        v = self._target(target)
        rows = self._schema.in_own_terms(self._schema.new_rows(rows, self._markov_blanket(v), target))
        evidence = self._columns.encode(rows, without=v)
        nodes = self._parameters.in_order
        answers = answer(self._parameters, nodes, evidence, self._question(v, _DRAWS_A_ROW, random_state))
        cautions.require_possible(rows.index, answers)
        cautions.warn_of_guesses(self._parameters, rows, nodes, evidence, v, answers)
        return answers

    def _markov_blanket(self, v: int) -> set[Hashable]:
        """With that of any hidden cause in it. A time to an event is not known yet when a prediction is wanted."""
        graph = self._parameters.graph
        members, waiting = {v}, [v]
        while waiting:
            unknown = waiting.pop()
            children = set(graph.succ[unknown]) - {self._schema.survival}
            new = children.union(*(graph.pred[child] for child in (unknown, *children))) - members
            members |= new
            waiting += [member for member in new if self._columns[member].is_hidden]
        return {self._schema.names[member] for member in members - {v}}

    def _after_action(self, target: Hashable, do: dict[Hashable, Any], n_draws: int) -> np.ndarray:
        """By the arcs as they point: the probability of each state or step of a time, or the mean and the deviation."""
        v = self._target(target)
        return figures_of(self._parameters, v, {}, do, 0, v == self._schema.survival, n_draws)

    def _with_missed_effect(self, treatment: Hashable, target: Hashable, words: str) -> "FittedNetwork":
        """The same network, which refuses to say what this treatment does to the target."""
        missed = MissedEffect(self._schema.variables[treatment], self._schema.variables[target], words)
        return FittedNetwork(replace(self._parameters, missed_effect=missed), self._learned, self._experiment)

    def _predict_in_experiment(
        self, rows: pd.DataFrame, target: Hashable, is_set: Mapping[Hashable, np.ndarray]
    ) -> np.ndarray:
        """Row x state or step, or the mean and the deviation. A cell that was set says nothing of its causes."""
        v = self._target(target)
        evidence = self._columns.encode(rows, without=v)
        question = self._question(v, _DRAWS_A_ROW, 0)._replace(wants_states=v == self._schema.survival)
        is_in_numbers = self._columns[v].is_quantity and not question.wants_states
        is_cut_off = np.array([is_set.get(name, np.zeros(len(rows), bool)) for name in self._schema.names])
        draws = self._parameters.draws(_DRAWS_A_ROW, generator_of(0)) if is_cut_off.any() else {}
        summaries = np.empty((len(rows), 2 if is_in_numbers else question.n_figures))
        for group in alike(is_cut_off):
            nodes = [
                _without_parents(node, draws) if is_cut_off[node.family.child, group[0]] else node
                for node in self._parameters.in_order
            ]
            summaries[group] = answer(self._parameters, nodes, evidence.at(group), question).summaries
        return summaries

    def _question(self, target: int, n_draws: int, random_state: RandomState) -> Query:
        column = self._columns[target]
        return Query(target, column, n_draws, _seed(random_state), unseen=self._parameters.unseen)


def _one_of(name: str, value: Any, alias: str, under_alias: Any) -> Any:
    if value is not None and under_alias is not None:
        raise InputError(f"{name} and {alias} are two words for the same thing. Pass one.")
    return under_alias if value is None else value


def _without_parents(node: Node, draws: dict[int, np.ndarray]) -> Node:
    """The variable's spread in these draws. It matters only where the value that was set is not recorded."""
    family = node.family.with_only([])
    return fit_node(family, draws, np.ones(len(draws[family.child])), smoothing=1, is_mixed=False)


def _seed(random_state: RandomState) -> int:
    return int(generator_of(random_state).integers(2**63))


def _about_likelihood(random_state: RandomState) -> Query:
    return Query(None, None, _DRAWS_A_ROW, _seed(random_state))
