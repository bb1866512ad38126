"""A Gaussian process with a squared-exponential kernel and a noise term."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

from fitsieve.dataset import Array, Rows
from fitsieve.models.base import Model
from fitsieve.models.inputs import Inputs, finite_numbers, positive_numbers
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Term, variables_of
from fitsieve.wording import counted, listed

_FARTHEST = 45.0  # exp(-45) is lost beside 1, and smaller numbers slow the processor down
_BLOCK_CELLS = 2_000_000  # new rows times training rows held at once


def correlations(a: Array, b: Array) -> Array:
    """The kernel between two sets of points that are already divided by the length scales."""
    out = cdist(a * math.sqrt(0.5), b * math.sqrt(0.5), "sqeuclidean")
    np.minimum(out, _FARTHEST, out=out)
    return np.exp(np.negative(out, out=out), out=out)


@dataclass(frozen=True, kw_only=True, eq=False)
class GprModel(Model):
    """The prior mean is that of `response`. The model holds its training rows, as it must."""

    kind = "gpr"
    inputs: Inputs
    points: Array  # the training rows, standardised
    response: Array  # on the modelled scale
    length_scales: Array  # in standard deviations of each input
    signal_sd: float
    noise_sd: float

    @property
    def variables(self) -> tuple[str, ...]:
        return variables_of(self.inputs.terms)

    @property
    def input_terms(self) -> tuple[Term, ...]:
        return self.inputs.terms

    @cached_property
    def weights(self) -> Array:
        return cho_solve((self._factor(), True), self.response - self.response.mean())

    def _factor(self) -> Array:
        """Not kept: a comparison holds a model for every fold."""
        scaled = self.points / self.length_scales
        matrix = correlations(scaled, scaled)
        matrix.flat[:: len(matrix) + 1] += (self.noise_sd / self.signal_sd) ** 2
        return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)

    def _blocks(self, rows: Rows) -> list[Array]:
        pieces = 1 + len(rows) * len(self.points) // _BLOCK_CELLS
        return np.array_split(self.inputs.of(rows), pieces)

    def _links(self, block: Array) -> Array:
        return correlations(block / self.length_scales, self.points / self.length_scales)

    def predict_scaled(self, rows: Rows) -> Array:
        parts = [self._links(block) @ self.weights for block in self._blocks(rows)]
        return self.response.mean() + np.concatenate(parts)

    def spread(self, rows: Rows) -> tuple[Array, float]:
        factor, known = self._factor(), []
        for block in self._blocks(rows):
            shares = solve_triangular(factor, self._links(block).T, lower=True, check_finite=False)
            known.append((shares**2).sum(axis=0))
        unknown = np.maximum(1 - np.concatenate(known), 0)
        return np.hypot(self.signal_sd * np.sqrt(unknown), self.noise_sd), math.inf

    def describe(self) -> str:
        return (
            f"{self.scale.label(self.target)}: a Gaussian process on {listed(self.variables)}, "
            f"from {counted(len(self.points), 'row')}, with noise of standard deviation "
            f"{self.noise_sd:.3g}"
        )

    def parameters(self) -> dict[str, Any]:
        names = ("length_scales", "signal_sd", "noise_sd", "points", "response")
        return self.inputs.to_json() | {name: getattr(self, name) for name in names}

    @classmethod
    def from_parameters(cls, content: dict[str, Any], target: str, scale: TargetScale) -> Self:
        inputs, response = Inputs.from_json(content), finite_numbers(content["response"], -1)
        return cls(
            target=target,
            scale=scale,
            inputs=inputs,
            points=finite_numbers(content["points"], len(response), len(inputs.terms)),
            response=response,
            length_scales=positive_numbers(content["length_scales"], len(inputs.terms)),
            signal_sd=float(positive_numbers(content["signal_sd"])),
            noise_sd=float(positive_numbers(content["noise_sd"])),
        )
