"""A treatment's effect in words and plots, for the report and the console."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple, cast

from .._analysis.effects.checks import LOPSIDED_ODDS
from .._analysis.effects.estimation import TreatmentEffect
from .._analysis.effects.outcomes import Target
from .._analysis.effects.study import EffectStudy
from .._analysis.findings import Findings
from .plots import MOST_CURVES, CurvePair, effect_plot, overlap_plot, survival_plot
from .survival import observed_curve

_ALWAYS = 0.995  # a share that prints as 100%


class Contrast(NamedTuple):
    """Each figure is text, with its interval."""

    name: str
    sentence: str
    adjusted: str
    unadjusted: str
    ratios: dict[str, str]  # by title
    e_value: str


class EffectSection(NamedTuple):
    study: EffectStudy
    measure: str
    contrasts: list[Contrast]
    n_filled: int  # rows that lack the treatment or the target
    compared_within: list[Hashable]
    always: list[Hashable]  # adjusted for
    sometimes: list[tuple[Hashable, float, str]]  # with the share of graphs, and the reason in the others
    never: dict[str, list[Hashable]]  # by reason
    lopsided_share: float
    lopsided_odds: int
    plot: str  # these are SVG, or "" for none
    overlap_plot: str
    arms_plot: str


def effect_in_words(findings: Findings) -> str:
    study, effect = _parts(findings)
    figures = "; ".join(f"{contrast.name}: {contrast.adjusted}" for contrast in _contrasts(study, effect))
    return f"of {study.question.treatment}, as a difference in {_measure(study.rows.target)}. {figures}"


def effect_section(findings: Findings) -> EffectSection | None:
    if findings.effect is None:
        return None
    study, effect = _parts(findings)
    measure = _measure(study.rows.target)
    sometimes = [
        (name, share, effect.reasons[name])
        for name, share in effect.frequencies.items()
        if 1 - _ALWAYS < share < _ALWAYS
    ]
    never: dict[str, list[Hashable]] = {}
    for name in (name for name, share in effect.frequencies.items() if share <= 1 - _ALWAYS):
        never.setdefault(effect.reasons[name], []).append(name)
    is_adjusted = any(effect.frequencies[column.name] >= 0.5 for column in study.rows.columns)
    table = effect.table.assign(**{end: effect.table[end].map(_level) for end in ("from", "to")})
    return EffectSection(
        study=study,
        measure=measure,
        contrasts=_contrasts(study, effect),
        n_filled=study.rows.n_rows - study.rows.with_both_ends().n_rows,
        compared_within=[name for name in study.rows.strata if effect.frequencies[name] >= _ALWAYS],
        always=[name for name, share in effect.frequencies.items() if share >= _ALWAYS],
        sometimes=sorted(sometimes, key=lambda line: -line[1]),
        never=never,
        lopsided_share=effect.overlap.lopsided_share,
        lopsided_odds=LOPSIDED_ODDS,
        plot=effect_plot(table, f"Difference in {measure}"),
        overlap_plot=overlap_plot(effect.overlap, _overlapping_arms(study, effect)) if is_adjusted else "",
        arms_plot=_arms_plot(findings, study),
    )


def _parts(findings: Findings) -> tuple[EffectStudy, TreatmentEffect]:
    return cast(EffectStudy, findings.effect_study), cast(TreatmentEffect, findings.effect)


def _measure(target: Target) -> str:
    name, _, labels, _ = target.variable
    if target.follow_up:
        return f"the mean time free of the event (up to {name} = {target.follow_up.horizon:g})"
    if target.is_binary:
        return f"the risk of {name} = {_level(labels[1])}"
    if labels:
        return f"the mean grade of {name}, counted from 0 at {_level(labels[0])}"
    return f"the mean of {name}"


def _level(label: Any) -> str:
    return f"{label:.6g}" if isinstance(label, float) else str(label)


def _contrasts(study: EffectStudy, effect: TreatmentEffect) -> list[Contrast]:
    treatment = study.question.treatment
    contrasts = []
    for at, row in enumerate(effect.table.to_dict("records")):
        first, second = _level(row["from"]), _level(row["to"])
        decimals = _decimals(row["high"] - row["low"])
        before, after = (_number(figure, decimals) for figure in effect.figures[[0, at + 1]])
        sentence = f"If all rows had {treatment} = {second}, {_measure(study.rows.target)} would be {after}."
        sentence += f" With {first} it would be {before}."
        if row["low"] <= 0 <= row["high"]:
            sentence += " The interval includes 0, so the rows do not show which way the effect goes."
        titles = {"ratio": "Risk ratio", "hazard_ratio": "Hazard ratio"}
        contrast = Contrast(
            name=f"{second} against {first}",
            sentence=sentence,
            adjusted=_with_interval([row["estimate"], row["low"], row["high"]], decimals),
            unadjusted=_with_interval(_interval(row, "unadjusted"), decimals),
            ratios={title: _with_interval(_interval(row, key), 2) for key, title in titles.items() if key in row},
            e_value=f"{_number(row['e_value'], 2)} ({_number(row['e_value_limit'], 2)})",
        )
        contrasts.append(contrast)
    return contrasts


def _interval(row: dict[Any, Any], name: str) -> list[float]:
    return [row[name], row[f"{name}_low"], row[f"{name}_high"]]


def _decimals(width: float) -> int:
    """That show an interval of this width with about three digits."""
    return 2 - math.floor(math.log10(width)) if 0 < width < math.inf else 2


def _number(value: float, decimals: int) -> str:
    is_plain = -9 < decimals < 8 and abs(value) < 1e12
    return (f"{value:,.{max(0, decimals)}f}" if is_plain else f"{value:.3g}").replace("-", "\N{MINUS SIGN}")


def _with_interval(figures: list[float], decimals: int) -> str:
    estimate, low, high = (_number(figure, decimals) for figure in figures)
    return f"{estimate} ({low} to {high})"


def _overlapping_arms(study: EffectStudy, effect: TreatmentEffect) -> tuple[str, str]:
    name = study.question.treatment
    treatment = study.rows.treatment
    if treatment.is_dose and not treatment.variable.labels:
        return f"{name} ≤ {treatment.levels.mean():.4g}", f"{name} > {treatment.levels.mean():.4g}"
    if treatment.is_dose:
        return f"a lower {name}", f"a higher {name}"
    labels = treatment.labels()
    return f"{name} = {_level(labels[0])}", f"{name} = {_level(labels[effect.overlap.contrast + 1])}"


def _arms_plot(findings: Findings, study: EffectStudy) -> str:
    treatment = study.rows.treatment
    if not study.rows.target.follow_up or treatment.is_dose or len(treatment.levels) > MOST_CURVES:
        return ""
    pairs = []
    for level, label in zip(treatment.levels, treatment.labels(), strict=True):
        curve = observed_curve(findings.study, study.places[treatment.variable.values == level])
        pairs.append(CurvePair(f"{study.question.treatment} = {_level(label)}", curve, None))
    return survival_plot(pairs, study.question.target)
