"""The paper's sieve: the best-fitting models among those that pass every check."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from fitsieve.dataset import Array, Dataset
from fitsieve.engine.problem import Problem
from fitsieve.engine.schedule import Found, run_search
from fitsieve.engine.tally import Tally, Wanted, best_of_each_size, on_list, subsets_of
from fitsieve.kernels import layout
from fitsieve.kernels.layout import FALLBACK, PASSING, SUMMARY_2
from fitsieve.method import Outcome
from fitsieve.methods.candidates import Pool, candidate_pool
from fitsieve.methods.search.advice import advice_for
from fitsieve.methods.search.details import SearchDetails
from fitsieve.methods.search.planning import MOST_LISTED, space_of
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import listed, share

NO_MODEL = "No model passes even the checks on its terms, so none is chosen."
_RESUMED = "The search resumed from a checkpoint, so its time leaves out the earlier part."
_WIDE_GAP = 0.2  # in adjusted R²
_FALLBACKS = 10  # enough to show as near misses
_SUMMARY_2_IN_MEMORY = 20_000


def sieve_pool(
    data: Dataset,
    study: Study,
    pool: Pool,
    scale: TargetScale,
    context: Context,
    decides: bool = True,
) -> Outcome:
    """Unless the sieve `decides`, its lists stand beside another choice, and it warns of less."""
    if not (prepared := _prepare(data, study, pool, scale, context.brief)):
        return Outcome(model=None)
    regression, problem = prepared
    found = run_search(problem, context)
    if context.brief:
        context.check_cancelled()
    winner, passes = _winner(found.best)
    chosen = None
    if len(winner):
        chosen = LinearFit.of(regression, subsets_of(winner)[0, : winner["size"][0]])
        chosen = chosen if passes else chosen.with_robust_errors()
    outcome = Outcome(model=chosen.model if chosen else None, score=_score(winner), fit=chosen)
    if context.brief:
        return outcome
    lenient = _without_residual_tests(problem, found, context) if decides else None
    details = _details(regression, problem, found, lenient, context, study.seed)
    of_choice = (
        *_warnings(chosen, passes),
        *(exact_fit_warning(data, details.fallbacks) or _far_better(data, details)),
    )
    return replace(
        outcome,
        models=details.passing,
        fallbacks=details.fallbacks,
        details=details,
        notes=(*pool.notes, *regression.sieve.notes, *[_RESUMED] * found.resumed),
        warnings=(*_stopped(found, lenient, decides), *of_choice * decides),
        complete=(lenient or found).complete,
    )


def winning_scores(
    data: Dataset, study: Study, responses: Sequence[Array], context: Context
) -> list[float]:
    """For responses that decide neither the candidates nor the scale, so share one Gram matrix."""
    shuffles, scale = (
        [data.with_response(y) for y in responses],
        TargetScale(study.scale_for(data.target)),
    )
    if not (prepared := _prepare(data, study, candidate_pool(data, study, data.y), scale, True)):
        return [math.inf] * len(shuffles)
    regression, problem = prepared
    scores = []
    for shuffle in shuffles:
        found = run_search(
            problem.with_design(regression.with_response(shuffle, scale).design), context
        )
        context.check_cancelled()
        scores.append(_score(_winner(found.best)[0]))
    return scores


def _prepare(
    data: Dataset, study: Study, pool: Pool, scale: TargetScale, brief: bool
) -> tuple[Regression, Problem] | None:
    """None if there is nothing to search, as in a fold whose candidates are all constant."""
    space = space_of(pool, study)
    if not space.sizes:
        return None
    regression = Regression.prepare(data, study, pool.candidates, scale, space.sizes[-1])
    has_tests = int(regression.sieve.rules.required & layout.RESIDUAL_TESTS != 0)
    top = 1 if study.top == "all" else study.top
    wanted = Wanted(top, top, _FALLBACKS * has_tests, each_size=True, everything=study.top == "all")
    return regression, Problem.of(regression, space, Wanted(1, 0, has_tests) if brief else wanted)


def _winner(best: Tally) -> tuple[Tally, bool]:
    """The best passing model, or else the fallback (or nothing), and whether it passes."""
    passing = on_list(best, PASSING)[:1]
    return (passing, True) if len(passing) else (on_list(best, FALLBACK)[:1], False)


def _score(winner: Tally) -> float:
    return float(winner["key"][0]) if len(winner) else math.inf


def _details(
    regression: Regression,
    problem: Problem,
    found: Found,
    lenient: Found | None,
    context: Context,
    seed: int,
) -> SearchDetails:
    best, archive, top = found.best, found.archive, problem.wanted.passing
    if archive:
        is_whole = archive.counts[PASSING] <= MOST_LISTED
        passing = archive.first(PASSING, MOST_LISTED if is_whole else MOST_LISTED // 5)
        summary_2 = archive.first(SUMMARY_2, _SUMMARY_2_IN_MEMORY)
        passed, in_summary_2 = archive.counts[PASSING], archive.counts[SUMMARY_2]
    else:
        passing, summary_2 = on_list(best, PASSING)[:top], on_list(best, SUMMARY_2)[:top]
        # A list that never filled had no bound, so it holds every model that belongs on it.
        passed, in_summary_2 = (len(t) if len(t) < top else None for t in (passing, summary_2))  # type: ignore[assignment]

    def table(tally: Tally) -> ModelTable:
        return ModelTable.of(regression, subsets_of(tally), context)

    leaders = lenient.best if lenient and lenient.complete else problem.empty_tally()
    return SearchDetails(
        space=problem.space,
        passing=table(passing),
        passed=passed if found.complete else None,
        summary_2=table(summary_2),
        in_summary_2=in_summary_2 if found.complete else None,
        best_of_size=table(best[best_of_each_size(best)]),
        fallbacks=table(on_list(best, FALLBACK)[:_FALLBACKS]),
        fallback_of_size=table(leaders[best_of_each_size(leaders)]),
        threads=context.threads,
        archive=archive if found.complete else None,  # a stop must not wait for millions of rows
        share_done=found.share_done,
        seed=seed,
    )


def _without_residual_tests(problem: Problem, found: Found, context: Context) -> Found | None:
    """With nothing passing, a second search gives the best fallback of each size."""
    if len(on_list(found.best, PASSING)) or not found.complete or not problem.wanted.fallback:
        return None
    lenient = replace(problem.without_residual_tests(), wanted=Wanted(1, each_size=True))
    return run_search(lenient, context)


def exact_fit_warning(data: Dataset, fallbacks: ModelTable) -> tuple[str, ...]:
    """A perfect fit cannot pass a residual test, so a worse model would win in silence."""
    if data.is_identity:  # reading has said so already
        return ()
    if not len(fallbacks) or fallbacks.findings.unexplained[0] > layout.PERFECT_FIT:
        return ()
    return (
        f"The target is exactly a linear function of {listed(fallbacks.names[0])}, which leaves no "
        "residuals to test. If it was computed from them, leave them out with --exclude.",
    )


def _far_better(data: Dataset, details: SearchDetails) -> tuple[str, ...]:
    """Otherwise a reader would take the variables that the winner lacks to be of no account."""
    passing, fallbacks = details.passing, details.fallbacks
    if data.is_identity or not (len(passing) and len(fallbacks)):
        return ()
    if fallbacks.r2_adj[0] - passing.r2_adj[0] < _WIDE_GAP:
        return ()
    failed = listed(check.title for check in fallbacks[0].failed_checks)
    return (
        f"The model of {listed(fallbacks.names[0])} fits far better (adjusted R² "
        f"{fallbacks.r2_adj[0]:.2f} against {passing.r2_adj[0]:.2f}), but fails on {failed}. "
        f"{advice_for(fallbacks, details.summary_2)[0]}",
    )


def _stopped(found: Found, lenient: Found | None, decides: bool) -> tuple[str, ...]:
    last = lenient or found
    if last.complete:
        return ()
    when = f"{share(found.share_done)} of the way through"
    when += ", so better models may exist" if decides else " the paper's passing list"
    if lenient:
        when = "before it had the best near miss of each size"
    again = "carries on from there" if last.can_resume else "starts again"
    return (f"Incomplete: the search was stopped {when}. The same command {again}.",)


def _warnings(chosen: LinearFit | None, passes: bool) -> tuple[str, ...]:
    if chosen is None:
        return (NO_MODEL,)
    if passes:
        return ()
    return (
        "No model passes every check, so the choice is among those that meet the VIF, F, t "
        "and sign checks.",
    )
