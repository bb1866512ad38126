"""A small method with a choice inside it, and helpers to run it."""

import numpy as np
from search.support import by_fit

from fitsieve.dataset import Dataset
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.candidates import candidate_pool
from fitsieve.methods.response import first_scale
from fitsieve.models.fit import fit_linear
from fitsieve.runtime import Context
from fitsieve.terms import design_matrix
from fitsieve.workflow.pipeline import analyse, plan_for


def plan(data, study):
    return Plan(study=study, work=0.001, min_rows=5)


def fit(data, study, context):
    """The forced terms, and the one other candidate that fits best beside them."""
    scale = first_scale(data, study)
    response = scale.forward(data.y)
    pool = candidate_pool(data, study, response).candidates
    forced = [candidate for candidate in pool if candidate.forced]

    def unexplained(candidate):
        terms = [term for c in (*forced, candidate) for term in c.terms]
        design = np.column_stack([np.ones(len(data)), design_matrix(terms, data)])
        return np.sum((response - design @ np.linalg.lstsq(design, response)[0]) ** 2)

    free = [candidate for candidate in pool if not candidate.forced]
    found = fit_linear(data, study, [*forced, min(free, key=unexplained)], scale)
    return Outcome(model=found.model, score=found.key, fit=found)


BEST_ONE = Method(name="best-one", plan=plan, fit=fit)


def make_data(n=30, p=4, slope=1.0, seed=0, **columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return Dataset.from_arrays(X, 10 + slope * X[:, 0] + rng.normal(size=n), **columns)


def run(data, method=BEST_ONE, new_rows=None, context=None, **settings):
    if settings.get("validate") is not False:
        settings.setdefault("shuffles", 0)
    study = by_fit(**{"checks": "none"} | settings)
    return analyse(method, plan_for(method, data, study), data, new_rows, context or Context(1))
