"""The screen that visits every subset of one size.

A subset is a falling sequence of terms: a prefix, then a pair (i, j). The prefix is eliminated
from the Gram matrix one column at a time, keeping the Schur complement of each level. The
pairs then go through two stages, sixteen at a time.

1. The bound, in single precision. Let S and c be the Schur complement and its products with the
   response, and `need` the RSS that must still go. The last three columns (h, i, j) remove
   that much only if their 3 by 3 block of S - cc'/need is not positive definite. That takes
   three multiplications a subset.
2. For the few that remain, the RSS, VIFs, t tests and signs in double precision.

Under --rank expected, the error is the distance from the average's fit in place of the RSS. Three
columns can lower it by no more than they explain of that fit, so the same bound serves.

NaN marks what is impossible (exclusive pairs, VIFs past the limit, the upper triangle), and
spreads down the tree by itself.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitsieve.dataset import Array, Indices
from fitsieve.kernels.jit import helper, inlined, kernel
from fitsieve.kernels.lanes import LANES, aligned, lane, load, padded, store, true_lanes, where
from fitsieve.kernels.layout import Cutoffs
from fitsieve.kernels.screen import DEFLATION, Gram, Survivors, keep, rss_ceilings

Singles = NDArray[np.float32]

# A 3 by 3 Cholesky in single precision is exact for a matrix within 1e-6 of the diagonal.
_SINGLE_DEFLATION = 4e-6
_GAIN_ERROR = 1e-12  # per unit of summed VIF


class Stack(NamedTuple):
    """The state after each eliminated column; the first index is the level."""

    schur: Array
    diagonal: Array  # NaN for a column that can no longer be added
    cross: Array
    regressed: Array  # each remaining column's slopes on the eliminated ones
    slopes: Array
    vifs: Array
    rss: Array
    aim: Array  # `cross` and `rss` for the average's fit, or else those very arrays
    error: Array
    pivots: Indices
    levels: Indices  # by position in the prefix: the level that it starts from
    terms: Indices  # the subset being built
    bound: Singles  # S - cc'/need, in blocks of sixteen columns
    bound_diagonal: Singles
    multipliers: Singles
    reduced: Singles  # the bound's diagonal once h is eliminated

    @classmethod
    def allocate(cls, columns: int, widest: int) -> Stack:
        stride, depth = padded(columns), max(widest - 1, 1)
        return cls(
            aligned((depth, columns, stride)),
            aligned((depth, stride)),
            aligned((depth, stride)),
            aligned((depth, depth, stride)),
            np.zeros((depth, depth)),
            np.zeros((depth, depth)),
            np.zeros(depth),
            aligned((depth, stride)),
            np.zeros(depth),
            np.zeros(depth, np.int64),
            np.zeros(widest + 1, np.int64),
            np.zeros(widest + 2, np.int64),
            aligned((stride // LANES, columns * LANES), np.float32),
            aligned((stride,), np.float32),
            aligned((stride,), np.float32),
            aligned((stride,), np.float32),
        )

    def started_from(self, gram: Gram) -> Stack:
        self.schur[0], self.diagonal[0], self.cross[0] = gram.below, gram.diagonal, gram.cross
        self.rss[0] = 1 - DEFLATION
        if not len(gram.aim):
            return self._replace(aim=self.cross, error=self.rss)
        self.aim[0], self.error[0] = gram.aim, gram.first_error
        return self


@kernel
def walk(
    gram: Gram, stack: Stack, cutoffs: Cutoffs, prefix: Indices, last: Indices,
    survivors: Survivors, enough: int, budget: int,
) -> tuple[int, bool]:  # fmt: skip
    """Screen from `prefix` down to `last`, until `enough` survive or `budget` are seen.

    Returns the survivors' count, and whether the end was reached. If not, `prefix` is the
    next one to visit. `survivors` must have room for `enough` and all the pairs of a prefix.
    """
    picks, forced = len(prefix), len(gram.terms) - gram.free
    size = forced + picks + 2
    level = 0
    for position in range(forced):
        stack.terms[position] = len(gram.terms) - 1 - position
        level = _add_term(gram, stack, level, stack.terms[position])
        if level < 0:
            return 0, True
    stack.levels[0] = level

    found = ready = 0  # `ready` picks of the prefix have been eliminated
    has_bound = is_bounded = False
    while found < enough and budget > 0:
        # A last pick that is one column is h: it is eliminated only if a pair gets past stage 1.
        has_h = picks > 0 and prefix[picks - 1] < gram.singles
        while ready < picks - has_h:
            level = _add_term(gram, stack, stack.levels[ready], prefix[ready])
            if level < 0:
                break
            stack.terms[forced + ready] = prefix[ready]
            ready += 1
            stack.levels[ready], has_bound = level, False
        level, top = stack.levels[ready], prefix[picks - 1] if picks else gram.free
        budget -= top * top // 2 + 200
        if ready == picks - has_h and (not has_h or stack.diagonal[level, top] > 0):
            ceilings = rss_ceilings(gram, cutoffs, size, level + has_h + 2)
            if has_h:
                stack.terms[size - 3] = top
                if not has_bound:
                    has_bound, is_bounded = True, _build_bound(gram, stack, level, top, ceilings[0])
            else:
                found = _keep_group_pairs(gram, stack, level, top, size, survivors, found)
            found = _screen_pairs(
                gram, stack, level, min(top, gram.singles), has_h, has_h and is_bounded,
                ceilings, size, survivors, found,
            )  # fmt: skip

        changed = _step_down(prefix, min(ready, picks - 1), last)
        if changed < 0:
            return found, True
        if changed < ready:
            ready, has_bound = changed, False
    return found, False


@inlined
def _step_down(prefix: Indices, position: int, last: Indices) -> int:
    """Move to the next prefix that differs at or before `position`; return where, or -1."""
    while position >= 0 and prefix[position] <= len(prefix) + 1 - position:
        position -= 1
    if position >= 0:
        prefix[position] -= 1
        for later in range(position + 1, len(prefix)):
            prefix[later] = prefix[later - 1] - 1
        for place in range(len(prefix)):
            if prefix[place] != last[place]:
                return position if prefix[place] > last[place] else -1
    return position


@helper
def _add_term(gram: Gram, stack: Stack, level: int, term: int) -> int:
    """Eliminate a term's columns, and return the new level, or -1 if it cannot be added."""
    for column in range(gram.starts[term + 1] - 1, gram.starts[term] - 1, -1):
        if not stack.diagonal[level, column] > 0:
            return -1
        _eliminate(gram, stack, level, column)
        old, new, stride = stack.schur[level], stack.schur[level + 1], len(gram.diagonal)
        for i in range(column):
            if stack.diagonal[level + 1, i] > 0:
                share = stack.regressed[level + 1, level, i]
                for j in range(0, i, LANES):
                    entries = load(old, i * stride + j) - share * load(old, column * stride + j)
                    store(new, i * stride + j, entries)
        level += 1
    return level


