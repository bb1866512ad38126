"""The commands that fit something, and the groups of settings that each one takes."""

from __future__ import annotations

from dataclasses import dataclass

from fitsieve.study.average import AVERAGE_GROUPS, AverageSettings
from fitsieve.study.compare import CompareSettings
from fitsieve.study.fields import Settings
from fitsieve.study.model import ResponseSettings, TermSettings
from fitsieve.study.poly import POLY_GROUPS
from fitsieve.study.prediction import PredictionSettings
from fitsieve.study.reading import ReadingSettings
from fitsieve.study.roles import RoleSettings
from fitsieve.study.run import RunSettings, SeedSettings
from fitsieve.study.sieve import CheckSettings, PassingListSettings, RankSettings
from fitsieve.study.spatial import GWR_GROUPS, SpatialSettings
from fitsieve.study.stepwise import PCR_GROUPS, STEPWISE_GROUPS
from fitsieve.study.validation import ValidationSettings
from fitsieve.study.vote import VOTE_GROUPS, EemSettings


@dataclass(frozen=True)
class Command:
    summary: str
    own_groups: tuple[type[Settings], ...]

    @property
    def groups(self) -> tuple[type[Settings], ...]:
        return (
            RoleSettings,
            *self.own_groups,
            ResponseSettings,
            SpatialSettings,
            ValidationSettings,
            PredictionSettings,
            ReadingSettings,
            EemSettings,
            SeedSettings,
            RunSettings,
        )


_LINEAR = (TermSettings, CheckSettings, RankSettings)
_ALL = (
    CompareSettings,
    *_LINEAR,
    AverageSettings,
    *PCR_GROUPS,
    *POLY_GROUPS,
    *VOTE_GROUPS,
    *GWR_GROUPS,
)

# Each name is also a module under fitsieve.methods that defines METHOD.
COMMANDS = {
    "search": Command(
        "Try every subset, and choose the short equation that should predict best.",
        (*_LINEAR, PassingListSettings),
    ),
    "average": Command(
        "Average over every model, for the most accurate predictions.", AVERAGE_GROUPS
    ),
    "stepwise": Command("Run the stepwise selection methods side by side.", STEPWISE_GROUPS),
    "pcr": Command("Run the selection methods on principal components.", PCR_GROUPS),
    "poly": Command("Build a multivariate polynomial, with importance ratios.", POLY_GROUPS),
    "vote": Command("Find a few useful variables among thousands by voting.", VOTE_GROUPS),
    "gwr": Command("Fit a geographically weighted regression.", GWR_GROUPS),
    "compare": Command("Score several methods on the same splits.", tuple(dict.fromkeys(_ALL))),
}
