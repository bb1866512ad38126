"""The linear model, which every linear method shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fitsieve.dataset import Array, Rows
from fitsieve.models.base import Model
from fitsieve.models.inputs import finite_numbers
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Term, design_matrix, variables_of


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel(Model):
    """An intercept (None if there is none) plus a coefficient for each term.

    `covariance` is that of the fitted value at `centres`, then of the coefficients. Holding
    it at the centre of the data keeps intervals accurate for columns with a large offset.
    A model of many terms but few parameters, such as one on components, gives the covariance
    of those parameters instead, and the `basis` that maps them to the former.
    """

    kind = "linear"
    terms: tuple[Term, ...]
    intercept: float | None
    coefficients: Array
    centres: Array
    covariance: Array
    residual_sd: float
    df: float
    basis: Array | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return variables_of(self.terms)

    def predict_scaled(self, rows: Rows) -> Array:
        predicted = np.full(len(rows), self.intercept or 0.0)
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            predicted += coefficient * term.values(rows)
        return predicted

    @property
    def input_terms(self) -> tuple[Term, ...]:
        return self.terms

    def term_slopes(self, rows: Rows) -> Array:
        return np.broadcast_to(self.coefficients, (len(rows), len(self.terms)))

    def spread(self, rows: Rows) -> tuple[Array, float]:
        gaps = np.column_stack([np.ones(len(rows)), design_matrix(self.terms, rows) - self.centres])
        gaps = gaps if self.basis is None else gaps @ self.basis
        uncertainty = ((gaps @ self.covariance) * gaps).sum(axis=1)
        return np.sqrt(self.residual_sd**2 + uncertainty), self.df

    def without_covariance(self) -> Self:
        """The same predictions, in room that does not grow with the square of the terms."""
        return replace(self, covariance=np.zeros((1, 1)), basis=np.zeros((len(self.terms) + 1, 1)))

    def describe(self) -> str:
        parts = [] if self.intercept is None else [(self.intercept, "")]
        parts += [(b, f" * {t.name}") for b, t in zip(self.coefficients, self.terms, strict=True)]
        text = " ".join(f"{'-' if b < 0 else '+'} {abs(b):.5g}{name}" for b, name in parts) or "+ 0"
        return f"{self.scale.label(self.target)} = {'-' * (text[0] == '-')}{text[2:]}"

    def parameters(self) -> dict[str, Any]:
        names = ["intercept", "coefficients", "residual_sd", "df"]
        if self.covariance.any():
            names += ["centres", "covariance", *["basis"] * (self.basis is not None)]
        terms = [term.to_json() for term in self.terms]
        return {"terms": terms} | {name: getattr(self, name) for name in names}

    @classmethod
    def from_parameters(cls, content: dict[str, Any], target: str, scale: TargetScale) -> Self:
        terms = tuple(map(Term.from_json, content["terms"]))
        model = cls(
            target=target,
            scale=scale,
            terms=terms,
            intercept=None if content["intercept"] is None else float(content["intercept"]),
            coefficients=finite_numbers(content["coefficients"], len(terms)),
            centres=np.zeros(len(terms)),
            covariance=np.empty(0),
            residual_sd=float(content["residual_sd"]),
            df=float(content["df"]),
        )
        if "covariance" not in content:
            return model.without_covariance()
        basis = finite_numbers(content["basis"], len(terms) + 1, -1) if "basis" in content else None
        rank = len(terms) + 1 if basis is None else basis.shape[1]
        return replace(
            model,
            centres=finite_numbers(content["centres"], len(terms)),
            covariance=np.array(content["covariance"], dtype=float).reshape(rank, rank),
            basis=basis,
        )
