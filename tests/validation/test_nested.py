import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from search.support import by_fit
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from validation.toy import BEST_ONE, fit, make_data, run

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.files import plain
from fitsieve.method import Outcome, Plan
from fitsieve.methods import method_named
from fitsieve.runtime import Context, Listener
from fitsieve.validation.transfer import Fitted, transfers
from fitsieve.workflow.pipeline import plan_for, total_work


def costing(work):
    return replace(BEST_ONE, plan=lambda data, study: Plan(study=study, work=work, min_rows=5))


def test_the_choice_is_made_again_in_every_fold():
    data = make_data(25, 12, slope=0.3)
    peer = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression())
    expected = cross_val_predict(peer, data.values, data.y, cv=LeaveOneOut())
    result = run(data)
    found = result.validation
    assert len(found.stability) > 1
    assert found.held_out.predicted == pytest.approx(expected)
    assert found.held_out.baseline == pytest.approx((data.y.sum() - data.y) / 24)
    assert result.predictions["held_out"].to_numpy() == pytest.approx(expected)
    assert result.to_json()["validation"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((data.y - expected) ** 2))
    )


def test_errors_are_in_the_targets_own_units():
    data = make_data(slope=3)
    data = replace(data, y=np.exp(data.y))
    peer = cross_val_predict(LinearRegression(), data.values[:, :1], np.log(data.y), cv=30)
    found = run(data, target_transform="ln").validation
    assert found.held_out.predicted == pytest.approx(np.exp(peer))
    scaled, of_mean = np.sqrt(np.mean((np.log(data.y) - peer) ** 2)), np.log(data.y).std() * 30 / 29
    assert f"For ln(y) it is {scaled:#.3g}, against {of_mean:#.3g}." in found.error_sentence


def test_a_fold_without_a_model_counts_with_its_mean():
    def fussy(data, study, context):
        if "1" not in data.ids:
            raise InputError("Row 1 is needed.")
        return fit(data, study, context) if "2" in data.ids else Outcome(model=None)

    data = make_data()
    result = run(data, replace(BEST_ONE, fit=fussy))
    held_out = result.validation.held_out
    assert held_out.scores.rows == 30
    assert held_out.predicted[:2] == pytest.approx((data.y.sum() - data.y[:2]) / 29)
    assert any("In 2 of 30 folds" in n and "Row 1 is needed." in n for n in result.notes)


def test_a_row_on_which_a_folds_model_is_undefined_still_counts():
    x = np.linspace(-0.01, 9, 30) ** 3
    data = replace(make_data(p=1), values=x[:, None], y=np.sqrt(np.abs(x)))
    result = run(data, transforms="sqrt")
    assert result.validation.held_out.predicted[0] == pytest.approx(data.y[1:].mean())
    assert any("1 held-out row " in note for note in result.notes)


def with_soils(codes, **more):
    """Peat is the reference level wherever it occurs."""
    y = make_data(len(codes)).y + 9 * codes
    return Dataset.from_arrays(np.c_[codes], y, levels={"x0": ("peat", "clay", "sand")}, **more)


@pytest.mark.parametrize("rare", [0, 2])
def test_a_category_that_a_fold_never_saw_gets_the_others_average_effect(rare):
    codes = np.r_[rare, np.resize([c for c in range(3) if c != rare], 29)]
    data = with_soils(codes)
    result = run(data, interval="jackknife+")
    predicted = result.validation.held_out.predicted
    assert predicted[0] == pytest.approx((data.y[1::2].mean() + data.y[2::2].mean()) / 2)
    assert predicted[1] == pytest.approx(data.y[3::2].mean())
    assert any("1 held-out row," in note and "the category" in note for note in result.notes)
    assert list(result.predictions["interval"][:2]) == ["jackknife+"] * 2


