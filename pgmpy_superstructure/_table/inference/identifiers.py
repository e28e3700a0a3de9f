"""The columns that say whose row it is. An identifier is never a variable, so no model or report can hold its values.

One that repeats, as a patient's number does over her visits, tells which rows belong together.
"""

import re
from collections.abc import Collection, Hashable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..._core.messages import advice
from ..._core.notices import InputError, notify
from .. import kinds
from ..associations import MOST_COLUMNS, evenly_spaced
from ..clusters import FEWEST_CLUSTERS
from ..disclosure import FEWEST_POOLED_ROWS
from ..headers import words_of
from ..kinds import MANY_STATES
from .group_signs import GroupSigns, lie_together
from .placeholders import has_dominant_value, rows_by_value, without_placeholders

_PERSON_WORD = re.compile(r"patient|subject|subj|participant|person|individual")
_KEY_WORD = re.compile(r"ids?|[gu]uid|[eif]id|seqn|accession|barcode|name")
_RECORD_WORD = re.compile(r"record|case")
# A whole name, with spaces between its words, under which any labels point to people.
_PERSONAL_NAME = re.compile(
    r"(\w+ )*(\w*(pat|subj|pt)(id|no)|[ps]id|mrn|ssn|nhs|(sur|fore|first ?|last ?|full ?)name|e ?mail( address)?|dob"
    r"|birth ?date|date of birth)"
)
_OF_PEOPLE = ("personal", "person")
_FILLER_WORDS = ("no", "nr", "num", "number", "code")
_MEASURE_WORD = re.compile(
    r"age|dose|date|percent|pct|t|yr|trend|(year|quarter|season|period|month|week|day|hour|time|wave|visit)s?"
)
_NAME_OF_A_KIND = re.compile(
    r"(\w+ )*(diagnosis|dx|disease|disorder|condition|cause|fault|species|(sub)?type|category|drug|medication|procedure"
    r"|(drug|risk) class)"
)
_NAMES_A_ROW = re.compile(r"unnamed|index|rownames?|row( n\w*)?|obs( n\w*)?|n[or]|serial.*|line")
_SERIAL_LABEL = re.compile(r"([^\W\d]+)[-_ /#]?\d{3,}|\d{5,}|[0-9a-fA-F-]{16,}")

_LEAST_ROWS_A_GROUP = 1.2  # on average; with fewer, the repeats are stray duplicates
_MOST_ROWS_A_PERSON = 20  # on average; with more, a label that nothing else marks as an identifier is a state
_LEAST_SHARE_OF_ONE_OFFS = 0.8  # of the labels of free text; a category with a long tail of rare states has fewer
_FEWEST_SERIAL_DIGITS = 6  # measurements with fewer are often all different and equally long
_RELATED_LEVEL = 0.01  # over all other columns. A serial number that passes for a measurement does little harm
_FOLLOWING_LEVEL = 1e-4  # over all other columns, that they drift with a counter
_FEWEST_FOLLOWERS = 2  # a counter that only one column follows joins no others
_MOST_UNNAMED_KEYS = 20  # columns of numbers that are searched for signs; an identifier is seldom far to the right


class Declared(NamedTuple):
    """What the caller said of the columns, from the strongest word to the weakest. Each set holds the one before."""

    typed: Collection[Hashable]  # given a kind or states, so never an identifier
    needed: Collection[Hashable]  # such as a root or the target: an identifier only if that is beyond doubt
    placed: Collection[Hashable]  # or in a tier: no identifier for merely counting the rows


class Identifiers(NamedTuple):
    of_rows: list[Hashable]  # such as a row number or free text, which are just left out
    of_groups: list[Hashable]  # those that rows share. A patient's comes first, and then the one with the most values


def find_identifiers(data: pd.DataFrame, declared: Declared, has_groups: bool) -> Identifiers:
    """`data` lacks the columns that have a role already, and `has_groups` says if one of those names the groups."""
    candidates = _candidates(data, declared)
    signs = GroupSigns(data)
    found = {
        name: without_placeholders(cells, signs) for name, cells in candidates if _is_identifier(cells, declared, signs)
    }
    shared = [
        name for name, cells in found.items() if _repeats(cells) and (_name_says(name) or _is_mostly_known(cells))
    ]
    of_groups = [name for name in shared if found[name].nunique() >= FEWEST_CLUSTERS]
    too_few = [name for name in shared if _is_mostly_known(found[name])]
    if too_few and not (of_groups or has_groups):
        raise _too_few_people(found[too_few[0]])
    of_groups.sort(key=lambda name: (not names_people(name), -found[name].nunique(), str(name)))
    of_rows = [name for name in found if name not in of_groups]

    # Numbers that no name gives away show what they are only by how they behave.
    numbers = {
        name: cells
        for name, cells in candidates
        if _are_numbers(cells) and cells.nunique() > MANY_STATES
        if name not in found and name not in declared.needed and not is_named_as_measure(name)
    }
    if not (of_groups or has_groups):  # beside a patient's identifier, any trait of hers would show the signs too
        of_groups = _unnamed_key(data, numbers, signs)
    unplaced = {name: cells for name, cells in numbers.items() if name not in declared.placed}
    return Identifiers([*of_rows, *_row_numbers(data, unplaced)], of_groups)


