"""Structure error beside the peers: categories, measurements, mixed tables, surveys, gaps, and pure noise."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from common import QUIET, network, show
from matplotlib.figure import Figure
from studies import OUTPUT, error_ratio, geometric_mean, results
from superstructure_compare import shd

from pgmpy_superstructure import PERM

CODED = (
    "child",
    "insurance",
    "alarm",
    "hailfinder",
    "hepar2",
    "water",
    "mildew",
    "barley",
    "cg-20-3",
    "logistic-20-3",
    "groups-25-3",
)


def _means(title: str, runs: pd.DataFrame, *measures: str) -> None:
    means = runs[list(measures)].groupby(["network", "n_samples"], sort=False).mean()
    show(title, means.set_axis([" ".join(column) for column in means], axis=1).reset_index())


def _beside_tabu(title: str, runs: pd.DataFrame) -> None:
    _means(title, runs, "shd", "false_arcs", "seconds")
    parts = {"all": runs} | dict(list(runs.groupby("n_samples")))
    totals = [
        {
            "rows": n_rows,
            "method": method,
            "SHD ratio": error_ratio(part, method, "tabu"),
            "false": part["false_arcs", method].mean(),
        }
        for (n_rows, part), method in product(parts.items(), ("tabu", "perm", "perm-auto"))
    ]
    show("Over all networks", totals)


def discrete() -> None:
    runs = results("discrete")
    _beside_tabu("Categories", runs)
    _draw(runs.index.unique("network"), runs)


def further() -> None:
    _beside_tabu("Categories, on networks that had no part in choosing the score", results("further"))
    _beside_tabu("The three largest such networks", results("largest"))


def _draw(networks: pd.Index, runs: pd.DataFrame) -> None:
    means = runs[["shd", "seconds"]].xs(5_000, level="n_samples").groupby("network").mean().loc[networks]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, measure, title in zip(panels, ("shd", "seconds"), ("Wrong edges (SHD)", "Seconds"), strict=True):
        ours, tabu = means[measure, "perm-auto"], means[measure, "tabu"]
        axes.hlines(networks, ours, tabu, color="0.75", zorder=1)
        axes.scatter(tabu, networks, color="#D55E00", marker="s", label="bnlearn tabu")
        axes.scatter(ours, networks, color="#0072B2", label="PERM, auto")
        axes.set_xlabel(f"{title}; lower is better")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_xscale("symlog", linthresh=1)
    panels[0].set_xlim(-0.3, 2 * means["shd"].max(axis=None))
    panels[0].invert_yaxis()
    panels[1].set_xscale("log")
    panels[1].legend(frameon=False)
    figure.savefig(OUTPUT / "perm-and-tabu.png", dpi=130)


def gaussian() -> None:
    runs = pd.concat([results("gaussian"), results("sparse")])
    _means("Measurements", runs, "shd")
    show("Where FLOP runs", [{"SHD ratio": error_ratio(runs, "perm-auto", "flop")}])


def mixed() -> None:
    runs = results("mixed")
    _means("Mixed tables", runs, "shd", "seconds")
    kinds = runs.groupby(lambda key: key[0].partition("-")[0])
    show("By kind", [{"kind": kind, "SHD ratio": error_ratio(its, "perm-auto", "tabu")} for kind, its in kinds])


def survey() -> None:
    runs = results("survey")
    _means("Grades, counts and costs", runs, "shd", "seconds")
    rows = [
        {
            "kind": kind,
            "SHD ratio to FLOP": error_ratio(own, "perm-auto", "flop-normal-scores"),
            "share of FLOP's total SHD": own["shd", "perm-auto"].sum() / own["shd", "flop-normal-scores"].sum(),
            "times tabu's time": geometric_mean(own["seconds", "perm-auto"] / own["seconds", "tabu"]),
        }
        for kind, own in runs.groupby(lambda key: key[0].partition("-")[0])
    ]
    show("By kind", rows)


def groups() -> None:
    runs = results("groups")
    _means("A regression for each group", runs, "shd", "seconds")
    share = runs["shd", "perm-auto"].sum() / runs["shd", "tabu"].sum()
    show("Over all runs", [{"SHD ratio": error_ratio(runs, "perm-auto", "tabu"), "share of tabu's total SHD": share}])


def skewed_noise() -> None:
    """Every effect is straight, so the Gaussian score with no curves is the one to match."""
    noises = {
        "uniform": lambda rng, shape: rng.uniform(size=shape),
        "t, 5 degrees of freedom": lambda rng, shape: rng.standard_t(5, shape),
        "Gumbel": lambda rng, shape: rng.gumbel(size=shape),
        "exponential": lambda rng, shape: rng.exponential(size=shape),
        "chi-squared, 1 degree of freedom": lambda rng, shape: rng.chisquare(1, shape),
        "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    }
    rows = []
    for (name, draw), n_rows, seed in product(noises.items(), (500, 4_000), range(100, 110)):
        rng = np.random.default_rng(seed)
        is_arc = np.triu(rng.random((20, 20)) < 0.15, 1)
        slopes = is_arc * rng.uniform(0.3, 0.9, is_arc.shape) * rng.choice([-1, 1], is_arc.shape)
        data = pd.DataFrame(draw(rng, (n_rows, 20)) @ np.linalg.inv(np.eye(20) - slopes))
        learner = PERM((data / data.std()).sample(frac=1, axis=1, random_state=seed))
        dags = {score: learner.estimate(score, structure_prior="sparse", **QUIET) for score in ("auto", "bic-g")}
        rows.append({"noise": name, "rows": n_rows} | {key: shd(dag, nx.DiGraph(is_arc)) for key, dag in dags.items()})
    show("Noise that is not normal", pd.DataFrame(rows).groupby(["noise", "rows"], sort=False).mean().reset_index())


def integer_codes() -> None:
    """Each category's states get the numbers from 1 in a random order, as in a coded export."""
    rows = []
    for name, n_rows, seed in product(CODED, (500, 3_000), range(100, 105)):
        truth = network(name)
        labelled = truth.sample(n_rows, seed).sample(frac=1, axis=1, random_state=seed)
        rng = np.random.default_rng(seed)
        coded = labelled.copy()
        for column, cells in labelled.items():
            if cells.dtype.kind != "f":
                codes, states = pd.factorize(cells)
                coded[column] = 1 + rng.permutation(len(states))[codes]
        tables = {"labels": labelled, "codes": coded}
        errors = {key: shd(PERM(data).estimate(**QUIET), truth.dag) for key, data in tables.items()}
        rows.append({"network": name, "rows": n_rows} | errors)
    means = pd.DataFrame(rows).groupby(["network", "rows"], sort=False).mean()
    show("Categories as labels and as integers: mean SHD", means.reset_index())
    show("Over all networks", [{"codes / labels": means["codes"].sum() / means["labels"].sum()}])


