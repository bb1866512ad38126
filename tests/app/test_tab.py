"""A tab's settings and screens, without a browser."""

import io
import re
import time
from pathlib import Path

import pytest
from app.driver import finish, settled, shown, upload, write_table

from fitsieve.app.actions import act
from fitsieve.app.checks import as_setting, as_ticks
from fitsieve.app.downloads import download
from fitsieve.app.form import offered
from fitsieve.app.layout import screen_of
from fitsieve.app.screens import page_html
from fitsieve.app.tab import Tab
from fitsieve.app.uploads import store
from fitsieve.errors import InputError
from fitsieve.models.sieve import names_in, required_checks
from fitsieve.study import Study
from fitsieve.study.commands import COMMANDS
from fitsieve.study.fields import settings_of
from fitsieve.workflow.picking import with_pick
from fitsieve.workflow.prediction import load_model
from fitsieve.workflow.run import prepare, run_study


@pytest.mark.parametrize("command", COMMANDS)
def test_every_setting_has_one_control_on_the_screen_that_errors_point_to(opened, command):
    act(opened, "method", "", command)
    found = []
    for screen in ("data", "variables", "method"):
        act(opened, "go", screen, "")
        names = re.findall(r'id="field-(\w+)"', page_html(opened))
        assert {screen_of(name) for name in names} == {screen}
        found += names
    assert sorted(found) == sorted({*offered(COMMANDS[command].groups), "candidates"} - {"yes"})


def test_the_browser_cannot_name_a_path_or_an_address(opened):
    places = [name for name, item in settings_of(Study).items() if Path in item.kinds]
    before = settled(opened).request
    for name in (*places, "cluster", "overwrite"):
        act(opened, "set", name, "elsewhere")
        assert "cannot set" in str(opened.refusal)
    assert settled(opened).request == before


def test_the_usual_ticks_are_the_checks_that_all_requires(opened):
    act(opened, "set", "coords", ["east", "north"])
    prepared = settled(opened).prepared
    ticks = as_ticks(["all"])
    assert tuple(ticks) == names_in(required_checks(prepared.jobs[0].data, prepared.study))
    assert as_setting([*ticks, "harvey"], has_places=False) == ["all", "harvey"]
    assert "moran" not in as_setting(ticks[1:], has_places=False)
    act(opened, "set", "checks", [])
    assert settled(opened).request.study.checks == ("none",)


def test_changing_one_sign_of_a_file_keeps_its_others(opened, tmp_path):
    (tmp_path / "signs.csv").write_text("variable,effect\na,1\nb,-1\nc,1\n")
    opened.draft.attach("signs", upload(opened, tmp_path / "signs.csv", "signs"))
    settled(opened)
    act(opened, "sign", "c", "0")
    act(opened, "sign", "d", "-1")
    assert settled(opened).prepared.jobs[0].data.signs == {"a": 1, "b": -1, "d": -1}


def test_a_corrected_table_keeps_the_settings_and_another_does_not(opened, tmp_path):
    opened.open_table(upload(opened, write_table(tmp_path / "lakes.csv", rows=50)))
    assert len(settled(opened).prepared.jobs[0].data) == 50
    opened.open_table(upload(opened, write_table(tmp_path / "rivers.csv")))
    assert settled(opened).request is None


def test_the_plan_from_the_kept_table_is_that_from_the_file(tmp_path, shared):
    tab = Tab(tmp_path, tmp_path)
    tab.open_table(upload(tab, shared / "lab_workbooks" / "masswater_results.xlsx"))
    act(tab, "set", "target", ["DO"])
    status = settled(tab)
    ours, theirs = status.prepared.jobs[0], prepare(status.request.study, {}).jobs[0]
    assert ours.plan == theirs.plan
    assert ours.data.notes == theirs.data.notes
    assert ours.data.values.tolist() == theirs.data.values.tolist()
    assert status.reading.sheets == ["Results", "Instructions", "Values"]


def test_a_run_of_over_an_hour_asks_first_and_leaves_no_folder(opened, tmp_path):
    opened.open_table(
        upload(opened, write_table(tmp_path / "lakes.csv", [f"x{n}" for n in range(300)]))
    )
    for name, value in {"max_terms": "12", "checks": [], "top": "all"}.items():
        act(opened, "set", name, value)
    settled(opened)
    act(opened, "run", "", "")
    opened.jobs[-1].wait()
    assert "Run it anyway" in page_html(opened)
    assert not list(opened.results.iterdir())


def test_each_of_several_results_has_its_own_downloads(opened):
    for name, value in {"target": ["y", "c"], "validate": "no", "max_terms": "1"}.items():
        act(opened, "set", name, value)
    settled(opened)
    act(opened, "run", "", "")
    opened.jobs[-1].wait()
    for place, target in enumerate("yc"):
        act(opened, "result", "", place)
        assert load_model(download(opened, "model.json")).model.target == target


def test_a_shapefile_needs_its_parts_together(tmp_path):
    parts = {f"My Lakes.{suffix}": io.BytesIO(b"x") for suffix in ("dbf", "SHP", "shx", "shp.xml")}
    stored = store(parts, "data", tmp_path)
    assert (stored.name, stored.path.name) == ("My Lakes.SHP", "data.shp")
    assert {part.name for part in stored.path.parent.iterdir()} == {
        "data.shp",
        "data.dbf",
        "data.shx",
    }
    for names in (["lakes.shp"], ["a.csv", "b.csv"]):
        with pytest.raises(InputError, match="all the parts of one shapefile"):
            store(dict.fromkeys(names, io.BytesIO()), "data", tmp_path)


