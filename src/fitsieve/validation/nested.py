"""Nested validation: the whole method, with every choice that it makes, inside each fold."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.errors import CancelledError, InputError
from fitsieve.files import plain
from fitsieve.method import Method, Outcome
from fitsieve.models.base import Model
from fitsieve.models.levels import is_unseen
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.validation.alike import effective_rows
from fitsieve.validation.fold_model import FoldModel
from fitsieve.validation.folds import Fold, Folds
from fitsieve.validation.repetition import Repetition
from fitsieve.validation.scores import Scores, score

BASELINE_MODEL = "linear"  # the name of `Model.baseline` among the rivals
# Folds share their training rows, so an RMSE varies more than its errors suggest (Bates and
# others 2024).
_OVERLAP = 1.5


@dataclass(frozen=True, kw_only=True, eq=False)
class FoldFit:
    """What the method made of one fold. The training mean stands in where it gave nothing."""

    trained: FoldModel
    predicted: Array  # for the fold's test rows, in the target's own units
    unpredicted: int  # test rows that the model cannot take
    unseen: int  # test rows with a category that no training row has
    failed_checks: bool  # nothing passed, so the model is the method's fallback
    refusal: str | None  # the method's own reason for having no model
    rivals: Mapping[str, Array]  # their predictions, by name

    @property
    def model(self) -> Model | None:
        return self.trained.model

    def to_json(self) -> dict[str, Any]:
        return plain(vars(self) | {"trained": self.trained.to_json()})

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> FoldFit:
        decoded: dict[str, Any] = {
            "trained": FoldModel.from_json(content["trained"]),
            "predicted": np.array(content["predicted"]),
            "rivals": {name: np.array(values) for name, values in content["rivals"].items()},
        }
        return cls(**content | decoded)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions of rows that played no part in the model that predicts them.

    The arrays cover the tested rows, in the order of `data`.
    """

    data: Dataset
    folds: Folds
    fits: tuple[FoldFit, ...]

    def _per_row(self, per_fold: Sequence[np.ndarray]) -> np.ndarray:
        tested = np.concatenate([fold.test for fold in self.folds])
        return np.concatenate(per_fold)[np.argsort(tested)]

    @cached_property
    def rows(self) -> Indices:
        """Positions in `data`."""
        return self._per_row([fold.test for fold in self.folds])

    @cached_property
    def fold(self) -> Indices:
        """The fold that tested each row, from 0."""
        return self._per_row([np.full(len(fold.test), k) for k, fold in enumerate(self.folds)])

    @property
    def observed(self) -> Array:
        return self.data.y[self.rows]

    @cached_property
    def predicted(self) -> Array:
        return self._per_row([fit.predicted for fit in self.fits])

    @property
    def baseline(self) -> Array:
        """The mean of each row's training rows."""
        return np.array([fit.trained.mean for fit in self.fits])[self.fold]

    @cached_property
    def scores(self) -> Scores:
        return score(self.observed, self.predicted)

    @cached_property
    def baseline_scores(self) -> Scores:
        return score(self.observed, self.baseline)

    def scaled_rmse(self, scale: TargetScale) -> tuple[float, float]:
        """The RMSE on a transformed scale, and that of the training rows' mean on it."""
        response = scale.forward(self.data.y)
        means = np.array([response[fold.train].mean() for fold in self.folds])[self.fold]
        observed = response[self.rows]
        return score(observed, self.predicted_on(scale)).rmse, score(observed, means).rmse

    def predicted_on(self, scale: TargetScale) -> Array:
        """A fold with another scale may predict a value that this one lacks, such as a negative
        one. The lowest observation then stands in."""
        scaled = scale.forward(self.predicted)
        return np.where(np.isfinite(scaled), scaled, scale.forward(self.data.y).min())

    def residuals_on(self, scale: TargetScale) -> Array:
        return scale.forward(self.observed) - self.predicted_on(scale)

    def effective_rows(self, residuals: Array) -> float:
        """How many independent rows would show the size of these errors as well."""
        return effective_rows(self.data.take(self.rows), residuals)

    @cached_property
    def rmse_doubt(self) -> float:
        """The factor by which the RMSE may well be off, either way."""
        from scipy.special import stdtrit

        errors = self.observed - self.predicted
        rows, squares = self.effective_rows(errors), errors**2
        # A few errors seldom show their tail, so they vary at least as normal ones do.
        variation = max(float(squares.std() / (squares.mean() or 1)), math.sqrt(2))
        return math.exp(stdtrit(rows, 0.975) * _OVERLAP * variation / (2 * math.sqrt(rows)))

    def is_clearly_beaten_by(self, name: str) -> bool:
        """Whether a rival's RMSE is 5% below this one and the mean's, beyond the rows' scatter."""
        own, other = ((self.observed - h.predicted) ** 2 for h in (self, self.rival(name)))
        to_beat = min(own.mean(), self.baseline_scores.rmse**2)
        doubt = (own - other).std() / np.sqrt(len(own))
        return bool(other.mean() <= 0.95**2 * to_beat and (own - other).mean() > doubt)

    def rival(self, name: str) -> HeldOut:
        """One of `Outcome.rivals`, or `Model.baseline`. A fold that lacks it keeps its own."""
        fits = (replace(fit, predicted=fit.rivals.get(name, fit.predicted)) for fit in self.fits)
        return replace(self, fits=tuple(fits))

    @cached_property
    def rival_rmse(self) -> dict[str, float]:
        names = dict.fromkeys(name for fit in self.fits for name in fit.rivals)
        return {name: self.rival(name).scores.rmse for name in names}


