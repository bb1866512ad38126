"""The components, and the selection among them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitsieve.dataset import Array
from fitsieve.methods.pcr.components import Components, varimax
from fitsieve.methods.stepwise.details import SelectionDetails
from fitsieve.models.fit import LinearFit
from fitsieve.models.linear import LinearModel
from fitsieve.validation.nested import HeldOut
from fitsieve.wording import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class PcrDetails:
    """The fits in `selection` are on the components' scores."""

    selection: SelectionDetails
    components: Components
    offered: int
    ranked: tuple[LinearFit, ...]  # the different models, best first

    def validated(self, held_out: HeldOut) -> Self:
        return replace(self, selection=self.selection.validated(held_out))

    @property
    def variables(self) -> list[str]:
        return [term.name for term in self.components.inputs.terms]

    @property
    def used(self) -> list[int]:
        """The positions of the chosen model's components."""
        chosen = self.selection.chosen
        names = {candidate.name for candidate in chosen.candidates} if chosen else set()
        return [place for place, name in enumerate(self.components.names) if name in names]

    @cached_property
    def rotated(self) -> Array:
        kaiser = max(2, int((self.components.variances >= 1).sum()))
        return varimax(self.components.loadings[:, : self.selection.study.rotate or kaiser])

    def to_json(self) -> dict[str, Any]:
        found = self.components
        components = {
            "names": found.names,
            "variables": self.variables,
            "variance": found.variances,
            "explained": found.shares,
            "loadings": found.loadings[:, : self.offered],
            "rotated_loadings": self.rotated,
        }
        models = self.records()
        own = {"components": components, "models": models}
        return self.selection.to_json() | own | {"counts": {"models": len(models), "passed": None}}

    def records(self) -> list[dict[str, Any]]:
        return [self._record(fit) for fit in self.ranked]

    def _record(self, fit: LinearFit) -> dict[str, Any]:
        model = self.components.on_variables(fit.model)
        return fit.table.records()[0] | {
            "components": [candidate.name for candidate in fit.candidates if not candidate.forced],
            "terms": [term.name for term in model.terms],
            "intercept": model.intercept or 0.0,
            "coefficients": model.coefficients,
        }

    def sentences(self) -> list[str]:
        found = self.selection.sentences("component")
        if self.used:
            found.append(
                f"The model uses {len(self.used)} of {counted(self.offered, 'component')}, with "
                f"{self.components.shares[self.used].sum():.1%} of the variables' variance."
            )
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        found, factors = self.components, range(1, self.rotated.shape[1] + 1)
        variance = {
            "component": found.names,
            "variance": found.variances,
            "explained": found.shares,
            "cumulative": np.cumsum(found.shares).round(12),
            "in_model": np.isin(range(len(found.names)), self.used),
        }
        loadings = dict(zip(found.names[: self.offered], found.loadings.T, strict=False))
        rotated = dict(zip((f"RC{number}" for number in factors), self.rotated.T, strict=True))
        coefficients = [
            {"method": selection.name} | row
            for selection in self.selection.selections
            for row in _coefficient_rows(found.on_variables(selection.fit.model))
        ]
        return self.selection.tables() | {
            "components": pd.DataFrame(variance),
            "loadings": pd.DataFrame({"variable": self.variables} | loadings),
            "rotated_loadings": pd.DataFrame({"variable": self.variables} | rotated),
            "variable_coefficients": pd.DataFrame(coefficients),
        }


def _coefficient_rows(model: LinearModel) -> list[dict[str, Any]]:
    basis = np.eye(len(model.covariance)) if model.basis is None else model.basis
    weights = np.vstack([basis[0] - model.centres @ basis[1:], basis[1:]])
    errors = np.sqrt(((weights @ model.covariance) * weights).sum(axis=1))
    names = ["intercept", *(term.name for term in model.terms)]
    rows = zip(names, [model.intercept, *model.coefficients], errors, strict=True)
    return [
        {"term": name, "coefficient": coefficient, "standard_error": error}
        for name, coefficient, error in rows
        if coefficient is not None
    ]
