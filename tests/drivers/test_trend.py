import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import fitsieve
from fitsieve.dataset import Dataset
from fitsieve.methods.trend import Trend
from fitsieve.models.fit import fit_linear
from fitsieve.models.scale import TargetScale
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term


def serial_noise(seed, count, serial):
    return lfilter([1], [1, -serial], np.random.default_rng(seed).normal(size=count + 200))[200:]


def trend_of(times, y, **columns):
    data = Dataset.from_arrays(np.c_[times], y, time=times, **columns)
    study = Study.from_settings(checks="none")
    return Trend.of(
        fit_linear(data, study, [Candidate.of(Term.of("x0"))], TargetScale()).model, data
    )


def test_a_long_series_agrees_with_statsmodels():
    times = np.arange(600.0)
    y = 0.002 * times + serial_noise(0, 600, 0.6)
    peer = sm.GLSAR(y, sm.add_constant(times), 1)
    theirs, ours = peer.iterative_fit(20), trend_of(times, y)
    assert ours.serial == pytest.approx(peer.rho[0], abs=0.02)
    assert [ours.lower, ours.upper] == pytest.approx(theirs.conf_int()[1], abs=0.2 * theirs.bse[1])


@pytest.mark.parametrize(("count", "serial"), [(30, 0), (30, 0.7), (120, 0.9)])
def test_serial_noise_seldom_passes_for_a_trend(count, serial):
    times = np.arange(float(count))
    found = [trend_of(times, serial_noise(seed, count, serial)).p for seed in range(200)]
    assert 0.005 <= np.mean(np.array(found) <= 0.05) <= 0.08


def test_sites_that_share_their_weather_count_once():
    times, y = np.arange(40.0), serial_noise(1, 40, 0.5)
    levels = np.repeat([0, 5, 9], 40)
    together = trend_of(np.tile(times, 3), np.tile(y, 3) + levels, groups=levels.astype(str))
    assert together.p == pytest.approx(trend_of(times, y).p)


def test_a_trend_is_reported_by_the_year_and_makes_time_a_firm_driver():
    dates = pd.date_range("2005-01-15", periods=120, freq="30D")
    years = 2005 + np.arange(120) * 30 / 365.25
    y = 0.3 * (years - 2005) + 0.3 * serial_noise(2, 120, 0.3)
    table = pd.DataFrame({"date": dates, "yr": years, "temp": serial_noise(3, 120, 0), "y": y})
    result = fitsieve.search(table, target="y", time="date", shuffles=9)
    assert "per day" in str(
        fitsieve.search(
            table.assign(date=pd.date_range("2020", periods=120, freq="h")),
            target="y",
            time="date",
            validate=False,
        )
    )
    assert result.trend.lower < 0.3 < result.trend.upper and result.trend.p < 1e-3
    assert "a trend is shown" in str(result) and "per year" in str(result)
    assert [driver.term for driver in result.drivers.with_verdict("firm")] == ["yr"]
    assert (
        fitsieve.search(
            table, target="y", time="date", force="temp", exclude="yr", validate=False
        ).trend
        is None
    )
