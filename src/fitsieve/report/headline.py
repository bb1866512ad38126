"""The findings in sentences that can go straight into a paper."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitsieve.models.fit import LinearFit
from fitsieve.models.linear import LinearModel
from fitsieve.report.numbers import fixed, number
from fitsieve.result import Result
from fitsieve.terms import Factor, Term
from fitsieve.wording import counted, listed

_MOST_TERMS_IN_A_SENTENCE = 12
_CENSORED = (
    " Its coefficients are censored maximum-likelihood estimates, while R² and the checks take "
    "each non-detect as half its limit."
)


def headline(result: Result) -> list[str]:
    """The model, its validated error, luck, the drivers, its checks, and what the method found.

    `result.warnings` are not among them: whoever shows these shows those too, set apart.
    """
    details, fit = result.outcome.details, result.fit
    lines = [
        _model_sentence(result),
        *(result.validation.headline if result.model else ()),
        result.trend.sentence if result.trend else "",
        result.drivers.sentence if result.drivers else "",
        " ".join(_check_sentences(fit) if fit and fit.terms else ()),
    ]
    is_the_answer = result.study.command == "compare" or result.model is None
    lines.insert(
        0 if is_the_answer else len(lines), " ".join(details.sentences() if details else ())
    )
    return [line for line in lines if line]


def rounded_summands(model: LinearModel) -> list[str]:
    """The right side of the equation: the intercept and each term, with the sign before it.

    Where terms nearly cancel, as with a year or a northing, it keeps the extra digits that a
    reader needs to get the model's predictions back.
    """
    values = np.array([model.intercept or 0.0, *model.coefficients])
    allowed = max(0.01 * model.residual_sd, 1e-13 * np.abs(values * [1, *model.centres]).max())
    for digits in range(4, 16):
        errors = values - [float(f"{value:.{digits}g}") for value in values]
        if np.abs(errors * [1, *model.centres]).sum() <= allowed:
            break
    names = ["", *(f" × {_with_rounded_offsets(term, digits).name}" for term in model.terms)]
    parts = list(zip(values, names, strict=True))[model.intercept is None and bool(model.terms) :]
    first, *rest = (f"{'-' if b < 0 else '+'} {number(abs(b), digits)}{name}" for b, name in parts)
    return [first[0].strip("+") + first[2:], *rest]


def _with_rounded_offsets(term: Term, digits: int) -> Term:
    def rounded(factor: Factor) -> Factor:
        if factor.form != "log10plus":
            return factor
        return replace(factor, parameter=float(f"{factor.parameter:.{digits}g}"))

    return Term(tuple(map(rounded, term.factors)))


def _model_sentence(result: Result) -> str:
    model, fit = result.model, result.fit
    rows = len(result.fitted_data)
    if model is None:
        return f"No model of {result.data.target} was chosen from the {counted(rows, 'row')}."
    if not isinstance(model, LinearModel):
        return f"We modelled {model.describe().rstrip('.')}."
    what = f"is {model.scale.label(model.target)} = {' '.join(rounded_summands(model))}"
    if not model.terms and model.intercept is not None:
        return f"The chosen model {what}, the mean of the {counted(rows, 'row')}."
    if len(model.terms) > _MOST_TERMS_IN_A_SENTENCE:
        what = f"has {len(model.terms)} terms"
    kind = "adjusted" if model.intercept is not None else "uncentred adjusted"
    r2 = f"; in-sample {kind} R² = {fixed(fit.r2_adj)}" if fit else ""
    censored = _CENSORED if fit and fit.errors == "censored" else ""
    return f"The chosen model {what} (n = {rows:,}{r2}).{censored}"


def _check_sentences(fit: LinearFit) -> list[str]:
    required = [check for check in fit.checks if check.required]
    if fit.failed_checks:
        names = listed((check.title for check in fit.failed_checks), 16)
        sentences = [
            f"The model does not pass {len(fit.failed_checks)} of {len(required)} checks: {names}."
        ]
        if fit.errors == "HC3":
            sentences.append("Its standard errors are robust ones (HC3).")
    elif len(required) > 1:
        every = "both" if len(required) == 2 else f"all {len(required)}"
        sentences = [f"The model passes {every} required checks."]
    else:
        sentences = [
            f"The model passes the one required check, {check.title}." for check in required
        ]
    others = [check.title for check in fit.checks if check.verdict == "fail" and not check.required]
    if others:
        subject = "It" if sentences else "The model"
        count, verb = counted(len(others), "check"), "was" if len(others) == 1 else "were"
        sentences.append(f"{subject} fails {count} that {verb} not required: {listed(others, 16)}.")
    return sentences
