"""What the user should be told about an effect."""

import numpy as np

from ..._core.messages import advice, listed, setting
from ..._core.notices import notify
from .adjustment import EffectQuestion
from .estimation import TreatmentEffect
from .sample import EffectSample
from .screening import CROWDED_OUT

_MOST_SHIFT = 0.25  # of the interval's width, which is about a standard error, that another adjustment may move it by
_FEWEST_EVENTS_AN_ARM = 5  # with fewer, the interval is only rough


def warn_of_doubts(question: EffectQuestion, rows: EffectSample, effect: TreatmentEffect, has_bootstrap: bool) -> None:
    subject = f"The effect of {question.treatment!r} on {question.target!r}"
    estimates, lows, highs = effect.table[["estimate", "low", "high"]].to_numpy()[: len(effect.for_network)].T
    is_sensitive = (np.abs(effect.extremes - estimates) > _MOST_SHIFT * (highs - lows)).any(axis=0)  # contrast
    unsettled = [name for name in effect.frequencies if name in question.unsettled]
    if is_sensitive.any():
        without, with_all = effect.extremes[:, is_sensitive.argmax()]
        notify(
            "learned_directions",
            f"{subject} rests on directions that were learned from the rows, and these can be wrong. If all of "
            f"{listed(unsettled)} came before the treatment, it would be {with_all:.3g}, and if none did, "
            f"{without:.3g}.",
            f"Say which come first, with {advice('tiers in expert_knowledge', '--tier')}, and give the "
            "treatment a tier of its own.",
            columns=unsettled,
        )
    if unsettled and not has_bootstrap:
        notify(
            "one_graph",
            f"{subject} comes from one graph, so its interval lacks the doubt about which edges there are.",
            f"Raise {advice('n_replicates', '--bootstrap')}, or say which columns come before the treatment.",
            columns=unsettled,
        )
    _warn_of_poor_overlap(subject, question, rows, effect)
    if effect.modifier is not None:
        name = effect.modifier.name
        notify(
            "effect_differs",
            f"{subject} clearly differs with {name!r}, so its average may hold for no one.",
            f"{setting('by', name)} gives it in each subgroup.",
            [name],
        )
    if rows.fewest_events() < _FEWEST_EVENTS_AN_ARM:
        notify(
            "few_events",
            f"{subject} rests on fewer than {_FEWEST_EVENTS_AN_ARM} events, or rows without one, in some arm. So its "
            "interval and its ratio are only rough.",
            columns=[question.target],
        )
    crowded_out = [name for name in effect.frequencies if effect.reasons.get(name) == CROWDED_OUT]
    if crowded_out and not question.is_randomised:
        notify(
            "too_many_confounders",
            f"{subject} is not adjusted for {listed(crowded_out)}, since the rows cannot bear so many columns or "
            "states. Together they may confound it.",
            "Leave out those that you know to be irrelevant, or merge states.",
            columns=crowded_out,
        )
    if effect.dropout:
        notify(
            "dropout",
            f"Who left follow-up early depends on {listed(effect.dropout)}. {subject} makes up for that, and takes "
            "them as known from the start.",
            "If one was recorded later, leave it out, or put it in a tier after the target.",
            effect.dropout,
        )


def confounding_in_words(question: EffectQuestion) -> str:
    return (
        f"{question.treatment!r} and {question.target!r} may only share a cause that no column measures, since "
        "the columns that move the treatment are unrelated to the target. If so, the true effect is 0. The estimate "
        "holds if those columns have effects of their own on the target which just cancel the treatment's, as when "
        "the sicker patients are treated. The rows cannot tell which it is."
    )


def warn_of_confounding(question: EffectQuestion) -> None:
    columns = [question.treatment, question.target]
    notify("hidden_confounder", confounding_in_words(question), "Add a column that holds that cause.", columns)


def _warn_of_poor_overlap(subject: str, question: EffectQuestion, rows: EffectSample, effect: TreatmentEffect) -> None:
    lopsided = f"{effect.overlap.lopsided_share:.0%} of the rows have hardly a counterpart with the other treatment"
    among = effect.table["among"].iloc[0]
    if among == "overlap" and question.among is None:
        finding = f"{subject} is given for the rows that could have had either treatment, since {lopsided}."
        notify(
            "poor_overlap",
            finding,
            f"For the effect on the treated, pass {setting('among', 'treated')}.",
            [question.treatment],
        )
    elif among == "all" and effect.overlap.is_poor:
        remedy = (
            f"Pass {setting('among', 'overlap')}." if rows.is_balanced else "Keep only rows that could have had either."
        )
        notify("poor_overlap", f"{subject} rests on extrapolation: {lopsided}.", remedy, [question.treatment])