def test_a_pick_among_several_targets_is_repeated_by_its_study(tmp_path):
    table = write_table(tmp_path / "lakes.csv")
    settings = {"target": "y,c", "checks": "none", "max_terms": 2, "limits": "y=:25,c=:5"}
    result = run_study(Study.from_settings(data=table, shuffles=0, **settings)).results[0]
    picked = with_pick(result, 3)
    [repeated] = run_study(picked.study).results
    assert picked.model.describe() == repeated.model.describe() != result.model.describe()
    assert picked.predictions.equals(repeated.predictions)


def test_a_pick_when_nothing_passes_is_the_command_lines(tmp_path):
    table = write_table(tmp_path / "lakes.csv")
    study = Study.from_settings(
        data=table, target="y", alpha_normality=0.9999, shuffles=0, rank="adj-r2"
    )
    [result] = run_study(study).results
    assert not result.outcome.models
    picked = with_pick(with_pick(result, 3), 2)
    [repeated] = run_study(picked.study).results
    assert picked.fit.terms != result.fit.terms
    assert picked.fit.errors == repeated.fit.errors
    assert picked.fit.coefficients[1:] == repeated.fit.coefficients[1:]
    assert picked.predictions.equals(repeated.predictions)


def _position(tab):
    settled(tab)
    while (answer := tab.steering().position()).is_pending:
        time.sleep(0.01)
    return answer.value


def test_settings_outlast_a_wrong_file_and_a_renamed_table(opened, tmp_path):
    act(opened, "sign", "a", "1")
    act(opened, "tick", "c", False)
    for name in ("wrong.csv", "lakes (1).csv"):
        opened.open_table(upload(opened, write_table(tmp_path / name, rows=50)))
    assert "signs from lakes.csv" in page_html(opened)
    act(opened, "take_back", "", "")
    data = settled(opened).prepared.jobs[0].data
    assert (len(data), data.signs, "c" in data.candidates) == (50, {"a": 1}, False)


@pytest.mark.parametrize("effect", ["-1", "down"])
def test_the_grids_signs_outlast_the_wrong_file_of_signs(opened, tmp_path, effect):
    act(opened, "sign", "a", "1")
    (tmp_path / "signs.csv").write_text(f"variable,effect\nb,{effect}\n")
    opened.draft.attach("signs", upload(opened, tmp_path / "signs.csv", "signs"))
    if effect == "-1":
        assert settled(opened).prepared.jobs[0].data.signs == {"b": -1}
    act(opened, "detach", "signs", "")
    assert settled(opened).prepared.jobs[0].data.signs == {"a": 1}


def test_choosing_for_one_target_keeps_the_others_within_reach(opened):
    settings = {"target": ["y", "c"], "validate": "no", "max_terms": "1", "checks": []}
    for name, value in settings.items():
        act(opened, "set", name, value)
    both = finish(opened)
    act(opened, "look", "", 2)
    assert len(finish(opened, "choose").results) == 1
    act(opened, "go_back", "", re.findall(r'<option value="(\d+)"', page_html(opened))[-1])
    assert opened.finished.run is both
    act(opened, "result", "", 1)
    assert load_model(download(opened, "model.json")).model.target == "c"


def test_results_name_their_own_table_after_another_is_opened(opened, tmp_path):
    act(opened, "set", "validate", "no")
    finish(opened)
    assert 'id="outdated"' not in page_html(opened)
    for name in ("lakes.csv", "rivers.csv"):
        opened.open_table(upload(opened, write_table(tmp_path / name, seed=2)))
        for screen in ("results", "models", "predict"):
            act(opened, "go", screen, "")
            assert 'class="source">lakes.csv' in page_html(opened)
            assert "This run used lakes.csv" in page_html(opened)


def test_terms_built_by_hand_outlast_a_setting_that_bars_them(opened):
    act(opened, "method", "", "poly")
    for term in ("a", "b"):
        _position(opened)
        act(opened, "steer", "add", term)
    _position(opened)
    act(opened, "tick", "a", False)
    assert (_position(opened).terms, _position(opened).left_out) == (("b",), ["a"])
    act(opened, "tick", "a", True)
    assert _position(opened).terms == ("a", "b")


def test_finishing_early_never_runs_the_automatic_search_instead(opened):
    act(opened, "method", "", "poly")
    act(opened, "go", "build", "")
    act(opened, "run", "", "")
    assert "still being worked out" in str(opened.refusal)
    assert not opened.jobs
    settled(opened)


def test_na_is_a_gap_in_text_unless_it_names_a_site(opened, tmp_path):
    lines = (tmp_path / "lakes.csv").read_text().splitlines()
    areas = ["area", *["NA", "EU", "AS", "SA"] * 10]
    (tmp_path / "lakes.csv").write_text("\n".join(map(",".join, zip(lines, areas, strict=True))))
    opened.open_table(upload(opened, tmp_path / "lakes.csv"))
    act(opened, "go", "variables", "")
    assert "10 gaps" in shown(opened)
    act(opened, "set", "group", "area")
    assert "10 gaps" not in shown(opened)


def test_lost_rows_and_unmatched_signs_show_without_opening_a_fold(opened, tmp_path):
    table = write_table(tmp_path / "lakes.csv")
    table.write_text(table.read_text() + "S99,,1,2,3,4,5,150000,150000\n")
    opened.open_table(upload(opened, table))
    (tmp_path / "signs.csv").write_text("variable,effect\na,1\nb,-1\ndepht,1\n")
    opened.draft.attach("signs", upload(opened, tmp_path / "signs.csv", "signs"))
    act(opened, "tick", "b", False)
    act(opened, "go", "variables", "")
    settled(opened)
    unfolded = re.sub(r"(?s)</summary>.*?</details>", "", page_html(opened))
    for words in ("40 of 41 rows", "depht", "1 with an expected sign"):
        assert words in unfolded
