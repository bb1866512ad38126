import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.models.fit import fit_linear
from fitsieve.models.influence import Influence, standard_percentage_error
from fitsieve.models.scale import TargetScale
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term

RANDOM = np.random.default_rng(3)
X = RANDOM.lognormal(size=(40, 3))
Y = np.exp(1 + X @ [0.2, -0.1, 0.05] + 0.3 * RANDOM.standard_t(3, 40))


def fitted(x=X, y=Y, scale=None, intercept=True):
    data = Dataset.from_arrays(x, y)
    terms = [Candidate.of(Term.of(name)) for name in data.names]
    return fit_linear(data, Study(intercept=intercept), terms, scale or TargetScale())


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", [None, "log10"])
def test_measures_and_flags_match_statsmodels(kind, intercept):
    fit = fitted(scale=TargetScale(kind), intercept=intercept)
    ours, theirs = Influence.of(fit), fit.to_statsmodels().get_influence()
    leverage, cooks_d, dffits = theirs.hat_matrix_diag, theirs.cooks_distance[0], theirs.dffits[0]
    np.testing.assert_allclose(ours.leverage, leverage)
    np.testing.assert_allclose(ours.studentised, theirs.resid_studentized_external)
    np.testing.assert_allclose(ours.cooks_d, cooks_d)
    np.testing.assert_allclose(ours.dffits, dffits)
    p = 3 + intercept
    assert ours.cooks_limit == pytest.approx(stats.f.ppf(0.1, p + 1, 40 - p))
    flagged = (leverage > 3 * p / 40) | (cooks_d > ours.cooks_limit)
    flagged |= abs(dffits) > 2 * np.sqrt(p / 40)
    assert 0 < flagged.sum() < 40
    np.testing.assert_array_equal(ours.flagged, flagged)


def test_a_row_that_alone_decides_a_coefficient_is_flagged_even_in_a_small_table():
    influence = Influence.of(fitted(np.c_[X[:8, :2], np.eye(8)[5]], Y[:8]))
    assert influence.leverage_limit > 1
    assert influence.flags["leverage"].tolist() == [row == 5 for row in range(8)]
    assert np.isnan(influence.cooks_d[5])


def test_rounding_noise_of_a_perfect_fit_flags_nothing():
    flags = Influence.of(fitted(y=X @ [1.0, 2.0, 3.0])).flags
    assert not flags["DFFITS"].any()
    assert not flags["Cook's D"].any()


def test_standard_percentage_error_follows_the_usgs_definitions():
    logged = fitted(scale=TargetScale("log10"))
    s = np.sqrt(logged.to_statsmodels().scale)
    expected = pytest.approx((-100 * (1 - 10**-s), 100 * (10**s - 1)))
    assert standard_percentage_error(logged) == expected
    assert standard_percentage_error(fitted(scale=TargetScale("ln"))) == expected
    assert standard_percentage_error(fitted(scale=TargetScale("boxcox", 0, 1e3))) == expected
    share = 100 * np.sqrt(fitted().to_statsmodels().scale) / Y.mean()
    assert standard_percentage_error(fitted()) == pytest.approx((-share, share))


def test_no_percentage_error_where_it_means_nothing():
    assert standard_percentage_error(fitted(scale=TargetScale("sqrt"))) is None
    assert standard_percentage_error(fitted(y=Y - Y.mean())) is None


def test_a_row_that_alone_spoils_an_exact_fit_does_not_cost_the_report(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (30, 2)), columns=["ca", "mg"])
    table["hardness"] = table.ca + table.mg + 100 * (table.index == 4)
    result = fitsieve.search(
        table, target="hardness", transforms="none", validate=False, out=tmp_path
    )
    assert np.isfinite(result.figure("influence").axes[0].get_ylim()).all()
