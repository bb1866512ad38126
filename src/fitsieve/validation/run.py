"""All of validation, for any method."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol, runtime_checkable

from fitsieve.dataset import Dataset
from fitsieve.errors import CancelledError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.runtime import Context
from fitsieve.validation.effort import effort_for, training_rows
from fitsieve.validation.findings import Validation
from fitsieve.validation.luck import Luck, run_luck_test
from fitsieve.validation.nested import HeldOut, held_out_of
from fitsieve.validation.responses import NoSchemeError
from fitsieve.validation.stability import stability_of

_STOPPED = "the run was stopped"
_ON_REQUEST = "a comparison runs one for each method on request, with --shuffles 199"
_NOT_POSSIBLE = "these rows, or the recommended model, allow none"


@runtime_checkable
class OwnValidation(Protocol):
    """The details of a method that validates itself, as they concern its chosen model."""

    @property
    def training(self) -> Dataset: ...

    @property
    def held_out(self) -> HeldOut | None: ...

    @property
    def rmse_after_choosing(self) -> float: ...

    @property
    def luck(self) -> Luck | None: ...


def validate(
    method: Method, plan: Plan, data: Dataset, outcome: Outcome, context: Context
) -> Validation:
    """`data` holds the test rows of --test-from too. A cancel keeps what is finished."""
    if outcome.model is None or not outcome.complete:
        why = "no model was found" if outcome.complete else _STOPPED
        return Validation(why_no_folds=why, why_no_luck=why)
    typed = tuple(dict.fromkeys([*plan.study.force, *plan.study.terms, *plan.study.selected]))
    if isinstance(outcome.details, OwnValidation):
        held_out = outcome.details.held_out
        return Validation(
            held_out=held_out,
            stability=stability_of(held_out, outcome.model) if held_out else (),
            luck=outcome.details.luck,
            typed=typed,
            after_choosing=outcome.details.rmse_after_choosing,
            scale=outcome.model.scale,
            why_no_luck=_NOT_POSSIBLE if plan.study.shuffles else _ON_REQUEST,
        )
    effort = effort_for(method, plan, data)
    found = Validation(
        scale=outcome.model.scale,
        typed=typed,
        why_no_folds=effort.why_no_folds,
        why_no_luck=effort.why_no_shuffles,
    )
    try:
        if effort.folds:
            held_out = held_out_of(method, data, plan.study, effort.folds, outcome, context)
            found = replace(
                found, held_out=held_out, stability=stability_of(held_out, outcome.model)
            )
        if effort.shuffles:
            training = training_rows(data, plan.study)
            luck = run_luck_test(method, plan, training, outcome, effort.shuffles, context)
            found = replace(found, luck=luck)
    except NoSchemeError as error:
        return replace(found, why_no_luck=str(error))
    except CancelledError:
        why = found.why_no_folds or _STOPPED
        return replace(found, why_no_folds=why, why_no_luck=_STOPPED, complete=False)
    return found
