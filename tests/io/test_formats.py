import gzip
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from internals import limits

from pgmpy_superstructure.tables import read_table

TABLE = pd.DataFrame({"pain": pd.Categorical(["None", "sévère", "None"]), "ward": [1, 2, 3], "dose": [0.5, 1.25, 2]})


def read(path, **options):
    return read_table(path, **options).reset_index(drop=True)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return book


WRITERS = {
    "t.XLSX": lambda path: TABLE.to_excel(path, index=False, engine="openpyxl"),
    "indexed.xlsx": TABLE.to_excel,
    "offset.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=3, startcol=2),
    "t.parquet": TABLE.to_parquet,
    "indexed.parquet": TABLE.set_index("pain").to_parquet,
    "t.dta": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "t.dta.gz": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    **{f"t.csv.{suffix}": lambda path: TABLE.to_csv(path, index=False) for suffix in ("gz", "zip", "bz2", "xz")},
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), TABLE)


def test_a_sas_data_set():
    """The file is TABLE, from R's haven."""
    pd.testing.assert_frame_equal(
        read(Path(__file__).parents[1] / "inputs/three-rows.sas7bdat"), TABLE.astype({"ward": float})
    )


def test_a_sheet_is_chosen_aloud_or_by_name(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, Pilot=[["a", "b"], ["x", "y"]], Data=[list(TABLE), *TABLE.itertuples(index=False, name=None)])
    with pytest.warns(UserWarning, match="'Pilot' is read"):
        assert list(read(path)) == ["a", "b"]
    pd.testing.assert_frame_equal(read(path, sheet="data"), TABLE)
    with pytest.raises(ValueError, match="Its sheets are 'Pilot', 'Data'"):
        read(path, sheet="Other")


def test_a_sheet_meets_the_checks_of_a_csv(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, Data=[["Survey"], [], ["x", "y", "z"], *([i + 0.5, "a", 1] for i in range(30)), ["low", "a", 2]])
    with pytest.warns(UserWarning, match="Line 3"), pytest.raises(ValueError, match="line 34 has 'low' in column 'x'"):
        read(path)
    workbook(path, Data=[["x", "x"], [1, 2]])
    with pytest.raises(ValueError, match="repeats 'x'"):
        read(path)
    workbook(path, Data=[["x", "y"], [0.5, "a"], ["1,5", "b"]])
    assert read(path, decimal=",")["x"].tolist() == [0.5, 1.5]


def test_a_stray_far_cell_is_refused(tmp_path):
    book = workbook(tmp_path / "t.xlsx", Data=[["x", "y"], [1, 2]])
    book["Data"]["XFD100000"] = "here"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="the limit is 100,000,000"):
        read(tmp_path / "t.xlsx")


def test_an_archive_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("folder/t.csv", TABLE.to_csv(index=False))
        archive.writestr("__MACOSX/folder/._t.csv", "")
    pd.testing.assert_frame_equal(read(tmp_path / "t.zip"), TABLE)
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", "")
    with pytest.raises(ValueError, match=r"'other\.csv', where one table"):
        read(tmp_path / "t.zip")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.zip", "t.XLSX", "t.parquet"])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(ValueError, match="unpacks to over"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("arff", "ARFF"),
        ("sav", "SPSS"),
        ("rds", "R data"),
        ("xls", "other than .xlsx"),
        ("xlsx", "as an .xlsx"),
        ("parquet", "Parquet"),
        ("dta", "Stata"),
        ("sas7bdat", "SAS"),
        ("zip", ".zip"),
        ("gz", ".gz"),
    ],
)
def test_an_unreadable_file_is_named_for_what_it_is(tmp_path, suffix, message):
    (tmp_path / f"t.{suffix}").write_bytes(gzip.compress(b"a,b\n1,2\n")[:-9])
    with pytest.raises(ValueError, match=message):
        read(tmp_path / f"t.{suffix}")
