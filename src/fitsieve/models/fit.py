"""One linear model with all that is known of its fit."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.errors import InputError
from fitsieve.kernels.layout import DURBIN_WATSON, FULL_LEVERAGE, Findings, Workspace
from fitsieve.models.checks import Check
from fitsieve.models.linear import LinearModel
from fitsieve.models.regression import Regression, as_subsets
from fitsieve.models.scale import TargetScale
from fitsieve.models.sieve import is_single_series
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term, design_matrix
from fitsieve.wording import listed

if TYPE_CHECKING:
    from fitsieve.models.table import ModelTable

TEXTBOOK = (
    "Textbook standard errors, p-values and intervals treat the terms as if they had been named "
    "before seeing the data, so after a search they are optimistic."
)


@dataclass(frozen=True)
class Coefficient:
    """One row of a coefficient table, with a 95% interval. The intercept has no VIF."""

    name: str
    estimate: float
    standard_error: float
    t: float
    p_value: float
    lower: float
    upper: float
    standardised: float
    vif: float


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Fit statistics, checks and influence are those of least squares, on the modelled scale."""

    regression: Regression
    subset: Indices
    key: float
    findings: Findings
    work: Workspace
    robust: bool = False  # use HC3 standard errors

    @classmethod
    def of(cls, regression: Regression, subset: Sequence[int] | Indices) -> LinearFit:
        subsets, work = as_subsets([subset]), regression.workspace()
        (key,), findings = regression.measure(subsets, work)
        fit = cls(regression, subsets[0, : len(subset)], float(key), findings, work)
        if np.isnan(key):
            raise InputError(
                f"{listed(c.name for c in fit.candidates)} cannot be fitted together on "
                f"{len(regression.data)} rows: the terms are constant, linearly dependent "
                "(singular) or too many. Leave some out."
            )
        return fit

    def with_robust_errors(self) -> LinearFit:
        return replace(self, robust=True)

    @property
    def data(self) -> Dataset:
        return self.regression.data

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(self.regression.candidates[position] for position in self.subset)

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for candidate in self.candidates for term in candidate.terms)

    @property
    def errors(self) -> Literal["ordinary", "HC3", "censored"]:
        """How the coefficients' standard errors were found."""
        if self.data.is_censored:
            return "censored"
        # HC3 is undefined where one row alone decides a coefficient.
        return "HC3" if self.robust and self.leverage.max() < FULL_LEVERAGE else "ordinary"

    @cached_property
    def table(self) -> ModelTable:
        """This model as a table of one row."""
        from fitsieve.models.table import ModelTable

        subsets = as_subsets([self.subset])
        return ModelTable(self.regression, subsets, np.array([self.key]), self.findings)

    @cached_property
    def model(self) -> LinearModel:
        regression, width = self.regression, len(self.terms)
        columns = self.work.chosen[:width]
        if self.data.is_censored:
            return censored_refit(regression, columns)
        to_raw = np.eye(width + 1) * regression.design.intercept / np.sqrt(len(self.data))
        to_raw[1:, 1:] = self.work.inverse[:width, :width] / regression.lengths[columns, None]
        in_basis = self.residual_sd**2 * np.eye(width + 1)
        if self.errors == "HC3":
            basis = np.vstack([np.full(len(self.data), len(self.data) ** -0.5), self._basis])
            weighted = basis * (self.residuals / (1 - self.leverage))
            in_basis = weighted @ weighted.T
        (intercept,), (coefficients,) = self.table.estimates
        return LinearModel(
            target=self.data.target,
            scale=regression.scale,
            terms=self.terms,
            intercept=float(intercept) if regression.design.intercept else None,
            coefficients=coefficients[:width],
            centres=regression.means[columns],
            covariance=to_raw @ in_basis @ to_raw.T,
            residual_sd=self.residual_sd,
            df=float(self.df),
        )

    @cached_property
    def coefficients(self) -> tuple[Coefficient, ...]:
        """The intercept, if there is one, and then each term."""
        model, width = self.model, len(self.terms)
        to_origin = np.concatenate([[1.0], -model.centres])
        variances = [to_origin @ model.covariance @ to_origin, *np.diag(model.covariance)[1:]]
        estimates = np.array([model.intercept or 0.0, *model.coefficients])
        errors = np.sqrt(variances)
        with np.errstate(all="ignore"):
            t = estimates / errors
        margins = stdtrit(model.df, 0.975) * errors
        spreads = design_matrix(self.terms, self.data).std(axis=0) / self.observed.std()
        columns = (
            estimates,
            errors,
            t,
            2 * stdtr(model.df, -np.abs(t)),
            estimates - margins,
            estimates + margins,
            [np.nan, *(model.coefficients * spreads)],
            [np.nan, *self.findings.inflation[0, :width]],
        )
        names = ["intercept", *(term.name for term in self.terms)]
        rows = zip(names, np.array(columns).T.tolist(), strict=True)
        return tuple(Coefficient(name, *row) for name, row in rows)[model.intercept is None :]

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        sieve, found = self.regression.sieve, self.findings
        if is_single_series(self.data):  # too dear to report for every listed model
            sieve = sieve.reporting(DURBIN_WATSON)
            found = replace(self.regression, sieve=sieve).measure(self.table.subsets)[1]
        row = found.statistics[0], found.p_values[0], int(found.failed[0])
        return tuple(sieve.check(name, *row) for name in sieve.reported)

    @property
    def failures(self) -> int:
        """The required checks that it does not pass, one bit for each."""
        return int(self.findings.failed[0]) & self.regression.sieve.rules.required

    @property
    def failed_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.required and not check.passed)

    @property
    def df(self) -> int:
        return int(self.table.df[0])

    @property
    def r2(self) -> float:
        return float(self.table.r2[0])

    @property
    def r2_adj(self) -> float:
        return float(self.table.r2_adj[0])

    @property
    def residual_sd(self) -> float:
        return float(self.table.residual_sd[0])

    @property
    def press(self) -> float:
        return float(self.table.press[0])

    @property
    def aicc(self) -> float:
        return float(self.table.criterion("aicc")[0])

    @property
    def bic(self) -> float:
        return float(self.table.criterion("bic")[0])

    @property
    def observed(self) -> Array:
        return self.regression.scale.forward(self.data.y)

    @property
    def residuals(self) -> Array:
        return self.work.residuals * self.regression.response_length

    @property
    def fitted(self) -> Array:
        return self.observed - self.residuals

    @property
    def _basis(self) -> Array:
        return self.work.basis[: len(self.terms)]

    @cached_property
    def leverage(self) -> Array:
        return (self._basis**2).sum(axis=0) + self.regression.design.intercept / len(self.data)

    def to_statsmodels(self) -> Any:
        """The same least-squares fit as a statsmodels result, with named terms."""
        import pandas as pd
        import statsmodels.api as sm

        if self.data.is_censored:
            warnings.warn(
                "statsmodels has no censored regression. This is the least-squares fit with half "
                "the limit for each non-detect, not the censored fit that fitsieve reports.",
                stacklevel=2,
            )
        names, rows = [term.name for term in self.terms], self.data.ids
        design = pd.DataFrame(design_matrix(self.terms, self.data), rows, names)
        has_intercept = bool(self.regression.design.intercept)
        if has_intercept:
            design.insert(0, "const", 1.0, allow_duplicates=True)
        response = pd.Series(
            self.observed, rows, name=self.regression.scale.label(self.data.target)
        )
        # Its default pseudo-inverse silently drops badly scaled columns.
        return sm.OLS(response, design, hasconst=has_intercept).fit(
            method="qr", cov_type="HC3" if self.errors == "HC3" else "nonrobust"
        )


