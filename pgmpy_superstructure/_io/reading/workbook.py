"""One sheet of an .xlsx workbook, as rows of text."""

import datetime
import io
import re
import statistics
import zipfile
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from .delimited import SAMPLE_ROWS, Row
from .limits import Refusal, read_as, read_within_limit
from .numerals import to_numbers

if TYPE_CHECKING:
    from .sheet_survey import Survey

# "Strict Open XML" differs, for the values of cells, only in these names.
_STRICT_NAMES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": b"http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": (
        b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    ),
}
_FEWEST_TELLING_ZEROS = 20  # so many formulas that all give 0 were probably never computed
_EARLIEST_USUAL_DAY = 3_653  # 1910, in a sheet's count of days
_LATEST_DAY = 2_958_466  # past 9999
_ESCAPED = re.compile("_x([0-9A-Ca-cEeFf][0-9A-Fa-f]{3})_")  # but for halves of surrogate pairs
_NAMES_NOTES = re.compile(
    r"read ?me|cover|notes?|info|about|(table of )?contents|legend|code ?book|(data )?dictionary|instructions",
    re.IGNORECASE,
)
_RECOMPUTE = "Open the workbook in a spreadsheet program, recalculate it and save it."


def sheet_rows(content: bytes, sheet_name: str | None, decimal: str | None) -> list[Row]:
    """Those that are not empty."""
    import openpyxl

    from .sheet_survey import Survey

    with read_as("an .xlsx workbook"):
        book = openpyxl.load_workbook(_unpacked(content), read_only=True, data_only=True, keep_links=False)
    sheet = _chosen_sheet(book, sheet_name)
    # openpyxl would make a date, or else an error, of any number under a date format. We decide that by the column.
    date_styles, book._date_formats = book._date_formats, set()
    with read_as("an .xlsx workbook"):
        survey = Survey.of(sheet._get_source())
        if not survey.n_rows:
            raise Refusal(f"the sheet {sheet.title!r} is empty. Choose another with --sheet.")
        rows: list[list[str]] = []
        dated = defaultdict(list)  # by column: the cells with a number under a date format
        # The extent that a sheet declares may be wrong either way.
        for cells in sheet.iter_rows(1, survey.n_rows, 1, survey.n_columns):
            rows.append([_as_text(cell, decimal) for cell in cells])
            for cell in cells:
                if cell.value is not None and cell.data_type == "n" and cell._style_id in date_styles:
                    dated[cell.column].append(cell)
        for cells in dated.values():
            _write_dates(rows, cells, book.epoch)
    _fill_merged_cells(rows, survey)
    _warn_of_unseen(survey)
    return [Row(line, cells) for line, cells in enumerate(rows, 1) if any(map(str.strip, cells))]


def _write_dates(rows: list[list[str]], cells: list[Any], epoch: datetime.datetime) -> None:
    """Of one column. They stay numbers if they make no likely dates, or if the column has mostly plain numbers."""
    from openpyxl.styles.numbers import is_datetime, is_timedelta_format
    from openpyxl.utils.datetime import from_excel

    position = cells[0].column - 1
    n_numbers = to_numbers([row[position].replace(",", ".") for row in rows], ".").count()
    is_duration = {
        form: is_timedelta_format(form) or is_datetime(form) == "time"
        for form in {cell.number_format for cell in cells}
    }
    days = [cell.value for cell in cells if not is_duration[cell.number_format]]
    are_likely = not days or (
        0 <= min(days) <= max(days) < _LATEST_DAY and statistics.median(days) > _EARLIEST_USUAL_DAY
    )
    if not are_likely or 2 * len(cells) < n_numbers:
        return
    for cell in cells:
        if is_duration[cell.number_format] and 0 <= cell.value < _EARLIEST_USUAL_DAY:
            minutes, seconds = divmod(round(cell.value * 86_400), 60)
            text = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        else:
            text = str(from_excel(cell.value, epoch)).removesuffix(" 00:00:00")
        rows[cell.row - 1][position] = text


