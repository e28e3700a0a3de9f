"""The text of every file that a run writes."""

import graphviz

from .._core.messages import warn
from .._core.text import csv_text
from .._graphs.dot import draw, require_drawable
from .._graphs.network import with_strengths
from .._learning.analysis import Analysis
from .bif import bif_files
from .graphml import graphml_text
from .model_file import MODEL_FILE, model_text
from .report import report_html
from .sources import as_network


def output_texts(analysis: Analysis, warnings: list[str]) -> dict[str, str]:
    """`warnings` grows while this runs, so the report comes last."""
    confidence, network = analysis.confidence, as_network(analysis.result)
    texts = {"edges.csv": csv_text(["from", "to"], sorted(analysis.result.dag.edges()))}
    if confidence is not None:
        network = with_strengths(network, confidence)
        texts["strengths.csv"] = csv_text(list(confidence.strengths), confidence.strengths.itertuples(index=False))
        texts["consensus.csv"] = csv_text(["from", "to"], sorted(confidence.consensus.edges()))
    if analysis.model is not None:
        texts[MODEL_FILE] = model_text(analysis.model)
        if analysis.given.table.kind == "discrete":
            texts |= bif_files(analysis.model, "network.bif")
    texts["network.graphml"] = graphml_text(network)
    texts["network.dot"] = draw(network).source
    try:
        require_drawable(analysis.result.dag, "network")
        texts["network.svg"] = draw(network).pipe(format="svg", encoding="utf-8", quiet=True)
    except (ValueError, graphviz.ExecutableNotFound, graphviz.CalledProcessError) as error:
        warn(f"No drawing is written. {error}")
    return texts | {"report.html": report_html(analysis, network, texts, warnings)}
