"""Stepwise selection against R's step, which must end at the same terms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd
from harness import BY_FIT, DATA, THREADS, Row, run_r, show, timed

from fitsieve.dataset import Dataset
from fitsieve.method import Outcome
from fitsieve.methods import stepwise
from fitsieve.runtime import Context
from fitsieve.study import Study

TABLE = DATA / "bench" / "lakes_450x73.csv"
R_STEP = """
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])[-1]
full <- lm(log_chloride ~ ., table)
empty <- lm(log_chloride ~ 1, table)
walk <- function() step(get(arguments[2]), formula(full), direction = "both", trace = 0)
seconds <- Inf
for (i in 1:2) seconds <- min(seconds, system.time(fit <- walk())[["elapsed"]])
cat(seconds, names(coef(fit))[-1], sep = "\\n")
"""


def ours(data: Dataset, **settings: str) -> Outcome:
    """From the clean table to the final statistics and checks."""
    study = stepwise.plan(data, Study.from_settings("stepwise", **BY_FIT, **settings)).study
    return stepwise.fit(data, study, Context(THREADS))


def measure() -> Iterator[Row]:
    frame = pd.read_csv(TABLE, index_col=0)
    y = frame.pop("log_chloride").to_numpy()
    data = Dataset.from_arrays(frame.to_numpy(), y, list(frame))
    for start in ("empty", "full"):
        peer_seconds, *terms = run_r(R_STEP, TABLE, start)
        seconds, outcome = timed(partial(ours, data, selections="stepwise-aic", start=start), 5)
        assert outcome.model and set(outcome.model.variables) == set(terms)
        job = f"Stepwise by AIC from the {start} model, 450 x 73"
        yield Row(job, seconds, "R's step", float(peer_seconds), 10)
    seconds, _ = timed(partial(ours, data, start="full"))
    job = "All seven selection methods, 450 x 73"
    yield Row(job, seconds, "R's step", float(peer_seconds), 10, remark="R runs one, from full")


if __name__ == "__main__":
    show(measure())
