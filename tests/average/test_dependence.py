"""Repeat visits and series count for what they are worth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.methods.dependence import Dependence


@given(st.integers(0, 99), st.sampled_from([0, 0.3, 0.9]), st.sampled_from([0, 0.5, 0.95]))
def test_whitening_undoes_the_stated_correlation(seed, share, serial):
    random = np.random.default_rng(seed)
    sites, times = random.integers(0, 4, 20), random.permutation(60)[:20].astype(float)
    data = Dataset.from_arrays(np.eye(20), times, groups=sites.astype(str), time=times)
    dependence = replace(Dependence.of(data), site_share=share, serial=serial)
    dependence = replace(dependence, times=times)
    in_time = float(serial) ** np.abs(times[:, None] - times)
    correlation = (sites[:, None] == sites) * (share + (1 - share) * in_time)
    whitening = dependence.whiten(np.eye(20))
    assert whitening.T @ correlation @ whitening == pytest.approx(np.eye(20), abs=1e-9)
    assert dependence.log_determinant == pytest.approx(np.linalg.slogdet(correlation)[1], abs=1e-9)


def visits(seed, sites, slope, each=10):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(sites, 10))).add_prefix("x")
    frame = frame.assign(y=slope * frame.x0 + random.normal(size=sites), site=range(sites))
    frame = frame.loc[frame.index.repeat(each)].reset_index(drop=True)
    return frame.assign(y=frame.y + 0.5 * random.normal(size=len(frame)))


@pytest.mark.parametrize("method", [fitsieve.search, fitsieve.average])
@pytest.mark.parametrize(("slope", "each", "most"), [(0, 10, 1.12), (2, 10, 0.7), (0, 30, 1.12)])
def test_site_attributes_are_weighed_by_the_number_of_sites(method, slope, each, most):
    new, ratios = visits(99, 300, slope, 1), []
    for frame in (visits(seed, 15, slope, each) for seed in range(8)):
        result = method(frame, target="y", group="site", validate=False)
        errors = result.predict(new)["prediction"] - new.y
        ratios.append(np.sqrt(np.mean(errors**2) / np.mean((new.y - frame.y.mean()) ** 2)))
        assert any("correlate" in note for note in result.notes)
    assert np.mean(ratios) < most  # as independent rows, noise gives 1.6


def test_unrelated_smooth_series_seldom_make_an_equation():
    sizes = []
    for random in map(np.random.default_rng, range(10)):
        frame = pd.DataFrame(random.normal(size=(120, 9)).cumsum(axis=0)).add_prefix("x")
        result = fitsieve.search(frame.assign(t=range(120)), target="x0", time="t", validate=False)
        sizes.append(len(result.model.terms))
    assert np.mean(sizes) < 1


def test_independent_rows_lose_nothing_by_a_named_group():
    frame = visits(0, 90, 2, 1).assign(site=np.arange(90) % 9)
    named = fitsieve.search(frame, target="y", group="site", validate=False)
    plain = fitsieve.search(frame.drop(columns="site"), target="y", validate=False)
    assert named.model.describe() == plain.model.describe()