def test_one_row_categories_do_not_widen_the_intervals_of_common_ones():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.uniform(0, 10, 80), "c": random.choice(["a", "b"], 80)})
    frame.loc[:5, "c"] = list("pqrstu")
    frame["y"] = 20 + 3 * frame.x + 3 * (frame.c == "b") + 0.5 * random.normal(size=80)
    found = fitsieve.search(frame, target="y", factors="c", checks="none", shuffles=0)
    (row,) = found.predict(pd.DataFrame({"x": [5.0], "c": ["a"]})).itertuples()
    assert (row.lower, row.upper) == pytest.approx((34, 36), abs=0.3)


def test_a_category_of_the_test_period_alone_is_scored_but_not_predicted():
    data = with_soils(np.r_[np.arange(29) % 2, 2], time=np.arange(30.0))
    result = run(data, method_named("search"), test_from=28)
    assert list(result.validation.held_out.predicted) == pytest.approx(
        [data.y[:28:2].mean(), data.y[:28].mean()]
    )
    assert list(np.flatnonzero(np.isnan(result.outcome.models.predict(data)))) == [29]


def test_a_parts_model_is_not_scored_on_another_parts_category():
    data = with_soils(
        np.r_[np.arange(20) % 2, np.arange(10) % 3], by=np.repeat(["a", "b"], [20, 10])
    )
    model = run(data.take(data.by == "a")).model
    assert [line.scores.rows for line in transfers(data, [Fitted("a", model, None)])] == [20, 7]


def test_stability_gives_the_sign_on_the_raw_variable():
    x = np.linspace(0.1, 5, 30)
    data = replace(make_data(p=1), values=x[:, None], y=1 / (1 + x) + 1e-3 * np.sin(9 * x))
    result = run(data, transforms="inverse1p")
    assert result.model.coefficients[0] > 0
    (row,) = result.validation.stability
    assert (row.variable, row.share, row.positive, row.negative) == ("x0", 1, 0, 1)


def test_test_rows_cannot_change_the_model_or_the_luck_test():
    data = make_data(40, time=np.arange(1980.0, 2020))
    spoiled = replace(data, y=np.where(data.time >= 2010, -99, data.y))
    first, second = (run(d, test_from=2010, shuffles=19) for d in (data, spoiled))
    assert len(first.data) == 30
    assert first.model.to_json() == second.model.to_json()
    assert list(first.validation.luck.shuffled) == list(second.validation.luck.shuffled)
    assert first.validation.held_out.predicted == pytest.approx(first.model.predict(data)[30:])
    assert second.validation.held_out.scores.rmse > 100


def test_a_seed_repeats_on_any_number_of_threads():
    data = make_data(50, slope=0.3, time=np.arange(50.0))
    first, second = (run(data, context=Context(n), shuffles=60).validation for n in (1, 3))
    assert json.dumps(plain(first.to_json())) == json.dumps(plain(second.to_json()))


@pytest.mark.parametrize(
    ("work", "folds", "shuffles"),
    [(0.1, 30, 199), (0.5, 30, 39), (2, 10, 0), (4, 6, 0), (60, 0, 0)],
)
def test_effort_follows_counted_work(work, folds, shuffles):
    method, data = costing(work), make_data()
    planned = total_work(method, plan_for(method, data, by_fit()), data)
    assert planned == pytest.approx(work * (1 + folds + shuffles))


def test_result_json_has_the_same_validation_keys_with_and_without_it():
    full, none = (run(make_data(), **asked) for asked in ({"shuffles": 19}, {"validate": False}))
    assert list(full.validation.to_json()) == list(none.validation.to_json())


def test_a_large_run_says_what_validation_would_cost():
    found = run(make_data(), costing(60), shuffles=None).validation
    assert "unvalidated" in found.error_sentence
    assert "--validate would cost about 4 hours" in found.error_sentence
    assert found.to_json()["rmse"] is found.to_json()["luck_p"] is None
    forced = run(make_data(), costing(60), shuffles=None, validate=True).validation
    assert (len(forced.held_out.folds), len(forced.luck.shuffled)) == (30, 199)


