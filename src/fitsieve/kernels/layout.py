"""The arrays that the fitting kernels read and write, and the numbering of the checks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitsieve.dataset import Array, Indices

CHECKS = (
    "vif", "f", "t", "signs",
    "jarque_bera", "omnibus", "breusch_pagan", "glejser",
    "lilliefors", "shapiro_wilk", "anderson_darling",
    "goldfeld_quandt", "harvey_collier", "harvey", "moran", "durbin_watson",
)  # fmt: skip
# The residual tests are numbered from cheapest to dearest, which is the order they run in.
(
    VIF, F, T, SIGNS,
    JARQUE_BERA, OMNIBUS, BREUSCH_PAGAN, GLEJSER,
    LILLIEFORS, SHAPIRO_WILK, ANDERSON_DARLING,
    GOLDFELD_QUANDT, HARVEY_COLLIER, HARVEY, MORAN, DURBIN_WATSON,
) = range(len(CHECKS))  # fmt: skip


def bits(*checks: int) -> int:
    return sum(1 << check for check in checks)


SIGNIFICANCE = bits(VIF, F, T)
TERM_CHECKS = bits(VIF, F, T, SIGNS)
NORMALITY = bits(JARQUE_BERA, OMNIBUS, LILLIEFORS, SHAPIRO_WILK, ANDERSON_DARLING)
VARIANCE = bits(BREUSCH_PAGAN, GLEJSER, GOLDFELD_QUANDT, HARVEY)
RESIDUAL_TESTS = bits(*range(JARQUE_BERA, len(CHECKS)))

SINGULAR_VIF = 1e12  # above it, the columns count as linearly dependent
PERFECT_FIT = 1e-20  # RSS / TSS at or below which the residuals are rounding noise
FULL_LEVERAGE = 1 - 1e-10  # from here, a row decides its own fitted value
NEGLIGIBLE = 1e-8  # as a share of the root mean square residual


class Aim(NamedTuple):
    """The average of all models, if subsets are to be ranked by how near they come to it."""

    fitted: Array  # by row; empty if there is no aim
    slopes: Array  # by column
    risks: Array  # by column: the cost of a slope's squared distance from the average's
    noise: float  # the expected error that no model escapes
    floor: float  # that, plus the risks of having no slope at all


NO_AIM = Aim(np.empty(0), np.empty(0), np.empty(0), 0.0, 0.0)


class Design(NamedTuple):
    """Columns of unit length, centred if there is an intercept, and the terms they make up."""

    columns: Array  # columns by rows
    response: Array
    intercept: int
    offsets: Array  # each column's mean over its length
    response_offset: float
    starts: Indices  # term t owns the columns from starts[t] up to starts[t + 1]
    volumes: Array  # log determinant of each term's own Gram matrix
    signs: Indices
    forced: Indices
    aim: Aim


class Links(NamedTuple):
    """Symmetric weights between locations, summing to their number, as compressed rows."""

    starts: Indices
    neighbours: Indices
    weights: Array
    locations: Indices  # of each row
    shares: Array  # of each row: 1 / sqrt(rows at its location)


class Rules(NamedTuple):
    """What a model must meet, with the tables that its tests need."""

    required: int  # one bit for each check
    reported: int  # the checks to compute when describing a model
    thresholds: Array  # by check
    test_intercept: int
    key_factors: Array  # by number of columns: the ranking key is this times the error / TSS
    rank_by_press: int
    named_order: Indices  # empty for the order of fitted values
    named_values: Array  # the named ordering's values, rising
    group_ends: Indices  # first and last position of each Goldfeld-Quandt group
    shapiro_weights: Array
    lilliefors_table: Array  # rising statistics, over their p-values
    time_order: Indices
    links: Links


class Workspace(NamedTuple):
    """Scratch for one fit at a time. After a call it describes the last subset."""

    chosen: Indices  # the subset's columns
    basis: Array  # orthonormal rows: one for each column, then the rest of the constant
    triangle: Array  # R of the QR factorisation, transposed
    inverse: Array  # R's inverse
    effects: Array  # the response in the basis
    residuals: Array
    scaled: Array  # residuals with a mean square of 1
    spare: Array
    ordered: Array
    order: Indices
    ends: Indices
    pooled: Array  # the basis and the residuals, by location
    small: Array  # square, and wider than the widest subset
    complex_small: NDArray[np.complex128]

    @classmethod
    def allocate(cls, rows: int, width: int) -> Workspace:
        wider = (width + 3, width + 3)
        return cls(
            np.zeros(width, np.int64),
            np.zeros((width + 1, rows)),
            np.zeros((width, width)),
            np.zeros((width, width)),
            np.zeros(width + 1),
            np.zeros(rows),
            np.zeros(rows),
            np.zeros(rows),
            np.zeros(rows),
            np.zeros(rows, np.int64),
            np.zeros(rows + 1, np.int64),
            np.zeros((width + 2, rows)),
            np.zeros(wider),
            np.zeros(wider, np.complex128),
        )


class Findings(NamedTuple):
    """The statistics of subsets, one a row, on the standardised scale. NaN: not computed."""

    unexplained: Array  # RSS / TSS; NaN for a singular subset
    press: Array  # PRESS / TSS
    slopes: Array  # by column
    inflation: Array  # by column: the diagonal of the inverse Gram matrix
    term_f: Array  # by term: partial F
    term_vif: Array  # by term: generalised VIF to the power 1 / columns
    statistics: Array  # by check
    p_values: Array  # by check
    failed: Indices  # one bit for each check that was computed and did not pass

    @classmethod
    def allocate(cls, subsets: int, width: int) -> Findings:
        shapes = [(), (), *[(width,)] * 4, *[(len(CHECKS),)] * 2]
        numbers = (np.full((subsets, *shape), np.nan) for shape in shapes)
        return cls._make([*numbers, np.zeros(subsets, np.int64)])


# A subset can earn a place on these lists.
PASSING, SUMMARY_2, FALLBACK = 1, 2, 4


class Cutoffs(NamedTuple):
    """The best keys so far. Each list is a max-heap, so its first key is the one to beat."""

    passing: Array
    summary_2: Array
    fallback: Array
    best_of_size: Array  # by number of terms
    keep_all: int  # the first two lists have no limit
