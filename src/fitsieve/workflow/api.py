"""The Python interface: the commands as functions, with the same settings as keywords."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitsieve.errors import InputError, suggestion
from fitsieve.models.table import ModelTable
from fitsieve.readers import Tables
from fitsieve.readers.recipe import take_tables
from fitsieve.report.headline import headline
from fitsieve.report.model_tables import model_frame, own_models
from fitsieve.result import Result
from fitsieve.study import Study
from fitsieve.study.commands import COMMANDS
from fitsieve.study.fields import settings_of
from fitsieve.study.file import read_study
from fitsieve.study.following import gwr_after, requested_study
from fitsieve.workflow.listeners import PlainListener
from fitsieve.workflow.output import save_results
from fitsieve.workflow.run import run_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Result):
    """A result, with the things that one does next."""

    inputs: Tables = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, inputs: Tables) -> Analysis:
        parts = {item.name: getattr(result, item.name) for item in fields(result)}
        return cls(**parts, inputs=inputs)

    @property
    def models(self) -> ModelTable | None:
        """The listed linear models, best first. `models[0]` is one model's full fit."""
        return self.listed_models

    @property
    def table(self) -> pd.DataFrame:
        """The listed models, as in models.csv."""
        if (own := own_models(self)) is not None:
            return own
        models = self.ranked_models
        return pd.DataFrame() if models is None else model_frame(self, models, listing=models)

    def predict(self, data: Any, **settings: Any) -> pd.DataFrame:
        """Predictions with intervals, for a DataFrame or a file of raw columns."""
        from fitsieve.workflow.prediction import predict

        return predict(self, data, **settings)

    @property
    def figures(self) -> Mapping[str, Callable[[], Figure]]:
        from fitsieve.report.page import figures

        return figures(self)

    def figure(self, name: str) -> Figure:
        """One of the report's figures, by its name in `figures`."""
        makers = self.figures
        if name not in makers:
            raise InputError(f"There is no figure {name!r}. {suggestion(name, makers)}")
        return makers[name]()

    def save(self, out: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the report, the workbook and the other files of a command-line run."""
        study = replace(self.study, overwrite=overwrite)
        save_results(study, [self], Path(out), self.inputs, self.complete)

    def __repr__(self) -> str:
        return "\n".join([*headline(self), *self.warnings])

    def _repr_html_(self) -> str:
        from fitsieve.report.page import notebook_html

        return notebook_html(self)


class Analyses(list[Analysis]):
    """One analysis for each target; with `by`, that of all rows and then one for each value."""

    @property
    def transfer(self) -> pd.DataFrame:
        """The error of each value's model on each other value's rows; empty without `by`."""
        from fitsieve.report.transfer import transfer_frame

        return transfer_frame(self)


def run(study: str | os.PathLike[str], **settings: Any) -> Any:
    """Repeat the run that a study file describes. Settings given here replace the file's."""
    return _execute(lambda given: read_study(Path(study), **given), settings)


def _execute(build: Callable[[dict[str, Any]], Study], settings: dict[str, Any]) -> Any:
    """Tables and a Dask client stand beside the study, since a study file cannot hold them."""
    given = {name: value for name, value in settings.items() if value is not None}
    tables = take_tables(given)
    client = None if isinstance(given.get("cluster"), str) else given.pop("cluster", None)
    listener = PlainListener(given.pop("verbose", False))
    finished = run_study(build(given), tables, listener, client=client)
    analyses = Analyses(Analysis.of(result, tables) for result in finished.results)
    is_single = len(finished.study.target) == 1 and finished.study.by is None
    return analyses[0] if is_single else analyses


def _command(name: str) -> Callable[..., Any]:
    def command(data: Any, **settings: Any) -> Any:
        if name == "gwr" and isinstance(data, Analysis):
            return _execute(
                lambda given: gwr_after(data.study, **given), {**data.inputs, **settings}
            )
        return _execute(lambda given: requested_study(name, **given), {"data": data, **settings})

    groups = COMMANDS[name].groups
    keywords = [item for group in groups for item in settings_of(group).values()][1:]
    command.__name__ = command.__qualname__ = name
    command.__doc__ = (
        f"{COMMANDS[name].summary}\n\n`data` is a DataFrame or a path, as are the other tables. "
        "Returns an Analysis, or a list of them\nfor several targets or with `by`. Files are "
        "written only if `out` is given.\n\nKeywords:\n"
        + "".join(f"    {item.name}: {item.help}\n" for item in keywords)
        + "    verbose: Print what the command line announces.\n"
    )
    return command


search = _command("search")
average = _command("average")
stepwise = _command("stepwise")
pcr = _command("pcr")
poly = _command("poly")
vote = _command("vote")
gwr = _command("gwr")
compare = _command("compare")
