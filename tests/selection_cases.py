"""Tables and a runner for the tests of stepwise, pcr and compare."""

import numpy as np
import pandas as pd
from search.support import by_fit

from fitsieve.dataset import Dataset
from fitsieve.methods import method_named
from fitsieve.runtime import Context

_TABLES = {
    "ozone": ("ozone/la_ozone_1976.csv", "O3", slice(None)),
    "lakes": ("bench/lakes_450x73.csv", "log_chloride", slice(1, None)),
    "algae": ("algae_rivers/algae.csv", "a1", slice(12)),
}


def real_table(shared, name):
    file, target, columns = _TABLES[name]
    frame = pd.read_csv(shared / file).iloc[:, columns].dropna()
    y, levels = frame.pop(target), {}
    for column in frame.select_dtypes(exclude="number"):
        frame[column], labels = pd.factorize(frame[column], sort=True)
        levels[column] = tuple(labels)
    return Dataset.from_arrays(frame.to_numpy(float), y, list(frame), target, levels=levels)


def correlated(seed, rows, columns, signal=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 2)) @ random.normal(
        size=(2, columns)
    )
    y = signal * X[:, :3] @ [1.0, -0.6, 0.3] + random.normal(size=rows)
    return Dataset.from_arrays(X, y)


def run(command, data, **settings):
    method = method_named(command)
    plan = method.plan(data, by_fit(command, **settings))
    return method.fit(data, plan.study, Context(1))
