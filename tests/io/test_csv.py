import pandas as pd
import pytest

from pgmpy_superstructure import Notice
from pgmpy_superstructure.tables import read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "pain,ward,dose\nNone,1,0.5\nsévère,2,1.25\nNone,3,2\n"
TABLE = pd.DataFrame({"pain": pd.Categorical(["None", "sévère", "None"]), "ward": [1, 2, 3], "dose": [0.5, 1.25, 2]})
MEASUREMENTS = "x,y\n" + "".join(f"{i}.5,a\n" for i in range(300))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options).reset_index(drop=True)

    return read


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "empty rows": ",,\n" + CLEAN.replace("\n", "\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after each data row": CLEAN.replace("\n", ",\n").replace("dose,", "dose"),
    "padding": CLEAN.replace(",", " ,\u00a0").replace("None", ' "None"', 1),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "write.csv": '"","pain","ward","dose"\n"1","None",1,0.5\n"2","sévère",2,1.25\n"7","None",3,2\n',
    "write.table": '"pain"\t"ward"\t"dose"\n"1"\t"None"\t1\t0.5\n"2"\t"sévère"\t2\t1.25\n"3"\t"None"\t3\t2\n',
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(read, form):
    pd.testing.assert_frame_equal(read(SAVED_FORMS[form]), TABLE)


@pytest.mark.parametrize("title", ["Ward survey\n\n", "Ward survey,,\n,,\n", "sep=,\n# exported\n"])
def test_a_title_is_skipped_aloud(read, title):
    with pytest.warns(UserWarning, match="Line 3 is taken as the header"):
        pd.testing.assert_frame_equal(read(title + CLEAN), TABLE)


def test_the_header_line_can_be_given(read):
    pd.testing.assert_frame_equal(read("Wards, north, south\n" + CLEAN, header_line=2), TABLE)


def test_the_encodings_of_spreadsheets_need_no_naming(read):
    pd.testing.assert_frame_equal(read(CLEAN.encode("utf-16")), TABLE)
    with pytest.warns(Notice, match="read as cp1252, which gives the letters 'è', 'é'"):
        pd.testing.assert_frame_equal(read(CLEAN.encode("cp1252")), TABLE)


def test_other_encodings_need_naming(read):
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode("utf-16-le"))
    pd.testing.assert_frame_equal(read(CLEAN.encode("utf-16-le"), encoding="utf-16-le"), TABLE)


def test_commas_in_names_do_not_outvote_semicolons(read):
    assert read("mass, kg;height, m\n70,5;1,8\n").to_dict("list") == {"mass, kg": [70.5], "height, m": [1.8]}


def test_row_names_are_left_out(read):
    assert list(read("a,b\nAnn,x,y\nBob,y,y\n")) == ["a", "b"]


def test_empty_cells_and_na_are_missing(read):
    table = read("a,b,c\nx,1,NA\nNA,,0.5\n,NA,\nNone,2,1\n")
    assert table.isna().sum().tolist() == [2, 2, 2]
    assert table["a"].cat.categories.tolist() == ["None", "x"]
    assert table["b"].dtype == "Int64"


def test_na_replaces_the_default_marker(read):
    table = read("region,b\nNA,?\nEU,1\n,2\n", na=["?"])
    assert table["region"].dropna().tolist() == ["NA", "EU"]
    assert table["b"].dropna().tolist() == [1, 2]


@pytest.mark.parametrize("start", ["x,y\n0.5,a\n", MEASUREMENTS], ids=["few", "many"])
@pytest.mark.parametrize("cell", ["-999", "-999.0", " -999 ", ""])
def test_a_numeric_missing_code(read, start, cell):
    column = read(f"{start}{cell},b\n", na=["-999"])["x"]
    assert column.iloc[0] == 0.5
    assert column.isna().tolist() == [False] * (len(column) - 1) + [True]


def test_many_decimal_commas(read):
    assert read(MEASUREMENTS.replace(",", ";").replace(".", ","))["x"].tolist() == [i + 0.5 for i in range(300)]


