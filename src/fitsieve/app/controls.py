"""A setting's declaration as a control."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fitsieve.app.checks import as_ticks
from fitsieve.app.form import Form
from fitsieve.app.reading import Reading
from fitsieve.app.uploads import Upload
from fitsieve.models.checks import CHECK_TEXTS, title_of
from fitsieve.report.paragraph import RANKINGS
from fitsieve.study.fields import Setting

FLAG = re.compile(r"(?<![^\s(])--(?:no-)?([a-z]+(?:-[a-z]+)*)")
_ONE_COLUMN = ("id", "group", "by", "time", "split_column")
_LONGEST_MENU = 500  # past it, names are typed, with suggestions
_NEVER_EMPTY = ("methods", "selections")  # no tick means the usual ones, so those are shown
# Only where the setting's own name would not tell a newcomer what it is.
_LABELS = {
    "target_transform": "Scale of the target",
    "id": "Row names",
    "coords": "Coordinates",
    "by": "Separately by",
    "crs": "Coordinate system",
    "max_terms": "Most terms",
    "min_terms": "Fewest terms",
    "max_factors": "Most factors",
    "max_vif": "Largest VIF",
    "rank": "Rank by",
    "top": "Models to list",
    "predict": "Rows to predict",
    "gq_rows": "Goldfeld-Quandt rows",
    "gq_ranges": "Goldfeld-Quandt ranges",
    "sse_test": "SSE test",
    "gpr_prior": "GPR prior",
    "sieve_terms": "Most terms in the sieve",
    "gpr_starts": "GPR starts",
    "ann_nodes": "ANN nodes",
    "box_cox_refit": "Box-Cox refit",
    "pbias_bands": "PBIAS bands",
    "alpha_f": "Alpha F",
}
_CHOICE_TEXTS = {
    "paper": "paper's", "square": "x²", "sqrt": "square root", "log10p1": "log10(x + 1)",
    "inverse1p": "1 / (1 + x)", "inverse": "1 / x", "boxcox": "Box-Cox",
    "cv": "leave-one-out error", "kfold": "k-fold",
    "loo": "leave one out", "mlr": "all-variable regression", "pcr": "principal components",
    "pls": "partial least squares", "poly": "polynomial", "gwr": "local regression (GWR)",
    "auto": "chosen from the data", "average": "average of models",
    "search": "every model", "gpr": "Gaussian process",
    "ann": "neural network", "mean": "the mean alone", **RANKINGS,
}  # fmt: skip
_BLANK_TEXTS = {
    "target": "choose a column",
    "target_transform": "the method's default",
    "id": "automatic",
    "sheet": "automatic",
    "preset": "none",
}
# Only where the flag's help speaks of something that the control does another way.
_HELP = {
    "checks": "A model must pass the VIF, F, t and sign checks that are ticked. By default, the "
    "residual tests only break near ties. Moran's I applies if there are "
    "coordinates, and Durbin-Watson needs a time.",
    "transforms": "With no tick, each variable enters as x or log10(x + c), whichever suits it. "
    "Ticked forms are offered beside x; the paper's are x², square root, log10(x + 1) and "
    "1 / (1 + x).",
    "target_transform": "Errors and predictions stay in the target's own units.",
    "methods": "Each is fitted and scored on the same splits of the rows.",
    "selections": "Each one that is ticked makes its own selection.",
    "exclusive": "At most one variable of each set in a model.",
    "together": "The variables of each set enter or leave as one term.",
}


@dataclass(frozen=True)
class Control:
    """`kind` names its macro in controls.html."""

    setting: Setting
    label: str
    kind: str
    value: Any
    options: Mapping[str, str]  # each value's text
    settled: Any

    @property
    def help(self) -> str:
        """The flag's own help, with other flags under their labels."""
        text = _HELP.get(self.setting.name, self.setting.help)
        return FLAG.sub(lambda flag: f"‘{_label(flag[1].replace('-', '_'))}’", text)

    @property
    def suggests_columns(self) -> bool:
        return self.setting.name in _ONE_COLUMN

    @property
    def placeholder(self) -> str:
        """What an empty box stands for, or else how to write in it."""
        if isinstance(self.settled, int | float) and self.value == "":
            return f"{self.settled:g} (automatic)"
        pattern = self.setting.metavar or ""
        return f"such as {pattern}" if any(map(str.isdigit, pattern)) else ""


