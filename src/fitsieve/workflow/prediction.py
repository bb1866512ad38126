"""Using saved models: predicting new rows, and scoring the models on them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitsieve.dataset import Array, Rows
from fitsieve.errors import InputError, suggestion
from fitsieve.readers import NewRows, Tables, load_rows, unit_in_name, unit_key
from fitsieve.study import Study
from fitsieve.study.applying import EVALUATE_GROUPS, PREDICT_GROUPS, EvaluationSettings
from fitsieve.study.fields import settings_of
from fitsieve.validation.evaluation import Predicted, evaluation_notes, evaluation_table
from fitsieve.validation.predictions import interval_notes, scaled_predictions
from fitsieve.validation.saved import SavedModel
from fitsieve.validation.scores import pbias_bands
from fitsieve.wording import counted

if TYPE_CHECKING:
    from fitsieve.result import Result

    ModelSource = str | os.PathLike[str] | SavedModel | Result

_TELLING_ROWS = 5  # fewer may all lie below 1% by chance
SCORE_HEADINGS = {
    "model": "model", "group": "group", "rows": "rows", "rmse": "RMSE", "mae": "MAE",
    "mape": "MAPE %", "mape_rating": "MAPE rating", "pbias": "PBIAS %",
    "pbias_rating": "PBIAS rating", "r2": "R2", "nse": "NSE", "kge": "KGE",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Applied:
    """A table of predictions or scores, the rows behind it, and what its reader must know."""

    table: pd.DataFrame
    rows: Rows
    notes: tuple[str, ...]

    def frame(self) -> pd.DataFrame:
        self.table.attrs["notes"] = self.notes
        return self.table


def load_model(path: str | os.PathLike[str]) -> SavedModel:
    """Read a model.json, or the one in a run's folder."""
    return SavedModel.read(model_file(Path(path)))


def predict(model: ModelSource, data: Any, **settings: Any) -> pd.DataFrame:
    """Predict each row of `data`, a DataFrame or a path, as predictions.csv does.

    `model` is a path, a SavedModel or the result of a run. The keywords are the flags of
    `fitsieve predict`, such as `level` and `limits`. Remarks are in the table's `attrs["notes"]`.
    """
    return apply_model(model, data, settings).frame()


def evaluate(
    models: ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource],
    data: Any,
    **settings: Any,
) -> pd.DataFrame:
    """Score one model or several (a mapping names them) on `data`, which holds their target.

    The keywords are the flags of `fitsieve evaluate`, such as `by="year"`. Remarks are in the
    table's `attrs["notes"]`.
    """
    return score_models(models, data, settings).frame()


def model_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    if not (path / "model.json").exists() and (inner := sorted(path.glob("*/model.json"))):
        raise InputError(f"{path} has a model in each sub-folder. Name one, such as {inner[0]}.")
    if not (path / "model.json").exists() and (path / "result.json").exists():
        raise InputError(f"The run in {path} found no model. Its report.html says what to try.")
    return path / "model.json"


def apply_model(model: ModelSource, data: Any, given: Mapping[str, Any]) -> Applied:
    saved = _saved(model)
    settings, tables = _parsed("predict", PREDICT_GROUPS, given)
    study = _study_for(saved, settings)
    study.check_targets([saved.model.target])
    try:
        new, of_places = _read(saved, data, study, tables), []
    except InputError as error:
        if saved.model.needs_coords or "coords" in settings or not study.coords:
            raise
        new = _read(saved, data, replace(study, coords=()), tables)
        of_places = [f"The rows were given no places, so they cannot be mapped. {error}"]
    rows, table = new.rows, saved.predict(new.rows, study)
    if isinstance(data, pd.DataFrame) and len(data) == len(table):
        table.index = data.index[new.table.rows - 1]  # pandas assigns columns by index
    of_intervals = (*interval_notes(saved, table), *_pick_notes(saved))
    return Applied(table, rows, (*rows.notes, *of_places, *_part_notes(saved, rows), *of_intervals))


