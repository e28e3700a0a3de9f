"""What the user should be told about a result."""

from collections.abc import Iterator

from .._core.messages import advice, option, setting
from .._search.problem import Problem
from .learners import Found
from .options import Options, learns_super_structure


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
