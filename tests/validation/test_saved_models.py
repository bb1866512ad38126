import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import root_mean_squared_error

import fitsieve
from fitsieve.cli.program import program
from fitsieve.validation.saved import FORMAT_VERSION

FILES = Path(__file__).parent / "files"


def river(n=40, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 9, (n, 5)), columns=["urban", "rain", "slope", "x", "y"])
    frame.insert(0, "site", [f"s{i}" for i in range(n)])
    frame["date"] = pd.date_range("2018-01-01", periods=n, freq="MS")
    frame["nitrate"] = np.exp(0.3 * frame["urban"] - 0.1 * frame["rain"] + rng.normal(0, 0.2, n))
    return frame


def fitted(command="search", **settings):
    usual = {
        "candidates": "urban,rain,slope",
        "target_transform": "ln",
        "shuffles": 0,
        "id": "site",
    }
    return getattr(fitsieve, command)(river(), target="nitrate", **usual | settings)


def invoke(*words):
    return CliRunner().invoke(program, list(map(str, words)))


@pytest.fixture(scope="module")
def analysis():
    return fitted(limits=":5")


@pytest.fixture
def folder(tmp_path, analysis):
    analysis.saved.write(tmp_path / "model.json")
    river(seed=1).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("search", {"transforms": "paper", "target_transform": "boxcox", "classes": "a:2:b"}),
        ("search", {"validate": False, "intercept": False}),
        ("search", {"time": "date", "season": True, "lags": "rain=1", "test_from": 2021}),
        ("stepwise", {"folds": 3}),
        ("pcr", {"folds": 3}),
        ("poly", {"folds": 3}),
        ("gwr", {"coords": "x,y", "terms": "urban,rain", "folds": 3}),
        ("vote", {"folds": 3}),
        ("compare", {"methods": "gpr", "folds": 3}),
        ("compare", {"methods": "ann", "folds": 3}),
    ],
)
def test_a_model_predicts_identically_after_reloading(tmp_path, command, settings):
    new = river(seed=1)
    result = fitted(command, predict=new, **settings)
    result.saved.write(tmp_path / "model.json")
    assert result.saved.model.kind == settings.get(
        "methods", "gwr" if "coords" in settings else "linear"
    )
    reloaded = fitsieve.predict(tmp_path / "model.json", new)
    pd.testing.assert_frame_equal(reloaded, result.predictions, check_exact=True)
    assert reloaded["upper"].count() >= 39


