"""A treatment's effect in words and plots, for the report and the console."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple, cast

from .._analysis.effects.cautions import confounding_in_words
from .._analysis.effects.estimation import TreatmentEffect
from .._analysis.effects.outcomes import Target
from .._analysis.effects.propensity import LOPSIDED_ODDS
from .._analysis.effects.study import EffectStudy
from .._analysis.findings import Findings
from .plots import MOST_CURVES, effect_plot, overlap_plot, survival_plot
from .survival import estimator_of, observed_curve
from .time import CONTEXT

_ALWAYS = 0.995  # a share that prints as 100%
_POPULATIONS = {"all": "all rows", "treated": "the treated rows", "overlap": "the rows that could have had either"}
_CLEAR_DIFFERENCE = 0.05  # a p-value


class Contrast(NamedTuple):
    """Each figure is text, with its interval."""

    name: str
    subgroup: str  # such as "sex = f", or "" for all rows
    sentence: str
    arms: list[str]  # the rows and any events, first of the arm that is compared with
    adjusted: str
    unadjusted: str
    ratios: dict[str, str]  # by title
    e_value: str


class BalanceLine(NamedTuple):
    arms: tuple[str, str]  # the one that is compared, and the one that it is compared with
    name: str
    figures: list[str]  # the two arms' means or shares, and their standardised difference before and after weighting


class EffectSection(NamedTuple):
    study: EffectStudy
    measure: str
    population: str  # whose effect it is
    contrasts: list[Contrast]
    later: dict[str, str]  # of series, by title
    confounding: str  # a sentence, or "" if the rows show no hidden cause of the treatment and the target alone
    differences: list[str]  # sentences on how the effect differs between subgroups
    balance: list[BalanceLine]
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
    estimator: str  # of the arms' curves


def effect_in_words(findings: Findings) -> dict[str, str]:
    """By title."""
    study, effect = _parts(findings)
    contrasts = _contrasts(study, effect)
    among = effect.table["among"].iloc[0]
    measure = _measure(study.rows.target) + ("" if among == "all" else f", among {_POPULATIONS[among]}")
    figures = "; ".join(f"{own.name}: {own.adjusted}" for own in contrasts if not own.subgroup)
    facts = {"Effect": f"of {study.question.treatment}, as a difference in {measure}. {figures}"}
    facts |= _later(findings)
    if confounding := _confounding(findings):
        facts["Confounded"] = confounding
    for title in contrasts[0].ratios:
        facts[title] = "; ".join(f"{own.name}: {own.ratios[title]}" for own in contrasts if not own.subgroup)
    for subgroup in dict.fromkeys(own.subgroup for own in contrasts if own.subgroup):
        parts = [f"{own.name}: {own.adjusted}" for own in contrasts if own.subgroup == subgroup]
        facts[f"Effect with {subgroup}"] = "; ".join(parts)
    if differences := _differences(study, effect):
        facts["Subgroups"] = " ".join(differences)
    return facts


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
    contrasts = _contrasts(study, effect)
    ends = zip(effect.table["to"].map(_level), effect.table["from"].map(_level), contrasts, strict=True)
    labels = [[to, f"against {first}", *filter(None, [own.subgroup])] for to, first, own in ends]
    follow_up = study.rows.target.follow_up
    return EffectSection(
        study=study,
        measure=measure,
        population=_POPULATIONS[effect.table["among"].iloc[0]],
        contrasts=contrasts,
        later=_later(findings),
        confounding=_confounding(findings),
        differences=_differences(study, effect),
        balance=[line for line in _balance(study, effect) if line[1] not in findings.study.context],
        n_filled=study.rows.n_rows - study.rows.with_both_ends().n_rows,
        compared_within=[name for name in study.rows.strata if effect.frequencies[name] >= _ALWAYS],
        always=_as_one(findings, [name for name, share in effect.frequencies.items() if share >= _ALWAYS]),
        sometimes=sorted(sometimes, key=lambda line: -line[1]),
        never={reason: _as_one(findings, names) for reason, names in never.items()},
        lopsided_share=effect.overlap.lopsided_share,
        lopsided_odds=LOPSIDED_ODDS,
        plot=effect_plot(effect.table, labels, f"Difference in {measure}"),
        overlap_plot=overlap_plot(effect.overlap, _arms(study, effect.overlap.contrast)) if is_adjusted else "",
        arms_plot=_arms_plot(findings, study),
        estimator=estimator_of(follow_up) if follow_up else "",
    )


def _parts(findings: Findings) -> tuple[EffectStudy, TreatmentEffect]:
    return cast(EffectStudy, findings.effect_study), cast(TreatmentEffect, findings.effect)


def _as_one(findings: Findings, names: list[Hashable]) -> list[Hashable]:
    """With one entry for all the terms of the context."""
    return list(dict.fromkeys(CONTEXT if name in findings.study.context else name for name in names))


def _later(findings: Findings) -> dict[str, str]:
    """By title: the effect at each later step."""
    study, effect = _parts(findings)
    return {
        f"Effect at lag {lag}": "; ".join(
            f"{own.name}: {own.adjusted}" for own in _contrasts(study, effect._replace(table=table)) if not own.subgroup
        )
        for lag, table in enumerate(findings.later_effects, 1)
    }


def _confounding(findings: Findings) -> str:
    question = _parts(findings)[0].question
    return confounding_in_words(question) if findings.edges.are_confounded(question.treatment, question.target) else ""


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
    follow_up = study.rows.target.follow_up
    hazard_ratio = "Cause-specific hazard ratio" if follow_up and follow_up.has_competing_events else "Hazard ratio"
    titles = {"ratio": "Risk ratio", "odds_ratio": "Odds ratio", "hazard_ratio": hazard_ratio}
    contrasts = []
    for row, figures in zip(effect.table.to_dict("records"), effect.figures, strict=True):
        first, second = _level(row["from"]), _level(row["to"])
        decimals = _decimals(row["high"] - row["low"])
        before, after = (_number(figure, decimals) for figure in figures)
        sentence = (
            f"If {_POPULATIONS[row['among']]} had {treatment} = {second}, {_measure(study.rows.target)} would be "
        )
        sentence += f"{after}. With {first} it would be {before}."
        if row["low"] <= 0 <= row["high"]:
            sentence += " The interval includes 0, so the rows do not show which way the effect goes."
        subgroups = study.rows.subgroups
        contrast = Contrast(
            name=f"{second} against {first}",
            subgroup="" if subgroups is None or row["subgroup"] is None else _subgroup(subgroups.name, row["subgroup"]),
            sentence=sentence,
            arms=[_arm(row, end) for end in ("from", "to")],
            adjusted=_with_interval([row["estimate"], row["low"], row["high"]], decimals),
            unadjusted=_with_interval(_interval(row, "unadjusted"), decimals),
            ratios={title: _with_interval(_interval(row, key), 2) for key, title in titles.items() if key in row},
            e_value=f"{_number(row['e_value'], 2)} ({_number(row['e_value_limit'], 2)})",
        )
        contrasts.append(contrast)
    return contrasts


def _subgroup(name: Hashable, label: Any) -> str:
    return f"{name} {label}" if str(label).startswith(("<", ">")) else f"{name} = {_level(label)}"


def _arm(row: dict[Any, Any], end: str) -> str:
    events = f", {row[f'{end}_events']:,}\N{NO-BREAK SPACE}events" if f"{end}_events" in row else ""
    return f"{_level(row[end])}: {row[f'{end}_rows']:,} rows{events}"


def _differences(study: EffectStudy, effect: TreatmentEffect) -> list[str]:
    if study.rows.subgroups is not None:
        name = study.rows.subgroups.name
        of_all = effect.table[effect.table["subgroup"].isna()]
        verbs = ["differs" if p < _CLEAR_DIFFERENCE else "does not clearly differ" for p in of_all["p_interaction"]]
        tests = zip(of_all["to"], verbs, of_all["p_interaction"], strict=True)
        return [f"The effect of {_level(arm)} {verb} with {name} (p = {p:.2g})." for arm, verb, p in tests]
    if effect.modifier is None:
        return []
    name, table = effect.modifier
    parts = [
        f"{_level(row['to'])} with {_subgroup(name, row['subgroup'])}: "
        + _with_interval([row["estimate"], row["low"], row["high"]], _decimals(row["high"] - row["low"]))
        for row in table.to_dict("records")
    ]
    return [f"The effect clearly differs with {name}, so its average may hold for no one. {'; '.join(parts)}."]


def _balance(study: EffectStudy, effect: TreatmentEffect) -> list[BalanceLine]:
    lines = []
    for contrast, name, state, *means, before, after in effect.balance.itertuples(index=False):
        figures = [_number(mean, _decimals(abs(mean)) + 1) if state is None else f"{mean:.1%}" for mean in means[::-1]]
        figures += ["" if math.isnan(shift) else _number(round(shift, 2) + 0.0, 2) for shift in (before, after)]
        first, second = _arms(study, contrast)
        lines.append(BalanceLine((second, first), str(name) if state is None else _subgroup(name, state), figures))
    return lines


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


def _arms(study: EffectStudy, contrast: int) -> tuple[str, str]:
    name = study.question.treatment
    treatment = study.rows.treatment
    if not treatment.is_dose:
        labels = treatment.labels()
        return f"{name} = {_level(labels[0])}", f"{name} = {_level(labels[contrast + 1])}"
    lower, higher = f"a lower {name}", f"a higher {name}"
    if not treatment.variable.labels:
        lower, higher = f"{name} ≤ {treatment.levels.mean():.4g}", f"{name} > {treatment.levels.mean():.4g}"
    return (lower, higher) if treatment.levels[0] < treatment.levels[1] else (higher, lower)


def _arms_plot(findings: Findings, study: EffectStudy) -> str:
    treatment = study.rows.treatment
    follow_up = study.rows.target.follow_up
    if not follow_up or treatment.is_dose or len(treatment.levels) > MOST_CURVES:
        return ""
    pairs = []
    for level, label in zip(treatment.levels, treatment.labels(), strict=True):
        rows = study.places[treatment.variable.values == level]
        pairs.append(observed_curve(findings.study, rows, f"{study.question.treatment} = {_level(label)}"))
    return survival_plot(pairs, study.question.target, follow_up.has_competing_events)