def _unpacked(content: bytes) -> io.BytesIO:
    """The same archive without compression, so that its true size is known, and under the usual names."""
    unpacked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as stream:
                part = read_within_limit(stream, n_earlier_bytes=unpacked.tell())
            for strict_name, usual_name in _STRICT_NAMES.items():
                part = part.replace(strict_name, usual_name)
            copy.writestr(name, part)
    return unpacked


def _chosen_sheet(book: Any, wanted: str | None) -> Any:
    names = [sheet.title for sheet in book.worksheets]
    if not names:
        raise InputError("the workbook has no sheet of cells. Export the table as CSV.")
    if wanted is None:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
        name = next(filter(_may_hold_the_table, visible), visible[0]).title if len(visible) > 1 else visible[0].title
        if len(names) > 1:
            notify("sheet", f"The sheet {name!r} is read.", f"--sheet chooses among {listed(names)}.")
        return book[name]
    for name in names:
        if name.casefold() == wanted.casefold():
            return book[name]
    raise InputError(f"--sheet {wanted} is not in the workbook. Its sheets are {listed(names)}.")


def _may_hold_the_table(sheet: Any) -> bool:
    """Unlike a cover, which has its lines one below another, or a sheet that is named for its notes."""
    with read_as("an .xlsx workbook"):
        rows = sheet.iter_rows(1, SAMPLE_ROWS, 1, SAMPLE_ROWS, values_only=True)
        n_rows = sum(sum(value is not None for value in row) > 1 for row in rows)
    return n_rows > 1 and not _NAMES_NOTES.fullmatch(sheet.title.strip())


def _as_text(cell: Any, decimal: str | None) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, float):  # with the user's mark, so that true numbers agree with those typed as text
        return str(int(value)) if value.is_integer() else repr(value).replace(".", decimal or ".")
    if isinstance(value, datetime.datetime):  # a day is stored as its midnight
        return str(value).removesuffix(" 00:00:00")
    # A workbook spells what XML cannot hold, such as a carriage return, as _x000D_.
    text = _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), str(value))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _fill_merged_cells(rows: list[list[str]], survey: "Survey") -> None:
    """A cell that is merged down a column holds for each of its rows. Across columns, its meaning is open.

    A row with no value of its own stays empty: it only makes the header or the record above it taller.
    """
    down = []
    across = []
    for block in survey.merged:
        own_rows = rows[block.min_row - 1 : block.max_row]
        first = block.min_col - 1
        if not own_rows or first >= len(own_rows[0]) or not own_rows[0][first]:
            continue
        is_title = sum(map(bool, own_rows[0])) == 1 and block.max_col > block.min_col
        if is_title:
            continue
        later_rows = [row for row in own_rows[1:] if any(row)]
        for row in later_rows:
            row[first] = own_rows[0][first]
        if later_rows:
            down.append(block.coord)
        if block.max_col > block.min_col:
            across.append(block.coord)
    if down:
        notify("merged_cells", f"The merged cells {listed(sorted(down))} give their value to each of their rows.")
    if across:
        notify(
            "merged_cells",
            f"The merged cells {listed(sorted(across))} span columns. Their value goes to the first, and the others "
            "are blank.",
            "Unmerge them to say otherwise.",
        )


def _warn_of_unseen(survey: "Survey") -> None:
    """Of what is read otherwise than the sheet shows it."""
    from openpyxl.utils import get_column_letter

    if survey.uncomputed:
        notify(
            "cells_without_value",
            f"The formulas in {listed(survey.uncomputed)} have no stored value, and are read as gaps.",
            _RECOMPUTE,
        )
    if survey.n_zero_formulas == survey.n_formulas >= _FEWEST_TELLING_ZEROS:
        raise InputError(f"every formula has the stored value 0, as if none was computed. {_RECOMPUTE}")
    if survey.hidden_rows:
        notify(
            "hidden_cells",
            f"The hidden or filtered rows {listed(survey.hidden_rows)} are read like the others.",
            "Delete them to leave them out.",
        )
    hidden = [number for span in survey.hidden_columns for number in span if number <= survey.n_columns]
    if hidden:
        notify(
            "hidden_cells",
            f"The hidden columns {listed(map(get_column_letter, hidden))} are read like the others.",
            "--ignore leaves one out.",
        )
