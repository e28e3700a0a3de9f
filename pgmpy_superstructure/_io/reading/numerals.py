"""Numbers as people write them: with either decimal mark, thousands separators, a currency or a unit."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import pandas as pd

from ..._core.notices import InputError
from ..._table.kinds import MANY_STATES

WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")

_OTHER_MARK = {".": ",", ",": "."}
_GROUP_MARKS = "'\u2019 \u00a0\u202f\u2009"  # and the mark that is not the decimal one
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₺]"
_DOLLARS_OR_POUNDS = re.compile(r"[$£] ?[0-9]+,")  # are written with a decimal point
_UNIT = r"(?:°|[^\W\d_])[\w/]{0,9}"
_NUMERAL = re.compile(
    rf"(?P<opening>\()?(?P<sign>[-+\u2212])?\s*(?P<before>{_CURRENCY})?\s*(?P<inner_sign>[-\u2212(])?"
    rf"(?P<digits>[.,]?[0-9]([0-9.,{_GROUP_MARKS}]*[0-9])?\.?([eE][+-]?[0-9]+)?)"
    rf"\s*((?P<after>{_CURRENCY}|%)|(?P<unit>{_UNIT}))?(?P<closing>\))?"
)
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*[{mark}]?[0-9]+|[0-9]+[{mark}])([eE][+-]?[0-9]+)?"
        rf"|[1-9][0-9]{{0,2}}(?P<group>[{other}{_GROUP_MARKS}])[0-9]{{3}}((?P=group)[0-9]{{3}})*([{mark}][0-9]+)?"
    )
    for mark, other in _OTHER_MARK.items()
}


def to_numbers(labels: list[str], decimal: str) -> pd.Series:
    """Each label's value if it is a plain number, or else NaN, indexed by label."""
    swap_marks = str.maketrans(",.", ".,") if decimal == "," else {}
    with_points = pd.Series([label.translate(swap_marks) for label in labels], index=labels, dtype=object)
    return pd.to_numeric(with_points, errors="coerce").astype("float64")


def marks_allowed_by(labels: Iterable[str]) -> set[str]:
    """The decimal marks under which all of these that look like numbers are numbers."""
    digits = [numeral["digits"] for numeral in map(_NUMERAL.fullmatch, labels) if numeral]
    return {mark for mark, pattern in _DIGITS.items() if all(map(pattern.fullmatch, digits))}


class DecimalMarks(NamedTuple):
    """What a whole file says of its decimal mark."""

    given: str | None = None
    delimiter: str = ","
    shown: Collection[str] = ()  # by the columns that can be read in only one way

    @classmethod
    def of(cls, given: str | None, delimiter: str, columns: Iterable[Collection[str]]) -> "DecimalMarks":
        """From each column's first few different cells."""
        marks = cls(given, delimiter)
        shown: set[str] = set()
        for labels in () if given else columns:
            allowed = marks_allowed_by(labels)
            if len(allowed) == 1 and not marks._may_be_lists(allowed, labels):
                shown |= allowed
        return marks._replace(shown=shown)

    @property
    def usual(self) -> str:
        return "," if self.delimiter == ";" else "."

    @property
    def likeliest(self) -> str:
        return self.given or (next(iter(self.shown)) if len(self.shown) == 1 else self.usual)

    def _may_be_lists(self, allowed: set[str], labels: Collection[str]) -> bool:
        """Between commas, a few cells such as "1,2" may as well list the boxes that were ticked."""
        return self.delimiter == "," and allowed == {","} and len(labels) <= MANY_STATES

    def of_column(self, labels: list[str], place_of: Callable[[str], str]) -> str:
        """For labels that look like numbers. In "1,234" the comma may or may not be the decimal mark."""
        allowed = marks_allowed_by(labels)
        if self.given or not allowed:
            return self.likeliest
        if len(allowed) == 1 and ("," in self.shown or not self._may_be_lists(allowed, labels)):
            return allowed.pop()
        marked = [label for label in labels if "." in label or "," in label]
        if not marked or (len(allowed) == 2 and len(self.shown) == 1):
            return self.likeliest
        mark = "," if any("," in label for label in marked) else "."
        if len(allowed) == 2 and mark == self.usual and not any(map(re.compile(_CURRENCY).search, marked)):
            return mark
        if len(allowed) == 2 and _parts_thousands(labels):
            return _OTHER_MARK[mark]
        raise InputError(
            f"{place_of(marked[0])}, where {mark!r} may or may not be the decimal mark. Say which mark the file "
            f"uses: --decimal {mark} or --decimal {_OTHER_MARK[mark]}"
        )


def _parts_thousands(labels: list[str]) -> bool:
    """Of a mark that three digits always follow. No format of fractions writes both 790 and 5.660."""
    if any(map(_DOLLARS_OR_POUNDS.match, labels)):
        return True
    digits = [numeral["digits"] for numeral in map(_NUMERAL.fullmatch, labels) if numeral]
    has_hundreds = any(text.isdigit() and len(text) == 3 for text in digits)
    return has_hundreds and any(not text.isdigit() and text.endswith("0") for text in digits)


def are_numerals(labels: list[str]) -> bool:
    """Whether they all look like numbers, of one currency or unit."""
    if not all(map(_NUMERAL.fullmatch, labels)) or not marks_allowed_by(labels):
        return False
    numerals = list(filter(None, map(_NUMERAL.fullmatch, labels)))
    signs = {numeral["before"] or numeral["after"] for numeral in numerals}
    units = {numeral["unit"] for numeral in numerals}  # without its unit, a number may be in another: 500 and 5k
    is_money = any(numeral["before"] or numeral["after"] not in (None, "%") for numeral in numerals)
    if is_money:
        signs.discard(None)
    brackets = [(_opens(numeral), bool(numeral["closing"])) for numeral in numerals]
    is_accounting = is_money or any(not numeral["digits"].isdigit() for numeral in numerals)
    has_plain_brackets = all(opens == closes and (is_accounting or not opens) for opens, closes in brackets)
    return len(signs) == len(units) == 1 and has_plain_brackets


def _opens(numeral: re.Match[str]) -> bool:
    return "(" in (numeral["opening"], numeral["inner_sign"])


def has_unit(label: str) -> bool:
    numeral = _NUMERAL.fullmatch(label)
    return numeral is not None and numeral["unit"] is not None


def plainly(label: str, decimal: str) -> str:
    """A numeral as Python writes numbers. Any other label is given back."""
    numeral = _NUMERAL.fullmatch(label)
    digits = numeral and _DIGITS[decimal].fullmatch(numeral["digits"])
    if not numeral or not digits:
        return label
    is_negative = numeral["opening"] or numeral["inner_sign"] or numeral["sign"] in ("-", "\u2212")
    ungrouped = digits[0].replace(digits["group"], "") if digits["group"] else digits[0]
    return ("-" if is_negative else "") + ungrouped.replace(",", ".")
