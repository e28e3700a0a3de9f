"""The columns that say whose row it is. An identifier is never a variable, so no model or report can hold its values.

One that repeats, as a patient's number does over her visits, tells which rows belong together.
"""

import math
import re
from collections.abc import Collection, Hashable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .._core.messages import advice
from .._core.notices import InputError, notify
from . import kinds
from .associations import MOST_COLUMNS, evenly_spaced
from .kinds import MANY_STATES
from .lookalikes import words_of
from .units import FEWEST_UNITS

_PERSON_WORD = re.compile(r"[ps]id|\w*(pat|subj|pt)(id|no)|patient|subject|subj|participant|person|individual|mrn|ssn")
_KEY_WORD = re.compile(r"ids?|[gu]uid|[eif]id|seqn|nhs|record|case|accession|barcode|(sur)?name|email|phone")
_FILLER_WORDS = ("no", "nr", "num", "number", "code")
_MEASURE_WORD = re.compile(r"age|dose|date|percent|pct|(year|month|week|day|hour|time|wave|visit)s?")
_SERIAL_LABEL = re.compile(r"([^\W\d]+)[-_ /#]?\d{3,}|\d{5,}|[0-9a-fA-F-]{16,}")

_LEAST_ROWS_A_GROUP = 1.2  # on average; with fewer, the repeats are stray duplicates
_MOST_ROWS_A_SPARSE_LABEL = 20  # with more, a label that nothing else marks as an identifier is a state
_MOST_SHARE_OF_A_GROUP = 0.2  # a label that more rows share, such as "none" among remarks, names nobody
_FEWEST_SERIAL_DIGITS = 6  # measurements with fewer are often all different and equally long
_LEAST_RELATED_Z = 4  # of a rank correlation; a weaker one may be chance
_MOST_UNNAMED_KEYS = 20  # columns of numbers that are searched for signs; an identifier is seldom far to the right
_LEAST_SURPRISE = math.log(1e6)  # of a column being the same within each group, if it had nothing to do with them


class Declared(NamedTuple):
    """What the caller said of the columns, from the strongest word to the weakest. Each set holds the one before."""

    typed: Collection[Hashable]  # given a kind or states, so never an identifier
    needed: Collection[Hashable]  # such as a root or the target: an identifier only if that is beyond doubt
    placed: Collection[Hashable]  # or in a tier: no identifier for merely counting the rows


class Identifiers(NamedTuple):
    of_rows: list[Hashable]  # these tell no rows apart that belong together
    of_groups: list[Hashable]  # these do. A patient's comes before any other, and then the one with the most values


def find_identifiers(data: pd.DataFrame, declared: Declared, has_groups: bool) -> Identifiers:
    """`data` lacks the columns that have a role already, and `has_groups` says if one of those names the groups."""
    found = {}
    numbers = {}  # the columns of many whole numbers that no name gives away
    for name, cells in _candidates(data, declared):
        if _is_beyond_doubt(name, cells):
            found[name] = cells
        elif name in declared.placed and not _are_numbers(cells) and cells.nunique() > kinds.MAX_STATES:
            found[name] = cells  # too many to be states, and yet it may not be dropped
        elif name in declared.needed or _is_named_as_measure(name, cells):
            continue
        elif cells.nunique() <= MANY_STATES:  # a category, unless the labels themselves are record numbers
            if not _are_numbers(cells) and cells.nunique() >= FEWEST_UNITS and _are_serial(cells.dropna().unique()):
                found[name] = cells
        elif _name_says(name) == "key" or (not _are_numbers(cells) and _are_identifying_labels(data, cells)):
            found[name] = cells
        elif _are_numbers(cells):
            numbers[name] = cells
    of_groups = [
        name for name, cells in found.items() if _repeats(cells) and (_name_says(name) or _is_mostly_known(cells))
    ]
    of_groups.sort(key=lambda name: (_name_says(name) != "person", -found[name].nunique(), str(name)))
    of_rows = [name for name in found if name not in of_groups]
    if not (of_groups or has_groups):  # beside a patient's identifier, any trait of hers would show the signs too
        of_groups = _unnamed_key(data, numbers)
    unplaced = {name: cells for name, cells in numbers.items() if name not in declared.placed}
    return Identifiers([*of_rows, *_row_numbers(data, unplaced)], of_groups)


