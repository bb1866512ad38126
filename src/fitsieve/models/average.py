"""The average over models: a straight part, plus a bend that is built from fitted rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fitsieve.dataset import Array, Rows
from fitsieve.models.base import Model
from fitsieve.models.inputs import Inputs, finite_numbers
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Term, variables_of
from fitsieve.wording import counted

_LENGTH_SCALE = 1.3  # in standard deviations, averaged over the columns by their relevance
_BLOCK_CELLS = 2_000_000  # rows times anchors held at once
_BULKY_CELLS = 10_000


def bend_covariance(a: Array, b: Array, relevance: Array) -> Array:
    """Between two sets of standardised rows: half a smooth kernel, and half a rough one.

    The smooth one is Matérn 3/2. The rough one is exponential in the city-block distance, which
    lets the surface turn sharply along a single column, as a tree does.
    """
    straight, by_blocks = _distances(a, b, relevance)
    return ((1 + straight) * np.exp(-straight) + np.exp(-by_blocks)) / 2


def _distances(a: Array, b: Array, relevance: Array) -> tuple[Array, Array]:
    """Euclidean and city-block, in the length scales of the two kernels."""
    from scipy.spatial.distance import cdist

    stretch = np.sqrt(3 * relevance) / _LENGTH_SCALE
    near, far = a * stretch, b * stretch
    squares = (near**2).sum(axis=1)[:, None] + (far**2).sum(axis=1) - 2 * near @ far.T
    by_blocks = cdist(a * relevance, b * relevance, "cityblock") / _LENGTH_SCALE
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares), by_blocks


def row_blocks(rows: int, anchors: int) -> list[slice]:
    step = max(1, _BLOCK_CELLS // max(anchors, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


@dataclass(frozen=True, kw_only=True, eq=False)
class AverageModel(Model):
    """Slopes and bounds are in standard deviations of each term. It holds some training rows."""

    kind = "average"
    inputs: Inputs
    bounds: Array  # lowest and highest, by term: a new value beyond them is held there
    level: float
    slopes: Array
    relevance: Array  # by term, summing to 1
    anchors: Array  # the rows that the bend is built from; none if the average is straight
    anchor_weights: Array
    error_sd: float  # of one row that is left out, with the forms and weights held fixed
    df: float

    @property
    def variables(self) -> tuple[str, ...]:
        return variables_of(self.inputs.terms)

    @property
    def is_bulky(self) -> bool:
        return self.anchors.size > _BULKY_CELLS

    def points(self, rows: Rows) -> Array:
        """Rows by terms, standardised and held within the bounds."""
        return np.clip(self.inputs.of(rows), *self.bounds)

    def predict_scaled(self, rows: Rows) -> Array:
        points = self.points(rows)
        predicted = self.level + points @ self.slopes
        for block in row_blocks(len(points), len(self.anchors)) if len(self.anchors) else ():
            links = bend_covariance(points[block], self.anchors, self.relevance)
            predicted[block] += links @ self.anchor_weights
        return predicted

    @property
    def input_terms(self) -> tuple[Term, ...]:
        return self.inputs.terms

    def term_slopes(self, rows: Rows) -> Array:
        points = self.points(rows)
        slopes = np.tile(self.slopes, (len(points), 1))
        for block in row_blocks(len(points), len(self.anchors)) if len(self.anchors) else ():
            here = points[block]
            distances = _distances(here, self.anchors, self.relevance)
            smooth, rough = (np.exp(-distance) * self.anchor_weights for distance in distances)
            pulls = 3 / _LENGTH_SCALE * (smooth @ self.anchors - smooth.sum(axis=1)[:, None] * here)
            for column, ends in enumerate(self.anchors.T):
                sides = np.sign(ends - here[:, column, None])
                pulls[:, column] += np.einsum("ij,ij->i", rough, sides)
            slopes[block] += pulls * self.relevance / (2 * _LENGTH_SCALE)
        return slopes / self.inputs.spreads

    def spread(self, rows: Rows) -> tuple[Array, float]:
        """It widens with the distance from the fitted rows, as a regression's does."""
        distances = self.inputs.of(rows) ** 2 @ self.relevance
        leverage = np.maximum(np.nan_to_num(distances) - 1, 0) / math.sqrt(self.df)
        return self.error_sd * np.sqrt(1 + leverage), self.df

    def describe(self) -> str:
        kind = "straight and curved" if len(self.anchors) else "linear"
        return (
            f"{self.scale.label(self.target)} as a weighted average of {kind} models on "
            f"{counted(len(self.variables), 'variable')}"
        )

    def parameters(self) -> dict[str, Any]:
        names = ("bounds", "level", "slopes", "relevance", "anchors", "anchor_weights")
        own = {name: getattr(self, name) for name in (*names, "error_sd", "df")}
        return self.inputs.to_json() | own

    @classmethod
    def from_parameters(cls, content: dict[str, Any], target: str, scale: TargetScale) -> Self:
        inputs, weights = Inputs.from_json(content), finite_numbers(content["anchor_weights"], -1)
        width = len(inputs.terms)
        return cls(
            target=target,
            scale=scale,
            inputs=inputs,
            bounds=finite_numbers(content["bounds"], 2, width),
            level=float(content["level"]),
            slopes=finite_numbers(content["slopes"], width),
            relevance=finite_numbers(content["relevance"], width),
            anchors=finite_numbers(content["anchors"], len(weights), width),
            anchor_weights=weights,
            error_sd=float(content["error_sd"]),
            df=float(content["df"]),
        )
