"""A linear model at full precision, for a spreadsheet, Python, R and LaTeX.

The first three give the prediction in the target's own units. Users' text appears only inside
each language's own quoting.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xlsxwriter.utility import xl_col_to_name

from fitsieve.models.linear import LinearModel
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Factor

EXCEL_LONGEST = 8192  # characters in a formula


@dataclass(frozen=True)
class _Language:
    """In `forms`, x is a column and p its parameter. In `inverses`, z is the linear predictor."""

    forms: Mapping[str, str]
    inverses: Mapping[str, str]
    quote: Callable[[str], str]
    truths: Mapping[int, tuple[str, ...]] | None = None  # which fitsieve reads as 0 and 1
    shows_point: bool = False  # in a whole number that is held as a float
    times: str = " * "
    number: Callable[[float], str] = repr

    def factor(self, factor: Factor, column: str) -> str:
        if factor.is_raw:
            return column
        form, given = self.forms[factor.form], factor.parameter
        if factor.form != "level":
            return form.format(x=column, p=self.number(float(given)))
        tests = [form.format(x=column, p=spelling) for spelling in self._spellings(str(given))]
        return tests[0] if len(tests) == 1 else self.forms["any"].format(x=", ".join(tests))

    def _spellings(self, level: str) -> list[str]:
        """A category that is a whole number may be read as 2, as 2.0 or, if 0 or 1, as a truth."""
        if not (self.truths and re.fullmatch("-?[0-9]{1,15}", level)):
            return [self.quote(level)]
        number = int(level)
        texts = dict.fromkeys([level, str(number), *[str(float(number))] * self.shows_point])
        return [*map(self.quote, texts), *self.truths.get(number, ())]

    def summands(self, model: LinearModel, column: Callable[[str], str]) -> list[tuple[str, str]]:
        """The sign and the unsigned text of the intercept and of each term."""
        parts: list[tuple[float, list[str]]] = [
            (float(slope), [self.factor(f, column(f.variable)) for f in term.factors])
            for slope, term in zip(model.coefficients, model.terms, strict=True)
        ]
        if model.intercept is not None or not parts:
            parts.insert(0, (float(model.intercept or 0), []))
        return [
            ("-" if value < 0 else "+", self.times.join([self.number(abs(value)), *factors]))
            for value, factors in parts
        ]

    def total(self, model: LinearModel, column: Callable[[str], str], joint: str) -> str:
        """The linear predictor. `joint` holds {} for the sign between two summands."""
        (sign, first), *rest = self.summands(model, column)
        return sign.strip("+") + first + "".join(joint.replace("{}", s) + text for s, text in rest)

    def back_transformed(self, scale: TargetScale, z: str) -> str:
        if scale.kind is None:
            return z
        kind = "ln" if scale.kind == "boxcox" and not scale.power else scale.kind
        text = self.inverses[kind].format(z=z, p=self.number(float(scale.power)))
        return text if scale.unit == 1 else self.number(float(scale.unit)) + self.times + text


_EXCEL = _Language(
    forms={
        "power": "POWER({x},{p})",
        "ln": "LN({x})",
        "log10": "LOG10({x})",
        "log10p1": "LOG10({x}+1)",
        "log10plus": "LOG10({x}+{p})",
        "inverse1p": "(1/(1+{x}))",
        "sin": "SIN(2*PI()*{x}/{p})",
        "cos": "COS(2*PI()*{x}/{p})",
        "level": "EXACT({x},{p})",
        "any": "OR({x})",
    },
    inverses={
        "log10": "POWER(10,{z})",
        "ln": "EXP({z})",
        "sqrt": "POWER(MAX({z},0),2)",
        "boxcox": "POWER(MAX(1+{p}*({z}),0),1/{p})",
    },
    quote=lambda text: '"' + text.replace('"', '""') + '"',
    truths={0: ("FALSE",), 1: ("TRUE",)},
    times="*",
    number=lambda value: repr(value).removesuffix(".0").upper(),
)
_PYTHON = _Language(
    forms={
        "power": "np.power({x}, {p})",
        "ln": "np.log({x})",
        "log10": "np.log10({x})",
        "log10plus": "np.log10({x} + {p})",
        "log10p1": "np.log1p({x}) / np.log(10)",
        "inverse1p": "(1 / (1 + {x}))",
        "sin": "np.sin(2 * np.pi * {x} / {p})",
        "cos": "np.cos(2 * np.pi * {x} / {p})",
        "level": "(np.asarray({x}, dtype=str) == {p})",
        "any": "np.any([{x}], axis=0)",
    },
    inverses={
        "log10": "10**{z}",
        "ln": "np.exp({z})",
        "sqrt": "np.maximum({z}, 0) ** 2",
        "boxcox": "np.maximum(1 + {p} * {z}, 0) ** (1 / {p})",
    },
    quote=repr,
    truths={0: ("'False'",), 1: ("'True'",)},
    shows_point=True,
)
_R = _Language(
    forms={
        "power": "{x}^({p})",
        "ln": "log({x})",
        "log10": "log10({x})",
        "log10plus": "log10({x} + {p})",
        "log10p1": "log1p({x}) / log(10)",
        "inverse1p": "(1 / (1 + {x}))",
        "sin": "sin(2 * pi * {x} / {p})",
        "cos": "cos(2 * pi * {x} / {p})",
        "level": "({x} == {p})",
        "any": "pmax({x})",
    },
    inverses={
        "log10": "10^{z}",
        "ln": "exp({z})",
        "sqrt": "pmax({z}, 0)^2",
        "boxcox": "pmax(1 + {p} * {z}, 0)^(1 / {p})",
    },
    quote=lambda text: json.dumps(text, ensure_ascii=False),
    truths={0: ('"FALSE"', '"False"'), 1: ('"TRUE"', '"True"')},
)

_TEX_ESCAPES = str.maketrans(
    {symbol: "\\" + symbol for symbol in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{GREEK SMALL LETTER MU}": r"\textmu{}",  # pdfLaTeX knows only the micro sign
    }
)


def _tex_text(text: str) -> str:
    return r"\text{" + " ".join(text.split()).translate(_TEX_ESCAPES) + "}"


def _tex_number(value: float) -> str:
    digits, _, exponent = repr(value).partition("e")
    return digits.removesuffix(".0") + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")


_LATEX = _Language(
    forms={
        "power": "{x}^{{{p}}}",
        "ln": r"\ln({x})",
        "log10": r"\log_{{10}}({x})",
        "log10plus": r"\log_{{10}}({x} + {p})",
        "log10p1": r"\log_{{10}}({x} + 1)",
        "inverse1p": r"\frac{{1}}{{1 + {x}}}",
        "sin": r"\sin(2\pi \, {x} / {p})",
        "cos": r"\cos(2\pi \, {x} / {p})",
        "level": "[{x} = {p}]",
    },
    inverses={},
    quote=_tex_text,
    times=r" \, ",
    number=_tex_number,
)


def excel_cells(model: LinearModel) -> dict[str, str]:
    """The cell from which the formula reads each variable."""
    return {name: f"{xl_col_to_name(place)}2" for place, name in enumerate(model.variables)}


def as_excel(model: LinearModel) -> str:
    cells = excel_cells(model)
    formula = _EXCEL.back_transformed(model.scale, _EXCEL.total(model, cells.__getitem__, "{}"))
    if not cells:
        return "=" + formula
    # Excel would take an empty cell for zero.
    return f"=IF(COUNTBLANK(A2:{cells[model.variables[-1]]})>0,NA(),{formula})"


def as_python(model: LinearModel) -> str:
    total = _PYTHON.total(model, lambda name: f"data[{name!r}]", "\n        {} ")
    return (
        "import numpy as np\n\n\n"
        "def predict(data):\n"
        f"    # {model.target!r}, from a DataFrame or a dict of the inputs\n"
        f"    z = (\n        {total}\n    )\n"
        f"    return {_PYTHON.back_transformed(model.scale, 'z')}\n"
    )


def as_r(model: LinearModel) -> str:
    total = _R.total(model, lambda name: f"data[[{_R.quote(name)}]]", " {}\n    ")
    return (
        f"# {_R.quote(model.target)}, from a data frame read with check.names = FALSE\n"
        "predict_target <- function(data) {\n"
        f"  z <- {total}\n"
        f"  {_R.back_transformed(model.scale, 'z')}\n"
        "}\n"
    )


def as_latex(model: LinearModel) -> str:
    """The equation on the modelled scale, one term a line. It needs amsmath."""
    total = _LATEX.total(model, _tex_text, " \\\\\n  &\\quad {} ")
    return f"\\begin{{align*}}\n  {_tex_response(model)} &= {total}\n\\end{{align*}}\n"


def _tex_response(model: LinearModel) -> str:
    scale, y = model.scale, _tex_text(model.target)
    if scale.unit != 1:
        y = f"{y} / ({_tex_number(float(scale.unit))})"
    if scale.power:
        power = _tex_number(float(scale.power))
        return rf"\frac{{({y})^{{{power}}} - 1}}{{{power}}}"
    if scale.kind == "sqrt":
        return rf"\sqrt{{{y}}}"
    return _LATEX.forms["log10" if scale.kind == "log10" else "ln"].format(x=y) if scale.kind else y
