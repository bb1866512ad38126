"""Which sizes are walked and which are branched, and what that screening will cost.

Costs are nominal seconds of one core. They are counted, not timed, so that they repeat exactly.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from fitsieve.engine.guesses import compatible_terms, guessed_keys
from fitsieve.engine.problem import Problem
from fitsieve.engine.space import Space
from fitsieve.kernels import layout
from fitsieve.kernels.branch import MOST_BRANCH_COLUMNS, Tree, probe
from fitsieve.kernels.layout import Cutoffs, Design, Rules

_PER_SUBSET, _PER_PREFIX = 5e-11, 4e-8
_PER_PRESS_ROW = 5e-10  # RSS bounds PRESS loosely, so without the t check many need a fit
_PER_NODE, _PER_ROOT, _PER_ROW_SURVIVING = 3e-7, 2e-5, 3e-8
_CHEAP_WALK = 0.01  # no more than it costs to plan the branching
_PATHS = 1000
_ODDS = 1.5 ** -np.arange(MOST_BRANCH_COLUMNS + 1.0)  # roughly as the subtrees' sizes fall
_RIDGE = 1e-8  # so that the probes' root is never split


@dataclass(frozen=True)
class Branching:
    least: int  # the size from which it takes over from the walk
    seconds: float
    known: tuple[float, ...]  # by size, the key of a model that is known to pass


def walking_seconds(design: Design, rules: Rules, space: Space) -> dict[int, float]:
    """By size."""
    free, forced = len(space.free), len(space.forced)
    is_loose = rules.rank_by_press and not rules.required & layout.bits(layout.T)
    each_fit = len(design.response) * _PER_PRESS_ROW * is_loose

    def seconds(picks: int, count: int) -> float:
        """The walk skips a subset only once all but its last three picks hold a conflict."""
        subsets, prefixes = comb(free, picks), comb(free, max(picks - 2, 0))
        visited = (count / subsets) ** (comb(max(picks - 3, 0), 2) / max(comb(picks, 2), 1))
        return visited * (_PER_SUBSET * subsets + _PER_PREFIX * prefixes) + each_fit * count

    return {size: seconds(size - forced, count) for size, count in space.counts.items()}


def may_branch(design: Design, rules: Rules, space: Space) -> bool:
    """The bound is on fit alone. Checks reject the very subsets that fit best, so with them it
    would visit nearly all, and more slowly than the walk does."""
    columns, rows = design.columns.shape
    is_by_fit = not rules.required & ~layout.bits(layout.F) and not len(design.aim.fitted)
    fits = columns == len(design.signs) and columns <= min(MOST_BRANCH_COLUMNS, rows - 2)
    return is_by_fit and fits and max(walking_seconds(design, rules, space).values()) > _CHEAP_WALK


def branching_for(problem: Problem) -> Branching | None:
    """None where the walk is the quicker for every size."""
    design, rules, space = problem.design, problem.rules, problem.space
    if problem.wanted.everything or not may_branch(design, rules, space):
        return None
    walks = walking_seconds(design, rules, space)
    least = next(size for size, seconds in walks.items() if seconds > _CHEAP_WALK)
    known = guessed_keys(problem)
    seconds = _branching_seconds(problem, least, known)
    if seconds >= sum(walks[size] for size in range(least, space.sizes.stop)):
        return None
    worth_it = max(_CHEAP_WALK, seconds / (2 * len(walks)))
    return Branching(next(size for size in walks if walks[size] > worth_it), seconds, known)


def tighten(cutoffs: Cutoffs, known: tuple[float, ...]) -> None:
    """No list's best can be worse than a model that is known to pass."""
    np.minimum(cutoffs.best_of_size, known, out=cutoffs.best_of_size)
    for heap in (cutoffs.passing, cutoffs.summary_2):
        if len(heap) == 1:
            heap[0] = min(heap[0], *known)


def _branching_seconds(problem: Problem, least: int, known: tuple[float, ...]) -> float:
    """From random paths down one tree. Each other choice among exclusive terms adds such a tree."""
    gram, space = problem.gram, problem.space
    cutoffs = replace(problem.wanted, passing=1, summary_2=0).cutoffs(problem.empty_tally())
    tighten(cutoffs, known)
    usable = compatible_terms(problem)
    free = sum(1 << int(place) for place in np.flatnonzero(np.isin(gram.terms, usable)))
    nodes, survivors = probe(
        gram._replace(diagonal=gram.diagonal + _RIDGE), problem.least_eigenvalue, Tree.allocate(),
        cutoffs, least, problem.most_terms, problem.forced_bits, free,
        np.random.default_rng(0).random((_PATHS, len(usable) + 1)), _ODDS,
    )  # fmt: skip
    trees = float(np.prod(1.0 + space.conflicts[usable][:, space.free].sum(axis=1)))
    judging = survivors * len(problem.design.response) * _PER_ROW_SURVIVING
    return trees * (_PER_ROOT + nodes * _PER_NODE + judging)
