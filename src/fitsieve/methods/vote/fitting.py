"""The vote, and then the exact search among its finalists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fitsieve.dataset import Array, Dataset
from fitsieve.method import Outcome
from fitsieve.methods.candidates import candidate_pool
from fitsieve.methods.equation import NOTHING_SUPPORTED
from fitsieve.methods.response import on_target_scale
from fitsieve.methods.search import search_pool
from fitsieve.methods.search.planning import space_of
from fitsieve.methods.vote.details import VoteDetails
from fitsieve.methods.vote.planning import by_fit_alone, final_pool, standing
from fitsieve.methods.vote.rounds import Field, run_rounds
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import Candidate, design_matrix

_STOPPED = "Incomplete: the search among the finalists was stopped, so better models may exist."
_NO_MODEL = (
    "No subset of the finalists can be fitted, so none is chosen. Lower --min-terms, or raise "
    "--finalists."
)


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    return on_target_scale(data, study, lambda scale: _fit_on(data, study, scale, context))


def _fit_on(data: Dataset, study: Study, scale: TargetScale, context: Context) -> Outcome:
    response = scale.forward(data.y)
    pool = candidate_pool(data, study, response)
    entrants, forced = standing(pool), [c for c in pool.candidates if c.forced]

    def field() -> Field:
        """Not kept, so that the rounds free the widest one as soon as they have narrowed it."""
        return Field.of(_columns(data, entrants), response, _columns(data, forced), study.intercept)

    rounds = run_rounds(field(), study, context)
    finalists = [entrants[i] for i in rounds[-1].kept] if rounds else entrants
    final = replace(final_pool(pool, finalists), among=len(pool.candidates))
    outcome = search_pool(data, by_fit_alone(study), final, scale, context)
    warnings = (_STOPPED,) if not outcome.complete else () if outcome.model else (_NO_MODEL,)
    if outcome.complete and outcome.model and not outcome.model.variables:
        warnings = (NOTHING_SUPPORTED,)
    outcome = replace(outcome, warnings=warnings, exact=False)
    if outcome.models is None:
        return outcome
    details = VoteDetails(
        study=study,
        entrants=tuple(entrants),
        own_r2=field().own_r2,
        rounds=rounds,
        searched=space_of(final, study).total,
    )
    return replace(outcome, details=details)


def _columns(data: Dataset, candidates: Sequence[Candidate]) -> Array:
    return design_matrix([term for candidate in candidates for term in candidate.terms], data).T
