"""Choosing one least-squares equation by its expected error on new rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, takewhile

import numpy as np

from fitsieve.dataset import Dataset, Indices
from fitsieve.engine.evidence import Average
from fitsieve.engine.ranking import (
    Ranked,
    affordable_terms,
    judging_work,
    rank_subsets,
    walking_work,
)
from fitsieve.engine.space import Space
from fitsieve.errors import InputError
from fitsieve.kernels import layout
from fitsieve.methods.candidates import Pool
from fitsieve.methods.dependence import Dependence
from fitsieve.methods.linear_average import aimed_at, average_of, averaging_work
from fitsieve.models.fit import LinearFit, fit_linear
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.wording import listed

CONTENDERS = 10  # the best so many may be preferred for passing the residual tests
NOTHING_SUPPORTED = (
    "The data support no equation: none is expected to predict new rows better than the mean, so "
    "every prediction is the mean. More rows or other candidates may find one; the notes name any "
    "that were left out."
)
_CERTAIN, _FAR_WORSE = 0.95, 1.2  # a term's inclusion; a ratio of expected squared errors
# Nominal seconds for ranking: once, and in each of many repeats.
_ONCE, _IN_A_REPEAT = 1.0, 0.002
_IN_A_VOTE = 0.005  # its rounds have narrowed the field by chance, so an exact ranking adds little


def longest_equation(rows: int, forced: int) -> int:
    """The default limit on its terms: 6, rising to 10 with the rows, and 4 beyond the forced."""
    return max(min(max(6, rows // 8), 10), forced + 4)


@dataclass(frozen=True, eq=False)
class Aimed:
    """A regression that ranks subsets by their expected error, and the average that sets it."""

    regression: Regression
    average: Average
    dependence: Dependence | None

    @classmethod
    def of(cls, regression: Regression, study: Study, pool: Pool, context: Context) -> Aimed:
        data = regression.data
        average, dependence = average_of(
            data, study, pool, regression.scale.forward(data.y), context
        )
        return cls(aimed_at(regression, average), average, dependence)

    def rank(self, space: Space, places: int, study: Study, context: Context) -> Ranked:
        """The best that meet the checks on their terms, whatever their residuals."""
        design = self.regression.design
        # A twin of a likely term may stand in for it, so likeness to the average counts too.
        likeness = (design.columns @ design.aim.fitted)[design.starts[:-1]] ** 2
        promise = self.average.inclusion + 0.02 * likeness
        budget = _budget(study, context.is_repeat)
        return rank_subsets(self.regression, space, promise, places, budget, context)

    def warnings(self, chosen: LinearFit, study: Study) -> tuple[str, ...]:
        """Say what stands in the way of a far better equation, or else if none is supported."""
        regression = self.regression
        certain = np.flatnonzero(self.average.inclusion > _CERTAIN)
        lacking = [regression.candidates[i].name for i in np.setdiff1d(certain, chosen.subset)]
        aim = regression.design.aim
        error = chosen.key if chosen.terms else aim.floor + aim.fitted @ aim.fitted
        if lacking and error > _FAR_WORSE * aim.noise and (why := self._obstacle(certain, study)):
            return (
                f"The data strongly support {listed(lacking)}, but an equation with every such "
                f"term {why}.",
            )
        return () if chosen.terms else (NOTHING_SUPPORTED,)

    def _obstacle(self, terms: Indices, study: Study) -> str | None:
        regression = self.regression
        if len(terms) > (study.max_terms or len(terms)):
            return f"has {len(terms)} of them. To allow it, give --max-terms {len(terms)}"
        candidates = [regression.candidates[term] for term in terms]
        try:
            fit = fit_linear(regression.data, study, candidates, regression.scale)
        except InputError:
            return None
        if fit.failures & layout.bits(layout.VIF):
            vif = math.ceil(fit.table.statistic("vif")[0])
            return f"fails the VIF check. To allow it, give --max-vif {vif}"
        if fit.failures & layout.bits(layout.SIGNS):
            return "contradicts an expected sign. Review --signs"
        return None


def choose(regression: Regression, study: Study, fits: Iterable[LinearFit]) -> LinearFit | None:
    """`fits` meet the checks on their terms, and come in order of expected error.

    A sound model fails some residual test a quarter of the time, so one that passes them all is
    preferred only if it is about as good: within the cost of half a needless term.
    """
    waiting = iter(fits)
    best = next(waiting, None)
    plain = _plainest(regression, study)
    if plain and (best is None or plain.key <= best.key):
        return _with_suitable_errors(plain) if plain.terms else mean_fit(regression.data, study)
    if best is None:
        return None
    limit = min(best.key * (1 + 1 / len(regression.data)), plain.key if plain else np.inf)
    close = chain([best], takewhile(lambda fit: fit.key <= limit, waiting))
    return _with_suitable_errors(next((fit for fit in close if not fit.failures), best))


def mean_fit(data: Dataset, study: Study) -> LinearFit:
    """The plain mean in the target's own units, which no check applies to."""
    plain = replace(data, detection_limit=None)
    regression = Regression.prepare(plain, replace(study, checks=("none",)), (), TargetScale())
    # To the last digit, so that it never scores a hair worse than the mean that it stands for.
    return LinearFit.of(replace(regression, response_mean=float(data.y.mean())), ())


def ranking_work(data: Dataset, study: Study, pool: Pool, places: int, is_repeat: bool) -> float:
    """Nominal seconds of one core for the average and the ranking, up to --max-terms."""
    most = min(study.max_terms or 1, len(pool.candidates))
    free = len(pool.candidates) - (forced := len(pool.forced))
    picks = range(max(study.min_terms - forced, 0), most - forced + 1)
    walking = walking_work(affordable_terms(free, picks, _budget(study, is_repeat)), picks)
    testing = 2.5e-7 * len(data) * (places + most)
    ranking = 0.004 + walking + judging_work(len(data), places, most) + testing
    return averaging_work(data, study, pool, is_repeat) + ranking


def is_shortlisted(space: Space, study: Study) -> bool:
    return affordable_terms(len(space.free), space.picks, _budget(study, False)) < len(space.free)


def _budget(study: Study, is_repeat: bool) -> float:
    once = _IN_A_VOTE if study.command == "vote" else _ONCE
    return np.inf if study.exact else _IN_A_REPEAT if is_repeat else once


def _plainest(regression: Regression, study: Study) -> LinearFit | None:
    """The forced terms alone, or the mean, if the settings allow it. It needs no significance."""
    forced = np.flatnonzero(regression.design.forced)
    if study.min_terms > max(len(forced), 1) or not (len(forced) or study.intercept):
        return None
    fit = LinearFit.of(regression, forced)
    return None if len(forced) and fit.failures & layout.bits(layout.VIF, layout.SIGNS) else fit


def _with_suitable_errors(fit: LinearFit) -> LinearFit:
    return fit.with_robust_errors() if fit.failures & layout.RESIDUAL_TESTS else fit
