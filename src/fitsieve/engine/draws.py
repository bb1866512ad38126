"""Draws from the posterior: a subset by its weight, and then its slopes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitsieve.dataset import Array, Indices, Mask
from fitsieve.engine.evidence import Evidence

_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Draws:
    """On the standardised scale of the design."""

    held: Mask  # draws by terms
    slopes: Array  # draws by columns: zero where the subset lacks the term

    @classmethod
    def of(cls, evidence: Evidence, count: int, seed: int) -> Draws:
        """`evidence` has been tuned."""
        design, random = evidence.design, np.random.default_rng([seed, 4])
        slots = evidence.visit(count, seed)
        is_held = np.zeros((count, len(evidence.terms) + 1), bool)  # an empty slot marks the last
        np.put_along_axis(is_held, slots, True, axis=1)
        in_columns = np.repeat(is_held[:, :-1], np.diff(evidence.prior.starts), axis=1)
        width = max(int(in_columns.sum(axis=1).max()), 1)
        blocks = np.array_split(in_columns, min(count, 1 + count * width**2 // _BLOCK_CELLS))
        parts = [_free_slopes(evidence, block, width, random) for block in blocks]
        free, noises = (evidence.length * np.concatenate(part) for part in zip(*parts, strict=True))

        held, slopes = (
            np.ones((count, len(design.signs)), bool),
            np.zeros((count, len(design.columns))),
        )
        held[:, evidence.terms], slopes[:, evidence.columns] = is_held[:, :-1], free
        if len(forced := evidence.forced_columns):
            to_forced = evidence.to_flat[: len(forced)]
            centres = to_forced @ design.response - slopes @ (design.columns @ to_forced.T)
            root = np.linalg.qr(to_forced.T, mode="r")
            slopes[:, forced] = centres + noises[:, None] * random.normal(size=centres.shape) @ root
        return cls(held, slopes)


def _free_slopes(
    evidence: Evidence, is_held: Mask, width: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Each subset's prior strength, then its errors' deviation, and then its slopes."""
    prior, (count, blank) = evidence.prior, is_held.shape
    columns = _padded(is_held, width)  # with a blank column, which changes no weight
    gram = np.pad(prior.gram, (0, 1))[columns[:, :, None], columns[:, None]]
    spreads, axes = np.linalg.eigh(gram)
    precisions = np.maximum(spreads, 0)[:, :, None] + prior.ridges
    along = axes.transpose(0, 2, 1) @ np.pad(prior.cross, ((0, 1), (0, 0)))[columns]
    explained = (along**2 / precisions).sum(axis=1)
    rss = np.maximum(1 + (is_held @ prior.pull)[:, None] - explained, 1e-15)
    logs = (np.log(prior.ridges / precisions).sum(axis=1) - prior.df * np.log(rss)) / 2
    each, strength = np.arange(count), (logs + random.gumbel(size=logs.shape)).argmax(axis=1)
    noises = np.sqrt(rss[each, strength] / random.chisquare(prior.df, count))
    precision = precisions[each, :, strength]
    # Drawn along the columns, since rounding may turn an axis over.
    jitter = np.einsum("dca,dc->da", axes, random.normal(size=(count, width)))
    drawn = along[each, :, strength] / precision + noises[:, None] * jitter / np.sqrt(precision)
    slopes = np.zeros((count, blank + 1))
    np.put_along_axis(slopes, columns, np.einsum("dca,da->dc", axes, drawn), axis=1)
    return slopes[:, :-1], noises


def _padded(is_held: Mask, width: int) -> Indices:
    """Each row's columns, filled up to `width` with the place after the last."""
    rows, columns = np.nonzero(is_held)
    padded = np.full((len(is_held), width), is_held.shape[1])
    padded[rows, np.arange(len(rows)) - np.searchsorted(rows, rows)] = columns
    return padded
