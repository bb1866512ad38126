"""Error on unseen rows of real tables, beside a random forest and a lasso of the same run.

`python benchmarks/accuracy.py [--draws 10] [SET ...]`; docs/accuracy.md holds the tables.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import accuracy_tasks
import numpy as np
import pandas as pd
from accuracy_tasks import Task
from harness import BY_FIT, THREADS
from joblib import Parallel, delayed
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitsieve
from fitsieve import estimators

SIZES = (30, 60, 150)


def _signed(kind: Any, X: pd.DataFrame) -> Any:
    return kind(signs={k: sign for k, sign in accuracy_tasks.lake_signs().items() if k in X})


def _pls(X: pd.DataFrame) -> Any:
    counts = {"n_components": range(1, min(21, len(X) // 2))}
    return GridSearchCV(PLSRegression(), counts, scoring="neg_mean_squared_error")


MODELS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "Random forest": lambda _: RandomForestRegressor(
        200, max_features=1 / 3, min_samples_leaf=2, random_state=0
    ),
    "Lasso": lambda _: make_pipeline(StandardScaler(), LassoCV()),
    "PLS": _pls,
    "`search`": lambda _: estimators.SearchRegressor(),
    "`average`": lambda _: estimators.AverageRegressor(),
    "`search --signs`": partial(_signed, estimators.SearchRegressor),
    "`average --signs`": partial(_signed, estimators.AverageRegressor),
    "`search`, by fit alone": lambda _: estimators.SearchRegressor(**BY_FIT),
    "`stepwise`": lambda _: estimators.StepwiseRegressor(),
    "`pcr`": lambda _: estimators.PcrRegressor(),
    "`vote`": lambda _: estimators.VoteRegressor(),
    "GPR": lambda _: estimators.GprRegressor(),
}
_MAIN = ("Random forest", "Lasso", "`search`", "`average`")
SETS: dict[str, tuple[Callable[[], Iterable[Task]], Sequence[str]]] = {
    "twelve": (
        accuracy_tasks.twelve,
        (*_MAIN, "`stepwise`", "`pcr`", "`vote`", "GPR", "`search`, by fit alone"),
    ),
    "aside": (accuracy_tasks.aside, _MAIN),
    "design": (accuracy_tasks.design, _MAIN),
    "signs": (
        lambda: (task for task in accuracy_tasks.twelve() if task.name.startswith("lakes")),
        ("`search`", "`search --signs`", "`average`", "`average --signs`"),
    ),
    "spectra": (accuracy_tasks.spectra, ("PLS", "Lasso", "`average`")),
}


def _predict(name: str, X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """The mean stands in for a row that an equation cannot take, as it does in validation."""
    with warnings.catch_warnings(action="ignore"):
        predicted = np.ravel(MODELS[name](X).fit(X, y).predict(new))
    return np.where(np.isnan(predicted), y.mean(), predicted)


def _scores(names: Sequence[str], train: Task, test: Task) -> list[tuple[str, str, int, float]]:
    found = (accuracy_tasks.score(partial(_predict, name), train, test) for name in names)
    return [(name, train.name, len(train.y), s) for name, s in zip(names, found, strict=True)]


def measure(tasks: Iterable[Task], names: Sequence[str], draws: int, fewest: int) -> pd.DataFrame:
    jobs = accuracy_tasks.draws(tasks, SIZES, draws, fewest)
    rows = Parallel(THREADS)(delayed(_scores)(names, train, test) for train, test, _ in jobs)
    return pd.DataFrame(
        [row for group in rows for row in group], columns=["method", "task", "rows", "score"]
    )


def markdown(table: pd.DataFrame, by: list[str]) -> str:
    headings = [*map(str.title, by), *(f"{size} rows" for size in SIZES)]
    headings += [f"Worse than the mean at {SIZES[0]}", "Worst draw"]
    lines = [headings, ["---"] * len(headings)]
    for key, own in table.groupby(by, sort=False):
        scores = [own["score"][own["rows"] == size].to_numpy() for size in SIZES]
        means = [f"{np.exp(np.log(part).mean()):.3f}" if len(part) else "" for part in scores]
        lines.append(
            [
                *key,
                *means,
                f"{(scores[0] > 1).mean():.0%}",
                f"{np.max(own['score'].to_numpy()):.2f}",
            ]
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines).replace(" --- ", "---")


def _intervals(train: Task, test: Task) -> list[dict[str, Any]]:
    """Width is the mean over the new rows, as a share of that of the interval with no model."""
    rows = len(train.y)
    plain = 2 * stats.t.ppf(0.975, rows - 1) * train.y.std() * np.sqrt(1 + 1 / rows)
    table, found = train.X.assign(target=train.y), []
    for command in (fitsieve.search, fitsieve.average):
        new = command(table, target="target", shuffles=0, threads=1).predict(test.X)
        is_covered = (new["lower"] <= test.y) & (test.y <= new["upper"])
        width = (new["upper"] - new["lower"]).mean() / plain
        found.append({"method": command.__name__, "width": width, "covered": is_covered.mean()})
    return found


def intervals(draws: int) -> str:
    lines = ["| Tasks | Method | Width | Covered |", "|---|---|---|---|"]
    for name in ("twelve", "aside"):
        jobs = accuracy_tasks.draws(SETS[name][0](), SIZES[:1], draws)
        rows = Parallel(THREADS)(delayed(_intervals)(train, test) for train, test, _ in jobs)
        for method, own in pd.DataFrame(chain(*rows)).groupby("method", sort=False):
            width = np.exp(np.log(own["width"]).mean())
            lines.append(f"| {name} | `{method}` | {width:.2f} | {own['covered'].mean():.1%} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*SETS, "intervals"])
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.sets:
        if name == "intervals":
            print(f"{name}\n\n{intervals(arguments.draws)}\n", flush=True)
            continue
        tasks, methods = SETS[name]
        is_spectra = name == "spectra"
        table = measure(tasks(), methods, arguments.draws, 30 if is_spectra else 40)
        print(f"{name}\n\n{markdown(table, ['task'] * is_spectra + ['method'])}\n", flush=True)


if __name__ == "__main__":
    main()
