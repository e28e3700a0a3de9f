"""The values in a column of identifiers that name nobody, such as "anonymous". Their rows do not belong together."""

import re
from typing import Any

import pandas as pd

from ..missing_codes import is_missing_word
from .group_signs import GroupSigns

_NOBODY = re.compile(r"no|none|anon(ymous)?|not given", re.IGNORECASE)
_COUNTRY_CODE = re.compile(r"[A-Z]{2}")  # such as NO
# A value is dominant if it has more rows than both of these allow.
_MOST_SHARE_OF_A_GROUP = 0.2
_MOST_TIMES_THE_MEAN = 4


def rows_by_value(cells: pd.Series) -> pd.Series:
    """Of the values that occur, the commonest first."""
    counts = cells.value_counts()
    return counts[counts > 0]


def has_dominant_value(cells: pd.Series) -> bool:
    """Such as "none" among remarks, or a patient with far more visits than the others."""
    counts = rows_by_value(cells)
    return counts.max() > max(_MOST_SHARE_OF_A_GROUP * counts.sum(), _MOST_TIMES_THE_MEAN * counts.mean())


def words_for_nobody(cells: pd.Series) -> list[str]:
    values = rows_by_value(cells).index
    texts = {value: value.strip() for value in values if isinstance(value, str) and not _COUNTRY_CODE.fullmatch(value)}
    return [value for value, text in texts.items() if _NOBODY.fullmatch(text) or is_missing_word(text)]


def placeholders_in(cells: pd.Series, signs: GroupSigns) -> list[Any]:
    """The words for nobody, and a dominant value that is unlike the others."""
    words = words_for_nobody(cells)
    commonest = rows_by_value(cells).index[0]
    is_one_too = commonest not in words and _has_dominant_placeholder(cells.mask(cells.isin(words)), signs)
    return [*words, commonest] if is_one_too else words


def without_placeholders(cells: pd.Series, signs: GroupSigns) -> pd.Series:
    return cells.mask(cells.isin(placeholders_in(cells, signs)))


def _has_dominant_placeholder(cells: pd.Series, signs: GroupSigns) -> bool:
    """Within it, the other values' traits vary. If they have no traits, it alone has no digit."""
    if not has_dominant_value(cells):
        return False
    dominant, *others = rows_by_value(cells).index
    n_traits_of_others = signs.of(cells.mask(cells == dominant)).n_traits
    if n_traits_of_others:
        return signs.of(cells).n_traits < n_traits_of_others
    return not _has_digit(dominant) and all(map(_has_digit, others))


def _has_digit(value: Any) -> bool:
    return any(map(str.isdigit, str(value)))
