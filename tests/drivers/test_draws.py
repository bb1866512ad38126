"""Posterior draws and the dependence of errors, against exact sums and dense matrices."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.spatial.distance import cdist

from fitsieve.dataset import Dataset
from fitsieve.engine.draws import Draws
from fitsieve.methods.candidates import offered_pool
from fitsieve.methods.drivers.nearness import nearnesses
from fitsieve.methods.linear_average import Averager
from fitsieve.runtime import Context
from fitsieve.study import Study


def evidence_of(X, y, most=4, signs=None, **settings):
    data = Dataset.from_arrays(X, y, signs=signs or {})
    pool = offered_pool(data, Study.from_settings(transforms="none", **settings))
    return Averager(data, pool, True, most).evidence(y)[0].tuned()[0]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"force": "x3"},
        {"together": "x0,x4"},
        {"exclusive": "x0,x1", "signs": {"x2": 1, "x0": -1}},
    ],
)
def test_draws_average_to_the_exact_sum(settings):
    random = np.random.default_rng(0)
    X = random.normal(size=(25, 7)) + random.normal(size=(25, 1))
    evidence = evidence_of(X, X[:, 0] - 0.5 * X[:, 2] + random.normal(size=25), **settings)
    exact, draws = evidence.add_up(Context(1)), Draws.of(evidence, 20_000, seed=0)
    assert draws.held.mean(axis=0) == pytest.approx(exact.inclusion, abs=0.02)
    assert draws.slopes.mean(axis=0) == pytest.approx(exact.slopes, abs=0.015)


@pytest.mark.parametrize("settings", [{}, {"force": "x0"}, {"force": "x0,x1"}])
def test_certain_terms_have_the_textbook_spread(settings):
    random = np.random.default_rng(1)
    X = random.normal(size=(300, 2)) + random.normal(size=(300, 1))
    y = X @ [1, -1] + random.normal(size=300)
    draws = Draws.of(
        evidence_of(X, y, 2 - len(settings.get("force", "")) // 2, **settings), 8000, 0
    )
    theirs = sm.OLS(y, sm.add_constant(X)).fit()
    slopes = draws.slopes * y.std() / X.std(axis=0)
    assert slopes.mean(axis=0) == pytest.approx(theirs.params[1:], rel=0.03)
    assert np.cov(slopes.T) == pytest.approx(theirs.cov_params()[1:, 1:], rel=0.1)


@pytest.mark.parametrize(("count", "tolerance"), [(11, 1e-9), (300, 0.06)])
def test_nearness_undoes_an_exponential_correlation(count, tolerance):
    random = np.random.default_rng(2)
    points = random.random((count, 2))
    way = list(nearnesses(points, random.permutation(count), "places"))[-2]
    reach = np.linalg.norm(np.ptp(points, axis=0)) / 2
    correlation = 0.75 * np.exp(-cdist(points, points) / reach) + 0.25 * np.eye(count)
    left = way.whiten(way.whiten(correlation).T)
    assert np.sqrt(np.mean((left - np.eye(count)) ** 2)) < tolerance / 3
    assert way.log_determinant == pytest.approx(np.linalg.slogdet(correlation)[1], rel=tolerance)


def test_one_place_has_no_nearness():
    assert not list(nearnesses(np.zeros((20, 2)), np.arange(20), "places"))
