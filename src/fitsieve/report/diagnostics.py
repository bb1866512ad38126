"""Residuals and influence."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv, ndtri

from fitsieve.dataset import Array
from fitsieve.models.influence import Influence
from fitsieve.report import plotting
from fitsieve.report.agreement import row_points
from fitsieve.report.blocks import Block, Chart, Heading, Paragraph, Section, Table
from fitsieve.report.calibration import Calibration
from fitsieve.report.labels import short_names
from fitsieve.report.numbers import fixed, number
from fitsieve.wording import counted

_MOST_PANELS = 9
_ROWS_FOR_A_TREND = 50  # with fewer, a smoother shows mostly noise
_MOST_FLAGGED = 15


def diagnostics_section(calibration: Calibration, time_name: str | None) -> Section:
    blocks = list(_residual_charts(calibration, time_name or "Time"))
    if calibration.data.is_censored:
        text = "A non-detect (a triangle) stands at half its limit, so its residual is a guess."
        blocks.append(Paragraph(text, "note"))
    if calibration.influence:
        blocks += _influence_blocks(calibration, calibration.influence)
    return Section("Residuals", blocks)


def _residual_charts(calibration: Calibration, time_name: str) -> Iterator[Block]:
    trend = " The line is their local mean." if len(calibration.data) >= _ROWS_FOR_A_TREND else ""
    yield Chart(
        "residuals_fitted",
        f"Residuals against fitted values. Look for a curve or a funnel.{trend}",
        partial(_draw_against_fitted, calibration),
    )
    yield Chart(
        "residuals_qq",
        "Normal Q-Q plot of the residuals. Each point of a normal sample has a 95% chance of "
        "lying in the band.",
        partial(_draw_quantiles, calibration),
    )
    if count := len(calibration.terms):
        which = "each term" if count <= _MOST_PANELS else f"{_MOST_PANELS} of the {count} terms"
        yield Chart(
            "residuals_terms",
            f"Residuals against {which}. A curve suggests another form of that variable.",
            partial(_draw_against_terms, calibration),
        )
    if calibration.data.time is not None:
        yield Chart(
            "residuals_time",
            "Residuals over time. A drift or a cycle means that the relation is not steady.",
            partial(_draw_against_time, calibration, time_name),
        )


def _influence_blocks(calibration: Calibration, influence: Influence) -> Iterator[Block]:
    data, flagged = calibration.data, np.flatnonzero(influence.flagged)
    yield Heading("Influential rows")
    yield Paragraph(
        f"The USGS limits flag {counted(len(flagged), 'row')} of {len(data):,}: leverage above "
        f"{number(influence.leverage_limit)}, Cook's D above {number(influence.cooks_limit)} or "
        f"|DFFITS| above {number(influence.dffits_limit)}. A flag is a reason to check a row, not "
        "to remove it; some rows get one even when the model is right."
    )
    yield Chart(
        "influence",
        "Influence of each row. Dashed lines are the limits for leverage and DFFITS; flagged rows "
        "are diamonds, and the strongest are named.",
        partial(_draw_influence, calibration, influence),
    )
    if len(flagged):
        yield _flagged_table(calibration, influence)


def _strongest_first(influence: Influence) -> np.ndarray:
    """The flagged rows. One that has no Cook's D decides a coefficient alone, and leads."""
    flagged = np.flatnonzero(influence.flagged)
    return flagged[np.argsort(-np.nan_to_num(influence.cooks_d[flagged], nan=np.inf))]


def _flagged_table(calibration: Calibration, influence: Influence) -> Table:
    data, rows = calibration.data, _strongest_first(influence)
    frame = pd.DataFrame(
        {
            "Observed": data.y[rows],
            "Predicted": calibration.model.scale.inverse(calibration.fitted[rows]),
            "Studentised residual": influence.studentised[rows],
            "Leverage": influence.leverage[rows],
            "Cook's D": influence.cooks_d[rows],
            "DFFITS": influence.dffits[rows],
            "Flagged by": influence.reasons(rows),
        }
    )
    frame.insert(0, data.id_name, data.ids[rows], allow_duplicates=True)
    measures = dict.fromkeys(["Studentised residual", "Leverage", "Cook's D", "DFFITS"], fixed)
    formats = dict.fromkeys(["Observed", "Predicted"], number) | measures
    return Table(
        frame,
        "Flagged rows, by Cook's D.",
        formats,
        most_rows=_MOST_FLAGGED,
        rest="calibration.csv",
    )


def _residuals(axes: Axes, calibration: Calibration, x: Array) -> None:
    plotting.guide(axes, y=0)
    row_points(axes, x, calibration.residuals, calibration.data.non_detects)
    if len(x) >= _ROWS_FOR_A_TREND:
        axes.plot(*_local_mean(x, calibration.residuals), color=plotting.INK, linewidth=1)


