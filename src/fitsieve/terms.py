"""Terms: the functions of raw columns that a linear model multiplies by its coefficients."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Rows

_LN10 = math.log(10)
_TURN = 2 * math.pi


@dataclass(frozen=True)
class Form:
    """A function of one column and a parameter, with its derivative and its label."""

    value: Callable[[Array, Any], Array]
    slope: Callable[[Array, Any], Array]
    label: str


FORMS = {
    "power": Form(lambda x, p: x**p, lambda x, p: p * x ** (p - 1), "{x}^{p:g}"),
    "ln": Form(lambda x, _: np.log(x), lambda x, _: 1 / x, "ln({x})"),
    "log10": Form(lambda x, _: np.log10(x), lambda x, _: 1 / (_LN10 * x), "log10({x})"),
    "log10p1": Form(
        lambda x, _: np.log1p(x) / _LN10, lambda x, _: 1 / (_LN10 * (1 + x)), "log10({x}+1)"
    ),
    "log10plus": Form(
        lambda x, p: np.log10(x + p), lambda x, p: 1 / (_LN10 * (x + p)), "log10({x}+{p:g})"
    ),
    "inverse1p": Form(lambda x, _: 1 / (1 + x), lambda x, _: -1 / (1 + x) ** 2, "1/(1+{x})"),
    "sin": Form(
        lambda x, p: np.sin(_TURN * x / p),
        lambda x, p: _TURN / p * np.cos(_TURN * x / p),
        "sin({x})",
    ),
    "cos": Form(
        lambda x, p: np.cos(_TURN * x / p),
        lambda x, p: -_TURN / p * np.sin(_TURN * x / p),
        "cos({x})",
    ),
    "level": Form(lambda x, p: np.where(np.isnan(x), x, x == p), lambda x, _: 0 * x, "{x}[{p}]"),
}
_POWER_LABELS: dict[float | str, str] = {1: "{x}", 0.5: "sqrt({x})"}


@dataclass(frozen=True)
class Factor:
    """One form of one variable. `parameter` is its exponent, offset, period or level."""

    variable: str
    form: str = "power"
    parameter: float | str = 1

    @property
    def is_raw(self) -> bool:
        return self.form == "power" and self.parameter == 1

    @property
    def name(self) -> str:
        label = FORMS[self.form].label
        if self.form == "power":
            label = _POWER_LABELS.get(self.parameter, label)
        return label.format(x=self.variable, p=self.parameter)

    def values(self, rows: Rows) -> Array:
        """The factor on each row; NaN where it is undefined."""
        if self.is_raw:
            return rows.column(self.variable)
        return self._apply(FORMS[self.form].value, rows)

    def slope(self, rows: Rows) -> Array:
        return self._apply(FORMS[self.form].slope, rows)

    def _apply(self, function: Callable[[Array, Any], Array], rows: Rows) -> Array:
        parameter = self.parameter
        if self.form == "level":
            levels = rows.levels[self.variable]
            parameter = levels.index(str(parameter)) if parameter in levels else -1
        with np.errstate(all="ignore"):
            result = function(rows.column(self.variable), parameter)
        return np.where(np.isfinite(result), result, np.nan)


@dataclass(frozen=True)
class Term:
    """A product of factors, each of a different variable."""

    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, variable: str, form: str = "power", parameter: float | str = 1) -> Term:
        """A term of one factor: by default, the raw column."""
        return cls((Factor(variable, form, parameter),))

    @property
    def name(self) -> str:
        return "*".join(factor.name for factor in self.factors)

    @property
    def is_raw(self) -> bool:
        return len(self.factors) == 1 and self.factors[0].is_raw

    @property
    def is_offset_log(self) -> bool:
        return len(self.factors) == 1 and self.factors[0].form == "log10plus"

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(factor.variable for factor in self.factors)

    def values(self, rows: Rows) -> Array:
        """The term on each row; NaN where it is undefined."""
        return reduce(np.multiply, (factor.values(rows) for factor in self.factors))

    def derivative(self, rows: Rows, variable: str) -> Array:
        """The partial derivative with respect to a raw variable, on each row."""
        if variable not in self.variables:
            return np.zeros(len(rows))
        parts = (f.slope(rows) if f.variable == variable else f.values(rows) for f in self.factors)
        return reduce(np.multiply, parts)

    def expected_sign(self, rows: Rows, raw_sign: int) -> int:
        """The raw variable's sign carried through this form; 0 if the form is not monotone."""
        if raw_sign == 0 or len(self.factors) > 1:
            return 0
        if self.factors[0].is_raw:
            return raw_sign
        steps = np.diff(self.values(rows)[np.argsort(rows.column(self.variables[0]))])
        return raw_sign * (int((steps >= 0).all()) - int((steps <= 0).all()))

    def to_json(self) -> list[dict[str, Any]]:
        return [vars(factor).copy() for factor in self.factors]

    @classmethod
    def from_json(cls, content: list[dict[str, Any]]) -> Term:
        factors = tuple(Factor(**factor) for factor in content)
        if not factors or any(factor.form not in FORMS for factor in factors):
            raise ValueError("a term has an unknown form")
        return cls(factors)


@dataclass(frozen=True)
class Candidate:
    """What enters or leaves a model as a whole: one term, or a group such as a text factor.

    A group is judged by partial F and generalised VIF, and has no expected sign.
    """

    name: str
    terms: tuple[Term, ...]
    sign: int = 0
    forced: bool = False

    @classmethod
    def of(cls, term: Term, sign: int = 0) -> Candidate:
        return cls(term.name, (term,), sign)

    @property
    def variables(self) -> tuple[str, ...]:
        return variables_of(self.terms)


def variables_of(terms: Sequence[Term]) -> tuple[str, ...]:
    """The raw variables that these terms use, in order of first use."""
    return tuple(dict.fromkeys(variable for term in terms for variable in term.variables))


def design_matrix(terms: Sequence[Term], rows: Rows) -> Array:
    """Rows by terms, without a column for the intercept."""
    matrix = np.empty((len(terms), len(rows)))
    for position, term in enumerate(terms):
        matrix[position] = term.values(rows)
    return matrix.T
