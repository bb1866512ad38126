"""Errors that are alike at nearby places or times, beyond a share that is each row's own.

Each row is conditioned on a few near rows before it (Vecchia 1988), so the cost grows with the
rows and not with their cube.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Indices

_NEIGHBOURS, _REACHES = 10, 4
_SHARES = (0.4, 0.75, 0.95)


@dataclass(frozen=True, eq=False)
class Nearness:
    """Errors of unit variance, whose correlation falls exponentially with distance."""

    operator: Any  # a sparse matrix that makes them independent
    log_determinant: float  # of their correlation matrix
    likenesses: tuple[str, ...]

    def whiten(self, vectors: Array) -> Array:
        return np.ascontiguousarray((self.operator @ vectors.T).T)


def nearnesses(points: Array, order: Indices, what: str) -> Iterator[Nearness]:
    """For reaches from the usual step to half the extent. `order` is a shuffle of the rows."""
    from scipy.sparse import csr_array

    points, count = points[order], len(points)
    members = np.column_stack([_earlier_neighbours(points), np.arange(count)])
    is_real, groups = members >= 0, points[members]
    distances = np.linalg.norm(groups[:, :, None] - groups[:, None], axis=3)
    apart = np.where(is_real & (distances[:, -1] > 0), distances[:, -1], np.inf).min(axis=1)
    if np.isinf(apart).all():
        return
    extent, own = float(np.linalg.norm(np.ptp(points, axis=0))), np.eye(_NEIGHBOURS + 1)
    places = np.nonzero(is_real)[0], order[members[is_real]]
    for reach in np.geomspace(np.median(apart[np.isfinite(apart)]), extent / 2, _REACHES):
        fading = np.exp(-distances / reach) * is_real[:, :, None] * is_real[:, None] * (1 - own)
        for share in _SHARES:
            # A row of the inverse is the row's surprise, given its neighbours.
            weights = np.linalg.solve(share * fading + own, own[-1])
            precisions = weights[:, -1:]
            operator = csr_array(((weights / np.sqrt(precisions))[is_real], places), (count, count))
            yield Nearness(operator, -float(np.log(precisions).sum()), (f"nearby {what}",))


def _earlier_neighbours(points: Array) -> Indices:
    """For each point, near ones among those before it, and -1 where there are too few."""
    from scipy.spatial import KDTree

    found = np.full((len(points), _NEIGHBOURS), -1)
    start, end = 0, 4 * _NEIGHBOURS
    while start < len(points):  # in a block that doubles the count, half the near ones are earlier
        tree, rows = KDTree(points[:end]), np.arange(start, min(end, len(points)))
        near = tree.query(points[rows], np.arange(1, 4 * _NEIGHBOURS + 1))[1]
        near = np.where(near < rows[:, None], near, -1)
        firsts = np.argsort(near < 0, axis=1, kind="stable")[:, :_NEIGHBOURS]
        found[rows] = np.take_along_axis(near, firsts, axis=1)
        start, end = end, 2 * end
    return found
