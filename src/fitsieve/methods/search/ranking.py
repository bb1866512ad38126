"""The models in order of expected error, and what validation then found of each size."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fitsieve.engine.evidence import Average
from fitsieve.engine.space import Space
from fitsieve.methods.linear_average import how_averaged
from fitsieve.models.fit import LinearFit
from fitsieve.models.table import ModelTable
from fitsieve.wording import counted, figure

AVERAGE = "average"  # the name of `fitsieve average` among the rivals


def size_name(size: int) -> str:
    """The name among the rivals of the best model of this size."""
    return counted(size, "term")


@dataclass(frozen=True, kw_only=True, eq=False)
class Ranking:
    """Every listed model meets the checks on its terms."""

    models: ModelTable
    best_of_size: ModelTable
    chosen: LinearFit | None
    average: Average
    most_averaged: int  # terms in a model of the average
    space: Space
    searched: int  # the free terms that competed
    errors: Mapping[str, float] = field(default_factory=dict)  # held-out RMSE of the rivals
    scaled_errors: Mapping[str, float] = field(default_factory=dict)  # on a transformed scale
    clearly_better: tuple[str, ...] = ()  # the rivals that beat the chosen model beyond doubt

    @property
    def is_exhaustive(self) -> bool:
        return self.searched == len(self.space.free)

    def by_size(self) -> list[dict[str, Any]]:
        """The best model of each size, and the validated error of always choosing that size."""
        table = self.best_of_size
        rows = zip(table.sizes.tolist(), table.names, table.r2_adj, strict=True)
        return [
            {
                "size": size,
                "terms": names,
                "r2_adj": r2_adj,
                "validated_rmse": self.errors.get(size_name(size), math.nan),
                "validated_rmse_on_scale": self.scaled_errors.get(size_name(size), math.nan),
            }
            for size, names, r2_adj in rows
        ]

    def sentences(self) -> Iterator[str]:
        if AVERAGE in self.clearly_better:
            yield (
                "Averaging would predict clearly better, with a validated RMSE of about "
                f"{figure(self.errors[AVERAGE])}: if you need no equation, run 'fitsieve average'."
            )
        among = f"all {counted(self.space.total, 'model')}"
        if not self.is_exhaustive:
            among = f"the models of the {self.searched} most promising terms"
        if self.space.total > 1:
            yield (
                f"The search ranked {among} by expected error on new rows, as judged by the "
                f"average of {how_averaged(self.average, self.most_averaged)}."
            )
        if self.chosen and self.chosen.terms and self.chosen.key > self.models.keys.min():
            yield "The chosen one is about as good as the best, which fails a residual test."

    def to_json(self) -> dict[str, Any]:
        names = [candidate.name for candidate in self.models.regression.candidates]
        average = {
            "exact": self.average.exact,
            "most_terms": self.most_averaged,
            "inclusion": dict(zip(names, self.average.inclusion.tolist(), strict=True)),
            "validated_rmse": self.errors.get(AVERAGE),
        }
        return {"by_size": self.by_size(), "average": average, "terms_searched": self.searched}
