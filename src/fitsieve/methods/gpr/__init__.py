"""Gaussian process regression, for `fitsieve compare`."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.gpr.likelihood import maximise
from fitsieve.methods.inputs import input_terms
from fitsieve.methods.response import scaled_response
from fitsieve.models.gpr import GprModel
from fitsieve.models.inputs import Inputs
from fitsieve.runtime import Context
from fitsieve.study import Study

LEAST_ROWS = 5
MOST_ROWS = 5000  # two square matrices of 200 MB, and minutes for each fit
MOST_INPUTS = 500  # each has a length scale of its own
_NO_NOISE = 1e-6  # of the target's variance
_INTERPOLATES = (
    "The fitted noise is all but zero, so the process passes through every training row. That is "
    "common with many inputs and few rows: judge it by its test error alone."
)


def plan(data: Dataset, study: Study) -> Plan:
    rows = len(data)
    if rows > MOST_ROWS:
        raise InputError(
            f"A Gaussian process takes at most {MOST_ROWS:,} rows, and there are {rows:,}. Its "
            "time grows with their cube: average them by day or month, or split them with --by."
        )
    width = len(input_terms(data, study, scaled_response(data, study, LEAST_ROWS)[0]))
    if width > MOST_INPUTS:
        raise InputError(
            f"A Gaussian process takes at most {MOST_INPUTS} inputs, and there are {width:,}. "
            "Use --inputs selected, or name fewer with --candidates."
        )
    # The fewer the rows, the more peaks the likelihood has, and the less a start costs.
    # A prior smooths most of them away.
    starts = study.gpr_starts or (
        2 if _has_prior(study) or rows > 1000 else 10 if rows <= 100 else 4
    )
    evaluation = 1e-4 + rows**2 * (1e-8 + 6e-10 * width + 3e-11 * rows)
    work = starts * min(200, 20 + 3 * width) * evaluation
    return Plan(study=replace(study, gpr_starts=starts), work=work, min_rows=LEAST_ROWS)


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    scale, response = scaled_response(data, study, LEAST_ROWS)
    inputs = Inputs.learn(input_terms(data, study, scale), data)
    points, spread = np.ascontiguousarray(inputs.of(data)), float(response.std())
    standard = (response - response.mean()) / spread
    found = maximise(
        points, standard, study.gpr_starts or 1, study.seed, context, _has_prior(study)
    )
    model = GprModel(
        target=data.target,
        scale=scale,
        inputs=inputs,
        points=points,
        response=response,
        length_scales=found.length_scales,
        signal_sd=spread * math.sqrt(found.signal_variance),
        noise_sd=spread * math.sqrt(found.noise_variance),
    )
    notes = () if found.noise_variance > _NO_NOISE else (_INTERPOLATES,)
    return Outcome(model=model, notes=notes, exact=False)


def _has_prior(study: Study) -> bool:
    return study.preset != "paper" if study.gpr_prior is None else study.gpr_prior


METHOD = Method(name="gpr", plan=plan, fit=fit, scored_on_held_out=True)
