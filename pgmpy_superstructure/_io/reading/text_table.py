"""Read rows of text, as people and programs really save them, into a typed DataFrame."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from ..._core.notices import InputError, notify
from ..._table.checks.orientation import refuse_variables_in_rows
from ..._table.kinds import MANY_STATES
from .delimited import Row, tidy
from .grid import SAMPLE_COLUMN, Grid
from .labels import Labels, as_numbers, as_states, warn_of_near_repeats
from .layout import find_layout, wrong_width
from .numerals import DecimalMarks, marks_allowed_by, to_numbers
from .request import ReadingFlags


def read_text(rows: Iterator[Row], request: ReadingFlags, delimiter: str) -> pd.DataFrame:
    """The delimiter tells which decimal mark is the usual one."""
    header, labels, body = find_layout(rows, request)
    if not request.transpose:
        request.applied_to(labels)  # a misspelt flag is refused before a long file is read
    grid = Grid.of(labels, body)
    if request.transpose:
        return read_transposed(grid, request, delimiter)
    has_row_names = not labels[0] and _are_row_names(grid.column(0))
    if not has_row_names and not labels[0] and len(header.cells) < len(labels):
        raise wrong_width(grid.places[0], labels, len(header.cells), header)
    frame = _typed(grid, request, delimiter, header, has_row_names)
    if has_row_names and request.checks_orientation:
        refuse_variables_in_rows(frame.set_axis(grid.column(0).to_pylist()), "--transpose", "--no-transpose")
    return frame


def read_transposed(grid: Grid, request: ReadingFlags, delimiter: str) -> pd.DataFrame:
    """`grid` is as it lies in the file."""
    if SAMPLE_COLUMN not in request.ignore:  # so that samples that are numbered are no measurement
        request = request._replace(categorical={*request.categorical, SAMPLE_COLUMN})
    return _typed(grid.transposed(), request, delimiter, Row(1, []), has_row_names=False)


def _are_row_names(cells: pa.Array) -> bool:
    return len(cells.unique()) == len(cells)


def _typed(grid: Grid, request: ReadingFlags, delimiter: str, header: Row, has_row_names: bool) -> pd.DataFrame:
    labels, request = request.applied_to(grid.labels)
    names = {
        position: name
        for position, name in enumerate(labels)
        if name not in request.ignore and (name or not grid.is_empty(position))
        if position or not has_row_names
    }
    _require_own_names(names, header)
    missing = {"", *map(tidy, ["NA"] if request.na is None else request.na)}
    first_labels = {
        position: set(grid.first_cells(position)) - missing
        for position, name in names.items()
        if name not in request.categorical
    }
    marks = DecimalMarks.of(request.decimal, delimiter, first_labels.values())
    columns = {}
    for position, name in names.items():
        cells = grid.column(position)
        numbers = _plain_measurements(cells, first_labels.get(position, ()), marks, missing)
        if numbers is None:
            own = _labels(name, cells, grid.places, missing)
            _warn_of_stray_quote(own, delimiter, len(labels))
            columns[name] = _column(own, request, marks, missing)
        else:
            columns[name] = _without_codes(pd.Series(numbers, grid.places), missing, marks)
    return pd.DataFrame(columns, grid.places)


def _require_own_names(names: dict[int, str], header: Row) -> None:
    positions = defaultdict(list)
    for position, name in names.items():
        positions[name].append(str(position + 1))
    faults = []
    for name, places in positions.items():
        if not name:
            faults.append(f"has no name for column {', '.join(places)}")
        elif len(places) > 1:
            faults.append(f"repeats {name!r} in columns {', '.join(places)}")
    if faults:
        raise InputError(
            f"the header on line {header.line} {' and '.join(faults[:5])}. "
            "Give each column a name of its own, or give the header's line with --header-line."
        )


def _plain_measurements(
    cells: pa.Array, first_labels: Collection[str], marks: DecimalMarks, missing: set[str]
) -> np.ndarray | None:
    """A short cut for the bulk of a large file: many different fractions, and nothing else. Otherwise None."""
    decimal = marks.likeliest
    is_settled = marks.given or len(marks.shown) == 1 or marks_allowed_by(first_labels) == {decimal}
    if not is_settled or sum(decimal in label for label in first_labels) <= MANY_STATES:
        return None
    if decimal == ",":
        if compute.any(compute.match_substring(cells, ".")).as_py():
            return None
        cells = compute.replace_substring(cells, ",", ".")
    is_gap = compute.is_in(cells, pa.array(missing, cells.type))
    try:
        return compute.if_else(is_gap, None, cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _labels(name: str, cells: pa.Array, places: pd.Index, missing: set[str]) -> Labels:
    encoded = cells.dictionary_encode()
    texts = list(map(tidy, encoded.dictionary.to_pylist()))
    labels = Labels(name, encoded.indices.to_numpy(), texts, places)
    return labels.renamed([None if text in missing else text for text in texts])


def _warn_of_stray_quote(labels: Labels, delimiter: str, width: int) -> None:
    """Two of them make one cell of all that lies between: as many delimiters as the rows that they join would have."""
    for code, state in enumerate(labels.states):
        if "\n" in state and state.count(delimiter) == state.count("\n") * (width - 1):
            notify(
                "stray_quote",
                f"A stray quote may have joined rows: line {labels.places[np.argmax(labels.codes == code)]} has a line "
                f"break in column {labels.name!r}.",
                "Close the quote there.",
                columns=[labels.name],
            )
            return


def _column(labels: Labels, request: ReadingFlags, marks: DecimalMarks, missing: set[str]) -> pd.Series:
    if labels.name in request.categorical:  # as they are written, with those that are numbers in their order
        if request.only is None:  # else a model will match them to its own states
            warn_of_near_repeats(labels)
        in_order = to_numbers(labels.states, marks.likeliest).sort_values(kind="stable").index.tolist()
        return labels.as_categories().cat.reorder_categories(in_order)
    numbers = as_numbers(labels, marks, is_measurement=labels.name in request.continuous)
    if numbers is not None:
        return _without_codes(numbers, missing, marks)
    return as_states(labels, marks.likeliest, finds_gaps=request.na is None)


def _without_codes(numbers: pd.Series, missing: set[str], marks: DecimalMarks) -> pd.Series:
    """As in pandas' own parser, a missing code of -999 also covers -999.0."""
    if numbers.dtype.kind != "f" or not any(character.isdigit() for code in missing for character in code):
        return numbers
    return numbers.mask(numbers.isin(to_numbers(list(missing), marks.likeliest)))
