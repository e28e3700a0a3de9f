"""The text of every file that a run writes."""

import graphviz
import pandas as pd

from .._analysis.findings import Findings
from .._core.notices import InputError, Notice, notify
from .._core.text import csv_text
from .._io.exports import bif_files, graphml_text
from .._io.stored.model import MODEL_FILE, model_text
from .._io.stored.predictor import PREDICTOR_FILE, predictor_text
from .._network.fitting.families import TooManyProbabilities
from .._network.graphs.dot import draw, require_drawable
from .report import report_html


def output_texts(findings: Findings, notices: list[Notice]) -> dict[str, str]:
    """`notices` grows while this runs, so the report comes last."""
    confidence = findings.confidence
    model = findings.model
    network = findings.edges.network
    edges = findings.edges.frame()
    texts = {"edges.csv": _frame_text(edges)}
    if findings.edges.hidden:
        texts["hidden.csv"] = _frame_text(findings.edges.hidden_frame())
    if confidence is not None:
        texts["strengths.csv"] = _frame_text(_with_own_names(confidence.strengths, ["from", "to"], findings))
        lags = [] if findings.study.series is None else ["lag"]
        texts["consensus.csv"] = _frame_text(edges[["from", "to", "is_directed", *lags]])
    if findings.validation is not None:
        scores = findings.validation.scores
        texts["validation.csv"] = csv_text(["predictor", *scores], scores.itertuples())
    if (effects := findings.effect_table) is not None:
        texts["effect.csv"] = _frame_text(effects)
    if findings.checks is not None:
        tests = _with_own_names(findings.checks.frame(), ["one", "other"], findings)
        texts["checks.csv"] = _frame_text(tests.assign(given=[" | ".join(map(str, own)) for own in tests["given"]]))
    if model is not None:
        texts[MODEL_FILE] = model_text(model._parameters)
        if findings.predictor is not None:
            texts[PREDICTOR_FILE] = predictor_text(findings.predictor, texts[MODEL_FILE])
        if model._parameters.kind == "discrete" and model._parameters.diagram is None:
            try:
                texts |= bif_files(model._parameters.to_pgmpy(), "network.bif")
            except TooManyProbabilities as error:
                notify(
                    "file_not_written",
                    f"No BIF file is written, since it would need a table for each regression. {error}",
                )
    texts["network.graphml"] = graphml_text(network, edges)
    texts["network.dot"] = draw(network).source
    try:
        require_drawable(findings.edges.dag, "network")
        texts["network.svg"] = draw(network).pipe(format="svg", encoding="utf-8", quiet=True)
    except (InputError, graphviz.ExecutableNotFound, graphviz.CalledProcessError) as error:
        notify("file_not_written", f"No drawing is written. {error}")
    return texts | {"report.html": report_html(findings, list(texts), notices)}


def _with_own_names(frame: pd.DataFrame, ends: list[str], findings: Findings) -> pd.DataFrame:
    own_name = findings.study.given.table.schema.own_name
    return frame.assign(**{end: pd.Series(map(own_name, frame[end]), frame.index, object) for end in ends})


def _frame_text(frame: pd.DataFrame) -> str:
    return csv_text(list(frame), frame.astype(object).where(frame.notna(), "").itertuples(index=False))
