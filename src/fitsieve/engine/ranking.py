"""The subsets of least expected error, among those that meet the checks on their terms."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np

from fitsieve.dataset import Array, Indices
from fitsieve.engine.problem import Problem
from fitsieve.engine.schedule import run_search
from fitsieve.engine.space import Space
from fitsieve.engine.tally import Wanted, best_of_each_size, subsets_of
from fitsieve.kernels.judge import Subsets
from fitsieve.models.regression import Regression
from fitsieve.runtime import Context

# Nominal seconds of one core. The bound on expected error is looser than that on fit.
_PER_SUBSET, _PER_PREFIX, _PER_ROW_JUDGED = 2e-9, 6e-8, 2e-8
_JUDGED_PER_PLACE = 10
_FEWEST_TO_SPARE = 3


@dataclass(frozen=True, eq=False)
class Ranked:
    best: Subsets  # best first
    best_of_size: Subsets  # smallest first
    searched: int  # how many of the free terms took part
    complete: bool


def walking_work(free: int, picks: range) -> float:
    """Nominal seconds for every subset of these sizes, from `free` terms."""
    return sum(
        _PER_SUBSET * comb(free, count) + _PER_PREFIX * comb(max(free - 2, 0), max(count - 2, 0))
        for count in picks
    )


def judging_work(rows: int, places: int, most_terms: int) -> float:
    return _JUDGED_PER_PLACE * (places + most_terms) * rows * most_terms * _PER_ROW_JUDGED


def affordable_terms(free: int, picks: range, budget: float) -> int:
    """How many terms can be searched within `budget`, but never too few to choose from."""
    count = min(free, picks.start + _FEWEST_TO_SPARE)
    while count < free and walking_work(count + 1, picks) <= budget:
        count += 1
    return count


def rank_subsets(
    regression: Regression,
    space: Space,
    promise: Array,
    places: int,
    budget: float,
    context: Context,
) -> Ranked:
    """`regression` has an aim. If `budget` is too small for all, the most promising compete."""
    count = affordable_terms(len(space.free), space.picks, budget)
    leading = space.free[np.argsort(-promise[space.free], kind="stable")[:count]]
    kept: Indices = np.sort(np.concatenate([np.array(space.forced, np.int64), leading]))
    forced = tuple(np.searchsorted(kept, space.forced).tolist())
    narrow = Space(
        space.conflicts[np.ix_(kept, kept)],
        forced,
        range(space.sizes.start, min(space.sizes.stop, len(kept) + 1)),
    )
    problem = Problem.of(regression.narrowed(kept), narrow, Wanted(places, each_size=True))
    found = run_search(problem.without_residual_tests(), context)
    subsets = np.append(kept, -1)[subsets_of(found.best)]
    return Ranked(subsets[:places], subsets[best_of_each_size(found.best)], count, found.complete)
