"""The Study: one frozen request, whichever interface it came from."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fitsieve.errors import InputError, suggestion
from fitsieve.study.average import AverageSettings
from fitsieve.study.commands import COMMANDS
from fitsieve.study.compare import TAKE_EVERY_CANDIDATE, CompareSettings
from fitsieve.study.fields import setting, settings_of, split_list
from fitsieve.study.model import ResponseSettings, TermSettings
from fitsieve.study.poly import PolySettings
from fitsieve.study.prediction import PredictionSettings
from fitsieve.study.reading import ReadingSettings
from fitsieve.study.roles import RoleSettings
from fitsieve.study.run import RunSettings, SeedSettings
from fitsieve.study.sieve import CheckSettings, PassingListSettings, RankSettings
from fitsieve.study.spatial import GwrSettings, SpatialSettings
from fitsieve.study.stepwise import PcrSettings, StepwiseSettings
from fitsieve.study.validation import ValidationSettings
from fitsieve.study.vote import EemSettings, VoteSettings

# The methods whose defaults are the automatic ones, except under --preset paper.
_CHOOSE_SCALE = ("search", "average")
_RANK_BY_EXPECTED_ERROR = (*_CHOOSE_SCALE, "stepwise", "pcr", "vote", "gwr")
_CHOOSE_FORMS = (*_RANK_BY_EXPECTED_ERROR, "gpr")


@dataclass(frozen=True, kw_only=True)
class Study(
    RoleSettings,
    ReadingSettings,
    ResponseSettings,
    TermSettings,
    CheckSettings,
    RankSettings,
    PassingListSettings,
    AverageSettings,
    SpatialSettings,
    GwrSettings,
    StepwiseSettings,
    PcrSettings,
    PolySettings,
    VoteSettings,
    EemSettings,
    CompareSettings,
    ValidationSettings,
    PredictionSettings,
    SeedSettings,
    RunSettings,
):
    """Every setting of a run. Build one from user input with `Study.from_settings`."""

    command: str = setting("search", "The method to run.")

    @classmethod
    def from_settings(cls, command: str = "search", /, **given: Any) -> Study:
        """Parse and check settings given by name. None means the default."""
        if command not in COMMANDS:
            raise InputError(f"There is no command {command!r}. {suggestion(command, COMMANDS)}")
        groups = COMMANDS[command].groups
        known = {name: item for group in groups for name, item in settings_of(group).items()}
        for name in given:
            if name not in known:
                raise InputError(f"{command} has no setting {name!r}. {suggestion(name, known)}")
        study = cls(command=command, **{name: known[name].parse(given[name]) for name in given})
        for group in groups:
            group.check(study)
        if "boxcox" in study.named_scales().values() and not study.intercept:
            raise InputError(
                "Box-Cox moves the target's zero, so it needs an intercept. Leave out "
                "--no-intercept, or choose another --target-transform.",
                "target_transform",
            )
        return study

    @property
    def ranking(self) -> str:
        """--rank, or its default for this method."""
        return self.rank or ("expected" if self._is_among(_RANK_BY_EXPECTED_ERROR) else "adj-r2")

    @property
    def named_forms(self) -> tuple[str, ...]:
        """The forms that --transforms offers beside each raw column."""
        return tuple(name for name in self.transforms if name not in ("auto", "none"))

    @property
    def has_automatic_forms(self) -> bool:
        """Without an intercept, a logarithm would make the model depend on the units."""
        is_default = not self.transforms and self._is_among(_CHOOSE_FORMS)
        return self.intercept and (is_default or "auto" in self.transforms)

    def scale_for(self, target: str) -> str | None:
        """The name of this target's transform, 'auto', or None for no transform."""
        scales, default = self.named_scales(), "auto" if self._is_among(_CHOOSE_SCALE) else "none"
        kind = scales.get(target, scales.get("", default))
        return None if kind == "none" or (kind == "auto" and not self.intercept) else kind

    def _is_among(self, methods: tuple[str, ...]) -> bool:
        return self.command in methods and self.preset != "paper"

    def check_targets(self, targets: Sequence[str]) -> None:
        super().check_targets(targets)
        for target in self.named_scales():
            if target and target not in targets:
                raise InputError(
                    f"--target-transform names {target!r}, which is no target. "
                    f"{suggestion(target, targets)}",
                    "target_transform",
                )

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults, apart from those of the run itself."""
        return {
            name: getattr(self, name)
            for name, item in settings_of(Study).items()
            if getattr(self, name) != item.default
            and name not in {"command", *settings_of(RunSettings)}
        }

    def fingerprint(self) -> str:
        """The same for two studies that ask for the same results, however a list was split."""
        text = re.sub(r"[\s,'\"]", "", repr(sorted(self.changed().items())))
        return hashlib.sha256(f"{self.command}{text}".encode()).hexdigest()[:16]

    def fixing_settings(self) -> tuple[str, ...]:
        """The settings that list every term that a model can have. Empty if a method chooses."""
        methods = self.methods if self.command == "compare" else (self.command,)
        lists = [self._listing_setting(method) for method in methods if method != "mean"]
        return tuple(dict.fromkeys(["force", *lists])) if lists and all(lists) else ()

    def _listing_setting(self, method: str) -> str:
        if method == "gwr" and self.terms:
            return "terms"
        if self.together:  # a listed variable may bring others with it
            return ""
        if method in TAKE_EVERY_CANDIDATE and self.selected and self.inputs == "selected":
            return "selected"
        is_full = len(set(self.force)) == self.max_terms
        return "force" if is_full and method in ("search", "stepwise", "gwr") else ""

    def for_columns(self, names: Iterable[str]) -> Study:
        """Put back together the column names that were split at a comma of their own."""
        wholes = {tuple(split_list(name)): name for name in names if "," in name}
        lists = [name for name, item in settings_of(Study).items() if item.columns]
        rejoined: dict[str, Any] = {name: _rejoin(getattr(self, name), wholes) for name in lists}
        return replace(self, **rejoined)


def _rejoin(pieces: tuple[Any, ...], wholes: Mapping[tuple[str, ...], str]) -> tuple[Any, ...]:
    if pieces and isinstance(pieces[0], tuple):
        return tuple(_rejoin(inner, wholes) for inner in pieces)
    longest = max(map(len, wholes), default=0)
    names, start = [], 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + longest), start + 1, -1)
        end = next((end for end in ends if pieces[start:end] in wholes), start + 1)
        names.append(wholes[pieces[start:end]] if end > start + 1 else pieces[start])
        start = end
    return tuple(names)
