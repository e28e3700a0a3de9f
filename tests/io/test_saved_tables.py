"""Tables as their owners save them give the clean table."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgmpy_superstructure import InputError, Notice, analyze
from pgmpy_superstructure.tables import read_table

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": rng.integers(18, 80, 60),
        "cost": rng.lognormal(7, 1, 60).round(2),
        "cycles": pd.Categorical(rng.choice(["No", "Yes"], 60)),
    }
)
HEADER, *ROWS = csv.reader(TABLE.to_csv(index=False).splitlines())


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "t.csv"

    def read(rows, delimiter=",", **options):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(rows)
        path.write_bytes(text.getvalue().encode())
        return read_table(path, **options).reset_index(drop=True)

    return read


SUMS = [TABLE["age"].sum(), TABLE["cost"].sum().round(2)]
LAYOUTS = {
    "a survey's three headers": [HEADER, ["Your age?", "Cost?", "Do you cycle?"], ['{"Id":"Q1"}'] * 3, *ROWS],
    "commented headers": [["#Age", "Cost", "Cycles"], ["#NUMBER", "NUMBER", "STRING"], ["#1", "1", "1"], HEADER, *ROWS],
    "units": [HEADER, ["years", "€", ""], *ROWS],
    "headings of groups": [["Patient", "", "Habits"], HEADER, *ROWS],
    "notes with values": [["Exported", "2024-01-31"], ["Site", "Leeds", ""], HEADER, *ROWS],
    "a title with commas": [["Wards", "north", "south", "east"], HEADER, *ROWS],
    "joined files": [HEADER, *ROWS[:30], HEADER, *ROWS[30:]],
    "footnotes": [HEADER, *ROWS, ["* in 2024"], ["Source: registry", "", ""], ["(60 rows)"]],
    "totals and means": [HEADER, *ROWS, [*SUMS, "Total"], ["Mean", "1500.5", ""]],
    "unlabelled totals": [HEADER, *ROWS, [*SUMS, ""]],
    "totals on top": [HEADER, [*SUMS, "All"], *ROWS],
}


@pytest.mark.notices("header_line", "rows_left_out")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_observations_are_read(read, layout):
    pd.testing.assert_frame_equal(read(LAYOUTS[layout]), TABLE)


@pytest.mark.notices("header_line")
def test_a_header_may_start_as_a_comment_does(read):
    assert list(read([["##version 2"], ["#age", *HEADER[1:]], *ROWS])) == ["#age", "cost", "cycles"]


@pytest.mark.parametrize("row", [["n/a", "?", "Yes"], ["", "", "Maybe"], ["44", "", ""]])
@pytest.mark.parametrize("place", [0, 60])
def test_a_row_with_gaps_or_a_rare_state_is_an_observation(read, row, place):
    assert len(read([HEADER, *ROWS[:place], row, *ROWS[place:]])) == 61


def test_a_state_named_total_is_an_observation(read):
    assert (
        len(read([["operation", "age"], *([["Partial", "Total"][at // 30], row[0]] for at, row in enumerate(ROWS))]))
        == 60
    )


@pytest.mark.parametrize("word", ["NaN", "n/a", "#DIV/0!", "#N/A", "#WERT!", "NULL", ".", "?", "missing", "Not known"])
def test_a_word_for_a_gap_among_numbers(read, word):
    table = read([HEADER, *ROWS, [word, word, "No"], ROWS[0]])
    assert table.iloc[60, :2].isna().all() and table["cost"].iloc[:60].equals(TABLE["cost"])


def test_a_word_for_a_gap_among_labels(read):
    assert read([HEADER, *ROWS, [50, 1.5, "N/A"]])["cycles"].cat.categories.tolist() == ["No", "Yes"]


SPELLINGS = {
    "thousands": (",", lambda value: f"{value:,.2f}"),
    "dollars": (",", lambda value: f"{'-' * (value < 0)}${abs(value):,.2f}"),
    "accounting": ("\t", lambda value: f"$ ({-value:,.2f})" if value < 0 else f"$ {value:,.2f}"),
    "German": (";", lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))),
    "French": (";", lambda value: f"{value:,.2f}".replace(",", "\u202f").replace(".", ",")),
    "Swiss": (";", lambda value: f"{value:,.2f}".replace(",", "'")),
    "a true minus": (",", lambda value: f"{value:.2f}".replace("-", "\u2212")),
    "per cent": (",", lambda value: f"{value:.2f}%"),
    "a unit": (",", lambda value: f"{value:.2f} mg/dL"),
    "quoted decimal commas": (",", lambda value: f"{value:.2f}".replace(".", ",")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=10)
@given(cents=st.lists(st.integers(-(10**9), 10**9), min_size=25, max_size=30, unique=True))
def test_numbers_as_people_write_them(read, spelling, cents):
    delimiter, spelt = SPELLINGS[spelling]
    values = [cent / 100 for cent in cents]
    assert read([["x", "ward"], *([spelt(value), "a"] for value in values)], delimiter)["x"].tolist() == values


@pytest.mark.parametrize("cells", [["1,230", "987"], ["$1,230", "$987"]])
def test_a_comma_may_show_that_it_parts_thousands(cells, read):
    assert read([["x", "ward"], *([cell, "a"] for cell in cells)])["x"].tolist() == [1230, 987]


@pytest.mark.parametrize("labels", [["5 mg", "10 mg"], ["(1)", "(2)"], ["1,2", "1,2,3"], ["4A", "4B"]])
def test_a_few_labels_with_digits_stay_labels(read, labels):
    assert read([["x", "y"], *([label, 1] for label in labels)])["x"].tolist() == labels


LEVELS = np.exp(rng.normal(5, 2, (120, 1)) + rng.normal(0, 0.2, (120, 8))).round(2)
GENES = pd.DataFrame(LEVELS, [f"{'ABCDEF'[row % 6]}PX{row}" for row in range(120)]).add_prefix("S")


@pytest.mark.parametrize("corner", ["", "gene"])
def test_genes_in_rows_are_refused_or_turned(read, corner):
    rows = [[corner, *GENES], *GENES.itertuples()]
    with pytest.raises(InputError, match=r"--transpose.*--no-transpose"):
        read(rows)
    assert len(read(rows, transpose=False)) == 120
    turned = read(rows, transpose=True)
    assert turned.pop("sample").tolist() == list(GENES)
    pd.testing.assert_frame_equal(turned, GENES.T.reset_index(drop=True), check_column_type=False)


def test_annotations_are_no_samples_and_repeated_genes_stay_apart(read):
    rows = [[name, 100 + at, "a kinase", *levels] for at, (name, *levels) in enumerate(GENES.itertuples())]
    rows[1][0] = rows[0][0]
    with pytest.warns(Notice, match="'Entrez_Gene_Id', 'Description' describe the rows"):
        turned = read([["Hugo_Symbol", "Entrez_Gene_Id", "Description", *GENES], *rows], "\t", transpose=True)
    assert turned.shape == (8, 121) and list(turned)[1:4] == ["APX0 (line 2)", "APX0 (line 3)", "CPX2"]


def test_a_typed_file_is_turned_too(tmp_path):
    GENES.rename_axis("gene").to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="--transpose"):
        read_table(tmp_path / "t.parquet")
    assert np.array_equal(read_table(tmp_path / "t.parquet", transpose=True).iloc[:, 1:], LEVELS.T)


def test_genes_in_the_rows_of_a_frame_are_refused():
    with pytest.raises(InputError, match=r"data\.T"):
        analyze(GENES)


def test_repeated_measurements_of_patients_are_not_taken_for_genes(read):
    assert (
        len(
            read(
                [
                    ["patient", *(f"week{at}" for at in range(8))],
                    *([f"P{at:03}", *row] for at, row in enumerate(LEVELS)),
                ]
            )
        )
        == 120
    )
