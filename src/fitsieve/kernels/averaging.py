"""Sums over subsets, each weighted by its evidence.

Each slope has a normal prior, so a subset is a ridge regression, and its evidence is

    prior odds * product of sqrt(ridge / pivot) * RSS^(-df / 2)

where the pivots are those of eliminating its columns from the ridged Gram matrix. Four strengths
of the prior are worked side by side, one in each lane of a vector.

Subsets form a tree. Going down eliminates a term's columns from those that may still follow.
Coming back up, one back-substitution turns the subtree's weighted slopes into that term's, so
no subset's slopes are ever solved for alone.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from fitsieve.dataset import Array, Indices
from fitsieve.kernels.jit import helper, inlined, kernel
from fitsieve.kernels.lanes import aligned, four_times, load_four, square_root, store, where

STRENGTHS = 4
LIKELIEST, LIKELIEST_TERM = -1.0, -2.0  # in place of a random draw; the second fills its slot

# This much on the diagonal outweighs every rounding error, so no pivot or RSS can reach zero.
LEAST_RIDGE = 1e-12
_WIDEST_LOG = 200.0  # of the best fit's weight, so that sums neither overflow nor vanish


class Prior(NamedTuple):
    """Terms of one column come first. Arrays that end in 4 hold a value for each strength."""

    gram: Array
    ridges: Array  # 4
    cross: Array  # columns by 4: products with the response, plus the pull of an expected sign
    pull: Array  # by column: what that pull adds to the RSS
    starts: Indices  # each term's first column
    singles: int
    odds: Array  # by term
    size_odds: Array  # by number of terms
    rival_starts: Indices
    rivals: Indices  # the terms that each term excludes, itself among them, and then -1
    df: int


class Sums(NamedTuple):
    """Scratch, by level of the tree. After a visit, level 0 holds the totals."""

    diagonal: Array
    cross: Array
    rows: Array  # each level's row of the eliminated Gram matrix
    slopes: Array  # summed over the subtree, with their weights
    rss: Array
    factor: Array  # the subset's weight, but for its size and RSS
    mass: Array  # the subtree's weight
    reciprocals: Array  # of the pivots
    shares: Array
    inclusion: Array  # by term: the weight of the subsets that hold it
    own: Array  # the weight of the prefix alone
    least_rss: Array
    path: Indices  # the terms from the root to here
    tops: Indices  # by depth: the terms from here up have been visited
    blocked: Indices  # by term: how many terms of the path exclude it

    @classmethod
    def allocate(cls, prior: Prior) -> Sums:
        columns, terms, most = len(prior.gram), len(prior.odds), len(prior.size_odds) - 1
        levels = int(np.sort(np.diff(prior.starts))[::-1][:most].sum()) + 1
        return cls._make([
            *aligned((4, levels, columns + 1, STRENGTHS)),
            *aligned((5, levels, STRENGTHS)),
            aligned((terms + 1, STRENGTHS)),
            *aligned((2, STRENGTHS)),
            *np.zeros((2, levels + 1), np.int64),
            np.zeros(terms, np.int64),
        ])  # fmt: skip


@kernel
def add_up(
    prior: Prior, sums: Sums, prefix: Indices, low: int, high: int, size_odds: Array,
    is_step: bool, unit_rss: float,
) -> float:  # fmt: skip
    """Sum the subsets that begin with `prefix`, go on with a term from `low` up to `high`, and
    end with any lower terms. If `low` is 0, the prefix alone counts too.

    A sampler's step adds one term at most, but that may be any term. Weights are relative to a fit
    with an RSS of `unit_rss`, which is moved if it is too far from the best one, and returned.
    """
    while True:
        _visit(prior, sums, prefix, low, high, size_odds, is_step, unit_rss)
        least = min(
            min(sums.least_rss[0], sums.least_rss[1]), min(sums.least_rss[2], sums.least_rss[3])
        )
        if not abs(math.log(least / unit_rss)) * prior.df > 2 * _WIDEST_LOG:
            return unit_rss
        unit_rss = least


@kernel
def run_chain(
    prior: Prior, sums: Sums, slots: Indices, draws: Array, spare: tuple[Indices, Array],
    slopes: Array, inclusion: Array, peaks: Array, choices: Indices,
) -> None:  # fmt: skip
    """Gibbs sampling. Each step empties one of `slots`, and fills it again or leaves it empty.

    Each step adds the exact average over its choices to `slopes` and `inclusion`.
    `peaks` keeps, for each strength, the log of the largest weight that the choices of one step
    had together, and `choices` what each step put in its slot.
    """
    others, size_odds = spare
    terms, unit_rss = len(prior.odds), 1.0
    for step in range(len(draws)):
        slots[step % len(slots)] = -1
        size = 0
        for term in slots:
            others[size] = term
            size += term >= 0
        # A subset of k terms can lie in the slots in more ways than one of k - 1.
        empty = len(slots) - size
        size_odds[size], size_odds[size + 1] = (
            prior.size_odds[size],
            prior.size_odds[size + 1] / empty,
        )
        unit_rss = add_up(prior, sums, others[:size], 0, terms, size_odds, True, unit_rss)
        for strength in range(STRENGTHS):
            mass = empty * sums.mass[0, strength] - (empty - 1) * sums.own[strength]
            peak = math.log(mass) - prior.df / 2 * math.log(unit_rss)
            peaks[strength] = max(peaks[strength], peak)
        scale = 1 / _total(sums.mass, 0)
        for column in range(len(slopes)):
            slopes[column] += scale * _total(sums.slopes[0], column)
        for term in range(terms):
            inclusion[term] += scale * _total(sums.inclusion, term)
        for term in others[:size]:
            store(sums.inclusion, term * STRENGTHS, four_times(0.0))
        may_stay_empty = 0.0 if draws[step] == LIKELIEST_TERM else 1.0
        store(sums.inclusion, terms * STRENGTHS, load_four(sums.own, 0) * may_stay_empty)
        choice = _choose(sums.inclusion, draws[step] / scale)
        slots[step % len(slots)] = choices[step] = choice if choice < terms else -1


@inlined
def _total(rows: Array, row: int) -> float:
    return rows[row, 0] + rows[row, 1] + rows[row, 2] + rows[row, 3]


@helper
def _choose(weights: Array, draw: float) -> int:
    """The row at which the running total passes `draw`; for a negative draw, the heaviest."""
    heaviest, most, running = len(weights) - 1, 0.0, 0.0
    for row in range(len(weights)):
        weight = _total(weights, row)
        running += weight
        if running > draw >= 0:
            return row
        if weight > most * (1 + 1e-9):  # so that rounding cannot decide between twin columns
            heaviest, most = row, weight
    return heaviest


@helper
def _visit(
    prior: Prior, sums: Sums, prefix: Indices, low: int, high: int, size_odds: Array,
    is_step: bool, unit_rss: float,
) -> None:  # fmt: skip
    _clear(prior, sums)
    base, reach = len(prefix), len(prior.gram) * is_step
    most = base + 1 if is_step else len(size_odds) - 1
    depth = level = 0
    while depth < base and not sums.blocked[prefix[depth]]:
        sums.path[depth] = prefix[depth]
        depth, level = depth + 1, _go_down(prior, sums, level, prefix[depth], reach)
    is_new = depth == base
    while is_new or depth >= base:
        first = low if depth == base else 0
        if is_new:
            top = sums.tops[depth] = high if depth == base else sums.path[depth - 1]
            last = min(top, prior.singles)
            if first == 0 and (depth == base or top >= prior.singles):
                weight = _weigh_alone(prior, sums, level, size_odds[depth], unit_rss)
                if depth == base:
                    store(sums.own, 0, weight)
            if depth < most:
                _weigh_additions(prior, sums, level, first, last, size_odds[depth + 1], unit_rss)
            if depth + 2 == most:
                _weigh_pairs(prior, sums, level, first, last, size_odds[most], unit_rss)
        # A term of one column was weighed just now, so it is entered only for what lies deeper.
        first = max(first, prior.singles if depth + 2 >= most else 0)
        term = sums.tops[depth] - 1 if depth < most else -1
        while term >= first and sums.blocked[term]:
            term -= 1
        is_new = term >= first
        if is_new:
            sums.tops[depth] = sums.path[depth] = term
            depth, level = depth + 1, _go_down(prior, sums, level, term, reach)
        elif depth > base:
            depth, level = depth - 1, _go_up(prior, sums, level, sums.path[depth - 1], reach)
        else:
            break
    while depth:
        depth, level = depth - 1, _go_up(prior, sums, level, sums.path[depth - 1], reach)


@inlined
def _go_down(prior: Prior, sums: Sums, level: int, term: int, reach: int) -> int:
    """Add a term, and return the new level. Columns below the term or below `reach` may follow."""
    for column in range(prior.starts[term + 1] - 1, prior.starts[term] - 1, -1):
        _eliminate(prior, sums, level, column, max(column, reach))
        level += 1
    at = level * STRENGTHS
    store(sums.factor, at, load_four(sums.factor, at) * prior.odds[term])
    _block_rivals(prior, sums, term, 1)
    return level


@inlined
def _go_up(prior: Prior, sums: Sums, level: int, term: int, reach: int) -> int:
    _block_rivals(prior, sums, term, -1)
    _add(sums.inclusion, term * STRENGTHS, load_four(sums.mass, level * STRENGTHS))
    for column in range(prior.starts[term], prior.starts[term + 1]):
        level -= 1
        _substitute(sums, level, column, max(column, reach))
    return level


@inlined
def _clear(prior: Prior, sums: Sums) -> None:
    ridges, zeros = load_four(prior.ridges, 0), four_times(0.0)
    for column in range(len(prior.gram)):
        at = column * STRENGTHS
        store(sums.diagonal, at, ridges + prior.gram[column, column])
        store(sums.cross, at, load_four(prior.cross, at))
        store(sums.slopes, at, zeros)
    for term in range(len(prior.odds)):
        store(sums.inclusion, term * STRENGTHS, zeros)
    store(sums.rss, 0, four_times(1.0 + LEAST_RIDGE))
    store(sums.factor, 0, four_times(1.0))
    store(sums.mass, 0, zeros)
    store(sums.least_rss, 0, four_times(2.0))


@inlined
def _pivot_on(prior: Prior, sums: Sums, level: int, column: int) -> tuple[Any, Any, Any, Any]:
    """The reciprocal of a column's pivot, its product with the response, and the RSS and factor
    once it is added. Also readies `sums.shares` for `_entry`."""
    stride, ridges = sums.diagonal.shape[1] * STRENGTHS, load_four(prior.ridges, 0)
    here, at = level * STRENGTHS, level * stride + column * STRENGTHS
    reciprocal = 1.0 / load_four(sums.diagonal, at)
    cross = load_four(sums.cross, at)
    rss = load_four(sums.rss, here) + prior.pull[np.uint64(column)] - cross * cross * reciprocal
    for earlier in range(level):
        entry = load_four(sums.rows, earlier * stride + column * STRENGTHS)
        at = earlier * STRENGTHS
        store(sums.shares, at, entry * load_four(sums.reciprocals, at))
    return reciprocal, cross, rss, load_four(sums.factor, here) * square_root(ridges * reciprocal)


@inlined
def _entry(prior: Prior, sums: Sums, level: int, column: int, j: int) -> Any:
    """What the eliminated columns leave of the product of the pivot column with column j."""
    stride = sums.diagonal.shape[1] * STRENGTHS
    entry = four_times(prior.gram[np.uint64(column), np.uint64(j)])
    share, at = 0, j * STRENGTHS
    while at < level * stride:  # LLVM would unroll a counted loop, and this one is too short
        entry = entry - load_four(sums.shares, share) * load_four(sums.rows, at)
        share, at = share + STRENGTHS, at + stride
    return entry


@inlined
def _eliminate(prior: Prior, sums: Sums, level: int, column: int, count: int) -> None:
    """Take `column` out of the first `count` columns, which makes the next level."""
    stride, here = sums.diagonal.shape[1] * STRENGTHS, level * STRENGTHS
    reciprocal, cross, rss, factor = _pivot_on(prior, sums, level, column)
    store(sums.reciprocals, here, reciprocal)
    store(sums.rss, here + STRENGTHS, rss)
    store(sums.factor, here + STRENGTHS, factor)
    store(sums.mass, here + STRENGTHS, four_times(0.0))
    for j in range(count):
        entry, at = _entry(prior, sums, level, column, j), level * stride + j * STRENGTHS
        share = entry * reciprocal
        store(sums.rows, at, entry)
        store(sums.diagonal, at + stride, load_four(sums.diagonal, at) - share * entry)
        store(sums.cross, at + stride, load_four(sums.cross, at) - share * cross)
        store(sums.slopes, at + stride, four_times(0.0))


@inlined
def _substitute(sums: Sums, level: int, column: int, count: int) -> None:
    """Hand the next level's sums to this one, with the slope of the column between them."""
    stride, here = sums.diagonal.shape[1] * STRENGTHS, level * STRENGTHS
    start, mass = level * stride, load_four(sums.mass, here + STRENGTHS)
    own = start + column * STRENGTHS
    cross = mass * load_four(sums.cross, own)
    for at in range(start, start + count * STRENGTHS, STRENGTHS):
        slope = load_four(sums.slopes, at + stride)
        cross = cross - slope * load_four(sums.rows, at)
        _add(sums.slopes, at, slope)
    _add(sums.slopes, own, cross * load_four(sums.reciprocals, here))
    _add(sums.mass, here, mass)