def score_models(models: Any, data: Any, given: Mapping[str, Any]) -> Applied:
    settings, tables = _parsed("evaluate", EVALUATE_GROUPS, given)
    own = {name: settings.pop(name) for name in settings_of(EvaluationSettings) if name in settings}
    scoring = EvaluationSettings(**own)
    bands = pbias_bands(scoring.pbias_bands)
    runs: list[Predicted] = []
    notes: list[str] = []
    for name, saved in _named(models).items():
        study = _study_for(saved, settings)
        study = study if saved.model.needs_coords else replace(study, coords=())
        target = scoring.target or saved.model.target
        new = _read(saved, data, study, tables, target, scoring.by)
        if new.observed is None or not np.isfinite(new.observed).any():
            raise InputError(f"{new.table.source} has no value of {target!r} to score against.")
        groupings = {by: _labels(new, by, study) for by in scoring.by}
        runs += _predicted(name, saved, new.rows, new.observed, groupings)
        notes += [*new.rows.notes, *_part_notes(saved, new.rows)]
        if new.table.checksum and new.table.checksum == saved.about.get("sha256"):
            fitted = f"{name} was fitted on {counted(saved.about['rows'], 'row')} of this table"
            notes.append(f"{fitted}. Scores that include them are in-sample, and optimistic.")
    table = evaluation_table(runs, bands)
    return Applied(table, new.rows, (*dict.fromkeys(notes), *evaluation_notes(table, bands)))


def check_units(fitted: Mapping[str, str], stated: Mapping[str, str]) -> None:
    """Refuse a column whose stated unit is not the one that was fitted."""
    for name, unit in stated.items():
        if name in fitted and unit_key(unit) != unit_key(fitted[name]):
            raise InputError(
                f"{name!r} is in {unit} in the new rows, and the model was fitted in "
                f"{fitted[name]}. Convert the column to {fitted[name]}.",
                "predict",
            )


def _check_percents(saved: SavedModel, rows: Rows) -> None:
    """A workbook shows 0.5 as 50%, and other programs read that cell as 0.5."""
    for name, (_, highest) in saved.domain.ranges.items():
        values = rows.column(name)[np.isfinite(rows.column(name))]
        units, top = (saved.units.get(name), rows.units.get(name)), values.max(initial=0)
        if units == (None, "%") and highest <= 1 < top:
            fitted, given, remedy = "fractions", "percents", "Divide"
        elif (
            units == ("%", None) and 0 < top <= 1 and highest > 10 and len(values) >= _TELLING_ROWS
        ):
            fitted, given, remedy = "percents", "fractions", "Multiply"
        else:
            continue
        raise InputError(
            f"The model took {name!r} in {fitted}, and the new rows seem to hold {given}. {remedy} "
            "the column by 100 or, if it is right, write it as the data did.",
            "predict",
        )


def _check_observed_unit(saved: SavedModel, name: str, unit: str) -> None:
    """The column to score against may have another name, and a name may hold its unit."""
    target = saved.model.target
    fitted, stated = saved.units.get(target) or unit_in_name(target), unit or unit_in_name(name)
    if fitted and stated:
        check_units({name: fitted}, {name: stated})


def _saved(model: ModelSource) -> SavedModel:
    if isinstance(model, SavedModel):
        return model
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    from fitsieve.result import Result  # a model file needs no compiler

    if not isinstance(model, Result):
        raise InputError(
            f"A model is a path, a SavedModel or one result, not a {type(model).__name__}."
        )
    if model.saved is None:
        raise InputError(f"The run for {model.title} found no model, so it cannot predict.")
    return model.saved


def _named(models: Any) -> dict[str, SavedModel]:
    """Models under names that tell them apart: a file's folder, or the method."""
    if isinstance(models, Mapping):
        named = {str(name): _saved(model) for name, model in models.items()}
    else:
        named = {}
        for model in models if isinstance(models, list | tuple) else [models]:
            saved = _saved(model)
            name = str(saved.about.get("command"))
            if isinstance(model, str | os.PathLike):
                path = model_file(Path(model).resolve())
                name = path.parent.name if path.name == "model.json" else path.stem
            named[f"{name} ({len(named) + 1})" if name in named else name] = saved
    if not named:
        raise InputError("Give at least one model to evaluate.")
    return named


