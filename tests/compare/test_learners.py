"""The Gaussian process, the network and the shrinkage baselines against scikit-learn."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from selection_cases import correlated
from sklearn.cross_decomposition import PLSRegression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.methods import method_named
from fitsieve.methods.baselines import BASELINES, shrinkage
from fitsieve.methods.gpr.likelihood import Likelihood
from fitsieve.models.base import model_from_json
from fitsieve.runtime import Context
from fitsieve.study import Study

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def curved(seed, rows):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 3))
    y = 10 + 3 * np.sin(1.5 * X[:, 0]) + X[:, 1] ** 2 + 0.3 * random.normal(size=rows)
    return Dataset.from_arrays(X * [1, 1e3, 1e-3] + [0, 1e6, 0], y)


def fitted(name, data, threads=1, **settings):
    method = BASELINES.get(name) or method_named(name)
    plan = method.plan(data, Study.from_settings("compare", **settings))
    return method.fit(data, plan.study, Context(threads)).model


def peer_of(model):
    kernel = ConstantKernel(model.signal_sd**2) * RBF(model.length_scales)
    peer = GaussianProcessRegressor(
        kernel + WhiteKernel(model.noise_sd**2), alpha=0, optimizer=None
    )
    return peer.fit(model.points, model.response - model.response.mean())


def test_the_gradient_is_that_of_the_likelihood():
    data = curved(0, 40)
    likelihood = Likelihood(stats.zscore(data.values), stats.zscore(data.y), Context(1))
    at = np.array([0.3, -0.4, 1.0, -2.0])
    expected = approx_fprime(at, likelihood.cost, 1e-7)
    assert likelihood.cost_and_gradient(at)[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_gpr_reaches_scikit_learns_likelihood(seed):
    model = fitted("gpr", curved(seed, 70), gpr_starts=2, gpr_prior=False)
    kernel = ConstantKernel() * RBF(np.ones(3)) + WhiteKernel()
    peer = GaussianProcessRegressor(kernel, n_restarts_optimizer=1, random_state=0)
    peer.fit(model.points, model.response - model.response.mean())
    assert peer_of(model).log_marginal_likelihood() >= peer.log_marginal_likelihood() - 1e-3


def test_gpr_predicts_as_scikit_learn_does_and_its_intervals_hold_the_noise():
    model, new = fitted("gpr", curved(0, 150)), curved(1, 2000)
    mean, spread = peer_of(model).predict(model.inputs.of(new), return_std=True)
    assert model.predict(new) == pytest.approx(mean + model.response.mean(), abs=1e-6)
    assert model.spread(new)[0] == pytest.approx(spread, rel=1e-5)
    covered = np.abs(new.y - model.predict(new)) < 1.96 * model.spread(new)[0]
    assert 0.9 < covered.mean() < 0.99
    assert model.length_scales.argmax() == 2


def test_gpr_copes_with_repeated_rows_and_no_noise():
    data = curved(2, 30)
    data = data.with_response(np.sin(data.values[:, 0])).take(np.arange(60) % 30)
    assert fitted("gpr", data).predict(data) == pytest.approx(data.y, abs=1e-3)


def test_gpr_refuses_too_many_rows_before_any_work():
    with pytest.raises(InputError, match="at most 5,000 rows, and there are 5,001"):
        method_named("gpr").plan(curved(0, 5001), Study())


def test_the_number_of_threads_does_not_change_gpr():
    data = curved(3, 50)
    assert fitted("gpr", data, 1).to_json() == fitted("gpr", data, 3).to_json()


def test_ann_sizes_its_layer_to_the_curve_and_follows_its_seed():
    data, new = curved(0, 150), curved(1, 500)
    model = fitted("ann", data, ann_nodes="1,6")
    assert len(model.hidden_biases) == 6
    assert np.sqrt(np.mean((new.y - model.predict(new)) ** 2)) < 0.5
    small = data.take(np.arange(30))
    first, again, other = (fitted("ann", small, ann_nodes=2, seed=s).to_json() for s in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("name", ["gpr", "ann", "ridge", "lasso", "pls"])
def test_models_survive_json_and_leave_a_row_with_a_gap_blank(name):
    model = fitted(name, curved(0, 30), ann_nodes=2, gpr_starts=1, target_transform="ln")
    loaded, new = model_from_json(json.loads(json.dumps(model.to_json()))), curved(1, 6)
    new.values[2] = np.nan
    for ours, theirs in (
        (loaded.predict(new), model.predict(new)),
        (loaded.spread(new)[0], model.spread(new)[0]),
    ):
        assert np.isnan(ours).tolist() == [False, False, True, False, False, False]
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("name", "key", "damage"),
    [("gpr", "points", [[1.0]]), ("gpr", "noise_sd", 0), ("ann", "spreads", [1, None, 1])],
)
def test_a_damaged_model_is_refused(name, key, damage):
    content = fitted(name, curved(0, 12), ann_nodes=1, gpr_starts=1).to_json()
    with pytest.raises(ValueError, match=r"reshape|above zero|missing"):
        model_from_json(content | {key: damage})


def test_each_path_holds_scikit_learns_own_fits():
    data = correlated(0, 40, 6)
    X, y = stats.zscore(data.values), stats.zscore(data.y)
    peers = {
        "ridge": (20, Ridge(40 * shrinkage.RIDGE_PENALTIES[20])),
        "lasso": (20, Lasso(shrinkage.LASSO_PENALTIES[20], tol=1e-10)),
        "pls": (2, PLSRegression(3, scale=False)),
    }
    for name, (place, peer) in peers.items():
        found = shrinkage.PATHS[name](X, y)[:, place]
        assert found == pytest.approx(peer.fit(X, y).coef_.ravel(), abs=1e-3)


@pytest.mark.parametrize("name", ["ridge", "lasso", "pls"])
def test_tuned_shrinkage_beats_least_squares_on_many_columns(name):
    both = correlated(1, 1040, 30)
    data, new = both.take(np.arange(40)), both.take(np.arange(40, 1040))
    errors = [np.std(new.y - fitted(method, data).predict(new)) for method in (name, "mlr")]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("name", ["mlr", "ridge", "lasso", "pls"])
@pytest.mark.parametrize("intercept", [True, False])
def test_forced_terms_are_not_shrunk(name, intercept):
    data = correlated(2, 30, 3)
    data = replace(data, values=data.values + 2)
    model = fitted(name, data, force="x0,x1,x2", intercept=intercept)
    peer = LinearRegression(fit_intercept=intercept).fit(data.values, data.y)
    assert model.predict(data) == pytest.approx(peer.predict(data.values))
