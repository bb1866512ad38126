"""The command line, the study file and Python, as users call them."""

import csv
import json
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import fitsieve
from fitsieve.cache import cache_root
from fitsieve.cli.program import program
from fitsieve.files import plain
from fitsieve.study.fields import settings_of

QUICK = ["--max-terms", "3", "--no-validate"]
HOSTILE = ["=1+1", "Nitrate, dissolved", "µg/L", "r2", "[red]x[/red]"]


def invoke(*arguments):
    return CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)


def strict_json(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


@pytest.fixture
def no_figures(monkeypatch):
    """The report has tests of its own, and takes most of a small run's time."""
    monkeypatch.setattr("fitsieve.report.page.write_report", lambda *_: None)
    monkeypatch.setattr("fitsieve.report.page.write_summary", lambda *_: None)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(30, 5)), columns=HOSTILE)
    table["y"] = table @ [1, 2, 0, -1, 0] + 0.5 * random.normal(size=30)
    return table.assign(site=[f"=S{number}" for number in range(30)])


@pytest.fixture
def data(frame, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_the_demo_writes_every_output_and_its_study_repeats(tmp_path):
    out = tmp_path / "demo"
    shown = invoke("demo", "--out", out, "--shuffles", 19)
    assert shown.exit_code == 0
    assert "simulated" in shown.output
    result = strict_json(out / "result.json")
    assert {"report.html", "models.xlsx", "models.csv", "model.json", "predictions.csv"} <= set(
        result["files"]
    )
    assert {"cropland_pct", "livestock_n"} <= set(result["importance"])
    assert (result["complete"], result["exact"], result["rows"]) == (True, True, 40)
    assert result["validation"]["luck_p"] == 0.05

    book = openpyxl.load_workbook(out / "models.xlsx")
    sheets = [
        "Ranked",
        "Summary_1",
        "Summary_2",
        "Predicted_values",
        "Specific_predictions",
        "Dataset",
    ]
    assert book.sheetnames[:6] == sheets
    assert all(book[name].freeze_panes and book[name].auto_filter.ref for name in sheets)
    best_row = [cell.value for cell in book["Specific_predictions"][2]][2:]
    assert best_row == pytest.approx(pd.read_csv(out / "predictions.csv").prediction.tolist())

    assert (result["format"], result["scale"]["kind"]) == ("fitsieve result", None)
    assert list(tomllib.loads((out / "study.toml").read_text()))[2:4] == ["data", "target"]

    moved = out.rename(tmp_path / "moved")
    again = fitsieve.run(moved / "study.toml")
    assert again.to_json()["models"] == result["models"]


def test_python_and_the_command_line_agree(frame, data, tmp_path, no_figures):
    invoke("search", data, "--target", "y", "--top", "all", "--out", tmp_path / "a", *QUICK)
    found = fitsieve.search(frame, target="y", top="all", max_terms=3, validate=False)
    written = strict_json(tmp_path / "a/result.json")
    assert written["counts"]["models"] == 25
    assert (
        written["counts"]["passed"] == sum(not failed for failed in found.models.failed_checks) > 0
    )
    assert [model["terms"] for model in written["models"]] == found.models.names
    theirs = found.models[0].to_statsmodels()
    best = written["models"][0]
    assert theirs.params.tolist() == pytest.approx([best["intercept"], *best["coefficients"]])


def test_a_run_from_python_saves_a_study_that_repeats(frame, tmp_path, no_figures):
    signs = {"r2": -1, "=1+1": -1}
    first = fitsieve.search(frame, target="y", signs=signs, predict=frame[:3], validate=False)
    first.save(tmp_path / "out")
    again = fitsieve.run(tmp_path / "out/study.toml")
    assert again.models.names == first.models.names
    assert "=1+1" not in first.models.names[0]
    pd.testing.assert_frame_equal(again.predictions, first.predictions)


def test_users_text_stays_text(data, tmp_path, no_figures):
    out = tmp_path / "out"
    names = "=1+1,Nitrate, dissolved,r2,[red]x[/red]"
    shown = invoke(
        "search",
        data,
        "--target",
        "y",
        "--candidates",
        names,
        "--checks",
        "none",
        "--out",
        out,
        "--no-validate",
    )
    assert "[red]x[/red]" in shown.output
    cells = [
        cell
        for sheet in openpyxl.load_workbook(out / "models.xlsx")
        for row in sheet
        for cell in row
    ]
    assert {"=1+1", "=S3", "Nitrate, dissolved", "r2 (coefficient)"} <= {
        cell.value for cell in cells
    }
    assert not [cell for cell in cells if cell.data_type == "f"]
    for path in out.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")], (
                path
            )


