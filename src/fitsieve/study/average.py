"""The average over models."""

from __future__ import annotations

from dataclasses import dataclass

from fitsieve.study.fields import Settings, setting, shared
from fitsieve.study.model import TermSettings, TransformName
from fitsieve.study.sieve import RankSettings


@dataclass(frozen=True, kw_only=True)
class AverageSettings(Settings):
    """Average"""

    curved: bool = setting(True, "Bend the average where the data support it.")
    exact: bool = shared(RankSettings, "exact")


@dataclass(frozen=True, kw_only=True)
class AveragedTermSettings(Settings):
    """Terms"""

    max_terms: int | None = shared(TermSettings, "max_terms")
    transforms: tuple[TransformName, ...] = shared(TermSettings, "transforms")
    force: tuple[str, ...] = shared(TermSettings, "force")
    exclusive: tuple[tuple[str, ...], ...] = shared(TermSettings, "exclusive")
    together: tuple[tuple[str, ...], ...] = shared(TermSettings, "together")
    circular: tuple[str, ...] = shared(TermSettings, "circular")

    def check(self) -> None:
        TermSettings(transforms=self.transforms).check()


AVERAGE_GROUPS = (AverageSettings, AveragedTermSettings)
