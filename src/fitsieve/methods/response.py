"""Fitting on the target's chosen scale."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fitsieve.dataset import Array, Dataset, is_constant
from fitsieve.errors import InputError
from fitsieve.method import Outcome
from fitsieve.methods.candidates import offered_pool
from fitsieve.methods.forms import Forms
from fitsieve.methods.scales import likeliest_scale, scales_for
from fitsieve.models.scale import TargetScale, box_cox, named_scale
from fitsieve.study import Study
from fitsieve.terms import design_matrix


def first_scale(data: Dataset, study: Study) -> TargetScale:
    """The scale that the study names for this target, or the one that the data favour."""
    if (kind := study.scale_for(data.target)) != "auto":
        return named_scale(data, kind)
    if len(scales_for(data.y)) == 1 or not (offered := offered_pool(data, study).candidates):
        return TargetScale()
    return likeliest_scale(data, Forms.of(data, offered, study.has_automatic_forms))


def scaled_response(data: Dataset, study: Study, least_rows: int) -> tuple[TargetScale, Array]:
    """The target on its modelled scale. With no linear fit, Box-Cox goes by its shape alone."""
    if len(data) < least_rows:
        raise InputError(
            f"This method needs at least {least_rows} rows, and there are {len(data)}."
        )
    if is_constant(data.y):
        raise InputError(f"The target {data.target!r} has the same value in every row.", "target")
    scale = first_scale(data, study)
    return scale, scale.forward(data.y)


def on_target_scale(
    data: Dataset, study: Study, fit_on: Callable[[TargetScale], Outcome]
) -> Outcome:
    """Fit once; or for Box-Cox twice, taking the power from the first pass's linear winner."""
    scale = first_scale(data, study)
    outcome = fit_on(scale)
    if scale.kind != "boxcox":
        return replace(outcome, notes=(*outcome.notes, *scale_notes(data, study, outcome)))
    source = "the target's own distribution"
    if outcome.fit and outcome.complete:
        refined = box_cox(data.y, design_matrix(outcome.fit.terms, data))
        outcome, scale = outcome if refined == scale else fit_on(refined), refined
        source = "the winner of a first pass"
    note = f"The Box-Cox power, {scale.power:g}, is the most likely one for {source}."
    return replace(outcome, notes=(*outcome.notes, note))


def scale_notes(data: Dataset, study: Study, outcome: Outcome) -> tuple[str, ...]:
    """Say so if the model is on a scale that nobody asked for."""
    if not (outcome.model and outcome.model.scale.kind and study.scale_for(data.target) == "auto"):
        return ()
    return (
        f"{data.target} is skewed, and the data favour modelling "
        f"{outcome.model.scale.label(data.target)}. --target-transform sets another scale.",
    )
