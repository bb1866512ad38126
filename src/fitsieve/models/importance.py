"""Sensitivities and importance ratios, for any model.

A sensitivity is the slope of the prediction along one variable, at one row. Multiplied by
sd(variable) / sd(observed target) it is an importance ratio, which has no units. Both are on
the scale that the target is modelled on. A variable that enters as log10(x + c) has its ratio
for a standard deviation of that form.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fitsieve.dataset import Array, Dataset, Rows
from fitsieve.models.base import Model
from fitsieve.terms import Term
from fitsieve.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_STEP = 1e-4  # of a variable's standard deviation: wide enough for a model that rounds badly
_CONTRARY_SHARE = 0.25  # of the rows, for a warning that an effect has the unexpected sign
_MOST_WARNINGS = 3
_FIGURES = ("p10", "median", "p90", "rms")


@dataclass(frozen=True, eq=False)
class Importance:
    """Arrays are rows by variables, with NaN where the slope is infinite, as for sqrt at 0.

    A text variable has no slope, and is not among `variables`.
    """

    data: Dataset
    variables: tuple[str, ...]
    sensitivities: Array
    ratios: Array

    def to_json(self) -> dict[str, dict[str, float]]:
        """Each variable's figures over the `rows` that have a ratio, largest RMS first."""
        figures = {name: _figures(self.ratios[:, j]) for j, name in enumerate(self.variables)}
        return dict(sorted(figures.items(), key=lambda item: -np.nan_to_num(item[1]["rms"])))

    def sign_warnings(self) -> list[str]:
        """For a model whose terms do not show each variable's sign, so no check has seen it."""
        signs, target = self.data.signs, self.data.target
        shares = {
            name: share
            for name, ratios in zip(self.variables, self.ratios.T, strict=True)
            if (share := np.mean(signs.get(name, 0) * ratios < 0)) >= _CONTRARY_SHARE
        }
        if len(shares) > _MOST_WARNINGS:
            return [f"These act on {target} against their expected sign: {listed(shares)}."]
        return [
            f"{name} is expected to {'raise' if signs[name] > 0 else 'lower'} {target}, but does "
            f"the opposite in {share:.0%} of the fit rows."
            for name, share in shares.items()
        ]

    def summary(self) -> pd.DataFrame:
        import pandas as pd

        rows = [{"variable": name} | figures for name, figures in self.to_json().items()]
        return pd.DataFrame(rows, columns=["variable", *_FIGURES, "rows"])

    def by_row(self) -> pd.DataFrame:
        import pandas as pd

        kinds = ("ratio", "sensitivity")
        names = [f"{kind}: {variable}" for kind in kinds for variable in self.variables]
        frame = pd.DataFrame(np.hstack([self.ratios, self.sensitivities]), columns=names)
        frame.insert(0, self.data.id_name, self.data.ids, allow_duplicates=True)
        return frame


def importance_of(model: Model, data: Dataset) -> Importance:
    """`data` holds the rows that the model was fitted to."""
    variables = tuple(name for name in model.variables if name not in data.levels)
    slopes = np.empty((len(data), len(variables)))
    for position, slope in enumerate(sensitivities(model, data, variables)):
        slopes[:, position] = slope
    spreads = np.empty(slopes.shape)
    logs = _offset_logs(model)
    for position, name in enumerate(variables):
        spreads[:, position] = _spread(data, name)
        if term := logs.get(name):
            spreads[:, position] = term.values(data).std() / term.derivative(data, name)
    return Importance(data, variables, slopes, slopes * spreads / model.scale.forward(data.y).std())


def _offset_logs(model: Model) -> dict[str, Term]:
    """By variable. Per unit of x, the steep start of log10(x + c) would outweigh all else."""
    terms = (model.baseline or model).input_terms
    return {t.variables[0]: t for t in terms if t.is_offset_log}


def sensitivities(model: Model, rows: Rows, variables: Sequence[str]) -> list[Array]:
    """Each variable's slope on each row: by the model's formula, or else by differences."""
    if (known := model.term_slopes(rows)) is None:
        return [numerical_sensitivity(model, rows, variable) for variable in variables]
    slopes = {variable: np.zeros(len(rows)) for variable in variables}
    for term, coefficient in zip(model.input_terms, known.T, strict=True):
        for variable in filter(slopes.__contains__, term.variables):
            slopes[variable] += coefficient * term.derivative(rows, variable)
    return list(slopes.values())


def numerical_sensitivity(model: Model, rows: Rows, variable: str) -> Array:
    """Central differences. A step never takes a value across zero, where a model may end."""
    column = rows.column(variable)
    steps = np.full(len(rows), _STEP * (_spread(rows, variable) or 1.0))
    if column.min() > 0:
        steps = np.minimum(steps, 0.01 * column)
    above, below = column + steps, column - steps
    high, low = (model.predict_scaled(with_column(rows, variable, x)) for x in (above, below))
    return (high - low) / (above - below)


def with_column(rows: Rows, variable: str, column: Array) -> Rows:
    values = rows.values.copy()
    values[:, rows.names.index(variable)] = column
    return replace(rows, values=values)


def _spread(rows: Rows, variable: str) -> float:
    """The standard deviation; for an angle, its circular counterpart in the same units."""
    column = rows.column(variable)
    if variable not in rows.periods:
        return float(column.std())
    per_radian = rows.periods[variable] / (2 * math.pi)
    resultant = abs(np.exp(1j * column / per_radian).mean())
    return per_radian * math.sqrt(2 * max(1 - resultant, 0))


def _figures(ratios: Array) -> dict[str, float]:
    known = ratios[np.isfinite(ratios)]
    if not len(known):
        return dict.fromkeys(_FIGURES, math.nan) | {"rows": 0}
    values = (*np.percentile(known, [10, 50, 90]), np.sqrt(np.mean(known**2)))
    return dict(zip(_FIGURES, map(float, values), strict=True)) | {"rows": len(known)}
