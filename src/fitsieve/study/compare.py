"""Comparing methods, and the methods that only a comparison runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fitsieve.errors import InputError
from fitsieve.study.fields import Settings, setting

MethodName = Literal[
    "all", "mean", "mlr", "stepwise", "search", "average", "pcr", "ridge", "lasso", "pls",
    "vote", "poly", "gwr", "gpr", "ann",
]  # fmt: skip

TAKE_EVERY_CANDIDATE = ("mlr", "pcr", "ridge", "lasso", "pls", "gpr", "ann")


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Settings):
    """Comparison"""

    methods: tuple[MethodName, ...] = setting(
        (),
        "The methods to compare (default: mean, mlr, stepwise, search, average, pcr, gpr and ann).",
    )
    inputs: Literal["all", "selected", "both"] | None = setting(
        None, "Give the methods that select nothing all candidates (default), a selection, or both."
    )
    selector: Literal["stepwise", "search"] = setting(
        "stepwise", "The method that makes that selection, afresh on each set of training rows."
    )
    selected: tuple[str, ...] = setting(
        (), "A selection of your own, in place of --selector's.", columns=True
    )
    box_cox_refit: bool = setting(
        True, "Add a Box-Cox refit of each linear model that fails a residual test."
    )
    gpr_starts: int | None = setting(
        None, "Starts of the Gaussian process's optimiser (default: 2 to 10).", least=1, most=1000
    )
    gpr_prior: bool | None = setting(
        None,
        "Hold the Gaussian process's length scales near likely values (default: yes).",
    )
    ann_nodes: tuple[int, ...] = setting(
        (1, 2, 3, 5, 8), "Sizes of the hidden layer to choose from.", least=1, most=1000
    )

    def check(self) -> None:
        if self.selected and self.inputs == "all":
            raise InputError("--selected has no use with --inputs all. Leave one out.", "selected")
        if not self.ann_nodes:
            raise InputError("--ann-nodes needs at least one size, such as 3.", "ann_nodes")