def _local_mean(x: Array, y: Array) -> tuple[Array, Array]:
    """Weighted means over windows of equally many rows, so that sparse tails do not swing it."""
    known = np.isfinite(y)
    values, places, counts = np.unique(x[known], return_inverse=True, return_counts=True)
    if len(values) < 10:
        return values[:0], values[:0]
    ranks = (np.cumsum(counts) - counts / 2) / known.sum()
    centres = np.linspace(0.02, 0.98, 40)
    weights = np.exp(-0.5 * ((ranks - centres[:, None]) / (0.35 * len(x) ** -0.2)) ** 2)
    weights /= (weights @ counts)[:, None]
    offsets = weights @ (counts * (values - values[0]).astype(float))  # dates cannot be averaged
    return values[0] + offsets.astype(np.diff(values).dtype), weights @ np.bincount(
        places, y[known]
    )


def _draw_against_fitted(calibration: Calibration) -> Figure:
    figure, axes = plotting.single(height=2.7)
    _residuals(axes, calibration, calibration.fitted)
    axes.locator_params(nbins=5)
    if calibration.data.is_censored:
        axes.legend(loc="upper right")
    plotting.label(axes, f"Fitted {calibration.response}", "Residual")
    return figure


def _draw_against_terms(calibration: Calibration) -> Figure:
    terms = calibration.terms[:_MOST_PANELS]
    figure, panels = plotting.panels(len(terms), height=1.9, share_y=True)
    names = [plotting.with_unit(calibration.data, term.name) for term in terms]
    for axes, term, name in zip(panels, terms, short_names(names, 50), strict=True):
        _residuals(axes, calibration, term.values(calibration.data))
        axes.locator_params(nbins=4)
        place = axes.get_subplotspec()
        side = "Residual" if place and place.is_first_col() else ""
        plotting.label(axes, name, side)
    return figure


def _draw_against_time(calibration: Calibration, time_name: str) -> Figure:
    assert calibration.data.time is not None
    figure, axes = plotting.single(plotting.FULL, 2.1)
    _residuals(axes, calibration, calibration.data.time)
    plotting.time_axis(axes, calibration.data.time)
    axes.locator_params("y", nbins=4)
    plotting.label(axes, time_name, "Residual")
    return figure


def _draw_quantiles(calibration: Calibration) -> Figure:
    residuals = np.sort(calibration.residuals[np.isfinite(calibration.residuals)])
    n = len(residuals)
    ranks = np.arange(1, n + 1)
    expected = ndtri((ranks - 0.375) / (n + 0.25))
    some = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], 40)))
    lower, upper = ndtri(betaincinv(ranks[some], n + 1 - ranks[some], [[0.025], [0.975]]))
    figure, axes = plotting.single(height=2.7)
    axes.fill_between(expected[some], lower, upper, color="#e9e9e9", linewidth=0)
    axes.plot(expected[[0, -1]], expected[[0, -1]], color=plotting.GREY, linewidth=0.7)
    standardised = (residuals - residuals.mean()) / (residuals.std(ddof=1) or 1)
    plotting.points(axes, expected, standardised, alpha=0.85)
    axes.locator_params(nbins=6)
    plotting.label(axes, "Normal quantile", "Standardised residual")
    return figure


def _draw_influence(calibration: Calibration, influence: Influence) -> Figure:
    figure, axes = plotting.single(plotting.FULL, 2.5)
    x, y, flagged = (
        influence.leverage,
        np.nan_to_num(influence.studentised, posinf=np.inf, neginf=-np.inf),
        influence.flagged,
    )
    plotting.guide(axes, y=0)
    plotting.points(axes, x[~flagged], y[~flagged])
    plotting.points(axes, x[flagged], y[flagged], plotting.RED, marker="D")
    right = min(1.02, 1.1 * max(x.max(), influence.leverage_limit))
    ends = [-2.5, 2.5, *y[np.isfinite(y)]]
    margin = 0.1 * np.ptp(ends)
    grid = np.linspace(right / 200, min(right, 1), 100)
    limit = influence.dffits_limit * np.sqrt((1 - grid) / grid)
    axes.plot(grid, np.c_[limit, -limit], color=plotting.GREY, linewidth=0.7, linestyle="--")
    plotting.guide(axes, x=influence.leverage_limit, linestyle="--")
    axes.set(xlim=(0, right), ylim=(min(ends) - margin, max(ends) + margin))
    named = _strongest_first(influence)[:8]
    plotting.name_points(axes, x[named], y[named], calibration.data.ids[named].tolist())
    axes.locator_params(nbins=6)
    plotting.label(axes, "Leverage", "Studentised residual")
    return figure
