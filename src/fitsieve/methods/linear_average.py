"""The average over subsets of a pool, which sets each subset's expected error on new rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.engine.evidence import Average, Evidence, subsets_up_to
from fitsieve.kernels.layout import Design
from fitsieve.methods.candidates import Pool
from fitsieve.methods.dependence import Dependence, Whitening
from fitsieve.methods.prior import evidence_for, kurtosis, most_averaged, sampler_steps
from fitsieve.models.regression import Regression, design_of, narrowed_design, standardise
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import counted, listed

# The most subsets that are summed exactly by default: once, and in each of many repeats.
_EXACT_ONCE, _EXACT_IN_A_REPEAT = 40_000_000, 300_000
MOST_AVERAGED = 1000
_DEPENDENCES = 16  # that are tried, about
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
        links = np.maximum.reduceat(np.abs(design.columns @ unit), design.starts[:-1])
        kept = np.sort(np.argsort(-links - design.forced, kind="stable")[:MOST_AVERAGED])
        narrow = replace(pool, candidates=tuple(pool.candidates[i] for i in kept), among=count)
        return self._of(narrowed_design(design, kept), narrow), kept

    def _of(self, design: Design, pool: Pool) -> Evidence:
        cliques = pool.cliques()
        odds = np.array(pool.log_odds) if len(pool.log_odds) == len(pool.candidates) else None
        return evidence_for(design, pool.candidates, cliques, self.most_terms, odds, pool.among)


def average_of(
    data: Dataset, study: Study, pool: Pool, response: Array, context: Context
) -> tuple[Average, Dependence | None]:
    """`response` is the target on its modelled scale. Also gives the errors' dependence."""
    averager = Averager(data, pool, study.intercept, averaged_terms(data, study, pool))
    evidence, kept = averager.evidence(response)
    dependence = Dependence.of(data)
    dependence = dependence and dependence.likeliest(partial(whitened_log_evidence, evidence))
    evidence = (evidence.whitened(dependence.whiten) if dependence else evidence).tuned()[0]
    is_summed = _is_summed(evidence.subsets, study, context.is_repeat)
    found = (
        evidence.add_up(context)
        if is_summed
        else evidence.sample(sampler_steps(len(data)), study.seed)
    )
    if len(kept) < len(pool.candidates):
        widths = np.diff(averager.design.starts)
        slopes, inclusion = np.zeros(widths.sum()), np.zeros(len(widths))
        inclusion[kept] = found.inclusion
        slopes[np.repeat(np.isin(np.arange(len(widths)), kept), widths)] = found.slopes
        found = replace(found, slopes=slopes, inclusion=inclusion, subsets=None)
    return found, dependence


def whitened_log_evidence(independent: Evidence, dependence: Whitening) -> float:
    evidence = independent.whitened(dependence.whiten)
    return evidence.tuned()[1] + evidence.log_null_evidence - dependence.log_determinant / 2


def dependence_notes(dependence: Dependence | None) -> tuple[str, ...]:
    if dependence is None:
        return ()
    parts = [f"{dependence.site_share:g} within a group"] * bool(dependence.site_share)
    parts += [f"{dependence.serial:g} from one time to the next"] * bool(dependence.serial)
    return (f"The models were weighed with errors that correlate by {listed(parts)}.",)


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
    work += _PER_STEP_COLUMN * sampler_steps(len(data)) / 3 * forms
    if data.groups is not None or data.time is not None:
        work += _DEPENDENCES * (1e-3 + len(data) * free * (2e-8 + _PER_PRODUCT * free))
    if _is_summed(subsets := subsets_up_to(free, most), study, is_repeat):
        return (
            work
            + _PER_SUBSET * subsets
            + _PER_PREFIX * subsets_up_to(free - 2, most - 2) * (free > 2)
        )
    return work + _PER_STEP_COLUMN * sampler_steps(len(data)) * free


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
    residuals = design.response - fitted
    unexplained = max(float(residuals @ design.response), float(residuals @ residuals))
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
