"""The luck test's score for the methods that rest on the average: the evidence for any relation.

It is the Bayes factor of the candidates' subsets together, against the forced terms alone. Every
choice behind it is made again for each response, so shuffling it gives an exact test.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.engine.evidence import subsets_up_to
from fitsieve.methods.candidates import Pool, offered_pool
from fitsieve.methods.curvature import Curvature
from fitsieve.methods.forms import Forms
from fitsieve.methods.linear_average import MOST_AVERAGED, Averager
from fitsieve.methods.prior import most_averaged
from fitsieve.methods.scales import scale_by_shape
from fitsieve.models.scale import named_scale
from fitsieve.runtime import Context
from fitsieve.study import Study

_MOST_SUMMED = 100_000  # subsets for each response


def evidence_scores(
    data: Dataset, study: Study, responses: Sequence[Array], context: Context
) -> list[float]:
    """Minus log10 of the Bayes factor, so that lower is better.

    The factor is that of all small subsets or, if greater, that of the neighbours of one likely
    large subset or, for a curved average, that of one bend.
    Forms go by skewness alone, so that all responses share one Gram matrix.
    """
    pool = offered_pool(data, study)
    if not pool.candidates:
        return [math.inf] * len(responses)
    forms = Forms.of(data, pool.candidates, study.has_automatic_forms)
    pool = replace(pool, candidates=forms.best_by(forms.log_odds))
    averager = Averager(
        data, pool, study.intercept, max(most_averaged(len(data)), study.max_terms or 0)
    )
    kind, size, scores = study.scale_for(data.target), _summed_size(pool), []
    design, curvature = averager.design, None
    is_free = np.repeat(design.forced == 0, np.diff(design.starts))
    if study.command == "average" and study.curved and is_free.any():
        curvature = Curvature.of(design.columns[is_free])
    for y in responses:
        context.check_cancelled()
        scale = scale_by_shape(y) if kind == "auto" else named_scale(data.with_response(y), kind)
        evidence, of_large = averager.evidence(scale.forward(y))[0].tuned()
        factors = [of_large, evidence.up_to(size).log_bayes_factor()]
        if curvature:
            factors.append(np.logaddexp.reduce(curvature.log_odds(evidence.remainder)))
        scores.append(-max(factors) / math.log(10))
    return scores


def scoring_work(data: Dataset, pool: Pool) -> float:
    """Nominal seconds of one core, for one response."""
    width = len(pool.candidates)
    screening = (width > MOST_AVERAGED) * MOST_AVERAGED**2 * (1e-8 + 1e-10 * len(data))
    return 2e-3 + 3e-6 * min(width, MOST_AVERAGED) + len(data) * (2e-7 + 5e-9 * width) + screening


def _summed_size(pool: Pool) -> int:
    free, size = min(len(pool.candidates) - len(pool.forced), MOST_AVERAGED), 1
    while size < free and subsets_up_to(free, size + 1) <= _MOST_SUMMED:
        size += 1
    return size
