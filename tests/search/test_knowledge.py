"""Transforms, signs, forced and exclusive terms, groups, Box-Cox and non-detects."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from search.support import by_fit, correlated, search

from fitsieve.dataset import Dataset
from fitsieve.engine.space import Space
from fitsieve.errors import InputError
from fitsieve.methods.candidates import candidate_pool
from fitsieve.models.censored import fit_censored
from fitsieve.models.regression import as_subsets
from fitsieve.models.scale import TargetScale, box_cox


def positive(seed=0, rows=40, **more):
    random = np.random.default_rng(seed)
    X = random.lognormal(size=(rows, 4))
    y = 3 * np.sqrt(X[:, 0]) + 4 / (1 + X[:, 1]) + 0.05 * random.normal(size=rows)
    return Dataset.from_arrays(X, y, "abcd", **more)


def pool_of(data, **settings):
    return candidate_pool(data, by_fit(**settings), data.y)


def test_the_papers_forms_carry_their_signs():
    data = positive(signs={"a": 1, "b": -1})
    data.values[:, 1] -= 0.5 + data.values[:, 1].min()
    pool = pool_of(data, transforms="paper")
    assert {c.name: c.sign for c in pool.candidates[:9]} == {
        "a": 1, "a^2": 1, "sqrt(a)": 1, "log10(a+1)": 1, "1/(1+a)": -1,
        "b": -1, "b^2": 0, "log10(b+1)": -1, "1/(1+b)": 1,
    }  # fmt: skip
    assert "sqrt(b)" in pool.notes[0]


def test_a_form_with_a_pole_in_the_range_is_left_out():
    data = positive()
    data.values[0, 0] = -3
    assert "1/(1+a)" not in [c.name for c in pool_of(data, transforms="paper").candidates]


def test_the_planted_forms_win_and_no_model_holds_two_of_a_variable():
    outcome = search(positive(), transforms="paper", checks="none", max_terms=2, top="all")
    assert outcome.models.names[0] == ["sqrt(a)", "1/(1+b)"]
    assert outcome.details.space.total == len(outcome.models) == 4 * 5 + 6 * 25


def test_best_form_keeps_one_form_with_the_expected_sign():
    pool = pool_of(positive(rows=400, signs={"a": 1, "b": 1}), transforms="paper", best_form=True)
    assert [c.variables[0] for c in pool.candidates] == ["a", "c", "d"]
    assert pool.candidates[0].name == "sqrt(a)"
    assert pool.notes[0].endswith("expected sign: b.")


def test_forced_terms_are_in_every_model_and_skip_the_t_check():
    outcome = search(positive(), force="c,log10(d)", checks="t", max_terms=4, top="all")
    assert {tuple(names[:2]) for names in outcome.models.names} == {("c", "log10(d)")}
    assert outcome.details.space.total == 4
    assert max(row.p_value for row in outcome.fit.coefficients[1:3]) > 0.05


def test_a_factor_and_an_angle_enter_whole():
    random = np.random.default_rng(0)
    soil, wind = np.arange(60) % 3.0, random.uniform(0, 360, 60)
    y = (soil == 2) + np.sin(np.radians(wind + 40)) + 0.2 * random.normal(size=60)
    data = Dataset.from_arrays(
        np.column_stack([soil, wind, random.normal(size=60)]), y, ["soil", "wind", "other"],
        levels={"soil": ("clay", "loam", "sand")}, periods={"wind": 360},
    )  # fmt: skip
    outcome = search(data, checks="vif,f,t", top="all")
    assert outcome.details.space.total == 7
    assert outcome.models.names[0] == ["soil", "wind"]
    assert [t.name for t in outcome.fit.terms] == [
        "soil[loam]",
        "soil[sand]",
        "sin(wind)",
        "cos(wind)",
    ]


@given(st.integers(0, 10**6), st.integers(1, 11), st.integers(0, 2), st.floats(0, 0.6))
def test_counts_and_numbers_match_a_plain_enumeration(seed, free, forced, density):
    count = free + forced
    conflicts = np.triu(np.random.default_rng(seed).random((count, count)) < density, 1)
    conflicts[:forced] = False
    sizes = range(max(forced, 1 + seed % 2), count + 1)
    every = [
        s
        for k in sizes
        for s in combinations(range(count), k)
        if s[:forced] == tuple(range(forced))
    ]
    if not every:
        return
    allowed = [s for s in every if not conflicts[np.ix_(s, s)].any()]
    space = Space(conflicts | conflicts.T, tuple(range(forced)), sizes)
    assert space.total == len(allowed)
    assert space.numbers(as_subsets(every)) == list(range(1, len(every) + 1))
    drawn = {tuple(row[row >= 0]) for row in space.sample(max(len(allowed) // 2, 1), seed)}
    assert drawn <= set(allowed)


def test_box_cox_matches_r():
    # MASS::boxcox(dist ~ speed, data = cars[1:20, ], lambda = seq(-2, 2, 0.01)) peaks here.
    speed = np.array([4, 4, 7, 7, 8, 9, 10, 10, 10, 11, 11, 12, 12, 12, 12, 13, 13, 13, 13, 14.0])
    dist = np.array(
        [2, 10, 4, 22, 16, 10, 18, 26, 34, 17, 28, 14, 20, 24, 28, 26, 34, 34, 46, 26.0]
    )
    assert box_cox(dist, speed[:, None]).power == 0.64


@given(st.sampled_from(["log10", "ln", "sqrt", "boxcox"]), st.floats(-2, 2))
def test_each_scale_inverts(kind, power):
    scale, y = TargetScale(kind, round(power, 2) * (kind == "boxcox")), np.geomspace(0.01, 50, 9)
    assert scale.inverse(scale.forward(y)) == pytest.approx(y)


def test_box_cox_finds_the_planted_power_whatever_the_units():
    data = correlated(0, 200, 5, noise=0.2)
    y = (data.y - data.y.min() + 3) ** -1.0
    for unit in (1, 1e12):
        outcome = search(replace(data, y=y * unit), target_transform="boxcox", checks="vif,t")
        assert outcome.model.scale.power == pytest.approx(-1, abs=0.1)
        assert outcome.model.predict(data) == pytest.approx(y * unit, rel=0.3)


def test_non_detects_in_the_target_are_refitted_as_censored():
    data = positive()
    limit = np.quantile(data.y, 0.3)
    below = data.y < limit
    data = replace(
        data, y=np.where(below, limit / 2, data.y), detection_limit=np.where(below, limit, np.nan)
    )
    outcome = search(data, candidates="a", checks="none", max_terms=1)
    x = data.matrix(outcome.model.variables)
    expected = fit_censored(x, np.where(below, limit, data.y), below, True).coefficients
    listed = outcome.models.records()[0]
    assert [listed["intercept"], *listed["coefficients"]] == pytest.approx(expected)
    assert outcome.fit.errors == "censored"
    with pytest.warns(UserWarning, match="not the censored fit"):
        outcome.fit.to_statsmodels()
    assert expected != pytest.approx(sm.OLS(data.y, sm.add_constant(x)).fit().params, rel=0.01)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (40, {"force": "aa"}, "Did you mean 'a'"),
        (40, {"force": "a,sqrt(a)"}, "both forced"),
        (40, {"force": "a,b,c", "max_terms": 2}, "Raise --max-terms"),
        (40, {"min_terms": 5}, "4 usable candidates"),
        (40, {"min_terms": 2, "exclusive": "a,b,c,d"}, "Lower --min-terms"),
        (14, {"max_terms": 4}, "at least 18 rows for the Goldfeld-Quandt test.*--max-terms 2"),
        (7, {}, "Too few rows"),
        (40, {"gq_ranges": "1-9,35-45"}, "past the last of the 40 rows"),
        (40, {"gq_rows": 4, "max_terms": 3}, "5 rows in each"),
        (40, {"checks": "moran"}, "--coords"),
        (40, {"checks": "durbin_watson"}, "--time"),
    ],
)
def test_what_cannot_work_is_refused_first(rows, settings, message):
    with pytest.raises(InputError, match=message):
        search(positive(rows=rows), **settings)


def test_an_exact_identity_is_named():
    data = positive()
    outcome = search(data, transforms="paper", max_terms=2)
    assert not outcome.warnings
    exact = replace(data, y=2 * np.sqrt(data.column("a")) + 3 * data.column("c"))
    assert "of sqrt(a) and c" in search(exact, transforms="paper", max_terms=2).warnings[-1]


def test_a_model_that_explains_nothing_is_no_near_miss():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 6))
    data = Dataset.from_arrays(X, 9 * X[:, 0] + random.exponential(size=400))
    assert search(data, max_terms=2).details.nearest_misses.names[0] == ["x0"]


def test_a_log_of_zero_names_the_rows():
    data = positive()
    data.y[[2, 6]] = 0
    with pytest.raises(InputError, match="2 rows: 3 and 7"):
        search(data, target_transform="log10")


def test_a_far_better_model_that_fails_a_residual_test_is_named():
    random = np.random.default_rng(1)
    X = random.normal(size=(60, 2))
    data = Dataset.from_arrays(X, X @ [1, -1] + 1.2 * (np.arange(60) == 7))
    outcome = search(data, checks="vif,t,shapiro_wilk")
    assert len(outcome.fit.terms) == 1
    (warning,) = outcome.warnings
    assert "x0 and x1 fits far better" in warning and "Shapiro-Wilk" in warning
    assert not search(data, checks="vif,t").warnings


def test_box_cox_without_an_intercept_is_refused():
    with pytest.raises(InputError, match="needs an intercept"):
        search(correlated(0, 30, 4), target_transform="boxcox", intercept=False)