def _candidates(data: pd.DataFrame, declared: Declared) -> list[tuple[Hashable, pd.Series]]:
    """The columns of labels or of whole numbers, but for those that a quick look clears."""
    is_number = np.array([dtype.kind in "biuf" for dtype in data.dtypes], bool)
    is_cleared = np.zeros(len(is_number), bool)
    some_rows = np.unique(np.linspace(0, len(data) - 1, 4 * kinds.FIRST_ROWS).astype(int))
    sample = np.sort(data.iloc[some_rows, is_number].to_numpy(float, na_value=np.nan), axis=0)  # row x column
    with np.errstate(invalid="ignore"):
        has_few_values = (np.diff(sample, axis=0) > 0).sum(axis=0) < FEWEST_UNITS - 1
        is_cleared[is_number] = (sample % 1 > 0).any(axis=0) | has_few_values
    candidates = []
    for name, is_clear in zip(data.columns, is_cleared, strict=True):
        if name not in declared.typed and (_name_says(name) or not is_clear):
            cells = kinds.with_plain_numbers(data[name])
            if kinds.holds_labels(cells) or kinds.holds_whole_numbers(cells):
                candidates.append((name, cells))
    return candidates


def _name_says(name: Hashable) -> Literal["person", "key", ""]:
    """A person's is "PatientID" or a bare "id". Some other key is "site_id". Neither is "patient_age"."""
    words = [word for word in words_of(name) if word not in _FILLER_WORDS]
    is_key = bool(words) and _KEY_WORD.fullmatch(words[-1]) is not None
    owner = words[:-1] if is_key else words
    if words == ["id"] or (owner and _PERSON_WORD.fullmatch(owner[-1])):
        return "person"
    return "key" if is_key else ""


def is_named_as_identifier(name: Hashable) -> bool:
    return bool(_name_says(name))


def _is_named_as_measure(name: Hashable, cells: pd.Series) -> bool:
    """Numbers such as "age" or "follow_up_days", even in a Categorical. Not "visit_id", nor text in "visit_notes"."""
    is_named = not _name_says(name) and any(map(_MEASURE_WORD.fullmatch, words_of(name)))
    return is_named and (_are_numbers(cells) or _are_numbers(pd.Series(cells.dropna().unique().tolist())))


def _are_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf"


def _is_beyond_doubt(name: Hashable, cells: pd.Series) -> bool:
    if kinds.differs_in_every_row(cells):
        return True
    if _name_says(name) != "person":
        return False
    labels = cells.dropna().unique()
    if len(labels) >= FEWEST_UNITS or (len(labels) > 1 and _are_serial(labels) and not _repeats(cells)):
        return True
    if len(labels) > 1 and _are_serial(labels):
        raise InputError(
            f"Column {name!r} identifies {len(labels)} people, and it takes {FEWEST_UNITS} to allow for rows that "
            f"belong together. Replace its values by 1 to {len(labels)}, and it is read as a category. To keep them, "
            f"and so store them in the model, {advice('make it a category in kinds', 'name it with --categorical')}."
        )
    return False


def _repeats(cells: pd.Series) -> bool:
    counts = cells.value_counts()
    counts = counts[counts > 0]
    has_catch_all = len(counts) > MANY_STATES and counts.max() > _MOST_SHARE_OF_A_GROUP * counts.sum()
    return counts.mean() >= _LEAST_ROWS_A_GROUP and not has_catch_all


def _is_mostly_known(cells: pd.Series) -> bool:
    """Unlike remarks, which are as sparse as identifiers, and which say nothing of groups."""
    return 2 * cells.count() > len(cells)


def _are_serial(labels: Collection[object]) -> bool:
    """Such as REC7001 and REC7038: long numbers with one prefix, or hashes."""
    matches = [_SERIAL_LABEL.fullmatch(str(label).strip().removesuffix(".0")) for label in labels]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _are_identifying_labels(data: pd.DataFrame, cells: pd.Series) -> bool:
    """Of a column with many labels. Sparse ones, which few rows share, are so by that alone."""
    labels = cells.dropna().unique()
    rows_a_label = cells.count() / len(labels)
    is_sparse = rows_a_label <= min(_MOST_ROWS_A_SPARSE_LABEL, len(labels) / 4)
    if rows_a_label < 2 or (is_sparse and _repeats(cells)) or _are_serial(labels):
        return True
    return _holds_groups(data, cells)


def _unnamed_key(data: pd.DataFrame, numbers: dict[Hashable, pd.Series]) -> list[Hashable]:
    """The first column of numbers that behaves as a patient's number does, if any."""
    for name, cells in list(numbers.items())[:_MOST_UNNAMED_KEYS]:
        if _repeats(cells) and (_are_long_serials(data, cells) or _holds_groups(data, cells)):
            return [name]
    return []