def _is_identifier(cells: pd.Series, declared: Declared, signs: GroupSigns) -> bool:
    """By its name, or by its labels."""
    name = cells.name
    if _is_beyond_doubt(name, cells):
        return True
    if name in declared.placed and not _are_numbers(cells) and cells.nunique() > kinds.MAX_STATES:
        return True  # too many to be states, and yet it may not be dropped
    if name in declared.needed:
        return False
    if _name_says(name) == "key" and cells.nunique() > MANY_STATES:
        return True
    if _NAMES_A_ROW.fullmatch(" ".join(words_of(name))) and name not in declared.placed and cells.is_unique:
        return len(cells) > MANY_STATES or cells.is_monotonic_increasing
    labels = pd.Series(cells.dropna().unique().tolist())
    if _are_numbers(cells) or (_are_numbers(labels) and is_named_as_measure(name)):
        return False
    return len(labels) >= FEWEST_CLUSTERS and _are_identifying_labels(cells, signs)


def _candidates(data: pd.DataFrame, declared: Declared) -> list[tuple[Hashable, pd.Series]]:
    """The columns of labels or of whole numbers, but for those that a quick look clears."""
    is_number = np.array([dtype.kind in "biuf" for dtype in data.dtypes], bool)
    is_cleared = np.zeros(len(is_number), bool)
    some_rows = np.unique(np.linspace(0, len(data) - 1, 4 * kinds.FIRST_ROWS).astype(int))
    sample = np.sort(data.iloc[some_rows, is_number].to_numpy(float, na_value=np.nan), axis=0)  # row x column
    with np.errstate(invalid="ignore"):
        has_few_values = (np.diff(sample, axis=0) > 0).sum(axis=0) < FEWEST_CLUSTERS - 1
        is_cleared[is_number] = (sample % 1 > 0).any(axis=0) | has_few_values
    candidates = []
    for name, is_clear in zip(data.columns, is_cleared, strict=True):
        if name not in declared.typed and (_name_says(name) or not is_clear):
            cells = kinds.with_plain_numbers(data[name])
            if kinds.holds_labels(cells) or kinds.holds_whole_numbers(cells):
                candidates.append((name, cells))
    return candidates


def _name_says(name: Hashable) -> Literal["personal", "person", "key", ""]:
    """Personal are "PatientID" and "surname". A person's is a bare "patient" or "id", which may also name a few
    states. Some other key is "site_id". None of these is "patient_age" or "cost_per_patient"."""
    all_words = words_of(name)
    words = [word for word in all_words if word not in _FILLER_WORDS]
    if not words:
        return ""
    is_key = _KEY_WORD.fullmatch(words[-1]) is not None
    if _PERSONAL_NAME.fullmatch(" ".join(words)) or (is_key and words[:-1] and _PERSON_WORD.fullmatch(words[-2])):
        return "personal"
    stands_alone = len(words) == 1 or all_words[-1] in _FILLER_WORDS  # as in "study_subject_no"
    if words == ["id"] or (stands_alone and _PERSON_WORD.fullmatch(words[-1])):
        return "person"
    return "key" if is_key or (stands_alone and _RECORD_WORD.fullmatch(words[-1])) else ""


def surely_names_groups(data: pd.DataFrame, name: Hashable) -> bool:
    """Of an identifier that repeats: its name says so, or its rows are laid out as a panel's are."""
    return bool(_name_says(name)) or GroupSigns(data).of(data[name]).n_of_layout >= 2


def names_people(name: Hashable) -> bool:
    return _name_says(name) in _OF_PEOPLE


def people_in(data: pd.DataFrame) -> pd.Series | None:
    """The first column that, by its name and beyond doubt, says whose each row is."""
    named = (cells for name, cells in data.items() if names_people(name) and can_name_groups(cells))
    return next((cells for cells in named if _is_beyond_doubt(cells.name, cells)), None)


def is_named_as_identifier(name: Hashable) -> bool:
    """Of people, of some other thing, or of the rows of a file."""
    return bool(_name_says(name) or _NAMES_A_ROW.fullmatch(" ".join(words_of(name))))


