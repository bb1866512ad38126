"""Shuffles that break the target's link to the predictors, but keep its own dependence.

Independent rows, and groups of one size, simply change places. Otherwise each part of the
target is rearranged in a way that leaves its dependence as it was: the means of groups change
places, and whole waves in time or space are turned over at random (Wagner and Dray 2015).
Swapping blocks of rows would cut the dependence at every joint, which fakes significance.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.validation.cycles import Cycles, cycles_in
from fitsieve.validation.layout import Layout, Parts, sites_and_centres, times_of
from fitsieve.validation.structure import means_by
from fitsieve.wording import listed

_VISITS_FOR_A_LEVEL = 6  # with fewer, a site's mean holds much of the cycle

Shuffle = Callable[[np.random.Generator], Array]


@dataclass(frozen=True, eq=False)
class Scheme:
    shuffle: Shuffle  # gives one shuffle for each random stream
    description: str
    log_arrangements: float  # of the shuffles that the candidates can tell apart
    cycle: str | None = None  # in words, if one is kept in place


def scheme_for(data: Dataset, values: Array) -> Scheme:
    """`values` are the part of the target to shuffle."""
    (sites, centres), times = sites_and_centres(data), times_of(data)
    layout = Layout.of(sites, centres, times, values)
    if _is_exchangeable(layout):
        words = (
            "shuffles of whole groups, and within each" if layout.likenesses else "free shuffles"
        )
        return Scheme(partial(_swap_sites, layout, values), words, _log_arrangements(layout, data))
    warp = _Warp.fitted(layout, values)
    warped = warp.forward(values)
    cycles = _cycles(data, sites, times, warped)
    rest = warped - cycles.values if cycles else warped
    layout = Layout.of(sites, centres, times, rest) if cycles else layout
    mix = partial(_mix, layout, layout.parts(rest))
    return Scheme(
        partial(_unwarped, mix, warp, warped, cycles),
        f"shuffles that keep the likeness of {listed(layout.likenesses)}",
        _log_arrangements(layout, data),
        cycles.name if cycles else None,
    )


def _log_arrangements(layout: Layout, data: Dataset) -> float:
    """Turning every wave over gives the same fit as turning none, so one wave does not count."""
    sites = len(layout.sizes)
    total = math.lgamma(sites + 1) if layout.waves is None else (sites - 2) * math.log(2)
    if _varies_within(data, layout.sites):
        total += max(0, int(layout.periods.max()) - 1) * math.log(2)
    if _varies_within(data, layout.cells):
        total += sum(math.lgamma(size + 1) for size in np.bincount(layout.cells))
    return total


def cycles_of(data: Dataset, values: Array) -> Cycles | None:
    """The yearly or daily cycles that stand out in these values of the rows."""
    if data.time is None:
        return None
    return _cycles(data, sites_and_centres(data)[0], times_of(data), values)


def _cycles(data: Dataset, sites: Indices, times: Array, values: Array) -> Cycles | None:
    if data.time is None:
        return None
    if np.bincount(sites).mean() >= _VISITS_FOR_A_LEVEL:
        values = values - means_by(values, sites)[sites]
    return cycles_in(values, times, are_days=data.time.dtype.kind == "M")


def _is_exchangeable(layout: Layout) -> bool:
    return layout.waves is None and not layout.periods.any() and not np.ptp(layout.sizes)


def _varies_within(data: Dataset, labels: Indices) -> bool:
    values, firsts = data.matrix(data.candidates), np.unique(labels, return_index=True)[1]
    return bool((values != values[firsts[labels]]).any())


def _swap_sites(layout: Layout, values: Array, rng: np.random.Generator) -> Array:
    rows = np.argsort(layout.sites, kind="stable").reshape(len(layout.sizes), -1)
    shuffled = np.empty(len(values))
    shuffled[rows] = values[rng.permuted(rng.permutation(rows), axis=1)]
    return shuffled


def _unwarped(
    mix: Shuffle, warp: _Warp, real: Array, cycles: Cycles | None, rng: np.random.Generator
) -> Array:
    return warp.inverse(cycles.restored(real, mix(rng)) if cycles else mix(rng))


def _mix(layout: Layout, parts: Parts, rng: np.random.Generator) -> Array:
    remainders = np.empty(len(layout.cells))
    order = np.lexsort((rng.random(len(remainders)), layout.cells))
    remainders[np.argsort(layout.cells, kind="stable")] = parts.remainders[order]
    site_means = _mix_sites(layout, parts, rng)[layout.sites]
    return site_means + _mix_swings(layout, parts.swings, rng) + remainders


def _mix_sites(layout: Layout, parts: Parts, rng: np.random.Generator) -> Array:
    means, sizes = parts.site_means, layout.sizes
    if len(means) == 1:
        return means
    if layout.waves is not None:
        turned = layout.waves @ _turn_over(layout.in_space(means), rng)
        return np.average(means, weights=sizes) + turned / np.sqrt(sizes)
    # The mean of few rows varies more, so means change places in units of their own spread.
    within = np.sum((parts.swings + parts.remainders) ** 2) / max(1, sizes.sum() - len(means))
    between = max(0.0, means.var(ddof=1) - within * np.mean(1 / sizes))
    spreads = np.sqrt(between + within / sizes)
    centre = np.average(means, weights=spreads**-2)
    return centre + spreads * rng.permutation((means - centre) / spreads)


def _mix_swings(layout: Layout, swings: Array, rng: np.random.Generator) -> Array:
    """Every site turns over the same waves, so that what sites share in time stays shared."""
    if not layout.periods.any():
        return swings
    mixed = layout.from_time(_turn_over(layout.in_time(swings), rng))
    mixed -= layout.site_means(mixed)[layout.sites]
    # A site with gaps keeps only part of each wave, so its variance is restored.
    gains = layout.site_means(swings**2) / (layout.site_means(mixed**2) + 1e-24)
    return mixed * np.sqrt(gains)[layout.sites]


def _turn_over(amplitudes: Array, rng: np.random.Generator) -> Array:
    return amplitudes * rng.choice([-1.0, 1.0], amplitudes.shape[-1])


@dataclass(frozen=True)
class _Warp:
    """Johnson's unbounded transform, to a scale on which a skewed target's parts add up.

    Without it, shuffles would lack the far-out values that a search fits by luck.
    """

    centre: float
    width: float

    @classmethod
    def fitted(cls, layout: Layout, values: Array) -> _Warp:
        """The likeliest on a grid, if by AIC it beats one so wide that it is a straight line."""
        spread = float(values.std())
        steps = spread * np.array([0.03, 0.1, 0.3, 1, 3])
        inside = np.quantile(values, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
        centres = (*inside, *(values.min() - steps), *(values.max() + steps))
        bent = min(
            (cls(*pair) for pair in product(centres, steps)),
            key=lambda warp: warp.deviance(layout, values),
        )
        straight = cls(float(values.mean()), 1000 * spread)
        gain = straight.deviance(layout, values) - bent.deviance(layout, values)
        return bent if gain > 4 else straight

    def forward(self, values: Array) -> Array:
        return np.arcsinh((values - self.centre) / self.width)

    def inverse(self, warped: Array) -> Array:
        return self.centre + self.width * np.sinh(warped)

    def deviance(self, layout: Layout, values: Array) -> float:
        """-2 log likelihood, with a variance for each octave of waves and for the remainders."""
        stretch = np.exp(np.log(np.hypot(values - self.centre, self.width)).mean())
        parts = layout.parts(self.forward(values) * stretch / values.std())
        sites, cells = len(layout.sizes), layout.cells.max() + 1
        in_space = layout.in_space(parts.site_means) ** 2
        in_time = (layout.in_time(parts.swings)[:, 1:] ** 2).mean(axis=0)
        bands: list[tuple[float, float]] = [
            (len(values) - cells, float(np.mean(parts.remainders**2)))
        ]
        if layout.waves is None:
            bands.append((sites - 1, in_space.mean()))
        else:
            bands += _octaves(in_space, sites - 1)
        bands += _octaves(in_time, cells - sites)
        return sum(count * math.log(max(variance, 1e-20)) for count, variance in bands)


def _octaves(powers: Array, freedom: int) -> list[tuple[float, float]]:
    """Each band's share of the degrees of freedom, and its mean power."""
    bands = np.split(powers, 2 ** np.arange(1, max(1, len(powers)).bit_length() - 1) + 1)
    return [(freedom * len(band) / len(powers), band.mean()) for band in bands if len(band)]
