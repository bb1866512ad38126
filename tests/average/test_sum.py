"""The sum over subsets, against a plain enumeration and R's BMS; the sampler, against the sum."""

import itertools
import json
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln, logsumexp
from search.support import correlated

from fitsieve import journal
from fitsieve.dataset import Dataset
from fitsieve.engine import evidence as engine
from fitsieve.engine.evidence import SIGN_PULL, Evidence
from fitsieve.errors import CancelledError
from fitsieve.methods.candidates import offered_pool
from fitsieve.models.regression import design_of, standardise
from fitsieve.runtime import Context, Listener
from fitsieve.study import Study


def evidence_of(data, most, seed=0, **settings):
    study = Study.from_settings(**settings)
    pool = offered_pool(data, study)
    design = design_of(data, pool.candidates, study.intercept)[0]
    design = design._replace(response=standardise(data.y[None], study.intercept)[0][0])
    log_odds = np.random.default_rng(seed).normal(size=len(pool.candidates))
    odds = 0.3 ** np.arange(most + 1.0) / np.arange(1, most + 2)
    return Evidence.of(design, log_odds, odds, pool.cliques()).tuned()[0], pool, log_odds


def enumerated(evidence, pool, log_odds):
    """Each subset's marginal likelihood from the covariance of the rows, with no elimination."""
    design, n = evidence.design, len(evidence.design.response)
    owners = np.repeat(np.arange(len(design.signs)), np.diff(design.starts))
    is_forced = design.forced[owners] == 1
    fixed = np.column_stack(
        [*design.columns[is_forced], *[np.ones(n)] * design.intercept, np.zeros(n)]
    )
    rest = np.linalg.svd(fixed)[0][:, is_forced.sum() + design.intercept :]
    y, X = design.response @ rest, design.columns @ rest
    free, conflicts, found = np.flatnonzero(design.forced == 0), pool.conflicts(), []
    for size in range(evidence.most_terms + 1):
        for subset in itertools.combinations(free, size):
            if conflicts[np.ix_(subset, subset)].any():
                continue
            held = np.isin(owners, subset)
            for ridge in evidence.prior.ridges:
                spread = np.linalg.norm(y) * np.sqrt(evidence.noise / n / ridge)
                centre = SIGN_PULL * design.signs[owners][held] * spread
                covariance, gap = np.eye(len(y)) + X[held].T @ X[held] / ridge, y - centre @ X[held]
                solved, slopes = np.linalg.solve(covariance, gap), np.zeros(len(X))
                slopes[held] = centre + X[held] @ solved / ridge
                left = design.response - slopes @ design.columns
                slopes[is_forced] = np.linalg.lstsq(design.columns[is_forced].T, left)[0]
                log = np.log(evidence.prior.size_odds[size]) + log_odds[list(subset)].sum()
                log -= (
                    np.linalg.slogdet(covariance)[1] + len(y) * np.log(gap @ solved / (y @ y))
                ) / 2
                found.append(
                    (log, slopes, np.isin(range(len(design.signs)), subset) | design.forced)
                )
    logs, slopes, held = map(np.array, zip(*found, strict=True))
    weights = np.exp(logs - logsumexp(logs))
    return weights @ slopes, weights @ held, logsumexp(logs) - np.log(4)


CONSTRAINTS = [
    {},
    {"force": "x3"},
    {"exclusive": ["x0,x1,x2", "x2,x5"]},
    {"together": ["x0,x4", "x5,x6"], "exclusive": ["x0,x1"]},
    {"together": ["x0,x1,x2"], "force": "x0,x6", "exclusive": ["x3,x4"]},
    {"intercept": False},
    {"transforms": "square", "force": "x1"},
]


@given(st.integers(0, 999), st.integers(12, 31), st.integers(0, 4), st.sampled_from(CONSTRAINTS))
def test_the_sum_is_that_of_a_plain_enumeration(seed, rows, most, settings):
    most = min(most, 3) if "transforms" in settings else most
    evidence, pool, log_odds = evidence_of(correlated(seed, rows, 7), most, seed, **settings)
    slopes, inclusion, log_factor = enumerated(evidence, pool, log_odds)
    found = evidence.add_up(Context(1))
    assert found.exact
    assert found.slopes == pytest.approx(slopes, abs=1e-7)
    assert found.inclusion == pytest.approx(inclusion, abs=1e-7)
    assert evidence.log_bayes_factor() == pytest.approx(log_factor, abs=1e-6)


