"""Prediction intervals that allow for the model having been chosen from many.

All arithmetic is on the final model's scale.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitsieve.dataset import Array, Indices, Rows
from fitsieve.models.base import Model
from fitsieve.models.scale import TargetScale

if TYPE_CHECKING:
    from fitsieve.validation.nested import HeldOut

MOST_RESIDUALS = 999  # evenly spaced ones stand for any more
FEWEST_RESIDUALS = 5
_HALF_TRUST = 100  # independent errors, at which their own shape counts as much as Student's t
_SCORES = np.linspace(-4, 4, 161)  # standard normal ones
_SHARES = np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in _SCORES])


class Spread(NamedTuple):
    """For each row: the interval's ends, the chance of falling outside the limits, and its kind."""

    lower: Array
    upper: Array
    chance: Array
    kinds: NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class ValidatedErrors:
    """The errors on held-out rows, as a distribution for new ones.

    A few errors show their size but not their tails. So the distribution starts as Student's t at
    the validated RMSE, and takes on their own shape as they grow in number.
    """

    name: ClassVar[str] = "validated"
    variables: ClassVar[tuple[str, ...]] = ()
    residuals: Array
    quantiles: Array  # in RMSEs, at each of _SCORES; a table, so that predicting needs no SciPy

    @classmethod
    def of(cls, held_out: HeldOut, scale: TargetScale) -> ValidatedErrors:
        residuals = held_out.residuals_on(scale)
        return cls.worth(residuals[evenly_spaced(residuals)], held_out.effective_rows(residuals))

    @classmethod
    def worth(cls, residuals: Array, rows: float) -> ValidatedErrors:
        """From rising errors that tell as much as so many independent `rows`."""
        from scipy.special import stdtrit

        students = stdtrit(rows, _SHARES)
        due = stdtrit(rows, np.arange(1, len(residuals) + 1) / (len(residuals) + 1))
        # Past the outermost errors, the tails go on as Student's t does.
        own = students + np.interp(students, due, residuals / (_rmse(residuals) or 1) - due)
        trust = rows / (rows + _HALF_TRUST)
        return cls(residuals, trust * own + (1 - trust) * students)

    def spread(
        self, model: Model, rows: Rows, centres: Array, level: float, limits: tuple[float, float]
    ) -> Spread:
        logs, tail = np.log(_SHARES), math.log((1 - level) / 2)
        chances, ends = np.zeros(len(rows)), []
        with np.errstate(all="ignore"):
            sizes = np.fmax(_rmse(self.residuals), model.spread(rows)[0])  # one suits no far row
            for side, limit in zip((1, -1), limits, strict=True):  # the upper tail is turned over
                rising = side * self.quantiles[::side]
                ends.append(centres + side * sizes * min(np.interp(tail, logs, rising), 0))
                if math.isfinite(limit):
                    chances += np.exp(np.interp(side * (limit - centres) / sizes, rising, logs))
                else:
                    chances += side * limit > 0
        return Spread(
            ends[0], ends[1], np.minimum(chances, 1), np.full(len(rows), self.name, object)
        )

    def to_json(self) -> dict[str, Any]:
        return {"interval": self.name, "residuals": self.residuals, "quantiles": self.quantiles}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> ValidatedErrors:
        quantiles = np.array(content["quantiles"], dtype=float).reshape(len(_SCORES))
        return cls(np.array(content["residuals"], dtype=float), quantiles)


def _rmse(residuals: Array) -> float:
    return float(np.sqrt(np.mean(residuals**2)))


def evenly_spaced(values: Array) -> Indices:
    """The positions of at most MOST_RESIDUALS values that have the quantiles of them all."""
    count = min(len(values), MOST_RESIDUALS)
    places = (np.arange(count) + 0.5) * len(values) / max(count, 1)
    return np.argsort(values, kind="stable")[places.astype(np.int64)]


def textbook_spread(
    model: Model, rows: Rows, centres: Array, level: float, limits: tuple[float, float]
) -> Spread:
    """What holds if the model was fixed before the data were seen."""
    from scipy.special import ndtr, ndtri, stdtr, stdtrit

    with np.errstate(all="ignore"):
        errors, df = model.spread(rows)
        tails = np.array([limits[0] - centres, centres - limits[1]]) / errors
    tail = (1 + level) / 2
    margins = errors * (ndtri(tail) if math.isinf(df) else stdtrit(df, tail))
    chances = ndtr(tails) if math.isinf(df) else stdtr(df, tails)
    kinds = np.full(len(rows), "textbook", object)
    return Spread(centres - margins, centres + margins, chances.sum(axis=0), kinds)