def gaps() -> None:
    runs = results("gaps")
    _means("Gaps", runs, "shd", "seconds")
    rows = [
        {
            "gaps": kind,
            "SHD ratio": error_ratio(own, "perm-auto", "structural.em"),
            "times the speed": geometric_mean(own["seconds", "structural.em"] / own["seconds", "perm-auto"]),
        }
        for kind, own in runs.groupby(lambda key: key[0].partition("+")[2])
    ]
    show("By kind", rows)


def cost_of_gaps() -> None:
    """A network with gaps gets the very rows that it has without them."""
    runs = pd.concat([results("no-gaps"), results("gaps-alone")])["shd", "perm-auto"].rename("shd").reset_index()
    runs[["network", "gaps"]] = runs["network"].str.partition("+")[[0, 2]]
    errors = runs.pivot(index=["network", "replicate"], columns="gaps", values="shd").rename(columns={"": "none"})
    show("Mean SHD with and without gaps", errors.groupby("network").mean().reset_index())
    ratios = (errors + 1).div(errors["none"] + 1, axis=0).drop(columns="none")
    is_mixed = ratios.index.get_level_values("network").str.match("cg|logistic")
    parts = {"all": ratios, "mixed": ratios[is_mixed], "others": ratios[~is_mixed]} | dict(
        list(ratios.groupby("network"))
    )
    show("SHD ratio to no gaps", [{"networks": name, **part.apply(geometric_mean)} for name, part in parts.items()])


def noise() -> None:
    rows = []
    for shape in ((50, 500), (5_000, 50)):
        for n_states in (None, 2, 3, 5):
            generators = map(np.random.default_rng, range(3))
            tables = (rng.integers(n_states, size=shape) if n_states else rng.normal(size=shape) for rng in generators)
            edges = [len(PERM(pd.DataFrame(table)).estimate("auto", **QUIET).edges) for table in tables]
            rows.append({"rows, columns": shape, "states": n_states or "Gaussian", "edges": edges})
    show("Pure noise", rows)


def run() -> None:
    for part in (
        discrete,
        further,
        gaussian,
        mixed,
        survey,
        groups,
        skewed_noise,
        integer_codes,
        gaps,
        cost_of_gaps,
        noise,
    ):
        part()
