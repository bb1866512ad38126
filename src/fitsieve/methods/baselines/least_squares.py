"""No candidate, and every candidate."""

from __future__ import annotations

from dataclasses import replace

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Outcome, Plan
from fitsieve.methods.equation import mean_fit
from fitsieve.methods.inputs import full_pool, input_terms
from fitsieve.methods.response import first_scale, on_target_scale
from fitsieve.methods.stepwise.paths import Walker
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import listed


def plan_mean(data: Dataset, study: Study) -> Plan:
    return Plan(study=Study(command=study.command), work=0.001, min_rows=2)


def fit_mean(data: Dataset, study: Study, context: Context) -> Outcome:
    """The plain mean in the target's own units, whatever scale the other methods work on."""
    return Outcome(model=mean_fit(replace(data, coords=None, time=None), study).model)


def plan_mlr(data: Dataset, study: Study) -> Plan:
    width = len(input_terms(data, study, first_scale(data, study)))
    needed = width + study.intercept + 1
    if len(data) < needed:
        raise InputError(
            f"A regression on all {width:,} columns needs at least {needed:,} rows, and there are "
            f"{len(data):,}. Name fewer with --candidates.",
            "candidates",
        )
    return Plan(study=study, work=0.003 + 2e-8 * len(data) * width**2, min_rows=needed)


def fit_mlr(data: Dataset, study: Study, context: Context) -> Outcome:
    def fit_on(scale: TargetScale) -> Outcome:
        pool = full_pool(data, study, scale)
        regression = Regression.prepare(data, study, pool.candidates, scale)
        fit = LinearFit.of(regression, Walker(regression.design, pool, study).full.members)
        left = listed(c.name for c in pool.candidates if c not in fit.candidates)
        notes = (f"Left out {left}, which earlier columns determine.",) if left else ()
        return Outcome(model=fit.model, score=fit.key, fit=fit, notes=notes)

    return on_target_scale(data, study, fit_on)
