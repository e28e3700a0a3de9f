"""Parquet, Stata, SPSS and SAS files keep the types that they store."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from internals import limits
from typer.testing import CliRunner

from pgmpy_superstructure.cli import app
from pgmpy_superstructure.tables import read_table

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "sav": lambda table, path: pyreadstat.write_sav(table, path),
}
LABELLERS = {
    "dta": lambda table, path, labels: table.to_stata(path, write_index=False, version=118, value_labels=labels),
    "sav": lambda table, path, labels: pyreadstat.write_sav(table, path, variable_value_labels=labels),
}


@pytest.fixture
def stored(tmp_path):
    def stored(suffix, table, labels=None):
        path = tmp_path / f"t.{suffix}"
        table = pd.DataFrame(table)
        LABELLERS[suffix](table, path, labels) if labels else WRITERS[suffix](table, path)
        return path

    return stored


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done


def cells(series):
    return [None if pd.isna(cell) else cell for cell in series]


@pytest.mark.slow
@pytest.mark.parametrize("command", [["analyze", "--bootstrap", 0], ["learn", "--missing", "keep"]])
def test_every_format_gives_the_same_graph(command, stored, tmp_path):
    rng = np.random.default_rng(0)
    age, ward = rng.integers(20, 50, 400), rng.choice(["day", "sévère", "None"], 400)
    level = (age / 10 + (ward == "day") + rng.normal(size=400)).round(3)
    grade = pd.Series(np.searchsorted([3, 4.5], level + rng.normal(size=400)), dtype="Int32").mask(age == 30)
    table = {"age": age, "ward": ward, "level": level, "grade": grade, "ill": level + rng.normal(size=400) > 4}
    outcomes = set()
    for suffix in WRITERS:
        done = run(command[0], stored(suffix, table), "--out", tmp_path, *command[1:])
        score = next(line for line in done.stdout.splitlines() if "Score" in line)
        outcomes.add((score, (tmp_path / "edges.csv").read_text()))
    assert len(outcomes) == 1 and outcomes.pop()[1].count("\n") > 2


@pytest.mark.parametrize("suffix", ["parquet", "dta", "sav"])
def test_text_stays_text_and_whole_numbers_stay_whole(suffix, stored):
    path = stored(suffix, {"region": ["NA", "EU", ""], "code": ["01", "1", "2"], "n": pd.array([1, None, 3], "Int32")})
    table = read_table(path)
    assert cells(table["region"]) == ["NA", "EU", None] and cells(table["code"]) == ["01", "1", "2"]
    assert table["n"].dtype == "Int64" and table.index.tolist() == [2, 3, 4]
    table = read_table(path, na=["NA", "3"], continuous=["code"])
    assert cells(table["region"]) == [None, "EU", None] and cells(table["n"]) == [1, None, None]
    assert table["code"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("suffix", ["parquet", "dta"])
def test_single_precision_keeps_its_short_digits(suffix, stored):
    path = stored(suffix, {"dose": np.float32([0.1, -99.9, 0.3])})
    assert cells(read_table(path, na=["-99.9"])["dose"]) == [0.1, None, 0.3]


@pytest.mark.notices("possible_missing_code")
@pytest.mark.parametrize("suffix", LABELLERS)
def test_a_label_does_not_hide_its_code(suffix, stored):
    path = stored(suffix, {"age": [-9, *range(60, 91)]}, {"age": {-9: "refused", 90: "90 or older"}})
    with pytest.warns(UserWarning, match="'-9 = refused' is read as a gap"):
        assert cells(read_table(path)["age"]) == [None, *range(60, 91)]
    for missing in ("-9", "refused"):
        with pytest.warns(UserWarning, match="read as numbers, with the labelled values '90 = 90 or older' among"):
            assert cells(read_table(path, na=[missing])["age"]) == [None, *range(60, 91)]


@pytest.mark.parametrize("suffix", LABELLERS)
def test_labelled_codes_are_categories_in_the_order_of_the_codes(suffix, stored):
    path = stored(suffix, {"pain": [3, 1, 2, 8, 9]}, {"pain": {1: "none", 3: "bad", 8: "other", 9: "other"}})
    with pytest.warns(UserWarning, match="several codes with the same label: 'other'"):
        pain = read_table(path)["pain"]
    assert pain.cat.categories.tolist() == ["none", "2", "bad", "other (8)", "other (9)"] and pain.iloc[0] == "bad"
    with pytest.warns(UserWarning, match="read as numbers"):
        assert cells(read_table(path, na=["other"], continuous=["pain"])["pain"]) == [3, 1, 2, None, None]


def test_what_spss_declares_missing_or_ordinal_is_so(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"pain": [2, 1, 9], "income": [1.5, 9998, 2.5], "arm": ["a", "x", "b"]}),
        tmp_path / "t.zsav",
        compress=True,
        variable_value_labels={"pain": {1: "none", 2: "bad", 9: "refused"}, "arm": {"a": "drug", "b": "placebo"}},
        missing_ranges={"pain": [9], "income": [{"lo": 9990, "hi": 9999}], "arm": ["x"]},
        variable_measure={"pain": "ordinal"},
    )
    table = read_table(tmp_path / "t.zsav")
    assert table["pain"].dtype == pd.CategoricalDtype(["none", "bad"], ordered=True)
    assert [cells(table[name]) for name in table] == [
        ["bad", "none", None],
        [1.5, None, 2.5],
        ["drug", None, "placebo"],
    ]


def old_stata_file(folder, text, encoding):
    as_bytes = text.encode(encoding).decode("latin-1")  # pandas writes these
    pd.DataFrame({"answer": [as_bytes, "no"]}).to_stata(folder / "t.dta", write_index=False, version=114)
    return folder / "t.dta"


def test_the_text_of_an_old_stata_file_tells_its_encoding(tmp_path):
    assert read_table(old_stata_file(tmp_path, "да", "utf-8"))["answer"].tolist() == ["да", "no"]
    assert read_table(old_stata_file(tmp_path, "да", "cp1251"), encoding="cp1251")["answer"].tolist() == ["да", "no"]
    with pytest.warns(UserWarning, match="does not say how its text is encoded"):
        assert read_table(old_stata_file(tmp_path, "5 € “net”", "cp1252"))["answer"].iloc[0] == "5 € “net”"


def changed_sas_file(folder, new_bytes):
    content = bytearray((Path(__file__).parents[1] / "inputs/three-rows.sas7bdat").read_bytes())
    for place, byte in new_bytes.items():
        content[place] = byte
    (folder / "t.sas7bdat").write_bytes(content)
    return folder / "t.sas7bdat"


def test_a_sas_file_may_declare_no_encoding(tmp_path):
    assert "sévère" in read_table(changed_sas_file(tmp_path, {70: 0}))["pain"].tolist()


def test_a_row_that_sas_deleted_is_left_out(tmp_path):
    n_deleted, page_flags, deleted_rows = 11_536, 12_320, 12_400
    path = changed_sas_file(tmp_path, {n_deleted: 1, page_flags: 0x80, deleted_rows: 0b0100_0000})
    assert read_table(path)["ward"].tolist() == [1, 3]


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file(tmp_path, version):
    table = pd.DataFrame({"BMI": [0.0, 21.5, np.nan], "ARM": ["a", "b", ""], "SEEN": [0.0, 366, np.nan]})
    pyreadstat.write_xport(table, tmp_path / "t.XPT", file_format_version=version, variable_format={"SEEN": "DATE9"})
    read = read_table(tmp_path / "t.XPT")
    assert [cells(read[name]) for name in read] == [
        [0, 21.5, None],
        ["a", "b", None],
        ["1960-01-01", "1961-01-01", None],
    ]


@pytest.mark.parametrize(
    ("suffix", "display", "number"),
    [
        *(("dta", display, 21_915) for display in ("%td", "%tdnn/dd/CCYY", "%-tdMon_YY", "%dD_m_Y")),
        ("dta", "%tcDDmonCCYY_HH:MM", 21_915 * 86_400_000),
        ("dta", "%tmCCYY-NN", 720),
        *(("sav", display, 13_797_216_000) for display in ("ADATE10", "MOYR8", "QYR8", "WKYR10", "DATETIME20.2")),
    ],
)
def test_a_date_is_the_same_in_any_display_format(tmp_path, suffix, display, number):
    write = getattr(pyreadstat, f"write_{suffix}")
    write(
        pd.DataFrame({"seen": [number, np.nan], "x": 1.5}), tmp_path / f"t.{suffix}", variable_format={"seen": display}
    )
    assert cells(read_table(tmp_path / f"t.{suffix}")["seen"]) == ["2020-01-01", None]


@pytest.mark.parametrize("display", ["DTIME11", "TIME8"])
def test_a_duration_keeps_its_days(tmp_path, display):
    table = pd.DataFrame({"stay": [5_400, 91_800, np.nan]})
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_format={"stay": display})
    assert cells(read_table(tmp_path / "t.sav")["stay"] / pd.Timedelta(hours=1)) == [1.5, 25.5, None]


def test_the_label_of_a_stata_missing_value_can_be_named(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"age": [61.5, "a", 47.0]}, dtype=object),
        tmp_path / "t.dta",
        missing_user_values={"age": ["a"]},
        variable_value_labels={"age": {"a": "refused"}},
    )
    assert cells(read_table(tmp_path / "t.dta", na="refused")["age"]) == [61.5, None, 47]


def test_the_placeholder_index_of_dask_is_no_column(stored):
    table = pd.DataFrame({"x": [0.5, 1.5]}, pd.Index([0, 0], name="__null_dask_index__"))
    assert list(read_table(stored("parquet", table))) == ["x"]


def test_a_delta_table_is_refused(tmp_path):
    (tmp_path / "t/_delta_log").mkdir(parents=True)
    pd.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / "t/part-0.parquet")
    with pytest.raises(ValueError, match=r"a Delta table.*deleted"):
        read_table(tmp_path / "t")


def test_parquet_keeps_categories_and_their_order(stored):
    pain = pd.Categorical(["mild", "none", "bad"], ["none", "mild", "bad"], ordered=True)
    columns = {"pain": pain, "site": pd.Categorical([10, 2, 10]), "cost": [Decimal("1.5"), None, Decimal("2")]}
    table = read_table(stored("parquet", columns))
    assert table["pain"].dtype == pain.dtype and table["site"].cat.categories.tolist() == ["2", "10"]
    assert cells(table["cost"]) == [1.5, None, 2]


def test_the_levels_of_a_multiindex_are_joined(stored):
    table = read_table(stored("parquet", {("dose", "am"): [1, 2], ("dose", "pm"): [3, 4], ("age", ""): [5, 6]}))
    assert list(table) == ["dose am", "dose pm", "age"]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    table = pd.DataFrame({"dose": [0.5, 1.5, 2.5], "site": ["a", "a", "b"]})
    table.to_parquet(tmp_path / "parts", partition_cols=["site"])
    (tmp_path / "parts/_SUCCESS").touch()
    assert read_table(tmp_path / "parts").to_dict("list") == table.to_dict("list")
    pd.DataFrame({"other": [1]}).to_parquet(tmp_path / "parts/site=b/stray.parquet")
    with pytest.raises(ValueError, match="only some of its files have"):
        read_table(tmp_path / "parts")
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="no Parquet file"):
        read_table(tmp_path / "empty")


def test_one_timestamp_is_one_state(stored):
    day = datetime.datetime(2020, 1, 1)
    seen = read_table(stored("parquet", {"seen": [day] * 120_000 + [day.replace(hour=9)], "x": 1}))["seen"]
    assert seen.cat.categories.tolist() == ["2020-01-01", "2020-01-01 09:00:00"]


def test_the_size_limit_counts_what_comes_out(stored, monkeypatch):
    path = stored("parquet", {"note": ["x" * 1_000] * 5_000})  # one dictionary entry in the file
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(ValueError, match="unpacks to over"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["parquet", "dta", "sav", "xlsx"])
def test_the_cells_are_limited(suffix, stored, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 50)
    with pytest.raises(ValueError, match="the limit is 50"):
        read_table(stored(suffix, {"a": range(30), "b": 1}))


@pytest.fixture
def predict(stored, tmp_path):
    """With a model in which an age over 50 means ill."""
    run(
        "analyze",
        stored("csv", {"Age": np.arange(200) / 2, "ill": np.arange(200) > 100}),
        "--out",
        tmp_path,
        "--bootstrap",
        0,
    )
    arguments = ["--target", "ill", "--out", str(tmp_path / "p.csv")]
    return lambda path: CliRunner().invoke(app, ["predict", str(tmp_path), str(path), *arguments])


@pytest.mark.parametrize(("suffix", "lines"), [("csv", [2, 4])] + [(suffix, [2, 3]) for suffix in list(WRITERS)[1:]])
def test_predict_matches_letter_case_and_says_where_each_row_is(suffix, lines, predict, stored, tmp_path):
    assert predict(stored(suffix, {"note": ["two\nlines", "one"], "AGE": [90, 10]})).exit_code == 0
    assert pd.read_csv(tmp_path / "p.csv")[["line", "ill"]].to_numpy().tolist() == [[lines[0], True], [lines[1], False]]


def test_predict_refuses_an_ambiguous_header(predict, stored):
    assert "ambiguous" in predict(stored("csv", {"age": [1], "AGE": [2]})).stderr


@pytest.mark.notices("possible_missing_code")
def test_predict_takes_the_code_of_a_labelled_measurement(predict, stored, tmp_path):
    assert predict(stored("dta", {"Age": [90]}, {"Age": {90: "90 or older"}})).exit_code == 0
    assert pd.read_csv(tmp_path / "p.csv")["ill"].tolist() == [True]


@pytest.mark.parametrize("continuous", [[], ["ecog"]])
def test_labels_that_are_numbers_are_the_values(continuous, stored):
    path = stored("dta", {"ecog": [1, 2, 3, 9]}, {"ecog": {1: "0", 2: "1", 3: "2", 9: "unknown"}})
    assert cells(read_table(path, na=["1", "9"], continuous=continuous)["ecog"]) == [0, None, 2, None]


def test_a_label_is_not_merged_with_the_code_that_it_spells(stored):
    with pytest.warns(UserWarning, match="same label"):
        table = read_table(stored("dta", {"n": [5, 9, 1]}, {"n": {1: "one", 2: "two", 9: "5"}}))
    assert table["n"].tolist() == ["5 (5)", "5 (9)", "one"]


@pytest.mark.parametrize("period", ["td", "tw", "tm", "tq", "th", "ty"])
def test_statas_periods_are_the_dates_that_pandas_reads(period, tmp_path):
    days = pd.DataFrame({"seen": pd.to_datetime(["1955-11-20", "2020-08-15", None])})
    days.to_stata(tmp_path / "t.dta", write_index=False, convert_dates={"seen": period})
    expected = pd.to_datetime(pd.read_stata(tmp_path / "t.dta")["seen"]).dt.strftime("%Y-%m-%d")
    assert cells(read_table(tmp_path / "t.dta")["seen"]) == cells(expected)


def test_the_parts_of_a_folder_keep_their_order_and_their_text(tmp_path):
    (tmp_path / "code=01").mkdir()
    for number in range(12):
        pd.DataFrame({"n": [number]}).to_parquet(tmp_path / f"code=01/part.{number}.parquet")
    assert read_table(tmp_path).to_dict("list") == {"n": list(range(12)), "code": ["01"] * 12}
