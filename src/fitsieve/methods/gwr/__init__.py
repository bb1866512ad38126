"""Geographically weighted regression, on named terms or on those that a search chooses."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fitsieve.dataset import Dataset, is_constant
from fitsieve.errors import CancelledError, InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods import method_named
from fitsieve.methods.candidates import named_candidates
from fitsieve.methods.gwr.details import GwrDetails
from fitsieve.methods.response import first_scale
from fitsieve.models.fit import LinearFit, fit_linear
from fitsieve.models.gwr import GwrModel
from fitsieve.models.scale import box_cox
from fitsieve.runtime import Context
from fitsieve.spatial.bandwidth import search_bandwidth
from fitsieve.spatial.distances import as_points, coordinates, distinct, sites_named
from fitsieve.spatial.sites import site_coordinates
from fitsieve.spatial.surface import Surface
from fitsieve.study import Study
from fitsieve.terms import design_matrix
from fitsieve.wording import counted

FEWEST_LOCATIONS = 4
_SPARE_ROWS = 4  # beyond the parameters, so that AICc is defined with some room to vary
_SECONDS_PER_PRODUCT = 6e-11  # of one weight with one entry of X'X
_PASSES = {"bisquare": 10, "gaussian": 20, "exponential": 25}  # over all pairs, in one search


def plan(data: Dataset, study: Study) -> Plan:
    _check_request(data, study)
    if study.terms:
        # Without the checks, whose spatial weights would be built for nothing.
        named = _named_fit(replace(data, coords=None), replace(study, checks=("none",))).model
        width = len(named.terms)
        choice = Plan(study=study, work=0.0, min_rows=0, variables=named.variables)
    else:
        choice = method_named("search").plan(data, study)
        width = choice.study.max_terms or 1
    p, n = width + study.intercept, len(data)
    if n < p + _SPARE_ROWS:
        raise InputError(
            f"A geographically weighted regression on {counted(width, 'term')} needs at least "
            f"{p + _SPARE_ROWS} rows, and there are {n}. Use fewer terms.",
            "terms",
        )
    passes = 2 if study.bandwidth else _PASSES[study.kernel]
    work = 0.003 + passes * n**2 * (20 + p * (p + 3) / 2) * _SECONDS_PER_PRODUCT
    min_rows = max(choice.min_rows, p + _SPARE_ROWS)
    whole_work = (choice.whole_work or choice.work) + work
    work += choice.work
    return replace(choice, work=work, whole_work=whole_work, min_rows=min_rows, is_frugal=False)


def _check_request(data: Dataset, study: Study) -> None:
    if data.coords is None:
        raise InputError(
            "A geographically weighted regression needs locations. Name two columns with "
            "--coords X,Y, or give a GIS layer.",
            "coords",
        )
    locations = len(distinct(as_points(coordinates(data), data.geographic))[0])
    if locations < FEWEST_LOCATIONS:
        raise InputError(
            f"The rows lie at {counted(locations, 'location')}, and a geographically weighted "
            f"regression needs at least {FEWEST_LOCATIONS}. Check --coords, or use search.",
            "coords",
        )
    if study.pick:
        raise InputError("gwr has no list to --pick from. Name the model with --terms.", "pick")
    if study.bandwidth and not study.fixed and study.bandwidth > len(data):
        raise InputError(
            f"--bandwidth {study.bandwidth:.0f} is more than the {len(data):,} samples. "
            "Lower it or, for a distance, add --fixed.",
            "bandwidth",
        )


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    if study.terms:
        choice = Outcome(model=None, fit=_named_fit(data, study, context.brief))
    else:
        choice = method_named("search").fit(data, replace(study, top=1), context)
    if not choice.complete:
        raise CancelledError
    if choice.fit is None or not (choice.fit.terms or study.terms):
        return Outcome(
            model=None,
            warnings=("The search found no model to fit locally. Name one with --terms.",),
        )
    model, search = _global_model(choice.fit, study), None
    if study.bandwidth is None:
        search = search_bandwidth(model.local, study.bandwidth_by, context)
    model = replace(model, bandwidth=search.best if search else float(study.bandwidth or 0))
    if search and context.brief:  # a searched bandwidth is known to work
        return Outcome(model=model)
    surface = Surface.of(model.local, model.bandwidth, context)
    _check_solved(data, model, surface)
    if context.brief:
        return Outcome(model=model)
    local_r2, held_out = surface.local_r2(context), surface.held_out_rmse(context)
    details = GwrDetails(model, choice.fit, surface, local_r2, held_out, search, study)
    notes = (*choice.notes, *choice.fit.regression.sieve.notes, *details.notes())
    warnings = details.warnings()
    return Outcome(
        model=model,
        models=choice.fit.table,
        details=details,
        notes=tuple(note for note in dict.fromkeys(notes) if note not in warnings),
        warnings=warnings,
        exact=choice.exact,
    )


def _check_solved(data: Dataset, model: GwrModel, surface: Surface) -> None:
    """Only a bandwidth that the user gave can fail here."""
    remedy = "Raise --bandwidth, or leave it out to have it chosen."
    if len(singular := np.flatnonzero(np.isnan(surface.leverage))):
        raise InputError(
            f"With a bandwidth of {model.bandwidth_text}, the local fit is singular at "
            f"{sites_named(data, singular)}: too few samples are in reach, or a term does not "
            f"vary among them. {remedy}",
            "bandwidth",
        )
    if surface.trace >= len(data) - 2 and math.isfinite(model.bandwidth):
        raise InputError(
            f"With a bandwidth of {model.bandwidth_text}, the local fits pass through nearly "
            f"every sample, which leaves nothing to estimate the error from. {remedy}",
            "bandwidth",
        )


def _named_fit(data: Dataset, study: Study, is_fold: bool = False) -> LinearFit:
    """The ordinary regression on --force and --terms."""
    candidates = named_candidates(data, (*study.force, *study.terms), "terms")
    if is_fold:
        candidates = [c for c in candidates if not is_constant(design_matrix(c.terms, data)).any()]
    scale = first_scale(data, study)
    if scale.kind == "boxcox":
        scale = box_cox(data.y, design_matrix([t for c in candidates for t in c.terms], data))
    return fit_linear(data, study, candidates, scale)


def _global_model(linear: LinearFit, study: Study) -> GwrModel:
    data = linear.data
    return GwrModel(
        target=data.target,
        scale=linear.model.scale,
        linear=linear.model,
        design=design_matrix(linear.terms, data),
        response=linear.observed,
        coords=site_coordinates(data),
        geographic=data.geographic,
        crs=data.crs,
        kernel=study.kernel,
        fixed=study.fixed,
        bandwidth=math.inf,
    )


METHOD = Method(name="gwr", plan=plan, fit=fit, scored_on_held_out=True)
