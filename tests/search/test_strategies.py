"""Branch and bound and the residual screen change the speed, never the answer."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from search.support import by_fit, correlated, search, subsets

from fitsieve.dataset import Dataset
from fitsieve.engine import chunks, scan, strategy
from fitsieve.engine.guesses import guessed_keys
from fitsieve.engine.strategy import Branching
from fitsieve.methods.search import METHOD


def lists(outcome):
    details = outcome.details
    tables = details.passing, details.summary_2, details.best_of_size, details.fallbacks
    return [subsets(table) for table in tables]


def equally_strong(seed, rows, columns, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return Dataset.from_arrays(X, X.sum(axis=1) + noise * random.normal(size=rows))


def from_the_first_size(problem):
    return Branching(problem.space.sizes.start, 0, guessed_keys(problem))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    columns=st.integers(6, 18),
    gap=st.sampled_from([0, 1e-7, 1e-5, 1e-3, 1, None, None]),
    noise=st.sampled_from([1e-6, 0.1, 3]),
    more=st.sampled_from(
        [
            {},
            {"force": "x2,x5"},
            {"intercept": False},
            {"min_terms": 5},
            {"exclusive": ["x0,x1,x2", "x2,x4"]},
            {"checks": "f"},
        ]
    ),
    rank=st.sampled_from(["adj-r2", "bic", "press"]),
    top=st.sampled_from([1, 20]),
    threads=st.integers(1, 3),
)
def test_branching_gives_what_the_walk_gives(seed, columns, gap, noise, more, rank, top, threads):
    data = correlated(seed, 40, columns, noise)
    X = data.values
    if gap is None:  # nearly independent and equally strong, so that the sum of costs cuts
        data = equally_strong(seed, 200, columns, noise)
    else:
        X[:, 3] = 100 - X[:, 0] - X[:, 1] + gap * X[:, 3]  # parts beside their total
        X[:, 4] = X[:, 2] + gap * X[:, 4]
    asked = {"checks": "none", "max_terms": columns, "rank": rank, "top": top, **more}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "branching_for", lambda _: None)
        walked = search(data, **asked)
        patch.setattr(chunks, "branching_for", from_the_first_size)
        patch.setattr(chunks, "_NODES_PER_CALL", 400)
        patch.setattr("fitsieve.engine.schedule._OPENING_SECONDS", 0)
        assert lists(search(data, threads, **asked)) == lists(walked)


# From R's leaps::regsubsets: R2 of the best subset of 5, 10, 15, 20 and 25 of the first 30 columns.
LEAPS_R2 = [0.4607531992, 0.5024634412, 0.5151357768, 0.5189760844, 0.5194586628]


def test_best_of_every_size_matches_leaps(shared):
    frame = pd.read_csv(shared / "bench/lakes_450x40.csv")
    data = Dataset.from_arrays(frame.iloc[:, 2:32].to_numpy(), frame.log_chloride)
    best = search(data, 2, checks="none", max_terms=30, top=1).details.best_of_size
    assert best.sizes.tolist() == list(range(1, 31))
    assert best.r2[4:25:5] == pytest.approx(LEAPS_R2, abs=1e-9)


@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([200, 333, 1500]),
    tail=st.sampled_from([0, 0.05, 0.1, 0.2, 0.4]),
    checks=st.sampled_from(
        ["all", "lilliefors", "shapiro_wilk", "anderson_darling", "omnibus,jarque_bera"]
    ),
    intercept=st.booleans(),
)
def test_the_residual_screen_never_loses_a_model(seed, rows, tail, checks, intercept):
    data = correlated(seed, rows, 8, noise=0.3)
    skewed = np.random.default_rng(seed + 1).normal(size=rows)
    data = replace(data, y=0.3 * data.y + skewed + tail * skewed**2)
    asked = {"checks": checks, "max_terms": 4, "top": "all", "intercept": intercept}
    screened = search(data, **asked)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "MANY_ROWS", 10**9)
        assert lists(screened) == lists(search(data, **asked))


def counted_nodes(data, monkeypatch):
    """To within one call's budget."""
    calls, branch = [], chunks.branch
    monkeypatch.setattr(chunks, "_NODES_PER_CALL", 20_000)
    monkeypatch.setattr(chunks, "branch", lambda *a: calls.append(1) or branch(*a))
    search(data, checks="none", max_terms=data.values.shape[1], top=1)
    return 20_000 * len(calls)


@pytest.mark.parametrize("data", [equally_strong(0, 500, 28), correlated(1, 100, 42, noise=5)])
def test_the_cost_of_branching_follows_the_table(data, monkeypatch):
    asked = by_fit(checks="none", max_terms=data.values.shape[1], top=1)
    estimated = METHOD.plan(data, asked).whole_work / strategy._PER_NODE
    assert 1 / 4 < estimated / counted_nodes(data, monkeypatch) < 4


def test_a_hard_table_is_known_to_be_long_before_it_is_searched():
    asked = by_fit(checks="none", max_terms=50)
    assert METHOD.plan(equally_strong(0, 500, 50), asked).whole_work > 2 * 3600
    assert METHOD.plan(correlated(0, 500, 50), asked).whole_work < 60


def test_a_huge_listing_is_foreseen_though_few_models_pass(shared):
    """2,823,224 of the 713 million pass."""
    frame = pd.read_csv(shared / "bench/lakes_29x73.csv")
    data = Dataset.from_arrays(frame.iloc[:, 2:].to_numpy(), frame.log_chloride)
    plan = METHOD.plan(data, by_fit(transforms="paper", top="all", max_terms=4))
    assert re.search(r"roughly [234],000,000 models, .* [234] GB", plan.announcements[-1])
