"""The test of a trend in time. The luck test cannot make it, since its shuffles keep trends."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr

from fitsieve.dataset import Array, Dataset
from fitsieve.methods.dependence import Dependence
from fitsieve.models.base import Model
from fitsieve.terms import design_matrix
from fitsieve.validation.layout import times_of
from fitsieve.validation.luck import SIGNIFICANCE
from fitsieve.validation.repeats import sites_of
from fitsieve.validation.shuffles import cycles_of
from fitsieve.validation.structure import means_by, numbered
from fitsieve.wording import figure, listed

_FOLLOWS, _IS_TIME = 0.9, 0.999  # correlations with time
_FEWEST_SPARE_TIMES = 6
_SERIALS = np.tanh(np.linspace(0, 3.2, 33))  # they crowd towards 1, where a trend is hard to tell
_DAYS_IN = {"year": 365.25, "day": 1.0, "hour": 1 / 24}


@dataclass(frozen=True, kw_only=True)
class Trend:
    """A straight line in time on the modelled scale, beside the model's other terms."""

    response: str
    slope: float
    lower: float
    upper: float
    per: str  # the unit of time
    p: float
    serial: float  # the errors' correlation one usual step apart
    followers: tuple[str, ...]  # the model's variables that follow time
    clocks: tuple[str, ...]  # those of them that are time itself

    @classmethod
    def of(cls, model: Model, data: Dataset) -> Trend | None:
        """None unless one of the model's variables follows time.

        Half a falling detection limit would pass for a trend, so non-detects rule the test out.
        """
        times = times_of(data)
        if data.is_censored or not (followers := following_time(model, data)):
            return None
        response = model.scale.forward(data.y)
        terms = model.input_terms if model.kind == "linear" else ()
        others = design_matrix([t for t in terms if not set(t.variables) & set(followers)], data)
        if cycles := cycles_of(data, response):
            others = np.column_stack([others, cycles.axes])
        if (line := _line(data, response, times, others)) is None:
            return None
        per = "unit of --time"
        if data.time is not None and data.time.dtype.kind == "M":
            per = next((unit for unit, days in _DAYS_IN.items() if days <= times.max()), "hour")
        slope, lower, upper = (line.quantile(p) * _DAYS_IN.get(per, 1) for p in (0.5, 0.025, 0.975))
        return cls(
            response=model.scale.label(data.target),
            slope=slope,
            lower=lower,
            upper=upper,
            per=per,
            p=2 * min(line.share_below(0), replace(line, slopes=-line.slopes).share_below(0)),
            serial=float(line.weights @ _SERIALS),
            followers=followers,
            clocks=tuple(name for name in followers if _link(data.column(name), times) > _IS_TIME),
        )

    @property
    def sentence(self) -> str:
        p = "p < 0.001" if self.p < 0.001 else f"p = {self.p:.2g}"
        verdict = "is shown" if self.p <= SIGNIFICANCE else "is not shown"
        text = (
            f"The shuffles keep trends, so they say little of {listed(self.followers)}. Tested as "
            f"such, a trend {verdict}: {self.response} changes by {figure(self.slope)} per "
            f"{self.per} (95% interval {figure(self.lower)} to {figure(self.upper)}; {p}, allowing "
            "for serial correlation)."
        )
        is_unclear = self.p <= SIGNIFICANCE and self.clocks != self.followers
        return text + " Anything else that follows time would explain it as well." * is_unclear

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class _Line:
    """The slope under each serial correlation, and that one's share of the likelihood.

    A single estimate of the correlation comes out too low in a short series, which fakes trends.
    """

    slopes: Array
    errors: Array
    weights: Array
    df: int

    def share_below(self, slope: float) -> float:
        return float(self.weights @ stdtr(self.df, (slope - self.slopes) / self.errors))

    def quantile(self, share: float) -> float:
        from scipy.optimize import brentq

        reach = 20 * self.errors.max()
        ends = self.slopes.min() - reach, self.slopes.max() + reach
        return float(brentq(lambda x: self.share_below(x) - share, *ends, xtol=1e-12 * reach))


def following_time(model: Model, data: Dataset) -> tuple[str, ...]:
    """The model's variables that rise or fall with time."""
    times = times_of(data)
    names = model.variables if times.any() else ()
    return tuple(name for name in names if _link(data.column(name), times) > _FOLLOWS)


def _link(values: Array, times: Array) -> float:
    return abs(float(np.corrcoef(values, times)[0, 1])) if np.ptp(values) else 0.0


def _line(data: Dataset, response: Array, times: Array, others: Array) -> _Line | None:
    """Sites share their weather, so each date counts once, after each site's level is taken off."""
    dates, sites = numbered(times), sites_of(data)
    columns = np.column_stack([response, times, others]).T
    if sites is not None and np.std(times - means_by(times, sites)[sites]) > times.std() / 2:
        columns = np.array([column - means_by(column, sites)[sites] for column in columns])
    by_date = np.array([means_by(column, dates) for column in columns])
    spreads = by_date.std(axis=1)
    kept = spreads > 1e-9 * np.abs(columns).max(axis=1)
    by_date = ((by_date - by_date.mean(axis=1, keepdims=True))[kept].T / spreads[kept]).T
    calendar = np.unique(times)
    if not kept[:2].all() or (df := len(calendar) - len(by_date)) < _FEWEST_SPARE_TIMES:
        return None
    order = np.arange(len(calendar))
    series = Dependence(0 * order, calendar / np.median(np.diff(calendar)), order)
    # In this order, the triangle of a QR factorisation ends with the slope and the residual.
    stacked = np.vstack([np.ones(len(calendar)), by_date[::-1]])
    found = []
    for serial in _SERIALS:
        errors = replace(series, serial=serial)
        triangle = np.asarray(np.linalg.qr(errors.whiten(stacked).T, mode="r"))
        sizes = np.maximum(np.abs(triangle.diagonal()), 1e-12)
        restricted = -errors.log_determinant / 2 - np.log(sizes[:-1]).sum() - df * np.log(sizes[-1])
        slope = triangle[-2, -1] * np.sign(triangle[-2, -2]) / sizes[-2]
        found.append((slope, sizes[-1] / sizes[-2] / np.sqrt(df), restricted))
    slopes, errors_of_slopes, logs = np.array(found).T
    weights = np.exp(logs - logs.max()) * np.sqrt(1 - _SERIALS**2)  # Jeffreys' prior on this grid
    unit = spreads[0] / spreads[1]
    return _Line(unit * slopes, unit * errors_of_slopes, weights / weights.sum(), df)
