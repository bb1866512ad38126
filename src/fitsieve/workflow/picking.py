"""Which of a method's models is reported, and what follows from that choice."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.errors import InputError
from fitsieve.kernels.layout import RESIDUAL_TESTS
from fitsieve.method import Outcome
from fitsieve.methods.equation import NOTHING_SUPPORTED
from fitsieve.methods.trend import following_time
from fitsieve.models.fit import LinearFit
from fitsieve.result import Result
from fitsieve.study import Study
from fitsieve.validation.findings import Validation
from fitsieve.validation.predictions import interval_notes, site_columns
from fitsieve.validation.saved import package
from fitsieve.validation.structure import with_ids
from fitsieve.wording import counted


def picked_fit(outcome: Outcome, study: Study, target: str) -> LinearFit | None:
    """The fit that --pick names. It is the outcome's own if that has the same terms."""
    if study.pick is None:
        return outcome.fit
    models = outcome.ranked_models
    if models is None or study.pick > len(models):
        raise InputError(
            f"--pick {study.pick} is past the end of the list of "
            f"{counted(len(models or ()), 'model')} for {target}. Lower it, or leave it out.",
            "pick",
        )
    picked = models[study.pick - 1]
    is_lenient = study.ranking == "expected" and picked.failures & RESIDUAL_TESTS
    if is_lenient or (outcome.fit and outcome.fit.robust and picked.failures):
        picked = picked.with_robust_errors()
    return outcome.fit if outcome.fit and outcome.fit.terms == picked.terms else picked


def with_pick(result: Result, rank: int) -> Result:
    """What the run would have given for this target alone, with --pick `rank`."""
    study, target, stale = replace(result.study, pick=rank), result.data.target, []
    if others := [name for name in study.target if name != target]:
        own = vars(study.prediction_for(target))
        study = replace(study, target=(target,), exclude=(*study.exclude, *others), **own)
    if result.saved and result.predictions is not None:
        stale = interval_notes(result.saved, result.predictions)
    notes = tuple(note for note in result.notes if note not in stale)
    fit = picked_fit(result.outcome, study, target)
    return with_choice(replace(result, study=study, notes=notes), fit)


def with_choice(result: Result, fit: LinearFit | None) -> Result:
    """The result with this fit's model packaged, and applied to the new or the fitted rows."""
    data, study, new_rows = result.data, result.study, result.new_rows
    is_picked = fit is not result.outcome.fit
    if (model := fit.model if fit and is_picked else result.outcome.model) is None:
        return result
    found = replace(result.validation.for_model(model), picked=study.pick if is_picked else None)
    found = replace(found, follows_time=bool(following_time(model, data)))
    saved = package(model, data, study, found.held_out, not is_picked)
    table = saved.predict(data if new_rows is None else new_rows)
    if new_rows is None:
        known = site_columns(data) | _known_columns(data, found)
        table = with_ids(data, known | dict(table.iloc[:, 1:]))
    of_reading = new_rows.notes if new_rows else ()
    notes = dict.fromkeys([*result.notes, *of_reading, *interval_notes(saved, table)])
    outdated = result.validation.worse_than_the_mean, is_picked and NOTHING_SUPPORTED
    others = (warning for warning in result.warnings if warning not in outdated)
    warnings = tuple(filter(None, [found.worse_than_the_mean, *others]))
    chosen = replace(
        result, warnings=warnings, model=model, fit=fit, validation=found, notes=tuple(notes)
    )
    return replace(chosen, saved=saved, predictions=table)


def _known_columns(data: Dataset, found: Validation) -> dict[str, Array]:
    if found.held_out is None or found.held_out.folds.kind == "holdout":
        return {"observed": data.y}
    column = np.full(len(data), np.nan)
    column[found.held_out.rows] = found.held_out.predicted
    return {"observed": data.y, "held_out": column}
