"""`fitsieve stepwise`: the selection methods side by side."""

from __future__ import annotations

from fitsieve.dataset import Dataset
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.candidates import candidate_pool
from fitsieve.methods.evidence_scores import evidence_scores
from fitsieve.methods.response import first_scale, on_target_scale
from fitsieve.methods.stepwise.planning import plan_selection
from fitsieve.methods.stepwise.selection import select
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study


def plan(data: Dataset, study: Study) -> Plan:
    response = first_scale(data, study).forward(data.y)
    return plan_selection(data, study, candidate_pool(data, study, response))


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    def fit_on(scale: TargetScale) -> Outcome:
        pool = candidate_pool(data, study, scale.forward(data.y))
        return select(data, study, pool, scale, context)

    return on_target_scale(data, study, fit_on)


METHOD = Method(name="stepwise", plan=plan, fit=fit, evidence_scores=evidence_scores)
