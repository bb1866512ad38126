"""Near-duplicates as one family, so that five measures of one thing do not split its effect."""

from __future__ import annotations

import numpy as np

from fitsieve.dataset import Indices, Mask
from fitsieve.methods.drivers.posterior import Posterior
from fitsieve.validation.structure import numbered, positions_in

ALIKE = 0.7  # the mean absolute correlation at which two families are joined


def families_of(posterior: Posterior, is_needed: Mask) -> list[Indices]:
    """The places of each family's candidates.

    The forms of one variable always share a family. A forced term stands alone. Two terms that
    are each needed are no duplicates, however alike.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    candidates, columns = posterior.candidates, posterior.columns
    if len(candidates) == 1:
        return [np.zeros(1, np.int64)]
    likeness = np.abs(columns @ columns.T)
    for axis in (0, 1):  # a group of terms is as like another as their closest columns are
        likeness = np.maximum.reduceat(likeness, posterior.starts[:-1], axis=axis)
    variables = numbered(np.array([candidate.variables[0] for candidate in candidates]))
    distances = np.where(variables[:, None] == variables, 0, np.maximum(1 - likeness, 1e-9))
    is_forced = np.array([candidate.forced for candidate in candidates])
    are_apart = is_forced | is_forced[:, None] | (is_needed & is_needed[:, None])
    distances[are_apart] = len(candidates) ** 2
    tree = linkage(squareform(distances, checks=False), "average")
    return positions_in(fcluster(tree, 1 - ALIKE, "distance"))
