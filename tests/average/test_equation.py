"""The default search: the least-squares equation of least expected error."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from search.support import correlated, default_search, subsets

import fitsieve
from fitsieve.kernels.layout import TERM_CHECKS
from fitsieve.methods import equation, method_named
from fitsieve.models.regression import as_subsets
from fitsieve.models.table import ModelTable
from fitsieve.study import Study
from fitsieve.validation.effort import effort_for
from fitsieve.workflow.pipeline import plan_for

QUICK = {"target": "y", "validate": False}


def normal_table(seed, rows, columns, slopes, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = 5 + X[:, : len(slopes)] @ np.array(slopes, float) + noise * random.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.sampled_from([24, 40, 300]),
    st.sampled_from([0.01, 1, 4]),
    st.sampled_from([
        {}, {"checks": "none"}, {"force": "x2"}, {"exclusive": ["x0,x1,x5"]},
        {"together": ["x0,x3"]}, {"intercept": False}, {"min_terms": 3},
    ]),
)  # fmt: skip
def test_the_screens_lose_no_model_of_low_expected_error(seed, rows, noise, rules):
    outcome = default_search(correlated(seed, rows, 11, noise), max_terms=5, top=15, **rules)
    ranking, regression = outcome.details.ranking, outcome.models.regression
    every = ModelTable.of(regression, ranking.space.sample(10**6, 0))
    failed = every.findings.failed & regression.sieve.rules.required & TERM_CHECKS
    valid = every.take((failed == 0) & ~np.isnan(every.keys))
    valid = valid.take(np.argsort(valid.keys, kind="stable"))
    assert set(subsets(outcome.models)) == set(subsets(valid)[:15])
    firsts = np.unique(valid.sizes, return_index=True)[1]
    assert subsets(ranking.best_of_size) == subsets(valid.take(firsts))


def test_expected_error_is_the_distance_from_the_average():
    outcome = default_search(correlated(3, 30, 6))
    regression, slopes = outcome.models.regression, outcome.details.ranking.average.slopes
    X, y, aim = regression.design.columns.T, regression.design.response, regression.design.aim
    pairs = list(itertools.combinations(range(6), 2))
    for pair, key in zip(pairs, ModelTable.of(regression, as_subsets(pairs)).keys, strict=True):
        gap = -slopes.copy()
        gap[list(pair)] += np.linalg.lstsq(X[:, pair], y)[0]
        assert key / (1 + 0.25 / 30) ** 2 == pytest.approx(
            aim.noise + gap @ (X.T @ X + np.diag(aim.risks)) @ gap, rel=1e-5
        )


def test_a_reviewer_can_refit_the_equation_from_its_names():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.lognormal(0, 1.2, (60, 5)).round(2), columns=list("abcde"))
    frame["y"] = 10 ** (
        np.log10(frame.a + 0.5) - np.log10(frame.b + 0.5) + random.normal(0, 0.1, 60)
    )
    model = fitsieve.search(frame, **QUICK).model
    assert model.scale.kind == "log10" and model.variables == ("a", "b")
    columns = np.column_stack([frame.eval(term.name) for term in model.terms])
    theirs = sm.OLS(np.log10(frame.y), sm.add_constant(columns)).fit().params
    assert [model.intercept, *model.coefficients] == pytest.approx(list(theirs), rel=1e-9)
    forced = fitsieve.search(frame, force=[term.name for term in model.terms], max_terms=2, **QUICK)
    assert forced.model.coefficients == pytest.approx(model.coefficients, rel=1e-9)


def test_a_chance_failure_of_a_residual_test_costs_no_strong_term():
    results = [
        fitsieve.search(normal_table(seed, 1000, 10, [2, -1.5, 1, 0.8, 0.7]), **QUICK)
        for seed in range(25)
    ]
    assert all(set(r.model.variables) >= {"x0", "x1", "x2", "x3", "x4"} for r in results)
    assert np.mean([len(r.model.variables) for r in results]) < 5.2
    failing = [r for r in results if r.fit.failed_checks]
    assert len(failing) >= 2
    for result in failing:
        assert result.fit.errors == "HC3" and not result.warnings
        assert result.fit.failed_checks[0].title in str(result)
        assert result.table["failed_checks"][0].startswith(result.fit.failed_checks[0].name)


def test_a_passing_model_is_preferred_only_when_about_as_good():
    preferred = 0
    for seed in range(60):
        outcome = default_search(correlated(seed, 30, 12, noise=2))
        if outcome.fit.terms:
            assert subsets(outcome.models)[0] == tuple(outcome.fit.subset)
            best = outcome.models[int(outcome.models.keys.argmin())]
            assert outcome.fit.key <= best.key * (1 + 1 / 30)
            if outcome.fit.terms != best.terms:
                preferred += 1
                assert best.failed_checks and not outcome.fit.failed_checks
    assert preferred


def test_noise_usually_gives_the_mean():
    chosen = [default_search(correlated(seed, 30, 20, noise=1e6), top=1).fit for seed in range(30)]
    assert np.mean([not fit.terms for fit in chosen]) >= 0.7


def test_wide_noise_gets_the_mean_and_keeps_both_tests(tmp_path):
    frame = normal_table(0, 30, 200, [])
    result = fitsieve.search(frame, target="y", out=tmp_path)
    assert result.warnings == (equation.NOTHING_SUPPORTED,)
    assert len(result.validation.held_out.folds) == 30
    assert len(result.validation.luck.shuffled) == 199 and result.validation.luck.p > 0.05
    assert fitsieve.predict(tmp_path, frame)["prediction"].tolist() == [frame.y.mean()] * 30
    assert not result.outcome.exact and "sampler" in str(result)
    assert "passes" not in str(result)


def test_many_rows_do_not_cap_the_size():
    frame = normal_table(0, 30_000, 20, [1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3])
    result = fitsieve.search(frame, top=3, **QUICK)
    assert result.model.variables == tuple(f"x{j}" for j in range(8))


def test_an_exact_fit_is_found_and_named():
    result = fitsieve.search(normal_table(0, 40, 8, [1, 2, 0.001], noise=0), **QUICK)
    assert result.model.variables == ("x0", "x1", "x2")
    assert result.warnings


def test_a_term_that_contradicts_its_sign_is_not_chosen():
    frame = normal_table(0, 60, 6, [2, -2])
    assert "x1" not in fitsieve.search(frame, signs={"x1": 1}, **QUICK).model.variables


def test_forced_terms_need_no_company():
    result = fitsieve.search(normal_table(2, 40, 12, []), force="x0", **QUICK)
    assert result.model.variables == ("x0",)


def test_a_shortlist_and_a_sampler_give_way_to_exact(monkeypatch):
    monkeypatch.setattr(equation, "_ONCE", 4e-5)
    monkeypatch.setattr("fitsieve.methods.linear_average._EXACT_ONCE", 0)
    data = correlated(5, 30, 16)
    quick, exact = default_search(data), default_search(data, exact=True)
    assert not quick.exact and quick.details.ranking.searched < 16
    assert (exact.exact, exact.details.ranking.searched) == (True, 16)
    assert quick.fit.terms == exact.fit.terms


def test_the_answer_comes_first_and_the_papers_lists_come_too(tmp_path):
    frame = normal_table(4, 40, 9, [2, -1, 1])
    result = fitsieve.search(frame, target="y", shuffles=19, out=tmp_path)
    first, second, *_ = str(result).splitlines()
    assert first.startswith("The chosen model is y = ") and "validated RMSE" in second
    papers = fitsieve.search(frame, rank="adj-r2", **QUICK).table
    sheets = pd.read_excel(tmp_path / "models.xlsx", sheet_name=None)
    assert list(sheets["Summary_1"]["terms"]) == list(papers["terms"])
    assert list(pd.read_csv(tmp_path / "passing.csv")["terms"]) == list(papers["terms"])
    assert list(sheets["Ranked"]["terms"]) == list(pd.read_csv(tmp_path / "models.csv")["terms"])
    assert sheets["Ranked"]["terms"][0] == "x0 + x1 + x2"
    by_size = json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))["by_size"]
    errors = [row["validated_rmse"] for row in by_size]
    assert errors[0] > errors[1] > errors[2]


def test_the_error_of_a_size_is_that_of_searching_that_size_alone():
    frame = normal_table(4, 40, 5, [2, -1, 1])
    whole = fitsieve.search(frame, target="y", shuffles=0, folds=5)
    two = fitsieve.search(frame, target="y", shuffles=0, folds=5, min_terms=2, max_terms=2)
    of_size = whole.to_json()["by_size"][1]
    assert of_size["validated_rmse"] == pytest.approx(two.validation.held_out.scores.rmse)


@pytest.mark.parametrize("settings", [{"rank": "adj-r2"}, {"preset": "paper"}, {}])
def test_models_csv_lists_models_even_if_none_passes(tmp_path, settings):
    frame = normal_table(0, 400, 5, [2, -1])
    frame["y"] += np.random.default_rng(1).standard_t(2, 400)
    fitsieve.search(frame, out=tmp_path, **QUICK, **settings)
    models = pd.read_csv(tmp_path / "models.csv")
    assert len(models) > 1 and models["failed_checks"].str.contains("jarque_bera").all()


def test_the_search_says_when_averaging_is_clearly_better():
    straight = normal_table(0, 150, 4, [1, 1], noise=0.3)
    curved = straight.assign(y=straight.y + np.sin(2 * straight.x0) + straight.x0 * straight.x1)
    said = [
        "fitsieve average" in str(fitsieve.search(frame, target="y", shuffles=0))
        for frame in (straight, curved)
    ]
    assert said == [False, True]


def test_the_luck_test_holds_its_size_with_forms_and_scales_chosen():
    def p(seed):
        frame = np.exp(normal_table(seed, 20, 6, []))
        return fitsieve.search(
            frame, target="y", shuffles=19, folds=3, top=1, seed=seed
        ).validation.luck.p

    assert 0.4 < np.mean([p(seed) for seed in range(40)]) < 0.65


@pytest.mark.parametrize("command", ["search", "average", "stepwise", "pcr", "vote", "poly"])
@pytest.mark.parametrize(("rows", "columns"), [(1000, 20), (30, 1500), (50_000, 30)])
def test_defaults_keep_both_tests_at_any_size(command, rows, columns):
    data, method = correlated(0, rows, columns), method_named(command)
    effort = effort_for(method, plan_for(method, data, Study(command=command)), data)
    assert len(effort.folds) >= 5 and effort.shuffles >= 19


@pytest.mark.parametrize(
    ("twin", "settings", "remedy"),
    [
        (True, {}, "--max-vif"),
        (False, {"signs": {"x1": 1}}, "--signs"),
        (False, {"max_terms": 1}, "--max-terms 2"),
    ],
)
def test_strong_terms_that_no_equation_may_hold_are_named(twin, settings, remedy):
    frame = normal_table(0, 100, 6, [], noise=0.3)
    frame["x1"] = frame.x0 + 0.3 * frame.x1 if twin else frame.x1
    frame["y"] += 3 * frame.x0 - 2.9 * frame.x1
    (warning,) = fitsieve.search(frame, **QUICK, **settings).warnings
    assert "x1" in warning and remedy in warning


def test_forced_terms_leave_room_to_search():
    frame = normal_table(0, 45, 12, [0.2] * 6 + [0, 0, 3], noise=0.3)
    result = fitsieve.search(frame, force=[f"x{j}" for j in range(6)], **QUICK)
    assert "x8" in result.model.variables


def test_a_picked_equation_is_not_called_the_mean():
    frame = normal_table(0, 30, 30, [])
    assert not fitsieve.search(frame, **QUICK).model.terms
    picked = fitsieve.search(frame, pick=1, **QUICK)
    assert picked.model.terms and not picked.warnings
