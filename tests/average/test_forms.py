"""The automatic forms of the variables, and each target's own scale."""

import numpy as np
import pandas as pd
import pytest

import fitsieve
from fitsieve import estimators

QUICK = {"target": "y", "validate": False}


def skewed(seed=0, rows=60):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(1, 1.2, (rows, 4)), columns=["flow", "urban", "c", "d"])
    frame["urban"] *= random.random(rows) < 0.7
    frame["heat"], frame["noise"] = random.normal(5, 6, rows), random.normal(size=rows)
    return frame


def concentrations(seed=0, rows=60):
    frame = skewed(seed, rows)
    logs = 0.8 * np.log(frame.flow) + 0.7 * np.log(frame.urban + 1) + 0.3 * frame.pop("noise")
    return frame.assign(y=np.exp(logs))


def forms(result):
    return {term.variables[0]: term.factors[0].form for term in result.model.terms}


@pytest.mark.parametrize("seed", range(4))
def test_the_response_decides_between_a_skewed_column_and_its_log(seed):
    frame = skewed(seed, 200)
    frame["y"] = 0.5 * frame.flow + 4 * np.log(frame.urban + 1) + 0.5 * frame.pop("noise") - 9
    assert forms(fitsieve.search(frame, **QUICK)) == {"flow": "power", "urban": "log10plus"}


def test_a_straight_relation_keeps_the_targets_own_scale():
    frame = skewed(rows=100)
    frame["y"] = 5 + 2 * frame.flow + frame.pop("noise")
    assert fitsieve.search(frame, **QUICK).model.describe().startswith("y = ")


def test_a_skewed_amount_is_never_predicted_below_zero():
    new = concentrations(99, 500).assign(flow=lambda f: f.flow * (np.arange(500) % 2))
    for seed in range(8):
        frame = concentrations(seed, 30)
        frame["y"] = np.maximum(frame.y - seed % 2 * frame.y.quantile(0.2), 0)  # zeros, in half
        for method in (fitsieve.search, fitsieve.average):
            assert (method(frame, **QUICK).predict(new)["prediction"] >= 0).all()


@pytest.mark.parametrize("name", ["Search", "Average", "Stepwise", "Pcr", "Vote"])
@pytest.mark.parametrize("rows", [30, 450])
def test_units_and_row_order_change_nothing(name, rows):
    X, new = concentrations(1, rows), concentrations(2).drop(columns="y")
    y, units = X.pop("y"), np.array([0.3048, 1e4, 3.7, 1 / 62, 9])
    order = np.random.default_rng(0).permutation(rows)
    first = getattr(estimators, f"{name}Regressor")().fit(X, y)
    second = getattr(estimators, f"{name}Regressor")().fit(X.iloc[order] * units, 35.3 * y[order])
    assert second.predict(new * units) == pytest.approx(35.3 * first.predict(new), rel=1e-6)


def test_each_fold_chooses_its_own_forms_and_scale():
    frame = concentrations(3, 30)
    held_out = fitsieve.search(frame, target="y", shuffles=0, folds=3).validation.held_out
    for fold, fit in zip(held_out.folds, held_out.fits, strict=True):
        alone = fitsieve.search(frame.iloc[fold.train], **QUICK)
        assert fit.model.describe() == alone.model.describe()
    assert len({fit.model.terms for fit in held_out.fits}) > 1


@pytest.mark.parametrize(
    ("asked", "scales"),
    [
        (None, ["log10", None]),
        ("none", [None, None]),
        ("pH=ln,y=none", [None, "ln"]),
        ({"pH": "sqrt"}, ["log10", "sqrt"]),
        (["sqrt", "pH=none"], ["sqrt", None]),
    ],
)
def test_each_target_has_its_own_scale(tmp_path, asked, scales):
    frame = concentrations()
    frame["pH"] = 7 + 0.05 * frame.heat + np.random.default_rng(0).normal(0, 0.1, len(frame))
    results = fitsieve.search(
        frame, target="y,pH", target_transform=asked, validate=False, out=tmp_path / "out"
    )
    assert [result.model.scale.kind for result in results] == scales
    if asked == "pH=ln,y=none":
        again = fitsieve.run(tmp_path / "out" / "study.toml")
        assert [result.model.scale.kind for result in again] == scales


