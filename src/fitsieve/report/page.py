"""Whole reports: which sections they hold, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from fitsieve.files import write_text
from fitsieve.report import drivers, importance, maps, markup, summary, transfer
from fitsieve.report.archive import archive_section, calibration_rows, equation_sections
from fitsieve.report.blocks import Section, charts_in
from fitsieve.report.calibration import Calibration
from fitsieve.report.chosen import chosen_section, coefficient_blocks
from fitsieve.report.csv_files import write_csv
from fitsieve.report.description import description_section
from fitsieve.report.diagnostics import diagnostics_section
from fitsieve.report.listing import model_table
from fitsieve.report.methods import module_for
from fitsieve.report.opening import opening, subtitle
from fitsieve.report.pictures import figure_of
from fitsieve.report.predictions import prediction_sections
from fitsieve.report.trust import validation_sections
from fitsieve.result import Result
from fitsieve.wording import counted

_MODELS_IN_A_NOTEBOOK = 5


def write_report(result: Result, folder: Path) -> None:
    """Write report.html, figures/, calibration.csv, and the files of the method and the maps."""
    calibration = Calibration.of(result)
    sections = _sections(result, calibration)
    html = markup.page(result.title, subtitle(result), opening(result), sections, folder)
    write_text(folder / "report.html", html)
    if calibration:
        write_csv(calibration_rows(result.study, calibration), folder / "calibration.csv")
    if write_files := getattr(module_for(result.study.command), "write_files", None):
        write_files(result, folder)
    maps.write_files(result, folder)


def write_summary(results: Sequence[Result], links: Sequence[str], folder: Path) -> None:
    """`links` are the folders, relative to `folder`, that hold each result's own report."""
    first = results[0]
    about = [f"fitsieve {first.study.command}", first.data.source, counted(len(results), "report")]
    html = markup.page(
        summary.summary_title(results),
        " · ".join(filter(None, about)),
        [summary.overview(results, links)],
        [part for module in (transfer, maps, summary) for part in module.summary_sections(results)],
        folder,
    )
    write_text(folder / "report.html", html)
    maps.write_summary_files(results, folder)
    if len(transfers := transfer.transfer_frame(results)):
        write_csv(transfers, folder / "transfer.csv")


def notebook_html(result: Result) -> str:
    """The first screen, the coefficients and the best few models, to embed in a notebook."""
    blocks, models = opening(result), result.outcome.models
    if result.fit:
        blocks += coefficient_blocks(result.fit, result.effects)
    if models and len(models) > 1:
        most = _MODELS_IN_A_NOTEBOOK
        caption = f"The first {min(most, len(models))} of {len(models):,} listed models."
        blocks.append(model_table(models, caption, result.fit, most_rows=most))
    return markup.fragment(result.title, blocks)


def figures(result: Result) -> Mapping[str, Callable[[], Figure]]:
    """For each figure of the report, by its file's stem, a function that draws it afresh."""
    sections = _sections(result, Calibration.of(result))
    charts = charts_in(block for section in sections for block in section.blocks)
    return {name: partial(figure_of, chart) for name, chart in charts.items()}


def _sections(result: Result, calibration: Calibration | None) -> list[Section]:
    method = module_for(result.study.command)
    own = method.sections(result)
    found = [section for section in own if section.leads]
    if calibration:
        found += [chosen_section(calibration), *drivers.sections(result)]
        found += validation_sections(result, calibration)
    found += [section for section in own if not section.leads]
    if calibration:
        found += [] if calibration.has_constant_slopes else importance.sections(result)
        found.append(diagnostics_section(calibration, result.study.time))
    found += [*maps.sections(result), *prediction_sections(result)]
    found.append(description_section(result, calibration))
    if calibration:
        found += equation_sections(calibration)
    sentences = [*method.methods_sentences(result), *drivers.methods_sentences(result)]
    return [*found, archive_section(result, calibration, sentences)]
