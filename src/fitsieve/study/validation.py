"""The luck test and nested validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fitsieve.errors import InputError
from fitsieve.study.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ValidationSettings(Settings):
    """Validation"""

    validate: bool | None = setting(
        None,
        "Repeat the whole method on folds and shuffles (default: as far as that is quick).",
    )
    shuffles: int | None = setting(
        None, "Shuffles in the luck test; 0 for none (default: 199).", least=0, most=99_999
    )
    split: Literal["kfold", "loo", "site", "spatial", "forward", "period"] | None = setting(
        None, "How rows are held out (default: to suit --group, --time and --coords)."
    )
    folds: int | None = setting(
        None, "Number of folds (default: 10, or one for each row of a small table).", least=2
    )
    test_from: str | None = setting(
        None,
        "Fit on earlier rows, and test on those whose --time is at least this.",
        metavar="TIME",
    )
    interval: Literal["validated", "jackknife+"] = setting(
        "validated",
        "Prediction intervals: from the validated errors, or the wider ones that assume nothing "
        "of their shape.",
    )

    def check(self) -> None:
        if self.test_from is not None and (self.split or self.folds):
            raise InputError(
                "--test-from sets the test rows itself. Leave out --split and --folds.", "test_from"
            )
        if self.split == "loo" and self.folds:
            raise InputError("--split loo has one fold for each row. Leave out --folds.", "folds")
        if self.validate is False and (self.shuffles or self.split or self.folds):
            raise InputError(
                "--no-validate cannot be combined with --shuffles, --split or --folds. "
                "Leave out one or the other.",
                "validate",
            )
