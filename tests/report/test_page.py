import csv
import hashlib
import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm

import fitsieve
from fitsieve.report import page
from fitsieve.report.blocks import Facts, Folded, Paragraph, Table
from fitsieve.report.calibration import Calibration
from fitsieve.report.chosen import chosen_section
from fitsieve.report.headline import headline
from fitsieve.report.methods import search
from fitsieve.report.paragraph import methods_paragraph
from fitsieve.report.predictions import prediction_sections
from fitsieve.report.summary import overview
from fitsieve.validation.findings import Validation


def words(document):
    """What a reader sees."""
    body = re.sub(r"(?s)<(style|script)>.*?</\1>", "", document)
    return " ".join(
        html.unescape(re.sub(r"<[^>]+>", " ", re.sub(r"</?span[^>]*>", "", body))).split()
    )


def report_of(result, folder):
    page.write_report(result, folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def headings(document):
    return re.findall(r"<h2>(.*?)</h2>", document)


def blocks_of(sections, kind):
    return [block for section in sections for block in section.blocks if isinstance(block, kind)]


def simulated(rows=40, columns="abcd", seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, len(columns))), columns=list(columns))
    return table.assign(y=5 + 2 * table["a"] - table["b"] + 0.5 * random.normal(size=rows))


@pytest.fixture(scope="module")
def plain():
    return fitsieve.search(simulated(), target="y", shuffles=39)


def test_the_first_screen_holds_the_equation_error_verdict_and_warnings(plain, tmp_path):
    document = report_of(replace(plain, warnings=("Mind the gap.",)), tmp_path)
    first_screen = words(document[document.index("<header") : document.index("</header>")])
    table = simulated()
    slope = sm.OLS(table["y"], sm.add_constant(table[["a", "b"]])).fit().params["a"]
    errors = plain.predictions["observed"] - plain.predictions["held_out"]
    assert f"+ {slope:.4g} × a" in first_screen
    assert f"Validated RMSE {np.sqrt(np.mean(errors**2)):.3f}" in first_screen
    assert "p = 0.025 better than luck" in first_screen
    assert "Warning. Mind the gap." in first_screen
    assert " ".join(headline(plain)) in first_screen
    assert headings(document)[:5] == [
        "The chosen model",
        "Which drivers matter",
        "Validation",
        "The best models",
        "The paper&#39;s sieve",
    ]
    assert "after a search they are optimistic" in document


def test_an_unvalidated_model_says_so(plain):
    result = replace(plain, validation=Validation())
    assert "unvalidated" in " ".join(headline(result))
    assert "Validated RMSE none" in words(page.notebook_html(result))
    assert "was not validated" in methods_paragraph(result, [])


def test_the_rounded_equation_still_predicts_when_its_terms_nearly_cancel():
    table = simulated()
    table["a"] += 4_512_345
    result = fitsieve.search(table, target="y", validate=False)
    right_side = re.search(r"y = (.*) \(n = 40", " ".join(headline(result)))[1]
    by_hand = table.eval(right_side.replace("×", "*").replace(",", ""))
    np.testing.assert_allclose(by_hand, result.predictions["prediction"], atol=0.01)


def test_the_headline_needs_no_matplotlib():
    code = "import sys, fitsieve.report.headline; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_chosen_models_figures_match_statsmodels(awkward_table, awkward_run):
    result, _ = awkward_run
    design = sm.add_constant(awkward_table[list(result.model.variables)])
    theirs = sm.OLS(np.log10(awkward_table[result.data.target]), design).fit()
    section = chosen_section(Calibration.of(result))
    _, checks = (table.frame for table in blocks_of([section], Table))
    (coefficients,) = (table.frame for table in blocks_of(blocks_of([section], Folded), Table))
    np.testing.assert_allclose(coefficients[["Lower 95%", "Upper 95%"]], theirs.conf_int())
    (facts,) = blocks_of([section], Facts)
    assert facts.items["Smearing factor"] == f"{np.mean(10**theirs.resid):.3f}"
    assert facts.items["PRESS"] == f"{theirs.get_influence().ess_press:#.4g}"
    assert checks.set_index("Check").loc["VIF", "To pass"] == "at most 5"
    assert checks["Check"][checks["Required"]].tolist() == ["VIF", "F test"]


def test_with_non_detects_the_smearing_factor_is_that_of_the_predictions():
    table = simulated()
    table["y"] = ["<10" if y < 10 else f"{y:.2f}" for y in np.exp(table["y"] / 2 + table["d"] / 2)]
    result = fitsieve.search(table, target="y", candidates="a,b", target_transform="ln", shuffles=0)
    (facts,) = blocks_of([chosen_section(Calibration.of(result))], Facts)
    ratios = result.predictions["mean"] / result.predictions["prediction"]
    assert facts.items["Smearing factor"] == f"{ratios[0]:.3f}"
    assert "censored maximum likelihood" in methods_paragraph(result, [])
    assert "censored maximum-likelihood estimates" in " ".join(headline(result))


def test_the_summary_shades_a_model_that_gains_nothing_on_the_mean():
    table = simulated().assign(noise=np.random.default_rng(9).normal(size=len(simulated())))
    results = [
        fitsieve.search(table, target=name, candidates="a,b", checks="none", shuffles=0)
        for name in ("y", "noise")
    ]
    assert list(overview(results, ["y", "noise"]).faulted) == [1]


