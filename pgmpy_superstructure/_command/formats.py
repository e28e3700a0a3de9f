"""From a file of any format that we read to UTF-8 delimited text, so that every table meets the same checks."""

import bz2
import gzip
import io
import lzma
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pandas as pd

from .._core.messages import listed
from .delimited import as_utf8

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000

_STREAMS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm")
_TYPED = {".parquet": "a Parquet file", ".dta": "a Stata file", ".sas7bdat": "a SAS data set"}
_UNREAD = {
    "a Weka ARFF file": ".arff",
    "an SPSS file": ".sav .zsav .por",
    "an R data file": ".rds .rda .rdata",
    "a workbook in a format other than .xlsx": ".xls .xlsb .ods .numbers",
    "a SAS transport file": ".xpt",
    "an Arrow file": ".feather .arrow",
    "a JSON file": ".json .jsonl",
    "an HDF5 file": ".h5 .hdf5 .h5ad",
    "a MATLAB file": ".mat",
    "a Python or NumPy file": ".pkl .pickle .npy .npz",
    "a database": ".sqlite .db .mdb .accdb",
    "an archive in a format other than .zip": ".tar .tgz .7z .rar .zst",
    "a document": ".pdf .doc .docx",
}


class Content(NamedTuple):
    utf8: bytes
    delimiter: str | None = None  # known where we wrote the text
    is_named: bool = False  # the format stores the column names, which are on the first line


def read_content(path: Path, encoding: str, sheet: str | None, decimal: str | None) -> Content:
    name, content = _unpacked(path)
    suffix = PurePath(name).suffix.lower()
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ValueError("--sheet is for .xlsx workbooks. Leave it out.")
    for kind, suffixes in _UNREAD.items():
        if suffix in suffixes.split():
            raise ValueError(f"this is {kind}, which is not read. Export the table as CSV or .xlsx.")
    if suffix in _WORKBOOKS:
        cells = _sheet_cells(content, sheet)
        if decimal == ",":  # so that true numbers agree with those typed as text
            cells = cells.map(lambda cell: repr(cell).replace(".", ",") if isinstance(cell, float) else cell)
        return Content(as_utf8(cells.to_csv(index=False, header=False).encode(), "utf-8"), ",")
    if suffix in _TYPED:
        frame = _typed_table(content, suffix, encoding)
        if not any(map(str, frame.columns)):  # as from a SAS file that R's haven wrote
            raise ValueError("its column names cannot be read. Export the table as CSV.")
        frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
        return Content(as_utf8(frame.to_csv(index=False, decimal=decimal or ".").encode(), "utf-8"), ",", True)
    return Content(as_utf8(content, encoding))


def _unpacked(path: Path) -> tuple[str, bytes]:
    """The name and the bytes of the file, or of the one that it holds."""
    suffix, content = path.suffix.lower(), path.read_bytes()
    if suffix in _STREAMS:
        with _read_as(f"a {suffix} file"), _STREAMS[suffix](io.BytesIO(content)) as stream:
            name, content = path.stem, stream.read(MAX_UNPACKED_BYTES + 1)
        _require_size(len(content))
        return name, content
    if suffix != ".zip":
        return path.name, content
    with _read_as("a .zip file"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    # macOS adds hidden companions of each file.
    members = [it for it in archive.infolist() if not (it.is_dir() or PurePath(it.filename).name.startswith("."))]
    if len(members) != 1:
        held = listed(it.filename for it in members) or "no file"
        raise ValueError(f"the archive holds {held}, where one table is needed. Unpack it, and give that table.")
    _require_size(members[0].file_size)
    with _read_as("a .zip file"):
        return members[0].filename, archive.read(members[0])


def _sheet_cells(content: bytes, sheet: str | None) -> pd.DataFrame:
    with _read_as("an .xlsx workbook"):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    _require_size(size)
    with _read_as("an .xlsx workbook"):
        workbook = pd.ExcelFile(io.BytesIO(content), engine="openpyxl")
        visible = [page.title for page in workbook.book.worksheets if page.sheet_state == "visible"]
    names = workbook.sheet_names
    if sheet is None:
        sheet = (visible or names)[0]
        if len(names) > 1:
            warnings.warn(f"The sheet {sheet!r} is read. --sheet chooses among {listed(names)}.", stacklevel=2)
    elif (sheet := {name.casefold(): name for name in names}.get(sheet.casefold(), sheet)) not in names:
        raise ValueError(f"--sheet {sheet} is not in the workbook. Its sheets are {listed(names)}.")
    with _read_as("an .xlsx workbook"):
        n_cells = _extent(workbook.book[sheet])
    require_cells(n_cells)
    with _read_as("an .xlsx workbook"):
        return workbook.parse(sheet, header=None, dtype=object, keep_default_na=False)


def _extent(page: Any) -> int:
    """pandas pads every row to the widest, so one stray cell far out would fill the memory."""
    if (stated := (page.max_row or 0) * (page.max_column or 0)) <= MAX_CELLS:
        return stated
    page.reset_dimensions()  # they count cells that are only formatted
    filled = [(cell.row, cell.column) for row in page.iter_rows() for cell in row if cell.value is not None]
    return max((row for row, _ in filled), default=0) * max((column for _, column in filled), default=0)


def _typed_table(content: bytes, suffix: str, encoding: str) -> pd.DataFrame:
    if suffix == ".parquet":
        from pyarrow import parquet

        with _read_as(_TYPED[suffix]):
            shape = parquet.read_metadata(io.BytesIO(content))
        require_cells(shape.num_rows * shape.num_columns)
        _require_size(sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups)))
    with _read_as(_TYPED[suffix]):
        if suffix == ".parquet":
            return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
        if suffix == ".dta":
            return pd.read_stata(io.BytesIO(content))
        return pd.read_sas(
            io.BytesIO(content), format="sas7bdat", encoding="infer" if encoding == "utf-8" else encoding
        )


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and macros
            yield
    except Exception as error:  # each reader raises whatever it trips on
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ValueError(
            f"it cannot be read as {kind} ({cause}). Check its suffix and that it has no password, or export it as CSV."
        ) from None


def _require_size(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit. Give it as a plain CSV.")


def require_cells(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(f"the table spans {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Use a part of it.")