def _row_numbers(data: pd.DataFrame, numbers: dict[Hashable, pd.Series]) -> list[Hashable]:
    """Where several columns count the rows, those that are out of order are ranks."""
    counters = [name for name, cells in numbers.items() if kinds.is_numbering(cells)]
    names = [name for name in counters if len(counters) == 1 or numbers[name].is_monotonic_increasing]
    for name, cells in list(numbers.items())[:_MOST_UNNAMED_KEYS]:
        if name not in counters and not _repeats(cells) and _are_long_serials(data, cells):
            names.append(name)
    for name in names:
        notify(
            "identifier",
            f"Column {name!r} is left out, since it numbers the rows as an identifier does.",
            f"If it is a measurement, say so with {advice('kinds', '--continuous')}.",
            [name],
        )
    return names


def _are_long_serials(data: pd.DataFrame, cells: pd.Series) -> bool:
    """Long numbers of one length, not rounded, whose order tells nothing of another column's."""
    least, greatest = int(cells.min()), int(cells.max())
    is_long = least > 0 and greatest < 2**53 and _FEWEST_SERIAL_DIGITS <= len(str(least)) == len(str(greatest))
    if not is_long or (cells.dropna() % 10 == 0).all():
        return False
    one_row_each = evenly_spaced(np.flatnonzero(cells.notna() & ~cells.duplicated()))
    own = cells.iloc[one_row_each].to_numpy(float)
    for name, other in data.iloc[one_row_each, :MOST_COLUMNS].items():
        if name != cells.name and other.dtype.kind in "biuf" and other.nunique() > 1:
            is_known = other.notna().to_numpy()
            correlation = stats.spearmanr(own[is_known], other[is_known].astype(float)).statistic
            if abs(correlation) * math.sqrt(is_known.sum()) > _LEAST_RELATED_Z:
                return False
    return True


def _holds_groups(data: pd.DataFrame, cells: pd.Series) -> bool:
    """There are three signs, and it takes two: each value's rows lie together; another column counts the visits; or
    a *trait* is the same within each value. Two traits will do too, and so will equal runs of rows."""
    groups = pd.factorize(cells)[0]
    rows = np.flatnonzero(groups >= 0)
    sizes = np.bincount(groups[rows])
    is_in_runs = np.count_nonzero(np.diff(groups[rows])) == len(sizes) - 1
    rows = rows[np.argsort(groups[rows], kind="stable")]
    neighbours = evenly_spaced(np.flatnonzero(np.diff(groups[rows]) == 0))
    firsts = rows[np.flatnonzero(np.diff(groups[rows], prepend=-1))]
    n_signs = int(is_in_runs) + int(is_in_runs and sizes.min() == sizes.max())
    has_variation = False  # else the rows are mere copies
    for name, other in data.iloc[:, :MOST_COLUMNS].items():
        if name == cells.name or not (other.dtype.kind in "biufmM" or kinds.holds_labels(other)):
            continue
        one, following = pd.factorize(other.iloc[rows[np.r_[neighbours, neighbours + 1]]])[0].reshape(2, -1)
        are_equal = (one == following)[(one >= 0) & (following >= 0)]
        has_variation |= not are_equal.all()
        if are_equal.all():
            n_signs += _is_a_trait(other.iloc[firsts], cells.iloc[firsts], len(are_equal))
        elif is_in_runs and not are_equal.any():
            n_signs += _counts_visits(other.iloc[rows], groups[rows], sizes)
    return has_variation and n_signs >= 2


def _counts_visits(cells: pd.Series, groups: np.ndarray, sizes: np.ndarray) -> bool:
    """It has about as many values as a group has rows, and no group has one twice."""
    is_repeated = pd.DataFrame({"group": groups, "visit": cells.to_numpy()}).duplicated()
    return cells.nunique() <= 2 * sizes.max() and not is_repeated.any()


def _is_a_trait(by_group: pd.Series, ids: pd.Series, n_pairs: int) -> bool:
    """Of a column that is the same within each group: that is no chance, nor is it a coarsening such as an age band."""
    chance_of_a_match = np.square(by_group.value_counts(normalize=True)).sum()
    if by_group.nunique() < 2 or -n_pairs * math.log(chance_of_a_match) < _LEAST_SURPRISE:
        return False
    if not _are_numbers(ids):
        return True
    in_order = by_group.iloc[np.argsort(ids.to_numpy(), kind="stable")].dropna()
    if in_order.dtype.kind in "biuf":
        return not (in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)
    return bool(np.count_nonzero(np.diff(pd.factorize(in_order)[0])) >= in_order.nunique())
