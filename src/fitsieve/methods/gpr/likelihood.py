"""The length scales and noise of greatest marginal likelihood.

The signal variance has a closed form, so the optimiser sees one parameter fewer. The gradient
needs one triangle of the inverse and no matrix for each input.
"""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from fitsieve.dataset import Array
from fitsieve.models.gpr import correlations
from fitsieve.runtime import Context

_LENGTH_BOUNDS = math.log(1e-3), math.log(1e5)  # in standard deviations of the input
_NOISE_BOUNDS = math.log(1e-9), math.log(1e6)  # noise variance over signal variance
_LIKELY_LENGTH, _LENGTH_SPREAD, _LIKELY_NOISE, _NOISE_SPREAD = 1.5, 0.8, 0.3, 2.0
_PANEL = 64  # columns of the kernel that are computed at once
_DRAWS_PER_START = 4
_MOST_ITERATIONS = 200
_ROUTINE = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_void_p] * 4)


@dataclass(frozen=True, eq=False)
class Optimum:
    length_scales: Array
    signal_variance: float
    noise_variance: float
    log_likelihood: float


def _in_place(routine: str, matrix: Array) -> int:
    """Run LAPACK on the lower triangle of a column-major matrix, and return its status.

    SciPy's Python wrappers hold the GIL, which would make starts and folds take turns.
    """
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    _ROUTINE(address)(b"L", size, matrix.ctypes.data, size, ctypes.byref(status))
    return status.value


class Likelihood:
    """A function of the log length scales and, last, the log of noise over signal variance."""

    def __init__(self, points: Array, response: Array, context: Context) -> None:
        self.points, self.response, self.context = points, response, context
        self._kernel = np.zeros((len(points),) * 2, order="F")  # only the lower triangle is used
        self._work = np.empty_like(self._kernel)

    def cost(self, parameters: Array) -> float:
        """Minus the log likelihood for each row, at the best signal variance."""
        return self._factorise(parameters)[0]

    def cost_and_gradient(self, parameters: Array) -> tuple[float, Array]:
        cost, signal_variance, weights = self._factorise(parameters)
        if math.isinf(cost):
            return cost, np.zeros(len(parameters))
        _in_place("dpotri", self._work)
        blas.dsyr(-1 / signal_variance, weights, a=self._work, lower=True, overwrite_a=True)
        by_noise = np.trace(self._work) * math.exp(parameters[-1]) / 2
        self._work *= self._kernel
        np.fill_diagonal(self._work, 0)
        scaled = self.points / np.exp(parameters[:-1])
        sums = blas.dsymm(1.0, self._work, np.insert(scaled, 0, 1.0, axis=1), lower=True)
        by_length = (scaled * (scaled * sums[:, :1] - sums[:, 1:])).sum(axis=0)
        return cost, np.append(by_length, by_noise) / len(scaled)

    def optimum_at(self, parameters: Array) -> Optimum:
        cost, signal_variance, _ = self._factorise(parameters)
        values = np.exp(parameters)
        noise_variance = float(signal_variance * values[-1])
        return Optimum(values[:-1], signal_variance, noise_variance, -cost * len(self.points))

    def _factorise(self, parameters: Array) -> tuple[float, float, Array]:
        self.context.check_cancelled()
        scaled, rows = self.points / np.exp(parameters[:-1]), len(self.points)
        for start in range(0, rows, _PANEL):
            panel = slice(start, start + _PANEL)
            self._kernel[start:, panel] = correlations(scaled[panel], scaled[start:]).T
        self._work[:] = self._kernel
        np.fill_diagonal(self._work, 1 + math.exp(parameters[-1]))
        if _in_place("dpotrf", self._work):
            return math.inf, math.nan, self.response
        weights = lapack.dpotrs(self._work, self.response, lower=True)[0]
        signal_variance = float(weights @ self.response) / rows
        volume = float(np.log(self._work.diagonal()).mean())
        return volume + (math.log(2 * math.pi * signal_variance) + 1) / 2, signal_variance, weights


def maximise(
    points: Array,
    response: Array,
    starts: int,
    seed: int,
    context: Context,
    has_prior: bool = False,
) -> Optimum:
    """`points` are standardised and `response` is centred.

    With a length scale for each input, few rows are fitted too well. The prior is normal on the
    logs, around a smooth surface.
    """
    width = points.shape[1]
    likely = np.log([*[_LIKELY_LENGTH * math.sqrt(width)] * width, _LIKELY_NOISE])
    stiffness = has_prior / len(points) / np.array([*[_LENGTH_SPREAD] * width, _NOISE_SPREAD]) ** 2

    def climb(openings: Array) -> tuple[float, Optimum]:
        likelihood = Likelihood(points, response, context)

        def cost_and_gradient(parameters: Array) -> tuple[float, Array]:
            cost, gradient = likelihood.cost_and_gradient(parameters)
            pull = stiffness * (parameters - likely)
            return cost + float(pull @ (parameters - likely)) / 2, gradient + pull

        found = minimize(
            cost_and_gradient,
            min(openings, key=likelihood.cost) if len(openings) > 1 else openings[0],
            jac=True,
            method="L-BFGS-B",
            bounds=[_LENGTH_BOUNDS] * points.shape[1] + [_NOISE_BOUNDS],
            options={"maxiter": _MOST_ITERATIONS, "maxcor": 30, "gtol": 1e-7},
        )
        return found.fun, likelihood.optimum_at(found.x)

    optima = context.map(climb, _openings(points.shape[1], starts, seed))
    return min(optima, key=lambda found: found[0])[1]


def _openings(width: int, starts: int, seed: int) -> list[Array]:
    """The points that each start takes the likeliest of: a smooth surface, a rough one, or draws.

    Rows lie further apart as inputs are added, so the length scales start longer.
    """
    smooth = np.log([[*[math.sqrt(width)] * width, 0.3]])
    rough = np.log([[*[math.sqrt(width) / 2] * width, 1.0]])
    shape = max(0, starts - 2), _DRAWS_PER_START, width + 1
    draws = np.clip(np.random.default_rng(seed).normal(smooth, 1.5, shape), *_LENGTH_BOUNDS)
    return [smooth, rough, *draws][:starts]
