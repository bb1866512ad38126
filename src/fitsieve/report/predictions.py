"""The predictions for the rows of --predict."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.report import plotting
from fitsieve.report.agreement import wants_log_axis
from fitsieve.report.blocks import Block, Chart, Paragraph, Section, Table
from fitsieve.report.numbers import number
from fitsieve.result import Result
from fitsieve.validation.predictions import interval_notes, site_columns
from fitsieve.wording import counted

_MOST_NAMED = 30
_HEADINGS = {"exceedance_chance": "Chance outside the limits"}


def prediction_sections(result: Result) -> list[Section]:
    if result.new_rows is None or result.predictions is None:
        return []
    frame = result.predictions.iloc[:, 1:]  # the id's own name could be any of the others
    ids, is_made = result.new_rows.ids, frame["prediction"].notna().to_numpy()
    blocks: list[Block] = [Paragraph(_summary(result, frame))]
    if is_made.any():
        caption = f"Predictions from lowest to highest, with {_level(result)} intervals."
        draw = partial(_draw_predictions, result, frame[is_made], ids[is_made])
        blocks.append(Chart("predictions", caption, draw))
    shown = frame.drop(columns=["level", *["interval"] * (frame["interval"].nunique() < 2)])
    shown = shown.loc[:, (shown.notna() & (shown.astype(str) != "")).any()]
    headings = _HEADINGS | {name: name for name in site_columns(result.new_rows)}
    shown = shown.rename(columns=lambda name: headings.get(name, name.capitalize()))
    shown.insert(0, result.new_rows.id_name, ids, allow_duplicates=True)
    table = Table(
        shown,
        f"Predicted {plotting.with_unit(result.data, result.data.target)}.",
        dict.fromkeys(["Prediction", "Mean", "Lower", "Upper"], number),
        bars=list(_HEADINGS.values()),
        most_rows=300,
        rest="predictions.csv",
    )
    return [Section("Predictions", [*blocks, table])]


def _level(result: Result) -> str:
    return f"{100 * result.study.level:g}%"


def _summary(result: Result, frame: pd.DataFrame) -> str:
    made = int(frame["prediction"].notna().sum())
    some = "" if made == len(frame) else f"{made:,} of "
    sentences = [f"The model predicts {some}the {counted(len(frame), 'new row')}."]
    if kinds := " and ".join(filter(None, frame["interval"].dropna().unique())):
        sentences.append(f"The {_level(result)} intervals use the {kinds} method.")
    if result.saved:
        sentences += interval_notes(result.saved, frame)
    if "mean" in frame:
        sentences.append("Each prediction is a median, and the mean stands beside it.")
    if outside := int(frame["extrapolated"].sum()):
        sentences.append(
            f"For {counted(outside, 'row')} it extrapolates beyond the calibration data, where "
            "the intervals may be too narrow."
        )
    if "verdict" in frame:
        broken = int(frame["verdict"].isin(["above", "below"]).sum())
        limits = result.study.limits_for(result.data.target)
        sentences.append(
            f"The prediction is outside the limits ({limits}) for {counted(broken, 'row')}."
        )
    return " ".join(sentences)


def _draw_predictions(result: Result, frame: pd.DataFrame, ids: np.ndarray) -> Figure:
    assert result.model is not None
    order = np.argsort(frame["prediction"].to_numpy(float), kind="stable")
    middle, lower, upper = frame[["prediction", "lower", "upper"]].to_numpy(float)[order].T
    is_outside = frame["extrapolated"].fillna(False).to_numpy(bool)[order]
    is_named = len(order) <= _MOST_NAMED
    places = np.arange(len(order)) + (not is_named)
    figure, axes = plotting.single(plotting.FULL, 3.0 if is_named else 2.6)
    # One broken line holds every interval, which draws far faster than a segment for each.
    gaps = np.full(len(order), np.nan)
    axes.plot(
        np.repeat(places, 3),
        np.c_[lower, upper, gaps].ravel(),
        color="#a9cfe5",
        rasterized=len(order) > plotting.MANY_POINTS,
    )
    size: dict[str, Any] = {"markersize": 4.5 if is_named else 2.8, "alpha": 1}
    plotting.points(axes, places[~is_outside], middle[~is_outside], label="Prediction", **size)
    if is_outside.any():
        x, y = places[is_outside], middle[is_outside]
        plotting.points(axes, x, y, plotting.RED, marker="D", label="Extrapolated", **size)
    limits = result.study.limits_for(result.data.target)
    bounds = [b for b in (limits.lower, limits.upper) if np.isfinite(b)] if limits else []
    for place, bound in enumerate(bounds):
        plotting.guide(
            axes, y=bound, color=plotting.INK, linestyle="--", label="Limit" * (not place)
        )
    values = np.concatenate([middle, lower, upper])
    if wants_log_axis(values[np.isfinite(values)], result.model.scale):
        plotting.log_axis(axes, "y")
    if is_named:
        plotting.name_ticks(axes, "x", ids[order].tolist(), 18)
    plotting.legend_above(axes, 3)
    side = result.new_rows.id_name if is_named and result.new_rows else "Rank of the prediction"
    plotting.label(axes, side, plotting.with_unit(result.data, result.data.target))
    return figure
