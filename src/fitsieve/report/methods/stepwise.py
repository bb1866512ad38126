"""The selection methods side by side."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.methods.stepwise.details import Selection, SelectionDetails
from fitsieve.models.checks import CHECK_TEXTS, title_of
from fitsieve.report import plotting
from fitsieve.report.blocks import Block, Bullets, Chart, Folded, Paragraph, Section, Table
from fitsieve.report.numbers import fixed, number, p_value
from fitsieve.report.paragraph import RANKINGS
from fitsieve.report.style import PALETTE
from fitsieve.result import Result
from fitsieve.study import Study
from fitsieve.wording import counted, listed

_MOST_DRAWN_TERMS = 40
_FACTS, _COEFFICIENTS, _CHECKS = range(3)
_INDENT = "\u2003"
_COLOURS = (*PALETTE[:6], plotting.INK)  # the seventh, yellow, is too faint for a line
_DEFINITIONS = {
    "backward-ci": "From all terms, removes the one whose confidence interval reaches furthest "
    "past zero, until every term is valid.",
    "backward-correlation": "From all terms, removes the invalid one least correlated with the "
    "target, until every term is valid.",
    "forward-correlation": "Offers each term once, the most correlated first, and keeps it if "
    "every term stays valid.",
    "forward-sse": "Of the terms that {test}, adds the one that most lowers the squared error.",
    "all-combinations": "Tries every subset of up to {covered}, and keeps the best whose terms are "
    "all valid.",
    "stepwise-aic": "From the {start} model, adds or removes the term that most lowers AIC.",
    "stepwise-bic": "From the {start} model, adds or removes the term that most lowers BIC.",
}


def sections(result: Result) -> list[Section]:
    details = result.outcome.details
    assert isinstance(details, SelectionDetails)
    return [selection_section(details, "term")]


def methods_sentences(result: Result) -> list[str]:
    details = result.outcome.details
    assert isinstance(details, SelectionDetails)
    return [selection_sentence(details, "Terms")]


def selection_sentence(details: SelectionDetails, subject: str) -> str:
    names = listed(selection.name for selection in details.selections)
    level = f"significance level {details.study.t_level:g}"
    sentence = f"{subject} were selected by {names} ({level})"
    if len(details.selections) == 1:
        return f"{sentence}."
    ranking = RANKINGS[details.study.ranking]
    first = "those whose terms pass" if details.study.ranking == "expected" else "passing ones"
    return f"{sentence}, and the best model by {ranking} was kept, {first} first."


def selection_section(details: SelectionDetails, noun: str) -> Section:
    return Section("The selection methods", list(_blocks(details, noun)), leads=True)


def _blocks(details: SelectionDetails, noun: str) -> Iterator[Block]:
    yield _side_by_side(details)
    yield Paragraph(_margin_note(details.study, noun), "note")
    if any(selection.terms for selection in details.selections):
        yield Chart(
            "selections",
            f"The {noun}s that each method keeps. A triangle points the way of the coefficient, "
            "and is hollow where that is not valid. A circle is a group.",
            partial(_draw_selections, details),
        )
    if any(len(selection.steps) > 1 for selection in details.selections):
        yield Chart(
            "paths",
            "In-sample fit along each path. The large mark is where the method stops.",
            partial(_draw_paths, details, noun),
        )
    yield Folded("How each method works", [Bullets(_definitions(details))])
    if steps := [_step_table(selection) for selection in details.selections if selection.steps]:
        yield Folded("Every step", steps)


def _definitions(details: SelectionDetails) -> list[str]:
    study = details.study
    test = "leave every term valid" if study.sse_test == "t" else "pass their partial F test"
    words = {"test": test, "start": study.start, "covered": counted(details.covered, "term")}
    return [f"{s.name}: {_DEFINITIONS[s.name].format(**words)}" for s in details.selections]


def _margin_note(study: Study, noun: str) -> str:
    by_f = " For forward-sse it is the partial F less its critical value." * (study.sse_test == "f")
    return (
        f"τ is how far the {1 - study.t_level:.0%} confidence interval of the standardised "
        f"coefficient stays clear of zero: a {noun} is valid where τ is positive.{by_f} Shortfalls "
        "are in adjusted R². One below zero is a closer fit than that of all-combinations, which "
        "need not predict better. The validated RMSE repeats that method alone inside each fold."
    )


def _side_by_side(details: SelectionDetails) -> Table:
    """A column for each method. Its cells are short, so that all seven fit on the page."""
    columns = {s.name: dict(_cells(details, s)) for s in details.selections}
    keys = sorted({key for cells in columns.values() for key, text in cells.items() if text})
    frame = {name: [cells.get(key, "") for key in keys] for name, cells in columns.items()}
    return Table(
        pd.DataFrame({"": [key[-1] for key in keys]} | frame),
        "Each method's fit, coefficients and failed checks. Under each coefficient are its τ, and "
        "the steps that add (+) or remove (-) the term.",
        marked=[place for place, key in enumerate(keys) if key[0] == _COEFFICIENTS and not key[2]],
    )


def _cells(
    details: SelectionDetails, selection: Selection
) -> Iterator[tuple[tuple[int, int, int, str], str]]:
    """Each cell under a key that sorts the rows and ends with the row's label."""
    summary = details.summary(selection)
    facts = {
        "Chosen": "yes" if selection.fit is details.chosen else "",
        "Terms": str(summary["size"]),
        "Adjusted R²": fixed(summary["r2_adj"], 4),
        "Short of all-combinations": fixed(summary["shortfall"], 4),
        "Short of the best of its size": fixed(summary["size_shortfall"], 4),
        "Validated RMSE": number(summary["validated_rmse"], 4),
        "Checks failed": str(len(summary["failed_checks"])) if selection.terms else "",
    }
    for place, (label, text) in enumerate(facts.items()):
        yield (_FACTS, place, 0, label), text
    for check in summary["failed_checks"]:
        yield (_CHECKS, list(CHECK_TEXTS).index(check), 0, title_of(check)), "fails"
    places = {term.name: place for place, term in enumerate(selection.fit.regression.terms)}
    for row in details.term_rows(selection):
        place = places.get(row["term"], -1)
        yield (_COEFFICIENTS, place, 0, row["term"]), number(row["coefficient"], 4)
        yield (_COEFFICIENTS, place, 1, f"{_INDENT}τ"), number(row["tau"], 2)
    moves: dict[int, list[str]] = {}
    for step, candidate in enumerate(selection.path.steps if selection.path else (), 1):
        moves.setdefault(candidate, []).append(f"{selection.steps[step]['move'][0]}{step}")
    for candidate in {int(kept) for s in details.selections for kept in s.fit.subset} & set(moves):
        last = int(selection.fit.regression.design.starts[candidate + 1]) - 1
        yield (_COEFFICIENTS, last, 2, f"{_INDENT}step"), " ".join(moves[candidate])


