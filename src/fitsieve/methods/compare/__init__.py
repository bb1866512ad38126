"""`fitsieve compare`: several methods on the same rows and splits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import CancelledError, InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.compare.details import CompareDetails
from fitsieve.methods.compare.entrants import (
    Entrant,
    Lineup,
    box_cox_refit,
    line_up,
    method_names,
    nobody_can_run,
)
from fitsieve.methods.compare.paired import blockings
from fitsieve.methods.compare.trial import Trial, run_trial
from fitsieve.methods.compare.verdict import standings
from fitsieve.models.importance import importance_of
from fitsieve.runtime import Context, available_threads
from fitsieve.study import Study
from fitsieve.validation.repeats import with_found_groups
from fitsieve.wording import duration, listed

_REFITTED = ("mlr", "stepwise", "search", "pcr")


def plan(data: Dataset, study: Study) -> Plan:
    if study.pick is not None:
        raise InputError("compare has no --pick: it saves every model, under models/.", "pick")
    lineup = line_up(data, study)
    names = listed((entrant.name for entrant in lineup.entrants), 30)
    estimate = duration(lineup.work / (study.threads or available_threads()))
    return Plan(
        study=replace(study, methods=method_names(study)),
        work=lineup.work,
        min_rows=max(entrant.plan.min_rows for entrant in lineup.entrants),
        announcements=(f"Comparing {names} by {lineup.folds.description} ({estimate}).",),
    )


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    lineup = line_up(data, study)
    refusals, trials, complete = dict(lineup.refusals), [], True
    try:
        for entrant in lineup.entrants:
            for trial in _trials(entrant, data, lineup, study, context, refusals):
                trials.append(trial)
    except CancelledError:
        if not trials:
            raise
        complete = False
    if not trials:
        raise nobody_can_run(refusals)
    ways = blockings(with_found_groups(data).take(trials[0].held_out.rows), study)
    ranked = standings(trials, ways, study.alpha)
    details = CompareDetails(study, lineup.training, ranked, ways, refusals)
    chosen = (details.choice or ranked[0]).trial
    return Outcome(
        model=chosen.outcome.model,
        fit=chosen.plain_fit,
        details=details,
        notes=tuple(dict.fromkeys(_notes(trials, data))),
        warnings=tuple(_warnings(details, complete)),
        complete=complete,
        exact=False,
    )


def _trials(
    entrant: Entrant,
    data: Dataset,
    lineup: Lineup,
    study: Study,
    context: Context,
    refusals: dict[str, str],
) -> Iterator[Trial]:
    """The entrant and, if its training residuals fail a test, its Box-Cox refit."""
    name = entrant.name
    try:
        yield (trial := run_trial(entrant, data, lineup.training, lineup.folds, context))
        may_refit = (
            study.box_cox_refit
            and study.intercept
            and not entrant.plan.study.scale_for(data.target)
        )
        fails = any(check.verdict == "fail" for check in trial.checks)
        if may_refit and fails and entrant.method.name in _REFITTED:
            name += "-boxcox"
            refit = box_cox_refit(entrant, lineup.training)
            yield run_trial(refit, data, lineup.training, lineup.folds, context)
    except InputError as refusal:
        refusals[name] = str(refusal)
    except np.linalg.LinAlgError as error:
        refusals[name] = f"Its arithmetic broke down on these rows: {error}."


def _notes(trials: list[Trial], data: Dataset) -> Iterator[str]:
    for trial in trials:
        yield from (f"{trial.name}: {note}" for note in trial.entrant.plan.announcements)
        yield from (f"{trial.name}: {note}" for note in trial.outcome.notes)
        yield from trial.caveats()
    if data.is_censored:
        yield (
            "Every score takes half the limit for a non-detect. So do the fits, except those by "
            "least squares, which are refitted as censored."
        )


def _warnings(details: CompareDetails, complete: bool) -> Iterator[str]:
    if not complete:
        yield "Incomplete: the comparison was stopped, and holds only the models that had finished."
    if details.choice is None:
        yield "No method gave a model."
        return
    trial = details.choice.trial
    if trial.training.signs and trial.outcome.model:
        yield from importance_of(trial.outcome.model, trial.training).sign_warnings()
    if trial.name == "mean":
        yield "No method is shown to predict better than the mean of the training rows."
    elif any(s.trial.name == "mean" and s.verdict != "worse" for s in details.standings):
        yield "The paired test is too weak to show that any method beats predicting the mean."


METHOD = Method(name="compare", plan=plan, fit=fit, validates_itself=True)
