"""The verdict on a subset. Screens only reject; every number shown comes from here."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from fitsieve.dataset import Array, Indices
from fitsieve.kernels.dependence import durbin_watson, moran
from fitsieve.kernels.jit import helper, inlined, kernel
from fitsieve.kernels.layout import (
    ANDERSON_DARLING,
    BREUSCH_PAGAN,
    DURBIN_WATSON,
    FALLBACK,
    GLEJSER,
    GOLDFELD_QUANDT,
    HARVEY,
    HARVEY_COLLIER,
    JARQUE_BERA,
    LILLIEFORS,
    MORAN,
    NEGLIGIBLE,
    NORMALITY,
    OMNIBUS,
    PASSING,
    PERFECT_FIT,
    SHAPIRO_WILK,
    SIGNIFICANCE,
    SIGNS,
    SUMMARY_2,
    VARIANCE,
    VIF,
    Cutoffs,
    Design,
    F,
    Findings,
    Rules,
    T,
    Workspace,
)
from fitsieve.kernels.least_squares import fit, judge_terms, list_columns, orthogonalise, press
from fitsieve.kernels.normality import (
    anderson_darling,
    jarque_bera,
    lilliefors,
    moments,
    omnibus,
    shapiro_wilk,
)
from fitsieve.kernels.variance import (
    RANK_TOLERANCE,
    auxiliary_regression,
    goldfeld_quandt,
    harvey_collier,
)
from fitsieve.kernels.vectors import add_multiple, mean, rescale, sort_into

Subsets = NDArray[np.int64]  # one a row: rising term numbers, padded with -1

_FITTED_TIE = 1e-9  # gap over range at or below which two fitted values are tied
_KEY_MASK = ~((1 << 16) - 1)  # equal models get equal keys, whatever their rounding errors


@kernel
def judge(
    design: Design, rules: Rules, work: Workspace, cutoffs: Cutoffs, thorough: bool,
    subsets: Subsets, keys: Array, places: Indices, out: Findings,
) -> None:  # fmt: skip
    """Fit each subset, and give its ranking key and the lists on which it earns a place.

    On entry `keys` holds lower bounds. If `thorough`, every statistic goes into the subset's
    row of `out`. Otherwise a subset is dropped once no list can take it, and `cutoffs` tighten.
    """
    for index in range(len(subsets)):
        subset, row = subsets[index], index if thorough else 0
        places[index] = size = 0
        while size < len(subset) and subset[size] >= 0:
            size += 1
        if not thorough and not _open_lists(cutoffs, keys[index], size):
            continue
        width = list_columns(design.starts, subset, work.chosen, 0)
        unexplained = out.unexplained[row] = fit(
            design.columns, design.response, width, work, out.slopes[row], out.inflation[row]
        )
        if math.isnan(unexplained) or width + design.intercept >= len(design.response):
            out.unexplained[row] = keys[index] = math.nan
            out.failed[row] = rules.reported
            continue
        if thorough or rules.rank_by_press:
            out.press[row] = press(work.basis, work.residuals, width, design.intercept, work.spare)
        error = out.press[row] if rules.rank_by_press else unexplained
        if len(design.aim.fitted):
            error = _expected_error(design, work, width, out.slopes[row])
        key = np.float64(max(error, PERFECT_FIT) * rules.key_factors[width])
        keys[index] = key = np.int64(key.view(np.int64) & _KEY_MASK).view(np.float64)

        lists = PASSING | SUMMARY_2 | FALLBACK if thorough else _open_lists(cutoffs, key, size)
        if not lists:
            continue
        judge_terms(design, subset, size, width, rules.test_intercept, work, out, row)
        out.failed[row] = _failed_terms(out.statistics[row], out.p_values[row], rules.thresholds)
        if out.failed[row] & rules.required & SIGNIFICANCE:
            lists = 0
        if out.failed[row] & rules.required & (1 << SIGNS):
            lists &= SUMMARY_2
        places[index] = _test_residuals(design, rules, work, width, thorough, lists, out, row)
        if not thorough:
            _tighten(cutoffs, key, size, places[index])


@inlined
def _expected_error(design: Design, work: Workspace, width: int, slopes: Array) -> float:
    aim = design.aim
    error = aim.floor
    for i in range(len(aim.fitted)):
        error += (design.response[i] - work.residuals[i] - aim.fitted[i]) ** 2
    for j in range(width):
        column = work.chosen[j]
        error += aim.risks[column] * slopes[j] * (slopes[j] - 2 * aim.slopes[column])
    return error


@inlined
def _open_lists(cutoffs: Cutoffs, key: float, size: int) -> int:
    return (
        PASSING * (key <= max(cutoffs.passing[0], cutoffs.best_of_size[size]))
        | SUMMARY_2 * (key <= cutoffs.summary_2[0])
        | FALLBACK * (key <= cutoffs.fallback[0])
    )


@inlined
def _tighten(cutoffs: Cutoffs, key: float, size: int, places: int) -> None:
    if places & PASSING:
        cutoffs.best_of_size[size] = min(cutoffs.best_of_size[size], key)
    if places & PASSING and not cutoffs.keep_all:
        _replace_largest(cutoffs.passing, key)
    if places & SUMMARY_2 and not cutoffs.keep_all:
        _replace_largest(cutoffs.summary_2, key)
    if places & FALLBACK:
        _replace_largest(cutoffs.fallback, key)


@helper
def _replace_largest(heap: Array, key: float) -> None:
    if key >= heap[0]:
        return
    parent, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] > heap[child]
        if heap[child] <= key:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = key


@helper
def _failed_terms(statistics: Array, p_values: Array, thresholds: Array) -> int:
    return (
        (not statistics[VIF] <= thresholds[VIF]) << VIF
        | (not p_values[F] <= thresholds[F]) << F
        | (not p_values[T] <= thresholds[T]) << T
        | (statistics[SIGNS] > 0) << SIGNS
    )


@inlined
def _test_residuals(
    design: Design, rules: Rules, work: Workspace, width: int, thorough: bool,
    lists: int, out: Findings, row: int,
) -> int:  # fmt: skip
    """Run the residual tests that can still matter, and return the lists that remain."""
    n, p = len(design.response), width + design.intercept
    passed = spanning = 0
    centre = variance = skewness = kurtosis = math.nan
    is_scaled = is_sorted = is_ordered = False
    order, keys, tie = rules.named_order, rules.named_values, 0.0
    for check in range(JARQUE_BERA, DURBIN_WATSON + 1):
        bit = 1 << check
        family = rules.required & (NORMALITY if bit & NORMALITY else VARIANCE)
        for_summary = lists & SUMMARY_2 and bit & family and not passed & family
        if not (bit & rules.reported if thorough else bit & rules.required):
            continue
        if not (thorough or lists & PASSING or for_summary):
            continue
        if not is_scaled:
            is_scaled = True
            rescale(work.scaled, work.residuals, math.sqrt(n / out.unexplained[row]), 0.0)
            centre = mean(work.scaled)
            variance, skewness, kurtosis = moments(work.scaled, centre)

        result = math.nan, math.nan
        if out.unexplained[row] <= PERFECT_FIT:
            pass
        elif bit & NORMALITY:
            if n < 8 or not 4 * variance > NEGLIGIBLE**2:
                pass
            elif check == JARQUE_BERA:
                result = jarque_bera(float(n), skewness, kurtosis)
            elif check == OMNIBUS:
                result = omnibus(float(n), skewness, kurtosis)
            else:
                if not is_sorted:
                    is_sorted, spread = True, math.sqrt(variance * n / (n - 1))
                    rescale(work.spare, work.scaled, 1 / spread, -centre / spread)
                    sort_into(work.spare, work.ordered, work.order, work.ends)
                if check == LILLIEFORS:
                    result = lilliefors(work.ordered, rules.lilliefors_table)
                elif check == SHAPIRO_WILK:
                    result = shapiro_wilk(work.ordered, rules.shapiro_weights)
                elif check == ANDERSON_DARLING:
                    result = anderson_darling(work.ordered)
        elif GOLDFELD_QUANDT <= check <= HARVEY_COLLIER:
            if not is_ordered and len(rules.named_order) == 0:
                is_ordered, order, keys = True, work.order, work.ordered
                tie = _order_by_fitted(work, width)
            if check == GOLDFELD_QUANDT:
                result = goldfeld_quandt(
                    design.columns,
                    width,
                    design.intercept,
                    work,
                    order,
                    keys,
                    tie,
                    rules.group_ends,
                )
            else:
                merging = tie if is_ordered else -1.0
                result = harvey_collier(
                    design.columns, width, design.intercept, work, order, keys, merging
                )
        else:
            spanning = spanning or _add_constant(work.basis, width, design.intercept, work.small[0])
            if check == MORAN:
                result = moran(work.scaled, work.basis, p, rules.links, work.pooled, work.spare)
            elif check == DURBIN_WATSON:
                result = durbin_watson(
                    work.scaled, work.basis, p, rules.time_order, work.complex_small
                )
            else:
                _spread_measure(check, work.scaled, work.spare)
                result = auxiliary_regression(work.spare, work.basis, spanning)

        out.statistics[row, check], out.p_values[row, check] = result
        if result[1] >= rules.thresholds[check]:
            passed |= bit
            continue
        out.failed[row] |= bit
        if bit & rules.required:
            lists &= ~PASSING
        if bit & family and out.failed[row] & family == family:
            lists &= ~SUMMARY_2
    return lists


@helper
def _order_by_fitted(work: Workspace, width: int) -> float:
    """Sort the rows by fitted value, and return the gap within which two are tied."""
    rescale(work.spare, work.scaled, 0.0, 0.0)
    for j in range(width):
        add_multiple(work.spare, work.effects[j], work.basis[j])
    sort_into(work.spare, work.ordered, work.order, work.ends)
    return _FITTED_TIE * (work.ordered[-1] - work.ordered[0])


@helper
def _add_constant(basis: Array, width: int, intercept: int, scratch: Array) -> int:
    """Extend the basis to span a constant as well, and return its number of rows."""
    for i in range(basis.shape[1]):
        basis[width, i] = 1 / math.sqrt(basis.shape[1])
    if intercept:
        return width + 1
    length = math.sqrt(orthogonalise(basis[width], basis, width, scratch))
    rescale(basis[width], basis[width], 1 / length, 0.0)
    return width + (length > RANK_TOLERANCE)


@helper
def _spread_measure(check: int, residuals: Array, measure: Array) -> None:
    """The function of the residuals that a variance test regresses on the terms."""
    if check == BREUSCH_PAGAN:
        for i in range(len(residuals)):
            measure[i] = residuals[i] ** 2
    elif check == GLEJSER:
        for i in range(len(residuals)):
            measure[i] = abs(residuals[i])
    elif check == HARVEY:
        for i in range(len(residuals)):
            is_zero = abs(residuals[i]) <= NEGLIGIBLE
            measure[i] = math.nan if is_zero else math.log(residuals[i] ** 2)
