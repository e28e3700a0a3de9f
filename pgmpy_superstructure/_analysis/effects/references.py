"""The state that the others are compared with: the control arm of a treatment, and the lack of a target's event."""

import re
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._core.messages import listed, option
from ..._core.notices import InputError
from ..._table.column import Column
from ..._table.headers import words_of
from .covariates import Covariate
from .treatment import Treatment

_NEGATION = re.compile(r"(?:(?:no|not|never|without) |non ?)(.+)")
_NOTHING = r"no|none|never|false|n|absent|neg(ative)?"
# From the surest word to the least sure. A trial may have both a placebo and a standard arm.
_CONTROLS = [
    re.compile(r"(.+ )?(placebo|pbo|plac|sham|vehicle|dmso)( .+)?|(normal )?saline"),
    re.compile(
        rf"{_NOTHING}|(control|ctrl|ctl|untreated|unexposed|unvaccinated|obs|observation)s?( (group|arm|only))?"
    ),
    re.compile(r"(.+ )?(standard|usual|conventional|comparator|reference|waitlist|wild ?type|wt|soc|tau)( .+)?"),
    re.compile(r"(no|not|never|without) .+|non ?(smok|us|drink|carri|expos)[a-z]+|(.+ )?controls?|baseline"),
]
_NO_EVENT = re.compile(
    rf"{_NOTHING}|alive|living|lived|surviv(ed|or|es?)|censored|(.+ )?free|controls?|healthy|normal|benign|well"
)
_EVENT = re.compile(
    r"yes|y|true|present|pos(itive)?|dead|deaths?|died|deceased|expired|cases?|events?|relapsed?|recurre(d|nce)"
    r"|progress(ed|ion)|ill|sick|diseased?|malignant|infected|fail(ed|ure)"
)


def with_control_first(treatment: Treatment, reference: Mapping[Hashable, Any], has_own_order: bool) -> Treatment:
    """Plain words overrule the alphabet, but not an order that the caller declared."""
    name = treatment.variable.name
    labels = treatment.labels()
    if name in reference and treatment.is_dose and not treatment.variable.labels:
        return treatment.against(_dose(treatment.variable, reference[name]))
    if name in reference:
        labels = list(treatment.variable.labels) if treatment.is_dose else labels
        place = _place(name, reference[name], labels)
        return treatment.against(place if treatment.is_dose else treatment.levels[place])
    for pattern in () if has_own_order or treatment.is_dose else _CONTROLS:
        if len(places := _matching(pattern, labels)) == 1:
            return treatment.against(treatment.levels[places[0]])
    return treatment


def with_event_last(target: Covariate, reference: Mapping[Hashable, Any], has_own_order: bool) -> Covariate:
    """Of a target with two labels. Any other is given back."""
    labels = list(target.labels)
    if len(labels) != 2:
        if target.name in reference:
            raise InputError(
                f"{option('reference')} names the target {target.name!r}, which does not have just two states. "
                "Leave it out."
            )
        return target
    if target.name in reference:
        is_reversed = _place(target.name, reference[target.name], labels) == 1
    else:
        is_reversed = not has_own_order and _sign_of_event(labels[0]) > _sign_of_event(labels[1])
    return target._replace(values=1 - target.values, labels=target.labels[::-1]) if is_reversed else target


def _sign_of_event(label: Any) -> int:
    """1 if the label names an event, -1 if it names the lack of one, and 0 if it does neither."""
    words = " ".join(words_of(label))
    if _NO_EVENT.fullmatch(words) or _EVENT.fullmatch(words):
        return 1 if _EVENT.fullmatch(words) else -1
    negation = _NEGATION.fullmatch(words)
    if negation is None:
        return 0
    return 1 if _NO_EVENT.fullmatch(negation[1]) else -1


def _matching(pattern: re.Pattern[str], labels: list[Any]) -> list[int]:
    return [at for at, label in enumerate(labels) if pattern.fullmatch(" ".join(words_of(label)))]


def _place(name: Hashable, state: Any, labels: list[Any]) -> int:
    places, is_label, _ = Column(name, "category", tuple(labels)).encode(pd.Series([state], dtype=object))
    if not is_label[0]:
        raise InputError(f"{option('reference')} gives {name!r} the state {state!r}. Choose one of {listed(labels)}.")
    return int(places[0])


def _dose(variable: Covariate, given: Any) -> float:
    dose = pd.to_numeric(given, errors="coerce") if isinstance(given, str | Real) else np.nan
    if not variable.known.min() <= dose <= variable.known.max():
        raise InputError(
            f"{option('reference')} gives {variable.name!r} the value {given!r}. Choose a number within its range."
        )
    return float(dose)
