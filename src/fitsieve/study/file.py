"""study.toml: a Study on disk."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from fitsieve.errors import InputError
from fitsieve.study.commands import COMMANDS
from fitsieve.study.fields import settings_of
from fitsieve.study.request import Study

# A file leaves out the defaults, so changing one, like renaming a setting, takes a new version.
FORMAT_VERSION = 2

_DEFAULTS_OF_VERSION_1 = {
    "rank": "adj-r2",
    "transforms": "none",
    "target_transform": "none",
    "gpr_prior": False,
    "interval": "jackknife+",
}
_COMPARED_IN_VERSION_1 = ("mean", "mlr", "stepwise", "search", "pcr", "gpr", "ann")
_ALL_OF_VERSION_1 = (
    "mean", "mlr", "stepwise", "search", "pcr", "ridge", "lasso", "pls",
    "vote", "poly", "gwr", "gpr", "ann",
)  # fmt: skip


def study_text(study: Study, folder: Path) -> str:
    """The study file for `folder`. Its paths are relative, so a project can move as a whole."""
    content: dict[str, Any] = {"format_version": FORMAT_VERSION, "command": study.command}
    changed, groups = study.changed(), COMMANDS[study.command].groups
    content |= {name: None for group in groups for name in settings_of(group) if name in changed}
    for name, value in changed.items():  # into those places, which have the order of --help
        content[name] = _relative(value, folder) if isinstance(value, Path) else value
    return "# Repeat this run with: fitsieve run study.toml\n" + tomli_w.dumps(content)


def read_study(path: Path, **overrides: Any) -> Study:
    """Read a study file. Settings given here replace the file's own."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not a valid study file: {error}. It must be TOML, saved as UTF-8."
        ) from error
    version = content.pop("format_version", 1)
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version!r}, and this fitsieve reads up to version "
            f"{FORMAT_VERSION}. Install a newer fitsieve."
        )
    command = str(content.pop("command", "search"))
    given = {name.replace("-", "_"): value for name, value in content.items()}
    if version == 1 and command in COMMANDS:
        given = _from_version_1(command, given)
    for name, item in settings_of(Study).items():
        if Path in item.kinds and isinstance(given.get(name), str):
            given[name] = Path(os.path.normpath(path.resolve().parent / given[name]))
    try:
        return Study.from_settings(command, **(given | overrides))
    except InputError as error:
        raise InputError(f"{path}: {error}", error.setting) from error


def _from_version_1(command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The same request, with the defaults that it relied on spelled out."""
    known = {name for group in COMMANDS[command].groups for name in settings_of(group)}
    lacking = {n: v for n, v in _DEFAULTS_OF_VERSION_1.items() if n in known and not given.get(n)}
    if command == "compare":
        methods = settings_of(Study)["methods"].parse(given.get("methods"))
        if "all" in methods:
            lacking["methods"] = _ALL_OF_VERSION_1
        elif not methods and not given.get("preset"):
            lacking["methods"] = _COMPARED_IN_VERSION_1
    return given | lacking


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    if path.parts[:2] != folder.parts[:2]:  # another drive or tree: they will not move together
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()
