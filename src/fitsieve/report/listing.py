"""Many linear models at once: a table of them, and a picture of the terms that they hold."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.models.checks import title_of
from fitsieve.models.fit import LinearFit
from fitsieve.models.table import ModelTable
from fitsieve.report import plotting
from fitsieve.report.blocks import Chart, Table
from fitsieve.report.labels import short_names
from fitsieve.report.numbers import fixed, number, p_value
from fitsieve.report.paragraph import RANKINGS
from fitsieve.wording import listed

_MOST_MODELS_DRAWN = 50
_MOST_TERMS_DRAWN = 20
_FORMATS: dict[str, Callable[[float], str]] = {
    "Adj. R²": fixed,
    "Expected error": fixed,
    "AICc": partial(fixed, decimals=1),
    "BIC": partial(fixed, decimals=1),
    "PRESS": number,
    "Max VIF": partial(fixed, decimals=2),
    "Max p": p_value,
}


def model_table(
    models: ModelTable,
    caption: str,
    chosen: LinearFit | None = None,
    *,
    by_size: bool = False,
    most_rows: int = 100,
) -> Table:
    """One row a model. Failed checks are named, in place of the lesser statistics."""
    models = models.take(slice(most_rows))
    failed = [", ".join(map(title_of, names)) for names in models.failed_checks]
    columns = {"Size": models.sizes} if by_size else {"Rank": np.arange(1, len(models) + 1)}
    names = list(dict.fromkeys(name for terms in models.names for name in terms))
    shorter = dict(zip(names, short_names(names, 40), strict=True))
    lists = [[shorter[name] for name in terms] for terms in models.names]
    frame = pd.DataFrame(columns | {"Terms": lists, "Adj. R²": models.r2_adj})
    if models.has_expected_errors:
        frame.insert(2, "Expected error", models.expected_errors)
    for heading, values in {
        "AICc": models.criterion("aicc"),
        "BIC": models.criterion("bic"),
        "PRESS": models.press,
        "Max VIF": models.statistic("vif"),
        "Max p": models.p_value("t"),
    }.items():
        frame[heading] = values
    if models.has_expected_errors:  # with many rows, each may fail many residual tests
        failed = [listed(map(title_of, names), 2) for names in models.failed_checks]
    if any(failed):
        unused = {"AICc", "BIC", "PRESS"} - {RANKINGS[models.regression.sieve.study.ranking]}
        frame = frame.drop(columns=[*unused, "Max p"]).assign(Fails=failed)
    terms = [candidate.name for candidate in chosen.candidates] if chosen else None
    marked = [place for place, names in enumerate(models.names) if names == terms]
    return Table(frame, caption, _FORMATS, marked=marked, most_rows=most_rows)


def inclusion_chart(models: ModelTable, what: str) -> Chart:
    """`what` names the models, as in 'passing models'."""
    best = models.take(slice(_MOST_MODELS_DRAWN))
    caption = f"Which terms the best {len(best)} {what} hold, and with which sign."
    used = len(np.unique(best.subsets[best.subsets >= 0]))
    if used > _MOST_TERMS_DRAWN:
        caption += f" Shown are {_MOST_TERMS_DRAWN} of the {used} terms that appear."
    return Chart("best_models", caption, partial(_draw_inclusion, best))


def _draw_inclusion(models: ModelTable) -> Figure:
    regression = models.regression
    ranks, slots = np.nonzero(models.subsets >= 0)
    held = models.subsets[ranks, slots]
    starts = regression.design.starts
    columns = (models.columns[ranks] == starts[held, None]).argmax(axis=1)
    is_single = np.diff(starts)[held] == 1
    signs = np.sign(models.findings.slopes[ranks, columns]) * is_single
    counts = np.bincount(held)
    is_winner = np.isin(np.arange(len(counts)), held[ranks == 0])
    kept = np.lexsort((-counts, ~is_winner))[: min(_MOST_TERMS_DRAWN, np.count_nonzero(counts))]
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    rows = np.full(len(counts), np.nan)
    rows[kept] = np.arange(len(kept))

    figure, axes = plotting.single(plotting.FULL, 0.9 + 0.16 * max(len(kept), 3))
    for sign, label, colour, marker in (
        (1, "Positive", plotting.BLUE, "^"),
        (-1, "Negative", plotting.RED, "v"),
        (0, "A group of terms", plotting.GREY, "s"),
    ):
        if (these := signs == sign).any():
            x, y = ranks[these] + 1, rows[held[these]]
            plotting.points(axes, x, y, colour, marker=marker, markersize=6, alpha=1, label=label)
    plotting.name_ticks(axes, "y", [regression.candidates[term].name for term in kept])
    axes.set_xlim(0.3, len(models) + 0.7)
    axes.set_xticks(
        [1, *range(step := 5 if len(models) > 12 else 1, len(models) + 1, step)][step == 1 :]
    )
    axes.grid(axis="y")
    axes.spines["left"].set_visible(False)
    plotting.legend_above(axes, 3)
    plotting.label(axes, "Rank of the model")
    return figure
