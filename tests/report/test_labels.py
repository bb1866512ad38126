import re

import numpy as np
import pytest

from fitsieve.report.labels import short, short_names, wrapped
from fitsieve.terms import FORMS, Factor

PRODUCT = "sqrt(PPTAVG_BASIN)*SLOPE_PCT^-0.25*FORESTNLCD06"


@pytest.mark.parametrize(
    ("name", "width", "lines"),
    [
        ("Weather[OVERCAST]", 16, ["Weather", "[OVERCAST]"]),
        ("Weather[PARTLY CLOUDY]", 14, ["Weather", "[PARTLY", "CLOUDY]"]),
        ("log10(Bacteria)", 14, ["log10", "(Bacteria)"]),
        ("ln(Conductivity)", 14, ["ln", "(Conductivity)"]),
        ("Chlorophyllmass", 14, ["Chloroph", "yllmass"]),
        (PRODUCT, 24, ["sqrt(PPTAVG_BASIN)*", "SLOPE_PCT^-0.25*", "FORESTNLCD06"]),
    ],
)
def test_lines_break_between_the_parts_of_a_name(name, width, lines):
    assert wrapped(name, width, 3).split("\n") == lines


def test_a_short_product_keeps_its_factors_or_drops_them_whole():
    assert short(PRODUCT, 38) == "sqrt(PPTA…SIN)*SLOP…PCT^-0.25*FORE…D06"
    assert short(PRODUCT, 22) == "sqrt(PPTAVG_BASIN)*…"


def test_no_cut_or_break_parts_a_form_from_its_variable():
    random = np.random.default_rng(0)
    forms = [*((form, 2) for form in FORMS if form != "level"), ("power", -0.25), ("power", 0.5)]
    for _ in range(300):
        factors = [
            Factor("X" * random.integers(1, 30), *forms[random.integers(len(forms))]).name
            for _ in range(random.integers(1, 5))
        ]
        name, most = "*".join(factors), int(random.integers(18, 50))
        assert len(short(name, most)) <= most
        lines = wrapped(name, most)
        assert lines.count("\n") < 2
        assert not re.search(r"\^[-\d.]*\n|\n\^", lines)
        for text in (short(name, most), lines.replace("\n", "")):
            for kept, whole in zip(text.removesuffix("*…").split("*"), factors, strict=False):
                assert re.sub("X[X…]*", "X", kept) == re.sub("X+", "X", whole)


def test_terms_of_like_variables_stay_apart():
    names = [f"Catchment share under {use} near the river^-0.25" for use in ("rice", "rubber")]
    rice, rubber = short_names(names, 28)
    assert "rice" in rice and "rubber" in rubber
    assert rice.endswith("^-0.25") and rubber.endswith("^-0.25")
