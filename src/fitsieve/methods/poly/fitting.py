"""From rows to a polynomial and its outcome."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from fitsieve.dataset import Array, Dataset
from fitsieve.errors import InputError
from fitsieve.method import Outcome
from fitsieve.methods.poly.details import PolyDetails
from fitsieve.methods.poly.problem import Problem
from fitsieve.methods.poly.split import Split
from fitsieve.methods.poly.walk import Walk, rule_for, walk
from fitsieve.methods.response import on_target_scale
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    def fit_on(scale: TargetScale) -> Outcome:
        problem = Problem(data, study, scale, context)
        return outcome_of(problem, walk(rule_for(problem), problem.forced))

    # A Box-Cox power is a fitted number too, so only the fit rows may choose it.
    return on_target_scale(data.take(Split.of(data, study).fit), study, fit_on)


def shuffled_scores(
    data: Dataset, study: Study, responses: Sequence[Array], context: Context
) -> list[float]:
    """The candidates and the screen's sums are set up once for all the responses."""
    problem = Problem(data, study, TargetScale(), context)

    def fit_on(y: Array, scale: TargetScale) -> Outcome:
        own = problem.with_response(y, scale)
        walked = walk(rule_for(own), own.forced)
        context.check_cancelled()
        return outcome_of(own, walked)

    def score(y: Array) -> float:
        fit_data = problem.fit_data.with_response(y[problem.split.fit])
        try:
            return on_target_scale(fit_data, study, partial(fit_on, y)).score or 0.0
        except InputError:
            return math.inf

    return [score(y) for y in responses]


def outcome_of(problem: Problem, walked: Walk) -> Outcome:
    fitted = problem.fit(walked.terms)
    details = None if problem.context.brief else PolyDetails.of(problem, walked, fitted)
    return Outcome(
        model=fitted.model,
        score=fitted.key,
        fit=fitted,
        details=details,
        notes=("The checks describe the polynomial, and play no part in choosing its terms.",),
        warnings=tuple(_warnings(problem, details)) if details else (),
        complete=walked.ending != "cancelled",
        exact=False,
    )


def _warnings(problem: Problem, details: PolyDetails) -> Iterator[str]:
    if not details.path[-1].terms and details.ending == "settled":
        yield "No term earned a place: none predicts better than chance would among so many."
    if details.is_paper_rule and details.ending != "given":
        yield (
            f"The paper's entry rule lets {details.candidates:,} candidates try the same "
            f"{len(problem.split.cross)} cross rows, so R² there is no measure of new data."
        )
    yield from details.importance.sign_warnings()
