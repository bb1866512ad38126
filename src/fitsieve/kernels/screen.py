"""What the screens share: the Gram matrix in search order, and the list of survivors.

A screen only rejects. Whatever it cannot rule out with certainty goes to the judge.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from fitsieve.dataset import Array, Indices
from fitsieve.kernels.jit import helper, inlined
from fitsieve.kernels.layout import Cutoffs

# Taking this off the Gram matrix's diagonal outweighs every rounding error of an elimination,
# so the RSS that a screen computes is a lower bound, however ill-conditioned the subset.
DEFLATION = 2e-14
RELATIVE_BAND = 1e-9


class Gram(NamedTuple):
    """Columns are ordered: single terms from weakest to strongest, groups, forced terms."""

    below: Array  # the lower triangle; NaN elsewhere and between columns that may not meet
    diagonal: Array
    cross: Array  # with the response
    vif_limits: Array  # by column, with a guard band
    tested: Array  # by column: 1 where the t check applies, else 0
    signs: Array  # by column
    starts: Indices  # each term's first column
    terms: Indices  # each term's number among the candidates
    singles: int
    free: int  # terms that are not forced
    t_ratios: Array  # by width: the least gain over RSS that is significant
    rss_limits: Array  # by width: the largest RSS that passes the F test
    key_factors: Array
    aim: Array  # products with the average's fit, if subsets are ranked by it; else empty
    first_error: float  # then a lower bound on the expected error with no term


class Survivors(NamedTuple):
    subsets: Indices  # as the judge takes them
    keys: Array  # lower bounds


@inlined
def rss_ceilings(gram: Gram, cutoffs: Cutoffs, size: int, width: int) -> tuple[float, float]:
    """The largest error still of use: with the right signs, and whatever the signs."""
    any_signs = cutoffs.summary_2[0]
    right_signs = max(
        any_signs, cutoffs.passing[0], cutoffs.fallback[0], cutoffs.best_of_size[size]
    )
    to_rss = (1 + RELATIVE_BAND) / gram.key_factors[width]
    limit = math.inf if len(gram.aim) else gram.rss_limits[width]
    return min(right_signs * to_rss, limit), min(any_signs * to_rss, limit)


@inlined
def extend_factor(
    below: Array, columns: Indices, i: int, pivot: float, effect: float,
    factor: Array, effects: Array,
) -> float:  # fmt: skip
    """Add the i-th column to a Cholesky factor, given its products with itself and the response.

    Returns what the earlier columns leave of it. Where that is too little, the row is of no use.
    """
    for j in range(i):
        entry = below[max(columns[i], columns[j]), min(columns[i], columns[j])]
        for k in range(j):
            entry -= factor[i, k] * factor[j, k]
        factor[i, j] = entry / factor[j, j]
        pivot, effect = pivot - factor[i, j] ** 2, effect - factor[i, j] * effects[j]
    factor[i, i] = math.sqrt(pivot)
    effects[i] = effect / factor[i, i]
    return pivot


@helper
def keep(
    survivors: Survivors, row: int, numbers: Indices, terms: Indices, size: int, key: float
) -> None:
    """Record the first `size` of `terms`, as rising candidate numbers."""
    subset = survivors.subsets[row]
    for count in range(size):
        number, place = numbers[terms[count]], count
        while place > 0 and subset[place - 1] > number:
            subset[place] = subset[place - 1]
            place -= 1
        subset[place] = number
    for place in range(size, len(subset)):
        subset[place] = -1
    survivors.keys[row] = key * (1 - RELATIVE_BAND)