def is_named_as_measure(name: Hashable) -> bool:
    """Such as "age" or "follow_up_days". Not "visit_id"."""
    return not _name_says(name) and any(map(_MEASURE_WORD.fullmatch, words_of(name)))


def _are_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf"


def _is_beyond_doubt(name: Hashable, cells: pd.Series) -> bool:
    if kinds.differs_in_every_row(cells):
        return True
    labels = cells.dropna().unique()
    if not names_people(name) or len(labels) < 2:
        return False
    are_words = not _are_numbers(pd.Series(labels.tolist())) and len(labels) > 2  # two may be a yes and a no
    return len(labels) >= FEWEST_CLUSTERS or _are_serial(labels) or (are_words and _name_says(name) == "personal")


def _too_few_people(cells: pd.Series) -> InputError:
    return InputError(
        f"Column {cells.name!r} identifies {cells.nunique()} people, and it takes {FEWEST_CLUSTERS} to allow for rows "
        f"that belong together. Replace its values by 1 to {cells.nunique()}, and it is read as a category. To keep "
        f"them, and so store them in the model, {advice('make it a category in kinds', 'name it with --categorical')}."
    )


def can_name_groups(cells: pd.Series) -> bool:
    return cells.count() > 0 and (_are_numbers(cells) or kinds.holds_labels(cells))


def are_people(groups: pd.Series) -> bool:
    """By their name, or since they are too small to be centres."""
    return names_people(groups.name) or groups.count() <= _MOST_ROWS_A_PERSON * groups.nunique()


def _repeats(cells: pd.Series) -> bool:
    """The groups are large enough, apart from a dominant one.

    That goes for their mean size, and for the size of a random row's group, where a row with a gap stands alone.
    """
    counts = rows_by_value(cells)
    counts = counts.iloc[1:] if has_dominant_value(cells) else counts
    sizes = np.append(counts, np.ones(cells.isna().sum()))
    return counts.mean() >= _LEAST_ROWS_A_GROUP and np.average(sizes, weights=sizes) >= _LEAST_ROWS_A_GROUP


def _is_mostly_known(cells: pd.Series) -> bool:
    """Unlike remarks, whose labels are as many as an identifier's, but which say nothing of groups."""
    return 2 * cells.count() > len(cells)


def _are_serial(labels: Collection[object]) -> bool:
    """Such as REC7001 and REC7038: long numbers with one prefix, or hashes."""
    matches = [_SERIAL_LABEL.fullmatch(str(label).strip().removesuffix(".0")) for label in labels]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _are_identifying_labels(cells: pd.Series, signs: GroupSigns) -> bool:
    """A category may have a long tail of labels too; see `rare_labels.py`."""
    is_kind = is_named_as_kind(cells.name)
    candidates = cells if is_kind else without_placeholders(cells, signs)  # could name somebody
    counts = rows_by_value(candidates)
    if len(counts) < FEWEST_CLUSTERS or kinds.are_steps_of_a_quantity(counts):
        return False
    is_mostly_none = 2 * candidates.count() < cells.count()  # as remarks and comorbidities are
    if not (is_kind or is_mostly_none):
        if counts.mean() <= _MOST_ROWS_A_PERSON and _are_serial(counts.index):  # more rows share a diagnosis's code
            return True
        if _are_too_many_for_states(counts) and not (has_dominant_value(candidates) or _has_a_few_usual_labels(cells)):
            return True
    if len(counts) > MANY_STATES and not is_kind:
        return signs.of(candidates).are_two
    # A designed experiment has runs and counters too.
    return lie_together(candidates) and signs.of(candidates).have_both_kinds


def _has_a_few_usual_labels(cells: pd.Series) -> bool:
    """They hold most rows, and most other labels occur once, as the answers to "other, please specify" do."""
    counts = rows_by_value(cells)
    is_usual = counts >= FEWEST_POOLED_ROWS
    return is_usual.sum() <= MANY_STATES and 2 * counts[is_usual].sum() > counts.sum() and counts.median() == 1


def _are_too_many_for_states(counts: pd.Series) -> bool:
    """Nearly all labels occur once, as in free text. Or they are many, with few rows each, as schools are."""
    if np.count_nonzero(counts == 1) >= max(FEWEST_CLUSTERS, _LEAST_SHARE_OF_ONE_OFFS * len(counts)):
        return True
    return len(counts) > MANY_STATES and counts.mean() <= min(_MOST_ROWS_A_PERSON, len(counts) / 4)


