"""Importance ratios of the chosen model, whatever its kind."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from fitsieve.models.importance import Importance
from fitsieve.report import plotting
from fitsieve.report.blocks import Block, Chart, Paragraph, Section, Table
from fitsieve.report.labels import short
from fitsieve.report.numbers import fixed
from fitsieve.result import Result
from fitsieve.wording import listed

_MOST_CURVES = 7
_MOST_POINTS = 400  # on one curve
_DASHES = ("-", "--", "-.", ":")
_FIGURES = ("10th percentile", "Median", "90th percentile", "RMS")


def sections(result: Result) -> list[Section]:
    importance = result.importance
    if not (result.model and importance and importance.variables):
        return []
    target = result.model.scale.label(result.data.target)
    meaning = Paragraph(
        f"An importance ratio is the model's slope along one variable, in standard "
        f"deviations of {target} per standard deviation of that variable, or of its "
        "log10(x + c). Each row has its own. "
        "The root mean square (RMS) ranks the variables, and the percentiles show whether an "
        "effect keeps its sign and size."
    )
    return [Section("Importance of each variable", [meaning, *_blocks(importance)])]


def _blocks(importance: Importance) -> Iterator[Block]:
    summary = importance.summary()
    table = summary.drop(columns="rows").set_axis(["Variable", *_FIGURES], axis=1)
    caption = f"Importance ratios over {len(importance.data):,} fitted rows."
    yield Table(table, caption, dict.fromkeys(_FIGURES, fixed))
    if gaps := list(summary["variable"][summary["rows"] < len(importance.data)]):
        yield Paragraph(
            f"Rows with no finite slope, such as a root at zero, are left out for {listed(gaps)}.",
            "note",
        )
    if (summary["p90"] - summary["p10"] > 1e-9 * summary["rms"]).any():
        leading = f" The {_MOST_CURVES} of largest RMS." if len(summary) > _MOST_CURVES else ""
        yield Chart(
            "importance",
            "Cumulative distribution of the importance ratios. An upright curve is a constant "
            f"slope, and one that crosses zero is an effect that changes sign.{leading}",
            partial(_draw_distributions, importance),
        )


def _draw_distributions(importance: Importance) -> Figure:
    figure, axes = plotting.single(plotting.FULL * 0.8, 3.2)
    ranked = [name for name, figures in importance.to_json().items() if figures["rows"]]
    ends, lines = [0.0], []
    for place, name in enumerate(ranked[:_MOST_CURVES]):
        ratios = importance.ratios[:, importance.variables.index(name)]
        ratios = np.sort(ratios[np.isfinite(ratios)])
        kept = np.linspace(0, len(ratios) - 1, min(len(ratios), _MOST_POINTS)).round().astype(int)
        shares = np.append(0, 100 * (kept + 1) / len(ratios))
        dashes = _DASHES[place % len(_DASHES)]
        lines += axes.step(ratios[np.append(0, kept)], shares, where="post", linestyle=dashes)
        ends += np.percentile(ratios, [10, 90]).tolist()
    # A pole's few huge ratios would squeeze every curve into one line.
    margin = 0.15 * np.ptp(ends) or 1.0
    axes.set(xlim=(min(ends) - margin, max(ends) + margin), ylim=(0, 100))
    plotting.guide(axes, x=0)
    names = [short(name, 24) for name in ranked[:_MOST_CURVES]]
    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5))
    plotting.label(axes, "Importance ratio", "Rows at or below (%)")
    return figure