@dataclass(frozen=True)
class Controls:
    """Makes the controls of one form. Without a `reading`, names are typed rather than chosen."""

    form: Form
    files: Mapping[str, Upload]
    reading: Reading | None = None
    settled: Mapping[str, Any] = field(default_factory=dict)  # with the defaults that data decide

    def __call__(self, item: Setting) -> Control:
        value = self.form.values.get(item.name, item.default)
        settled = self.settled.get(item.name)
        return Control(item, _label(item.name), *self._shape(item, value), settled)

    def changed(self) -> set[str]:
        """The settings that are not at their defaults."""
        typed = [self.form.known[name] for name in self.form.values]
        return {*self.files} | {
            item.name for item in typed if self(item).value != self._shape(item, item.default)[1]
        }

    def _shape(self, item: Setting, value: Any) -> tuple[str, Any, Mapping[str, str]]:
        if Path in item.kinds:
            return "file", self.files.get(item.name), {}
        if bool in item.kinds:
            if item.default is not None:
                return "flag", value, {}
            return "choice", value or "", {"": "automatic", "yes": "yes", "no": "no"}
        if item.name == "checks":
            return "ticks", as_ticks(value), {name: title_of(name) for name in CHECK_TEXTS}
        if choices := {choice: _CHOICE_TEXTS.get(choice, choice) for choice in item.choices}:
            if item.is_list:
                choices.pop("all", None)  # ticking each one does that
                choices.pop("auto", None)  # and ticking none does that
                implied = self.settled.get(item.name, ()) if item.name in _NEVER_EMPTY else ()
                return "ticks", list(value or implied), choices
            blank = {} if item.default else {"": _BLANK_TEXTS.get(item.name, "automatic")}
            return "choice", value or "", blank | choices
        if self.reading and (names := _names_for(item.name, self.reading)):
            return _name_choice(item, value, names)
        if item.columns and item.is_list_of_lists:
            return "sets", [_with_room(row, 2) for row in _with_room(value)], {}
        if item.columns:
            return "names", _with_room(value), {}
        text = ",".join(map(str, value)) if isinstance(value, tuple) else value
        return "text", "" if text is None else str(text), {}


def _label(setting: str) -> str:
    return _LABELS.get(setting, setting.replace("_", " ").capitalize())


def _names_for(setting: str, reading: Reading) -> list[str]:
    """What the table offers a setting to choose from."""
    columns = reading.table.columns
    if setting == "sheet":
        return reading.sheets
    if len(columns) > _LONGEST_MENU:
        return []
    if setting in ("target", "coords"):
        return [name for name in columns if columns[name].kind == "number"] or list(columns)
    return list(columns) if setting in _ONE_COLUMN else []


def _name_choice(
    item: Setting, value: Any, names: Sequence[str]
) -> tuple[str, Any, Mapping[str, str]]:
    chosen = list(value) if item.is_list else [value or ""]
    options = {"": _BLANK_TEXTS.get(item.name, "none")}
    options |= {name: name for name in (*names, *chosen) if name}
    if item.name == "coords":
        return "choices", [*chosen, "", ""][:2], options
    if item.is_list:
        return "choices", _with_room(chosen), options
    return "choice", chosen[0], options


def _with_room(entries: Sequence[Any], fewest: int = 1) -> list[Any]:
    """One blank after the last entry. Earlier blanks stay, so that nothing moves under the user."""
    used = max((place for place, entry in enumerate(entries, 1) if any(entry)), default=0)
    return [*entries[:used], *[""] * max(1, fewest - used)]