def is_named_as_kind(name: Hashable) -> bool:
    """A diagnosis fixes some findings, as a patient does her traits. Only its name tells the two apart."""
    return _NAME_OF_A_KIND.fullmatch(" ".join(word for word in words_of(name) if word not in _FILLER_WORDS)) is not None


def _unnamed_key(data: pd.DataFrame, numbers: dict[Hashable, pd.Series], signs: GroupSigns) -> list[Hashable]:
    """The first column of numbers that behaves as a patient's number does, if any."""
    for name, cells in list(numbers.items())[:_MOST_UNNAMED_KEYS]:
        if _repeats(cells) and (_are_long_serials(data, cells) or signs.of(cells).are_two):
            return [name]
    return []


def _row_numbers(data: pd.DataFrame, numbers: dict[Hashable, pd.Series]) -> list[Hashable]:
    """Where several columns count the rows, those that are out of order are ranks."""
    counters = [name for name, cells in numbers.items() if kinds.is_numbering(cells)]
    names = [name for name in counters if len(counters) == 1 or numbers[name].is_monotonic_increasing]
    names = [name for name in names if not _is_followed(data, name)]
    for name, cells in list(numbers.items())[:_MOST_UNNAMED_KEYS]:
        if name not in counters and not _repeats(cells) and _are_long_serials(data, cells):
            names.append(name)
    for name in names:
        notify(
            "identifier",
            f"Column {name!r} is left out, since it holds a serial number for each row, as an identifier does.",
            f"If it is a measurement, say so with {advice('kinds', '--continuous')}.",
            [name],
        )
    return names


def _is_followed(data: pd.DataFrame, counter: Hashable) -> bool:
    """Whether other columns drift with it, as with a count of years, and not because the table was sorted by one.

    So only rows count that agree in every sorted column.
    """
    rows = data.iloc[evenly_spaced(np.argsort(data[counter].to_numpy(float))), :MOST_COLUMNS]
    others = [kinds.with_plain_numbers(other) for name, other in rows.items() if name != counter]
    keys = [pd.factorize(other)[0] for other in others if _is_sorted(other) and not is_named_as_measure(other.name)]
    runs = np.unique([np.zeros(len(rows)), *keys], axis=1, return_inverse=True)[1].ravel()
    in_longest = np.flatnonzero(runs == np.bincount(runs).argmax())
    if len(in_longest) <= MANY_STATES:
        return False
    ranks = pd.Series(in_longest, rows.index[in_longest])
    p_values = [_p_value(ranks, other.iloc[in_longest]) for other in others]
    return sum(p_value < _FOLLOWING_LEVEL / len(others) for p_value in p_values) >= _FEWEST_FOLLOWERS


def _is_sorted(cells: pd.Series) -> bool:
    """Its numbers only rise or only fall, or the rows of each of its few labels lie together."""
    known = cells.dropna()
    if known.dtype.kind in "biufmM":
        return known.nunique() > 1 and (known.is_monotonic_increasing or known.is_monotonic_decreasing)
    if not kinds.holds_labels(known):
        return False
    codes, labels = pd.factorize(known)
    return 1 < len(labels) <= len(known) / 2 and np.count_nonzero(np.diff(codes)) == len(labels) - 1


def _are_long_serials(data: pd.DataFrame, cells: pd.Series) -> bool:
    """Long numbers of one length, not rounded, whose order tells nothing of another column."""
    least, greatest = int(cells.min()), int(cells.max())
    is_long = least > 0 and greatest < 2**53 and _FEWEST_SERIAL_DIGITS <= len(str(least)) == len(str(greatest))
    if not is_long or (cells.dropna() % 10 == 0).all():
        return False
    rows = data.iloc[evenly_spaced(np.flatnonzero(cells.notna() & ~cells.duplicated()))]
    ranks = kinds.with_plain_numbers(rows[cells.name]).rank()
    others = [other for name, other in rows.iloc[:, :MOST_COLUMNS].items() if name != cells.name]
    return all(_p_value(ranks, other) > _RELATED_LEVEL / len(others) for other in others)


def _p_value(ranks: pd.Series, other: pd.Series) -> float:
    """Of a relation with some numbers or a few labels. 1 for any other column."""
    is_known = other.notna().to_numpy()
    ranks, other = ranks[is_known], other[is_known]
    if other.dtype.kind in "biuf" and other.nunique() > 1:
        return np.nan_to_num(stats.spearmanr(ranks, other.astype(float)).pvalue, nan=1)
    if kinds.holds_labels(other) and 1 < other.nunique() <= MANY_STATES:
        return stats.kruskal(*(own for _, own in ranks.groupby(pd.factorize(other)[0]))).pvalue
    return 1.0
