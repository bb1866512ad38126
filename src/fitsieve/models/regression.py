"""Candidates, a response and a sieve, standardised once and ready for any number of fits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices, Mask, is_constant
from fitsieve.errors import InputError
from fitsieve.kernels.judge import Subsets, judge
from fitsieve.kernels.layout import NO_AIM, Aim, Cutoffs, Design, Findings, Workspace
from fitsieve.models.scale import TargetScale
from fitsieve.models.sieve import Sieve
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term, design_matrix

_NO_CUTOFFS = Cutoffs(np.empty(0), np.empty(0), np.empty(0), np.empty(0), 0)
# Each column raises the expected error by this much of one row's share. Otherwise a slope of next
# to nothing would enter wherever it matched the average's.
_PARSIMONY = 0.25


@dataclass(frozen=True, eq=False)
class Regression:
    """A subset is a rising sequence of positions in `candidates`."""

    data: Dataset
    candidates: tuple[Candidate, ...]
    terms: tuple[Term, ...]  # one for each column of the design
    scale: TargetScale
    sieve: Sieve
    design: Design
    means: Array
    lengths: Array
    response_mean: float
    response_length: float
    widest: int

    @classmethod
    def prepare(
        cls,
        data: Dataset,
        study: Study,
        candidates: Sequence[Candidate],
        scale: TargetScale,
        most_terms: int | None = None,
    ) -> Regression:
        """Every term must be defined on every row. A constant one makes its subsets singular."""
        terms = tuple(term for candidate in candidates for term in candidate.terms)
        design, means, lengths = design_of(data, candidates, study.intercept)
        widest = max(1, int(np.sort(np.diff(design.starts))[::-1][:most_terms].sum()))
        sieve = Sieve.for_data(data, study, widest)
        blank = cls(
            data, tuple(candidates), terms, scale, sieve, design, means, lengths, 0, 1, widest
        )
        return blank.with_response(data, scale)

    def with_response(self, data: Dataset, scale: TargetScale) -> Regression:
        """The same rows and candidates, with another response or another scale for it."""
        response = scale.forward(data.y)
        if is_constant(response):
            raise InputError(
                f"The target {data.target!r} has the same value in every row, so there is "
                "nothing to explain. Choose another target.",
                "target",
            )
        (unit,), (mean,), (length,) = standardise(response[None], bool(self.design.intercept))
        design = self.design._replace(response=unit, response_offset=float(mean / length))
        return replace(
            self, data=data, scale=scale, design=design, response_mean=mean, response_length=length
        )

    def with_aim(self, fitted: Array, slopes: Array, risks: Array, noise: float) -> Regression:
        """The same regression, with each subset's expected error as its ranking key."""
        aim = Aim(fitted, slopes, risks, noise, noise + float(risks @ slopes**2))
        rules = self.sieve.rules._replace(
            key_factors=(1 + _PARSIMONY / len(self.data)) ** np.arange(self.widest + 1.0)
        )
        sieve = replace(self.sieve, rules=rules)
        return replace(self, design=self.design._replace(aim=aim), sieve=sieve)

    def narrowed(self, kept: Indices) -> Regression:
        """Only these candidates, whose subsets keep their statistics and keys."""
        is_kept = _columns_kept(self.design, kept)
        return replace(
            self,
            candidates=tuple(self.candidates[place] for place in kept),
            terms=tuple(compress(self.terms, is_kept)),
            design=narrowed_design(self.design, kept),
            means=self.means[is_kept],
            lengths=self.lengths[is_kept],
        )

    def workspace(self) -> Workspace:
        return Workspace.allocate(len(self.data), self.widest)

    def measure(self, subsets: Subsets, work: Workspace | None = None) -> tuple[Array, Findings]:
        """The ranking key and every statistic of each subset."""
        keys, places = np.zeros(len(subsets)), np.zeros(len(subsets), np.int64)
        findings = Findings.allocate(len(subsets), self.widest)
        work = work or self.workspace()
        subsets = np.ascontiguousarray(subsets, dtype=np.int64)
        judge(
            self.design, self.sieve.rules, work, _NO_CUTOFFS, True, subsets, keys, places, findings
        )
        return keys, findings

    def columns_of(self, subsets: Subsets) -> Indices:
        """The design columns of each subset, padded with -1."""
        starts = self.design.starts
        widths = np.where(subsets >= 0, starts[subsets + 1] - starts[subsets], 0)
        places = np.cumsum(widths, axis=1) - widths
        columns = np.full((len(subsets), self.widest), -1)
        for step in range(widths.max(initial=0)):
            row, term = np.nonzero(widths > step)
            columns[row, places[row, term] + step] = starts[subsets[row, term]] + step
        return columns


