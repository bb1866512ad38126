"""One entrant on the shared folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.errors import InputError
from fitsieve.method import Outcome
from fitsieve.methods.compare.entrants import Entrant
from fitsieve.models.checks import Check
from fitsieve.models.fit import LinearFit, fit_linear
from fitsieve.models.linear import LinearModel
from fitsieve.runtime import Context
from fitsieve.validation.folds import Folds
from fitsieve.validation.luck import Luck, run_luck_test
from fitsieve.validation.nested import HeldOut, held_out_of, refit
from fitsieve.validation.responses import NoSchemeError
from fitsieve.validation.scores import Scores, score

ASSUMPTIONS = ("breusch_pagan", "shapiro_wilk", "durbin_watson")
# Whatever is not named is one straight-line equation, which ranks at 1.
_INTRICACY = {"mean": 0, "poly": 2, "gwr": 3, "average": 4, "gpr": 5, "ann": 6}


@dataclass(frozen=True, eq=False)
class Trial:
    """`outcome` is the entrant's fit to `training`: every row, or those before --test-from."""

    entrant: Entrant
    training: Dataset
    outcome: Outcome
    held_out: HeldOut
    luck: Luck | None = None
    why_no_luck: str | None = None  # if one was asked for

    @property
    def name(self) -> str:
        return self.entrant.name

    @property
    def variables(self) -> tuple[str, ...]:
        return self.outcome.model.variables if self.outcome.model else ()

    @property
    def complexity(self) -> tuple[int, int, bool, bool]:
        """Lower is simpler: by kind, variables, an added transform, and not being least squares."""
        kind = _INTRICACY.get(self.entrant.method.name, 1)
        return kind, len(self.variables), self.name.endswith("-boxcox"), self.plain_fit is None

    @property
    def plain_fit(self) -> LinearFit | None:
        """The model's statistics, if it is least squares on the table's own columns."""
        fit = self.outcome.fit
        return fit if fit and fit.model is self.outcome.model else None

    @cached_property
    def fitted(self) -> Array:
        """As in a fold, the mean stands in where there is no prediction."""
        model, mean = self.outcome.model, self.training.y.mean()
        predicted = model.predict(self.training) if model else np.full(len(self.training), mean)
        return np.where(np.isfinite(predicted), predicted, mean)

    @cached_property
    def training_scores(self) -> Scores:
        return score(self.training.y, self.fitted)

    @cached_property
    def test_scores(self) -> Scores:
        """Without r² where it would mislead: a fold's mean falls as its test rows rise."""
        held_out = self.held_out
        agreement = (held_out.observed - held_out.observed.mean()) @ held_out.predicted
        is_telling = self.variables and agreement > 0
        return held_out.scores if is_telling else replace(held_out.scores, r2=np.nan)

    @property
    def errors(self) -> Array:
        return self.held_out.observed - self.held_out.predicted

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The three residual tests, for a least-squares model."""
        if self.outcome.fit is None:
            return ()
        return tuple(c for c in _in_sequence(self.outcome.fit).checks if c.name in ASSUMPTIONS)

    def record(self) -> dict[str, Any]:
        """An entry of result.json's `models`. Only least squares has an R², and only an
        equation has coefficients."""
        model, fit = self.outcome.model, self.outcome.fit
        record: dict[str, Any] = {
            "method": self.name,
            "terms": list(self.variables),
            "r2": fit.r2 if fit else np.nan,
            "r2_adj": fit.r2_adj if fit else np.nan,
            "intercept": np.nan,
            "coefficients": [],
        }
        if isinstance(model, LinearModel):
            record["terms"] = [term.name for term in model.terms]
            record |= {"intercept": model.intercept or 0.0, "coefficients": model.coefficients}
        return record

    def caveats(self) -> list[str]:
        """What qualifies its figures."""
        fits, found = self.held_out.fits, []
        if lacking := [fit for fit in fits if fit.model is None]:
            reason = next((f" {fit.refusal}" for fit in lacking if fit.refusal), "")
            where = f" in {len(lacking)} of {len(fits)} folds" if len(fits) > 1 else ""
            found.append(f"{self.name} gave no model{where}, so it predicts the mean.{reason}")
        if unpredicted := sum(fit.unpredicted for fit in fits):
            found.append(
                f"{self.name} cannot predict {unpredicted:,} of the test rows, where the "
                "training mean stands in."
            )
        if self.why_no_luck:
            found.append(f"There is no luck test: {self.why_no_luck}.")
        return found


def run_trial(
    entrant: Entrant, data: Dataset, training: Dataset, folds: Folds, context: Context
) -> Trial:
    """Raises InputError if the entrant cannot be fitted."""
    method, study = entrant.method, entrant.plan.study
    outcome = refit(method, training, study, replace(context, brief=True))
    held_out = held_out_of(method, data, study, folds, outcome, context, f"Testing {entrant.name}")
    if all(fit.refusal for fit in held_out.fits):
        raise InputError(f"It cannot be fitted to any fold. {held_out.fits[0].refusal}")
    trial = Trial(entrant, training, outcome, held_out)
    if not study.shuffles or not trial.variables:
        return trial
    try:
        luck = run_luck_test(method, entrant.plan, training, outcome, study.shuffles, context)
    except NoSchemeError as error:
        return replace(trial, why_no_luck=str(error))
    return replace(trial, luck=luck)


def sequence_of(data: Dataset) -> str:
    """The order in which Durbin-Watson takes the rows."""
    order = "in file order" if data.time is None else "in time order"
    return order if data.groups is None else f"{order} within each group"


def _in_sequence(fit: LinearFit) -> LinearFit:
    """The same fit with its rows numbered in one sequence, which Durbin-Watson needs."""
    data = fit.data
    keys = [key for key in (np.arange(len(data)), data.time, data.groups) if key is not None]
    places = np.argsort(np.lexsort(keys)).astype(float)
    regression = fit.regression
    study = replace(regression.sieve.study, checks=("none",))
    numbered = replace(data, time=places, coords=None)
    return fit_linear(numbered, study, fit.candidates, regression.scale)
