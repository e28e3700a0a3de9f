"""A network with parameters, which takes raw rows."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from .._core.messages import advice, listed, option
from .._core.seeds import RandomState, generator_of
from .._data.schema import Evidence
from . import cautions
from .conditions import as_dict, read_conditions
from .estimation import fit_node
from .inference.answers import answer, is_one_gaussian
from .inference.directions import doubtful_arcs
from .inference.gaussian import condition
from .inference.outcomes import Answers, Question
from .inference.relevance import Part, alike
from .model_file import read_parameters
from .nodes import Node
from .parameters import Parameters
from .pgmpy_models import Model

_DRAWS_A_ROW, _DRAWS_A_QUERY = 2_000, 100_000
_MOST_SAMPLED_CELLS = 10**9
_QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)


class FittedNetwork:
    """What `fit_network` returns and `FittedNetwork.load` reads.

    Rows may have their columns in any order, other columns, and gaps. A state that the model never saw is a gap too,
    with a warning. Where an answer has to be sampled, a warning says so, and `attrs["standard_error"]` holds the
    largest standard error; it is 0 for an exact answer, and infinite if the sample failed. A warning also names the
    columns where an answer rests on a combination that never occurred, or on a value far outside the data.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._schema = parameters, parameters.schema

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "FittedNetwork":
        """The model in `folder`, of any version that a release wrote."""
        return cls(read_parameters(Path(folder)))

    def __repr__(self) -> str:
        graph = self._parameters.graph
        return f"<FittedNetwork: {self._parameters.kind}, {len(graph):,} variables, {graph.number_of_edges():,} arcs>"

    @property
    def dag(self) -> DAG:
        """The network's graph."""
        dag, names = DAG(), self._schema.names
        dag.add_nodes_from(names)
        dag.add_edges_from([(names[u], names[v]) for u, v in self._parameters.graph.edges])
        return dag

    def to_pgmpy(self) -> Model:
        """A DiscreteBayesianNetwork or LinearGaussianBayesianNetwork. A mixed network has neither form."""
        return self._parameters.to_pgmpy()

    def predict(self, rows: pd.DataFrame, target: Hashable, *, random_state: RandomState = 0) -> pd.Series:
        """The target's likeliest state, or its mean, given the rest of each row."""
        v, answers = self._about(rows, target, random_state)
        predictions = pd.Series(self._best(v, answers), index=rows.index, name=target)
        return cautions.with_standard_error(predictions, answers.errors)

    def predict_proba(self, rows: pd.DataFrame, target: Hashable, *, random_state: RandomState = 0) -> pd.DataFrame:
        """The probability of each of the target's states, given the rest of each row."""
        column = self._schema.columns[self._schema.number(option("target"), target)]
        if column.states is None:
            raise ValueError(f"{target!r} is a measurement, so it has no states. Use predict, or query for its spread.")
        answers = self._about(rows, target, random_state)[1]
        probabilities = pd.DataFrame(answers.summaries, index=rows.index, columns=column.labels())
        return cautions.with_standard_error(probabilities, answers.errors)

    def query(
        self,
        target: Hashable,
        given: Mapping[Hashable, Any] | None = None,
        do: Mapping[Hashable, Any] | None = None,
        *,
        random_state: RandomState = 0,
    ) -> pd.Series:
        """A probability for each of the target's states; or its mean, std and quantiles.

        `given` holds what was observed; a list of states means one of them. `do` holds what is set from outside, which
        cuts those variables off from their parents: that answer is only as good as the arcs' directions, and assumes no
        unmeasured common cause.
        """
        v = self._schema.number(option("target"), target)
        column = self._schema.columns[v]
        given, do = as_dict(given), as_dict(do)
        conditions = read_conditions(self._parameters, target, given, do)
        question = self._question(v, _DRAWS_A_QUERY, random_state)._replace(quantiles=_QUANTILES)
        answers = answer(self._parameters, conditions.nodes, conditions.evidence, question)
        if answers.log_likelihoods[0] == -np.inf:
            raise _impossible(f"The evidence {given | do!r} has")
        doubtful = doubtful_arcs(self._parameters, conditions.forced, [v, *conditions.observed])
        cautions.warn_of_open_arcs(self._schema.names, doubtful)
        self._warn_of_guesses(conditions.row, conditions.nodes, conditions.evidence, v, answers)
        labels = column.labels() if column.states else ["mean", "std", *(f"{100 * share:g}%" for share in _QUANTILES)]
        return cautions.with_standard_error(pd.Series(answers.summaries[0], index=labels, name=target), answers.errors)

    def impute(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.DataFrame:
        """A copy in which each gap has its likeliest state, or its mean, given the row. Absent columns are added."""
        evidence, filled, nodes = self._read(rows), rows.copy(), self._parameters.in_order
        means = condition(nodes, evidence, None).means if is_one_gaussian(self._parameters) else None
        self._warn_of_far_values(rows, nodes, evidence, None)
        errors = [np.zeros(0)]
        for v, column in enumerate(self._schema.columns):
            cells = rows[column.name] if column.name in rows else pd.Series(np.nan, rows.index)
            if len(gaps := np.flatnonzero(~evidence.known[v])):
                if means is None:
                    question = self._question(v, _DRAWS_A_ROW, random_state)
                    answers = answer(self._parameters, nodes, evidence.at(gaps), question)
                    _require_possible(rows.index[gaps], answers)
                    cautions.warn_of_extrapolation(self._parameters, column, answers)
                    errors.append(answers.errors)
                values = self._best(v, answers) if means is None else means[v, gaps]
                whole = column.decode(evidence.values[v]) if column.states else column.numbers(cells).copy()
                whole = np.array(whole, object) if column.states else whole
                whole[gaps] = values
                filled[column.name] = pd.Series(whole).infer_objects().array
        return cautions.with_standard_error(filled, np.concatenate(errors))

    def log_likelihood(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.Series:
        """The log of each row's probability or density, with its gaps summed out."""
        evidence = self._read(rows)
        question = Question(None, None, _DRAWS_A_ROW, _seed(random_state))
        answers = answer(self._parameters, self._parameters.in_order, evidence, question)
        logs = answers.log_likelihoods
        for column, known in zip(self._schema.columns, evidence.known, strict=True):
            if column.scale and known.any():
                logs[known] += column.scale.log_slope(column.numbers(rows[column.name])[known])
        return cautions.with_standard_error(pd.Series(logs, index=rows.index, name="log_likelihood"), answers.errors)

    def sample(self, n_rows: int, *, random_state: RandomState = 0) -> pd.DataFrame:
        """New rows. A binned column holds its bins' labels."""
        most = _MOST_SAMPLED_CELLS // len(self._schema.names)
        if not isinstance(n_rows, Integral) or not 0 <= n_rows <= most:
            raise ValueError(f"n_rows must be a whole number from 0 to {most:,}, not {n_rows!r}.")
        values = self._draws(n_rows, generator_of(random_state))
        return pd.DataFrame({it.name: it.decode(values[v]) for v, it in enumerate(self._schema.columns)})

    def _read(self, rows: pd.DataFrame, without: int | None = None) -> Evidence:
        self._schema.check(rows)
        return self._schema.encode(rows, without)

    def _about(self, rows: pd.DataFrame, target: Hashable, random_state: RandomState) -> tuple[int, Answers]:
        v = self._schema.number(option("target"), target)
        evidence, nodes = self._read(rows, v), self._parameters.in_order
        answers = answer(self._parameters, nodes, evidence, self._question(v, _DRAWS_A_ROW, random_state))
        _require_possible(rows.index, answers)
        self._warn_of_guesses(rows, nodes, evidence, v, answers)
        return v, answers

    def _predict_in_experiment(
        self, rows: pd.DataFrame, target: Hashable, is_set: Mapping[Hashable, np.ndarray]
    ) -> np.ndarray:
        """Row x state, or the mean and the deviation. A cell that was set says nothing of its causes."""
        v = self._schema.number(option("target"), target)
        evidence, question = self._read(rows, v), self._question(v, _DRAWS_A_ROW, 0)
        is_cut_off = np.array([is_set[name] for name in self._schema.names])
        draws = self._draws(_DRAWS_A_ROW, generator_of(0)) if is_cut_off.any() else {}
        summaries = np.empty((len(rows), question.n_figures))
        for group in alike(is_cut_off):
            nodes = [
                _without_parents(node, draws) if is_cut_off[node.family.child, group[0]] else node
                for node in self._parameters.in_order
            ]
            summaries[group] = answer(self._parameters, nodes, evidence.at(group), question).summaries
        return summaries

    def _draws(self, n_rows: int, rng: np.random.Generator) -> dict[int, np.ndarray]:
        values: dict[int, np.ndarray] = {}
        for node in self._parameters.in_order:
            values[node.family.child] = node.sample(values, rng.random(n_rows))
        return values

    def _question(self, target: int, n_draws: int, random_state: RandomState) -> Question:
        column = self._schema.columns[target]
        return Question(target, column, n_draws, _seed(random_state), unseen=self._parameters.unseen)

    def _warn_of_guesses(
        self, rows: pd.DataFrame, nodes: list[Node], evidence: Evidence, target: int, answers: Answers
    ) -> None:
        cautions.warn_of_extrapolation(self._parameters, self._schema.columns[target], answers)
        self._warn_of_far_values(rows, nodes, evidence, target)

    def _warn_of_far_values(
        self, rows: pd.DataFrame, nodes: list[Node], evidence: Evidence, target: int | None
    ) -> None:
        """Only where the value bears on the target or, with none, on some gap."""
        far = cautions.far_values(self._parameters, rows, evidence.known)
        if not far:
            return
        families = [node.family for node in nodes]
        if target is None:
            used = {family.child: ~evidence.known[list(family.members)].all(axis=0) for family in families}
        else:
            used = dict(enumerate(Part.for_target(families, evidence.known, target).used))
        for v, is_far in far.items():
            is_far &= np.any([used[family.child] for family in families if v in family.members], axis=0)
        cautions.warn_of_far_values(self._parameters, rows, far)

    def _best(self, v: int, answers: Answers) -> Any:
        column = self._schema.columns[v]
        return column.decode(answers.summaries.argmax(axis=1)) if column.states else answers.summaries[:, 0]


def _without_parents(node: Node, draws: dict[int, np.ndarray]) -> Node:
    """The variable's spread in these draws. It matters only where the value that was set is not recorded."""
    family = node.family._replace(parents=(), sizes=())
    return fit_node(family, draws, np.ones(len(draws[family.child])), smoothing=1, is_mixed=False)


def _seed(random_state: RandomState) -> int:
    return int(generator_of(random_state).integers(2**63))


def _require_possible(index: pd.Index, answers: Answers) -> None:
    if len(rows := index[answers.log_likelihoods == -np.inf]):
        raise _impossible(f"The evidence in {advice('row', str(index.name))} {listed(rows.tolist())} has")


def _impossible(subject: str) -> ValueError:
    return ValueError(
        f"{subject} probability 0 in this model: it is impossible, or too rare to sample. Check the values, or use a "
        f"smoothed model, as {advice('fit_network gives by default', '`superstructure analyze` writes')}."
    )
