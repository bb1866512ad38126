"""The search beside a statsmodels loop and R's leaps. Ours is `seconds.search`."""

from __future__ import annotations

import random
import time
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd
import statsmodels.api as sm
from harness import BY_FIT, DATA, THREADS, Row, run_r, show
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fitsieve

TARGET = "log_chloride"
SIGNS = DATA / "bench/signs.csv"
LEAPS = """
arguments <- commandArgs(TRUE); table <- read.csv(arguments[1], check.names = FALSE)[, -1]
x <- as.matrix(table[, -1]); size <- as.integer(arguments[2]); best <- Inf
for (i in seq_len(as.integer(arguments[3]))) best <- min(best, system.time(capture.output(
  found <- suppressWarnings(leaps::regsubsets(x, table[, 1], nvmax = size, really.big = TRUE))))[3])
chosen <- summary(found)$which[, -1]
cat(best, "\\n")
for (row in seq_len(size)) cat(colnames(chosen)[chosen[row, ]], "\\n", sep = "\\t")
"""


def lakes(shape: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"bench/lakes_{shape}.csv")


def ours(table: pd.DataFrame, repeats: int = 5, **settings: Any) -> tuple[float, Any]:
    settings = {"target": TARGET, "threads": THREADS, "validate": False} | BY_FIT | settings
    results = [fitsieve.search(table, **settings) for _ in range(repeats)]
    return min(result.seconds["search"] for result in results), results[-1]


def leaps(path: Any, size: int, repeats: int = 1) -> tuple[float, list[set[str]]]:
    """Its time, and its best subset of each size."""
    seconds, *subsets = run_r(LEAPS, path, size, repeats)
    return float(seconds), [set(line.strip().split("\t")) for line in subsets]


@cache
def statsmodels_rate() -> float:
    """Models a second in a plain loop that checks VIF, F and t, on subsets of the 29 x 48 table."""
    table, chooser = lakes("29x48"), random.Random(0)
    y, X = table[TARGET].to_numpy(), table.iloc[:, 2:].to_numpy()
    started, count = time.perf_counter(), 3000
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(count):
            design = sm.add_constant(X[:, chooser.sample(range(48), 6)])
            if all(variance_inflation_factor(design, j) <= 5 for j in range(1, 7)):
                fit = sm.OLS(y, design).fit()
                _ = fit.f_pvalue <= 0.05 and fit.pvalues[1:].max() <= 0.05
    return count / (time.perf_counter() - started)


def agreement(result: Any, theirs: list[set[str]]) -> str:
    same = [set(names) for names in result.outcome.details.best_of_size.names] == theirs
    return "same winners" if same else "**different winners**"


def measure() -> Iterator[Row]:
    seconds, result = ours(lakes("29x48"), signs=SIGNS, max_terms=6, top="all")
    details = result.outcome.details
    yield Row(
        "Search 29 x 48, up to 6 terms, all checks, every passing model",
        seconds,
        "statsmodels loop (from its rate)",
        details.space.total / statsmodels_rate(),
        50_000,
        remark=f"{details.passed:,} pass",
    )
    for shape, size, repeats in (("29x48", 6, 3), ("29x73", 6, 1), ("450x73", 5, 3)):
        label = f"Search {shape.replace('x', ' x ')}, up to {size} terms"
        theirs, winners = leaps(DATA / f"bench/lakes_{shape}.csv", size, repeats)
        seconds, result = ours(lakes(shape), max_terms=size, checks="none", top=1)
        yield Row(
            f"{label}, best fit", seconds, "leaps", theirs, 20, remark=agreement(result, winners)
        )
        seconds, _ = ours(lakes(shape), max_terms=size, signs=SIGNS)
        yield Row(f"{label}, best 100 with all checks", seconds, "leaps, best fit", theirs, 1)

    free, result = ours(lakes("29x73"), max_terms=6, signs=SIGNS)
    names = list(lakes("29x73").columns[2:])
    constraints = {
        "a forced term": {"force": names[4], "max_terms": 7},
        "ten exclusive sets": {"exclusive": [names[i : i + 3] for i in range(0, 30, 3)]},
        "three groups": {"together": [names[i : i + 2] for i in range(0, 6, 2)]},
    }
    for label, settings in constraints.items():
        seconds, bound = ours(lakes("29x73"), **{"max_terms": 6, "signs": SIGNS} | settings)
        as_many = free * bound.outcome.details.space.total / result.outcome.details.space.total
        yield Row(f"Search 29 x 73 with {label}", seconds, "as many unconstrained", as_many, 0.5)


if __name__ == "__main__":
    show(measure())
