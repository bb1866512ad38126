import threading
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from selection_cases import correlated, run
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.stattools import durbin_watson

from fitsieve.errors import InputError
from fitsieve.methods import compare
from fitsieve.methods.compare.verdict import standings
from fitsieve.runtime import Context, Listener
from fitsieve.study import Study

QUICK = {"ann_nodes": 2, "gpr_starts": 1}


def dated(seed, rows=60, columns=4, signal=1.0):
    data = correlated(seed, rows, columns, signal)
    return replace(data, y=data.y + 20, time=2000.0 + np.arange(rows) // 5)


def trials(outcome):
    return {trial.name: trial for trial in outcome.details.trials}


@pytest.mark.parametrize("transform", [None, "boxcox"])
def test_changing_the_test_rows_changes_no_fitted_model(transform):
    random, data = np.random.default_rng(0), dated(0)
    data = replace(data, y=np.exp(data.y / 3), coords=random.uniform(0, 1000, (60, 2)))
    later = data.time >= 2009
    values, y, coords = data.values.copy(), data.y.copy(), data.coords.copy()
    values[later] = random.normal(50, 30, values[later].shape)
    y[later], coords[later] = random.uniform(1, 1e4, later.sum()), coords[later] + 5000
    changed = replace(data, values=values, y=y, coords=coords).take(np.arange(55))
    settings = QUICK | {"methods": "all", "inputs": "both", "target_transform": transform}
    before, after = (trials(run("compare", d, test_from=2009, **settings)) for d in (data, changed))
    assert set(before) == set(after) >= {"gpr-selected", "ann", "poly", "gwr", "lasso", "pcr"}
    assert transform or "mlr-boxcox" in before
    for name, trial in before.items():
        assert trial.outcome.model.to_json() == after[name].outcome.model.to_json(), name
        assert trial.held_out.scores.rmse != after[name].held_out.scores.rmse


def test_a_folds_own_rows_do_not_reach_its_models():
    data = replace(dated(1), time=None, groups=(np.arange(60) % 3).astype(str))
    changed = replace(data, y=np.where(data.groups == "0", data.y[::-1] * 3, data.y))
    settings = QUICK | {"methods": "stepwise,pcr,ridge,gpr,ann", "box_cox_refit": False}
    before, after = (trials(run("compare", d, inputs="both", **settings)) for d in (data, changed))
    for name, trial in before.items():
        same = trial.held_out.predicted == after[name].held_out.predicted
        assert same.tolist() == (data.groups == "0").tolist(), name


def test_scores_and_residual_tests_match_statsmodels():
    data = replace(dated(2), groups=(np.arange(60) % 2).astype(str))
    outcome = run("compare", data, methods="mean,mlr", test_from=2009)
    train, X = data.time < 2009, sm.add_constant(data.values)
    peer = sm.OLS(data.y[train], X[train]).fit()
    scores = outcome.details.to_json()["scores"]
    for split, rows in (("train", train), ("test", ~train)):
        predicted, y = peer.predict(X[rows]), data.y[rows]
        expected = {
            "rmse": np.sqrt(np.mean((y - predicted) ** 2)),
            "mae": np.mean(np.abs(y - predicted)),
            "mape": 100 * np.mean(np.abs(1 - predicted / y)),
            "r2": np.corrcoef(y, predicted)[0, 1] ** 2,
        }
        assert {key: scores["mlr"][split][key] for key in expected} == pytest.approx(expected)
    assert scores["mean"]["test"]["mae"] == pytest.approx(np.abs(y - data.y[train].mean()).mean())
    checks = {check["name"]: check for check in scores["mlr"]["checks"]}
    by_site = np.concatenate([peer.resid[0::2], peer.resid[1::2]])
    assert checks["durbin_watson"]["statistic"] == pytest.approx(durbin_watson(by_site))
    assert checks["shapiro_wilk"]["p_value"] == pytest.approx(stats.shapiro(peer.resid)[1])
    assert checks["breusch_pagan"]["p_value"] == pytest.approx(
        het_breuschpagan(peer.resid, X[train])[1]
    )


def test_a_method_that_cannot_run_is_reported_while_the_others_finish():
    outcome = run("compare", correlated(3, 20, 25), methods="mlr,gwr,ridge,mean", folds=4)
    assert set(trials(outcome)) == {"ridge", "mean"}
    assert "all 25 columns" in outcome.details.refusals["mlr"]
    assert "--coords" in outcome.details.refusals["gwr"]
    assert "Not run: gwr." in " ".join(outcome.details.sentences())
    with pytest.raises(InputError, match=r"None of the methods can run\. mlr: .* gwr: "):
        run("compare", correlated(3, 20, 25), methods="mlr,gwr")


def test_a_method_too_large_for_the_folds_leaves_the_split_as_it_was():
    data = replace(correlated(4, 30, 20), groups=(np.arange(30) % 2).astype(str))
    details = run("compare", data, methods="mlr,search,mean").details
    assert details.held_out.folds.kind == "site"
    assert "leaves as few as 15" in details.refusals["mlr"]
    assert all(fit.model for fit in {t.name: t for t in details.trials}["search"].held_out.fits)


def test_a_tie_goes_to_the_simpler_model_and_a_real_gap_to_the_better():
    straight = correlated(5, 120, 3)
    settings = QUICK | {"methods": "gpr,mlr,mean", "folds": 5, "box_cox_refit": False}
    details = run("compare", straight, **settings).details
    assert details.choice.trial.name == "mlr"
    assert details.standings[-1].verdict == "worse"
    bent = straight.with_response(straight.y + 4 * np.cos(straight.values[:, 0]))
    outcome = run("compare", bent, **settings)
    assert [(s.trial.name, s.verdict) for s in outcome.details.standings[:2]] == [
        ("gpr", "best"),
        ("mlr", "worse"),
    ]
    assert outcome.model.kind == "gpr"


def test_two_forms_of_one_model_tie_and_least_squares_is_preferred():
    data = correlated(0, 30, 3)
    data = data.with_response(data.values @ [1.0, 2.0, 3.0])
    details = run("compare", data, methods="pls,pcr,mlr", folds=3).details
    assert sorted(s.verdict for s in details.standings) == ["best", "tied", "tied"]
    assert details.choice.trial.name == "mlr"


def test_noise_leads_to_the_mean_with_a_warning():
    for seed in range(4):
        outcome = run("compare", correlated(seed, 50, 4, 0), methods="mlr,lasso,mean", folds=4)
        assert outcome.details.choice.trial.name == "mean"
        assert "better than the mean" in outcome.warnings[0]


def test_the_mean_gets_no_r2_from_leaving_one_out():
    scores = run("compare", correlated(0, 20, 3), methods="mean,mlr").details.to_json()["scores"]
    assert np.isnan(scores["mean"]["test"]["r2"])
    assert scores["mlr"]["test"]["r2"] > 0.3


def test_a_weak_test_does_not_make_a_much_worse_model_a_tie():
    data = dated(6, signal=5)
    outcome = run("compare", data.take(np.arange(52)), methods="mean,mlr", test_from=2010)
    assert outcome.details.standings[-1].verdict == "undecided"
    assert outcome.details.choice.trial.name == "mlr"
    assert "too weak to show that any method beats predicting the mean" in outcome.warnings[0]


def test_box_cox_is_offered_only_when_a_test_fails_and_it_is_defined():
    data = correlated(7, 80, 3)
    settings = {"methods": "mlr", "folds": 4}
    assert set(trials(run("compare", data, **settings))) == {"mlr"}
    skewed = data.with_response(np.exp(data.y / 2))
    refit = trials(run("compare", skewed, **settings))["mlr-boxcox"]
    assert abs(refit.outcome.model.scale.power) < 0.2
    assert all(check.passed for check in refit.checks)
    assert set(trials(run("compare", skewed, box_cox_refit=False, **settings))) == {"mlr"}
    details = run("compare", data.with_response(skewed.y - 1), **settings).details
    assert "above zero" in details.refusals["mlr-boxcox"]


def test_selected_inputs_come_from_the_selector_or_the_user():
    settings = QUICK | {"methods": "mlr,gpr", "test_from": 2009, "box_cox_refit": False}
    found = trials(run("compare", dated(8, columns=7), inputs="selected", **settings))
    assert set(found) == {"stepwise", "gpr-selected"}
    assert found["gpr-selected"].variables == found["stepwise"].variables
    assert len(found["stepwise"].variables) < 7
    found = trials(run("compare", dated(8), selected="x1", **settings))
    assert [len(found[name].variables) for name in ("mlr", "mlr-selected", "gpr-selected")] == [
        4,
        1,
        1,
    ]
    with pytest.raises(InputError, match="'x11', which is not a candidate"):
        run("compare", dated(8), selected="x11", **settings)


def test_the_f_ratio_appears_only_under_the_papers_preset():
    settings = {"methods": "mean,mlr", "test_from": 2009, "box_cox_refit": False}
    plain = run("compare", dated(9), **settings).details.to_json()
    assert "f_ratio" not in plain["comparison"]["tests"]["mean"]
    paper = run("compare", dated(9), preset="paper", inputs="all", **settings).details.to_json()
    test, scores = paper["comparison"]["tests"]["mean"], paper["scores"]
    ratio = (scores["mean"]["test"]["rmse"] / scores["mlr"]["test"]["rmse"]) ** 2
    assert [test["f_ratio"], test["f_ratio_p"]] == pytest.approx([ratio, stats.f.sf(ratio, 15, 15)])


def test_the_luck_test_is_run_on_request():
    settings = QUICK | {"methods": "gpr", "folds": 2}
    assert run("compare", correlated(0, 30, 3, 3), **settings).details.luck is None
    assert run("compare", correlated(0, 30, 3, 3), shuffles=19, **settings).details.luck.p == 0.05


def test_stopping_keeps_the_models_that_had_finished():
    cancel = threading.Event()

    class Impatient(Listener):
        def progress(self, stage, done, total):
            if stage == "Testing mlr":
                cancel.set()

    study = Study.from_settings("compare", methods="mean,mlr,gpr")
    outcome = compare.fit(correlated(0, 50, 3), study, Context(1, Impatient(), cancel))
    assert not outcome.complete
    assert set(trials(outcome)) == {"mean"}


@pytest.mark.parametrize("split", [{"folds": 5}, {"test_from": 2006}])
def test_the_error_after_choosing_is_not_flattered(split):
    """Eight equally good methods, whose errors have a standard deviation of 1."""
    random, settings = np.random.default_rng(0), {"methods": "mlr", "box_cox_refit": False}
    details = run("compare", dated(0), **settings, **split).details
    (trial,) = details.trials

    def rival():
        held_out = trial.held_out
        fits = (
            replace(fit, predicted=random.normal(held_out.data.y[fold.test]))
            for fit, fold in zip(held_out.fits, held_out.folds, strict=True)
        )
        return replace(trial, held_out=replace(held_out, fits=tuple(fits)))

    errors = []
    for _ in range(60):
        ranked = standings([rival() for _ in range(8)], details.blockings, 0.05)
        found = replace(details, standings=ranked)
        errors.append([found.held_out.scores.rmse, found.rmse_after_choosing])
    own, corrected = np.mean(errors, axis=0)
    assert own < 0.9 and corrected == pytest.approx(1, abs=0.05)
    assert f"expect an RMSE of {found.rmse_after_choosing:#.3g}." in found.sentences()[1]


def test_a_wild_rival_does_not_spoil_the_error_of_a_simpler_choice():
    """The regression wins whenever its one wild row is left out, but is never recommended."""
    data = correlated(5, 60, 3, signal=4)
    data.values[0] *= 300
    details = run("compare", data, methods="mlr,mean", folds=5, box_cox_refit=False).details
    assert details.choice.trial.name == "mean"
    assert details.rmse_after_choosing == pytest.approx(details.held_out.scores.rmse, rel=0.02)


def test_a_transformed_target_is_also_compared_on_its_own_scale():
    data = correlated(5, 60, 3)
    data = data.with_response(10**data.y)
    details = run("compare", data, methods="mean,mlr", target_transform="log10").details
    (held_out,) = (trial.held_out for trial in details.trials if trial.name == "mlr")
    rmse = np.sqrt(np.mean(np.log10(held_out.observed / held_out.predicted) ** 2))
    assert details.sentences()[3].startswith(f"For log10(y), mlr has the lowest: {rmse:#.3g},")


def test_visits_to_sites_are_paired_as_groups_whether_named_or_found():
    sites = np.arange(120) // 8
    data = correlated(1, 120, 3)
    found, named = (
        run("compare", rows, methods="mean,mlr").details
        for rows in (
            replace(data, ids=sites.astype(str), id_name="site"),
            replace(data, groups=sites.astype(str)),
        )
    )
    assert found.pairing == named.pairing == "15 blocks by group"
    assert found.standings[1].adjusted_p == pytest.approx(named.standings[1].adjusted_p)


def test_a_clear_winner_keeps_its_own_error():
    details = run("compare", correlated(5, 120, 3), methods="mlr,mean", folds=5).details
    assert details.rmse_after_choosing == pytest.approx(details.held_out.scores.rmse, rel=0.01)
    assert details.sentences()[0].startswith("We recommend mlr")
