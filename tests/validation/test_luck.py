import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from validation.toy import BEST_ONE, fit, make_data, run

from fitsieve.dataset import Dataset
from fitsieve.methods import method_named
from fitsieve.runtime import Context
from fitsieve.validation.luck import Luck
from fitsieve.validation.shuffles import scheme_for

HONESTY = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "honesty.py"))


def shuffles_of(data, count=50):
    shuffle, rng = scheme_for(data, data.y).shuffle, np.random.default_rng(1)
    return np.array([shuffle(rng) for _ in range(count)])


def test_p_counts_the_real_response_and_ties():
    shuffled = np.array([0.1, 0.5 * (1 + 1e-12), 0.6, np.inf])
    assert Luck(score=0.5, shuffled=shuffled, scheme="", smallest_p=0.2).p == 3 / 5


def test_with_one_candidate_p_is_that_of_the_t_test():
    data = make_data(p=1, slope=0.25, seed=3)
    expected = stats.pearsonr(data.values[:, 0], data.y).pvalue
    found = run(data, method_named("search"), shuffles=1999).validation.luck
    assert 0.02 < expected < 0.98
    assert found.p == pytest.approx(expected, abs=0.035)


def test_the_sentences_claim_a_relation_and_no_more():
    strong, weak = (run(make_data(slope=b), shuffles=39).validation for b in (3, 0))
    assert strong.luck.p == strong.luck.smallest_p == 0.025
    assert "not that these terms are the true ones" in strong.luck_sentence
    assert "could be luck" in weak.luck_sentence
    assert "too few" in run(make_data(slope=3), shuffles=9).validation.luck_sentence


@pytest.mark.parametrize("settings", [{}, {"transforms": "paper", "best_form": True}])
def test_batched_scores_are_those_of_whole_searches(settings):
    search, data = method_named("search"), make_data(p=6)
    batched, plain = (
        run(data, method, shuffles=19, checks="all", max_terms=3, **settings).validation.luck
        for method in (search, replace(search, shuffled_scores=None))
    )
    assert batched.shuffled == pytest.approx(plain.shuffled)


@pytest.mark.parametrize("has_fit", [True, False])
def test_a_forced_term_cannot_win_the_test_for_the_others(has_fit):
    method = BEST_ONE if has_fit else replace(BEST_ONE, fit=lambda *a: replace(fit(*a), fit=None))
    data = make_data(slope=5)
    alone = run(data, method, force="x0", shuffles=39).validation
    assert alone.luck.p > 0.1
    assert "beyond that with x0" in alone.luck_sentence
    data = replace(data, y=data.y + 2 * data.values[:, 1])
    assert run(data, method, force="x0", shuffles=39).validation.luck.p == 0.025


def test_a_model_of_forced_terms_alone_is_not_called_lucky():
    found = run(make_data(p=2, slope=5), method_named("search"), force="x0,x1", shuffles=19)
    assert found.validation.luck is None
    assert "only the forced terms" in found.validation.luck_sentence


@pytest.mark.parametrize("transform", ["sqrt", "boxcox", "ln"])
def test_shuffles_stay_within_the_range_of_the_transform(transform):
    data = make_data(slope=1, time=np.arange(30.0))
    data = replace(data, y=np.exp(2 * (data.y - 10)))
    luck = run(data, target_transform=transform, force="x1", shuffles=39).validation.luck
    assert np.isfinite(luck.shuffled).all()


def test_sorting_the_file_does_not_change_p():
    data = make_data(slope=0.3, groups=(np.arange(30) % 7).astype(str))
    backwards = data.take(np.arange(30)[::-1])
    first, second = (run(d, shuffles=19).validation.luck for d in (data, backwards))
    assert first.shuffled == pytest.approx(second.shuffled)


def test_groups_of_one_size_change_places_whole():
    data = make_data(groups=(np.arange(30) % 10).astype(str))
    wholes = {frozenset(data.y[site::10]) for site in range(10)}
    for shuffled in shuffles_of(data):
        assert {frozenset(shuffled[site::10]) for site in range(10)} == wholes
        assert set(shuffled[::10]) | set(shuffled[1::10]) != set(data.y[::10]) | set(data.y[1::10])


