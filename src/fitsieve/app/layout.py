"""Which screen each setting is on, and which few stand in front. The rest are folded away."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from fitsieve.app.draft import READING_GROUPS
from fitsieve.app.form import IN_THE_GRID, offered
from fitsieve.study.fields import Settings
from fitsieve.study.reading import FileSettings

SCREENS = {
    "data": "Data",
    "variables": "Variables",
    "method": "Method",
    "build": "Build by hand",
    "results": "Results",
    "models": "Models",
    "predict": "Predict",
}
METHOD_TITLES = {
    "search": "Every model",
    "average": "Average of models",
    "stepwise": "Stepwise",
    "pcr": "Principal components",
    "poly": "Polynomial",
    "vote": "Vote",
    "gwr": "Local regression",
    "compare": "Compare methods",
}
DATA_GROUPS = (FileSettings, *READING_GROUPS)
ROLES = ("target", "target_transform", "id", "coords", "group", "time", "by", "crs")
IN_FRONT = {
    "search": ("max_terms", "rank", "transforms", "checks"),
    "average": ("curved", "transforms"),
    "stepwise": ("max_terms", "transforms", "selections"),
    "pcr": ("components", "selections"),
    "poly": ("exponents", "max_factors", "max_terms", "logs"),
    "vote": ("finalists", "max_terms"),
    "gwr": ("terms", "kernel", "bandwidth", "fixed"),
    "compare": ("methods", "inputs", "split"),
    "predict": ("level", "limits"),
    "evaluate": ("target", "by"),
}
# Never in a fold: these have a place of their own.
ELSEWHERE = ("data", "signs", "yes")
_HEADINGS = {
    "File": "Sheet, header row, decimals and dates",
    "Reading": "Gaps, non-detects, long tables, joins and lags",
    "Data": "Rows to predict",
    "Terms": "Forced, exclusive and paired terms",
    "Checks": "Details of the checks",
    "Moran's I": "Neighbours for Moran's I",
    "Randomness": "Seed and hardware",
    "Run": "Seed and hardware",
    "Response": "Published settings",
    "Validation": "Validation and the luck test",
    "Prediction": "Intervals, limits and classes",
    "Columns (default: as in the run that made the model)": "Row names, coordinates and time",
}


@dataclass(frozen=True)
class Fold:
    heading: str
    names: list[str]


def folds(groups: Iterable[type[Settings]], shown: Iterable[str]) -> list[Fold]:
    """One fold for each group's heading, with the settings that are not `shown` already."""
    taken, found = {*shown, *ELSEWHERE}, dict[str, list[str]]()
    for group in groups:
        heading = group.__doc__ or ""
        rest = [name for name in offered([group]) if name not in taken]
        taken.update(rest)
        found.setdefault(_HEADINGS.get(heading, heading), []).extend(rest)
    return [Fold(heading, names) for heading, names in found.items() if names]


def screen_of(setting: str) -> str:
    if setting in (*ROLES, *IN_THE_GRID, "signs"):
        return "variables"
    return "data" if setting in ("data", *offered(DATA_GROUPS)) else "method"
