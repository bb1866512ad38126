"""The front page of a run with several targets, or with one model for each part of the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from fitsieve.report.blocks import Block, Heading, Paragraph, Section, Table
from fitsieve.report.headline import headline
from fitsieve.report.numbers import fixed, number, p_value
from fitsieve.report.opening import equation_of
from fitsieve.result import Result
from fitsieve.wording import listed

_MOST_COLUMNS = 12


def summary_title(results: Sequence[Result]) -> str:
    targets = listed(dict.fromkeys(result.data.target for result in results), 6)
    return f"{targets}, by {by}" if (by := results[0].study.by) else targets


def overview(results: Sequence[Result], links: Sequence[str]) -> Table:
    frame = pd.DataFrame(map(_row, results)).dropna(axis="columns", how="all")
    formats = {"Adj. R²": fixed, "Validated NSE": fixed, "Luck p": p_value}
    weak = [place for place, result in enumerate(results) if result.validation.shortfall]
    caption = (
        "Each name opens its full report. Adjusted R² is in-sample; RMSEs are in each target's "
        "own units."
    )
    if weak:
        caption += " A shaded model predicts little or no better than the mean."
    if any(result.validation.picked for result in results):
        caption += " Validated figures describe the automatic choice, not a picked model."
    return Table(
        frame,
        caption,
        formats | dict.fromkeys(["Validated RMSE", "RMSE of the mean"], number),
        links=[f"{link}/report.html" for link in links],
        faulted=weak,
        most_rows=len(results),
    )


def _row(result: Result) -> dict[str, Any]:
    fit, held_out, luck = result.fit, result.validation.held_out, result.validation.luck
    return {
        "Report": result.title,
        "Rows": len(result.data),
        "Terms": len(fit.candidates) if fit else math.nan,
        "Adj. R²": fit.r2_adj if fit else math.nan,
        "Validated RMSE": result.validation.rmse if held_out else math.nan,
        "RMSE of the mean": held_out.baseline_scores.rmse if held_out else math.nan,
        "Validated NSE": held_out.scores.nse if held_out else math.nan,
        "Luck p": luck.p if luck else math.nan,
        "Checks": _verdict(result),
    }


def _verdict(result: Result) -> str | None:
    if result.model is None:
        return "no model"
    if not result.model.variables:
        return "no model but the mean"
    if result.fit is None or not any(check.required for check in result.fit.checks):
        return None
    return f"fails {len(result.fit.failed_checks)}" if result.fit.failed_checks else "passes"


def summary_sections(results: Sequence[Result]) -> Iterator[Section]:
    linear = [result for result in results if result.fit and result.fit.terms]
    if 1 < len(linear) <= _MOST_COLUMNS:
        yield Section("Terms side by side", [_effects_table(linear)])
    yield Section("The models", [block for result in results for block in _findings(result)])


def _findings(result: Result) -> Iterator[Block]:
    yield Heading(result.title)
    if result.model:
        yield equation_of(result.model)
    yield from (Paragraph(warning, "warning") for warning in result.warnings)
    yield Paragraph("\n".join(headline(result)), "quote")


def _effects_table(results: Sequence[Result]) -> Table:
    effects = {
        result.title: {row.name: row.standardised for row in result.fit.coefficients}
        for result in results
        if result.fit
    }
    frame = pd.DataFrame(effects).dropna(how="all")
    frame = frame.loc[frame.count(axis="columns").sort_values(ascending=False, kind="stable").index]
    frame.insert(0, "Term", frame.index, allow_duplicates=True)
    caption = "Standardised effects in each chosen model, with the most shared terms first."
    return Table(frame, caption, dict.fromkeys(effects, partial(fixed, decimals=2)))
