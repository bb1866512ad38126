"""How a setting is declared and checked. Flags, study files and Python all come through here."""

from __future__ import annotations

import csv
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from fitsieve.errors import InputError, suggestion
from fitsieve.wording import flag_of


class ByTarget(str):
    """The kind of a setting that takes NAME=VALUE entries, as text, a list or a mapping."""


def setting(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    least: float | None = None,
    most: float | None = None,
    columns: bool = False,
) -> Any:
    """Declare a setting. Its annotation decides how it is parsed and what its flag looks like.

    Annotations may be str, int, float, bool, Path, a Literal of choices, `tuple[X, ...]` of
    those, or unions. `columns` marks a list of column names, which may hold commas.
    """
    about = {"help": help, "metavar": metavar, "least": least, "most": most, "columns": columns}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Setting:
    """One declared setting, as the command line and the page see it."""

    name: str
    annotation: Any
    default: Any
    help: str
    metavar: str | None
    least: float | None
    most: float | None
    columns: bool

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def kinds(self) -> tuple[Any, ...]:
        """The annotation's alternatives, without None."""
        return _alternatives(self.annotation)

    @property
    def is_list(self) -> bool:
        return get_origin(self.kinds[0]) is tuple

    @property
    def can_repeat(self) -> bool:
        """Whether its flag may be given several times."""
        return self.is_list or ByTarget in self.kinds

    @property
    def is_list_of_lists(self) -> bool:
        return self.is_list and get_origin(get_args(self.kinds[0])[0]) is tuple

    @property
    def choices(self) -> tuple[str, ...]:
        kind = get_args(self.kinds[0])[0] if self.is_list else self.kinds[0]
        return get_args(kind) if get_origin(kind) is Literal else ()

    def parse(self, value: Any) -> Any:
        """`value` as this setting's type, or an InputError that says what is allowed."""
        if value is None:
            return self.default
        if self.is_list_of_lists and isinstance(value, str):
            value = [value]
        return self._parse_as(self.annotation, value)

    def _parse_as(self, annotation: Any, value: Any) -> Any:
        kinds = _alternatives(annotation)
        if get_origin(kinds[0]) is tuple:
            return tuple(self._parse_as(get_args(kinds[0])[0], item) for item in _items(value))
        for kind in kinds:
            parsed = _convert(kind, value)
            if parsed is not None:
                self._check_range(parsed)
                return parsed
        allowed = " or ".join(map(_describe, kinds))
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        hint = f" {suggestion(str(value), words)}" if len(words) > 4 else ""
        raise InputError(f"{self.flag} takes {allowed}, not {value!r}.{hint}", self.name)

    def _check_range(self, value: Any) -> None:
        if isinstance(value, bool) or not isinstance(value, int | float):
            return
        if self.least is not None and value < self.least:
            raise InputError(f"{self.flag} must be at least {self.least}, not {value}.", self.name)
        if self.most is not None and value > self.most:
            raise InputError(f"{self.flag} must be at most {self.most}, not {value}.", self.name)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A group of settings. A group that has rules across its fields overrides `check`."""

    def check(self) -> None:
        """Raise InputError if this group's values contradict each other."""


def settings_of(group: type[Settings]) -> dict[str, Setting]:
    return _declared(cast(Any, group))  # mypy takes a dataclass itself to be unhashable


@cache
def _declared(group: type[Settings]) -> dict[str, Setting]:
    hints = get_type_hints(group)
    return {
        item.name: Setting(item.name, hints[item.name], item.default, **item.metadata)
        for item in fields(group)
    }


def shared(group: type[Settings], name: str) -> Any:
    """Declare a setting that another group defines, for a command that takes only a few of them."""
    item = next(item for item in fields(group) if item.name == name)
    return field(default=item.default, metadata=item.metadata)


def split_list(text: str) -> list[str]:
    """Split at commas; double quotes keep a name that holds one together."""
    pieces = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [piece.strip() for piece in pieces if piece.strip()]


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, str):
        return split_list(value)
    return value if isinstance(value, Iterable) else [value]


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) in (Union, UnionType):
        return tuple(kind for kind in get_args(annotation) if kind is not NoneType)
    return (annotation,)


def _convert(kind: Any, value: Any) -> Any:
    """`value` as `kind`, or None if it is not one."""
    if get_origin(kind) is Literal:
        spelled = str(value).lower().replace("_", "-")
        return next((w for w in get_args(kind) if w.lower().replace("_", "-") == spelled), None)
    if kind is bool or isinstance(value, bool):
        return value if kind is type(value) else None
    if kind is ByTarget:
        pairs = value.items() if isinstance(value, Mapping) else ()
        entries = [f"{name}={choice}" for name, choice in pairs] or map(str, _items(value))
        quoted = (
            '"' + entry.replace('"', '""') + '"' if "," in entry else entry for entry in entries
        )
        return ",".join(quoted)
    if kind is Path:
        return Path(value) if isinstance(value, str | os.PathLike) else None
    if kind is str:
        return str(value) if isinstance(value, str) or not isinstance(value, Iterable) else None
    if kind is int and not isinstance(value, str | numbers.Integral):
        return None
    try:
        number = kind(value)
    except (TypeError, ValueError):
        return None
    return None if math.isnan(number) else number


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return ", ".join(get_args(kind))
    names = {int: "a whole number", float: "a number", bool: "true or false", Path: "a path"}
    return names.get(kind, "text")
