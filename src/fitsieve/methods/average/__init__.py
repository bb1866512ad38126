"""`fitsieve average`: every linear model weighted by its evidence, and then bent to the data."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.average.blend import MOST_ANCHORS, bent, straight_model
from fitsieve.methods.average.curve import curve_work
from fitsieve.methods.average.details import STRAIGHT, AverageDetails
from fitsieve.methods.candidates import candidate_pool, offered_pool
from fitsieve.methods.evidence_scores import evidence_scores, scoring_work
from fitsieve.methods.linear_average import (
    average_of,
    averaged_terms,
    averaging_work,
    dependence_notes,
)
from fitsieve.methods.response import scale_notes, scaled_response
from fitsieve.runtime import Context, available_threads
from fitsieve.study import Study
from fitsieve.wording import counted, duration

LEAST_ROWS = 5
_ANCHOR_WORK = 1.5  # nominal seconds for the bend, so that a long table keeps its validation


def plan(data: Dataset, study: Study) -> Plan:
    scaled_response(data, study, LEAST_ROWS)
    pool = offered_pool(data, study)
    forced = sum(len(candidate.terms) for candidate in pool.candidates if candidate.forced)
    if not pool.candidates:
        raise InputError("No candidate varies. Name others with --candidates.", "candidates")
    if not study.intercept:
        raise InputError("The average needs an intercept. Leave out --no-intercept.", "intercept")
    if study.max_terms and len(pool.forced) > study.max_terms:
        raise InputError(
            f"--max-terms {study.max_terms} has no room for the {len(pool.forced)} forced terms. "
            "Raise it.",
            "max_terms",
        )
    if len(data) < forced + LEAST_ROWS:
        raise InputError(
            f"With {counted(forced, 'forced column')}, the average needs at least "
            f"{forced + LEAST_ROWS} rows, and there are {len(data)}. Force fewer.",
            "force",
        )
    width = sum(len(candidate.terms) for candidate in pool.candidates)
    bending = study.curved * curve_work(len(data), width, _anchors(len(data), width))
    whole = averaging_work(data, study, pool, False) + bending
    estimate = duration(whole / (study.threads or available_threads()))
    return Plan(
        study=study,
        work=averaging_work(data, study, pool, True) + bending,
        whole_work=whole,
        shuffle_work=scoring_work(data, pool),
        is_frugal=not study.exact,
        min_rows=forced + LEAST_ROWS,
        announcements=(
            f"Averaging over the models of {counted(len(pool.candidates), 'candidate')} on "
            f"{len(data):,} rows ({estimate}).",
        ),
    )


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    scale, response = scaled_response(data, study, LEAST_ROWS)
    pool = candidate_pool(data, study, response)
    if not pool.candidates:
        return Outcome(model=None)
    average, dependence = average_of(data, study, pool, response, context)
    model = straight = straight_model(data, pool, scale, average)
    if study.curved:
        model = bent(straight, data, dependence, study.seed, _anchors(len(data), len(model.slopes)))
    rivals = {STRAIGHT: straight} if study.curved else {}
    outcome = Outcome(model=model, score=None, rivals=rivals, exact=average.exact)
    if context.brief:
        return outcome
    details = AverageDetails(
        candidates=pool.candidates,
        average=average,
        most_terms=averaged_terms(data, study, pool) + len(pool.forced),
        is_curved=study.curved,
    )
    notes = [*pool.notes, *dependence_notes(dependence), *scale_notes(data, study, outcome)]
    if data.is_censored:
        notes.append("The average takes each non-detect as half its limit.")
    return replace(outcome, details=details, notes=tuple(notes), warnings=details.sign_warnings())


def _anchors(rows: int, columns: int) -> int:
    counts = [MOST_ANCHORS // 2**halvings for halvings in range(5)]
    return next((n for n in counts if curve_work(rows, columns, n) <= _ANCHOR_WORK), counts[-1])


@cache
def warm_up(_: str) -> None:
    values = np.random.default_rng(0).normal(size=(12, 4))
    fit(
        Dataset.from_arrays(values[:, 1:], values[:, 0]),
        Study(command="average"),
        Context().inner(),
    )


METHOD = Method(
    name="average", plan=plan, fit=fit, evidence_scores=evidence_scores, warm_up=warm_up
)
