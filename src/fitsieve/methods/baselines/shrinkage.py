"""Ridge, lasso and partial least squares from scikit-learn, tuned on the training rows."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.method import Outcome, Plan
from fitsieve.methods.inputs import full_pool, inner_folds, input_terms
from fitsieve.methods.response import scaled_response
from fitsieve.models.inputs import Inputs
from fitsieve.models.linear import LinearModel
from fitsieve.runtime import Context
from fitsieve.study import Study

LEAST_ROWS = 8
RIDGE_PENALTIES = np.logspace(3, -6, 46)  # for each row
LASSO_PENALTIES = np.logspace(0, -3, 46)
_MOST_COMPONENTS = 20
_INNER_FOLDS = 5

# From standardised columns and response to columns by settings, the most shrunken first.
CoefficientPath = Callable[[Array, Array], Array]


def _ridge(columns: Array, response: Array) -> Array:
    from sklearn.linear_model import ridge_regression

    copies = np.repeat(response[:, None], len(RIDGE_PENALTIES), axis=1)
    return ridge_regression(columns, copies, len(columns) * RIDGE_PENALTIES, solver="svd").T


def _lasso(columns: Array, response: Array) -> Array:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path

    # Only the lightest penalties fail to converge, and validation judges them as they are.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.linear_model")
    return lasso_path(columns, response, alphas=LASSO_PENALTIES)[1]


def _pls(columns: Array, response: Array) -> Array:
    from sklearn.cross_decomposition import PLSRegression

    warnings.filterwarnings("ignore", "y residual is constant")
    # It always centres. Each row beside its negative has a mean of zero and the same solution.
    mirrored = np.vstack([columns, -columns]), np.concatenate([response, -response])
    for count in range(min(_MOST_COMPONENTS, int(np.linalg.matrix_rank(columns))), 0, -1):
        # It fails on a component past the least-squares fit: in a balanced design, the second.
        with suppress(ValueError), np.errstate(invalid="ignore"):
            found = PLSRegression(count, scale=False).fit(*mirrored)
            path = np.cumsum(found.x_rotations_ * found.y_loadings_, axis=1)
            return np.pad(path, ((0, 0), (0, _MOST_COMPONENTS - count)), mode="edge")
    return np.zeros((columns.shape[1], _MOST_COMPONENTS))


PATHS: dict[str, CoefficientPath] = {"ridge": _ridge, "lasso": _lasso, "pls": _pls}


def plan(data: Dataset, study: Study) -> Plan:
    width = len(input_terms(data, study, scaled_response(data, study, LEAST_ROWS)[0]))
    return Plan(study=study, work=0.03 + 5e-6 * len(data) * width, min_rows=LEAST_ROWS)


def fit(path: CoefficientPath, data: Dataset, study: Study, context: Context) -> Outcome:
    """Shrunken coefficients have no textbook covariance, so the spread is the inner error."""
    scale, response = scaled_response(data, study, LEAST_ROWS)
    pool = full_pool(data, study, scale)
    terms = [term for candidate in pool.candidates for term in candidate.terms]
    forced = sum(len(candidate.terms) for candidate in pool.candidates if candidate.forced)

    def solve(rows: Dataset) -> tuple[Inputs, float, Array]:
        context.check_cancelled()
        inputs, own = Inputs.learn(terms, rows, study.intercept), scale.forward(rows.y)
        mean = float(own.mean()) * study.intercept
        return inputs, mean, _sparing(forced, path, inputs.of(rows), own - mean)

    errors = []
    for fold in inner_folds(data, study, _INNER_FOLDS):
        inputs, mean, slopes = solve(data.take(fold.train))
        errors.append(mean + inputs.of(data.take(fold.test)) @ slopes - response[fold.test, None])
    squares = np.mean(np.concatenate(errors) ** 2, axis=0)
    inputs, mean, slopes = solve(data)
    coefficients = slopes[:, squares.argmin()] / inputs.spreads
    kept = np.flatnonzero(coefficients)
    model = LinearModel(
        target=data.target,
        scale=scale,
        terms=tuple(terms[j] for j in kept),
        intercept=mean - float(coefficients @ inputs.centres) if study.intercept else None,
        coefficients=coefficients[kept],
        centres=inputs.centres[kept],
        covariance=np.empty(0),
        residual_sd=math.sqrt(squares.min()),
        df=float(sum(map(len, errors))),
    )
    return Outcome(model=model.without_covariance())


def _sparing(forced: int, path: CoefficientPath, columns: Array, response: Array) -> Array:
    """The path with no penalty on the first `forced` columns."""
    fixed, others = columns[:, :forced], np.column_stack([columns[:, forced:], response])
    shares = np.linalg.lstsq(fixed, others)[0]
    others = others - fixed @ shares
    spread = math.sqrt(np.mean(others[:, -1] ** 2)) or 1.0
    # A column of zeros keeps the libraries working when every term is forced.
    padded = others[:, :-1] if others.shape[1] > 1 else np.zeros((len(others), 1))
    slopes = spread * path(padded, others[:, -1] / spread)[: others.shape[1] - 1]
    return np.vstack([shares[:, -1:] - shares[:, :-1] @ slopes, slopes])
