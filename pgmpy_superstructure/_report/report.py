"""A run's findings in words: the summary that is printed, and the HTML page."""

import math
from collections.abc import Hashable
from importlib.metadata import version

import numpy as np

from .._analysis.checks.implications import LEAST_EFFECT, NEEDED_LEVEL
from .._analysis.findings import Findings
from .._analysis.validation.folds import N_FOLDS
from .._core.messages import listed, listed_arcs, option
from .._core.notices import Notice
from .._network.graphs.marked import Network
from .._regression.likelihood import effective_rows
from .contributions import contributions_of
from .edge_rows import RELATIONS, arrows_in_words, edge_rows, high_states
from .effect import effect_in_words, effect_section
from .explorer.details import detailed_view
from .explorer.view import Explorer
from .hidden import hidden_causes_of, hidden_in_words
from .pictures import network_pictures
from .plots import calibration_plot
from .survival import survival_section
from .templates import rendered
from .time import lags_in_words, steps_in_words, time_section


def summary(findings: Findings) -> dict[str, str]:
    table = findings.study.as_read.given.table
    n_dropped = findings.source.n_rows - table.n_rows
    dropped = f" ({n_dropped:,} dropped for missing cells)" if n_dropped else ""
    is_drawn = findings.study.given.recipe.network is not None
    facts = {"Data": f"{findings.source.n_rows:,} rows{dropped}, {len(table.names):,} variables"}
    facts |= _about_drawn_graph(findings) if is_drawn else _about_search(findings)
    if (series := findings.study.series) is not None:
        facts |= {"Time": steps_in_words(series), "Lags": lags_in_words(findings, series)}
    confidence = findings.confidence
    if confidence is not None and is_drawn:
        facts["Bootstrap"] = f"{confidence.n_replicates:,} replicates, which give your edges their strengths"
    elif confidence is not None:
        loadings = " and loadings" if findings.edges.hidden else ""
        facts["Bootstrap"] = (
            f"{confidence.n_replicates:,} replicates; {confidence.consensus.number_of_edges():,} edges{loadings} "
            f"in the consensus, at the estimated threshold {confidence.threshold:.3f}"
        )
    if findings.study.given.recipe.hidden_causes:
        facts["Hidden causes"] = hidden_in_words(findings)
    facts["Arrows"] = arrows_in_words(findings)
    validation = findings.validation
    if validation is not None:
        measure = validation.scores.columns[0]
        figures = ", ".join(f"{name} {value:.3g}" for name, value in validation.scores[measure].items())
        how = "cross-validated" if series is None else "forwards, by one step,"
        facts["Prediction"] = (
            f"of {validation.target}, {how} {'C' if measure == 'c_index' else measure.upper()}: {figures}"
        )
        if measure != "rmse" and "rmse" in validation.scores:
            errors = ", ".join(f"{name} {value:.3g}" for name, value in validation.scores["rmse"].items())
            facts["Prediction"] += f"; RMSE: {errors}"
    if findings.effect is not None:
        facts |= effect_in_words(findings)
    return facts


def _about_search(findings: Findings) -> dict[str, str]:
    result = findings.result
    prior = "" if result.structure_prior == "uniform" else f"; prior: {result.structure_prior}"
    return {
        "Learner": findings.study.given.recipe.learner.upper(),
        "Super-structure": f"{result.super_structure.number_of_edges():,} of {_n_pairs(findings):,} possible edges",
        "Score": f"{result.score:.3f} ({result.scoring_method}{prior})",
        "Arcs": f"{result.dag.number_of_edges():,}",
        "Optimal": _proof(findings),
    }


def _about_drawn_graph(findings: Findings) -> dict[str, str]:
    facts = {"Network": f"your own, with {len(findings.edges.network.edges):,} edges"}
    if (checks := findings.checks) is not None:
        facts["Checks"] = f"the rows contradict {len(checks.violations):,} of its {len(checks.tests):,} independences"
        if checks.mends:
            facts["Checks"] += f"; add first {listed_arcs([checks.mends[0][:2]])}"
    return facts


def _n_pairs(findings: Findings) -> int:
    """Two earlier values are no pair."""
    n_earlier = sum(column.lag > 0 for column in findings.study.given.table.columns)
    return math.comb(len(findings.result.dag), 2) - math.comb(n_earlier, 2)


