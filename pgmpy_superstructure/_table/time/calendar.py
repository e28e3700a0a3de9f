"""Trends and seasons: the terms of a regression on the time alone, and which of them some series follow.

A series that wanders has long runs and rough cycles by chance. So a term counts only for what it adds to a regression
on the series' own last values, as in Dickey and Fuller's test.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize

from ..._regression.dependence import orthonormal
from .grid import Grid

_TREND_SIZES = (1, 2, 4, 6, 9, 13)  # in terms
_FIRST_TREND = 4  # under which seasons are sought
_ROWS_A_TREND_TERM = 10
_PLENTY_OF_ROWS_A_STEP = 20  # then a trend costs nothing, and the largest is taken out
_CHARGE_OF_A_TREND = 3.0  # beyond BIC's. One random walk in a hundred then gets a trend
# What one term of the time gains in a series by chance, at most. In independent steps it gains 0.5.
_CHANCE_OF_A_TREND = 2.2  # as in a random walk
_CHANCE_OF_A_WAVE = 1.0
_RETURNS_A_TURN = 7  # of the rest to its mean. A random walk has about 4.5
_MOST_SLOW_CYCLES = 10
_OWN_LAGS = 3
_FEWEST_STEPS_FOR_OWN_LAGS = 30  # a shorter series gets one
_MOST_HARMONICS = 12
_MOST_UNNAMED_SEASONS = 4
_FEWEST_CYCLES = 2  # of a natural period
_FEWEST_UNNAMED_CYCLES = 4  # a series that wanders has slower ones by chance
_CHARGE_OF_AN_UNNAMED_SEASON = 3.0  # beyond that for the choice of its frequency
_CUSTOMARY_PERIODS = (7.0, 12.0, 24.0, 52.0)  # of steps that are only numbered
_ROWS_A_WAVE = 6
_MOST_STEPS_A_ROW = 20  # beyond, the rows are too sparse for a periodogram
_PADDING = 4  # of the periodogram, so that no line falls between its frequencies
_LEAST_VARIANCE = 1e-12  # of a standardised term; less is rounding


class Wave(NamedTuple):
    """A sine and a cosine."""

    period: float  # of its season, in steps
    harmonic: int
    grows: bool = False  # in proportion to the time

    @property
    def frequency(self) -> float:
        return self.harmonic / self.period


class Calendar(NamedTuple):
    span: int  # the last step that was seen
    n_trend_terms: int = 0
    waves: tuple[Wave, ...] = ()

    @property
    def names(self) -> list[str]:
        """Of its terms."""
        return list(self.terms(np.zeros(1)))

    @property
    def trend_names(self) -> list[str]:
        return self.names[: self.n_trend_terms]

    def wave_names(self, periods: Collection[float]) -> list[str]:
        return Calendar(self.span, 0, tuple(wave for wave in self.waves if wave.period in periods)).names

    def terms(self, steps: np.ndarray) -> dict[str, np.ndarray]:
        """By name."""
        terms = self.trend_terms(steps)
        for wave in self.waves:
            terms |= self.wave_terms(wave, steps)
        return terms

    def trend_terms(self, steps: np.ndarray) -> dict[str, np.ndarray]:
        """A line, a parabola, and ever quicker cosines. Beyond the span the first two go straight on, and the others
        stay as they are, so that no bend at the end is carried into a forecast."""
        share = steps / self.span
        within = share.clip(0, 1)
        terms = [2 * share - 1, np.square(2 * within - 1) + 4 * np.abs(share - within)]
        terms += [np.cos(math.pi * number * within) for number in range(3, self.n_trend_terms + 1)]
        return {f"(trend {number})": term for number, term in enumerate(terms[: self.n_trend_terms], 1)}

    def wave_terms(self, wave: Wave, steps: np.ndarray) -> dict[str, np.ndarray]:
        angles = 2 * math.pi * wave.frequency * steps
        size = 2 * steps / self.span - 1 if wave.grows else 1
        functions = [np.cos] if math.isclose(wave.frequency, 1 / 2) else [np.cos, np.sin]
        ending = f"{wave.harmonic}{', by trend' if wave.grows else ''}"
        return {f"(season {wave.period:.7g}: {own.__name__} {ending})": size * own(angles) for own in functions}


class Followers(NamedTuple):
    """For each term: the terms of its trend, which are 0 unless it clearly has one, and the periods of its seasons."""

    n_trend_terms: np.ndarray
    periods: list[set[float]]


def find_calendar(values: np.ndarray, grid: Grid, natural_periods: Collection[float]) -> tuple[Calendar, Followers]:
    """All that any of these terms follows. `values` is row x term, standardised, with no gaps.

    If one column lost its trend and its cause did not, their relation would be bent. So all get the same calendar.
    """
    span = max(1, int(grid.steps.max()))
    n_times = len(np.unique(grid.steps))
    most_terms = min(n_times - 1, len(grid) // _ROWS_A_TREND_TERM, _TREND_SIZES[-1])
    has_plenty = len(grid) >= _PLENTY_OF_ROWS_A_STEP * n_times
    regressions = _OwnPast(values, grid)

    first_trend = Calendar(span, most_terms if has_plenty else min(most_terms, _FIRST_TREND))
    seasons = _Seasons(regressions, first_trend, natural_periods)
    for period in sorted(natural_periods):
        if _FEWEST_CYCLES * period <= span + 1:
            seasons.try_season(period)
    for _ in range(_MOST_UNNAMED_SEASONS if span <= _MOST_STEPS_A_ROW * len(grid) else 0):
        if not seasons.try_clearest_line():
            break
    seasonal = seasons.calendar._replace(n_trend_terms=0)

    sizes = sorted({0, *(min(size, most_terms) for size in _TREND_SIZES)})
    known = regressions.basis_of(seasonal.terms(grid.steps))
    trends = [Calendar(span, size).terms(grid.steps) for size in sizes[1:]]
    size, own_sizes = 0, np.zeros(values.shape[1], int)
    if trends:
        gains = [regressions.gains(known, own, _CHANCE_OF_A_TREND, len(own)) for own in trends]
        evidence = np.array([own.evidence - _CHARGE_OF_A_TREND for own in gains])  # size x (term, then all together)
        size = max((sizes[1 + own.argmax()] for own in evidence.T if own.max() > 0), default=0)
        by_size = [np.full(values.shape[1], _CHARGE_OF_A_TREND), *(own.beyond_bic for own in gains)]
        own_sizes = np.minimum(np.array(sizes)[np.argmax(by_size, axis=0)], size)
    calendar = seasonal._replace(n_trend_terms=most_terms if has_plenty else size)
    return calendar, Followers(own_sizes, seasons.periods)


def innovations_of(values: np.ndarray, grid: Grid, calendar: Calendar) -> tuple[np.ndarray, int]:
    """Row x term, for the rows that have a past: what is new in each. Also gives the rows that are left to tell by."""
    regressions = _OwnPast(values, grid)
    basis = regressions.basis_of(calendar.terms(grid.steps))
    return regressions.views(basis)[-1], len(basis.directions) - basis.directions.shape[1] - _OWN_LAGS


class _Gains(NamedTuple):
    """In log-likelihood, from some further terms of the time."""

    beyond_bic: np.ndarray  # term
    together: float  # of all terms, less what chance gives them. What many share may be clear in none alone

    @property
    def evidence(self) -> np.ndarray:
        """Of each term, which pays for the choice among them, and then of all together."""
        return np.append(self.beyond_bic - math.log(len(self.beyond_bic)), self.together)


class _Basis(NamedTuple):
    """Some terms of the time, and what they leave."""

    directions: np.ndarray  # row x direction, orthonormal
    products: np.ndarray  # term x (its earlier values, then itself) x the same, of the residuals


class _OwnPast:
    """Regressions of each term on its own earlier values and on some terms of the time, within each series."""

    def __init__(self, values: np.ndarray, grid: Grid) -> None:
        n_lags = _OWN_LAGS if grid.usual_length >= _FEWEST_STEPS_FOR_OWN_LAGS else 1
        self._rows = grid.rows_with_past(n_lags)
        self.all_steps = grid.steps
        self.grid = grid.with_rows(self._rows)
        self.n_terms = values.shape[1]
        windows = np.stack([values[grid.nearest_earlier(lag)[self._rows]] for lag in range(n_lags, -1, -1)], axis=2)
        self._windows = self.grid.centred(windows)  # row x term x lag, the present last
        by_term = self._windows.transpose(1, 0, 2)
        self._none = _Basis(np.empty((len(self._rows), 0)), by_term.transpose(0, 2, 1) @ by_term)

    def basis_of(self, terms: dict[str, np.ndarray], known: _Basis | None = None) -> _Basis:
        """With these terms, beside any that are known. They have a value for each of the table's rows."""
        known = known or self._none
        if not terms:
            return known
        new = self.grid.centred(np.column_stack(list(terms.values()))[self._rows])
        new = orthonormal(new - known.directions @ (known.directions.T @ new))
        shared = np.tensordot(self._windows, new, (0, 0))  # term x lag x direction
        return _Basis(np.hstack([known.directions, new]), known.products - shared @ shared.transpose(0, 2, 1))

    def gains(self, known: _Basis, terms: dict[str, np.ndarray], by_chance: float, n_turns: float) -> _Gains:
        """What these terms of the time add to the `known` ones. `n_turns` is a trend's number of bends, or else 0.

        A random walk is smooth enough to gain from a trend. But its residuals then cross their mean only a few times
        for each bend, and those of a true trend do so far more often. The gain is cut where they cross seldom.
        """
        wider = self.basis_of(terms, known)
        n_spare_rows = len(self._rows) - self.grid.n_series - wider.directions.shape[1] - self._windows.shape[2]
        gains = max(0, n_spare_rows) * np.log(self._residual_squares(known) / self._residual_squares(wider)) / 2
        if n_turns:
            products = wider.products
            squares = products[:, [-1, -2], [-1, -2]].clip(min=_LEAST_VARIANCE * len(self._rows))
            spreads = np.sqrt(squares.prod(axis=1))
            n_returns = len(self._rows) * (1 - products[:, -1, -2] / spreads)
            gains *= -np.expm1(-np.square(n_returns / (_RETURNS_A_TURN * (1 + n_turns))))
        penalty = len(terms) * math.log(len(self._rows)) / 2
        return _Gains(gains - penalty, gains.sum() - by_chance * len(terms) * (self.n_terms - 1) - penalty)

    def _slopes(self, basis: _Basis) -> np.ndarray:
        """Term x lag."""
        return (np.linalg.pinv(basis.products[:, :-1, :-1], hermitian=True) @ basis.products[:, :-1, -1:])[..., 0]

    def _residual_squares(self, basis: _Basis) -> np.ndarray:
        explained = (self._slopes(basis) * basis.products[:, :-1, -1]).sum(axis=1)
        return (basis.products[:, -1, -1] - explained).clip(min=_LEAST_VARIANCE * len(self._rows))

    def views(self, basis: _Basis) -> list[np.ndarray]:
        """Row x term, beyond the basis: the values, their changes, and what their own past does not predict."""
        present, last = self._windows[..., -1], self._windows[..., -2]
        views = [present, present - last, present - (self._windows[..., :-1] * self._slopes(basis)).sum(axis=2)]
        return [view - basis.directions @ (basis.directions.T @ view) for view in views]


