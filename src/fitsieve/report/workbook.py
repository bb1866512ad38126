"""models.xlsx: the workbook of the brute-force paper."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from fitsieve.dataset import Rows
from fitsieve.files import replacing
from fitsieve.models.fit import TEXTBOOK
from fitsieve.models.table import ModelTable
from fitsieve.report.model_tables import model_frame, own_models, search_details
from fitsieve.result import Result

MOST_CELLS = 400_000  # on one sheet, beyond which it is slow to write and to open
_MOST_COLUMNS = 16_384  # Excel's own limit
_OPTIONS = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
_NUMBER_FORMATS = {
    "count": "0",
    "fixed": "0.0000",
    "p": "[<0.0001]0.00E+00;0.0000",
    "any": "General",
}


def most_models(models: ModelTable) -> int:
    """How many a summary sheet holds."""
    return MOST_CELLS // (30 + models.regression.widest)


def write_workbook(result: Result, path: Path, headline: Sequence[str]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        book = _Book(xlsxwriter.Workbook(file, _OPTIONS))
        if (own := own_models(result)) is not None:
            book.add("Summary_1", own)
        elif (models := result.listed_models) is not None:
            _write_models(book, result, models)
        _write_dataset(book, result)
        caveats = [TEXTBOOK] * (result.listed_models is not None)
        lines = dict.fromkeys([*headline, *result.warnings, *caveats, *book.cuts, *result.notes])
        book.add("Notes", pd.DataFrame({"note": list(lines)}))
        try:
            book.workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


def _write_models(book: _Book, result: Result, models: ModelTable) -> None:
    details, shown = search_details(result), slice(most_models(models))
    file = "models.csv"
    if details and details.ranking:
        ranked = model_frame(result, models.take(shown), listing=models)
        book.add("Ranked", ranked, len(models), "models.csv has them all")
        models, file = details.passing, "passing.csv"
    total = details.listed if details else len(models)
    summary = model_frame(result, models.take(shown))
    book.add("Summary_1", summary, total, f"{file} has them all")
    if details:
        second = model_frame(result, details.summary_2.take(shown))
        whole = "summary_2.csv" if details.has_own_summary_2 else file
        book.add("Summary_2", second, details.summary_2_listed, f"{whole} has them all")
    if not len(models) and result.fit and result.fit.terms:
        models, total = result.fit.table, 1
        summary = model_frame(result, models)
        book.add("Chosen_not_passing", summary)
        summary = summary.assign(rank="not passing")
    labels = summary[[name for name in ("rank", "combination") if name in summary][:2]]
    for name, rows in (
        ("Predicted_values", result.data),
        ("Specific_predictions", result.new_rows),
    ):
        frame = labels.iloc[:0] if rows is None else _predictions(models, labels, rows)
        remedy = f"the coefficients in {file} give the rest"
        book.add(name, frame, 0 if rows is None else total, remedy)


def _predictions(models: ModelTable, labels: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    """A row for each model and a column for each sample, as in the paper."""
    count = min(len(labels), max(1, MOST_CELLS // 4 // max(len(rows), 1)))
    values = pd.DataFrame(models.take(slice(count)).predict(rows), columns=rows.ids)
    return pd.concat([labels.iloc[:count], values], axis=1)


def _write_dataset(book: _Book, result: Result) -> None:
    data = result.data
    shown = data.take(np.arange(min(len(data), max(100, MOST_CELLS // (len(data.names) + 2)))))
    frame = pd.DataFrame(shown.values, columns=data.names)
    for name in set(data.levels) & set(data.names):
        frame[name] = np.array(data.levels[name])[shown.column(name).astype(int)]
    frame.insert(0, data.target, shown.y, allow_duplicates=True)
    frame.insert(0, data.id_name, shown.ids, allow_duplicates=True)
    book.add("Dataset", frame, len(data), "your data file has them all")


class _Book:
    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self.cuts: list[str] = []
        self._header = workbook.add_format({"bold": True, "bg_color": "#E8EEF4", "bottom": 1})
        self._warning = workbook.add_format({"bold": True, "font_color": "#B3261E"})
        self._formats = {
            k: workbook.add_format({"num_format": v}) for k, v in _NUMBER_FORMATS.items()
        }

    def add(self, name: str, frame: pd.DataFrame, total: int = 0, remedy: str = "") -> None:
        """`total` is how many rows there would be, were the sheet not cut."""
        sheet, cut = self.workbook.add_worksheet(name), ""
        if total > len(frame):
            cut = f"{name} is cut at {len(frame):,} of {total:,} rows; {remedy}."
        if frame.shape[1] > _MOST_COLUMNS:
            cut += f" {name} is cut at Excel's limit of {_MOST_COLUMNS:,} columns."
            frame = frame.iloc[:, :_MOST_COLUMNS]
        for place, (title, column) in enumerate(frame.items()):
            sheet.set_column(place, place, *self._look(name, str(title), column))
            sheet.write_string(0, place, str(title), self._header)
        sheet.freeze_panes(1, 2 if frame.shape[1] > 2 else 0)
        sheet.autofilter(0, 0, max(len(frame), 1), frame.shape[1] - 1)
        for row, cells in enumerate(frame.to_numpy(object).tolist(), start=1):
            for place, cell in enumerate(cells):
                if isinstance(cell, str):
                    sheet.write_string(row, place, cell)
                elif math.isfinite(cell):
                    sheet.write_number(row, place, cell)
        if cut:
            self.cuts.append(cut.strip())
            sheet.write_string(len(frame) + 2, 0, cut.strip(), self._warning)

    def _look(self, sheet: str, title: str, column: pd.Series) -> tuple[float, Any]:
        width = min(max(len(title) + 4, 12), 32)
        if column.dtype.kind not in "fi":
            longest = max(map(len, map(str, column.iloc[:200])), default=0)
            return min(max(width, longest + 1), 160 if sheet == "Notes" else 70), None
        kind = "count" if column.dtype.kind == "i" else "any"
        if sheet.startswith(("Ranked", "Summary", "Chosen")):
            is_fixed = title in ("r2", "r2_adj", "aicc", "bic", "max_vif", "f")
            kind = "p" if title.endswith("_p") else "fixed" if is_fixed else kind
        return width, self._formats[kind]
