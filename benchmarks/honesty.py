"""A seeded simulation of whether the luck test, drivers, errors and intervals tell the truth.

Each data set gets the default search, which then predicts 200 new rows. Run
`python benchmarks/honesty.py [--sets 200] [--shuffles 199] [CASE ...]`; docs/accuracy.md holds
the tables that it prints.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from fitsieve.dataset import Array, Dataset
from fitsieve.methods import method_named
from fitsieve.result import Result
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import design_matrix
from fitsieve.workflow.pipeline import analyse, plan_for

ROWS, NEW_ROWS, CANDIDATES, FAMILIES = 29, 200, 36, 6
UNEQUAL_SIZES = (1, 1, 1, 2, 2, 3, 3, 4, 5, 7)
LOG_SPREAD = 0.4  # the standard deviation of a logged target's log10
PLANTED_R2 = 1 / (1 + 0.8**2)

# For a number of rows, old then new: their correlation, and the columns that tell fitsieve of it.
Dependence = Callable[[np.random.Generator, int], tuple[Array, dict[str, Any]]]


def independent(_: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    return np.eye(rows), {}


def grouped(_: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """Ten sites of unequal size hold 70% of the variance. New rows come from new sites."""
    sites = np.concatenate([np.repeat(range(10), UNEQUAL_SIZES), 10 + np.arange(NEW_ROWS)])
    return 0.7 * (sites[:, None] == sites) + 0.3 * np.eye(rows), {"groups": sites.astype(str)}


def serial(_: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """One series with a lag-one correlation of 0.7. New rows continue it."""
    times = np.arange(float(rows))
    return 0.7 ** np.abs(times[:, None] - times), {"time": times}


def spatial(rng: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """Correlation falls by e over 0.3 of a square's side. New rows lie in the same square."""
    places = rng.random((rows, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return np.exp(-distances / 0.3), {"coords": places}


def seasonal(_: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """Monthly rows. A yearly cycle, whose phase differs by column, holds 70% of the variance."""
    months = np.arange(float(rows))
    cycle = np.cos(2 * np.pi * (months[:, None] - months) / 12)
    return 0.7 * cycle + 0.3 * np.eye(rows), {"time": months}


def events(rng: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """Storms of three days, weeks apart, hold 80% of the variance. Only the dates are named."""
    storms = np.arange(rows) // 3
    days = np.cumsum(rng.integers(20, 90, rows))[storms] + np.arange(rows) % 3
    dates = np.datetime64("2020-01-01", "s") + days * np.timedelta64(1, "D")
    return 0.8 * (storms[:, None] == storms) + 0.2 * np.eye(rows), {"time": dates}


def survey(rng: np.random.Generator, rows: int) -> tuple[Array, dict[str, Any]]:
    """Each place is visited on a day of its own, and is alike only to those before and after."""
    correlation, times = serial(rng, rows)
    return correlation, times | spatial(rng, rows)[1]


@dataclass(frozen=True, eq=False)
class Truth:
    everything: Dataset  # the old rows, then the new
    rows: int
    signal: Array  # on the modelled scale
    variables: frozenset[str]


@dataclass(frozen=True)
class Case:
    """`r2` is the share of variance that three candidates explain; the first is forced if asked.

    Real candidates are drawn from the catchments, and the three are then any three.
    """

    dependence: Dependence
    r2: float = 0.0
    forced: bool = False
    rows: int = ROWS
    is_real: bool = False
    is_logged: bool = False

    def draw(self, seed: int) -> Truth:
        rng, count = np.random.default_rng(seed), self.rows + NEW_ROWS
        correlation, columns = self.dependence(rng, count)
        draws = np.linalg.cholesky(correlation) @ rng.normal(
            size=(count, CANDIDATES + FAMILIES + 1)
        )
        own, shared, noise = np.split(draws, [CANDIDATES, -1], axis=1)
        X = (own + shared[:, np.arange(CANDIDATES) % FAMILIES]) / np.sqrt(2)
        true = np.arange(1 if self.forced else 3)
        signal = X[:, true].sum(axis=1) / np.sqrt(len(true))
        if self.is_real:
            from accuracy_tasks import river_nitrate

            X = rng.permutation(river_nitrate().X.to_numpy())[:count]
            true = rng.choice(X.shape[1], 3, replace=False)
            signal = _standardised(_planted_forms(X[:, true]) @ rng.choice([-1, 1], 3))
        signal = np.sqrt(self.r2) * signal
        y = signal + np.sqrt(1 - self.r2) * noise[:, 0]
        if self.is_logged:
            signal, y = LOG_SPREAD * signal, 10 ** (LOG_SPREAD * y)
        names = frozenset(f"x{place}" for place in true if self.r2)
        return Truth(Dataset.from_arrays(X, y, **columns), self.rows, signal, names)

    @property
    def settings(self) -> dict[str, Any]:
        scale = {"target_transform": "log10"} if self.is_logged else {}
        return {"force": ["x0"] * self.forced, **scale}


def _standardised(values: Array) -> Array:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _planted_forms(X: Array) -> Array:
    """A long-tailed amount acts through its logarithm, or one row would hold its whole effect."""
    is_tailed = (X.min(axis=0) >= 0) & ((_standardised(X) ** 3).mean(axis=0) > 2)
    return _standardised(np.where(is_tailed, np.log(np.abs(X) + 0.3 * np.abs(X).mean(axis=0)), X))


_DESIGNS = {"": independent} | {
    f"-{design.__name__}": design for design in (grouped, serial, spatial, seasonal, events, survey)
}
CASES = {
    **{f"noise{name}": Case(design) for name, design in _DESIGNS.items()},
    "noise-real": Case(independent, rows=30, is_real=True),
    "forced-only": Case(independent, 0.9, forced=True),
    **{f"signal{name}": Case(design, 0.9) for name, design in _DESIGNS.items()},
    "planted-30": Case(independent, PLANTED_R2, rows=30, is_real=True, is_logged=True),
    "planted-60": Case(independent, PLANTED_R2, rows=60, is_real=True, is_logged=True),
    "planted-150": Case(independent, PLANTED_R2, rows=150, is_real=True, is_logged=True),
}


def simulate(case: Case, sets: int, first: int = 0, **settings: Any) -> pd.DataFrame:
    """A row for each data set. A figure that does not apply to one is NaN."""
    study = Study.from_settings(top=1, **case.settings, **settings)
    seeds = range(first, first + sets)
    return pd.DataFrame([_trial(case.draw(seed), replace(study, seed=seed)) for seed in seeds])


def _trial(truth: Truth, study: Study) -> dict[str, float]:
    data, new = map(truth.everything.take, np.split(np.arange(len(truth.signal)), [truth.rows]))
    method = method_named("search")
    result = analyse(method, plan_for(method, data, study), data, new, Context(threads=1))
    luck = result.validation.luck
    found = {"rejected": float(luck is not None and luck.p <= 0.05)}
    if result.model is None:  # nothing is claimed, so there is no error or interval to judge
        return found
    return found | _of_predictions(result, new) | _of_claims(result, truth)


def _of_predictions(result: Result, new: Dataset) -> dict[str, float]:
    table, held_out = result.predictions, result.validation.held_out
    error_ratio = held_out.scores.rmse / np.sqrt(np.mean((new.y - table["prediction"]) ** 2))
    textbook = replace(result.saved, errors=None).predict(new)
    own, usual = (((t["lower"] <= new.y) & (new.y <= t["upper"])).mean() for t in (table, textbook))
    return {
        "error_ratio": error_ratio,
        "error_covered": abs(np.log(error_ratio)) <= np.log(held_out.rmse_doubt),
        "coverage": own,
        "textbook_coverage": usual,
        "sum_ratio": table.get("mean", table["prediction"]).sum() / new.y.sum(),
    }


def _of_claims(result: Result, truth: Truth) -> dict[str, float]:
    firm = [set(d.variables) for d in result.drivers.with_verdict("firm")]
    found = {
        "firm": len(firm),
        "false": sum(not family & truth.variables for family in firm),
        "true": len(truth.variables),
        "found": len(truth.variables & set().union(*firm)),
    }
    if not result.effects:
        return found
    terms = design_matrix(result.fit.terms, result.data)
    exact = np.linalg.lstsq(terms - terms.mean(axis=0), truth.signal[: truth.rows])[0]
    own, usual = (
        sum(row.lower <= slope <= row.upper for row, slope in zip(rows, exact, strict=True))
        for rows in (result.effects, result.fit.coefficients[1:])
    )
    return found | {"effects": len(exact), "effects_covered": own, "textbook_covered": usual}


def _share(trials: pd.DataFrame, part: str, whole: str) -> str:
    total = trials[whole].sum() if whole in trials else 0
    return f"{trials[part].sum() / total:.1%}" if total else ""


def claims(case: Case, trials: pd.DataFrame) -> dict[str, str]:
    return {
        "p ≤ 0.05": f"{trials['rejected'].mean():.1%}",
        "Runs with a false firm driver": f"{(trials['false'] > 0).mean():.1%}",
        "Firm drivers that are false": _share(trials, "false", "firm") if case.r2 else "",
        "True terms that are firm": _share(trials, "found", "true"),
        "Effects covered": _share(trials, "effects_covered", "effects"),
        "By the textbook": _share(trials, "textbook_covered", "effects"),
    }


def predictions(case: Case, trials: pd.DataFrame) -> dict[str, str]:
    return {
        "Validated / true RMSE": f"{trials['error_ratio'].median():.2f}",
        "True RMSE in its range": f"{trials['error_covered'].mean():.0%}",
        "New rows covered": f"{trials['coverage'].mean():.1%}",
        "By the textbook": f"{trials['textbook_coverage'].mean():.1%}",
        "Sum of `mean` / true sum": f"{trials['sum_ratio'].mean():.3f}" if case.is_logged else "",
    }


def _markdown(lines: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    headings = ["Case", *next(iter(lines.values()))]
    yield f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}"
    yield from (f"| {name} | {' | '.join(cells.values())} |" for name, cells in lines.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="seed; design on others than 0 to 999")
    parser.add_argument("--shuffles", type=int, default=199)
    given = parser.parse_args()
    jobs = (
        delayed(simulate)(CASES[name], given.sets, given.first, shuffles=given.shuffles)
        for name in given.cases
    )
    trials = dict(zip(given.cases, Parallel(-1)(jobs), strict=True))
    for figures in (claims, predictions):
        print(*_markdown({n: figures(CASES[n], t) for n, t in trials.items()}), "", sep="\n")


if __name__ == "__main__":
    main()
