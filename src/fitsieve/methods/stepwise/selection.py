"""Every selection method on one pool of candidates, and the choice among their models."""

from __future__ import annotations

from dataclasses import replace

from fitsieve.dataset import Dataset, Indices
from fitsieve.errors import InputError
from fitsieve.kernels.layout import TERM_CHECKS
from fitsieve.method import Outcome
from fitsieve.methods.candidates import Pool
from fitsieve.methods.equation import NOTHING_SUPPORTED, Aimed, choose
from fitsieve.methods.stepwise.details import MOST_MEASURED_TERMS, Selection, SelectionDetails
from fitsieve.methods.stepwise.exhaustive import Exhaustive
from fitsieve.methods.stepwise.paths import Path, Walker
from fitsieve.models.base import Model
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import Regression, as_subsets
from fitsieve.models.scale import TargetScale
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import listed


def select(
    data: Dataset,
    study: Study,
    pool: Pool,
    scale: TargetScale,
    context: Context,
    is_nested: bool = False,
) -> Outcome:
    """Run `study.selections`. One that cannot start is reported, unless none can."""
    most_terms = study.max_terms and max(study.max_terms, MOST_MEASURED_TERMS)
    regression = Regression.prepare(data, study, pool.candidates, scale, most_terms)
    aimed = Aimed.of(regression, study, pool, context) if study.ranking == "expected" else None
    regression = aimed.regression if aimed else regression
    walker = Walker(regression.design, pool, study)
    exhaustive = Exhaustive(regression, walker, context, is_nested, aimed)
    ends, refusals = _run_each(walker, exhaustive, context)
    subsets = dict.fromkeys(tuple(subset) for subset, _ in ends.values())
    fits = {subset: LinearFit.of(regression, subset) for subset in subsets}
    ranked = sorted((fit for subset, fit in fits.items() if subset), key=_standing)
    chosen = ranked[0] if ranked else None
    if aimed:
        ranked.sort(key=lambda fit: (bool(fit.failures & TERM_CHECKS), fit.key))
    if aimed and len(study.selections) > 1:  # one that is named alone has its way
        valid = (fit for fit in ranked if not fit.failures & TERM_CHECKS)
        chosen = choose(regression, study, valid) or chosen
        ranked.sort(key=lambda fit: chosen is None or fit.terms != chosen.terms)
    rivals: dict[str, Model | None] = dict.fromkeys(refusals if context.brief else ())
    rivals |= {name: fits[tuple(subset)].model for name, (subset, _) in ends.items()}
    outcome = Outcome(model=None, rivals=rivals)
    if chosen:
        outcome = replace(
            outcome, model=chosen.model, score=None if aimed else chosen.key, fit=chosen
        )
    if context.brief:
        return outcome
    sizes = {len(subset) for subset in fits} if "all-combinations" in ends else set()
    best = {size: exhaustive.best_of_size(size) for size in sizes}
    selections = tuple(
        Selection(name, fits[tuple(subset)], path, best.get(len(subset)))
        for name, (subset, path) in ends.items()
    )
    found = fits.get(tuple(chosen.subset)) if chosen and chosen.terms else None
    details = SelectionDetails(study, selections, refusals, found, exhaustive.most)
    return replace(
        outcome,
        models=ModelTable.of(regression, as_subsets(fit.subset for fit in ranked)),
        details=details,
        notes=(*pool.notes, *regression.sieve.notes, *_left_out(walker, ends)),
        warnings=_warnings(chosen, aimed is not None),
        exact=tuple(ends) == ("all-combinations",),
    )


_Ends = dict[str, tuple[Indices, Path | None]]


def _run_each(
    walker: Walker, exhaustive: Exhaustive, context: Context
) -> tuple[_Ends, dict[str, str]]:
    ends: _Ends = {}
    refusals: dict[str, InputError] = {}
    for name in walker.study.selections:
        context.check_cancelled()
        try:
            path = None if name == "all-combinations" else walker.walk(name)
            ends[name] = path.span.members if path else exhaustive.best_valid(), path
        except InputError as refusal:
            refusals[name] = refusal
    if not ends:
        raise next(iter(refusals.values()))
    return ends, {name: str(refusal) for name, refusal in refusals.items()}


def _standing(fit: LinearFit) -> tuple[bool, bool, float]:
    """Models that pass every required check, then those with valid terms, then by rank."""
    failed = [check.name for check in fit.failed_checks]
    return bool(failed), "t" in failed, fit.key


def _left_out(walker: Walker, ends: _Ends) -> tuple[str, ...]:
    path = next((path for name, (_, path) in ends.items() if name.startswith("backward")), None)
    if path is None or not (left := sorted(set(walker.compatible) - set(path.first))):
        return ()
    names = listed(walker.pool.candidates[position].name for position in left)
    return (f"Backward elimination starts without {names}, which earlier columns determine.",)


def _warnings(chosen: LinearFit | None, is_by_expected_error: bool) -> tuple[str, ...]:
    if chosen is None:
        return ("No selection method found a term worth keeping, so there is no model.",)
    if not chosen.terms:
        return (NOTHING_SUPPORTED,)
    if is_by_expected_error or not chosen.failed_checks:  # the headline names any failures
        return ()
    transform = "" if chosen.model.scale.kind else "--target-transform, or "
    return (
        "No selected model passes every check. The one shown fails "
        f"{listed((check.title for check in chosen.failed_checks), 16)}. Try {transform}"
        "'fitsieve search', which looks for a model that passes.",
    )
