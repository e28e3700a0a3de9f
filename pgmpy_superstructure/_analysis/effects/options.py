"""Hold `reference`, `by` and `among` to a study, and apply them to its rows."""

import math
from collections.abc import Hashable
from typing import cast

import numpy as np

from ..._core.messages import option, setting
from ..._core.notices import InputError
from ..._table.constraints import ROOT_TIER
from ..study import Study
from .adjustment import EffectOptions, EffectQuestion
from .covariates import Covariate
from .propensity import Among
from .sample import EffectSample
from .subgroups import require_both_arms, subgroups_of


def check_options(study: Study, treatment: Hashable, target: Hashable, options: EffectOptions) -> None:
    for name in options.reference:
        if name not in (treatment, target) or name in study.roles.names:
            raise InputError(
                f"{option('reference')} names {name!r}. It takes the treatment, and a target with two states. "
                f"The event of a time is chosen in {option('survival')}."
            )
    by = options.by
    if by is None:
        return
    if by in (treatment, target, *study.roles.names):
        raise InputError(f"{option('by')} needs a plain column other than the treatment and the target, not {by!r}.")
    table = study.given.table
    if table.constant[table.schema.number(option("by"), by)]:
        raise InputError(f"{option('by')} names {by!r}, which is the same in every row. Choose another.")
    tiers = study.given.recipe.tiers
    if tiers.get(by, math.nan) > tiers.get(treatment, math.nan) > ROOT_TIER:
        raise InputError(
            f"{option('by')} names {by!r}, which the tiers put after the treatment. Subgroups must be known before it."
        )


def as_asked(rows: EffectSample, question: EffectQuestion, by: Hashable) -> EffectSample:
    """A dose has no arms to weight, and neither has a treatment that changes during follow-up."""
    changes = rows.has_intervals and rows.treatment.n_varying(cast(np.ndarray, rows.clusters)) > 0
    has_arms = not (rows.treatment.is_dose or changes)
    if question.among not in (None, "all") and not has_arms:
        raise InputError(
            f"{setting('among', question.among)} needs a treatment with a few arms that stay the same, and "
            f"{question.treatment!r} is none. Leave it out."
        )
    rows = rows._replace(
        is_balanced=has_arms and not question.is_randomised, among=cast(Among, question.among or "all")
    )
    if by is not None:
        rows = rows._replace(subgroups=subgroups_of(*rows.with_columns([by]).columns))
        plain = rows.with_both_ends()
        require_both_arms(plain, cast(Covariate, plain.subgroups))
    return rows
