"""Jackknife+ and CV+ intervals (Barber, Candès, Ramdas and Tibshirani 2021).

They assume nothing of the errors' shape, and with few rows they pay for that in width. All
arithmetic is on the final model's scale.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fitsieve.dataset import Array, Indices, Rows
from fitsieve.models.base import Model
from fitsieve.models.linear import LinearModel
from fitsieve.models.scale import TargetScale
from fitsieve.validation.fold_model import FoldModel
from fitsieve.validation.intervals import Spread, evenly_spaced, textbook_spread

if TYPE_CHECKING:
    from fitsieve.validation.nested import HeldOut

_BLOCK_ROWS = 2000


@dataclass(frozen=True, eq=False)
class JackknifeErrors:
    """Errors on held-out rows and, if they can stand in for the final model, the folds' models."""

    residuals: Array
    fold: Indices  # of each residual
    folds: tuple[FoldModel, ...]
    name: str  # of the interval that the folds give

    @classmethod
    def of(cls, held_out: HeldOut, scale: TargetScale, is_automatic: bool) -> JackknifeErrors:
        residuals = held_out.residuals_on(scale)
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

    def spread(
        self, model: Model, rows: Rows, centres: Array, level: float, limits: tuple[float, float]
    ) -> Spread:
        """A row that some fold's model cannot take gets the held-out errors alone."""
        count = len(self.residuals)
        reached = min(level, count / (count + 1))
        fold_centres = self._fold_centres(rows, model.scale)
        is_plus, found = np.zeros(len(rows), bool), np.full((3, len(rows)), np.nan)
        if fold_centres is not None:
            is_plus = np.isfinite(fold_centres).all(axis=1) & np.isfinite(centres)
            found[:, is_plus] = self._around(fold_centres[is_plus], reached, limits)
        narrowest = np.array([centres, centres])  # the folds may all lie to one side of the model
        if (is_plain := np.isfinite(centres) & ~is_plus).any():
            found[:, is_plain] = self._around(centres[is_plain, None], reached, limits)
            textbook = textbook_spread(model, rows, centres, reached, limits)
            # One width suits no far row.
            narrowest[:, is_plain] = np.array(textbook[:2])[:, is_plain]
        ends = np.array([np.fmin(found[0], narrowest[0]), np.fmax(found[1], narrowest[1])])
        if level > reached:  # past the largest error, the interval grows as Student's t does
            from scipy.special import stdtrit

            growth = stdtrit(count, (1 + level) / 2) / stdtrit(count, (1 + reached) / 2)
            ends = centres + growth * (ends - centres)
        kinds = np.where(is_plus, self.name, "held-out").astype(object)
        return Spread(ends[0], ends[1], found[2], kinds)

    def _fold_centres(self, rows: Rows, scale: TargetScale) -> Array | None:
        """Rows by folds: each fold's prediction. None if the rows lack one of their columns."""
        if not self.folds or not set(self.variables) <= set(rows.names):
            return None
        return scale.forward(np.column_stack([fold.predict(rows) for fold in self.folds]))

    def _around(self, centres: Array, level: float, limits: tuple[float, float]) -> Array:
        """The two ends and the chance. `centres` has a column for each fold, or one for all."""
        count, sizes = len(self.residuals), np.abs(self.residuals)
        place = math.ceil(level * (count + 1) - 1e-9) - 1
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
        return found

    def to_json(self) -> dict[str, Any]:
        return {
            "interval": self.name,
            "residuals": self.residuals,
            "residual_folds": self.fold,
            "folds": [fold.to_json() for fold in self.folds],
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> JackknifeErrors:
        return cls(
            np.array(content["residuals"], dtype=float),
            np.array(content["residual_folds"], dtype=np.int64),
            tuple(map(FoldModel.from_json, content["folds"])),
            str(content["interval"]),
        )


def _for_predicting(fold: FoldModel) -> FoldModel:
    if isinstance(fold.model, LinearModel):
        return replace(fold, model=fold.model.without_covariance())
    return fold
