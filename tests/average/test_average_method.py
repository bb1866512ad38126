"""`fitsieve average`, from its arithmetic to its report."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fitsieve
from fitsieve.cli.program import program
from fitsieve.estimators import AverageRegressor, SearchRegressor
from fitsieve.methods.average import curve
from fitsieve.models.average import bend_covariance
from fitsieve.models.importance import numerical_sensitivity, sensitivities


def table(seed, rows, shape, columns=6, noise=0.3):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return X, shape(X) + noise * random.normal(size=rows)


def straight(X):
    return 2 * X.x0 - X.x1


def curved(X):
    return X.x0 + np.sin(2 * X.x0) + X.x1**2 / 2 + X.x1


def error(model, shape, rows, **more):
    new = table(99, 1000, shape, **more)[0]
    model.fit(*table(0, rows, shape, **more))
    return np.sqrt(np.mean((model.predict(new) - shape(new)) ** 2))


@pytest.mark.parametrize("rows", [100, 600, 2500])
def test_it_bends_only_where_the_data_do(rows):
    assert error(AverageRegressor(), curved, rows) < 0.6 * error(SearchRegressor(), curved, rows)
    assert error(AverageRegressor(), straight, rows, columns=20) < 1.3 / np.sqrt(rows)


def test_the_average_of_processes_is_that_of_solving_each():
    X, y = (part.to_numpy() for part in table(0, 25, curved, 3))
    merits, new = np.array([0.5, 0.4, 0.1]), np.random.default_rng(1).normal(size=(5, 3))
    found = curve.fit_curve(X, y, merits, 1.0, None, 100, 0)
    processes = curve._Processes(X, merits, found.relevance, np.eye(25))
    weights, expected, left_out = processes.weights(y, 1.0), np.zeros(5), np.zeros(25)
    for (mix, step), weight in np.ndenumerate(weights):
        if weight > 1e-9:

            def predict(train, rows, mix=mix, step=step):
                both = np.vstack([X[train], rows])
                signal = (both * processes.straight[mix]) @ X[train].T
                signal += processes.shares[mix] * bend_covariance(both, X[train], found.relevance)
                signal = curve._AMPLITUDES[step] * signal + 1e7  # for the level
                duals = np.linalg.solve(signal[: len(train)] + np.eye(len(train)), y[train])
                return signal[len(train) :] @ duals

            expected += weight * predict(np.arange(25), new)
            left_out += [weight * predict(np.delete(range(25), i), X[[i]])[0] for i in range(25)]
    bends = bend_covariance(new, found.anchors, found.relevance) @ found.anchor_weights
    assert found.level + new @ found.slopes + bends == pytest.approx(expected, abs=1e-4)
    assert found.error_sd == pytest.approx(np.sqrt(np.mean((y - left_out) ** 2)), rel=1e-4)


def test_a_column_that_was_nearly_always_zero_cannot_wreck_a_prediction():
    X, y = table(0, 30, straight)
    X["mine"] = 0.001 * (np.arange(30) == 3)
    y[3] += 3
    predicted = AverageRegressor().fit(X, y).predict(X.assign(mine=50.0))
    assert np.abs(predicted - y).max() < 4


def test_a_rating_curve_reaches_past_the_highest_sampled_flow():
    ratios = []
    for random in map(np.random.default_rng, range(10)):
        flow = random.lognormal(2, 1, 60)
        load = 3 * flow**1.5 * random.lognormal(0, 0.2, 60)
        (storm,) = AverageRegressor().fit(flow[:, None], load).predict([[5 * flow.max()]])
        ratios.append(storm / (3 * (5 * flow.max()) ** 1.5))
    assert np.median(ratios) == pytest.approx(1, abs=0.15)
    assert 0.6 < min(ratios) <= max(ratios) < 1.6  # held to the sampled range, it would be 0.09


def test_repeated_rows_do_not_argue_away_the_noise():
    X, y = table(0, 40, curved)
    twice = AverageRegressor().fit(pd.concat([X, X[:15]]), pd.concat([y, y[:15]]))
    new = table(1, 500, curved)[0]
    assert np.sqrt(np.mean((twice.predict(new) - curved(new)) ** 2)) < 0.6 * curved(new).std()


def test_what_the_user_knows_shapes_the_prior():
    X, y = table(3, 30, lambda X: 0.5 * X.x0 + 0.3 * X.x1, noise=1)

    def probabilities(**settings):
        result = fitsieve.average(X.assign(y=y), target="y", validate=False, **settings)
        return {row["term"]: row["probability"] for row in result.to_json()["average"]["terms"]}

    plain, sign = probabilities(), int(np.sign(np.corrcoef(X.x0, y)[0, 1]))
    assert (
        probabilities(signs={"x0": sign})["x0"]
        > plain["x0"]
        > probabilities(signs={"x0": -sign})["x0"]
    )
    assert probabilities(force="x5")["x5"] == 1
    assert "x0 & x1" in probabilities(together="x0,x1")
    y = X.x0 + X.x1 + 0.1 * X.x2
    rivals = probabilities(exclusive="x0,x1")
    assert 0.9 < rivals["x0"] + rivals["x1"] <= 1 + 1e-9


def test_from_a_raw_file_to_a_report_and_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = table(0, 300, curved, 4)
    frame = X.assign(kind=np.resize(["bog", "fen", "lake"], 300), y=y + np.resize([0, 1, 2], 300))
    frame[:80].to_csv("data.csv", index=False)
    frame[80:].to_csv("new.csv", index=False)
    words = "average data.csv --target y --factors kind --predict new.csv --out out"
    ran = CliRunner().invoke(program, words.split(), catch_exceptions=False)
    assert ran.exit_code == 0 and "beats luck" in ran.output
    assert "What the average is made of" in (tmp_path / "out/report.html").read_text("utf-8")
    content = json.loads((tmp_path / "out/result.json").read_text("utf-8"))
    assert (
        content["exact"]
        and content["validation"]["rmse"] < 0.5 * content["validation"]["rmse_of_mean"]
    )
    written, again = pd.read_csv("out/predictions.csv"), fitsieve.predict("out", "new.csv")
    assert list(again["prediction"]) == pytest.approx(list(written["prediction"]), rel=1e-12)
    assert 0.9 <= fitsieve.evaluate("out", "new.csv")["coverage"][0] <= 1
    repeated = fitsieve.run("out/study.toml").predictions
    assert list(repeated["prediction"]) == pytest.approx(list(written["prediction"]), rel=1e-12)


def test_its_slopes_are_those_of_its_predictions():
    X, y = table(0, 50, curved, 3)
    result = fitsieve.average(np.exp(X).assign(y=y), target="y", validate=False)
    rows = replace(result.data, values=0.5 + 0.5 * result.data.values)
    for name, slopes in zip(X, sensitivities(result.model, rows, list(X)), strict=True):
        close = np.isclose(slopes, numerical_sensitivity(result.model, rows, name), atol=1e-4)
        assert close.mean() > 0.9  # a difference may span one of the rough kernel's kinks


def test_a_gap_blanks_its_own_row_alone():
    X, y = table(0, 40, curved)
    result = fitsieve.average(np.exp(X).assign(y=y), target="y", validate=False)
    new = np.exp(X[:3]).assign(x0=[np.nan, 1, -50])
    assert result.predict(new)["prediction"].isna().tolist() == [True, False, False]


def test_thousands_of_columns_are_screened():
    X, y = table(0, 60, straight, columns=2500)
    result = fitsieve.average(X.assign(y=y), target="y", validate=False)
    assert [row["term"] for row in result.to_json()["average"]["terms"][:2]] == ["x0", "x1"]
    assert not result.outcome.exact


def test_it_takes_part_in_a_comparison():
    X, y = table(0, 120, curved, 3)
    result = fitsieve.compare(X.assign(y=y), target="y", methods="mean,search,average")
    assert result.model.kind == "average"


@pytest.mark.parametrize("shape", [lambda X: X.x0**2, lambda X: X.x0 * X.x1])
def test_a_bend_with_no_straight_trace_is_found_and_beats_luck(shape):
    X, y = table(0, 150, shape, columns=20)
    found = fitsieve.average(X.assign(y=y), target="y", shuffles=19).validation
    assert found.luck.p == 0.05
    assert found.held_out.scores.rmse < 0.7 * found.held_out.baseline_scores.rmse


def test_an_overruled_sign_is_named():
    X, y = table(0, 60, straight)
    result = fitsieve.average(X.assign(y=y), target="y", signs={"x0": 1, "x1": 1}, validate=False)
    assert len(result.warnings) == 1 and "x1" in result.warnings[0]
