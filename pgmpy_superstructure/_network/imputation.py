"""Fill the gaps of some rows: the states as one likeliest combination, and then the numbers given those."""

import contextlib

import numpy as np
import pandas as pd

from .._core.notices import notify
from .._table.basis import Evidence
from .._table.column import RARE_STATE, Column
from .._table.kinds import is_categorical
from . import cautions
from .inference.answers import answer, is_one_gaussian
from .inference.gaussian import condition
from .inference.likeliest import likeliest_states
from .inference.outcomes import Answers, Query
from .parameters import Parameters


def imputed(parameters: Parameters, rows: pd.DataFrame, evidence: Evidence, question: Query) -> pd.DataFrame:
    """`evidence` is the rows, encoded. `question` has no target; it brings the number of draws and the seed."""
    schema = parameters.schema
    is_gap = ~evidence.known  # variable x row. A state that the model never saw is unknown to it, but is no gap
    for v, name in enumerate(schema.names):
        if name in rows:
            is_gap[v] &= rows[name].isna().to_numpy()
    is_gap[list(schema.events.values())] = False  # no value could say that a row was not followed
    is_gap[[column.is_hidden for column in schema.columns]] = False
    if parameters.has_zeros:
        _require_possible(parameters, rows, evidence, is_gap, question)

    filling = _Filling(parameters, evidence, is_gap, question)
    filling.fill_categories()
    filled = rows.copy()
    for v in np.flatnonzero(is_gap.any(axis=1)).tolist():
        column = parameters.columns[v]
        given = rows.get(column.name)
        if column.is_quantity:
            numbers = np.empty(len(rows)) if given is None else column.numbers(given).copy()
            numbers[is_gap[v]] = filling.numbers(v)
            filled[column.name] = numbers
        else:
            filled[column.name] = _with_states(column, given, filling.evidence.values[v], evidence.known[v], is_gap[v])
    cautions.warn_of_unseen_groups(parameters, filling.unseen_shares())
    return cautions.with_standard_error(filled, np.concatenate(filling.errors))


def _require_possible(
    parameters: Parameters, rows: pd.DataFrame, evidence: Evidence, is_gap: np.ndarray, question: Query
) -> None:
    with_gaps = np.flatnonzero(is_gap.any(axis=0))
    answers = answer(parameters, parameters.in_order, evidence.at(with_gaps), question)
    cautions.require_possible(rows.index[with_gaps], answers)


class _Filling:
    """`evidence` grows by the categories as they are filled."""

    def __init__(self, parameters: Parameters, evidence: Evidence, is_gap: np.ndarray, question: Query) -> None:
        self._parameters = parameters
        self._is_gap = is_gap
        self._question = question
        self.evidence = evidence
        self.errors = [np.zeros(0)]  # of the answers that were sampled
        self._all_means = None  # variable x row
        if is_one_gaussian(parameters):
            self._all_means = condition(parameters.in_order, evidence, None).means

    def fill_categories(self) -> None:
        has_states = np.array([not column.is_quantity for column in self._parameters.columns])
        is_wanted = self._is_gap & has_states[:, None]
        if not is_wanted.any():
            return
        self.evidence = likeliest_states(self._parameters.in_order, self.evidence, is_wanted, self._question)
        is_left = is_wanted & ~self.evidence.known
        n_rows_in_turn = np.count_nonzero(is_left.sum(axis=0) > 1)
        if n_rows_in_turn:
            notify(
                "filled_in_turn",
                f"In {n_rows_in_turn:,} of the rows, too many related cells are blank to try every "
                "combination. Those cells are filled in turn, each given the earlier ones.",
            )
        for v in (node.family.child for node in self._parameters.in_order):
            rows = np.flatnonzero(is_left[v])
            if len(rows):
                self.evidence.values[v][rows] = self._ask(v, rows).summaries.argmax(axis=1)
                self.evidence.known[v, rows] = True

    def numbers(self, variable: int) -> np.ndarray:
        """For the gaps of a measurement, the means. For an amount the medians, which are values that it can take."""
        rows = np.flatnonzero(self._is_gap[variable])
        column = self._parameters.columns[variable]
        if self._all_means is not None:
            return self._all_means[variable, rows]
        if column.basis.bins:
            return self._ask(variable, rows, quantiles=(0.5,)).summaries[:, -1]
        answers = self._ask(variable, rows)
        cautions.warn_of_capping(column, answers)
        return answers.summaries[:, 0]

    def unseen_shares(self) -> dict[int, np.ndarray]:
        """By variable, for each row with a gap in its family: 1 if its parents are in an unseen group, and else 0."""
        shares = {}
        for child, is_unseen in self._parameters.unseen.items():
            family = self._parameters.nodes[child].family
            has_gap = self._is_gap[list(family.members)].any(axis=0)
            is_relevant = has_gap & self.evidence.known[family.categories].all(axis=0)
            shares[child] = is_unseen[family.groups(self.evidence.values)][is_relevant].astype(float)
        return shares

    def _ask(self, variable: int, rows: np.ndarray, quantiles: tuple[float, ...] = ()) -> Answers:
        column = self._parameters.columns[variable]
        question = self._question._replace(target=variable, column=column, quantiles=quantiles)
        answers = answer(self._parameters, self._parameters.in_order, self.evidence.at(rows), question)
        self.errors.append(answers.errors)
        return answers


def _with_states(
    column: Column, given: pd.Series | None, codes: np.ndarray, is_state: np.ndarray, is_gap: np.ndarray
) -> pd.api.extensions.ExtensionArray | np.ndarray:
    """The given cells with states in their gaps, in the given type where that can hold them."""
    states = column.decode(codes)
    if given is None:
        return states
    if is_categorical(given):
        return _filled_categorical(column, given, codes, is_gap)
    # A state that was spelt otherwise, such as "1" for 1, takes our spelling. A number never turns into its bin,
    # nor a rare label into the state for all of them.
    is_replaced = is_gap if column.is_binned or RARE_STATE in column.states else is_gap | is_state
    if column.levels and is_replaced.all():
        return states  # an ordered Categorical
    cells = given.to_numpy(dtype=object, copy=True)
    cells[is_replaced] = np.array(states, object)[is_replaced]
    if isinstance(given.dtype, pd.api.extensions.ExtensionDtype):
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):
            return pd.array(cells, dtype=given.dtype)
    return pd.Series(cells).infer_objects().array


def _filled_categorical(column: Column, given: pd.Series, codes: np.ndarray, is_gap: np.ndarray) -> pd.Categorical:
    """A state goes by the category that stands for it, or else becomes a new one."""
    categories = given.cat.categories.tolist()
    labels = list(column.states)  # by code
    if not column.is_binned:
        category_codes, is_state, _ = column.encode(pd.Series(categories, dtype=object))
        for at in np.flatnonzero(is_state):
            labels[category_codes[at]] = categories[at]
    categories += [labels[code] for code in np.unique(codes[is_gap]) if labels[code] not in categories]
    if len(categories) > len(given.cat.categories) and set(categories) <= set(column.levels):
        categories.sort(key=column.levels.index)
    filled = given.array.set_categories(pd.Index(categories, tupleize_cols=False))
    place_of_state = [categories.index(label) if label in categories else -1 for label in labels]
    places = np.where(is_gap, np.array(place_of_state)[codes], filled.codes)
    return pd.Categorical.from_codes(places, dtype=filled.dtype)
