"""The chosen model: its coefficients, its fit and its checks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.methods.drivers.posterior import Effect
from fitsieve.models.fit import TEXTBOOK, LinearFit
from fitsieve.models.influence import standard_percentage_error
from fitsieve.report import plotting
from fitsieve.report.agreement import draw_agreement
from fitsieve.report.blocks import Block, Chart, Facts, Folded, Heading, Paragraph, Section, Table
from fitsieve.report.calibration import Calibration
from fitsieve.report.numbers import fixed, number, p_value
from fitsieve.validation.repeats import sites_of
from fitsieve.validation.scores import score

_MOST_EFFECTS = 15
_SMEARING = "Smearing factor"
_HEADINGS = {
    "name": "Term",
    "estimate": "Coefficient",
    "lower": "Lower 95%",
    "upper": "Upper 95%",
    "standard_error": "Std. error",
    "t": "t",
    "p_value": "p",
    "standardised": "Standardised",
    "vif": "VIF",
}
_ERRORS = {
    "ordinary": "Least-squares coefficients",
    "HC3": "Least-squares coefficients, with HC3 errors that allow for unequal variance,",
    "censored": "Maximum-likelihood coefficients, with non-detects as censored,",
}
_TEXTBOOK_TITLE = "The textbook table, for archives"
_T_CHECK = " The t check below uses ordinary errors, so its p differs from these."
_DEPENDENCE = (
    " The intervals also assume independent rows, and are too narrow if the residuals of one "
    "site, or of nearby places or times, are alike."
)


def chosen_section(calibration: Calibration) -> Section:
    fit = calibration.fit
    agreement = Chart(
        "observed_predicted",
        "Observed against predicted values, for the rows that the model was fitted to.",
        partial(_draw_fitted, calibration),
    )
    if fit is None:
        return Section("The model", [Facts(_scores(calibration)), agreement])
    return Section("The chosen model", list(_linear_blocks(calibration, fit, agreement)))


def _linear_blocks(calibration: Calibration, fit: LinearFit, agreement: Chart) -> Iterator[Block]:
    yield from coefficient_blocks(fit, calibration.effects)
    yield agreement
    if fit.terms:
        strongest = f" The {_MOST_EFFECTS} strongest." if len(fit.terms) > _MOST_EFFECTS else ""
        ratios = " These are also the importance ratios." * calibration.has_constant_slopes
        kind = "allow for the search" if calibration.effects else "are the optimistic textbook ones"
        yield Chart(
            "effects",
            "Standardised effects: the change in the response for one standard deviation of each "
            f"term. The 95% intervals {kind}.{strongest}{ratios}",
            partial(_draw_effects, calibration.effects or list(_textbook_effects(fit))),
        )
    yield Heading("Fit, in-sample")
    facts = _statistics(calibration, fit)
    yield Facts(facts)
    if fit.model.scale.kind:
        yield Paragraph(
            f"These describe {calibration.response}. Transformed back, the equation gives the "
            f"median of {fit.data.target}, not its mean."
            + (" For the mean, multiply by the smearing factor." if _SMEARING in facts else ""),
            "note",
        )
    if fit.data.is_censored:
        yield Paragraph(
            "R², PRESS, AICc, BIC, the checks and the influence measures come from least squares "
            "with half the limit in place of each non-detect.",
            "note",
        )
    if fit.terms:
        yield from (Heading("Checks"), check_table(fit))


def coefficient_blocks(fit: LinearFit, effects: Sequence[Effect] = ()) -> list[Block]:
    """With `effects`, the textbook table is folded away beneath them."""
    data = fit.data
    may_depend = data.time is not None or data.coords is not None or sites_of(data) is not None
    caveat = TEXTBOOK + _DEPENDENCE * may_depend + _T_CHECK * (fit.errors != "ordinary")
    textbook: list[Block] = [coefficient_table(fit), Paragraph(caveat, "note")]
    return [_effect_table(fit, effects), Folded(_TEXTBOOK_TITLE, textbook)] if effects else textbook


def _effect_table(fit: LinearFit, effects: Sequence[Effect]) -> Table:
    frame = pd.DataFrame(map(vars, effects))[["name", "estimate", "lower", "upper", "standardised"]]
    precise = dict.fromkeys(["Coefficient", "Lower 95%", "Upper 95%"], partial(number, digits=4))
    return Table(
        frame.rename(columns=_HEADINGS),
        f"Least-squares coefficients for {fit.model.scale.label(fit.data.target)}, with intervals "
        "that allow for the search. Where one holds zero, the term may be here by chance.",
        precise | {"Standardised": fixed},
    )


def coefficient_table(fit: LinearFit) -> Table:
    frame = pd.DataFrame(map(vars, fit.coefficients))[list(_HEADINGS)].rename(columns=_HEADINGS)
    precise = dict.fromkeys(["Coefficient", "Lower 95%", "Upper 95%"], partial(number, digits=4))
    rough = dict.fromkeys(["t", "VIF"], partial(fixed, decimals=2))
    return Table(
        frame,
        f"{_ERRORS[fit.errors]} for {fit.model.scale.label(fit.data.target)}.",
        {"Std. error": number, "p": p_value, "Standardised": fixed} | precise | rough,
    )


def _statistics(calibration: Calibration, fit: LinearFit) -> dict[str, str]:
    r2 = "R²" if fit.model.intercept is not None else "uncentred R²"
    facts = {
        "Rows": f"{len(fit.data):,}",
        "Residual degrees of freedom": f"{fit.df:,}",
        r2[0].upper() + r2[1:]: fixed(fit.r2),
        f"Adjusted {r2}": fixed(fit.r2_adj),
        "Residual standard error": number(fit.model.residual_sd),
        "PRESS": number(fit.press, 4) or "not computable",
        "AICc": fixed(fit.aicc, 1),
        "BIC": fixed(fit.bic, 1),
    }
    if percentages := standard_percentage_error(fit):
        below, above = (number(abs(side)) for side in percentages)
        facts["Standard percentage error"] = f"-{below}% to +{above}%"
    if smearing := calibration.smearing_factor:
        facts[_SMEARING] = fixed(smearing)
    return facts


def _scores(calibration: Calibration) -> dict[str, str]:
    scores = score(calibration.data.y, calibration.model.scale.inverse(calibration.fitted))
    return {
        "Rows": f"{scores.rows:,}",
        "In-sample NSE": fixed(scores.nse),
        "In-sample RMSE": number(scores.rmse),
        "In-sample MAE": number(scores.mae),
    }


def check_table(fit: LinearFit) -> Table:
    rows = [
        {
            "Check": check.title,
            "Variant": check.variant,
            "Statistic": check.statistic,
            "p": check.p_value,
            "To pass": check.rule,
            "Verdict": check.verdict,
            "Required": check.required,
        }
        for check in fit.checks
    ]
    are_all_required = all(check.required for check in fit.checks)
    return Table(
        pd.DataFrame(rows).drop(columns=["Required"] * are_all_required),
        "Every check of the chosen model, with textbook p-values and ordinary errors. One that "
        "cannot be computed does not pass.",
        {"Statistic": number, "p": p_value},
        faulted=[place for place, check in enumerate(fit.checks) if not check.passed],
    )


def _draw_fitted(calibration: Calibration) -> Figure:
    data, scale = calibration.data, calibration.model.scale
    predicted = scale.inverse(calibration.fitted)
    return draw_agreement(data, predicted, scale)


def _textbook_effects(fit: LinearFit) -> Iterator[Effect]:
    for row in fit.coefficients[fit.model.intercept is not None :]:
        unit = row.standardised / (row.estimate or 1)
        standardised = row.standardised, row.lower * unit, row.upper * unit
        yield Effect(row.name, row.estimate, row.lower, row.upper, *standardised)


def _draw_effects(shown: Sequence[Effect]) -> Figure:
    rows = sorted(shown, key=lambda row: -abs(row.standardised))[:_MOST_EFFECTS]
    effects, lower, upper = np.array(
        [(row.standardised, row.standardised_lower, row.standardised_upper) for row in rows]
    ).T
    has_long_product = any("*" in row.name and len(row.name) > 22 for row in rows)
    width, letters = (plotting.FULL, 56) if has_long_product else (plotting.HALF, 22)
    figure, axes = plotting.single(width)
    places = np.arange(len(rows))
    colours = np.where(effects < 0, plotting.RED, plotting.BLUE).tolist()
    plotting.guide(axes, x=0)
    axes.hlines(places, lower, upper, colors=colours)
    axes.scatter(effects, places, s=22, c=colours, zorder=3)
    plotting.name_ticks(axes, "y", [row.name for row in rows], letters)
    axes.locator_params("x", nbins=4)
    axes.spines["left"].set_visible(False)
    plotting.label(axes, "Effect (standard deviations)")
    return figure
