"""What a fitting command prints."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Self

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text

from fitsieve.cli.console import new_console, table_of
from fitsieve.methods.search.details import SearchDetails
from fitsieve.methods.search.ranking import Ranking
from fitsieve.models.checks import title_of
from fitsieve.models.table import ModelTable
from fitsieve.report.headline import headline
from fitsieve.report.model_tables import search_details
from fitsieve.result import Result
from fitsieve.runtime import Listener
from fitsieve.wording import figure
from fitsieve.workflow.run import Run

_SHOWN = 5
_MOST_ROWS, _MOST_COLUMNS = 12, 7


class TerminalListener(Listener):
    def __init__(self) -> None:
        self._console = new_console(stderr=True)
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._bars = Progress(
            *columns, console=self._console, transient=True, disable=not self._console.is_terminal
        )
        self.said: set[str] = set()
        self._stage: tuple[str, TaskID] | None = None

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def announce(self, message: str) -> None:
        self.said.add(message)
        self._console.print(message, soft_wrap=True)

    def progress(self, stage: str, done: float, total: float) -> None:
        if self._stage is None or self._stage[0] != stage:
            if self._stage:
                self._bars.remove_task(self._stage[1])
            self._stage = stage, self._bars.add_task(stage)
        self._bars.update(self._stage[1], completed=done, total=total)


def show(run: Run, said: Collection[str]) -> None:
    """`said` is what was announced on the way, and need not be repeated."""
    console = new_console()
    for result in run.results:
        console.print()
        if len(run.results) > 1:
            console.rule(Text(result.title))
        _show_result(console, result, said)
    if run.study.by:
        from fitsieve.report.transfer import transfer_sentences  # imports matplotlib

        for sentence in transfer_sentences(run.results):
            console.print(f"\n{sentence}", soft_wrap=True)
    console.print(f"\nResults are in {run.folder}: open report.html there.", soft_wrap=True)


def _show_result(console: Console, result: Result, said: Collection[str]) -> None:
    def say(sentences: Any, style: str = "") -> None:
        for sentence in sentences:
            console.print(sentence, style=style, soft_wrap=True)

    details, search = result.outcome.details, search_details(result)
    for sentence in dict.fromkeys([*headline(result), *result.warnings]):
        say([sentence], "yellow" if sentence in result.warnings else "")
    console.print()
    if search and search.ranking:
        _show_sizes(console, search.ranking)
    elif search:
        _show_search(console, search)
    elif details and (tables := details.tables()):
        console.print(table_of(next(iter(tables.values())).iloc[:_MOST_ROWS, :_MOST_COLUMNS]))
    say((note for note in result.notes if note not in said), "dim")
    if search and search.advice:
        say(["", "What to try next:", *(f"  - {line}" for line in search.advice)])


def _show_sizes(console: Console, ranking: Ranking) -> None:
    if not (rows := ranking.by_size()):
        return
    found, regression = pd.DataFrame(rows), ranking.models.regression
    variables = {c.name: c.variables[0] for c in regression.candidates if len(c.terms) == 1}
    table = {
        "size": found["size"],
        "variables of the best model": [
            ", ".join(variables.get(name, name) for name in names) for names in found["terms"]
        ],
        "adj. R2": found["r2_adj"].map("{:.3f}".format),
    }
    if ranking.errors:
        table["validated RMSE"] = found["validated_rmse"].map(figure)
    if ranking.scaled_errors:
        heading = f"for {regression.scale.label(regression.data.target)}"
        table[heading] = found["validated_rmse_on_scale"].map(figure)
    console.print(table_of(pd.DataFrame(table)))
    if ranking.errors:
        console.print("Each error is that of always taking so many terms.", style="dim")


def _show_search(console: Console, search: SearchDetails) -> None:
    if len(search.passing):
        console.print(table_of(_summary(search.passing)))
        return
    census = search.census
    source = "all" if census.exact else "a sample of"
    console.print(f"Each check taken alone, on {source} {len(census):,} models:")
    rates = {title_of(name): f"{rate:.1%}" for name, rate in census.pass_rates.items()}
    console.print(table_of(pd.DataFrame({"check": list(rates), "pass": list(rates.values())})))
    misses = search.nearest_misses.take(slice(_SHOWN))
    failures = [", ".join(map(title_of, failed)) for failed in misses.failed_checks]
    console.print("Nearest misses:")
    console.print(table_of(_summary(misses).assign(fails=failures)))


def _summary(models: ModelTable) -> pd.DataFrame:
    best = models.take(slice(_SHOWN))
    return pd.DataFrame({
        "#": range(1, len(best) + 1),
        "terms": [" + ".join(names) for names in best.names],
        "adj. R2": [f"{value:.3f}" for value in best.r2_adj],
        "max VIF": [f"{value:.2f}" for value in best.statistic("vif")],
    })  # fmt: skip
