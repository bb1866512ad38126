"""The selection methods side by side."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import fdtrc

from fitsieve.dataset import Array, Indices
from fitsieve.methods.stepwise.paths import Path, critical_f, interval_margins
from fitsieve.models.fit import LinearFit
from fitsieve.models.regression import as_subsets
from fitsieve.models.table import ModelTable
from fitsieve.study import Study
from fitsieve.validation.nested import HeldOut
from fitsieve.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

MOST_MEASURED_TERMS = 100  # larger models along a path are listed without statistics


def not_run(refusals: Mapping[str, str]) -> list[str]:
    """Each reason once, with the methods that it stopped."""
    stopped: dict[str, list[str]] = {}
    for name, reason in refusals.items():
        stopped.setdefault(reason, []).append(name)
    return [f"Not run: {listed(names, 30)}. {reason}" for reason, names in stopped.items()]


@dataclass(frozen=True, eq=False)
class Selection:
    """Where one method ended, and how it got there."""

    name: str
    fit: LinearFit
    path: Path | None  # None for all-combinations
    best_of_size: Indices | None  # the best-fitting subset of as many terms, where it is known

    @property
    def terms(self) -> list[str]:
        return [candidate.name for candidate in self.fit.candidates]

    @cached_property
    def size_shortfall(self) -> float:
        if self.best_of_size is None:
            return math.nan
        return LinearFit.of(self.fit.regression, self.best_of_size).r2_adj - self.fit.r2_adj

    def margins(self, study: Study) -> Array:
        """The paper's tau for each term, which is valid where this is above zero."""
        found, size = self.fit.findings, len(self.terms)
        widths = np.diff(self.fit.regression.design.starts)[self.fit.subset]
        partial_f, critical = found.term_f[0, :size], critical_f(study, widths, self.fit.df)
        if self.name == "forward-sse" and study.sse_test == "f":
            return partial_f - critical
        variances = found.unexplained[0] / self.fit.df * found.term_vif[0, :size]
        return interval_margins(partial_f, critical, variances)

    @cached_property
    def steps(self) -> list[dict[str, Any]]:
        """The first model and each move, with the moved term's partial F test."""
        if self.path is None:
            return []
        subsets, moves = [set(self.path.first.tolist())], ["start"]
        for moved in self.path.steps:
            sign = "-" if moved in subsets[-1] else "+"
            moves.append(f"{sign} {self.fit.regression.candidates[moved].name}")
            subsets.append(subsets[-1] ^ {moved})
        r2, r2_adj, df = self._measure(subsets)
        with np.errstate(all="ignore"):
            widths, left = np.abs(np.diff(df)), np.minimum(df[1:], df[:-1])
            partial_f = np.abs(np.diff(r2)) / widths * left / (1 - np.maximum(r2[1:], r2[:-1]))
        p_values = [math.nan, *fdtrc(widths, left, partial_f)]
        rows = zip(moves, subsets, p_values, r2, r2_adj, strict=True)
        return [
            {"step": step, "move": move, "size": len(subset), "p_value": p, "r2": a, "r2_adj": b}
            for step, (move, subset, p, a, b) in enumerate(rows)
        ]

    def _measure(self, subsets: list[set[int]]) -> Array:
        regression = self.fit.regression
        unchecked = replace(regression.sieve, rules=regression.sieve.rules._replace(reported=0))
        small = [i for i, subset in enumerate(subsets) if len(subset) <= MOST_MEASURED_TERMS]
        table = ModelTable.of(
            replace(regression, sieve=unchecked), as_subsets(subsets[i] for i in small)
        )
        measures = np.full((3, len(subsets)), np.nan)
        measures[:, small] = table.r2, table.r2_adj, table.df
        return measures


