"""Read a table as the command does."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

import pandas as pd

from ._core.messages import require_choice
from ._core.notices import InputError
from ._io.reading import formats
from ._io.reading.delimited import tidy_name

__all__ = ["read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    ignore: str | Collection[str] = (),
    categorical: str | Collection[str] = (),
    continuous: str | Collection[str] = (),
    na: str | Collection[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    no_header: bool = False,
    sheet: str | None = None,
    transpose: bool | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, Stata, SPSS or SAS file as the `superstructure` command does.

    Each option is the command's flag of that name, and messages name the flags. The index of the DataFrame holds each
    row's line in the file. See docs/data-files.md.

    Parameters
    ----------
    path : str or path
        The file. Its suffix names the format.
    ignore : str or list of str
        Columns to leave out.
    categorical : str or list of str
        Columns whose cells are labels, as they are written.
    continuous : str or list of str
        Columns whose whole numbers, or the codes behind whose labels, are measurements.
    na : str or list of str, optional
        The texts, codes or labels that mean a gap, in place of "NA" and its kin. A model of the table remembers them.
    encoding : str, optional
        The encoding, such as "cp1251". By default it is UTF-8, UTF-16 or cp1252, whichever the file is.
    decimal : str, optional
        "." or ",". By default it is found from the file.
    separator : str, optional
        One character, or "space" or "tab". By default it is found from the file.
    header_line : int, optional
        The line of the column names. By default it is found from the file.
    no_header : bool
        The file has no names, so the columns are named V1, V2 and so on.
    sheet : str, optional
        The sheet of a workbook. The default is the first that is visible and holds a table.
    transpose : bool, optional
        True for a file with a row for each variable, as tables of genes have. By default such a file is refused.
    """
    if decimal is not None:
        require_choice("decimal", decimal, (".", ","))
    if header_line is not None and (type(header_line) is not int or header_line < 1):
        raise InputError(f"header_line must be a whole number from 1, not {header_line!r}.")
    return formats.read_table(
        Path(path),
        ignore=[tidy_name(name) for name in _texts(ignore)],
        categorical=[tidy_name(name) for name in _texts(categorical)],
        continuous=[tidy_name(name) for name in _texts(continuous)],
        na=None if na is None else _texts(na),
        encoding=encoding,
        decimal=decimal,
        separator=separator,
        header_line=header_line,
        no_header=no_header,
        sheet=None if sheet is None else str(sheet),
        transpose=transpose,
    )


def _texts(items: object) -> list[str]:
    """One item stands for a list of it, and a number such as -99 for its text."""
    if isinstance(items, Collection) and not isinstance(items, str):
        return [str(item) for item in items]
    return [str(items)]
