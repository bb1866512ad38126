"""Yearly and daily cycles, which every shuffle keeps in place.

Any two things that follow the seasons are related, so the luck test asks what there is besides.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from fitsieve.dataset import Array
from fitsieve.validation.structure import means_by
from fitsieve.wording import listed

_IN_DAYS = {365.25: "yearly", 1.0: "daily"}
# Plain numbers may count hours, days, weeks, months, quarters or years.
_IN_ANY_UNIT = (8766.0, 365.25, 52.18, 24.0, 12.0, 4.0, 1.0)
_HARMONICS = 3
_MOST_SLOW = 8
_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class Cycles:
    values: Array
    axes: Array  # rows by orthonormal waves
    name: str

    def restored(self, real: Array, shuffled: Array) -> Array:
        """The shuffle, with exactly the cycles and the variance of the real values."""
        own, mixed = (self._rest(values) for values in (real, shuffled))
        return real - own + mixed * (own.std() / (mixed.std() + 1e-300))

    def _rest(self, values: Array) -> Array:
        return values - values.mean() - self.axes @ (values @ self.axes)


def cycles_in(values: Array, times: Array, are_days: bool) -> Cycles | None:
    """Those that come round more than once and a half, and stand out from slower changes."""
    calendar, dates = np.unique(times, return_inverse=True)
    series, span = means_by(values, dates), float(np.ptp(times))
    # Long pauses let a short period pass for the steps between them.
    pauses = np.sum(np.diff(calendar) ** 2)
    guesses = {period: "regular" for period in _IN_ANY_UNIT if period * span >= 3 * pauses}
    total, axes, names = np.zeros(len(calendar)), list[Array](), list[str]()
    for period, name in (_IN_DAYS if are_days else guesses).items():
        if span <= 1.5 * period:
            continue
        degree = min(int(span / period), _MOST_SLOW)
        slow = np.polynomial.legendre.legvander(2 * (calendar - calendar[0]) / span - 1, degree)
        for harmonic in range(1, _HARMONICS + 1):
            wave = _fitted_wave(series - total, 2 * math.pi * harmonic * calendar / period, slow)
            if wave is None:
                break
            total, axes, names = total + wave[0], [*axes, wave[1][dates]], [*names, name]
    if not axes:
        return None
    basis = np.linalg.qr(np.column_stack([np.ones(len(times)), *axes]))[0][:, 1:]
    return Cycles(total[dates], basis, f"the target's {listed(dict.fromkeys(names))} cycle")


def _fitted_wave(series: Array, angles: Array, slow: Array) -> tuple[Array, Array] | None:
    """It and its two axes. None if the times hide its phase, or serial noise could explain it."""
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    axes, lengths, _ = np.linalg.svd(circle - circle.mean(axis=0), full_matrices=False)
    freedom = len(series) - slow.shape[1] - 2
    if freedom < 3 or lengths[1] < 0.02 * math.sqrt(len(series)):
        return None
    basis, triangle = np.linalg.qr(np.column_stack([slow, axes]))
    effects = series @ basis
    left = series - basis @ effects
    if np.abs(triangle.diagonal()[-2:]).min() < 0.1:
        return None
    serial, steps = lag_one(left), np.array([lag_one(axis) for axis in basis.T[-2:]])
    inflation = (1 - serial**2) / (1 - 2 * serial * steps + serial**2)
    noise = max(left @ left / freedom, 1e-300) * inflation
    if not fdtrc(2, freedom, np.mean(effects[-2:] ** 2 / noise)) <= _LEVEL:
        return None
    return axes @ np.linalg.solve(triangle[-2:, -2:], effects[-2:]), axes


def lag_one(series: Array) -> float:
    return float(series[1:] @ series[:-1] / (series @ series + 1e-300))
