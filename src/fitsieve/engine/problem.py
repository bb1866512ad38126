"""Everything that a worker needs in order to scan any chunk of one search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from fitsieve.dataset import Array, Indices
from fitsieve.engine.space import Space
from fitsieve.engine.tally import Tally, Wanted, entry_type
from fitsieve.kernels import layout
from fitsieve.kernels.lanes import padded
from fitsieve.kernels.screen import DEFLATION, RELATIVE_BAND, Gram
from fitsieve.models.regression import Regression
from fitsieve.spatial.screen import MoranScreen

MOST_COLUMNS = 2000
_AIM_MARGIN = 1e-7  # outweighs the rounding errors of an expected error, short of singular subsets


@dataclass(frozen=True, eq=False)
class Problem:
    design: layout.Design
    rules: layout.Rules
    widest: int
    space: Space
    wanted: Wanted
    products: Array  # the Gram matrix in the candidates' order; NaN between rivals
    cross: Array  # the columns' products with the response
    gram: Gram  # the same in search order, with the screen's limits
    moran: MoranScreen | None

    @classmethod
    def of(cls, regression: Regression, space: Space, wanted: Wanted) -> Problem:
        design, rules = regression.design, regression.sieve.rules
        products = design.columns @ design.columns.T
        if space.conflicts.any():
            owners = np.repeat(np.arange(len(design.signs)), np.diff(design.starts))
            products[space.conflicts[np.ix_(owners, owners)]] = np.nan
        limits = _critical_values(design, rules, regression.widest)
        cross = design.columns @ design.response
        gram = _in_search_order(design, rules, products, cross, limits)
        moran = MoranScreen.of(design, rules, regression.widest)
        return cls(design, rules, regression.widest, space, wanted, products, cross, gram, moran)

    def with_design(self, design: layout.Design) -> Problem:
        """The same columns with another response, sharing the Gram matrix and critical values."""
        limits = self.gram.t_ratios, self.gram.rss_limits
        cross = design.columns @ design.response
        gram = _in_search_order(design, self.rules, self.products, cross, limits)
        moran = MoranScreen.of(design, self.rules, self.widest)
        return replace(self, design=design, cross=cross, gram=gram, moran=moran)

    def without_residual_tests(self) -> Problem:
        rules = self.rules._replace(required=self.rules.required & ~layout.RESIDUAL_TESTS)
        return replace(self, rules=rules, moran=None)

    @cached_property
    def least_eigenvalue(self) -> float:
        """A little under the Gram matrix's; 0 if some columns may not meet."""
        if self.space.conflicts.any():
            return 0.0
        return float(np.linalg.eigvalsh(self.products)[0]) - 1e-6

    @property
    def forced_bits(self) -> int:
        """The forced terms' places in search order."""
        return (1 << len(self.gram.terms)) - (1 << self.gram.free)

    @property
    def most_terms(self) -> int:
        return self.space.sizes.stop - 1

    def empty_tally(self) -> Tally:
        return np.empty(0, entry_type(self.most_terms))


def _in_search_order(
    design: layout.Design,
    rules: layout.Rules,
    products: Array,
    cross: Array,
    limits: tuple[Array, Array],
) -> Gram:
    """The walk starts from the last column, so strong ones there tighten the bound early."""
    widths = np.diff(design.starts)
    kinds = np.where(design.forced, 2, widths > 1)
    terms = np.lexsort((np.abs(cross[design.starts[:-1]]), kinds))
    starts = np.concatenate([[0], np.cumsum(widths[terms])])
    owners = np.repeat(terms, widths[terms])
    columns = np.arange(len(owners)) + np.repeat(design.starts[terms] - starts[:-1], widths[terms])

    count, is_single = len(columns), widths[owners] == 1
    below = np.full((count, padded(count)), np.nan)
    below[:, :count] = np.where(
        np.tri(count, k=-1, dtype=bool), products[columns][:, columns], np.nan
    )
    max_vif = rules.thresholds[layout.VIF] if _requires(rules, layout.VIF) else np.inf
    vif_limits = np.where(is_single, min(max_vif, layout.SINGULAR_VIF), layout.SINGULAR_VIF)
    by_column = np.zeros((5, padded(count)))
    by_column[:, :count] = (
        np.diag(products)[columns] - DEFLATION,
        cross[columns],
        vif_limits * (1 + RELATIVE_BAND + 200 * DEFLATION * vif_limits),
        kinds[owners] == 0,
        design.signs[owners] * _requires(rules, layout.SIGNS),
    )
    diagonal, crosses, limits_by_column, tested, signs = by_column
    singles, free = int((kinds == 0).sum()), int((kinds < 2).sum())
    aim, fitted = np.empty(0), design.aim.fitted
    if len(fitted):
        aim = np.pad((design.columns @ fitted)[columns], (0, padded(count) - count))
    return Gram(
        below, diagonal, crosses, limits_by_column, tested, signs,
        starts, terms, singles, free, *limits, rules.key_factors,
        aim, design.aim.noise + float(fitted @ fitted) - _AIM_MARGIN,
    )  # fmt: skip


def _critical_values(
    design: layout.Design, rules: layout.Rules, widest: int
) -> tuple[Array, Array]:
    """By width: the least significant gain over RSS of one slope, and the F test's most RSS."""
    widths = np.arange(widest + 1)
    df = len(design.response) - design.intercept - widths

    def largest_share_left(check: int, tested: Indices | int) -> Array:
        level = rules.thresholds[check] if _requires(rules, check) else 1.0
        shares = betaincinv(np.maximum(df, 1) / 2, np.maximum(tested, 1) / 2, max(level, 1e-100))
        return shares * (1 + 1e-6)

    t_ratios = np.maximum(1 / largest_share_left(layout.T, 1) - 1, 0)
    return t_ratios, np.where(df > 0, largest_share_left(layout.F, widths), -np.inf)


def _requires(rules: layout.Rules, check: int) -> bool:
    return bool(rules.required >> check & 1)