@inlined
def _weigh_alone(prior: Prior, sums: Sums, level: int, odds: float, unit_rss: float) -> Any:
    here = level * STRENGTHS
    rss = load_four(sums.rss, here)
    factor = load_four(sums.factor, here) * odds
    weight = _weight(factor, four_times(1.0), unit_rss / rss, prior.df)
    _add(sums.mass, here, weight)
    store(sums.least_rss, 0, _at_most(rss, load_four(sums.least_rss, 0)))
    return weight


@inlined
def _weigh_additions(
    prior: Prior, sums: Sums, level: int, first: int, last: int, odds: float, unit_rss: float
) -> None:
    """Weigh this level's subset with each one of the columns from `first` up to `last`."""
    here, start = level * STRENGTHS, level * sums.diagonal.shape[1] * STRENGTHS
    before, factor = load_four(sums.rss, here), load_four(sums.factor, here) * odds
    mass, least = load_four(sums.mass, here), load_four(sums.least_rss, 0)
    for j in range(first, last):
        if not sums.blocked[np.uint64(j)]:
            at = start + j * STRENGTHS
            diagonal, cross = load_four(sums.diagonal, at), load_four(sums.cross, at)
            weight, _, rss = _add_last(
                prior, sums, at, j, diagonal, cross, before, factor, unit_rss
            )
            least, mass = _at_most(rss, least), mass + weight
    store(sums.mass, here, mass)
    store(sums.least_rss, 0, least)


