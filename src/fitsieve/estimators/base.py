"""What every estimator does: arrays in, one call of a method, and its model out."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
from threadpoolctl import ThreadpoolController

from fitsieve.dataset import Array, Dataset, Rows
from fitsieve.errors import InputError, suggestion
from fitsieve.method import Outcome
from fitsieve.methods import method_named
from fitsieve.methods.equation import mean_fit
from fitsieve.models.checks import Check
from fitsieve.models.linear import LinearModel
from fitsieve.readers.datasets import with_dependence
from fitsieve.readers.new_rows import FULL_TURN
from fitsieve.runtime import Context, available_threads
from fitsieve.study import Study
from fitsieve.wording import counted, duration, listed
from fitsieve.workflow.run import LONG_RUN_SECONDS

_NO_MODEL = "No model has terms worth keeping, so every prediction is the mean."
_EXACT_FIT = (
    "The target is an exact linear function of the features, and the chosen model is not that "
    "one. A perfect fit cannot pass the residual tests: to allow it, give checks='vif,f,t,signs'."
)
_ALL_BUT_EXACT = 1 - 1e-6


class SieveWarning(UserWarning):
    """A fit or a prediction that is not what was asked for, such as a model that fails a check."""


# The dataclass writes the explicit constructor, and leaves the rest to scikit-learn.
@dataclass(kw_only=True, eq=False, repr=False)
class MethodRegressor(RegressorMixin, BaseEstimator):
    """Each parameter but `signs` and `random_state` is the setting of the same name."""

    _method: ClassVar[str]
    _command: ClassVar[str]  # the one that takes the method's settings
    _requires_checks: ClassVar[bool] = False

    target_transform: str | None = Study.target_transform
    preset: str | None = Study.preset
    random_state: int | np.random.RandomState | None = Study.seed
    threads: int | None = Study.threads

    def fit(self, X: Any, y: Any) -> Self:
        """Choose and fit a model. There is no luck test and no validation."""
        target = getattr(y, "name", None)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        study, names = self._study(), self._names()
        signs = _checked_signs(getattr(self, "signs", None), names)
        _check_names(study, names)
        data = Dataset.from_arrays(
            X,
            y,
            names,
            target if isinstance(target, str) else "y",
            signs=signs,
            periods=dict.fromkeys(study.circular, FULL_TURN),
        )
        with _libraries().limit(limits=1, user_api="blas"):  # our own threads do the sharing out
            outcome = self._outcome(data, study)
        assert outcome.model is not None
        self.model_ = outcome.model
        self.equation_ = outcome.model.describe()
        self.support_ = np.isin(names, outcome.model.variables)
        self.failed_checks_ = tuple(c.name for c in self._failed_checks(outcome))
        self.notes_ = (*outcome.notes, *outcome.warnings)
        for warning in outcome.warnings:
            warnings.warn(warning, SieveWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Predictions in the target's own units: the median, if the target was transformed."""
        return self._predicted(self._rows(X))

    def _study(self) -> Study:
        settings = self.get_params(deep=False)
        settings.pop("signs", None)
        seed = settings.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        study = Study.from_settings(self._command, seed=seed, **settings)
        threads = study.threads or allowed_threads()
        return replace(study, command=self._method, threads=threads).for_columns(self._names())

    def _names(self) -> tuple[str, ...]:
        unnamed = (f"x{position}" for position in range(self.n_features_in_))
        return tuple(getattr(self, "feature_names_in_", unnamed))

    def _outcome(self, data: Dataset, study: Study) -> Outcome:
        context = Context(threads=study.threads or 1, brief=True)
        method = method_named(self._method)
        plan = method.plan(data, study)
        if (seconds := plan.work / context.threads) > LONG_RUN_SECONDS:
            warnings.warn(f"This fit will take {duration(seconds)}.", SieveWarning, stacklevel=3)
        outcome = method.fit(data, plan.study, context)
        if outcome.model is None or not outcome.model.variables:
            outcome = Outcome(model=mean_fit(data, Study()).model, warnings=(_NO_MODEL,))
        elif failed := self._failed_checks(outcome):
            titles = listed((check.title for check in failed), len(failed))
            good = " as good" * (study.ranking == "expected")
            warning = f"No model{good} passes every check. The chosen one fails {titles}."
            outcome = replace(outcome, warnings=(warning,))
        elif study.ranking != "expected" and self._hides_exact_fit(outcome, data):
            outcome = replace(outcome, warnings=(_EXACT_FIT,))
        return replace(outcome, notes=(*plan.announcements, *outcome.notes))

    def _failed_checks(self, outcome: Outcome) -> tuple[Check, ...]:
        return tuple(outcome.fit.failed_checks) if outcome.fit and self._requires_checks else ()

    def _hides_exact_fit(self, outcome: Outcome, data: Dataset) -> bool:
        if outcome.fit is None or not self._requires_checks or outcome.fit.r2 > _ALL_BUT_EXACT:
            return False
        return with_dependence(data).is_identity

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        # A model reads no ids, and spelling them out would cost more than predicting.
        return Rows(names=self._names(), values=values, ids=np.broadcast_to("", len(values)))

    def _predicted(self, rows: Rows) -> Array:
        predicted = self.model_.predict(rows)
        if undefined := int(np.isnan(predicted).sum()):
            warnings.warn(
                f"The prediction is NaN for {counted(undefined, 'row')}, where a term of this "
                f"model is undefined: {self.equation_}",
                SieveWarning,
                stacklevel=3,
            )
        return predicted


