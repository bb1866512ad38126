"""Any model beside the rows that it was fitted to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.methods.drivers.posterior import Effect
from fitsieve.models.average import AverageModel
from fitsieve.models.base import Model
from fitsieve.models.fit import LinearFit
from fitsieve.models.influence import Influence
from fitsieve.models.linear import LinearModel
from fitsieve.result import Result
from fitsieve.terms import Term


@dataclass(frozen=True, eq=False)
class Calibration:
    """Values are on the modelled scale. Each is computed once, for all the sections."""

    data: Dataset
    model: Model
    fit: LinearFit | None
    smearing_factor: float | None  # the one behind the mean in predictions.csv
    effects: tuple[Effect, ...]

    @classmethod
    def of(cls, result: Result) -> Calibration | None:
        """A method that keeps some rows back has a fit of fewer rows than the result's."""
        model, fit, saved = result.model, result.fit, result.saved
        if model is None:
            return None
        factor = model.scale.smearing_factor(saved.smearing) if saved else None
        return cls(result.fitted_data, model, fit, factor, result.effects)

    @cached_property
    def observed(self) -> Array:
        return self.model.scale.forward(self.data.y)

    @cached_property
    def fitted(self) -> Array:
        return self.model.predict_scaled(self.data)

    @cached_property
    def residuals(self) -> Array:
        return self.observed - self.fitted

    @cached_property
    def influence(self) -> Influence | None:
        return Influence.of(self.fit) if self.fit and self.fit.terms else None

    @property
    def response(self) -> str:
        """The name of the modelled quantity."""
        return self.model.scale.label(self.data.target)

    @property
    def has_constant_slopes(self) -> bool:
        """Whether it is a plane in automatic forms, whose importance ratios are its effects."""
        terms = self.fit.terms if self.fit else ()
        return bool(terms) and all(term.is_raw or term.is_offset_log for term in terms)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The terms, strongest first; or the raw variables of a model that cannot rank them."""
        model = self.model
        if isinstance(model, AverageModel):
            return tuple(model.input_terms[j] for j in np.argsort(-model.relevance, kind="stable"))
        if not isinstance(model, LinearModel):
            return tuple(Term.of(name) for name in model.variables if name not in self.data.levels)
        spreads = np.array([term.values(self.data).std() for term in model.terms])
        order = np.argsort(-np.abs(model.coefficients * spreads), kind="stable")
        return tuple(model.terms[position] for position in order)
