"""The view of a run's network, with all that the run found about each edge."""

import math

from ..._analysis.findings import Findings
from ..._core.pgmpy_api import Arc, Knowledge
from ..._core.text import printable
from ..edge_rows import EdgeRow
from .summaries import Summaries
from .view import View, digest_of, view_of


def detailed_view(findings: Findings, rows: list[EdgeRow]) -> View:
    edges = findings.edges
    summaries = Summaries(findings.study)
    details: dict[Arc, View] = {edge.pair: {"relation": edges.relation(*edge.pair)} for edge in edges.network.edges}
    for row in rows:
        arc = row.edge.pair
        words = [row.sentence, row.comparison]
        words += [f"Allowing for {', '.join(map(str, row.allowed_for))}."] if row.allowed_for else []
        details[arc] |= {
            "effect": _rounded(edges.effects[arc].estimate),
            "figures": f"{row.estimate} ({row.interval})" if row.estimate else "",
            "support": row.support,
            "words": printable(" ".join(filter(None, words))),
            "picture": summaries.picture(*arc),
        }
    for arc, loading in edges.loadings.items():
        figures = f"{loading:.2f}, as a loading".replace("-", "\N{MINUS SIGN}")
        details[arc] |= {"effect": _rounded(loading), "figures": figures}
    target = findings.validation.target if findings.validation else None
    knowledge = findings.study.given.recipe.knowledge_of_columns or Knowledge()
    model = findings.model and digest_of(findings.model)
    return view_of(edges.network, details, target) | {"constraints": _constraint_rows(knowledge), "model": model}


def _rounded(figure: float) -> float | None:
    return None if math.isnan(figure) else round(figure, 3)


def _constraint_rows(knowledge: Knowledge) -> list[list[str]]:
    """As a file for --constraints has them, so that one with further rows loses none."""
    rows = sorted(["required", *map(printable, arc)] for arc in knowledge.required)
    rows += sorted(["forbidden", *map(printable, arc)] for arc in knowledge.forbidden)
    return rows + [[f"tier {number}", *map(printable, tier)] for number, tier in enumerate(knowledge.tiers, 1) if tier]
