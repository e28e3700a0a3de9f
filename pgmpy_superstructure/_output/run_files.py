"""The text of every file that a run writes."""

import graphviz
import networkx as nx

from .._core.messages import warn
from .._core.text import csv_text
from .._graphs.dot import draw, require_drawable
from .._graphs.network import with_strengths
from .._learning.findings import Findings
from .._models.families import TooManyProbabilities
from .._models.model_file import MODEL_FILE, parameters_text
from .._predictor.predictor_file import PREDICTOR_FILE, predictor_text
from .bif import bif_files
from .graphml import graphml_text
from .report import report_html
from .sources import as_network, graph_of


def output_texts(findings: Findings, warnings: list[str]) -> dict[str, str]:
    """`warnings` grows while this runs, so the report comes last."""
    confidence = findings.confidence
    model = findings.model
    network = findings.edges.network if findings.is_analysis else as_network(findings.shown)
    texts = {"edges.csv": _arcs_text(findings.result.dag)}
    if confidence is not None:
        network = with_strengths(network, confidence)
        texts["strengths.csv"] = csv_text(list(confidence.strengths), confidence.strengths.itertuples(index=False))
        texts["consensus.csv"] = _arcs_text(confidence.consensus)
    if findings.validation is not None:
        scores = findings.validation.scores
        texts["validation.csv"] = csv_text(["predictor", *scores], scores.itertuples())
    if findings.effect is not None:
        texts["effect.csv"] = csv_text(list(findings.effect.table), findings.effect.table.itertuples(index=False))
    if model is not None:
        texts[MODEL_FILE] = parameters_text(model._parameters)
        if findings.predictor is not None:
            texts[PREDICTOR_FILE] = predictor_text(findings.predictor, texts[MODEL_FILE])
        if model._parameters.kind == "discrete":
            try:
                texts |= bif_files(model.to_pgmpy(), "network.bif")
            except TooManyProbabilities as error:
                warn(f"No BIF file is written, since it would need a table for each regression. {error}")
    texts["network.graphml"] = graphml_text(network)
    texts["network.dot"] = draw(network).source
    try:
        require_drawable(graph_of(findings.shown), "network")
        texts["network.svg"] = draw(network).pipe(format="svg", encoding="utf-8", quiet=True)
    except (ValueError, graphviz.ExecutableNotFound, graphviz.CalledProcessError) as error:
        warn(f"No drawing is written. {error}")
    return texts | {"report.html": report_html(findings, list(texts), warnings)}


def _arcs_text(dag: nx.DiGraph) -> str:
    return csv_text(["from", "to"], sorted(dag.edges(), key=lambda arc: tuple(map(str, arc))))
