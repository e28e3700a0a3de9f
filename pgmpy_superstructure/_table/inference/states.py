"""Decide one column's kind and states, and turn its cells into codes or floats."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ..._core.messages import advice, listed, setting
from ..._core.notices import InputError
from ..column import MISSING_STATE, NO_STATE, Column, Encoded, compact
from ..kinds import FIRST_ROWS, MANY_STATES, MAX_STATES, DataKind, has_few_values, holds_dates, is_categorical

_MOST_ROWS = 5_000  # with more, copying a block of plain columns costs more than the calls


def how_to_mark_categories() -> str:
    return advice('.astype("category")', "--categorical")


def encode_column(name: Hashable, cells: pd.Series, declared: Sequence[Any] | None, read_as: DataKind) -> Encoded:
    """`declared` holds the states that the caller listed. A blank among the cells becomes a state."""
    if cells.dtype.kind == "c":
        raise InputError(f"Column {name!r} has type {cells.dtype}. Complex data not supported: convert or drop it.")
    if cells.dtype.kind in "mM" or (declared is None and holds_dates(cells)):
        raise InputError(
            f"Column {name!r} holds dates or times. To read it in days, make it a root, put it in a tier"
            f"{advice(', or make it a measurement in kinds', '')}. Otherwise leave it out."
        )
    if read_as == "continuous":
        return _as_forced_measurement(name, cells, is_declared=declared is not None)
    if not types.is_float_dtype(cells):
        return _as_category(name, cells, declared)

    _require_finite(name, cells)
    if declared is not None or has_few_values(cells, must_be_whole=read_as == "mixed"):
        return _as_category(name, cells, declared)
    if read_as == "mixed":
        return _as_measurement(name, cells)
    raise InputError(
        f"Column {name!r} is continuous, but the chosen score or test is for categories. Bin the column "
        f"{advice('(pandas.qcut)', 'with --bins')}, mark it with {how_to_mark_categories()}, "
        'or choose a score such as "bic-g" or "bic-cg".'
    )


def _require_finite(name: Hashable, numbers: Any) -> None:
    if np.isinf(numbers).any():
        raise InputError(f"Column {name!r} holds infinite values. Replace them or drop those rows.")


def _as_forced_measurement(name: Hashable, cells: pd.Series, is_declared: bool) -> Encoded:
    if not is_declared and types.is_numeric_dtype(cells):
        return _as_measurement(name, cells)
    if not is_declared and cells.nunique() == 1:  # a constant does no harm, whatever it holds
        return _as_measurement(name, cells.isna().astype(float))
    raise InputError(
        f"Column {name!r} holds categories, but the chosen score or test is for continuous data. "
        'Convert or drop the column, or choose one for mixed data, such as the score "bic-mixed".'
    )


def _as_measurement(name: Hashable, cells: pd.Series) -> Encoded:
    values = cells.to_numpy(dtype=float, na_value=np.nan)
    if np.isnan(values).any():
        raise InputError(
            f"Column {name!r} is continuous, so {setting('missing', 'category')} cannot fill its gaps. "
            f"Pass {setting('missing', 'keep')}, or {advice('bin it', 'bin it with --bins')}."
        )
    _require_finite(name, values)
    return Encoded(Column(name, "measurement"), values)


def _as_category(name: Hashable, cells: pd.Series, declared: Sequence[Any] | None) -> Encoded:
    try:
        codes, states = _factorized(cells)
    except TypeError as error:
        raise InputError(f"Column {name!r} holds values that cannot be states ({error}). Convert or drop it.") from None
    levels = tuple(cells.dtype.categories.tolist()) if is_categorical(cells) and cells.dtype.ordered else ()
    if declared is not None:
        levels = levels if set(declared) <= set(levels) else ()  # a further state has no place in the order
        in_order = sorted(declared, key=levels.index) if levels else list(declared)
        codes = _recoded(name, codes, states, in_order)
        states = in_order
    if codes.min() == NO_STATE:
        if MISSING_STATE in states:
            raise InputError(f"Column {name!r} has both blanks and a state {MISSING_STATE!r}. Rename that state.")
        codes = np.where(codes == NO_STATE, len(states), codes.astype(np.intp))
        states = [*states, MISSING_STATE]
    if len(states) > MAX_STATES:
        raise InputError(
            f"Column {name!r} has {len(states):,} distinct values, and a categorical column may have {MAX_STATES:,}. "
            + advice(
                "Drop it if it is an identifier. Bin a measurement, or make it float to model it as continuous.",
                "Leave out an identifier with --ignore. Name a measurement with --continuous, or bin it with --bins.",
            )
        )
    return Encoded(Column(name, "category", tuple(states), levels), compact(codes, len(states)))


def _factorized(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each cell's code, and the states that occur: sorted, or in a Categorical's own order."""
    if not is_categorical(cells):
        codes, states = pd.factorize(cells, sort=True)
        return codes, states.tolist()
    # The same result, several times sooner.
    codes = cells.array.codes
    categories = cells.dtype.categories.tolist()
    occurs = np.bincount(codes.astype(np.intp) + 1, minlength=len(categories) + 1)[1:] > 0
    if occurs.all():
        return codes, categories
    new_codes = np.append(occurs.cumsum() - 1, NO_STATE)
    return new_codes[codes], list(compress(categories, occurs))


