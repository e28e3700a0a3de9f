"""roots, --root and --tier."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import skeleton
from pgmpy.causal_discovery import ExpertKnowledge
from sklearn.base import clone
from typer.testing import CliRunner

from pgmpy_superstructure import COS, PERM, analyze, bootstrap, causal_discovery, hill_climb
from pgmpy_superstructure.cli import app

NAMES = ["age", "bmi", "crp", "death, any"]
DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1), columns=NAMES)


@settings(max_examples=10)
@given(st.lists(st.sampled_from(NAMES), min_size=1))
def test_a_root_is_the_same_as_forbidding_every_arc_into_it_from_other_columns(roots):
    forbidden = ExpertKnowledge([(other, root) for root in roots for other in NAMES if other not in roots])
    expected = COS(DATA).estimate(expert_knowledge=forbidden, n_jobs=1)
    assert skeleton(COS(DATA).estimate(roots=roots, n_jobs=1)) == skeleton(expected)
    for dag in (
        PERM(DATA).estimate("auto", roots=tuple(roots), refine=True, n_jobs=1),
        clone(causal_discovery.PERM(roots=np.array(roots), n_jobs=1)).fit(DATA).causal_graph_,
        hill_climb(DATA, roots=set(roots), n_jobs=1).dag,
        bootstrap(PERM, DATA, 2, roots=pd.Index(roots), n_jobs=1, show_progress=False).consensus,
    ):
        assert all(set(dag.pred[root]) <= set(roots) for root in roots)
        assert dag.number_of_edges() >= (len(set(roots)) < len(NAMES))


def test_roots_combine_with_knowledge_and_change_nothing_of_the_callers():
    knowledge = ExpertKnowledge(required_edges=[("crp", "age")])
    before = copy.deepcopy(vars(knowledge))
    roots = ["crp", "bmi"]
    pdag = PERM(DATA).estimate(roots=roots, expert_knowledge=knowledge, return_type="pdag")
    assert {("crp", "age"), ("bmi", "age")} <= set(pdag.directed_edges) and not {("bmi", "crp"), ("crp", "bmi")} & set(
        pdag.directed_edges
    )
    assert vars(knowledge) == before and roots == ["crp", "bmi"]
    with pytest.raises(ValueError, match="'crp' -> 'age' lead into a column that roots names"):
        analyze(DATA, roots=["age"], expert_knowledge=knowledge)
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        analyze(DATA, roots=["agee"])


@pytest.mark.parametrize("roots", ["age", 3, [["age"]], {"age": True}, iter(["age"])])
def test_roots_must_be_a_list_of_names(roots):
    with pytest.raises(TypeError, match="list of column names"):
        analyze(DATA, roots=roots)


@pytest.mark.notices("set_aside")
def test_of_copies_the_root_stays_and_an_unusable_root_is_set_aside():
    data = DATA.assign(scaled=12 * DATA["bmi"], empty=None)
    dag = analyze(data, n_replicates=0, roots=["scaled", "empty"]).result.dag
    assert set(data) - set(dag) == {"bmi", "empty"} and dag.in_degree("scaled") == 0 < dag.out_degree("scaled")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    Path("required.csv").write_text("required,age,crp\n")
    Path("tiers.csv").write_text("tier 1,age\ntier 2,crp\n")
    return lambda command, *flags: CliRunner().invoke(app, [command, "data.csv", "--out", "out", *flags])


@pytest.mark.parametrize("command", ["learn", "analyze"])
def test_the_flags_combine_with_a_file(run, command):
    flags = ["--root", "bmi", "--tier", '"death, any", bmi', "--tier", "crp", "--constraints", "required.csv"]
    assert run(command, *flags, "--bootstrap", "0").exit_code == 0
    arcs = set(pd.read_csv("out/edges.csv")[["from", "to"]].itertuples(index=False, name=None))
    assert {("bmi", "age"), ("death, any", "crp"), ("age", "crp")} <= arcs
    assert "Roots</th><td>bmi" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--root agee", "--root names 'agee', which the data has no column for. Did you mean 'age'?"),
        ("--root age --ignore age", "which --ignore leaves out"),
        ("--root crp --constraints required.csv", "a column that --root names"),
        ("--tier age,bmi", "One --tier orders nothing"),
        ("--tier age --tier age,bmi", "more than once"),
        ("--tier age --tier ,", "names no column"),
        ("--tier crp --tier age --constraints required.csv", "from a later tier to an earlier one"),
        ("--tier age --tier bmi --constraints tiers.csv", "Give all tiers in one of the two"),
    ],
)
def test_a_faulty_flag_stops_the_run(run, flags, message):
    done = run("analyze", *flags.split())
    assert done.exit_code != 0 and message in " ".join(done.stderr.split()) and not Path("out").exists()
