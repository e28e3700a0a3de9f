"""Tables 4-7: the published differences between restrict methods against ours."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._study.design import LEVEL
from .document import Finding, Section, Table, counted, frame_of, listed
from .paired import FEWEST_PAIRS, TOO_FEW, compare, pair_note, ranks
from .published import MEDICAL_REPLICATES, NETWORK_LABELS, PROCEDURES, RESTRICTS, hybrid, medical_table
from .runs import Runs
from .signed_rank import APPROXIMATE

_INFERRED_FOURTH = "si.hiton.pc"
_COLUMNS = (
    "procedure comparison published_rank_difference rank_difference ranked published_p p holm_p effect pairs ties "
    "verdict"
)
_INTRODUCTION = (
    "Our rank differences rest on an inference. The paper prints differences of mean ranks above 2, which three "
    f"methods cannot give. Friedman ranks among four restrict methods can, and {_INFERRED_FOURTH.upper()} is our best "
    "guess at the fourth. The p-values do not depend on that guess. A comparison agrees when both unadjusted p-values "
    f"are below {LEVEL} and the same method leads, or when neither is. {pair_note(APPROXIMATE)}"
)
_NOTE = (
    f"Our rank differences are inferred: Friedman mean ranks with {_INFERRED_FOURTH.upper()} as a fourth method. "
    "Holm's adjustment covers the comparisons of one procedure. A tie on every sample has p = 1."
)


def tests_section(runs: Runs) -> Section:
    printed, tables, verdicts = medical_table("tests"), [], []
    for number, (network, label) in enumerate(NETWORK_LABELS.items(), 4):
        if network in runs.networks:
            scores, its = runs.values("bdeu", network), printed[printed["network"] == network]
            rows = [row for procedure in PROCEDURES for row in _rows(scores, its, procedure)]
            title = f"Table {number}. Differences in BDeu between restrict methods on {label}"
            tables.append(Table(f"table{number}", title, frame_of(rows, _COLUMNS), _NOTE))
            verdicts += [row | {"network": label} for row in rows]
    by_procedure = frame_of(verdicts, f"network {_COLUMNS}").groupby("procedure")
    return Section("Tests", _INTRODUCTION, [_finding(procedure, its) for procedure, its in by_procedure], tables)


def _rows(scores: pd.DataFrame, printed: pd.DataFrame, procedure: str) -> Iterator[dict[str, Any]]:
    published = {
        (hybrid(row.search, row.first, procedure), hybrid(row.search, row.second, procedure)): row
        for row in printed.itertuples()
    }
    for ours in compare(scores, [pair for pair in published if set(pair) <= set(scores)], "bdeu", APPROXIMATE):
        paper = published[ours["method"], ours["other"]]
        four = [hybrid(paper.search, restrict, procedure) for restrict in (*RESTRICTS, _INFERRED_FOURTH)]
        ranked = ranks(scores.reindex(columns=four).dropna(), highest_first=False, ties="average")
        row = ours | {
            "procedure": procedure,
            "comparison": f"{paper.search}: {paper.first} - {paper.second}".upper(),
            "published_rank_difference": paper.rank_difference,
            "rank_difference": (ranked[ours["method"]] - ranked[ours["other"]]).mean(),
            "ranked": len(ranked),
            "published_p": paper.p,
        }
        yield row | {"verdict": _verdict(row)}


def _verdict(row: dict[str, Any]) -> str:
    if row["pairs"] < FEWEST_PAIRS:
        return TOO_FEW
    is_significant = row["p"] < LEVEL
    if is_significant != (row["published_p"] < LEVEL):
        return "differs"
    # Who wins more samples stands in for the sign of the rank difference, since it needs no fourth method.
    is_same_leader = (row["wins"] - row["losses"]) * row["published_rank_difference"] > 0
    return "agrees" if is_same_leader or not is_significant else "differs"


def _finding(procedure: str, rows: pd.DataFrame) -> Finding:
    topic, judged = f"Tables 4-7, {procedure}", rows[rows["verdict"] != TOO_FEW]
    if judged.empty:
        return Finding(topic, f"No comparison can be judged: a verdict needs {FEWEST_PAIRS} shared samples.")
    differing = judged[judged["verdict"] == "differs"]
    text = f"{len(judged) - len(differing)} of {counted(len(judged), 'comparison')} reach the paper's conclusion."
    if len(differing):
        counts = differing.groupby("network", sort=False).size()
        text += f" Not reproduced: {listed(f'{count} on {network}' for network, count in counts.items())}."
    if len(judged) < len(rows):
        text += f" Too few samples to judge: {counted(len(rows) - len(judged), 'other')}."
    if (fewest := judged["pairs"].min()) < MEDICAL_REPLICATES:
        text += (
            f" With as few as {fewest} samples against the paper's {MEDICAL_REPLICATES}, a test can miss a difference."
        )
    gaps = (judged["rank_difference"] - judged["published_rank_difference"]).abs().dropna()
    if len(gaps):
        text += f" The inferred rank differences are {gaps.mean():.2f} from the printed ones on average"
        text += f", and {gaps.max():.2f} at most."
    return Finding(topic, text)
