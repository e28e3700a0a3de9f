"""Read delimited text, as people and programs really save it, into a typed DataFrame."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import reduce
from itertools import islice

import numpy as np
import pandas as pd

from ..._core.notices import InputError, notify
from ..._table.kinds import MANY_STATES
from .delimited import Row, Text, tidy
from .layout import (
    FRACTION,
    SAMPLE_ROWS,
    find_decimal_mark,
    find_delimiter,
    given_delimiter,
    header_labels,
    no_table,
    require_width,
    skip_titles,
)
from .oddities import warn_if_header_is_data, warn_of_odd_end_rows, without_totals
from .request import ReadingFlags
from .text_columns import WHOLE_NUMBER, is_blank, label_column, type_column


def read_text(utf8: bytes, request: ReadingFlags, delimiter: str | None = None) -> pd.DataFrame:
    """`delimiter` is known where we wrote the text ourselves."""
    text = _as_text(utf8, request, delimiter)
    header, sample = _header_and_sample(text, request)
    labels = header_labels(header, sample)
    require_width(iter(sample), len(labels), header)
    labels, request = request.applied_to(labels)

    body = Text(text.utf8, text.delimiter, sample[0].line)
    as_written = {*request.ignore, *request.categorical}
    typed_positions = [position for position, label in enumerate(labels) if label not in as_written]
    decimal = request.decimal or find_decimal_mark(sample, typed_positions, text.delimiter)
    missing = {"", *map(tidy, ["NA"] if request.na is None else request.na)}
    measurements = _measurement_positions(sample, typed_positions, decimal)
    cells = _parse(body, header, len(labels), measurements, decimal, missing)
    names = _name_columns(header, labels, request.ignore, cells, body)

    if not request.no_header:
        warn_if_header_is_data(header, names, cells, decimal)
    # An ignored column of identifiers is the likeliest place for the word "Total".
    first_named = next(position for position, label in enumerate(labels) if label)
    places = _places(body, len(cells))
    cells = without_totals(cells, first_named)
    warn_of_odd_end_rows(cells[list(names)], sample[0].line)
    columns = {}
    for position, name in names.items():
        if name in as_written:
            columns[name] = label_column(cells[position], name, decimal, missing)
        else:
            columns[name] = type_column(cells[position], name, position, body, decimal, missing)
    return pd.DataFrame(columns).set_axis(places[: len(cells)])


def _as_text(utf8: bytes, request: ReadingFlags, delimiter: str | None) -> Text:
    first_line = request.header_line or 1
    delimiter = delimiter or given_delimiter(request.separator)
    delimiter = delimiter or find_delimiter(utf8, first_line, request.may_have_one_column)
    if delimiter == " ":  # any run of blanks, and none at the ends of a line
        utf8 = re.sub(rb"(?m)^ +| +$", b"", utf8.replace(b"\t", b" "))
    return Text(utf8, delimiter, first_line)


def _header_and_sample(text: Text, request: ReadingFlags) -> tuple[Row, list[Row]]:
    """The header, and the first rows below it."""
    rows = list(islice(text.rows(), SAMPLE_ROWS))
    if not rows:
        raise no_table(text.first_line)
    if not request.header_line:
        rows = skip_titles(rows, request.no_header)
    if request.no_header:
        made_up_names = [f"V{number}" for number in range(1, len(rows[0].cells) + 1)]
        rows = [Row(rows[0].line, made_up_names), *rows]
    header, *sample = rows
    if len(header.cells) == 1 and request.separator:
        raise InputError(
            f"--separator {request.separator} leaves one column. Give the character that is between the cells."
        )
    if not sample:
        raise InputError(f"there are no rows below the header on line {header.line}.")
    return header, sample


def _places(body: Text, n_rows: int) -> pd.Index:
    """The line on which each row starts. Only empty rows and line breaks in cells call for a walk through the file."""
    n_lines = body.utf8.rstrip().count(b"\n", body.stream().tell()) + 1
    if n_lines == n_rows:
        return pd.RangeIndex(body.first_line, body.first_line + n_rows, name="line")
    lines = [row.line for row in body.rows()]
    return pd.Index(lines, name="line") if len(lines) == n_rows else pd.RangeIndex(1, n_rows + 1, name="row")


def _measurement_positions(sample: list[Row], positions: list[int], decimal: str) -> list[int]:
    """Those with many different fractions in the first rows."""
    columns = list(zip(*(row.cells for row in sample), strict=True))
    return [
        position
        for position in positions
        if sum(bool(FRACTION[decimal].fullmatch(cell.strip())) for cell in set(columns[position])) > MANY_STATES
    ]


def _parse(
    body: Text, header: Row, width: int, measurements: list[int], decimal: str, missing: set[str]
) -> pd.DataFrame:
    """Parse `measurements` as floats and the rest as categories, so that Python sees each distinct label only once."""
    try:
        cells = pd.read_csv(
            body.stream(),
            sep=body.delimiter,
            header=None,
            names=range(width),
            # Asked for "category", some versions of pandas convert labels such as 1 and TRUE.
            dtype=dict.fromkeys(range(width), "object") | dict.fromkeys(measurements, "float64"),
            decimal=decimal,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=dict.fromkeys(measurements, missing),
        )
    except pd.errors.ParserError as error:
        require_width(body.rows(), width, header)
        if "EOF inside string" in str(error):
            raise InputError(f"line {max(row.line for row in body.rows())} has an unclosed quote.") from None
        raise
    except ValueError:
        if not measurements:
            raise
        # Some measurement is not a number. Reading it as text lets the message name it.
        return _parse(body, header, width, [], decimal, missing)

    cells = pd.DataFrame(
        {
            position: column.astype("category") if column.dtype == object else column
            for position, column in cells.items()
        }
    )

    # pandas pads short rows, and cuts a long one that starts a chunk, without a word.
    delimiters = body.utf8.count(body.delimiter.encode(), body.stream().tell())
    if delimiters != len(cells) * (width - 1) or is_blank(cells[width - 1]).any():
        require_width(body.rows(), width, header)

    is_empty_row = reduce(np.logical_and, (is_blank(column) for _, column in cells.items()))
    return cells[~is_empty_row].reset_index(drop=True) if is_empty_row.any() else cells


def _name_columns(
    header: Row, labels: list[str], ignore: Collection[str], cells: pd.DataFrame, body: Text
) -> dict[int, str]:
    """Names by position, leaving out row names, ignored columns and unnamed ones that are wholly empty."""
    names = {
        position: name
        for position, name in enumerate(labels)
        if name not in ignore and (name or not is_blank(cells[position]).all())
    }

    if names.get(0) == "" and cells[0].dtype == "category" and cells[0].is_unique:
        del names[0]
        if not all(map(WHOLE_NUMBER.fullmatch, map(str.strip, cells[0]))):
            notify("row_names", "The first column has no name, so it is taken as row names and left out.")
    elif names.get(0) == "" and len(header.cells) < len(labels):
        require_width(body.rows(), len(header.cells), header)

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
    return names
