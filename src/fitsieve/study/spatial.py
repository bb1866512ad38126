"""Spatial weights and geographically weighted regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fitsieve.errors import InputError
from fitsieve.study.fields import Settings, setting
from fitsieve.study.model import TermSettings
from fitsieve.study.sieve import CheckSettings, RankSettings


@dataclass(frozen=True, kw_only=True)
class SpatialSettings(Settings):
    """Moran's I"""

    weights: Literal["nearest", "band", "inverse-distance", "contiguity"] = setting(
        "nearest", "Which locations are neighbours in the Moran check."
    )
    neighbours: int | None = setting(
        None, "How many locations are nearest (default: 8, or a third of a few).", least=1
    )
    band: float | None = setting(
        None,
        "Reach of band and inverse-distance weights, in the coordinates' units, or km for "
        "degrees (default: the least that leaves no site alone).",
        metavar="DISTANCE",
    )

    def check(self) -> None:
        if self.neighbours is not None and self.weights != "nearest":
            raise InputError(
                f"--neighbours has no meaning for --weights {self.weights}. Leave one out.",
                "neighbours",
            )
        if self.band is not None and self.weights not in ("band", "inverse-distance"):
            raise InputError("--band needs --weights band or --weights inverse-distance.", "band")
        if self.band is not None and self.band <= 0:
            raise InputError(f"--band must be above 0, not {self.band:g}.", "band")


@dataclass(frozen=True, kw_only=True)
class GwrSettings(Settings):
    """Geographically weighted regression"""

    terms: tuple[str, ...] = setting(
        (),
        "The model's terms (default: those that a search chooses). If a search found them, "
        "give its folder in place of DATA, so that validation can repeat it.",
        columns=True,
    )
    kernel: Literal["bisquare", "gaussian", "exponential"] = setting(
        "bisquare", "How a sample's weight falls with distance."
    )
    fixed: bool = setting(
        False, "One distance as the bandwidth everywhere, instead of a number of nearest samples."
    )
    bandwidth: float | None = setting(
        None,
        "Use this bandwidth instead of searching: a number of samples or, with --fixed, a "
        "distance in the coordinates' units (km for degrees).",
    )
    bandwidth_by: Literal["aicc", "cv"] | None = setting(
        None,
        "What the bandwidth search minimises: AICc, or the error at each location left out "
        "(default: AICc, or cv if sites have repeated visits).",
    )

    def check(self) -> None:
        if self.bandwidth is None:
            return
        if not 0 < self.bandwidth < float("inf"):
            raise InputError(
                f"--bandwidth must be a finite number above 0, not {self.bandwidth:g}.", "bandwidth"
            )
        if not self.fixed and self.bandwidth % 1:
            raise InputError(
                f"--bandwidth counts samples, so it cannot be {self.bandwidth:g}. "
                "For a distance, add --fixed.",
                "bandwidth",
            )


GWR_GROUPS = (GwrSettings, TermSettings, CheckSettings, RankSettings)
