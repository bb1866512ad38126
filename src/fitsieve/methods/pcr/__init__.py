"""`fitsieve pcr`: the selection methods on principal components."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.candidates import Pool
from fitsieve.methods.evidence_scores import evidence_scores
from fitsieve.methods.inputs import full_pool
from fitsieve.methods.pcr.components import Components
from fitsieve.methods.pcr.details import PcrDetails
from fitsieve.methods.response import first_scale, on_target_scale
from fitsieve.methods.stepwise.details import SelectionDetails
from fitsieve.methods.stepwise.planning import plan_selection
from fitsieve.methods.stepwise.selection import select
from fitsieve.models.base import Model
from fitsieve.models.importance import importance_of
from fitsieve.models.linear import LinearModel
from fitsieve.models.regression import standardise
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term, design_matrix
from fitsieve.wording import counted, listed

_SPIKE_SHARE, _FEWEST_FOR_SPIKES = 0.6, 15


def plan(data: Dataset, study: Study) -> Plan:
    if study.pick is not None:
        raise InputError(
            "pcr has no --pick. To save one method's model, name it with --selections.", "pick"
        )
    components, pool = _decompose(data, study)
    offered, announcements = len(pool.candidates) - len(pool.forced), []
    if study.components is None and offered < len(components.names):
        announcements.append(
            f"Offering the first {counted(offered, 'component')} of {len(components.names)}, "
            f"with {components.shares[:offered].sum():.1%} of the variance. "
            "Change this with --components."
        )
    settled = replace(study, components=offered)
    found = plan_selection(
        components.added_to(data, offered), settled, pool, _is_nested(study, pool)
    )
    width = len(components.weights)
    return replace(
        found,
        work=found.work + 1e-9 * width * (len(data) * min(width, len(data)) + 30_000),
        announcements=(*announcements, *found.announcements),
    )


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    components, pool = _decompose(data, study)
    offered = len(pool.candidates) - len(pool.forced)
    scored, is_nested = components.added_to(data, offered), _is_nested(study, pool)
    found = on_target_scale(
        scored, study, lambda scale: select(scored, study, pool, scale, context, is_nested)
    )

    @cache  # the methods often end at one model
    def on_variables(model: Model | None) -> Model | None:
        return components.on_variables(model) if isinstance(model, LinearModel) else None

    rivals = {name: on_variables(model) for name, model in found.rivals.items()}
    outcome = replace(found, model=on_variables(found.model), rivals=rivals)
    if not isinstance(found.details, SelectionDetails):
        return outcome
    details = PcrDetails(found.details, components, offered, tuple(found.models or ()))
    if outcome.model and data.signs:
        contrary = importance_of(outcome.model, data).sign_warnings()
        outcome = replace(outcome, warnings=(*outcome.warnings, *contrary))
    # The fits are on scores, which a user's table does not hold, so a result must not save them.
    return replace(outcome, details=details, fit=None, models=None)


def _decompose(data: Dataset, study: Study) -> tuple[Components, Pool]:
    """Forced terms stay as they are, beside the components of the others."""
    pool = full_pool(data, study, first_scale(data, study))
    terms = [term for c in pool.candidates if not c.forced for term in c.terms]
    if not terms:
        raise InputError("Every candidate is forced, so there is nothing to decompose.", "force")
    notes = pool.notes
    if study.has_automatic_forms and (spikes := _spikes(data, terms)):
        terms = [term for term in terms if term not in spikes]
        left = listed(term.name for term in spikes)
        notes += (f"Left out of the components, as one row holds most of their variance: {left}.",)
    components = Components.learn(terms, data, study.intercept)
    names = components.names[: study.components or max(1, len(data) // 2)]
    forced = (candidate for candidate in pool.candidates if candidate.forced)
    scores = (Candidate.of(Term.of(name)) for name in names)
    # A minor component is less likely to matter, and new rows stray furthest along it.
    shares = components.variances[: len(names)]
    log_odds = (*[0.0] * len(pool.forced), *np.log(shares / shares.mean()).tolist())
    return components, Pool((*forced, *scores), notes=notes, log_odds=log_odds)


def _spikes(data: Dataset, terms: list[Term]) -> list[Term]:
    """Standardising such a column magnifies it, so one larger value would ruin a prediction."""
    columns = standardise(design_matrix(terms, data).T, True)[0]
    spikes = list(compress(terms, (columns**2).max(axis=1) > _SPIKE_SHARE))
    return spikes if len(spikes) < len(terms) and len(data) >= _FEWEST_FOR_SPIKES else []


def _is_nested(study: Study, pool: Pool) -> bool:
    return not pool.forced and study.ranking != "press"


METHOD = Method(name="pcr", plan=plan, fit=fit, evidence_scores=evidence_scores)
