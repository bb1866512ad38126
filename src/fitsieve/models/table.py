"""Many fitted subsets of one regression, as columns of numbers in the user's units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Indices, Mask, Rows
from fitsieve.kernels.judge import Subsets
from fitsieve.kernels.layout import CHECKS, PERFECT_FIT, Findings
from fitsieve.models.fit import LinearFit, censored_refit
from fitsieve.models.levels import is_unseen, levels_in
from fitsieve.models.regression import Regression
from fitsieve.models.sieve import names_in, penalty
from fitsieve.runtime import Context
from fitsieve.terms import design_matrix, variables_of

_RECORDS_AT_ONCE = 5000
_BLOCK_CELLS = 50_000  # subsets times rows that are worth a thread of their own


@dataclass(frozen=True, eq=False)
class ModelTable:
    """Indexing gives one model's full `LinearFit`. Statistics are on the modelled scale."""

    regression: Regression
    subsets: Subsets
    keys: Array  # lower is better; NaN for a singular subset
    findings: Findings

    @classmethod
    def of(
        cls, regression: Regression, subsets: Subsets, context: Context | None = None
    ) -> ModelTable:
        threads = (
            min(context.threads, len(subsets) * len(regression.data) // _BLOCK_CELLS)
            if context
            else 1
        )
        if threads < 2:
            return cls(regression, subsets, *regression.measure(subsets))
        parts = Context(threads).map(regression.measure, np.array_split(subsets, threads))
        keys, findings = zip(*parts, strict=True)
        joined = Findings._make(map(np.concatenate, zip(*findings, strict=True)))
        return cls(regression, subsets, np.concatenate(keys), joined)

    def __len__(self) -> int:
        return len(self.subsets)

    def __getitem__(self, position: int) -> LinearFit:
        if not -len(self) <= position < len(self):
            raise IndexError(
                f"There is no model {position} among the {len(self):,} listed. "
                "Where none passes every check, the chosen one is result.fit."
            )
        subset = self.subsets[position]
        return LinearFit.of(self.regression, subset[subset >= 0])

    def __iter__(self) -> Iterator[LinearFit]:
        return (self[position] for position in range(len(self)))

    def take(self, rows: Indices | Mask | slice) -> ModelTable:
        findings = Findings._make(column[rows] for column in self.findings)
        return ModelTable(self.regression, self.subsets[rows], self.keys[rows], findings)

    @property
    def sizes(self) -> Indices:
        """The number of terms in each model; a group counts once."""
        return (self.subsets >= 0).sum(axis=1)

    @cached_property
    def columns(self) -> Indices:
        """Each model's positions in `regression.terms`, padded with -1."""
        return self.regression.columns_of(self.subsets)

    @property
    def names(self) -> list[list[str]]:
        """Each model's terms; a group appears under its own name."""
        names = [candidate.name for candidate in self.regression.candidates]
        return [[names[term] for term in row if term >= 0] for row in self.subsets.tolist()]

    @property
    def _parameters(self) -> Indices:
        return (self.columns >= 0).sum(axis=1) + self.regression.design.intercept

    @property
    def df(self) -> Indices:
        return len(self.regression.data) - self._parameters

    @property
    def r2(self) -> Array:
        return 1 - self.findings.unexplained

    @property
    def r2_adj(self) -> Array:
        total_df = len(self.regression.data) - self.regression.design.intercept
        return 1 - self.findings.unexplained * total_df / self.df

    @property
    def residual_sd(self) -> Array:
        return self.regression.response_length * np.sqrt(self.findings.unexplained / self.df)

    @property
    def press(self) -> Array:
        return self.regression.response_length**2 * self.findings.press

    @property
    def has_expected_errors(self) -> bool:
        return bool(len(self.regression.design.aim.fitted))

    @property
    def expected_errors(self) -> Array:
        """Each model's expected RMSE on new rows, as a share of that expected of the mean."""
        aim = self.regression.design.aim
        return np.sqrt(self.keys / (aim.floor + aim.fitted @ aim.fitted))

    def criterion(self, name: str) -> Array:
        """'aicc' or 'bic', with the constants that R and GWR4 include."""
        n = len(self.regression.data)
        unexplained = np.maximum(self.findings.unexplained, PERFECT_FIT)
        log_variance = np.log(unexplained / n) + 2 * np.log(self.regression.response_length)
        return n * (np.log(2 * np.pi) + log_variance + 1) + penalty(name, n, self._parameters)

    @cached_property
    def akaike_weights(self) -> Array:
        """Each model's share among these, by AICc (Burnham and Anderson 2002)."""
        aicc = np.nan_to_num(self.criterion("aicc"), nan=np.inf, posinf=np.inf)
        if not np.isfinite(aicc).any():
            return np.full(len(self), np.nan)
        odds = np.exp((aicc.min() - aicc) / 2)
        return odds / odds.sum()

    def statistic(self, check: str) -> Array:
        return self.findings.statistics[:, CHECKS.index(check)]

    def p_value(self, check: str) -> Array:
        return self.findings.p_values[:, CHECKS.index(check)]

    def fails(self, check: str) -> Mask:
        """Which models fail this check, or cannot be put to it."""
        return self.findings.failed >> CHECKS.index(check) & 1 == 1

    @property
    def failed_checks(self) -> list[tuple[str, ...]]:
        """The required checks that each model does not pass."""
        required = self.regression.sieve.rules.required
        return [names_in(failed & required) for failed in self.findings.failed.tolist()]

    @cached_property
    def estimates(self) -> tuple[Array, Array]:
        """Intercepts (0 without one), and coefficients laid out like `columns` (0 as padding).

        With non-detects in the target, these are the censored maximum-likelihood values.
        """
        regression, used = self.regression, self.columns >= 0
        to_raw = regression.response_length / np.append(regression.lengths, 1)[self.columns]
        coefficients = np.where(used, self.findings.slopes * to_raw, 0.0)
        shifts = (coefficients * np.append(regression.means, 0)[self.columns]).sum(axis=1)
        intercepts = regression.response_mean - shifts
        if regression.data.is_censored:
            for row in np.flatnonzero(~np.isnan(self.keys)):
                model = censored_refit(regression, self.columns[row, used[row]])
                intercepts[row] = model.intercept or 0.0
                coefficients[row, used[row]] = model.coefficients
        return intercepts, coefficients

    def predict(self, rows: Rows) -> Array:
        """Models by rows, in the target's own units; NaN where a model cannot take a row."""
        intercepts, coefficients = self.estimates
        needed, places = np.unique(self.columns, return_inverse=True)
        terms = [self.regression.terms[column] for column in needed if column >= 0]
        values = design_matrix(terms, rows).T
        levels = levels_in(self.regression.data, variables_of(terms))
        for term, row in zip(terms, values, strict=True):
            row[is_unseen(levels, rows, term.variables)] = np.nan
        if len(terms) < len(needed):
            values = np.vstack([np.zeros(len(rows)), values])  # for the padding
        predicted = np.repeat(intercepts[:, None], len(rows), axis=1)
        for slot, slopes in zip(places.reshape(self.columns.shape).T, coefficients.T, strict=True):
            predicted += slopes[:, None] * values[slot]
        return self.regression.scale.inverse(predicted)

    def each_record(self) -> Iterator[dict[str, Any]]:
        """The same as `records`, without holding them all."""
        if len(self) <= _RECORDS_AT_ONCE:  # its estimates may be cached already
            yield from self.records()
            return
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            yield from self.take(slice(start, start + _RECORDS_AT_ONCE)).records()

    def records(self) -> list[dict[str, Any]]:
        """The models as result.json lists them."""
        names = [term.name for term in self.regression.terms]
        has_intercept = self.regression.design.intercept
        intercepts, coefficients = (part.tolist() for part in self.estimates)
        rows = zip(
            self.columns.tolist(), intercepts, coefficients, self.r2, self.r2_adj, strict=True
        )
        return [
            {
                "terms": (terms := [names[column] for column in columns if column >= 0]),
                "intercept": intercept if has_intercept else 0.0,
                "coefficients": slopes[: len(terms)],
                "r2": r2,
                "r2_adj": r2_adj,
            }
            for columns, intercept, slopes, r2, r2_adj in rows
        ]
