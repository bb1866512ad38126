"""The average's own section: how much weight the models that hold each term have."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.methods.average.details import AverageDetails
from fitsieve.report import plotting
from fitsieve.report.blocks import Block, Chart, Paragraph, Section, Table
from fitsieve.report.numbers import fixed
from fitsieve.report.paragraph import averaging_sentences
from fitsieve.result import Result

_MOST_DRAWN, _MOST_LISTED = 15, 50


def sections(result: Result) -> list[Section]:
    details = result.outcome.details
    if not isinstance(details, AverageDetails):
        return []
    terms = details.terms()
    frame = pd.DataFrame(terms).set_axis(["Term", "Probability", "Average slope"], axis=1)
    leading = f" The {_MOST_DRAWN} likeliest." if len(terms) > _MOST_DRAWN else ""
    blocks: list[Block] = [
        Paragraph(
            "No single equation stands behind these predictions. Each linear model counts as much "
            "as the data support it, and a term's probability is the share of that weight on the "
            "models that hold it. Near-duplicates split their probability between them."
        ),
        Chart(
            "terms",
            f"Each term's probability, coloured by the sign of its average slope.{leading}",
            partial(_draw_probabilities, terms[:_MOST_DRAWN]),
        ),
        Table(
            frame,
            "Slopes are in standard deviations, and count as zero where a model lacks the term.",
            {"Average slope": fixed},
            bars=["Probability"],
            most_rows=_MOST_LISTED,
            rest="terms.csv",
        ),
    ]
    return [Section("What the average is made of", blocks)]


def methods_sentences(result: Result) -> list[str]:
    details = result.outcome.details
    if not isinstance(details, AverageDetails):
        return []
    sentences = [averaging_sentences(details.average, details.most_terms)]
    if any(result.data.signs.values()):
        sentences.append("An expected sign moved its slope's prior by one standard deviation.")
    if details.is_curved:
        sentences.append(
            "It was blended with Gaussian processes whose covariance weighted each variable by "
            "its part in that average, themselves averaged by marginal likelihood."
        )
    return sentences


def _draw_probabilities(terms: list[dict[str, Any]]) -> Figure:
    figure, axes = plotting.single(plotting.FULL * 0.8, 0.9 + 0.2 * max(len(terms), 3))
    probabilities, slopes = (
        np.array([t[key] for t in terms]) for key in ("probability", "standardised_slope")
    )
    for label, colour, these in (
        ("Positive", plotting.BLUE, slopes >= 0),
        ("Negative", plotting.RED, slopes < 0),
        ("A group of terms", plotting.GREY, np.isnan(slopes)),
    ):
        if these.any():
            axes.barh(np.flatnonzero(these), probabilities[these], 0.7, color=colour, label=label)
    plotting.name_ticks(axes, "y", [term["term"] for term in terms], 40)
    axes.set_xlim(0, 1)
    plotting.legend_above(axes, 3)
    plotting.label(axes, "Probability")
    return figure