def test_predictions_are_counted_and_drawn_with_their_intervals():
    new = pd.DataFrame({"a": [0, 1, 40, np.nan], "b": 0.0, "c": 0.0, "d": 0.0})
    result = fitsieve.search(simulated(), target="y", predict=new, limits=":6", shuffles=0)
    (summary,) = blocks_of(prediction_sections(result), Paragraph)
    for expected in ("3 of the 4 new rows", "For 1 row it extrapolates", "(at most 6) for 2 rows"):
        assert expected in summary.text
    ends = result.figure("predictions").axes[0].lines[0].get_ydata().reshape(-1, 3)[:, :2]
    np.testing.assert_allclose(ends, result.predictions[["lower", "upper"]][:3])


def test_the_sieve_accounts_for_every_model(plain):
    sieve = search.sections(plain)[-1]
    passing, checks, *_ = (b.frame for b in sieve.blocks[-1].blocks if isinstance(b, Table))
    assert checks["Removed in turn"].sum() + len(passing) == 15
    assert "All counts and shares here are exact" in blocks_of([sieve], Paragraph)[0].text


def test_sampled_shares_are_called_sampled():
    table = simulated(300, "abcdefghijklmnop")
    sieve = search.sections(
        fitsieve.search(table, target="y", max_terms=6, validate=False, rank="adj-r2")
    )[-1]
    checks, _, variables = blocks_of([sieve], Table)
    assert "of the 14,892 models" in checks.caption
    assert checks.caption.startswith("Sampled") and variables.caption.startswith("Sampled")


def test_when_nothing_passes_the_sieve_leads_and_the_failures_are_named(tmp_path):
    table = simulated(200)
    table["y"] += np.random.default_rng(1).exponential(3, 200)
    result = fitsieve.search(table, target="y", validate=False, rank="adj-r2")
    document = report_of(result, tmp_path)
    assert headings(document)[:2] == ["The sieve", "The chosen model"]
    assert re.search(r"does not pass \d+ of 12 checks: Jarque-Bera", " ".join(headline(result)))
    assert "What to try next" in document
    assert "HC3" in methods_paragraph(result, [])


def test_a_run_without_any_model_has_a_report(tmp_path):
    result = fitsieve.search(
        simulated(), target="y", candidates="c,d", rank="adj-r2", out=tmp_path / "out"
    )
    assert result.model is None
    document = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert headings(document) == ["The sieve", "The data", "Archive"]
    assert "No model met them." in document


def test_the_archive_can_identify_the_run_and_gives_away_no_folder(tmp_path):

    table = simulated()
    table.loc[3, "y"] = np.nan
    table.to_csv(path := tmp_path / "samples.csv", index=False)
    result = fitsieve.search(path, target="y", seed=77, max_vif=4, validate=False)
    document = report_of(result, tmp_path)
    archive = words(document[document.index("<h2>Archive") :])
    assert hashlib.sha256(path.read_bytes()).hexdigest() in archive
    for expected in ("Seed 77", "--max-vif 4", f"numpy {np.__version__}", "39 calibration rows"):
        assert expected in archive
    assert result.data.notes and all(words(note) in archive for note in result.data.notes)
    assert "no variance inflation factor above 4" in archive
    assert tmp_path.name not in document


def test_calibration_csv_holds_every_row_with_its_influence(awkward_table, awkward_run):
    result, folder = awkward_run
    rows = pd.read_csv(folder / "calibration.csv")
    theirs = result.fit.to_statsmodels()
    np.testing.assert_array_equal(rows["$x$"], awkward_table["$x$"])
    np.testing.assert_allclose(rows["residual"], theirs.resid, atol=1e-12)
    np.testing.assert_allclose(rows["cooks_d"], theirs.get_influence().cooks_distance[0])
    assert rows["flags"][0] == "leverage, Cook's D, DFFITS"


def test_names_are_never_formulas_in_the_workbook_or_the_csv_files(awkward_run):
    _, folder = awkward_run
    book = openpyxl.load_workbook(folder / "models.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert {"=1+1", "$x$", "<script>", "µg/L"} <= {cell.value for cell in cells}
    texts = set()
    for path in folder.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            texts |= {cell for row in csv.reader(file) for cell in row}
    assert not [text for text in texts if text.startswith("=")]
    assert {"'=1+1", "$x$", "<script>", "µg/L"} <= texts


def test_the_notebook_display_is_small_inert_and_styles_only_itself(awkward_run):
    result, _ = awkward_run
    display = result._repr_html_()
    assert "<script" not in display and len(display) < 30_000
    assert "<script>alert(1)</script>" in words(display)
    (style,) = re.findall(r"(?s)<style>(.*?)</style>", display)
    rules = re.findall(r"([^{}]+)\{", re.sub(r"(?s)/\*.*?\*/|\(.*?\)", "", style))
    assert all(part.strip().startswith(".fitsieve") for rule in rules for part in rule.split(","))


def test_predictions_keep_the_name_of_the_site_column():
    table = simulated().assign(SiteCode=list("pqrs") * 10)
    result = fitsieve.search(table, target="y", group="SiteCode", predict=table, validate=False)
    [shown] = blocks_of(prediction_sections(result), Table)
    assert {"SiteCode", "Prediction"} <= set(shown.frame)


def test_ten_thousand_rows_stay_under_three_megabytes(tmp_path):
    table = simulated(10_000, "abcdefgh")
    table["y"] += table[list("cdef")].sum(axis=1)
    table["site"] = np.repeat([f"site {number}" for number in range(100)], 100)
    table["date"] = np.tile(pd.date_range("2000", periods=100, freq="MS"), 100)
    result = fitsieve.search(table, target="y", group="site", time="date", shuffles=0, folds=2)
    document = report_of(result, tmp_path)
    assert len(result.model.terms) == 6
    assert len(document.encode()) < 3_000_000
    assert "The first 500 of 10,000 rows. The rest are in calibration.csv." in document
