"""Gaussian processes between straight and curved, averaged by their marginal likelihood.

Each has the covariance amplitude * ((1 - share) * straight + share * bend) + noise. They differ
only in those numbers, so their average is again a set of slopes and one weight for each row.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fitsieve.dataset import Array
from fitsieve.methods.dependence import Dependence
from fitsieve.models.average import bend_covariance, row_blocks

# The bend's share, and how much of the straight part is spread evenly over the columns.
_MIXES = ((0.0, 0.02), (0.0, 1.0), (0.002, 0.3), (0.5, 0.3), (0.9, 0.3))
_LOG_ODDS = np.array([-3.0, -3.0, -3.0, 0.0, 0.0])
_EVEN_SHARE = 0.3  # of the bend's relevance
_AMPLITUDES = 10.0 ** np.arange(-2, 9.1, 0.25)  # signal variance over noise variance
_LIKELY_AMPLITUDES, _HIDDEN_SIGNAL, _AMPLITUDE_SPREAD = (0.5, 3.0), 6.0, 1.2
_MOST_BEND = 200.0  # its variance over that of the noise
_MOST_WEIGHED = 400  # rows on which the processes are weighed
_JITTER = 1e-8


@dataclass(frozen=True, eq=False)
class Curve:
    level: float
    slopes: Array
    relevance: Array
    anchors: Array
    anchor_weights: Array
    error_sd: float  # leave-one-out


def fit_curve(
    points: Array,
    response: Array,
    merits: Array,
    signal: float,
    dependence: Dependence | None,
    most_anchors: int,
    seed: int,
) -> Curve:
    """`points` are standardised. `merits` says how much each column matters, and sums to 1.

    `signal` is the linear average's ratio of signal to noise. The merits were found on these same
    rows, so the processes would overrate a weak one if they did not expect it to be weak.
    """
    relevance, count = _evened(merits, _EVEN_SHARE), len(points)
    # By value, so that the order of the rows does not decide which are drawn.
    order = np.lexsort(((points @ relevance).round(8), (response / response.std()).round(8)))
    order = order[np.random.default_rng(seed).permutation(count)]
    points, response = points[order], response[order]
    some = order[:_MOST_WEIGHED]
    # Rows by rows: it makes the errors of the weighed rows independent.
    whitening = dependence.take(some).whiten(np.eye(len(some))) if dependence else np.eye(len(some))
    processes = _Processes(points[:_MOST_WEIGHED], merits, relevance, whitening)
    weights = processes.weights(response[:_MOST_WEIGHED], signal)
    errors = processes.left_out_errors(response[:_MOST_WEIGHED], weights)
    error_sd = float(np.sqrt(np.mean(errors**2)))
    if count > _MOST_WEIGHED:
        straight, bend = processes.typical(weights)
        anchors = points[:most_anchors]
        whiten = dependence.take(order).whiten if dependence else None
        level, slopes, bends = _solve(points, response, straight, bend, anchors, relevance, whiten)
        return Curve(level, slopes, relevance, anchors, bends, error_sd)
    return Curve(*processes.average(response, weights, relevance), error_sd)


def _evened(merits: Array, share: float) -> Array:
    """A column of no merit is barred, and stays so."""
    return (1 - share) * merits + share * (merits > 0) / np.count_nonzero(merits)


class _Processes:
    """Arrays are mixes by amplitudes. The level has a flat prior, so it is projected out."""

    def __init__(self, points: Array, merits: Array, relevance: Array, whitening: Array) -> None:
        self.points, self.bend = points, bend_covariance(points, points, relevance)
        self.shares = np.array([share for share, _ in _MIXES])
        self.straight = np.array([(1 - share) * _evened(merits, even) for share, even in _MIXES])
        covariances = (points * self.straight[:, None]) @ points.T
        covariances += self.shares[:, None, None] * self.bend
        constant = whitening.sum(axis=0)
        self.to_level = whitening @ constant / (constant @ constant)
        contrasts = whitening - np.outer(self.to_level, constant)
        variances, axes = np.linalg.eigh(contrasts.T @ covariances @ contrasts)
        self.axes = contrasts @ axes
        self.precisions = 1 / (1 + _AMPLITUDES[:, None] * np.maximum(variances, 0)[:, None])

    def weights(self, response: Array, signal: float) -> Array:
        squares = ((response - response.mean()) @ self.axes) ** 2
        misfit = np.maximum(np.einsum("mar,mr->ma", self.precisions, squares), 1e-300)
        logs = (np.log(self.precisions).sum(axis=2) - (len(response) - 1) * np.log(misfit)) / 2
        # Student's t, whose tails leave room for data with almost no noise.
        likely = np.clip(_HIDDEN_SIGNAL * signal, *_LIKELY_AMPLITUDES)
        distances = np.log(_AMPLITUDES / likely) / _AMPLITUDE_SPREAD
        logs += _LOG_ODDS[:, None] - 2.5 * np.log1p(distances**2 / 4)
        # Repeated rows would otherwise argue for no noise at all, and a bend through every row.
        logs[self.shares[:, None] * _AMPLITUDES > _MOST_BEND] = -np.inf
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def _duals(self, response: Array) -> Array:
        """Mixes by amplitudes by rows: the inverse covariance times the response."""
        along = (response - response.mean()) @ self.axes
        return (self.precisions * along[:, None]) @ self.axes.transpose(0, 2, 1)

    def left_out_errors(self, response: Array, weights: Array) -> Array:
        diagonals = self.precisions @ (self.axes**2).transpose(0, 2, 1)
        return np.einsum("ma,mar->r", weights, self._duals(response) / np.maximum(diagonals, 1e-12))

    def average(
        self, response: Array, weights: Array, relevance: Array
    ) -> tuple[float, Array, Array, Array, Array]:
        duals = np.einsum("ma,mar->mr", weights * _AMPLITUDES, self._duals(response))
        slopes, bends = (self.straight * (duals @ self.points)).sum(axis=0), self.shares @ duals
        level = float(self.to_level @ (response - self.points @ slopes - self.bend @ bends))
        return level, slopes, relevance, self.points, bends

    def typical(self, weights: Array) -> tuple[Array, float]:
        """The average prior variance of each slope and of the bend, over that of the noise."""
        amplitudes = weights @ _AMPLITUDES
        return amplitudes @ self.straight, float(amplitudes @ self.shares)


def _solve(
    points: Array,
    response: Array,
    straight: Array,
    bend: float,
    anchors: Array,
    relevance: Array,
    whiten: Callable[[Array], Array] | None,
) -> tuple[float, Array, Array]:
    """One process on every row. With fewer anchors than rows, the bend is held to their span."""
    if len(anchors) == len(points) and whiten is None:
        covariance = (points * straight) @ points.T + bend * bend_covariance(
            points, points, relevance
        )
        covariance.flat[:: len(points) + 1] += 1
        factor = cho_factor(covariance, overwrite_a=True, check_finite=False)
        duals, of_level = cho_solve(factor, np.column_stack([response, np.ones(len(points))])).T
        level = duals.sum() / of_level.sum()
        duals = duals - level * of_level
        return float(level), straight * (duals @ points), bend * duals
    width, scales = 1 + points.shape[1], np.sqrt([1, *straight, *[bend] * len(anchors)])
    links = [
        bend_covariance(anchors, points[rows], relevance)
        for rows in row_blocks(len(points), len(anchors))
    ]
    features = np.vstack([np.ones(len(points)), points.T, np.hstack(links)]) * scales[:, None]
    if whiten:
        features, response = whiten(features), whiten(response)
    normal, products = features @ features.T, features @ response
    normal[range(1, width), range(1, width)] += 1
    normal[width:, width:] += bend_covariance(anchors, anchors, relevance)
    normal.flat[:: len(normal) + 1] *= 1 + _JITTER
    solution = scales * cho_solve(cho_factor(normal, overwrite_a=True), products)
    return float(solution[0]), solution[1:width], solution[width:]


def curve_work(rows: int, columns: int, most_anchors: int) -> float:
    """Nominal seconds of one core."""
    weighed, anchors = min(rows, _MOST_WEIGHED), min(rows, most_anchors)
    work = 0.002 + len(_MIXES) * weighed**2 * (4e-10 * weighed + 1e-10 * columns)
    return work + rows * anchors * (3e-8 + 6e-10 * columns + 4e-11 * anchors)
