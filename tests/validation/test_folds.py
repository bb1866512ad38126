from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from validation.toy import make_data

from fitsieve.errors import InputError
from fitsieve.study import Study
from fitsieve.validation.folds import make_folds

MONTHS = np.arange("2015-01", "2020-01", dtype="datetime64[M]").astype("datetime64[ns]")


def folds_of(data, min_rows=5, **settings):
    return make_folds(data, Study.from_settings(**settings), min_rows)


@given(st.integers(0, 999), st.integers(24, 90), st.sampled_from(["site", "spatial", "period"]))
def test_dependent_rows_stay_together_and_each_is_tested_once(seed, n, split):
    rng = np.random.default_rng(seed)
    units = rng.integers(0, 15, n)
    coords = rng.random((15, 2))[units]
    data = make_data(n, groups=units.astype(str), coords=coords, time=units.astype(float))
    folds = folds_of(data, n // 2, split=split)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n))
    for fold in folds:
        assert not set(units[fold.train]) & set(units[fold.test])
        assert len(fold.train) >= n // 2


@pytest.mark.parametrize(
    ("n", "columns", "kind"),
    [
        (29, {}, "loo"),
        (60, {}, "loo"),
        (61, {}, "kfold"),
        (60, {"groups": (np.arange(60) % 7).astype(str), "time": MONTHS}, "site"),
        (60, {"groups": np.full(60, "a"), "time": MONTHS}, "forward"),
        (29, {"time": MONTHS[:29]}, "period"),
        (29, {"coords": np.random.default_rng(0).random((29, 2))}, "spatial"),
    ],
)
def test_the_default_suits_the_data(n, columns, kind):
    assert folds_of(make_data(n, **columns)).kind == kind


def test_forward_folds_never_see_their_own_time_or_later():
    time = np.random.default_rng(0).integers(2000, 2020, 80).astype(float)
    folds = folds_of(make_data(80, time=time), 45, split="forward")
    assert len(folds) > 3
    for fold in folds:
        assert list(fold.train) == list(np.flatnonzero(time < time[fold.test].min() - 1))
        assert len(fold.train) >= 45


@pytest.mark.parametrize(("min_rows", "folds", "gap"), [(10, 10, 3), (24, 29, 2), (28, 29, 0)])
def test_periods_keep_the_widest_gap_that_the_checks_allow(min_rows, folds, gap):
    found = folds_of(make_data(29, time=MONTHS[:29]), min_rows)
    assert len(found) == folds
    assert {np.abs(fold.train[:, None] - fold.test).min() for fold in found} == {gap + 1}


def test_spatial_blocks_are_compact_across_the_date_line():
    longitudes = np.array([179.9, -179.9] * 5 + [170.0] * 10) + np.arange(20) * 1e-3
    data = make_data(20, coords=np.column_stack([longitudes, np.zeros(20)]), geographic=True)
    tests = sorted(list(fold.test) for fold in folds_of(data, split="spatial", folds=2))
    assert tests == [list(range(10)), list(range(10, 20))]


def test_folds_grow_in_number_until_the_checks_have_their_rows():
    assert min(len(fold.train) for fold in folds_of(make_data(70), 68)) == 68
    with pytest.raises(InputError, match=r"as few as 40 rows.*need 48.*Raise --folds"):
        folds_of(make_data(50), 48, folds=5)


def test_sorting_the_file_does_not_change_the_folds():
    data = make_data(70)
    backwards = data.take(np.arange(70)[::-1])
    first, second = ([set(d.ids[f.test]) for f in folds_of(d)] for d in (data, backwards))
    assert first == second
    assert first != [set(data.ids[fold.test]) for fold in folds_of(data, seed=1)]


@pytest.mark.parametrize(("start", "tested"), [("2019", 12), ("2019-07-01", 6), (2018, 24)])
def test_test_from_takes_years_and_dates(start, tested):
    (fold,) = folds_of(make_data(60, time=MONTHS), test_from=start)
    assert list(fold.test) == list(range(60 - tested, 60))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_from": "2030"}, "no rows to test.*2015-01-01 to 2019-12-01"),
        ({"test_from": "9999"}, "no rows to test"),
        ({"test_from": "2001"}, "no rows to fit"),
        ({"test_from": "2015-03-01"}, "leaves 2 rows to fit"),
        ({"test_from": "01/02/2019"}, "a year or a date"),
        ({"test_from": "20190101"}, "a year or a date"),
        ({"test_from": "2019", "folds": 3}, "Leave out --split and --folds"),
        ({"split": "site"}, "needs --group"),
        ({"folds": 61}, "there are 60"),
        ({"validate": False, "shuffles": 99}, "cannot be combined"),
    ],
)
def test_bad_requests_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        folds_of(make_data(60, time=MONTHS), **settings)


def test_test_from_needs_times():
    with pytest.raises(InputError, match="--time"):
        folds_of(replace(make_data(), time=None), test_from="2019")
