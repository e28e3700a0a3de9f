"""The stored form of one column of a schema. docs/reference/formats.md describes it."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.notices import InputTypeError
from .._data.bases import N_KNOTS
from .._data.column import Column, Span
from .._data.follow_up import FollowUp
from .._data.scales import Scale
from .._data.steps import Steps
from .._forms.node import stored_array
from .labels import label_from_json, label_to_json


def stored_label(name: Hashable, label: Hashable) -> Any:
    """`label` is the variable's name, or one of its states."""
    try:
        return label_to_json(label)
    except TypeError as error:
        raise InputTypeError(
            f"Variable {name!r} cannot be stored: {error}. Names and states may be text, numbers, booleans, None, "
            "NumPy scalars, pandas Intervals of numbers, or tuples of these. Convert others with str."
        ) from None


def stored_column(column: Column) -> dict[str, Any]:
    """Without its name."""
    if column.follow_up:
        return {"follow_up": _stored_follow_up(column.name, column.follow_up)}
    stored: dict[str, Any] = {}
    if column.steps:
        stored["steps"] = {key: numbers.tolist() for key, numbers in column.steps._asdict().items()}
    elif column.is_discrete:
        stored["states"] = [stored_label(column.name, state) for state in column.states]
    if column.levels:
        stored["levels"] = [stored_label(column.name, level) for level in column.levels]
    if column.limits is not None:
        stored["bins"] = column.limits
    if column.scale is not None:
        stored["scale"] = [knots.tolist() for knots in column.scale]
    if column.span is not None:
        stored["span"] = list(column.span)
    if column.trend:
        stored["trend"] = list(column.trend)
    if column.knots:
        stored["knots"] = list(column.knots)
    if column.is_whole:
        stored["whole"] = True
    if column.is_date:
        stored["date"] = True
    return stored


def restored_column(name: Hashable, stored: dict[str, Any]) -> Column:
    """Raises ValueError, or KeyError, unless the entries suit one another."""
    if "follow_up" in stored:
        return Column.of_survival(name, _follow_up(name, stored["follow_up"]))
    column = Column(
        name,
        "category" if "states" in stored else "measurement",
        states=_distinct_labels(name, stored, "states"),
        levels=_distinct_labels(name, stored, "levels"),
        limits=_rising(name, stored, "bins").tolist() if "bins" in stored else None,
        scale=Scale(*_rising(name, stored, "scale", fewest=2)) if "scale" in stored else None,
        is_whole=stored.get("whole") is True,
        is_date=stored.get("date") is True,
    )
    column = column._replace(span=_span(column, stored))
    if "steps" in stored:
        steps = _steps(name, stored["steps"])
        column = column._replace(is_amount=True, steps=steps, states=tuple(range(steps.n_steps)))
    if "trend" in stored or column.steps:
        return column._replace(kind="ordered", trend=_numbers(name, stored, "trend", column.n_states))
    if "knots" in stored:
        return column._replace(knots=_numbers(name, stored, "knots", N_KNOTS if column.is_measurement else 0))
    return column


def _rising(name: Hashable, stored: dict[str, Any], key: str, fewest: int = 1) -> np.ndarray:
    array = np.array(stored[key], float)
    if array.shape[-1] < fewest or not np.isfinite(array).all() or (np.diff(array) <= 0).any():
        raise ValueError(f"the numbers in the {key} of {name!r} do not rise")
    return array


def _numbers(name: Hashable, stored: dict[str, Any], key: str, count: int) -> tuple[float, ...]:
    numbers = _rising(name, stored, key)
    if numbers.shape != (count,):
        raise ValueError(f"{name!r} should have {count} numbers in its {key}")
    return tuple(numbers.tolist())


def _distinct_labels(name: Hashable, stored: dict[str, Any], key: str) -> tuple[Any, ...]:
    labels = tuple(map(label_from_json, stored.get(key, ())))
    if key in stored and not 0 < len(labels) == len(set(labels)):
        raise ValueError(f"{name!r} has no {key}, or one twice")
    return labels


def _span(column: Column, stored: dict[str, Any]) -> Span | None:
    if "span" in stored:
        span = Span(*map(float, stored["span"]))
    elif column.scale:  # version 2
        span = Span(column.scale.raw[0], float(column.scale.backward(np.zeros(()))), column.scale.raw[-1])
    else:
        return None
    if not -np.inf < span.least <= span.median <= span.greatest < np.inf:
        raise ValueError(f"the span of {column.name!r} does not rise")
    return span


def _steps(name: Hashable, stored: dict[str, Any]) -> Steps:
    steps = Steps(_rising(name, stored, "limits"), _rising(name, stored, "values"), np.array(stored["shares"], float))
    totals = np.bincount(steps.step_of(steps.values), steps.shares, steps.n_steps)
    if (steps.shares < 0).any() or not np.allclose(totals, 1):
        raise ValueError(f"the shares in a step of {name!r} do not sum to 1")
    return steps


def _stored_follow_up(name: Hashable, follow_up: FollowUp) -> dict[str, Any]:
    return {
        "event": stored_label(name, follow_up.event),
        "labels": [stored_label(name, label) for label in follow_up.labels],
        "times": follow_up.times.tolist(),
        "limits": follow_up.limits.tolist(),
        "horizon": follow_up.horizon,
        "scores": follow_up.scores.tolist(),
    }


def _follow_up(name: Hashable, stored: dict[str, Any]) -> FollowUp:
    times = _rising(name, stored, "times")
    limits = np.array(_numbers(name, stored, "limits", len(times)))
    horizon = float(stored["horizon"])
    scores = stored_array(stored, "scores", (2 * len(times) + 1,))
    if times[0] < 0 or (times > limits).any() or not 0 < horizon <= limits[-1]:
        raise ValueError(f"the times, limits and horizon of {name!r} do not fit one another")
    labels = _distinct_labels(name, stored, "labels")
    if not labels:
        raise KeyError("labels")
    return FollowUp(label_from_json(stored["event"]), labels, times, limits, horizon, scores)
