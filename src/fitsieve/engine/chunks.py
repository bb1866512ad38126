"""Pieces of a search that can be scanned, split and saved on their own."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Protocol

import numpy as np

from fitsieve.engine.problem import Problem
from fitsieve.engine.strategy import branching_for, tighten
from fitsieve.kernels.branch import NODE_ROOM, Tree, branch
from fitsieve.kernels.layout import Cutoffs
from fitsieve.kernels.screen import Gram, Survivors
from fitsieve.kernels.walk import Stack, walk
from fitsieve.models.regression import as_subsets

BATCH = 256  # survivors to gather before the judge tightens the bound
_SUBSETS_PER_CALL = 20_000_000
_NODES_PER_CALL = 200_000


class Scratch:
    """One thread's buffers for the screens."""

    def __init__(self, problem: Problem) -> None:
        terms = len(problem.gram.terms)
        room = BATCH + terms * (terms + 1) // 2
        self.survivors = Survivors(np.empty((room, problem.most_terms), np.int64), np.empty(room))
        self._stack = Stack.allocate(len(problem.products), problem.widest)
        self._started: tuple[Gram, Stack] | None = None

    @cached_property
    def tree(self) -> Tree:
        return Tree.allocate()

    def stack_for(self, gram: Gram) -> Stack:
        if not self._started or self._started[0] is not gram:
            self._started = gram, self._stack.started_from(gram)
        return self._started[1]


class Chunk(Protocol):
    @property
    def subsets(self) -> int:
        """How many it covers, before constraints."""

    def split(self, subsets: int) -> list[Chunk]:
        """A first part of about this many subsets and the rest; or itself, if it cannot split."""

    def screen(
        self, problem: Problem, scratch: Scratch, cutoffs: Cutoffs
    ) -> tuple[int, Chunk | None]:
        """Do a few milliseconds of it. Return how many survivors it left, and what remains."""


@dataclass(frozen=True)
class Smallest:
    """The forced terms with one other, or with none: too few to be worth screening."""

    picks: int
    free: int

    @property
    def subsets(self) -> int:
        return comb(self.free, self.picks)

    def split(self, subsets: int) -> list[Chunk]:
        return [self]

    def screen(self, problem: Problem, scratch: Scratch, cutoffs: Cutoffs) -> tuple[int, None]:
        forced = problem.space.forced
        added = [(term,) for term in problem.space.free.tolist()] if self.picks else [()]
        subsets = as_subsets((*forced, *more) for more in added)
        scratch.survivors.subsets[: len(subsets)] = -1
        scratch.survivors.subsets[: len(subsets), : subsets.shape[1]] = subsets
        scratch.survivors.keys[: len(subsets)] = 0
        return len(subsets), None


@dataclass(frozen=True)
class Prefixes:
    """The subsets whose prefix (all but the last two terms) runs from `first` down to `last`."""

    first: tuple[int, ...]
    last: tuple[int, ...]
    free: int

    @classmethod
    def whole(cls, picks: int, free: int) -> Prefixes:
        return cls(
            tuple(range(free - 1, free + 1 - picks, -1)), tuple(range(picks - 1, 1, -1)), free
        )

    @property
    def subsets(self) -> int:
        pairs = comb(self.first[-1] if self.first else self.free, 2)
        return _subsets_below(self.first) + pairs - _subsets_below(self.last)

    def split(self, subsets: int) -> list[Chunk]:
        position = _subsets_below(self.last) + self.subsets - subsets
        cut = self._prefix_at(max(position, 0))
        if not self.last < cut <= self.first:
            return [self]
        after_cut = self._prefix_at(_subsets_below(cut) - 1)
        return [replace(self, last=cut), replace(self, first=after_cut)]

    def screen(
        self, problem: Problem, scratch: Scratch, cutoffs: Cutoffs
    ) -> tuple[int, Chunk | None]:
        prefix, last = np.array(self.first, np.int64), np.array(self.last, np.int64)
        found, is_done = walk(
            problem.gram, scratch.stack_for(problem.gram), cutoffs, prefix, last,
            scratch.survivors, BATCH, _SUBSETS_PER_CALL,
        )  # fmt: skip
        return found, None if is_done else Prefixes(tuple(prefix.tolist()), self.last, self.free)

    def _prefix_at(self, position: int) -> tuple[int, ...]:
        """The prefix of the subset that has `position` others below it."""
        prefix = []
        for picks in range(len(self.first) + 2, 2, -1):
            term = bisect_right(range(self.free), position, key=lambda n: comb(n, picks)) - 1
            prefix.append(term)
            position -= comb(term, picks)
        return tuple(prefix)


def _subsets_below(prefix: tuple[int, ...]) -> int:
    return sum(comb(term, len(prefix) + 2 - place) for place, term in enumerate(prefix))


@dataclass(frozen=True)
class Branches:
    """The subsets of `least` or more terms under these (fixed, free) nodes, last node first."""

    nodes: tuple[tuple[int, int], ...]
    least: int
    known: tuple[float, ...]

    @cached_property
    def subsets(self) -> int:
        return sum(1 << free.bit_count() for _, free in self.nodes)

    def split(self, subsets: int) -> list[Chunk]:
        # How many subsets a node holds says little about its cost, so deal them out evenly.
        halves = self.nodes[1::2], self.nodes[::2]
        return [replace(self, nodes=half) for half in halves if half]

    def screen(
        self, problem: Problem, scratch: Scratch, cutoffs: Cutoffs
    ) -> tuple[int, Chunk | None]:
        tighten(cutoffs, self.known)
        nodes = np.empty((len(self.nodes) + NODE_ROOM, 2), np.int64)
        nodes[: len(self.nodes)] = self.nodes
        found, pending = branch(
            problem.gram, problem.least_eigenvalue, scratch.tree, cutoffs,
            self.least, problem.most_terms, nodes,
            len(self.nodes), scratch.survivors, BATCH, _NODES_PER_CALL,
        )  # fmt: skip
        rest = tuple(map(tuple, nodes[:pending].tolist()))
        return found, replace(self, nodes=rest) if rest else None


def chunks_of(problem: Problem) -> list[Chunk]:
    """The whole search, smallest models first, since they cost little and set a first bound."""
    space, free = problem.space, problem.gram.free
    branching = branching_for(problem)
    least = branching.least if branching else space.sizes.stop
    picks = (size - len(space.forced) for size, n in space.counts.items() if n and size < least)
    chunks: list[Chunk] = [Smallest(n, free) if n < 2 else Prefixes.whole(n, free) for n in picks]
    if branching:
        chunks.append(Branches(((problem.forced_bits, (1 << free) - 1),), least, branching.known))
    return chunks


KINDS: dict[str, Callable[..., Chunk]] = {
    kind.__name__: kind for kind in (Smallest, Prefixes, Branches)
}
