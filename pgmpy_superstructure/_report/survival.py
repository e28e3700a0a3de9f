"""The report's curves of a time to an event: the network's, over Kaplan-Meier's."""

from collections.abc import Hashable
from typing import NamedTuple, cast

import numpy as np

from .._analysis.findings import Findings
from .._analysis.study import Study
from .._core.notices import collecting_notices
from .._table.follow_up import FollowUp, kaplan_meier
from .plots import Curve, CurvePair, survival_plot

_BAND_NAMES = ("Lowest third of risk", "Middle third", "Highest third")


class SurvivalSection(NamedTuple):
    time: Hashable
    n_rows: int
    n_events: int
    medians: tuple[str, str]  # Kaplan-Meier's, and the network's
    largest_gap: float  # between the two curves
    of_all_rows: str  # SVG
    by_risk: str  # SVG, or "" unless the time was validated


def survival_section(findings: Findings) -> SurvivalSection | None:
    study = findings.study
    table = study.given.table
    model = findings.model
    v = table.schema.survival
    if v is None or model is None:
        return None
    time = table.names[v]
    follow_up = cast(FollowUp, table.columns[v].follow_up)
    observed = observed_curve(study, np.arange(table.n_rows))
    with collecting_notices(silently=True):
        shares = model.survival(np.append(follow_up.event_times, observed.times)).to_numpy()
    modelled = Curve(follow_up.event_times, shares[: follow_up.n_steps], follow_up.end)

    bands = findings.validation.bands if findings.validation else []
    pairs = [
        CurvePair(name, observed_curve(study, rows), modelled._replace(shares=summed_curves / len(rows)))
        for name, (rows, summed_curves) in zip(_BAND_NAMES, bands, strict=False)
        if len(rows)
    ]
    codes = table.observed(v)
    return SurvivalSection(
        time=time,
        n_rows=len(codes),
        n_events=int(follow_up.is_event(codes).sum()),
        medians=(_median(observed), _median(modelled)),
        largest_gap=float(np.abs(shares[follow_up.n_steps :] - observed.shares).max()),
        of_all_rows=survival_plot([CurvePair("Kaplan-Meier", observed, modelled)], time),
        by_risk=survival_plot(pairs, time) if pairs else "",
    )


def observed_curve(study: Study, rows: np.ndarray) -> Curve:
    """Kaplan-Meier's, from those of these rows that have the time."""
    table = study.given.table
    v = cast(int, table.schema.survival)
    rows = rows[~table.gaps(np.array([v]))[0, rows]]
    times = study.numbers(table.names[v])[rows]
    is_event = cast(FollowUp, table.columns[v].follow_up).is_event(table.values[v][rows])
    return Curve(*kaplan_meier(times, is_event), times.max(initial=0))


def _median(curve: Curve) -> str:
    reached = curve.times[curve.shares <= 0.5]
    return f"{reached[0]:g}" if len(reached) else "not reached"
