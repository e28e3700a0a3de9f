"""Find the values that stand for a gap among a column's numbers, such as 999 among blood pressures.

A real limit, such as that of detection, is repeated too. But the other values run up to it, and a code lies apart.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed, option, require_columns
from ..._core.notices import notify
from ..checks.frames import without_columns
from ..column import numbers_among
from ..headers import words_of
from ..kinds import FIRST_ROWS, MANY_STATES
from ..missing_codes import NAMED_CODES, MissingCodes, codes_in_words, is_missing_word
from ..runs import is_fine_trait

# The outermost code is of the first kind, and those of the second may stand beside it: 97, 98 and 99.
_USUAL_CODE = re.compile(r"-?(9+(\.9+)?|999\.25|9+8|9{2,}7|8{2,}|7{2,}|6{3,})|-[1-8]")
_FELLOW_CODE = re.compile(r"-?(9*[5-8]|9{2,}[0-4]|5+|6+)")
_TIME_OR_DOSE = re.compile(r"\w*time|(hour|day|week|month|year)s?|duration|dose|visit|wave")
_YEAR_IN_A_DATE = re.compile(r"([0-9]{4})[-/][0-9]{2}[-/]|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{4})")
_NO_DATE = re.compile(
    r"(0001|1900).01.01|(1899|9999).12.3[01]|0?[01].0?[01].(0001|1900)|(3[01].12|12.3[01]).(1899|9999)"
)
_ALL_NINES = re.compile(r"9{2,}(\.9+)?")
_LATEST_YEAR_NEAR_1900 = "1905"
_MOST_PLACES_SHOWN = 5
_MOST_CODES = 6  # at one end of a column
_TAIL_ROWS = 10  # tell how quickly the values thin out
_LEAST_SURPRISE = 12.0  # minus the logarithm of a chance
_LEAST_SURPRISE_IF_KNOWN = 3.0  # for a code that another column has shown
_LEAST_SHARE_OF_COLUMNS = 0.02  # that must show a code, for it to be known
_FEWEST_REPEATS = 5  # of a value that does not look like a code
_LEAST_RANGES_AWAY = 3  # how far such a value must lie from the others, in their ranges
_LEAST_RANGES_FROM_LEVELS = 8  # likewise for a usual code, from a few values that are no grades
_LEAST_SPIKE = 10  # times the rows of any value nearby, for a known code that lies among real values


def find_sentinels(data: pd.DataFrame, in_grades: bool) -> dict[Hashable, tuple[Any, ...]]:
    """By column. `in_grades` also looks at columns of a few values, where a code would pass for the highest grade."""
    fewest_values = 3 if in_grades else MANY_STATES + 1
    words = {name: _words_among(data[name]) for name in data.columns[_have_kind(data, "O")]}
    numerals = [name for name, own in words.items() if own is not None]
    codes: dict[Hashable, list[float]] = defaultdict(list)
    for name in [*_with_round_end(data), *numerals]:
        tally = _Tally.of(data[name])
        if len(tally.values) >= fewest_values:
            codes[name] = tally.codes(is_time_or_dose=any(map(_TIME_OR_DOSE.fullmatch, words_of(name))))

    n_columns = Counter(code for own in codes.values() for code in own if _looks_like_a_code(code))
    # -1 is a real value so often that one column does not make it known.
    known = [
        code
        for code, count in n_columns.items()
        if count >= max(_LEAST_SHARE_OF_COLUMNS * len(codes), 1 + (code == -1))
    ]
    for name in [*data.columns[_have_kind(data, "iuf")], *numerals] if known else ():
        tally = _Tally.of(data[name]).without(codes[name])
        if len(tally.values) >= fewest_values:
            codes[name] += tally.known_codes(known)
    dates = {name: _placeholder_dates(data[name]) for name in data.columns[_have_kind(data, "OM")]}
    found = {name: (*sorted(codes.get(name, ())), *(words.get(name) or dates.get(name) or ())) for name in data}
    return {name: own for name, own in found.items() if own}


def _have_kind(data: pd.DataFrame, kinds: str) -> np.ndarray:
    return np.array([dtype.kind in kinds and not isinstance(dtype, pd.CategoricalDtype) for dtype in data.dtypes], bool)


def _with_round_end(data: pd.DataFrame) -> list[Hashable]:
    """The columns of numbers whose least or greatest could be a code. This quick look clears most."""
    numbers = data.loc[:, _have_kind(data, "iuf")]
    ends = np.array([numbers.min(), numbers.max()], object)
    ends = np.where(pd.isna(ends), 0, ends).astype(float)
    with np.errstate(invalid="ignore", over="ignore"):
        is_round = np.isclose(ends.round(2), ends, rtol=1e-7, atol=0)
    return list(numbers.columns[(is_round & ((ends < 0) | (ends >= 9))).any(axis=0)])


def _words_among(cells: pd.Series) -> list[str] | None:
    """For many numbers that are held as objects or as text: the words for a gap among them. Otherwise None."""
    if len(set(map(str, cells.array[: 2 * FIRST_ROWS]))) <= MANY_STATES:
        return None
    labels = pd.Series(sorted({str(cell).strip() for cell in cells.dropna()}))
    words = labels[np.isnan(numbers_among(labels))].tolist()
    are_gaps = all(is_missing_word(word) or not word for word in words)
    return words if are_gaps and len(labels) - len(words) > MANY_STATES else None


def _placeholder_dates(cells: pd.Series) -> list[str]:
    """Those that databases and spreadsheets write for no date, where no other date is of those times."""
    if not any(_YEAR_IN_A_DATE.match(str(cell)) for cell in cells.array[:FIRST_ROWS]):
        return []
    texts = {str(cell).strip() for cell in cells.dropna()}
    placeholders = sorted(filter(_NO_DATE.match, texts))
    years = [match[1] or match[2] for match in map(_YEAR_IN_A_DATE.match, texts.difference(placeholders)) if match]
    return placeholders if years and min(years) > _LATEST_YEAR_NEAR_1900 else []


def _spelt(value: float) -> str:
    """Single precision holds 99.9 as 99.90000153."""
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.7g}"


def _is_usual(value: float) -> bool:
    return _USUAL_CODE.fullmatch(_spelt(value)) is not None


def _looks_like_a_code(value: float) -> bool:
    return _is_usual(value) or _FELLOW_CODE.fullmatch(_spelt(value)) is not None


class _Tally(NamedTuple):
    """A column's different values, rising, and how many rows have each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series) -> "_Tally":
        numbers = numbers_among(cells)
        numbers = numbers[np.isfinite(numbers)]
        if is_fine_trait(numbers):
            # The many visits of the oldest patient are no heap at her age of 88. But -9 and 99 are far likelier codes.
            is_first_of_run = np.diff(numbers, prepend=np.nan) != 0
            nines = [value for value in np.unique(numbers).tolist() if _ALL_NINES.fullmatch(_spelt(value))]
            numbers = numbers[is_first_of_run | (numbers < 0) | np.isin(numbers, nines)]
        return cls(*np.unique(numbers, return_counts=True))

    def mirrored(self) -> "_Tally":
        return _Tally(-self.values[::-1], self.counts[::-1])

    def without(self, codes: Collection[float]) -> "_Tally":
        is_kept = ~np.isin(self.values, list(codes))
        return _Tally(self.values[is_kept], self.counts[is_kept])

    def codes(self, is_time_or_dose: bool) -> list[float]:
        """Codes at both ends hide one another, so each end is judged without the usual codes at the other."""
        high = self.without(self._usual_at_end(-1))._codes_at_end(1, is_time_or_dose)
        return sorted([*self.without(high)._codes_at_end(-1, is_time_or_dose), *high])

    def _usual_at_end(self, end: int) -> list[float]:
        """From the outside inwards. `end` is 1 for the high one, and -1 for the low one."""
        outermost = self.values[::-end][:_MOST_CODES][: len(self.values) - 2].tolist()
        if not outermost or not _is_usual(outermost[0]) or (end < 0 < outermost[0]):
            return []
        return list(takewhile(lambda value: value * end > 0 and _looks_like_a_code(value), outermost))

    def _codes_at_end(self, end: int, is_time_or_dose: bool) -> list[float]:
        usual = self._usual_at_end(end)
        for n_codes in range(len(usual), 0, -1):
            if self._are_codes(usual[:n_codes], end, is_time_or_dose):
                return usual[:n_codes]
        outermost = float(self.values[::-end][0])
        is_far = self._is_far_and_repeated(outermost) and (_is_usual(outermost) or outermost * end > 0)
        # Rows that were followed to the end of a study share a time that may be far beyond the others.
        return [outermost] if is_far and (_is_usual(outermost) or not is_time_or_dose) else []

    def _are_codes(self, codes: list[float], end: int, is_time_or_dose: bool) -> bool:
        rest = self.without(codes)
        if len(rest.values) <= MANY_STATES and not self._may_be_codes_among_few(codes, is_time_or_dose):
            return False
        if end < 0 and rest._may_reach_down_to(codes):
            return False
        is_below_a_floor = end < 0 and not is_time_or_dose and self._are_below_a_floor(codes)
        return is_below_a_floor or self._surprise(codes, end) > _LEAST_SURPRISE

    def _may_be_codes_among_few(self, codes: list[float], is_time_or_dose: bool) -> bool:
        """A few levels, such as the prices 9, 19, 29 and 99, have no tail to judge by, unless they are grades."""
        rest = self.without(codes)
        if not rest._are_grades():
            distance = np.abs(np.subtract.outer(codes, rest.values)).min()
            return bool(distance >= _LEAST_RANGES_FROM_LEVELS * np.ptp(rest.values))
        if abs(codes[0]) >= 10:
            return True
        return not is_time_or_dose and (codes[0] < 0 or self._surprise_of_unused_digits() > _LEAST_SURPRISE)

    def _may_reach_down_to(self, codes: list[float]) -> bool:
        """As a change does, or a scale from -2 to 2. But a standardised measurement does not reach -9."""
        has_fractions = bool((self.values % 1).any())
        is_near = codes[-1] > (-9 if has_fractions else -10)
        return bool((self.values[0] < 0 and is_near) or codes[0] == -self.values[-1])

    def _surprise_of_unused_digits(self) -> float:
        """As `_surprise`, if every digit in the range were as likely. Few rows often skip some."""
        return self.counts.sum() * math.log((np.ptp(self.values) + 1) / len(self.values))

    def _are_below_a_floor(self, codes: list[float]) -> bool:
        """As -1 is below incomes from 0. Real negative values run on from the others, and end in single rows."""
        rest = self.without(codes).values
        has_small_steps = list(rest[:3]) == [0, 1, 2]
        runs_on = has_small_steps and len(codes) > 2 and codes[0] == -len(codes)
        last_of_runs = [code for code in codes if code - 1 not in codes]
        counts = self.counts[np.isin(self.values, last_of_runs)]
        is_repeated = (counts.min() if has_small_steps else counts.max()) >= _FEWEST_REPEATS
        return bool(rest[0] >= 0 and len(rest) > MANY_STATES and is_repeated and not runs_on)

    def _are_grades(self) -> bool:
        return self.values[0] in (0, 1) and bool((np.diff(self.values) == 1).all())

    def _surprise(self, codes: list[float], end: int) -> float:
        """How unlikely it is that so many real values lie out there, and none between them and the others.

        The others' tail is taken to fall by a power of the distance from their far end, which is as slowly as real
        tails do. Each row then multiplies the chance by the same factor.
        """
        rest = self.without(codes) if end > 0 else self.without(codes).mirrored()
        step = np.median(np.diff(rest.values[-_TAIL_ROWS // 2 :]))
        distances = rest.values[-_TAIL_ROWS - 1 :] - rest.values[0] + step
        tail = np.repeat(distances, rest.counts[-_TAIL_ROWS - 1 :].clip(max=_TAIL_ROWS + 1))[-_TAIL_ROWS - 1 :]
        thinning = np.log((tail[1:] + step / 2) / tail[0]).mean()
        nearest = min(code * end for code in codes) - rest.values[0] + step
        n_rows = self.counts[np.isin(self.values, codes)].sum()
        return n_rows * math.log(nearest / (tail[-1] + step)) / thinning

    def _is_far_and_repeated(self, value: float) -> bool:
        """Never 0 or 100, which are real costs or shares, nor a long fraction such as the logarithm of a limit."""
        rest = self.without([value]).values
        if value in (0, 100) or float(_spelt(value)) != round(value, 1) or len(rest) <= MANY_STATES:
            return False
        distance = max(value - rest[-1], rest[0] - value)
        n_rows = self.counts[self.values == value].sum()
        return bool(n_rows >= _FEWEST_REPEATS and distance >= _LEAST_RANGES_AWAY * (rest[-1] - rest[0]))

    def known_codes(self, known: list[float]) -> list[float]:
        """Those of other columns that are out of place here too."""
        present = [code for code in known if code in self.values]
        rest = self.without(present).values
        if len(rest) < 2:
            return []
        high, low = [code for code in present if code > rest[-1]], [code for code in present if code < rest[0]]
        codes = [code for code in present if abs(code) > 10 and self._is_spike(code, present)]
        if high and self.without(low)._surprise(high, 1) > _LEAST_SURPRISE_IF_KNOWN:
            codes += high
        is_below_zero = bool(low) and max(low) < 0 <= rest[0] and min(low) != -rest[-1]
        if is_below_zero or (low and max(low) < 0 and self.without(high)._surprise(low, -1) > _LEAST_SURPRISE_IF_KNOWN):
            codes += low
        return sorted(set(codes))

    def _is_spike(self, value: float, codes: list[float]) -> bool:
        rest = self.without(codes)
        place = np.searchsorted(rest.values, value)
        nearby = rest.counts[max(0, place - _TAIL_ROWS) : place + _TAIL_ROWS]
        return len(rest.values) > MANY_STATES and bool(self.counts[self.values == value] >= _LEAST_SPIKE * nearby.max())


def with_gaps_for_codes(
    data: pd.DataFrame, given: MissingCodes, settled: Collection[Hashable], fixed: np.ndarray | None, in_grades: bool
) -> tuple[pd.DataFrame, MissingCodes]:
    """The frame, and all its codes. Only those that are `given` count in their columns, or in the `settled` ones.

    `fixed` is column x row: an experiment set the cell, so its value is real however far out it lies.
    """
    require_columns(option("missing_codes"), given.by_column, data.columns)
    given = given._replace(everywhere=tuple(dict.fromkeys([*given.everywhere, *data.attrs.get(NAMED_CODES, ())])))
    data = given.as_gaps(data)
    observed = data if fixed is None else data.mask(fixed.T)
    found = find_sentinels(without_columns(observed, {*given.by_column, *settled}), in_grades)
    if not found:
        return data, given
    names_by_codes = defaultdict(list)
    for name, codes in found.items():
        names_by_codes[codes].append(name)
    places = [f"{codes_in_words(codes)} in {listed(names)}" for codes, names in names_by_codes.items()]
    first = next(iter(found))
    notify(
        "missing_codes",
        f"These values lie apart from the others, as codes for a missing value do, and are read as gaps: "
        f"{'; '.join(places[:_MOST_PLACES_SHOWN])}{' and more' if len(places) > _MOST_PLACES_SHOWN else ''}.",
        f"If one is real, pass {advice(f'missing_codes={{{first!r}: []}}', f'--missing-codes {first}=')}.",
        found,
    )
    return MissingCodes(found).as_gaps(data), given._replace(by_column={**given.by_column, **found})
