"""The subsets that a search covers: counting, numbering and sampling them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import comb

import numpy as np

from fitsieve.dataset import Indices, Mask
from fitsieve.kernels.judge import Subsets
from fitsieve.models.regression import as_subsets


@dataclass(frozen=True, eq=False)
class Space:
    """Subsets of the given sizes that hold every forced term, and no two that conflict."""

    conflicts: Mask
    forced: tuple[int, ...]
    sizes: range  # forced terms included

    @cached_property
    def free(self) -> Indices:
        return np.delete(np.arange(len(self.conflicts)), self.forced)

    @property
    def picks(self) -> range:
        """The sizes, without the forced terms."""
        return range(self.sizes.start - len(self.forced), self.sizes.stop - len(self.forced))

    @cached_property
    def counts(self) -> dict[int, int]:
        """The exact number of subsets of each size."""
        most = self.sizes.stop - 1 - len(self.forced)
        by_picks = _independent_sets(self.conflicts[np.ix_(self.free, self.free)], most)
        return {size: by_picks[size - len(self.forced)] for size in self.sizes}

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def numbers(self, subsets: Subsets) -> list[int]:
        """Combination numbers as the paper gives them: from 1, smaller subsets first, then in
        the order of the columns. Subsets that a constraint rules out keep their numbers."""
        count, forced = len(self.free), len(self.forced)
        most = subsets.shape[1] - forced
        kind = np.int64 if sum(comb(count, k) for k in range(most + 1)) < 2**62 else object
        choose = np.array([[comb(n, k) for k in range(most + 1)] for n in range(count + 1)], kind)
        last_of_size = np.cumsum(choose[count] * (np.arange(most + 1) >= self.sizes.start - forced))
        is_free = np.isin(subsets, self.free)
        from_end = np.cumsum(is_free[:, ::-1], axis=1)[:, ::-1]
        later = np.where(is_free, count - 1 - np.searchsorted(self.free, subsets), 0)
        following = (choose[later, from_end] * is_free).sum(axis=1)
        return (last_of_size[is_free.sum(axis=1)] - following).tolist()

    def sample(self, count: int, seed: int) -> Subsets:
        """Every subset if there are at most `count`; otherwise a uniform sample, with repeats."""
        if self.total <= count:
            return as_subsets(s for size in self.sizes for s in self._all_of(size))
        random = np.random.default_rng(seed)
        shares = [number / self.total for number in self.counts.values()]
        drawn = np.full((count, self.sizes.stop - 1), -1)
        start = 0
        for size, wanted in zip(self.sizes, random.multinomial(count, shares), strict=True):
            block = self._draw(size, wanted, random)
            drawn[start : start + len(block), :size] = block
            start += len(block)
        return drawn[:start]

    def _all_of(self, size: int) -> list[tuple[int, ...]]:
        subsets: list[tuple[int, ...]] = [()]
        for remaining in range(size - len(self.forced), 0, -1):
            subsets = [
                (*subset, term)
                for subset in subsets
                for term in self.free[: len(self.free) + 1 - remaining].tolist()
                if not subset or (term > subset[-1] and not self.conflicts[term, subset].any())
            ]
        return [(*self.forced, *subset) for subset in subsets]

    def _draw(self, size: int, wanted: int, random: np.random.Generator) -> Subsets:
        """By rejection; it gives up short where nearly every draw breaks a constraint."""
        picks, kept = size - len(self.forced), np.empty((0, size), np.int64)
        for _ in range(100):
            if len(kept) >= wanted:
                break
            order = np.argpartition(random.random((wanted, len(self.free))), picks - 1, axis=1)
            chosen = self.free[order[:, :picks]]
            chosen = chosen[
                ~self.conflicts[chosen[:, :, None], chosen[:, None, :]].any(axis=(1, 2))
            ]
            forced = np.tile(np.array(self.forced, np.int64), (len(chosen), 1))
            kept = np.vstack([kept, np.sort(np.hstack([forced, chosen]), axis=1)])
        return kept[:wanted]


def _independent_sets(conflicts: Mask, most: int) -> Sequence[int]:
    """How many sets of 0 to `most` items hold no conflict."""
    if not conflicts.any():
        return [comb(len(conflicts), size) for size in range(most + 1)]
    packed = np.packbits(conflicts | np.eye(len(conflicts), dtype=bool), axis=1, bitorder="little")
    rivals = [int.from_bytes(row.tobytes(), "little") for row in packed]

    def connected_part(items: int) -> int:
        part = frontier = items & -items
        while frontier:
            item = frontier.bit_length() - 1
            reached = rivals[item] & items & ~part
            part, frontier = part | reached, (frontier | reached) & ~(1 << item)
        return part

    @cache
    def count(items: int) -> tuple[int, ...]:
        """Unconnected parts multiply. Within one, branch on the first item that a set holds."""
        product = [1] + [0] * most
        while items:
            part = connected_part(items)
            items &= ~part
            ways = [1] + [0] * most
            while part:
                first = (part & -part).bit_length() - 1
                rest = count(part & ~rivals[first])
                ways[1:] = map(sum, zip(ways[1:], rest, strict=False))
                part &= part - 1
            product = [
                sum(itertools.starmap(int.__mul__, zip(product, ways[size::-1], strict=False)))
                for size in range(most + 1)
            ]
        return tuple(product)

    return count((1 << len(conflicts)) - 1)
