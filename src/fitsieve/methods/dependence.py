"""Errors that are alike within a site and from one time to the next.

Repeat visits hold less evidence than as many independent rows. So the average is taken after a
transform that makes such errors independent, as in generalised least squares.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.validation.layout import times_of
from fitsieve.validation.repeats import sites_of
from fitsieve.validation.structure import numbered, value_order

_CORRELATIONS = (0.0, 0.2, 0.4, 0.6, 0.75, 0.85, 0.93, 0.98)
_LEAST_STEP = 0.2  # of the usual one, so that two rows at one time are not taken for one row
_DOUBT = 1.0  # the log evidence that a correlation must gain over none


class Whitening(Protocol):
    """A correlation between errors, with the transform that removes it."""

    @property
    def likenesses(self) -> tuple[str, ...]:
        """What is alike, in words."""

    @property
    def log_determinant(self) -> float: ...

    def whiten(self, vectors: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Dependence:
    """Errors of unit variance: a share for each site, and the rest a first-order series."""

    sites: Indices
    times: Array | None  # in usual steps; None if no site has two
    ties: Indices  # each row's place in an order that does not depend on the file's
    site_share: float = 0.0
    serial: float = 0.0  # the correlation one usual step apart

    @classmethod
    def of(cls, data: Dataset) -> Dependence | None:
        """As yet with no correlation. None if nothing says that the rows have any."""
        sites, times = sites_of(data), times_of(data)
        if sites is None and data.coords is not None:
            sites = numbered(data.coords)
        if sites is None or sites.max() + 1 == len(data):
            sites = np.zeros(len(data), np.int64)
        if not sites.any() and 1 < len(np.unique(times)) <= len(data) / 2:
            sites, times = numbered(times), 0 * times  # the rows of one date are what is alike
        order = np.lexsort((times, sites))
        steps = np.diff(times[order])[np.diff(sites[order]) == 0]
        if not (steps.any() or sites.any()):
            return None
        in_steps = times / np.median(steps[steps > 0]) if steps.any() else None
        return cls(sites, in_steps, np.argsort(value_order(data)))

    @property
    def likenesses(self) -> tuple[str, ...]:
        kinds = {"grouped rows": self.site_share, "nearby times": self.serial}
        return tuple(kind for kind in kinds if kinds[kind])

    def likeliest(self, log_evidence: Callable[[Dependence], float]) -> Dependence | None:
        """Each correlation in turn, from a coarse grid. None if neither is supported."""
        names = ["site_share"] * bool(self.sites.any()) + ["serial"] * (self.times is not None)
        best = self
        for name in names + names[: len(names) - 1]:
            tried = [replace(best, **{name: value}) for value in _CORRELATIONS]  # type: ignore[arg-type]
            merits = [log_evidence(one) - _DOUBT * bool(getattr(one, name)) for one in tried]
            best = tried[int(np.argmax(merits))]
        return best if best.site_share or best.serial else None

    def take(self, rows: Indices) -> Dependence:
        times = None if self.times is None else self.times[rows]
        return replace(self, sites=numbered(self.sites[rows]), times=times, ties=self.ties[rows])

    @cached_property
    def _series(self) -> tuple[Indices, Array, Indices]:
        """The rows by site and time, each one's correlation with the last, and sites' starts."""
        times = np.zeros(len(self.sites)) if self.times is None else self.times
        order = np.lexsort((self.ties, times, self.sites))
        is_first = np.diff(self.sites[order], prepend=-1) != 0
        steps = np.maximum(np.diff(times[order], prepend=0), _LEAST_STEP)
        return order, np.where(is_first, 0.0, self.serial**steps), np.flatnonzero(is_first)

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """What the series' transform makes of a constant, and its squared length in each site."""
        _, links, firsts = self._series
        levels = np.sqrt((1 - links) / (1 + links))
        return levels, np.add.reduceat(levels**2, firsts)

    @property
    def _site_ratio(self) -> float:
        return self.site_share / (1 - self.site_share)

    def whiten(self, vectors: Array) -> Array:
        """Transform each vector along the last axis. The rows come out in an order of their own."""
        (order, links, firsts), (levels, lengths) = self._series, self._levels
        ordered = vectors[..., order]
        fresh = (ordered - links * np.roll(ordered, 1, axis=-1)) / np.sqrt(1 - links**2)
        removed = (1 - 1 / np.sqrt(1 + self._site_ratio * lengths)) / lengths
        shared = np.add.reduceat(fresh * levels, firsts, axis=-1) * removed
        return (fresh - levels * shared[..., self.sites[order]]) / np.sqrt(1 - self.site_share)

    @property
    def log_determinant(self) -> float:
        """Of the errors' correlation matrix."""
        of_series = np.log((1 - self._series[1] ** 2) * (1 - self.site_share)).sum()
        return float(of_series + np.log1p(self._site_ratio * self._levels[1]).sum())
