"""Which way the arrows point: at columns that nothing can cause, and on simulated tables. No knowledge is given."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from common import QUIET, show
from studies import OUTPUT
from superstructure_compare._sources.sources import source_of

from pgmpy_superstructure import analyze
from pgmpy_superstructure._analysis.edges.reported import Edges
from pgmpy_superstructure._analysis.edges.triples import Rule

from .tables import FURTHER, HALVES, RealTable, table

N_REPLICATES = 20
FAMILIES = ["binary-20-3", "alarm", "gaussian-20-3", "cg-20-3", "logistic-20-3", "survey-20-3", "curved-20-3"]
SIZES = [500, 1_000, 3_000]
FIRST_SEEDS = {"settings": 100, "report": 200}  # each size has a seed of its own
CHOSEN = Rule()
RULES = [CHOSEN._replace(least_evidence=least) for least in (4, 5.5, 7, 9, 12)]
RULES += [CHOSEN._replace(doubt=doubt) for doubt in (1, 3)]


def _learned(name: str, draw: Callable[[], pd.DataFrame]) -> Any:
    """What `Edges` takes. It is kept in the output folder, so that the benchmark resumes and no rule learns again."""
    path = OUTPUT / "arrows" / f"{name}.pickle"
    if not path.exists():
        analysis = analyze(draw(), n_replicates=N_REPLICATES, **QUIET)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(pickle.dumps((analysis._findings.edges.given, analysis.result, analysis.confidence)))
        unfinished.replace(path)
    return pickle.loads(path.read_bytes())


def _arrows_by_rule(learned: Any) -> Iterator[tuple[str, list]]:
    confidence = learned[2]
    hidden = confidence.consensus.latents

    def between_columns(arcs: Iterable[tuple]) -> list[tuple]:
        return [arc for arc in arcs if hidden.isdisjoint(arc)]

    yield "every arc", between_columns(confidence.consensus.edges)
    yield "direction 75%", between_columns(edge.pair for edge in confidence._network.edges if edge.is_directed)
    for rule in RULES:
        yield _label(rule), between_columns(Edges(*learned, rule=rule).support)
    edges = Edges(*learned)
    yield "causes", [arc for arc in between_columns(edges.support) if edges.relation(*arc) == "cause"]
    yield "loadings", list(edges.loadings)


def _label(rule: Rule) -> str:
    return f"doubt {rule.doubt:g}, evidence {rule.least_evidence:g}"


def at_roots(tables: dict[str, RealTable]) -> pd.DataFrame:
    """An arrow between two roots counts as inward."""
    rows = []
    for name, entry in tables.items():
        roots = entry.roots.split()
        for rule, arrows in _arrows_by_rule(_learned(name, partial(table, name))):
            inward = sum(head in roots for _, head in arrows)
            outward = sum(tail in roots and head not in roots for tail, head in arrows)
            rows.append({"rule": rule, "table": name, "arrows": len(arrows), "outward": outward, "inward": inward})
    return pd.DataFrame(rows)


def _simulated(family: str, n_rows: int, seed: int) -> tuple[pd.DataFrame, nx.DiGraph]:
    rng = np.random.default_rng(seed)
    network = source_of(family)._draw(rng)
    return network.sample(n_rows, rng).sample(frac=1, axis=1, random_state=seed), network.dag


def against_truth(half: str) -> pd.DataFrame:
    rows = []
    for family in FAMILIES:
        for seed, n_rows in enumerate(SIZES, FIRST_SEEDS[half]):
            data, truth = _simulated(family, n_rows, seed)
            for rule, arrows in _arrows_by_rule(_learned(f"{family}-{seed}", data.copy)):
                right = sum(truth.has_edge(tail, head) for tail, head in arrows)
                wrong = sum(truth.has_edge(head, tail) for tail, head in arrows)
                counts = {"true arcs": len(truth.edges), "directed": right + wrong, "wrongly": wrong}
                rows.append({"rule": rule, "family": family, **counts, "on false edges": len(arrows) - right - wrong})
    return pd.DataFrame(rows)


def _show_totals(title: str, counts: pd.DataFrame, part: str) -> None:
    chosen = counts[counts["rule"] == _label(CHOSEN)]
    show(title, chosen.groupby(part, sort=False).sum(numeric_only=True).reset_index())
    show(f"{title}, by rule", counts.groupby("rule", sort=False).sum(numeric_only=True).reset_index())


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    for half, tables in HALVES.items():
        _show_totals(f"Arrows at columns that nothing can cause: {half} half", at_roots(tables), "table")
        _show_totals(f"Arrows on simulated tables: {half} seeds", against_truth(half), "family")
    _show_totals("Arrows at columns that nothing can cause: further tables", at_roots(FURTHER), "table")