@pytest.mark.parametrize(
    ("settings", "setting"),
    [
        ({"target_transform": "TP=log10"}, "target_transform"),
        ({"target_transform": "y=log"}, "target_transform"),
        ({"target_transform": "ln,sqrt"}, "target_transform"),
        ({"transforms": "auto,sqrt"}, "transforms"),
    ],
)
def test_a_mistaken_form_or_scale_is_refused(settings, setting):
    with pytest.raises(fitsieve.InputError) as refusal:
        fitsieve.search(concentrations(), **QUICK, **settings)
    assert refusal.value.setting == setting


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"intercept": False}])
def test_nothing_is_transformed_for_the_paper_or_without_an_intercept(settings):
    model = fitsieve.search(concentrations(), **QUICK, **settings).model
    assert model.scale.kind is None and all(term.is_raw for term in model.terms)


def power_law(seed, rows=40):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(size=(rows, 5))).add_prefix("x")
    return X, X.x0 * X.x1**0.6 * random.lognormal(0, 0.7, rows)


@pytest.mark.filterwarnings("ignore::fitsieve.estimators.SieveWarning")
@pytest.mark.parametrize("case", ["forced", "below zero", "raw"])
def test_an_automatic_scale_never_makes_an_exponential_of_a_long_tail(case):
    settings = {"forced": {"force": ["x0"]}, "raw": {"transforms": "none"}}.get(case, {})
    new, truth = power_law(99, 500)
    for X, y in map(power_law, range(15)):
        X.loc[X.x0.idxmin(), "x0"] *= -0.1 if case == "below zero" else 1
        assert (
            estimators.SearchRegressor(**settings).fit(X, y).predict(new).max() < 20 * truth.max()
        )


@pytest.mark.parametrize("method", [fitsieve.search, fitsieve.average])
def test_the_twins_of_a_forced_skewed_variable_do_not_beat_luck(method):
    rejected = 0
    for random in map(np.random.default_rng, range(20)):
        flow = random.lognormal(size=40)
        frame = pd.DataFrame(flow[:, None] * random.lognormal(0, 0.5, (40, 3)), columns=list("abc"))
        frame = frame.assign(flow=flow, y=flow * random.lognormal(0, 0.3, 40))
        luck = method(frame, target="y", force="flow", shuffles=19, folds=2).validation.luck
        rejected += bool(luck and luck.p <= 0.05)
    assert rejected <= 3


def test_a_sum_with_proportional_noise_stays_a_sum():
    kinds = []
    for random in map(np.random.default_rng, range(8)):
        frame = pd.DataFrame(random.lognormal(size=(400, 4)), columns=list("abcd"))
        frame["y"] = (2 * frame.a + frame.b) * random.lognormal(0, 0.2, 400)
        kinds.append(fitsieve.search(frame, **QUICK).model.scale.kind)
    assert kinds.count(None) >= 7


def test_a_power_law_over_many_decades_keeps_its_exponent():
    random = np.random.default_rng(0)
    flow = random.lognormal(0, 2.5, 300)
    frame = pd.DataFrame({"flow": flow, "y": 2 * flow**1.5 * random.lognormal(0, 0.1, 300)})
    assert fitsieve.search(frame, **QUICK).model.coefficients == pytest.approx([1.5], abs=0.01)


def test_the_importance_of_a_logged_variable_is_its_standardised_effect():
    result = fitsieve.search(concentrations(), **QUICK)
    assert all(term.is_offset_log for term in result.model.terms)
    ratios = [result.to_json()["importance"][name]["rms"] for name in result.model.variables]
    assert ratios == pytest.approx([abs(row.standardised) for row in result.fit.coefficients[1:]])
