from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from validation.toy import make_data, run

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.methods import method_named
from fitsieve.study import Study
from fitsieve.study.prediction import PredictionSettings


def rows(*values, **more):
    return Dataset.from_arrays(np.array(values, float), np.zeros(len(values)), **more)


def test_jackknife_plus_follows_its_definition():
    data, new = make_data(45, 6, slope=0.3), make_data(8, 6, seed=1)
    centres, sizes = [], []
    for row in range(45):
        X, y = np.delete(data.values, row, 0), np.delete(data.y, row)
        best = np.abs(np.corrcoef(X.T, y)[-1, :-1]).argmax()
        line = np.polyfit(X[:, best], y, 1)
        centres.append(np.polyval(line, new.values[:, best]))
        sizes.append([abs(data.y[row] - np.polyval(line, data.values[row, best]))])
    table = run(data, new_rows=new, split="loo", level=0.9, interval="jackknife+").predictions
    # floor(0.1 x 46) = 4 and ceil(0.9 x 46) = 42
    assert list(table["lower"]) == pytest.approx(np.sort(np.subtract(centres, sizes), 0)[3])
    assert list(table["upper"]) == pytest.approx(np.sort(np.add(centres, sizes), 0)[41])
    assert set(table["interval"]) == {"jackknife+"}


@pytest.mark.parametrize(("n", "settings"), [(26, {"test_from": "26"}), (30, {"validate": False})])
def test_the_textbook_interval_stands_in_and_says_so(n, settings):
    new = make_data(5, seed=1)
    data = make_data(slope=3, time=np.arange(30.0))
    result = run(data, new_rows=new, limits=":11", **settings)
    peer = result.fit.to_statsmodels().get_prediction(np.c_[np.ones(5), new.values[:, 0]])
    table = result.predictions
    assert table[["lower", "upper"]].to_numpy() == pytest.approx(peer.conf_int(obs=True))
    assert list(table["exceedance_chance"]) == pytest.approx(
        stats.t.sf(11, n - 2, peer.predicted_mean, peer.se_obs)
    )
    assert set(table["interval"]) == {"textbook"}
    assert any("too narrow" in note for note in result.notes)


def test_rows_need_only_the_final_models_columns():
    result = run(make_data(25, 12, slope=0.3), interval="jackknife+")
    new = make_data(3, 12, seed=1)
    saved, names = result.saved, result.model.variables
    table = saved.predict(replace(new, names=names, values=new.matrix(names)))
    assert saved.fold_variables
    assert set(table["interval"]) == {"held-out"}
    held_out = result.validation.held_out
    largest = np.abs(held_out.observed - held_out.predicted).max()
    assert (table["upper"] - table["prediction"] >= largest - 1e-12).all()
    new.values[0, new.names.index(saved.fold_variables[0])] = np.nan
    assert list(saved.predict(new)["interval"]) == ["held-out", "jackknife+", "jackknife+"]


@pytest.mark.parametrize("transform", ["log10", "ln", "sqrt", "boxcox"])
def test_a_transformed_target_gets_its_median_and_duans_mean(transform):
    data = make_data(60, slope=2)
    result = run(replace(data, y=np.exp(data.y / 3)), target_transform=transform)
    fit, table, inverse = result.fit, result.predictions, result.model.scale.inverse
    assert list(table["prediction"]) == pytest.approx(inverse(fit.fitted))
    assert list(table["mean"]) == pytest.approx(
        inverse(fit.fitted[:, None] + fit.residuals).mean(1)
    )
    assert (table["lower"] >= 0).all()


def test_extrapolation_sees_odd_combinations_as_well_as_ranges():
    data = make_data(p=2)
    data.values[:, 1] = data.values[:, 0] + 0.2 * data.values[:, 1]
    result = run(data, force="x0")
    table = result.saved.predict(rows([0.1, 0.1], [0.7, -0.7], [9, 9]))
    assert list(table["extrapolated"]) == [False, True, True]
    assert "combination" in table["note"][1]
    assert "x0 is outside" in table["note"][2]
    assert not result.predictions["extrapolated"].any()
    new = make_data(200, 2, seed=1)
    new.values[:] *= 0.25
    design = np.c_[np.ones(200), new.values]
    leverage = np.diag(design @ result.fit.to_statsmodels().normalized_cov_params.values @ design.T)
    assert list(result.saved.predict(new)["extrapolated"]) == list(
        leverage > result.fit.leverage.max()
    )


def test_a_row_that_cannot_be_predicted_is_blank_with_its_reason():
    x = np.linspace(1, 50, 30)
    data = Dataset.from_arrays(np.c_[x], np.log(x) + 0.01 * np.sin(x))
    new = rows([5], [np.nan], [-1], [np.inf])
    table = run(data, new_rows=new, transforms="ln", limits="1:2", classes="a:1:b").predictions
    assert table.iloc[0].notna().all()
    assert table.iloc[1:, 1:-1].isna().all(axis=None)
    assert table["note"][1] == "x0 is missing or unreadable"
    assert "ln(x0) is undefined" in table["note"][2]


def test_a_rows_gaps_are_named_in_one_clause():
    nan, names = np.nan, "x0,x1,x2,x3,x4"
    new = rows([nan, 0, nan, 0, 0, 0], [0] * 6, [nan] * 6, [0, nan, 0, 0, 0, 0])
    assert list(run(make_data(p=6), new_rows=new, force=names).predictions["note"]) == [
        "x0 and x2 are missing or unreadable",
        "",
        "x0, x1, x2, x3 and 2 more are missing or unreadable",
        "x1 is missing or unreadable",
    ]


