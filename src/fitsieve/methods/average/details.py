"""What the average is made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitsieve.engine.evidence import Average
from fitsieve.methods.linear_average import how_averaged
from fitsieve.terms import Candidate
from fitsieve.validation.nested import HeldOut
from fitsieve.wording import figure, listed

if TYPE_CHECKING:
    import pandas as pd

_LIKELY = 0.9
STRAIGHT = "straight"  # the name of the average without its bend, among the rivals


@dataclass(frozen=True, kw_only=True, eq=False)
class AverageDetails:
    candidates: tuple[Candidate, ...]
    average: Average
    most_terms: int
    is_curved: bool
    errors: Mapping[str, float] = field(default_factory=dict)  # held-out RMSE of the rivals

    def validated(self, held_out: HeldOut) -> Self:
        return replace(self, errors=held_out.rival_rmse)

    def terms(self) -> list[dict[str, Any]]:
        """Likeliest first. A slope is in standard deviations, and a group has none."""
        starts = np.cumsum([0, *(len(candidate.terms) for candidate in self.candidates)])
        rows = [
            {
                "term": candidate.name,
                "probability": float(inclusion),
                "standardised_slope": float(self.average.slopes[start])
                if len(candidate.terms) == 1
                else np.nan,
            }
            for candidate, inclusion, start in zip(
                self.candidates, self.average.inclusion, starts, strict=False
            )
        ]
        return sorted(rows, key=lambda row: -row["probability"])

    def sign_warnings(self) -> tuple[str, ...]:
        """An expected sign is only a prior, which strong data overrule."""
        expected = {candidate.name: candidate.sign for candidate in self.candidates}
        contrary = [
            row["term"]
            for row in self.terms()
            if row["probability"] > _LIKELY
            and expected[row["term"]] * row["standardised_slope"] < 0
        ]
        message = f"The data overrule the expected sign of {listed(contrary)}. Review --signs."
        return (message,) if contrary else ()

    def sentences(self) -> list[str]:
        text = f"It starts from the average of {how_averaged(self.average, self.most_terms)}."
        if not self.is_curved:
            return [text.replace("starts from", "is")]
        if STRAIGHT in self.errors:
            text += f" Left straight, that has a validated RMSE of {figure(self.errors[STRAIGHT])}."
        return [text]

    def tables(self) -> Mapping[str, pd.DataFrame]:
        import pandas as pd

        return {"terms": pd.DataFrame(self.terms())}

    def to_json(self) -> dict[str, Any]:
        found = {"exact": self.average.exact, "most_terms": self.most_terms, "terms": self.terms()}
        counts = {"models": self.average.subsets, "passed": None}
        return {"average": found, "counts": counts}