def _proof(findings: Findings) -> str:
    result = findings.result
    limits = {
        "the super-structure": result.super_structure.number_of_edges() < _n_pairs(findings),
        "the constraints": bool(findings.source.constraints),
        option("max_indegree"): findings.study.given.recipe.max_indegree is not None,
    }
    scope = " and ".join(limit for limit, applies in limits.items() if applies)
    rivals = f"no network within {scope}" if scope else "no network"
    if result.is_optimal:
        return f"proved: {rivals} scores higher"
    if result.upper_bound is not None:
        return f"not proved, but {rivals} scores over {result.upper_bound - result.score:,.3f} higher"
    return "not proved: this is the best network that the search found"


def _blanket(network: Network, target: Hashable) -> dict[str, list[Hashable]]:
    """By the directions that the model uses."""
    neighbours = {end for edge in network.edges if target in edge.ends for end in edge.ends}
    children = {edge.head for edge in network.edges if edge.tail == target}
    spouses = {edge.tail for edge in network.edges if edge.head in children} - neighbours
    causes = network.hidden & (neighbours | spouses)
    roles = {
        "Joined to it": neighbours - {target} - causes,
        "Joined through a shared neighbour": spouses - causes,
        "Hidden causes, which are estimated from their columns": causes,
    }
    return {role: [name for name in network.nodes if name in names] for role, names in roles.items() if names}


def _strong_pairs(findings: Findings) -> list[tuple[Hashable, Hashable]]:
    confidence, own_name = findings.confidence, findings.study.given.table.schema.own_name
    if confidence is None:
        return []
    strong = confidence.strengths[confidence.strengths["strength"] > confidence.threshold]
    return list(zip(map(own_name, strong["from"]), map(own_name, strong["to"]), strict=True))


def _may_quote(notice: Notice, identifiers: list[Hashable]) -> bool:
    """A file's reader quotes odd cells, before anything is known of their columns."""
    quotes_cells = notice.code in ("possible_missing_code", "similar_states", "merged_codes", "shared_label")
    return quotes_cells and not set(notice.columns).isdisjoint(identifiers)


def report_html(findings: Findings, files: list[str], notices: list[Notice]) -> str:
    network = findings.edges.network
    as_read = findings.study.as_read
    table = as_read.given.table
    roles = findings.study.roles
    validation = findings.validation
    target = validation.target if validation else None
    shown = {edge.ends for edge in network.edges}
    joined = {end for edge in network.folded().edges for end in edge.pair}
    accounted_for = shown.union(map(frozenset, findings.edges.make_ups))
    used = table.names_of(np.flatnonzero(~table.constant))
    readings = findings.source.readings(findings.study)
    gaps = as_read.raw.loc[:, [*used, *table.schema.events]].isna().to_numpy()  # row x column
    rows = edge_rows(findings)
    is_drawn = findings.study.given.recipe.network is not None
    return rendered(
        "report.html.jinja",
        is_drawn=is_drawn,
        checks=findings.checks,
        least_effect=LEAST_EFFECT,
        needed_level=NEEDED_LEVEL,
        explorer=Explorer.of(detailed_view(findings, rows)),
        is_live=False,
        has_lags=findings.study.series is not None,
        findings=findings,
        table=table,
        summary=summary(findings),
        readings=readings,
        used=used,
        listed_traits=listed(findings.study.given.traits),
        n_effective=effective_rows(table.row_weights),
        left_out=[
            name
            for name in readings
            if name not in {*used, *table.schema.events, *table.schema.entries, roles.groups, roles.weights, roles.time}
        ],
        gaps={"cells": gaps.sum(), "rows": gaps.any(axis=1).sum(), "share": gaps.sum() / max(1, gaps.size)},
        missing=findings.study.given.recipe.missing,
        pictures=network_pictures(network, target),
        isolated=[name for name in used if name not in joined],
        rows=rows,
        arrows=arrows_in_words(findings),
        relations=RELATIONS,
        hidden=hidden_causes_of(findings),
        high_states=high_states(findings),
        questions=findings.edges.questions(),
        single_only=[edge for edge in findings.result._network.edges if edge.ends not in accounted_for],
        explained_away=[pair for pair in _strong_pairs(findings) if frozenset(pair) not in accounted_for],
        validation=validation,
        n_folds=N_FOLDS,
        blanket=_blanket(network, target) if validation else {},
        calibration=calibration_plot(validation) if validation and validation.curves else "",
        contributions=contributions_of(findings.predictor, findings.study.for_regressions())
        if findings.predictor
        else None,
        effect=effect_section(findings),
        survival=survival_section(findings),
        time=time_section(findings),
        files=files,
        warnings=[str(notice) for notice in notices if not _may_quote(notice, [roles.groups, *roles.identifiers])],
        version=version("pgmpy-superstructure"),
    )