def design_of(
    data: Dataset, candidates: Sequence[Candidate], intercept: bool
) -> tuple[Design, Array, Array]:
    """The standardised columns, as yet with no response, and their means and lengths."""
    terms = [term for candidate in candidates for term in candidate.terms]
    widths = np.array([len(candidate.terms) for candidate in candidates], dtype=np.int64)
    columns, means, lengths = standardise(design_matrix(terms, data).T, intercept)
    starts = np.concatenate([[0], np.cumsum(widths)])
    volumes = np.zeros(len(candidates))
    for group in np.flatnonzero(widths > 1):
        block = columns[starts[group] : starts[group + 1]]
        volumes[group] = np.linalg.slogdet(block @ block.T)[1]
    design = Design(
        columns,
        np.empty(0),
        int(intercept),
        means / lengths,
        0.0,
        starts,
        volumes,
        np.array([candidate.sign for candidate in candidates], dtype=np.int64),
        np.array([candidate.forced for candidate in candidates], dtype=np.int64),
        NO_AIM,
    )
    return design, means, lengths


def narrowed_design(design: Design, kept: Indices) -> Design:
    """Only these terms, which must be in rising order."""
    is_kept, aim = _columns_kept(design, kept), design.aim
    if len(aim.fitted):
        aim = aim._replace(slopes=aim.slopes[is_kept], risks=aim.risks[is_kept])
    return design._replace(
        columns=design.columns[is_kept],
        offsets=design.offsets[is_kept],
        starts=np.concatenate([[0], np.cumsum(np.diff(design.starts)[kept])]),
        volumes=design.volumes[kept],
        signs=design.signs[kept],
        forced=design.forced[kept],
        aim=aim,
    )


def _columns_kept(design: Design, kept: Indices) -> Mask:
    is_kept = np.zeros(len(design.signs), bool)
    is_kept[kept] = True
    return np.repeat(is_kept, np.diff(design.starts))


def as_subsets(subsets: Iterable[Iterable[int]]) -> Subsets:
    """Subsets of any sizes as one padded array."""
    rising = [sorted(subset) for subset in subsets]
    padded = np.full((len(rising), max([1, *map(len, rising)])), -1, dtype=np.int64)
    for row, subset in zip(padded, rising, strict=True):
        row[: len(subset)] = subset
    return padded


def standardise(vectors: Array, centre: bool) -> tuple[Array, Array, Array]:
    """Each row of `vectors` at unit length (a constant one as zeros), its mean and its length."""
    constant = is_constant(vectors.T)
    means = np.zeros(len(vectors))
    for _ in range(2 if centre else 0):  # the second pass removes the first's rounding error
        step = vectors.mean(axis=1)
        vectors, means = vectors - step[:, None], means + step
    peaks = np.where(constant, 1.0, np.abs(vectors).max(axis=1))  # so that squares cannot overflow
    lengths = np.where(constant, 1.0, peaks * np.linalg.norm(vectors / peaks[:, None], axis=1))
    return np.ascontiguousarray(vectors * (~constant / lengths)[:, None]), means, lengths
