import math
import operator
import re

import numpy as np
import pandas as pd
import pytest
from openpyxl.formula import Tokenizer

import fitsieve
from fitsieve.dataset import Rows
from fitsieve.models.linear import LinearModel
from fitsieve.models.scale import TargetScale
from fitsieve.report.equations import as_excel, as_latex, as_python, as_r, excel_cells
from fitsieve.terms import FORMS, Factor, Term

EXCEL_FUNCTIONS = {
    "IF": lambda test, yes, no: yes if test else no,
    "NA": lambda: math.nan,
    "COUNTBLANK": lambda cells: cells.count(None),
    "POWER": math.pow,
    "LN": math.log,
    "LOG10": math.log10,
    "EXP": math.exp,
    "SIN": math.sin,
    "COS": math.cos,
    "PI": lambda: math.pi,
    "MAX": max,
    "EXACT": lambda *pair: operator.eq(*map(str, pair)),
    "OR": lambda *tests: any(tests),
    "TRUE": True,
    "FALSE": False,
}


def in_excel(formula, cells):
    """The formula's value, from openpyxl's reading of it. An empty cell is None, and counts as 0.

    Excel and Python rank these operators alike, which is not so for a power.
    """
    pieces = []
    for token in Tokenizer(formula).items:
        text = token.value
        if token.subtype == "TEXT":
            text = repr(text[1:-1].replace('""', '"'))
        elif token.subtype == "RANGE":
            first, _, last = text.partition(":")
            span = [value for cell, value in cells.items() if first <= cell <= last]
            text = repr(span if last else cells[first] or 0)
        elif token.type.startswith("OPERATOR"):
            assert text in "+-*/>"
        pieces.append(text)
    return eval("".join(pieces), dict(EXCEL_FUNCTIONS))


def excel_predictions(model, table):
    cells, formula = excel_cells(model), as_excel(model)
    rows = table.to_dict("records")
    return [in_excel(formula, {cell: row[name] for name, cell in cells.items()}) for row in rows]


def python_predictions(model, table):
    namespace = {}
    exec(as_python(model), namespace)
    return namespace["predict"](table)


def linear(terms, coefficients, intercept=1.25, scale=None, target="y"):
    return LinearModel(
        target=target,
        scale=scale or TargetScale(),
        terms=tuple(terms),
        intercept=intercept,
        coefficients=np.array(coefficients, dtype=float),
        centres=np.zeros(len(terms)),
        covariance=np.eye(len(terms) + 1),
        residual_sd=1.0,
        df=10.0,
    )


def test_excel_and_python_reproduce_predictions_csv(awkward_table, awkward_run):
    result, folder = awkward_run
    written = pd.read_csv(folder / "predictions.csv")["prediction"]
    assert len(result.model.terms) >= 3
    np.testing.assert_allclose(excel_predictions(result.model, awkward_table), written, rtol=1e-13)
    np.testing.assert_allclose(python_predictions(result.model, awkward_table), written, rtol=1e-13)


LEVELS = ("plain", 'a "quoted" {x}', 'A "QUOTED" {X}')
ODD = "it's\n{p}"
EVERY_FORM = [
    Term.of(ODD),
    Term.of("count", "power", -2),
    *(Term.of(ODD, form) for form in ("ln", "log10", "log10p1", "inverse1p")),
    Term.of(ODD, "log10plus", 0.0123456789),
    *(Term.of("count", form, 360) for form in ("sin", "cos")),
    Term.of("kind", "level", LEVELS[1]),
    Term((Factor(ODD, "log10p1"), Factor("count", "power", 0.5), Factor("kind", "level", "plain"))),
]
SCALES = [
    *(TargetScale(kind) for kind in (None, "log10", "ln", "sqrt", "boxcox")),
    TargetScale("boxcox", 0.37),
    TargetScale("boxcox", -0.2, 1e9),
]


@pytest.mark.parametrize("scale", SCALES, ids=str)
@pytest.mark.parametrize("intercept", [None, 1.25])
def test_every_form_and_scale_gives_the_models_own_prediction(scale, intercept):
    assert {factor.form for term in EVERY_FORM for factor in term.factors} == set(FORMS)
    random = np.random.default_rng(0)
    codes = np.arange(12) % 3
    table = pd.DataFrame({ODD: random.uniform(0.1, 9, 12), "count": random.integers(1, 300, 12)})
    rows = Rows(
        names=(ODD, "count", "kind"),
        values=np.c_[table, codes],
        ids=np.arange(12).astype(str),
        levels={"kind": LEVELS},
    )
    table["kind"] = np.take(LEVELS, codes)
    model = linear(EVERY_FORM, [-0.1, 3e-7, *random.normal(0, 0.1, 9)], intercept, scale)
    expected = model.predict(rows)
    np.testing.assert_allclose(excel_predictions(model, table), expected, rtol=1e-12)
    np.testing.assert_allclose(python_predictions(model, table), expected, rtol=1e-12)


@pytest.mark.parametrize("levels", [[False, True, True], [0, 1, 2], [1.0, 2.0, 3.0]], ids=str)
def test_categories_that_are_truths_or_numbers_keep_their_effect(levels):
    frame = pd.DataFrame({"kind": levels * 8, "a": np.random.default_rng(0).normal(size=24)})
    frame["y"] = 3.0 * frame.kind + frame.a + np.sin(np.arange(24))
    result = fitsieve.search(frame, target="y", factors="kind", force="kind", validate=False)
    expected = result.predictions["prediction"]
    np.testing.assert_allclose(python_predictions(result.model, frame), expected)
    cells = frame.astype({"kind": int}) if frame.kind.dtype == float else frame
    np.testing.assert_allclose(excel_predictions(result.model, cells), expected)


def test_an_empty_cell_is_not_taken_for_zero():
    formula = as_excel(linear([Term.of("a"), Term.of("b")], [2, 3]))
    assert in_excel(formula, {"A2": 1, "B2": 0}) == 3.25
    assert math.isnan(in_excel(formula, {"A2": 1, "B2": None}))


def test_a_model_without_terms_is_its_intercept():
    assert as_excel(linear([], [], -2.0, TargetScale("log10"))) == "=POWER(10,-2)"
    assert python_predictions(linear([], []), {}) == 1.25


def test_r_quotes_names_and_ends_each_line_on_its_operator():
    model = linear(
        [Term.of('a"\\\nb', "power", -1), Term.of("µ")], [-2e-9, 3], 1, TargetScale("ln")
    )
    assert as_r(model).splitlines()[1:] == [
        "predict_target <- function(data) {",
        "  z <- 1.0 -",
        r'    2e-09 * data[["a\"\\\nb"]]^(-1.0) +',
        '    3.0 * data[["µ"]]',
        "  exp(z)",
        "}",
    ]


def test_latex_keeps_names_as_text_and_numbers_whole():
    terms = [Term.of("$x$_%", "power", 2), Term.of(r"\input{f}")]
    text = as_latex(linear(terms, [-1.2345678901234e-9, 3], 1, TargetScale("log10"), "a&b"))
    assert re.sub(r"\s+", " ", text) == (
        r"\begin{align*} \log_{10}(\text{a\&b}) &= 1 \\ "
        r"&\quad - 1.2345678901234 \times 10^{-9} \, \text{\$x\$\_\%}^{2} \\ "
        r"&\quad + 3 \, \text{\textbackslash{}input\{f\}} \end{align*} "
    )
