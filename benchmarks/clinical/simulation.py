"""Made-up observational studies whose true effect is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

TARGETS = ("continuous", "binary", "survival")
_ROWS_FOR_THE_TRUTH = 200_000
_NULL_SHARE = 1 / 3


class Simulation(NamedTuple):
    """Confounders, two other causes of the target and some noise come first. Then the treatment, a mediator and the
    target. A collider and a marker follow from the target, unless it is a time to an event."""

    kind: str
    on_treatment: np.ndarray  # baseline column: its coefficient
    on_target: np.ndarray
    is_binary: np.ndarray
    links: np.ndarray  # baseline column: the coefficient of the one before it
    direct: float
    on_mediator: float
    of_mediator: float
    on_later: np.ndarray  # of the treatment on the collider; of the target on it; of the target on the marker
    shape: float  # of the Weibull hazard

    @classmethod
    def random(cls, kind: str, seed: int, with_instrument: bool = False) -> "Simulation":
        rng = np.random.default_rng([seed, TARGETS.index(kind)])

        def signed(low: float, high: float, size: int) -> np.ndarray:
            return rng.uniform(low, high, size) * rng.choice([-1, 1], size)

        n_strong, n_weak, n_noise = rng.integers(1, 4), rng.integers(2, 5), rng.integers(2, 6)
        on_treatment = np.r_[signed(0.5, 0.9, n_strong), signed(0.1, 0.3, n_weak), np.zeros(2 + n_noise)]
        on_target = np.r_[signed(0.4, 0.8, n_strong), signed(0.1, 0.3, n_weak), signed(0.3, 0.6, 2), np.zeros(n_noise)]
        if rng.random() < 0.5:  # the biases add up
            on_target[: n_strong + n_weak] = np.copysign(on_target, on_treatment)[: n_strong + n_weak]
        if with_instrument:
            on_treatment[-1] = 1.0
        order = rng.permutation(len(on_target))
        links = signed(0.3, 0.6, len(order)) * (rng.random(len(order)) < 0.3)
        has_effect = rng.random() > _NULL_SHARE
        direct, of_mediator = has_effect * np.r_[signed(0.1, 0.5, 1), signed(0.3, 0.6, 1)]
        is_binary = rng.random(len(order)) < 0.3
        later = signed(0.5, 1.0, 4)
        shape = rng.uniform(0.8, 1.6)
        return cls(
            kind,
            on_treatment[order],
            on_target[order],
            is_binary,
            links,
            direct,
            later[0],
            of_mediator,
            later[1:],
            shape,
        )

    @property
    def baseline(self) -> list[str]:
        return [f"x{at}" for at in range(len(self.on_target))]

    @property
    def true_set(self) -> list[str]:
        """The baseline causes of the target, which is the most efficient set."""
        return [name for name, effect in zip(self.baseline, self.on_target, strict=True) if effect]

    def rows(self, n_rows: int, rng: np.random.Generator, shared: tuple[str, np.ndarray] | None = None) -> pd.DataFrame:
        """With shuffled columns. `shared` is a baseline column, and each row's group, within which it is the same."""
        baseline = self._baseline(n_rows, rng, shared)
        treated = rng.random(n_rows) < special.expit(baseline @ self.on_treatment - 0.3)
        mediator = self.on_mediator * treated + rng.normal(size=n_rows)
        scores = self._scores(baseline, treated, mediator)
        data = pd.DataFrame(baseline, columns=self.baseline).assign(treated=treated, mediator=mediator)
        for name in np.array(self.baseline)[self.is_binary]:
            data[name] = data[name] > 0
        collider = self.on_later[0] * treated + rng.normal(size=n_rows)
        if self.kind == "survival":
            times = (rng.exponential(size=n_rows) / np.exp(scores)) ** (1 / self.shape)
            ends = rng.uniform(0.2, 2.5, n_rows)
            data = data.assign(y=np.minimum(times, ends), status=times <= ends, side_effect=collider)
        else:
            is_case = rng.random(n_rows) < special.expit(scores - 0.7)
            y = is_case if self.kind == "binary" else scores + rng.normal(size=n_rows)
            marker = self.on_later[2] * y + rng.normal(size=n_rows)
            data = data.assign(y=y, collider=collider + self.on_later[1] * y, marker=marker)
        return data[rng.permutation(data.columns)]

    def true_effect(self, horizon: float) -> float:
        rng = np.random.default_rng(0)
        baseline = self._baseline(_ROWS_FOR_THE_TRUTH, rng)
        noise = rng.normal(size=_ROWS_FOR_THE_TRUTH)
        untreated, treated = (self._scores(baseline, arm, self.on_mediator * arm + noise) for arm in (0, 1))
        return self._mean(treated, horizon) - self._mean(untreated, horizon)

    def _mean(self, scores: np.ndarray, horizon: float) -> float:
        if self.kind == "survival":
            rates, power = np.exp(scores), 1 / self.shape
            return (
                special.gamma(1 + power) * special.gammainc(power, rates * horizon**self.shape) / rates**power
            ).mean()
        return (special.expit(scores - 0.7) if self.kind == "binary" else scores).mean()

    def _baseline(
        self, n_rows: int, rng: np.random.Generator, shared: tuple[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """Each column has variance 1."""
        columns = rng.normal(size=(n_rows, len(self.links)))
        for at, link in enumerate(self.links):
            if at:
                columns[:, at] = link * columns[:, at - 1] + np.sqrt(1 - link**2) * columns[:, at]
            if shared and shared[0] == self.baseline[at]:
                columns[:, at] = columns[shared[1], at]  # a group takes the value of the row with its number
            if self.is_binary[at]:
                columns[:, at] = np.sign(columns[:, at])
        return columns

    def _scores(self, baseline: np.ndarray, treated: np.ndarray | int, mediator: np.ndarray) -> np.ndarray:
        return baseline @ self.on_target + self.direct * treated + self.of_mediator * mediator
