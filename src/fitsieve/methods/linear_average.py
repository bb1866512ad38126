"""The average over subsets of a pool, which sets each subset's expected error on new rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.engine.evidence import Average, Evidence, subsets_up_to
from fitsieve.kernels.layout import Design
from fitsieve.methods.candidates import Pool
from fitsieve.methods.prior import evidence_for, kurtosis, most_averaged
from fitsieve.models.regression import Regression, design_of, narrowed_design, standardise
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import counted

# The most subsets that are summed exactly by default: once, and in each of many repeats.
_EXACT_ONCE, _EXACT_IN_A_REPEAT = 40_000_000, 300_000
MOST_AVERAGED = 1000
_STEPS = 1500
_RISK_ROWS = 4.0

# Nominal seconds of one core.
_PER_SUBSET, _PER_PREFIX, _PER_STEP_COLUMN, _PER_PRODUCT = 6e-9, 1.5e-7, 5e-8, 1e-10


def averaged_terms(data: Dataset, study: Study, pool: Pool) -> int:
    """The most free terms in a subset of the average. It holds every model that is ranked."""
    asked, forced = study.max_terms or 0, len(pool.forced)
    usual = asked if study.command == "average" and asked else most_averaged(len(data)) + forced
    return min(max(usual, asked), len(pool.candidates)) - forced


class Averager:
    """A pool's prior, ready for any response.

    Of more than MOST_AVERAGED terms, those that go best with the response stand for them all.
    """

    def __init__(self, data: Dataset, pool: Pool, intercept: bool, most_terms: int) -> None:
        self.pool, self.most_terms = pool, most_terms
        self.design = design_of(data, pool.candidates, intercept)[0]
        self._whole: Evidence | None = None

    def evidence(self, response: Array) -> tuple[Evidence, Indices]:
        """With the places in the pool of the terms that it covers."""
        pool, design, count = self.pool, self.design, len(self.pool.candidates)
        unit = standardise(response[None], bool(design.intercept))[0][0]
        design = design._replace(response=unit)
        if count <= MOST_AVERAGED:
            self._whole = self._whole or self._of(design, pool)
            return self._whole.with_response(unit), np.arange(count)
        links = (
            np.maximum.reduceat(np.abs(design.columns @ unit), design.starts[:-1]) + design.forced
        )
        kept = np.sort(np.argsort(-links, kind="stable")[:MOST_AVERAGED])
        narrow = replace(pool, candidates=tuple(pool.candidates[i] for i in kept), among=count)
        return self._of(narrowed_design(design, kept), narrow), kept

    def _of(self, design: Design, pool: Pool) -> Evidence:
        return evidence_for(
            design, pool.candidates, pool.cliques(), self.most_terms, among=pool.among
        )


def average_of(
    data: Dataset, study: Study, pool: Pool, response: Array, context: Context
) -> Average:
    """`response` is the target on its modelled scale."""
    averager = Averager(data, pool, study.intercept, averaged_terms(data, study, pool))
    evidence, kept = averager.evidence(response)
    evidence = evidence.tuned()[0]
    is_summed = _is_summed(evidence.subsets, study, context.is_repeat)
    found = evidence.add_up(context) if is_summed else evidence.sample(_STEPS, study.seed)
    if len(kept) == len(pool.candidates):
        return found
    widths = np.diff(averager.design.starts)
    slopes, inclusion = np.zeros(widths.sum()), np.zeros(len(widths))
    inclusion[kept] = found.inclusion
    slopes[np.repeat(np.isin(np.arange(len(widths)), kept), widths)] = found.slopes
    return replace(found, slopes=slopes, inclusion=inclusion, subsets=None)


def averaging_work(data: Dataset, study: Study, pool: Pool, is_repeat: bool) -> float:
    """Nominal seconds of one core, with the choice of forms."""
    free, most = len(pool.candidates) - len(pool.forced), averaged_terms(data, study, pool)
    width, free = free, min(free, MOST_AVERAGED)
    forms = 4 * min(free, 200) * study.has_automatic_forms
    work = (
        0.003
        + 2e-5 * width
        + _PER_PRODUCT * len(data) * (free**2 + 2 * forms**2 + 1500 * (width + forms))
    )
    work += _PER_STEP_COLUMN * _STEPS / 3 * forms
    if _is_summed(subsets := subsets_up_to(free, most), study, is_repeat):
        return (
            work
            + _PER_SUBSET * subsets
            + _PER_PREFIX * subsets_up_to(free - 2, most - 2) * (free > 2)
        )
    return work + _PER_STEP_COLUMN * _STEPS * free


def _is_summed(subsets: int, study: Study, is_repeat: bool) -> bool:
    return study.exact or subsets <= (_EXACT_IN_A_REPEAT if is_repeat else _EXACT_ONCE)


def aimed_at(regression: Regression, average: Average) -> Regression:
    """The same regression, ranking each subset by its expected squared error on new rows.

    That is the noise, plus the distance of its least-squares fit from the average's. New rows
    also stray from the fitted rows' correlations, the more so along a spiky column, so each
    slope's own distance from the average's counts a little too, unless the data have shown that
    large opposing slopes are needed.
    """
    design, rows = regression.design, len(regression.data)
    fitted = average.slopes @ design.columns
    unexplained = max(1 - float(fitted @ design.response), 0.0)
    noise = unexplained * rows / max(rows - design.intercept - 2, 1)
    is_free = np.repeat(design.forced == 0, np.diff(design.starts))
    risks = is_free * (_RISK_ROWS + kurtosis(design.columns)) / rows * average.firmness
    return regression.with_aim(fitted, average.slopes, risks, noise)


def how_averaged(average: Average, most_terms: int) -> str:
    """Words that follow 'the average of'."""
    size = f"of up to {counted(most_terms, 'term')}"
    if average.subsets is None:
        return f"the models {size}, estimated by a seeded sampler"
    return f"every model {size}, summed exactly"
