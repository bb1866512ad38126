"""The table of predictions: intervals, extrapolation, verdicts and classes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitsieve.dataset import Array, Mask, Rows
from fitsieve.errors import InputError
from fitsieve.models.levels import is_unseen
from fitsieve.models.scale import TargetScale
from fitsieve.study.prediction import Limits, PredictionSettings
from fitsieve.validation.intervals import FEWEST_RESIDUALS, textbook_spread
from fitsieve.validation.reasons import Texts, extrapolations, joined, obstacles
from fitsieve.validation.structure import with_ids
from fitsieve.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from fitsieve.validation.saved import SavedModel

_NEGATIVE = "the prediction is below zero, and no observation was"
_NO_LIMITS = Limits(-math.inf, math.inf)
_OWN_COLUMNS = (
    "observed", "held_out", "prediction", "mean", "lower", "upper", "interval", "level",
    "extrapolated", "verdict", "exceedance_chance", "class", "note",
)  # fmt: skip


def prediction_table(saved: SavedModel, rows: Rows, settings: PredictionSettings) -> pd.DataFrame:
    """One line for each row. A row that cannot be predicted is blank, with its reason."""
    import pandas as pd

    model, scale = saved.model, saved.model.scale
    limits, classes = settings.limits_for(model.target), settings.classes_for(model.target)
    # For an amount, '0:50' is a way to write ':50'. But '0:' asks about negative values alone.
    if limits and limits.lower == 0 and math.isfinite(limits.upper) and _stops_at_zero(saved):
        limits = Limits(-math.inf, limits.upper)
    centres = scaled_predictions(saved, rows)
    predicted, is_made = scale.inverse(centres), np.isfinite(centres)
    spread_of = saved.errors.spread if saved.errors else textbook_spread
    spread = spread_of(
        model, rows, centres, settings.level, _scaled_limits(limits or _NO_LIMITS, scale)
    )
    columns: dict[str, Any] = {**site_columns(rows), "prediction": predicted}
    if scale.kind:
        columns["mean"] = _smeared(scale, centres, saved.smearing)
    outside = list(extrapolations(saved, rows, is_made))
    is_outside = np.any([applies for applies, _ in outside], axis=0)
    negative = (predicted < 0) & saved.domain.never_negative, _NEGATIVE
    remarks = joined(len(rows), [*outside, negative])
    lower = _finite(scale.inverse(spread.lower))
    if _stops_at_zero(saved):  # a negative prediction keeps its whole interval
        lower[(lower < 0) & (predicted >= 0)] = 0.0
    columns |= {
        "lower": lower,
        "upper": _finite(scale.inverse(spread.upper)),
        "interval": _texts(spread.kinds, is_made),
        "level": np.where(is_made, settings.level, np.nan),
        "extrapolated": pd.arrays.BooleanArray(is_outside, ~is_made),
    }
    if limits:
        sides = [predicted < limits.lower, predicted > limits.upper]
        columns["verdict"] = _texts(np.select(sides, ["below", "above"], "within"), is_made)
        columns["exceedance_chance"] = np.where(is_made, spread.chance, np.nan)
    if classes:
        names = np.array(classes.names)[np.searchsorted(classes.boundaries, predicted, "right")]
        columns["class"] = _texts(names, is_made)
    columns["note"] = np.where(is_made, remarks, joined(len(rows), obstacles(saved, rows, is_made)))
    return with_ids(rows, columns)


def site_columns(rows: Rows) -> dict[str, Texts]:
    """Each row's --group and --by, unless the id shows them. A name that is taken gives way."""
    labels = {rows.group_name: rows.groups, rows.by_name: rows.by}
    return {
        f"{name}_label" if name.casefold() in _OWN_COLUMNS else name: values.astype(object)
        for name, values in labels.items()
        if values is not None and name != rows.id_name
    }


def scaled_predictions(saved: SavedModel, rows: Rows) -> Array:
    """Predictions on the modelled scale, with NaN for each row that the model cannot take."""
    _check_columns(saved, rows)
    with np.errstate(all="ignore"):
        centres = saved.model.predict_scaled(rows)
    is_usable = np.isfinite(centres) & np.isfinite(saved.model.scale.inverse(centres))
    is_usable &= ~is_unseen(saved.domain.levels, rows, saved.model.variables)
    is_usable &= ~saved.domain.of_other_parts(rows)
    return np.where(is_usable, centres, np.nan)


def interval_notes(saved: SavedModel, table: pd.DataFrame) -> list[str]:
    """What a reader must know about intervals that are not the best kind, or were cut."""
    kinds, errors, notes = table["interval"], saved.errors, []
    if (kinds == "textbook").any():
        notes.append(
            "The intervals are the textbook ones, which are too narrow for a model chosen from "
            f"many: it takes validation, on at least {FEWEST_RESIDUALS} rows, to allow for that."
        )
    elif errors and errors.variables and (count := int((kinds == "held-out").sum())):
        needed = listed(saved.fold_variables or errors.variables)
        notes.append(
            f"For {counted(count, 'row')} the interval is set by the held-out errors alone. "
            f"{errors.name} also needs values of {needed} that every fold's model can take."
        )
    if _stops_at_zero(saved) and (count := int((table["lower"] == 0).sum())):
        notes.append(
            f"For {counted(count, 'row')} the interval is cut at zero, since no observation of "
            f"{saved.model.target} was negative."
        )
    return notes


def _check_columns(saved: SavedModel, rows: Rows) -> None:
    model = saved.model
    if missing := [name for name in model.variables if name not in rows.names]:
        raise InputError(
            f"The rows to predict lack {listed(map(repr, missing))}, which the model needs. "
            "Add the same columns as in the data.",
            "predict",
        )
    if model.needs_coords and rows.coords is None:
        columns = listed(saved.reading.get("coords", ())) or "coordinates"
        raise InputError(
            f"This model varies by place, so the rows to predict need {columns}. Add them, or "
            "name their columns with --coords X,Y.",
            "predict",
        )


def _stops_at_zero(saved: SavedModel) -> bool:
    """Whether the target seems to be an amount, on a scale that does not itself end at zero."""
    return saved.domain.never_negative and saved.model.scale.kind is None


def _scaled_limits(limits: Limits, scale: TargetScale) -> tuple[float, float]:
    """A transformed target cannot break a lower limit of zero."""
    ends = np.array([limits.lower, limits.upper])
    lower, upper = np.where(np.isinf(ends), ends, scale.forward(ends))
    if scale.kind and limits.lower <= 0:
        lower = -math.inf
    return lower, -math.inf if math.isnan(upper) else upper


def _smeared(scale: TargetScale, centres: Array, residuals: Array) -> Array:
    """Duan's estimate of the mean: the average over the residuals, back in the target's units."""
    total = np.zeros(len(centres))
    for residual in residuals:
        total += scale.inverse(centres + residual)
    return _finite(total / len(residuals))


def _texts(texts: NDArray[Any], is_made: Mask) -> Texts:
    blanked = texts.astype(object)
    blanked[~is_made] = None
    return blanked


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)