@inlined
def _weigh_pairs(
    prior: Prior, sums: Sums, level: int, first: int, last: int, odds: float, unit_rss: float
) -> None:
    """The same with each one and a lower one. These are most of all subsets, so they are weighed
    without going down a level."""
    here, start = level * STRENGTHS, level * sums.diagonal.shape[1] * STRENGTHS
    least = load_four(sums.least_rss, 0)
    for i in range(max(first, 1), last):
        if sums.blocked[np.uint64(i)]:
            continue
        reciprocal, own_cross, before, factor = _pivot_on(prior, sums, level, i)
        factor = factor * (odds * prior.odds[np.uint64(i)])
        mass = explained = four_times(0.0)
        _block_rivals(prior, sums, i, 1)
        for j in range(i):
            if not sums.blocked[np.uint64(j)]:
                entry, at = _entry(prior, sums, level, i, j), start + j * STRENGTHS
                share = entry * reciprocal
                diagonal = load_four(sums.diagonal, at) - share * entry
                cross = load_four(sums.cross, at) - share * own_cross
                weight, slope, rss = _add_last(
                    prior, sums, at, j, diagonal, cross, before, factor, unit_rss
                )
                least, mass, explained = (
                    _at_most(rss, least),
                    mass + weight,
                    explained + slope * entry,
                )
        _block_rivals(prior, sums, i, -1)
        _add(sums.slopes, start + i * STRENGTHS, (mass * own_cross - explained) * reciprocal)
        _add(sums.inclusion, i * STRENGTHS, mass)
        _add(sums.mass, here, mass)
    store(sums.least_rss, 0, least)


