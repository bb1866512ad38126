"""A GWR that follows a search: it repeats that search in its folds, so validation sees it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from fitsieve.errors import InputError
from fitsieve.study.commands import COMMANDS
from fitsieve.study.fields import settings_of
from fitsieve.study.file import read_study
from fitsieve.study.request import Study


def requested_study(command: str, /, **given: Any) -> Study:
    """For gwr, `data` may be a search's folder or its study file."""
    data = given.get("data")
    if command == "gwr" and isinstance(data, str | os.PathLike):
        path = Path(data) / "study.toml" if Path(data).is_dir() else Path(data)
        if path.suffix == ".toml" and path.is_file():
            return gwr_after(read_study(path), **given | {"data": None})
    return Study.from_settings(command, **given)


def gwr_after(search: Study, /, **given: Any) -> Study:
    """The search's table and settings, with those that are given in place of its own."""
    own = Study.from_settings("gwr", **given).changed()
    if search.command != "search":
        raise InputError(
            f"gwr can follow a search, and this run is of {search.command}. Give its table.",
            "data",
        )
    if search.pick or "terms" in own:
        raise InputError(
            "The folds can repeat only a search's automatic choice, not --pick or --terms. Leave "
            "that out, or give the table with --terms.",
            "terms",
        )
    known = {name for group in COMMANDS["gwr"].groups for name in settings_of(group)}
    # The two commands have different defaults, so the search's are spelled out.
    spelled = {
        "rank": search.ranking,
        "transforms": search.transforms or ("auto" if search.has_automatic_forms else "none"),
        "target_transform": {
            name: search.scale_for(name) or "none" for name in own.get("target", search.target)
        },
    }
    kept = {name: value for name, value in (search.changed() | spelled).items() if name in known}
    return Study.from_settings("gwr", **given | kept | own)
