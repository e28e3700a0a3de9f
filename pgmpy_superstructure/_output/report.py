"""A run's findings in words: the summary that is printed, and the HTML page."""

import base64
from importlib.metadata import version

import jinja2

from .._core.messages import option
from .._core.text import printable
from .._graphs.network import Network
from .._learning.analysis import Analysis


def summary(analysis: Analysis) -> dict[str, str]:
    result, table = analysis.result, analysis.given.table
    n_dropped = analysis.source.n_rows - table.n_rows
    n_open = len(result.pdag.undirected_edges)
    dropped = f" ({n_dropped:,} dropped for missing cells)" if n_dropped else ""
    prior = "" if result.structure_prior == "uniform" else f", {result.structure_prior} prior"
    facts = {
        "Data": f"{analysis.source.n_rows:,} rows{dropped}, {len(table.names):,} variables",
        "Learner": analysis.learner.upper(),
        "Super-structure": f"{result.super_structure.number_of_edges():,} of {_n_pairs(analysis):,} possible edges",
        "Score": f"{result.score:.3f} ({result.scoring_method}{prior})",
        "Arcs": f"{result.dag.number_of_edges():,}, of which {n_open:,} could point either way",
        "Optimal": _proof(analysis),
    }
    if (confidence := analysis.confidence) is not None:
        facts["Bootstrap"] = (
            f"{confidence.n_replicates:,} replicates; {confidence.consensus.number_of_edges():,} edges "
            f"in the consensus, at the estimated threshold {confidence.threshold:.3f}"
        )
    return facts


def _n_pairs(analysis: Analysis) -> int:
    return len(analysis.given.table.names) * (len(analysis.given.table.names) - 1) // 2


def _proof(analysis: Analysis) -> str:
    result = analysis.result
    limits = {
        "the super-structure": result.super_structure.number_of_edges() < _n_pairs(analysis),
        "the constraints": bool(analysis.source.constraints),
        option("max_indegree"): analysis.given.options.max_indegree is not None,
    }
    scope = " and ".join(limit for limit, applies in limits.items() if applies)
    rivals = f"no network within {scope}" if scope else "no network"
    if result.is_optimal:
        return f"proved: {rivals} scores higher"
    if result.upper_bound is not None:
        return f"not proved, but {rivals} scores over {result.upper_bound - result.score:,.3f} higher"
    return "not proved: this is the best network that the search found"


def report_html(analysis: Analysis, network: Network, texts: dict[str, str], warnings: list[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    learned = {edge.ends for edge in network.edges}
    consensus = analysis.confidence.consensus.edges() if analysis.confidence else []
    return environment.get_template("report.html.jinja").render(
        analysis=analysis,
        summary=summary(analysis),
        edges=sorted(network.edges, key=lambda edge: -(edge.strength or 0)),
        consensus_only=[arc for arc in consensus if frozenset(arc) not in learned],
        # As an image, the drawing can run no script.
        drawing=base64.b64encode(texts.get("network.svg", "").encode()).decode(),
        files=list(texts),
        warnings=warnings,
        version=version("pgmpy-superstructure"),
    )