def test_what_sites_share_in_time_stays_shared():
    rng = np.random.default_rng(0)
    weather = np.cumsum(rng.normal(size=40))
    y = np.concatenate([weather + rng.normal(size=40) * 0.1 + level for level in (0, 5, 9)])
    sites, time = np.repeat(["a", "b", "c"], 40), np.tile(np.arange(40.0), 3)
    kept = rng.random(120) < 0.9
    data = replace(make_data(120, groups=sites, time=time), y=y).take(kept)
    shuffled = np.full((50, 120), np.nan)
    shuffled[:, kept] = shuffles_of(data)
    both = kept[:40] & kept[40:80]
    a, b = shuffled[:, :40][:, both], shuffled[:, 40:80][:, both]
    assert np.median(stats.pearsonr(a, b, axis=1).statistic) > 0.9
    assert np.median(stats.pearsonr(a[:, 1:], a[:, :-1], axis=1).statistic) > 0.6
    assert abs(np.mean(stats.pearsonr(a, weather[None, both], axis=1).statistic)) < 0.3


def test_campaigns_keep_their_steps_and_their_trend():
    campaigns, rng = np.arange(120) // 6, np.random.default_rng(0)
    y = np.cumsum(rng.normal(size=20))[campaigns] + rng.normal(0, 0.05, 120)
    data = replace(make_data(120, groups=campaigns.astype(str), time=np.arange(120.0)), y=y)
    shuffled = shuffles_of(data).reshape(50, 20, 6)
    means = shuffled.mean(axis=2)
    assert np.median(shuffled.std(axis=2)) < 0.1
    assert np.median(stats.pearsonr(means[:, 1:], means[:, :-1], axis=1).statistic) > 0.5


@pytest.mark.parametrize("phase", [0, 0.125, 0.25])
def test_a_yearly_cycle_stays_in_place(phase):
    months = np.arange(60)
    dates = (np.datetime64("2015-01") + months).astype("datetime64[s]")
    y = np.sin(2 * np.pi * (months / 12 + phase)) + np.random.default_rng(0).normal(0, 0.2, 60)
    shuffled = shuffles_of(replace(make_data(60, time=dates), y=y))
    assert np.abs(np.fft.rfft(shuffled)[:, 5] / np.fft.rfft(y)[5] - 1).max() < 0.05
    assert np.median((shuffled - y).std(axis=1)) > 0.2


def test_a_relation_between_seasonal_things_is_found_in_their_anomalies():
    rng, months = np.random.default_rng(0), np.arange(120)
    cycle, anomalies = 4 * np.sin(2 * np.pi * months / 12), rng.normal(size=120)
    dates = (np.datetime64("2015-01") + months).astype("datetime64[s]")
    shared, related = (
        run(Dataset.from_arrays(np.c_[cycle + anomalies], y, time=dates), shuffles=39).validation
        for y in cycle + rng.normal(size=120) + [0 * anomalies, anomalies]
    )
    assert "no relation beyond the target's yearly cycle is shown" in shared.luck_sentence
    assert "some relation beyond the target's yearly cycle" in related.luck_sentence


@pytest.mark.parametrize("rows", [6, 120])
def test_events_keep_their_steps_though_only_their_times_are_named(rows):
    events, rng = np.arange(12 * rows) // rows, np.random.default_rng(0)
    time = 1000.0 * events + np.arange(len(events)) % rows
    y = rng.normal(size=12)[events] + rng.normal(0, 0.05, len(events))
    shuffled = shuffles_of(replace(make_data(len(y), time=time), y=y), 10).reshape(10, 12, rows)
    assert shuffled.std(axis=2).max() < 0.15 < 0.5 < np.median(shuffled.mean(axis=2).std(axis=1))


