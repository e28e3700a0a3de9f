"""The stored form of a predictor. docs/reference/formats.md describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from .._core.notices import notify
from .._core.stored import read_versioned
from .._data.column import Column
from .._models.fitted import FittedNetwork
from .._models.labels import label_from_json, label_to_json
from .._models.model_file import MODEL_FILE
from .additive import Additive, Effect
from .columns import Feature
from .likelihoods import CumulativeLogit, MultinomialLogit, Normal, Poisson
from .outcome import MeanModel, StateModel, SurvivalModel
from .predictor import Parts, Predictor

PREDICTOR_FILE = "predictor.json"
_FORMAT = "pgmpy-superstructure predictor"
_VERSION = 1


def predictor_text(predictor: Predictor, model_text: str) -> str:
    """`model_text` is that of the network's file. The predictor is read only beside that very file."""
    target, features, mean_model, state_model = predictor._parts
    stored = {
        "format": _FORMAT,
        "version": _VERSION,
        "model_sha256": _checksum(model_text.encode()),
        "target": {
            "name": label_to_json(target.name),
            "states": list(map(label_to_json, target.states)),
            "levels": list(map(label_to_json, target.levels)),
        },
        "columns": list(map(_stored_feature, features)),
    }
    if isinstance(mean_model, SurvivalModel):
        baseline = {"durations": mean_model.durations.tolist(), "hazards": mean_model.hazards.tolist()}
        stored["survival"] = _stored_additive(mean_model.additive) | baseline
    elif mean_model is not None:
        stored["mean"] = _stored_additive(mean_model.additive) | {"range": [mean_model.least, mean_model.greatest]}
    if state_model is not None:
        stored["probabilities"] = _stored_additive(state_model.additive) | {
            "classes": state_model.classes.tolist(),
            "shares": state_model.shares.tolist(),
            "floors": state_model.floors.tolist(),
        }
    return json.dumps(stored, allow_nan=False) + "\n"


def _checksum(content: bytes) -> str:
    """The file is one line, whose ending a copy between systems may change."""
    return hashlib.sha256(content.strip()).hexdigest()


def _stored_feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": label_to_json(feature.name),
        "states": list(map(label_to_json, feature.states)),
        "knots": feature.knots.tolist(),
        "state_numbers": [None if np.isnan(number) else number for number in feature.state_numbers.tolist()],
        "shares": feature.shares.tolist(),
        "unexplained": feature.unexplained,
    }


def _stored_additive(additive: Additive) -> dict[str, Any]:
    return {
        "link": additive.link,
        "intercepts": additive.intercepts.tolist(),
        "cuts": additive.cuts.tolist(),
        "effects": [{"columns": list(features), "values": values.tolist()} for features, values in additive.effects],
    }


def read_predictor(folder: Path, network: FittedNetwork) -> Predictor | None:
    """`network` is the folder's. None if the folder has no predictor, or one that was made with another network."""
    path = folder / PREDICTOR_FILE
    if not path.is_file():
        return None
    model_checksum = _checksum((folder / MODEL_FILE).read_bytes())

    def build(stored: dict[str, Any]) -> Predictor | None:
        if stored["model_sha256"] == model_checksum:
            return Predictor(_parts(stored, network), network)
        notify(
            "stale_predictor",
            f"{path} is from another run than {MODEL_FILE}, so it is not used.",
            "Delete it, or analyze again.",
        )
        return None

    if_damaged = (
        "is damaged ({cause}). Run `superstructure analyze` again, or delete the file to predict with the network."
    )
    return read_versioned(path, _FORMAT, _VERSION, build, if_damaged)


def _parts(stored: dict[str, Any], network: FittedNetwork) -> Parts:
    name = label_from_json(stored["target"]["name"])
    states = tuple(map(label_from_json, stored["target"]["states"]))
    levels = tuple(map(label_from_json, stored["target"]["levels"]))
    target = Column(name, "category" if states else "measurement", states, levels)
    features = list(map(_feature, stored["columns"]))
    _require_columns_of(network, [target, *features])

    mean_model: MeanModel | SurvivalModel | None = None
    if "survival" in stored:
        mean_model = _survival_model(stored["survival"], features)
    elif "mean" in stored or not states:
        mean_model = _mean_model(stored["mean"], features)
    state_model = _state_model(stored["probabilities"], features, len(states)) if states else None
    return Parts(target, features, mean_model, state_model)


