"""What the user should be told about a model's answers."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.messages import advice, listed
from .._core.notices import InputError, notify
from .._table.basis import Evidence, ModelColumns
from .._table.column import Column, numbers_among
from .inference.outcomes import FEWEST_EFFECTIVE_DRAWS, Answers
from .inference.relevance import Part
from .nodes.node import Node
from .parameters import Parameters

_MOST_UNSEEN_SHARE = 0.05  # of an answer's probability; any answer has some, through the smoothing of the parents
_FAILED_SAMPLE = (
    f"the sample failed: its effective size is below {FEWEST_EFFECTIVE_DRAWS} draws. The evidence is too unlikely, or "
    "leaves too many related columns unknown."
)
_FAILED_SAMPLE_REMEDY = "Check the values, or give more of the columns."


def with_standard_error(result: Any, errors: np.ndarray) -> Any:
    """Notes the answers' largest error in the result's `attrs`, and tells of any sample that failed."""
    result.attrs["standard_error"] = float(errors.max(initial=0))
    has_failed = np.isinf(errors)
    if has_failed.any():
        finding = f"{_subject(has_failed, 'is', 'are')} unreliable, because {_FAILED_SAMPLE}"
        notify("sample_failed", finding, _FAILED_SAMPLE_REMEDY)
    return result


def require_a_sample(answers: Answers) -> None:
    """Of the answer to one question."""
    if np.isinf(answers.errors[0]):
        raise InputError(f"There is no answer, because {_FAILED_SAMPLE} {_FAILED_SAMPLE_REMEDY}")


def require_possible(index: pd.Index, answers: Answers) -> None:
    """`index` holds the label of each row that was answered."""
    rows = index[answers.log_likelihoods == -np.inf]
    if len(rows):
        raise impossible(f"The evidence in {advice('row', str(index.name))} {listed(rows.tolist())}")


def impossible(evidence: str) -> InputError:
    return InputError(
        f"{evidence} has probability 0 in this model: it is impossible, or too rare to sample. Check the values, or "
        f"use a smoothed model, as {advice('fit_network gives by default', '`superstructure analyze` writes')}."
    )


def warn_of_guesses(
    parameters: Parameters, rows: pd.DataFrame, nodes: list[Node], evidence: Evidence, target: int, answers: Answers
) -> None:
    warn_of_unseen_groups(parameters, answers.unseen)
    warn_of_capping(parameters.columns[target], answers)
    warn_of_far_values(parameters.columns, rows, nodes, evidence.known, target)


def warn_of_unseen_groups(parameters: Parameters, shares_by_child: Mapping[int, np.ndarray]) -> None:
    """A share is the probability, in one answer, that the child's parents are in a group that had too few rows."""
    names = parameters.schema.names
    for child, shares in sorted(shares_by_child.items()):
        is_affected = shares > _MOST_UNSEEN_SHARE
        if is_affected.any():
            node = parameters.nodes[child]
            parents = [names[parent] for parent in node.family.categories]
            rows = "no row" if node.fewest_group_rows == 1 else f"fewer than {node.fewest_group_rows} rows"
            group = "a state" if len(parents) == 1 else "a combination"
            notify(
                "extrapolation",
                f"{_subject(is_affected, 'rests', 'rest')} on {group} of {listed(parents)} that {rows} had together "
                f"with {names[child]!r}, by up to {shares.max():.0%}. There the model can only guess at "
                f"{names[child]!r}.",
                "Ask about rows like those in the data.",
                columns=parents,
            )


def warn_of_capping(target: Column, answers: Answers) -> None:
    if answers.is_capped.any() and target.span is not None:
        notify(
            "extrapolation",
            f"{_subject(answers.is_capped, 'is', 'are')} capped: the model puts {target.name!r} beyond the range of "
            f"the data, {target.span.least:g} to {target.span.greatest:g}, and cannot say how far.",
            columns=[target.name],
        )


def warn_of_far_values(
    columns: ModelColumns, rows: pd.DataFrame, nodes: list[Node], known: np.ndarray, target: int | None
) -> None:
    """Of values far outside the data, but only where they bear on the target or, with none, on some gap."""
    far = _far_values(columns, rows, known)
    if not far:
        return
    families = [node.family for node in nodes]
    if target is None:
        used = {family.child: ~known[list(family.members)].all(axis=0) for family in families}
    else:
        used = dict(enumerate(Part.for_target(families, known, target).used))
    for v, is_far in far.items():
        column = columns[v]
        is_far &= np.any([used[family.child] for family in families if v in family.members], axis=0)
        if is_far.any() and column.span is not None:
            example = numbers_among(rows[column.name])[is_far][0]
            notify(
                "extrapolation",
                f"{_subject(is_far, 'rests', 'rest')} on a value of {column.name!r} far outside the data: {example:g}, "
                f"where it ran from {column.span.least:g} to {column.span.greatest:g}. The model can only guess "
                "there.",
                "Check the value and its unit.",
                columns=[column.name],
            )


def _far_values(columns: ModelColumns, rows: pd.DataFrame, known: np.ndarray) -> dict[int, np.ndarray]:
    """By variable, for each row: its value lies far outside the data. Only variables with such a value are here."""
    found = {}
    for v, column in enumerate(columns):
        if column.span is not None and known[v].any():
            numbers = np.where(known[v], numbers_among(rows[column.name]), np.nan)
            is_far = column.span.is_far(numbers)
            if column.basis.scale:
                is_far |= column.basis.scale.is_far(numbers)
            if is_far.any():
                found[v] = is_far
    return found


def warn_of_absent_effects(actions: list[Hashable], target: Hashable) -> None:
    if actions:
        in_python = f"analyze(data, target={target!r}, treatment={actions[0]!r})"
        command = f"`superstructure analyze` with --target {target} --treatment {actions[0]}"
        notify(
            "no_path",
            f"Setting {listed(actions)} has no effect on {target!r} here only because the graph has no path that "
            "leads there. A weak edge may have been left out, or an edge may point the other way.",
            f"For the effect and its interval, use {advice(in_python, command)}.",
            columns=actions,
        )


def _subject(is_affected: np.ndarray, singular: str, plural: str) -> str:
    """The start of a sentence about these rows' answers, up to its verb: "3 of the answers rest"."""
    if len(is_affected) == 1:
        return f"The answer {singular}"
    count = np.count_nonzero(is_affected)
    return f"{count:,} of the answers {singular if count == 1 else plural}"
