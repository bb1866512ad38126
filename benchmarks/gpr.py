"""The Gaussian process against scikit-learn's, with the same kernel and number of starts."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import THREADS, Row, show, timed
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits

from fitsieve.dataset import Dataset
from fitsieve.methods import gpr
from fitsieve.models.gpr import GprModel
from fitsieve.runtime import Context
from fitsieve.study import Study

INPUTS = 4
SAME_LIKELIHOOD = 1e-3


def simulated(rows: int) -> Dataset:
    """Standardised, so that both sides see the same numbers."""
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, INPUTS))
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + 0.3 * X[:, 2] + 0.3 * random.normal(size=rows)
    return Dataset.from_arrays(
        (X - X.mean(axis=0)) / X.std(axis=0, ddof=1), (y - y.mean()) / y.std()
    )


def peer(data: Dataset, starts: int) -> GaussianProcessRegressor:
    kernel = ConstantKernel() * RBF(np.ones(INPUTS)) + WhiteKernel()
    regressor = GaussianProcessRegressor(kernel, n_restarts_optimizer=starts - 1, random_state=0)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(THREADS):
        return regressor.fit(data.values, data.y)


def ours(data: Dataset, starts: int) -> GprModel:
    study = gpr.plan(data, Study(gpr_starts=starts, gpr_prior=False, transforms=("none",))).study
    with threadpool_limits(1):  # as in a run, where the threads take a start or a fold each
        model = gpr.fit(data, study, Context(THREADS)).model
    assert isinstance(model, GprModel)
    return model


def measure() -> Iterator[Row]:
    for rows, starts, repeats in ((256, 1, 3), (256, 4, 2), (1500, 1, 1)):
        data = simulated(rows)
        peer_seconds, theirs = timed(partial(peer, data, starts), repeats)
        seconds, model = timed(partial(ours, data, starts), repeats)
        # scikit-learn itself judges our parameters.
        found = np.log([model.signal_sd**2, *model.length_scales, model.noise_sd**2])
        gain = theirs.log_marginal_likelihood(found) - theirs.log_marginal_likelihood()
        assert gain > -SAME_LIKELIHOOD, gain
        job = f"Gaussian process, {rows:,} rows, {starts} start{'s' * (starts > 1)}"
        remark = f"log likelihood {gain:+z.3f} against the peer's"
        yield Row(job, seconds, "scikit-learn", peer_seconds, 3, remark=remark)


if __name__ == "__main__":
    show(measure())
