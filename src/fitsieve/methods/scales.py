"""The automatic scale of the target: none, its square root or its logarithm."""

from __future__ import annotations

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.methods.forms import LEAST_SKEW, Forms, skewness
from fitsieve.models.regression import standardise
from fitsieve.models.scale import TargetScale

# The log evidence that a scale must gain over none: outright, and for each row. A logarithm needs
# the most, since its errors grow fastest when they are transformed back.
_PENALTIES = {"sqrt": (1.0, 0.02), "log10": (5.0, 0.04)}
_OVERSHOOT_PENALTY = 15.0  # for each unit by which the logs are skewed further, to the left
_CLEARLY_WORSE, _STANDARD_ERRORS = 0.05, 1.0  # in mean absolute error on left-out rows
_ABOUT_AS_LIKELY = 3.0  # in log evidence: past it, the few terms do not speak for a scale
_FAR_DECADES = 0.4  # that a column's farthest value moves the prediction
_RIDGE_SIGNALS = np.logspace(-2, 8, 21)  # variances of a slope, over that of the noise


def scales_for(y: Array) -> list[TargetScale]:
    """The scales worth weighing. Only an amount that is skewed to the right has more than one."""
    if y.min() < 0 or not skewness(y[None])[0] > LEAST_SKEW or len(np.unique(y)) <= 2:
        return [TargetScale()]
    return [TargetScale(), TargetScale("sqrt"), *[TargetScale("log10")] * bool(y.min() > 0)]


def scale_by_shape(y: Array) -> TargetScale:
    """The scale that the target's values favour by themselves, whatever their order."""
    return max(scales_for(y), key=lambda scale: _merit_alone(y, scale, scale.forward(y).std()))


def likeliest_scale(data: Dataset, forms: Forms) -> TargetScale:
    """The scale on which a few of the candidates, or a little of each, best explain the target.

    That favours a scale for evening out the variance, even if it bends the relation. So one that
    predicts the target's own values clearly worse than a milder scale does is passed over.
    """
    evidence, places = forms.evidence(data, np.sqrt(data.y))
    is_usual = np.isin(places, forms.places_of_best(forms.log_odds))[evidence.terms]
    columns = evidence.remainders[np.repeat(is_usual, np.diff(evidence.prior.starts))]
    _, lengths, axes = np.linalg.svd(columns, full_matrices=False)
    merits, of_milder = {}, list[Array]()
    for scale in scales_for(data.y):
        (unit,), (mean,), (length,) = standardise(scale.forward(data.y)[None], True)
        found, of_few = evidence.with_response(unit).tuned()
        explained = (axes @ unit / found.length) ** 2
        of_each = _log_factor_of_ridge(lengths**2, explained, found.prior.df)
        held = found.likely_columns
        slopes, left_out = _least_squares(found.design.columns[held], unit)
        errors = np.abs(data.y - scale.inverse(mean + length * left_out))
        is_worse = of_few > of_each - _ABOUT_AS_LIKELY and any(
            _is_clearly_worse(errors, other) for other in of_milder
        )
        of_milder.append(errors)
        if scale.kind == "log10":
            has_no_log = np.bincount(forms.owners)[forms.owners[places]] == 1
            has_no_log &= [forms.candidates[place].terms[0].is_raw for place in places]
            is_fixed = np.repeat(has_no_log, np.diff(found.design.starts))[held]
            is_worse |= _explodes(found.design.columns[held][is_fixed], length * slopes[is_fixed])
        if not is_worse:
            merits[scale] = max(of_few, of_each) + _merit_alone(
                data.y, scale, length * found.length
            )
    return max(merits, key=merits.__getitem__)


def _least_squares(columns: Array, response: Array) -> tuple[Array, Array]:
    """The slopes, and each row's prediction without it. Everything is centred."""
    inverse = np.linalg.pinv(columns.T)
    slopes, leverage = inverse @ response, (inverse * columns).sum(axis=0) + 1 / len(response)
    return slopes, response - (response - slopes @ columns) / np.maximum(1 - leverage, 0.05)


def _is_clearly_worse(errors: Array, others: Array) -> bool:
    gaps = errors - others
    doubt = _STANDARD_ERRORS * gaps.std() / np.sqrt(len(gaps))
    return not gaps.mean() <= max(doubt, _CLEARLY_WORSE * others.mean())


def _explodes(columns: Array, slopes: Array) -> bool:
    """Whether a logged target leans on a long-tailed column, of which it is then an exponential."""
    is_varied = np.array([len(np.unique(column)) > 2 for column in columns], bool)
    is_long = is_varied & (np.abs(skewness(columns)) > 1)
    return bool((np.abs(slopes * np.abs(columns).max(axis=1)) > _FAR_DECADES)[is_long].any())


def _log_factor_of_ridge(variances: Array, explained: Array, df: int) -> float:
    """The Bayes factor of the best ridge regression, from the columns' principal components."""
    spreads = _RIDGE_SIGNALS[:, None] * variances
    rss = np.maximum(1 - (spreads / (1 + spreads)) @ explained, 1e-12)
    return float(np.max(-np.log1p(spreads).sum(axis=1) - df * np.log(rss))) / 2


def _merit_alone(y: Array, scale: TargetScale, spread: float) -> float:
    """The log evidence of a model with no free term, in the target's own units."""
    if scale.kind is None:
        return -(len(y) - 1) * float(np.log(spread))
    outright, each_row = _PENALTIES[scale.kind]
    if scale.kind == "sqrt":
        slopes = 1 / (2 * np.sqrt(np.maximum(y, y[y > 0].min() / 2)))
    else:
        slopes = 1 / (y * np.log(10))
        # A few values near zero would dominate a fit to the logs.
        of_logs, of_roots = skewness(np.array([np.log(y), np.sqrt(y)]))
        outright += _OVERSHOOT_PENALTY * max(-of_logs - abs(of_roots), 0)
    return (len(y) - 1) * float(np.log(slopes / spread).mean()) - outright - each_row * len(y)
