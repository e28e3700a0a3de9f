"""What a sheet holds besides plain values."""

import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from internals import limits

from pgmpy_superstructure import InputError
from pgmpy_superstructure.tables import read_table

pytestmark = pytest.mark.filterwarnings("error")
ROWS = [["ward", "stay", "cost"], ["a", 1, 5], ["a", 2, 5], ["b", 3, 6], ["b", 4, 6]]


@pytest.fixture
def workbook(tmp_path):
    def workbook(change=lambda sheet: None, replacements=None, rows=ROWS):
        """The replacements are made in its XML."""
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "plain.xlsx")
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as changed:
            for name in plain.namelist():
                xml = plain.read(name).decode()
                for pattern, replacement in (replacements or {}).items():
                    xml = re.sub(pattern, replacement, xml)
                changed.writestr(name, xml)
        return tmp_path / "t.xlsx"

    return workbook


def rows_of(path):
    table = read_table(path).astype(object)
    return [list(table), *table.where(table.notna(), None).to_numpy().tolist()]


def test_a_cell_that_is_merged_downwards_holds_for_each_row(workbook):
    with pytest.warns(UserWarning, match="merged cells 'A2:A3', 'A4:A5' give their value"):
        assert rows_of(workbook(lambda sheet: [sheet.merge_cells(cells) for cells in ("A2:A3", "A4:A5")])) == ROWS


def test_a_cell_that_is_merged_across_columns_is_named(workbook):
    with pytest.warns(UserWarning, match="'B2:C2' span columns"):
        assert rows_of(workbook(lambda sheet: sheet.merge_cells("B2:C2")))[1] == ["a", 1, None]


def test_a_merged_title_is_a_title(workbook):
    with pytest.warns(UserWarning, match="Line 3 is taken as the header"):
        assert rows_of(workbook(lambda sheet: sheet.merge_cells("A1:C2"), rows=[["Stays"], [], *ROWS])) == ROWS


def test_a_formula_gives_its_stored_value_or_a_warning(workbook):
    rows = [*ROWS[:-1], ["b", "=2*2", 6]]
    with pytest.warns(UserWarning, match="formulas in 'B5' have no stored value"):
        assert rows_of(workbook(rows=rows))[-1] == ["b", None, 6]
    assert rows_of(workbook(rows=rows, replacements={"<v ?/>|<v></v>": "<v>4</v>"})) == ROWS
    with pytest.raises(InputError, match="every formula has the stored value 0"):
        read_table(workbook(rows=[*ROWS, *[["b", "=2*2", 6]] * 20], replacements={"<v ?/>|<v></v>": "<v>0</v>"}))


def test_an_error_is_a_gap(workbook):
    assert rows_of(workbook(rows=[*ROWS[:-1], ["b", "#DIV/0!", 6]]))[-1] == ["b", None, 6]


def test_escaped_characters_are_decoded(workbook):
    rows = [["ward_x000D_\nname", "stay", "cost"], ["a_x000D_", 1, 5], *ROWS[2:]]
    assert rows_of(workbook(rows=rows)) == [["ward name", "stay", "cost"], *ROWS[1:]]


def formatted(number_format, cells):
    def change(sheet):
        for (cell,) in sheet[cells]:
            cell.number_format = number_format

    return change


@pytest.mark.parametrize(
    ("values", "cells"),
    [([45, 61, 38, 70], "B2:B5"), ([45e5, 61e5, 38e3, 70e5], "B2:B5"), ([45_000, 41_000, 38_000, 44_000], "B3:B3")],
    ids=["ages", "too large for dates", "one of many"],
)
def test_numbers_under_a_date_format_stay_numbers(workbook, values, cells):
    rows = [["ward", "x"], *(["a", value] for value in values)]
    assert rows_of(workbook(formatted("yyyy-mm-dd", cells), rows=rows)) == rows


@pytest.mark.parametrize(
    ("number_format", "values", "texts"),
    [
        ("d/m/yy", [45_292, 45_293.5], ["2024-01-01", "2024-01-02 12:00:00"]),
        ("[h]:mm", [0.0625, 1.0625], ["01:30:00", "25:30:00"]),
    ],
)
def test_dates_and_durations_become_text(workbook, number_format, values, texts):
    path = workbook(formatted(number_format, "B2:B3"), rows=[["ward", "x"], *(["a", value] for value in values)])
    assert read_table(path)["x"].tolist() == texts


def test_notes_around_the_table_are_left_out(workbook):
    notes = [["Table S1. Stays"], ["Exported", 45_292], ["Contact:", "the ward"], []]
    with pytest.warns(UserWarning, match="Line (5 is taken as the header|11 is left out)"):
        assert rows_of(workbook(rows=[*notes, *ROWS, [], ["* in days"]])) == ROWS


def test_what_is_hidden_is_read_aloud(workbook):
    with pytest.warns(UserWarning, match="hidden or filtered rows 3, 4 are read"):
        assert rows_of(workbook(lambda sheet: sheet.row_dimensions.group(3, 4, hidden=True))) == ROWS
    with pytest.warns(UserWarning, match="hidden columns 'B', 'C' are read"):
        assert rows_of(workbook(lambda sheet: sheet.column_dimensions.group("B", "C", hidden=True))) == ROWS


def test_strict_open_xml(workbook):
    strict = {
        r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/": r"purl.oclc.org/ooxml/\1/",
        "<workbook ": '<workbook conformance="strict" ',
    }
    assert rows_of(workbook(replacements=strict)) == ROWS


@pytest.mark.parametrize("extent", ["A1:A1", "A1:XFD1048576"])
def test_the_declared_extent_is_not_trusted(extent, workbook, monkeypatch):
    path = workbook(replacements={'dimension ref="[^"]*"': f'dimension ref="{extent}"'})
    assert rows_of(path) == ROWS
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="the limit is 10"):
        read_table(path)


def test_a_line_is_a_row_of_the_sheet(workbook):
    table = read_table(workbook(rows=[["a\nb", "c"], ["x\r\ny", 1], [], ["z", 2]]))
    assert table.index.tolist() == [2, 4] and table["a b"].tolist() == ["x\ny", "z"]


def test_a_header_or_record_that_is_two_rows_high_counts_once(workbook):
    tall = [line for row in ROWS for line in (row, [])]
    blocks = [f"{column}{row}:{column}{row + 1}" for column in "ABC" for row in range(1, 10, 2)]
    assert rows_of(workbook(lambda sheet: [sheet.merge_cells(block) for block in blocks], rows=tall)) == ROWS


@pytest.mark.parametrize(
    ("title", "notes"), [("Export", [["Made in May"], ["by us"]]), ("README", [["a", "Age"], ["b", "BMI"]])]
)
def test_a_cover_is_passed_over(title, notes, tmp_path):
    table = pd.DataFrame({"a": [1, 2, 3], "b": [4, 6, 5]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame(notes).to_excel(book, sheet_name=title, index=False, header=False)
        table.to_excel(book, sheet_name="Data", index=False)
    with pytest.warns(UserWarning, match="'Data' is read"):
        assert read_table(tmp_path / "t.xlsx").to_dict("list") == table.to_dict("list")