@pytest.mark.parametrize("stage", ["Validating", "Testing luck"])
def test_a_cancel_keeps_the_model_and_whatever_was_finished(stage):
    class Stopper(Listener):
        def progress(self, name, done, total):
            if name == stage:
                context.cancel.set()

    context = Context(1, Stopper())
    result = run(make_data(), context=context, shuffles=199)
    assert result.saved and not result.complete
    assert result.validation.luck is None
    assert (result.validation.held_out is None) == (stage == "Validating")
    assert "stopped" in result.validation.luck_sentence


def test_a_default_size_leaves_room_for_folds_and_a_chosen_one_is_kept():
    search, data = method_named("search"), make_data(28, 8, groups=(np.arange(28) % 4).astype(str))
    assert plan_for(search, data, by_fit()).study.max_terms == 5  # 21 rows are 3 x (5 + 1 + 1)
    result = run(data, search, checks="all", max_terms=6)
    assert "as few as 21 rows" in result.validation.error_sentence
    with pytest.raises(InputError, match="Lower --max-terms"):
        plan_for(search, data, by_fit(max_terms=6, validate=True))


def test_a_picked_model_is_saved_and_told_apart_from_the_validated_one():
    search, data = method_named("search"), make_data()
    automatic, picked = (
        run(data, search, max_terms=2, pick=rank, interval="jackknife+") for rank in (1, 3)
    )
    assert picked.saved.model.terms == picked.outcome.models[2].terms != automatic.model.terms
    assert "automatic choice, not model 3" in picked.validation.error_sentence
    assert "automatic" not in automatic.validation.error_sentence
    assert set(picked.predictions["interval"]) == {"held-out"}
    marked = {row.variable for row in picked.validation.stability if row.chosen}
    assert marked == set(picked.model.variables)


def test_a_listed_model_can_be_picked_when_none_passes():
    data = make_data(200, slope=3)
    data = replace(data, y=np.exp(data.y + 3 * data.values[:, 1]) ** 0.2)
    result = run(data, method_named("search"), checks="all", max_terms=2, pick=2, validate=False)
    assert len(result.outcome.models) == 0
    assert result.model.terms == result.outcome.details.fallbacks[1].terms
    assert result.fit.errors == result.outcome.fit.errors == "HC3"


@pytest.mark.parametrize(
    ("slope", "seed", "verdict"), [(0, 0, "worse"), (0.3, 0, "barely better"), (1, 0, None)]
)
def test_the_headline_says_when_the_model_gains_little_on_the_mean(slope, seed, verdict):
    found = run(make_data(200, 1, slope, seed)).validation
    ratio = found.held_out.scores.rmse / found.held_out.baseline_scores.rmse
    assert {"worse": ratio > 1, "barely better": 0.95 < ratio < 1, None: ratio < 0.9}[verdict]
    assert (f"predicts {verdict} than the mean" in found.error_sentence) == bool(verdict)
    assert ("So the model" in found.error_sentence) == bool(verdict)


def test_a_row_that_decides_a_poor_error_is_named():
    data = make_data(40, 1, slope=3)
    assert "One row" not in run(make_data(40, 1, slope=0)).validation.error_sentence
    data.values[6] = 60
    assert "One row (row 7) makes 99% of the squared error." in run(data).validation.error_sentence


@pytest.mark.parametrize(
    ("on_small", "on_large", "verdict"),
    [(2, 2, ", and 0.301 for log10(y)."), (1.01, 1.6, "on the other."), (1.01, 1.01, "nothing.")],
)
def test_a_local_fit_meets_ordinary_regression_on_both_scales(on_small, on_large, verdict):
    """It is 50% too high everywhere. Its rival is too high by these factors."""
    y = np.resize([1.0, 1000.0], 30)
    found = run(replace(make_data(), y=y), target_transform="log10").validation
    rival = y * np.where(y > 1, on_large, on_small)
    fits = (
        replace(each, predicted=1.5 * y[fold.test], rivals={"linear": rival[fold.test]})
        for each, fold in zip(found.held_out.fits, found.held_out.folds, strict=True)
    )
    held_out = replace(found.held_out, fits=tuple(fits))
    assert replace(found, held_out=held_out).error_sentence.endswith(verdict)
