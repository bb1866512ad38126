"""model.json: any method's model, with all that predicting from it needs."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fitsieve.dataset import Array, Dataset, Rows
from fitsieve.errors import InputError
from fitsieve.files import plain, write_json
from fitsieve.models.base import Model, model_from_json
from fitsieve.models.linear import LinearModel
from fitsieve.study import Study
from fitsieve.study.fields import settings_of
from fitsieve.study.prediction import PredictionSettings
from fitsieve.study.reading import FileSettings, ReadingSettings
from fitsieve.validation.domain import Domain
from fitsieve.validation.intervals import (
    FEWEST_RESIDUALS,
    MOST_RESIDUALS,
    ValidatedErrors,
    evenly_spaced,
)
from fitsieve.validation.jackknife import JackknifeErrors
from fitsieve.validation.predictions import prediction_table
from fitsieve.version import __version__

if TYPE_CHECKING:
    import pandas as pd

    from fitsieve.validation.nested import HeldOut

FORMAT = "fitsieve model"
FORMAT_VERSION = 1
_ALSO_CARRIED = ("id", "coords", "group", "by", "time", "circular", "require_blank")
_OF_ONE_FILE = (*settings_of(FileSettings), "data_name", "read_as", "gaps")

HeldOutErrors = ValidatedErrors | JackknifeErrors


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedModel:
    """A model that stands alone. It holds no path."""

    model: Model
    domain: Domain
    errors: HeldOutErrors | None
    smearing: Array  # residuals on the modelled scale, for the mean of a transformed target
    units: Mapping[str, str]
    reading: Mapping[str, Any]  # the settings by which new rows are read
    settings: PredictionSettings = field(default_factory=PredictionSettings)
    about: Mapping[str, Any] = field(default_factory=dict)  # no prediction depends on it

    @property
    def fold_variables(self) -> tuple[str, ...]:
        """Columns that only the intervals use. Rows can be predicted without them."""
        used = self.errors.variables if self.errors else ()
        own = set(self.model.variables)
        return tuple(name for name in used if name not in own)

    def predict(self, rows: Rows, settings: PredictionSettings | None = None) -> pd.DataFrame:
        """The table of predictions.csv, by default with the run's own level, limits and classes."""
        return prediction_table(self, rows, settings or self.settings)

    def to_json(self) -> dict[str, Any]:
        content = plain(
            {
                "format": FORMAT,
                "format_version": FORMAT_VERSION,
                "about": self.about,
                "model": self.model.to_json(),
                "units": self.units,
                "reading": self.reading,
                "prediction": vars(self.settings),
                "domain": self.domain.to_json(),
                "smearing": self.smearing,
                "held_out": self.errors and self.errors.to_json(),
            }
        )
        return content | {"checksum": _checksum(content)}

    def write(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), self.to_json())

    @classmethod
    def read(cls, path: Path) -> SavedModel:
        content = _checked_content(path)
        try:
            return cls(
                model=model_from_json(content["model"]),
                domain=Domain.from_json(content["domain"]),
                errors=content["held_out"] and _errors_from_json(content["held_out"]),
                smearing=np.array(content["smearing"], dtype=float),
                units=dict(content["units"]),
                reading=_parsed(content["reading"], _recipe_names()),
                settings=PredictionSettings(
                    **_parsed(content["prediction"], tuple(settings_of(PredictionSettings)))
                ),
                about=dict(content["about"]),
            )
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The checksum held, so the file is as its writer meant it.
            raise InputError(
                f"{path} holds something that fitsieve {__version__} does not know ({error!r}). "
                "Install a newer fitsieve."
            ) from error


def package(
    model: Model,
    data: Dataset,
    study: Study,
    held_out: HeldOut | None = None,
    is_automatic: bool = True,
) -> SavedModel:
    """`data` holds the rows that `model` was fitted on. A picked model is not automatic."""
    # The layout of an array can change a result's last digit, so take models as a file gives them.
    model, errors = model_from_json(model.to_json()), None
    if held_out and len(held_out.rows) >= FEWEST_RESIDUALS:
        found = (
            ValidatedErrors.of(held_out, model.scale)
            if study.interval == ValidatedErrors.name
            else JackknifeErrors.of(held_out, model.scale, is_automatic)
        )
        errors = _errors_from_json(found.to_json())
    variables = tuple(dict.fromkeys([*model.variables, *(errors.variables if errors else ())]))
    changed = study.changed()
    return SavedModel(
        model=model,
        domain=Domain.of(model, data, variables),
        errors=errors,
        smearing=_smearing_residuals(model, data, errors),
        units={name: data.units[name] for name in (data.target, *variables) if name in data.units},
        reading={name: changed[name] for name in _recipe_names() if name in changed},
        settings=study.prediction_for(data.target),
        about={
            "equation": model.describe(),
            "command": study.command,
            "rows": len(data),
            "source": data.source,
            "sha256": data.checksum,
            "fitsieve": __version__,
            "automatic_choice": is_automatic,
            "validation": held_out and held_out.folds.description,
            "validated_rmse": held_out and held_out.scores.rmse,
        },
    )


def _errors_from_json(content: dict[str, Any]) -> HeldOutErrors:
    kind = ValidatedErrors if content["interval"] == ValidatedErrors.name else JackknifeErrors
    return kind.from_json(content)


def _recipe_names() -> tuple[str, ...]:
    reading = (item for item in settings_of(ReadingSettings).values() if Path not in item.kinds)
    return (*_ALSO_CARRIED, *(item.name for item in reading if item.name not in _OF_ONE_FILE))


def _parsed(content: Mapping[str, Any], allowed: tuple[str, ...]) -> dict[str, Any]:
    """A model file can hold only these settings, so it can never point at another file."""
    known = {name: settings_of(Study)[name] for name in allowed}
    return {name: known[name].parse(value) for name, value in content.items()}


def _smearing_residuals(model: Model, data: Dataset, errors: HeldOutErrors | None) -> Array:
    scale = model.scale
    if scale.kind is None:
        return np.empty(0)
    if isinstance(model, LinearModel) and data.is_censored:
        from scipy.special import ndtri

        # Non-detects have no residuals, so the fitted normal distribution stands in.
        residuals = model.residual_sd * ndtri((np.arange(MOST_RESIDUALS) + 0.5) / MOST_RESIDUALS)
    elif errors and len(errors.residuals) and not isinstance(model, LinearModel):
        residuals = errors.residuals  # a flexible model's own residuals are too small
    else:
        residuals = scale.forward(data.y) - model.predict_scaled(data)
    if (factor := scale.smearing_factor(residuals)) is not None:
        return scale.forward(np.array([factor * scale.unit]))
    return residuals[evenly_spaced(residuals)]


def _checksum(content: Mapping[str, Any]) -> str:
    """Of the values alone, so that a tool may change the layout or write 1.0 as 1."""
    values = json.loads(json.dumps(content), parse_int=float, parse_float=lambda x: float(x) + 0.0)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _checked_content(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is not a model file: it is not valid JSON ({error}). "
            "Give the model.json of a run."
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a fitsieve model file. Give the model.json of a run.")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this fitsieve reads up to version "
            f"{FORMAT_VERSION}. Install a newer fitsieve."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(
            f"{path} is damaged: its content has changed since it was written. Use an unchanged "
            "copy, or make it again with 'fitsieve run study.toml'."
        )
    return content