def _step_table(selection: Selection) -> Table:
    frame = pd.DataFrame(selection.steps)
    frame.columns = ["Step", "Move", "Terms", "p of the move", "R²", "Adjusted R²"]
    precise = dict.fromkeys(["R²", "Adjusted R²"], partial(fixed, decimals=4))
    return Table(
        frame,
        f"The path of {selection.name}.",
        {"p of the move": p_value} | precise,
        rest="paths.csv",
    )


def _draw_selections(details: SelectionDetails) -> Figure:
    counts = pd.Series([term for s in details.selections for term in s.terms]).value_counts()
    terms = counts.index[:_MOST_DRAWN_TERMS].tolist()
    marks: dict[tuple[str, bool], list[tuple[int, int]]] = {}
    for column, selection in enumerate(details.selections):
        slopes = dict(zip(selection.fit.terms, selection.fit.model.coefficients, strict=True))
        for c, tau in zip(selection.fit.candidates, selection.margins(details.study), strict=True):
            marker = "o" if len(c.terms) > 1 else "^" if slopes[c.terms[0]] > 0 else "v"
            if c.name in terms:
                marks.setdefault((marker, tau > 0), []).append((column, terms.index(c.name)))
    figure, axes = plotting.single(height=max(3.0, 1.4 + 0.16 * len(terms)))
    for (marker, is_valid), places in marks.items():
        colour = {"^": plotting.BLUE, "v": plotting.RED, "o": plotting.INK}[marker]
        x, y = np.transpose(places)
        axes.plot(x, y, marker, color=colour, markerfacecolor=colour if is_valid else "white")
    axes.grid(axis="y", color=plotting.PALE, linewidth=0.5)
    plotting.name_ticks(axes, "x", [selection.name for selection in details.selections])
    plotting.name_ticks(axes, "y", terms, 22)
    return figure


def _draw_paths(details: SelectionDetails, noun: str) -> Figure:
    figure, axes = plotting.single(height=3.6)
    for place, selection in enumerate(details.selections):
        colour, marker = _COLOURS[place], plotting.MARKERS[place]
        steps = [step for step in selection.steps if step["size"]]
        sizes, fits = ([step[key] for step in steps] for key in ("size", "r2_adj"))
        axes.plot(sizes, fits, color=colour, linewidth=0.8)
        if selection.terms:
            end = len(selection.terms), selection.fit.r2_adj
            look = {"markersize": 11 - place, "markerfacecolor": "none", "label": selection.name}
            axes.plot(*end, marker, color=colour, **look)  # type: ignore[arg-type]
    axes.locator_params("x", integer=True)
    if details.chosen:
        axes.legend(loc="lower right")
    plotting.label(axes, f"Number of {noun}s", "Adjusted R²")
    return figure
