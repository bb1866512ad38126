"""One method on one dataset, from its plan to its predictions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol, runtime_checkable

from fitsieve.dataset import Dataset, Rows
from fitsieve.errors import InputError
from fitsieve.kernels.jit import watching_compiler
from fitsieve.method import Details, Method, Plan
from fitsieve.result import Result
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.validation.effort import effort_for, training_rows, with_room_for_folds
from fitsieve.validation.nested import HeldOut
from fitsieve.validation.run import OwnValidation, validate
from fitsieve.workflow.picking import picked_fit, with_choice


@runtime_checkable
class _ShowsRivals(Protocol):
    def validated(self, held_out: HeldOut) -> Details:
        """The same details, with the held-out errors of `Outcome.rivals`."""


def plan_for(method: Method, data: Dataset, study: Study) -> Plan:
    """The method's plan for the rows that it will see. Refuses what cannot be done as asked."""
    study.check_targets(study.target or (data.target,))
    training = data if method.validates_itself else training_rows(data, study)
    try:
        plan = method.plan(training, study)
    except InputError as error:  # a method knows how many rows it has, but not why
        causes = list(data.losses) if "rows" in str(error) else []
        if training is not data:
            rows = f"{len(training):,} of {len(data):,} rows"
            causes.append(f"Only the {rows} before --test-from {study.test_from} are fitted.")
        raise InputError(" ".join([str(error), *causes]), error.setting) from error
    if method.validates_itself:
        return plan
    plan = with_room_for_folds(method, plan, data, study)
    effort_for(method, plan, data)
    return plan


def total_work(method: Method, plan: Plan, data: Dataset) -> float:
    """Nominal seconds of one core, with folds and shuffles."""
    return (plan.whole_work or plan.work) + effort_for(method, plan, data).work


def analyse(
    method: Method, plan: Plan, data: Dataset, new_rows: Rows | None, context: Context
) -> Result:
    """`data` holds the test rows of --test-from too. The result's data is what was fitted."""
    study, seconds = plan.study, dict[str, float]()
    for sentence in plan.announcements:
        context.listener.announce(sentence)
    training = data if method.validates_itself else training_rows(data, study)
    if method.warm_up:
        with watching_compiler(context.listener.announce):
            method.warm_up(study.ranking)
    with _timing("search", seconds, context):
        outcome = method.fit(training, study, context)
    fit = picked_fit(outcome, study, data.target) if outcome.complete else outcome.fit
    with _timing("validation", seconds, context):
        validation = validate(method, plan, data, outcome, context)
    if isinstance(outcome.details, OwnValidation):
        training = outcome.details.training
    if validation.held_out and isinstance(outcome.details, _ShowsRivals):
        outcome = replace(outcome, details=outcome.details.validated(validation.held_out))
    result = Result(
        study=study,
        data=training,
        outcome=outcome,
        model=outcome.model,
        fit=outcome.fit,
        seconds=seconds,
        notes=(*data.notes, *plan.announcements, *outcome.notes, *validation.notes),
        warnings=(*outcome.warnings, *data.warnings, *validation.warnings(training)),
        new_rows=new_rows,
        validation=validation,
    )
    return with_choice(result, fit)


@contextmanager
def _timing(stage: str, seconds: dict[str, float], context: Context) -> Iterator[None]:
    with watching_compiler(context.listener.announce) as compiler:
        started = time.perf_counter()
        yield
        seconds[stage] = time.perf_counter() - started - compiler.seconds
