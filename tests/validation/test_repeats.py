from dataclasses import replace

import numpy as np
import pytest
from validation.toy import make_data, run

from fitsieve.dataset import Dataset
from fitsieve.validation.repeats import repeats_in

SITES = np.repeat(np.arange(10), 4)


def visits(seed=0, **columns):
    """Ten catchments that keep their attributes, a flow that varies, and an unrelated target."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(10, 6))[SITES], rng.normal(size=40)])
    return Dataset.from_arrays(X, rng.normal(size=10)[SITES] + rng.normal(0, 0.3, 40), **columns)


def test_visits_to_a_site_are_validated_as_if_it_were_named():
    found, named = (run(d, shuffles=19) for d in (visits(), visits(groups=SITES.astype(str))))
    assert found.validation.held_out.predicted == pytest.approx(named.validation.held_out.predicted)
    assert found.validation.luck.scheme == named.validation.luck.scheme
    assert "10 sets with the same x0, x1" in found.warnings[-1]
    assert named.warnings == found.warnings[:-1]
    assert "(10-fold cross-validation by set of rows with" in found.validation.error_sentence


@pytest.mark.parametrize("columns", [{}, {"time": np.tile(np.arange(4.0), 10)}])
def test_noise_that_repeats_by_site_does_not_beat_luck(columns):
    runs = (run(visits(seed, **columns), shuffles=19, validate=None) for seed in range(12))
    assert sum(result.validation.luck.p <= 0.05 for result in runs) <= 2


def test_rows_with_one_id_stay_together():
    data = replace(make_data(40), ids=SITES.astype(str), id_name="station")
    held_out = run(data).validation.held_out
    assert len(set(zip(SITES, held_out.fold, strict=True))) == len(held_out.folds) == 10
    assert held_out.folds.description == "10-fold cross-validation by station"


def test_ordinary_ties_make_no_sites():
    rng = np.random.default_rng(0)
    rounded, sparse = rng.integers(1, 12, 60), np.maximum(rng.normal(size=60), 0)
    forms = [rounded, np.log(rounded), 1 / rounded]
    area_and_share = [sparse, sparse * rng.uniform(1, 9, 60)]
    X = np.column_stack([*forms, *area_and_share, *rng.integers(0, 3, (5, 60))])
    assert repeats_in(Dataset.from_arrays(X, rng.normal(size=60))) is None


def test_weather_that_stations_share_leaves_a_series_in_time():
    assert repeats_in(visits(time=SITES.astype(float))) is None
