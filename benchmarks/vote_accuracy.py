"""Nested held-out error of the vote beside PLS, lasso and abess, on the same folds.

This prints the table in docs/vote.md. It needs scikit-learn and abess.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from abess import LinearRegression
from harness import BY_FIT, DATA
from threadpoolctl import threadpool_limits

from fitsieve.dataset import Array, Dataset
from fitsieve.method import Method
from fitsieve.methods.baselines import BASELINES
from fitsieve.methods.inputs import inner_folds
from fitsieve.methods.vote import METHOD as VOTE
from fitsieve.readers import load_datasets
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.validation.folds import make_folds
from fitsieve.validation.scores import score

_CELL_COUNTS = {
    "data": DATA / "eem_cellcounts" / "eem_wide_1200.csv",
    "target": "cells_million_per_mL",
    "group": "day",
}
TABLES: dict[str, dict[str, Any]] = {
    "Cell counts, by day": _CELL_COUNTS,
    "The same, scatter kept": _CELL_COUNTS | {"mask_scatter": False},
    "Gasoline octane": {"data": DATA / "nir" / "gasoline.csv", "target": "octane"},
    "Tecator fat": {
        "data": DATA / "nir" / "tecator.csv",
        "target": "fat",
        "exclude": "water,protein",
    },
}
SEEDS = (0, 1, 2)  # each gives other random subsets, and other folds unless they are days

# From training rows, test rows and a study to predictions, and the number of variables used.
Rival = Callable[[Dataset, Dataset, Study], tuple[Array, int]]


def _ours(
    method: Method, train: Dataset, test: Dataset, study: Study, **changes: Any
) -> tuple[Array, int]:
    model = method.fit(train, replace(study, **changes), Context(brief=True)).model
    assert model is not None
    return model.predict(test), len(model.variables)


def _abess(train: Dataset, test: Dataset, study: Study) -> tuple[Array, int]:
    """Its size, up to 20, is chosen on the same inner folds as those of PLS and lasso."""
    inner = np.zeros(len(train), int)
    for number, fold in enumerate(inner_folds(train, study, 5)):
        inner[fold.test] = number
    sizes = range(1, min(20, len(train) // 2 - 2) + 1)
    model = LinearRegression(support_size=sizes, cv=int(inner.max()) + 1)
    model.fit(train.matrix(train.candidates), train.y, cv_fold_id=inner)
    return model.predict(test.matrix(train.candidates)), int(np.count_nonzero(model.coef_))


RIVALS: dict[str, Rival] = {
    "Mean": lambda train, test, _: (np.full(len(test), train.y.mean()), 0),
    "Vote": partial(_ours, VOTE),
    "Vote, `votes`": partial(_ours, VOTE, vote_score="votes"),
    "Vote, `weighted`": partial(_ours, VOTE, vote_score="weighted"),
    "PLS": partial(_ours, BASELINES["pls"]),
    "Lasso": partial(_ours, BASELINES["lasso"]),
    "abess": _abess,
}


def _cell(rival: Rival, data: Dataset, study: Study) -> str:
    """The mean RMSE over the seeds, its range, and the median number of variables."""
    errors, sizes = [], []
    for seed in SEEDS:
        plan = VOTE.plan(data, replace(study, seed=seed))
        predicted = np.full(len(data), np.nan)
        for fold in make_folds(data, plan.study, plan.min_rows):
            predicted[fold.test], size = rival(
                data.take(fold.train), data.take(fold.test), plan.study
            )
            sizes.append(size)
        errors.append(score(data.y, predicted).rmse)
    ends = dict.fromkeys(f"{end:#.3g}" for end in (min(errors), max(errors)))
    spread = f" ({'-'.join(ends)})" * (len(ends) > 1)
    return f"{np.mean(errors):#.3g}{spread}" + f" [{np.median(sizes):.0f}]" * any(sizes)


def main() -> None:
    loaded = [
        load_datasets(Study.from_settings("vote", **BY_FIT, **given)) for given in TABLES.values()
    ]
    shapes = [f"{len(data)} x {len(data.candidates):,}" for _, (data,) in loaded]
    print("| | " + " | ".join(TABLES) + " |\n|---" + "|---" * len(TABLES) + "|")
    print(f"| Rows x variables | {' | '.join(shapes)} |")
    for name, rival in RIVALS.items():
        cells = [_cell(rival, data, study) for study, (data,) in loaded]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
