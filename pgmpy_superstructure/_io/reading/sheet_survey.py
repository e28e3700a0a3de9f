"""What a sheet's values do not show: its true extent, and its merged, hidden and uncomputed cells.

openpyxl tells these only after loading every sheet whole, at some hundred bytes a cell, so the XML is streamed here.
"""

from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from .limits import require_cells

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_TRUE = ("1", "true")


@dataclass
class Survey:
    n_rows: int = 0  # up to the last one with a value
    n_columns: int = 0
    merged: list[CellRange] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)  # that have a value
    hidden_columns: list[range] = field(default_factory=list)
    uncomputed: list[str] = field(default_factory=list)  # the cells whose formula has no stored value
    n_formulas: int = 0
    n_zero_formulas: int = 0

    @classmethod
    def of(cls, xml: IO[bytes]) -> "Survey":
        survey = cls()
        row_number = 0
        for _, element in ElementTree.iterparse(xml):
            if element.tag == f"{_MAIN}row":
                row_number = int(float(element.get("r", row_number + 1)))
                survey._add_row(element, row_number)
                element.clear()
            elif element.tag == f"{_MAIN}mergeCell":
                survey.merged.append(CellRange(element.attrib["ref"]))
            elif element.tag == f"{_MAIN}col" and element.get("hidden") in _TRUE:
                survey.hidden_columns.append(range(int(element.attrib["min"]), int(element.attrib["max"]) + 1))
        return survey

    def _add_row(self, row: ElementTree.Element, row_number: int) -> None:
        column_number = 0
        for cell in row:
            address = cell.get("r")  # a writer may leave it out for the next cell along
            column_number = coordinate_to_tuple(address)[1] if address else column_number + 1
            if len(cell):  # else it is only formatted
                self._add_cell(cell, row_number, column_number)
        if row.get("hidden") in _TRUE and self.n_rows == row_number:
            self.hidden_rows.append(row_number)
        require_cells(self.n_rows * self.n_columns)  # one stray cell far out would pad every row

    def _add_cell(self, cell: ElementTree.Element, row_number: int, column_number: int) -> None:
        self.n_rows = max(self.n_rows, row_number)
        self.n_columns = max(self.n_columns, column_number)
        if cell.find(f"{_MAIN}f") is None:
            return
        value = cell.findtext(f"{_MAIN}v")
        is_empty_text = value == "" and cell.get("t") == "str"
        if not (value or is_empty_text):
            self.uncomputed.append(f"{get_column_letter(column_number)}{row_number}")
        self.n_formulas += 1
        if value == "0":
            self.n_zero_formulas += 1
