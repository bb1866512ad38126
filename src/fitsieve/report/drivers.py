"""Which drivers matter: each family's probability, effect and verdict."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.methods.drivers import POSSIBLE, Driver, Drivers
from fitsieve.methods.drivers.families import ALIKE
from fitsieve.report import plotting
from fitsieve.report.blocks import Block, Chart, Paragraph, Section, Table
from fitsieve.report.numbers import fixed
from fitsieve.result import Result
from fitsieve.wording import listed

_FEWEST_SHOWN, _MOST_SHOWN = 8, 20
_COLOURS = {"firm": plotting.BLUE, "possible": "#8fc1de", "unsupported": "#c4c4c4"}


def sections(result: Result) -> list[Section]:
    if (drivers := result.drivers) is None:
        return []
    supported = sum(driver.verdict != "unsupported" for driver in drivers.families)
    count = min(max(supported + 3, _FEWEST_SHOWN), _MOST_SHOWN)
    shown, response = drivers.families[:count], drivers.scale.label(result.data.target)
    leading = f" The {count} likeliest of {len(drivers.families):,}." * (
        len(drivers.families) > count
    )
    blocks: list[Block] = [
        Paragraph(
            "One equation is a poor guide to what matters, since many others fit about as well. "
            "So each variable is judged over every model, in one family with its near-duplicates. "
            "Any member may stand in for another, and none is shown to be a cause."
        ),
        Chart(
            "drivers",
            f"Each family's probability, and its effect on {response} (95% interval).{leading}",
            partial(_draw, shown, drivers.firm_from),
        ),
        Table(
            pd.DataFrame(map(_row, shown)),
            f"An effect is the change in {response} for one standard deviation of the leading "
            "term, as its family moves with it. It counts as zero in the models that lack the "
            "family. drivers.csv has every family.",
            dict.fromkeys(["Effect", "Lower 95%", "Upper 95%"], partial(fixed, decimals=2)),
            bars=["Probability"],
            marked=[place for place, driver in enumerate(shown) if driver.verdict == "firm"],
        ),
        Paragraph(" ".join(_rules(result, drivers)), "note"),
    ]
    return [Section("Which drivers matter", blocks)]


def methods_sentences(result: Result) -> list[str]:
    if (drivers := result.drivers) is None:
        return []
    sentences = [
        f"Variables that correlate by over {ALIKE:g} formed a family (average linkage), whose "
        "probability is the posterior weight of the models that hold any of them.",
        *_rules(result, drivers),
    ]
    if result.effects:
        sentences.append(
            "The coefficients' intervals allow for the selection: they come from that posterior, "
            "projected on the chosen terms (Piironen and others 2020)."
        )
    return sentences


def _rules(result: Result, drivers: Drivers) -> list[str]:
    gate = ", provided that the result beats luck" * bool(result.validation.luck)
    sentences = [
        f"A family is firm from a probability of {drivers.firm_from:.0%}{gate}, "
        f"and possible from {POSSIBLE:.0%}."
    ]
    if allowed := drivers.posterior.allows_for:
        sentences.append(f"Probabilities and effects allow for {listed(allowed)}.")
    if result.trend and result.trend.clocks:
        sentences.append(
            f"For {listed(result.trend.clocks)}, the trend test replaces the luck test."
        )
    if any(driver.forced for driver in drivers.families):
        sentences.append(
            "A forced term is judged by BIC alone, as if it had been named in advance."
        )
    if result.data.is_censored:
        sentences.append(
            "Every row is censored at one high detection limit, and filled in at half."
        )
    return sentences


def _row(driver: Driver) -> dict[str, object]:
    return {
        "Leading term": driver.term,
        "Others in its family": listed(driver.others, 4),
        "Verdict": driver.verdict,
        "Probability": driver.probability,
        "Effect": driver.effect,
        "Lower 95%": driver.lower,
        "Upper 95%": driver.upper,
    }


def _draw(shown: Sequence[Driver], firm_from: float) -> Figure:
    figure, (left, right) = plotting.panels(2, 2, 0.8 + 0.22 * max(len(shown), 3), share_y=True)
    places, verdicts = np.arange(len(shown)), np.array([driver.verdict for driver in shown])
    chances, effects, lower, upper = np.array(
        [(d.probability, d.effect, d.lower, d.upper) for d in shown]
    ).T
    for verdict, colour in _COLOURS.items():
        if (these := verdicts == verdict).any():
            left.barh(places[these], chances[these], 0.7, color=colour, label=verdict.capitalize())
            right.hlines(places[these], lower[these], upper[these], colors=colour)
            right.scatter(effects[these], places[these], s=22, color=colour, zorder=3)
    plotting.guide(left, x=firm_from)
    plotting.guide(right, x=0)
    plotting.name_ticks(left, "y", [driver.name for driver in shown], 32)
    left.set(xlim=(0, 1), xticks=[0, POSSIBLE, firm_from], xlabel="Probability")
    right.set_xlabel("Effect (standard deviations)")
    right.locator_params("x", nbins=4)
    right.tick_params("y", length=0, labelleft=False)
    right.spines["left"].set_visible(False)
    plotting.legend_above(left, 3)
    return figure
