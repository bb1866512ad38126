"""The search: the equation of least expected error, with the paper's sieve beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.engine.ranking import Ranked
from fitsieve.kernels.judge import Subsets
from fitsieve.method import Outcome
from fitsieve.methods.average.blend import bent, straight_model
from fitsieve.methods.candidates import Pool, candidate_pool
from fitsieve.methods.equation import CONTENDERS, Aimed, choose
from fitsieve.methods.linear_average import averaged_terms, dependence_notes
from fitsieve.methods.response import on_target_scale
from fitsieve.methods.search import sieving
from fitsieve.methods.search.details import SearchDetails
from fitsieve.methods.search.planning import RIVAL_ANCHORS, space_of
from fitsieve.methods.search.ranking import AVERAGE, Ranking, size_name
from fitsieve.models.base import Model
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import Regression, as_subsets
from fitsieve.models.scale import TargetScale
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.study import Study

_USUAL_TOP = 100
_STOPPED = "Incomplete: the ranking was stopped, so better models may exist. Run it again."


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    def fit_on(scale: TargetScale) -> Outcome:
        pool = candidate_pool(data, study, scale.forward(data.y))
        return search_pool(data, study, pool, scale, context)

    return on_target_scale(data, study, fit_on)


def search_pool(
    data: Dataset, study: Study, pool: Pool, scale: TargetScale, context: Context
) -> Outcome:
    """Search these candidates on this scale."""
    if study.ranking != "expected":
        return sieving.sieve_pool(data, study, pool, scale, context)
    space = space_of(pool, study)
    if not space.sizes:
        return Outcome(model=None)
    regression = Regression.prepare(data, study, pool.candidates, scale, space.sizes[-1])
    aimed = Aimed.of(regression, study, pool, context)
    top = _USUAL_TOP if study.top == "all" else study.top
    ranked = aimed.rank(
        space, CONTENDERS if context.brief else max(top, CONTENDERS), study, context
    )
    if context.brief:
        context.check_cancelled()
    contenders = (_fit_of(aimed, subset) for subset in ranked.best[:CONTENDERS])
    chosen = choose(aimed.regression, study, contenders)
    outcome = Outcome(
        model=chosen.model if chosen else None,
        score=None,
        fit=chosen,
        exact=aimed.average.exact and ranked.searched == len(space.free),
    )
    if study.command == "search" and (context.is_repeat or study.test_from is not None):
        outcome = replace(outcome, rivals=_rivals(data, study, pool, aimed, ranked, space.sizes))
    if context.brief:
        return outcome

    warnings = [] if ranked.complete else [_STOPPED]
    if chosen is None:
        warnings.append(sieving.NO_MODEL)
    elif ranked.complete:
        warnings += aimed.warnings(chosen, study)
    outcome = replace(
        outcome,
        models=_listing(aimed, list(ranked.best), chosen, context).take(slice(top)),
        notes=(*pool.notes, *regression.sieve.notes, *dependence_notes(aimed.dependence)),
        warnings=tuple(warnings),
        complete=ranked.complete,
    )
    if study.command != "search":
        return outcome
    return _with_sieve(outcome, study, pool, aimed, ranked, context)


def _with_sieve(
    outcome: Outcome, study: Study, pool: Pool, aimed: Aimed, ranked: Ranked, context: Context
) -> Outcome:
    """Add the paper's lists, ranked as the paper ranks them."""
    data, space, models = aimed.regression.data, space_of(pool, study), outcome.models
    most = max(min(study.sieve_terms or space.sizes[-1], space.sizes[-1]), space.sizes[0])
    papers = replace(study, rank="adj-r2", max_terms=most)
    sieve = sieving.sieve_pool(data, papers, pool, aimed.regression.scale, context, decides=False)
    assert isinstance(sieve.details, SearchDetails) and models is not None
    if study.top == "all":
        subsets = [*ranked.best, *sieve.details.passing.subsets]
        models = _listing(aimed, subsets, outcome.fit, context)
    ranking = Ranking(
        models=models,
        best_of_size=ModelTable.of(aimed.regression, ranked.best_of_size),
        chosen=outcome.fit,
        average=aimed.average,
        most_averaged=averaged_terms(data, study, pool) + len(pool.forced),
        space=space,
        searched=ranked.searched,
    )
    return replace(
        outcome,
        models=models,
        details=replace(sieve.details, ranking=ranking),
        notes=tuple(dict.fromkeys([*outcome.notes, *sieve.notes])),
        warnings=(*outcome.warnings, *sieve.warnings, *sieving.exact_fit_warning(data, models)),
        complete=outcome.complete and sieve.complete,
    )


def shuffled_scores(
    data: Dataset, study: Study, responses: Sequence[Array], context: Context
) -> list[float]:
    is_fitted_scale = study.scale_for(data.target) in ("boxcox", "auto")
    if is_fitted_scale or study.best_form or study.has_automatic_forms:
        return [fit(data.with_response(y), study, context).score or 0.0 for y in responses]
    return sieving.winning_scores(data, study, responses, context)


@cache
def warm_up(ranking: str) -> None:
    values = np.random.default_rng(0).normal(size=(12, 4))
    study = Study.from_settings(checks="none", max_terms=3, rank=ranking)
    fit(Dataset.from_arrays(values[:, 1:], values[:, 0]), study, Context(1, brief=True))


def _fit_of(aimed: Aimed, subset: Subsets) -> LinearFit:
    return LinearFit.of(aimed.regression, subset[subset >= 0])


def _rivals(
    data: Dataset, study: Study, pool: Pool, aimed: Aimed, ranked: Ranked, sizes: range
) -> dict[str, Model | None]:
    """The best model of each size, or the next smaller if there is none, and the average."""
    models = {int((s >= 0).sum()): _fit_of(aimed, s).model for s in ranked.best_of_size}
    rivals: dict[str, Model | None] = {}
    largest = None
    for size in sizes:
        rivals[size_name(size)] = largest = models.get(size, largest)
    if study.intercept:
        straight = straight_model(data, pool, aimed.regression.scale, aimed.average)
        rivals[AVERAGE] = bent(straight, data, aimed.dependence, study.seed, RIVAL_ANCHORS)
    return rivals


def _listing(
    aimed: Aimed, subsets: Sequence[Subsets], chosen: LinearFit | None, context: Context
) -> ModelTable:
    """By expected error, but with the chosen model first."""
    first = [tuple(chosen.subset.tolist())] if chosen and chosen.terms else []
    distinct = dict.fromkeys([*first, *(tuple(s[s >= 0].tolist()) for s in subsets)])
    table = ModelTable.of(aimed.regression, as_subsets(distinct), context)
    is_other = np.arange(len(table)) >= len(first)
    return table.take(np.lexsort((table.keys, is_other)))
