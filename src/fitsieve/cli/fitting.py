"""The commands that fit something."""

from __future__ import annotations

import gc
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fitsieve.cli.options import GroupedCommand, options_for
from fitsieve.study import Study
from fitsieve.study.commands import COMMANDS
from fitsieve.study.file import read_study
from fitsieve.study.following import requested_study
from fitsieve.study.run import RunSettings


def fitting_command(name: str) -> click.Command:
    @click.command(
        name, cls=GroupedCommand, help=COMMANDS[name].summary, short_help=COMMANDS[name].summary
    )
    @click.argument("data", type=click.Path(path_type=Path))
    @options_for(*COMMANDS[name].groups)
    def command(**settings: Any) -> None:
        _run_and_show(requested_study(name, **settings))

    return command


@click.command(cls=GroupedCommand, short_help="Repeat the run that a study file describes.")
@click.argument("study", type=click.Path(path_type=Path))
@options_for(RunSettings)
def run(study: Path, **settings: Any) -> None:
    """Repeat the run that a study file describes. Every run saves one, as study.toml."""
    _run_and_show(read_study(study, **settings))


@click.command(cls=GroupedCommand, short_help="Run the whole job on a simulated river basin.")
@options_for(*COMMANDS["search"].groups)
def demo(**settings: Any) -> None:
    """Run the whole job on a simulated river basin, and leave its tables as templates.

    It takes the flags of 'fitsieve search', such as --target nitrate,ph,conductivity.
    """
    from fitsieve.workflow.demo import NEXT_STEPS, demo_study

    study = demo_study(settings)
    click.echo("The demo's river basin is simulated: none of its values are real.", err=True)
    _run_and_show(study)
    click.echo(NEXT_STEPS.format(out=study.out))


def _run_and_show(study: Study) -> None:
    from fitsieve.cli.terminal import TerminalListener, show
    from fitsieve.workflow.folder import new_folder
    from fitsieve.workflow.run import run_study

    gc.freeze()  # collecting the libraries' own objects again and again costs a tenth of a run
    with TerminalListener() as listener:
        finished = run_study(
            replace(study, out=study.out or new_folder(study.command)), {}, listener
        )
    show(finished, listener.said)
    if not finished.complete:
        raise click.exceptions.Exit(130)
