"""predictor.json: the additive model of a target. docs/reference/formats.md describes the fields."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from ..._analysis.predictor.additive import Additive, Effect
from ..._analysis.predictor.features import Feature
from ..._analysis.predictor.outcome import MeanModel, StateModel, SurvivalModel
from ..._analysis.predictor.predictor import Parts, Predictor
from ..._core.notices import notify
from ..._network.fitted import FittedNetwork
from ..._table.column import Column
from .codec import Document, Format, Place, require, rises
from .labels import label_from_json, label_to_json
from .model import MODEL_FILE

PREDICTOR_FILE = "predictor.json"


class _StoredTarget(Document):
    name: Any
    states: list[Any]
    levels: list[Any]

    @classmethod
    def of(cls, target: Column) -> Self:
        return cls(
            label_to_json(target.name), [*map(label_to_json, target.states)], [*map(label_to_json, target.levels)]
        )

    def restored(self) -> Column:
        states, levels = (tuple(map(label_from_json, labels)) for labels in (self.states, self.levels))
        return Column(label_from_json(self.name), "category" if states else "measurement", states, levels)


class _StoredFeature(Document):
    name: Any
    states: list[Any]
    knots: np.ndarray
    state_numbers: list[float | None]
    shares: np.ndarray
    unexplained: Annotated[float, msgspec.Meta(ge=0, le=1)]

    @classmethod
    def of(cls, feature: Feature) -> Self:
        numbers = [None if np.isnan(number) else number for number in feature.state_numbers.tolist()]
        states = list(map(label_to_json, feature.states))
        return cls(label_to_json(feature.name), states, feature.knots, numbers, feature.shares, feature.unexplained)

    def restored(self) -> Feature:
        name = label_from_json(self.name)
        states = tuple(map(label_from_json, self.states))
        state_numbers = np.array(self.state_numbers, float)  # null becomes NaN
        feature = Feature(name, states, self.knots, state_numbers, self.shares, self.unexplained)
        has_levels = rises(self.knots) and len(self.knots) > 1 if feature.is_numeric else len(states) > 0
        require(has_levels, f"the knots of {name!r} do not rise")
        require(len(state_numbers) == len(states) * feature.is_numeric, f"the state_numbers of {name!r} do not fit it")
        require(_are_shares(self.shares, feature.n_levels), f"the shares of {name!r} do not fit its levels")
        return feature


class _StoredEffect(Document):
    columns: Annotated[list[Place], msgspec.Meta(min_length=1, max_length=2)]
    values: np.ndarray


class _StoredAdditive(Document):
    link: str
    intercepts: np.ndarray
    cuts: np.ndarray
    effects: list[_StoredEffect]

    @classmethod
    def of(cls, additive: Additive, *others: Any) -> Self:
        """`others` are the fields of a subclass."""
        effects = [_StoredEffect(list(features), values) for features, values in additive.effects]
        return cls(additive.link, additive.intercepts, additive.cuts, effects, *others)

    def additive(self, features: list[Feature], n_scores: int = 1, n_cuts: int = 0) -> Additive:
        require((self.intercepts.shape, self.cuts.shape) == ((n_scores,), (n_cuts,)), "it has wrong intercepts or cuts")
        for effect in self.effects:
            require(max(effect.columns) < len(features), "an effect is of a column that is not listed")
            shape = (*(features[at].n_levels for at in effect.columns), n_scores)
            require(effect.values.shape == shape, "an effect's values do not fit its columns")
        effects = [Effect(tuple(effect.columns), effect.values) for effect in self.effects]
        return Additive(self.link, self.intercepts, self.cuts, effects)


class _StoredMean(_StoredAdditive):
    link: Literal["identity"]
    range: np.ndarray

    def restored(self, features: list[Feature]) -> MeanModel:
        require(self.range.shape == (2,) and self.range[0] <= self.range[1], "the mean has a wrong range")
        return MeanModel(self.additive(features), *self.range.tolist())


class _StoredSurvival(_StoredAdditive):
    link: Literal["log hazard ratio"]
    durations: np.ndarray
    hazards: np.ndarray

    def restored(self, features: list[Feature]) -> SurvivalModel:
        fit_one_another = self.hazards.ndim == 1 and self.durations.shape == (len(self.hazards) + 1,)
        require(fit_one_another and np.r_[self.hazards, self.durations].min() >= 0, "it has wrong durations or hazards")
        return SurvivalModel(self.additive(features), self.durations, self.hazards)


class _StoredProbabilities(_StoredAdditive):
    link: Literal["cumulative logit", "multinomial logit"]
    classes: list[Place]
    shares: np.ndarray
    floors: np.ndarray

    def restored(self, features: list[Feature], n_states: int) -> StateModel:
        n_classes = max(self.classes) + 1
        are_shares = _are_shares(self.shares, n_states) and _are_shares(self.floors, n_states)
        require(n_classes <= n_states and are_shares, "its classes, shares or floors do not fit the target's states")
        if self.link == "cumulative logit":
            additive = self.additive(features, n_cuts=n_classes - 1)
        else:
            additive = self.additive(features, n_scores=n_classes)
        sum_to_1 = np.allclose(np.bincount(self.classes, self.shares) + self.floors.sum(), 1)
        require(sum_to_1 and (np.diff(self.cuts) >= 0).all(), "it does not give probabilities")
        return StateModel(additive, np.array(self.classes), self.shares, self.floors)


class _StoredPredictor(Document):
    model_sha256: str
    target: _StoredTarget
    columns: list[_StoredFeature]
    mean: _StoredMean | None = None
    survival: _StoredSurvival | None = None
    probabilities: _StoredProbabilities | None = None

    def restored(self, network: FittedNetwork) -> Parts:
        target = self.target.restored()
        features = [column.restored() for column in self.columns]
        _require_columns_of(network, [target, *features])
        # JSON gives an earlier value as a plain pair, by which pandas before 3.0 would not find its column.
        features = [feature._replace(name=network._schema.own_name(feature.name)) for feature in features]
        of_numbers = self.survival or self.mean
        require(self.probabilities if target.states else of_numbers, "it has no model of its target")
        state_model = self.probabilities.restored(features, target.n_states) if self.probabilities else None
        return Parts(target, features, of_numbers.restored(features) if of_numbers else None, state_model)


_FORMAT = Format(
    "pgmpy-superstructure predictor",
    _StoredPredictor,
    [],
    "is damaged ({cause}). Run `superstructure analyze` again, or delete the file to predict with the network.",
)


def predictor_text(predictor: Predictor, model_text: str) -> str:
    """`model_text` is that of the network's file. The predictor is read only beside that very file."""
    target, features, numbers, states = predictor._parts
    columns = list(map(_StoredFeature.of, features))
    stored = _StoredPredictor(_checksum(model_text.encode()), _StoredTarget.of(target), columns)
    if isinstance(numbers, SurvivalModel):
        stored.survival = _StoredSurvival.of(numbers.additive, numbers.durations, numbers.hazards)
    elif numbers is not None:
        stored.mean = _StoredMean.of(numbers.additive, np.array([numbers.least, numbers.greatest]))
    if states is not None:
        classes = states.classes.tolist()
        stored.probabilities = _StoredProbabilities.of(states.additive, classes, states.shares, states.floors)
    return _FORMAT.text(stored)


