"""The estimators give the commands' models, say what went wrong, and work where others do."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_regression
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import fitsieve
from fitsieve import InputError
from fitsieve.estimators import (
    GprRegressor,
    PcrRegressor,
    PolynomialRegressor,
    SearchRegressor,
    SieveWarning,
    StepwiseRegressor,
    VoteRegressor,
    base,
)

pytestmark = pytest.mark.filterwarnings("error::fitsieve.estimators.SieveWarning")
TERM_CHECKS = ("vif", "f", "t", "signs")


@pytest.fixture
def sample():
    random = np.random.default_rng(3)
    names = ["crops", "forest", "urban", "slope", "rain, mm", "area"]
    X = pd.DataFrame(random.uniform(1, 9, (60, 6)), columns=names)
    y = 20 + 2 * X["crops"] - X["forest"] + random.normal(0, 0.7, 60)
    return X, y.rename("nitrate")


@pytest.mark.parametrize(
    ("kind", "command", "settings"),
    [
        (SearchRegressor, "search", {"max_terms": 3, "transforms": ["sqrt"], "rank": "bic"}),
        (SearchRegressor, "search", {"force": ["rain, mm"], "circular": ["slope"]}),
        (SearchRegressor, "search", {"target_transform": "log10", "checks": TERM_CHECKS}),
        (StepwiseRegressor, "stepwise", {"together": [["crops", "area"]], "checks": "vif"}),
        (PcrRegressor, "pcr", {"components": 4, "checks": "vif"}),
        (PolynomialRegressor, "poly", {"max_factors": 2}),
        (VoteRegressor, "vote", {"finalists": 3, "subset_size": 2, "subsets": 500}),
    ],
)
def test_the_model_is_that_of_the_command(sample, kind, command, settings):
    X, y = sample
    frame = X.assign(nitrate=y)
    result = getattr(fitsieve, command)(frame, target="nitrate", validate=False, **settings)
    fitted = kind(**settings).fit(X, y)
    assert fitted.equation_ == result.model.describe()
    assert fitted.predict(X) == pytest.approx(result.predictions["prediction"].to_numpy())


def test_coefficients_are_least_squares_on_the_chosen_features(sample):
    X, y = sample
    fitted = SearchRegressor(rank="bic").fit(X, y)
    assert list(fitted.feature_names_in_[fitted.support_]) == ["crops", "forest"]
    oracle = LinearRegression().fit(X[["crops", "forest"]], y)
    assert fitted.coef_ == pytest.approx([*oracle.coef_, 0, 0, 0, 0])
    assert fitted.intercept_ == pytest.approx(oracle.intercept_)
    selector = SelectFromModel(SearchRegressor(rank="bic"), threshold=1e-12).fit(X, y)
    assert list(selector.get_feature_names_out()) == ["crops", "forest"]


def test_transformed_terms_have_no_coefficient_for_each_feature(sample):
    X, y = sample
    fitted = PolynomialRegressor().fit(X, X["crops"] * X["urban"] + 0.01 * y)
    assert max(fitted.terms_.values()) == pytest.approx(1, abs=0.01)
    assert not hasattr(fitted, "coef_")


def test_a_feature_with_the_wrong_sign_is_left_out(sample):
    X, y = sample
    fitted = SearchRegressor(signs={"forest": 1, "area": 0}, checks=TERM_CHECKS).fit(X, y)
    assert "crops" in fitted.terms_ and "forest" not in fitted.terms_


@pytest.mark.parametrize("kind", [SearchRegressor, StepwiseRegressor, PcrRegressor])
def test_a_model_that_fails_a_check_warns_and_names_it(sample, kind):
    X, y = sample
    y[0] += 25
    with pytest.warns(SieveWarning, match="passes every check.*Shapiro-Wilk"):
        fitted = kind().fit(X, y)
    assert "shapiro_wilk" in fitted.failed_checks_
    assert fitted.score(X, y) > 0.5


@pytest.mark.parametrize("kind", [SearchRegressor, StepwiseRegressor, PolynomialRegressor])
def test_without_a_model_it_warns_and_predicts_the_mean(sample, kind):
    X, y = sample
    unrelated = y - LinearRegression().fit(X, y).predict(X) + 5
    with pytest.warns(SieveWarning, match="every prediction is the mean"):
        fitted = kind().fit(X, unrelated)
    assert fitted.predict(X) == pytest.approx(5)
    assert not fitted.support_.any() and not fitted.coef_.any()


@pytest.mark.parametrize("kind", [SearchRegressor, VoteRegressor, GprRegressor])
def test_a_constant_target_is_refused(sample, kind):
    X, _ = sample
    with pytest.raises(InputError, match="same value in every row"):
        kind().fit(X, np.full(60, 0.1))


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({}, 7, "Too few rows.*require fewer checks"),
        ({"max_terms": 5}, 12, "Use --max-terms 2 or less"),
        ({"max_vif": 0}, 60, "at least 1"),
        ({"signs": {"crop": 1}}, 60, "Did you mean 'crops'"),
        ({"signs": {"crops": 2}}, 60, "1, -1 or 0"),
        ({"signs": [1, -1]}, 60, "maps feature names"),
        ({"exclusive": [["crops", "forst"]]}, 60, "Did you mean 'forest'"),
        ({"force": ["forst"]}, 60, "Did you mean 'forest'"),
    ],
)
def test_what_cannot_be_done_as_asked_is_refused(sample, settings, rows, message):
    X, y = sample
    with pytest.raises(InputError, match=message):
        SearchRegressor(**settings).fit(X[:rows], y[:rows])


def test_passing_over_an_exact_fit_warns_and_the_remedy_works():
    X, y = make_regression(80, 8, n_informative=3, random_state=0)
    with pytest.warns(SieveWarning, match="exact linear function"):
        assert SearchRegressor(rank="adj-r2").fit(X, y).score(X, y) < 0.9
    assert SearchRegressor(rank="adj-r2", checks="vif,f,t,signs").fit(X, y).predict(
        X
    ) == pytest.approx(y)


def test_an_undefined_term_warns(sample):
    X, y = sample
    fitted = SearchRegressor(force=["sqrt(crops)"], checks="vif").fit(X, y)
    X.loc[2, "crops"] = -1
    with pytest.warns(SieveWarning, match="NaN for 1 row"):
        assert np.flatnonzero(np.isnan(fitted.predict(X))).tolist() == [2]


def test_a_gaussian_process_is_less_sure_far_from_its_samples():
    X = np.linspace(0, 6, 50)[:, None]
    y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 50)
    mean, std = GprRegressor().fit(X, y).predict([[2.0], [30.0]], return_std=True)
    assert mean[0] == pytest.approx(np.sin(2), abs=0.1)
    assert std[0] == pytest.approx(0.1, rel=0.3) and std[1] > 3 * std[0]


def test_a_grid_search_of_a_pipeline_keeps_the_names_and_pickles(sample):
    X, y = sample
    X.loc[5, "area"] = np.nan
    search = SearchRegressor(checks=TERM_CHECKS, signs={"crops": 1})
    pipeline = make_pipeline(SimpleImputer(), search).set_output(transform="pandas")
    grid = GridSearchCV(pipeline, {"searchregressor__max_terms": np.arange(1, 3)}, cv=3).fit(X, y)
    best = pickle.loads(pickle.dumps(grid.best_estimator_))
    assert list(best[-1].terms_) == ["crops", "forest"]
    assert np.array_equal(best.predict(X), grid.predict(X))


def test_worker_processes_give_the_same_answer_within_their_share_of_threads(sample):
    X, y = sample
    search = SearchRegressor(checks=TERM_CHECKS)
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        apart = cross_val_predict(search, X, y, cv=2, n_jobs=2)
        threads = joblib.Parallel()([joblib.delayed(base.allowed_threads)()])
    assert apart == pytest.approx(cross_val_predict(search, X, y, cv=2), rel=1e-12)
    assert threads == [1]


def test_threads_follow_the_limit_unless_they_are_given(sample, monkeypatch):
    used, context = [], base.Context
    monkeypatch.setattr(base, "available_threads", lambda: 64)
    monkeypatch.setattr(base, "Context", lambda **to: used.append(to["threads"]) or context(**to))
    with threadpool_limits(3):
        SearchRegressor().fit(*sample)
        SearchRegressor(threads=5).fit(*sample)
    assert used == [3, 5]
