"""The estimators: each names a method, and the settings that mean something for plain arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fitsieve.estimators.base import LinearRegressor, MethodRegressor
from fitsieve.study import Study


@dataclass(kw_only=True, eq=False, repr=False)
class _Terms(LinearRegressor):
    max_terms: int | None = Study.max_terms
    intercept: bool = Study.intercept
    force: Sequence[str] = Study.force
    exclusive: Sequence[Sequence[str]] = Study.exclusive
    circular: Sequence[str] = Study.circular


@dataclass(kw_only=True, eq=False, repr=False)
class _Subsets(_Terms):
    min_terms: int = Study.min_terms
    transforms: Sequence[str] = Study.transforms
    best_form: bool = Study.best_form
    together: Sequence[Sequence[str]] = Study.together
    rank: str | None = Study.rank


@dataclass(kw_only=True, eq=False, repr=False)
class _Checked(_Subsets):
    _requires_checks = True

    checks: Sequence[str] = Study.checks
    max_vif: float = Study.max_vif
    alpha: float = Study.alpha


@dataclass(kw_only=True, eq=False, repr=False)
class _Selecting(_Checked):
    selections: Sequence[str] = Study.selections
    sse_test: str = Study.sse_test
    start: str = Study.start
    combination_terms: int | None = Study.combination_terms


@dataclass(kw_only=True, eq=False, repr=False)
class SearchRegressor(_Checked):
    """The short least-squares equation with the least expected error on new rows."""

    _method = _command = "search"

    signs: Mapping[str, int] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class AverageRegressor(MethodRegressor):
    """Every linear model weighted by its evidence, and bent where the data support it."""

    _method = _command = "average"

    signs: Mapping[str, int] | None = None
    curved: bool = Study.curved
    max_terms: int | None = Study.max_terms
    transforms: Sequence[str] = Study.transforms
    force: Sequence[str] = Study.force
    exclusive: Sequence[Sequence[str]] = Study.exclusive
    together: Sequence[Sequence[str]] = Study.together
    circular: Sequence[str] = Study.circular


@dataclass(kw_only=True, eq=False, repr=False)
class StepwiseRegressor(_Selecting):
    """The best of the models that the stepwise selection methods arrive at."""

    _method = _command = "stepwise"

    signs: Mapping[str, int] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class PcrRegressor(_Selecting):
    """Selection among principal components, with the model stated in the original features."""

    _method = _command = "pcr"

    components: int | None = Study.components


@dataclass(kw_only=True, eq=False, repr=False)
class PolynomialRegressor(_Terms):
    """A multivariate polynomial, built term by term."""

    _method = _command = "poly"

    exponents: Sequence[float] = Study.exponents
    max_factors: int | None = Study.max_factors
    logs: bool = Study.logs
    entry: str | None = Study.entry
    term_penalty: float = Study.term_penalty
    reaches_zero: Sequence[str] = Study.reaches_zero
    crosses_zero: Sequence[str] = Study.crosses_zero


@dataclass(kw_only=True, eq=False, repr=False)
class VoteRegressor(_Subsets):
    """A few features among thousands: random subsets vote, and the finalists are searched."""

    _method = _command = "vote"

    vote_score: str = Study.vote_score
    subsets: int = Study.subsets
    subset_size: int | None = Study.subset_size
    quantile: float = Study.quantile
    keep: float = Study.keep
    finalists: int = Study.finalists


@dataclass(kw_only=True, eq=False, repr=False)
class GprRegressor(MethodRegressor):
    """A Gaussian process with a length scale for each feature."""

    _method, _command = "gpr", "compare"

    gpr_starts: int | None = Study.gpr_starts
    gpr_prior: bool | None = Study.gpr_prior
    transforms: Sequence[str] = Study.transforms

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """`return_std` adds the standard deviation of a new observation, on the modelled scale."""
        rows = self._rows(X)
        predicted = self._predicted(rows)
        return (predicted, self.model_.spread(rows)[0]) if return_std else predicted
