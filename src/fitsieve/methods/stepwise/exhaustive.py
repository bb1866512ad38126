"""Every combination of terms: the yardstick for the methods that take one step at a time."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fitsieve.dataset import Dataset, Indices
from fitsieve.engine.cost import cost_of
from fitsieve.kernels.layout import T, bits
from fitsieve.methods.candidates import Pool
from fitsieve.methods.equation import CONTENDERS, Aimed, choose, longest_equation, ranking_work
from fitsieve.methods.search import search_pool
from fitsieve.methods.search.planning import space_of
from fitsieve.methods.stepwise.paths import Walker, critical_f
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import Regression, as_subsets
from fitsieve.models.scale import TargetScale
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.study import Study

_QUICK_WORK = 0.08  # nominal seconds, which the luck test spends 199 times


def _validity_alone(study: Study) -> Study:
    return replace(study, checks=("t",), alpha_t=study.t_level, test_intercept=False)


def size_and_work(data: Dataset, study: Study, pool: Pool, sizes: range) -> tuple[int, float]:
    """The largest of `sizes` up to which every combination is quick to try, and what that costs."""
    if study.ranking == "expected":
        size = max(sizes[0], min(sizes[-1], longest_equation(len(data), len(pool.forced))))
        return size, ranking_work(data, replace(study, max_terms=size), pool, CONTENDERS, True)
    study = _validity_alone(study)
    regression = Regression.prepare(data, study, pool.candidates, TargetScale(), 1)

    @cache
    def work(size: int) -> float:
        return cost_of(regression, space_of(pool, replace(study, max_terms=size)), 1, 0).brief

    quick = itertools.takewhile(lambda size: work(size) <= _QUICK_WORK, sizes)
    size = max(quick, default=sizes[0])
    return size, work(size)


@dataclass(frozen=True)
class Exhaustive:
    """`is_nested` says that the candidates are uncorrelated single columns.

    The strongest k are then the best k, and have the largest least t, so no others need trying.
    """

    regression: Regression
    walker: Walker
    context: Context
    is_nested: bool
    aimed: Aimed | None = None  # under --rank expected

    @property
    def most(self) -> int:
        """The largest size that is covered."""
        study = self.walker.study
        spare_rows = self.walker.empty.df - 1 - 2 * (study.ranking == "aicc")
        widths = np.sort(self.walker.empty.widths)[::-1]
        supported = int((np.cumsum(widths) <= spare_rows).sum())
        return max(1, min(supported, self.walker.most, study.combination_terms or supported))

    def best_valid(self) -> Indices:
        """The best-ranked subset whose terms are all valid; only forced ones if there is none."""
        study = self.walker.study
        sizes = range(study.min_terms, self.most + 1)
        found = None
        if sizes:
            found = (
                self._nearest(self.aimed, sizes)
                if self.aimed
                else self._best(_validity_alone(study), sizes)
            )
        return np.array(self.walker.pool.forced, np.int64) if found is None else found

    def best_of_size(self, size: int) -> Indices | None:
        """The best fit of so many terms, valid or not. None past the sizes that are covered."""
        if not 0 < size <= self.most:
            return None
        rules = replace(self.walker.study, checks=("none",), rank="adj-r2")
        return self._best(rules, range(size, size + 1))

    def _nearest(self, aimed: Aimed, sizes: range) -> Indices | None:
        """The least expected error, among subsets that meet every check on their terms."""
        study, regression = self.walker.study, aimed.regression
        rules = regression.sieve.rules
        sieve = replace(regression.sieve, rules=rules._replace(required=rules.required | bits(T)))
        space = space_of(self.walker.pool, replace(study, max_terms=sizes[-1]))
        if not space.sizes:
            return None
        valid = replace(aimed, regression=replace(regression, sieve=sieve))
        best = valid.rank(space, CONTENDERS, study, replace(self.context, brief=True)).best
        self.context.check_cancelled()
        chosen = choose(regression, study, (LinearFit.of(regression, s[s >= 0]) for s in best))
        return chosen.subset if chosen else None

    def _best(self, study: Study, sizes: range) -> Indices | None:
        data, scale = self.regression.data, self.regression.scale
        if self.is_nested:
            return self._best_nested(study, sizes)
        study = replace(study, min_terms=sizes[0], max_terms=sizes[-1], top=1)
        brief = replace(self.context, brief=True)
        outcome = search_pool(data, study, self.walker.pool, scale, brief)
        self.context.check_cancelled()
        if outcome.fit is None or outcome.fit.failed_checks:
            return None
        candidates = self.walker.pool.candidates
        return np.sort([candidates.index(candidate) for candidate in outcome.fit.candidates])

    def _best_nested(self, study: Study, sizes: range) -> Indices | None:
        order = self.walker.by_correlation
        gains, size = self.walker.empty.gains[order], np.array(sizes)
        if "t" in study.checks:
            df = self.walker.empty.df - size
            unexplained = np.maximum(1 - np.cumsum(gains)[size - 1], 0)
            size = size[
                gains[size - 1] * df > critical_f(study, np.ones_like(size), df) * unexplained
            ]
        if not len(size):
            return None
        table = ModelTable.of(self.regression, as_subsets(order[:k] for k in size))
        return table[int(np.nanargmin(table.keys))].subset
