"""What is believed before the response is seen: a few terms matter, and seldom a spiky one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from fitsieve.dataset import Array
from fitsieve.engine.evidence import Evidence
from fitsieve.kernels.layout import Design
from fitsieve.terms import Candidate

EXPECTED_TERMS = 4.0
_SIZE_CERTAINTY = 1.5  # the first shape of the beta prior on the share of variables that matter
_FEWEST_ALLOWED, _MOST_ALLOWED, _ROWS_PER_TERM = 6, 16, 5
_NORMAL_KURTOSIS, _SPIKE_PENALTY = 3.0, 1.5


def most_averaged(rows: int) -> int:
    """The most terms in a subset of the average. Larger ones have next to no weight."""
    return min(max(_FEWEST_ALLOWED, rows // _ROWS_PER_TERM + 1), _MOST_ALLOWED, max(rows - 3, 1))


def sampler_steps(rows: int) -> int:
    """A small table gets fewer, since its validation fits it once for every row."""
    return 1500 if rows <= 40 else 4000


def kurtosis(columns: Array) -> Array:
    """Of each row of unit length. It nears the number of samples where one holds all the spread."""
    squares = columns * columns
    return columns.shape[1] * np.einsum("ij,ij->i", squares, squares)


def evidence_for(
    design: Design,
    candidates: Sequence[Candidate],
    cliques: Sequence[Sequence[int]],
    most_terms: int,
    form_odds: Array | None = None,
    among: int = 0,
) -> Evidence:
    """The prior over subsets of at most `most_terms` free candidates.

    The forms of a variable share its odds: equally, or by the logs in `form_odds`. If the response
    had a say in which candidates are here, `among` counts the variables that it chose from.
    """
    forms = Counter(candidate.variables for candidate in candidates if not candidate.forced)
    if form_odds is None:
        form_odds = -np.log([forms[candidate.variables] or 1 for candidate in candidates])
    # A slope that rests on one or two rows is poorly known, however well it fits them.
    spikes = np.maximum(kurtosis(design.columns[design.starts[:-1]]) / _NORMAL_KURTOSIS, 1)
    log_odds = form_odds - _SPIKE_PENALTY * np.log(spikes) * (np.diff(design.starts) == 1)
    size_odds = _size_odds(max(len(forms), among), min(most_terms, len(forms)))
    return Evidence.of(design, log_odds, size_odds, cliques)


def _size_odds(variables: int, most: int) -> Array:
    """The odds of one subset of each size against the empty one, under a beta-binomial prior."""
    if not variables:
        return np.ones(1)
    sizes, expected = np.arange(most + 1), min(EXPECTED_TERMS, variables / 2)
    absent = _SIZE_CERTAINTY * (variables - expected) / expected
    logs = gammaln(_SIZE_CERTAINTY + sizes) + gammaln(absent + variables - sizes)
    return np.exp(logs - logs[0])
