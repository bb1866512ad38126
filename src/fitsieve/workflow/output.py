"""Which files a run writes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fitsieve.files import write_json, write_text
from fitsieve.kernels.layout import PASSING, SUMMARY_2
from fitsieve.readers import Tables
from fitsieve.report.csv_files import write_csv
from fitsieve.report.headline import headline
from fitsieve.report.model_tables import model_frames, search_details, sieve_frames
from fitsieve.report.workbook import most_models, write_workbook
from fitsieve.result import FORMAT_VERSION, Result
from fitsieve.study import Study
from fitsieve.study.file import study_text
from fitsieve.workflow.folder import INDEX, files_in, staged


def save_results(
    study: Study, results: Sequence[Result], folder: Path, tables: Tables, complete: bool = True
) -> None:
    """One result fills `folder`. Several get a sub-folder each, under a summary page."""
    from fitsieve.report.page import write_summary  # it imports matplotlib

    with staged(folder, study) as scratch:
        copies = {name: _copy_input(table, name, scratch) for name, table in tables.items()}
        paths: dict[str, Any] = {name: folder / copy for name, copy in copies.items()}
        if len(results) == 1:
            repeat, index = results[0].study, _write_result(results[0], scratch)
        else:
            repeat, index = study, _write_each(results, scratch)
            write_summary(results, [entry["folder"] for entry in index["results"]], scratch)
        write_text(scratch / "study.toml", study_text(replace(repeat, **paths), folder))
        own = {"complete": complete, "study": study.fingerprint(), "files": files_in(scratch)}
        write_json(scratch / INDEX, index | own)


def _write_result(result: Result, folder: Path) -> dict[str, Any]:
    """Write all but result.json, and return its content."""
    from fitsieve.report.page import write_report

    write_csv(model_frames(result), folder / "models.csv")
    search = search_details(result)
    if (
        search
        and search.has_own_summary_2
        and search.summary_2_listed > most_models(search.summary_2)
    ):
        write_csv(sieve_frames(result, search, SUMMARY_2), folder / "summary_2.csv")
    if search and search.ranking:
        write_csv(sieve_frames(result, search, PASSING), folder / "passing.csv")
    write_workbook(result, folder / "models.xlsx", headline(result))
    if result.saved:
        result.saved.write(folder / "model.json")
    if result.predictions is not None:
        write_csv(result.predictions, folder / "predictions.csv")
    details = result.outcome.details
    for name, table in {
        **result.validation.tables(),
        **({"drivers": result.drivers.table()} if result.drivers else {}),
        **(details.tables() if details else {}),
    }.items():
        write_csv(table, folder / f"{name}.csv")
    write_report(result, folder)
    return result.to_json(stream=True)


def _write_each(results: Sequence[Result], folder: Path) -> dict[str, Any]:
    entries, taken = [], {"figures", "inputs"}
    for result in results:
        name = _folder_name(result, taken)
        (folder / name).mkdir()
        write_json(folder / name / INDEX, _write_result(result, folder / name))
        entries.append({"target": result.data.target, "part": result.part, "folder": name})
    return {
        "format": "fitsieve results",
        "format_version": FORMAT_VERSION,
        "command": results[0].study.command,
        "results": entries,
    }


def _folder_name(result: Result, taken: set[str]) -> str:
    """Safe on every file system, and distinct even where case is ignored."""
    words = result.data.target if result.part is None else f"{result.data.target}-{result.part}"
    name = re.sub(r"[^\w-]+", "_", words)[:60].strip("_-") or "result"
    while name.lower() in taken or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
        name += "_"
    taken.add(name.lower())
    return name


def _copy_input(table: Any, name: str, folder: Path) -> Path:
    """Keep a table that came from Python, so that the study file can repeat the run."""
    if isinstance(table, Mapping | pd.Series):
        table = pd.DataFrame(dict(table).items(), columns=["variable", "effect"])
    # Parquet holds neither mixed cells, such as 0.3 beside '<0.05', nor names that are not text.
    mixed = [column for column, kind in table.dtypes.items() if kind == "object"]
    table = table.astype(dict.fromkeys(mixed, "string")).rename(columns=str)
    is_layer = hasattr(table, "to_file")
    path = Path("inputs", f"{name}.gpkg" if is_layer else f"{name}.parquet")
    (folder / "inputs").mkdir(exist_ok=True)
    (table.to_file if is_layer else table.to_parquet)(folder / path)
    return path
