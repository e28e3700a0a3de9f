"""What the user should be told about a result."""

import math
from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy import special

from .._core.messages import advice, listed, listed_arcs, option, setting
from .._core.notices import Notice
from .._search.learners import Found
from .._search.problem import Problem
from .._table.normal_scores import NormalScores
from .input import Input
from .option_checks import learns_super_structure
from .recipe import Recipe
from .soft_interventions import remaining_causes

# False arcs are worth a warning once they exceed both of these.
_FEW_CHANCE_ARCS = 5
_CHANCE_ARCS_A_COLUMN = 0.25
_MOST_NAMED = 4


def about_search(learner: str, problem: Problem, found: Found) -> Iterator[Notice]:
    limit = advice("Pass a max_indegree", "Set --max-indegree")
    if learner == "cos" and found.gap != 0 and not problem.runtime.timed_out:
        yield Notice(
            "not_proved",
            "COS could not prove this graph optimal within its bounds on effort and memory.",
            f"{limit} or a sparser {option('super_structure')}.",
        )
    most_parents = max(map(len, found.parents))
    if most_parents == problem.score.most_parents and most_parents < problem.max_indegree and found.gap != 0:
        yield Notice(
            "too_many_parents",
            f"Some variables have {problem.score.most_parents} parents, where a heuristic search stops adding them. "
            f"The score is probably fitting noise, as happens with few rows and many columns.",
            f"{limit}.",
        )


def about_time(problem: Problem, found: Found, recipe: Recipe) -> Iterator[Notice]:
    # A proof does not make up for a super-structure that was cut short.
    if problem.runtime.timed_out and (found.gap != 0 or learns_super_structure(recipe)):
        limit = setting("time_limit", recipe.time_limit)
        yield Notice("out_of_time", f"The search could not finish within {limit}. This is the best graph found.")


def about_time_for_causes(recipe: Recipe) -> Notice:
    limit = setting("time_limit", recipe.time_limit)
    finding = f"The search for hidden causes could not finish within {limit}, so some edges may only stand for one."
    return Notice("out_of_time", finding, f"Raise {option('time_limit')}.")


def about_chance(given: Input, found: Found) -> Iterator[Notice]:
    """How many pairs of independent columns would pass BIC's penalty."""
    table = given.table
    recipe = given.recipe
    has_all_pairs = recipe.named_super_structure == "adaptive" or recipe.named_super_structure == "complete"
    if not recipe.is_plain_bic or recipe.structure_prior == "sparse" or not has_all_pairs:
        return
    n_terms, counts = np.unique(table.columns.n_terms[~table.constant], return_counts=True)
    freedom = np.outer(n_terms, n_terms)  # of a pair, for each two numbers of terms
    n_pairs = (np.outer(counts, counts) - np.diag(counts)) / 2
    expected = (n_pairs * special.chdtrc(freedom, freedom * math.log(table.n_rows))).sum()
    n_arcs = sum(map(len, found.parents))
    if min(expected, n_arcs) > max(_FEW_CHANCE_ARCS, _CHANCE_ARCS_A_COLUMN * counts.sum()):
        yield Notice(
            "chance_arcs",
            f"With {table.n_rows:,} rows and {counts.sum():,} columns, about {expected:,.0f} pairs pass BIC's penalty "
            f"by chance, so many arcs will be false.",
            f"{setting('scoring_method', 'auto')} allows for that.",
        )


def about_mixed_bic(given: Input, found: Found) -> Iterator[Notice]:
    """Of the arcs that bnlearn's score for mixed data forbids. A covered arc equals its reverse, so it passes."""
    table = given.table
    if not given.recipe.is_plain_bic or table.without_survival().kind != "mixed":
        return
    arcs = []
    for child, parents in enumerate(found.parents):
        for parent in parents:
            is_covered = {*found.parents[parent], parent} == set(parents)
            if table.columns[child].is_category and table.columns[parent].is_measurement and not is_covered:
                arcs.append((table.names[parent], table.names[child]))
    if arcs:
        yield Notice(
            "score_quirk",
            "BIC for a mixed table, pgmpy's bic-cg, lets a measurement be the parent of a category, as "
            f"in {listed_arcs(sorted(arcs, key=repr))}. bnlearn's forbids that, and here it often brings false arcs.",
            f"{setting('scoring_method', 'auto')} is more accurate.",
        )


def about_interventions(given: Input, dag: nx.DiGraph) -> Iterator[Notice]:
    if given.table.fixed is None:
        return
    causes = remaining_causes(NormalScores(given.table), dag)
    if causes:
        found = "; ".join(f"{name!r} on {listed(own)}" for name, own in list(causes.items())[:_MOST_NAMED])
        yield Notice(
            "soft_intervention",
            f"Columns {listed(causes)} still depend on their causes in the rows in which they were supposedly set: "
            f"{found}. The experiment may only have shifted them, and then {option('interventions')} can make the "
            f"graph worse.",
            f"Instead, add a column that names each row's condition, and give it in {option('roots')}.",
            columns=causes,
        )