def _require_columns_of(network: FittedNetwork, records: list[Column | Feature]) -> None:
    """A record with no states is read as numbers, however the network holds that column."""
    states = {column.name: column.states for column in network._schema.columns}
    for record in records:
        network_states = states.pop(record.name, None)
        if network_states is None or record.states not in ((), network_states):
            raise ValueError(f"{record.name!r} is listed twice, or is not as in {MODEL_FILE}")


def _feature(stored: dict[str, Any]) -> Feature:
    name = label_from_json(stored["name"])
    states = tuple(map(label_from_json, stored["states"]))
    knots = _numbers(stored, "knots", (len(stored["knots"]),))
    if len(knots) == 1 or (np.diff(knots) <= 0).any() or not (states or len(knots)):
        raise ValueError(f"the knots of {name!r} do not rise")
    state_numbers = np.array(stored["state_numbers"], float)  # null becomes NaN
    if state_numbers.shape != (len(states) if len(knots) else 0,):
        raise ValueError(f"the state_numbers of {name!r} do not fit its states")
    feature = Feature(name, states, knots, state_numbers, np.empty(0), float(_shares(stored, "unexplained", ())))
    return feature._replace(shares=_shares(stored, "shares", (feature.n_levels,)))


def _mean_model(stored: dict[str, Any], features: list[Feature]) -> MeanModel:
    least, greatest = _numbers(stored, "range", (2,)).tolist()
    if stored["link"] != Normal.link or least > greatest:
        raise ValueError("the mean has a wrong link or range")
    return MeanModel(_additive(stored, features, n_scores=1, n_cuts=0), least, greatest)


def _survival_model(stored: dict[str, Any], features: list[Feature]) -> SurvivalModel:
    hazards = _numbers(stored, "hazards", (len(stored["hazards"]),))
    durations = _numbers(stored, "durations", (len(hazards) + 1,))
    if stored["link"] != Poisson.link or (hazards < 0).any() or (durations < 0).any():
        raise ValueError("the survival has a wrong link, or a negative number")
    return SurvivalModel(_additive(stored, features, n_scores=1, n_cuts=0), durations, hazards)


def _state_model(stored: dict[str, Any], features: list[Feature], n_states: int) -> StateModel:
    classes = _places(stored["classes"], n_states)
    n_classes = max(classes) + 1
    if stored["link"] == CumulativeLogit.link:
        additive = _additive(stored, features, n_scores=1, n_cuts=n_classes - 1)
    elif stored["link"] == MultinomialLogit.link:
        additive = _additive(stored, features, n_scores=n_classes, n_cuts=0)
    else:
        raise ValueError(f"its link is {stored['link']!r}")
    shares = _shares(stored, "shares", (n_states,))
    floors = _shares(stored, "floors", (n_states,))
    if not np.allclose(np.bincount(classes, shares) + floors.sum(), 1) or (np.diff(additive.cuts) < 0).any():
        raise ValueError("it does not give probabilities")
    return StateModel(additive, np.array(classes), shares, floors)


def _additive(stored: dict[str, Any], features: list[Feature], n_scores: int, n_cuts: int) -> Additive:
    effects = []
    for effect in stored["effects"]:
        members = _places(effect["columns"], len(features))
        if len(members) not in (1, 2):
            raise ValueError("an effect is not of one column or two")
        shape = (*(features[at].n_levels for at in members), n_scores)
        effects.append(Effect(members, _numbers(effect, "values", shape)))
    intercepts = _numbers(stored, "intercepts", (n_scores,))
    return Additive(stored["link"], intercepts, _numbers(stored, "cuts", (n_cuts,)), effects)


def _places(stored: list[Any], n_places: int) -> tuple[int, ...]:
    if not all(type(place) is int and 0 <= place < n_places for place in stored):
        raise ValueError("a position is out of range")
    return tuple(stored)


def _numbers(stored: dict[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    numbers = np.array(stored[key], float)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise ValueError(f"{key!r} does not hold the numbers that it should")
    return numbers


def _shares(stored: dict[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    shares = _numbers(stored, key, shape)
    if ((shares < 0) | (shares > 1)).any():
        raise ValueError(f"{key!r} is not between 0 and 1")
    return shares
