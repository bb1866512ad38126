"""The default intervals, and what is said of the validated error."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from validation.toy import make_data, run

import fitsieve
from fitsieve.errors import InputError
from fitsieve.study.prediction import PredictionSettings
from fitsieve.validation.alike import effective_rows
from fitsieve.validation.intervals import ValidatedErrors

LEVELS = (0.5, 0.8, 0.9, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.999)


@pytest.mark.parametrize("interval", ["validated", "jackknife+"])
@pytest.mark.parametrize("rows", [12, 30, 200])
def test_a_higher_level_is_never_narrower(interval, rows):
    saved, new = run(make_data(rows, 8, 0.3), interval=interval).saved, make_data(20, 8, seed=1)
    tables = [saved.predict(new, PredictionSettings(level=level)) for level in LEVELS]
    assert [table["level"][0] for table in tables] == list(LEVELS)
    assert (np.diff([table["upper"] for table in tables], axis=0) >= 0).all()
    assert (np.diff([table["lower"] for table in tables], axis=0) <= 0).all()
    assert (tables[-1]["upper"] > tables[3]["upper"]).all()


def test_few_normal_errors_give_students_interval():
    result, new = run(make_data()), make_data(1, seed=1)
    errors = ValidatedErrors.worth(5 * stats.t.ppf(np.arange(1, 31) / 31, 30), 30)
    table = replace(result.saved, errors=errors).predict(new)
    margin = stats.t.ppf(0.975, 30) * np.sqrt(np.mean(errors.residuals**2))
    assert table["upper"][0] - table["prediction"][0] == pytest.approx(margin, rel=0.03)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.99])
def test_many_skewed_errors_give_their_own_quantiles(level):
    def skewed(rows, seed):
        data = make_data(rows, 1, seed=seed)
        return replace(
            data, y=data.values[:, 0] + np.random.default_rng(seed + 9).exponential(size=rows)
        )

    new = skewed(20_000, 1)
    table = run(skewed(5000, 0), new_rows=new, level=level).predictions
    assert (new.y > table["upper"]).mean() == pytest.approx((1 - level) / 2, rel=0.35)
    assert (new.y < table["lower"]).mean() <= 1.2 * (1 - level) / 2


def test_the_chance_of_passing_an_end_is_that_of_the_level():
    saved, new = run(make_data()).saved, make_data(1, seed=1)
    lower, upper = saved.predict(new)[["lower", "upper"]].iloc[0]
    table = saved.predict(new, PredictionSettings(limits=(f"{lower}:{upper}",)))
    assert table["exceedance_chance"][0] == pytest.approx(0.05)


def test_a_far_row_gets_a_wider_interval():
    new = make_data(2)
    new.values[:] = [[0], [30]]
    widths = np.diff(run(make_data(), new_rows=new).predictions[["lower", "upper"]])
    assert widths[1] > 3 * widths[0]


def test_alike_errors_are_worth_fewer():
    sites, random = np.repeat(np.arange(5), 20), np.random.default_rng(0)
    grouped, timed = make_data(100, groups=sites.astype(str)), make_data(100, time=np.arange(100.0))
    assert effective_rows(grouped, random.normal(size=5)[sites]) == pytest.approx(5)
    assert effective_rows(timed, np.sin(np.arange(100) / 5)) < 10
    assert min(effective_rows(data, random.normal(size=100)) for data in (grouped, timed)) > 90


def frame(rows=45, columns=12, slope=0.7, seed=0):
    data = make_data(rows, columns, slope, seed)
    return pd.DataFrame(data.values, columns=data.names).assign(y=data.y)


def test_the_error_of_a_small_table_does_not_depend_on_the_seed():
    first, second = (fitsieve.search(frame(), target="y", seed=s, shuffles=0) for s in (4, 7))
    assert first.validation.rmse == pytest.approx(second.validation.rmse, rel=0.01)
    low, high = first.validation.rmse_range
    assert low < 1 < high and f"likely range is {low:.3f} to {high:.2f}" in str(first)


def test_a_model_that_is_worse_than_the_mean_warns():
    result = fitsieve.search(frame(30, 25, 0), target="y", rank="adj-r2", checks="none", shuffles=0)
    assert result.validation.rmse > result.validation.held_out.baseline_scores.rmse
    assert "worse than the mean" in result.warnings[0] and "fitsieve average" in result.warnings[0]
    assert "worse than the mean" not in str(fitsieve.search(frame(), target="y", shuffles=0))


def test_a_comparison_leads_with_the_one_error_to_quote():
    result = fitsieve.compare(frame(40, 6), target="y", methods="mlr,stepwise,ridge,lasso,pls")
    quoted = result.to_json()["comparison"]["rmse_after_choosing"]
    first, *others = str(result).splitlines()
    assert quoted == result.validation.rmse
    assert first.split("RMSE")[1].startswith(f" of {quoted:#.3g}")
    assert any(f"The validated RMSE is {quoted:#.3g}" in line for line in others)


@pytest.fixture(scope="module")
def places():
    east, north = np.random.default_rng(0).random((2, 30)) * 1e4
    return frame(30, 20, 1.0).assign(east=east, north=north, y=lambda table: np.exp(table["y"] - 9))


def test_typed_terms_come_with_what_validation_cannot_see(places):
    typed = fitsieve.gwr(places, target="y", coords="east,north", terms="x0,x3")
    assert "Validation takes x0 and x3 as given" in str(typed)


def test_gwr_follows_a_search_into_its_folds(places, tmp_path):
    search = fitsieve.search(
        places, target="y", coords="east,north", rank="bic", max_terms=3, shuffles=0, out=tmp_path
    )
    for source in (search, tmp_path, tmp_path / "study.toml"):
        result = fitsieve.gwr(source, kernel="gaussian")
        assert result.model.linear.terms == search.model.terms
        assert result.model.scale == search.model.scale and search.model.scale.kind
        assert "as given" not in str(result)
    folds = zip(result.validation.held_out.fits, search.validation.held_out.fits, strict=True)
    assert all(local.model.linear.terms == plain.model.terms for local, plain in folds)
    with pytest.raises(InputError, match="automatic choice"):
        fitsieve.gwr(search, terms="x0")
