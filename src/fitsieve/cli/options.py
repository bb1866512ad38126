"""Flags, generated from the settings."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fitsieve.study.fields import Setting, Settings, settings_of, split_list

_METAVARS = {int: "N", float: "NUMBER", Path: "FILE", str: "TEXT"}


class _SettingOption(click.Option):
    def __init__(self, *declarations: Any, heading: str, **attributes: Any) -> None:
        super().__init__(*declarations, **attributes)
        self.heading = heading


class GroupedCommand(click.Command):
    """A command whose help lists its flags under the heading of their group."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def options_for(*groups: type[Settings]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a click callback these groups' flags. It receives only those that were typed."""
    declared = {
        item.name: (item, group.__doc__ or "Options")
        for group in groups
        for item in settings_of(group).values()
        if item.name != "data"  # always the positional argument
    }

    def decorate(callback: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(callback)
        def with_typed_settings(**values: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            for name, (item, _) in declared.items():
                typed = values.pop(name)
                if source(name) is click.core.ParameterSource.COMMANDLINE:
                    values[name] = _joined(item, typed) if item.can_repeat else typed
            return callback(**values)

        command: Callable[..., Any] = with_typed_settings
        for item, heading in reversed(declared.values()):
            command = click.option(
                _flags(item), item.name, cls=_SettingOption, heading=heading, **_attributes(item)
            )(command)
        return command

    return decorate


def _joined(item: Setting, repeats: tuple[str, ...]) -> list[str]:
    if item.is_list_of_lists:
        return list(repeats)
    return [piece for text in repeats for piece in split_list(text)]


def _flags(item: Setting) -> str:
    can_be_on = bool in item.kinds and item.default is not False
    return f"{item.flag}/--no-{item.flag[2:]}" if can_be_on else item.flag


def _attributes(item: Setting) -> dict[str, Any]:
    if bool in item.kinds:
        return {"is_flag": True, "help": item.help}
    help = item.help
    metavar = item.metavar or ("A,B" if item.is_list else _METAVARS.get(item.kinds[0], "TEXT"))
    if item.choices and item.is_list:
        help += f" From: {', '.join(item.choices)}."
    elif item.choices and not item.metavar:
        metavar = "|".join(item.choices)
    if item.default not in (None, ()):
        shown = ",".join(map(str, item.default)) if item.is_list else item.default
        help += f" [default: {shown}]"
    return {"multiple": item.can_repeat, "metavar": metavar, "help": help}
