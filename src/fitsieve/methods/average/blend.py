"""From the average over linear models to one model that predicts, bent where the data allow."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.engine.evidence import Average
from fitsieve.methods.average.curve import fit_curve
from fitsieve.methods.candidates import Pool
from fitsieve.methods.curvature import Curvature
from fitsieve.methods.dependence import Dependence
from fitsieve.methods.forms import is_spectrum
from fitsieve.models.average import AverageModel
from fitsieve.models.inputs import Inputs
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Term

MOST_ANCHORS = 2000
_STRAIGHT_SHARE = 0.3  # of the blend, unless the curved average is clearly the better
_BY_SLOPE = 0.7  # of a column's merit; the rest goes by its inclusion
_OUTER_ROWS = 3  # at each end of a column, which its central spread leaves out
_REACH = 0.7  # beyond the fitted range, in central spreads for each unit of signal over noise


def straight_model(data: Dataset, pool: Pool, scale: TargetScale, average: Average) -> AverageModel:
    """The average of the linear models alone."""
    terms: list[Term] = [term for candidate in pool.candidates for term in candidate.terms]
    inputs, response = Inputs.learn(terms, data), scale.forward(data.y)
    points, spread = inputs.of(data), float(response.std(ddof=1))
    slopes = spread * average.slopes
    unexplained = max(1 - float(points @ slopes @ response) / (spread**2 * (len(data) - 1)), 1e-12)
    # A column with one or two large values has little central spread, so is hardly extrapolated.
    outer = min(_OUTER_ROWS, len(data) // 4)
    low, high = np.partition(points, [outer, -1 - outer], axis=0)[[outer, -1 - outer]]
    reach = _REACH * (high - low) / math.sqrt(unexplained)
    return AverageModel(
        target=data.target,
        scale=scale,
        inputs=inputs,
        bounds=np.array([points.min(axis=0) - reach, points.max(axis=0) + reach]),
        level=float(response.mean()),
        slopes=slopes,
        relevance=_merits(pool, average),
        anchors=np.empty((0, len(terms))),
        anchor_weights=np.empty(0),
        error_sd=spread * math.sqrt(unexplained * (len(data) + 1) / max(len(data) - 3, 1)),
        df=float(len(data) - 1),
    )


def bent(
    model: AverageModel, data: Dataset, dependence: Dependence | None, seed: int, most_anchors: int
) -> AverageModel:
    """A straight model, blended with Gaussian processes on the columns that it found relevant."""
    response = model.scale.forward(data.y)
    points, merits = model.points(data), model.relevance
    if is_spectrum(points.T):  # chance decides among its all but identical columns
        merits = (merits > 0) / np.count_nonzero(merits)
    else:
        merits = _with_curvature(model, points, response)
    if data.groups is None and data.time is None and data.coords is None:
        dependence = None  # sites known only by their values: a new row with those is one of them
    signal = float(np.var(points @ model.slopes)) / model.error_sd**2
    curve = fit_curve(points, response, merits, signal, dependence, most_anchors, seed)
    straight = _STRAIGHT_SHARE * min(1.0, curve.error_sd / model.error_sd) ** 6
    return replace(
        model,
        level=straight * model.level + (1 - straight) * curve.level,
        slopes=straight * model.slopes + (1 - straight) * curve.slopes,
        relevance=curve.relevance,
        anchors=curve.anchors,
        anchor_weights=(1 - straight) * curve.anchor_weights,
        error_sd=curve.error_sd,
    )


def _with_curvature(model: AverageModel, points: Array, response: Array) -> Array:
    """The merits, raised for the columns that bend what the straight model leaves."""
    root = math.sqrt(len(points) - 1)
    residuals = (response - model.level - points @ model.slopes) / root
    bends = Curvature.of(points.T / root).slopes_by_column(residuals) * (model.relevance > 0)
    merits = model.relevance * (np.abs(model.slopes).sum() + 0.05 * model.error_sd) + bends
    return merits / merits.sum()


def _merits(pool: Pool, average: Average) -> Array:
    """By column, summing to 1. Of terms that exclude each other, only the likeliest has any."""
    widths = [len(candidate.terms) for candidate in pool.candidates]
    is_allowed = np.ones(len(widths), bool)
    for clique in pool.cliques():
        rivals = sorted((t for t in clique if is_allowed[t]), key=lambda t: -average.inclusion[t])
        is_allowed[rivals[1:]] = False
    inclusion, slopes = (
        np.repeat(average.inclusion / widths, widths) + 1e-100,
        np.abs(average.slopes),
    )
    merits = (
        _BY_SLOPE * slopes / (slopes.sum() or 1) + (1 - _BY_SLOPE) * inclusion / inclusion.sum()
    )
    merits *= np.repeat(is_allowed, widths)
    return merits / merits.sum()
