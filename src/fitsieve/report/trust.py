"""Validation: the error on held-out rows, the winner against luck, and how stable the choice is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.models.scale import TargetScale
from fitsieve.report import plotting
from fitsieve.report.agreement import draw_agreement
from fitsieve.report.blocks import Block, Chart, Paragraph, Section, Table
from fitsieve.report.calibration import Calibration
from fitsieve.report.numbers import fixed, number
from fitsieve.result import Result
from fitsieve.validation.luck import Luck
from fitsieve.validation.nested import HeldOut
from fitsieve.validation.scores import MAPE_BANDS, Scores, score
from fitsieve.validation.stability import Stability
from fitsieve.wording import counted, listed

_MOST_VARIABLES = 15


def validation_sections(result: Result, calibration: Calibration) -> list[Section]:
    found = result.validation
    if not (found.held_out or found.luck):
        return []
    return [Section("Validation", list(_blocks(result, calibration)))]


def _blocks(result: Result, calibration: Calibration) -> Iterator[Block]:
    found, scale = result.validation, calibration.model.scale
    if found.picked:
        yield Paragraph(
            f"Model {found.picked} was picked by hand. The validated errors and the luck test "
            "describe the automatic choice.",
            "note",
        )
    if held_out := found.held_out:
        is_comparison = result.study.command == "compare"
        say = "No row had a say in the model that predicts it"
        say += ", but all had one in the recommendation" * is_comparison
        if found.typed:
            say = f"It cannot see how {listed(found.typed)} came to be named"
        yield Paragraph(
            f"The {'recommended' if is_comparison else 'whole'} method, with every choice that it "
            f"makes, was judged by {held_out.folds.description}. {say}."
        )
        in_sample = score(calibration.data.y, scale.inverse(calibration.fitted))
        yield _score_table(held_out, found.rmse, in_sample)
        if found.scale.kind:
            yield _on_modelled_scale(held_out, found.scale)
        yield Chart(
            "held_out",
            "Observed against predicted values, with each row predicted while it was held out.",
            partial(_draw_held_out, held_out, scale),
        )
    if luck := found.luck:
        yield Chart("luck", _luck_caption(luck), partial(_draw_luck, luck, result.study.ranking))
    if held_out and len(held_out.folds) > 1 and any(row.share < 1 for row in found.stability):
        yield _stability_table(found.stability, len(held_out.folds))
    if found.notes:
        yield Paragraph(" ".join(found.notes), "note")


def _on_modelled_scale(held_out: HeldOut, scale: TargetScale) -> Paragraph:
    error, baseline = map(number, held_out.scaled_rmse(scale))
    return Paragraph(
        f"In those units the largest values weigh most. For {scale.label(held_out.data.target)}, "
        f"the scale that was modelled, the validated RMSE is {error}, against {baseline} for "
        "predicting the mean."
    )


def _score_table(held_out: HeldOut, rmse: float, in_sample: Scores) -> Table:
    lines = {
        "Validated": replace(held_out.scores, rmse=rmse),
        "Predicting the mean": held_out.baseline_scores,
        "In-sample": in_sample,
    }
    frame = pd.DataFrame(
        [(name, s.rows, s.rmse, s.mae, s.mape, s.pbias, s.nse, s.kge) for name, s in lines.items()],
        columns=["Error", "Rows", "RMSE", "MAE", "MAPE (%)", "PBIAS (%)", "NSE", "KGE"],
    )
    caption = f"Errors in the units of {held_out.data.target}. Quote the validated ones."
    if rating := held_out.scores.mape_rating:
        caption += f" Their MAPE rates as {rating}, on a scale of {MAPE_BANDS}."
    if zeros := held_out.scores.zeros:
        caption += f" MAPE leaves out {counted(zeros, 'observation')} of zero."
    formats = {"Rows": "{:,}".format, "RMSE": number, "MAE": number, "NSE": fixed, "KGE": fixed}
    percentages = dict.fromkeys(["MAPE (%)", "PBIAS (%)"], partial(fixed, decimals=1))
    return Table(frame, caption, formats | percentages, marked=[0])


def _stability_table(stability: Sequence[Stability], folds: int) -> Table:
    shown = [row for place, row in enumerate(stability) if row.chosen or place < _MOST_VARIABLES]
    shares = ["Folds that chose it", "With a positive sign", "With a negative sign"]
    frame = pd.DataFrame(
        [(row.variable, row.share, row.positive, row.negative) for row in shown],
        columns=["Variable", *shares],
    )
    frame.loc[frame[shares[1:]].sum(axis="columns") == 0, shares[1:]] = np.nan  # it has no sign
    frame = frame.dropna(axis="columns", how="all")
    caption = (
        f"How often each variable was chosen in the {folds} folds. Those in the chosen model "
        "are shaded; where few folds agree, other variables would serve as well."
    )
    if len(shown) < len(stability):
        caption += f" {counted(len(stability) - len(shown), 'rarer one')} not shown."
    marked = [place for place, row in enumerate(shown) if row.chosen]
    return Table(frame, caption, dict.fromkeys(shares, "{:.0%}".format), bars=shares, marked=marked)


def _luck_caption(luck: Luck) -> str:
    if luck.by_evidence:
        return (
            f"The evidence of all models together, against that for {len(luck.shuffled):,} "
            "shuffled responses, where there is nothing to find."
        )
    caption = (
        f"The winner against the winners of {counted(len(luck.shuffled), 'run')} on a shuffled "
        "response, where there is nothing to find."
    )
    if empty := int(np.isinf(luck.shuffled).sum()):
        caption += f" Not drawn: {counted(empty, 'run')} that found no model."
    return caption


def _draw_held_out(held_out: HeldOut, scale: TargetScale) -> Figure:
    data = held_out.data.take(held_out.rows)
    return draw_agreement(data, held_out.predicted, scale, ", held out")


def _draw_luck(luck: Luck, rank: str) -> Figure:
    label, winner, shuffled = luck.on_display_scale(rank)
    shuffled = shuffled[np.isfinite(shuffled)]
    figure, axes = plotting.single()
    counts, edges = np.histogram(shuffled, int(np.clip(len(shuffled) ** 0.5, 4, 30)))
    if len(shuffled):
        axes.stairs(counts, edges, fill=True, color="#b3b3b3", label="Shuffled response")
    axes.axvline(winner, ymax=0.84, color=plotting.BLUE, linewidth=2, label="Real response")
    axes.set_ylim(0, 1.2 * max(counts.max(), 1))
    axes.use_sticky_edges = False
    axes.locator_params("x", nbins=5)
    axes.locator_params("y", nbins=5, integer=True)
    axes.legend(loc="upper center", ncols=2)
    plotting.label(axes, label, "Shuffles")
    return figure
