"""What errors are worth when those of one site, or of neighbouring times, are alike."""

from __future__ import annotations

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.validation.cycles import lag_one
from fitsieve.validation.layout import times_of
from fitsieve.validation.repeats import sites_of
from fitsieve.validation.structure import means_by, numbered

_MOST_SERIAL = 0.95


def effective_rows(data: Dataset, residuals: Array) -> float:
    """For the mean square: a pair of errors that correlate by r repeats r² of what they tell."""
    count, total = len(residuals), float(residuals @ residuals)
    sites, repeated = sites_of(data), 0.0
    if not total:
        return count
    if sites is not None and (pairs := int(np.sum(np.bincount(sites) ** 2)) - count):
        within = (np.sum(np.bincount(sites, residuals) ** 2) / total - 1) * count / pairs
        repeated = float(np.clip(within, 0, 1)) ** 2 * pairs / count
    elif data.time is not None:
        series = means_by(residuals, numbered(times_of(data)))
        serial = min(max(lag_one(series), 0), _MOST_SERIAL)
        repeated = 2 * serial**2 / (1 - serial**2)
    return float(count / (1 + repeated))
