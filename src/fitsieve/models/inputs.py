"""Terms on a common scale, for the methods that are sensitive to units."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Rows
from fitsieve.terms import Term, design_matrix

_BELOW_ZERO = 0.1  # of the offset; no row that a form was chosen on lies lower


@dataclass(frozen=True, eq=False)
class Inputs:
    """Terms, with the mean and standard deviation that each had on the training rows."""

    terms: tuple[Term, ...]
    centres: Array
    spreads: Array

    @classmethod
    def learn(cls, terms: Sequence[Term], rows: Rows, centre: bool = True) -> Inputs:
        from fitsieve.models.regression import standardise  # predicting needs no compiler

        _, means, lengths = standardise(design_matrix(terms, rows).T, centre)
        return cls(tuple(terms), means, lengths / math.sqrt(len(rows) - 1))

    def of(self, rows: Rows) -> Array:
        """Rows by terms, standardised; NaN where a term is undefined.

        An automatic logarithm stays level once its variable is well below zero.
        """
        values = design_matrix(self.terms, rows)
        for column, term in enumerate(self.terms):
            if term.is_offset_log:
                offset = float(term.factors[0].parameter)
                is_low = rows.column(term.variables[0]) < -_BELOW_ZERO * offset
                values[is_low, column] = math.log10((1 - _BELOW_ZERO) * offset)
        return (values - self.centres) / self.spreads

    def to_json(self) -> dict[str, Any]:
        terms = [term.to_json() for term in self.terms]
        return {"terms": terms, "centres": self.centres, "spreads": self.spreads}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Inputs:
        terms = tuple(map(Term.from_json, content["terms"]))
        spreads = positive_numbers(content["spreads"], len(terms))
        return cls(terms, finite_numbers(content["centres"], len(terms)), spreads)


def finite_numbers(content: Any, *shape: int) -> Array:
    """An array from a model file. A gap or a wrong size raises ValueError."""
    numbers = np.array(content, dtype=float).reshape(shape)
    if not np.isfinite(numbers).all():
        raise ValueError("a number is missing")
    return numbers


def positive_numbers(content: Any, *shape: int) -> Array:
    numbers = finite_numbers(content, *shape)
    if (numbers <= 0).any():
        raise ValueError("a scale is not above zero")
    return numbers