def _parsed(
    command: str, groups: Sequence[type], given: Mapping[str, Any]
) -> tuple[dict[str, Any], Tables]:
    """The settings, and a table to join that was given in memory."""
    known = {name: item for group in groups for name, item in settings_of(group).items()}
    if unknown := next((name for name in given if name not in known), None):
        raise InputError(f"{command} has no setting {unknown!r}. {suggestion(unknown, known)}")
    tables = {name: given[name] for name in ["join"] if isinstance(given.get(name), pd.DataFrame)}
    typed = (name for name, value in given.items() if value is not None and name not in tables)
    return {name: known[name].parse(given[name]) for name in typed}, tables


def _study_for(saved: SavedModel, settings: Mapping[str, Any]) -> Study:
    """The model's own settings, under those that the user gives now."""
    stored = {**saved.reading, **vars(saved.settings), "target": (saved.model.target,)}
    if "coords" in settings:
        stored.pop("crs", None)  # it described other columns
    study = Study(**(stored | dict(settings)))
    for group in PREDICT_GROUPS:
        if isinstance(study, group):
            group.check(study)
    return study


def _read(
    saved: SavedModel,
    data: Any,
    study: Study,
    tables: Tables,
    target: str | None = None,
    labels: Sequence[str] = (),
) -> NewRows:
    part = saved.domain.part
    levels = {**({study.by: [part]} if study.by and part else {}), **saved.domain.levels}

    def load(variables: Sequence[str]) -> NewRows:
        new = load_rows(
            data,
            study,
            variables,
            target=target,
            tables=tables,
            file_settings=study.file_settings("data"),
            levels=levels,
            labels=labels,
            needs_places=saved.model.needs_coords,
            skip_unreadable=True,
        )
        check_units(saved.units, new.rows.units)
        _check_percents(saved, new.rows)
        if target:
            observed = new.table.column(target)
            _check_observed_unit(saved, observed.name, observed.unit)
        return new

    try:
        return load([*saved.model.variables, *saved.fold_variables])
    except InputError:  # the intervals can do without the folds' columns
        return load(saved.model.variables)


def _labels(new: NewRows, by: str, study: Study) -> NDArray[np.str_]:
    """Dates are grouped by year. 'year' and 'site' may stand for --time and --group."""
    stand_in = {"year": study.time, "site": study.group or study.id}.get(by.lower())
    if by.lower() == "year" and stand_in is None:
        dated = [name for name, column in new.table.columns.items() if column.kind == "date"]
        stand_in = dated[0] if len(dated) == 1 else None
    column = new.table.find(by) or new.table.find(stand_in) or new.table.column(by, "by")
    if column.kind == "date":
        return np.where(column.gaps, "", column.values.astype("datetime64[Y]").astype(str))
    return new.labels(column.name)


def _predicted(
    name: str, saved: SavedModel, rows: Rows, observed: Array, groupings: Mapping[str, Any]
) -> list[Predicted]:
    """The model's predictions, and those of the simpler model that it must beat."""
    table, model = saved.predict(rows), saved.model
    predicted, lower, upper = (
        table[column].to_numpy() for column in ("prediction", "lower", "upper")
    )
    own = Predicted(name, model.target, observed, predicted, groupings, (lower, upper))
    if model.baseline is None:
        return [own]
    plain = model.scale.inverse(scaled_predictions(replace(saved, model=model.baseline), rows))
    label = f"{name}: {model.baseline.kind}"
    return [own, replace(own, name=label, predicted=plain, interval=None)]


def _part_notes(saved: SavedModel, rows: Rows) -> list[str]:
    if not (count := int(saved.domain.of_other_parts(rows).sum())):
        return []
    return [
        f"The model for {rows.by_name} = {saved.domain.part} passes over {counted(count, 'row')} "
        f"with another {rows.by_name}. To apply it to them too, remove that column."
    ]


def _pick_notes(saved: SavedModel) -> list[str]:
    if saved.about.get("automatic_choice", True) or saved.errors is None:
        return []
    return ["This model was picked by hand. Its held-out errors are those of the automatic choice."]
