"""Score and speed beside the peers: tabu on the ten networks, and FLOP on dense Gaussian graphs."""

import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd
from common import QUIET, from_r, network, show, timed
from pgmpy.structure_score import BIC
from studies import TEN, error_ratio, geometric_mean, results
from superstructure_compare import run_method

from pgmpy_superstructure import PERM, hill_climb


def discrete() -> None:
    runs = results("discrete").xs(5_000, level="n_samples")
    seconds, gains = (
        runs["seconds"].groupby("network").mean(),
        (runs["bic", "perm"] - runs["bic", "tabu"]).groupby("network"),
    )
    table = seconds.assign(speed=seconds["tabu"] / seconds["perm"], gain=gains.mean(), least_gain=gains.min()).loc[TEN]
    show("BIC at 5,000 rows: seconds, and the gain over tabu", table.reset_index())
    show(
        "Geometric means",
        [
            {
                "speed": geometric_mean(table["speed"]),
                "speed of auto": geometric_mean(table["tabu"] / table["perm-auto"]),
                "tabu / auto, in all": table["tabu"].sum() / table["perm-auto"].sum(),
                "auto / BIC": geometric_mean(table["perm-auto"] / table["perm"]),
            }
        ],
    )


def _bdeu_of_tabu(data: pd.DataFrame, start: nx.DiGraph) -> float:
    """The score that bnlearn's tabu reaches from this graph. Constant columns, which it refuses, add nothing."""
    with tempfile.TemporaryDirectory() as folder:
        data.loc[:, data.nunique() > 1].to_csv(Path(folder, "table.csv"), index=False)
        nx.to_pandas_edgelist(start, "from", "to")[["from", "to"]].to_csv(Path(folder, "arcs.csv"), index=False)
        steps = f"""local({{
            setwd('{Path(folder).as_posix()}')
            data <- read.csv('table.csv', colClasses = 'factor', check.names = FALSE, na.strings = '')
            start <- bnlearn::empty.graph(names(data))
            bnlearn::arcs(start) <- as.matrix(read.csv('arcs.csv'))
            found <- bnlearn::tabu(data, start = start, score = 'bde', iss = 10)
            bnlearn::score(found, data, type = 'bde', iss = 10)
        }})"""
        return from_r(steps).squeeze()


def bdeu() -> None:
    """From no arcs, bnlearn's tabu does not finish link in 40 minutes. So it starts from the graph of our hill
    climbing, which takes the steps that it would take first."""
    PERM(network("andes").sample(5_000)).estimate("bdeu", **QUIET)
    rows = []
    for name in ("diabetes", "link"):
        data = network(name).sample(5_000).sample(frac=1, axis=1, random_state=0)
        learner = PERM(data)
        seconds = {f"{score} s": timed(partial(learner.estimate, score, **QUIET))[0] for score in ("bic-d", "bdeu")}
        climbing_seconds, climbed = timed(partial(hill_climb, data, "bdeu", **QUIET))
        gains = {
            "gain over it": learner.result_.score - climbed.score,
            "gain over tabu": learner.result_.score - _bdeu_of_tabu(data, climbed.dag),
        }
        rows.append({"network": name, **seconds, "hill climbing s": climbing_seconds, **gains})
    show("BDeu at 5,000 rows", rows)


def dense() -> None:
    runs = results("dense")
    table = runs[["shd", "seconds"]].copy()
    table["BIC gain", "flop-20"] = runs["bic", "perm-auto"] - runs["bic", "flop-20"]
    show("Dense Gaussian graphs", table.reset_index())
    speeds = {
        peer: geometric_mean(runs["seconds", peer] / runs["seconds", "perm-auto"]) for peer in ("flop", "flop-20")
    }
    show("Geometric means", [{"SHD ratio to flop-20": error_ratio(runs, "perm-auto", "flop-20"), **speeds}])


def dense_binary() -> None:
    truth, rows = network("binary-50-6"), []
    for seed in range(3):
        data = truth.sample(20_000, seed).sample(frac=1, axis=1, random_state=seed)
        seconds, ours = timed(lambda data=data: PERM(data).estimate("bic", **QUIET))
        score = BIC(data)
        gains = {
            name: score.score(ours) - score.score(dag)
            for name, dag in (("truth", truth.dag), ("tabu", run_method("tabu", data, "bic")))
        }
        rows.append({"s": seconds, **gains})
    show("50 binary variables of mean degree 6, 20,000 rows: the gain in BIC over", rows)


def run() -> None:
    for part in (discrete, dense, dense_binary, bdeu):
        part()
