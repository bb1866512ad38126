"""Evidence for a bend that leaves no straight trace, such as an optimum or an interaction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitsieve.dataset import Array, Indices

_MOST_PAIRED_CELLS = 2_000_000  # of all products of two columns; past it, squares alone
_MOST_PAIRED_COLUMNS = 40
_REACH = 2.0  # standard deviations, past which a value counts for little more
_SIGNAL = 0.3  # the prior variance of a product's slope, over that of the noise


@dataclass(frozen=True, eq=False)
class Curvature:
    """Products of two columns, centred and of unit length."""

    products: Array
    firsts: Indices
    seconds: Indices
    log_shares: Array  # of the prior: half for the squares, and half for the other products

    @classmethod
    def of(cls, columns: Array) -> Curvature:
        """`columns` are centred and of unit length, one in each row."""
        count, rows = columns.shape
        firsts = seconds = np.arange(count)
        if count <= _MOST_PAIRED_COLUMNS and count**2 * rows <= 2 * _MOST_PAIRED_CELLS:
            firsts, seconds = np.triu_indices(count)
        tamed = np.tanh(columns * np.sqrt(rows) / _REACH)
        tamed -= tamed.mean(axis=1, keepdims=True)
        products = tamed[firsts] * tamed[seconds]
        products -= products.mean(axis=1, keepdims=True)
        products /= np.linalg.norm(products, axis=1, keepdims=True) + 1e-6
        kinds = np.where(firsts == seconds, count, len(firsts) - count)
        return cls(products, firsts, seconds, -np.log(2 * kinds))

    def log_odds(self, residuals: Array) -> Array:
        """Each product's prior share times its Bayes factor, as the one term added."""
        centred, rows = residuals - residuals.mean(), len(residuals)
        explained = (self.products @ centred) ** 2 / (centred @ centred + 1e-300)
        signal = _SIGNAL * rows
        left = np.log1p(-explained * signal / (1 + signal))
        return self.log_shares - (np.log1p(signal) + (rows - 1) * left) / 2

    def slopes_by_column(self, residuals: Array) -> Array:
        """For each column, the expected size of the slopes on its products."""
        chances = 1 / (1 + np.exp(-self.log_odds(residuals)))
        sizes = chances * np.abs(self.products @ residuals) / 2
        return np.bincount(np.r_[self.firsts, self.seconds], np.r_[sizes, sizes]).astype(float)
