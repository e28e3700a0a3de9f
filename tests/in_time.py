"""Made-up series, and the links that were learned from them."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from pgmpy_superstructure import PERM, analyze

QUIET = {"n_jobs": 1, "show_progress": False}
RIVER = {(("rain", -1), "rain"), (("river", -1), "river"), (("rain", -2), "river")}


def following(slope, noise):
    """Along the first axis."""
    return lfilter([1], [1, -slope], noise, axis=0)


def river(n_steps=400, seed=0):
    """The river follows the rain of two days before."""
    rng = np.random.default_rng(seed)
    rain = following(0.5, rng.normal(size=n_steps))
    level = following(0.7, 0.8 * np.append([0, 0], rain[:-2]) + rng.normal(size=n_steps))
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=n_steps), "rain": rain, "river": level})


def panel(n_patients=120, n_visits=8, seed=0):
    """Mood follows the last night's sleep, and the arm moves pain. One frailty shifts all three."""
    rng = np.random.default_rng(seed)
    frailty, arm = rng.normal(size=n_patients), rng.random(n_patients) < 0.5
    sleep, noise, pain = following(0.4, rng.normal(size=(20 + n_visits, 3, n_patients))).transpose(1, 0, 2)
    mood = noise + following(0.4, 0.6 * np.roll(sleep, 1, axis=0))
    columns = {"sleep": sleep + frailty, "mood": mood + frailty, "pain": pain - frailty - 2 * arm}
    patient, visit = np.divmod(np.arange(n_patients * n_visits), n_visits)
    data = pd.DataFrame({name: values[20:].T.ravel() for name, values in columns.items()})
    return data.assign(patient=[f"P{7000 + own}" for own in patient], visit=visit, arm=np.where(arm[patient], "b", "a"))


def weather(n_steps=1_500, seed=0):
    """The ground is wet by today's sky, and by itself the day before."""
    rng = np.random.default_rng(seed)
    is_cloudy = (rng.random(n_steps) < 0.2).cumsum() % 2
    is_wet = np.zeros(n_steps, int)
    for step in range(1, n_steps):
        is_wet[step] = rng.random() < 0.05 + 0.45 * is_cloudy[step] + 0.4 * is_wet[step - 1]
    columns = {"sky": np.array(["clear", "cloudy"])[is_cloudy], "ground": np.array(["dry", "wet"])[is_wet]}
    return pd.DataFrame({"step": range(n_steps), **columns})


def learned(data, **options):
    return PERM(data).estimate(**QUIET | options)


def analysed(data, **options):
    return analyze(data, **QUIET | {"n_replicates": 0} | options)


def between_columns(dag):
    return {(tail, head) for tail, head in dag.edges if (tail[0] if isinstance(tail, tuple) else tail) != head}