class LinearRegressor(MethodRegressor):
    """For the methods whose model is a sum of terms. They are on the target's modelled scale."""

    model_: LinearModel

    @property
    def intercept_(self) -> float:
        return self.model_.intercept or 0.0

    @property
    def terms_(self) -> dict[str, float]:
        """Each term's coefficient."""
        names = (term.name for term in self.model_.terms)
        return dict(zip(names, self.model_.coefficients.tolist(), strict=True))

    @property
    def coef_(self) -> Array:
        """One coefficient for each feature, with 0 for those left out."""
        if any(term.variables != (term.name,) for term in self.model_.terms):
            raise AttributeError("A model with transformed terms has no coef_. See terms_.")
        terms = self.terms_
        return np.array([terms.get(name, 0.0) for name in self._names()])


@cache
def _libraries() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small fit, so it is done once."""
    return ThreadpoolController()


def allowed_threads() -> int:
    """joblib and threadpoolctl both give a worker its share of the cores as OpenMP's limit."""
    limits = (pool["num_threads"] for pool in _libraries().select(user_api="openmp").info())
    return min([available_threads(), *limits])


def _checked_signs(signs: Any, names: tuple[str, ...]) -> dict[str, int]:
    if signs is None:
        return {}
    if not hasattr(signs, "items") or any(sign not in (1, -1, 0) for _, sign in signs.items()):
        raise InputError(f"signs maps feature names to 1, -1 or 0, and is {signs!r}.", "signs")
    for name, _ in signs.items():
        _check_name("signs", name, names)
    return {name: int(sign) for name, sign in signs.items() if sign}


def _check_names(study: Study, names: tuple[str, ...]) -> None:
    for setting, name in _named_features(study):
        _check_name(setting, name, names)


def _named_features(study: Study) -> Iterator[tuple[str, str]]:
    yield from (("circular", name) for name in study.circular)
    for setting in ("exclusive", "together"):
        yield from ((setting, name) for group in getattr(study, setting) for name in group)


def _check_name(setting: str, name: Any, names: tuple[str, ...]) -> None:
    if name not in names:
        raise InputError(
            f"{setting} names {name!r}, which is not a feature. {suggestion(str(name), names)}",
            setting,
        )