@helper
def _eliminate(gram: Gram, stack: Stack, level: int, column: int) -> None:
    """Fill in all of the next level but its matrix, and strike out what would break a VIF."""
    old, new, vifs = stack.regressed[level], stack.regressed[level + 1], stack.vifs[level + 1]
    vif, cross = 1 / stack.diagonal[level, column], stack.cross[level, column]
    slope = cross * vif
    stack.rss[level + 1] = stack.rss[level] - slope * cross
    for earlier in range(level):
        stack.slopes[level + 1, earlier] = (
            stack.slopes[level, earlier] - old[earlier, column] * slope
        )
        vifs[earlier] = stack.vifs[level, earlier] + old[earlier, column] ** 2 * vif
    stack.slopes[level + 1, level], vifs[level], stack.pivots[level] = slope, vif, column
    row, stride = stack.schur[level][column], len(gram.diagonal)
    if len(gram.aim):
        aim = stack.aim[level, column]
        stack.error[level + 1] = stack.error[level] + slope * (cross - 2 * aim)
        for j in range(level * stride, level * stride + column, LANES):
            store(
                stack.aim,
                j + stride,
                load(stack.aim, j) - load(row, j - level * stride) * (vif * aim),
            )
    for j in range(0, column, LANES):
        at = level * stride + j
        shares = load(row, j) * vif
        left = load(stack.diagonal, at) - shares * load(row, j)
        store(stack.cross, at + stride, load(stack.cross, at) - shares * cross)
        store(new, level * stride + j, shares)
        alive = left * load(gram.vif_limits, j) >= 1.0
        alive = alive & (shares * shares <= (gram.vif_limits[column] - vif) * left)
        for earlier in range(level):
            slopes = load(old, earlier * stride + j) - shares * old[earlier, column]
            store(new, earlier * stride + j, slopes)
            room = gram.vif_limits[stack.pivots[earlier]] - vifs[earlier]
            alive = alive & (slopes * slopes <= room * left)
        store(stack.diagonal, at + stride, where(alive, left, math.nan))


