"""The search gives exactly the lists that a plain enumeration gives."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from search.enumeration import ALL_CHECKS, enumerate_models
from search.support import by_fit, correlated, search, subsets

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.engine import schedule
from fitsieve.kernels import layout
from fitsieve.methods.candidates import candidate_pool
from fitsieve.methods.search.planning import space_of
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.models.table import ModelTable

RANKS = ["adj-r2", "aicc", "bic", "press"]


@pytest.fixture(autouse=True)
def tiny_portions(monkeypatch):
    """Make even a small search split among threads and stop often."""
    monkeypatch.setattr(schedule, "_LEAST_PORTION", 1)
    monkeypatch.setattr(schedule, "_OPENING_SECONDS", 0)
    monkeypatch.setattr("fitsieve.engine.chunks.BATCH", 3)


@cache
def awkward(seed):
    """Seven columns on wild scales: one a near-duplicate, one a sum of two others."""
    data, random = correlated(seed, 26, 7, noise=0.7), np.random.default_rng(seed)
    X = data.values.copy()
    X[:, 5] = X[:, 0] + 10.0 ** -(2 + seed) * random.normal(size=26)
    X[:, 6] = X[:, 1] + X[:, 2]
    y = data.y + X[:, 0] - X[:, 1] + X[:, 3]
    return replace(data, values=X * 10.0 ** random.integers(-9, 10, 7), y=y * 1e5)


@cache
def enumerated(seed, intercept, rank):
    data = awkward(seed)
    signs = np.array(list(data.signs.values()))
    return enumerate_models(data.values, data.y, range(1, 5), signs, intercept, rank)


def assert_same_ranking(found, expected, scores, top):
    """Equal models may swap places, so compare the scores and the membership."""
    assert [scores[s] for s in found] == pytest.approx([m.score for m in expected[:top]], rel=1e-7)
    assert len(set(found)) == len(found)
    assert set(found) <= {model.subset for model in expected}


@pytest.mark.parametrize(
    ("seed", "intercept", "rank"),
    [(0, True, "adj-r2"), (1, False, "aicc"), (2, True, "press"), (3, True, "bic")],
)
@given(
    checks=st.one_of(st.just(ALL_CHECKS), st.lists(st.sampled_from(ALL_CHECKS), max_size=5)),
    top=st.sampled_from([1, 2, 7, 100, "all"]),
    threads=st.integers(1, 4),
)
def test_lists_match_the_reference(seed, intercept, rank, checks, top, threads):
    models = enumerated(seed, intercept, rank)
    scores = {model.subset: model.score for model in models}
    details = search(
        awkward(seed), threads, max_terms=4, intercept=intercept, rank=rank, top=top,
        checks=checks or "none",
    ).details  # fmt: skip
    passing = [model for model in models if model.passes(checks)]
    limit = None if top == "all" else top
    assert_same_ranking(subsets(details.passing), passing, scores, limit)
    second = [model for model in models if model.in_summary_2(checks)]
    assert_same_ranking(subsets(details.summary_2), second, scores, limit)
    assert details.passed == (len(passing) if top == "all" or len(passing) < top else None)
    leaders = {len(model.subset): model for model in reversed(passing)}
    by_size = [leaders[size] for size in sorted(leaders)]
    found = [scores[subset] for subset in subsets(details.best_of_size)]
    assert found == pytest.approx([model.score for model in by_size], rel=1e-7)


def judge_everything(data, study):
    """Every subset through the judge, with no screen."""
    pool = candidate_pool(data, study, data.y)
    space = space_of(pool, study)
    regression = Regression.prepare(data, study, pool.candidates, TargetScale(), study.max_terms)
    table = ModelTable.of(regression, space.sample(space.total, 0))
    failed = table.findings.failed & regression.sieve.rules.required
    passing = table.take(~np.isnan(table.keys) & (failed == 0))
    return space, passing.take(np.argsort(passing.keys, kind="stable"))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    columns=st.integers(8, 19),
    noise=st.sampled_from([1e-9, 1e-5, 0.01, 1, 5]),
    gap=st.sampled_from([0, 1e-7, 3e-6, 1e-4, 1e-2, 1]),
    checks=st.sampled_from(["none", "t", "signs", "f,t,signs", "vif,f,t,signs", "all"]),
    constraint=st.sampled_from([
        {}, {}, {"force": "x1"}, {"force": "x1,x7"}, {"exclusive": ["x0,x1,x2", "x2,x3"]},
        {"together": ["x1,x2", "x5,x6,x7"]}, {"together": ["x1,x2", "x3,x4"], "force": "x2,x6"},
        {"transforms": "square", "max_terms": 3}, {"test_intercept": True}, {"intercept": False},
    ]),
    top=st.sampled_from([1, 30, "all"]),
    rank=st.sampled_from(RANKS),
    threads=st.integers(1, 3),
)  # fmt: skip
def test_the_screen_never_loses_a_model(
    seed, columns, noise, gap, checks, constraint, top, rank, threads
):
    data = correlated(seed, 30, columns, noise)
    data.values[:, 4] = data.values[:, 0] + gap * data.values[:, 4]
    given_settings = {"max_terms": 4, "checks": checks, "rank": rank, "top": top} | constraint
    space, expected = judge_everything(data, by_fit(**given_settings))
    found = search(data, threads, **given_settings).details
    assert subsets(found.passing) == subsets(expected)[: None if top == "all" else top]
    assert found.space.total == len(space.sample(10**9, 0))


def test_rows_longer_than_one_vector():
    data = correlated(5, 30, 41)
    asked = {"max_terms": 3, "checks": "vif,t,signs", "top": 300}
    expected = judge_everything(data, by_fit(**asked))[1]
    assert subsets(search(data, 2, **asked).models) == subsets(expected)[:300]


def test_row_order_and_units_change_no_verdict():
    data, random = correlated(2, 29, 14), np.random.default_rng(0)
    changed = data.take(random.permutation(29))
    changed = replace(changed, values=changed.values * 10.0 ** random.integers(-9, 10, 14))
    before, after = (subsets(search(each, top="all").models) for each in (data, changed))
    assert len(before) > 5
    assert before == after


def test_a_constant_column_is_named_and_left_out():
    data = correlated(1, 30, 5)
    data.values[:, 2] = 0.1
    outcome = search(data, checks="none", top="all", max_terms=2)
    assert outcome.details.space.total == len(outcome.models) == 4 + 6
    assert "Left out as constant: x2." in outcome.notes


def test_equal_models_rank_by_combination_number():
    data = correlated(1, 30, 6)
    data.values[:, 4] = 3 * data.values[:, 1]
    best = search(replace(data, y=data.y + 50 * data.values[:, 1]), checks="none", max_terms=1)
    assert subsets(best.models)[:2] == [(1,), (4,)]


def test_the_fallback_is_never_listed_as_passing():
    data = correlated(3, 400, 6)
    outcome = search(
        replace(data, y=9 * data.y + np.exp(2 * np.random.default_rng(0).normal(size=400)))
    )
    assert len(outcome.models) == outcome.details.passed == 0
    with pytest.raises(IndexError, match=r"chosen one is result\.fit"):
        outcome.models[0]
    assert outcome.fit.errors == "HC3"
    assert not outcome.fit.findings.failed[0] & (layout.SIGNIFICANCE | layout.bits(layout.SIGNS))
    assert "jarque_bera" in [check.name for check in outcome.fit.failed_checks]
    assert outcome.details.census.pass_rates["jarque_bera"] == 0
    assert len(outcome.details.nearest_misses) > 0
    assert outcome.details.advice
    lenient = search(outcome.fit.data, checks="vif,f,t,signs").details
    assert subsets(outcome.details.fallback_of_size) == subsets(lenient.best_of_size) != []


def test_the_lakes_give_exactly_the_known_2466(shared):
    frame = pd.read_csv(shared / "bench/lakes_29x48.csv").drop(columns="site")
    signs = pd.read_csv(shared / "bench/signs.csv").set_index("variable").effect.to_dict()
    y = frame.pop("log_chloride")
    data = Dataset.from_arrays(frame.to_numpy(), y, list(frame), signs=signs)
    details = search(data, 2, max_terms=6, top="all").details
    expected = pd.read_csv(shared / "bench/lakes_29x48_passing.csv")
    assert (details.space.total, details.passed, details.in_summary_2) == (14_196_868, 2466, 4739)
    assert [" + ".join(names) for names in details.passing.names] == expected.terms.tolist()
    assert details.passing.r2_adj == pytest.approx(expected.r2_adj.to_numpy(), abs=1e-10)


@pytest.mark.parametrize(("rows", "columns"), [(40, 5), (25, 30)])
def test_a_target_made_of_its_candidates_gets_one_warning(rows, columns):
    """Reading sees it in a narrow table; in a wide one only the search can."""
    frame = pd.DataFrame(correlated(0, rows, columns).values).add_prefix("x")
    frame["y"] = frame.x1 + 2 * frame.x3
    result = fitsieve.search(frame, target="y", max_terms=2, validate=False)
    (warning,) = [text for text in result.warnings if "--exclude" in text]
    assert "x1" in warning and "x3" in warning
