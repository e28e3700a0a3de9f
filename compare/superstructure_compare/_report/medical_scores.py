"""Tables 2-3: each published mean BDeu against ours."""

import math
from typing import Any

import pandas as pd

from .document import Finding, Section, Table, counted, frame_of, listed
from .paired import compare
from .published import MEDICAL_REPLICATES, NETWORK_LABELS, PROCEDURES, RESTRICTS, SEARCHES, hybrid, medical_table
from .runs import Runs

_Z_LIMIT, _RELATIVE_LIMIT = 3, 0.01
_REPRODUCES, _NEAR, _DIFFERS, _ONE_SAMPLE, _NO_RESULT = "reproduces", "within 1%", "differs", "one sample", "no result"
_COLUMNS = "procedure network method published_mean published_sd mean sd replicates z relative_difference verdict"
_NOTE = (
    "z is our mean less the paper's, over the root of the sum of both squared standard errors. A cell reproduces when "
    f"|z| < {_Z_LIMIT}. One that does not is marked “{_NEAR}” if the means are that close. A positive difference is a "
    "higher score than the paper's."
)


def scores_section(runs: Runs) -> Section:
    printed = medical_table("scores").set_index(["network", "search", "restrict"])
    scores = {network: runs.values("bdeu", network) for network in runs.networks}
    tables = []
    for number, search in enumerate(SEARCHES, 2):
        rows = (
            {"procedure": procedure, "network": NETWORK_LABELS[network], "method": f"{search}+{restrict}".upper()}
            | _cell(values[method].dropna(), *printed.loc[network, search, restrict])
            for procedure in PROCEDURES
            for network, values in scores.items()
            for restrict in RESTRICTS
            if (method := hybrid(search, restrict, procedure)) in runs.methods
        )
        title = f"Table {number}. BDeu of the hybrids that search by {search.upper()}"
        tables.append(Table(f"table{number}", title, frame_of(rows, _COLUMNS), _NOTE))
    cells = frame_of((row for table in tables for row in table.frame.to_dict("records")), _COLUMNS)
    findings = [_finding(procedure, its) for procedure, its in cells.groupby("procedure")]
    introduction = (
        "The paper states no settings. Samples of 1,000 rows, the mutual-information test at 0.05 and an equivalent "
        "sample size of 10 are inferred from its figures."
    )
    return Section("Scores", introduction, findings + _tabu_against_hc(scores, printed["mean"]), tables)


def _cell(ours: pd.Series, published_mean: float, published_sd: float) -> dict[str, Any]:
    difference = ours.mean() - published_mean
    z = difference / math.hypot(ours.sem(), published_sd / math.sqrt(MEDICAL_REPLICATES))
    relative = difference / abs(published_mean)
    if len(ours) < 2:
        verdict = _ONE_SAMPLE if len(ours) else _NO_RESULT
    elif abs(z) < _Z_LIMIT:
        verdict = _REPRODUCES
    else:
        verdict = _NEAR if abs(relative) < _RELATIVE_LIMIT else _DIFFERS
    return {
        "published_mean": published_mean,
        "published_sd": published_sd,
        "mean": ours.mean(),
        "sd": ours.std(),
        "replicates": len(ours),
        "z": z,
        "relative_difference": relative,
        "verdict": verdict,
    }


def _finding(procedure: str, cells: pd.DataFrame) -> Finding:
    topic, judged = f"Tables 2-3, {procedure}", cells[cells["z"].notna()]
    if judged.empty:
        return Finding(topic, "No cell can be judged: a verdict needs two successful runs.")
    verdicts = judged["verdict"]
    sentences = [f"{(verdicts == _REPRODUCES).sum()} of {counted(len(judged), 'cell')} reproduce (|z| < {_Z_LIMIT})."]
    for verdict, lead in ((_NEAR, "Outside that but within 1%"), (_DIFFERS, "Not reproduced")):
        if len(missed := judged[verdicts == verdict]):
            places = (_misses(network, its) for network, its in missed.groupby("network", sort=False))
            sentences.append(f"{lead}: {'; '.join(places)}.")
    if len(judged) < len(cells):
        sentences.append(f"Too few results to judge: {counted(len(cells) - len(judged), 'other cell')}.")
    if (fewest := judged["replicates"].min()) < MEDICAL_REPLICATES:
        sentences.append(f"With as few as {fewest} samples against the paper's {MEDICAL_REPLICATES}, z is a weak test.")
    return Finding(topic, " ".join(sentences))


def _misses(network: str, cells: pd.DataFrame) -> str:
    methods = "every hybrid" if len(cells) == len(SEARCHES) * len(RESTRICTS) else listed(cells["method"])
    return f"{network} with {methods} (off by up to {cells['relative_difference'].abs().max():.1%})"


def _tabu_against_hc(scores: dict[str, pd.DataFrame], printed: pd.Series) -> list[Finding]:
    """Tabu search starts as hill climbing does, so a lower published mean points to other samples."""
    values = pd.concat(scores.values())
    pairs = [(hybrid("tabu", name, kind), hybrid("hc", name, kind)) for name in RESTRICTS for kind in PROCEDURES]
    rows = compare(values, [pair for pair in pairs if set(pair) <= set(values)], "bdeu")
    shared, losses = (sum(row[count] for row in rows) for count in ("pairs", "losses"))
    if not shared:
        return []
    lower = printed.xs("tabu", level="search") < printed.xs("hc", level="search")
    text = (
        f"The paper's TABU mean is below its HC mean in {lower.sum()} of {len(lower)} cells. Given the same sample and "
        f"skeleton, TABU scored below HC here in {losses:,} of {counted(shared, 'run')}"
    )
    return [Finding("TABU and HC", text + ("." if losses else ", so its two tables seem to use different samples."))]