@pytest.mark.parametrize("settings", [{}, {"validate": False}])
def test_the_interval_of_an_amount_stops_at_zero_unless_its_prediction_is_negative(settings):
    data = make_data(p=1, slope=2)
    floor = data.y.min() - 0.01
    places = rows(*np.linspace(-5, 2, 29)[:, None])
    amount, signed = (
        run(replace(data, y=data.y - shift), new_rows=places, **settings)
        for shift in (floor, floor + 1)
    )
    cut, whole = amount.predictions, signed.predictions[["prediction", "lower", "upper"]] + 1
    is_cut = (whole["lower"] < 0) & (whole["prediction"] >= 0)
    assert is_cut.any() and (whole["prediction"] < 0).any()
    whole.loc[is_cut, "lower"] = 0
    assert cut[list(whole)].to_numpy() == pytest.approx(whole.to_numpy())
    assert any(f"For {is_cut.sum()} rows the interval is cut at zero" in n for n in amount.notes)
    assert not any("cut at zero" in note for note in signed.notes)


def test_an_amount_cannot_fall_below_a_limit_of_zero():
    data = make_data(p=1, slope=2)
    data = replace(data, y=data.y - data.y.min())
    new = rows([-9], [0], [2])
    ranged, capped, floored = (
        run(data, new_rows=new, limits=limits).predictions for limits in ("0:5", ":5", "0:")
    )
    assert ranged.equals(capped)
    assert (ranged["verdict"][0], floored["verdict"][0]) == ("within", "below")
    assert floored["exceedance_chance"][0] > 0.9


def test_an_unseen_category_does_not_pass_for_the_baseline():
    codes, levels = np.arange(30) % 2, {"x0": ("clay", "sand", "peat")}
    data = Dataset.from_arrays(np.c_[codes], make_data().y + 5 * codes, levels=levels)
    table = run(data).saved.predict(rows([0], [1], [2], levels={"x0": ("peat", "sand", "clay")}))
    assert "category that was not fitted" in table["note"][0]
    assert list(table["prediction"]) == pytest.approx(
        [np.nan, data.y[1::2].mean(), data.y[::2].mean()], nan_ok=True
    )


def test_limits_give_a_verdict_and_a_calibrated_chance():
    new = rows([-1.5], [0], [1 / 3], [1.5])
    table = run(make_data(3000, 1, slope=3), new_rows=new, limits="8:11.1").predictions
    means = 10 + 3 * new.values[:, 0]
    assert list(table["verdict"]) == ["below", "within", "within", "above"]
    assert list(table["exceedance_chance"]) == pytest.approx(
        stats.norm.cdf(8, means) + stats.norm.sf(11.1, means), abs=0.03
    )
    assert list(table["upper"]) == pytest.approx(means + 1.96, abs=0.15)


@pytest.mark.parametrize(("limits", "chance"), [("0:", 0), ("-5:", 0), (":-1", 1), (":0", 1)])
def test_limits_at_or_below_zero_suit_a_logged_target(limits, chance):
    table = run(make_data(), target_transform="ln", limits=limits, validate=False).predictions
    assert (table["exceedance_chance"] == chance).all()


def test_the_thai_classes_are_those_of_the_rounded_index():
    x = np.linspace(0, 100, 30)
    data = Dataset.from_arrays(np.c_[x], x + 1e-6 * np.sin(x))
    new = rows([30.4], [30.6], [60], [61], [70], [71], [90], [91])
    assert list(run(data, new_rows=new, classes="thai").predictions["class"]) == [
        "very poor", "poor", "poor", "average", "average", "good", "good", "very good",
    ]  # fmt: skip


def test_an_id_column_cannot_hide_a_result():
    table = run(replace(make_data(), id_name="observed")).predictions
    assert table.columns.is_unique


def test_without_a_model_there_is_nothing_to_save():
    result = run(make_data(slope=0, p=1), method_named("search"), checks="all", alpha=1e-9)
    assert result.saved is result.predictions is None
    assert "no model" in result.validation.error_sentence


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limits": "8.5:6.5"}, "LOW:HIGH"),
        ({"limits": "50"}, "at most 50"),
        ({"limits": ":"}, "LOW:HIGH"),
        ({"limits": "6,5:8,5"}, "decimal points"),
        ({"classes": "low:5:mid:3:high"}, "rising"),
        ({"classes": "low:5"}, "rising"),
        ({"level": 95}, "at most 0.999"),
    ],
)
def test_bad_prediction_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Study.from_settings(**settings)


def test_limits_reach_only_their_own_target():
    settings = PredictionSettings(limits=("pH=6.5:8.5", "NO3=:50"))
    assert [str(settings.limits_for(name)) for name in ("pH", "NO3", "EC")] == [
        "6.5 to 8.5", "at most 50", "None",
    ]  # fmt: skip
    with pytest.raises(InputError, match="Did you mean 'no3'"):
        settings.check_targets(["pH", "no3"])
    with pytest.raises(InputError, match="say which one"):
        PredictionSettings(limits=("1:2",)).check_targets(["pH", "NO3"])