def fit_linear(
    data: Dataset, study: Study, candidates: Sequence[Candidate], scale: TargetScale
) -> LinearFit:
    """Fit all of `candidates` (which may be none), and put the model to the study's checks."""
    return LinearFit.of(Regression.prepare(data, study, candidates, scale), range(len(candidates)))


def censored_refit(regression: Regression, columns: Indices) -> LinearModel:
    """The model of these design columns by maximum likelihood, with non-detects as censored."""
    from fitsieve.models.censored import fit_censored

    data, has_intercept = regression.data, bool(regression.design.intercept)
    assert data.detection_limit is not None
    is_censored = data.non_detects
    response = regression.scale.forward(np.where(is_censored, data.detection_limit, data.y))
    centres, lengths = regression.means[columns], regression.lengths[columns]
    centred = regression.design.columns[columns].T * lengths
    found = fit_censored(centred, response, is_censored, has_intercept)
    slopes = found.coefficients[has_intercept:]
    return LinearModel(
        target=data.target,
        scale=regression.scale,
        terms=tuple(regression.terms[column] for column in columns),
        intercept=float(found.coefficients[0] - slopes @ centres) if has_intercept else None,
        coefficients=slopes,
        centres=centres,
        covariance=found.covariance if has_intercept else np.pad(found.covariance, (1, 0)),
        residual_sd=found.sigma,
        df=float(len(data) - len(found.coefficients)),
    )