@helper
def _build_bound(gram: Gram, stack: Stack, level: int, top: int, ceiling: float) -> bool:
    """Form S - cc'/need up to column `top`; False if the prefix needs next to nothing more."""
    need = stack.error[level] - ceiling
    if not need > max(1e-6 * stack.error[level], 1e-12):
        return False
    schur, stride = stack.schur[level], len(gram.diagonal)
    diagonal, cross = stack.diagonal[level], stack.aim[level]
    for j in range(0, top + 1, LANES):
        left, scaled = load(diagonal, j), load(cross, j) * (1 / need)
        store(stack.bound_diagonal, j, left * (1 - _SINGLE_DEFLATION) - scaled * load(cross, j))
        room, block = left - 1.0 / load(gram.vif_limits, j), stack.bound[j // LANES]
        for i in range(j + 1, top + 1):
            entries = load(schur, i * stride + j)
            alive = entries * entries <= room * diagonal[i]
            store(block, i * LANES, where(alive, entries - scaled * cross[i], math.nan))
    return True


@inlined
def _screen_pairs(
    gram: Gram, stack: Stack, level: int, top: int, has_h: bool, is_bounded: bool,
    ceilings: tuple[float, float], size: int, survivors: Survivors, found: int,
) -> int:  # fmt: skip
    """Screen the pairs of single columns below `top`, which is h if there is one."""
    multipliers, reduced = stack.multipliers, stack.reduced
    is_bounded = is_bounded and stack.bound_diagonal[top] > 1e-12
    if is_bounded:
        reciprocal = np.float32(1) / stack.bound_diagonal[top]
        for j in range(0, top, LANES):
            row = load(stack.bound[j // LANES], top * LANES)
            left = load(stack.bound_diagonal, j) - row * reciprocal * row
            store(multipliers, j, row * reciprocal)
            store(reduced, j, where(left <= 0.0, 0.0, left))
    is_eliminated = not has_h
    for j in range(0, top - 1, LANES):
        block = stack.bound[j // LANES]
        row, left = load(block, top * LANES * is_bounded), load(reduced, j)
        if is_bounded:
            reaching = _reaches(block, j + 1, multipliers, reduced, row, left)
            for i in range(j + 2, top):
                reaching = reaching | _reaches(block, i, multipliers, reduced, row, left)
            if not true_lanes(reaching):
                continue
        if not is_eliminated:
            is_eliminated = True
            _eliminate(gram, stack, level, top)
        for i in range(j + 1, top):
            if is_bounded and not true_lanes(_reaches(block, i, multipliers, reduced, row, left)):
                continue
            if not stack.diagonal[level + has_h, i] > 0:
                continue
            schur = stack.schur[level]
            entries = load(schur[i], j)
            if has_h:
                entries = entries - stack.regressed[level + 1, level, i] * load(schur[top], j)
            passing, errors = _test_pairs(gram, stack, level + has_h, i, j, entries, ceilings)
            for offset in range(LANES if passing else 0):
                if passing >> offset & 1:
                    stack.terms[size - 2], stack.terms[size - 1] = i, j + offset
                    key = lane(errors, offset) * gram.key_factors[level + has_h + 2]
                    keep(survivors, found, gram.terms, stack.terms, size, key)
                    found += 1
    return found


@inlined
def _reaches(
    block: Singles, i: int, multipliers: Singles, reduced: Singles, row: Any, left: Any
) -> Any:
    """Stage 1: the columns j with which (h, i, j) may reach the bound."""
    at = np.uint64(i)  # unsigned, so that no code is spent on negative indices
    entries = load(block, i * LANES) - multipliers[at] * row
    return entries * entries >= reduced[at] * left


@inlined
def _test_pairs(
    gram: Gram, stack: Stack, level: int, i: int, j: int, entries: Any,
    ceilings: tuple[float, float],
) -> tuple[int, Any]:  # fmt: skip
    """Stage 2: a bit for each of the sixteen columns from j that may pass with i, and its error."""
    stride = len(gram.diagonal)
    vif_i, cross_i = 1 / stack.diagonal[level, i], stack.cross[level, i]
    slope_i, shares = cross_i * vif_i, entries * vif_i
    left = load(stack.diagonal, level * stride + j) - shares * entries
    cross = load(stack.cross, level * stride + j) - shares * cross_i
    vif_j = 1.0 / left
    slope_j = cross * vif_j
    rss = (stack.rss[level] - slope_i * cross_i) - slope_j * cross
    ranked = rss
    if len(gram.aim):
        aim_i = stack.aim[level, i]
        aim_j = load(stack.aim, level * stride + j) - shares * aim_i
        ranked = (
            stack.error[level] + slope_i * (cross_i - 2 * aim_i) + slope_j * (cross - 2.0 * aim_j)
        )
    alive = (ranked <= ceilings[0]) & (left * load(gram.vif_limits, j) >= 1.0)

    total_vif = 0.0  # an upper bound on the sum of the VIFs, which scales every rounding error
    for earlier in range(level):
        total_vif += stack.vifs[level, earlier]
    total_vif += (1 + total_vif) * vif_i
    error = (_GAIN_ERROR * (1 + total_vif)) * (vif_j + 1.0)
    least_gain = gram.t_ratios[level + 2] * rss - error
    any_signs = ranked <= ceilings[1]
    alive = alive & _is_sound(
        slope_j, vif_j, load(gram.tested, j), load(gram.signs, j), least_gain, error, any_signs
    )
    column, slope, vif, regressed = i, slope_i, vif_i, shares
    for earlier in range(level - 1, -2, -1):  # i first, then back along the prefix
        vifs, slopes = vif + regressed * regressed * vif_j, slope - regressed * slope_j
        alive = alive & (vifs <= gram.vif_limits[column])
        alive = alive & _is_sound(
            slopes, vifs, gram.tested[column], gram.signs[column], least_gain, error, any_signs
        )
        if earlier < 0 or not true_lanes(alive):
            break
        on_i, column = stack.regressed[level, earlier, i], stack.pivots[earlier]
        slope = stack.slopes[level, earlier] - on_i * slope_i
        vif = stack.vifs[level, earlier] + on_i * on_i * vif_i
        regressed = load(stack.regressed[level, earlier], j) - on_i * shares
    return true_lanes(alive), ranked


@inlined
def _is_sound(
    slope: Any, vif: Any, tested: Any, sign: Any, least_gain: Any, error: Any, any_signs: Any
) -> Any:
    """Whether a slope may be significant, and may have its sign or need not."""
    square = slope * slope
    is_significant = square >= tested * least_gain * vif
    return is_significant & (any_signs | (sign * slope >= 0.0) | (square <= error * vif))


@helper
def _keep_group_pairs(
    gram: Gram, stack: Stack, level: int, top: int, size: int, survivors: Survivors, found: int
) -> int:
    """Pairs that hold a group are few, and go to the judge unless they are impossible."""
    schur, diagonal = stack.schur[level], stack.diagonal[level]
    for i in range(gram.singles, top):
        for j in range(i):
            row, column = gram.starts[i], gram.starts[j]
            if diagonal[row] > 0 and diagonal[column] > 0 and not math.isnan(schur[row, column]):
                stack.terms[size - 2], stack.terms[size - 1] = i, j
                keep(survivors, found, gram.terms, stack.terms, size, 0.0)
                found += 1
    return found