def test_a_cut_sheet_says_so_and_the_csv_has_the_rest(data, tmp_path, monkeypatch, no_figures):
    monkeypatch.setattr("fitsieve.report.workbook.MOST_CELLS", 340)
    monkeypatch.setattr("fitsieve.methods.search.sieving.MOST_LISTED", 24)
    out = tmp_path / "out"
    invoke(
        "search", data, "--target", "y", "--checks", "none", "--top", "all", "--out", out, *QUICK
    )
    sheet = openpyxl.load_workbook(out / "models.xlsx")["Summary_1"]
    assert "cut at 4 of 25 rows" in sheet.cell(sheet.max_row, 1).value
    listed = pd.read_csv(out / "passing.csv")
    assert listed["rank"].tolist() == sorted(listed.combination) == list(range(1, 26))
    assert listed.r2_adj.is_monotonic_decreasing

    (tmp_path / "signs.csv").write_text("variable,effect\nr2,1\n")
    flags = ["--checks", "signs", "--signs", tmp_path / "signs.csv", "--top", "all", "--overwrite"]
    invoke("search", data, "--target", "y", "--out", out, *flags, *QUICK)
    assert len(pd.read_csv(out / "summary_2.csv")) == 25 > len(pd.read_csv(out / "models.csv"))


def test_results_are_replaced_only_on_request(data, tmp_path, no_figures):
    out = tmp_path / "out"
    arguments = ["search", data, "--target", "y", "--out", out, "--max-terms", 2]
    assert invoke(*arguments, "--shuffles", 19).exit_code == 0
    (out / "notes.txt").write_text("mine")
    refused = invoke(*arguments)
    assert refused.exit_code == 2
    assert "--overwrite" in refused.output
    assert (out / "held_out.csv").exists()
    assert invoke(*arguments, "--overwrite", "--no-validate").exit_code == 0
    assert not (out / "held_out.csv").exists()
    assert (out / "notes.txt").read_text() == "mine"


def test_an_input_is_never_replaced(data, tmp_path, no_figures):
    for name in ("predictions.csv", "stability.csv"):
        mine = tmp_path / name
        mine.write_bytes(data.read_bytes())
        refused = invoke(
            "search", mine, "--target", "y", "--out", tmp_path, "--overwrite", "--shuffles", 19
        )
        assert refused.exit_code == 2
        assert mine.read_bytes() == data.read_bytes()


def test_a_failed_write_leaves_the_old_results_whole(data, tmp_path, monkeypatch, no_figures):
    arguments = ["search", data, "--target", "y", "--out", tmp_path / "out", "--overwrite", *QUICK]
    invoke(*arguments)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("fitsieve.report.page.write_report", full)
    failed = invoke(*arguments, "--checks", "none")
    assert (failed.exit_code, "No space left" in failed.output) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_each_run_without_out_gets_a_new_folder(data, tmp_path, monkeypatch, no_figures):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        invoke("search", data, "--target", "y", *QUICK)
    assert len(list(tmp_path.glob("fitsieve-search-*/result.json"))) == 2


