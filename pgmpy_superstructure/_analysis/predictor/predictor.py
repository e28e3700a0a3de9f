"""What `analyze` gives as its `predictor`."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.notices import InputError, InputTypeError
from ..._core.seeds import RandomState, check_seed
from ..._network.fitted import FittedNetwork
from ..._table.checks.frames import without_columns
from ..._table.column import Column
from ..._table.schema import Schema
from .features import Feature
from .gaps import FeatureRows, filled_rows
from .outcome import MeanModel, StateModel, SurvivalModel

_MOST_WEIGHTS = 2**24  # that are held at a time: 128 MiB. More rows are predicted in batches


class Parts(NamedTuple):
    """All that is stored."""

    target: Column  # only its name, states and levels count
    features: list[Feature]
    mean_model: MeanModel | SurvivalModel | None  # of a numeric target, or of a time to an event
    state_model: StateModel | None  # of a target that has states


class Predictor:
    """A penalised additive model of one target on all usable columns, with curves and some interactions.

    Rows may have their columns in any order, other columns, and gaps. An absent column is a gap, and so is a state that
    was never seen, each with a notice. The network says what a gap may hold. The target's own column is not read.
    """

    def __init__(self, parts: Parts, network: FittedNetwork | None) -> None:
        self._parts = parts
        self._network = network
        if network is not None:
            self._schema = network._schema
        else:  # it serves only to match the columns' names
            names = [parts.target.name, *(feature.name for feature in parts.features)]
            self._schema = Schema(tuple(Column(name, "measurement") for name in names))

    def __repr__(self) -> str:
        return f"<Predictor: of {self._parts.target.name!r}, from {len(self._parts.features):,} columns>"

    def predict(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.Series:
        """The mean of a number, the restricted mean of a time to an event, and otherwise the likeliest state."""
        target = self._parts.target
        if self._parts.mean_model is not None:
            predictions = self._means(self._parts.mean_model, self._checked(rows), random_state)
        else:
            probabilities = self.predict_proba(rows, random_state=random_state).to_numpy()
            predictions = target.decode(probabilities.argmax(axis=1))
        return pd.Series(predictions, index=rows.index, name=target.name)

    def predict_proba(self, rows: pd.DataFrame, *, random_state: RandomState = 0) -> pd.DataFrame:
        """The probability of each of the target's states."""
        target = self._parts.target
        if isinstance(self._parts.mean_model, SurvivalModel):
            raise InputError(
                f"{target.name!r} is a time to an event, so it has no states. Use predict, or the model's survival."
            )
        if self._parts.state_model is None:
            raise InputError(
                f"{target.name!r} is a measurement, so it has no states. Use predict for its mean, or analyze with "
                "bins for the probability of each bin."
            )
        probabilities = self._answers(self._parts.state_model.probabilities, self._checked(rows), random_state)
        return pd.DataFrame(probabilities, index=rows.index, columns=target.labels())

    def _means(self, model: MeanModel | SurvivalModel, rows: pd.DataFrame, seed: RandomState) -> np.ndarray:
        """A series that grows leaves the range in which the curves were learned. There the network answers."""
        target = self._parts.target
        if self._network is None or self._schema.timeline is None or target.states:
            return self._answers(model.means, rows, seed)
        needed = self._needed_columns().intersection(rows.columns)
        is_beyond = np.zeros(len(rows), bool)
        for column in self._network._columns:
            if column.name in needed and column.is_measurement and column.span:
                numbers = column.numbers(rows[column.name])
                is_beyond |= (numbers < column.span.least) | (numbers > column.span.greatest)
        rows = without_columns(rows, [self._schema.timeline.time])  # they have their past already
        means = np.empty(len(rows))
        means[~is_beyond] = self._answers(model.means, without_columns(rows, set(rows) - needed)[~is_beyond], seed)
        if is_beyond.any():
            means[is_beyond] = self._network.predict(rows[is_beyond], target.name, random_state=seed)
        return means

    def _answers(
        self, answer: Callable[[FeatureRows], np.ndarray], rows: pd.DataFrame, seed: RandomState
    ) -> np.ndarray:
        check_seed(seed)
        features = self._parts.features
        batch_size = 1 + _MOST_WEIGHTS // (1 + sum(feature.n_levels for feature in features))
        answers = []
        for first in range(0, max(1, len(rows)), batch_size):
            batch = rows.iloc[first : first + batch_size]
            answers.append(answer(filled_rows(features, batch, self._network, self._parts.target.name, seed)))
        return np.concatenate(answers)

    def _needed_columns(self) -> set[Hashable]:
        """Those with an effect."""
        models = filter(None, (self._parts.mean_model, self._parts.state_model))
        used = {at for model in models for places, values in model.additive.effects if values.any() for at in places}
        return {self._parts.features[at].name for at in used}

    def _checked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """With the model's own names for its columns."""
        if not isinstance(rows, pd.DataFrame):
            raise InputTypeError(
                f"rows must be a pandas DataFrame, not {type(rows).__name__}. One row is data.iloc[[0]]."
            )
        rows = self._schema.in_own_terms(self._schema.new_rows(rows, self._needed_columns()))
        self._schema.refuse_repeated_names(rows)
        for column in self._schema.columns:
            if column.is_binned and column.name in rows and column.name != self._parts.target.name:
                column.encode(rows[column.name])  # refuses a cell that is neither a number nor a bin
        return rows
