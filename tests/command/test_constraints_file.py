import pytest
from internals import ConstraintRows, read_constraints, read_edges

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = ["age", "M. Work", "=x", "mass, kg"]
CLEAN = "constraint,from,to\nrequired,age,M. Work\nforbidden,=x,age\ntier 10,M. Work,=x\ntier 2,age\n"
MEANING = ConstraintRows([("age", "M. Work")], [("=x", "age")], {2: ["age"], 10: ["M. Work", "=x"]})


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "rules.csv").write_bytes(content.encode())
        return read_constraints(tmp_path / "rules.csv", "utf-8", COLUMNS, ["id"])

    return read


SAVED_FORMS = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Excel": "\ufeff" + CLEAN.replace("\n", ",,\r\n,,,,\r\n"),
    "padding": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("req", "REQ").replace("tier ", "Tier").replace("from", "From"),
    "names in capitals": CLEAN.replace("age", "AGE"),
    "comment": CLEAN + "# agreed, with the ward\n",
    "column of remarks": CLEAN.replace("to\n", "to,why\n").replace("M. Work\n", "M. Work,# see the protocol\n"),
    "escaped name": CLEAN.replace("=x", "'=x"),
    "repeated rows": CLEAN + "required,age,M. Work\ntier 2,age\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_mean_the_same(read, form):
    constraints = read(SAVED_FORMS[form])
    assert constraints == MEANING
    assert constraints.as_expert_knowledge().temporal_order == [["age"], ["M. Work", "=x"]]


def test_a_title_is_skipped_aloud(read):
    with pytest.warns(UserWarning, match="Line 1 .* title"):
        assert read("Ward rules,,\n" + CLEAN) == MEANING


def test_a_comma_in_a_name_is_no_delimiter(read):
    assert read("required;mass, kg;age").required == [("mass, kg", "age")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no constraint"),
        ("requird,age,=x\n" + CLEAN, "line 1 starts with 'requird'"),
        ("required age =x\n" + CLEAN, "line 1 starts with 'required age =x'"),
        ("from,to\nage,=x\n", "line 1 starts with 'from'.*required,FROM,TO"),
        (CLEAN + "\nrequired,agee,=x", "line 7 names 'agee'.*Did you mean 'age'"),
        (CLEAN + "required,id,age", "line 6 names 'id', which --ignore"),
        (CLEAN + "required,age", "line 6 needs two different"),
        (CLEAN + "forbidden,age,age", "line 6 needs two different"),
        (CLEAN + "forbidden,age,M. Work", "required on line 2 and forbidden on line 6"),
        (CLEAN + "tier 3,age", "tier 2 on line 5 and in tier 3 on line 6"),
        (CLEAN + "tier 3", "line 6 names no column"),
    ],
)
def test_faults_name_their_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["age,=x\n", "strength;To;From\n0.5;=x;AGE\n"])
def test_edges_are_found_under_their_header(content, tmp_path):
    (tmp_path / "edges.csv").write_text(content)
    assert read_edges(tmp_path / "edges.csv", None, COLUMNS, []) == [("age", "=x")]


def test_a_header_gives_the_order_of_the_columns(read):
    content = (
        "to,why,constraint,from\nM. Work,a trial,required,age\nage,,forbidden,=x\n=x,,tier 10,M. Work\n,,tier 2,age\n"
    )
    assert read(content) == MEANING