def test_the_sum_is_that_of_bms():
    theirs = json.loads((Path(__file__).parent / "from_bms.json").read_text(encoding="utf-8"))
    data = Dataset.from_arrays(np.reshape(theirs["X"], (24, 9)), theirs["y"])
    design, _, lengths = design_of(data, offered_pool(data, Study()).candidates, True)
    (unit,), _, (length,) = standardise(data.y[None], True)
    odds = np.exp(betaln(1 + np.arange(10), 2 + 9 - np.arange(10)))
    evidence = Evidence.of(design._replace(response=unit), np.zeros(9), odds, [])
    evidence = replace(evidence, prior=evidence.prior._replace(ridges=np.full(4, 1 / 12)))
    found = evidence.add_up(Context(1))
    assert found.inclusion == pytest.approx(theirs["inclusion"], abs=1e-9)
    assert found.slopes * length / lengths == pytest.approx(theirs["slopes"], abs=1e-9)


@pytest.mark.parametrize("settings", CONSTRAINTS)
@pytest.mark.parametrize("rows", [25, 20_000])  # with so many, weights span thousands of decades
def test_parts_and_threads_change_nothing(monkeypatch, settings, rows):
    evidence = evidence_of(correlated(1, rows, 11), 5, **settings)[0]
    whole = evidence.add_up(Context(1))
    monkeypatch.setattr(engine, "_PART_SUBSETS", 9)
    alone, shared = (evidence.add_up(Context(threads)) for threads in (1, 3))
    assert alone.slopes.tolist() == shared.slopes.tolist()
    assert alone.slopes == pytest.approx(whole.slopes, abs=1e-9)
    assert alone.inclusion == pytest.approx(whole.inclusion, abs=1e-9)


@pytest.mark.parametrize("settings", CONSTRAINTS)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_sampler_agrees_with_the_sum(settings, seed):
    evidence = evidence_of(correlated(seed, 30, 14, noise=2), 5, **settings)[0]
    summed, sampled = evidence.add_up(Context(1)), evidence.sample(40_000, seed)
    assert not sampled.exact
    assert sampled.inclusion == pytest.approx(summed.inclusion, abs=0.03)
    assert sampled.slopes == pytest.approx(summed.slopes, abs=0.01)
    assert evidence.sample(50, 1).slopes.tolist() == evidence.sample(50, 1).slopes.tolist()


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_a_close_fit_is_not_shrunk(noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(20, 8))
    X[:, 7] = X[:, 6]
    data = Dataset.from_arrays(X, X[:, 0] + 0.01 * X[:, 1] + noise * random.normal(size=20))
    found = evidence_of(data, 6)[0].add_up(Context(1))
    assert found.slopes[:2] * data.y.std() / X.std(axis=0)[:2] == pytest.approx([1, 0.01], rel=0.01)
    assert found.inclusion[:2].min() > 0.999 and found.inclusion[2:].max() < 0.2


def test_a_signal_in_the_difference_of_two_twins_is_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 1)) + 0.01 * random.normal(size=(40, 30))
    data = Dataset.from_arrays(X, 100 * (X[:, 3] - X[:, 8]) + 0.3 * random.normal(size=40))
    evidence = evidence_of(data, 8)[0]
    fitted = evidence.sample(1000, 0).slopes @ evidence.design.columns
    assert fitted @ evidence.design.response > 0.9


def test_a_stopped_sum_resumes(monkeypatch, tmp_path):
    monkeypatch.setenv("FITSIEVE_CACHE", str(tmp_path))
    monkeypatch.setattr(journal, "SAVE_SECONDS", 0)
    monkeypatch.setattr(engine, "_PART_SUBSETS", 50)
    evidence, cancel, said = evidence_of(correlated(1, 25, 12), 5)[0], threading.Event(), []

    class Stopper(Listener):
        announce = staticmethod(said.append)

        def progress(self, stage, done, total):
            if done == 5 and not said:
                cancel.set()

    with pytest.raises(CancelledError), ExitStack() as saving:
        evidence.add_up(Context(1, Stopper(), cancel, after_saving=saving))
    with ExitStack() as saving:
        resumed = evidence.add_up(Context(1, Stopper(), after_saving=saving))
    assert len(said) == 1 and "resuming" in said[0]
    assert resumed.slopes.tolist() == evidence.add_up(Context(1)).slopes.tolist()
