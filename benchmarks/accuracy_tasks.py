"""Real prediction tasks, and the one way to score a method on them.

A method is fitted to a few random rows and predicts all the others. Its score is its RMSE divided
by the RMSE of the training mean, so 1 is useless and lower is better.

Only the `design` tasks had a say in the defaults. The other sets have other targets.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import DATA

Predictor = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], np.ndarray]

_FEWEST_TEST_ROWS = 40
_FILES = {
    "lakes": "nla2007_lakes/ltmData.csv",
    "rivers": "gages2_nitrate/conus.csv",
    "streams": "nrsa_streamcat/nrsa_northern_appalachians.csv",
    "sewage": "uci_water_treatment/water_treatment.csv",
    "algae": "algae_rivers/algae.csv",
    "estuary": "old_woman_creek_monthly/owc_monthly.csv",
    "los angeles": "ozone/la_ozone_1976.csv",
    "london": "ozone/marylebone_hourly_2003_2004.csv",
    "new york": "ozone/ny_airquality_1973.csv",
    "beaches": "casco_beaches/beaches_data.csv",
    "georgia": "georgia_gwr/GData_utm.csv",
    "concrete": "taylorfit_samples/concrete_data.csv",
    "cars": "taylorfit_samples/auto-mpg.csv",
    "gasoline": "nir/gasoline.csv",
    "meat": "nir/tecator.csv",
}


class Task(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series


@cache
def _table(source: str) -> pd.DataFrame:
    frame = pd.read_csv(DATA / _FILES[source], na_values="?", low_memory=False)
    if source == "lakes":  # a negative land cover or elevation is an error in the file
        frame = frame[(frame[list(lake_signs())] >= 0).all(axis=1)]
    return frame.apply(pd.to_numeric, errors="coerce")


@cache
def lake_signs() -> dict[str, int]:
    """The lakes' 73 candidates, with their model-labelled expected signs."""
    return dict(pd.read_csv(DATA / "bench/signs.csv").to_numpy().tolist())


def _task(name: str, source: str, target: str, columns: Sequence[str], log: bool = False) -> Task:
    columns = [column for column in columns if column != target]
    frame = _table(source).dropna(subset=[*columns, target])
    frame = frame[frame[target] > 0] if log else frame
    y = frame[target].astype(float)
    return Task(name, frame[columns].astype(float), np.log10(y) if log else y)


def _span(source: str, first: str | None = None, last: str | None = None) -> list[str]:
    return list(_table(source).loc[:, first:last])


def _lakes(target: str, log: bool = True) -> Task:
    return _task(f"lakes {target}", "lakes", target, list(lake_signs()), log)


def _catchment() -> list[str]:
    return _span("rivers", "HYDRO_DISTURB_INDX", "SLOPE_PCT")


def _influent() -> list[str]:
    return [c for c in _table("sewage") if c[-2:] in ("-E", "-P", "-D") and "RD-" not in c]


def _weather() -> list[str]:
    return [column for column in _span("estuary", "atemp_mean") if column != "bp_mean"]


def river_nitrate() -> Task:
    return _task("river nitrate", "rivers", "Cmean", _catchment(), log=True)


def twelve() -> Iterator[Task]:
    """The tasks that the targets are set on."""
    yield from map(_lakes, ["CL", "NTL", "PTL", "CHLA"])
    yield river_nitrate()
    watershed = [column for column in _span("streams")[11:] if column.endswith("Ws")]
    yield _task("invertebrates", "streams", "MMI_BENT", watershed)
    yield _task("ozone", "los angeles", "O3", _span("los angeles"))
    yield _task("effluent COD", "sewage", "DQO-S", _influent(), log=True)
    yield _task("river chlorophyll", "algae", "Chla", _span("algae", "mxPH", "PO4"), log=True)
    yield _task("estuary oxygen", "estuary", "do_mgl_mean", _weather())
    yield _task("concrete", "concrete", _span("concrete")[-1], _span("concrete"))
    yield _task("fuel use", "cars", "MPG", _span("cars"))