def _recoded(name: Hashable, codes: np.ndarray, states: list[Any], declared: list[Any]) -> np.ndarray:
    """From codes of the states that occur to codes of the declared ones."""
    if declared == states:
        return codes
    declared_codes = {state: code for code, state in enumerate(declared)}
    if len(declared_codes) < len(declared):
        raise InputError(f"state_names lists a state of {name!r} twice. List each once.")
    unexpected = [state for state in states if state not in declared_codes]
    if unexpected:
        raise InputError(f"Column {name!r} holds {listed(unexpected)}, which state_names lacks. Add them there.")
    return np.array([*(declared_codes[state] for state in states), NO_STATE])[codes]


def plain_columns(data: pd.DataFrame, read_as: DataKind) -> Iterator[Encoded]:
    """Those whose kind is beyond doubt, a block at a time. A call for each of thousands would take seconds."""
    if len(data) > _MOST_ROWS:
        return
    places_by_type: dict[np.dtype, list[int]] = {}
    for place, dtype in enumerate(data.dtypes):
        if isinstance(dtype, np.dtype):
            places_by_type.setdefault(dtype, []).append(place)
    for dtype, places in places_by_type.items():
        if dtype == np.float64 and read_as != "discrete":
            encode_block = _measurements
        elif dtype.kind in "bi" and read_as != "continuous":
            encode_block = _small_codes
        else:
            continue
        block = data.iloc[:, places]
        yield from encode_block(list(block.columns), block.to_numpy().T)


def _measurements(names: list[Hashable], block: np.ndarray) -> Iterator[Encoded]:
    """Finite floats that start with many different values, some of them fractions. `block` is column x row."""
    first_values = np.sort(block[:, :FIRST_ROWS], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        has_many = (np.diff(first_values) > 0).sum(axis=1) >= MANY_STATES
        has_fraction = (first_values % 1 > 0).any(axis=1)
        is_finite = np.isfinite(block.sum(axis=1))
    for at in np.flatnonzero(has_many & has_fraction & is_finite):
        yield Encoded(Column(names[at], "measurement"), block[at])


def _small_codes(names: list[Hashable], block: np.ndarray) -> Iterator[Encoded]:
    """Booleans and small whole numbers from 0, such as genotypes. `block` is column x row."""
    is_small = (block.min(axis=1) >= 0) & (block.max(axis=1) < MANY_STATES)
    numbers = block[is_small].astype(np.uint8)
    occurs = np.zeros((len(numbers), MANY_STATES), bool)  # column x number
    np.put_along_axis(occurs, numbers, True, axis=1)
    code_of_number = (occurs.cumsum(axis=1) - 1).astype(np.uint8)
    codes = np.ascontiguousarray(np.take_along_axis(code_of_number, numbers, axis=1))
    possible_states = np.arange(MANY_STATES).astype(block.dtype)
    for at, name in enumerate(compress(names, is_small)):
        states = tuple(possible_states[occurs[at]].tolist())
        yield Encoded(Column(name, "category", states), codes[at])
