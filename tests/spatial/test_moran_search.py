"""The search lists exactly the models that pass the Moran check, whatever its screen rejects."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from search.support import by_fit
from spatial.sites import simulate

from fitsieve.kernels.layout import MORAN, Cutoffs
from fitsieve.methods import method_named
from fitsieve.methods.candidates import candidate_pool
from fitsieve.models.regression import Regression, as_subsets
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.spatial.screen import MoranScreen


def with_trend(visits):
    """Models that lack x0, which runs from west to east, leave a pattern. x1 is a factor."""
    rng = np.random.default_rng(visits)
    site = np.repeat(np.arange(40), rng.integers(1, visits + 1, 40))
    data = simulate(len(site), 12, drift=0, coords=rng.uniform(0, 100, (40, 2))[site])
    data.values[:, 0] = data.coords[:, 0] / 100 + 0.1 * data.values[:, 0]
    data.values[:, 1] = rng.integers(3, size=len(site))
    y = 2.5 * data.values[:, 0] + 0.6 * data.values[:, 2:].sum(axis=1) + rng.normal(size=len(site))
    return replace(data, y=y, levels={"x1": ("a", "b", "c")})


def every_model(data, study):
    candidates = candidate_pool(data, study, data.y).candidates
    regression = Regression.prepare(data, study, candidates, TargetScale(), 4)
    subsets = as_subsets(c for size in range(1, 5) for c in combinations(range(12), size))
    keys, findings = regression.measure(subsets)
    return regression, subsets, keys, findings.p_values[:, MORAN]


@pytest.mark.parametrize("visits", [1, 4])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_screen_rejects_what_the_fit_rejects_outside_its_guard_band(visits, intercept):
    study = by_fit(intercept=intercept, alpha=0.2)
    regression, subsets, keys, p_values = every_model(with_trend(visits), study)
    screen = MoranScreen.of(regression.design, regression.sieve.rules, regression.widest)
    screen.reject(subsets, keys, Cutoffs(*np.zeros((4, 1)), 0))
    assert 0 < np.isnan(keys).sum() < len(keys)
    assert np.isnan(keys).tolist() == (p_values < 0.99 * 0.2).tolist()


@pytest.mark.parametrize("visits", [1, 4])
def test_the_search_lists_the_best_models_that_pass(visits):
    data, search = with_trend(visits), method_named("search")
    study = by_fit(checks="moran", max_terms=4, top=40, alpha=0.2)
    _, subsets, keys, p_values = every_model(data, study)
    expected = subsets[np.argsort(np.where(p_values >= 0.2, keys, np.inf))[:40]]
    found = search.fit(data, search.plan(data, study).study, Context(1)).models
    assert found.subsets.tolist() == expected.tolist()
    assert expected.tolist() != subsets[np.argsort(keys)[:40]].tolist()