def test_several_targets_and_parts_get_a_folder_each(frame, tmp_path, no_figures):
    both = pd.concat([frame.assign(part="../a"), frame.assign(part="b", y=-frame.y)])
    both.loc[len(both)] = [*both.iloc[0, :-1], "tiny"]
    found = fitsieve.search(
        both.drop(columns="site"),
        target=["y", "µg/L"],
        by="part",
        validate=False,
        out=tmp_path / "out",
    )
    assert [result.part for result in found] == [None, "../a", "b"] * 2
    assert found[1].model.coefficients == pytest.approx(-found[2].model.coefficients)
    assert any("part = tiny" in warning for warning in found[0].warnings)
    folders = [entry["folder"] for entry in strict_json(tmp_path / "out/result.json")["results"]]
    assert all((tmp_path / "out" / name / "models.csv").is_file() for name in folders)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_paper_preset_tests_the_intercept_in_file_order(frame):
    found = fitsieve.search(frame, target="y", preset="paper", checks="vif", validate=False)
    variants = {check.name: check.variant for check in found.fit.checks}
    assert "intercept included" in variants["t"]
    assert "file order" in variants["goldfeld_quandt"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "yy"], "Did you mean 'y'"),
        ([], "--target"),
        (["--target", "y", "--top", "0"], "--top must be at least 1"),
        (["--target", "y", "--top", "many"], "a whole number or all"),
        (["--target", "y", "--checks", "shapiro"], "shapiro_wilk"),
        (["--target", "y", "--alpha", "nan"], "--alpha takes a number"),
        (["--target", "y", "--min-terms", "3", "--max-terms", "2"], "above --max-terms"),
        (["--target", "y", "--gq-ranges", "1-20,10-30"], "do not overlap"),
        (["--target", "y", "--signs", "signs.csv"], "row 2: the effect of 'r2' is '2'"),
        (["--target", "y", "--predict", "new.csv"], "µg/L"),
        (["--target", "y", "--signs", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_is_refused_before_the_search(frame, data, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "signs.csv").write_text("variable,effect\nr2,2\n")
    frame.drop(columns="µg/L").to_csv("new.csv", index=False)
    refused = invoke("search", data, *flags)
    assert refused.exit_code == 2
    assert message in " ".join(refused.output.split())
    assert "Searching" not in refused.output
    assert not list(tmp_path.glob("fitsieve-*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [("format_version = 3", "newer"), ("max_term = 2", "max_terms"), ("top = ", "not a valid")],
)
def test_a_bad_study_file_is_explained(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    refused = invoke("run", tmp_path / "study.toml")
    assert (refused.exit_code, message in refused.output) == (2, True)


@pytest.fixture
def wide(tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 601))
    pd.DataFrame(values).add_prefix("x").to_csv(tmp_path / "wide.csv", index=False)
    return ["search", str(tmp_path / "wide.csv"), "--target", "x0", "--out", str(tmp_path / "out")]


def test_a_run_of_hours_needs_yes(wide):
    refused = invoke(*wide, "--max-terms", 7, "--threads", 2)
    assert refused.exit_code == 2
    assert "--yes" in refused.output
    assert "a --max-terms below 7" in refused.output


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Child processes keep their checkpoints here, and share the compiled kernels."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/kernels").symlink_to(cache_root() / "kernels")
    monkeypatch.setenv("FITSIEVE_CACHE", str(tmp_path / "cache"))


SIGNALLING = """
import signal, sys
from fitsieve.cli import main, terminal
from fitsieve.engine import schedule
from fitsieve.report import page
from fitsieve import journal

schedule.CHECKPOINT_SECONDS = journal.SAVE_SECONDS = 0
page.write_report = lambda *_: None
waiting = {sys.argv.pop(1): getattr(signal, sys.argv.pop(1))}

def progress(self, stage, done, total):
    if stage in waiting:
        signal.raise_signal(waiting.pop(stage))

terminal.TerminalListener.progress = progress
main()
"""


def signalled(stage, name, *arguments):
    """Run the program, which gets this signal at its first sign of progress in that stage."""
    command = [sys.executable, "-c", SIGNALLING, stage, name, *map(str, arguments), "--threads=1"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in run.stderr
    return run


def test_ctrl_c_keeps_what_was_found_and_the_same_command_resumes(wide, tmp_path, own_cache):
    for is_second in (False, True):
        run = signalled("Searching", "SIGINT", *wide, "--max-terms=6", "--checks=none", "--yes")
        assert (run.returncode, "Resuming" in run.stderr) == (130, is_second)
        result = strict_json(tmp_path / "out/result.json")
        assert (result["complete"], result["counts"]["passed"]) == (False, None)
        assert result["models"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_validation_resumes_after_a_kill_and_after_ctrl_c(data, tmp_path, own_cache):
    arguments = ["search", data, "--target=y", "--out", tmp_path / "out"]
    assert signalled("Validating", "SIGKILL", *arguments).returncode == -signal.SIGKILL
    stopped = signalled("Testing luck", "SIGINT", *arguments)
    assert "Validating: resuming from a checkpoint, 3% done." in stopped.stderr
    assert (stopped.returncode, "validation was stopped" in stopped.stdout) == (130, True)
    finished = signalled("never", "SIGINT", *arguments)
    assert "Resuming from a checkpoint, over 99% done." in finished.stderr
    assert "Testing luck: resuming from a checkpoint, 12% done." in finished.stderr
    resumed, straight = strict_json(tmp_path / "out/result.json"), fitsieve.search(data, target="y")
    assert resumed["validation"] == plain(straight.validation.to_json())
    assert strict_json(tmp_path / "out/model.json") == straight.saved.to_json()
    assert not list((tmp_path / "cache/checkpoints").rglob("*.json"))


def test_the_defaults_that_saved_files_leave_out_have_not_changed():
    """Study and model files rely on these. To change one, raise the format's version."""
    pinned = json.loads((Path(__file__).parent / "defaults.json").read_text(encoding="utf-8"))
    defaults = {name: plain(item.default) for name, item in settings_of(fitsieve.Study).items()}
    assert {name: defaults.get(name, "gone") for name in pinned} == pinned


def test_help_imports_no_numpy():
    code = (
        "import sys; from click.testing import CliRunner\n"
        "from fitsieve.cli.program import program\n"
        "for name in ['', *program.list_commands(None)]:\n"
        "    assert CliRunner().invoke(program, [*name.split(), '--help']).exit_code == 0\n"
        "assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