@inlined
def _add_last(
    prior: Prior, sums: Sums, at: int, j: int, diagonal: Any, cross: Any,
    before: Any, factor: Any, unit_rss: float,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """Count the subset that ends with column j. Returns its weight, weighted last slope and RSS."""
    term, ridges = np.uint64(j), load_four(prior.ridges, 0)  # unsigned, so not checked for a sign
    reciprocal = 1.0 / diagonal
    slope = cross * reciprocal
    rss = before + prior.pull[term] - slope * cross
    weight = _weight(factor * prior.odds[term], ridges * reciprocal, unit_rss / rss, prior.df)
    _add(sums.slopes, at, weight * slope)
    _add(sums.inclusion, j * STRENGTHS, weight)
    return weight, weight * slope, rss


@inlined
def _block_rivals(prior: Prior, sums: Sums, term: int, change: int) -> None:
    rival = prior.rival_starts[np.uint64(term)]
    while prior.rivals[np.uint64(rival)] >= 0:
        sums.blocked[np.uint64(prior.rivals[np.uint64(rival)])] += change
        rival += 1


@inlined
def _add(totals: Array, at: int, values: Any) -> None:
    store(totals, at, load_four(totals, at) + values)


@inlined
def _weight(factor: Any, under_root: Any, gain: Any, df: int) -> Any:
    """factor * sqrt(under_root) * gain^(df / 2), by repeated squaring."""
    weight = square_root(under_root * gain if df & 1 else under_root)
    power = df >> 1
    while power:
        if power & 1:
            factor = factor * gain
        gain, power = gain * gain, power >> 1
    return weight * factor


@inlined
def _at_most(values: Any, ceiling: Any) -> Any:
    return where(values <= ceiling, values, ceiling)