def design() -> Iterator[Task]:
    from sklearn.datasets import load_diabetes

    yield from map(_lakes, ["COND", "TURB", "DOC", "SO4"])
    yield _lakes("PH_FIELD", log=False)
    chemistry = "NTL PTL COND DOC COLOR SIO2 DEPTHMAX ELEV_PT LakeArea TmeanW PH_FIELD"
    yield _task("Secchi depth", "lakes", "SECMEAN", chemistry.split())
    yield _task("base flow", "rivers", "BFI_AVE", _catchment())
    yield _task("runoff", "rivers", "RUNAVE7100", _catchment())
    yield _task("soil carbon", "rivers", "OMAVE", _catchment(), log=True)
    yield _task("effluent BOD", "sewage", "DBO-S", _influent(), log=True)
    yield _task("settled solids", "sewage", "SS-D", _span("sewage", "Q-E", "COND-P"))
    yield _task("algae", "algae", "a1", _span("algae", "mxPH", "Chla"))
    sonde = [*_span("estuary", "temp_mean", "turb_median"), *_weather()]
    yield _task("estuary nitrate", "estuary", "no23f", sonde)
    yield _task("estuary turbidity", "estuary", "turb_median", sonde, log=True)
    yield _task("London ozone", "london", "o3", _span("london", "ws"))
    yield _task("New York ozone", "new york", "Ozone", _span("new york")[-6:])
    yield _task(
        "inversion height",
        "los angeles",
        "ibh",
        ["vh", "wind", "humidity", "temp", "dpg", "vis", "doy"],
    )
    shore = ["Rain48", "Salinity", "Air_Temp", "Water_Temp", "DOY", "Year"]
    yield _task("beach bacteria", "beaches", "Bacteria", shore, log=True)
    yield _task("graduates", "georgia", "PctBach", _span("georgia", "Latitude", "PctBlack"))
    yield _task("concrete water", "concrete", _span("concrete")[3], _span("concrete")[:-1])
    local = [column for column in _span("streams")[11:] if column.endswith("Cat")]
    nearby = [
        column for column in local if not column.startswith(("Pop", "HU", "PctUrb", "PctImp"))
    ]
    yield _task("housing", "streams", "HUDen2010Cat", nearby, log=True)
    yield _task("wetness", "streams", "AvgWetIndxCat", local)
    areas = [column for column in _span("lakes") if column.endswith(("Km2_300m", "Km2_3000m"))]
    yield _task("lake magnesium", "lakes", "MG", [*areas, "DEPTHMAX", "TmeanW"], log=True)
    yield Task("diabetes", *load_diabetes(return_X_y=True, as_frame=True, scaled=False))


def aside() -> Iterator[Task]:
    """Tasks that were first scored once the defaults were settled."""
    yield from map(_lakes, ["CA", "K", "SIO2"])
    ions = ["COND", "ANC", "TOC", "TURB", "SO4", "PH_FIELD", "DEPTHMAX", "ELEV_PT", "TmeanW"]
    yield _task("lake colour", "lakes", "COLOR", ions)
    yield _task("water table", "rivers", "WTDEPAVE", _catchment())
    yield _task("fertiliser", "rivers", "NITR_APP_KG_SQKM", _catchment())
    yield _task("effluent solids", "sewage", "SS-S", _influent(), log=True)
    sonde = [*_span("estuary", "temp_mean", "turb_median"), *_weather()]
    yield _task("estuary chlorophyll", "estuary", "chla_n", sonde, log=True)
    yield _task("London PM10", "london", "pm10", _span("london", "ws", "co"))
    yield _task("river oxygen", "algae", "mnO2", _span("algae", "mxPH", "PO4"))


def spectra() -> Iterator[Task]:
    yield _task("gasoline", "gasoline", "octane", _span("gasoline"))
    channels = [c for c in _span("meat") if c not in ("fat", "water", "protein")]
    yield from (_task(f"meat {part}", "meat", part, channels) for part in ("fat", "protein"))


def draws(
    tasks: Iterable[Task], sizes: Sequence[int], count: int, fewest: int = _FEWEST_TEST_ROWS
) -> Iterator[tuple[Task, Task, int]]:
    """The training rows, the test rows and the number of each draw."""
    for name, X, y in tasks:
        for size in (size for size in sizes if len(X) - size >= fewest):
            for draw in range(count):
                train, test = np.split(np.random.default_rng(draw).permutation(len(X)), [size])
                varying = X.loc[:, X.iloc[train].nunique() > 1]
                fitted, tested = (Task(name, varying.iloc[i], y.iloc[i]) for i in (train, test))
                yield fitted, tested, draw


def score(predict: Predictor, train: Task, test: Task) -> float:
    errors = test.y.to_numpy() - predict(train.X, train.y, test.X)
    return float(np.sqrt(np.mean(errors**2) / np.mean((test.y - train.y.mean()) ** 2)))
