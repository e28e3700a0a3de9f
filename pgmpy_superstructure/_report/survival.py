"""The report's curves of a time to an event: the network's, over the rows' own."""

from collections.abc import Hashable
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from .._analysis.findings import Findings
from .._analysis.study import Study
from .._core.notices import collecting_notices
from .._regression.hazards import LARGEST_LOG
from .._table.follow_up import FollowUp
from .._table.spells import Incidence
from .plots import Band, Curve, CurvePair, survival_plot

_BAND_NAMES = ("Lowest third of risk", "Middle third", "Highest third")
_MOST_POINTS_OF_A_BAND = 200
_LEAST_SHARE = 1e-12


class SurvivalSection(NamedTuple):
    time: Hashable
    n_rows: int
    n_events: int
    n_competing: int
    estimator: str  # of the rows' own curves
    medians: tuple[str, str]  # of the rows' own curve, and the network's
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
    of_all = observed_curve(study, np.arange(table.n_rows), estimator_of(follow_up))
    observed = of_all.observed
    with collecting_notices(silently=True):
        shares = model.survival(np.append(follow_up.event_times, observed.times)).to_numpy()
    modelled = Curve(follow_up.event_times, shares[: follow_up.n_steps], follow_up.end)

    bands = findings.validation.bands if findings.validation else []
    pairs = []
    for name, (rows, summed_curves) in zip(_BAND_NAMES, bands, strict=False):
        if len(rows):
            predicted = modelled._replace(shares=summed_curves / table.row_weights[rows].sum())
            pairs.append(observed_curve(study, rows, name)._replace(modelled=predicted))
    codes = table.observed(v)
    return SurvivalSection(
        time=time,
        n_rows=len(codes),
        n_events=int(follow_up.is_event(codes).sum()),
        n_competing=int(follow_up.is_competing(codes).sum()),
        estimator=of_all.label,
        medians=(_median(observed), _median(modelled)),
        largest_gap=float(np.abs(shares[follow_up.n_steps :] - observed.shares).max()),
        of_all_rows=survival_plot([of_all._replace(modelled=modelled)], time, follow_up.has_competing_events),
        by_risk=survival_plot(pairs, time, follow_up.has_competing_events) if pairs else "",
    )


def estimator_of(follow_up: FollowUp) -> str:
    return "Aalen-Johansen" if follow_up.has_competing_events else "Kaplan-Meier"


def observed_curve(study: Study, rows: np.ndarray, label: str) -> CurvePair:
    """From those of these rows that have the time."""
    table = study.given.table
    rows = rows[study.spells().is_known[rows]]
    spells = study.spells().at(rows)
    incidence = Incidence(spells, table.row_weights[rows])
    end = spells.times.max(initial=0)
    times = np.unique(np.r_[0, incidence.times[:: 1 + len(incidence.times) // _MOST_POINTS_OF_A_BAND], end])
    errors = incidence.errors_at(times, np.arange(len(rows)) if table.clusters is None else table.clusters[rows])

    def n_at_risk(at: np.ndarray) -> np.ndarray:
        return spells.at_risk(at, np.ones(len(rows)))

    curve = Curve(incidence.times, 1 - incidence.shares, end)
    return CurvePair(label, curve, _band(times, 1 - incidence.at(times), errors), n_at_risk)


def _band(times: np.ndarray, shares: np.ndarray, errors: np.ndarray) -> Band:
    """Symmetric in log(-log) of the share, so that it stays between 0 and 1."""
    inner = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    powers = np.exp((special.ndtri(0.975) * errors / (inner * -np.log(inner))).clip(max=LARGEST_LOG))
    return Band(times, inner**powers, inner ** (1 / powers))


def _median(curve: Curve) -> str:
    reached = curve.times[curve.shares <= 0.5]
    return f"{reached[0]:g}" if len(reached) else "not reached"
