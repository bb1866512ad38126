"""The three commands as a user runs them."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from selection_cases import correlated

import fitsieve
from fitsieve.cli.program import program
from fitsieve.report.page import write_report


def command(*words):
    done = CliRunner().invoke(program, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def test_the_gaussian_process_papers_design_is_one_command(shared, tmp_path):
    table, out = shared / "old_woman_creek_monthly/owc_monthly.csv", tmp_path / "out"
    command(
        "compare", table, "--target", "do_mgl_mean", "--preset", "paper", "--out", out,
        "--candidates", "atemp_mean,rh_mean,totprcp_total,wspd_mean", "--gpr-starts", 1,
        "--time", "year", "--group", "station", "--test-from", 2023, "--ann-nodes", 2,
    )  # fmt: skip
    scores = json.loads((out / "result.json").read_text())["scores"]
    assert set(scores) == {
        "mlr", "stepwise", "mlr-boxcox", "stepwise-boxcox",
        "ann", "ann-selected", "gpr", "gpr-selected",
    }  # fmt: skip
    tested = pd.read_csv(out / "test_predictions.csv")
    rows = pd.read_csv(table).query("year >= 2023")
    rows = rows.dropna(subset=["do_mgl_mean", *scores["mlr"]["variables"]])
    for name, own in scores.items():
        predicted = fitsieve.predict(out / "models" / f"{name}.json", rows)["prediction"]
        assert predicted.to_numpy() == pytest.approx(tested[name].to_numpy())
        rmse = np.sqrt(np.mean((rows["do_mgl_mean"].to_numpy() - predicted.to_numpy()) ** 2))
        assert own["test"]["rmse"] == pytest.approx(rmse)
        assert rmse < rows["do_mgl_mean"].std()
    figures = {path.stem for path in (out / "figures").iterdir()}
    assert figures >= {"agreement_by_model", "residual_boxes", "target_density"}


def frame_of(data):
    return pd.DataFrame(data.values, columns=["<b>x</b>", "$a$", "c", "d"]).assign(y=data.y)


@pytest.mark.parametrize("name", ["stepwise", "pcr"])
def test_each_selection_is_validated_as_if_it_ran_alone(name, tmp_path):
    frame, analyse = frame_of(correlated(0, 45, 4)), getattr(fitsieve, name)
    result = analyse(frame, target="y", shuffles=0)
    for method in ("forward-correlation", "stepwise-bic"):
        alone = analyse(frame, target="y", shuffles=0, selections=method)
        error = result.to_json()["selection_details"][method]["validated_rmse"]
        assert error == pytest.approx(alone.validation.held_out.scores.rmse)
    write_report(result, tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "backward-correlation" in html
    assert "<b>x</b>" not in html


def test_a_forced_term_does_not_carry_pcr_through_the_luck_test():
    data = correlated(1, 40, 4, signal=0)
    frame = frame_of(data.with_response(data.y + 5 * data.values[:, 2]))
    assert fitsieve.pcr(frame, target="y", force="c", shuffles=39).validation.luck.p > 0.05


def sloped_table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 3)), columns=["a", "b", "rank"])
    return frame.assign(y=3 * frame["a"] - 2 * frame["rank"] + random.normal(0, 0.3, 40))


def test_pcr_lists_its_models_on_the_original_variables():
    frame = sloped_table()
    result = fitsieve.pcr(frame, target="y", validate=False)
    first = result.table.iloc[0]
    slopes = first[["a", "b", "rank (coefficient)"]].to_numpy(float)
    assert first["rank"] == 1 and first["components"].startswith("PC")
    predicted = first["intercept"] + frame[["a", "b", "rank"]].to_numpy() @ slopes
    assert predicted == pytest.approx(result.predictions["prediction"].to_numpy())


def test_compare_lists_every_model_with_the_recommended_one_first(tmp_path):
    settings = {"methods": "mean,gpr,mlr", "gpr_starts": 1, "folds": 3, "box_cox_refit": False}
    fitsieve.compare(sloped_table(), target="y", out=tmp_path, **settings)
    table = pd.read_csv(tmp_path / "models.csv")
    models = json.loads((tmp_path / "result.json").read_text())["models"]
    assert list(table["method"]) == [model["method"] for model in models] == ["mlr", "gpr", "mean"]
    assert table["a"][0] == pytest.approx(models[0]["coefficients"][0]) == pytest.approx(3, 0.05)
    sheet = pd.read_excel(tmp_path / "models.xlsx", engine="openpyxl")
    assert list(sheet["method"]) == list(table["method"])


@pytest.mark.parametrize(
    ("command", "settings"),
    [("pcr", {"validate": False}), ("compare", {"methods": "ridge", "folds": 3})],
)
def test_an_unexpected_sign_is_named_though_no_check_sees_it(command, settings):
    signs = {"a": -1, "rank": -1}
    result = getattr(fitsieve, command)(sloped_table(), target="y", signs=signs, **settings)
    assert [text[:24] for text in result.warnings if "expected to" in text] == [
        "a is expected to lower y"
    ]


@pytest.mark.parametrize("mistake", [{"force": "ranks"}, {"target_transform": "log10"}])
def test_the_mean_does_not_hide_a_mistaken_setting(mistake):
    with pytest.raises(fitsieve.InputError) as caught:
        fitsieve.compare(sloped_table(), target="y", **mistake)
    assert caught.value.setting in mistake


def test_many_unexpected_signs_make_one_warning():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=list("abcde"))
    frame["y"] = frame.sum(axis=1) + 0.1 * frame.pop("e")
    result = fitsieve.pcr(frame, target="y", signs=dict.fromkeys("abcd", -1), validate=False)
    assert "These act on y against their expected sign: a, b, c and d." in result.warnings


def test_pcr_shows_its_luck_as_adjusted_r2_and_keeps_its_fit_on_the_scores():
    result = fitsieve.pcr(sloped_table(), target="y", shuffles=19, rank="adj-r2")
    on_scores = result.outcome.details.selection.chosen
    label, winner, _ = result.validation.luck.on_display_scale("adj-r2")
    assert (label, winner) == ("Adjusted R²", pytest.approx(on_scores.r2_adj))
    assert on_scores.fitted == pytest.approx(result.model.predict(result.data))
