"""The methods as scikit-learn regressors."""

from fitsieve.estimators.base import SieveWarning
from fitsieve.estimators.regressors import (
    AverageRegressor,
    GprRegressor,
    PcrRegressor,
    PolynomialRegressor,
    SearchRegressor,
    StepwiseRegressor,
    VoteRegressor,
)

__all__ = [
    "AverageRegressor",
    "GprRegressor",
    "PcrRegressor",
    "PolynomialRegressor",
    "SearchRegressor",
    "SieveWarning",
    "StepwiseRegressor",
    "VoteRegressor",
]
