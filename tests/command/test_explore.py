"""`superstructure explore`: its page in a real browser, and what its server refuses."""

import json
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browsing import Page, exploring
from internals import Exploration
from learn_command import learn, report, written_arcs
from pgmpy.base import DAG
from selenium.webdriver import ActionChains
from typer.testing import CliRunner

from pgmpy_superstructure import FittedNetwork, InputError, analyze, fit_network
from pgmpy_superstructure.cli import app

STORED = Path(__file__).parents[1] / "stored"
MARKUP = "</script><b>x"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 600)
    ill = (age - 60) / 5 + rng.logistic(size=600) > 0
    data = pd.DataFrame({"age": age, "ill": np.where(ill, MARKUP, "no"), MARKUP: 2 * ill + rng.normal(size=600)})
    folder = tmp_path_factory.mktemp("run")
    analyze(data, n_replicates=0, n_jobs=1, show_progress=False).save(folder)
    (folder / "secret.txt").write_text("private")
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with exploring(folder) as own:
        yield own


def shown_answer(page, name):
    page.search(name)
    return [line.rsplit(" ", 1)[1] for line in page.all('[data-part="answer"] table')[0].text.splitlines()]


@pytest.mark.slow
def test_the_page_gives_the_models_answers_notices_and_refusals(browser, address, folder):
    model = FittedNetwork.load(folder)
    page = Page(browser, address)
    page.settle()
    assert page.shown("node") == ["age", "ill", MARKUP] and not page.all("b")
    assert shown_answer(page, "ill") == [f"{share:.1%}" for share in model.query("ill")]

    ActionChains(browser, duration=0).click(page.all('[data-state="0"]')[0]).perform()
    page.settle()
    assert page["conditions"].text.startswith(f"Seen: ill = {MARKUP}")
    expected = model.query("age", {"ill": MARKUP})
    assert list(map(float, shown_answer(page, "age"))) == pytest.approx(expected.tolist(), abs=0.051)

    page.press("Clear all")
    page.all(".condition input")[0].send_keys("500")
    page.press("Seen")
    page.settle()
    assert "far outside the data" in page["notices"].text
    page.all(".condition input")[0].clear()
    page.all(".condition input")[0].send_keys("80")
    page.press("Set")
    page.settle()
    with pytest.raises(InputError) as refusal:
        model.query("ill", do={"age": 80})
    assert str(refusal.value) in page["notices"].text and "No answer" in page.drawn("ill").text

    page.all("header a")[0].click()
    page.until(lambda: browser.title == "Network learned from a table" and page.all(".node"))


@pytest.mark.slow
def test_only_its_own_page_is_answered_and_only_with_that_run(address):
    own = urlsplit(address)
    question = json.dumps({"targets": [0], "conditions": []})

    def status(path, body=None, **headers):
        connection = HTTPConnection(own.hostname, own.port)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            assert "Access-Control-Allow-Origin" not in response.headers
            return response.status

    assert own.hostname == "127.0.0.1"
    for path, body in ((own.path, None), (f"{own.path}report.html", None), (f"{own.path}query", question)):
        assert status(path, body) == status(path, body, Origin=f"http://{own.netloc}") == 200
        assert status(path, body, Host=f"other.example:{own.port}") == 403
        assert status(path, body, Origin="http://other.example") == status(path, body, Origin="null") == 403
        assert status(path, body, **{"Sec-Fetch-Site": "same-site"}) == 403
        assert status(path.replace(own.path, "/"), body) == 403
    assert {status(own.path + name) for name in ("secret.txt", "model.json", "../secret.txt")} == {404}
    for body in (
        "",
        "[]",
        question.replace("0", "99"),
        question.replace("[]", '[{"variable":1,"role":"do","value":7}]'),
    ):
        assert status(f"{own.path}query", body) == 400


@pytest.mark.parametrize("path", sorted(STORED.rglob("model.json")), ids=lambda path: str(path.relative_to(STORED)))
def test_every_stored_model_can_be_explored_and_its_answers_are_those_of_query(path):
    exploration = Exploration(path.parent, 0)
    view = json.loads(exploration.page.partition('id="network-view">')[2].partition("</script>")[0])
    variables = [own for own in view["variables"] if not own["lag"]]
    model = FittedNetwork.load(path.parent)
    names = {str(name): name for name in model.dag}
    assert len(variables) == len(view["nodes"])
    request = {"targets": [variables[-1]["number"]], "conditions": []}
    (answer,) = exploration.reply(json.dumps(request).encode())["answers"]
    expected = model.query(names[variables[-1]["name"]])
    assert np.array([value for _, value in answer["figures"]], float) == pytest.approx(expected, nan_ok=True)


def test_a_report_of_another_model_is_not_drawn(chain):
    learn()
    assert '"picture"' in Exploration(Path("out"), 0).page
    fit_network(DAG([("d", "a")]), chain).save("out")
    assert '"picture"' not in Exploration(Path("out"), 0).page


def test_a_folder_with_no_model_is_named(tmp_path):
    outcome = CliRunner().invoke(app, ["explore", str(tmp_path)])
    assert outcome.exit_code == 1 and "model.json" in outcome.output


def test_the_command_takes_a_network(chain):
    Path("mine.txt").write_text("dag { A -> b -> c; d }")
    outcome = learn("--network", "mine.txt", "--treatment", "b", "--target", "c")
    assert "the rows contradict 0 of" in outcome.output and written_arcs() == [("a", "b"), ("b", "c")]
    assert "Your network, fitted to data.csv" in report() and Path("out/checks.csv").exists()
    Path("mine.txt").write_text("dag { a -> ")
    assert "mine.txt: the dagitty text ends" in learn("--network", "mine.txt").output
    assert "would replace the input" in learn("--network", "out/edges.csv").output
