"""What a search found, beyond its chosen model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitsieve.engine.archive import Archive
from fitsieve.engine.census import Census
from fitsieve.engine.space import Space
from fitsieve.engine.tally import subsets_of
from fitsieve.kernels.layout import PASSING, SIGNIFICANCE, SUMMARY_2
from fitsieve.methods.search.advice import advice_for
from fitsieve.methods.search.ranking import Ranking
from fitsieve.models.regression import as_subsets
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.validation.nested import HeldOut
from fitsieve.wording import counted, share

if TYPE_CHECKING:
    import pandas as pd

_CENSUS_EFFORT = 50_000  # models times the square root of the rows
_NEAR_MISSES = 10
_BLOCK_CELLS = 400_000  # models times terms, when streaming


@dataclass(frozen=True, kw_only=True, eq=False)
class SearchDetails:
    """The tables are ranked, best first. A count is None where the run did not count them all."""

    space: Space  # its `total` and `counts` by size are exact
    passing: ModelTable
    passed: int | None
    summary_2: ModelTable
    in_summary_2: int | None
    best_of_size: ModelTable  # the best passing model of each size that has one, smallest first
    fallbacks: ModelTable  # the best that meet VIF, F, t and signs, passing or not
    fallback_of_size: ModelTable  # the same for each size, if nothing passes
    archive: Archive | None
    share_done: float
    seed: int
    threads: int
    ranking: Ranking | None = None  # under --rank expected, where the sieve does not decide

    def validated(self, held_out: HeldOut) -> Self:
        if self.ranking is None:
            return self
        errors = held_out.rival_rmse
        better = tuple(filter(held_out.is_clearly_beaten_by, errors))
        scale = self.passing.regression.scale
        scaled = {name: held_out.rival(name).scaled_rmse(scale)[0] for name in errors if scale.kind}
        ranking = replace(self.ranking, errors=errors, scaled_errors=scaled, clearly_better=better)
        return replace(self, ranking=ranking)

    @cached_property
    def census(self) -> Census:
        """Taken when first asked for, since only the reports need it."""
        regression = self.passing.regression
        size = _CENSUS_EFFORT / (len(regression.data) * regression.sieve.dearness**2) ** 0.5
        return Census.take(regression, self.space, max(int(size), 200), self.seed, self.threads)

    @cached_property
    def nearest_misses(self) -> ModelTable:
        """Of the failing models seen, those that fail the fewest checks, on their terms first.

        A model that explains little fails few tests, so any with under half the best R2 go last.
        """
        regression = self.passing.regression
        seen: dict[tuple[int, ...], tuple[float, ...]] = {}
        for table in (self.fallbacks, self.fallback_of_size, self.summary_2, self.census.models):
            failed = table.findings.failed & regression.sieve.rules.required
            is_weak = 1 - table.findings.unexplained < 0.5 * self._best_r2
            distance = (
                is_weak,
                np.bitwise_count(failed & SIGNIFICANCE),
                np.bitwise_count(failed),
                table.keys,
            )
            missing = np.flatnonzero((failed != 0) & ~np.isnan(table.keys))
            for row in missing[np.lexsort([part[missing] for part in distance[::-1]])][
                :_NEAR_MISSES
            ]:
                subset = tuple(table.subsets[row][table.subsets[row] >= 0].tolist())
                seen[subset] = tuple(float(part[row]) for part in distance)
        nearest = sorted(seen, key=seen.__getitem__)[:_NEAR_MISSES]
        return ModelTable.of(regression, as_subsets(nearest))

    @property
    def _best_r2(self) -> float:
        return float(max(table.r2.max(initial=0) for table in (self.passing, self.fallbacks)))

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try next; empty if a model passes, or if none has to."""
        if self.ranking and (self.ranking.chosen or len(self.ranking.models)):
            return ()
        if len(self.passing) or self.share_done < 1:
            return ()
        return advice_for(self.fallbacks, self.summary_2)

    @property
    def listed(self) -> int:
        """How many passing models there are to write; `passing` may hold only the first."""
        return self.archive.counts[PASSING] if self.archive else len(self.passing)

    @property
    def summary_2_listed(self) -> int:
        return self.archive.counts[SUMMARY_2] if self.archive else len(self.summary_2)

    @property
    def has_own_summary_2(self) -> bool:
        """False if Summary_2 is known to be just the passing list, as it is without checks."""
        return self.passed is None or self.passed != self.in_summary_2

    def blocks(self, place: int) -> Iterator[ModelTable]:
        """The whole of the passing list or of Summary_2, even if it does not fit in memory."""
        held = self.passing if place == PASSING else self.summary_2
        step = min(5000, _BLOCK_CELLS // len(held.regression.terms))
        if self.archive is None or self.archive.counts[place] == len(held):
            for start in range(0, max(len(held), 1), step):
                yield held.take(slice(start, start + step))
            return
        for block in self.archive.blocks(place):
            for start in range(0, len(block), step):
                yield ModelTable.of(
                    held.regression, subsets_of(block[start : start + step]), Context(self.threads)
                )

    def sentences(self) -> list[str]:
        return list(self.ranking.sentences()) if self.ranking else self._of_sieve()

    def _of_sieve(self) -> list[str]:
        models, shown = counted(self.space.total, "model"), len(self.passing)
        if self.share_done < 1:
            return [f"The search covered {share(self.share_done)} of the {models}."]
        count = shown if self.passed is None else self.passed
        verb = "can be fitted"
        if self.passing.regression.sieve.required:
            verb = f"pass{'es' * (count < 2)} every check"
        if self.space.total == 1:
            return [f"The one model {'passes every check' if count else 'does not pass'}."]
        if self.passed is None:
            best = "one" if shown == 1 else f"{shown:,}"
            return [f"Of the {models}, the search proved the best {best} that {verb}."]
        return [f"Of the {models}, {f'{count:,}' if count else 'none'} {verb}."]

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {}

    def to_json(self) -> dict[str, Any]:
        misses = self.nearest_misses
        counts = {"models": self.space.total, "passed": self.passed, "summary_2": self.in_summary_2}
        if self.ranking:  # the sieve may have covered fewer sizes
            counts |= {"models": self.ranking.space.total, "sieved": self.space.total}
        return {
            "counts": counts | {"by_size": (self.ranking or self).space.counts},
            "best_of_size": self.best_of_size.records(),
            "pass_rates": {
                "exact": self.census.exact,
                "models": len(self.census),
                "checks": self.census.pass_rates,
            },
            "nearest_misses": [
                record | {"failed_checks": failed}
                for record, failed in zip(misses.records(), misses.failed_checks, strict=True)
            ],
            "advice": self.advice,
        } | (self.ranking.to_json() if self.ranking else {})
