"""The methods paragraph: what was done, in the past tense, for a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fitsieve.engine.evidence import Average
from fitsieve.kernels.layout import CHECKS
from fitsieve.methods.linear_average import how_averaged
from fitsieve.models.checks import Check
from fitsieve.models.fit import TEXTBOOK, LinearFit
from fitsieve.models.sieve import Sieve
from fitsieve.result import Result
from fitsieve.version import __version__
from fitsieve.wording import counted, listed

RANKINGS = {
    "expected": "expected error",
    "adj-r2": "adjusted R²",
    "aicc": "AICc",
    "bic": "BIC",
    "press": "PRESS",
}
_SCALES = {"log10": "base-10 logarithm", "ln": "natural logarithm", "sqrt": "square root"}


def methods_paragraph(result: Result, own: Sequence[str]) -> str:
    """`own` are the method's sentences about itself."""
    sentences = [
        *_data_sentences(result),
        *own,
        *_check_sentences(result),
        *(_fit_sentences(result.fit) if result.fit else ()),
        *([TEXTBOOK] if result.fit and result.fit.terms else ()),
        *_validation_sentences(result),
        f"The analysis used fitsieve {__version__} ({result.study.command}, random seed "
        f"{result.study.seed}).",
    ]
    return " ".join(sentences)


def _data_sentences(result: Result) -> Iterator[str]:
    data, study = result.data, result.study
    rows = counted(len(data), "observation")
    if result.part is not None:
        rows += f" with {study.by} = {result.part}"
    if data.groups is not None:
        rows += f" in {counted(len(set(data.groups.tolist())), 'group')} ({study.group})"
    candidates = counted(len(data.candidates), "candidate variable")
    yield f"We modelled {data.target} from {rows}, with {candidates}."
    if result.model and (kind := result.model.scale.kind):
        form = _SCALES.get(kind, f"Box-Cox transform (λ = {result.model.scale.power:g})")
        yield f"The response was its {form}, and errors are given in the original units."
    if study.scale_for(data.target) == "auto":
        yield "The response's scale was chosen by marginal likelihood: none, square root or log10."
    if study.has_automatic_forms:
        yield (
            "Each variable entered as it is or, if its skewness and the marginal likelihood "
            "favoured that, as log10(x + c)."
        )


def averaging_sentences(average: Average, most_terms: int) -> str:
    return (
        f"We took the Bayesian average of {how_averaged(average, most_terms)} (Hoeting and others "
        "1999). Standardised slopes had normal priors of four strengths, and the number of terms a "
        "beta-binomial prior."
    )


def check_rules(sieve: Sieve) -> list[Check]:
    """The checks with their rules, before any model is put to them."""
    blank = np.full(len(CHECKS), np.nan)
    return [sieve.check(name, blank, blank, 0) for name in sieve.required]


def _check_sentences(result: Result) -> Iterator[str]:
    judged = result.fit if result.fit and result.fit.terms else result.outcome.models
    if judged is None:
        return
    tests: dict[str, list[str]] = {}
    needs = []
    for check in check_rules(judged.regression.sieve):
        if check.name == "vif":
            needs.append(f"no variance inflation factor above {check.threshold:g}")
        elif check.name == "signs" and result.data.signs:
            needs.append("the expected sign on every slope that has one")
        elif check.name in ("f", "t"):
            which = "the F test" if check.name == "f" else "each term's t test"
            needs.append(f"{check.rule} in {which}")
        elif check.name != "signs":
            tests.setdefault(check.rule, []).append(check.title)
    for rule, titles in tests.items():
        noun = "tests" if len(titles) > 1 else "test"
        needs.append(f"{rule} in the {listed(titles, 16)} {noun} of its residuals")
    if needs:
        yield f"The checks on a model called for {listed(needs)}."
        if result.model is None and result.complete:
            yield "No model met them."


def _fit_sentences(fit: LinearFit) -> Iterator[str]:
    if fit.failed_checks:
        failed = listed((check.title for check in fit.failed_checks), 16)
        yield f"The reported model does not pass these checks: {failed}."
    if fit.errors == "HC3":
        yield "Its standard errors are heteroscedasticity-consistent (HC3)."
    if fit.errors == "censored":
        count = counted(int(fit.data.non_detects.sum()), "non-detect")
        yield (
            f"Terms were chosen with half the detection limit in place of the {count}, and the "
            "coefficients were then estimated by censored maximum likelihood."
        )


def _validation_sentences(result: Result) -> Iterator[str]:
    held_out, luck = result.validation.held_out, result.validation.luck
    if held_out:
        yield (
            f"Predictive error was estimated by {held_out.folds.description}, with the whole "
            "procedure, selection included, run on the training rows alone."
        )
    if luck:
        what = (
            "the Bayes factor for any relation was found"
            if luck.by_evidence
            else "the procedure was repeated"
        )
        yield (
            f"To test the result against chance, {what} "
            f"{counted(len(luck.shuffled), 'time')} on a shuffled response, using {luck.scheme}; "
            "p = (1 + repeats that did as well) / (1 + repeats)."
        )
        if luck.cycle:
            yield f"Each shuffle left {luck.cycle} in place."
        if luck.forced:
            yield f"Each shuffle kept the fit of {listed(luck.forced)} (Freedman and Lane 1983)."
    if result.trend:
        yield (
            "The trend was tested by generalised least squares on each time's mean, averaged over "
            "first-order serial correlations by their restricted likelihood."
        )
    if result.model and not held_out:
        yield "The model was not validated on held-out rows."
    if result.validation.picked:
        yield f"The reported model was picked: number {result.validation.picked} in the ranking."
