import threading
import tracemalloc
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from search.support import BY_FIT
from vote.fluorescence import dataset, simulate, widths_from_peaks

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Outcome
from fitsieve.methods.vote import METHOD
from fitsieve.report.page import figures
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.validation import repetition
from fitsieve.validation.folds import make_folds
from fitsieve.validation.nested import run_folds


def vote(data, threads=1, **settings):
    plan = METHOD.plan(data, Study.from_settings("vote", **settings))
    return METHOD.fit(data, plan.study, Context(threads=threads))


def noise(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return Dataset.from_arrays(random.normal(size=(rows, columns)), random.normal(size=rows))


def sparse(rows=80, columns=200):
    data = noise(rows, columns)
    return data.with_response(data.values[:, [5, 50, 150]] @ [2, -2, 2] + 0.3 * data.y)


@pytest.mark.parametrize(("seed", "score"), [(0, "share"), (1, "share"), (2, "votes")])
def test_the_chosen_cells_fall_on_the_planted_peaks(seed, score):
    outcome = vote(dataset(simulate(seed=seed)), max_terms=3, vote_score=score)
    distances = widths_from_peaks(outcome.model.variables)
    assert sorted(distances.argmin(axis=1)) == [0, 1, 2]
    assert distances.min(axis=1).max() < 1


def test_the_papers_ten_cells_cover_the_peaks_and_predict_new_samples():
    frame = simulate(rows=455)
    outcome, new = vote(dataset(frame[:155]), preset="paper"), dataset(frame[155:])
    assert 3 < len(outcome.model.variables) <= 10
    assert widths_from_peaks(outcome.model.variables).min(axis=0).max() < 1
    assert np.std(outcome.model.predict(new) - new.y) < 0.8  # the noise alone gives 0.5
    assert not outcome.exact


def test_a_seed_gives_the_same_answer_on_any_number_of_threads():
    data = dataset(simulate(rows=50))
    one, three, other = (
        vote(data, threads, subsets=30_000, seed=seed) for threads, seed in [(1, 7), (3, 7), (1, 8)]
    )
    assert one.details.standings.equals(three.details.standings)
    assert one.model.to_json() == three.model.to_json()
    assert not one.details.standings.equals(other.details.standings)


def test_the_final_model_is_the_best_of_the_finalists_whatever_the_checks_say():
    data = dataset(simulate(rows=40).iloc[:, :200])
    outcome = vote(data, subsets=2000, finalists=10, max_terms=3, max_vif=1.0001, **BY_FIT)
    names = [candidate.name for candidate in outcome.details.finalists]
    fits = {
        subset: sm.OLS(data.y, sm.add_constant(data.matrix(subset))).fit()
        for size in (1, 2, 3)
        for subset in combinations(names, size)
    }
    best = max(fits, key=lambda subset: fits[subset].rsquared_adj)
    assert outcome.model.variables == best
    np.testing.assert_allclose(outcome.model.coefficients, fits[best].params[1:])
    vif = next(check for check in outcome.fit.checks if check.name == "vif")
    assert (vif.verdict, vif.required) == ("fail", False)


def test_the_vote_looks_for_what_a_forced_term_leaves_unexplained():
    data = noise(60, 200)
    values = data.values.copy()
    values[:, 100:] += 5 * values[:, :1]  # stand-ins for x0, which would fill the final
    data = replace(data, values=values, y=10 * values[:, 0] + values[:, 7] + 0.1 * data.y)
    outcome = vote(data, force="x0", max_terms=2, subsets=5000, vote_score="weighted")
    assert outcome.model.variables == ("x0", "x7")
    assert outcome.details.standings["variable"].iloc[0] == "x7"


def test_groups_exclusive_sets_and_transforms_reach_the_final_search():
    data = sparse()
    grouped = vote(data, together=["x5,x6"], max_terms=3, subsets=5000)
    assert set(grouped.model.variables) == {"x5", "x6", "x50", "x150"}
    apart = vote(data, exclusive=["x5,x50"], max_terms=3, subsets=5000)
    assert len({"x5", "x50"} & set(apart.model.variables)) == 1
    curved = data.with_response(np.exp(data.values[:, 9] ** 2 / 4 + 0.01 * data.y))
    found = vote(curved, transforms="square", target_transform="ln", max_terms=1, subsets=5000)
    assert [term.name for term in found.model.terms] == ["x9^2"]


@pytest.mark.parametrize(
    ("rows", "terms", "size"), [(6, 1, 2), (20, 2, 6), (38, 3, 10), (155, 10, 10), (900, 10, 10)]
)
def test_the_default_sizes_suit_the_rows(rows, terms, size):
    study = METHOD.plan(noise(rows, 50), Study(command="vote")).study
    assert (study.max_terms, study.subset_size) == (terms, size)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"subset_size": 18}, "--subset-size 18 needs at least 22, and there are 20"),
        ({"max_terms": 19}, "--max-terms 19 needs at least 23"),
        ({"subset_size": 12, "finalists": 11}, "above --finalists 11"),
        ({"min_terms": 31}, "only 30 can reach the final"),
        ({"force": "x1,x2", "max_terms": 1}, "no room for the 2 forced"),
        ({"top": "all"}, "Give --top a number"),
        ({"keep": 50}, "--keep must be at most 0.99"),
        ({"checks": "vif"}, "no setting 'checks'"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        vote(noise(20, 50), **settings)


def test_a_wide_field_needs_no_gram_matrix():
    data = sparse(rows=100, columns=6000)
    vote(sparse(), subsets=100, max_terms=3)  # compiling is not the method's memory
    tracemalloc.start()
    outcome = vote(data, max_terms=3, subsets=30_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.model.variables == ("x5", "x50", "x150")
    assert peak < 8 * 6000**2 / 4


def as_frame(data):
    return pd.DataFrame(data.values, columns=data.names).assign(y=data.y)


def test_validation_repeats_the_vote_and_so_is_not_fooled_by_noise():
    result = fitsieve.vote(
        as_frame(noise(40, 400)), target="y", subsets=2000, shuffles=19, **BY_FIT
    )
    held_out = result.validation.held_out
    assert result.fit.r2 > 0.5
    assert held_out.scores.nse < 0.1
    assert result.validation.luck.p > 0.05
    assert len({fit.model.variables for fit in held_out.fits}) > 5
    content = result.to_json()
    assert content["exact"] is False
    assert content["counts"]["models"] == 4 * 2000 + 31_930


@pytest.mark.parametrize(
    ("rename", "expected", "axis"),
    [
        (lambda j: f"{250 + j // 20 * 5}/{400 + j % 20 * 4}", "mean_eem", "Emission (nm)"),
        (lambda j: f"{900 + 2 * j} nm", "mean_spectrum", "Wavelength (nm)"),
        (lambda j: f"otu{j}_{j * j}", None, "Variable, in the table's order"),
    ],
)
def test_the_report_draws_the_variables_as_they_were_measured(rename, expected, axis):
    frame = as_frame(sparse()).rename(columns={f"x{j}": rename(j) for j in range(200)})
    frame = frame.assign(pH=noise(80, 1, seed=3).y)
    result = fitsieve.vote(
        frame, target="y", subsets=2000, max_terms=3, folds=3, shuffles=0, mask_scatter=False
    )
    charts = figures(result)
    assert {"vote_survival", "vote_rounds"} <= set(charts)
    axes = charts["vote_scores"]().axes[0]
    assert axes.get_xlabel() == axis
    dots = {"mean_eem": [420, 440, 440], "mean_spectrum": [910, 1000, 1200], None: [6, 51, 151]}
    assert axes.lines[-1].get_xdata().tolist() == dots[expected]
    assert ({expected, "stable_regions"} <= set(charts)) == bool(expected)


def test_a_table_too_narrow_for_a_vote_is_searched_whole():
    data = noise(30, 5)
    frame = as_frame(data.with_response(data.values[:, 2] + 0.1 * data.y))
    result = fitsieve.vote(frame, target="y", max_terms=1, validate=False)
    assert result.model.variables == ("x2",)
    assert "no vote was needed" in result.outcome.details.sentences()[0]
    assert "vote_scores" not in figures(result)


def test_a_wide_table_runs_fewer_folds_at_once_on_more_threads_each(monkeypatch):
    def spy(data, study, context):
        seen.append((threading.get_ident(), context.threads))
        return Outcome(model=None)

    random, seen = np.random.default_rng(0), []
    data = Dataset.from_arrays(random.normal(size=(50, 40)), random.normal(size=50))
    monkeypatch.setattr(repetition, "ROOM_BYTES", 2 * METHOD.table_copies * data.values.nbytes)
    run_folds(replace(METHOD, fit=spy), data, Study(), make_folds(data, Study(), 10), Context(8))
    workers, threads = map(set, zip(*seen, strict=True))
    assert len(workers) <= 2 and threads == {4}