def held_out_of(
    method: Method,
    data: Dataset,
    study: Study,
    folds: Folds,
    outcome: Outcome,
    context: Context,
    stage: str = "Validating",
) -> HeldOut:
    """`outcome` is the final fit, which a hold-out tests as it is. Other folds fit again."""
    if folds.kind == "holdout":
        return HeldOut(data, folds, (fold_fit(outcome, data, folds.folds[0]),))
    return run_folds(method, data, study, folds, context, stage)


def run_folds(
    method: Method,
    data: Dataset,
    study: Study,
    folds: Folds,
    context: Context,
    stage: str = "Validating",
) -> HeldOut:
    """`study` is the plan's, so that every fold has the same settings. Raises CancelledError."""
    layout = [rows for fold in folds for rows in (fold.test, fold.fitted)]
    repetition = Repetition(stage, method, data, study, layout, FoldFit.to_json, FoldFit.from_json)
    fits = repetition.run(partial(_fit_fold, method, data, study), folds.folds, context)
    return HeldOut(data, folds, tuple(fits))


def fold_fit(outcome: Outcome, data: Dataset, fold: Fold, refusal: str | None = None) -> FoldFit:
    """Test the outcome of a fold's training rows on its other rows."""
    rows, train, rivals = data.take(fold.test), fold.train, dict(outcome.rivals)
    if outcome.model and outcome.model.baseline:
        rivals[BASELINE_MODEL] = outcome.model.baseline
    trained = FoldModel.of(outcome.model, data, train)

    def or_mean(predicted: Array) -> Array:
        return np.where(np.isfinite(predicted), predicted, trained.mean)

    predicted = trained.predict(rows)
    return FoldFit(
        trained=trained,
        predicted=or_mean(predicted),
        unpredicted=int((~np.isfinite(predicted)).sum()),
        unseen=int(is_unseen(trained.levels, rows, trained.levels).sum()),
        failed_checks=outcome.fit is not None and bool(outcome.fit.failed_checks),
        refusal=refusal,
        rivals={
            name: or_mean(FoldModel.of(rival, data, train).predict(rows))
            for name, rival in rivals.items()
        },
    )


def refit(method: Method, data: Dataset, study: Study, context: Context) -> Outcome:
    """One repeat of the method. An unfinished one is of no use."""
    outcome = method.fit(data, study, context)
    if not outcome.complete:
        raise CancelledError
    return outcome


def _fit_fold(method: Method, data: Dataset, study: Study, fold: Fold, context: Context) -> FoldFit:
    try:
        outcome = refit(method, data.take(fold.train), study, context)
    except InputError as error:
        return fold_fit(Outcome(model=None), data, fold, str(error))
    return fold_fit(outcome, data, fold)