@dataclass(frozen=True, eq=False)
class SelectionDetails:
    study: Study
    selections: tuple[Selection, ...]
    refusals: Mapping[str, str]  # the methods that could not start, with the reason
    chosen: LinearFit | None
    covered: int  # the most terms that all-combinations tried
    errors: Mapping[str, float] = field(default_factory=dict)  # held-out RMSE, by method

    def validated(self, held_out: HeldOut) -> Self:
        return replace(self, errors=held_out.rival_rmse)

    @property
    def exhaustive(self) -> Selection | None:
        return next((s for s in self.selections if s.name == "all-combinations"), None)

    @property
    def papers(self) -> list[Selection]:
        """Those of the paper's five methods that ran."""
        return [s for s in self.selections if not s.name.startswith("stepwise")]

    @property
    def agree(self) -> bool:
        return len({id(selection.fit) for selection in self.papers}) == 1

    def summary(self, selection: Selection) -> dict[str, Any]:
        fit, best = selection.fit, self.exhaustive
        return {
            "method": selection.name,
            "terms": selection.terms,
            "size": len(selection.terms),
            "r2_adj": fit.r2_adj,
            "shortfall": best.fit.r2_adj - fit.r2_adj if best else math.nan,
            "size_shortfall": selection.size_shortfall,
            "validated_rmse": self.errors.get(selection.name, math.nan),
            "failed_checks": [check.name for check in fit.failed_checks if selection.terms],
        }

    def term_rows(self, selection: Selection) -> Iterator[dict[str, Any]]:
        """One row for each coefficient. The columns of a group share its margin."""
        fit = selection.fit
        widths = [len(candidate.terms) for candidate in fit.candidates]
        margins = [math.nan] * (fit.model.intercept is not None)
        margins += np.repeat(selection.margins(self.study), widths).tolist()
        for row, tau in zip(fit.coefficients, margins, strict=True):
            yield {
                "term": row.name,
                "coefficient": row.estimate,
                "p_value": row.p_value,
                "tau": tau,
            }

    def to_json(self) -> dict[str, Any]:
        methods = {
            s.name: self.summary(s) | {"coefficients": list(self.term_rows(s)), "path": s.steps}
            for s in self.selections
        }
        return {
            "selections": {selection.name: selection.terms for selection in self.selections},
            "selection_details": methods,
            "selections_agree": self.agree if self.papers else None,
            "not_run": self.refusals,
        }

    def sentences(self, noun: str = "term") -> list[str]:
        found = [self._agreement(noun)] if len(self.papers) > 1 else []
        if self.chosen and len(self.selections) > 1:
            finders = listed(s.name for s in self.selections if s.fit is self.chosen)
            if any(s.fit is not self.chosen for s in self.papers or self.selections):
                found.append(f"The chosen model comes from {finders}.")
        return found + self._shortfalls() + not_run(self.refusals)

    def _agreement(self, noun: str) -> str:
        count = ("two", "three", "four", "five")[len(self.papers) - 2]
        subject = f"The {count} methods that test each {noun}"
        shared = [t for t in self.papers[0].terms if all(t in s.terms for s in self.papers)]
        if self.agree:
            return f"{subject} agree: they keep {listed(shared) or 'none'}."
        models = counted(len({id(selection.fit) for selection in self.papers}), "different model")
        common = f"All keep {listed(shared)}" if shared else f"No {noun} is in all of them"
        return f"{subject} disagree: they give {models}. {common}."

    def _shortfalls(self) -> list[str]:
        best = self.exhaustive
        if best is None:
            return []
        gaps = {s.name: best.fit.r2_adj - s.fit.r2_adj for s in self.selections}
        short = [f"{name} by {gap:.2g}" for name, gap in gaps.items() if gap > 1e-12]
        found = [f"Short of all-combinations in adjusted R²: {listed(short)}."] if short else []
        if larger := [s.name for s in self.selections if len(s.terms) > self.covered]:
            found.append(
                f"All-combinations stops at {counted(self.covered, 'term')}, so it is no "
                f"yardstick for the larger models of {listed(larger)}."
            )
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        summaries = pd.DataFrame([self.summary(selection) for selection in self.selections])
        for column in ("failed_checks", "terms"):
            summaries[column] = summaries[column].map(", ".join)
        terms = [{"method": s.name} | row for s in self.selections for row in self.term_rows(s)]
        steps = [{"method": s.name} | row for s in self.selections for row in s.steps]
        tables = {"selections": summaries, "selected_terms": terms, "paths": steps}
        return {stem: pd.DataFrame(rows) for stem, rows in tables.items() if len(rows)}
