"""PCMCI+ (Runge 2020), as tigramite has it."""

import numpy as np

from .learners import Learned, Sample

_GAP = 1e30  # tigramite marks a gap with a number


def pcmci_plus(sample: Sample, /, tau_max: int = 3, pc_alpha: float = 0.01) -> Learned:
    """It knows no levels, so each patient's measurements are centred. Categories get its test for mixed data."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.independence_tests.regressionCI import RegressionCI
    from tigramite.pcmci import PCMCI

    if "time" not in sample.time_options:
        raise ValueError("PCMCI+ takes only series")
    data, names = sample.data, list(sample.data)
    numbers = data.apply(lambda cells: cells.cat.codes if cells.name in sample.states else cells).mask(data.isna())
    is_category = np.array([name in sample.states for name in names])
    groups = sample.time_options.get("groups")
    series = [numbers] if groups is None else [own - own.mean() * ~is_category for _, own in numbers.groupby(groups)]
    values = {at: own.fillna(_GAP).to_numpy(float, copy=True) for at, own in enumerate(series)}
    types = {at: np.broadcast_to(is_category, own.shape).astype(int) for at, own in values.items()}
    frame = DataFrame(
        values,
        data_type=types if is_category.any() else None,
        missing_flag=_GAP if data.isna().any(axis=None) else None,
        analysis_mode="multiple",
    )
    test = RegressionCI() if is_category.any() else ParCorr()
    marks = PCMCI(frame, test, verbosity=0).run_pcmciplus(tau_max=tau_max, pc_alpha=pc_alpha)["graph"]
    links = np.argwhere(np.isin(marks, ["-->", "o-o", "x-x"])).tolist()  # an open edge is there in both directions
    arcs = [((names[tail], -lag) if lag else names[tail], names[head]) for tail, head, lag in links]
    return Learned(arcs, is_pdag=True)