def test_decimal_settles_an_ambiguous_mark(read):
    assert read("a;b\n1.234;x\n", decimal=".")["a"].tolist() == [1.234]
    assert read('a,b\n"1,5",x\n', decimal=",")["a"].tolist() == [1.5]


def test_genotypes_differ_by_their_case(read):
    assert read("gene,b\nAA,1\nAa,1\naa,2\n")["gene"].nunique() == 3
    assert read("gene,b\nAABb,1\nAaBb,1\naabb,2\n")["gene"].nunique() == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nx,1\ny,2\nx,two\n", "'b'.*'two'"),
        ('a,b\n"x,1\ny",2\nz,1\n', "stray quote.*line 2"),
    ],
)
def test_doubtful_files_are_read_with_a_warning(read, content, message):
    with pytest.warns(UserWarning, match=message):
        read(content)


FAULTS = {
    "empty": (" \n,,\n", "empty"),
    "header only": ("a,b\n", "no rows below the header on line 1"),
    "one column": ("a b\nx y\n", "only one column"),
    "duplicate name": ("a,b, a\n1,2,3\n", "repeats 'a' in columns 1, 3"),
    "blank name": ("a,,c\n1,2,3\n", "no name for column 2"),
    "blank first name": (",b,c\nx,2,3\nx,3,4\n", "no name for column 1"),
    "blank one of two names": ("a,\nx,y\nz,w\n", "line 1 is either a title or a header"),
    "short header": ("a,b\nx,1,2\nx,2,3\n", "line 2 has 3 cell"),
    "short row": ("a,b,c\n1,2,3\n\n1,2\n", "line 4 has 2 cell"),
    "late short row": (MEASUREMENTS + "1.5\n", "line 302 has 1 cell"),
    "late long row": (MEASUREMENTS + "1.5,a,b\n", "line 302 has 3 cell"),
    "long row that starts a chunk": ("a,b\n" + "x,y\n" * 2**18 + "x,y,z\nx,y\n", f"line {2**18 + 2} has 3 cell"),
    "unclosed quote": ('a,b\nx,y\n"x,y\nx,y\n', "line 3 .*unclosed quote"),
    "unclosed quote in the last column": ('a,b\nx,y\nx,"y\nx,y\n', "line 3 .*unclosed quote"),
    "unclosed quote in a long file": ('a,b\nx,y\nx,"y\n' + "x,y\n" * 50_000, "line 3 .*unclosed quote"),
    "no header above labels": ("yes,no\nno,no\nyes,yes\n", "line 1 looks like a row of data"),
    "no header above numbers": ("0.5,1.7\n2.5,3.5\n1.1,0.2\n", "--no-header.*--header-line 1"),
    "no header above identifiers": ("P1,54,yes\nP2,61,no\nP3,47,yes\n", "--no-header"),
    "word among numbers": (MEASUREMENTS + "low,a\n", "line 302 has 'low' in column 'x'.*--na"),
    "two currencies": ("a,b\n" + "".join(f"{'$€'[i % 2]}{i},x\n" for i in range(30)), "in column 'a'.*one unit"),
    "a unit on some numbers": (MEASUREMENTS + "5k,a\n", "line 302 has '5k' in column 'x'"),
    "ambiguous point": ("a;b\n1.234;x\n", "line 2 has '1.234'.*--decimal"),
    "ambiguous comma": ("a\tb\n1,234\tx\n", "line 2 has '1,234'.*--decimal"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_named(read, fault):
    content, message = FAULTS[fault]
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(("option", "flag"), [({"encoding": "utf-9"}, "--encoding"), ({"header_line": 9}, "--header")])
def test_bad_options_are_named(read, option, flag):
    with pytest.raises(ValueError, match=flag):
        read(CLEAN, **option)


@pytest.mark.parametrize("cells", [["1.234", "2.345"], ["?", "x"], ["a", "A"], [f"{i} kg" for i in range(30)]])
def test_an_ignored_column_is_not_checked(read, cells):
    content = "note;a;note\n" + "".join(f"{cell};{i % 2};\n" for i, cell in enumerate(cells))
    assert list(read(content, ignore=["note"])) == ["a"]


def test_categorical_labels_stay_as_written_in_numeric_order(read):
    table = read("code,b\n10,x\n01,x\n1.50,x\nV57,x\n1,x\nNA,x\n", categorical=["code"])
    assert table["code"].dropna().tolist() == ["10", "01", "1.50", "V57", "1"]
    assert table["code"].cat.categories.tolist() == ["01", "1", "1.50", "10", "V57"]
    assert read(MEASUREMENTS, categorical=["x"])["x"].iloc[-1] == "299.5"


def test_categorical_states_that_differ_in_case_stay_apart_aloud(read):
    with pytest.warns(UserWarning, match="'A' and 'a'"):
        read("gene,b\nA,1\na,2\n", categorical=["gene"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["Ward"]}, "--ignore names 'Ward'.*Did you mean 'ward'"),
        ({"categorical": ["x"]}, "--categorical names 'x'"),
        ({"ignore": list(TABLE)}, "leaves no column"),
    ],
)
def test_bad_selections_are_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_too_many_columns_are_refused(read):
    with pytest.raises(ValueError, match="10,001 columns, and the limit is 10,000"):
        read((",".join(map(str, range(10_001))) + "\n") * 3)