class _Seasons:
    """`calendar` gains the waves that some term needs."""

    def __init__(self, regressions: _OwnPast, calendar: Calendar, natural_periods: Collection[float]) -> None:
        self._usual_periods = {*natural_periods, *_CUSTOMARY_PERIODS}
        self._regressions = regressions
        self._steps = regressions.all_steps
        self._basis = regressions.basis_of(calendar.terms(self._steps))
        self.calendar = calendar
        self.periods: list[set[float]] = [set() for _ in range(regressions.n_terms)]

    def try_season(self, period: float) -> None:
        """Its harmonics, and their growth. A weak one may show only once the strong ones are allowed for."""
        harmonics = range(1, min(_MOST_HARMONICS, int(period // 2)) + 1)
        has_changed = True
        while has_changed:
            growing = [wave._replace(grows=True) for wave in self.calendar.waves if wave.period == period]
            waves = [*(Wave(period, harmonic) for harmonic in harmonics), *growing]
            has_changed = sum(map(self._try, waves)) > 0

    def try_clearest_line(self) -> bool:
        """Of the periodogram. It pays for the choice among all frequencies."""
        charge = math.log(self.calendar.span) + _CHARGE_OF_AN_UNNAMED_SEASON
        peaks = [self._peak(view) for view in self._regressions.views(self._basis)]
        peaks += [period for period in _CUSTOMARY_PERIODS if (_FEWEST_CYCLES + 1) * period <= self.calendar.span + 1]
        peak = max(filter(None, peaks), key=self._best_gain, default=None)
        if peak in _CUSTOMARY_PERIODS:  # it was one of a few
            charge = _CHARGE_OF_AN_UNNAMED_SEASON
        if peak is None or self._best_gain(peak) < charge / 2:
            return False
        wave = self._refined(peak)
        if not self._try(wave, charge):
            return False
        self.try_season(wave.period)
        return True

    def _peak(self, view: np.ndarray) -> float | None:
        """The period that has the greatest shares of the terms' variances."""
        length = fft.next_fast_len(_PADDING * (self.calendar.span + 1), real=True)
        by_step = np.zeros((self.calendar.span + 1, view.shape[1]))
        np.add.at(by_step, self._regressions.grid.steps, view)
        powers = np.square(np.abs(fft.rfft(by_step, length, axis=0)))
        by_term = powers / np.square(view).sum(axis=0).clip(min=_LEAST_VARIANCE * len(view))
        shares = np.square(by_term).sum(axis=1)
        frequencies = fft.rfftfreq(length)
        shares[frequencies * self.calendar.span < _FEWEST_UNNAMED_CYCLES] = 0
        return float(1 / frequencies[shares.argmax()]) if shares.any() else None

    def _refined(self, period: float) -> Wave:
        """The best near this period. Its season is a whole number of steps, unless the rows clearly say otherwise."""

        def loss(wave: Wave) -> float:
            return -np.logaddexp(0, self._gains(wave).beyond_bic).sum()

        width = 1 / (2 * self.calendar.span)
        bounds = 1 / period - width, min(1 / period + width, 1 / 2)
        precision = {"xatol": width / 1_000}
        best = optimize.minimize_scalar(lambda own: loss(Wave(1 / own, 1)), bounds=bounds, options=precision)
        for whole in (float(round(1 / best.x)), *(own for own in _CUSTOMARY_PERIODS if own <= 2 * _MOST_HARMONICS)):
            wave = Wave(whole, round(whole * best.x))
            if 0 < wave.frequency <= 1 / 2 and loss(wave) < best.fun + math.log(len(self._steps)):
                return wave
        return Wave(float(1 / best.x), 1)

    def _gains(self, wave: Wave) -> _Gains:
        n_cycles = wave.frequency * self.calendar.span
        is_doubtful = n_cycles < _MOST_SLOW_CYCLES and wave.period not in self._usual_periods
        terms = self.calendar.wave_terms(wave, self._steps)
        return self._regressions.gains(self._basis, terms, _CHANCE_OF_A_WAVE, 2 * n_cycles * is_doubtful)

    def _best_gain(self, period: float) -> float:
        return self._gains(Wave(period, 1)).evidence.max()

    def _try(self, wave: Wave, charge: float = 0.0) -> bool:
        if wave in self.calendar.waves or len(self._steps) < _ROWS_A_WAVE * (len(self.calendar.waves) + 1):
            return False
        gains = self._gains(wave)
        if gains.evidence.max() <= charge:
            return False
        self._basis = self._regressions.basis_of(self.calendar.wave_terms(wave, self._steps), self._basis)
        self.calendar = self.calendar._replace(waves=(*self.calendar.waves, wave))
        for term in np.flatnonzero(gains.beyond_bic > 0).tolist():
            self.periods[term].add(wave.period)
        return True