def read_predictor(folder: Path, network: FittedNetwork) -> Predictor | None:
    """`network` is the folder's. None if the folder has no predictor, or one that was made with another network."""
    path = folder / PREDICTOR_FILE
    if not path.is_file():
        return None
    model_checksum = _checksum((folder / MODEL_FILE).read_bytes())

    def build(stored: _StoredPredictor) -> Predictor | None:
        if stored.model_sha256 == model_checksum:
            return Predictor(stored.restored(network), network)
        notify(
            "stale_predictor",
            f"{path} is from another run than {MODEL_FILE}, so it is not used.",
            "Delete it, or analyze again.",
        )
        return None

    return _FORMAT.read(path, build)


def _checksum(content: bytes) -> str:
    """The file is one line, whose ending a copy between systems may change."""
    return hashlib.sha256(content.strip()).hexdigest()


def _require_columns_of(network: FittedNetwork, records: list[Column | Feature]) -> None:
    """A record with no states is read as numbers, however the network holds that column."""
    states = {column.name: column.states for column in network._columns}
    for record in records:
        network_states = states.pop(record.name, None)
        is_alike = network_states is not None and record.states in ((), network_states)
        require(is_alike, f"{record.name!r} is listed twice, or is not as in {MODEL_FILE}")


def _are_shares(numbers: np.ndarray, count: int) -> bool:
    return numbers.shape == (count,) and bool(((numbers >= 0) & (numbers <= 1)).all())
