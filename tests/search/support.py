import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.methods.search import METHOD
from fitsieve.runtime import Context
from fitsieve.study import Study

# The sieve decides, on the raw columns: what the oracles compute.
BY_FIT = {"rank": "adj-r2", "transforms": "none", "target_transform": "none"}


def by_fit(command="search", **settings):
    return Study.from_settings(command, **BY_FIT | settings)


def default_search(data, threads=1, context=None, **settings):
    """The search method alone, without reading, validation or writing."""
    plan = METHOD.plan(data, Study.from_settings(**settings))
    return METHOD.fit(data, plan.study, context or Context(threads))


def search(data, threads=1, context=None, **settings):
    return default_search(data, threads, context, **BY_FIT | settings)


def subsets(table):
    return [tuple(term for term in row if term >= 0) for row in table.subsets.tolist()]


def correlated(seed, rows, columns, noise=1.0):
    """Candidates that share three factors, and a response made of some of them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    X += 0.6 * random.normal(size=(rows, 3)) @ random.normal(size=(3, columns))
    slopes = random.normal(size=columns) * (random.random(columns) < 5 / columns)
    signs = {f"x{j}": int(sign) for j, sign in enumerate(random.choice([0, 0, 1, -1], columns))}
    return Dataset.from_arrays(X, X @ slopes + noise * random.normal(size=rows), signs=signs)