@pytest.mark.parametrize("naming", ["groups", "coords"])
def test_naming_the_sites_does_not_lose_the_likeness_in_time(naming):
    rng, sites = np.random.default_rng(0), np.arange(80) // 2
    named = {"groups": sites.astype(str), "coords": rng.random((40, 2))[sites]}[naming]
    y = np.cumsum(rng.normal(size=20))[sites // 2] + rng.normal(0, 0.1, 80)
    shuffled = shuffles_of(replace(make_data(80, time=1.0 * (sites // 2), **{naming: named}), y=y))
    days = shuffled.reshape(50, 20, 4)
    assert np.median(days.std(axis=2)) < 0.2
    assert np.median(stats.pearsonr(days[:, 1:, 0], days[:, :-1, 0], axis=1).statistic) > 0.5


def rejections(spoil, **more):
    """Of 30 data sets in which only the forced term is true."""
    found = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(60, 4))
        data = spoil(Dataset.from_arrays(X, 2 * X[:, 0] + rng.normal(0, 0.5, 60)))
        asked = {"force": "x0", "shuffles": 19, "folds": 2, "checks": "t", **more}
        luck = run(data, method_named("search"), **asked).validation.luck
        found.append(luck is not None and luck.p <= 0.05)
    return sum(found)


def test_standing_in_for_a_missing_intercept_is_no_relation():
    def shifted(data):
        return replace(data, values=data.values + 2, y=data.y + 12)

    assert rejections(shifted, intercept=False) <= 5


def test_fitting_the_bend_of_non_detects_is_no_relation():
    def censored(data):
        data.values[:, 1] += data.values[:, 0] ** 2
        y = np.exp(data.y)
        limits = np.where(y < 0.5, 0.5, np.nan)
        return replace(data, y=np.where(y < 0.5, 0.25, y), detection_limit=limits)

    assert rejections(censored, target_transform="ln") <= 5


def test_many_places_are_joined_into_blocks_that_keep_the_pattern():
    coords = np.random.default_rng(0).random((1500, 2))
    data = replace(make_data(1500, coords=coords), y=np.sin(6 * coords[:, 0]) + coords[:, 1])
    (shuffled,) = shuffles_of(data, 1)
    nearest = np.argsort(np.linalg.norm(coords[:200, None] - coords, axis=2))[:, 1]
    assert np.corrcoef(shuffled[:200], shuffled[nearest])[0, 1] > 0.9


def test_there_is_no_p_where_too_few_sites_can_be_shuffled():
    sites = np.arange(30) % 3
    data = Dataset.from_arrays(np.c_[sites], make_data().y + sites, groups=sites.astype(str))
    found = run(data, shuffles=99).validation
    assert found.luck is None
    assert "could not fall below 0.17" in found.luck_sentence


def test_a_method_scored_on_held_out_rows_is_tested_only_on_request():
    method, data = replace(BEST_ONE, scored_on_held_out=True), make_data(slope=3)
    assert "--shuffles" in run(data, method, shuffles=None).validation.luck_sentence
    luck = run(data, method, shuffles=19).validation.luck
    assert luck.p == 0.05
    assert luck.score < 0.5 < 1 < np.median(luck.shuffled)


def test_folds_and_shuffles_can_be_sent_to_other_processes():
    class Pickling(Context):
        def repeat(self, function, items, *rest):
            return super().repeat(*pickle.loads(pickle.dumps((function, items))), *rest)

    data = make_data(time=np.arange(30.0))
    sent, local = (run(data, context=c(1), shuffles=19).validation for c in (Pickling, Context))
    assert sent.headline == local.headline


def best_correlations(X, responses):
    return np.abs(stats.zscore(responses, axis=1) @ stats.zscore(X)).max(axis=1)


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize(
    "case", [name for name in HONESTY["CASES"] if "noise-" in name and "real" not in name]
)
def test_dependence_does_not_fake_significance(case, skewed):
    rejected = np.zeros(2)
    for seed in range(80):
        data = HONESTY["CASES"][case].draw(seed).everything.take(np.arange(29))
        if skewed:
            data = replace(data, values=np.exp(data.values), y=np.exp(data.y))
        free = replace(data, groups=None, time=None, coords=None)
        real = best_correlations(data.values, data.y[None])
        rejected += [
            (best_correlations(data.values, shuffles_of(rows, 19)) < real).all()
            for rows in (data, free)
        ]
    assert rejected[0] <= 9  # 4 are expected
    assert rejected[1] > rejected[0]


def test_a_small_simulation_of_the_whole_search():
    noise, signal = (
        HONESTY["simulate"](HONESTY["CASES"][name], sets, shuffles=19, folds=10, max_terms=3)
        for name, sets in (("noise", 30), ("signal", 15))
    )
    assert noise["rejected"].mean() <= 4 / 30
    assert signal["rejected"].mean() >= 0.9
    assert signal["false"].sum() <= 0.05 * signal["firm"].sum()
    assert signal["found"].sum() >= 0.8 * signal["true"].sum()
    for trials in (noise, signal):
        assert 0.8 <= trials["error_ratio"].median() <= 1.25
        assert 0.92 <= trials["coverage"].mean() <= 0.98


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([5, 8, 30, 90]),
    dates=st.sampled_from([1, 2, 4, 30, 3000]),
    sites=st.sampled_from([0, 1, 2, 6, 90]),
    has_places=st.booleans(),
    levels=st.sampled_from([2, 1000]),
)
def test_any_design_gives_shuffles_of_the_targets_own_size(
    seed, rows, dates, sites, has_places, levels
):
    rng = np.random.default_rng(seed)
    site, y = rng.integers(max(sites, 1), size=rows), rng.integers(levels, size=rows)
    y[:2] = 0, levels - 1
    data = Dataset.from_arrays(
        rng.normal(size=(rows, 2)),
        y,
        time=1.0 * rng.integers(dates, size=rows),
        groups=site.astype(str) if sites else None,
        coords=rng.random((90, 2))[site] if has_places else None,
    )
    shuffled = shuffles_of(data, 9)
    assert np.isfinite(shuffled).all()
    assert 0.1 < np.median(shuffled.std(axis=1)) / y.std() < 10
