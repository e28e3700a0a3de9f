"""What the user should be told about a result."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from .._core.messages import advice, listed_arcs, option, setting
from .._search.problem import Problem
from .learners import Found
from .options import Options, learns_super_structure
from .preparation import Input, is_named

_FEW_CHANCE_ARCS, _CHANCE_ARCS_A_COLUMN = 5, 0.25


def about_search(learner: str, problem: Problem, found: Found) -> Iterator[str]:
    limit = advice("Pass a max_indegree", "Set --max-indegree")
    if learner == "cos" and found.gap != 0 and not problem.runtime.timed_out:
        yield (
            "COS could not prove this graph optimal within its bounds on effort and memory. "
            f"{limit} or a sparser {option('super_structure')}."
        )
    if problem.score.most_parents == max(map(len, found.parents)) < problem.max_indegree and found.gap != 0:
        yield (
            f"Some variables have {problem.score.most_parents} parents, where a heuristic search stops adding them. "
            f"The score is probably fitting noise, as happens with few rows and many columns. {limit}."
        )


def about_time(problem: Problem, found: Found, options: Options) -> Iterator[str]:
    # A proof does not make up for a super-structure that was cut short.
    if problem.runtime.timed_out and (found.gap != 0 or learns_super_structure(options)):
        limit = setting("time_limit", options.time_limit)
        yield f"The search could not finish within {limit}. This is the best graph found."


def about_chance(given: Input, found: Found) -> Iterator[str]:
    """How many pairs of independent columns would pass BIC's penalty."""
    table, _, options = given
    has_all_pairs = is_named(options, "adaptive") or is_named(options, "complete")
    if options.scoring_method is not None or options.structure_prior == "sparse" or not has_all_pairs:
        return
    widths = np.array([1 if states is None else len(states) - 1 for states in table.states])[~table.constant]
    widths, counts = np.unique(widths, return_counts=True)
    freedom, n_pairs = np.outer(widths, widths), (np.outer(counts, counts) - np.diag(counts)) / 2
    expected = (n_pairs * special.chdtrc(freedom, freedom * math.log(table.n_rows))).sum()
    if min(expected, sum(map(len, found.parents))) > max(_FEW_CHANCE_ARCS, _CHANCE_ARCS_A_COLUMN * counts.sum()):
        yield (
            f"With {table.n_rows:,} rows and {counts.sum():,} columns, about {expected:,.0f} pairs pass BIC's penalty "
            f"by chance, so many arcs will be false. {setting('scoring_method', 'auto')} allows for that."
        )


def about_default_score(given: Input, found: Found) -> Iterator[str]:
    """Of the arcs that bnlearn's score for mixed data forbids. A covered arc equals its reverse, so it passes."""
    table = given.table
    if given.options.scoring_method is not None or table.kind != "mixed":
        return
    arcs = [
        (table.names[parent], table.names[child])
        for child, parents in enumerate(found.parents)
        for parent in parents
        if table.states[child] and not table.states[parent] and {*found.parents[parent], parent} != set(parents)
    ]
    if arcs:
        yield (
            "The default score for a mixed table, pgmpy's bic-cg, lets a measurement be the parent of a category, as "
            f"in {listed_arcs(sorted(arcs, key=repr))}. bnlearn's forbids that, and here it often brings false arcs. "
            f"{setting('scoring_method', 'auto')} is more accurate."
        )


def about_total_time(options: Options, n_searches: int, n_workers: int) -> str:
    """For a call of many searches under a time limit."""
    seconds = (options.time_limit or 0) * (1 + math.ceil((n_searches - 1) / n_workers))
    return (
        f"{setting('time_limit', options.time_limit)} holds for each of the {n_searches:,} searches. If each takes "
        f"that long, expect {_duration(seconds)} in all. To finish sooner, lower it or "
        f"{advice('n_replicates', '--bootstrap')}."
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7_200 else f"{seconds / 3_600:,.0f} hours"
