"""The first screen: the equation, the figures that decide trust, and any warning."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fitsieve.models.base import Model
from fitsieve.models.fit import LinearFit
from fitsieve.models.linear import LinearModel
from fitsieve.report.blocks import Block, Equation, Paragraph, Tile, Tiles
from fitsieve.report.headline import headline, rounded_summands
from fitsieve.report.numbers import fixed, number
from fitsieve.result import Result
from fitsieve.validation.luck import SIGNIFICANCE
from fitsieve.wording import counted

_MOST_TERMS = 16


def opening(result: Result) -> list[Block]:
    blocks: list[Block] = []
    if result.model:
        blocks += [equation_of(result.model), Tiles(list(_tiles(result)))]
    blocks += [Paragraph(warning, "warning") for warning in result.warnings]
    return [*blocks, Paragraph("\n".join(headline(result)), "quote")]


def subtitle(result: Result) -> str:
    data = result.data
    parts = [
        f"fitsieve {result.study.command}",
        data.source,
        counted(len(data), "row"),
        counted(len(data.candidates), "candidate variable"),
        "" if result.complete else "stopped early: incomplete",
    ]
    return " · ".join(filter(None, parts))


def equation_of(model: Model) -> Equation:
    if not isinstance(model, LinearModel):
        return Equation("", [model.describe()])
    pieces = [re.sub("^-", "−", piece) for piece in rounded_summands(model)]
    if len(pieces) > _MOST_TERMS + 2:
        pieces[_MOST_TERMS:] = [f"+ {len(pieces) - _MOST_TERMS} more terms"]
    return Equation(model.scale.label(model.target), pieces)


def _tiles(result: Result) -> Iterator[Tile]:
    held_out, luck = result.validation.held_out, result.validation.luck
    whose = ", for the automatic choice" if result.validation.picked else ""
    if held_out:
        error, baseline = result.validation.rmse, held_out.baseline_scores.rmse
        unit = result.data.units.get(result.data.target, "")
        verdict, of_mean = result.validation.shortfall, number(baseline)
        remark = f"{verdict} ({of_mean})" if verdict else f"the mean gives {of_mean}"
        remark += f"{whose}; likely range {' to '.join(map(number, result.validation.rmse_range))}"
        yield Tile("Validated RMSE", f"{number(error)} {unit}".strip(), remark, not verdict)
    else:
        yield Tile("Validated RMSE", "none", "the model is unvalidated")
    if luck:
        beats = luck.p <= SIGNIFICANCE
        verdict = "better than luck" if beats else "luck is not ruled out"
        scope = ", for the terms not forced" if luck.forced else ""
        scope += f", beyond {luck.cycle}" if luck.cycle else ""
        yield Tile("Luck test", f"p = {luck.p:.2g}", verdict + scope + whose, beats)
    else:
        yield Tile("Luck test", "none", "not tested against luck")
    if result.fit and result.fit.terms:
        yield _checks_tile(result.fit)
        kind = "Adjusted" if result.fit.model.intercept is not None else "Uncentred adj."
        yield Tile(f"{kind} R²", fixed(result.fit.r2_adj), "in-sample, so optimistic")


def _checks_tile(fit: LinearFit) -> Tile:
    required = [check for check in fit.checks if check.required]
    checks = required or list(fit.checks)
    passed = sum(check.passed for check in checks)
    value = f"{passed} of {len(checks)}"
    if not required:
        return Tile("Checks passed", value, "none was required")
    is_good = passed == len(checks)
    return Tile(
        "Checks passed",
        value,
        "all that were required" if is_good else "failures are named below",
        is_good,
    )