CATEGORIES = "a,x\nb,y\n" * 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("code,y\n01,a\n1,b\n10,a\n", "'01' and '1' are the same.*--categorical"),
        ("code,y\n250.1,a\n250.10,b\n401.9,a\n", "'250.1' and '250.10' are the same"),
        ("Study,Leeds\nward,arm\n" + CATEGORIES, "Line 2 is left out as part of the header.*--header-line"),
    ],
)
def test_likely_misreadings_are_said_aloud(read, content, message):
    with pytest.warns(UserWarning, match=message):
        read(content)


def test_censored_measurements_are_refused(read):
    with pytest.raises(ValueError, match=r"line 302 has '<0\.1' in column 'x'"):
        read(MEASUREMENTS + "<0.1,a\n<0.5,a\n>20,a\n>50,a\n")


@pytest.mark.parametrize(
    ("content", "separator"),
    [
        (CLEAN.replace(",", " "), "space"),
        (CLEAN.replace(",", " \t  ").replace("\n", "  \n "), " "),
        (CLEAN.replace(",", ":"), ":"),
    ],
)
def test_a_named_separator(read, content, separator):
    pd.testing.assert_frame_equal(read(content, separator=separator), TABLE)


@pytest.mark.parametrize(("separator", "message"), [("::", "one punctuation mark"), (";", "leaves one column")])
def test_a_wrong_separator_is_named(read, separator, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, separator=separator)


def test_without_a_header_every_row_is_data(read):
    pd.testing.assert_frame_equal(
        read(CLEAN.partition("\n")[2], no_header=True), TABLE.set_axis(["V1", "V2", "V3"], axis=1)
    )
    assert len(read("x,,\ny,1,2\n", no_header=True)) == 2


@pytest.mark.parametrize("twin", ["YES", "yes.", "\uff59\uff45\uff53"])
def test_a_word_gets_its_commonest_spelling(read, twin):
    with pytest.warns(UserWarning, match=f"'{twin}' as 'yes'"):
        answers = read(f"answer,arm\nyes,a\n{twin},b\nno,a\nyes,b\n")["answer"]
    assert answers.tolist() == ["yes", "yes", "no", "yes"]


@pytest.mark.parametrize("rows", ["x,1\ny,2\n", "1,0.5\n2,2.5\n"])
def test_a_row_of_totals_is_no_observation(read, rows):
    with pytest.warns(Notice, match="Line 4 is left out as totals"):
        pd.testing.assert_frame_equal(read(f"a,b\n{rows}Total,3\n"), read(f"a,b\n{rows}"))