@pytest.mark.parametrize("kind", ["linear", "components", "gwr", "gpr", "ann"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_version_still_predicts(version, kind):
    """These files stand for those that users have saved. Never make them again."""
    folder = FILES / f"v{version}"
    expected = pd.read_csv(folder / "predictions.csv").query("model == @kind")
    table = fitsieve.predict(folder / f"{kind}.json", folder / "rows.csv")
    for column in ("prediction", "mean", "lower", "upper", "exceedance_chance"):
        assert list(table[column]) == pytest.approx(list(expected[column]), rel=1e-9, nan_ok=True)
    for column in ("interval", "note"):
        assert list(table[column].fillna("")) == list(expected[column].fillna(""))


def test_a_sound_file_with_an_unknown_setting_asks_for_a_newer_fitsieve(tmp_path, analysis):
    replace(analysis.saved, reading={"novelty": 1}).write(tmp_path / "model.json")
    with pytest.raises(fitsieve.InputError, match=r"novelty.*Install a newer"):
        fitsieve.load_model(tmp_path)


def test_predicting_from_a_linear_model_loads_no_compiler(folder):
    code = (
        "import sys; from fitsieve.cli.program import program\n"
        "for name in 'predict', 'evaluate':\n"
        "    program([name, '.', 'new.csv', '--out', name], standalone_mode=False)\n"
        "assert not {'numba', 'matplotlib', 'scipy.special'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)


def test_a_model_file_holds_no_path(tmp_path):
    river().to_csv(tmp_path / "river.csv", index=False)
    path = tmp_path / "river.csv"
    result = fitsieve.search(path, target="nitrate", predict=path, validate=False)
    assert tmp_path.name not in json.dumps(result.saved.to_json())


def test_a_file_may_be_laid_out_again(folder):
    path = folder / "model.json"
    content = json.loads(path.read_text())
    content["model"]["df"] = int(content["model"]["df"])
    path.write_text(json.dumps(content, sort_keys=True), encoding="utf-8-sig")
    assert fitsieve.load_model(folder).model.target == "nitrate"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[1]", "not a fitsieve model"),
        (lambda text: '{"format_version": 1, "models": []}', "not a fitsieve model"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer fitsieve"),
        (lambda text: text.replace('"residual_sd": 0.', '"residual_sd": 1.'), "is damaged"),
        (lambda text: text.replace('"linear"', '"os"'), "is damaged"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(folder, damage, message):
    path = folder / "model.json"
    path.write_text(damage(path.read_text()))
    run = invoke("predict", path, folder / "new.csv", "--out", folder / "out")
    assert run.exit_code == 2
    assert message in run.output and "model.json" in run.output
    assert not (folder / "out").exists()


def test_predict_writes_a_table_with_the_runs_limits_or_new_ones(folder, analysis):
    arguments = "predict", folder, folder / "new.csv", "--out", folder / "out"
    assert invoke(*arguments).exit_code == 0
    table = pd.read_csv(folder / "out" / "predictions.csv")
    assert list(table["verdict"] == "above") == list(table["prediction"] > 5)
    assert list(table["site"]) == list(river()["site"])
    assert "--overwrite" in invoke(*arguments).output
    assert invoke(*arguments, "--overwrite", "--limits", "3:", "--level", 0.5).exit_code == 0
    narrow = pd.read_csv(folder / "out" / "predictions.csv")
    assert list(narrow["verdict"] == "below") == list(table["prediction"] < 3)
    assert (narrow["upper"] < table["upper"]).all()


def test_an_input_is_never_replaced(folder):
    data = folder / "new.csv"
    before = data.read_bytes()
    run = invoke("predict", folder, data, "--out", data, "--overwrite")
    assert (run.exit_code, data.read_bytes()) == (2, before)


def test_one_unreadable_cell_costs_only_its_own_row(analysis):
    new = river().astype({"urban": object})
    new.loc[3, "urban"] = "broken"
    table = fitsieve.predict(analysis, new)
    assert list(table.index[table["prediction"].isna()]) == [3]
    assert "urban" in table["note"][3]


def test_predictions_line_up_with_a_filtered_frame(analysis):
    everything = fitsieve.predict(analysis, river())["prediction"]
    some = river().iloc[[30, 2, 17]]
    some = some.assign(predicted=fitsieve.predict(analysis, some)["prediction"])
    assert list(some["predicted"]) == pytest.approx(list(everything[[30, 2, 17]]))


def test_a_negative_prediction_of_a_positive_target_is_pointed_out():
    new = river().assign(urban=np.linspace(-4, 9, 40))
    table = fitsieve.predict(
        fitted(target_transform="none", transforms="none", validate=False), new
    )
    is_negative = table["prediction"] < 0
    assert 0 < is_negative.sum() < 40
    assert list(table["note"].str.contains("below zero")) == list(is_negative)
    centred = river().assign(nitrate=lambda frame: frame["nitrate"] - 3)
    signed = fitsieve.search(centred, target="nitrate", candidates="urban", validate=False)
    assert not fitsieve.predict(signed, new)["note"].str.contains("below zero").any()


@pytest.mark.parametrize("prefix", ["", "nitrate="])
def test_a_class_may_be_named_by_its_range(analysis, prefix):
    table = fitsieve.predict(analysis, river(), classes=f"{prefix}<3:3:>=3")
    assert list(table["class"]) == list(np.where(table["prediction"] < 3, "<3", ">=3"))


def test_the_folder_of_a_run_without_a_model_says_so(tmp_path):
    (tmp_path / "result.json").write_text("{}")
    with pytest.raises(fitsieve.InputError, match="found no model"):
        fitsieve.load_model(tmp_path)


def test_a_missing_column_is_named(analysis):
    with pytest.raises(fitsieve.InputError, match="'urban'"):
        fitsieve.predict(analysis, river().drop(columns="urban"))
    with pytest.raises(fitsieve.InputError, match="Did you mean 'limits'"):
        fitsieve.predict(analysis, river(), limit=":5")


def test_another_unit_is_refused(tmp_path):
    lines = river()[["site", "urban", "nitrate"]].to_csv(index=False).splitlines()
    for name, unit in (("old", "ha"), ("new", "km2")):
        (tmp_path / f"{name}.csv").write_text("\n".join([lines[0], f",{unit},mg/L", *lines[1:]]))
    result = fitsieve.search(tmp_path / "old.csv", target="nitrate", validate=False)
    with pytest.raises(fitsieve.InputError, match="in km2 in the new rows"):
        fitsieve.predict(result, tmp_path / "new.csv")


def test_evaluate_sets_models_side_by_side_by_year(analysis):
    new = river(seed=1)
    new.loc[0, "nitrate"], new.loc[1, "urban"], new.loc[2, "nitrate"] = 0, np.nan, np.nan
    local = fitted("gwr", coords="x,y", terms="urban", validate=False)
    table = fitsieve.evaluate([analysis, local], new, by="year")
    assert list(table["model"][:3]) == ["search", "gwr", "gwr: linear"]
    assert list(table["group"][::3]) == ["all", "2018", "2019", "2020", "2021"]
    assert list(table.loc[0, ["rows", "mape_zeros", "unpredicted"]]) == [38, 1, 1]
    predicted = fitsieve.predict(analysis, new)["prediction"]
    assert table["rmse"][6] == pytest.approx(
        root_mean_squared_error(new["nitrate"][12:24], predicted[12:24])
    )
    assert any("1 observation of zero" in note for note in table.attrs["notes"])


def test_the_evaluate_command_names_its_bands(folder):
    run = invoke(
        "evaluate", folder, folder / "model.json", folder / "new.csv", "--by", "site",
        "--pbias-bands", "nutrients", "--out", folder / "scores.csv",
    )  # fmt: skip
    assert run.exit_code == 0, run.output
    assert "Moriasi et al. 2007, nutrients" in run.output
    assert len(pd.read_csv(folder / "scores.csv")) == 2 * 41


def test_scores_on_the_fitted_table_are_called_in_sample(analysis):
    old, new = (" ".join(fitsieve.evaluate(analysis, river(seed=s)).attrs["notes"]) for s in (0, 1))
    assert "in-sample" in old and "in-sample" not in new


def test_evaluate_needs_observations(analysis):
    renamed = river().rename(columns={"nitrate": "NO3"})
    with pytest.raises(fitsieve.InputError, match="'nitrate'"):
        fitsieve.evaluate(analysis, renamed)
    assert fitsieve.evaluate(analysis, renamed, target="NO3")["rows"][0] == 40
