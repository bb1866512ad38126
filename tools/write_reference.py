"""Write docs/reference.md from the settings' declarations, the commands and the public names."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import fitsieve
from fitsieve import estimators
from fitsieve.cli.program import program
from fitsieve.study.commands import COMMANDS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"

OPENING = """\
# Reference

`python tools/write_reference.py` writes this page. `fitsieve COMMAND --help` shows the same flags.

A setting has one name everywhere: `--max-terms 4` on the command line is `max_terms = 4` in a study
file and `max_terms=4` in Python. Lists are separated by commas. The exit status is 0 for a finished
run, even if no model passes; 2 for bad input; and 130 if the run was stopped.
"""

STUDY_FILE = """\
## The study file

Every run saves its settings as `study.toml`, and `fitsieve run study.toml` repeats it. Paths are
relative to the file. The settings under "Run" change no result, so they are not saved.

```toml
format_version = 2
command = "search"
data = "lakes.csv"
target = ["CL"]
target_transform = "log10"
max_terms = 4
exclusive = [["LakeArea", "BASINAREA"]]
```
"""

RESULT_KEYS = {
    "format, format_version": '`"fitsieve result"` and 2. Keys may be added; none changes meaning '
    "within a version",
    "command, target, rows": "What was run, and on how many rows",
    "part, unit, scale": "The value of `--by` and the target's unit, or null; the `kind`, `power` "
    "and `unit` of the transform that the coefficients are on",
    "complete, exact": "False after a stop; false for a heuristic, a sample or a shortlist",
    "equation": "The chosen model in words, or null",
    "chosen": "A linear model's `terms`, `intercept`, `coefficients`, `r2` and `r2_adj`, its "
    "[`effects`](drivers.md#effects), its textbook `table`, its `checks` and its `failed_checks`",
    "validation": "The held-out `rmse` and other [scores](predict.md#evaluationcsv), "
    "its likely range (`rmse_lower`, `rmse_upper`), "
    "`rmse_of_mean` for predicting the mean, `luck_p`, `stability`, and the headline's "
    "`sentences`. What was not run is null",
    "drivers": "Each [family](drivers.md) as in drivers.csv, the firmest first; "
    "null for a method that has none",
    "trend": "The [test of a trend](drivers.md#trends), or null: "
    "`slope`, `lower`, `upper`, `per`, `p` and `serial`",
    "importance": "Each variable's importance ratio",
    "counts, models": "How many models were tried and passed (null if not counted), how many "
    "the sieve covered (`sieved`), and those "
    "listed, best first. Under `--rank expected`, a listed model may fail residual tests",
    "by_size, average, terms_searched": "Under `--rank expected`: the best model of each size, "
    "with its `validated_rmse`; each term's `inclusion` in the average; how many terms competed",
    "best_of_size, pass_rates, nearest_misses, advice": "Of the sieve. Other methods add keys of "
    "their own",
    "warnings, notes": "What a reader must know; what reading and planning did",
    "seconds, provenance": "Each stage's time; the data's name and SHA-256, the seed and versions",
    "study, files": "The settings' fingerprint, and the files that the run wrote",
}

ANALYSIS = {
    "model, fit": "The chosen model, or None; and its statistics, if it is linear",
    "models, table": "The listed linear models, best first; and the same as a DataFrame",
    "validation": "`held_out`, `luck` and `stability`",
    "drivers, effects, trend": "[What matters](drivers.md); `drivers.table()` is drivers.csv",
    "predictions, predict(data)": "For the fitted or `predict=` rows; and for any others",
    "warnings, notes": "As in result.json",
    "figures, figure(name)": "The report's figures, for matplotlib",
    "save(out), to_json()": "Write a run's files; the findings of result.json",
}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    text = [f"| {' | '.join(line)} |\n" for line in lines]
    return "".join([text[0], "|---" * len(headings) + "|\n", *text[1:]])


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def keyed(heading: str, meanings: dict[str, str]) -> str:
    rows = ((code(names.split(", ")), meaning) for names, meaning in meanings.items())
    return table([heading, "Holds"], rows)


def commands() -> dict[str, click.Command]:
    context = click.Context(program)
    found = {name: program.get_command(context, name) for name in program.list_commands(context)}
    return {name: command for name, command in found.items() if command}


def command_rows() -> Iterator[tuple[str, str]]:
    for name, command in commands().items():
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        yield code([" ".join([name, *arguments])]), command.get_short_help_str(200)


def flag_sections() -> Iterator[str]:
    """Each flag once, under its heading, with the commands that take it."""
    takers: dict[str, dict[tuple[str, str], list[str]]] = {}
    for name, command in commands().items():
        for option in command.params:
            record = option.get_help_record(click.Context(command))
            if isinstance(option, click.Option) and record and name != "demo":
                heading = getattr(option, "heading", f"Only for {name}")
                takers.setdefault(heading, {}).setdefault(record, []).append(name)
    for heading, flags in sorted(takers.items(), key=lambda item: item[0].startswith("Only")):
        usual = max(flags.values(), key=list(flags.values()).count)
        rows = (
            (code([flag]), plain(help) + ("" if names == usual else f" For {whom(names)}."))
            for (flag, help), names in flags.items()
        )
        scope = "" if heading.startswith("Only") else f"For {whom(usual)}.\n\n"
        yield f"### {heading}\n\n{scope}{table(['Flag', 'Meaning'], rows)}"


def plain(text: str) -> str:
    return text.replace("*", r"\*").replace("<", "&lt;")


def whom(names: Sequence[str]) -> str:
    lacking = [name for name in COMMANDS if name not in names]
    if len(lacking) > 1:
        return code(names)
    others = code(name for name in names if name not in COMMANDS)
    return (
        "every method" + f" but {code(lacking)}" * bool(lacking) + f", and {others}" * bool(others)
    )


def python_rows() -> Iterator[tuple[str, str]]:
    for name in fitsieve.__all__:
        item = getattr(fitsieve, name)
        if inspect.isfunction(item):
            yield code([f"{name}({', '.join(parameters(item))})"]), summary(item)
        elif inspect.isclass(item):
            yield code([name]), summary(item)


def parameters(function: Any) -> Iterator[str]:
    for parameter in inspect.signature(function).parameters.values():
        yield str(parameter.replace(annotation=parameter.empty))


def summary(item: Any) -> str:
    return plain(" ".join((inspect.getdoc(item) or "").split("\n\n")[0].split()))


def estimator_rows() -> Iterator[tuple[str, str]]:
    for name in estimators.__all__:
        if name.endswith("Regressor"):
            yield code([name]), code(getattr(estimators, name)().get_params())


def page() -> str:
    parts = [
        OPENING,
        "## Commands\n\n" + table(["Command", "Job"], command_rows()),
        f"## Flags\n\nThe methods are {code(COMMANDS)}. `demo` takes the flags of `search`.\n",
        *flag_sections(),
        STUDY_FILE,
        "## result.json\n\n" + keyed("Key", RESULT_KEYS),
        "## Python\n\nThese are in `fitsieve`. A table is a DataFrame or a path, and `signs` may "
        "be a dict. A method writes\nfiles only if `out` is given, and `verbose=True` prints what "
        "the command line announces.\n",
        table(["Name", "Job"], python_rows()),
        "A method returns an `Analysis`; or a list of them, for several targets or with `by`.\n",
        keyed("Attribute", ANALYSIS),
        "### Estimators\n\nThese are in [`fitsieve.estimators`](estimators.md).\n",
        table(["Estimator", "Parameters"], estimator_rows()),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
