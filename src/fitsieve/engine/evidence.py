"""The average of every subset's slopes, weighted by its evidence: summed exactly, or sampled."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitsieve.dataset import Array, Indices
from fitsieve.journal import resumable
from fitsieve.kernels.averaging import (
    LEAST_RIDGE,
    LIKELIEST,
    LIKELIEST_TERM,
    STRENGTHS,
    Prior,
    Sums,
    add_up,
    run_chain,
)
from fitsieve.kernels.layout import Design
from fitsieve.runtime import Context

# How many rows of data the prior on a slope is worth. A close fit needs weaker ones.
PRIOR_ROWS = np.array([16.0, 4.0, 1.0, 0.25])
SIGN_PULL = 1.0  # an expected sign moves its slope's prior by this many standard deviations
_SCOUTED = np.array([1e-1, 1e-3, 1e-6, 1e-9])  # as shares of the weakest usual strength
_AROUND = np.array([30.0, 4.0, 0.4, 0.03])  # the same of the likeliest scouted one
_PART_SUBSETS, _MOST_PARTS = 400_000, 4000


@dataclass(frozen=True, eq=False)
class Average:
    """On the standardised scale of the design. Forced terms have an inclusion of 1."""

    slopes: Array  # by column
    inclusion: Array  # by term: the share of the weight on the subsets that hold it
    subsets: int | None  # how many were summed, constraints aside; None if they were sampled
    firmness: float  # the prior's strength as a share of the usual one, and at most 1

    @property
    def exact(self) -> bool:
        return self.subsets is not None


class Part(NamedTuple):
    """The subsets that begin with `prefix`, and go on with a term from `low` up to `high`."""

    prefix: tuple[int, ...]
    low: int
    high: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """A prior over the subsets of a design, and a response to weigh them by.

    Forced terms have a flat prior, so they are taken out of everything else first.
    """

    design: Design
    terms: Indices  # the free ones, in the kernel's order
    columns: Indices  # theirs
    forced_columns: Indices
    flat: Array  # the columns with a flat prior: the forced ones first
    to_flat: Array  # from a response to their slopes
    remainders: Array  # the free columns, less their fit on those
    prior: Prior
    products: Array  # of the remainders with the response's own remainder, at unit length
    length: float = 1.0  # of that remainder
    noise: float = 1.0  # a rough RSS, which sets how far an expected sign pulls
    start: tuple[int, ...] = ()  # a likely subset, with -1 for each term that it could yet take

    @classmethod
    def of(
        cls, design: Design, log_odds: Array, size_odds: Array, cliques: Sequence[Sequence[int]]
    ) -> Evidence:
        """`size_odds` counts free terms. A subset holds at most one term of each clique."""
        widths, is_forced = np.diff(design.starts), design.forced.astype(bool)
        free = np.flatnonzero(~is_forced)
        terms = free[np.argsort(widths[free] > 1, kind="stable")]
        starts = np.concatenate([[0], np.cumsum(widths[terms])])
        columns = np.arange(starts[-1]) + np.repeat(
            design.starts[terms] - starts[:-1], widths[terms]
        )
        forced_columns = np.flatnonzero(np.repeat(is_forced, widths))
        rows = len(design.response)
        prior = Prior(
            np.empty((0, 0)),
            PRIOR_ROWS / rows,
            np.empty((0, STRENGTHS)),
            np.empty(0),
            starts,
            int((widths[terms] == 1).sum()),
            np.exp(log_odds[terms]),
            np.array(size_odds[: len(terms) + 1]),
            *_rivals(terms, cliques),
            max(rows - design.intercept - len(forced_columns), 1),
        )
        return cls._given(
            design, terms, columns, forced_columns, design.columns[forced_columns], prior
        )

    @classmethod
    def _given(
        cls, design: Design, terms: Indices, columns: Indices, forced_columns: Indices,
        flat: Array, prior: Prior,
    ) -> Evidence:  # fmt: skip
        to_flat = np.asarray(np.linalg.pinv(flat.T) if len(flat) else flat, float)
        remainders = design.columns[columns]
        remainders = remainders - (remainders @ to_flat.T) @ flat
        prior = prior._replace(gram=remainders @ remainders.T)
        blank = cls(
            design, terms, columns, forced_columns, flat, to_flat, remainders, prior, np.empty(0)
        )
        return blank.with_response(design.response)

    def beside(self, patterns: Array) -> Evidence:
        """With these centred patterns in every model too. Nothing is known of their slopes."""
        flat = np.vstack([self.flat, patterns])
        prior = self.prior._replace(df=max(self.prior.df - len(patterns), 1))
        return self._given(self.design, self.terms, self.columns, self.forced_columns, flat, prior)

    def whitened(self, whiten: Callable[[Array], Array]) -> Evidence:
        """For errors that `whiten` makes independent. Centring no longer removes the intercept."""
        design = self.design
        constant = np.ones((design.intercept, len(design.response)))
        design = design._replace(columns=whiten(design.columns), response=whiten(design.response))
        flat = whiten(np.vstack([self.flat, constant]))
        return self._given(design, self.terms, self.columns, self.forced_columns, flat, self.prior)

    def with_response(self, response: Array) -> Evidence:
        """The same prior with another standardised response."""
        design = self.design._replace(response=response)
        remainder = replace(self, design=design).remainder
        length = max(math.sqrt(remainder @ remainder), 1e-12)
        products = self.remainders @ remainder / length
        changed = replace(self, design=design, products=products, length=length)
        return changed._pulled(self.prior.ridges, 1.0)

    @property
    def remainder(self) -> Array:
        """What the forced terms leave of the response."""
        return self.design.response - (self.to_flat @ self.design.response) @ self.flat

    @property
    def log_null_evidence(self) -> float:
        """Of the forced terms alone, up to a constant that whitening does not change."""
        volume = float(
            np.linalg.slogdet(self.flat @ self.flat.T + 1e-12 * np.eye(len(self.flat)))[1]
        )
        return -volume / 2 - self.prior.df * math.log(self.length)

    def _pulled(self, ridges: Array, noise: float) -> Evidence:
        signs = np.repeat(self.design.signs[self.terms], np.diff(self.prior.starts))
        pull = SIGN_PULL * signs * math.sqrt(noise / len(self.design.response))
        cross = self.products[:, None] + pull[:, None] * np.sqrt(ridges)
        prior = self.prior._replace(ridges=ridges, cross=cross, pull=pull**2)
        return replace(self, prior=prior, noise=noise)

    @property
    def most_terms(self) -> int:
        """Of the free ones, in one subset."""
        return len(self.prior.size_odds) - 1

    @property
    def subsets(self) -> int:
        return subsets_up_to(len(self.terms), self.most_terms)

    @property
    def likely_columns(self) -> Indices:
        """In the design: those of the forced terms, and of the subset that `tuned` found."""
        starts = self.prior.starts
        held = (self.columns[starts[term] : starts[term + 1]] for term in self.start if term >= 0)
        return np.concatenate([self.forced_columns, *held])

    def up_to(self, size: int) -> Evidence:
        """The same weights, on the subsets of at most `size` free terms."""
        return replace(self, prior=self.prior._replace(size_odds=self.prior.size_odds[: size + 1]))

    def tuned(self) -> tuple[Evidence, float]:
        """With prior strengths that suit the fit, and a lower bound on the log Bayes factor.

        The bound comes from climbing to a likely subset. A close fit, or a signal in the small
        differences between columns, needs a far weaker prior, so a second climb tries some.
        """
        usual = PRIOR_ROWS / len(self.design.response)
        best, peaks = self._climbed(usual)
        scout, far = self._climbed(np.maximum(usual[-1] * _SCOUTED, LEAST_RIDGE))
        if far.max() > peaks.max():
            likeliest = scout.prior.ridges[far.argmax()]
            best, peaks = scout._climbed(np.maximum(likeliest * _AROUND, LEAST_RIDGE))
        return best._pulled(best.prior.ridges, best.noise), _log_mean_exp(peaks)

    def _climbed(self, ridges: Array) -> tuple[Evidence, Array]:
        """Fill every slot, since two terms may help only together, and then improve each twice."""
        evidence, most = self._pulled(ridges, self.noise), self.most_terms
        if not most:
            return evidence, np.zeros(STRENGTHS)
        chain = _Chain(evidence.prior, np.full(most, -1, np.int64))
        peaks = chain.run(np.repeat([LIKELIEST_TERM, LIKELIEST, LIKELIEST], most))[2]
        noise = min(float(chain.sums.least_rss.min()), 1.0)
        return replace(evidence, noise=noise, start=tuple(chain.slots.tolist())), peaks

    def sample(self, steps: int, seed: int) -> Average:
        """It sets out from the likely subset that `tuned` found."""
        if not self.most_terms:
            return self.add_up(Context().inner())
        draws = np.random.default_rng(seed).random(steps + steps // 10)
        chain = _Chain(self.prior, np.array(self.start, np.int64))
        chain.run(draws[steps:])  # the first steps only leave that subset behind
        slopes, inclusion, *_ = chain.run(draws[:steps])
        return self._average(slopes / steps, inclusion / steps, None)

    def visit(self, count: int, seed: int) -> Indices:
        """Subsets by slots, as often as their weights have it. An empty slot holds -1."""
        if not self.most_terms:
            return np.full((count, 1), -1)
        draws = np.random.default_rng(seed).random((count + count // 20) * self.most_terms)
        choices = _Chain(self.prior, np.array(self.start, np.int64)).run(draws)[3]
        return choices.reshape(-1, self.most_terms)[-count:]

    def add_up(self, context: Context) -> Average:
        """Every subset. The parts are added in one order, however many workers there are."""
        limit = max(_PART_SUBSETS, self.subsets // _MOST_PARTS)
        parts = list(_parts((), len(self.terms), self.most_terms, limit))
        job = partial(_add_part, self.prior, self.noise)
        if len(parts) == 1:
            found = [job(parts[0], context)]
        else:
            found = resumable(
                job, parts, context, "Averaging", (self.prior, self.noise), list, list
            )
        table = np.array(found)
        weights = np.exp(table[:, 0] - table[:, 0].max())
        slopes, inclusion = np.split(weights @ table[:, 1:] / weights.sum(), [len(self.columns)])
        return self._average(slopes, inclusion, self.subsets)

    def log_bayes_factor(self) -> float:
        """Of these subsets together, against the forced terms alone. Every one is summed."""
        whole = _add_part(self.prior, self.noise, Part((), 0, len(self.terms)), None)
        return whole[0] - math.log(STRENGTHS)

    def _average(self, free_slopes: Array, free_inclusion: Array, subsets: int | None) -> Average:
        design = self.design
        slopes, inclusion = np.zeros(len(design.columns)), np.ones(len(design.signs))
        slopes[self.columns], inclusion[self.terms] = self.length * free_slopes, free_inclusion
        of_flat = self.to_flat @ (design.response - slopes @ design.columns)
        slopes[self.forced_columns] = of_flat[: len(self.forced_columns)]
        firmness = min(1.0, float(self.prior.ridges[-1]) * len(design.response) / PRIOR_ROWS[-1])
        return Average(slopes, np.minimum(inclusion, 1), subsets, firmness)


class _Chain:
    def __init__(self, prior: Prior, slots: Indices) -> None:
        self.prior, self.sums, self.slots = prior, Sums.allocate(prior), slots
        self.spare = np.zeros(len(slots) + 1, np.int64), np.zeros(len(slots) + 1)

    def run(self, draws: Array) -> tuple[Array, Array, Array, Indices]:
        """The sums of the steps' slopes and inclusions, their evidence's peaks, and their terms."""
        found = (
            np.zeros(len(self.prior.gram)),
            np.zeros(len(self.prior.odds)),
            np.full(STRENGTHS, -np.inf),
            np.empty(len(draws), np.int64),
        )
        run_chain(self.prior, self.sums, self.slots, draws, self.spare, *found)
        return found


def subsets_up_to(terms: int, most: int) -> int:
    return sum(math.comb(terms, size) for size in range(most + 1))


def _parts(prefix: tuple[int, ...], top: int, room: int, limit: int) -> Iterator[Part]:
    """Cut the subsets below `prefix` into parts of at most `limit`."""
    low = count = 0
    for term in range(top if room else 0):
        below = subsets_up_to(term, room - 1)
        if count + below > limit and term > low:
            yield Part(prefix, low, term)
            low, count = term, 0
        if below > limit:
            yield from _parts((*prefix, term), term, room - 1, limit)
            low = term + 1
        else:
            count += below
    if low < top or low == 0:
        yield Part(prefix, low, top)


def _add_part(prior: Prior, unit_rss: float, part: Part, _: Any) -> list[float]:
    """The log of the part's weight, then its average slopes and inclusions."""
    sums, prefix = Sums.allocate(prior), np.array(part.prefix, np.int64)
    unit_rss = add_up(prior, sums, prefix, part.low, part.high, prior.size_odds, False, unit_rss)
    mass = max(float(sums.mass[0].sum()), 1e-300)  # a prefix that breaks a constraint has none
    totals = np.concatenate([sums.slopes[0, :-1], sums.inclusion[:-1]]).sum(axis=1)
    log_mass = math.log(mass) - prior.df / 2 * math.log(unit_rss) if mass > 1e-300 else -1e300
    return [log_mass, *(totals / mass).tolist()]


def _rivals(terms: Indices, cliques: Sequence[Sequence[int]]) -> tuple[Indices, Indices]:
    """For each of `terms`, the places of those that it excludes, as compressed rows."""
    places = {term: place for place, term in enumerate(terms.tolist())}
    rivals = [[place] for place in range(len(terms))]
    for clique in cliques:
        members = [places[term] for term in clique if term in places]
        for place in members:
            rivals[place] += members
    starts = np.cumsum([0, *(len(row) + 1 for row in rivals)], dtype=np.int64)
    return starts, np.array([place for row in rivals for place in (*row, -1)], np.int64)


def _log_mean_exp(logs: Array) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))
