"""A network with parameters, which takes raw rows."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from .._core.messages import advice, listed, option, warn
from .._core.seeds import RandomState, generator_of
from .._data.schema import Evidence
from .inference.answers import QUANTILES, Answers, answer, has_closed_form
from .inference.directions import doubtful_arcs
from .inference.gaussian import condition
from .model_file import read_parameters
from .nodes import Node
from .parameters import Parameters
from .pgmpy_models import Model

_DRAWS_A_ROW, _DRAWS_A_QUERY = 2_000, 100_000
_MOST_SAMPLED_CELLS = 10**9


class FittedNetwork:
    """What `fit_network` returns and `FittedNetwork.load` reads.

    Rows may have their columns in any order, other columns, and gaps. A state that the model never saw is a gap too,
    with a warning. Where an answer has to be sampled, a warning says so, and `attrs["standard_error"]` holds the
    largest standard error; it is 0 for an exact answer.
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
        return _with_error(pd.Series(self._best(v, answers), index=rows.index, name=target), answers)

    def predict_proba(self, rows: pd.DataFrame, target: Hashable, *, random_state: RandomState = 0) -> pd.DataFrame:
        """The probability of each of the target's states, given the rest of each row."""
        column = self._schema.columns[self._schema.number(option("target"), target)]
        if column.states is None:
            raise ValueError(f"{target!r} is a measurement, so it has no states. Use predict, or query for its spread.")
        answers = self._about(rows, target, random_state)[1]
        return _with_error(pd.DataFrame(answers.summaries, index=rows.index, columns=column.labels()), answers)

    def query(
        self,
        target: Hashable,
        given: Mapping[Hashable, Any] | None = None,
        do: Mapping[Hashable, Any] | None = None,
        *,
        random_state: RandomState = 0,
    ) -> pd.Series:
        """A probability for each of the target's states; or its mean, std and quantiles.

        `given` holds what was observed. `do` holds what is set from outside, which cuts those variables off from
        their parents: that answer is only as good as the arcs' directions, and assumes no unmeasured common cause.
        """
        v, (seen, acted) = self._schema.number(option("target"), target), (_as_dict(given), _as_dict(do))
        observed = [self._schema.number(option("given"), name) for name in seen]
        forced = [self._schema.number(option("do"), name) for name in acted]
        if both := [name for name in (*acted, target) if name in seen] + [target] * (target in acted):
            raise ValueError(f"{listed(both)} can be only one of the target, {option('given')} and {option('do')}.")
        for u, (name, value) in zip(forced, acted.items(), strict=True):
            if not (column := self._schema.columns[u]).encode(pd.Series([value], dtype=object))[1][0]:
                raise ValueError(
                    f"{name!r} cannot be set to {value!r}. Give {listed(column.states or ()) or 'a number'}."
                )
        row = pd.DataFrame(
            {name: pd.Series([value], dtype=object) for name, value in (seen | acted).items()}, index=[0]
        )
        evidence, nodes = (
            self._schema.encode(row),
            [it for it in self._parameters.in_order if it.family.child not in forced],
        )
        evidence.known[[u for u in range(len(evidence.known)) if u not in observed + forced]] = False
        answers = self._answer(nodes, evidence, v, _DRAWS_A_QUERY, random_state)
        if answers.log_likelihoods[0] == -np.inf:
            raise _impossible(f"The evidence {seen | acted!r} has")
        if doubtful := doubtful_arcs(self._parameters, forced, [v, *observed]):
            edges = listed(f"{self._schema.names[u]} - {self._schema.names[w]}" for u, w in doubtful)
            warn(
                f"This answer rests on the direction of {edges}, which the data did not fix. With the other "
                f"direction it would differ. State what you know as {option('expert_knowledge')}, and learn again."
            )
        column = self._schema.columns[v]
        labels = column.labels() if column.states else ["mean", "std", *(f"{100 * share:g}%" for share in QUANTILES)]
        return _with_error(pd.Series(answers.summaries[0], index=labels, name=target), answers)

    def impute(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.DataFrame:
        """A copy in which each gap has its likeliest state, or its mean, given the row. Absent columns are added."""
        evidence, filled, nodes = self._read(rows), rows.copy(), self._parameters.in_order
        means = condition(nodes, evidence, None).means if has_closed_form(self._parameters) else None
        errors = [np.zeros(1)]
        for v, column in enumerate(self._schema.columns):
            cells = rows[column.name] if column.name in rows else pd.Series(np.nan, rows.index)
            if len(gaps := np.flatnonzero(~evidence.known[v])):
                if means is None:
                    answers = self._answer(nodes, evidence.at(gaps), v, _DRAWS_A_ROW, random_state)
                    _require_possible(rows.index[gaps], answers)
                    errors.append(answers.errors)
                values = self._best(v, answers) if means is None else means[v, gaps]
                whole = column.decode(evidence.values[v]) if column.states else column.numbers(cells).copy()
                whole = np.array(whole, object) if column.states else whole
                whole[gaps] = values
                filled[column.name] = pd.Series(whole).infer_objects().array
        return _with_error(filled, Answers(np.empty(0), np.empty(0), np.concatenate(errors)))

    def log_likelihood(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.Series:
        """The log of each row's probability or density, with its gaps summed out."""
        evidence = self._read(rows)
        answers = self._answer(self._parameters.in_order, evidence, None, _DRAWS_A_ROW, random_state)
        logs = answers.log_likelihoods
        for column, known in zip(self._schema.columns, evidence.known, strict=True):
            if column.scale and known.any():
                logs[known] += column.scale.log_slope(column.numbers(rows[column.name])[known])
        return _with_error(pd.Series(logs, index=rows.index, name="log_likelihood"), answers)

    def sample(self, n_rows: int, *, random_state: RandomState = 0) -> pd.DataFrame:
        """New rows. A binned column holds its bins' labels."""
        most = _MOST_SAMPLED_CELLS // len(self._schema.names)
        if not isinstance(n_rows, Integral) or not 0 <= n_rows <= most:
            raise ValueError(f"n_rows must be a whole number from 0 to {most:,}, not {n_rows!r}.")
        rng, values = generator_of(random_state), dict[int, np.ndarray]()
        for node in self._parameters.in_order:
            values[node.family.child] = node.sample(values, rng.random(n_rows))
        return pd.DataFrame({it.name: it.decode(values[v]) for v, it in enumerate(self._schema.columns)})

    def _read(self, rows: pd.DataFrame, without: int | None = None) -> Evidence:
        self._schema.check(rows)
        return self._schema.encode(rows, without)

    def _about(self, rows: pd.DataFrame, target: Hashable, random_state: RandomState) -> tuple[int, Answers]:
        v = self._schema.number(option("target"), target)
        answers = self._answer(self._parameters.in_order, self._read(rows, v), v, _DRAWS_A_ROW, random_state)
        _require_possible(rows.index, answers)
        return v, answers

    def _answer(
        self, nodes: list[Node], evidence: Evidence, target: int | None, n_draws: int, random_state: RandomState
    ) -> Answers:
        return answer(
            self._parameters, nodes, evidence, target, n_draws, int(generator_of(random_state).integers(2**63))
        )

    def _best(self, v: int, answers: Answers) -> Any:
        column = self._schema.columns[v]
        return column.decode(answers.summaries.argmax(axis=1)) if column.states else answers.summaries[:, 0]


def _as_dict(values: Any) -> dict[Hashable, Any]:
    if not isinstance(values, Mapping | pd.Series | None):
        raise TypeError(f'given and do map columns to values, such as {{"smoker": "yes"}}, unlike {values!r}.')
    return {} if values is None else dict(values)


def _with_error(result: Any, answers: Answers) -> Any:
    result.attrs["standard_error"] = error = float(answers.errors.max(initial=0))
    if error:
        n_sampled = np.count_nonzero(answers.errors)
        which = "The answer is" if len(answers.errors) == 1 else f"{n_sampled:,} of the answers are"
        warn(f"{which} sampled, not exact, with a standard error of at most {error:.2g}.")
    return result


def _require_possible(index: pd.Index, answers: Answers) -> None:
    if len(rows := index[answers.log_likelihoods == -np.inf]):
        raise _impossible(f"The evidence in {advice('row', str(index.name))} {listed(rows.tolist())} has")


def _impossible(subject: str) -> ValueError:
    return ValueError(
        f"{subject} probability 0 in this model: it is impossible, or too rare to sample. Check the values, or use a "
        f"smoothed model, as {advice('fit_network gives by default', '`superstructure analyze` writes')}."
    )
