"""The report's network, in a real browser."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import Page
from learn_command import learn, written_arcs
from pgmpy.base import DAG
from selenium.webdriver import ActionChains, Keys

from pgmpy_superstructure import InputError, analyze, plot_network

pytestmark = pytest.mark.slow
MARKUP = '</script><img src=x onerror="document.title=1">'
FORMULA = '=1+1,"a"'
QUIET = {"n_jobs": 1, "show_progress": False}


def table(n_rows=600):
    rng = np.random.default_rng(0)
    age, noise = rng.normal(size=(2, n_rows))
    ill = age + rng.logistic(size=n_rows) > 0
    marker = 2 * ill + rng.normal(size=n_rows)
    columns = {"age": 60 + 10 * age, "ill": np.where(ill, "<b>yes", "no"), MARKUP: marker}
    return pd.DataFrame(columns | {FORMULA: rng.normal(size=n_rows) - marker, "noise": noise})


def view_of(analysis):
    return json.loads(re.search('id="network-view">(.*?)</script>', analysis._page)[1])


@pytest.fixture(scope="module")
def analysis():
    return analyze(table(), roots=["age"], n_replicates=10, **QUIET)


@pytest.fixture(scope="module")
def report(analysis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    analysis.save(folder)
    return folder / "report.html"


@pytest.fixture
def page(browser, report):
    return Page(browser, report)


def test_names_stay_text_and_nothing_is_fetched(page, analysis):
    assert page.shown("node") == list(table()) and len(page.shown("edge")) == len(analysis.edges) == 3
    page.search(MARKUP)
    page.all('[data-part="edges"] button')[-1].click()
    assert MARKUP in page["panel"].text and not page.all(".explorer img, .explorer b")
    assert page.driver.title == "Network learned from a table"
    assert page.driver.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_search_neighbours_hubs_and_filters(page, analysis):
    assert page["hubs"].text.splitlines()[0] == "ill 2 neighbours"
    page.search("AG")
    page.press("Show just its neighbours")
    assert page.shown("node") == ["age", "ill"]
    page.choose("depth", "2 edges")
    assert page.shown("node") == ["age", "ill", MARKUP]
    page.press("Show the whole network")
    page.choose("sign", "positive")
    assert len(page.shown("edge")) == (analysis.edges["low"] > 0).sum() < 3
    page.choose("sign", "any")
    page.choose("relation", "cause or confounded")
    assert page.shown("edge") == ["age o→ ill"] and page.shown("node") == ["age", "ill"]
    page.search("no such")
    assert "No column has" in page["status"].text


def test_the_strength_filter_and_the_widths(browser, tmp_path):
    drawn = DAG([("age", "ill"), ("noise", "ill")])
    analysis = analyze(table(), network=drawn, n_replicates=5, **QUIET)
    analysis.save(tmp_path)
    page = Page(browser, tmp_path / "report.html")
    widths = [float(line.get_attribute("stroke-width")) for line in page.all(".edge .line")]
    assert widths == pytest.approx(0.8 + 4 * analysis.edges["effect"].abs(), abs=0.01)
    page["strength"].send_keys(Keys.END)
    assert page.shown("edge") == ["age → ill"]


@pytest.mark.parametrize("layout", ["layers", "forces"])
def test_a_layout_keeps_boxes_apart_and_they_can_be_dragged_and_zoomed(page, layout):
    page.choose("layout", layout)
    boxes = [own.rect for own in page.all(".node .box")]
    for at, one in enumerate(boxes):
        for other in boxes[:at]:
            sides = (("x", "width"), ("y", "height"))
            assert any(one[x] + one[side] <= other[x] or other[x] + other[side] <= one[x] for x, side in sides)
    page.scroll_to("canvas")
    age = page.drawn("age")
    before = age.rect
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(age, 30, 20).perform()
    assert [age.rect[axis] - before[axis] for axis in "xy"] == pytest.approx([30, 20], abs=1.5)
    page.press("+")
    assert age.rect["width"] == pytest.approx(1.4 * before["width"], rel=0.05)


def test_a_click_on_an_edge_gives_its_numbers(page, analysis):
    page.scroll_to("canvas")
    ActionChains(page.driver, duration=0).click(page.drawn("age o→ ill")).perform()
    edge = analysis.edges.set_index("from").loc["age"]
    figures = f"{edge['effect']:+.2f} ({edge['low']:+.2f} to {edge['high']:+.2f})".replace("-", "\N{MINUS SIGN}")
    assert figures in page["panel"].text and "100%" in page["panel"].text and page.all(".relation rect")


def test_the_keyboard_alone_leads_to_constraints_that_the_command_obeys(page, downloaded, monkeypatch, tmp_path):
    def keys(*pressed):
        ActionChains(page.driver).send_keys(*pressed).perform()

    def tab_to(text):
        for _ in range(40):
            keys(Keys.TAB)
            focused = page.driver.switch_to.active_element
            if focused.tag_name in ("button", "select") and text in focused.text:
                return
        pytest.fail(f"No control has {text}")

    tab_to(FORMULA)
    keys(Keys.ENTER)
    tab_to(MARKUP)
    keys(Keys.ENTER)
    tab_to("Leave it to the rows")
    keys(Keys.END)
    tab_to("Download constraints.csv")
    keys(Keys.ENTER)
    constraints = downloaded("constraints.csv")
    assert "\"'=1+1" in constraints.read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    table().to_csv("data.csv", index=False)
    assert learn("--constraints", str(constraints)).exit_code == 0
    assert {MARKUP, f"'{FORMULA}"} not in map(set, written_arcs()) and len(written_arcs()) >= 3


def test_a_direction_and_a_new_edge(page, downloaded):
    page.search("age")
    page.all('[data-part="panel"] input')[0].send_keys("noise")
    page.choose("knowledge", "Require age → noise")
    page.all('[data-part="edges"] button')[0].click()
    page.choose("knowledge", "If there is an edge, age → ill")
    page.press("Download constraints.csv")
    rows = pd.read_csv(downloaded("constraints.csv")).to_numpy().tolist()
    assert rows == [["required", "age", "noise"], ["forbidden", "ill", "age"]]


def test_the_view_is_saved_as_svg(page, downloaded):
    page.choose("relation", "open")
    page.press("Download SVG")
    texts = [own.text for own in ElementTree.parse(downloaded("network-view.svg")).iterfind(".//{*}text")]
    assert sorted(texts) == sorted(
        f"{name[:18]}…{name[-9:]}" if name == MARKUP else name for name in page.shown("node")
    )


def test_a_narrow_window_needs_no_scrolling_sideways(browser, report):
    page = Page(browser, report, size=(450, 800))
    page.search("ill")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert page["panel"].rect["y"] >= page["canvas"].rect["y"] + page["canvas"].rect["height"]


def test_it_works_in_jupyters_frame(browser, analysis, tmp_path):
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{analysis._repr_html_()}', "utf-8")
    page = Page(browser, tmp_path / "cell.html")
    browser.switch_to.frame(0)
    page.until(lambda: page.all(".node"))
    page.search("age")
    assert "age o→ ill" in page["panel"].text


def test_print_has_the_still_picture(page):
    def displays():
        return [page.all(selector)[0].is_displayed() for selector in (".explorer", "figure.still")]

    assert displays() == [True, False]
    page.driver.execute_script("""
        for (const rule of document.styleSheets[0].cssRules)
            if (rule.media) rule.media.mediaText = rule.media.mediaText === "print" ? "all" : "not all";
    """)
    assert displays() == [False, True]


def test_a_network_too_large_for_a_still_picture(browser, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 600))).add_prefix("g")
    data.iloc[:, 1::2] += data.iloc[:, ::2].to_numpy()
    analysis = analyze(data, n_replicates=0, hidden_causes=False, **QUIET)
    (tmp_path / "report.html").write_text(analysis._page, "utf-8")
    page = Page(browser, tmp_path / "report.html")
    assert len(page.shown("edge")) == len(analysis.edges) >= 300 and page.all(".hub")
    page.search("g598")
    assert page.shown("node") == ["g598", "g599"]
    with pytest.raises(InputError, match="around"):
        plot_network(analysis)
    assert repr(plot_network(analysis, around="g598")) == "<Drawing: 2 variables, 1 edges>"


def test_a_picture_holds_the_means_and_shares_of_groups_of_rows(analysis):
    data = table()
    pictures = {(own["picture"]["across"], own["picture"]["up"]): own["picture"] for own in view_of(analysis)["edges"]}
    by_age = (data["ill"] == "no").groupby(pd.qcut(data["age"], 8), observed=True).mean()
    of_age = pictures["age", "ill"]
    assert np.array(of_age["shares"])[:, of_age["states"].index("no")] == pytest.approx(by_age, abs=2.6 / 75)
    by_ill = data.groupby("ill")[MARKUP].agg(["mean", lambda values: values.std(ddof=0)])
    assert np.array(pictures["ill", MARKUP]["moments"]) == pytest.approx(by_ill.to_numpy(), abs=0.01)


def test_no_picture_has_a_group_of_few_rows_or_of_few_patients():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 10)
    ward = np.array(["rare"] * 2 + ["east"] * 19 + ["west"] * 19)[patient]
    data = pd.DataFrame({"patient": patient, "ward": ward, "cost": 3 * (ward == "east") + rng.normal(size=400)})
    (edge,) = view_of(analyze(data, network=DAG([("ward", "cost")]), groups="patient", **QUIET))["edges"]
    assert [group["label"] for group in edge["picture"]["groups"]] == ["east", "west"]


def test_the_picture_of_a_time_to_an_event_is_kaplan_meiers(in_r):
    rng = np.random.default_rng(0)
    drug = rng.random(400) < 0.5
    times, ends = rng.exponential(1 + drug), rng.uniform(0, 4, 400)
    data = pd.DataFrame({"drug": drug, "time": np.minimum(times, ends), "died": times < ends})
    (edge,) = view_of(analyze(data, network=DAG([("drug", "time")]), survival=("time", "died"), **QUIET))["edges"]
    time = edge["picture"]["states"][0].split()[-1]
    expected = in_r(f"summary(survfit(Surv(time, died) ~ drug, d), times = {time})$surv", data)
    assert np.array(edge["picture"]["shares"])[:, 1] == pytest.approx(expected, abs=2.6 / 180)


@pytest.mark.notices("outlying_rows", "network_contradicted")
def test_one_odd_row_shows_in_no_picture():
    rng = np.random.default_rng(0)
    arm = np.arange(400) % 2 == 1
    cost = np.where(arm, rng.normal(100, 10, 400), 0)
    data = pd.DataFrame({"arm": arm, "cost": cost, "ill": arm & (rng.random(400) < 0.5)}).sample(frac=1, random_state=0)
    data.loc[0, ["cost", "ill"]] = 432.1, True
    edges = view_of(analyze(data, network=DAG([("arm", "cost"), ("arm", "ill")]), **QUIET))["edges"]
    assert edges[0]["picture"]["moments"][0] == [0, 0] and edges[1]["picture"]["shares"][0] == [1, 0]
