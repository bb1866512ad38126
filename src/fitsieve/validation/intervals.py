"""Prediction intervals that allow for the model having been chosen from many.

CV+ and jackknife+ are those of Barber, Candès, Ramdas and Tibshirani (2021). All arithmetic
is on the final model's scale.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitsieve.dataset import Array, Indices, Rows
from fitsieve.models.base import Model
from fitsieve.models.linear import LinearModel
from fitsieve.models.scale import TargetScale
from fitsieve.validation.fold_model import FoldModel

if TYPE_CHECKING:
    from fitsieve.validation.nested import HeldOut

MOST_RESIDUALS = 999  # evenly spaced ones stand for any more
_BLOCK_ROWS = 2000


class Spread(NamedTuple):
    """For each row: the interval's ends, and the chance of falling outside the limits."""

    lower: Array
    upper: Array
    chance: Array


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """Errors on held-out rows and, if they can stand in for the final model, the folds' models."""

    residuals: Array
    fold: Indices  # of each residual
    folds: tuple[FoldModel, ...]
    name: str  # of the interval that the folds give

    @classmethod
    def of(cls, held_out: HeldOut, scale: TargetScale, is_automatic: bool) -> HeldOutErrors:
        residuals = scale.forward(held_out.observed) - held_out.predicted_on(scale)
        kept = evenly_spaced(residuals)
        used, fold = np.unique(held_out.fold[kept], return_inverse=True)
        is_bulky = any(fit.model and fit.model.is_bulky for fit in held_out.fits)
        can_stand_in = is_automatic and held_out.folds.tests_every_row and not is_bulky
        folds = tuple(_for_predicting(held_out.fits[k].trained) for k in used if can_stand_in)
        name = "jackknife+" if held_out.folds.kind == "loo" else "CV+"
        return cls(residuals[kept], fold, folds, name)

    @property
    def variables(self) -> tuple[str, ...]:
        models = (fold.model for fold in self.folds if fold.model)
        return tuple(dict.fromkeys(name for model in models for name in model.variables))

    def supports(self, level: float) -> bool:
        return _rank(level, len(self.residuals)) <= len(self.residuals)

    def fold_centres(self, rows: Rows, scale: TargetScale) -> Array | None:
        """Rows by folds: each fold's prediction. None if the rows lack one of their columns."""
        if not self.folds or not set(self.variables) <= set(rows.names):
            return None
        return scale.forward(np.column_stack([fold.predict(rows) for fold in self.folds]))

    def spread(self, centres: Array, level: float, limits: tuple[float, float]) -> Spread:
        """`centres` has a column for each fold, or a single one that serves them all."""
        count, sizes = len(self.residuals), np.abs(self.residuals)
        place = _rank(level, count) - 1
        found = np.empty((3, len(centres)))
        for start in range(0, len(centres), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = centres[rows][:, self.fold] if centres.shape[1] > 1 else centres[rows]
            outcomes = block + self.residuals
            outside = ((outcomes < limits[0]) | (outcomes > limits[1])).sum(axis=1)
            found[:, rows] = (
                -np.partition(sizes - block, place)[:, place],
                np.partition(block + sizes, place)[:, place],
                (outside + 0.5) / (count + 1),
            )
        return Spread(*found)

    def to_json(self) -> dict[str, Any]:
        return {
            "interval": self.name,
            "residuals": self.residuals,
            "residual_folds": self.fold,
            "folds": [fold.to_json() for fold in self.folds],
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> HeldOutErrors:
        return cls(
            np.array(content["residuals"], dtype=float),
            np.array(content["residual_folds"], dtype=np.int64),
            tuple(map(FoldModel.from_json, content["folds"])),
            str(content["interval"]),
        )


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
    return Spread(centres - margins, centres + margins, chances.sum(axis=0))


def _for_predicting(fold: FoldModel) -> FoldModel:
    if isinstance(fold.model, LinearModel):
        return replace(fold, model=fold.model.without_covariance())
    return fold


def _rank(level: float, count: int) -> int:
    return math.ceil(level * (count + 1) - 1e-9)
