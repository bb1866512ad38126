"""The checks that a linear model must pass, and how passing models are ranked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fitsieve.errors import InputError
from fitsieve.study.fields import Settings, setting

CheckName = Literal[
    "all", "none", "vif", "f", "t", "signs",
    "jarque_bera", "anderson_darling", "shapiro_wilk", "lilliefors", "omnibus",
    "breusch_pagan", "glejser", "goldfeld_quandt", "harvey_collier",
    "harvey", "moran", "durbin_watson",
]  # fmt: skip


def _threshold(help: str) -> float | None:
    return setting(None, f"{help} (default: --alpha).", metavar="P", least=0, most=1)


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    """Checks"""

    checks: tuple[CheckName, ...] = setting(
        ("all",),
        "Checks to apply; under --rank expected, residual tests only break near ties. 'all' leaves "
        "out harvey and durbin_watson: add them.",
    )
    max_vif: float = setting(5.0, "Largest variance inflation factor allowed.", least=1)
    alpha: float = setting(0.05, "Significance level of every test.", metavar="P", least=0, most=1)
    alpha_f: float | None = _threshold("Largest p of the F test")
    alpha_t: float | None = _threshold("Largest p of each slope's t test")
    alpha_normality: float | None = _threshold("Smallest p of the normality tests")
    alpha_heteroscedasticity: float | None = _threshold(
        "Smallest p of the variance tests and Harvey-Collier"
    )
    test_intercept: bool | None = setting(None, "The intercept must pass the t test too.")
    order_by: str | None = setting(
        None,
        "Row order for Goldfeld-Quandt and Harvey-Collier: 'fitted' (default), 'file' or a column.",
        metavar="ORDER",
    )
    gq_rows: int | None = setting(
        None, "Rows in each Goldfeld-Quandt group (default: a third of them).", least=2
    )
    gq_ranges: tuple[str, ...] = setting(
        (), "Positions of the two Goldfeld-Quandt groups in that order.", metavar="1-9,21-29"
    )

    def check(self) -> None:
        if "none" in self.checks and len(self.checks) > 1:
            raise InputError("--checks none cannot be combined with other checks.", "checks")
        if self.gq_ranges and self.gq_rows:
            raise InputError("Give --gq-rows or --gq-ranges, not both.", "gq_ranges")
        if self.gq_ranges:
            self.gq_positions()

    @property
    def t_level(self) -> float:
        """The significance level at which a slope is valid."""
        return self.alpha if self.alpha_t is None else self.alpha_t

    def gq_positions(self) -> tuple[int, int, int, int]:
        """First and last position of each Goldfeld-Quandt group, counted from 1."""
        ends = [end.strip() for span in self.gq_ranges for end in span.split("-")]
        if len(ends) == 4 and all(end.isdecimal() for end in ends):
            a, b, c, d = map(int, ends)
            if 1 <= a < b < c < d:
                return a, b, c, d
        raise InputError(
            "--gq-ranges takes two rising ranges that do not overlap, such as 1-9,21-29, "
            f"not {','.join(self.gq_ranges)}.",
            "gq_ranges",
        )


@dataclass(frozen=True, kw_only=True)
class RankSettings(Settings):
    """Ranking"""

    top: int | Literal["all"] = setting(
        100,
        "How many models to list; 'all' counts and lists every passing one.",
        metavar="N|all",
        least=1,
    )
    rank: Literal["expected", "adj-r2", "aicc", "bic", "press"] | None = setting(
        None, "What makes a model best (default: the least expected error on new rows)."
    )
    exact: bool = setting(
        False, "Average and rank every subset, whatever it costs, and so in each fold too."
    )
    pick: int | None = setting(
        None, "Save and report the listed model of this rank, not the first.", least=1
    )


@dataclass(frozen=True, kw_only=True)
class PassingListSettings(Settings):
    """Ranking"""

    sieve_terms: int | None = setting(
        None,
        "Most terms on the paper's passing list (default: --max-terms, or as many as stay quick).",
        least=1,
    )
